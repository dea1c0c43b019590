"""Association rules for the class, by Apriori (Agrawal and Srikant, 1994).

1. Keep the single categories that are frequent together with some class.
2. Join frequent sets that differ in their last category, where all parts of the union are frequent.
3. Count the unions, keep the frequent ones, and repeat from 2.
4. Each frequent set makes a rule with every class for which it is confident enough.

Rules are then chosen as in CBA (Liu, Hsu and Ma, 1998): most confident first, each if it is right
about an example that none before it covers.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, groupby, islice
from operator import and_
from typing import TypeAlias

import numpy as np

from kbshell.errors import counted
from kbshell.learning.classics.covering.cover import ClassRule, shared_trust, weighted_theory
from kbshell.learning.incremental import in_turn
from kbshell.learning.learner import Examples
from kbshell.learning.parts.categories import Intervals
from kbshell.learning.parts.encoding import Sample, Schema, evenly_weighted
from kbshell.learning.parts.limits import SHARE, check_ranges
from kbshell.learning.parts.selectors import as_bits
from kbshell.model import Theory
from kbshell.progress import Monitor

MAX_CANDIDATES = 200_000  # of one length; the search ends before a length that has more

Itemset: TypeAlias = tuple[tuple[int, int], ...]  # attributes, each with the code of a category


@dataclass(frozen=True)
class Apriori:
    support: float = 0.01  # the least share of its class's examples that a rule covers
    confidence: float = 0.5
    max_conditions: int = 3
    select: bool = True  # without it, every rule is kept: for reading rather than predicting

    def __post_init__(self) -> None:
        check_ranges(self, support=SHARE, confidence=SHARE)

    def fit(self, examples: Examples, monitor: Monitor) -> Theory:
        schema = Schema.of(examples)
        sample = Sample.of(evenly_weighted(examples), schema)
        miner = Miner(sample, schema)
        found = sorted(
            (-(right + 1) / (size + 2), len(itemset), itemset, label, right, size)
            for itemset, label, right, size in miner.frequent(self.support, self.max_conditions, monitor)
            if right >= self.confidence * size
        )
        rules, uncovered = [], miner.rows(())
        for _, _, itemset, label, right, size in found:
            rows = miner.rows(itemset)
            if not self.select or rows & uncovered & miner.classes[label]:
                uncovered &= ~rows
                selectors = sum((miner.intervals.selectors(*item) for item in itemset), ())
                rules.append(ClassRule(selectors, label, right, size - right))
                if monitor.tracing:
                    monitor.trace(f"Keep: {rules[-1].spelt(schema)}")
        counts = sample.class_counts(len(schema.classes))
        return weighted_theory(shared_trust(rules, sample), counts, schema, "Association rules, by Apriori.")


class Miner:
    """Sets of examples are held as bits."""

    def __init__(self, sample: Sample, schema: Schema) -> None:
        self.intervals = Intervals.of(sample, schema)
        self.everything = (1 << len(sample)) - 1
        self.classes = [as_bits(sample.labels == label) for label in range(len(schema.classes))]
        self.items = {
            (attribute, code): as_bits(codes == code)
            for attribute, codes in enumerate(self.intervals.codes(sample.cells, schema).T)
            for code in np.unique(codes[codes >= 0]).tolist()
        }

    def rows(self, itemset: Itemset) -> int:
        return reduce(and_, map(self.items.__getitem__, itemset), self.everything)

    def frequent(
        self, support: float, max_conditions: int, monitor: Monitor
    ) -> Iterator[tuple[Itemset, int, int, int]]:
        """Each set with a class in which it is frequent, its count in that class, and its count in all."""
        least = [max(support * rows.bit_count(), 1) for rows in self.classes]
        candidates: list[Itemset] = [(item,) for item in self.items]
        for length in range(1, max_conditions + 1):
            frequent: set[Itemset] = set()
            for place in in_turn(len(candidates), monitor, f"Counting sets of {length}"):
                rows = self.rows(candidates[place])
                for label, members in enumerate(self.classes):
                    if (right := (rows & members).bit_count()) >= least[label]:
                        frequent.add(candidates[place])
                        yield candidates[place], label, right, rows.bit_count()
            monitor.trace(
                f"Sets of {length}: {len(frequent):,} of {len(candidates):,} candidates are frequent."
            )
            candidates = (
                list(islice(_joined(frequent), MAX_CANDIDATES + 1)) if length < max_conditions else []
            )
            if len(candidates) > MAX_CANDIDATES:
                monitor.note(
                    f"Rules stop at {counted(length, 'condition')}: raise `support` for longer ones."
                )
                return


def _joined(frequent: set[Itemset]) -> Iterator[Itemset]:
    for _, siblings in groupby(sorted(frequent), key=lambda itemset: itemset[:-1]):
        for one, other in combinations(siblings, 2):
            union = (*one, other[-1])
            if one[-1][0] != other[-1][0] and frequent.issuperset(combinations(union, len(one))):
                yield union
