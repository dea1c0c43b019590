"""Makes a method's rules no surer than they are right on rows that they were not learned from.

All log-odds are multiplied by one *sharpness* of at most 1 (temperature scaling), which changes no decision
about a complete case.
"""

import math

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.learning.core.unknowns import FLATTER, neutral_to_unknowns
from kbshell.learning.learner import Examples
from kbshell.learning.parts.selectors import softmax
from kbshell.model import Theory

TOLERATED = 0.01  # excess of mean belief over accuracy, for which a method's own weights are kept
LEAST_SHARPNESS = 0.05
FEWEST_ROWS = 60  # fewer say too little about accuracy
MOST_ROWS = 9000
MEMORY = 1000  # rows of a stream


def calibrated(theory: Theory, examples: Examples, sharpness: float) -> Theory:
    """The rules with this sharpness, and made to allow for missing answers."""
    flatter = FLATTER if len(examples) >= FEWEST_ROWS else (1,)
    return neutral_to_unknowns(theory, examples, flatter=flatter, sharpness=sharpness)


def sharpness_of(beliefs: Floats, labels: Ints, weights: Floats) -> float:
    """From a method's beliefs about rows that it has not seen."""
    accuracy = min(1.0, float(np.average(beliefs.argmax(axis=1) == labels, weights=weights)))
    accuracy -= math.sqrt(accuracy * (1 - accuracy) / len(labels))  # these rows may have been lucky
    log_beliefs = np.log(np.maximum(beliefs, 1e-300))

    def excess(sharpness: float) -> float:
        return float(np.average(softmax(sharpness * log_beliefs).max(axis=1), weights=weights)) - accuracy

    if excess(1) <= TOLERATED:
        return 1.0
    low, high = LEAST_SHARPNESS, 1.0
    for _ in range(8):
        middle = (low + high) / 2
        low, high = (low, middle) if excess(middle) > 0 else (middle, high)
    return low


def next_sharpness(sharpness: float, excess: float, rows: int) -> float:
    """A stream's sharpness after one more row, in which its belief exceeded its being right by `excess`.

    This is Robbins and Monro's rule. Mean belief moves by about a seventh of a change in the log sharpness.
    """
    sharpness *= 1 - 7 * excess / (rows + FEWEST_ROWS if rows < MEMORY else MEMORY)
    return 1.0 if sharpness > 1 else max(sharpness, LEAST_SHARPNESS)
