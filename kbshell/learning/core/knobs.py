"""The tuned constants of the default learner. docs/how-to/learning.md says which tables they were chosen on.

Gains and penalties are in nats of log likelihood. A premise's *description length* is the nats that it takes
to pick its columns and thresholds, which is also about what the best premise of its kind gains by luck.
"""

from typing import NamedTuple

# Coding.
BINS = 24  # of a numeric column, in which thresholds are sought; more in a large table
KNOTS = 11  # at which a graded premise may start or end
TAIL = 0.02  # the share of a column's numbers, at each end, that a slope may leave out
THRESHOLD_LENGTH = 0.6  # times the log of the choices, since neighbouring thresholds hardly differ
OUTLIER = 4.0  # standard deviations, beyond which a residual counts in proportion and not by its square

# Search.
BEAM = 5  # premises that are extended at each length
CANDIDATES = 40  # that a round considers, besides half as many as the base has
PARENTS = 16  # premises of the base that a round extends
EDITS = 24  # tests of the base that a round questions, and as many parts of its joint premises
CURVES = 5  # columns of the base whose curves a round tries to bend
HALVES = 32  # columns whose halves a strict round extends, to find tests that tell nothing alone
SEARCH_ROWS = 6000  # about as many rows' residuals are searched
LOOKAHEAD = 0.15  # how far toward the labels the curvature is taken when rules are judged
CONVERGED = 0.005  # the share of the loss that a round must save
TELLING_LOSS = 300.0  # a table with less loss left cannot show that weak effects are absent
LONE_ROUNDS = 3  # in which only lone tests enter; one fewer under the lenient penalty
FURTHER_ROUNDS = 4  # once the held-out rows are added


class Leniency(NamedTuple):
    """What a rule must gain, and how far its weight is shrunk."""

    share: float  # of its description length
    joint_share: float  # likewise, for a premise of several tests
    margin: float
    noticeable: float  # the share of the loss that it must save to be worth reading
    overflow: float  # what it pays besides, once the base has a PAGE of rules
    ridge: float  # for a premise of one usual test
    growth: float  # the power of the description length with which the ridge grows
    tail: float  # the degrees of freedom of the Student prior that the ridge stands for
    overlap: float  # how much two premises that test the same column may correlate
    per_class: float = 0.0  # for each class that it speaks to, times the log of how many there are


# fmt: off
#                       share joint margin noticeable overflow ridge growth tail overlap per_class
STRICT =       Leniency(1.0,  1.0,  2.0,   0.0,       0.0,     0.6,  1.0,   100, 0.8)
TWO_CLASSES =  Leniency(0.6,  0.8,  0.2,   0.0001,    1.6,     5.0,  2.0,   12,  0.8)
MANY_CLASSES = Leniency(0.65, 0.8,  0.1,   0.0001,    0.2,     5.5,  1.8,   60,  0.9,    0.25)
NUMBER =       Leniency(0.6,  0.8,  0.2,   0.0001,    0.2,     35.0, 1.0,   20,  0.9)
# fmt: on
PAGE = 20
FURTHER_TEST = 1.5  # what each test after the first pays besides, under the strict penalty
RELIEF = 0.5  # for classes, penalties fall with this power of the share of the loss that is left unexplained
# The more joint premises are beyond doubt, the fewer of the next are chance, as in Benjamini and Hochberg's
# test. With this many, a joint premise pays half as much.
INTERACTIONS = 3.0
LEAST_RIDGE = 0.02
LUCK = 0.06  # the share of the rules' length by which a lenient base is taken to flatter its rows
NUMBER_LUCK = 0.1  # likewise for the noise of a number
OPTIMISM = 0.7  # and for its interval
CALIBRATION = 5.0  # how strongly the calibration slope on held-out rows moves the ridge

# What makes a rule hard to defend, and the nats that it pays for that.
NARROW = 0.08  # a range that holds a smaller share of its column is a sliver
RIDER = 0.9  # a test rides along if it lets through more of the rows that pass the other tests
RANGE = 2.5  # a lone range from the midst of a column
JOINT_RANGE = 1.0  # such a range in a joint premise
UNPROVEN = 4.0  # each column in a joint premise that no rule has shown beyond doubt to matter
LISTED = 1.5  # each category after the second that a joint premise names
AGAINST = 1.5  # a rule that points against its own rows
BENDING = 2.0  # two slopes of one column
REPEATING = 2.0  # two premises on the same columns, for each nat of their mutual information
UNDOING = 2.0  # likewise, two that share a column and pull opposite ways

# A concept is crisp, and keeps the strict penalty, if few rules explain it and most of them gain CLEAR times
# their penalty; or if they leave less than the share SOLVED of the loss.
FEW_RULES = 12
CLEAR = 3.5
SOLVED = 0.01
QUIET = 0.35  # with less of the loss unexplained, weak rules do little harm, so crisp ones must be clearer

# A policy is sought within these limits. Its errors are a share of the rows.
POLICY_RULES, POLICY_OUTCOMES, POLICY_ERRORS = 16, 6, 0.12
HEAD_START = 80.0  # by which a policy can hope to be shorter than the rules that mimic it
HOPELESS = 1.15  # times what those rules cost in all, beyond which a list is given up
CAUTION = 3.0  # how much more a new clause's mistakes count, since no further clause will mend them
SURE = 0.8  # the least belief in a decision of a policy; with less, one missing answer could turn it
# A policy is easier to read. It may be this much longer where its errors are rare, or rows are many.
PLAINER, RARE_ERRORS, EVIDENT_ROWS = 0.25, 0.005, 1000
