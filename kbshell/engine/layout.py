"""Which row of which array holds each name."""

from collections.abc import Iterable

import numpy as np

from kbshell.engine.calculus import Calculus
from kbshell.model import Kind, Symbol, Value, Vocabulary


class Layout:
    """Inputs have rows of codes or numbers. Each concluded proposition has a slot."""

    def __init__(self, vocabulary: Vocabulary, calculus: Calculus) -> None:
        self.vocabulary = vocabulary
        self.calculus = calculus
        self.inputs = {
            name: index for index, name in enumerate(n for n, s in vocabulary.items() if s.is_input)
        }
        self.code_rows: dict[str, int] = {}  # an `any of` has a row for each value, starting here
        self.number_rows: dict[str, int] = {}
        self.value_codes: dict[str, dict[Value, int]] = {}
        self.slots: dict[tuple[str, Value | None], int] = {}
        self.code_count = 0
        for symbol in vocabulary.values():
            self._place(symbol)
        most = max(map(len, self.value_codes.values()), default=0)
        self.code_type = np.min_scalar_type(-most - 2)

    def _place(self, symbol: Symbol) -> None:
        is_scale = symbol.kind is Kind.ONE_OF and not any(isinstance(value, str) for value in symbol.values)
        if symbol.kind.numeric or (symbol.is_input and is_scale):
            self.number_rows[symbol.name] = len(self.number_rows)
        if symbol.is_input and not symbol.kind.numeric:
            self.code_rows[symbol.name] = self.code_count
            self.code_count += len(symbol.values) if symbol.kind is Kind.ANY_OF else 1
            self.value_codes[symbol.name] = {value: code for code, value in enumerate(symbol.values)}

    def allot(self, propositions: Iterable[tuple[str, Value | None]]) -> slice:
        """Consecutive slots for some concluded propositions."""
        start = len(self.slots)
        for proposition in propositions:
            self.slots[proposition] = len(self.slots)
        return slice(start, len(self.slots))

    def slots_of(self, symbol: Symbol) -> list[int]:
        return [self.slots[symbol.name, outcome] for outcome in symbol.outcomes]

    def priors(self, symbol: Symbol) -> list[float]:
        return symbol.priors if self.calculus.bayesian else [0.5] * len(symbol.outcomes)

    def competing(self, symbol: Symbol) -> bool:
        """Whether the values of a name share one unit of belief."""
        declared = symbol.kind is Kind.ONE_OF and symbol.domain is not None and len(symbol.values) > 1
        return declared and self.calculus.bayesian and not symbol.is_defined
