"""Revises and tunes a base that `learn` made, or one like it, with the learner's own fitter and search.

Such a base is a sum, so what it says of each row is an offset, and only the changes to it are fitted.
"""

import math
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from kbshell.learning.core.flat import FlatBase
from kbshell.learning.core.overlaps import correlations
from kbshell.learning.core.rows import RowIdentity
from kbshell.learning.core.unknowns import without_blank_rule
from kbshell.learning.learner import AnyExamples
from kbshell.learning.revision.additions import Additions
from kbshell.learning.revision.choosing import Candidates, Increments, families, settled
from kbshell.learning.revision.drafts import SURPRISE
from kbshell.learning.revision.features import with_questions
from kbshell.learning.revision.policy import revised_policy
from kbshell.learning.revision.precedence import Precedence
from kbshell.learning.revision.proportions import in_proportion
from kbshell.learning.revision.sums import ClassSum, NumberSum, Sum, sum_of, without_remarks
from kbshell.learning.revision.thresholds import best_moves
from kbshell.model import TRUE, Statement, Theory, names_tested
from kbshell.progress import Monitor

MOST_ROWS = 30_000
MOST_NEW_RULES = 30
MOVING_ROUNDS = 5
MOVE = 2.0  # nats, to say where a threshold now lies
RIDGE = 0.3  # on the changes of a revision


def is_additive(theory: Theory, goal: str) -> bool:
    """Whether the goal is a sum of amounts, or of evidence in the form that `learn` gives it."""
    if theory.vocabulary[goal].kind.numeric:
        return theory.vocabulary[goal].operator == "+="
    base = FlatBase.of(without_blank_rule(theory), goal)
    return bool(
        base
        and not base.is_yes_no
        and any(rule.notes.doubt or rule.notes.support for rule in base.rules)
        and base.failing.any()
    )


@dataclass(frozen=True)
class AdditiveRevision:
    """With a `pull`, every weight moves. With none, each change must pay for itself."""

    pull: float | None = None
    grow: bool = True  # whether there may be new rules

    def __call__(self, theory: Theory, examples: AnyExamples, monitor: Monitor) -> list[Theory]:
        rows = RowIdentity(examples).ordered(np.arange(len(examples)))[:MOST_ROWS]
        plain, examples = without_blank_rule(theory), examples.take(rows)
        if not len((old := sum_of(plain, examples)).training.examples):
            return [theory]
        if (
            self.pull is None
            and isinstance(old, ClassSum)
            and (revised := revised_policy(plain, old)) is not None
        ):
            return [theory if revised is plain else revised]
        premises = [rule.premise for rule in old.rules]
        for _ in range(MOVING_ROUNDS if self.pull is None else 0):
            if monitor.should_stop() or not (moves := _paying_moves(plain, old)):
                break
            old = sum_of(plain := plain.replaced(moves), examples)
        moved = np.array([False, *(rule.premise != was for rule, was in zip(old.rules, premises))])
        count, written = len(old.features), old.weights
        while True:
            additions = Additions(plain, old, monitor, MOST_NEW_RULES if self.grow else 0)
            active, fit = self._keeping_precedence(old, additions, self._changes(old, additions))
            loss = additions.loss(old)
            turned = old.monotone[:, None] & ((old.weights + fit.weights[:count]) * old.weights < 0)
            if not turned.any():
                break
            old.silence(turned)  # they would break a `monotone`, so the rest is fitted again without them
        is_same = (old.weights == written).all() and not active[1:].any() and not moved.any()
        if is_same and old.loss_as_it_is(loss) - fit.loss < SURPRISE:
            return [theory]
        changes = fit.weights[:count]
        weights = old.weights + changes
        weights[0] = changes[0]
        changed = (
            moved
            | (old.weights != written).any(axis=1)
            | (np.abs(weights - written).max(axis=1) > 0.02 * getattr(loss, "noise", 1))
        )
        new_rules, asked = additions.written(fit.weights[count:], loss)
        plain = without_remarks(with_questions(plain, asked), [*compress(old.rules, changed[1:])])
        return [old.rewritten(plain, weights, changed, new_rules, loss)]

    def _changes(self, old: Sum, additions: Additions) -> Increments:
        """What to add to the old weights, followed by the weights of the new premises."""
        stepwise, count = additions.stepwise, len(old.features)
        active = np.vstack([old.movable, stepwise.active[1:]])
        active[0] = True
        start = np.vstack([stepwise.fit.weights[:1], 0 * old.weights[1:], stepwise.fit.weights[1:]])
        candidates = self._candidates(old, additions)
        changes = candidates.fitted(active, start)
        if self.pull is not None:
            return self._by_single_values(old, additions, changes)
        changes = candidates.selected(changes)
        if isinstance(old, NumberSum) and (scaling := in_proportion(candidates, changes, old.amounts)):
            old.rescale(scaling.factor)
            candidates, changes = replace(candidates, loss=additions.loss(old)), scaling.changes
        changes = self._by_single_values(old, additions, changes)
        if len(changes.active) > len(active):
            candidates = self._candidates(old, additions)
        movable = np.zeros(changes.active.shape)
        movable[:count] = old.weights * old.movable
        active, start, dropped = settled(candidates, changes, movable, _subjects(old, additions))
        if dropped.any():
            old.silence(old.movable & dropped[:count, None])
            candidates = replace(candidates, loss=additions.loss(old))
        return candidates.fitted(active, start)

    def _keeping_precedence(self, old: Sum, additions: Additions, changes: Increments) -> Increments:
        if not isinstance(old, ClassSum):
            return changes
        complete = np.asarray((old.features[1:] == old.covers).all(axis=0))
        candidates, subjects = self._candidates(old, additions), _subjects(old, additions)
        return Precedence(candidates, old.weights, subjects, complete).kept(changes)

    def _by_single_values(self, old: Sum, additions: Additions, changes: Increments) -> Increments:
        """Changes to several values of a category, and to `always`, may stand for a change to one other."""
        subjects, changed = _subjects(old, additions), np.asarray(changes.active.any(axis=1))
        kept = 1 if self.pull is None else len(old.features)
        crowded = [
            lines
            for lines in families(subjects)
            if changed[lines].sum() > 1 and changed[lines[lines >= kept]].any()
        ]
        if not (crowded := [lines for lines in crowded if additions.offer_values(subjects[lines[0]])]):
            return changes
        candidates = self._candidates(old, additions)
        more = (0, len(candidates.features) - len(changed)), (0, 0)
        changes = Increments(
            np.pad(changes.active, more), changes.fit._replace(weights=np.pad(changes.fit.weights, more))
        )
        for lines in crowded:
            active = changes.active.copy()
            active[lines[lines >= kept]] = False
            afresh = candidates.selected(candidates.fitted(active, changes.fit.weights))
            changes = min(changes, afresh, key=candidates.cost)
        return changes

    def _candidates(self, old: Sum, additions: Additions) -> Candidates:
        stepwise, count, loss = additions.stepwise, len(old.features), additions.loss(old)
        features = np.vstack([old.features, stepwise.table.features(additions.premises)])
        unit = getattr(loss, "noise", 1.0) ** -2
        ridges = np.r_[0.01, np.full(count - 1, (self.pull or RIDGE) * unit), additions.ridges]
        signs = np.vstack(
            [np.zeros(old.weights.shape, np.int64), stepwise.constraints.signs(additions.premises)]
        )
        allowed = np.ones(signs.shape, bool)
        allowed[1:count] = (old.movable | (~old.monotone & old.movable.any(axis=1))[:, None])[1:]
        edit = np.where(old.movable.any(axis=1), SURPRISE + math.log(count), 1e12)
        penalties = np.r_[0, edit[1:] * (self.pull is None), additions.penalties + SURPRISE / 2]
        if additions.premises:  # a new rule that repeats an old one should be a new weight for that one
            repeats = np.abs(correlations(features)[count:, :count]).max(axis=1) > 0.9
            penalties[count:][repeats] += 2 * SURPRISE
        kept = 1 if self.pull is None else count
        return Candidates(
            loss, features, ridges, signs, allowed, penalties, stepwise.penalty.rates.per_class, kept
        )


def _subjects(old: Sum, additions: Additions) -> list[frozenset[str] | None]:
    """The names that each candidate tests."""
    table, coding = additions.stepwise.table, additions.coding
    premises = [rule.premise or TRUE for rule in old.rules] + [
        coding.condition(table, each) for each in additions.premises
    ]
    return [None, *(frozenset(names_tested(each)) for each in premises)]


def _paying_moves(theory: Theory, old: Sum) -> dict[int, list[Statement]]:
    """Rules with a threshold moved. Two on the same names might mend the same fault, so one must wait."""
    fit, training = old.refitted(), old.training
    weights, penalty = (old.weights + fit.weights)[1:], SURPRISE + math.log(len(old.features)) + MOVE
    moves: dict[int, list[Statement]] = {}
    touched: set[str] = set()
    for gain, was, now in best_moves(
        theory, old.rules, weights, training.examples.inputs, training.loss, fit.scores
    ):
        if gain > penalty and touched.isdisjoint(names := names_tested(was.premise)):
            counts = now.notes._replace(support=was.notes.support, validity=was.notes.validity)
            moves[was.id] = [replace(now, notes=counts)]  # which are counted again with its new weight
            touched.update(names)
    return moves
