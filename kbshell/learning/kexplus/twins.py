"""Finds rules that a reader would take for the same rule twice."""

from collections.abc import Sequence

import numpy as np

from kbshell.data.table import Bools
from kbshell.learning.kexplus.grid import Candidate, Grid

# The share of their rows that makes twins of two rules for a class: less, the more alike they read.
ANY_COLUMNS, FURTHER_COLUMNS, SAME_COLUMNS = 0.9, 0.75, 0.6


def twins_of(grid: Grid, rules: Sequence[Candidate]) -> Bools:
    """For each pair of rules, whether they are for one class and cover nearly the same rows."""
    covers, classes = grid.words(rules), np.array([klass for _, klass in rules])
    sizes = np.bitwise_count(covers).sum(axis=1, dtype=float)
    alike = sizes[:, None] >= SAME_COLUMNS * sizes
    first, second = np.nonzero(np.triu(alike & alike.T & (classes[:, None] == classes), 1))
    columns = np.full((len(rules), max(len(premise) for premise, _ in rules)), np.nan)
    for line, (premise, _) in zip(columns, rules):
        line[: len(premise)] = [column for column, _ in premise]
    lengths = np.isfinite(columns).sum(axis=1)
    common = sum(((each[first, None] == columns[second]).sum(axis=1) for each in columns.T), 0 * first)
    nested = (common == lengths[first]).astype(int) + (common == lengths[second])
    limits = np.array([ANY_COLUMNS, FURTHER_COLUMNS, SAME_COLUMNS])[nested * (common > 0)]
    near = np.minimum(sizes[first], sizes[second]) >= limits * np.maximum(sizes[first], sizes[second])
    first, second, limits = first[near], second[near], limits[near]
    shared = np.bitwise_count(covers[first] & covers[second]).sum(axis=1)
    twins = np.zeros_like(alike)
    twins[first, second] = shared >= limits * (sizes[first] + sizes[second] - shared)
    return np.asarray(twins | twins.T)
