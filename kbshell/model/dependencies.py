"""What depends on what: the levels in which conclusions can be drawn, and the cycles among them."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import compress, count
from operator import is_not
from typing import NamedTuple, Self, TypeVar

from kbshell.model.conditions import literals
from kbshell.model.nodes import Atom, Proposition, Term, Unknown, Value
from kbshell.model.statements import Assignment, Conclusion, Consequent, Kind, Statement
from kbshell.model.symbols import Symbol
from kbshell.model.terms import names_read, numbers_in, tests_in
from kbshell.model.vocabulary import Vocabulary, tested_values

# What is concluded in one step: a name, or one value of an `any of`, whose values are independent.
Unit = tuple[str, Value | None]
Node = TypeVar("Node", bound=Hashable)
T = TypeVar("T")


def reachable(starts: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> set[Node]:
    """Some nodes of a graph, and all that they lead to."""
    reached, pending = set(), list(starts)
    while pending:
        if (node := pending.pop()) not in reached:
            reached.add(node)
            pending += successors(node)
    return reached


def changed_stretch(old: list[T], new: list[T]) -> tuple[int, list[T], list[T]]:
    """Where two lists cease to hold the very same objects, and what each has until they do again."""
    shorter = min(len(old), len(new))
    start = next(compress(count(), map(is_not, old, new)), shorter)
    tail = min(next(compress(count(), map(is_not, reversed(old), reversed(new))), shorter), shorter - start)
    return start, old[start : len(old) - tail], new[start : len(new) - tail]


class Edge(NamedTuple):
    """Why one unit needs another. A cycle may not pass through an `obstacle`."""

    statement: Statement
    obstacle: str = ""


class Dependencies:
    """The graph over everything that is concluded or computed. Inputs are not in it.

    What reads an input that has a guard needs that guard, which says whether the input applies.
    """

    def __init__(
        self, vocabulary: Vocabulary, guards: Mapping[str, str] | None = None, earlier: Self | None = None
    ) -> None:
        """After an edit, it keeps what it can of the `earlier` graph."""
        self.vocabulary = vocabulary
        self._guards = guards or {}
        self._derived = {name: symbol for name, symbol in vocabulary.items() if not symbol.is_input}
        self.needs: dict[Unit, dict[Unit, Edge]] = {
            unit: {} for symbol in self._derived.values() for unit in units(symbol)
        }
        self.cycles: list[set[Unit]] = []
        changed = self._inherit(earlier) if earlier and not earlier.cycles else None
        for symbol in self._derived.values() if changed is None else changed:
            self._add_edges(symbol)
        try:
            kept = earlier and changed is not None and self._kept_levels(earlier, changed)
            self.levels = kept or _levels(self.needs)
        except CycleError:
            self.levels = self._levels_with_cycles()

    def _inherit(self, earlier: Self) -> list[Symbol] | None:
        """Take over the edges that still hold. The result has the other symbols, or is None for all."""
        was = earlier.vocabulary
        if any(
            name in was and name in self.vocabulary for name, _ in self.needs.keys() ^ earlier.needs.keys()
        ):
            return None  # a name is concluded in other units now, so whatever reads it needs others
        changed = [
            symbol
            for name, symbol in self._derived.items()
            if symbol is not was.get(name) and not (name in was and self._needs_the_same(symbol, was[name]))
        ]
        self.needs = {unit: earlier.needs.get(unit, {}) for unit in self.needs}
        self.needs |= {unit: {} for symbol in changed for unit in units(symbol)}
        return changed

    def _needs_the_same(self, symbol: Symbol, was: Symbol) -> bool:
        """Whether the rules that a name has gained and lost read only inputs that have no guard."""
        _, lost, gained = changed_stretch(was.rules, symbol.rules)
        links = lost + gained
        read = Symbol(symbol.name, rules=links).names_read()
        is_plain = symbol.is_like(was) and symbol.let is was.let and all(link.rule.premise for link in links)
        is_free = (
            name in self.vocabulary and name not in self._derived and name not in self._guards
            for name in read
        )
        return is_plain and all(is_free)

    def _kept_levels(self, earlier: Self, changed: list[Symbol]) -> list[list[Unit]] | None:
        """The earlier levels with the new units added, unless a unit has gone or moved."""
        if not earlier.needs.keys() <= self.needs.keys():
            return None
        levels = [[*level] for level in earlier.levels]
        depths = {unit: depth for depth, level in enumerate(levels) for unit in level}
        for unit in (unit for symbol in changed for unit in units(symbol)):
            if not self.needs[unit].keys() <= depths.keys():
                return None
            depth = max((depths[need] + 1 for need in self.needs[unit]), default=0)
            if unit not in depths:
                levels += [[]] * (depth == len(levels))
                levels[depth].append(unit)
            if depths.setdefault(unit, depth) != depth:
                return None
        return levels

    def _add_edges(self, symbol: Symbol) -> None:
        if symbol.let:
            self._add_formula((symbol.name, None), symbol.let.expression, symbol.let)
        defined = symbol.is_defined
        for rule, conclusion in symbol.rules:
            unit = unit_of(symbol, conclusion)
            needs = self.needs.setdefault(unit, {})
            edge = Edge(rule, "" if defined else _obstacle(symbol, conclusion))
            for atom, positive in literals(symbol.premise_of(rule)):
                for source in self.units_read(atom):
                    if not positive or isinstance(atom, Unknown):
                        needs[source] = Edge(rule, "`not`")
                    elif edge.obstacle or source not in needs:
                        needs[source] = edge
            if isinstance(conclusion, Assignment):
                self._add_formula(unit, conclusion.expression, rule)

    def _add_formula(self, unit: Unit, expression: Term, statement: Statement) -> None:
        names = (self._guards.get(name, name) for name in numbers_in(expression))
        read: list[Unit] = [(name, None) for name in names if name in self._derived]
        for need in read + [each for atom in tests_in(expression) for each in self.units_read(atom)]:
            self.needs.setdefault(unit, {})[need] = Edge(statement, "a computed number")

    def units_read(self, atom: Atom) -> list[Unit]:
        """What must be concluded before an atom can be tested."""
        if isinstance(atom, Proposition) and (unit := (atom.name, None)) in self.needs:
            return [unit]
        found: list[Unit] = []
        for name in names_read(atom):
            if symbol := self._derived.get(name):
                if symbol.kind is Kind.ANY_OF:
                    found += [(name, value) for value in tested_values(atom) or symbol.values]
                else:
                    found.append((name, None))
            elif name in self._guards:
                found.append((self._guards[name], None))
        return found

    def _levels_with_cycles(self) -> list[list[Unit]]:
        import networkx as nx  # its import would double the start-up of every acyclic base

        graph = nx.condensation(nx.DiGraph({unit: list(needs) for unit, needs in self.needs.items()}))
        order = {unit: index for index, unit in enumerate(self.needs)}
        members = {node: graph.nodes[node]["members"] for node in graph}
        self.cycles = [
            group
            for group in members.values()
            if any(need in group for need in self.needs.get(min(group, key=str), ()))
        ]
        return [
            sorted((unit for node in level for unit in members[node]), key=lambda unit: order.get(unit, 0))
            for level in nx.topological_generations(graph.reverse(copy=False))
        ]

    def goals(self) -> list[str]:
        """The declared goals, or else the conclusions that no premise outside their own cycle uses."""
        if declared := [name for name, symbol in self.vocabulary.items() if symbol.goal]:
            return declared
        cycle_of = {unit: cycle for cycle in self.cycles for unit in cycle}
        aside = self._aside()
        read: set[Unit] = set()
        for unit, needs in self.needs.items():
            if unit[0] in aside:
                continue
            # Only in a cycle, or among the values of an `any of`, can a name need itself.
            own = cycle_of.get(unit, ())
            is_plain = not own and unit[1] is None
            read.update(
                needs if is_plain else (need for need in needs if need[0] != unit[0] and need not in own)
            )
        used = {name for name, _ in read}
        return [
            name
            for name, symbol in self._derived.items()
            if symbol.rules and not (symbol.auxiliary or name in used)
        ]

    def _aside(self) -> set[str]:
        """The auxiliary names that serve only advice and `when`. What they read may still be a goal."""
        aside = {name for name, symbol in self._derived.items() if symbol.auxiliary}
        for level in reversed(self.levels) if aside else ():
            for unit in level:
                if unit[0] not in aside:
                    aside -= {need[0] for need in self.needs.get(unit, ())}
        return aside


def units(symbol: Symbol) -> list[Unit]:
    if symbol.kind is Kind.ANY_OF:
        return [(symbol.name, value) for value in symbol.values]
    return [(symbol.name, None)]


def unit_of(symbol: Symbol, conclusion: Consequent) -> Unit:
    if symbol.kind is Kind.ANY_OF and isinstance(conclusion, Conclusion):
        return symbol.name, conclusion.value
    return symbol.name, None


def _obstacle(symbol: Symbol, conclusion: Consequent) -> str:
    if isinstance(conclusion, Assignment):
        return "a computed number"
    if conclusion.weight is not None:
        return "a weighted rule"
    if conclusion.negated:
        return "`not`"
    return "values that exclude each other" if symbol.kind is Kind.ONE_OF else ""


def _levels(needs: dict[Unit, dict[Unit, Edge]]) -> list[list[Unit]]:
    sorter = TopologicalSorter(needs)
    sorter.prepare()
    levels = []
    while sorter.is_active():
        levels.append(list(sorter.get_ready()))
        sorter.done(*levels[-1])
    return levels
