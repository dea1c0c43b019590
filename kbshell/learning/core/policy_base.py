"""Decides whether a crisp policy takes the place of a growing base, and gives its clauses weights."""

import math
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.learning.core import knobs
from kbshell.learning.core.coding import CodedTable, Degrees
from kbshell.learning.core.fitter import Design, evaluate, refit_with_signs
from kbshell.learning.core.growing import GrowingBase
from kbshell.learning.core.losses import ClassLoss, class_beliefs
from kbshell.learning.core.omnibus import has_diffuse_signal
from kbshell.learning.core.policies import DecisionList, ListSearch, error_rate, mistakes_length
from kbshell.learning.core.premises import ColumnTest, Form

MOST_LACKING = 0.6  # the share of the rows that may be left out for their gaps
FEW_MISTAKES = 3  # in which no pattern could show
MOST_REFITS, TOLERANCE = 8, 0.1


class PolicyBase(GrowingBase):
    """A growing base that may turn out to be a policy."""

    policy: DecisionList | None = None  # the list that the rules stand for, if they do
    _is_no_policy = False  # by so far that a few more rows will not change it

    def _try_policy(self, known_rate: float = 1) -> bool:
        """Take a policy for the base, if that and a list of its mistakes describe the rows more briefly.

        Other rules may have shown that at most the `known_rate` of the rows are errors.
        """
        if not self._may_be_policy():
            return False
        assert isinstance(self.loss, ClassLoss)
        loss, start, self.policy = self._on_complete_rows(self.loss.as_recorded()), self.policy, None
        decisions = decisions_of(loss, self.fit.scores)
        own_rate, misfit = error_rate(loss, decisions), self._misfit(self.table, loss)
        # Where graded beliefs say far more than a mere list of the mistakes would, the search is spared. That
        # shows nothing if the rules are far from done, or if class weights have moved the border on purpose.
        can_tell = own_rate <= knobs.POLICY_ERRORS and np.ptp(loss.log_shifts) < 1
        is_graded = can_tell and mistakes_length(loss, decisions) > misfit + knobs.HEAD_START
        if (rate := min(own_rate, known_rate)) > knobs.POLICY_ERRORS or is_graded:
            return False
        is_evident = rate < knobs.RARE_ERRORS or self.table.rows >= knobs.EVIDENT_ROWS
        budget = math.inf if start else misfit + self._length() * (1 + knobs.PLAINER * is_evident)
        policy = ListSearch(self.table, loss, self.constraints.conditions, rate).best(start, budget)
        self._is_no_policy = policy is None
        trial = self._as_policy(policy, loss) if policy else None
        if trial and mistakes_length(loss, decisions_of(loss, trial.fit.scores)) + trial._length() < budget:
            vars(self).update(vars(trial))
        return self.policy is not None

    def _reconsider_policy(self, strict: Self) -> None:
        """If lenient rules leave far fewer mistakes than the `strict` ones, those were not noise."""
        if isinstance(loss := self.loss, ClassLoss) and strict._may_be_policy():
            rate, before = (error_rate(loss, decisions_of(loss, each.fit.scores)) for each in (self, strict))
            if 4 * rate < min(before, knobs.POLICY_ERRORS) and strict._try_policy(rate):
                vars(self).update(vars(strict))

    def _on_complete_rows(self, loss: ClassLoss) -> ClassLoss:
        """A row that lacks an answer cannot show what the policy is, unless the gap is part of that.

        It is part of it if a rule tests it, and such rows are decided about as well as the complete ones.
        """
        table, tests = self.table, [test for premise in self.premises for test in premise]
        gaps = {test.column: table.gaps[test.column] for test in tests if test.column in table.gaps}
        count = sum(gaps.values(), np.zeros(table.rows, int))
        wrong, lacking = decisions_of(loss, self.fit.scores) != loss.labels, np.zeros(table.rows, bool)
        usual = (wrong[count == 0].sum() + 1) / ((count == 0).sum() + 2)
        for column, rows in gaps.items():
            own = wrong[rows & (count == 1)]
            is_worse = own.sum() > usual * len(own) + 3 * math.sqrt(usual * len(own)) + 1
            if is_worse or ColumnTest(column, Form.UNKNOWN) not in tests:
                lacking |= rows
        return loss if lacking.mean() > MOST_LACKING else replace(loss, weights=loss.weights * ~lacking)

    def _may_be_policy(self) -> bool:
        loss = self.loss
        is_alone = isinstance(loss, ClassLoss) and loss.offset.shape[1] == 1  # and not added to other rules
        is_allowed = self.constraints.conditions > 1 and loss.outputs <= knobs.POLICY_OUTCOMES
        return is_alone and is_allowed and self.size > 0 and not self._is_no_policy

    def _as_policy(self, policy: DecisionList, loss: ClassLoss) -> Self | None:
        """A base that decides as the list does, unless that breaks a limit or is not the whole story."""
        table, limits, decisions = self.table, self.constraints, policy.decisions(self.table)
        premises, active, weights = policy.as_weights(table, loss.outputs)
        fits = 1 < len({*premises}) == len(premises) <= 1 + limits.rules and all(map(limits.allow, premises))
        if not fits or not errs_at_random(table, loss, decisions):
            return None
        design = Design(table.features(premises), active, self._ridges(premises, active, weights))
        weights = decisive_weights(loss, design, weights, limits.signs(premises), decisions)
        active[1:] &= weights[1:] != 0  # a monotone demand may have struck some out
        trial = copy(self)
        trial._keep(premises, active, evaluate(self.loss, design, weights))
        trial.policy = policy
        return trial


def decisive_weights(loss: ClassLoss, design: Design, start: Floats, signs: Ints, decisions: Ints) -> Floats:
    """Weights that decide as a list does. The likeliest would give up the few rows where clauses meet."""
    follows, weights = (loss.labels == decisions) & (loss.weights > 0), start
    for _ in range(MOST_REFITS):
        fit = refit_with_signs(loss, design, weights, signs, TOLERANCE)[1]
        weights, beliefs = fit.weights, class_beliefs(fit.expected)[decisions, np.arange(len(decisions))]
        if not (unsure := follows & (beliefs < knobs.SURE)).any():
            break
        loss = replace(loss, weights=loss.weights * (1 + unsure).astype(np.float32))
    return weights


def errs_at_random(table: CodedTable, loss: ClassLoss, decisions: Ints) -> bool:
    """Whether the columns fail to foretell the mistakes, of which each decision may have its own rate."""
    counts = loss.weights > 0
    mistakes = (decisions != loss.labels) & counts
    rates = ((np.bincount(decisions, mistakes) + 1) / (np.bincount(decisions, counts) + 2))[decisions]
    residuals = counts * (mistakes - rates) / np.sqrt(rates * (1 - rates))
    return mistakes.sum() < FEW_MISTAKES or not has_diffuse_signal(table, residuals[None].astype(np.float32))


def decisions_of(loss: ClassLoss, scores: Degrees) -> Ints:
    return np.asarray(class_beliefs(loss.at(scores)[1]).argmax(axis=0))
