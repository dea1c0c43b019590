"""The tuned constants of the default learner. docs/how-to/learning.md says which tables they were chosen on.

Gains and penalties are in nats of log likelihood. A premise's *description length* is the nats that it takes
to pick its columns and thresholds, which is also about what the best premise of its kind gains by luck.
"""

from typing import NamedTuple

# Coding.
BINS = 24  # of a numeric column, in which thresholds are sought; more in a large table
KNOTS = 9  # at which a graded premise may start or end
THRESHOLD_LENGTH = 0.6  # times the log of the choices, since neighbouring thresholds hardly differ
NARROW = 0.08  # a range that holds a smaller share of its column is a sliver
RIDER = 0.8  # a test that holds in more of the rows must be beyond doubt to join others in a premise
OUTLIER = 4.0  # standard deviations, beyond which a residual counts in proportion and not by its square

# Search.
BEAM = 8  # premises that are extended at each length
CANDIDATES = 40  # that a round considers, besides half as many as the base has
PARENTS = 40  # premises of the base that a round extends
EDITS = 60  # tests of the base that a round questions
HALVES = 32  # columns whose halves a strict round extends, to find tests that tell nothing alone
SEARCH_ROWS = 6000  # about as many rows' residuals are searched
LOOKAHEAD = 0.15  # how far toward the labels the curvature is taken when rules are judged
CONVERGED = 0.004  # the share of the loss that a round must save
FURTHER_ROUNDS = 3  # once the held-out rows are added


class Leniency(NamedTuple):
    """What a rule must gain, and how far its weight is shrunk."""

    share: float  # of its description length
    margin: float
    noticeable: float  # the share of the loss that it must save to be worth reading
    overflow: float  # what it pays besides, once the base has a PAGE of rules
    ridge: float  # for a premise of one usual test
    growth: float  # the power of the description length with which the ridge grows
    tail: float  # the degrees of freedom of the Student prior that the ridge stands for
    overlap: float  # how much two premises that test the same column may correlate
    surcharge: float = 0.0  # times the share, on a joint premise's length beyond that of two columns
    per_class: float = 0.0  # for each class that it speaks to, times the log of how many there are


# fmt: off
#                       share margin noticeable overflow ridge growth tail overlap surcharge per_class
STRICT =       Leniency(1.0,  2.0,   0.0,       0.0,     0.6,  1.0,   100, 0.8)
TWO_CLASSES =  Leniency(0.42, 0.25,  0.0001,    1.6,     7.0,  1.8,   20,  0.8)
MANY_CLASSES = Leniency(0.65, 0.15,  0.0001,    0.3,     8.0,  1.8,   60,  0.9,    0.0,      0.3)
NUMBER =       Leniency(0.42, 0.2,   0.0002,    2.0,     50.0, 1.0,   20,  0.9,    1.1)
# fmt: on
PAGE = 20
REBATE = 0.5  # the share of its first column that a longer premise gets free; a lone test gets all
RELIEF = 0.4  # for classes, penalties fall with this power of the share of the loss that is left unexplained
# The more rules for a number are beyond doubt, the fewer of the next are chance, as in Benjamini and
# Hochberg's test. Penalties fall with this power of how many times PLAIN_RULES there are.
PLAIN_RULES, NUMBER_RELIEF = 5, 0.7
SIZE_RELIEF = 0.35  # and with this power of the loss itself, once it is great
LEAST_RIDGE = 0.02
LUCK = 0.09  # the share of the rules' length by which a lenient base is taken to flatter its rows
NUMBER_LUCK = 0.3  # likewise for the noise of a number
OPTIMISM = 0.7  # and for its interval
CALIBRATION = 4.0  # how strongly the calibration slope on held-out rows moves the ridge

# A concept is crisp, and keeps the strict penalty, if few rules explain it and most of them gain CLEAR times
# their penalty; or if they leave less than the share SOLVED of the loss.
FEW_RULES = 12
CLEAR = 3.0
SOLVED = 0.01
QUIET = 0.35  # with less of the loss unexplained, weak rules do little harm, so crisp ones must be clearer

STEP_OVERLAP = 0.1  # how much less than others a lone step and a lone slope of one column may correlate
GRADED_OVERLAP = 0.97  # how much two slopes may
