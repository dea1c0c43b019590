"""Finds rules that a reader would take for the same rule twice."""

from collections.abc import Iterator, Sequence

import numpy as np

from kbshell.data.table import Bools
from kbshell.learning.kexplus.covers import as_words
from kbshell.learning.kexplus.grid import Candidate, Grid

# The share of their rows that makes twins of two rules for a class: less, the more alike they read.
ANY_COLUMNS, FURTHER_COLUMNS, SAME_COLUMNS = 0.9, 0.75, 0.6


def twins_of(grid: Grid, rules: Sequence[Candidate]) -> Bools:
    """For each pair of rules, whether they are for one class and part the rows in nearly the same way."""
    covers, classes = grid.words(rules), np.array([klass for _, klass in rules])
    sizes = np.bitwise_count(covers).sum(axis=1, dtype=float)
    alike = sizes[:, None] >= SAME_COLUMNS * sizes
    first, second = np.nonzero(np.triu(alike & alike.T & (classes[:, None] == classes), 1))
    places: dict[int, int] = {}  # a bit for each column that is tested
    tested = [
        sum(1 << places.setdefault(column, len(places)) for column, _ in rule.premise) for rule in rules
    ]
    columns = as_words(tested, len(places) + 1)
    lengths = np.array([len(premise) for premise, _ in rules])
    common = np.bitwise_count(columns[first] & columns[second]).sum(axis=1)
    nested = (common == lengths[first]).astype(int) + (common == lengths[second])
    limits = np.array([ANY_COLUMNS, FURTHER_COLUMNS, SAME_COLUMNS])[nested * (common > 0)]
    near = np.minimum(sizes[first], sizes[second]) >= limits * np.maximum(sizes[first], sizes[second])
    first, second, limits = first[near], second[near], limits[near]
    shared = np.bitwise_count(covers[first] & covers[second]).sum(axis=1)
    twins = np.zeros_like(alike)
    twins[first, second] = shared >= limits * (sizes[first] + sizes[second] - shared)
    for one, other in _mirrors(grid, rules):
        twins[one, other] = True
    return np.asarray(twins | twins.T)


def _mirrors(grid: Grid, rules: Sequence[Candidate]) -> Iterator[tuple[int, int]]:
    """The places of lone tests and their negations, which differ only in the cells that are missing."""
    lone = {(*premise[0], klass): at for at, (premise, klass) in enumerate(rules) if len(premise) == 1}
    for (column, mask, klass), place in lone.items():
        if (negation := (column, (2 << grid.scales[column].size) - 2 - mask, klass)) in lone:
            yield place, lone[negation]
