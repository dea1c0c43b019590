"""Seeks a crisp policy behind a table: a few conjunctions that decide every row, but for clerical errors.

Weights that add up can mimic such a policy with a patchwork of rules that correct each other. Log loss even
rewards the patches, since they hold beliefs down where several rules agree. So a policy is sought by
sequential covering, which only counts mistakes.
"""

import math
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.learning.core import knobs
from kbshell.learning.core.coding import CodedTable
from kbshell.learning.core.conjunctions import ConjunctionSearch, price
from kbshell.learning.core.losses import ClassLoss
from kbshell.learning.core.premises import ColumnTest, Premise

ODDS = 4.0  # the log-odds by which a rule starts out speaking for its class


class ListedRule(NamedTuple):
    premise: Premise
    label: int
    origin: int | None = None  # which rule of a base it stands for, if it revises one
    unless: bool = False  # whether it decides where that rule's premise fails

    def holds(self, table: CodedTable) -> Bools:
        return np.asarray((table.cover(self.premise) > 0) != self.unless)


class DecisionList(NamedTuple):
    """The first clause that holds decides."""

    clauses: tuple[ListedRule, ...]
    default: int

    def deciders(self, table: CodedTable) -> Ints:
        """By row, the place of the clause that decides it, or -1."""
        places = np.full(table.rows, -1)
        for at, clause in reversed([*enumerate(self.clauses)]):
            places[clause.holds(table)] = at
        return places

    def decisions(self, table: CodedTable) -> Ints:
        return np.array([*(each.label for each in self.clauses), self.default])[self.deciders(table)]

    def without(self, clause: ListedRule) -> "DecisionList":
        return self._replace(clauses=tuple(each for each in self.clauses if each is not clause))

    def inserted(self, at: int, clause: ListedRule) -> "DecisionList":
        return self._replace(clauses=(*self.clauses[:at], clause, *self.clauses[at:]))

    def as_weights(self, table: CodedTable, outputs: int) -> tuple[list[Premise], Bools, Floats]:
        """Each clause speaks for its class, and against those of the later clauses that it overrules."""
        weights = np.zeros((1 + len(self.clauses), max(outputs, 2)))
        weights[0, self.default] = ODDS
        for at, clause in enumerate(self.clauses):
            for later in self.clauses[at + 1 :]:
                if (clause.holds(table) & later.holds(table)).any():
                    weights[1 + at, later.label] = -2 * ODDS
            weights[1 + at, clause.label] = 2 * ODDS
        weights = ClassLoss.outputs_of(weights.T).T.astype(float)
        active = weights != 0
        active[0] = True
        return [(), *(each.premise for each in self.clauses)], active, weights


def mistakes_length(loss: ClassLoss, decisions: Ints) -> float:
    """The nats that it takes to list the rows that are decided wrongly, with their classes."""
    rate, others = error_rate(loss, decisions), max(loss.outputs - 1, 1)
    return -float(loss.weights.sum()) * (rate * math.log(rate / others) + (1 - rate) * math.log1p(-rate))


def error_rate(loss: ClassLoss, decisions: Ints) -> float:
    return (float(loss.weights @ (decisions != loss.labels)) + 0.5) / (float(loss.weights.sum()) + 1)


class ListSearch:
    """Improves decision lists, where about the share `rate` of the rows are errors."""

    def __init__(self, table: CodedTable, loss: ClassLoss, longest: int, rate: float) -> None:
        self.table, self.loss, self.longest = table, loss, longest
        self.stakes = loss.weights * math.log(max(loss.outputs - 1, 1) * (1 - rate) / rate)
        # The nats of a list that never errs.
        self._unmistaken = -float(loss.weights.sum()) * math.log1p(-rate)

    def cost(self, policy: DecisionList) -> float:
        mistakes = float(self.stakes @ (policy.decisions(self.table) != self.loss.labels))
        return self._unmistaken + mistakes + self._price(policy)

    def _price(self, policy: DecisionList) -> float:
        return sum(price(self.table, each.premise) for each in policy.clauses)

    def best(self, start: DecisionList | None, budget: float) -> DecisionList | None:
        """Without a `start`, the better of the lists that fall back on the two commonest classes.

        There is none if each comes to far more nats than the `budget`.
        """
        defaults = np.argsort(-np.bincount(self.loss.labels, self.loss.weights), kind="stable")[:2].tolist()
        found: list[DecisionList] = []
        for each in [start] if start else [DecisionList((), label) for label in defaults]:
            if policy := self._grown(each, knobs.HOPELESS * min([budget, *map(self.cost, found)])):
                found.append(policy)
        return min(found, key=self.cost, default=None)

    def _grown(self, policy: DecisionList, most: float) -> DecisionList | None:
        """Add clauses while that pays. Only then are the others revised."""
        while len(policy.clauses) <= knobs.POLICY_RULES:
            better = self._extended(policy)
            if self._least_cost(policy, better, most) > most:
                break
            if better == policy and (better := self._revised(policy)) == policy:
                better = self._without_weakest(policy)
            if better == policy and (better := self._factored(policy)) == policy:
                return policy
            policy = better
        return None

    def _least_cost(self, before: DecisionList, after: DecisionList, most: float) -> float:
        """If as many more clauses as it can afford gained as much as the last, which they seldom do."""
        if not (added := len(after.clauses) - len(before.clauses)):
            return self.cost(after)
        count, spent = len(after.clauses), self._price(after)
        room = max(0, min(knobs.POLICY_RULES - count, (most - spent) / (spent / count)))
        return self.cost(after) - (self.cost(before) - self.cost(after)) / added * room

    def _extended(self, policy: DecisionList) -> DecisionList:
        """With a further clause on top for each class that gains by one."""
        for label in range(max(self.loss.outputs, 2)):
            search = self._search(policy, 0, label, knobs.CAUTION)
            if search.worth.clip(min=0).sum() > self.table.column_length and (premise := search.best()):
                policy = min(policy, policy.inserted(0, ListedRule(premise, label)), key=self.cost)
        return policy

    def _revised(self, policy: DecisionList) -> DecisionList:
        """Each clause in turn is dropped, or polished as the first or the last, if that pays."""
        for clause in policy.clauses:
            rest = policy.without(clause)
            options = [policy, rest]
            is_mixed = any(each.label != clause.label for each in rest.clauses)
            for at in {0, policy.clauses.index(clause), len(rest.clauses)} if is_mixed else {0}:
                premise = self._search(rest, at, clause.label).polished(clause.premise)
                options.append(rest.inserted(at, ListedRule(premise, clause.label)))
            policy = min(options, key=self.cost)
        return policy

    def _without_weakest(self, policy: DecisionList) -> DecisionList:
        """A clause may only fill a gap that another would fill, if it were widened."""
        if len(policy.clauses) < 2:
            return policy
        rest = min((policy.without(each) for each in policy.clauses), key=self.cost)
        return min(policy, self._revised(rest), key=self.cost)

    def _factored(self, policy: DecisionList) -> DecisionList:
        """A test that several clauses repeat may be said once, as an exclusion that comes before them all."""
        options, tests = [policy], [test for each in policy.clauses for test in each.premise]
        for test in dict.fromkeys(tests):
            repeats = [other for other in tests if _shape(other) == _shape(test)]
            if len(repeats) > 1 and (opposite := self.table.opposite(test)):
                rest = (_lacking(each, repeats) for each in policy.clauses)
                options.append(policy._replace(clauses=(ListedRule((opposite,), policy.default), *rest)))
        return min(options, key=self.cost)

    def _search(self, policy: DecisionList, at: int, label: int, caution: float = 1) -> ConjunctionSearch:
        """For a clause that would come at that place."""
        labels, deciders = self.loss.labels, policy.deciders(self.table)
        change = (labels == label).astype(float) - (labels == policy.decisions(self.table))
        change[change < 0] *= caution
        worth = self.stakes * change * ((deciders < 0) | (deciders >= at))
        return ConjunctionSearch(self.table, worth, self._most_tests(label == policy.default))

    def _most_tests(self, is_for_default: bool) -> int:
        """A clause for the default only makes an exception, and long ones would patch up the others."""
        return 1 if is_for_default else self.longest


def _shape(test: ColumnTest) -> tuple[int, int, bool, bool]:
    """All but its thresholds, since each clause has placed its own by a few rows."""
    return test.column, test.mask, math.isfinite(test.low), math.isfinite(test.high)


def _lacking(clause: ListedRule, tests: list[ColumnTest]) -> ListedRule:
    """Without those tests, unless it has no others."""
    return clause._replace(
        premise=tuple(each for each in clause.premise if each not in tests) or clause.premise
    )
