"""A column in at most 63 bins, so that any test of it is a mask with a bit for each bin that passes."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from kbshell.data.table import Bools, Floats, Ints, Nominal, Numeric
from kbshell.learning.parts.rulebase import interval_test, range_test, round_between, value_test
from kbshell.model import Comparison, Condition

BINS = 63  # so that a mask fits a signed word
UNKNOWN = 1  # the mask of bin 0, which holds the missing cells
LONG_LIST = 20  # values, beyond which a list is looked up and not read
FEW_TIES = 0.1  # as a share of the rows in a range


@dataclass(frozen=True, eq=False)
class Intervals:
    """Numbers in bins that are counted from 1. Each holds what is above one cut and up to the next."""

    column: Numeric
    cuts: Floats
    closed: bool = False  # whether a range also takes a few rows at its lower cut, to keep that end round

    @classmethod
    def of(cls, column: Numeric) -> "Intervals":
        """About equally full bins, in which a much repeated number counts for less, with round cuts."""
        most = min(BINS - 1, max(8, round(1.5 * math.sqrt(len(column)))))
        ends, counts = np.unique(column.numbers[np.isfinite(column.numbers)], return_counts=True)
        if len(ends) > most:
            mass = np.sqrt(counts)
            mass = np.minimum(mass, mass.sum() / most).cumsum()
            places = np.unique(np.searchsorted(mass[:-2], mass[-1] * (np.arange(most) + 0.5) / most))
            ends = ends[places]
        return cls(column, np.array([round_between(*cell) for cell in pairwise(ends.tolist())], float))

    @property
    def size(self) -> int:
        return len(self.cuts) + 1

    def codes(self) -> Ints:
        return np.where(self.column.missing, 0, np.searchsorted(self.cuts, self.column.numbers) + 1)

    def ends(self, mask: int) -> tuple[float, float]:
        """The cuts around a run of bins, or infinities."""
        first, last = (mask & -mask).bit_length() - 1, mask.bit_length() - 1
        low = -math.inf if first == 1 else float(self.cuts[first - 2])
        return low, math.inf if last == self.size else float(self.cuts[last - 1])

    def passes(self, mask: int) -> Bools:
        (low, high), numbers = self.ends(mask), self.column.numbers
        inside = (numbers > low) & (numbers <= high)
        if (
            self.closed
            and self.named(mask) == 2
            and (ties := numbers == low).sum() <= FEW_TIES * inside.sum()
        ):
            inside |= ties
        return inside

    def named(self, mask: int) -> int:
        """How many thresholds a test spells out."""
        return (not mask & 2) + (not mask >> self.size)

    def price(self, named: int) -> float:
        """The nats that it takes to choose so many thresholds. Neighbouring ones hardly differ."""
        return named * 0.6 * math.log(max(len(self.cuts), 1)) + (named > 1)

    def condition(self, mask: int) -> Condition:
        (low, high), column = self.ends(mask), self.column
        if self.named(mask) < 2:
            return interval_test(column, low, high)
        inside = column.numbers[self.passes(mask)]
        if inside.min() == inside.max() and inside[0] % 1 == 0:
            return Comparison(column.name, "=", column.value(inside[0]))
        if inside.min() > low and (column.numbers == low).any():  # a range includes its ends
            low = -round_between(-float(inside.min()), -low)
        return range_test(column, low, high)


@dataclass(frozen=True, eq=False)
class Categories:
    """Values in bins that are counted from 1: one each, as long as there are bins enough."""

    column: Nominal
    bins: Ints  # of each value

    @classmethod
    def of(cls, column: Nominal, target: Nominal) -> "Categories":
        """Of too many values, those that go with a class are grouped by it, and the rare rest share a bin."""
        count = len(column.values)
        if count < BINS:
            return cls(column, np.arange(1, count + 1))
        classes, known = len(target.values), ~column.missing
        cells = column.codes[known].astype(np.int64) * classes + target.codes[known]
        counts = np.bincount(cells, minlength=count * classes).reshape(count, classes)
        telling = _telling(counts)
        groups = np.array_split(telling, min(len(telling), BINS // 2)) if len(telling) else []
        commonest = np.argsort(-counts.sum(axis=1), kind="stable")
        groups += list(commonest[~np.isin(commonest, telling)][: BINS - 2 - len(groups), None])
        bins = np.full(count, len(groups) + 1)
        for code, group in enumerate(groups, 1):
            bins[group] = code
        return cls(column, bins)

    @property
    def size(self) -> int:
        return int(self.bins.max(initial=0))

    def codes(self) -> Ints:
        return np.append(self.bins, 0)[self.column.codes]

    def passes(self, mask: int) -> Bools:
        return np.append(mask >> self.bins & 1, 0).astype(bool)[self.column.codes]

    def named(self, mask: int) -> int:
        """How many values a test spells out: those that pass, or those that do not."""
        passing = mask.bit_count() if len(self.bins) < BINS else int((mask >> self.bins & 1).sum())
        return min(passing, len(self.bins) - passing)

    def price(self, named: int) -> float:
        """The nats that it takes to choose so many values, and one more for each that lengthens the list."""
        count = len(self.bins)
        choices = math.comb(count, named) // (2 if 2 * named == count else 1)
        return math.log(max(choices, 1)) + max(0, min(named, LONG_LIST) - 1)

    def condition(self, mask: int) -> Condition:
        return value_test(self.column, np.flatnonzero(mask >> self.bins & 1).tolist())


Scale: TypeAlias = Intervals | Categories


def _telling(counts: Ints) -> Ints:
    """The values with more of some class than chance explains, ordered by that class and its share.

    As in Benjamini and Hochberg's test, the more of them there are, the less evidence each needs.
    """
    rows, usual = (
        np.maximum(counts.sum(axis=1, keepdims=True), 1),
        (counts.sum(axis=0) + 1) / (counts.sum() + 2),
    )
    shares = np.clip(counts / rows, 1e-12, 1 - 1e-12)
    evidence = counts * np.log(shares / usual) + (rows - counts) * np.log((1 - shares) / (1 - usual))
    evidence *= shares > usual
    favoured, strength = evidence.argmax(axis=1), evidence.max(axis=1)
    ranked = np.argsort(-strength, kind="stable")
    enough = strength[ranked] > np.log(counts.size / np.arange(1, len(counts) + 1)) + 1
    found = ranked[: np.flatnonzero(enough).max(initial=-1) + 1]
    return found[np.lexsort((shares[found, favoured[found]], favoured[found]))]
