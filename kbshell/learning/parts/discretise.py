"""Numbers as categories, cut where the class changes (Fayyad and Irani, 1993)."""

import math
from typing import NamedTuple

import numpy as np

from kbshell.data.table import MISSING, Bools, Floats, Ints, Nominal, Numeric, Series
from kbshell.learning.learner import Examples
from kbshell.learning.parts.rulebase import interval_test, round_between
from kbshell.model import Condition, Proposition

MAX_CANDIDATES = 1024


class Categories(NamedTuple):
    """A column as codes, with the condition that each code stands for."""

    codes: Ints
    conditions: list[Condition]


def categories(column: Series, examples: Examples) -> Categories:
    """A nominal column as it is, or a numeric one in intervals. One with no useful cut has no category."""
    if isinstance(column, Nominal):
        return Categories(column.codes, [Proposition(column.name, value) for value in column.values])
    cuts = class_cuts(column, examples)
    if not cuts:
        return Categories(np.full(len(column), MISSING), [])
    ends = [-math.inf, *cuts, math.inf]
    codes = np.where(column.missing, MISSING, np.searchsorted(cuts, column.numbers))
    return Categories(codes, [interval_test(column, *ends[at : at + 2]) for at in range(len(cuts) + 1)])


def class_cuts(column: Numeric, examples: Examples) -> list[float]:
    """Ascending round thresholds: each split is kept while it pays for its own description."""
    known, classes = ~column.missing, len(examples.target.values)
    distinct, places = np.unique(column.numbers[known], return_inverse=True)
    group = -(-len(distinct) // MAX_CANDIDATES) or 1
    groups = -(-len(distinct) // group)
    cells = places // group * classes + examples.target.codes[known]
    weights = examples.row_weights[known] / examples.row_weights.mean()
    counts = np.bincount(cells, weights, groups * classes).reshape(groups, classes).astype(float)
    cuts, parts = [], [(0, groups)]
    while parts:
        start, stop = parts.pop()
        if split := _best_split(counts[start:stop]):
            above = (start + split) * group
            cuts.append(round_between(float(distinct[above - 1]), float(distinct[above])))
            parts += [(start, start + split), (start + split, stop)]
    return sorted(cuts)


def entropy(counts: Floats) -> Floats:
    """The entropy in bits of the class counts along the last axis."""
    shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-300)
    return np.asarray(-(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=-1))


def information(groups: Ints | Bools, outcomes: Ints) -> float:
    """The bits that a row's group tells about its outcome, beyond what chance would."""
    width = int(outcomes.max()) + 1
    size = (int(groups.max()) + 1) * width
    counts = np.bincount(groups * width + outcomes, None, size).reshape(-1, width).astype(float)
    left = counts.sum(axis=1) @ entropy(counts) + (len(counts) - 1) * (width - 1)
    return float(entropy(counts.sum(axis=0)) - left / len(outcomes))


def _best_split(counts: Floats) -> int:
    """How many of the rows of counts go below the best cut; 0 if no cut passes the MDL test."""
    total = counts.sum(axis=0)
    size = total.sum()
    if len(counts) < 2 or size <= 1:
        return 0
    below = counts.cumsum(axis=0)[:-1]
    above = np.maximum(total - below, 0)
    remaining = (below.sum(axis=1) * entropy(below) + above.sum(axis=1) * entropy(above)) / size
    best = int(remaining.argmin())
    whole, left, right = (
        np.count_nonzero(part) * entropy(part) for part in (total, below[best], above[best])
    )
    cost = math.log2(size - 1) + math.log2(3 ** int(np.count_nonzero(total)) - 2) - (whole - left - right)
    return best + 1 if entropy(total) - remaining[best] > max(cost / size, 1e-12) else 0
