"""Proposes rules that might pay: new ones by beam search, and the base's own with one test changed.

Its gains are quick estimates from a sample of the rows. `selection` has the last word.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.learning.kexplus.bar import Bar
from kbshell.learning.kexplus.covers import as_words, cover_of
from kbshell.learning.kexplus.grid import Candidate, Grid
from kbshell.learning.kexplus.scales import BINS
from kbshell.learning.kexplus.splits import NO_GAIN, Moments, best_tests, fill_histograms, gain_of

BEAM = 6  # premises that grow at each length, besides three for each class
SINGLES = 24  # lone tests that are considered, besides two for each class
MOST_EDITS = 60  # tests of the base that are questioned in one round
MOST_HALVED = 64  # columns that a thorough search pairs with all others
DRAWN = 4000  # rows for each class at most, or half of all if that is more
CELLS = 2**17  # bins of the histograms that are filled at once, so that they stay in the cache

Found = dict[Candidate, float]  # by falling gain


class Refinements(NamedTuple):
    """For each parent, two tests of each column. Gains are net of costs."""

    parents: Sequence[Candidate]
    gains: Floats
    masks: Ints
    plain: Floats  # the gain of each parent as it is, where it would take another rule's place


class Search:
    """One look at the residuals of a fit, which have a line for each class."""

    def __init__(
        self,
        grid: Grid,
        residuals: Floats,
        curvatures: Floats,
        bar: Bar,
        longest: int,
        trends: Ints,
        random: np.random.Generator,
    ) -> None:
        self.grid, self.bar, self.longest, self.trends, self.random = grid, bar, longest, trends, random
        self.charges = bar.share * grid.price_list + np.array(bar.surcharges or [0])[:, None]
        # Rows that the base gets right with confidence say little: few are drawn, and stand for the rest.
        importance = np.abs(residuals) + curvatures + 1e-12
        total = importance.sum(axis=1, keepdims=True)
        certain = np.maximum(np.minimum(0.03, total / 600), total / max(DRAWN, grid.rows / 2))
        chances = np.minimum(1, importance / certain)
        self.drawn = [cover_of(rows) for rows in random.random(grid.rows) < chances]
        self.moments = (residuals + 1j * (curvatures + 1e-12)) / chances
        self.wholes = 1j * curvatures.sum(axis=1)

    def proposals(self, base: Sequence[Candidate], weights: Floats, thorough: bool) -> list[Candidate]:
        """Candidates for a base that has a rule with no premise for each class that rules may conclude."""
        roots = [rule for rule in base if not rule.premise]
        breadth = 1.5 if thorough else 1 if self.bar.leniency else 0.6
        most, beam = int(breadth * (40 + len(base) / 2)), BEAM * (3 if thorough else 1) + 3 * len(roots)
        singles = [*self._best(self._refine(roots, in_base=True), SINGLES, SINGLES + 2 * len(roots))]
        found = self._best(self._refine(self._short(base), in_base=True), 1, most // 2)
        frontier = self._short(singles)[:beam] + self._short(self._halves(roots) if thorough else [])
        waiting = self._short(found)[:BEAM]
        # Siblings cover much the same rows, and would crowd out the other classes and regions.
        for _ in range(1, min(self.longest, len(self.grid.scales) + 1)):
            level = self._best(self._refine(frontier), 3 if thorough else 1, most)
            found |= level
            frontier, waiting = self._short(level)[:beam] + waiting, []
        best = sorted(found, key=found.__getitem__, reverse=True)[:most]
        singles = singles if self.bar.leniency else singles[: len(singles) // 2 + 1]
        return [*singles, *best, *self._edits(base, weights, most)]

    def telling_columns(self, roots: Sequence[Candidate]) -> Bools:
        """Those with a lone test that pays. The more do, the less each must (Benjamini and Hochberg)."""
        gains = self._refine(roots, in_base=True).gains.reshape(len(roots), -1, 2).max(axis=(0, 2))
        falling = np.sort(gains)[::-1]
        passing = falling[falling > np.log(len(roots) / np.arange(1, len(gains) + 1))]
        return np.asarray(gains >= passing.min(initial=np.inf))

    def _short(self, rules: Iterable[Candidate]) -> list[Candidate]:
        """Those with a premise that has room for another test."""
        return [rule for rule in rules if 0 < len(rule.premise) < self.longest]

    def _halves(self, roots: Sequence[Candidate]) -> list[Candidate]:
        """Half the rows by each column. Two tests that tell nothing alone are found only from there."""
        halves = []
        for column in self.random.permutation(np.flatnonzero(self.grid.sizes > 1))[:MOST_HALVED].tolist():
            counts = np.bincount(self.grid.codes[:, column], minlength=3)[1:].cumsum()
            middle = int(np.abs(counts[:-1] - counts[-1] / 2).argmin())
            halves += [root.narrowed(column, (4 << middle) - 2) for root in roots]
        return halves

    def _edits(self, base: Sequence[Candidate], weights: Floats, most: int) -> list[Candidate]:
        """Rules of the base with one test dropped or replaced, where that promises most."""
        edits = [(place, test) for place, rule in enumerate(base) for test in rule.premise]
        edits = [edits[each] for each in self.random.permutation(len(edits))[:MOST_EDITS]]
        shorter, places = [base[place].without(test) for place, test in edits], [place for place, _ in edits]
        refined = self._refine(shorter, undone=([base[place] for place in places], weights[places]))
        refined.gains[np.abs(refined.gains) < 1e-6] = NO_GAIN  # the rule as it is
        dropped = [shorter[place] for place in np.argsort(-refined.plain)[: most // 3]]
        return [*dropped, *self._best(refined, 1, most // 2)]

    def _refine(
        self,
        parents: Sequence[Candidate],
        in_base: bool = False,
        undone: tuple[Sequence[Candidate], Floats] | None = None,
    ) -> Refinements:
        """With `undone` rules and their weights, the gains are those of taking each one's place."""
        grid, count, ridge, share = self.grid, len(parents), self.bar.ridge, self.bar.share
        covers = as_words([grid.cover(premise) & self.drawn[klass] for premise, klass in parents], grid.rows)
        classes = np.array([klass for _, klass in parents], int)
        old, old_weights = (grid.words(undone[0]), undone[1]) if undone else (covers, np.zeros(count))
        gains = np.empty((count, 2 * len(grid.scales)))
        masks, plain, outlay = np.empty(gains.shape, int), np.zeros(count), self.bar.charges(grid, parents)
        columns = grid.starts, grid.ordered, self.charges, ridge, np.empty(BINS, int)
        step = max(1, CELLS // grid.starts[-1])
        for part in (slice(start, start + step) for start in range(0, count, step)):
            histograms = np.zeros((len(covers[part]), grid.starts[-1] + 1), complex)
            rules = covers[part], classes[part], old[part], old_weights[part]
            fill_histograms(grid.codes, grid.starts, self.moments, *rules, histograms)
            sums, old_sums = histograms[:, : grid.starts[1]].sum(axis=1), histograms[:, -1]
            wholes = sums if in_base else self.wholes[classes[part]] + (old_sums.real if undone else 0)
            best_tests(*columns, histograms, self.trends[classes[part]], wholes, gains[part], masks[part])
            if undone:
                plain[part] = _gains(sums, wholes, ridge)
                outlay[part] += _gains(old_sums, wholes, ridge) - self.bar.charges(grid, undone[0][part])
        orderings = share * np.log([len(premise) + 1 for premise, _ in parents])
        return Refinements(parents, gains - (outlay - orderings)[:, None], masks, plain - outlay)

    @staticmethod
    def _best(refined: Refinements, each: int, most: int) -> Found:
        """The `most` best refinements, with no more than `each` of one parent."""
        parents, gains, masks, _ = refined
        each = min(each, gains.shape[1])
        places = np.argpartition(-gains, each - 1, axis=1)[:, :each].ravel()
        lines = np.arange(len(places)) // each
        best = np.argsort(-gains[lines, places], kind="stable")[:most]
        at = lines[best], places[best]
        found: Found = {}
        for line, place, gain, mask in zip(*(array.tolist() for array in (*at, gains[at], masks[at]))):
            if gain > NO_GAIN / 2:
                found.setdefault(parents[line].narrowed(place // 2, mask), gain)
        return found


def _gains(moments: Moments, wholes: Moments, ridge: float) -> Floats:
    return np.abs([gain_of(moment, whole, ridge) for moment, whole in zip(moments.tolist(), wholes.tolist())])
