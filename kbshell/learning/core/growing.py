"""One round of growing a base: propose premises, select among them and the old ones, refit every weight."""

import math
from collections.abc import Container, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.learning.core import knobs
from kbshell.learning.core.coding import CodedTable, Degrees
from kbshell.learning.core.constraints import Constraints
from kbshell.learning.core.fitter import (
    Design,
    Fit,
    descend,
    evaluate,
    gradient,
    hessians,
    refit_with_signs,
    stiffness,
)
from kbshell.learning.core.losses import Loss, NumberLoss
from kbshell.learning.core.overlaps import correlations, overlap_prices
from kbshell.learning.core.penalty import Penalty
from kbshell.learning.core.premises import Premise, is_graded
from kbshell.learning.core.search import PremiseSearch
from kbshell.learning.core.selection import BARRED, Admission, select
from kbshell.learning.core.simplifying import turned
from kbshell.learning.core.thresholds import sharpened
from kbshell.learning.core.traits import TraitCache, Traits

EXACT = 0.02  # the nats for each thousand rows within which final weights are fitted


class GrowingBase:
    """A base in the making. Its first premise is empty, and holds in every row."""

    premises: list[Premise]
    active: Bools  # by premise and output: whether there is a weight
    fit: Fit

    def __init__(self, table: CodedTable, loss: Loss, constraints: Constraints) -> None:
        self.table, self.loss, self.constraints, self._traits = table, loss, constraints, TraitCache(table)
        self.penalty, self.turn = Penalty(outputs=loss.outputs, is_number=isinstance(loss, NumberLoss)), 0
        self._sharp: frozenset[Premise] = frozenset()  # those whose thresholds were checked, and stayed
        self._proven: frozenset[int] = frozenset()  # the columns of rules that have been beyond doubt
        self._worth = np.zeros(0)  # what each rule gains, as a multiple of its penalty
        self._adopt([()], np.ones((1, loss.outputs), bool), np.zeros((1, loss.outputs)))
        self._first_misfit = self.fit.misfit

    @property
    def size(self) -> int:
        return len(self.premises) - 1

    @property
    def penalties(self) -> Floats:
        return self.penalty.of(self.table, self._traits.of(self.premises))

    @property
    def ridges(self) -> Floats:
        return self._ridges(self.premises, self.active, self.fit.weights)

    def _ridges(self, premises: list[Premise], active: Bools, weights: Floats) -> Floats:
        return self.penalty.ridges(self._traits.of(premises), _squares(active, weights))

    def turn_to(self, table: CodedTable, loss: Loss) -> None:
        """Go on with other rows, in the same bins."""
        self._first_misfit *= table.rows / self.table.rows
        self._sharp, self._traits = frozenset(), TraitCache(table)
        self.table, self.loss = table, self.scaled_alike(loss)
        self._adopt(self.premises, self.active, self.fit.weights)

    def scaled_alike(self, loss: Loss) -> Loss:
        """The loss of other rows, in the units of this one."""
        if isinstance(loss, NumberLoss) and isinstance(self.loss, NumberLoss):
            return replace(loss, noise=self.loss.noise, outlier=self.loss.outlier, usual=self.loss.usual)
        return loss

    def _cost(self) -> float:
        return self._misfit(self.table, self.loss) + self._length()

    def _length(self) -> float:
        return float(self.penalties.sum()) + self.penalty.rates.per_class * int(self.active.sum())

    def _misfit(self, table: CodedTable, loss: Loss) -> float:
        return float(loss.at(self.fit.weights.T.astype(np.float32) @ table.features(self.premises))[0].sum())

    def _round(self, longest: int, breadth: float = 1.0) -> float:
        """Returns the share of the loss and the penalties that was saved."""
        self._gauge_noise()
        loss, count = self.loss, len(self.premises)
        curvatures = loss.curvatures(self.fit.expected, knobs.LOOKAHEAD)
        pool = self._pool(curvatures, longest, breadth)
        active, weights = np.zeros((len(pool), loss.outputs), bool), np.zeros((len(pool), loss.outputs))
        active[:count], weights[:count] = self.active, self.fit.weights
        features, traits = self.table.features(pool), self._traits.of(pool)
        alike = correlations(features)
        # A candidate that resembles a strong rule may take its place, and must be shrunk as little.
        squares = (np.square(alike[:, :count] ** 2) * _squares(self.active, self.fit.weights)).max(axis=1)
        design = Design(features, active, self.penalty.ridges(traits, squares))
        now = self.fit._replace(
            weights=weights, loss=self.fit.misfit + design.ridges @ (weights**2).sum(axis=1) / 2
        )
        blocks, slopes = np.array(hessians(design, curvatures)), gradient(loss, design, now)
        ways = np.sign(np.where(active, weights, slopes))[:, 0] * (loss.outputs == 1)
        admission = self._admission(pool, traits, design, now, blocks, alike, ways)
        noise = loss.local_noise(features, now.expected) if isinstance(loss, NumberLoss) else 1
        admission = admission._replace(penalties=admission.penalties * noise)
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
                used = np.asarray(chosen.any(axis=1))
                self._worth = (gains / np.maximum(admission.penalties, 1))[used][1:]
                self._note_proven((gains / noise)[used], longest)
                return float(saved / (before + 1))
        return 0.0

    def _note_proven(self, gains: Floats, longest: int) -> None:
        """Which columns, and how many joint premises, are beyond doubt.

        A lenient count never falls, since the rules that it lets in take from the others' gains.
        """
        traits = self._traits.of(self.premises)
        proven = [*compress(self.premises, gains > traits.lengths * traits.repeats)]
        self._proven |= {test.column for premise in proven for test in premise}
        clear = sum(len(premise) > 1 for premise in proven)
        most = 0 if self.penalty.strict or longest == 1 else self.penalty.interactions
        self.penalty = replace(self.penalty, interactions=max(most, clear))

    def _gauge_noise(self) -> None:
        """Rules explain some of the loss by luck, so part of their length counts against them."""
        length, penalty = sum(map(self.table.length, self.premises)), self.penalty
        if isinstance(self.loss, NumberLoss):
            optimism = math.exp(min(1, knobs.NUMBER_LUCK * length / self.table.rows))
            self.loss = self.loss.rescaled(
                self.fit.expected, optimism, partial(self.table.features, self.premises)
            )
            self.fit = self.fit._replace(misfit=float(self.loss.at(self.fit.scores)[0].sum(dtype=float)))
            variance = self.loss.spread**2
            unexplained = self.loss.noise**2 / variance
            self.penalty = replace(
                penalty, unexplained=unexplained, misfit=self.table.rows / 2, variance=variance
            )
        else:
            luck = 0 if penalty.strict else knobs.LUCK * (length + 2 * self.active[1:].sum())
            share = (self.fit.misfit + luck) / (self._first_misfit + 1e-9)
            unexplained = float(min(share, 1.1 * penalty.unexplained, 1))
            self.penalty = replace(penalty, unexplained=unexplained, misfit=self.fit.misfit)

    def _pool(self, curvatures: Degrees, longest: int, breadth: float) -> list[Premise]:
        """The premises of the base, then new candidates."""
        table, limits = self.table, self.constraints
        self.turn += 1
        residuals = self.loss.residuals(self.fit.expected)
        search = PremiseSearch(table, residuals, curvatures, self.penalty, longest, self.turn, limits.graded)
        proposals = (
            turned(table, each) for each in search.proposals(self.premises, self.fit.weights, breadth)
        )
        return [*dict.fromkeys([*self.premises, *filter(limits.allow, proposals)])]

    def _admission(
        self,
        pool: list[Premise],
        traits: Traits,
        design: Design,
        fit: Fit,
        blocks: Degrees,
        alike: Degrees,
        ways: Floats,
    ) -> Admission:
        """`ways` are the signs that the weights of one output have, or would have; 0 for many outputs."""
        table, rates, count = self.table, self.penalty.rates, len(self.premises)
        penalties = self.penalty.of(table, traits)
        # The first rule opens the way to the lenient penalty, so chance must not give one.
        if not self.size and self.penalty.strict:
            penalties[1:] += np.log(3 * max(1, table.rows / 250)) * traits.repeats[1:]
        if self.loss.outputs == 1:
            surcharge = knobs.AGAINST * rates.share + 0.001 * self.fit.misfit
            penalties += surcharge * self._against_own_rows(traits, design, ways)
        if not self.penalty.strict:
            unproven = np.array([sum(test.column not in self._proven for test in each) for each in pool])
            penalties += knobs.UNPROVEN * unproven * (traits.tests > 1)
        stiff = np.ones(len(pool))
        if self.loss.outputs == 1 and not self.penalty.is_number:
            crisp = [at for at, premise in enumerate(self.premises) if premise and not is_graded(premise)]
            stiff[crisp] = [stiffness(self.loss, design, fit, at, blocks.item(0, at, at)) for at in crisp]
        overlaps = overlap_prices(table, pool, alike, ways, self.penalty)
        overlaps[:count, :count] %= BARRED  # an exception that the strict penalty let in may stay
        tests, signs = traits.tests.astype(np.int64), self.constraints.signs(pool)
        sizes = 1 + self.constraints.rules, 1 + knobs.PAGE, rates.overflow
        basic = np.array([len(each) == 1 and (each[0].graded or each[0] in table.specials) for each in pool])
        return Admission(penalties, tests, basic, stiff, signs, overlaps, rates.per_class, *sizes)

    def _against_own_rows(self, traits: Traits, design: Design, ways: Floats) -> Bools:
        """Which rules would speak for what is rarer in their rows than elsewhere."""
        average = np.full_like(self.fit.expected, self.fit.expected.mean())
        leanings = design.features @ self.loss.residuals(average)[0]
        # A further slope of a column only bends its curve, and is written as a piece of that.
        bends = (traits.tests == 1) & (traits.spreads != 1) & (traits.lengths > self.table.column_length)
        return np.asarray((leanings * ways < 0) & (traits.tests > 0) & ~bends)

    def _prune(self, kept: Container[Premise]) -> None:
        """Drop the rules that gain less than a nat, as some pieces of a curve do."""
        while self.loss.outputs == 1 and (new := [each not in kept for each in self.premises]).count(True):
            design = Design(self.table.features(self.premises), self.active, self.ridges)
            (hessian,) = hessians(design, self.loss.curvatures(self.fit.expected, 0))
            variances = np.linalg.inv(hessian.astype(float)).diagonal()
            gains = np.where(new, self.fit.weights[:, 0] ** 2 / variances / 2, np.inf)
            if gains.min() >= 1:
                return
            rest = np.arange(len(gains)) != gains.argmin()
            self._adopt([*compress(self.premises, rest)], self.active[rest], self.fit.weights[rest], EXACT)

    def _sharpen(self) -> float:
        """Returns the share of the loss that was saved."""
        before = self.fit.loss
        premises = sharpened(
            self.table, self.loss, self.premises, self.fit.weights, self.fit.scores, self._sharp
        )
        self._sharp = frozenset(premises).intersection(self.premises)
        if premises != self.premises:
            self._adopt(premises, self.active, self.fit.weights)
        return max(0, before - self.fit.loss) / (before + 1)

    def _adopt(self, premises: list[Premise], active: Bools, weights: Floats, tolerance: float = 0.3) -> None:
        design = Design(self.table.features(premises), active, self._ridges(premises, active, weights))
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
