"""Answers as arrays, from a consultation or from the rows of a table."""

import math
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np

from kbshell.data.table import MISSING, Bools, Floats, Ints, Nominal, Numeric, Series, Table
from kbshell.engine.answers import Answer, beliefs_in, interpret
from kbshell.engine.arrays import TIE
from kbshell.engine.layout import Layout
from kbshell.errors import KbshellError
from kbshell.model import Kind, Symbol, as_number

# One answer: its codes, its number, and its beliefs where it is a matter of degree.
Encoded: TypeAlias = tuple[list[int], float, list[float] | None]


class Inputs:
    """What is known of some cases, a column for each. Once it is filled, nothing changes it."""

    def __init__(self, layout: Layout, codes: Ints, numbers: Floats) -> None:
        self.layout, self.codes, self.numbers = layout, codes, numbers
        self.cases: int = codes.shape[1]
        self.degrees: dict[str, Floats] = {}  # by outcome; NaN where the code says it all
        self.overrides: dict[str, Answer] = {}  # answers given for concluded names
        self.unasked: Bools | None = None  # open questions, as opposed to unknown answers

    @classmethod
    def blank(cls, layout: Layout, cases: int) -> Self:
        codes = np.full((len(layout.code_inputs), cases), MISSING, layout.code_type)
        return cls(layout, codes, np.full((len(layout.number_rows), cases), np.nan))

    @classmethod
    def of_case(cls, layout: Layout, answers: Mapping[str, Answer], asking: bool = False) -> Self:
        codes, numbers = [MISSING] * len(layout.code_inputs), [math.nan] * len(layout.number_rows)
        code_rows, number_rows, vocabulary = layout.code_rows, layout.number_rows, layout.vocabulary
        degrees: dict[str, Floats] = {}
        overrides: dict[str, Answer] = {}
        for name, answer in answers.items():
            row = code_rows.get(name)
            if row is not None and answer.__class__ is bool:
                codes[row] = answer
            elif name in layout.inputs:
                own, number, beliefs = encode(layout, vocabulary[name], answer)
                if row is not None:
                    codes[row : row + len(own)] = own
                if name in number_rows:
                    numbers[number_rows[name]] = number
                if beliefs:
                    degrees[name] = np.array(beliefs)[:, None]
            elif answer is not None and name in vocabulary:
                overrides[name] = answer
        inputs = cls(layout, np.array(codes, layout.code_type)[:, None], np.array(numbers, float)[:, None])
        inputs.degrees, inputs.overrides = degrees, overrides
        if asking:
            inputs.unasked = np.array([name not in answers for name in layout.inputs], bool)[:, None]
        return inputs

    def take(self, columns: Ints) -> Self:
        """Some of the cases, perhaps with repeats."""
        taken = type(self)(self.layout, self.codes.take(columns, axis=1), self.numbers.take(columns, axis=1))
        taken.degrees = {name: degrees.take(columns, axis=1) for name, degrees in self.degrees.items()}
        taken.overrides = self.overrides
        return taken

    def varied(self, count: int, changes: Iterable[tuple[str, Answer, Ints | int]]) -> Self:
        """Copies of one case, in which each change gives an input another answer in some columns."""
        inputs, layout = self.take(np.zeros(count, np.intp)), self.layout
        for name, answer, columns in changes:
            codes, number, beliefs = encode(layout, layout.vocabulary[name], answer)
            for row, code in enumerate(codes, layout.code_rows.get(name, 0)):
                inputs.codes[row, columns] = code
            if name in layout.number_rows:
                inputs.numbers[layout.number_rows[name], columns] = number
            if beliefs and name not in inputs.degrees:
                inputs.degrees[name] = np.full((len(beliefs), count), np.nan)
            if name in inputs.degrees:
                inputs.degrees[name].T[columns] = beliefs or np.nan
        return inputs

    def reopened(self, questions: Bools) -> Self:
        """The same cases, in which just these questions are open."""
        inputs = copy(self)
        inputs.unasked = questions
        return inputs

    @cached_property
    def missing(self) -> Bools:
        """A row for each input, which is true where nothing of its answer is known."""
        layout = self.layout
        missing = np.zeros((len(layout.inputs), self.cases), bool)
        missing[layout.number_inputs] = np.isnan(self.numbers[: len(layout.number_inputs)])
        coded, starts = np.unique(layout.code_inputs, return_index=True)
        absent = self.codes < 0
        missing[coded] = absent if len(coded) == len(absent) else np.logical_and.reduceat(absent, starts)
        return missing


def encode(layout: Layout, symbol: Symbol, answer: Any) -> Encoded:
    kind, listed = symbol.kind, layout.value_codes.get(symbol.name)
    if listed is None:
        number = (
            math.nan if answer is None else len(answer) if answer.__class__ is list else as_number(answer)
        )
        return [], number, None
    unlisted = len(listed)  # the code of a value that is known, and is none of the listed ones
    if answer is None:
        return [MISSING] * (unlisted if kind is Kind.ANY_OF else 1), math.nan, None
    if answer.__class__ is bool:
        return [answer], math.nan, None
    if kind is Kind.ONE_OF and not isinstance(answer, (list, dict)):
        code = listed.get(answer, unlisted)
        if code == unlisted and symbol.ask and symbol.ask.open:
            return [MISSING], math.nan, None
        return [code], math.nan if isinstance(answer, str) else as_number(answer), None
    beliefs = beliefs_in(symbol, answer)
    if kind is Kind.ANY_OF:
        codes = [MISSING if math.isnan(belief) else round(belief) for belief in beliefs]
        return codes, math.nan, beliefs if isinstance(answer, dict) else None
    highest = max(beliefs, default=0)
    leaders = [value for value, belief in zip(symbol.values, beliefs) if belief > highest - TIE]
    likeliest = leaders[0] if len(leaders) == 1 else ""
    return [unlisted], math.nan if isinstance(likeliest, str) else as_number(likeliest), beliefs


class TableInputs:
    """The rows of a table as inputs. The column of a concluded name is a label, and is not read."""

    def __init__(self, layout: Layout, table: Table) -> None:
        self.layout = layout
        symbols = (layout.vocabulary[name] for name in layout.inputs if name in table)
        self._fillers = [self._filler(symbol, table[symbol.name]) for symbol in symbols]

    def take(self, rows: slice) -> Inputs:
        inputs = Inputs.blank(self.layout, rows.stop - rows.start)
        for fill in self._fillers:
            fill(inputs, rows)
        return inputs

    def _filler(self, symbol: Symbol, column: Series) -> Callable[[Inputs, slice], None]:
        if isinstance(column, Nominal):
            return self._category_filler(symbol, column)
        if not symbol.kind.numeric:
            return self._category_filler(symbol, column.as_nominal())
        _check_scale(symbol, column)
        row, numbers = self.layout.number_rows[symbol.name], column.numbers

        def fill(inputs: Inputs, rows: slice) -> None:
            inputs.numbers[row] = numbers[rows]

        return fill

    def _category_filler(self, symbol: Symbol, column: Nominal) -> Callable[[Inputs, slice], None]:
        """Encodes each category once. The last entry is the missing cell's, which MISSING indexes."""
        layout, name = self.layout, symbol.name
        encoded = [encode(layout, symbol, answer) for answer in (*_answers(symbol, column), None)]
        each_code, each_number, beliefs = zip(*encoded)
        codes, numbers = np.array(each_code, layout.code_type).T, np.array(each_number, float)
        blank = [math.nan] * len(symbol.outcomes)
        degrees = np.array([each or blank for each in beliefs]).T if any(beliefs) else None
        first = layout.code_rows.get(name, 0)

        def fill(inputs: Inputs, rows: slice) -> None:
            cells = column.codes[rows]
            inputs.codes[first : first + len(codes)] = codes.take(cells, axis=1)
            if name in layout.number_rows:
                inputs.numbers[layout.number_rows[name]] = numbers[cells]
            if degrees is not None:
                inputs.degrees[name] = degrees[:, cells]

        return fill


def _answers(symbol: Symbol, column: Nominal) -> Iterable[Answer]:
    """The values of a `one of` have been matched by the reader, which knows whether letter case counts."""
    for code, value in enumerate(column.values):
        try:
            yield value if symbol.kind is Kind.ONE_OF else interpret(symbol, value)
        except KbshellError as error:
            if len(rows := np.flatnonzero(column.codes == code)):
                raise KbshellError(f"Data row {rows[0] + 1}: {error}") from None
            yield None


def _check_scale(symbol: Symbol, column: Numeric) -> None:
    if column.is_date != (symbol.kind is Kind.DATE) and not column.missing.all():
        held = "dates" if column.is_date else "numbers"
        raise KbshellError(f"`{symbol.name}` takes a {symbol.kind.value}, but its column holds {held}.")
