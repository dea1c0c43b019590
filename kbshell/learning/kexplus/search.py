"""Proposes rules that might pay: new ones by beam search, and the base's own with a test more, less or changed.

Its gains are quick estimates from a sample of the rows. `selection` has the last word.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.learning.kexplus.covers import as_words, cover_of
from kbshell.learning.kexplus.grid import Candidate, Grid
from kbshell.learning.kexplus.knobs import K
from kbshell.learning.kexplus.scales import BINS
from kbshell.learning.kexplus.splits import NO_GAIN, best_tests, fill_histograms, gain_of

CELLS = 2**17  # bins of the histograms that are filled at once, so that they stay in the cache
MOST_HALVED = 64  # columns that a thorough search pairs with all others

Found = dict[Candidate, float]  # by falling gain


class Refinements(NamedTuple):
    """For each parent, two tests of each column with their gains, and the gain of the parent as it is."""

    parents: Sequence[Candidate]
    gains: Floats
    masks: Ints
    own: Floats


class Search:
    """One look at the residuals of a fit, which have a line for each class."""

    def __init__(
        self,
        grid: Grid,
        trends: Ints,
        longest: int,
        residuals: Floats,
        curvatures: Floats,
        ridge: float,
        strictness: float,
        random: np.random.Generator,
    ) -> None:
        self.grid, self.trends, self.longest, self.random = grid, trends, longest, random
        self.ridge, self.strictness = ridge, strictness
        self.starts = np.append(0, (grid.sizes + 1).cumsum())
        # Rows that the base gets right with confidence say little: few are drawn, and stand for the rest.
        importance = np.abs(residuals) + curvatures + 1e-12
        total = importance.sum(axis=1, keepdims=True)
        chances = np.minimum(1, importance / np.maximum(K.tau * np.minimum(1, total / 20), total / K.sample))
        self.drawn = [cover_of(rows) for rows in random.random(grid.rows) < chances]
        self.moments = (residuals + 1j * (curvatures + 1e-12)) / chances
        self.wholes = 1j * curvatures.sum(axis=1)

    def proposals(self, base: Sequence[Candidate], weights: Floats, thorough: bool) -> list[Candidate]:
        """Candidates for a base that has a rule with no premise for each class that rules may conclude."""
        roots = [rule for rule in base if not rule.premise]
        most, beam = int(K.pool + K.poolm * len(base)), K.beam + len(roots)
        singles = self._best(self._refine(roots, in_base=True), 2 * K.roots, 2 * (K.roots + len(roots)))
        found = self._best(self._refine(self._open(base), in_base=True), 2, most)
        frontier = self._open(singles)[:beam] + (self._open(self._halves(roots)) if thorough else [])
        waiting = self._open(found)[: K.beam]
        for _ in range(1, min(self.longest, len(self.grid.scales) + 1)):
            level = self._best(self._refine(frontier), K.top, most // 2)
            found |= level
            frontier, waiting = self._open(level)[:beam] + waiting, []
        best = sorted(found, key=found.__getitem__, reverse=True)[:most]
        return [*singles, *best, *self._edits(base, weights, most)]

    def _open(self, rules: Sequence[Candidate] | Found) -> list[Candidate]:
        return [rule for rule in rules if 0 < len(rule.premise) < self.longest]

    def _halves(self, roots: Sequence[Candidate]) -> list[Candidate]:
        """Half the rows by each column. Two tests that tell nothing alone are found only from such a start."""
        halves = []
        for column in self.random.permutation(len(self.grid.scales))[:MOST_HALVED].tolist():
            counts = np.bincount(self.grid.codes[:, column], minlength=3)[1:].cumsum()
            middle = int(np.abs(counts[:-1] - counts[-1] / 2).argmin())
            if self.grid.sizes[column] > 1:
                halves += [root.narrowed(column, (4 << middle) - 2) for root in roots]
        return halves

    def _edits(self, base: Sequence[Candidate], weights: Floats, most: int) -> list[Candidate]:
        """Rules of the base with one test dropped or replaced, where that promises most."""
        edits = [(rule, weight, test) for rule, weight in zip(base, weights) for test in rule.premise]
        if not edits:
            return []
        rules, undone, _ = zip(*edits)
        shorter = [rule.without(test) for rule, _, test in edits]
        refined = self._refine(shorter, undone=(rules, np.array(undone)))
        gains = refined.gains
        gains[np.abs(gains) < 1e-6] = NO_GAIN  # the rule as it is
        dropped = [shorter[place] for place in np.argsort(-refined.own)[: most // 3]]
        return [*dropped, *self._best(refined, 1, most // 2)]

    def _refine(
        self,
        parents: Sequence[Candidate],
        in_base: bool = False,
        undone: tuple[Sequence[Candidate], Floats] | None = None,
    ) -> Refinements:
        """Gains are net of prices. With `undone` rules, they are those of taking each one's place."""
        grid, count, columns = self.grid, len(parents), len(self.grid.scales)
        covers = as_words([grid.cover(premise) & self.drawn[klass] for premise, klass in parents], grid.rows)
        classes = np.array([klass for _, klass in parents], int)
        old, old_weights = (grid.words(undone[0]), undone[1]) if undone else (covers, np.zeros(count))
        gains, masks = np.empty((count, columns, 2)), np.empty((count, columns, 2), int)
        own, before = np.zeros(count), np.zeros(count)
        prices, room = grid.price_list * self.strictness, np.empty(BINS, int)
        step = max(1, CELLS // self.starts[-1])
        for start in range(0, count, step):
            part = slice(start, start + step)
            histograms = np.zeros((len(covers[part]), self.starts[-1] + 1), complex)
            fill_histograms(grid.codes, self.starts, covers[part], classes[part], self.moments, old[part], old_weights[part], histograms)
            sums, old_sums = histograms[:, : self.starts[1]].sum(axis=1), histograms[:, -1]
            wholes = sums if in_base else self.wholes[classes[part]] + (old_sums.real if undone else 0)
            best_tests(histograms, self.starts, grid.ordered, prices, self.trends[classes[part]], wholes, self.ridge, room, gains[part], masks[part])
            if undone:
                own[part], before[part] = (
                    [abs(gain_of(*pair, self.ridge)) for pair in zip(each.tolist(), wholes.tolist())] for each in (sums, old_sums)
                )
        if undone:
            before -= self._costs(undone[0])
        before += self._costs(parents)
        orders = np.log([len(premise) + 1 for premise, _ in parents]) * self.strictness
        gains = gains.reshape(count, 2 * columns) - (before - orders)[:, None]
        return Refinements(parents, gains, masks.reshape(count, 2 * columns), own - before)

    def _costs(self, rules: Sequence[Candidate]) -> Floats:
        return self.strictness * np.array([self.grid.price(premise) for premise, _ in rules])

    def _best(self, refined: Refinements, each: int, most: int) -> Found:
        """The `most` best refinements, with no more than `each` of one parent."""
        parents, gains, masks, _ = refined
        each = min(each, gains.shape[1])
        top = np.argpartition(-gains, each - 1, axis=1)[:, :each].ravel()
        lines = np.arange(len(top)) // each
        best = np.argsort(-gains[lines, top], kind="stable")[:most]
        lines, top = lines[best], top[best]
        found: Found = {}
        for line, place, gain, mask in zip(*(each.tolist() for each in (lines, top, gains[lines, top], masks[lines, top]))):
            if mask and gain > NO_GAIN / 2:
                found.setdefault(parents[line].narrowed(place // 2, mask), gain)
        return found
