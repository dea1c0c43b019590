"""How the formulas for reasons read an evaluation: as plain numbers for one case, or as traced arrays."""

from collections.abc import Callable, Iterable
from functools import cache
from operator import attrgetter, call, getitem
from typing import Any

import numpy as np

from kbshell.data.table import Ints
from kbshell.engine import Evaluation, Network, Readings
from kbshell.model import (
    And,
    Condition,
    Consequent,
    Fuzzy,
    Kind,
    Or,
    Proposition,
    Rule,
    Symbol,
    Term,
    Value,
    atoms,
)
from kbshell.scoring.attribution import Cells
from kbshell.scoring.tracing import Traced


class Wiring:
    """Where each premise and each test lies in the tables that `read` gives."""

    def __init__(self, network: Network, tests: Iterable[Condition], margins: Iterable[Condition]) -> None:
        self.links = {(link.rule.id, link.conclusion): row for row, link in enumerate(network.links)}
        self.inputs = {name: row for row, name in enumerate(network.inputs)}
        # Apart from the tests of degree, the crisp ones take a byte a cell. Most rows need only the atoms.
        groups: list[list[Condition]] = [[], [], [], []]
        for test in dict.fromkeys(tests):
            is_graded = any(isinstance(atom, Fuzzy) for atom in atoms(test))
            groups[2 * isinstance(test, (And, Or)) + is_graded].append(test)
        self.tests = {
            test: (table, row) for table, group in enumerate(groups) for row, test in enumerate(group)
        }
        empty = network.evaluate(network.case({}))
        self._readers = [empty.reader(group, logical=False) for group in groups]
        self._readers += [Readings.premises, attrgetter("inputs.missing")]
        self.margins = {test: row for row, test in enumerate(margins)}
        self._readers.append(empty.reader([*self.margins], logical=True))

    def read(self, evaluation: Evaluation) -> Callable[[int], Any]:
        """Gives a table by its number, and reads it only when it is first asked for."""
        return cache(lambda table: self._readers[table](evaluation))


_PREMISES, _MISSING, _MARGINS = 4, 5, 6


class ArrayObserver:
    """Reads some `cases` of an evaluation. `tables` are those that the wiring has read from it."""

    def __init__(self, wiring: Wiring, evaluation: Any, tables: Any, cases: Any) -> None:
        self.wiring, self.evaluation, self.tables, self.cases = wiring, evaluation, tables, cases

    def _row(self, table: int, row: int) -> Cells:
        return self._call(getitem, self._call(_taken, self._call(call, self.tables, table), self.cases), row)

    def _read(self, method: Callable[..., Any], *arguments: Any) -> Cells:
        return self._call(_taken, self._call(method, self.evaluation, *arguments), self.cases)

    def _call(self, function: Callable[..., Any], *operands: Any) -> Any:
        is_traced = isinstance(self.evaluation, Traced)
        return self.evaluation.trace.call(function, *operands) if is_traced else function(*operands)

    def premise(self, symbol: Symbol, rule: Rule, conclusion: Consequent) -> Cells:
        return self._row(_PREMISES, self.wiring.links[rule.id, conclusion])

    def test(self, condition: Condition) -> Cells:
        return self._row(*self.wiring.tests[condition])

    def margin(self, condition: Condition) -> Cells:
        return self._row(_MARGINS, self.wiring.margins[condition])

    def value(self, expression: Term) -> Cells:
        return self._read(Evaluation.value, expression)

    def belief(self, name: str, value: Value | None) -> Cells:
        return self._read(Evaluation.belief, name, value)

    def choice(self, symbol: Symbol) -> Cells:
        index: Cells = -1
        if symbol.kind is Kind.ONE_OF:
            index = self._read(Evaluation.codes, symbol.name)
        elif symbol.kind is Kind.YES_NO:
            index = (self.test(Proposition(symbol.name)) > 0) * np.int8(1)
        return np.where(self._row(_MISSING, self.wiring.inputs[symbol.name]), -2, index)


def _taken(cells: Any, cases: Ints | int | None) -> Any:
    """None stands for all cases. For one case, the result has no axis of cases."""
    if cases is None or isinstance(cases, int):
        return cells if cases is None else cells[..., cases][()]
    return cells.take(cases, axis=-1)
