"""What `monitor` warns of.

An alert takes a change that is both large and too unlikely to be chance, so a fresh sample raises none.
"""

from typing import NamedTuple

CHANCE = 1e-4  # a change that is likelier than this in a fresh sample raises no alert
SIGMAS = 3.9  # the same, in standard errors
LEAST_GAP = 0.05  # in a missing rate, an accuracy or a mean belief


class Alert(NamedTuple):
    name: str  # of the input, or of the goal
    kind: str  # psi, missing, new_values, out_of_range, score, calibration or accuracy
    message: str
    period: str | None = None
