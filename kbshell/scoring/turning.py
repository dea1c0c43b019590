"""Finds the inputs whose change alone would turn a decision, without evaluating every such change.

What a test of one input gives is worked out once for each of that input's values. The premises that it is
part of then follow from the row's other tests.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

import numpy as np

from kbshell.engine import Network
from kbshell.model import (
    And,
    Condition,
    Consequent,
    Kind,
    Not,
    Or,
    Policy,
    Proposition,
    Rule,
    Symbol,
    Term,
    Value,
    any_of,
    names_tested,
)
from kbshell.scoring.attribution import Cells, Observer, changes_of_effect, total
from kbshell.scoring.outcomes import class_names
from kbshell.scoring.references import Limits, candidates

_DEEPEST = 30  # levels of a premise, and of the definitions under it, that are followed


def turning_points(goal: Symbol, value: Value) -> list[float]:
    """The log-odds of one of two values above which it is decided, and then the ends of the goal's band."""
    policy = goal.policy
    outcomes = class_names(goal)
    if len(outcomes) != 2:
        return [0]
    watched = policy.value if policy.value is not None else "true" if goal.kind is Kind.YES_NO else None
    costs = [dict(policy.costs).get(each, 1) for each in outcomes]
    line = 1 - costs[outcomes.index(value)] / sum(costs)
    if policy.cutoff is not None:
        line = policy.cutoff if watched == value else 1 - policy.cutoff
    band = [end if watched == value else 1 - end for end in policy.refer or ()]
    if policy.refer and watched is None:  # the band is then of the higher belief
        band = [1 - policy.refer[1], policy.refer[1]]
    return [logit(belief) for belief in (line, *sorted(band))]


def logit(belief: float) -> float:
    belief = min(max(belief, 1e-12), 1 - 1e-12)
    return math.log(belief / (1 - belief))


class InputChanges:
    """What each value of each input would make of the premises of a goal, which is the first in `order`."""

    def __init__(self, network: Network, order: Sequence[Symbol], limits: Limits) -> None:
        self.network, self.goal, self.limits = network, order[0], limits
        self._beneath: dict[str, set[str]] = {}  # the inputs that each name rests on
        for symbol in reversed(order):
            read = (self._beneath.get(name, set()) for name in symbol.names_read())
            self._beneath[symbol.name] = {symbol.name} if symbol.is_input else set().union(*read)
        self.sources: dict[Condition, set[str]] = {}  # the same for each part of a premise
        self.parts: dict[Condition, Sequence[Condition]] = {}
        self._own: dict[str, list[Condition]] = defaultdict(list)  # the conditions on one input
        self.entangled: set[str] = set()  # inputs in a condition that cannot be taken apart, such as a ratio
        self._rules = defaultdict(list)
        for rule, conclusion in () if self.goal.kind.numeric else self.goal.rules:
            for name in self._taken_apart(self.goal.premise_of(rule), 0):
                self._rules[name].append((rule, conclusion))

    def _taken_apart(self, condition: Condition, depth: int) -> set[str]:
        """Notes a condition and its parts, and gives the inputs that it rests on."""
        if condition not in self.sources:
            read = (self._beneath[name] for name in names_tested(condition))
            names = self.sources[condition] = set().union(*read)
            if len(names) == 1:
                self._own[min(names)].append(condition)
            parts = self._parts_of(condition) if depth < _DEEPEST else ()
            for part in parts:
                self._taken_apart(part, depth + 1)
            if parts:
                self.parts[condition] = parts
            elif len(names) > 1:
                self.entangled |= names
        return self.sources[condition]

    def _parts_of(self, condition: Condition) -> Sequence[Condition]:
        if isinstance(condition, (And, Or, Not)):
            return [condition.operand] if isinstance(condition, Not) else condition.operands
        symbol = self.network.symbol(condition.name) if isinstance(condition, Proposition) else None
        if symbol and symbol.kind is Kind.YES_NO and symbol.is_defined and symbol.policy == Policy():
            return [any_of(symbol.premise_of(rule) for rule, _ in symbol.rules)]
        return ()

    def room(self, rows: Observer, symbol: Symbol, signs: dict[Value | None, Cells]) -> Cells:
        """By how much the best value of one input would lower the score, which `signs` defines."""
        name = symbol.name
        values, own = candidates(symbol, self.limits.get(name, [])), self._own[name]
        if not (values and own):
            return 0.0
        evaluation = self.network.evaluate(self.network.variants([{name: value} for value in values]))
        unchanged, gains = _Changed(self, rows, "", {}), []
        for signals in dict.fromkeys(map(tuple, evaluation.signals(own, logical=False).T.tolist())):
            changed = _Changed(self, rows, name, dict(zip(own, signals)))
            changes = changes_of_effect(unchanged, changed, self.goal, self._rules[name], signs)
            gains.append(total(change for _, change in changes))
        return reduce(np.maximum, gains)


class _Changed:
    """Some rows with another value of one input. `signals` has what its own tests then give."""

    def __init__(
        self, changes: InputChanges, rows: Observer, name: str, signals: dict[Condition, Cells]
    ) -> None:
        self.changes, self.rows, self.name, self.signals = changes, rows, name, signals

    def premise(self, symbol: Symbol, rule: Rule, conclusion: Consequent) -> Cells:
        return self.test(symbol.premise_of(rule))

    def test(self, condition: Condition) -> Cells:
        if condition not in self.signals:
            self.signals[condition] = self.rows.test(condition)  # which a recursion reads meanwhile
            if self.name in self.changes.sources[condition] and condition in self.changes.parts:
                self.signals[condition] = _joined(condition, [*map(self.test, self.changes.parts[condition])])
        return self.signals[condition]

    def value(self, expression: Term) -> Cells:
        return (
            0.0 if expression == self.name else self.rows.value(expression)
        )  # only whether it is known counts


def _joined(condition: Condition, parts: list[Cells]) -> Cells:
    if isinstance(condition, Not):
        return -parts[0]
    join, decisive = (np.minimum, -1) if isinstance(condition, And) else (np.maximum, 1)
    constants = [each for each in parts if isinstance(each, float)]
    if decisive in constants:
        return float(decisive)
    undecided = [each for each in parts if not isinstance(each, float) or each != -decisive]
    return reduce(join, undecided) if undecided else float(-decisive)
