"""Array idioms that the engine shares."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# Certainties and margins, from -1 to 1. They stay int8 for as long as every one is -1, 0 or 1.
Signals: TypeAlias = NDArray[Any]

TIE = 1e-9
EDGE = 1e-15  # how close finite evidence may bring a belief to certainty


def opposite(array: Signals, ranged: bool) -> Signals:
    """What to read where more means less: in a range, low and high change places."""
    return array[..., ::-1] if ranged else array


def best_other(array: Signals) -> Signals:
    """For each value along the last axis but one, the largest of the other values."""
    top = array.max(axis=-2, keepdims=True)
    on_top = array == top
    alone = on_top & (on_top.sum(axis=-2, keepdims=True) == 1)
    second: Signals = np.where(on_top, -np.inf, array).max(axis=-2, keepdims=True)
    best: Signals = np.where(alone, second, top)
    return best


class Segments:
    """Runs of consecutive rows, none empty, such as the rules for each proposition."""

    def __init__(self, lengths: Sequence[int]) -> None:
        self.lengths = lengths
        self.bounds = [0, *accumulate(lengths)]
        self._starts = np.array(self.bounds[:-1])

    def reduce(self, ufunc: np.ufunc, array: Signals) -> Signals:
        if array.shape[1] < 128:
            return np.asarray(ufunc.reduceat(array, self._starts, axis=0))
        # reduceat walks column by column, which is ten times slower on a wide batch.
        return np.stack([ufunc.reduce(array[start:stop], axis=0) for start, stop in pairwise(self.bounds)])

    def sum(self, array: Signals) -> Signals:
        return self.reduce(np.add, array)

    def max(self, array: Signals) -> Signals:
        return self.reduce(np.maximum, array)

    def spread(self, array: Signals) -> Signals:
        """Each run's own entry, repeated for each of its rows."""
        return np.repeat(array, self.lengths, axis=0)
