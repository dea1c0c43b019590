"""Revises a base that is a crisp policy by its mistakes, as `learn` finds one.

Log loss would reward patches that hold beliefs down where clauses meet, even if no decision had changed.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.learning.core import knobs
from kbshell.learning.core.coding import CodedTable, Degrees
from kbshell.learning.core.fitter import Design
from kbshell.learning.core.flat import Premises
from kbshell.learning.core.losses import ClassLoss, favoured
from kbshell.learning.core.omnibus import MOST_ROWS
from kbshell.learning.core.policies import DecisionList, ListedRule, error_rate, mistakes_length
from kbshell.learning.core.policy_base import MOST_LACKING, decisions_of, decisive_weights, errs_at_random
from kbshell.learning.core.premises import ColumnTest, Premise, narrowed
from kbshell.learning.revision.additions import LONGEST, NewRules
from kbshell.learning.revision.decision_lists import ListEditor, column_test, list_like
from kbshell.learning.revision.drafts import SURPRISE
from kbshell.learning.revision.features import with_questions
from kbshell.learning.revision.precedence import DRAWS, GRADED, favouring_rare, one_of_each
from kbshell.learning.revision.sums import ClassSum, without_remarks
from kbshell.model import TRUE, Condition, Fuzzy, Statement, Theory, all_of, atoms, conjuncts

FAITHFUL = 0.98  # the least share of the rows in which a list must decide as the base does
UNSEEN = 0.05  # what a case that the rows lack counts for at first, beside a row
RIDGE = 0.1


def revised_policy(theory: Theory, old: ClassSum) -> Theory | None:
    """None unless the base is a policy, and a few edits leave it only clerical errors in these rows."""
    is_crisp = not any(isinstance(atom, Fuzzy) for rule in old.rules for atom in atoms(rule.premise or TRUE))
    is_small = len(old.rules) <= knobs.POLICY_RULES and old.training.loss.outputs <= knobs.POLICY_OUTCOMES
    return _PolicyRevision(theory, old).result() if is_crisp and is_small else None


class _PolicyRevision:
    def __init__(self, theory: Theory, old: ClassSum) -> None:
        self.theory, self.old, self.writer = theory, old, NewRules(theory, old.training)
        loss = old.training.loss
        assert isinstance(loss, ClassLoss)
        self.weights = old.weights.copy()
        self.weights[0] = loss.offset[:, 0] - old.weights.T @ old.features[:, 0]
        self.loss = replace(loss, offset=np.zeros((loss.outputs, 1), np.float32)).as_recorded()
        written = [conjuncts(rule.premise or TRUE) for rule in old.rules]
        tests = self._tests_of([*dict.fromkeys(part for parts in written for part in parts)])
        self.wordings = [{tests[part]: part for part in parts} for parts in written]  # by rule and test
        self.premises = [_joined(tests[part] for part in parts) for parts in written]

    def _tests_of(self, parts: list[Condition]) -> dict[Condition, ColumnTest | None]:
        coding, table = self.writer.coding, self.writer.table
        degrees = Premises.of(self.theory, parts, self.old.examples.inputs).hiding()
        return {
            part: column_test(self.theory, part, each == 1, coding, table)
            for part, each in zip(parts, degrees)
        }

    def result(self) -> Theory | None:
        if not all(self.premises) or not len(rows := self._complete(self.premises)):
            return None
        cases = self._with_unseen_cases(rows, self.premises)
        labels = favoured(self.weights.T)
        rules = [ListedRule(premise, int(labels[1 + at]), at) for at, premise in enumerate(self.premises)]
        if not (before := list_like(rules, cases, decisions := self._old_decisions(cases))):
            return None
        if (before.decisions(cases) == decisions)[: len(rows)].mean() < FAITHFUL:
            return None
        after = self._edited(before)
        weights = self._weights_for(before, after) if after else None
        return None if after is None or weights is None else self._written(after, weights)

    def _old_decisions(self, cases: CodedTable) -> Ints:
        return favoured(self.weights.T @ cases.features([(), *self.premises]) + self.loss.offset)

    def _complete(self, premises: list[Premise]) -> Ints:
        """Only a row with all the answers can show what the policy is."""
        table, lacking = self.writer.table, np.zeros(self.writer.table.rows, bool)
        for column in {test.column for premise in premises for test in premise} & table.gaps.keys():
            lacking |= table.gaps[column]
        return np.flatnonzero(~lacking)

    def _with_unseen_cases(self, rows: Ints, premises: list[Premise]) -> CodedTable:
        """The rows, followed by cases whose cells come from different rows."""
        table, random, columns = self.writer.table, np.random.default_rng(0), []
        for at, column in enumerate(table.columns):
            tests = {test for premise in premises for test in premise if test.column == at}
            keys = np.array([table.cover(()), *map(table.degrees, tests)])
            columns.append(column.take(np.r_[rows, favouring_rare(rows, keys, 0.75, random)]))
        return CodedTable(columns, table.bins, len(rows) + DRAWS)

    def _edited(self, before: DecisionList) -> DecisionList | None:
        """The list with the edits that pay, if its mistakes then look like clerical errors."""
        policy, fixed = before, np.array([rule.notes.fixed for rule in self.old.rules])
        for _ in range(2 * knobs.POLICY_RULES):
            rows = self._complete([*self.premises, *(each.premise for each in policy.clauses)])
            table, loss = self.writer.table.take(rows), self.loss.take(rows)
            rate = min(error_rate(loss, policy.decisions(table)), knobs.POLICY_ERRORS)
            editor = ListEditor(table, loss, LONGEST, rate, before, fixed)
            if (better := editor.edited(policy)) == policy:
                policy = editor.with_unshown_values_kept(policy)
                return policy if rate < knobs.POLICY_ERRORS and self._is_whole_story(policy, rows) else None
            policy = better
        return None

    def _is_whole_story(self, policy: DecisionList, rows: Ints) -> bool:
        table, some = self.writer.table, rows[:MOST_ROWS]
        decisions = policy.decisions(table)
        return (
            len(rows) >= (1 - MOST_LACKING) * table.rows
            and all(self.writer.constraints.allow(each.premise) for each in policy.clauses)
            and errs_at_random(table.take(some), self.loss.take(some), decisions[some])
            and not any(_gaps_decide(gaps, self.loss, decisions) for gaps in table.gaps.values())
        )

    def _weights_for(self, before: DecisionList, after: DecisionList) -> Floats | None:
        """For `always` and each clause: weights that decide as the list does, with few old ones changed."""
        rows = self._complete(tested := [*self.premises, *(each.premise for each in after.clauses)])
        cases, real = self._with_unseen_cases(rows, tested), self.loss.take(rows)
        premises, active, _ = after.as_weights(cases, real.outputs)
        lines = [0, *(-1 if each.origin is None else 1 + each.origin for each in after.clauses)]
        old = np.vstack([self.weights, np.zeros(real.outputs)])[lines]
        features, decisions, was = cases.features(premises), after.decisions(cases), before.decisions(cases)
        # One case stands for all in which the same clauses hold. Where the weights never followed the
        # list, they need not begin to.
        binding = np.isin(np.arange(cases.rows), one_of_each(features))
        binding &= (was == self._old_decisions(cases)) | (was != decisions)
        weighing = _Weighing(real, features, old, self.writer.constraints.signs(premises), decisions, binding)
        actives = ((active | (old != 0)) & free[:, None] for free in self._freedoms(before, after))
        options = [*filter(None, map(weighing.fitted, actives))]
        least = min((each.misfit for each in options), default=-math.inf)
        is_plain = mistakes_length(real, decisions[: len(rows)]) < GRADED * least + SURPRISE
        return min(options, key=lambda each: (each.departures, each.cost)).weights if is_plain else None

    def _freedoms(self, before: DecisionList, after: DecisionList) -> Iterator[Bools]:
        """Which weights may move: those of new clauses, then those that overrule an edited one, then all."""
        clauses = after.clauses
        is_new = np.array([False, *(each.origin is None for each in clauses)])
        movable = [
            True,
            *(each.origin is None or self.old.movable[1 + each.origin].any() for each in clauses),
        ]
        edited = [at for at, each in enumerate(clauses) if each not in before.clauses]
        overrules = [
            any(at < later and each.label != clauses[later].label for later in edited)
            for at, each in enumerate(clauses)
        ]
        yield is_new
        if any(overrules):
            yield is_new | np.array([False, *overrules]) & movable
        yield np.array(movable)

    def _written(self, policy: DecisionList, weights: Floats) -> Theory:
        edits: dict[int, list[Statement]] = {}
        kept, is_edited = 0 * self.weights, np.zeros(len(self.weights), bool)
        for clause, own in zip(policy.clauses, weights[1:]):
            if (at := clause.origin) is not None:
                kept[1 + at], is_edited[1 + at] = own, clause.premise != self.premises[at]
                if is_edited[1 + at]:
                    rule = self.old.rules[at]
                    edits[rule.id] = [replace(rule, premise=self._worded(at, clause.premise))]
        kept[0] = weights[0] - self.weights[0]
        changed = is_edited | (kept != self.old.weights).any(axis=1)
        is_new = [each.origin is None for each in policy.clauses]
        if not changed.any() and not any(is_new):
            return self.theory
        premises = [each.premise for each in policy.clauses]
        new_rules = self.writer.rules([*compress(premises, is_new)], weights[1:][is_new], self.loss)
        theory = with_questions(self.theory.replaced(edits), self.writer.questions(premises))
        theory = without_remarks(theory, [*compress(self.old.rules, changed[1:])])
        return ClassSum(theory, self.old.examples).rewritten(theory, kept, changed, new_rules, self.loss)

    def _worded(self, line: int, premise: Premise) -> Condition:
        """Tests that stay keep their words and their order."""
        old = {test: part for test, part in self.wordings[line].items() if test}
        places = {test.column: place for place, test in enumerate(old)}
        tests = sorted(premise, key=lambda test: places.get(test.column, len(old)))
        return all_of(
            old.get(test) or self.writer.coding.condition(self.writer.table, (test,)) for test in tests
        )


def _joined(tests: Iterable[ColumnTest | None]) -> Premise:
    """The empty premise if one of the tests is lacking, or two cannot be merged."""
    premise: Premise | None = ()
    for test in tests:
        premise = narrowed(premise, test) if test and premise is not None else None
    return premise or ()


def _gaps_decide(gaps: Bools, loss: ClassLoss, decisions: Ints) -> bool:
    """Whether the rows that lack an answer go their own way, which no clause of a list can say."""
    classes, lacking = max(loss.outputs, 2), loss.take(np.flatnonzero(gaps))
    own, every = (np.bincount(each.labels, each.weights, classes) + 0.5 for each in (lacking, loss))
    is_telling = own @ np.log(own / own.sum() * every.sum() / every) > SURPRISE + classes
    return bool(is_telling and error_rate(lacking, decisions[gaps]) > knobs.POLICY_ERRORS)


class _Option(NamedTuple):
    weights: Floats
    departures: int  # binding cases that they decide otherwise than the list
    misfit: float
    cost: float  # with the price of the changes


class _Weighing(NamedTuple):
    """Arrays over cases begin with the `real` rows."""

    real: ClassLoss
    features: Degrees
    old: Floats
    signs: Ints
    decisions: Ints
    binding: Bools

    def fitted(self, active: Bools) -> _Option | None:
        """With only the `active` weights changed, unless that breaks a monotone demand."""
        real, features, old, signs, decisions, binding = self
        rows, free, changes = len(real.labels), active.any(axis=1), 0 * old
        loss = ClassLoss(
            np.r_[real.labels, decisions[rows:]],
            np.r_[real.weights, UNSEEN * binding[rows:]].astype(np.float32),
            (real.offset + old.T @ features).astype(np.float32),
        )
        if free.any():
            design = Design(features, active, np.full(len(old), RIDGE))
            changes = decisive_weights(loss, design, changes, signs * (old == 0), decisions)
        if ((old + changes) * signs < 0)[free].any():
            return None
        scores = (changes.T @ features).astype(np.float32)
        departures = int((decisions_of(loss, scores) != decisions)[binding].sum())
        misfit = float(loss.at(scores)[0][:rows].sum())
        return _Option(
            old + changes, departures, misfit, misfit + (SURPRISE + math.log(len(old))) * free.sum()
        )
