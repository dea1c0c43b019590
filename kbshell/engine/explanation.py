"""Explanations of one case: how a belief came about, why a question is asked, and what fired when.

They are flat lists and tables, not nested objects, so that no depth of proof can overflow a stack.
"""

import math
from collections import defaultdict
from functools import cached_property
from heapq import heappop, heappush
from typing import NamedTuple

from kbshell.engine.arrays import TIE
from kbshell.engine.evaluation import Evaluation
from kbshell.engine.network import Network
from kbshell.engine.questions import Relevance
from kbshell.model import (
    Assignment,
    Atom,
    Condition,
    Consequent,
    Let,
    Not,
    Rule,
    Symbol,
    Value,
    literals,
    names_in,
    names_read,
)
from kbshell.model.dependencies import Unit, unit_of


class Firing(NamedTuple):
    """What one rule did for one conclusion. `evidence` is None where rules define the name or assign it."""

    symbol: Symbol
    rule: Rule
    conclusion: Consequent
    premise: float  # its certainty or, for a logical rule, its margin
    evidence: float | None
    counted: bool  # whether it had any effect
    amount: float | None = None  # the number that it gave or added

    @property
    def logical(self) -> bool:
        return self.conclusion.weight is None

    @property
    def value(self) -> Value | None:
        """The value of an attribute that the rule speaks of."""
        return None if isinstance(self.conclusion, Assignment) else self.conclusion.value


class Check(NamedTuple):
    """One test of a premise, and how it came out: from -1, failed, to 1, passed."""

    atom: Atom
    positive: bool
    signal: float

    @property
    def condition(self) -> Condition:
        return self.atom if self.positive else Not(self.atom)


class Explainer:
    """Reads the story of one case out of its evaluation."""

    def __init__(self, network: Network, state: Evaluation, case: int = 0) -> None:
        self.network = network
        self.state = state
        self.case = case
        self.vocabulary = network.theory.vocabulary

    @cached_property
    def _links(self) -> dict[Unit, list[int]]:
        links = defaultdict(list)
        for number, (_, conclusion) in enumerate(self.network.links):
            links[unit_of(self._symbol(conclusion), conclusion)].append(number)
        return links

    def _symbol(self, conclusion: Consequent) -> Symbol:
        return self.vocabulary[conclusion.name]

    @cached_property
    def _figures(self) -> list[list[float]]:
        rows = self.state.premises(), self.state.evidence(), self.state.amounts()
        return [each[:, self.case].astype(float).tolist() for each in rows]

    def firings(self, unit: Unit) -> list[Firing]:
        """Every rule for a unit, whether or not it fired."""
        return list(map(self._firing, self._links.get(unit, ())))

    def _firing(self, number: int) -> Firing:
        rule, conclusion = self.network.links[number]
        premise, evidence, amount = (each[number] for each in self._figures)
        known = self._symbol(conclusion), rule, conclusion, premise
        if isinstance(conclusion, Assignment):
            return Firing(*known, None, False) if math.isnan(amount) else Firing(*known, None, True, amount)
        if math.isnan(evidence):
            return Firing(*known, None, premise > TIE)
        return Firing(*known, evidence, abs(evidence) > 1e-12)

    def reasons(self, unit: Unit) -> list[Firing]:
        """The rules that account for a unit, strongest first: all of them, if a defined name fails."""
        if unit[0] in self.state.inputs.overrides:
            return []
        firings = self.firings(unit)
        counted = [firing for firing in firings if firing.counted]
        if not counted and firings and firings[0].evidence is None:
            return firings
        grounded = [firing for firing in counted if not self._is_circular(firing)] or counted
        return sorted(
            grounded, key=lambda each: -abs(each.premise if each.evidence is None else each.evidence)
        )

    def _is_circular(self, firing: Firing) -> bool:
        """Whether a recursive rule rests on something that was derived only after its own conclusion."""
        own = self.state.round_of(firing.symbol.name, firing.value)
        if own is None:
            return False
        unit = unit_of(firing.symbol, firing.conclusion)
        cycle = next((each for each in self.network.dependencies.cycles if unit in each), set())
        read = (
            need
            for atom, _ in literals(firing.symbol.premise_of(firing.rule))
            for need in self.units_read(atom)
        )
        return any(need in cycle and (self.state.round_of(*need) or 0) >= own for need in read)

    def checks(self, firings: list[Firing]) -> list[list[Check]]:
        """How each test in the premise of each rule came out."""
        tests = [literals(firing.symbol.premise_of(firing.rule)) for firing in firings]
        read: dict[tuple[bool, Atom], float] = {}
        for logical in {firing.logical for firing in firings}:
            atoms = list(
                {atom for each, of in zip(firings, tests) if each.logical == logical for atom, _ in of}
            )
            values = self.state.signals(atoms, logical)[:, self.case].tolist()
            read |= {(logical, atom): value for atom, value in zip(atoms, values)}
        return [
            [
                Check(atom, positive, read[firing.logical, atom] * (1 if positive else -1))
                for atom, positive in of
            ]
            for firing, of in zip(firings, tests)
        ]

    def units_read(self, atom: Atom) -> list[Unit]:
        return self.network.theory.dependencies.units_read(atom)

    def trace(self) -> list[list[Firing]]:
        """The rules that fired, step by step: each step's premises rest on earlier steps alone."""
        steps = []
        for level in self.network.dependencies.levels:
            rounds = defaultdict(list)
            for unit in level:
                for firing in self.reasons(unit):
                    if firing.counted:
                        rounds[self.state.round_of(firing.symbol.name, firing.value) or 0].append(firing)
            steps += [rounds[number] for number in sorted(rounds)]
        return steps


def operands_of(step: Let | Consequent | None) -> list[str]:
    """The names that a formula or a numeric conclusion computes from."""
    return names_in(step.expression) if isinstance(step, (Let, Assignment)) else []


def motive(relevance: Relevance, question: Symbol, goals: list[Symbol]) -> list[tuple[Symbol, Rule | Let]]:
    """Why a question is asked: the chain of waiting rules that leads from it to a goal, by greatest need."""
    waiting: dict[str, list[tuple[float, Symbol, Rule | Let]]] = defaultdict(list)
    for need, symbol, rule in relevance.steps():
        if step := rule or symbol.let:
            for name in _names_awaited(symbol, step):
                waiting[name].append((need, symbol, step))
    reached: dict[str, tuple[str, Rule | Let] | None] = {question.name: None}
    frontier, targets = [(0.0, question.name)], {goal.name for goal in goals}
    while frontier and (name := heappop(frontier)[1]) not in targets:
        for need, symbol, step in sorted(waiting[name], key=lambda entry: -entry[0]):
            if symbol.name not in reached:
                reached[symbol.name] = name, step
                heappush(frontier, (-need, symbol.name))
    chain = []
    while name in targets and (link := reached[name]):
        chain.append((relevance.vocabulary[name], link[1]))
        targets.add(name := link[0])
    return chain[::-1]


def _names_awaited(symbol: Symbol, step: Rule | Let) -> list[str]:
    if isinstance(step, Let):
        return operands_of(step)
    tested = [name for atom, _ in literals(symbol.premise_of(step)) for name in names_read(atom)]
    return tested + [name for conclusion in step.conclusions for name in operands_of(conclusion)]
