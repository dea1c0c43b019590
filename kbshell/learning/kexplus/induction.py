"""Grows a base round by round: propose rules, select among them and the old ones, refit every weight.

A premise has a price: the nats that it takes to describe, which is about what the best of its kind gains
by luck. At first a rule must gain its whole price. If all that do so gain many times more, the concept
is crisp and has been found. If some only just pass, weaker effects are likely too; the bar then drops,
and a ridge that grows with the price and with the noise takes back what luck has added.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.learning.kexplus.fitting import Design, Fit, Likelihood
from kbshell.learning.kexplus.grid import Candidate, Grid
from kbshell.learning.kexplus.knobs import K
from kbshell.learning.kexplus.scales import UNKNOWN
from kbshell.learning.kexplus.search import Search
from kbshell.learning.kexplus.selection import Terms, select, twins_of
from kbshell.learning.kexplus.thresholds import sharpen

FREE = 0.01  # the ridge of a rule with no premise, which only keeps its weight finite


@dataclass(frozen=True)
class Limits:
    rules: int
    conditions: int
    trends: Ints  # by class and column: 1 if its score may only rise with the column, -1 fall, 0 either


class Induction:
    """A base in the making. It opens with a rule of no premise for each class, or for the second of two."""

    def __init__(self, grid: Grid, likelihood: Likelihood, limits: Limits, seed: int = 0) -> None:
        self.grid, self.likelihood, self.limits = grid, likelihood, limits
        self.random = np.random.default_rng(seed)
        classes = len(likelihood.offset)
        self.rules = [Candidate((), klass) for klass in range(classes == 2, classes)]
        self.defaults = len(self.rules)
        self.strict, self.noise = True, 1.0
        self.fit = likelihood.refit(self.design(self.rules), np.zeros(self.defaults))
        self._first_loss = max(self.fit.loss, 1e-9)

    @property
    def size(self) -> int:
        return len(self.rules) - self.defaults

    def rounds(self, strict_only: bool = False):
        """Improve the base, and pause after each round."""
        thorough = False
        for _ in range(K.rounds):
            improved = self._round(thorough)
            yield
            if self.size >= K.k0 and not strict_only:
                break
            improved = self._sharpen() or improved
            if thorough and not improved:
                if strict_only or self._is_crisp():
                    return
                break
            thorough = not improved
        else:
            return
        self.strict, stalls = False, 0
        for done in range(K.rounds):
            stalls = 0 if self._round(done == 0 and not thorough) else stalls + 1
            yield
            if stalls >= K.pat:
                break
        self._sharpen()

    def finished(self, grid: Grid, likelihood: Likelihood) -> tuple[list[Candidate], Floats]:
        """The rules, with their exact weights for some rows."""
        design = self.design(self.rules, grid)
        if K.fnu: design=design._replace(ridges=design.ridges/(1+self.fit.weights**2/K.fnu))
        chosen, fit = _refitted(likelihood, design, self._signs(self.rules), np.arange(len(self.rules)), self.fit.weights, max(0.05, grid.rows / 2000))
        return [grid.simplified(self.rules[place]) for place in chosen], fit.weights

    def _sharpen(self) -> bool:
        if moved := sharpen(self.grid, self.likelihood, self.rules, self.fit):
            self.fit = self.likelihood.refit(self.design(self.rules), self.fit.weights, K.tol)
        return moved

    def _is_crisp(self) -> bool:
        _, hessian = self.likelihood.derivatives(self.design(self.rules), self.fit)
        worth = self.fit.weights**2 / np.linalg.inv(hessian).diagonal() / 2
        return bool((worth >= K.gap * self._prices(self.rules)).all())

    def _prices(self, rules: Sequence[Candidate]) -> Floats:
        return np.array([self.grid.price(premise) for premise, _ in rules])

    @property
    def _ridge(self) -> float:
        return max(K.minr, K.ridge * self.noise**K.gam * (K.sr if self.strict else 1))

    def design(self, rules: Sequence[Candidate], grid: Grid | None = None) -> Design:
        prices = self._prices(rules)
        ridges = self._ridge * (np.maximum(prices, 1) / 4) ** (K.pp * (0.5 if self.strict else 1))
        if K.nu and len(rules) > self.defaults:
            w = self.fit.weights
            if len(rules)>=len(w): ridges[: len(w)] /= 1 + w**2 / K.nu
        ridges[: self.defaults] = FREE
        return Design((grid or self.grid).words(rules), np.array([klass for _, klass in rules]), ridges)

    def _costs(self, rules: Sequence[Candidate]) -> Floats:
        if self.strict:
            return self._prices(rules) + (K.cs2 if self.size else K.cs)
        return (K.alpha * self._prices(rules) + K.c0) * self.noise**K.ga

    def _round(self, thorough: bool) -> bool:
        """Returns whether the base got clearly better."""
        likelihood, count = self.likelihood, len(self.rules)
        self.noise = min(1.0, self.fit.loss / self._first_loss)
        pool = self._pool(thorough)
        design = self.design(pool)
        terms = Terms(self._costs(pool), self._signs(pool), twins_of(design))
        weights = np.append(self.fit.weights, np.zeros(len(pool) - count))
        now = self.fit = likelihood.at(design.part(slice(count)), self.fit.weights)
        before = now.loss + terms.costs[:count].sum()
        gradient, hessian = likelihood.derivatives(design, now._replace(weights=weights))
        most, moves = self.defaults + self.limits.rules, int(4 + self.defaults + K.steps*count)
        # Far from the fit the quadratic can misjudge a rule that it drops, so the second try only adds.
        for kept in (self.defaults, count):
            inside, estimate = select(gradient, hessian, now.weights, terms, kept, most, moves)
            chosen, fit = self._fitted(design, terms, np.flatnonzero(inside), weights, estimate, before)
            if (gain := before - fit.loss - terms.costs[chosen].sum()) >= 0:
                rules = [pool[place] for place in chosen]
                changed, self.rules, self.fit = rules != self.rules, rules, fit
                return changed and gain > (0 if self.strict else K.stop * before)
        return False

    def _fitted(
        self, design: Design, terms: Terms, chosen: Ints, weights: Floats, estimate: Floats, before: float
    ) -> tuple[Ints, Fit]:
        """Refit the chosen rules, without any whose weight then has the wrong sign."""
        likelihood, part = self.likelihood, design.part(chosen)
        fit = likelihood.descend(part, likelihood.at(part, weights[chosen]), (estimate - weights)[chosen])
        gain = before - fit.loss - terms.costs[chosen].sum()
        return _refitted(likelihood, design, terms.signs, chosen, fit.weights, max(K.tol, gain / 10))

    def _pool(self, thorough: bool) -> list[Candidate]:
        """The rules of the base, then new candidates. No two cover the same rows for the same class."""
        grid, likelihood, beliefs = self.grid, self.likelihood, self.fit.beliefs
        search = Search(
            grid, self.limits.trends, self.limits.conditions, likelihood.residuals(self.fit),
            likelihood.row_weights * beliefs * (1 - beliefs), self._ridge * K.final, 1.0 if self.strict else K.alpha, self.random,
        )
        pool = list(self.rules)
        seen = {(grid.cover(premise), klass) for premise, klass in pool}
        for rule in search.proposals(self.rules, self.fit.weights, thorough):
            cover = grid.cover(rule.premise)
            if len(rule.premise) == 1 and 2 * cover.bit_count() > grid.rows:
                rule, cover = self._lesser_side(rule, cover)
            if cover and (cover, rule.klass) not in seen and len(self._wanted_signs(rule)) < 2:
                seen.add((cover, rule.klass))
                pool.append(grid.simplified(rule))
        return pool

    def _lesser_side(self, rule, cover):
        (column, mask), = rule.premise
        other = (2 << int(self.grid.sizes[column])) - 2 - mask
        if mask == UNKNOWN or not other or (self.grid.ordered[column] and self.grid.scales[column].named(mask) == 2):
            return rule, cover
        opposite = Candidate(((column, other),), rule.klass)
        rest = self.grid.cover(opposite.premise)
        return (opposite, rest) if rest | cover == self.grid.everything else (rule, cover)

    def _wanted_signs(self, rule: Candidate) -> set[int]:
        """The signs that its tests of monotone columns ask of a rule's weight."""
        signs = set()
        for column, mask in rule.premise:
            if (trend := self.limits.trends[rule.klass, column]) and mask != UNKNOWN:
                signs |= {trend} if not mask & 2 else set()
                signs |= {-trend} if not mask >> int(self.grid.sizes[column]) else set()
        return signs

    def _signs(self, rules: Sequence[Candidate]) -> Ints:
        return np.array([sum(self._wanted_signs(rule)) for rule in rules], int)


def _refitted(
    likelihood: Likelihood, design: Design, signs: Ints, chosen: Ints, start: Floats, tolerance: float
) -> tuple[Ints, Fit]:
    """Refit the chosen rules, without any whose weight then has the wrong sign."""
    while True:
        fit = likelihood.refit(design.part(chosen), start, tolerance)
        if (right := fit.weights * signs[chosen] >= 0).all():
            return chosen, fit
        chosen, start = chosen[right], fit.weights[right]
