"""Makes a method's rules no surer than they are right on rows that they were not learned from.

All log-odds are multiplied by one *sharpness* of at most 1 (temperature scaling), which changes no decision
about a complete case.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.learning.core.rows import RowIdentity
from kbshell.learning.core.unknowns import FLATTER, neutral_to_unknowns
from kbshell.learning.learner import Examples
from kbshell.learning.parts.selectors import softmax
from kbshell.learning.validation import beliefs_of
from kbshell.model import Theory

TOLERATED = 0.01  # excess of mean belief over accuracy, for which a method's own weights are kept
LEAST_SHARPNESS = 0.05
FEWEST_ROWS = 60  # fewer say too little about accuracy
MOST_ROWS = 9000
MEMORY = 1000  # rows of a stream


class Calibration(NamedTuple):
    """What unseen rows have shown. The defaults change nothing."""

    sharpness: float = 1.0
    accuracy: float = 1.0

    @classmethod
    def of(cls, beliefs: Floats, labels: Ints, weights: Floats) -> "Calibration":
        accuracy = min(1.0, float(np.average(beliefs.argmax(axis=1) == labels, weights=weights)))
        accuracy -= math.sqrt(accuracy * (1 - accuracy) / len(labels))  # these rows may have been lucky

        def excess(sharpness: float) -> float:
            return float(np.average(_tempered(beliefs, sharpness).max(axis=1), weights=weights)) - accuracy

        if excess(1) <= TOLERATED:
            return cls(1.0, accuracy)
        low, high = LEAST_SHARPNESS, 1.0
        for _ in range(8):
            middle = (low + high) / 2
            low, high = (low, middle) if excess(middle) > 0 else (middle, high)
        return cls(low, accuracy)

    def applied(self, theory: Theory, examples: Examples) -> Theory:
        """The rules with this sharpness, and made to allow for missing answers. They have seen the rows."""
        if len(examples) < FEWEST_ROWS:
            return neutral_to_unknowns(theory, examples, sharpnesses=[self.sharpness])
        some = examples.take(RowIdentity(examples).ordered(np.arange(len(examples)))[:MOST_ROWS])
        labels, classes = self._as_if_unseen(theory, some), len(examples.target.values)
        # The new labels are weighted so that the classes keep their true shares.
        wanted = np.bincount(examples.target.codes, examples.weights, classes)
        found = np.bincount(labels, some.weights, classes)
        weights = some.row_weights * wanted[labels] / np.maximum(found[labels], 1e-300)
        noisy = Examples(some.inputs, replace(some.target, codes=labels), weights)
        sharpnesses = [self.sharpness * factor for factor in FLATTER]
        return neutral_to_unknowns(theory, noisy, np.arange(len(noisy)), sharpnesses=sharpnesses)

    def _as_if_unseen(self, theory: Theory, examples: Examples) -> Ints:
        """The labels, changed until the rules are only as accurate as on unseen rows.

        Doubts that were fitted to the true labels would trust the rules too much.
        """
        labels, rows = examples.target.codes, np.arange(len(examples))
        beliefs = _tempered(beliefs_of(theory, examples.inputs, examples.target.values), self.sharpness)
        right = beliefs.argmax(axis=1) == labels
        surplus = np.average(right, weights=examples.weights) - self.accuracy
        beliefs[rows, labels] = 0
        beliefs *= np.bincount(labels, minlength=beliefs.shape[1]) > 0
        rivals = beliefs.cumsum(axis=1)
        doubts = right * rivals[:, -1]
        # A row changes class in proportion to the belief in the other classes.
        draws = np.random.default_rng(0).random(len(rows)) * doubts.mean() / max(surplus, 1e-12)
        changed = (draws < doubts) & (surplus > 0)
        return np.where(changed, (rivals > draws[:, None]).argmax(axis=1), labels).astype(labels.dtype)


def next_sharpness(sharpness: float, excess: float, rows: int) -> float:
    """A stream's sharpness after one more row, in which its belief exceeded its being right by `excess`.

    This is Robbins and Monro's rule. Mean belief moves by about a seventh of a change in the log sharpness.
    """
    sharpness *= 1 - 7 * excess / (rows + FEWEST_ROWS if rows < MEMORY else MEMORY)
    return 1.0 if sharpness > 1 else max(sharpness, LEAST_SHARPNESS)


def _tempered(beliefs: Floats, sharpness: float) -> Floats:
    return softmax(sharpness * np.log(np.maximum(beliefs, 1e-300)))
