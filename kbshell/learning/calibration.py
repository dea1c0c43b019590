"""Makes a method's rules no surer than they are right on rows that they were not learned from.

All log-odds are multiplied by one *sharpness* of at most 1 (temperature scaling), which changes no decision
about a complete case.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.learning.core.unknowns import FLATTER, Calibration, neutral_to_unknowns, optimism_of
from kbshell.learning.learner import Examples, Model
from kbshell.learning.parts.selectors import softmax
from kbshell.learning.validation import beliefs_of
from kbshell.model import Theory

TOLERATED = 0.01  # excess of mean belief over accuracy, for which a method's own weights are kept
LEAST_SHARPNESS = 0.05
FEWEST_ROWS = 60  # fewer say too little about accuracy
MOST_ROWS = 9000
MEMORY = 1000  # rows of a stream


def calibrated(theory: Theory, examples: Examples, calibration: Calibration) -> Theory:
    """The rules with this calibration, and made to allow for missing answers."""
    flatter = FLATTER if len(examples) >= FEWEST_ROWS else (1,)
    return neutral_to_unknowns(theory, examples, flatter=flatter, calibration=calibration)


def calibration_of(folds: Sequence[tuple[Model, Examples, Examples]]) -> Calibration:
    """From some models, each with the rows that it was learned from and with others."""
    tests = [
        (beliefs_of(model, new.inputs, new.target.values), new.target.codes, new.row_weights)
        for model, _, new in folds
    ]
    sharpness, optimism = sharpness_of(*map(np.concatenate, zip(*tests))), Counter[str]()
    for model, seen, unseen in folds:
        optimism.update(optimism_of(model, seen, unseen, sharpness) if isinstance(model, Theory) else {})
    return Calibration(sharpness, {name: max(total / len(folds), 0) for name, total in optimism.items()})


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
