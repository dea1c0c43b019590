"""Keeps a crisp policy's decisions in the rare cases where its clauses meet.

Weights add up, so the likeliest ones give up those few cases to hold beliefs down in all the others.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.learning.core import knobs
from kbshell.learning.core.coding import Degrees
from kbshell.learning.core.fitter import Fit, evaluate
from kbshell.learning.core.losses import ClassLoss, class_beliefs, favoured
from kbshell.learning.core.policies import error_rate, mistakes_length
from kbshell.learning.core.policy_base import MOST_REFITS
from kbshell.learning.revision.choosing import Candidates, Increments
from kbshell.learning.revision.drafts import SURPRISE

GRADED = 1.15  # times the log loss: if a list of the mistakes is longer, the beliefs say more than a policy
CLEAR_CUT = 0.75  # the least share of the rows with the same rules that must bear a decision out
OLD_VOTE, BROAD_VOTE = 0.75, 1.25  # beside those of the rows, so that one clerical error settles nothing
STEPS = 4  # in which the degrees of a gradual rule are told apart
DRAWS = 2000  # of cases that the rows may lack
REPEALED = 5  # rows that overturn the old base with no new rule, so that it is no guide to other cases


@dataclass(frozen=True)
class Precedence:
    """The old policy, as the first lines of some candidates."""

    candidates: Candidates
    old: Floats  # its weights
    subjects: Sequence[frozenset[str] | None]  # the names that each candidate tests
    complete: Bools  # the rows in which no old premise is undetermined

    def kept(self, changes: Increments) -> Increments:
        """The changes, fitted again if they overturn a decision that the rows bear out or say nothing of."""
        plain, count = self.candidates, len(self.old)
        if not (count <= 1 + knobs.POLICY_RULES and self.complete.any() and self._is_policy(changes.fit)):
            return changes
        in_base = changes.active.any(axis=1) | (np.arange(len(changes.active)) < count)
        features, loss = self._with_unseen_cases(in_base)
        # No further rule may come in, since it would be a mere patch.
        wide = replace(
            plain, loss=loss, features=features, penalties=np.where(in_base, plain.penalties, 1e12)
        )
        start = changes._replace(fit=evaluate(loss, wide.design(changes.active), changes.fit.weights))
        borne = self._borne(loss, features[:count], features[count:][in_base[count:]])
        if not (borne & (class_beliefs(start.fit.expected).argmax(axis=0) != loss.labels)).any():
            return changes
        active, fit = _decisive(wide, start, loss, borne)
        return Increments(active, evaluate(plain.loss, plain.design(active), fit.weights))

    def _is_policy(self, fit: Fit) -> bool:
        if not isinstance(loss := self.candidates.loss, ClassLoss):
            return False
        decisions = class_beliefs(fit.expected).argmax(axis=0)
        is_plain = mistakes_length(loss, decisions) < GRADED * fit.misfit + SURPRISE
        return is_plain and error_rate(loss, decisions) <= knobs.POLICY_ERRORS

    def _with_unseen_cases(self, in_base: Bools) -> tuple[Degrees, ClassLoss]:
        """The rows, followed by cases put together from them, with the old decisions and no weight."""
        features, loss = self.candidates.features, self.candidates.loss
        assert isinstance(loss, ClassLoss)
        rows, random = np.flatnonzero(self.complete), np.random.default_rng(0)
        drawn = np.repeat(features[:, rows[:1]], DRAWS, axis=1)
        for lines in _linked(self.subjects, np.flatnonzero(in_base)):
            drawn[lines] = features[lines][:, favouring_rare(rows, features[lines], 0.5, random)]
        drawn = drawn[:, one_of_each(drawn[in_base])]
        offset = loss.offset[:, :1] + self.old.T @ (drawn - features[:, :1])[: len(self.old)]
        decisions = favoured(offset)
        return np.hstack([features, drawn]), ClassLoss(
            np.r_[loss.labels, decisions],
            np.pad(loss.weights, (0, len(decisions))),
            np.hstack([loss.offset, offset], dtype=np.float32),
        )

    def _borne(self, loss: ClassLoss, old: Degrees, new: Degrees) -> Bools:
        """The cases whose class the rows with the same rules bear out, be it old or due to a new rule."""
        is_row = np.arange(len(loss.labels)) < len(self.complete)
        complete = np.r_[self.complete, np.ones(np.count_nonzero(~is_row), bool)]
        was, classes = _old_beliefs(loss).argmax(axis=0), np.eye(max(loss.outputs, 2))
        votes = classes[loss.labels] * (complete * loss.weights / loss.weights[is_row].mean())[:, None]
        # What the new rules make of an old decision at large is a guide where few rows have the same rules.
        broad = (_tallies(np.vstack([was, new]), votes) + BROAD_VOTE * classes[was]).argmax(axis=1)
        own = _tallies(np.vstack([old, new]), votes)
        due = (own + OLD_VOTE * classes[was] + BROAD_VOTE * classes[broad]).argmax(axis=1)
        is_clear = own[np.arange(len(due)), due] >= CLEAR_CUT * own.sum(axis=1) - OLD_VOTE
        follows, overturned = complete & is_clear & (due == loss.labels), (due != was) & ~new.any(axis=0)
        return np.asarray(follows & ~overturned & (is_row | ((follows & overturned).sum() < REPEALED)))


def _decisive(candidates: Candidates, changes: Increments, loss: ClassLoss, borne: Bools) -> Increments:
    """The `borne` cases count ever more while they are in doubt, until it pays to change what they need."""
    own, before = (loss.labels, np.arange(len(borne))), _old_beliefs(loss)
    # Where the old base was only just right, little more is asked.
    needed = np.minimum(np.where(before.argmax(axis=0) == loss.labels, 0.9 * before[own], 1), knobs.SURE)
    attempts: list[tuple[int, Increments]] = []
    for _ in range(MOST_REFITS + 1):
        beliefs = class_beliefs(changes.fit.expected)
        wrong = borne & (beliefs.argmax(axis=0) != loss.labels)
        if not (unsure := wrong | borne & (beliefs[own] < needed)).any():
            return changes
        attempts.append((int(wrong.sum()), changes))
        loss = replace(loss, weights=np.where(unsure, np.maximum(2 * loss.weights, 0.5), loss.weights))
        stressed = replace(candidates, loss=loss)
        changes = stressed.selected(stressed.fitted(changes.active, changes.fit.weights))
    return min(attempts, key=lambda each: each[0])[1]


def _linked(subjects: Sequence[frozenset[str] | None], lines: Iterable[int]) -> list[list[int]]:
    """The lines in sets that share no name, so that any of one may hold with any of another."""
    sets: dict[frozenset[str], list[int]] = {}
    for line in lines:
        if names := subjects[line]:
            met = [each for each in sets if each & names]
            together = [line, *(other for each in met for other in sets.pop(each))]
            sets[names.union(*met)] = together
    return [*sets.values()]


def favouring_rare(rows: Ints, keys: np.ndarray, power: float, random: np.random.Generator) -> Ints:
    """A draw from the rows in which rare clauses meet often enough. At `power` 1, all keys are as likely."""
    groups = _groups(keys[:, rows])
    chances = np.bincount(groups)[groups] ** -power
    return random.choice(rows, DRAWS, p=chances / chances.sum())


def one_of_each(keys: np.ndarray) -> Ints:
    """The first of the columns that have the same keys."""
    return np.unique(_groups(keys), return_index=True)[1]


def _groups(keys: np.ndarray) -> Ints:
    """By column, a number that those with the same keys share."""
    groups = np.zeros(keys.shape[1], np.int64)
    for line in np.rint(keys * STEPS).astype(np.int64):
        groups = np.unique(groups * (line.max() + 1) + line, return_inverse=True)[1]
    return groups


def _tallies(keys: np.ndarray, votes: Floats) -> Floats:
    """By case and class, the votes of all the cases that have the same keys."""
    groups = _groups(keys)
    return np.stack([np.bincount(groups, each)[groups] for each in votes.T], axis=1)


def _old_beliefs(loss: ClassLoss) -> Degrees:
    return class_beliefs(loss.at(np.zeros_like(loss.truth))[1])
