"""Asks whether the columns tell anything taken together, where none tells enough alone."""

import math
from collections.abc import Container

import numpy as np

from kbshell.learning.core import neighbours
from kbshell.learning.core.bins import NumberBins
from kbshell.learning.core.coding import CodedTable, Degrees
from kbshell.learning.core.premises import Premise

BEYOND_CHANCE = 3.0  # standard deviations, which noise passes about once in 700 tables
USUAL = 1.2  # and which it passes about once in nine
LEAST_ROWS = 5  # that a category must have, and as many for each premise that is tested
MOST_ROWS, MOST_PREMISES = 5000, 300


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
    return _deviations(statistic, freedom) > BEYOND_CHANCE


def are_idle(
    table: CodedTable, columns: Container[int], given: Degrees, residuals: Degrees, curvatures: Degrees
) -> bool:
    """The same test, of some columns and one output, once the `given` features are allowed for."""
    premises = [each for each in _plain_premises(table) if each[0].column in columns]
    if not premises or len(premises) > min(table.rows / LEAST_ROWS, MOST_PREMISES):
        return False
    features, weighted = table.features(premises), given * curvatures
    shared = np.linalg.lstsq((weighted @ given.T).astype(float), weighted @ features.T, rcond=1e-6)[0]
    own = features - shared.T.astype(np.float32) @ given
    scores = own @ residuals
    if table.clusters:
        scores /= np.sqrt([*map(table.clusters.design_effect, features)])
    variances, axes = np.linalg.eigh(((own * curvatures) @ own.T).astype(float))
    free = variances > 1e-4 * abs(variances.max())
    return _deviations(float(np.square(scores @ axes[:, free]) @ (1 / variances[free])), free.sum()) < USUAL


def _deviations(chi_square: float, freedom: int) -> float:
    """The cube root of a chi-square is about normal (Wilson and Hilferty)."""
    variance = 2 / (9 * max(freedom, 1))
    return float(np.cbrt(chi_square / max(freedom, 1)) - 1 + variance) / math.sqrt(variance)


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
