"""Observers of arrays: how an attribution reads the evaluation of some rows."""

from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.engine import Evaluation
from kbshell.model import Condition, Consequent, Kind, Proposition, Rule, Symbol, Term, Value
from kbshell.scoring.attribution import Cells, Observer


class Wiring(NamedTuple):
    """Where things are in a network's evaluations, and the conditions that will be asked about."""

    links: dict[tuple[int, Consequent], int]  # by a rule's id and its conclusion
    places: dict[str, int]  # of the inputs
    tests: list[Condition]


class ArrayObserver:
    """Reads an evaluation. For a `single` case it gives plain numbers."""

    def __init__(self, wiring: Wiring, evaluation: Evaluation, single: bool = False) -> None:
        self.wiring, self.evaluation, self._columns = wiring, evaluation, 0 if single else slice(None)
        self.value = cache(self._value)

    @cached_property
    def _premises(self) -> Floats:
        return self.evaluation.premises()

    @cached_property
    def _tests(self) -> dict[Condition, Floats]:
        tests = self.wiring.tests
        return dict(zip(tests, self.evaluation.signals(tests, logical=False)))

    def premise(self, symbol: Symbol, rule: Rule, conclusion: Consequent) -> Cells:
        return self._premises[self.wiring.links[rule.id, conclusion], self._columns]

    def test(self, condition: Condition) -> Cells:
        return self._tests[condition][self._columns]

    def _value(self, expression: Term) -> Cells:
        with np.errstate(all="ignore"):
            return self.evaluation.value(expression)[self._columns]

    def belief(self, name: str, value: Value | None) -> Cells:
        return self.evaluation.belief(name, value)[self._columns]

    def choice(self, symbol: Symbol) -> Cells:
        if symbol.kind is Kind.ONE_OF:
            index: Cells = self.evaluation.codes(symbol.name) + 0.0
        else:
            index = (self.test(Proposition(symbol.name)) > 0) * 1 if symbol.kind is Kind.YES_NO else -1
        missing = self.evaluation.inputs.missing[self.wiring.places[symbol.name]]
        return index - missing * (index + 2)


class PartObserver:
    """Some of another observer's rows."""

    def __init__(self, whole: Observer, rows: Ints) -> None:
        self.whole, self.rows = whole, rows
        self._taken = cache(lambda read, *arguments: read(*arguments).take(rows))

    def premise(self, symbol: Symbol, rule: Rule, conclusion: Consequent) -> Cells:
        return self.whole.premise(symbol, rule, conclusion).take(self.rows)

    def test(self, condition: Condition) -> Cells:
        return self._taken(self.whole.test, condition)

    def value(self, expression: Term) -> Cells:
        return self._taken(self.whole.value, expression)

    def belief(self, name: str, value: Value | None) -> Cells:
        return self._taken(self.whole.belief, name, value)

    def choice(self, symbol: Symbol) -> Cells:
        return self.whole.choice(symbol).take(self.rows)
