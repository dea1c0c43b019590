"""Premises as a circuit of gates, each of which gives the M-th largest of its operands.

`or` is the largest, `and` the smallest. Negations are pushed down to the atoms, so every gate is
monotone and carries a range just as it carries a value.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Ints
from kbshell.engine.arrays import TIE, Signals, opposite
from kbshell.engine.calculus import Calculus
from kbshell.engine.layout import Layout
from kbshell.engine.probes import Probes, is_threshold
from kbshell.engine.state import State
from kbshell.model import (
    Among,
    And,
    AtLeast,
    Atom,
    Between,
    Comparison,
    Condition,
    Kind,
    Not,
    Or,
    Proposition,
    Rule,
    Symbol,
    any_of,
)

TRUE_ROW, FALSE_ROW = 0, 1
_SCALING = -1  # in place of the number of operands that a gate needs
_COMPLEMENTS = {"<": ">=", "<=": ">"}


class Gates(NamedTuple):
    """Gates of one shape: a column of `operands` for each, and consecutive `rows` for their results."""

    rows: slice
    operands: Ints
    needed: int

    def run(self, table: Signals) -> None:
        operands = table.take(self.operands, axis=0)
        if self.needed == len(operands):
            np.minimum.reduce(operands, out=table[self.rows])
        elif self.needed == 1:
            np.maximum.reduce(operands, out=table[self.rows])
        else:
            table[self.rows] = np.partition(operands, -self.needed, axis=0)[-self.needed]


class Steps(NamedTuple):
    """Gates of one operand, which is made certain above a threshold, and cannot hold below it."""

    rows: slice
    operands: Ints
    threshold: float

    def run(self, table: Signals) -> None:
        signals = table[self.operands[0]]
        table[self.rows] = np.where(signals > self.threshold + TIE, 1, np.minimum(signals, 0))


class Scalings(NamedTuple):
    """Gates of two operands, a context and a premise. Where both hold in part, the one weakens the other."""

    rows: slice
    operands: Ints
    calculus: Calculus

    def run(self, table: Signals) -> None:
        context, premise = table.take(self.operands, axis=0)
        least = np.minimum(context, premise)
        table[self.rows] = np.where(least > 0, self.calculus.within(context, premise), least)


class Circuit:
    """Fills a table with a row for each atom, the row after it for its negation, and one for each gate."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.probes = Probes(layout)
        self.gates: list[Gates | Steps | Scalings] = []
        self.atom_rows = self.rows = 2
        self._nodes: tuple[dict[Atom, int], dict[Atom, int]] = ({}, {})  # by certainty, by margin
        self._depths: list[int] = []  # gate g is the node ~g until `close` gives it a row
        self._shapes: dict[tuple[int, int, float], list[list[int]]] = defaultdict(list)

    def add(self, condition: Condition, logical: bool, negated: bool = False) -> int:
        """The node for a condition, read by margins if `logical`. `rows_of` turns nodes into rows."""
        if isinstance(condition, Not):
            return self.add(condition.operand, logical, not negated)
        if isinstance(condition, (And, Or, AtLeast)):
            operands = [self.add(operand, logical, negated) for operand in condition.operands]
            size = len(operands)
            needed = (
                size if isinstance(condition, And) else 1 if isinstance(condition, Or) else condition.count
            )
            return self._gate(size + 1 - needed if negated else needed, operands)
        node = self._nodes[logical].get(condition)
        if node is None:
            if simpler := self._simplified(condition, logical):
                return self.add(simpler, logical, negated)
            node = self._nodes[logical][condition] = self.atom_rows
            self.probes.add(node, condition, logical)
            self.atom_rows += 2
        return node + negated

    def premise(self, symbol: Symbol, rule: Rule, logical: bool) -> int:
        """The node for the premise of one of a name's rules, under the rule's context and threshold."""
        context, premise = rule.split(symbol.premise_of(rule))
        node = self.add(premise, logical)
        if context is not None:
            node = self._node(_SCALING, [self.add(context, logical), node])
        return node if rule.notes.threshold is None else self._node(rule.notes.threshold, [node])

    def _gate(self, needed: int, operands: list[int]) -> int:
        if len(operands) < 2:
            return operands[0] if operands else FALSE_ROW if needed else TRUE_ROW
        return self._node(needed, operands)

    def _node(self, needed: float, operands: list[int]) -> int:
        depth = 0 if min(operands) >= 0 else 1 + max(self._depths[~node] for node in operands if node < 0)
        node = ~len(self._depths)
        self._depths.append(depth)
        self._shapes[depth, len(operands), needed].append([node, *operands])
        return node

    def _simplified(self, atom: Atom, logical: bool) -> Condition | None:
        """An atom in terms of those that probes read fastest, unless it is one already."""
        if isinstance(atom, Between):
            return And(
                (Comparison(atom.expression, ">=", atom.low), Comparison(atom.expression, "<=", atom.high))
            )
        if isinstance(atom, Comparison) and atom.operator in _COMPLEMENTS:
            complement = Comparison(atom.left, _COMPLEMENTS[atom.operator], atom.right)
            return Not(complement) if is_threshold(complement, self.layout) else None
        if not isinstance(atom, Among):
            return None
        symbol = self.layout.vocabulary[atom.name]
        if symbol.kind.numeric:
            return any_of(Comparison(atom.name, "=", value) for value in atom.values)
        whole = (
            symbol.kind is Kind.ONE_OF if symbol.is_input else self.layout.competing(symbol) and not logical
        )
        return None if whole else any_of(Proposition(atom.name, value) for value in atom.values)

    def close(self) -> None:
        """Lay out the gates, shallowest first. Nothing can be added afterwards."""
        self.probes.close()
        self.rows = self.atom_rows
        self._row_of = np.arange(self.atom_rows + len(self._depths))
        for (_, size, needed), gates in sorted(self._shapes.items()):
            nodes = np.array(gates).T
            rows = slice(self.rows, self.rows + len(gates))
            self._row_of[nodes[0]] = np.arange(rows.start, rows.stop)
            operands = np.ascontiguousarray(self._row_of[nodes[1:]])
            if needed == _SCALING:
                self.gates.append(Scalings(rows, operands, self.layout.calculus))
            elif size == 1:
                self.gates.append(Steps(rows, operands, needed))
            else:
                self.gates.append(Gates(rows, operands, int(needed)))
            self.rows = rows.stop

    def rows_of(self, nodes: list[int]) -> Ints:
        return self._row_of[nodes]

    def run(self, state: State) -> Signals:
        table = np.empty((self.rows, state.columns), np.int8 if self.probes.are_crisp(state) else np.float64)
        table[TRUE_ROW] = 1
        self.probes.read(state, table)
        np.negative(opposite(table[: self.atom_rows : 2], state.ranged), out=table[1 : self.atom_rows : 2])
        for gates in self.gates:
            gates.run(table)
        return table


def signals(state: State, conditions: list[Condition], logical: bool) -> Signals:
    """The certainty or margin of any conditions on the network's names, in a state already evaluated."""
    circuit = Circuit(state.layout)
    nodes = [circuit.add(condition, logical) for condition in conditions]
    circuit.close()
    with np.errstate(all="ignore"):
        return circuit.run(state)[circuit.rows_of(nodes)].astype(float)
