"""Fits the weighted rules for one class to a window of examples, starting from those that it had.

The rules are a sparse logistic model. Each change must gain more log-likelihood than its conditions cost.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.learning.parts.counting import threshold_between
from kbshell.learning.parts.encoding import Schema
from kbshell.learning.parts.selectors import Complex, Selector, covers
from kbshell.learning.streams.lines import Premise, WeightedSum, best_line, satisfying

RIDGE = 0.05
PENALTY = 0.4  # for each condition, times the logarithm of the window's size
BEAM = 3
MOST_NEW = 4  # rules in one revision
MOST_CUTS, MOST_VALUES, MOST_TESTS = 10, 32, 2000


class Weighted(NamedTuple):
    premise: Premise
    evidence: float  # in log-odds


class Window:
    """Examples, with every test that a new rule may use and the rows that pass it."""

    def __init__(self, cells: Floats, schema: Schema, sums: bool, hidden: Collection[int]) -> None:
        self.cells, self.schema = cells, schema
        self.summable: list[int] = []
        self.penalty = PENALTY * math.log(len(cells) + 1)
        self.order = cells.T.argsort(axis=1)
        places = (place for place in range(cells.shape[1]) if place not in hidden)
        self.tests = [test for place in places for test in self._tests(place)]
        self.passes = np.empty((len(self.tests), len(cells)), np.float32)
        for passes, test in zip(self.passes, self.tests):
            passes[:] = test.holds(cells)
        if sums:
            varying = {test.attribute for test in self.tests if test.operator == ">"}
            self.summable = [place for place in sorted(varying) if not schema.attributes[place].is_date]

    def _tests(self, place: int) -> list[Selector]:
        column = self.cells[self.order[place], place]
        column = column[column == column]
        room = max(2, MOST_TESTS // 2 // len(self.order))
        if self.schema.attributes[place].codes is not None:
            counts = np.bincount(column[column >= 0].astype(int))
            common = np.argsort(-counts, kind="stable")[: min(MOST_VALUES, room)].tolist()
            return [Selector(place, sign, code) for code in common if counts[code] for sign in ("=", "!=")]
        steps, most = np.flatnonzero(column[1:] > column[:-1]), min(MOST_CUTS, room)
        if len(steps) > most:
            steps = steps[(np.arange(1, most + 1) * len(steps)) // (most + 1)]
        return [Selector(place, sign, cut) for cut in column[steps].tolist() for sign in ("<=", ">")]

    def rounded(self, test: Selector) -> Selector:
        """The test with the roundest threshold that parts the examples in the same way."""
        attribute, column = self.schema.attributes[test.attribute], self.cells[:, test.attribute]
        if attribute.codes is not None:
            return test
        above = float(column[column > test.value].min())
        return test._replace(value=threshold_between(test.value, above, attribute.is_date))


class WindowFit(NamedTuple):
    """Rules with their best weights. The first has no condition."""

    premises: list[Premise]
    covered: Floats  # by rule and row
    weights: Floats
    cost: float  # the log loss, the ridge and the penalty of the conditions
    curvature: Floats


class WindowRevision:
    """`offset` is what the other classes' rules add to the log-odds of this one in each row."""

    def __init__(self, window: Window, positive: Bools, offset: Floats) -> None:
        self.window, self.positive, self.offset = window, positive, offset
        self.against = np.where(positive, -1.0, 1.0)

    def revised(self, rules: list[Weighted], max_rules: int, max_conditions: int) -> list[Weighted]:
        rules = rules or [Weighted((), 0.0)]
        fit = self._started(rules)
        if line := best_line(self.window.cells, self.window.summable, self.positive, max_conditions):
            weight = next((rule.evidence for rule in rules if isinstance(rule.premise, WeightedSum)), 0.0)
            others = [rule for rule in rules if not isinstance(rule.premise, WeightedSum)]
            fit = min(fit, self._started([*others, Weighted(line, weight)]), key=lambda each: each.cost)
        for _ in range(MOST_NEW):
            if (premise := self._search(fit, max_conditions)) is None:
                break
            covered = np.vstack([fit.covered, covers(premise, self.window.cells)])
            longer = self._fitted([*fit.premises, premise], covered, np.append(fit.weights, 0))
            if longer.cost >= fit.cost:
                break
            fit = longer
        fit = self._pruned(self._polished(fit), max_rules)
        return [*map(Weighted, fit.premises, fit.weights.tolist())]

    def _started(self, rules: list[Weighted]) -> WindowFit:
        covered = np.array([satisfying(rule.premise, self.window.cells) for rule in rules], float)
        return self._fitted(
            [rule.premise for rule in rules], covered, np.array([rule.evidence for rule in rules])
        )

    def _losses(self, scores: Floats) -> Floats:
        margins = self.against * scores
        return np.asarray(np.maximum(margins, 0) + np.log1p(np.exp(-np.abs(margins))))

    def _slopes(self, scores: Floats) -> tuple[Floats, Floats]:
        beliefs = 0.5 + 0.5 * np.tanh(scores / 2)
        return self.positive - beliefs, beliefs * (1 - beliefs)

    def _fitted(self, premises: list[Premise], covered: Floats, weights: Floats) -> WindowFit:
        """Newton's method, with a step halved until it helps."""
        scores, ridge = self.offset + weights @ covered, RIDGE * np.eye(len(weights))
        loss = self._losses(scores).sum() + RIDGE / 2 * weights @ weights
        for _ in range(8):
            residuals, spreads = self._slopes(scores)
            curvature = (covered * spreads) @ covered.T + ridge
            slope = covered @ residuals - RIDGE * weights
            step, before = np.linalg.solve(curvature, slope), loss
            for _ in range(10):
                moved = weights + step
                scores = self.offset + moved @ covered
                if (loss := self._losses(scores).sum() + RIDGE / 2 * moved @ moved) <= before + 1e-9:
                    break
                step = step / 2
            weights = moved
            if before - loss < self.window.penalty / 3:
                break
        return WindowFit(
            premises, covered, weights, loss + self.window.penalty * sum(map(len, premises)), curvature
        )

    def _search(self, fit: WindowFit, max_conditions: int) -> Complex | None:
        """The conjunction that promises most, by a beam search. The `always` rule may move to make room."""
        window = self.window
        slopes = np.array(self._slopes(self.offset + fit.weights @ fit.covered), np.float32)
        whole = float(slopes[1].sum()) + RIDGE
        best, most = None, 0.0
        beam: list[Complex] = [()]
        rows = np.ones((1, slopes.shape[1]), np.float32)
        for length in range(1, max_conditions + 1 if window.tests else 0):
            sums = window.passes @ (slopes[:, None] * rows).reshape(2 * len(rows), -1).T
            residuals, spreads = sums[:, : len(rows)], sums[:, len(rows) :]
            gains = residuals**2 / (2 * (spreads * np.maximum(1 - spreads / whole, 0) + RIDGE))
            chosen: dict[frozenset[tuple[int, str]], tuple[int, int]] = {}
            ranked = np.argsort(-gains, axis=None, kind="stable")[: 20 * BEAM].tolist()
            for test, parent in (divmod(place, len(rows)) for place in ranked):
                shape = frozenset(each[:2] for each in (*beam[parent], window.tests[test]))
                chosen.setdefault(shape, (test, parent))
                if len(chosen) == BEAM:
                    break
            tests, parents = map(list, zip(*chosen.values()))
            beam = [(*beam[parent], window.tests[test]) for test, parent in chosen.values()]
            rows = rows[parents] * window.passes[tests]
            if (gain := float(gains.max()) - window.penalty * length) > most:
                best, most = beam[0], gain
            elif length > 1 and gain < most - window.penalty:
                break
        return best and tuple(map(window.rounded, best))

    def _polished(self, fit: WindowFit) -> WindowFit:
        """Drop each condition that does not pay, and move each threshold to where it does best."""
        premises, covered = [*fit.premises], fit.covered.copy()
        scores = self.offset + fit.weights @ covered
        for rule, weight in enumerate(fit.weights[1:], 1):
            if isinstance(premise := premises[rule], WeightedSum):
                continue
            scores = scores - weight * covered[rule]
            gains = self._losses(scores) - self._losses(scores + weight)  # from covering each row
            for test in premise:
                others = [*premise]
                others.remove(test)
                offered = gains * covers(tuple(others), self.window.cells)
                premise = tuple(sorted([*others, *self._in_place_of(test, offered, bool(others))]))
            premises[rule], covered[rule] = premise, covers(premise, self.window.cells)
            scores = scores + weight * covered[rule]
        return fit if premises == fit.premises else self._fitted(premises, covered, fit.weights)

    def _in_place_of(self, test: Selector, gains: Floats, dispensable: bool) -> Complex:
        window = self.window
        now = gains @ test.holds(window.cells)
        if dispensable and gains.sum() + window.penalty > now:
            return ()
        if test.operator in ("=", "!=") or len(gains) < 2:
            return (test,)
        order = window.order[test.attribute]
        column = window.cells[order, test.attribute]
        below = (gains[order] * (column == column)).cumsum()
        totals = (below if test.operator == "<=" else below[-1] - below)[:-1]
        totals = np.where(column[1:] > column[:-1], totals, -np.inf)
        if totals.max() < now + window.penalty / 4:
            return (test,)
        level = np.flatnonzero(totals == totals.max())
        return (window.rounded(test._replace(value=float(column[level[len(level) // 2]]))),)

    def _pruned(self, fit: WindowFit, max_rules: int) -> WindowFit:
        """Drop the rule that Wald's test finds weakest, for as long as that lowers the cost."""
        while len(fit.premises) > 1:
            inverse = np.linalg.inv(fit.curvature)
            penalties = self.window.penalty * np.array([*map(len, fit.premises)])
            worth = (fit.weights**2 / (2 * inverse.diagonal()) - penalties)[1:]
            rule, crowded = int(worth.argmin()) + 1, len(worth) > max_rules
            if worth.min() > 0 and not crowded:
                break
            kept = np.arange(len(fit.premises)) != rule
            weights = fit.weights - inverse[rule] * fit.weights[rule] / inverse[rule, rule]
            shorter = self._fitted(
                fit.premises[:rule] + fit.premises[rule + 1 :], fit.covered[kept], weights[kept]
            )
            if shorter.cost > fit.cost and not crowded:
                break
            fit = shorter
        return fit
