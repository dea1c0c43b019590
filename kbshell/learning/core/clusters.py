"""Rows of one client say much the same, so together they are less evidence than as many rows of strangers."""

from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats, Ints


class Clusters(NamedTuple):
    """The groups that some rows fall into."""

    codes: Ints  # by row
    correlation: float  # of the target, between two rows of a group
    copies: float  # how far the rows' weights have allowed for repeats already

    @classmethod
    def of(cls, groups: np.ndarray, targets: np.ndarray, copies: float) -> "Clusters":
        """`targets` has a line for each output."""
        _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        greatest = float(sizes @ sizes) / len(codes)
        correlation = (_inflation(codes, targets) - 1) / max(greatest - 1, 1e-9)
        return cls(codes, float(np.clip(correlation, 0, 1)), copies)

    def design_effect(self, degrees: np.ndarray) -> float:
        """How many times more than usual chance can favour a premise (Moulton, 1986).

        It is 1 for a premise that varies as much within a group as between groups.
        """
        return max(1, (1 + self.correlation * (_inflation(self.codes, degrees[None]) - 1)) / self.copies)


def _inflation(codes: Ints, lines: np.ndarray) -> float:
    """The variance of the groups' sums, beside what it would be if the rows were independent."""
    centred: Floats = lines - lines.mean(axis=1, keepdims=True, dtype=float)
    grouped = sum(float(np.square(np.bincount(codes, line)).sum()) for line in centred)
    return grouped / (float(np.square(centred).sum()) + 1e-12)
