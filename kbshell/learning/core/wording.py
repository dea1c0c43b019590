"""The way from a table's columns to a coded table, and back from premises to conditions that people read."""

import math
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from kbshell.data.table import Ints, Nominal, Numeric, Table
from kbshell.learning.core.bins import Bins, NumberBins, ValueBins
from kbshell.learning.core.clusters import Clusters
from kbshell.learning.core.coding import CodedTable
from kbshell.learning.core.inputs import Input
from kbshell.learning.core.premises import ColumnTest, Form, Premise
from kbshell.learning.parts.rulebase import round_between, value_test
from kbshell.model import (
    Ask,
    Between,
    Comparison,
    Condition,
    Fuzzy,
    Not,
    Proposition,
    Unknown,
    all_of,
    any_of,
)


class Coding:
    """The inputs that premises may test, with their bins."""

    def __init__(self, inputs: Sequence[Input], bins: Sequence[Bins]) -> None:
        self.inputs, self.bins = inputs, bins

    @classmethod
    def of(cls, inputs: Sequence[Input], table: Table, classes: Ints) -> Self:
        """With bins that suit these rows. `classes` guide the grouping of very many categories."""
        columns = [each.read(table) for each in inputs]
        bins = [
            ValueBins.of(column, classes)
            if isinstance(column, Nominal)
            else NumberBins.of(column, each.graded)
            for each, column in zip(inputs, columns)
        ]
        return cls(inputs, bins)

    def coded(self, table: Table, clusters: Clusters | None = None) -> CodedTable:
        return CodedTable([each.read(table) for each in self.inputs], self.bins, len(table), clusters)

    def questions(self, premises: Iterable[Premise]) -> dict[str, Ask]:
        tested = {test.column for premise in premises for test in premise}
        return {ask.name: ask for column in sorted(tested) for ask in self.inputs[column].questions}

    def questions_about(self, names: Iterable[str]) -> dict[str, Ask]:
        wanted = set(names)
        return {ask.name: ask for each in self.inputs for ask in each.questions if ask.name in wanted}

    def condition(self, table: CodedTable, premise: Premise) -> Condition:
        """A graded test comes last, as in `smoker and bmi rises from 28 to 32`."""
        return all_of(self._worded(table, test) for test in sorted(premise, key=lambda test: test.graded))

    def _worded(self, table: CodedTable, test: ColumnTest) -> Condition:
        source, column, bins = self.inputs[test.column], table.columns[test.column], self.bins[test.column]
        if test.form == Form.UNKNOWN:
            return any_of(Unknown(ask.name) for ask in source.questions)
        if isinstance(column, Numeric):
            assert isinstance(bins, NumberBins)
            return _number_test(source, column, test, table, bins.special)
        assert isinstance(bins, ValueBins)
        if source.is_yes_no:
            return Proposition(column.name) if test.mask & 4 else Not(Proposition(column.name))
        return value_test(column, np.flatnonzero(test.mask >> bins.bins & 1).tolist())


def _number_test(
    source: Input, column: Numeric, test: ColumnTest, table: CodedTable, special: np.ndarray
) -> Condition:
    term, low, high = source.term, test.low, test.high
    if test.graded:
        ends = (low // 1, -(-high // 1)) if column.is_date else (low, high)
        corners = (*ends, math.inf, math.inf) if test.form == Form.RISES else (-math.inf, -math.inf, *ends)
        return Fuzzy(term, corners, column.is_date, graded=True)
    inside, whole = column.numbers.compress(table.degrees(test) > 0), table.whole[test.column]
    if len(inside) and inside.min() == inside.max() and inside[0] % 1 == 0:
        is_code = inside[0] in special
        if math.isfinite(high - low) or is_code or (whole and inside[0] == 0):
            return Comparison(term, "=", column.value(inside[0]))
    if whole:
        low, high = np.floor(low), np.floor(high)
    if not math.isfinite(high - low):
        return (
            Comparison(term, ">", column.value(low))
            if high == math.inf
            else Comparison(term, "<=", column.value(high))
        )
    if whole and source.questions[0].domain.subtype:
        low += 1
    elif len(inside) and (column.numbers == low).any():  # a range includes its ends
        low = -round_between(-float(inside.min()), -low)
    return Between(term, column.value(float(f"{low:.14g}") if abs(low) > 1e-300 else 0.0), column.value(high))
