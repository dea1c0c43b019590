"""Which row of which array holds each name."""

import math
from collections.abc import Mapping
from itertools import count
from typing import Self

import numpy as np

from kbshell.data.table import Ints
from kbshell.engine.calculus import Calculus
from kbshell.model import Kind, Symbol, Value, Vocabulary, as_number

_UNBOUNDED = (-math.inf, math.inf)


class Layout:
    """Inputs have rows of codes or numbers, computed numbers have rows too, and propositions have slots."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        calculus: Calculus,
        guards: Mapping[str, str],
        earlier: Self | None = None,
    ) -> None:
        """The names that an `earlier` layout has come first, so that most edits leave them in their rows."""
        self.vocabulary = vocabulary
        self.calculus = calculus
        self.guards = guards  # for each question with a `when`, the name that holds where it applies
        self.inputs: dict[str, int] = {}
        self.code_rows: dict[str, int] = {}  # an `any of` has a row for each value, starting here
        self.number_rows: dict[str, int] = {}
        self.value_codes: dict[str, dict[Value, int]] = {}
        self.slots: dict[tuple[str, Value | None], int] = {}
        self._slots_of: dict[str, Ints] = {}
        self.links: dict[object, slice] = {}  # the numbers of each step's links, by its premises
        code_inputs: list[int] = []
        names = dict.fromkeys((*earlier.inputs, *earlier.number_rows, *vocabulary)) if earlier else vocabulary
        symbols = [*filter(None, map(vocabulary.get, names))]
        for symbol in symbols:
            if symbol.is_input:
                self._place(symbol, code_inputs)
        self.code_inputs = np.array(code_inputs, np.intp)  # whose each row of codes is
        self.number_inputs = np.array([self.inputs[name] for name in self.number_rows], np.intp)
        bounds = [_bounds(vocabulary[name]) for name in self.number_rows]
        for symbol in symbols:
            if symbol.kind.numeric and symbol.name not in self.inputs:
                self.number_rows[symbol.name] = len(self.number_rows)
                bounds.append((math.nan, math.nan))
        self.bounds = np.array(bounds, float).reshape(-1, 2).T[:, :, None]
        most = max(map(len, self.value_codes.values()), default=0)
        self.code_type = np.min_scalar_type(-most - 2)

    def _place(self, symbol: Symbol, code_inputs: list[int]) -> None:
        name, kind = symbol.name, symbol.kind
        index = self.inputs[name] = len(self.inputs)
        is_scale = kind is Kind.ONE_OF and not any(isinstance(value, str) for value in symbol.values)
        is_number = kind.numeric or kind is Kind.LIST  # of a list, the engine holds the length
        if is_number or is_scale:
            self.number_rows[name] = len(self.number_rows)
        if not is_number:
            self.code_rows[name] = len(code_inputs)
            code_inputs += [index] * (len(symbol.values) if kind is Kind.ANY_OF else 1)
            self.value_codes[name] = {value: code for code, value in enumerate(symbol.values)}

    def extends(self, earlier: Self) -> bool:
        """Whether all that has a row in an earlier layout has the same one here."""
        tables = ("inputs", "code_rows", "number_rows")
        kept = all(getattr(earlier, each).items() <= getattr(self, each).items() for each in tables)
        return kept and self.code_type == earlier.code_type

    def allot(self, propositions: list[tuple[str, Value | None]]) -> slice:
        """Consecutive slots for some concluded propositions."""
        start = len(self.slots)
        self.slots.update(zip(propositions, count(start)))
        return slice(start, len(self.slots))

    def slots_of(self, symbol: Symbol) -> Ints:
        if symbol.name not in self._slots_of:
            slots = [self.slots[symbol.name, outcome] for outcome in symbol.outcomes]
            self._slots_of[symbol.name] = np.array(slots, np.intp)
        return self._slots_of[symbol.name]

    def priors(self, symbol: Symbol) -> list[float]:
        return symbol.priors if self.calculus.bayesian else [0.5] * len(symbol.outcomes)

    def competing(self, symbol: Symbol) -> bool:
        """Whether the values of a name share one unit of belief."""
        declared = symbol.kind is Kind.ONE_OF and symbol.domain is not None and len(symbol.values) > 1
        return declared and self.calculus.bayesian and not symbol.is_defined


def _bounds(symbol: Symbol) -> tuple[float, float]:
    if symbol.domain and symbol.domain.bounds:
        low, high = symbol.domain.bounds
        return as_number(low), as_number(high)  # type: ignore[arg-type]
    return (0, math.inf) if symbol.kind is Kind.LIST else _UNBOUNDED
