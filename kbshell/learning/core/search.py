"""Candidate generation: new premises by beam search, and the base's own with one test changed.

Its gains are quick estimates from a sample of the residuals. `selection` has the last word.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.learning.core import knobs, neighbours
from kbshell.learning.core.bins import MOST_BINS
from kbshell.learning.core.coding import CodedTable, Degrees, knot_length
from kbshell.learning.core.fitter import lots
from kbshell.learning.core.histograms import NO_GAIN, Charges, best_tests, fill_histograms
from kbshell.learning.core.penalty import Penalty
from kbshell.learning.core.premises import Premise, is_graded, narrowed, without

Ranking = dict[Premise, float]  # by falling gain


class Refinements(NamedTuple):
    """For each parent and column, a crisp and a graded test. Gains are net of penalties."""

    parents: Sequence[Premise]
    gains: Floats
    tests: Ints


class PremiseSearch:
    """One look at the residuals and curvatures of a fit, which have a line for each output.

    `turn` counts the looks, so that each samples other rows and questions other tests.
    """

    def __init__(
        self,
        table: CodedTable,
        residuals: Degrees,
        curvatures: Degrees,
        penalty: Penalty,
        longest: int,
        turn: int = 0,
        graded: bool = True,
    ) -> None:
        self.table, self.penalty, self.longest, self.turn, self.graded = table, penalty, longest, turn, graded
        # Rows that the base gets right with confidence say little: few are drawn, and stand for the rest.
        scale = np.float32(1 / max(1.0, float(curvatures.max(initial=0))))
        importance = np.abs(residuals) * np.sqrt(scale) + curvatures * scale
        most = max(knobs.SEARCH_ROWS * np.sqrt(len(residuals)), table.rows / 3)
        total = float(importance.sum()) + 1e-9
        certain = max(min(0.03, total / 600), total / most)
        draws = (lots(table.rows) + np.float32(0.37 * turn % 1)) % 1
        self.outputs, self.rows = np.nonzero(importance > certain * draws)
        self.outputs, self.rows = self.outputs.copy(), self.rows.copy()
        drawn = self.outputs, self.rows
        chances = np.minimum(1, importance[drawn] / certain)
        self.moments = np.column_stack([residuals[drawn], curvatures[drawn] + 1e-9]) / chances[:, None]
        self.moments = self.moments.astype(float)
        self.wholes = 1j * curvatures.sum(axis=1, dtype=float)

    def proposals(self, base: Sequence[Premise], weights: Floats, breadth: float = 1) -> list[Premise]:
        """Candidates for a base whose first premise is empty."""
        most, beam = int(breadth * (knobs.CANDIDATES + len(base) / 2)), int(breadth * knobs.BEAM)
        singles = [*self.ranked(self.refine([()], in_base=True), most, most)]
        table, graded = self.table, [each[0].column for each in singles if each[0].graded]
        found: list[Premise] = [(neighbours.slope(table, column),) for column in dict.fromkeys(graded)]
        found += [(test,) for test in self._some(table.specials, knobs.PARENTS)]
        if self.longest == 1:
            for column in self._some(neighbours.curved_columns(table, base), knobs.CURVES):
                found += neighbours.hinges(table, column)
        found += singles if self.longest == 1 else [*singles, *self._joint(base, singles, beam, most)]
        found += self._some(neighbours.parts(base), knobs.EDITS)
        for (test,) in self._some([each for each in base if len(each) == 1 and each[0].graded], knobs.CURVES):
            found += neighbours.nudged(table, test)
        return [*found, *self._edits(base, weights, most)]

    def _joint(
        self, base: Sequence[Premise], singles: Sequence[Premise], beam: int, most: int
    ) -> list[Premise]:
        """Extensions of the base's premises, and a beam search from the best lone tests."""
        parents = self._some(self._short([*base, *self._opposites(base)]), knobs.PARENTS)
        found = self.ranked(self.refine(parents, in_base=True), 2, most // 2)
        halves = self._some(self.table.halves, knobs.HALVES) if self.penalty.strict else []
        crisp = [premise for premise in singles if not is_graded(premise)][:beam]
        crisp += [(test,) for test in halves]
        frontier, waiting = self._short([*crisp, *self._opposites(crisp)]), self._short(found)[: beam // 2]
        for _ in range(1, min(self.longest, len(self.table.columns) + 1)):
            # Siblings cover much the same rows, and would crowd out the other regions.
            level = self.ranked(self.refine(frontier), 2, most)
            found |= level
            if not waiting and max(level.values(), default=0) < 0:
                break
            frontier, waiting = self._short(level)[:beam] + waiting, []
        return [each for each in sorted(found, key=found.__getitem__, reverse=True)[:most] if found[each] > 0]

    def _short(self, premises: Iterable[Premise]) -> list[Premise]:
        """Those with room for another test."""
        return [premise for premise in dict.fromkeys(premises) if 0 < len(premise) < self.longest]

    def _opposites(self, premises: Iterable[Premise]) -> list[Premise]:
        opposites = (self.table.opposite(premise[0]) for premise in premises if len(premise) == 1)
        return [(test,) for test in opposites if test]

    def _some(self, items: list, most: int) -> list:  # type: ignore[type-arg]
        """At most so many, and others at the next turn."""
        start = self.turn * most % max(len(items), 1)
        return (items[start:] + items[:start])[:most]

    def _edits(self, base: Sequence[Premise], weights: Floats, most: int) -> list[Premise]:
        """Premises of the base with one test dropped or replaced, where that promises most."""
        edits = self._some(
            [
                (at, test)
                for at, premise in enumerate(base)
                for test in premise
                if len(premise) <= self.longest
            ],
            knobs.EDITS,
        )
        shorter = [without(base[at], test) for at, test in edits]
        plain: list[float] = []
        refined = self.refine(shorter, undone=[(base[at], weights[at]) for at, _ in edits], plain=plain)
        dropped = [shorter[at] for at in np.argsort(np.negative(plain), kind="stable")[: most // 3]]
        changed = [premise for premise in self.ranked(refined, 2, 4 * most) if premise not in base]
        # A rule and an exception to it may be one rule on the other side of the exception's test.
        opposites = (
            (rest, self.table.opposite(test))
            for rest, (_, test) in zip(shorter, edits)
            if rest and rest in base
        )
        flipped = [narrowed(rest, test) or rest for rest, test in opposites if test]
        return [*dropped, *flipped, *changed[: most // 2]]

    def refine(
        self,
        parents: Sequence[Premise],
        in_base: bool = False,
        undone: Sequence[tuple[Premise, Floats]] = (),
        plain: list[float] | None = None,
    ) -> Refinements:
        """The best tests to add to each parent, whose weights adjust if it is `in_base`.

        With an `undone` rule for each parent, gains are those of taking its place, and `plain` receives that
        of the parent as it is.
        """
        table, rates, outputs = self.table, self.penalty.rates, len(self.wholes)
        starts, *layout, lengths = table.layout
        # The gains are rough, so joint premises pass at half of what selection will ask of them.
        share = rates.joint_share / 2 if any(parents) else rates.share
        charges = Charges(rates.ridge, rates.per_class, share * knot_length())
        gains = np.empty((len(parents), len(table.columns), 2))
        tests = np.zeros(gains.shape, np.int64)
        graded = np.array([self.graded and not is_graded(parent) for parent in parents], bool)
        room = np.empty((4, 2 * max(knobs.KNOTS**2, MOST_BINS))), np.empty(MOST_BINS + 1, np.int64)
        histograms, unweighted = np.zeros((len(parents), outputs, starts[-1] + 1), complex), np.zeros(outputs)
        drawn = table.codes, self.rows, self.outputs, self.moments, np.empty_like(self.rows)
        for at, parent in enumerate(parents):
            cover = table.cover(parent)
            old, weights = (table.cover(undone[at][0]), undone[at][1]) if undone else (cover, unweighted)
            fill_histograms(*drawn, cover, old, weights, histograms[at])
        own = histograms[:, :, -1]
        weights = np.array([each for _, each in undone]) if undone else unweighted
        wholes = own.copy() if in_base else self.wholes + own.imag * weights
        best_tests(histograms, wholes, starts, *layout, share * lengths, charges, graded, *room, gains, tests)  # type: ignore[call-arg, arg-type]
        outlays = share * np.array([*map(table.length, parents)])
        if undone:
            outlays += self._gains(own, wholes) - share * np.array([table.length(each) for each, _ in undone])
            if plain is not None:
                plain += (self._gains(histograms[:, :, : starts[1]].sum(axis=2), wholes) - outlays).tolist()
        outlays -= share * np.log([len(parent) + 1 for parent in parents])
        return Refinements(parents, gains - outlays[:, None, None], tests)

    def _gains(self, sums: np.ndarray, wholes: np.ndarray) -> Floats:
        rates, shares = self.penalty.rates, sums.imag / (wholes.imag + 1e-9)
        gains = (sums.real - shares * wholes.real) ** 2 / (
            2 * (sums.imag * np.maximum(0, 1 - shares) + rates.ridge)
        )
        return np.asarray(np.maximum(0, gains - rates.per_class).sum(axis=1))

    def ranked(self, refined: Refinements, each: int, most: int) -> Ranking:
        """The `most` best refinements, with no more than `each` of one parent."""
        parents, width = refined.parents, 2 * len(self.table.columns)
        gains, tests = refined.gains.reshape(-1, width), refined.tests.reshape(-1, width)
        places = np.argsort(-gains, axis=1, kind="stable")[:, :each].ravel()
        lines = np.arange(len(places)) // min(each, width)
        best = np.argsort(-gains[lines, places], kind="stable")[:most]
        at = lines[best], places[best]
        found: Ranking = {}
        for line, place, gain, code in zip(*(array.tolist() for array in (*at, gains[at], tests[at]))):
            if gain > NO_GAIN / 2:
                column, parent = place // 2, parents[line]
                if place % 2:
                    test = neighbours.slope(
                        self.table, column, code // 128, code // 2 % 64, bool(code % 2 and parent)
                    )
                else:
                    test = self.table.test_of(column, code)
                if premise := narrowed(parent, test):
                    found.setdefault(premise, gain)
        return found
