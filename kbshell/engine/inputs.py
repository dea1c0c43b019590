"""Answers as arrays, from a consultation or from the rows of a table."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from kbshell.data.table import MISSING, Floats, Nominal, Numeric, Series, Table
from kbshell.engine.answers import Answer, beliefs_in, interpret
from kbshell.engine.arrays import TIE
from kbshell.engine.layout import Layout
from kbshell.errors import KbshellError
from kbshell.model import Kind, Symbol, as_number


class Encoded(NamedTuple):
    """One answer: its codes, its number, and its beliefs where it is a matter of degree."""

    codes: list[int]
    number: float = math.nan
    degrees: list[float] | None = None


class Inputs:
    """What is known of some cases, a column for each."""

    def __init__(self, layout: Layout, cases: int = 1) -> None:
        self.layout = layout
        self.codes = np.full((layout.code_count, cases), MISSING, layout.code_type)
        self.numbers = np.full((len(layout.number_rows), cases), np.nan)
        self.degrees: dict[str, Floats] = {}  # by outcome; NaN where the code says it all
        self.overrides: dict[str, Answer] = {}  # answers given for concluded names
        self.unasked = np.zeros(len(layout.inputs), bool)  # open questions, as opposed to unknown answers

    @property
    def cases(self) -> int:
        return int(self.codes.shape[1])

    def tell(self, symbol: Symbol, answer: Answer) -> None:
        """Set an answer of the one case."""
        name, layout = symbol.name, self.layout
        if name not in layout.inputs:
            self.overrides.pop(name, None)
            if answer is not None:
                self.overrides[name] = answer
            return
        codes, number, degrees = encode(layout, symbol, answer)
        for row, code in enumerate(codes, layout.code_rows.get(name, 0)):
            self.codes[row, 0] = code
        if name in layout.number_rows:
            self.numbers[layout.number_rows[name], 0] = number
        if degrees:
            self.degrees[name] = np.array(degrees)[:, None]
        elif name in self.degrees:
            del self.degrees[name]
        self.unasked[layout.inputs[name]] = False

    def retract(self, symbol: Symbol, reopen: bool) -> None:
        self.tell(symbol, None)
        if symbol.is_input:
            self.unasked[self.layout.inputs[symbol.name]] = reopen


def encode(layout: Layout, symbol: Symbol, answer: Answer) -> Encoded:
    kind = symbol.kind
    if kind is Kind.YES_NO and isinstance(answer, bool):
        return _TRUTH[answer]
    if kind.numeric:
        return Encoded([], math.nan if answer is None else as_number(answer))  # type: ignore[arg-type]
    if answer is None:
        return Encoded([MISSING] * (len(symbol.values) if kind is Kind.ANY_OF else 1))
    unlisted = len(symbol.values)  # the code of a value that is known, and is none of the listed ones
    if kind is Kind.ONE_OF and not isinstance(answer, (list, dict)):
        number = math.nan if isinstance(answer, str) else as_number(answer)
        return Encoded([layout.value_codes[symbol.name].get(answer, unlisted)], number)
    beliefs = beliefs_in(symbol, answer)
    if kind is Kind.ANY_OF:
        codes = [MISSING if math.isnan(belief) else round(belief) for belief in beliefs]
        return Encoded(codes, degrees=beliefs if isinstance(answer, dict) else None)
    highest = max(beliefs, default=0)
    leaders = [value for value, belief in zip(symbol.values, beliefs) if belief > highest - TIE]
    likeliest = leaders[0] if len(leaders) == 1 else ""
    return Encoded([unlisted], math.nan if isinstance(likeliest, str) else as_number(likeliest), beliefs)


_TRUTH = {False: Encoded([0]), True: Encoded([1])}


class TableInputs:
    """The rows of a table as inputs. The column of a concluded name is a label, and is not read."""

    def __init__(self, layout: Layout, table: Table) -> None:
        self.layout = layout
        symbols = (layout.vocabulary[name] for name in layout.inputs if name in table)
        self._fillers = [self._filler(symbol, table[symbol.name]) for symbol in symbols]

    def take(self, rows: slice) -> Inputs:
        inputs = Inputs(self.layout, rows.stop - rows.start)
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
        codes = np.array([each.codes for each in encoded], layout.code_type).T
        numbers = np.array([each.number for each in encoded])
        blank = [math.nan] * len(symbol.outcomes)
        graded = any(each.degrees for each in encoded)
        degrees = np.array([each.degrees or blank for each in encoded]).T if graded else None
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
    listed = set(symbol.values) if symbol.kind is Kind.ONE_OF else ()
    for code, value in enumerate(column.values):
        try:
            yield value if value in listed else interpret(symbol, value)
        except KbshellError as error:
            if len(rows := np.flatnonzero(column.codes == code)):
                raise KbshellError(f"Data row {rows[0] + 1}: {error}") from None
            yield None


def _check_scale(symbol: Symbol, column: Numeric) -> None:
    if column.is_date != (symbol.kind is Kind.DATE) and not column.missing.all():
        held = "dates" if column.is_date else "numbers"
        raise KbshellError(f"`{symbol.name}` takes a {symbol.kind.value}, but its column holds {held}.")
