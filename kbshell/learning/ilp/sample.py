"""Examples as a table of bindings, and sets of them as bits."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kbshell.data.table import Bools, Floats
from kbshell.engine.relations import Bindings, Ids

# A cover is a set of examples. Several stand side by side, a column each.
Covers: TypeAlias = NDArray[np.uint64]


class ExampleTable:
    """The head's arguments for each example, the positives first.

    A cover has whole words for the positives and then for the negatives, so that each is counted apart.
    `weights` say how much a positive and a negative count.
    """

    def __init__(self, table: Bindings, positives: int, weights: tuple[float, float] = (1.0, 1.0)) -> None:
        self.table = table
        self.positives = positives
        self.negatives = table.size - positives
        self.weights = weights
        self.labels = np.arange(table.size) < positives
        self._split = -(-positives // 64)
        self.bits = 64 * (self._split - (-self.negatives // 64))
        self.places = np.arange(table.size) + ~self.labels * (64 * self._split - positives)
        self.positive, self.negative = self.cover(self.labels), self.cover(~self.labels)

    def __len__(self) -> int:
        return self.table.size

    @property
    def arity(self) -> int:
        return len(self.table.columns)

    def take(self, rows: Ids) -> "ExampleTable":
        """Some examples, by ascending number. They keep the balance of the classes by their weights."""
        positives = int(np.count_nonzero(rows < self.positives))
        positive = self.weights[0] * self.positives / positives
        negative = self.weights[1] * self.negatives / max(len(rows) - positives, 1)
        least = min(positive, negative) or 1.0
        return ExampleTable(self.table.take(rows), positives, (positive / least, negative / least))

    def cover(self, holds: Bools) -> Covers:
        """The cover of a truth value for each example, or a cover for each row of them."""
        spread = np.zeros((*holds.shape[:-1], self.bits), bool)
        spread[..., self.places] = holds
        return packed(spread).T

    def members(self, covers: Covers) -> Bools:
        """The inverse of `cover`."""
        bits = np.unpackbits(np.ascontiguousarray(covers.T).view(np.uint8), axis=-1, bitorder="little")
        return bits.take(self.places, axis=-1).view(bool)

    def counts(self, covers: Covers) -> tuple[Ids, Ids]:
        """How many positives and how many negatives are in each cover."""
        ones = np.bitwise_count(covers)
        return ones[: self._split].sum(0, dtype=np.int32), ones[self._split :].sum(0, dtype=np.int32)

    def errors(self, cover: Covers) -> float:
        """The weight of the examples that a theory with this cover gets wrong."""
        positives, negatives = self.counts(cover)
        return float(self.weights[0] * (self.positives - positives) + self.weights[1] * negatives)

    def promise(self, covers: Covers, context: Covers, credit: float = 0.2) -> tuple[Floats, Ids, Ids]:
        """FOIL's gain within a context, and the counts there.

        Each positive adds a `credit`, since a literal that excludes nothing may lead to one that does.
        """
        positives, negatives = self.counts(covers & context[:, None])
        before = self.counts(context)
        purity = np.log((positives + 0.5) / (positives + negatives + 1))
        return (
            positives * (purity - np.log((before[0] + 0.5) / (sum(before) + 1)) + credit),
            positives,
            negatives,
        )


def packed(bits: NDArray[Any]) -> Covers:
    """Words from rows of truth values, whose length is a multiple of 64."""
    return np.packbits(bits, axis=-1, bitorder="little").view(np.uint64)


def different(covers: Covers, costs: Floats) -> Ids:
    """The cheapest of each group of equal covers, by ascending cost."""
    order = np.argsort(costs, kind="stable")
    keys = np.zeros(len(costs), np.uint64)
    for words in covers:
        keys = (keys ^ (keys >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15) + words
    return order[np.sort(np.unique(keys[order], return_index=True)[1])]
