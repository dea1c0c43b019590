"""Premises over binned columns: the rows that they cover, their price, and their wording."""

import math
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kbshell.data.table import Floats, Numeric, Table
from kbshell.learning.kexplus.covers import Cover, Words, as_words, cover_of
from kbshell.learning.kexplus.scales import BINS, UNKNOWN, Categories, Intervals, Scale
from kbshell.learning.learner import Examples
from kbshell.model import Condition, Not, Unknown, all_of

Test: TypeAlias = tuple[int, int]  # a column's number, and a mask of its bins
Premise: TypeAlias = tuple[Test, ...]  # in the order of the columns, with at most one test of each


class Candidate(NamedTuple):
    """A rule without its weight."""

    premise: Premise
    klass: int

    def narrowed(self, column: int, mask: int) -> "Candidate":
        """With one more test, merged with any that it has of that column."""
        tests = dict(self.premise)
        tests[column] = tests.get(column, mask) & mask
        return Candidate(tuple(sorted(tests.items())), self.klass)

    def without(self, test: Test) -> "Candidate":
        return Candidate(tuple([other for other in self.premise if other != test]), self.klass)


class Grid:
    """The input columns in bins."""

    def __init__(self, scales: list[Scale], rows: int) -> None:
        self.scales, self.rows = scales, rows
        self.sizes = np.array([scale.size for scale in scales], int)
        self.ordered = np.array([isinstance(scale, Intervals) for scale in scales], bool)
        self.starts = np.append(0, (self.sizes + 1).cumsum())  # of each column's bins in a histogram
        self.everything: Cover = (1 << rows) - 1
        self._column_price = math.log(2 * len(scales) or 1)  # which column, and which side of its test
        self._covers: dict[Test, Cover] = {}
        self._prices: dict[Premise, float] = {(): 0.0}

    @classmethod
    def of(cls, examples: Examples) -> "Grid":
        """The columns go by name, so that their order in the file makes no difference."""
        scales: list[Scale] = [
            Intervals.of(column) if isinstance(column, Numeric) else Categories.of(column, examples.target)
            for column in sorted(examples.inputs, key=lambda column: column.name)
        ]
        return cls(scales, len(examples))

    def over(self, inputs: Table) -> "Grid":
        """The same bins over other rows."""
        return Grid([replace(scale, column=inputs[scale.column.name]) for scale in self.scales], len(inputs))  # type: ignore[arg-type]

    def fork(self) -> "Grid":
        """A grid whose cuts can move without moving these."""
        fork = copy(self)
        fork.scales, fork.codes, fork._covers = [*self.scales], self.codes.copy(), {**self._covers}
        return fork

    def with_closed_ranges(self) -> "Grid":
        """So that `mass in 26.1..33` becomes `mass in 26..33`. Ranges then no longer follow the bins."""
        scales = [replace(each, closed=True) if isinstance(each, Intervals) else each for each in self.scales]
        closed = Grid(scales, self.rows)
        closed._prices = self._prices
        closed._covers = {test: cover for test, cover in self._covers.items() if not self._is_range(test)}
        return closed

    def _is_range(self, test: Test) -> bool:
        return bool(self.ordered[test[0]]) and self.scales[test[0]].named(test[1]) == 2

    @cached_property
    def codes(self) -> NDArray[np.uint8]:
        """The bin of each row and column."""
        codes = np.empty((self.rows, len(self.scales)), np.uint8)
        for column, scale in enumerate(self.scales):
            codes[:, column] = scale.codes()
        return codes

    def recut(self, column: int, scale: Intervals) -> None:
        """Move a column's cuts, and with them the thresholds of all its tests."""
        self.scales[column] = scale
        self.codes[:, column] = scale.codes()
        self._covers = {test: cover for test, cover in self._covers.items() if test[0] != column}

    def cover(self, premise: Premise) -> Cover:
        cover = self.everything
        for test in premise:
            if test not in self._covers:
                scale, mask = self.scales[test[0]], test[1]
                self._covers[test] = cover_of(scale.column.missing if mask == UNKNOWN else scale.passes(mask))
            cover &= self._covers[test]
        return cover

    def words(self, rules: Iterable[Candidate]) -> Words:
        return as_words([self.cover(rule.premise) for rule in rules], self.rows)

    def simplified(self, rule: Candidate) -> Candidate:
        """The rule without the tests that exclude no row, the dearest of them first."""
        cover = self.cover(rule.premise)
        for test in sorted(rule.premise, key=lambda test: -self.price((test,))):
            if self.cover((shorter := rule.without(test)).premise) == cover:
                rule = shorter
        return rule

    def opposite(self, rule: Candidate) -> Candidate | None:
        """For a lone test, another that holds in just the other rows, if there is one."""
        if len(rule.premise) != 1:
            return None
        column, mask = rule.premise[0]
        scale = self.scales[column]
        if mask == UNKNOWN or not scale.named(mask) or self._is_range((column, mask)):
            return None
        other = Candidate(((column, (2 << scale.size) - 2 - mask),), rule.klass)
        return other if self.cover(other.premise) | self.cover(rule.premise) == self.everything else None

    def lesser_side(self, rule: Candidate) -> Candidate:
        """The rule, or its opposite if that covers fewer rows and so leaves `always` the usual case."""
        is_greater = len(rule.premise) == 1 and 2 * self.cover(rule.premise).bit_count() > self.rows
        return (self.opposite(rule) if is_greater else None) or rule

    def price(self, premise: Premise) -> float:
        """The nats that it takes to describe a premise, whatever the order of its tests."""
        if premise not in self._prices:
            if len(premise) > 1:
                price = self.price(premise[:-1]) + self.price(premise[-1:]) - math.log(len(premise))
            else:
                scale, mask = self.scales[premise[0][0]], premise[0][1]
                price = self._column_price + (0 if mask == UNKNOWN else scale.price(scale.named(mask)))
            self._prices[premise] = max(price, self._column_price)
        return self._prices[premise]

    def prices(self, rules: Iterable[Candidate]) -> Floats:
        return np.array([self.price(premise) for premise, _ in rules], float)

    @cached_property
    def price_list(self) -> Floats:
        """The price of a test, by its column and the number of thresholds or bins that it names."""
        prices = np.full((len(self.scales), BINS // 2 + 1), self._column_price)
        for column, scale in enumerate(self.scales):
            most = 2 if self.ordered[column] else scale.size // 2
            prices[column, : most + 1] += [scale.price(named) for named in range(most + 1)]
        return prices

    def condition(self, premise: Premise) -> Condition:
        return all_of(self._worded(self.scales[column], mask) for column, mask in premise)

    @staticmethod
    def _worded(scale: Scale, mask: int) -> Condition:
        if mask == UNKNOWN:
            return Unknown(scale.column.name)
        return scale.condition(mask) if scale.named(mask) else Not(Unknown(scale.column.name))
