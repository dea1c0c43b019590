"""Premises as a circuit: probes read the atoms and gates join them. `not` is pushed down to the atoms."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from copy import copy
from typing import TypeAlias

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.engine.arrays import TIE, Signals
from kbshell.engine.gates import Contexts, Gates, Negations, Presumptions, Ranks, Thresholds
from kbshell.engine.layout import Layout
from kbshell.engine.probes import Probes, Test, is_limit, kind_of
from kbshell.engine.ranges import opposite
from kbshell.engine.state import Flow, State, Wires
from kbshell.model import (
    TRUE,
    Among,
    And,
    Assignment,
    AtLeast,
    Atom,
    Between,
    Comparison,
    Condition,
    Fuzzy,
    Kind,
    Link,
    Not,
    Or,
    Proposition,
    Rule,
    Symbol,
    Unknown,
    any_of,
    names_read,
)

TRUE_NODE, FALSE_NODE = 0, 1
_COMPLEMENTS = {"<": ">=", "<=": ">"}

# A link, the node of its premise, whether it is logical, its priority, and its ls and ln.
Wired: TypeAlias = tuple[Link, int, bool, float, float, float]


class CircuitBuilder:
    """A circuit while it is being built. Atom i is the node 2i, its negation 2i + 1, and gate g is ~g."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.tests: list[Test] = [(TRUE, False)]
        self.shapes: dict[tuple[int, type[Gates], int, float], list[int]] = defaultdict(list)
        self.depths: list[int] = []
        self.has_ramps = False
        self.names: set[str] = set()  # those that the tests read
        self.kinds: dict[tuple[type[Probes], Hashable], list[int]] = defaultdict(list)  # of the tests
        self._atoms: list[dict[Atom, int]] = [{}, {}]  # by certainty, by margin
        # These two go by the object's address, which is cheap. `_wired` keeps the objects alive.
        self._premises: list[dict[int, int]] = [{}, {}]
        self._wired: dict[int, Wired] = {}
        self._first_size = 0
        self._built: Circuit | None = None

    def resumed(self, layout: Layout, in_place: bool) -> "CircuitBuilder":
        """A copy for an edited theory. What no rule needs any more stays in it, unless that is too much.

        Its built circuit is still good if all that it reads is `in_place`.
        """
        size = sum(map(len, self.shapes.values()))
        if size > 1.2 * (self._first_size or size) + 1000:
            return CircuitBuilder(layout)
        new = copy(self)
        new._built = self._built if in_place else None
        new.layout, new._first_size = layout, self._first_size or size
        new.tests, new.depths, new._wired = [*self.tests], [*self.depths], self._wired.copy()
        new.names = self.names.copy()
        new.shapes = defaultdict(list, {shape: [*nodes] for shape, nodes in self.shapes.items()})
        new.kinds = defaultdict(list, {kind: [*tests] for kind, tests in self.kinds.items()})
        new._atoms, new._premises = (
            [each.copy() for each in self._atoms],
            [each.copy() for each in self._premises],
        )
        return new

    def build(self) -> "Circuit":
        if not self._built or self._built.rows != 2 * len(self.tests) + len(self.depths):
            self._built = Circuit(self, self.layout)
        return self._built

    def add(self, condition: Condition, logical: bool, negated: bool = False) -> int:
        """The node for a condition, read by margins if `logical`."""
        if isinstance(condition, Not):
            return self.add(condition.operand, logical, not negated)
        if isinstance(condition, (And, Or, AtLeast)):
            operands = [self.add(operand, logical, negated) for operand in condition.operands]
            size = len(operands)
            needed = (
                size if isinstance(condition, And) else 1 if isinstance(condition, Or) else condition.count
            )
            return self._rank(size + 1 - needed if negated else needed, operands)
        node = self._atoms[logical].get(condition)
        if node is None:
            simpler = self._simplified(condition, logical)
            if simpler and not isinstance(simpler, Not):  # its gates depend on whether it is negated
                return self.add(simpler, logical, negated)
            node = self.add(simpler, logical) if simpler else self._test(condition, logical)
            self._atoms[logical][condition] = node
        return node ^ negated if node >= 0 else self._gate(Negations, [node]) if negated else node

    def wire(self, symbol: Symbol, link: Link) -> Wired:
        wired = self._wired.get(id(link))
        # The meaning of `otherwise` changes with the other rules, so it is wired anew.
        if wired is None or link.rule.premise is None:
            (rule, conclusion), logical = link, link.logical
            ls, ln = (1, 1) if isinstance(conclusion, Assignment) else conclusion.factors
            node = self._premise(symbol, rule, logical)
            wired = self._wired[id(link)] = link, node, logical, rule.notes.priority, ls, ln
        return wired

    def _premise(self, symbol: Symbol, rule: Rule, logical: bool) -> int:
        """The node for the premise of one of a name's rules, under the rule's context and threshold."""
        notes = rule.notes
        if rule.premise is None:
            siblings = [link for link in symbol.rules if link.rule.premise is not None]
            others = [self._written(self.wire(symbol, link)[0].rule, logical) for link in siblings]
            node = self._gate(Negations, [self._rank(1, others)])
            if (dates := notes.dated(TRUE)) != TRUE:
                node = self._rank(2, [node, self.add(dates, logical)])
        elif notes.context and (parts := rule.split(rule.premise))[0] is not None:
            node = self._gate(Contexts, [self.add(part, logical) for part in parts])  # type: ignore[arg-type]
        else:
            node = self._written(rule, logical)
        return node if notes.threshold is None else self._gate(Thresholds, [node], notes.threshold)

    def _written(self, rule: Rule, logical: bool) -> int:
        known = self._premises[logical]
        node = known.get(id(rule.premise))
        if node is None:
            node = known[id(rule.premise)] = self.add(rule.premise or TRUE, logical)
        return node

    def _test(self, atom: Atom, logical: bool) -> int:
        """An input that does not apply fails every test, unless it has a default."""
        self.kinds[kind_of(atom, self.layout)].append(len(self.tests))
        self.tests.append((atom, logical))
        self.has_ramps |= isinstance(atom, Fuzzy) and atom.graded
        operands, layout = [2 * len(self.tests) - 2], self.layout
        self.names.update(names := names_read(atom))
        for name in names if layout.guards and not isinstance(atom, Unknown) else ():
            if name in layout.guards and layout.vocabulary[name].default is None:
                operands.append(self._gate(Presumptions, [self.add(Proposition(layout.guards[name]), True)]))
        return self._rank(len(operands), operands)

    def _rank(self, needed: int, operands: list[int]) -> int:
        if len(operands) < 2:
            return operands[0] if operands else FALSE_NODE if needed else TRUE_NODE
        return self._gate(Ranks, operands, needed)

    def _gate(self, kind: type[Gates], operands: list[int], setting: float = 0) -> int:
        depths = self.depths
        depth = 0 if min(operands) >= 0 else 1 + max([depths[~node] for node in operands if node < 0])
        node = ~len(depths)
        depths.append(depth)
        self.shapes[depth, kind, len(operands), setting] += (node, *operands)
        return node

    def _simplified(self, atom: Atom, logical: bool) -> Condition | None:
        """An atom in terms of those that probes read fastest, unless it is one already."""
        layout = self.layout
        if isinstance(atom, Between):
            return And(atom.ends)
        if isinstance(atom, Comparison) and atom.operator in _COMPLEMENTS:
            plain = is_limit(atom, layout) and atom.left not in layout.guards
            return Not(Comparison(atom.left, _COMPLEMENTS[atom.operator], atom.right)) if plain else None
        if not isinstance(atom, Among):
            return None
        symbol = layout.vocabulary[atom.name]
        if symbol.kind.numeric:
            return any_of(Comparison(atom.name, "=", value) for value in atom.values)
        whole = symbol.kind is Kind.ONE_OF if symbol.is_input else layout.competing(symbol) and not logical
        return None if whole else any_of(Proposition(atom.name, value) for value in atom.values)


class Circuit:
    """Fills a table with rows for `true` and the atoms, then for their negations, then for the gates."""

    def __init__(self, graph: CircuitBuilder, layout: Layout) -> None:
        self._atoms = atoms = len(graph.tests)
        self._row_of = np.zeros(2 * atoms + len(graph.depths), np.intp)
        self.probes = self._place_atoms(graph, layout)
        self._row_of[1 : 2 * atoms : 2] = self._row_of[: 2 * atoms : 2] + atoms
        self.gates: list[Gates] = []
        self.rows = 2 * atoms
        for (_, kind, size, setting), flat in sorted(graph.shapes.items(), key=lambda item: item[0][0]):
            nodes = np.array(flat).reshape(-1, size + 1).T
            rows = slice(self.rows, self.rows + nodes.shape[1])
            self._row_of[nodes[0]] = np.arange(rows.start, rows.stop)
            self.gates.append(kind(rows, self._row_of[nodes[1:]], setting))
            self.rows = rows.stop
        self._crisp = all(probes.crisp for _, probes in self.probes)

    def _place_atoms(self, graph: CircuitBuilder, layout: Layout) -> list[tuple[slice, Probes]]:
        placed, row = [], 1
        for (kind, _), indices in graph.kinds.items():
            placed.append(
                (slice(row, row + len(indices)), kind([graph.tests[index] for index in indices], layout))
            )
            self._row_of[2 * np.array(indices)] = np.arange(row, row + len(indices))
            row += len(indices)
        return placed

    def rows_of(self, nodes: Sequence[int]) -> Ints:
        return self._row_of.take(np.array(nodes, np.intp))

    def run(self, state: State, tracks_waiting: bool = False) -> Wires:
        """Only with `tracks_waiting` does it work out which signals wait for an answer."""
        crisp = self._crisp and (not state.degrees or all(each.are_crisp(state) for _, each in self.probes))
        table = np.empty((self.rows, state.columns), np.int8 if crisp else np.float64)
        atoms = table[: self._atoms]
        atoms[0] = 1
        for rows, probes in self.probes:
            probes.read(state, table[rows])
        np.negative(opposite(atoms, state.ranged), out=table[self._atoms : 2 * self._atoms])
        wires = Wires(table, None)
        if tracks_waiting and (
            state.ranged or np.count_nonzero(atoms if crisp else np.abs(atoms) > TIE) < atoms.size
        ):
            wires = Wires(table, waiting := np.zeros(table.shape, bool))
            for rows, probes in self.probes:
                waiting[rows] = probes.waiting(state, table[rows])
            waiting[self._atoms : 2 * self._atoms] = waiting[: self._atoms]
        for gates in self.gates:
            gates.run(state, wires)
        return wires

    def pass_slope(self, state: State, table: Signals, by_row: Floats, flow: Flow) -> None:
        for gates in reversed(self.gates):
            gates.pass_slope(state, table, by_row)
        by_atom = by_row[: self._atoms] - by_row[self._atoms : 2 * self._atoms]
        for rows, probes in self.probes:
            probes.pass_slope(state, table[rows], by_atom[rows], flow)

    def pass_need(self, state: State, wires: Wires, need: Floats, flow: Flow) -> None:
        for gates in reversed(self.gates):
            gates.pass_need(wires, need)
        of_atom = need[: self._atoms] + need[self._atoms : 2 * self._atoms]
        for rows, probes in self.probes:
            probes.pass_need(state, of_atom[rows], flow)


class Conditions:
    """Any conditions on a network's names, to be read in a state that is already evaluated."""

    def __init__(self, conditions: Sequence[Condition], logical: bool, layout: Layout) -> None:
        graph = CircuitBuilder(layout)
        nodes = [graph.add(condition, logical) for condition in conditions]
        self.circuit = graph.build()
        self.rows = self.circuit.rows_of(nodes)

    def read(self, state: State) -> Signals:
        return self.circuit.run(state).signals[self.rows]

    def add_need(self, state: State, flow: Flow) -> None:
        need = np.zeros((self.circuit.rows, state.cases))
        need[self.rows] = 1
        self.circuit.pass_need(state, self.circuit.run(state), need, flow)
