"""Array idioms that the engine shares."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kbshell.data.table import Bools, Floats, Ints

# Certainties and margins, from -1 to 1. They stay int8 for as long as every one is -1, 0 or 1.
Signals: TypeAlias = NDArray[Any]

TIE = 1e-9
EDGE = 1e-15  # how close finite evidence may bring a belief to certainty
WIDE = 128  # columns, from which an operation on each row costs less than one on each column


def tie_of(signals: Signals) -> float:
    """How near 0 a signal counts as 0. A whole number spares int8 signals a conversion."""
    return 0 if signals.dtype == np.int8 else TIE


def holds(signals: Signals) -> Bools:
    return signals > tie_of(signals)


def best_other(array: Signals) -> Signals:
    """For each value along the last axis but one, the largest of the other values."""
    if array.shape[-2] <= 2:
        return array[..., ::-1, :] if array.shape[-2] == 2 else np.full(array.shape, -np.inf)
    top = array.max(axis=-2, keepdims=True)
    on_top = array == top
    second = np.where(on_top, array.min(axis=-2, keepdims=True), array).max(axis=-2, keepdims=True)
    best: Signals = np.where(on_top, np.where(several(on_top), top, second), top)
    return best


def some(values: Signals) -> Any:
    """Whether any value along the last axis but one is true."""
    return values.any(axis=-2, keepdims=True)


def several(values: Signals) -> Any:
    return values.sum(axis=-2, keepdims=True) > 1


class Segments:
    """Runs of consecutive rows, such as the rules for each proposition. A run may be empty."""

    def __init__(self, lengths: Sequence[int]) -> None:
        self.lengths = np.array(lengths, np.intp)
        self.bounds = np.concatenate([[0], self.lengths.cumsum()])
        self._filled = None if self.lengths.all() else self.lengths.nonzero()[0]
        self._starts = self.bounds[:-1][self.lengths > 0]
        self._singles = bool((self.lengths <= 1).all())

    def reduce(self, ufunc: np.ufunc, array: Signals, empty: float) -> Signals:
        if self._singles:
            reduced = array
        elif array.shape[1] < WIDE:
            reduced = ufunc.reduceat(array, self._starts, axis=0)
        else:  # reduceat walks column by column, which is ten times slower on a wide batch
            runs = pairwise([*self._starts.tolist(), len(array)])
            reduced = np.stack([ufunc.reduce(array[start:stop], axis=0) for start, stop in runs])
        if self._filled is None:
            return reduced
        whole = np.full((len(self.lengths), array.shape[1]), empty, reduced.dtype)
        whole[self._filled] = reduced
        return whole

    def sum(self, array: Signals) -> Signals:
        return self.reduce(np.add, array, 0)

    def max(self, array: Signals, empty: float = 0) -> Signals:
        return self.reduce(np.maximum, array, empty)

    def spread(self, array: Signals) -> Signals:
        """Each run's own entry, repeated for each of its rows."""
        return array.repeat(self.lengths, axis=0)


class Gather:
    """Some rows of a table, perhaps with repeats."""

    def __init__(self, rows: Ints | Sequence[int]) -> None:
        self.rows = np.ascontiguousarray(rows, np.intp)

    def take(self, table: Signals) -> Signals:
        return table.take(self.rows, axis=0)

    def add_to(self, table: Floats, values: Floats) -> None:
        """The transpose of `take`, which adds up what goes to the same row."""
        if table.shape[1] == 1:
            np.add.at(table[:, 0], self.rows.ravel(), values.ravel())
        elif self.rows.size:
            distinct, matrix = self._transpose
            table[distinct] += matrix @ values.reshape(self.rows.size, -1)

    @cached_property
    def _transpose(self) -> tuple[Ints, Any]:
        from scipy.sparse import csr_array  # slow to import, and a single case never needs it

        distinct, which = np.unique(self.rows.ravel(), return_inverse=True)
        return distinct, csr_array((np.ones(len(which)), (which, np.arange(len(which)))))
