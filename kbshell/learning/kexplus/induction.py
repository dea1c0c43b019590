"""Grows a base round by round: propose rules, select among them and the old ones, refit every weight.

It begins under the strict bar. If the rules that pass gain many times their price, and little is left over,
the concept is crisp and has been found. Otherwise weaker effects are likely too, and the bar is lowered.
"""

from collections.abc import Generator, Iterator, Sequence
from copy import copy

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.learning.kexplus.bar import Bar
from kbshell.learning.kexplus.crispness import Standing
from kbshell.learning.kexplus.fitting import MANY_CLASSES, Design, Fit, Likelihood
from kbshell.learning.kexplus.grid import Candidate, Grid
from kbshell.learning.kexplus.limits import Limits
from kbshell.learning.kexplus.orientation import oriented
from kbshell.learning.kexplus.remainder import remainder
from kbshell.learning.kexplus.search import Search
from kbshell.learning.kexplus.selection import Terms, select
from kbshell.learning.kexplus.thresholds import sharpen
from kbshell.learning.kexplus.twins import twins_of

ROUNDS = 16  # at most, under each bar
FURTHER_ROUNDS = 3  # for a lenient base that is given more rows; twice as many for many classes
# Shares of the loss that a round saves: below them the search turns thorough, or ends under either bar.
DWINDLING, STRICT_END, LENIENT_END = 0.03, 0.01, 0.004
MUCH = 15  # nats, which are worth another round however small a share they are


class Induction:
    """A base in the making. It opens with a rule of no premise for each class, or for the second of two."""

    fit: Fit

    def __init__(self, grid: Grid, likelihood: Likelihood, limits: Limits, seed: int = 0) -> None:
        self.grid, self.likelihood, self.limits = grid, likelihood, limits
        classes = len(likelihood.offset)
        self.bar, self.random = Bar(many_classes=classes >= MANY_CLASSES), np.random.default_rng((seed, 2))
        self.rules = [Candidate((), klass) for klass in range(classes == 2, classes)]
        self.defaults = len(self.rules)
        self.weights = np.zeros(self.defaults)
        self._worth: dict[Candidate, float] = {}  # what a rule gains, as a multiple of its price
        self._strict: Induction | None = None  # as it stood before the bar was lowered, if it was short
        self._strict_did_better = False  # on rows that neither base had seen

    @property
    def size(self) -> int:
        return len(self.rules) - self.defaults

    def rounds(self) -> Iterator[None]:
        """Improve the base until that no longer pays, with a pause after each round."""
        self._refit()
        yield from self._further_rounds() if self.bar.leniency else self._first_rounds()

    def turn_to(self, grid: Grid, likelihood: Likelihood) -> None:
        """Go on with other rows, in the same bins."""
        self.grid, self.likelihood = grid, likelihood

    def calibrate(self, grid: Grid, likelihood: Likelihood) -> None:
        """Let unseen rows say whether a lenient ridge is right, and whether the lower bar paid at all."""
        if self.bar.leniency:
            design = self._design(self.rules)._replace(covers=grid.words(self.rules))
            self.bar = self.bar.calibrated(likelihood.timidity(design, self.weights))
            if self._strict:
                strict, lenient = (each._misfit(grid, likelihood) for each in (self._strict, self))
                self._strict_did_better = strict < lenient

    def finished(self) -> tuple[Grid, list[Candidate], Floats]:
        """The rules in their final form, with exact weights, and the grid that words them."""
        final = copy(self)  # this one may yet go on
        final.grid = grid = self.grid.with_closed_ranges() if self.bar.leniency else self.grid
        final._refit(tolerance=max(0.05, grid.rows / 2000))
        gaps = np.zeros(len(self.likelihood.offset))
        gaps[-self.defaults :] = final.weights[: self.defaults] - self._bare_fit().weights
        return grid, *oriented(grid, [*map(grid.simplified, final.rules)], final.weights, gaps)

    def _first_rounds(self) -> Iterator[None]:
        yield from self._strict_rounds()
        strict, standing = copy(self), self._standing()
        if self.limits.strict or standing.is_crisp(self._left_over):
            return
        self._strict = None if standing.is_diffuse else strict
        self.bar = self.bar.lowered(self.grid.rows, self._idle_columns())
        yield from self._lenient_rounds(ROUNDS)
        if standing.is_nearly_crisp:  # among many weak rules are often those that the first search passed by
            short = yield from self._strict_trial(self, strict.bar)
            if short._standing().can_replace(self._standing()):
                self._become(short)

    def _further_rounds(self) -> Iterator[None]:
        """With more rows, the strict base may turn out to be the whole story after all."""
        if self._strict:
            short = yield from self._strict_trial(self._strict, self._strict.bar)
            if short.size and short._standing().is_crisp(short._left_over, self._strict_did_better):
                self._become(short)
                return
        yield from self._lenient_rounds(FURTHER_ROUNDS * (1 + self.bar.many_classes))

    def _strict_trial(self, start: "Induction", bar: Bar) -> Generator[None, None, "Induction"]:
        """What the strict bar makes of a base, on the present rows. This one stays as it is."""
        trial = copy(start)
        trial.turn_to(self.grid.fork(), self.likelihood)
        trial.bar = bar
        trial._refit()
        yield from trial._strict_rounds()
        return trial

    def _become(self, other: "Induction") -> None:
        self.bar, self.grid, self._worth = other.bar, other.grid, other._worth
        self._adopt(other.rules, other.fit)

    def _strict_rounds(self) -> Iterator[None]:
        gain = 1.0
        for _ in range(ROUNDS):
            thorough = gain < DWINDLING
            gain = self._round(thorough) + self._sharpen()
            yield
            if not self.limits.strict and self._standing().is_diffuse:
                return
            if thorough and gain < STRICT_END and not self._drop_weakest():
                return

    def _lenient_rounds(self, most: int) -> Iterator[None]:
        for _ in range(most):
            gain = self._round(thorough=False)
            yield
            if gain < min(LENIENT_END, MUCH / (self.fit.loss + 1)):
                break
        self._sharpen()

    def _standing(self) -> Standing:
        likelihood, worths = self.likelihood, np.array([*self._worth.values()])
        errors = int((self.fit.beliefs.argmax(axis=0) != likelihood.labels).sum())
        noise = self.fit.misfit / (likelihood.entropy + 1e-9)
        return Standing(worths, self.weights[self.defaults :], noise, errors, self.grid.rows)

    def _misfit(self, grid: Grid, likelihood: Likelihood) -> float:
        """Of the base as it is, on other rows."""
        design = self._design(self.rules)._replace(covers=grid.words(self.rules))
        return likelihood.at(design, self.weights).misfit

    def _left_over(self) -> float:
        moments = self.likelihood.residuals(self.fit), self.likelihood.curvatures(self.fit)
        return remainder(self.grid, self.rules, *moments)

    def _idle_columns(self) -> Bools:
        """Those that are in no rule, and by themselves tell no more than chance would."""
        idle = ~self._search(self._bare_fit(), Bar()).telling_columns(self.rules[: self.defaults])
        idle[[column for premise, _ in self.rules for column, _ in premise]] = False
        return idle

    def _bare_fit(self) -> Fit:
        """With no rule but the defaults."""
        return self.likelihood.refit(self._design(self.rules[: self.defaults]), np.zeros(self.defaults), 1.0)

    def _search(self, fit: Fit, bar: Bar) -> Search:
        moments = self.likelihood.residuals(fit), self.likelihood.curvatures(fit)
        return Search(self.grid, *moments, bar, self.limits.conditions, self.limits.trends, self.random)

    def _round(self, thorough: bool) -> float:
        """Returns the share of the loss and the costs that was saved."""
        likelihood, count = self.likelihood, len(self.rules)
        self._gauge_noise()
        pool = self._pool(thorough)
        design, prices = self._design(pool), self.grid.prices(pool)
        weights = np.append(self.weights, np.zeros(len(pool) - count))
        now = self.fit._replace(weights=weights, penalty=float(design.ridges @ weights**2 / 2))
        gradient, hessian = likelihood.derivatives(design, now)
        costs, stiffness = self.bar.costs(self.grid, pool), likelihood.stiffness(design, now, hessian)
        if not self.size:  # the first rule opens the way to a lower bar, so chance must hardly ever give one
            costs[count:] += np.log(self.defaults * max(1, self.grid.rows / 250))
        terms = Terms(costs, stiffness, self.limits.signs(pool), twins_of(self.grid, pool))
        before = now.loss + costs[:count].sum()
        most, many = self.defaults + self.limits.rules, 4 + self.defaults + count
        # Far from the fit the quadratic misjudges, so a second try makes few moves, and a third only adds.
        for kept, moves in ((self.defaults, many), (self.defaults, 1 + many // 8), (count, many)):
            chosen, estimate, gains = select(gradient, hessian, self.weights, terms, kept, most, moves)
            part = design.part(chosen)
            start = likelihood.descend(
                part, likelihood.at(part, weights[chosen]), (estimate - weights)[chosen]
            )
            chosen, fit = _refitted(likelihood, design, terms.signs, chosen, start.weights, np.inf)
            if (gain := before - fit.loss - costs[chosen].sum()) >= 0:
                old = self.rules
                self._adopt(
                    [pool[at] if at < count else self.grid.simplified(pool[at]) for at in chosen], fit
                )
                worth = (gains / np.maximum(prices, 1))[chosen]
                self._worth = {rule: each for rule, each in zip(self.rules, worth) if rule.premise}
                return float(gain / (before + 1)) if self.rules != old else 0.0
        return 0.0

    def _gauge_noise(self) -> None:
        """Lenient rules explain some of the loss by luck, so part of their price counts against them."""
        luck = 0.15 * self.bar.leniency * self.grid.prices(self.rules).sum()
        noise = (self.fit.misfit + luck) / (self.likelihood.entropy + 1e-9)
        self.bar = self.bar._replace(noise=min(self.bar.noise, noise), loss=self.fit.misfit)

    def _pool(self, thorough: bool) -> list[Candidate]:
        """The rules of the base, then new candidates. No two cover the same rows for the same class."""
        grid, search, pool = self.grid, self._search(self.fit, self.bar), list(self.rules)
        seen = {(grid.cover(premise), klass) for premise, klass in pool}
        for rule in map(grid.lesser_side, search.proposals(self.rules, self.weights, thorough)):
            cover = grid.cover(rule.premise)
            if cover and (cover, rule.klass) not in seen and self.limits.allow(rule):
                seen.add((cover, rule.klass))
                pool.append(rule)
        return pool

    def _drop_weakest(self) -> bool:
        """Try a real refit without it: where the rules leave no doubt, the quadratic is a poor guide."""
        if not self._worth:
            return False
        weakest = min(self._worth, key=self._worth.__getitem__)
        others = np.flatnonzero([rule != weakest for rule in self.rules])
        design, signs = self._design(self.rules), self.limits.signs(self.rules)
        kept, fit = _refitted(self.likelihood, design, signs, others, self.weights[others])
        dropped = bool(fit.loss - self.fit.loss < self.bar.costs(self.grid, [weakest])[0])
        if dropped:
            self._adopt([self.rules[place] for place in kept], fit)
        return dropped

    def _sharpen(self) -> float:
        """Returns the share of the loss that was saved."""
        before = self.fit.loss
        if sharpen(self.grid, self.likelihood, self.rules, self.fit):
            self._refit()
        return max(0, before - self.fit.loss) / (before + 1)

    def _refit(self, tolerance: float = 1.0) -> None:
        """Fit the weights afresh. Of rules that moved cuts or other rows have made twins, the first stays."""
        design, signs = self._design(self.rules), self.limits.signs(self.rules)
        twins = np.tril(twins_of(self.grid, self.rules))
        twins[:, : self.defaults] = False
        kept = np.flatnonzero(~twins.any(axis=1))
        start = (self.weights + self.weights @ twins)[kept]
        kept, fit = _refitted(self.likelihood, design, signs, kept, start, tolerance)
        self._adopt([self.rules[place] for place in kept], fit)

    def _adopt(self, rules: list[Candidate], fit: Fit) -> None:
        self.rules, self.weights, self.fit = rules, fit.weights, fit
        self._worth = {rule: self._worth[rule] for rule in rules if rule in self._worth}

    def _design(self, rules: Sequence[Candidate]) -> Design:
        classes = np.array([klass for _, klass in rules])
        return Design(self.grid.words(rules), classes, self.bar.ridges(self.grid.prices(rules)))


def _refitted(
    likelihood: Likelihood, design: Design, signs: Ints, chosen: Ints, start: Floats, tolerance: float = 1.0
) -> tuple[Ints, Fit]:
    """Refit the chosen rules, without any whose weight then has the wrong sign."""
    while True:
        fit = likelihood.refit(design.part(chosen), start, tolerance)
        if (right := fit.weights * signs[chosen] >= 0).all():
            return chosen, fit
        chosen, start = chosen[right], fit.weights[right]
