"""What the rules take each input to be: its cell, unless its `when` fails, or else its default."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from kbshell.engine import TIE, Network
from kbshell.engine.answers import beliefs_in, interpret
from kbshell.exchange.sql.inputs import InputColumns
from kbshell.exchange.sql.symbolic import Symbolic, as_sql, as_test, either
from kbshell.language.lowering import guard_of
from kbshell.model import Kind, Symbol, Value, as_number
from kbshell.scoring.remarks import problems


class Answers:
    """`margin_of` gives the margin of a yes/no name that has been concluded. The methods give SQL."""

    def __init__(self, network: Network, columns: InputColumns, margin_of: Callable[[str], Any]) -> None:
        self.query, self.columns, self._margin_of = columns.query, columns, margin_of
        self._vocabulary = network.theory.vocabulary
        self.number, self.value, self.belief = cache(self._number), cache(self._value), cache(self._belief)

    def guard(self, symbol: Symbol) -> str | None:
        """The name that holds where a question applies, if it has a `when`."""
        return name if symbol.is_input and (name := guard_of(symbol.name)) in self._vocabulary else None

    def is_aside(self, symbol: Symbol) -> Any:
        return self._margin_of(name) < -TIE if (name := self.guard(symbol)) else np.False_

    def applies(self, symbol: Symbol) -> Any:
        """Where a question is asked, and so an answer to it counts."""
        return self._margin_of(name) > TIE if (name := self.guard(symbol)) else np.True_

    def problems(self, symbol: Symbol) -> dict[str, Any]:
        """What can be wrong with a number's cell, and where it is."""
        number = Symbolic(self.query, self.columns.number(symbol), nullable=True)
        found: dict[str, Any] = {}
        for problem, wrong in problems(symbol, number):
            found[problem] = wrong & ~either(found.values())
        return found

    def _plausible(self, symbol: Symbol) -> str:
        """A number's cell. An implausible one counts as unknown."""
        number, wrong = self.columns.number(symbol), either(self.problems(symbol).values())
        return (
            self.query.part(f"CASE WHEN {as_test(~wrong)} THEN {number} END")
            if isinstance(wrong, Symbolic)
            else number
        )

    def is_blank(self, symbol: Symbol) -> Symbolic:
        column = self._plausible(symbol) if symbol.kind.numeric else self.columns.value(symbol)
        return Symbolic(self.query, f"({column} IS NULL)", is_test=True)

    def is_missing(self, symbol: Symbol) -> Any:
        """A default does not change this."""
        return either([self.is_blank(symbol), ~self.applies(symbol)])

    def _taken(self, symbol: Symbol, column: str, default: str | None) -> str:
        if self.guard(symbol):
            column = self.query.part(f"CASE WHEN {as_test(self.applies(symbol))} THEN {column} END")
        return self.query.part(f"coalesce({column}, {default})") if default else column

    def _number(self, symbol: Symbol) -> str:
        default = self.query.dialect.today() if symbol.is_today else None
        if symbol.default is not None:
            answer: Any = interpret(symbol, symbol.default)
            default = as_sql(self.query, math.nan if isinstance(answer, str) else as_number(answer))
        if default and not symbol.kind.numeric:  # a value that is no number is known all the same
            missing, number = as_test(self.is_missing(symbol)), self.columns.number(symbol)
            return self.query.part(f"CASE WHEN {missing} THEN {default} ELSE {number} END")
        return self._taken(symbol, self._plausible(symbol), default)

    def _value(self, symbol: Symbol) -> str:
        default = None if symbol.default is None else self.query.dialect.string(str(symbol.default))
        return self._taken(symbol, self.columns.value(symbol), default)

    def _belief(self, symbol: Symbol) -> str:
        default = None if symbol.default is None else as_sql(self.query, float(bool(symbol.default)))
        return self._taken(symbol, self.columns.belief(symbol), default)

    def includes(self, symbol: Symbol, value: Value) -> str:
        """Whether an `any of` has a value."""
        default = None
        if symbol.default is not None and symbol.kind is Kind.ANY_OF:
            default = as_test(
                beliefs_in(symbol, interpret(symbol, symbol.default))[symbol.values.index(value)]
            )
        return self._taken(symbol, self.columns.includes(symbol, value), default)
