"""What the penalty needs to know about a premise: how long it is, and what would make it hard to defend."""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import combinations
from operator import and_
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.core import knobs
from kbshell.learning.core.bins import NumberBins
from kbshell.learning.core.coding import CodedTable, Degrees
from kbshell.learning.core.premises import ColumnTest, Form, Premise

COUNTED_ROWS = 4096  # in which riders are sought


class Traits(NamedTuple):
    """By premise."""

    tests: Floats
    lengths: Floats
    spreads: Floats  # the variance of its graded test, beside that of a crisp one which holds as often; or 1
    gaps: Floats  # how many of its tests ask whether a cell is missing
    ranges: Floats  # how many pick a range from the midst of a column of numbers
    slivers: Floats  # how many of those are narrow, or are slopes so steep that they are steps
    listed: Floats  # how many categories they name, beyond two in each
    riders: Floats  # how many turn away few of the rows that the others let through
    repeats: Floats  # how many rows it takes to give the evidence of one independent case


class _TestTraits(NamedTuple):
    spread: float
    is_gap: bool
    is_range: bool
    is_sliver: bool
    listed: int
    passing: int  # a bit for each of the first rows, which is set unless the test is known to fail there


class TraitCache:
    """The traits of premises in one table. Most premises come up in several rounds."""

    def __init__(self, table: CodedTable) -> None:
        self.table = table
        self._premises: dict[Premise, tuple[float, ...]] = {(): (0, 0, 1, 0, 0, 0, 0, 0, 1)}
        self._tests: dict[ColumnTest, _TestTraits] = {}

    def of(self, premises: Sequence[Premise]) -> Traits:
        known = self._premises
        return Traits(*np.array([known.get(each) or self._of_premise(each) for each in premises], float).T)

    def _of_premise(self, premise: Premise) -> tuple[float, ...]:
        spreads, gaps, ranges, slivers, listed, passing = zip(
            *[self._tests.get(each) or self._of_test(each) for each in premise]
        )
        counts = sum(gaps), sum(ranges), sum(slivers), sum(listed), _riders(passing)
        table = self.table
        repeats = table.clusters.design_effect(table.features([premise])[0]) if table.clusters else 1
        found = len(premise), table.length(premise), math.prod(spreads), *counts, repeats
        self._premises[premise] = found
        return found

    def _of_test(self, test: ColumnTest) -> _TestTraits:
        degrees, is_gap = self.table.degrees(test), test.form == Form.UNKNOWN
        # A slope that is nearly full in most rows hardly turns them away.
        passes, known = degrees[:COUNTED_ROWS] > (0.75 if test.graded else 0), len(degrees)
        if not is_gap and (missing := self.table.gaps.get(test.column)) is not None:
            passes |= missing[:COUNTED_ROWS]
            known = known - int(missing.sum()) or 1
        mean, spread = float(degrees @ self.table.cover(())) / known, 1.0
        if test.graded:
            spread = max(0.1, (float(degrees @ degrees) / known - mean**2) / (mean * (1 - mean) + 1e-9))
        passing = int.from_bytes(np.packbits(passes).tobytes())
        is_range = test.is_range and not self.table.is_special(test)
        is_sliver = self._is_steep(degrees) if test.graded else is_range and self._is_narrow(test, mean)
        bins, named = self.table.bins[test.column], test.mask.bit_count()
        listed = 0 if bins.ordered else max(0, min(named, bins.size - named) - 2)
        found = self._tests[test] = _TestTraits(spread, is_gap, is_range, is_sliver, listed, passing)
        return found

    def _is_steep(self, degrees: Degrees) -> bool:
        """Whether hardly a row lies on a slope, though many lie on either side."""
        some = degrees[:COUNTED_ROWS]
        full, held = int(np.count_nonzero(some == 1)), int(np.count_nonzero(some))
        return held - full < min(knobs.NARROW / 4 * len(some), full, len(some) - held)

    def _is_narrow(self, test: ColumnTest, share: float) -> bool:
        bins = self.table.bins[test.column]
        assert isinstance(bins, NumberBins)
        held = np.count_nonzero((bins.means > test.low) & (bins.means <= test.high))
        return bins.size > 12 and bool(held < 3 or share < knobs.NARROW)


def _riders(passing: Sequence[int]) -> int:
    if len(passing) < 2:
        return 0
    held = reduce(and_, passing).bit_count()
    others = [reduce(and_, some).bit_count() for some in combinations(passing, len(passing) - 1)]
    return sum([held > knobs.RIDER * count for count in others])
