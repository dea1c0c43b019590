"""Logical cause-to-effect rules as a circuit in which whatever is not assumed is absent."""

from collections.abc import Mapping
from functools import cached_property

import networkx as nx

from kbshell.errors import KbshellError, LanguageError
from kbshell.model import (
    FALSE,
    TRUE,
    Among,
    And,
    AtLeast,
    Atom,
    Conclusion,
    Condition,
    Constraint,
    Kind,
    Not,
    Or,
    Proposition,
    Symbol,
    Theory,
)


class Circuit:
    """Each node is a cause, a negation, or a gate that is true when enough of its operands are.

    `settled` holds the tests whose truth is known beforehand.
    """

    def __init__(self, theory: Theory, settled: Mapping[Atom, bool]) -> None:
        self.vocabulary, self.settled = theory.vocabulary, settled
        self.causes: dict[int, Proposition] = {}
        self.operands: list[list[int]] = []
        self.needed: list[int | None] = []  # None for a negation
        self._nodes: dict[Condition, int] = {}
        self._pending: list[Proposition] = []
        forbidden = [each.condition for each in theory.all(Constraint)]
        for symbol in self.vocabulary.values():
            for value in symbol.outcomes:
                self._node(Proposition(symbol.name, value))
            forbidden += _contradictions(symbol)
        self.forbidden = [*map(self._node, forbidden)]
        while self._pending:  # not by recursion, since a chain of rules may be long
            effect = self._pending.pop()
            self.operands[self._nodes[effect]] = [*map(self._node, self._premises(effect))]

    def node(self, proposition: Proposition) -> int:
        return self._nodes[proposition]

    def _premises(self, effect: Proposition) -> list[Condition]:
        symbol = self.vocabulary[effect.name]
        return [symbol.premise_of(rule) for rule, each in symbol.rules if each == Conclusion(effect)]

    def _node(self, condition: Condition) -> int:
        if condition not in self._nodes:
            needed, parts = self._gate(condition)
            operands = [*map(self._node, parts)]
            self._nodes[condition] = len(self.needed)
            self.needed.append(needed)
            self.operands.append(operands)
            if isinstance(condition, Proposition) and not operands:
                if self.vocabulary[condition.name].is_input:
                    self.causes[self._nodes[condition]] = condition
                else:
                    self._pending.append(condition)
        return self._nodes[condition]

    def _gate(self, condition: Condition) -> tuple[int | None, tuple[Condition, ...]]:
        match condition:
            case Not(operand):
                return None, (operand,)
            case And(operands):
                return len(operands), operands
            case Or(operands):
                return 1, operands
            case AtLeast(count, operands):
                return count, operands
            case _ if condition in self.settled:
                return 1, (TRUE if self.settled[condition] else FALSE,)
            case Among(name, values):
                return 1, tuple(Proposition(name, value) for value in values)
        return 1, ()

    @cached_property
    def _strata(self) -> list[list[int]]:
        """The nodes in the order of their evaluation, with those of a cycle together."""
        graph = nx.DiGraph(
            (each, node) for node, parts in enumerate(self.operands) for each in (node, *parts)
        )
        cycles = nx.condensation(graph)
        return [
            sorted(cycles.nodes[each]["members"] - self.causes.keys()) for each in nx.topological_sort(cycles)
        ]

    def evaluate(self, worlds: list[frozenset[int]]) -> list[int]:
        """For each node, the sets of causes in which it is true, as the bits of an integer."""
        truth, everywhere = [0] * len(self.needed), (1 << len(worlds)) - 1
        for place, world in enumerate(worlds):
            for cause in world:
                truth[cause] |= 1 << place
        for stratum in self._strata:
            changed = True
            while changed:
                changed = False
                for node in stratum:
                    value = _output(
                        self.needed[node], [truth[each] for each in self.operands[node]], everywhere
                    )
                    changed |= value != truth[node] and len(stratum) > 1
                    truth[node] = value
        return truth


def check_logical(theory: Theory) -> None:
    if theory.is_relational:
        raise KbshellError("Abduction takes rules about names and values, and this base has relations.")
    for rule in theory.rules:
        if rule.notes.priority or any(getattr(each, "weight", None) is not None for each in rule.conclusions):
            message = "Abduction takes logical rules, with no weight or priority."
            raise LanguageError([rule.diagnose("not-logical", message)])


def _output(needed: int | None, inputs: list[int], everywhere: int) -> int:
    if needed is None:
        return everywhere & ~inputs[0]
    reached = [everywhere] + [0] * needed  # where at least so many are true
    for each in inputs:
        for count in range(needed, 0, -1):
            reached[count] |= reached[count - 1] & each
    return reached[needed]


def _contradictions(symbol: Symbol) -> list[Condition]:
    """What cannot hold of a name: two values at once, or a conclusion along with its denial."""
    found: list[Condition] = []
    if symbol.kind is Kind.ONE_OF:
        found.append(AtLeast(2, tuple(Proposition(symbol.name, value) for value in symbol.values)))
    for rule, conclusion in symbol.rules:
        if isinstance(conclusion, Conclusion) and conclusion.negated:
            found.append(And((symbol.premise_of(rule), conclusion.target)))
    return found
