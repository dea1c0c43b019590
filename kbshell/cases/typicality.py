"""How typical a text's meaning is of one solution, by the relative Mahalanobis distance.

Cases of one solution vary in some directions, such as wording, and hardly in others. A new kind of problem
that is worded like a known one lies near that solution's cases, but off in a direction that they do not take.
The method is that of Ren and others (2021).
"""

import numpy as np

from kbshell.cases.meanings import Meanings, distinct_cases
from kbshell.data.growing import GrowingColumn
from kbshell.data.table import Floats, Ints, Rows

FEWEST, MOST = 100, 20_000  # texts to measure the spread on
SHARED = 0.8  # of the texts must share their solution, or the solutions are no kinds of problem
LEAST_SHRINKAGE = 0.2


class Typicality:
    def __init__(self, vectors: Floats, solutions: Ints) -> None:
        from scipy.sparse import csr_array  # only text needs scipy, which is slow to import

        self._sizes = np.bincount(solutions)
        sums = csr_array((np.ones(len(vectors), np.float32), (solutions, np.arange(len(vectors))))) @ vectors
        self._centres = sums / np.maximum(self._sizes, 1).astype(np.float32)[:, None]
        self._middle = vectors.mean(axis=0)
        freedom, sample = (
            len(vectors) - np.count_nonzero(self._sizes),
            slice(0, None, len(vectors) // MOST + 1),
        )
        within = _covariance(vectors[sample] - self._centres[solutions[sample]]) * len(vectors) / freedom
        # Few texts say little about so many directions, so both spreads are drawn toward an even one.
        shrinkage = LEAST_SHRINKAGE + (1 - LEAST_SHRINKAGE) * len(within) / (len(within) + freedom)
        even = shrinkage * (within.diagonal().mean() + 1e-6) * np.eye(len(within))
        self._within, self._overall = (
            np.linalg.inv((1 - shrinkage) * each + even).astype(vectors.dtype)
            for each in (within, _covariance(vectors[sample] - self._middle))
        )

    def of(self, vector: Floats, neighbours: Floats, solutions: Ints) -> float:
        """The log of how much nearer a vector is to one of its neighbours' solutions than to all cases."""
        solutions, firsts = np.unique(solutions, return_index=True)
        centres, sizes = neighbours[firsts], np.ones(len(firsts))  # these stay for a solution that is new
        is_known = np.isin(solutions, np.flatnonzero(self._sizes))
        centres[is_known], sizes[is_known] = (
            self._centres[solutions[is_known]],
            self._sizes[solutions[is_known]],
        )
        # The centre of few cases is itself uncertain, which explains a part of the distance.
        nearest = (_squared(vector - centres, self._within) / (1 + 1 / sizes)).min()
        return float(np.log((_squared(vector - self._middle, self._overall) + 1e-9) / (nearest + 1e-9)))


def typicality(meanings: Meanings, target: GrowingColumn, rows: Rows) -> Typicality | None:
    """That of the cases in some rows, if their solutions are kinds that keep coming back."""
    texts, solutions = distinct_cases(meanings.column, target, rows)
    if len(texts) < FEWEST or (np.bincount(solutions)[solutions] > 1).mean() < SHARED:
        return None
    return Typicality(meanings.vectors[texts], solutions)


def _covariance(offsets: Floats) -> Floats:
    return offsets.T @ offsets / len(offsets)


def _squared(offsets: Floats, precision: Floats) -> Floats:
    return ((offsets @ precision) * offsets).sum(axis=-1)  # type: ignore[no-any-return]
