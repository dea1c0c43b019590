"""Which test to branch on: by information gain, the Gini index or χ²."""

import math
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.counting import Tally
from kbshell.learning.encoding import Sample, Schema
from kbshell.learning.selectors import Selector

Criterion: TypeAlias = Literal["gain", "gini", "chi2"]

UNKNOWN = -2  # the branch of a missing cell


class Split(NamedTuple):
    """A branch for each value, or one either side of a threshold. Missing cells have their own."""

    attribute: int
    threshold: float | None = None

    def branch(self, cell: float) -> int:
        if math.isnan(cell):
            return UNKNOWN
        return int(cell if self.threshold is None else cell > self.threshold)

    def selector(self, branch: int) -> Selector:
        if branch == UNKNOWN:
            return Selector(self.attribute, "unknown")
        if self.threshold is None:
            return Selector(self.attribute, "=", branch)
        return Selector(self.attribute, ">" if branch else "<=", self.threshold)


def purity(counts: Floats, total: Floats, criterion: Criterion) -> Floats:
    """What a branch with these class counts adds to a split's score. Each criterion is such a sum."""
    shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-300)
    if criterion == "gain":
        shares = np.log2(np.maximum(shares, 1e-300))
    elif criterion == "chi2":
        shares = shares * total.sum() / np.maximum(total, 1e-9)
    return np.asarray((counts * shares).sum(axis=-1))


class Ranking:
    """The score of each attribute's best split, of those that give two branches `least` examples."""

    def __init__(self, sample: Sample, schema: Schema, criterion: Criterion, least: int) -> None:
        self.schema = schema
        self.tally = tally = Tally(sample, schema)

        def merits(counts: Floats) -> Floats:
            """For each branch, its purity and whether it is large enough."""
            return np.array([purity(counts, tally.total, criterion), counts.sum(axis=1) > least - 1e-6])

        def scores(summed: Floats) -> Floats:
            gains = (summed[0] - purity(tally.total, tally.total, criterion)) / tally.total.sum()
            # Rounded, so that the order of summing cannot break a tie.
            return np.where(summed[1] >= 2, gains.round(10), -np.inf)

        nominal = ~tally.numeric
        by_value = np.zeros((2, len(schema.attributes)))
        np.add.at(by_value.T, tally.attributes[nominal], merits(tally.counts[nominal]).T)
        self.scores = scores(by_value)
        self.owners = tally.attributes[tally.cuts]
        self.cut_scores = scores(
            merits(tally.below) + merits(tally.above) + merits(tally.unknown)[:, self.owners]
        )
        np.maximum.at(self.scores, self.owners, self.cut_scores)

    def attributes(self) -> list[int]:
        """Those that can split, best first. A tie goes by name."""
        usable = np.flatnonzero(self.scores > -np.inf).tolist()
        return sorted(usable, key=lambda place: (-self.scores[place], self.schema.attributes[place].name))

    def best(self) -> Split | None:
        if not (ranked := self.attributes()):
            return None
        if self.schema.attributes[ranked[0]].codes is not None:
            return Split(ranked[0])
        cut = np.where(self.owners == ranked[0], self.cut_scores, -np.inf).argmax()
        return Split(ranked[0], self.tally.threshold(self.tally.cuts[cut], self.schema))

    def __str__(self) -> str:
        best = self.attributes()[:8]
        return ", ".join(f"{self.schema.attributes[at].name} {abs(self.scores[at]):.3f}" for at in best)
