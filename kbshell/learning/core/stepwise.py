"""Grows a base round by round: propose premises, select among them and the old ones, refit every weight.

It begins under the strict penalty. If a few rules pass and they are beyond doubt, the concept is crisp and
has been found. Otherwise weaker effects are likely too, and it goes on under the lenient penalty.
"""

import math
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import compress
from typing import Self

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.learning.core import knobs
from kbshell.learning.core.coding import CodedTable, Degrees
from kbshell.learning.core.constraints import Constraints
from kbshell.learning.core.fitter import (
    Design,
    Fit,
    calibration_slope,
    descend,
    evaluate,
    gradient,
    hessians,
    refit_with_signs,
    stiffness,
)
from kbshell.learning.core.losses import Loss, NumberLoss
from kbshell.learning.core.penalty import Penalty
from kbshell.learning.core.premises import Premise, is_graded
from kbshell.learning.core.search import PremiseSearch
from kbshell.learning.core.selection import Admission, select
from kbshell.learning.core.simplifying import (
    correlations,
    rivals_among,
    segmented,
    sharpened,
    turned,
    with_closed_ranges,
    without_take_backs,
)

MOST_ROUNDS = 30  # under each penalty
TINY = 3  # so few rules are grown again from nothing, since one conjunction may say it all
FEW_ROWS = 400  # in which a few rules often seem to be the whole story, and seldom are


class Stepwise:
    """A base in the making. Its first premise is empty, and holds in every row."""

    premises: list[Premise]
    active: Bools  # by premise and output: whether there is a weight
    fit: Fit

    def __init__(self, table: CodedTable, loss: Loss, constraints: Constraints) -> None:
        self.table, self.loss, self.constraints = table, loss, constraints
        self.penalty, self.turn = Penalty(outputs=loss.outputs, is_number=isinstance(loss, NumberLoss)), 0
        self._short: Stepwise | None = None  # the strict base, if it was short
        self._sharp: frozenset[Premise] = frozenset()  # those whose thresholds were checked, and stayed
        self._worth = np.zeros(0)  # what each rule gains, as a multiple of its penalty
        self._adopt([()], np.ones((1, loss.outputs), bool), np.zeros((1, loss.outputs)))
        self._first_misfit = self.fit.misfit

    @property
    def size(self) -> int:
        return len(self.premises) - 1

    @property
    def ridges(self) -> Floats:
        return self.penalty.ridges(self.table, self.premises, _squares(self.active, self.fit.weights))

    def rounds(self) -> Iterator[None]:
        """Improve the base until that no longer pays, with a pause after each round."""
        if not self.table.columns or not self.constraints.rules:
            return
        if not self.penalty.strict:
            yield from self._further_rounds()
            return
        yield from self._converge(impatient=not self.constraints.strict)
        if 2 <= self.size <= TINY and self._worth.min() >= knobs.CLEAR:
            yield from self._try_afresh()
        self._gauge_noise()
        # Where little is left to explain, weak rules do little harm, and may show that nothing is.
        nearly_crisp = TINY < self.size <= knobs.FEW_RULES + 4 and self.penalty.unexplained < knobs.QUIET
        if nearly_crisp and not self._is_solved():
            yield from self._try_one_sided()
        settled = self._is_solved() if nearly_crisp else not self.size or self._is_crisp(knobs.CLEAR)
        if settled or self.constraints.strict:
            return
        if self.size <= knobs.FEW_RULES and np.median(self._worth) >= knobs.CLEAR / 2:
            self._short = copy(self)
        self.penalty = replace(self.penalty, strict=False, certain=self.size)
        yield from self._converge()

    def _try_afresh(self) -> Iterator[None]:
        """Rules that prop each other up leave no single move that pays, so this starts without them."""
        trial = copy(self)
        trial._adopt([()], self.active[:1], self.fit.weights[:1] / 2)
        yield from trial._converge(impatient=True, thorough=False)
        trial.loss, trial.penalty = self.loss, self.penalty
        if trial.size and trial._cost() < self._cost() - 1:
            vars(self).update(vars(trial))

    def _cost(self) -> float:
        penalties = sum(self.penalty.of(self.table, premise) for premise in self.premises)
        per_class = self.penalty.rates.per_class * int(self.active.sum())
        return self._misfit(self.table, self.loss) + penalties + per_class

    def _try_one_sided(self) -> Iterator[None]:
        """Where a few rules explain most of two classes, rules that all speak for one may explain all."""
        if self.loss.outputs > 1 or self.penalty.is_number or self.table.rows < FEW_ROWS:
            return
        for side in (-1, 1) if self.fit.weights[1:].sum() > 0 else (1, -1):
            trial = Stepwise(self.table, self.loss, replace(self.constraints, side=side))
            trial.turn = self.turn
            yield from trial._converge(impatient=True, thorough=False)
            trial.constraints = self.constraints
            if trial.fit.misfit < self.fit.misfit:
                yield from trial._converge(impatient=True)
                trial._gauge_noise()
                if trial._is_solved():
                    vars(self).update(vars(trial))
                    return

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

    def _misfit(self, table: CodedTable, loss: Loss) -> float:
        return float(loss.at(self.fit.weights.T.astype(np.float32) @ table.features(self.premises))[0].sum())

    def turn_to(self, table: CodedTable, loss: Loss) -> None:
        """Go on with other rows, in the same bins."""
        self._first_misfit *= table.rows / self.table.rows
        self._sharp = frozenset()
        self.table, self.loss = table, self.scaled_alike(loss)
        self._adopt(self.premises, self.active, self.fit.weights)

    def scaled_alike(self, loss: Loss) -> Loss:
        """The loss of other rows, in the units of this one."""
        if isinstance(loss, NumberLoss) and isinstance(self.loss, NumberLoss):
            return replace(loss, noise=self.loss.noise)
        return loss

    def finished(self) -> Self:
        """A copy whose rules have their final form and exact weights. This one may yet go on."""
        final = copy(self)
        final._gauge_noise()
        premises, weights = without_take_backs(self.table, self.premises, self.fit.weights)
        premises, weights = segmented(
            [with_closed_ranges(self.table, each) for each in premises], weights, self.constraints.rules
        )
        final._adopt(
            premises, self.active if self.loss.outputs > 1 else np.ones(weights.shape, bool), weights, 0.02
        )
        return final

    def _converge(
        self, most: int = MOST_ROUNDS, impatient: bool = False, thorough: bool = True
    ) -> Iterator[None]:
        """Under the strict penalty, a last wide search looks for what the others missed."""
        breadth = 1.0
        for _ in range(most):
            saved = self._round(breadth)
            if saved < 10 * knobs.CONVERGED:
                saved += self._sharpen()
            yield
            if impatient and self._is_diffuse():
                return
            if self._has_converged(saved) and self.turn > 1:
                if breadth > 1 or not (thorough and self.penalty.strict):
                    return
                breadth = 2.5

    def _has_converged(self, saved: float) -> bool:
        # Each of many classes has weights to adjust, so some gain is always left.
        return saved < knobs.CONVERGED * (2.5 if self.loss.outputs > 1 and not self.penalty.strict else 1)

    def _is_diffuse(self) -> bool:
        return (self._worth < knobs.CLEAR).sum() >= 10 or self.size > 2 * knobs.FEW_RULES

    def _is_solved(self) -> bool:
        return self.penalty.unexplained < knobs.SOLVED and not self._is_diffuse()

    def _is_crisp(self, worth: float) -> bool:
        doubt = 1.7 if self.penalty.unexplained < knobs.QUIET or self.table.rows < FEW_ROWS else 1
        clear = np.quantile(self._worth, 0.3) >= worth * doubt
        return self._is_solved() or bool(self.size <= knobs.FEW_RULES and clear)

    def _round(self, breadth: float) -> float:
        """Returns the share of the loss and the penalties that was saved."""
        self._gauge_noise()
        loss, count = self.loss, len(self.premises)
        curvatures = loss.curvatures(self.fit.expected, knobs.LOOKAHEAD)
        pool = self._pool(curvatures, breadth)
        active, weights = np.zeros((len(pool), loss.outputs), bool), np.zeros((len(pool), loss.outputs))
        active[:count], weights[:count] = self.active, self.fit.weights
        features = self.table.features(pool)
        alike = correlations(features)
        # A candidate that resembles a strong rule may take its place, and must be shrunk as little.
        squares = (np.square(alike[:, :count] ** 2) * _squares(self.active, self.fit.weights)).max(axis=1)
        design = Design(features, active, self.penalty.ridges(self.table, pool, squares))
        now = self.fit._replace(
            weights=weights, loss=self.fit.misfit + design.ridges @ (weights**2).sum(axis=1) / 2
        )
        blocks, slopes = np.array(hessians(design, curvatures)), gradient(loss, design, now)
        admission = self._admission(pool, design, now, blocks, alike)
        before, many = now.loss + admission.total(active), 5 + count
        # Far from the fit the quadratic misjudges, so a second try makes few moves, and a third only adds.
        for kept, moves in ((1, many), (1, 1 + many // 6), (count, 1 + many // 3)):
            chosen, estimate, gains = select(blocks, slopes, weights, active, admission, kept, moves)
            used = np.asarray(chosen.any(axis=1))
            part, start = (
                Design(design.features[used], chosen[used], design.ridges[used]),
                (weights * chosen)[used],
            )
            stepped = descend(loss, part, evaluate(loss, part, start), estimate[used] - start, tries=3)
            chosen[used], fit = refit_with_signs(
                loss, part, stepped, admission.signs[used], max(0.3, before / 1000)
            )
            if (saved := before - fit.loss - admission.total(chosen)) >= 0:
                self._keep([*compress(pool, used)], chosen[used], fit)
                self._worth = (gains / np.maximum(admission.penalties, 1))[chosen.any(axis=1)][1:]
                return float(saved / (before + 1))
        return 0.0

    def _gauge_noise(self) -> None:
        """Rules explain some of the loss by luck, so part of their length counts against them."""
        length, penalty = sum(map(self.table.length, self.premises)), self.penalty
        if isinstance(self.loss, NumberLoss):
            optimism = math.exp(min(1, knobs.NUMBER_LUCK * length / self.table.rows))
            self.loss = self.loss.rescaled(self.fit.expected, optimism)
            self.fit = self.fit._replace(misfit=float(self.loss.at(self.fit.scores)[0].sum(dtype=float)))
            self.penalty = replace(penalty, unexplained=self.loss.noise**2, misfit=self.table.rows / 2)
        else:
            luck = 0 if penalty.strict else knobs.LUCK * (length + 2 * self.active[1:].sum())
            share = (self.fit.misfit + luck) / (self._first_misfit + 1e-9)
            unexplained = min(share, 1.1 * penalty.unexplained, 1)
            self.penalty = replace(penalty, unexplained=float(unexplained), misfit=self.fit.misfit)

    def _pool(self, curvatures: Degrees, breadth: float) -> list[Premise]:
        """The premises of the base, then new candidates."""
        table, limits = self.table, self.constraints
        self.turn += 1
        residuals = self.loss.residuals(self.fit.expected)
        # Lone tests go first, or a conjunction would stand in for two plain effects and be hard to dislodge.
        longest = 1 if self.turn == 1 else limits.conditions
        search = PremiseSearch(
            table, residuals, curvatures, self.penalty, longest, self.turn, limits.graded, limits.side
        )
        proposals = (
            turned(table, each) for each in search.proposals(self.premises, self.fit.weights, breadth)
        )
        return [*dict.fromkeys([*self.premises, *filter(limits.allow, proposals)])]

    def _admission(
        self, pool: list[Premise], design: Design, fit: Fit, blocks: Degrees, alike: Degrees
    ) -> Admission:
        table, rates = self.table, self.penalty.rates
        penalties = np.array([self.penalty.of(table, premise) for premise in pool])
        if not self.size:  # the first rule opens the way to the lenient penalty, so chance must not give one
            penalties[1:] += np.log(3 * max(1, table.rows / 250))
        stiff = np.ones(len(pool))
        if isinstance(self.loss, NumberLoss):
            penalties *= self.loss.local_noise(design.features, fit.expected)
        elif self.loss.outputs == 1:
            crisp = [at for at, premise in enumerate(self.premises) if premise and not is_graded(premise)]
            stiff[crisp] = [stiffness(self.loss, design, fit, at, blocks.item(0, at, at)) for at in crisp]
        rivals = rivals_among(pool, alike, len(table.columns), self.penalty)
        sizes = 1 + self.constraints.rules, 1 + knobs.PAGE, rates.overflow
        return Admission(penalties, stiff, self.constraints.signs(pool), rivals, rates.per_class, *sizes)

    def _sharpen(self) -> float:
        """Returns the share of the loss that was saved."""
        before = self.fit.loss
        premises = sharpened(self.table, self.loss, self.premises, self.fit, self._sharp)
        self._sharp = frozenset(premises).intersection(self.premises)
        if premises != self.premises:
            self._adopt(premises, self.active, self.fit.weights)
        return max(0, before - self.fit.loss) / (before + 1)

    def _adopt(self, premises: list[Premise], active: Bools, weights: Floats, tolerance: float = 0.3) -> None:
        design = Design(
            self.table.features(premises),
            active,
            self.penalty.ridges(self.table, premises, _squares(active, weights)),
        )
        tolerance *= max(1, self.table.rows / 1000) * self.loss.outputs**0.5
        self._keep(
            premises,
            *refit_with_signs(self.loss, design, weights, self.constraints.signs(premises), tolerance),
        )

    def _keep(self, premises: Sequence[Premise], active: Bools, fit: Fit) -> None:
        used = np.asarray(active.any(axis=1))
        self.premises = [*compress(premises, used)]
        self.active, self.fit = active[used], fit._replace(weights=fit.weights[used])


def _squares(active: Bools, weights: Floats) -> Floats:
    """The mean squared weight of each premise."""
    return np.asarray((weights**2).sum(axis=1) / np.maximum(active.sum(axis=1), 1))
