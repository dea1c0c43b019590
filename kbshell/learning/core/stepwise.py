"""Decides how long a base grows, and under which penalty.

It begins under the strict penalty. If a few rules pass and they are beyond doubt, the concept is crisp and
has been found; and so it has, if a policy explains the rows better. Otherwise weaker effects are likely too,
and it goes on under the lenient penalty.
"""

import math
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from itertools import compress
from typing import Self

import numpy as np

from kbshell.learning.core import knobs
from kbshell.learning.core.coding import CodedTable
from kbshell.learning.core.fitter import calibration_slope
from kbshell.learning.core.growing import EXACT
from kbshell.learning.core.losses import Loss
from kbshell.learning.core.omnibus import are_idle, has_diffuse_signal
from kbshell.learning.core.policy_base import PolicyBase
from kbshell.learning.core.simplifying import (
    disjoint,
    joined,
    segmented,
    with_closed_ranges,
    without_riders,
    without_take_backs,
)

MOST_ROUNDS = 30  # under each penalty
TINY = 3  # so few rules are grown again from nothing, since one conjunction may say it all
FEW_ROWS = 400  # in which a few rules often seem to be the whole story, and seldom are


class Stepwise(PolicyBase):
    """A growing base that chooses its own rounds."""

    _short: "Stepwise | None" = None  # the strict base, if it was short

    def rounds(self) -> Iterator[None]:
        """Improve the base until that no longer pays, with a pause after each round."""
        if not self.table.columns or not self.constraints.rules:
            return
        if self.policy and self._try_policy():
            return
        yield from self._first_rounds() if self.penalty.strict else self._further_rounds()
        if not self.policy:
            self._try_joining()

    def _first_rounds(self) -> Iterator[None]:
        yield from self._main_effects(knobs.LONE_ROUNDS)
        yield from self._converge(impatient=not self.constraints.strict)
        if self._try_policy():
            return
        if 2 <= self.size <= TINY and self._worth.min() >= knobs.CLEAR:
            yield from self._try_afresh()
        self._gauge_noise()
        # Where little is left to explain, weak rules do little harm, and may show that nothing is.
        if self._is_short() and self.penalty.unexplained < knobs.QUIET:
            settled = self._is_solved()
        elif self.size:
            settled = self._is_crisp(knobs.CLEAR)
        else:
            settled = not has_diffuse_signal(self.table, self.loss.residuals(self.fit.expected))
        if settled or self.constraints.strict:
            return
        strict = copy(self)
        if 0 < self.size <= knobs.FEW_RULES and np.median(self._worth) >= knobs.CLEAR / 2:
            self._short = strict
        self.penalty = replace(self.penalty, strict=False)
        yield from self._main_effects(knobs.LONE_ROUNDS - 1)
        yield from self._converge()
        self._reconsider_policy(strict)

    def _main_effects(self, most: int) -> Iterator[None]:
        """Lone tests go first, so that a joint premise is credited only with what they cannot say."""
        for _ in range(most):
            saved = self._round(longest=1) + self._sharpen()
            yield
            if saved < knobs.CONVERGED:
                return

    def _try_afresh(self) -> Iterator[None]:
        """Rules that prop each other up leave no single move that pays, so a short base is grown again."""
        trial = copy(self)
        trial._adopt([()], self.active[:1], self.fit.weights[:1] / 2)
        yield from trial._converge(impatient=True, thorough=False)
        trial.loss, trial.penalty = self.loss, self.penalty
        if trial.size and trial._cost() < self._cost() - 1:
            vars(self).update(vars(trial))

    def _try_joining(self) -> None:
        """Two lone rules with great weights can mimic `A and B`, until other rules outweigh one of them."""
        for output in range(
            0 if self.penalty.is_number or self.constraints.conditions < 2 else self.loss.outputs
        ):
            for premises, active, weights in joined(
                self.table, self.premises, self.active, self.fit.weights, output
            ):
                if self.constraints.allow(premises[-1]):
                    trial = copy(self)
                    trial._adopt(premises, active, weights)
                    if trial._cost() < self._cost() and trial.size <= self.constraints.rules:
                        vars(self).update(vars(trial))
                        break

    def _further_rounds(self) -> Iterator[None]:
        """With more rows, the strict base may turn out to be the whole story after all."""
        if short := self._short:
            short.turn_to(self.table, self.loss)
            yield from short._converge(knobs.FURTHER_ROUNDS)
            if short.size and short._is_crisp(knobs.CLEAR * 2 / 3):
                vars(self).update(vars(short))
                return
        yield from self._converge(knobs.FURTHER_ROUNDS)

    def calibrate(self, table: CodedTable, loss: Loss) -> None:
        """Let unseen rows set the ridge: it eases if they would have all the weights grow.

        The strict base stays in the running only if it does about as well on them.
        """
        if (
            self._short
            and self._short._misfit(table, self.scaled_alike(loss))
            > self._misfit(table, self.scaled_alike(loss)) + 1
        ):
            self._short = None
        if not self.penalty.is_number:
            slope = calibration_slope(loss, table.features(self.premises), self.fit.weights)
            self.penalty = replace(
                self.penalty, caution=math.exp(-knobs.CALIBRATION * np.clip(slope, -0.5, 0.5))
            )

    def finished(self) -> Self:
        """A copy whose rules have their final form and exact weights. This one may yet go on."""
        final = copy(self)
        if self.policy:
            return final
        final._gauge_noise()
        final._drop_idle_columns()
        plain = without_riders(self.table, self.loss, final.premises, final.active, final.fit.weights)
        if plain[0] != final.premises:
            final._adopt(*plain)
        premises, weights = without_take_backs(self.table, final.premises, final.fit.weights)
        premises, weights = disjoint(self.table, premises, weights)
        premises, weights = segmented(
            [with_closed_ranges(self.table, each) for each in premises], weights, self.constraints.rules
        )
        final._adopt(
            premises, final.active if self.loss.outputs > 1 else np.ones(weights.shape, bool), weights, EXACT
        )
        final._prune(kept=self.premises)
        return final

    def _drop_idle_columns(self) -> None:
        """The lenient penalty bets that weak effects are real. It has lost if their columns tell nothing."""
        kept = np.array([all(test.column in self._proven for test in each) for each in self.premises])
        has_power = self.loss.outputs == 1 and (
            self.penalty.is_number or self.fit.misfit > knobs.TELLING_LOSS
        )
        if self.penalty.strict or not has_power or kept.all() or kept.sum() < 2:
            return
        trial, others = copy(self), set(range(len(self.table.columns))) - self._proven
        trial._adopt([*compress(self.premises, kept)], self.active[kept], self.fit.weights[kept])
        given, expected = self.table.features(trial.premises), trial.fit.expected
        (residuals,), (curvatures,) = self.loss.residuals(expected), self.loss.curvatures(expected, 0)
        if are_idle(self.table, others, given, residuals, curvatures):
            vars(self).update(vars(trial))

    def _converge(
        self, most: int = MOST_ROUNDS, impatient: bool = False, thorough: bool = True
    ) -> Iterator[None]:
        """Under the strict penalty, a last wide search looks for what the others missed."""
        breadth = 1.0
        for _ in range(most):
            saved = self._round(self.constraints.conditions, breadth)
            self._undo_take_backs()
            if saved < 10 * knobs.CONVERGED:
                saved += self._sharpen()
            yield
            if impatient and self._is_diffuse():
                return
            if self._has_converged(saved) and self.turn > 1:
                if breadth > 1 or not (thorough and self._merits_wide_search()):
                    return
                breadth = 2.5

    def _undo_take_backs(self) -> None:
        """Between rounds, so that the next can drop a rule which has nothing left to say."""
        premises, weights = without_take_backs(self.table, self.premises, self.fit.weights)
        if premises != self.premises:
            self._adopt(premises, np.ones(weights.shape, bool), weights)

    def _merits_wide_search(self) -> bool:
        """The lenient rounds will search anyway, and for a number they nearly always follow."""
        if not self.penalty.strict or self.size > knobs.FEW_RULES:
            return False
        is_last = self.constraints.strict or not self.size or self._is_crisp(knobs.CLEAR)
        return is_last or not self.penalty.is_number or len(self.table.columns) > knobs.HALVES

    def _has_converged(self, saved: float) -> bool:
        if self.penalty.is_number:  # a share of a small error is less worth a round
            saved *= 2 * math.sqrt(self.penalty.unexplained)
        # Each of many classes has weights to adjust, so some gain is always left.
        return saved < knobs.CONVERGED * (2 if self.penalty.strict else 2.5 if self.loss.outputs > 1 else 1)

    def _is_short(self) -> bool:
        return TINY < self.size <= knobs.FEW_RULES + 4

    def _is_diffuse(self) -> bool:
        return (self._worth < knobs.CLEAR).sum() >= 10 or self.size > 2 * knobs.FEW_RULES

    def _is_solved(self) -> bool:
        return self.penalty.unexplained < knobs.SOLVED and not self._is_diffuse()

    def _is_crisp(self, worth: float) -> bool:
        doubt = 1.7 if self.penalty.unexplained < knobs.QUIET or self.table.rows < FEW_ROWS else 1
        doubt *= 3 if self.penalty.is_number else 1  # an amount is seldom the work of a few causes alone
        clear = np.quantile(self._worth, 0.3) >= worth * doubt
        return self._is_solved() or bool(self.size <= knobs.FEW_RULES and clear)
