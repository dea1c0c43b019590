"""Which test to branch on: by information gain, gain ratio, the Gini index or χ²."""

import math
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.special import entr

from kbshell.data.table import Floats
from kbshell.learning.parts.counting import Tally
from kbshell.learning.parts.encoding import Sample, Schema
from kbshell.learning.parts.selectors import Selector

Criterion: TypeAlias = Literal["gain", "ratio", "gini", "chi2"]

UNKNOWN = -2  # the branch of a missing cell


class TreeSplit(NamedTuple):
    """Branches for each value, for one and the rest, or either side of a threshold. Gaps have their own."""

    attribute: int
    threshold: float | None = None
    value: int | None = None

    def branch(self, cell: float) -> int:
        if math.isnan(cell):
            return UNKNOWN
        if self.value is not None:
            return int(cell != self.value)
        return int(cell if self.threshold is None else cell > self.threshold)

    def selector(self, branch: int) -> Selector:
        if branch == UNKNOWN:
            return Selector(self.attribute, "unknown")
        if self.value is not None:
            return Selector(self.attribute, "!=" if branch else "=", self.value)
        if self.threshold is None:
            return Selector(self.attribute, "=", branch)
        return Selector(self.attribute, ">" if branch else "<=", self.threshold)


def purity(counts: Floats, total: Floats, criterion: Criterion) -> Floats:
    """What a branch with these class counts adds to a split's score. Each criterion is such a sum."""
    shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-300)
    if criterion in ("gain", "ratio"):
        shares = np.log2(np.maximum(shares, 1e-300))
    elif criterion == "chi2":
        shares = shares * total.sum() / np.maximum(total, 1e-9)
    return np.asarray((counts * shares).sum(axis=-1))


class Ranking:
    """The score of each attribute's best split, of those that give two branches `least` examples."""

    def __init__(
        self, sample: Sample, schema: Schema, criterion: Criterion, least: int, binary: bool
    ) -> None:
        self.schema = schema
        self.tally = tally = Tally(sample, schema)
        size = tally.total.sum()

        def merits(counts: Floats) -> Floats:
            """For each branch: its purity, whether it is large enough, and its term of the entropy."""
            sizes = counts.sum(axis=1)
            return np.array(
                [purity(counts, tally.total, criterion), sizes > least - 1e-6, entr(sizes / size)]
            )

        def scores(summed: Floats) -> Floats:
            gains = (summed[0] - purity(tally.total, tally.total, criterion)) / size
            # Rounded, so that the order of summing cannot break a tie.
            return np.where(summed[1] >= 2, gains.round(10), -np.inf)

        multiway = ~tally.numeric & (not binary)
        by_value = np.zeros((3, len(schema.attributes)))
        np.add.at(by_value.T, tally.attributes[multiway], merits(tally.counts[multiway]).T)
        self.scores = scores(by_value)

        singled = np.flatnonzero(~tally.numeric & ~tally.missing & binary)
        self.lines = np.concatenate([tally.cuts, singled])  # of the tally, one for each two-way split
        self.owners = tally.attributes[self.lines]
        first = np.concatenate([tally.below, tally.counts[singled]])
        second = np.maximum(tally.total - tally.unknown[self.owners] - first, 0)
        two_way = merits(first) + merits(second) + merits(tally.unknown)[:, self.owners]
        self.cut_scores = scores(two_way)
        np.maximum.at(self.scores, self.owners, self.cut_scores)
        if criterion == "ratio":
            chosen = np.flatnonzero(self.cut_scores == self.scores[self.owners])[::-1]
            by_value[2, self.owners[chosen]] = two_way[2, chosen]
            self.scores = self._ratios(by_value[2] / math.log(2))

    def _ratios(self, entropies: Floats) -> Floats:
        """C4.5's: each gain that is not below average, less the price of its cut, by the split's entropy."""
        choices = np.maximum(np.bincount(self.owners, minlength=len(entropies)), 1)
        gains = self.scores - np.log2(choices) / self.tally.total.sum()
        usable = gains > -1e-9
        average = gains[usable].mean() if usable.any() else 0
        return np.where(usable & (gains > average - 1e-9), (gains / (entropies + 1e-9)).round(9), -np.inf)

    def attributes(self) -> list[int]:
        """Those that can split, best first. A tie goes by name."""
        usable = np.flatnonzero(self.scores > -np.inf).tolist()
        return sorted(usable, key=lambda place: (-self.scores[place], self.schema.attributes[place].name))

    def best(self) -> TreeSplit | None:
        if not (ranked := self.attributes()):
            return None
        if ranked[0] not in self.owners:
            return TreeSplit(ranked[0])
        line = self.lines[np.where(self.owners == ranked[0], self.cut_scores, -np.inf).argmax()]
        if self.tally.numeric[line]:
            return TreeSplit(ranked[0], self.tally.threshold(line, self.schema))
        return TreeSplit(ranked[0], value=int(self.tally.cells[line]))

    def __str__(self) -> str:
        best = self.attributes()[:8]
        return ", ".join(f"{self.schema.attributes[at].name} {abs(self.scores[at]):.3f}" for at in best)
