"""Asks whether a base leaves many weak effects unexplained, none of which could pass for a rule alone.

Each column gets score tests of the residuals, given the base's rules: one for each threshold or value.
Their sum sees what is spread thinly over the columns, as in Goeman's global test.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.kexplus.covers import rows_of
from kbshell.learning.kexplus.grid import Candidate, Grid
from kbshell.learning.kexplus.splits import Moments, fill_histograms

LEAST_VARIANCE = 0.5  # of a score, for it to be near enough to normal
THRESHOLDS = 10  # that are tried in a column of numbers


def remainder(grid: Grid, rules: Sequence[Candidate], residuals: Floats, curvatures: Floats) -> float:
    """By roughly how many standard deviations the columns tell more of the residuals than chance would."""
    moments = residuals + 1j * curvatures
    excesses = [
        (squares.mean() - 1) * np.sqrt(max(1, len(squares) - 1) / 2)
        for klass in sorted({klass for _, klass in rules})
        for squares in _squared_scores(grid, sorted(rule for rule in rules if rule.klass == klass), moments)
        if len(squares)
    ]
    return float(sum(excesses) / np.sqrt(max(1, len(excesses))))


def _squared_scores(grid: Grid, rules: Sequence[Candidate], moments: Moments) -> Iterator[Floats]:
    """For each column, χ² of each of its tests. The rules are of one class, and the first has no premise."""
    words, klass, count = grid.words(rules), rules[0].klass, len(rules)
    sums = np.zeros((count, grid.starts[-1] + 1), complex)
    fill_histograms(
        grid.codes, grid.starts, moments, words, np.full(count, klass), words, np.zeros(count), sums
    )
    fires = np.array([rows_of(grid.cover(premise), grid.rows) for premise, _ in rules], float)
    inverse = np.linalg.pinv((fires * moments[klass].imag) @ fires.T, hermitian=True)
    slopes = sums[0].real - (fires @ moments[klass].real) @ inverse @ sums.imag
    for start, end, ordered in zip(grid.starts, grid.starts[1:], grid.ordered):
        bins = end - start
        tests = np.tri(bins)[:, 2 :: max(1, bins // THRESHOLDS)] if ordered else np.eye(bins)
        shared = sums[:, start:end].imag @ tests
        variances = shared[0] - (shared * (inverse @ shared)).sum(axis=0)
        usable = variances > LEAST_VARIANCE
        yield (slopes[start:end] @ tests)[usable] ** 2 / variances[usable]
