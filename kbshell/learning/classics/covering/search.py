"""The search from general to specific rules."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from kbshell.data.table import Floats
from kbshell.learning.parts.counting import Tally
from kbshell.learning.parts.encoding import Sample, Schema
from kbshell.learning.parts.selectors import Complex, Selector, covers, spelt
from kbshell.progress import Monitor


@dataclass(frozen=True)
class ComplexSearch:
    """A beam search for the most accurate rule for a class, among those that are significant."""

    sample: Sample
    schema: Schema
    label: int
    beam: int
    max_conditions: int
    least_statistic: float = 0.0  # the likelihood ratio that each added selector must reach
    around: Floats | None = None  # a row that the rule must cover

    def best(self, monitor: Monitor, start: Complex = ()) -> Complex:
        """The best specialisation of `start`, or () if none is significant."""
        best: tuple[float, Complex] = (0.0, ())
        star = [start]
        while star and len(star[0]) < self.max_conditions:
            found = {frozenset(each): (score, each) for old in star for score, each in self._refined(old)}
            ranked = sorted(found.values(), key=lambda pair: -pair[0])[: self.beam]
            if ranked and ranked[0][0] > best[0]:
                best = ranked[0]
            if monitor.tracing and ranked:
                scored = (f"{spelt(each, self.schema)} ({score:.3f})" for score, each in ranked)
                monitor.trace(f"  Star for {self.schema.classes[self.label]}: {'; '.join(scored)}")
            star = [each for _, each in ranked]
        return best[1]

    def _refined(self, selectors: Complex) -> Iterator[tuple[float, Complex]]:
        """The best complexes with one more selector, each after its accuracy."""
        covered = self.sample.take(covers(selectors, self.sample.cells)) if selectors else self.sample
        if (covered.labels == self.label).all():
            return
        tally = Tally(covered, self.schema)
        values, missing = np.flatnonzero(~tally.numeric & ~tally.missing), np.flatnonzero(tally.missing)
        others = tally.total - tally.unknown[tally.attributes[values]] - tally.counts[values]
        lines = (values, missing, tally.cuts, tally.cuts, values)
        operators = np.repeat(["=", "unknown", "<=", ">", "!="], [*map(len, lines)])
        counts = np.concatenate(
            [tally.counts[values], tally.counts[missing], tally.below, tally.above, others]
        )
        scores = self._scores(counts, tally.total)
        line_of = np.concatenate(lines)
        if self.around is not None:
            own, cells = self.around[tally.attributes], tally.cells
            passes = (own == cells, np.isnan(own), own <= cells, own > cells, abs(own - cells) > 0)
            scores *= np.concatenate([passed[part] for passed, part in zip(passes, lines)])
        for _ in range(self.beam):
            if not len(scores) or scores[at := int(scores.argmax())] <= 0:
                return
            line, operator = int(line_of[at]), str(operators[at])
            attribute = int(tally.attributes[line])
            value = 0.0 if tally.missing[line] else float(tally.cells[line])
            if operator in ("<=", ">"):
                value = tally.threshold(line, self.schema)
            yield float(scores[at]), (*selectors, Selector(attribute, operator, value))
            scores[tally.attributes[line_of] == attribute] = 0  # or near thresholds would fill the beam

    def _scores(self, counts: Floats, total: Floats) -> Floats:
        """Laplace's accuracy of each candidate, or 0 if it is not significantly better than its parent."""
        right, size = counts[:, self.label], np.maximum(counts.sum(axis=1), 1e-9)
        wrong, share = np.maximum(size - right, 0), np.clip(total[self.label] / total.sum(), 1e-9, 1 - 1e-9)
        statistic = 2 * (xlogy(right, right / (size * share)) + xlogy(wrong, wrong / (size * (1 - share))))
        better = (right > size * share + 1e-6) & (statistic >= self.least_statistic)
        return np.where(better, (right + 1) / (size + 2), 0).round(10)
