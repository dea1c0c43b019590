"""Fits the weighted rules for one class to a window of examples, starting from those that it had.

The rules are a sparse logistic model. Each change must gain more log-likelihood than its conditions cost.
"""

import math
from collections.abc import Collection
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kbshell.data.table import Bools, Floats, Ints
from kbshell.learning.core.coding import Degrees
from kbshell.learning.core.fitter import Design, Fit, hessians, refit
from kbshell.learning.core.losses import ClassLoss
from kbshell.learning.parts.counting import threshold_between
from kbshell.learning.parts.cuts import equal_frequency_gaps, gap_sums
from kbshell.learning.parts.discretise import information
from kbshell.learning.parts.encoding import Schema
from kbshell.learning.parts.selectors import Complex, Selector
from kbshell.learning.streams.premises import CodedRows, Premise, Weighted
from kbshell.learning.streams.sums import LineFinder, WeightedSum
from kbshell.learning.streams.trends import NEGATIVE, POSITIVE, Signs

RIDGE = 0.05
PENALTY = 0.4  # for each condition, times the logarithm of the window's size
TELLING = 10.0  # nats, by which a column's gaps must explain the classes to get a rule
BEAM = 3
MOST_NEW = 4  # rules in one revision
MOST_CUTS, MOST_VALUES, MOST_TESTS = 10, 32, 2000


class Window(CodedRows):
    """Examples, with every test that a new rule may use and the rows that pass it."""

    def __init__(
        self, cells: Floats, labels: Ints, schema: Schema, sums: bool, hidden: Collection[int]
    ) -> None:
        super().__init__(cells)
        self.schema = schema
        self.penalty = PENALTY * math.log(len(cells) + 1)
        self.order = cells.T.argsort(axis=1)
        self.ordered = np.array([*map(np.take, cells.T, self.order)])  # by column, with NaN last
        places = (place for place in range(cells.shape[1]) if place not in hidden)
        self.tests = [test for place in places for test in self._tests(place)]
        # Tests come in pairs of opposites, so the rows that pass the first of each pair are enough.
        self.passes = np.empty((len(self.tests) // 2, len(cells)), np.float32)
        for passes, test in zip(self.passes, self.tests[::2]):
            passes[:] = self.degrees((test,)) if test.attribute in self.gaps else test.holds(cells)
        self.telling_gaps: list[Complex] = [
            (Selector(place, "unknown"),)
            for place, gaps in self.gaps.items()
            if place not in hidden and information(gaps, labels) * len(labels) * math.log(2) > TELLING
        ]
        varying = {test.attribute for test in self.tests if test.operator == ">"} if sums else set()
        self.lines = LineFinder(cells, [at for at in sorted(varying) if not schema.attributes[at].is_date])

    def _tests(self, place: int) -> list[Selector]:
        column = self.ordered[place]
        column = column[column == column] if place in self.gaps else column
        room = max(2, MOST_TESTS // 2 // len(self.order))
        if self.schema.attributes[place].codes is not None:
            counts = np.bincount(column[column >= 0].astype(int))
            common = np.argsort(-counts, kind="stable")[: min(MOST_VALUES, room)].tolist()
            return [Selector(place, sign, code) for code in common if counts[code] for sign in ("=", "!=")]
        steps = equal_frequency_gaps(column, min(MOST_CUTS, room))
        return [Selector(place, sign, cut) for cut in column[steps].tolist() for sign in ("<=", ">")]

    def sums(self, lines: Degrees) -> Degrees:
        """For each test, the sum of each line over the rows that pass it."""
        passed = self.passes @ lines.T
        return np.hstack([passed, lines.sum(axis=1) - passed]).reshape(-1, len(lines))

    def passing(self, tests: list[int]) -> Degrees:
        pairs, seconds = np.divmod(tests, 2)
        return np.abs(self.passes[pairs] - seconds[:, None].astype(np.float32))

    def rounded(self, test: Selector) -> Selector:
        """The test with the roundest threshold that parts the examples in the same way."""
        attribute, column = self.schema.attributes[test.attribute], self.ordered[test.attribute]
        if attribute.codes is not None:
            return test
        above = float(column[column.searchsorted(test.value, "right")])
        return test._replace(value=threshold_between(test.value, above, attribute.is_date))


class WindowFit(NamedTuple):
    """Rules with their best weights. The first has no condition."""

    premises: list[Premise]
    design: Design
    fit: Fit
    cost: float  # the log loss, the ridge and the penalty of the conditions

    @property
    def weights(self) -> Floats:
        return self.fit.weights[:, 0]


class WindowRevision:
    """`offset` is what the other classes' rules add to the log-odds of this one in each row."""

    def __init__(self, window: Window, positive: Bools, offset: Floats, signs: Signs) -> None:
        self.window, self.positive, self.signs = window, positive, signs
        ones = np.ones(len(positive), np.float32)
        self.loss = ClassLoss(positive.astype(int), ones, offset[None].astype(np.float32))

    def revised(self, rules: list[Weighted], max_rules: int, max_conditions: int) -> list[Weighted]:
        rules = rules or [Weighted((), 0.0)]
        fit = self._started(rules)
        if line := self.window.lines.best(self.positive, max_conditions):
            weight = next((rule.evidence for rule in rules if isinstance(rule.premise, WeightedSum)), 0.0)
            others = [rule for rule in rules if not isinstance(rule.premise, WeightedSum)]
            fit = min(fit, self._started([*others, Weighted(line, weight)]), key=lambda each: each.cost)
        for gap in self.window.telling_gaps:
            fit = fit if gap in fit.premises else self._with(fit, gap) or fit
        for _ in range(MOST_NEW):
            if not (premise := self._search(fit, max_conditions)) or not (longer := self._with(fit, premise)):
                break
            fit = longer
        fit = self._pruned(self._polished(fit), max_rules)
        return [*map(Weighted, fit.premises, fit.weights.tolist())]

    def _started(self, rules: list[Weighted]) -> WindowFit:
        premises, weights = zip(*rules)
        return self._fitted([*premises], np.array([*map(self.window.degrees, premises)], np.float32), weights)

    def _with(self, fit: WindowFit, premise: Premise) -> WindowFit | None:
        """With one more rule, if it pays."""
        covered = np.vstack([fit.design.features, self.window.degrees(premise)], dtype=np.float32)
        longer = self._fitted([*fit.premises, premise], covered, np.append(fit.weights, 0))
        return longer if longer.cost < fit.cost else None

    def _fitted(self, premises: list[Premise], covered: Degrees, weights: ArrayLike) -> WindowFit:
        """Without any rule whose weight would go against a trend."""
        design = Design(covered, np.ones((len(premises), 1), bool), np.full(len(premises), RIDGE))
        fit = refit(self.loss, design, np.array(weights)[:, None], self.window.penalty / 3, rounds=4)
        if self.signs.trends and not all(kept := [*map(self.signs.allow, premises, fit.weights[:, 0])]):
            return self._fitted([*compress(premises, kept)], covered[kept], fit.weights[kept, 0])
        return WindowFit(premises, design, fit, fit.loss + self.window.penalty * sum(map(len, premises)))

    def _search(self, fit: WindowFit, max_conditions: int) -> Complex | None:
        """The conjunction that promises most, by a beam search. The `always` rule may move to make room."""
        window = self.window
        slopes = np.vstack([self.loss.residuals(fit.fit.expected), self.loss.curvatures(fit.fit.expected)])
        signs = np.array([self.signs.of((test,)) for test in window.tests]) if self.signs.trends else None
        whole = float(slopes[1].sum()) + RIDGE
        best, most = None, 0.0
        beam: list[Complex] = [()]
        rows = np.ones((1, slopes.shape[1]), np.float32)
        for length in range(1, max_conditions + 1 if window.tests else 0):
            sums = window.sums((slopes[:, None] * rows).reshape(2 * len(rows), -1))
            residuals, spreads = sums[:, : len(rows)], sums[:, len(rows) :]
            gains = residuals**2 / (2 * (np.maximum(spreads * (1 - spreads / whole), 0) + RIDGE))
            if signs is not None:
                wanted = signs[:, None] | np.array([*map(self.signs.of, beam)])
                gains *= wanted & np.where(residuals > 0, NEGATIVE, POSITIVE) == 0
            chosen: dict[frozenset[tuple[int, str]], tuple[int, int]] = {}
            ranked = np.argsort(-gains, axis=None, kind="stable")[: 20 * BEAM].tolist()
            for test, parent in (divmod(place, len(rows)) for place in ranked):
                shape = frozenset(each[:2] for each in (*beam[parent], window.tests[test]))
                chosen.setdefault(shape, (test, parent))
                if len(chosen) == BEAM:
                    break
            tests, parents = map(list, zip(*chosen.values()))
            beam = [(*beam[parent], window.tests[test]) for test, parent in chosen.values()]
            rows = rows[parents] * window.passing(tests)
            if (gain := float(gains.max()) - window.penalty * length) > most:
                best, most = beam[0], gain
            elif length > 1 and gain < most - window.penalty:
                break
        return best and tuple(map(window.rounded, best))

    def _polished(self, fit: WindowFit) -> WindowFit:
        """Drop each condition that does not pay, and move each threshold to where it does best."""
        premises, covered, scores = [*fit.premises], fit.design.features.copy(), fit.fit.scores
        for rule, weight in enumerate(fit.weights[1:].tolist(), 1):
            if isinstance(premise := premises[rule], WeightedSum):
                continue
            scores = scores - weight * covered[rule]
            gains = self.loss.at(scores)[0] - self.loss.at(scores + weight)[0]  # from covering each row
            for test in premise:
                others = [*premise]
                others.remove(test)
                offered = gains * self.window.degrees(tuple(others))
                premise = tuple(sorted([*others, *self._in_place_of(test, offered, bool(others))]))
            premises[rule], covered[rule] = premise, self.window.degrees(premise)
            scores = scores + weight * covered[rule]
        return fit if premises == fit.premises else self._fitted(premises, covered, fit.weights)

    def _in_place_of(self, test: Selector, gains: Floats, dispensable: bool) -> Complex:
        window = self.window
        now = gains @ window.degrees((test,))
        if dispensable and gains.sum() + window.penalty > now:
            return ()
        if test.operator not in ("<=", ">"):
            return (test,)
        order = window.order[test.attribute]
        column, gains = window.ordered[test.attribute], gains[order].astype(float)
        gaps, below = gap_sums(column, gains)
        if test.attribute in window.gaps and len(gaps):  # a missing cell lies below a cut by its chance
            known = np.count_nonzero(column == column)
            below += gains[known:].sum() * (gaps + 1) / known
        totals = below if test.operator == "<=" else gains.sum() - below
        if not len(gaps) or totals.max() < now + window.penalty / 4:
            return (test,)
        level = gaps[totals == totals.max()]
        return (window.rounded(test._replace(value=float(column[level[len(level) // 2]]))),)

    def _pruned(self, fit: WindowFit, max_rules: int) -> WindowFit:
        """Drop the rule that Wald's test finds weakest, for as long as that lowers the cost."""
        while len(fit.premises) > 1:
            inverse = np.linalg.inv(hessians(fit.design, self.loss.curvatures(fit.fit.expected))[0])
            penalties = self.window.penalty * np.array([*map(len, fit.premises)])
            worth = (fit.weights**2 / (2 * inverse.diagonal()) - penalties)[1:]
            rule, crowded = int(worth.argmin()) + 1, len(worth) > max_rules
            if worth.min() > 0 and not crowded:
                break
            kept = np.arange(len(fit.premises)) != rule
            weights = fit.weights - inverse[rule] * fit.weights[rule] / inverse[rule, rule]
            shorter = self._fitted(
                fit.premises[:rule] + fit.premises[rule + 1 :], fit.design.features[kept], weights[kept]
            )
            if shorter.cost > fit.cost and not crowded:
                break
            fit = shorter
        return fit
