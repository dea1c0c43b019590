"""Asks whether the columns tell anything taken together, where none tells enough alone."""

import numpy as np

from kbshell.learning.core import neighbours
from kbshell.learning.core.bins import NumberBins
from kbshell.learning.core.coding import CodedTable, Degrees
from kbshell.learning.core.premises import Premise

BEYOND_CHANCE = 3.0  # standard deviations, which noise passes about once in 700 tables
LEAST_ROWS = 5  # that a category must have, and as many for each premise that is tested
MOST_ROWS = 5000


def has_diffuse_signal(table: CodedTable, residuals: Degrees) -> bool:
    """Rao's score test of one slope for each number and one weight for each category, all at once."""
    premises = _plain_premises(table)
    if not premises or table.rows < LEAST_ROWS * len(premises) or table.rows > MOST_ROWS:
        return False
    features = table.features(premises)
    inputs, outputs = _basis(features), _basis(residuals)
    freedom = len(inputs) * len(outputs)
    statistic = table.rows * float(np.square(inputs @ outputs.T).sum())
    if table.clusters:
        statistic /= max(map(table.clusters.design_effect, features))
    # The cube root of a chi-square is about normal (Wilson and Hilferty).
    variance = 2 / (9 * max(freedom, 1))
    return bool(freedom and np.cbrt(statistic / freedom) > 1 - variance + BEYOND_CHANCE * variance**0.5)


def _plain_premises(table: CodedTable) -> list[Premise]:
    tests = []
    for column, bins in enumerate(table.bins):
        if isinstance(bins, NumberBins) and len(bins.knots) > 1:
            tests.append(neighbours.slope(table, column))
        elif not isinstance(bins, NumberBins):
            tests += [table.test_of(column, 2 << code) for code in range(bins.size)]
    return [(test,) for test in (*tests, *table.specials) if table.degrees(test).sum() >= LEAST_ROWS]


def _basis(lines: Degrees) -> np.ndarray:
    """Orthonormal lines that span what these say beyond their means."""
    _, sizes, basis = np.linalg.svd(
        lines - lines.mean(axis=1, keepdims=True, dtype=float), full_matrices=False
    )
    return np.asarray(basis[sizes > 1e-4 * sizes.max()])
