"""Candidates that follow from the form of a base's premises, with no look at the residuals.

They would gain little alone, so the search misses them. They pay when they take another premise's place.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from kbshell.learning.core.bins import NumberBins
from kbshell.learning.core.coding import CodedTable
from kbshell.learning.core.premises import ColumnTest, Form, Premise, without
from kbshell.learning.parts.rulebase import round_between


def parts(base: Sequence[Premise]) -> list[Premise]:
    """The shorter premises into which the joint ones could be split."""
    splits = (((test,), without(premise, test)) for premise in base if premise[1:] for test in premise)
    return [*dict.fromkeys(part for split in splits for part in split)]


def slope(table: CodedTable, column: int, first: int = 0, last: int = -1, falls: bool = False) -> ColumnTest:
    """From one of a column's knots to another."""
    knots = _knots(table, column)
    return ColumnTest(column, Form.FALLS if falls else Form.RISES, knots[first], knots[last])


def curved_columns(table: CodedTable, base: Sequence[Premise]) -> list[int]:
    """The columns of numbers that some premise tests alone."""
    tested = dict.fromkeys(premise[0].column for premise in base if len(premise) == 1)
    return [column for column in tested if isinstance(table.bins[column], NumberBins)]


def hinges(table: CodedTable, column: int) -> list[Premise]:
    """The slopes up to each inner knot, and from it on."""
    inner = range(1, len(_knots(table, column)) - 1)
    return [(slope(table, column, *ends),) for knot in inner for ends in ((0, knot), (knot, -1))]


def nudged(table: CodedTable, test: ColumnTest) -> list[Premise]:
    """A slope with one end moved about halfway to the next knot, where the curve may really bend."""
    knots, found = _knots(table, test.column), []
    for end, at in (("low", test.low), ("high", test.high)):
        if knots[0] < at < knots[-1]:
            for knot in (knots[bisect_left(knots, at) - 1], knots[bisect_right(knots, at)]):
                middle = round_between(*sorted((0.65 * at + 0.35 * knot, 0.35 * at + 0.65 * knot)))
                if not (table.whole[test.column] and middle % 1):
                    found.append(test._replace(**{end: middle}))  # type: ignore[arg-type]
    return [(each,) for each in found if each.low < each.high]


def _knots(table: CodedTable, column: int) -> list[float]:
    bins = table.bins[column]
    assert isinstance(bins, NumberBins)
    return [*bins.knots.tolist()]
