"""Logical cause-to-effect rules as a circuit in which whatever is not assumed is absent."""

from collections.abc import Mapping
from datetime import date
from functools import cached_property

import networkx as nx

from kbshell.errors import LanguageError
from kbshell.language.lowering import guard_of
from kbshell.model import (
    FALSE,
    TRUE,
    Among,
    And,
    Assignment,
    AtLeast,
    Atom,
    Conclusion,
    Condition,
    Consequent,
    Constraint,
    Kind,
    Not,
    Or,
    Proposition,
    Rule,
    Symbol,
    Theory,
    Value,
    all_of,
)


class CausalCircuit:
    """Each node is a cause, a negation, or a gate that is true when enough of its operands are.

    `settled` holds the tests whose truth is known beforehand.
    """

    def __init__(self, theory: Theory, settled: Mapping[Atom, bool]) -> None:
        self.vocabulary, self.settled = theory.vocabulary, settled
        self._has_priorities = any(rule.notes.priority for rule in theory.rules)
        self.causes: dict[int, Proposition] = {}
        self.operands: list[list[int]] = []
        self.needed: list[int | None] = []  # None for a negation
        self._nodes: dict[Condition, int] = {}
        self._pending: list[Proposition] = []
        forbidden = [each.condition for each in theory.all(Constraint)]
        for symbol in self.vocabulary.values():
            claims = [Proposition(symbol.name, value) for value in outcomes_of(symbol)]
            for claim in claims:
                self._node(claim)
            if symbol.kind is Kind.ONE_OF or (symbol.kind.numeric and claims):
                forbidden.append(AtLeast(2, tuple(claims)))
            if guard_of(symbol.name) in self.vocabulary:  # a question that is not asked has no cause to offer
                forbidden.append(And((Or(tuple(claims)), Not(Proposition(guard_of(symbol.name))))))
            forbidden += (
                And((self._prevailing(symbol, rule, each), each.target))
                for rule, each in symbol.rules
                if isinstance(each, Conclusion) and each.negated
            )
        self.forbidden = [*map(self._node, forbidden)]
        while self._pending:  # not by recursion, since a chain of rules may be long
            effect = self._pending.pop()
            self.operands[self._nodes[effect]] = [*map(self._node, self._premises(effect))]

    def node(self, proposition: Proposition) -> int:
        return self._nodes[proposition]

    def _premises(self, effect: Proposition) -> list[Condition]:
        symbol = self.vocabulary[effect.name]
        wanted = Assignment(effect.name, effect.value or 0) if symbol.kind.numeric else Conclusion(effect)
        return [self._prevailing(symbol, rule, each) for rule, each in symbol.rules if each == wanted]

    def _prevailing(self, symbol: Symbol, rule: Rule, conclusion: Consequent) -> Condition:
        """That a rule's premise holds, and that of no rule of higher priority which says otherwise."""
        rivals = (
            symbol.premise_of(other)
            for other, each in (symbol.rules if self._has_priorities else ())
            if other.notes.priority > rule.notes.priority and _disagree(symbol, conclusion, each)
        )
        return all_of([symbol.premise_of(rule), *map(Not, rivals)])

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
    for symbol in theory.vocabulary.values():
        denies = symbol.kind is Kind.ONE_OF and any(
            getattr(each, "negated", False) for _, each in symbol.rules
        )
        for rule, conclusion in symbol.rules:
            if conclusion.weight is not None:
                raise LanguageError(
                    [rule.diagnose("not-logical", "Abduction takes logical rules, with no weight.")]
                )
            if denies and rule.notes.priority:
                message = f"Abduction takes no priorities where rules deny values of `{symbol.name}`."
                raise LanguageError([rule.diagnose("not-logical", message)])


def outcomes_of(symbol: Symbol) -> list[Value | None]:
    """What can be observed of a name. Of a number, that is its rules' results, if those are all constants."""
    if not symbol.kind.numeric:
        return symbol.outcomes
    results = [getattr(each, "expression", None) for _, each in symbol.rules]
    constants: list[Value | None] = [each for each in results if isinstance(each, (int, float, date))]
    return list(dict.fromkeys(constants)) if symbol.operator == "=" and constants == results else []


def _disagree(symbol: Symbol, one: Consequent, other: Consequent) -> bool:
    is_independent = symbol.kind is Kind.ANY_OF and getattr(one, "target", None) != getattr(
        other, "target", None
    )
    return one != other and not is_independent


def _output(needed: int | None, inputs: list[int], everywhere: int) -> int:
    if needed is None:
        return everywhere & ~inputs[0]
    reached = [everywhere] + [0] * needed  # where at least so many are true
    for each in inputs:
        for count in range(needed, 0, -1):
            reached[count] |= reached[count - 1] & each
    return reached[needed]
