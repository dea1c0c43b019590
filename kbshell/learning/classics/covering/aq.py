"""AQ (Michalski, 1969), which covers each class from the bottom up.

1. Take an open example of the class as the seed, and start its star with the empty complex.
2. While the star covers an example of another class, extend the seed against that example: each complex
   that covers it gives way to its specialisations that do not. Keep only the best few.
3. Keep the star's best complex as a rule, less the selectors that it can do without.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, reduce
from operator import and_

from kbshell.data.table import Bools
from kbshell.learning.classics.covering.cover import cover, weighted_theory
from kbshell.learning.learner import Examples
from kbshell.learning.parts.counting import threshold_between
from kbshell.learning.parts.encoding import Sample, Schema
from kbshell.learning.parts.limits import COUNT, check_ranges
from kbshell.learning.parts.selectors import Complex, Selector, as_bits, spelt
from kbshell.model import Theory
from kbshell.progress import Monitor


@dataclass(frozen=True)
class AQ:
    star: int = 3  # how many complexes a star keeps

    def __post_init__(self) -> None:
        check_ranges(self, star=COUNT)

    def fit(self, examples: Examples, monitor: Monitor) -> Theory:
        schema = Schema.of(examples)
        sample = Sample.of(examples, schema)
        rules = cover(sample, schema, Stars(sample, schema, self.star, monitor).best, monitor)
        counts = sample.class_counts(len(schema.classes))
        return weighted_theory(((rule, 1) for rule in rules), counts, schema, "Rules from AQ.")


class Stars:
    """Sets of examples are held as bits."""

    def __init__(self, sample: Sample, schema: Schema, size: int, monitor: Monitor) -> None:
        self.sample, self.schema, self.size, self.monitor = sample, schema, size, monitor
        self.passing = lru_cache(2**14)(lambda selector: as_bits(selector.holds(sample.cells)))
        self.everything = (1 << len(sample)) - 1

    def best(self, label: int, uncovered: Bools) -> Complex:
        seed = int(uncovered.argmax())
        positives, negatives = as_bits(uncovered), as_bits(self.sample.labels != label)
        self.monitor.trace(f"The seed is example {seed + 1}.")

        def merit(entry: tuple[int, Complex]) -> float:
            right = (entry[0] & positives).bit_count()
            return right * right / (right + (entry[0] & negatives).bit_count())

        star: dict[int, Complex] = {self.everything: ()}  # by the examples covered
        while intruders := next(filter(None, (rows & negatives for rows in star)), 0):
            negative = intruders.bit_length() - 1
            extension = [(self.passing(each), each) for each in self._against(seed, negative)]
            if not extension:  # nothing tells the two apart
                negatives &= ~self._twins(seed)
                continue
            for rows in [rows for rows in star if rows >> negative & 1]:
                general = star.pop(rows)
                for passing, selector in extension:
                    star.setdefault(rows & passing, (*general, selector))
            star = dict(sorted(star.items(), key=merit, reverse=True)[: self.size])
            if self.monitor.tracing:
                complexes = "; ".join(spelt(each, self.schema) for each in star.values())
                self.monitor.trace(f"  Against example {negative + 1}: {complexes}")
        return self._trimmed(next(iter(star.values())), negatives)

    def _against(self, seed: int, negative: int) -> Iterator[Selector]:
        """For each attribute on which they differ, a general selector that passes the seed alone."""
        pairs = zip(self.schema.attributes, *self.sample.cells[[seed, negative]].tolist())
        for place, (attribute, own, other) in enumerate(pairs):
            if own == other or (math.isnan(own) and math.isnan(other)):
                continue
            if math.isnan(own):
                yield Selector(place, "unknown")
            elif math.isnan(other):
                yield Selector(place, "<=" if attribute.codes is None else "=", own)
            elif attribute.codes is None:
                threshold = threshold_between(min(own, other), max(own, other), attribute.is_date)
                yield Selector(place, "<=" if own < other else ">", threshold)
            else:
                yield Selector(place, "!=", other) if len(attribute.codes) > 2 else Selector(place, "=", own)

    def _twins(self, seed: int) -> int:
        cells = enumerate(self.sample.cells[seed].tolist())
        return self._covered(
            tuple(
                Selector(place, "unknown") if math.isnan(own) else Selector(place, "=", own)
                for place, own in cells
            )
        )

    def _covered(self, selectors: Complex) -> int:
        return reduce(and_, map(self.passing, selectors), self.everything)

    def _trimmed(self, selectors: Complex, negatives: int) -> Complex:
        for selector in selectors:
            others = tuple(other for other in selectors if other != selector)
            if not self._covered(others) & negatives:
                selectors = others
        return selectors
