"""Counts and sums over the rows that refer to a table's key, as measures of that key for the search."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Ints, Nominal, Numeric, Series, Table
from kbshell.model import Value

_FEW_VALUES = 12  # of a column on which the rows are picked
_MOST = 100  # aggregates for one reference


class RowTest(NamedTuple):
    """That a column equals a value or, if it holds numbers, is at least that."""

    column: str
    operator: str
    value: Value


class RowAggregate(NamedTuple):
    """The sum of a column, or with none the count, over the rows of a table that pass a test, if any."""

    table: str
    reference: str
    summed: str | None
    test: RowTest | None


def aggregates(
    name: str, table: Table, reference: str, others: list[Series], owners: Ints, keys: int
) -> Iterator[tuple[RowAggregate, Floats]]:
    """Each with its value for every key. `owners` has the place among the keys that each row refers to."""
    tests: list[tuple[RowTest | None, Bools]] = [(None, np.ones(len(table), bool))]
    tests += (each for column in others for each in _tests(column))
    amounts = [
        each for each in others if isinstance(each, Numeric) and not each.is_date and _variety(each) > 2
    ]
    choices: list[tuple[Numeric | None, tuple[RowTest | None, Bools]]] = [(None, each) for each in tests]
    choices += (
        (amount, each)
        for each in tests
        for amount in amounts
        if not (each[0] and each[0].column == amount.name)
    )
    for amount, (test, passes) in choices[:_MOST]:
        rows = passes & (owners >= 0)
        numbers = None if amount is None else np.nan_to_num(amount.numbers[rows])
        totals = np.bincount(owners[rows], numbers, keys).round(9)
        # A count that never passes 1 says no more than that there is such a row.
        if amount is not None or totals.max(initial=0) > 1:
            yield (
                RowAggregate(name, reference, None if amount is None else amount.name, test),
                totals.astype(float),
            )


def _variety(column: Series) -> int:
    return len(column.values if isinstance(column, Nominal) else np.unique(column.numbers[~column.missing]))


def _tests(column: Series) -> Iterator[tuple[RowTest, Bools]]:
    if not 1 < _variety(column) <= _FEW_VALUES:
        return
    if isinstance(column, Nominal):
        yield from (
            (RowTest(column.name, "=", value), column.codes == code)
            for code, value in enumerate(column.values)
        )
        return
    levels = np.unique(column.numbers[~column.missing]).tolist()
    yield RowTest(column.name, "=", column.value(levels[0])), column.numbers == levels[0]
    yield from (
        (RowTest(column.name, ">=", column.value(each)), column.numbers >= each) for each in levels[1:]
    )


def owners_of(column: Series, key: Series) -> Ints:
    """For each cell, the row of a key that has its value, or -1."""
    ours, theirs = (each.as_nominal() if isinstance(each, Numeric) else each for each in (column, key))
    rows = dict(zip(map(theirs.values.__getitem__, theirs.codes.tolist()), range(len(key))))
    return np.array([*(rows.get(each, -1) for each in ours.values), -1])[ours.codes]
