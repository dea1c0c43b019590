"""Explanations of one case: how a belief came about, why a question is asked, and what fired when.

They are flat lists and tables, not nested objects, so that no depth of proof can overflow a stack.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from kbshell.engine.arrays import TIE, Signals
from kbshell.engine.blocks import Block
from kbshell.engine.circuit import signals
from kbshell.engine.formulas import Formula
from kbshell.engine.network import Network
from kbshell.engine.questions import Relevance
from kbshell.engine.state import State
from kbshell.model import (
    Assignment,
    Atom,
    Condition,
    Consequent,
    Let,
    Not,
    Proposition,
    Rule,
    Symbol,
    Value,
    literals,
    names_in,
    names_read,
)
from kbshell.model.dependencies import Unit
from kbshell.model.vocabulary import tested_values


class Firing(NamedTuple):
    """What one rule did for one conclusion. `evidence` is None where rules define the name or assign it."""

    symbol: Symbol
    rule: Rule
    conclusion: Consequent
    premise: float  # its certainty or, for a logical rule, its margin
    evidence: float | None
    counted: bool  # whether it had any effect

    @property
    def logical(self) -> bool:
        return isinstance(self.conclusion, Assignment) or self.conclusion.weight is None

    @property
    def value(self) -> Value | None:
        """The value of an attribute that the rule speaks of."""
        target = None if isinstance(self.conclusion, Assignment) else self.conclusion.target
        return target.value if isinstance(target, Proposition) else None


class Check(NamedTuple):
    """One test of a premise, and how it came out: from -1, failed, to 1, passed."""

    atom: Atom
    positive: bool
    signal: float

    @property
    def condition(self) -> Condition:
        return self.atom if self.positive else Not(self.atom)


class Explainer:
    """Reads the story of one case out of its state."""

    def __init__(self, network: Network, state: State, case: int = 0) -> None:
        self.network = network
        self.state = state
        self.case = case
        self.vocabulary = network.theory.vocabulary

    @cached_property
    def _places(self) -> dict[Unit, tuple[Signals, Block | Formula, range]]:
        """For each unit: its level's table, the step that concludes it, and its members in that step."""
        places: dict[Unit, tuple[Signals, Block | Formula, range]] = {}
        for level, table in zip(self.network.levels, self.state.tables):
            for block in level.blocks:
                size = block.shape.size
                for first in range(0, len(block.members), size):
                    member = block.members[first]
                    unit = (member.symbol.name, member.value)
                    unit = unit if unit in self.network.theory.dependencies.needs else (unit[0], None)
                    places[unit] = table, block, range(first, first + size)
            places |= {(formula.symbol.name, None): (table, formula, range(0)) for formula in level.formulas}
        return places

    def firings(self, unit: Unit) -> list[Firing]:
        """Every rule for a unit, whether or not it fired."""
        table, step, members = self._places[unit]
        if isinstance(step, Formula):
            premises, values = (
                table[step.premises, self.case],
                step.proposals(self.state, table)[:, self.case],
            )
            return [
                Firing(step.symbol, rule, conclusion, float(premise), None, not np.isnan(value))
                for (rule, conclusion), premise, value in zip(step.symbol.rules, premises, values)
            ]
        return [firing for member in members for firing in self._of_member(table, step, member)]

    def _of_member(self, table: Signals, block: Block, index: int) -> Iterator[Firing]:
        member = block.members[index]
        for row, (rule, conclusion) in enumerate(member.links, block.segments.bounds[index]):
            premise = float(table[block.premises[row], self.case])
            if block.shape.defined:
                yield Firing(member.symbol, rule, conclusion, premise, None, premise > TIE)
            else:
                evidence = float(self.state.evidence[block.slots.start][row, self.case])
                yield Firing(member.symbol, rule, conclusion, premise, evidence, abs(evidence) > 1e-12)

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
        if not self.state.rounds or isinstance(firing.conclusion, Assignment):
            return False
        slots, own = self.state.layout.slots, self._round(firing)
        level = next(each for each in self.network.levels if each.slots.stop > self._slot(firing))
        read = (
            slots.get((name, value), -1)
            for atom, _ in literals(firing.symbol.premise_of(firing.rule))
            for name in names_read(atom)
            for value in tested_values(atom) or (None,)
        )
        return level.recursive and any(
            slot >= level.slots.start and self.state.rounds[slot] >= own for slot in read
        )

    def _slot(self, firing: Firing) -> int:
        if isinstance(firing.conclusion, Assignment):
            return -1
        return self.state.layout.slots[
            firing.symbol.name, next(iter(tested_values(firing.conclusion.target)), None)
        ]

    def _round(self, firing: Firing) -> int:
        return self.state.rounds.get(self._slot(firing), 0)

    def checks(self, firings: list[Firing]) -> list[list[Check]]:
        """How each test in the premise of each rule came out."""
        tests = [literals(firing.symbol.premise_of(firing.rule)) for firing in firings]
        read: dict[tuple[bool, Atom], float] = {}
        for logical in {firing.logical for firing in firings}:
            atoms = list(
                {atom for each, of in zip(firings, tests) if each.logical == logical for atom, _ in of}
            )
            values = signals(self.state, [*atoms], logical)[:, self.case].tolist()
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
        for level in self.network.theory.dependencies.levels:
            rounds = defaultdict(list)
            for unit in level:
                for firing in self.reasons(unit):
                    if firing.counted:
                        rounds[self._round(firing)].append(firing)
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
        chain.append((relevance.layout.vocabulary[name], link[1]))
        targets.add(name := link[0])
    return chain[::-1]


def _names_awaited(symbol: Symbol, step: Rule | Let) -> list[str]:
    if isinstance(step, Let):
        return operands_of(step)
    tested = [name for atom, _ in literals(symbol.premise_of(step)) for name in names_read(atom)]
    return tested + [name for conclusion in step.conclusions for name in operands_of(conclusion)]
