"""Finds the crisp conjunction that puts most rows right, beyond what it costs to state."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.core import knobs
from kbshell.learning.core.coding import CodedTable
from kbshell.learning.core.histograms import fill_histograms
from kbshell.learning.core.losses import ClassLoss
from kbshell.learning.core.premises import Premise, narrowed, without
from kbshell.learning.core.thresholds import sharpened

Merit = Callable[[Floats, Floats], Floats]


class ConjunctionSearch:
    """`worth` holds the nats that it gains, or loses, to cover each row."""

    def __init__(self, table: CodedTable, worth: Floats, longest: int) -> None:
        self.table, self.worth, self.longest = table, worth.astype(np.float32), longest
        rows = np.flatnonzero(worth)
        moments = np.maximum(worth[rows, None] * [1.0, -1.0], 0)
        self._entries = table.codes, rows, np.zeros_like(rows), moments, np.empty_like(rows)
        self._share = (moments[:, 0].sum() + 1) / (moments.sum() + 2)
        # Each column's bins are a line, which is padded with the place of a bin that stays empty.
        codes = np.arange(1, table.sizes.max() + 1)
        self._is_bin = codes <= table.sizes[:, None]
        self._places = np.where(self._is_bin, table.starts[:-1, None] + codes, table.starts[-1])
        self._ordered = np.array([each.ordered for each in table.bins])[:, None]

    def gain(self, premise: Premise) -> float:
        return float(self.table.cover(premise) @ self.worth) - price(self.table, premise)

    def best(self) -> Premise:
        """By a beam search. The empty premise stands for none."""
        beam: list[Premise] = [()]
        found: list[Premise] = [()]
        for _ in range(self.longest + 1):  # a range takes two steps
            level = {child: merit for each in beam for child, merit in self._children(each, self._promise)}
            beam = sorted(level, key=level.__getitem__, reverse=True)[: knobs.BEAM]
            found += beam
        return self.polished(max(found[1:], key=self.gain)) if found[1:] else ()

    def polished(self, premise: Premise) -> Premise:
        """With one test dropped, added or replaced at a time, for as long as that gains."""
        while True:
            premise = self._sharpened(premise)
            parents = [premise, *(without(premise, test) for test in premise)]
            children = (child for each in parents for child, _ in self._children(each, np.subtract, 2))
            best = max(filter(None, [*parents, *children]), key=self.gain)
            if best == premise:
                return premise
            premise = best

    def _promise(self, right: Floats, wrong: Floats) -> Floats:
        """Quinlan's gain, which favours a conjunction that further tests can make pure."""
        return np.asarray(right * np.log((right + 1) / (right + wrong + 1 / self._share) / self._share))

    def _children(self, parent: Premise, merit: Merit, most: int = 3) -> Iterator[tuple[Premise, float]]:
        """The best ways to narrow a premise, each by another column."""
        sums = self._sums(parent)
        # In the order of their purity, the best set of categories is a run from one end.
        purity = np.where(self._ordered, 0, (sums.real + 1e-9) / (sums.real + sums.imag + 2e-9))
        order = np.argsort(np.where(self._is_bin, purity, 2), axis=1, kind="stable")
        below = np.take_along_axis(sums, order, axis=1).cumsum(axis=1)
        sides = np.stack([below, below[:, -1:] - below], axis=2)
        merits = merit(np.abs(sides.real), np.abs(sides.imag))
        merits[(np.abs(sides) < 1e-6).any(axis=2)] = -np.inf
        if len(parent) >= self.longest:
            merits[np.setdiff1d(np.arange(len(merits)), [test.column for test in parent])] = -np.inf
        merits = merits.reshape(len(merits), -1)
        for column in np.argsort(-merits.max(axis=1), kind="stable")[:most].tolist():
            place, is_above = divmod(int(merits[column].argmax()), 2)
            codes = order[column, : self.table.sizes[column]].tolist()
            mask = sum(2 << code for code in (codes[place + 1 :] if is_above else codes[: place + 1]))
            best = merits[column].max()
            if math.isfinite(best) and (child := narrowed(parent, self.table.test_of(column, mask))):
                yield child, float(best)

    def _sums(self, premise: Premise) -> np.ndarray:
        """By column and bin, what the covered rows gain as the real part, and lose as the imaginary one."""
        histogram, cover = np.zeros((1, self.table.starts[-1] + 1), complex), self.table.cover(premise)
        fill_histograms(*self._entries, cover, cover, np.zeros(1), histogram)
        histogram[0, -1] = 0
        return np.asarray(histogram[0, self._places])

    def _sharpened(self, premise: Premise) -> Premise:
        """Between scores of -1 and 1, the log loss of a row changes by just its weight."""
        loss = ClassLoss.of((self.worth > 0).astype(np.intp), 2, np.abs(self.worth))
        scores = 2 * self.table.cover(premise)[None] - 1
        return sharpened(self.table, loss, [(), premise], np.array([[-1.0], [2.0]]), scores, ())[1]


def price(table: CodedTable, premise: Premise) -> float:
    """What the strict penalty asks. A range pays as two tests, or its end would serve to dodge one error."""
    ranges = sum(test.is_range for test in premise)
    further = knobs.FURTHER_TEST * (len(premise) + ranges - 1) + ranges * table.column_length
    return table.length(premise) + further + knobs.STRICT.margin
