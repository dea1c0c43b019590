"""A column in a few bins, in which the search looks for tests. Bin 0 holds the missing cells."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from kbshell.data.special_codes import are_special
from kbshell.data.table import Floats, Ints, Nominal, Numeric
from kbshell.learning.core import knobs
from kbshell.learning.parts.rulebase import round_between

MOST_BINS = 62  # so that a set of bins fits a signed word
WIDE_GAP = 0.25  # of the range of the numbers
LONG_LIST = 20  # values, beyond which a list is looked up and not read


@dataclass(frozen=True, eq=False)
class NumberBins:
    """Each bin holds the numbers above one cut and up to the next."""

    cuts: Floats
    means: Floats  # of the numbers in each bin
    knots: Floats  # round numbers at which a graded premise may start or end
    special: Floats  # codes such as -7 or 999, each of which has a bin to itself
    exact: bool  # whether every number has

    ordered = True

    @classmethod
    def of(cls, column: Numeric, graded: bool = True) -> "NumberBins":
        numbers = column.numbers[~column.missing]
        values, counts = np.unique(numbers, return_counts=True)
        is_special = are_special(values, counts)
        usual, usual_counts = values[~is_special], counts[~is_special]
        most = min(MOST_BINS - int(is_special.sum()), max(knobs.BINS, round(math.sqrt(len(column)) / 2)))
        beside_gap = _around_wide_gap(usual, usual_counts) if len(usual) > most else usual[:0]
        ends = np.unique(
            np.r_[spread_values(usual, usual_counts, most - len(beside_gap)), beside_gap, values[is_special]]
        )
        cuts = np.array([round_between(*pair) for pair in _gaps(ends, values, is_special)], float)
        places = np.searchsorted(cuts, values)
        sizes = np.maximum(np.bincount(places, counts, len(cuts) + 1), 1)
        means = np.bincount(places, values * counts, len(cuts) + 1) / sizes
        knots = _knots(usual, usual_counts) if graded and len(usual) > 2 else np.zeros(0)
        return cls(cuts, means, knots, values[is_special], len(ends) == len(values))

    @property
    def size(self) -> int:
        return len(self.cuts) + 1

    def codes(self, column: Numeric) -> Ints:
        return np.where(column.missing, 0, np.searchsorted(self.cuts, column.numbers) + 1)

    def length(self, named: int) -> float:
        """The nats that it takes to choose so many thresholds."""
        return named * knobs.THRESHOLD_LENGTH * math.log(max(len(self.cuts), 1)) + (named > 1)


@dataclass(frozen=True, eq=False)
class ValueBins:
    """Categories have a bin each, as long as there are bins enough."""

    bins: Ints  # of each value
    ordered: bool

    @classmethod
    def of(cls, column: Nominal, classes: Ints) -> "ValueBins":
        """Of too many values, those that go with a class are grouped by it, and the rare rest share a bin."""
        count = len(column.values)
        if count <= MOST_BINS:
            return cls(np.arange(1, count + 1), column.ordered)
        width, known = int(classes.max()) + 1, ~column.missing
        cells = column.codes[known].astype(np.int64) * width + classes[known]
        counts = np.bincount(cells, minlength=count * width).reshape(count, width)
        telling = _telling_values(counts)
        groups = np.array_split(telling, min(len(telling), MOST_BINS // 2)) if len(telling) else []
        commonest = np.argsort(-counts.sum(axis=1), kind="stable")
        groups += list(commonest[~np.isin(commonest, telling)][: MOST_BINS - 1 - len(groups), None])
        bins = np.full(count, len(groups) + 1)
        for code, group in enumerate(groups, 1):
            bins[group] = code
        return cls(bins, False)

    @property
    def size(self) -> int:
        return int(self.bins.max(initial=0))

    def codes(self, column: Nominal) -> Ints:
        return np.append(self.bins, 0)[column.codes]

    def length(self, named: int) -> float:
        """The nats that it takes to choose so many values, and one more for each that lengthens the list."""
        count = len(self.bins)
        if self.ordered:
            return named * knobs.THRESHOLD_LENGTH * math.log(max(count - 1, 1)) + (named > 1)
        choices = math.comb(count, named) // (2 if 2 * named == count else 1)
        return math.log(max(choices, 1)) + max(0, min(named, LONG_LIST) - 1)


Bins: TypeAlias = NumberBins | ValueBins


def spread_values(values: Floats, counts: Ints, most: int) -> Floats:
    """At most `most` of some sorted values, at about equal frequencies. A much repeated one counts less."""
    if len(values) <= most:
        return values
    mass = np.sqrt(counts)
    mass = np.minimum(mass, mass.sum() / most).cumsum()
    return np.asarray(
        values[np.unique(np.searchsorted(mass[:-2], mass[-1] * (np.arange(most) + 0.5) / most))]
    )


def _around_wide_gap(values: Floats, counts: Ints) -> Floats:
    """The values on either side of a gap that parts the rows in two. Equal frequencies would miss it."""
    inner = values[
        np.searchsorted(counts.cumsum(), 5) : len(values) - np.searchsorted(counts[::-1].cumsum(), 5)
    ]
    if len(inner) < 2:
        return inner[:0]
    gaps = np.diff(inner)
    at = int(gaps.argmax())
    return inner[at : at + 2] if gaps[at] > WIDE_GAP * gaps.sum() else inner[:0]


def _gaps(ends: Floats, values: Floats, is_special: np.ndarray) -> list[tuple[float, float]]:
    """Where each cut may lie: between two ends, but right beside a special code."""
    special, gaps = set(values[is_special].tolist()), []
    for low, high in pairwise(ends.tolist()):
        if low in special:
            high = float(values[np.searchsorted(values, low) + 1])
            if low < 0 <= high:  # so that a range of the usual numbers starts at 0
                low, high = max(low, -1.0), 0.0
        elif high in special:
            low = float(values[np.searchsorted(values, high) - 1])
        gaps.append((low, high))
    return gaps


def _knots(values: Floats, counts: Ints) -> Floats:
    """The ends of the numbers, the ends of all but their tails, and more at equal frequencies between."""
    shares = counts.cumsum() / counts.sum()
    first, low, high, last = values[np.searchsorted(shares[:-1], [0, knobs.TAIL, 1 - knobs.TAIL, 1])]
    if low < high:  # a wild number must not stretch a slope
        first, last = max(first, low - 2 * (high - low)), min(last, high + 2 * (high - low))
    else:
        low, high = first, last
    inside = (values > low) & (values < high)
    knots = np.unique(
        np.r_[first, low, spread_values(values[inside], counts[inside], knobs.KNOTS - 4), high, last]
    )
    gaps = np.diff(knots)
    slack = np.minimum(np.r_[gaps, np.inf], np.r_[np.inf, gaps]) / 4
    below, above = slack.copy(), slack.copy()
    above[0], below[-1] = slack[0] / 8, slack[-1] / 8  # the ends round outward
    return np.array(
        sorted({round_between(*pair) for pair in zip((knots - below).tolist(), (knots + above).tolist())})
    )


def _telling_values(counts: Ints) -> Ints:
    """The values with more of some class than chance explains, ordered by that class and its share.

    As in Benjamini and Hochberg's test, the more of them there are, the less evidence each needs.
    """
    rows = np.maximum(counts.sum(axis=1, keepdims=True), 1)
    usual = (counts.sum(axis=0) + 1) / (counts.sum() + 2)
    shares = np.clip(counts / rows, 1e-12, 1 - 1e-12)
    evidence = counts * np.log(shares / usual) + (rows - counts) * np.log((1 - shares) / (1 - usual))
    evidence *= shares > usual
    favoured, strength = evidence.argmax(axis=1), evidence.max(axis=1)
    ranked = np.argsort(-strength, kind="stable")
    enough = strength[ranked] > np.log(counts.size / np.arange(1, len(counts) + 1)) + 1
    found = ranked[: np.flatnonzero(enough).max(initial=-1) + 1]
    return found[np.lexsort((shares[found, favoured[found]], favoured[found]))]
