"""A table as the search and the fitter see it: the bin of each cell, and how far each premise holds."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from kbshell.data.table import Bools, Floats, Ints, Nominal, Numeric, Series
from kbshell.learning.core import knobs
from kbshell.learning.core.bins import MOST_BINS, Bins, NumberBins, ValueBins
from kbshell.learning.core.clusters import Clusters
from kbshell.learning.core.kernels import lazy_kernel
from kbshell.learning.core.premises import ColumnTest, Form, Premise

Degrees: TypeAlias = NDArray[np.float32]

MOST_CACHED = 20_000_000  # cells of the tests' degrees


class CodedTable:
    """Some columns with their bins."""

    def __init__(
        self, columns: Sequence[Series], bins: Sequence[Bins], rows: int, clusters: Clusters | None = None
    ) -> None:
        self.columns, self.bins, self.rows, self.clusters = columns, bins, rows, clusters
        self.gaps = {at: gaps for at, column in enumerate(columns) if (gaps := column.missing).any()}
        self.column_length = math.log(2 * len(columns) or 1)  # which column, and which side of its test
        self._degrees: dict[ColumnTest, Degrees] = {}
        self._lengths: dict[Premise, float] = {(): 0.0}
        self._everywhere = np.ones(rows, np.float32)

    def take(self, rows: Ints) -> "CodedTable":
        return CodedTable([each.take(rows) for each in self.columns], self.bins, len(rows))

    @cached_property
    def codes(self) -> NDArray[np.uint32]:
        """The bin of each row and column. Bins are numbered through, each column's from its `starts`."""
        codes = np.empty((self.rows, len(self.columns)), np.uint32)
        for at, (column, bins) in enumerate(zip(self.columns, self.bins)):
            codes[:, at] = self.starts[at] + bins.codes(column)  # type: ignore[arg-type]
        return codes

    @cached_property
    def starts(self) -> Ints:
        return np.append(0, (self.sizes + 1).cumsum())

    def degrees(self, test: ColumnTest) -> Degrees:
        """How far a test holds in each row: 0 where its cell is missing."""
        if (found := self._degrees.get(test)) is None:
            if len(self._degrees) * self.rows > MOST_CACHED:
                self._degrees.clear()
            found = self._degrees[test] = self._evaluate(test).astype(np.float32, copy=False)
        return found

    def _evaluate(self, test: ColumnTest) -> np.ndarray:
        column, bins = self.columns[test.column], self.bins[test.column]
        if test.form == Form.UNKNOWN:
            return column.missing
        if isinstance(column, Nominal):
            assert isinstance(bins, ValueBins)
            return np.append(test.mask >> bins.bins & 1, 0)[column.codes]
        if test.form == Form.RANGE:
            return (column.numbers > test.low) & (column.numbers <= test.high)
        degrees = np.empty(self.rows, np.float32)
        start, end = (test.low, test.high) if test.form == Form.RISES else (test.high, test.low)
        _ramp(np.require(column.numbers, float, ["C", "W"]), float(start), float(end), degrees)
        return degrees

    def cover(self, premise: Premise) -> Degrees:
        """How far a premise is known to hold in each row. The caller must not change the result."""
        cover = self.degrees(premise[0]) if premise else self._everywhere
        for test in premise[1:]:
            cover = cover * self.degrees(test)
        return cover

    def undetermined(self, premise: Premise) -> Bools | None:
        """The rows in which a missing cell leaves the premise open, if there can be any."""
        gaps = [self.gaps.get(test.column) if test.form != Form.UNKNOWN else None for test in premise]
        if all(each is None for each in gaps):
            return None
        possible, lacking = np.ones(self.rows, bool), np.zeros(self.rows, bool)
        for test, missing in zip(premise, gaps):
            holds = self.degrees(test) > 0
            if missing is not None:
                holds |= missing
                lacking |= missing
            possible &= holds
        return possible & lacking

    def features(self, premises: Sequence[Premise]) -> Degrees:
        """A line for each premise: its cover, with its mean degree in the rows that leave it undetermined."""
        lines = np.empty((len(premises), self.rows), np.float32)
        for line, premise in zip(lines, premises):
            if len(premise) < 2:
                line[:] = self.cover(premise)
            else:
                np.multiply(self.cover(premise[:-1]), self.degrees(premise[-1]), out=line)
            if self.gaps and (open_rows := self.undetermined(premise)) is not None:
                line[open_rows] = line.sum() / max(self.rows - np.count_nonzero(open_rows), 1)
        return lines

    def length(self, premise: Premise) -> float:
        """The nats that it takes to describe a premise, whatever the order of its tests."""
        if (length := self._lengths.get(premise)) is None:
            if len(premise) == 1:
                length = self.column_length + self._detail_length(premise[0])
            else:
                length = self.length(premise[:-1]) + self.length(premise[-1:]) - math.log(len(premise))
            self._lengths[premise] = length = max(length, self.column_length)
        return length

    def _detail_length(self, test: ColumnTest) -> float:
        bins = self.bins[test.column]
        if test.form == Form.UNKNOWN:
            return 0.0
        if isinstance(bins, ValueBins):
            passing = int((test.mask >> bins.bins & 1).sum())
            if bins.ordered:
                return bins.length((not test.mask & 2) + (not test.mask >> bins.size))
            return bins.length(min(passing, len(bins.bins) - passing))
        if test.graded:
            inner = int(test.low > bins.knots[0]) + int(test.high < bins.knots[-1])
            # The half lets a tie go to a step, which has only one number to defend.
            return inner * (knot_length() + 0.5)
        return (
            0.0 if self.is_special(test) else bins.length(math.isfinite(test.low) + math.isfinite(test.high))
        )

    def is_special(self, test: ColumnTest) -> bool:
        """Whether a range holds one special code and nothing else."""
        bins = self.bins[test.column]
        if not isinstance(bins, NumberBins) or not len(bins.special):
            return False
        inside = bins.means[(bins.means > test.low) & (bins.means <= test.high)]
        return len(inside) == 1 and inside[0] in bins.special

    def opposite(self, test: ColumnTest) -> ColumnTest | None:
        """The test that holds as far as this one fails, where the cell is known."""
        if test.form == Form.VALUES:
            bins = self.bins[test.column]
            inner = bins.ordered and not test.mask & 2 and not test.mask >> bins.size
            return None if inner else test._replace(mask=(2 << bins.size) - 2 - test.mask)
        if test.graded:
            return test._replace(form=Form.FALLS if test.form == Form.RISES else Form.RISES)
        if test.form == Form.UNKNOWN or math.isfinite(test.high - test.low):
            return None
        ends = (test.high, math.inf) if test.low == -math.inf else (-math.inf, test.low)
        return ColumnTest(test.column, Form.RANGE, *ends)

    def test_of(self, column: int, mask: int) -> ColumnTest:
        """The test that some bins pass. Those of a numeric column are a run."""
        bins = self.bins[column]
        if mask == 1:
            return ColumnTest(column, Form.UNKNOWN)
        if isinstance(bins, ValueBins):
            return ColumnTest(column, Form.VALUES, mask=mask)
        first, last = (mask & -mask).bit_length() - 1, mask.bit_length() - 1
        low = -math.inf if first == 1 else bins.cuts.item(first - 2)
        return ColumnTest(
            column, Form.RANGE, low, math.inf if last == bins.size else bins.cuts.item(last - 1)
        )

    @cached_property
    def halves(self) -> list[ColumnTest]:
        """For each column that varies, a test that about half of the rows pass."""
        halves = []
        for column in np.flatnonzero(self.sizes > 1).tolist():
            counts = np.bincount(self.codes[:, column] - self.starts[column], minlength=3)[1:].cumsum()
            halves.append(self.test_of(column, (4 << int(np.abs(counts[:-1] - counts[-1] / 2).argmin())) - 2))
        return halves

    @cached_property
    def specials(self) -> list[ColumnTest]:
        """A test for each special code."""
        return [
            self.test_of(column, 2 << int(np.searchsorted(bins.cuts, code)))
            for column, bins in enumerate(self.bins)
            if isinstance(bins, NumberBins)
            for code in bins.special
        ]

    @cached_property
    def whole(self) -> list[bool]:
        """By column, whether it holds whole numbers only."""
        return [
            isinstance(each, Numeric) and not (np.floor(each.numbers) < each.numbers).any()
            for each in self.columns
        ]

    @cached_property
    def sizes(self) -> Ints:
        return np.array([bins.size for bins in self.bins], np.int64)

    @cached_property
    def layout(self) -> tuple[np.ndarray, ...]:
        """The bins as the search kernel reads them; see `histograms.best_tests`."""
        count, starts = len(self.bins), self.starts
        places, special = np.zeros(starts[-1]), np.zeros(starts[-1], bool)
        knots, knot_counts = np.zeros((count, knobs.KNOTS)), np.zeros(count, np.int64)
        lengths = np.full((count, MOST_BINS // 2 + 1), self.column_length)
        for at, bins in enumerate(self.bins):
            most = 2 if bins.ordered else bins.size // 2
            lengths[at, : most + 1] += [bins.length(named) for named in range(most + 1)]
            if isinstance(bins, NumberBins):
                own = slice(starts[at] + 1, starts[at + 1])
                special[own] = np.isin(bins.means, bins.special)
                if len(bins.knots) > 1:
                    first, span = bins.knots[0], bins.knots[-1] - bins.knots[0]
                    places[own] = np.clip((bins.means - first) / span, 0, 1)
                    knot_counts[at] = len(bins.knots)
                    knots[at, : len(bins.knots)] = (bins.knots - first) / span
        ordered = np.array([bins.ordered for bins in self.bins], bool)
        return starts, ordered, special, places, knots, knot_counts, lengths


@lazy_kernel
def _ramp(numbers: Floats, start: float, end: float, degrees: Degrees) -> None:
    """How far each number has come from `start` to `end`: 0 if it is missing."""
    for row in range(len(numbers)):
        degree = (numbers[row] - start) / (end - start)
        degrees[row] = min(degree, 1.0) if degree > 0 else 0.0


def knot_length() -> float:
    return knobs.THRESHOLD_LENGTH * math.log(2 * knobs.KNOTS)  # a slope may also end between two
