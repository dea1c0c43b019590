"""CN2 (Clark and Niblett, 1989), in its form that gives unordered rules (Clark and Boswell, 1991).

It covers each class from the top down: a beam search specialises the empty rule, and the most accurate
significant rule is kept.
"""

from dataclasses import dataclass
from statistics import NormalDist

from kbshell.data.table import Bools
from kbshell.learning.classics.covering.cover import cover, shared_trust, weighted_theory
from kbshell.learning.classics.covering.search import ComplexSearch
from kbshell.learning.learner import Examples
from kbshell.learning.parts.encoding import Sample, Schema
from kbshell.learning.parts.limits import COUNT, check_ranges
from kbshell.learning.parts.selectors import Complex
from kbshell.model import Theory
from kbshell.progress import Monitor

FEW = 30  # with fewer examples hardly anything is significant, so the test is left out


@dataclass(frozen=True)
class CN2:
    beam: int = 5
    max_conditions: int = 5
    significance: float = 0.05  # of the likelihood ratio test on each selector; 1 accepts any

    def __post_init__(self) -> None:
        check_ranges(self, beam=COUNT, significance=(1e-12, 1))

    def fit(self, examples: Examples, monitor: Monitor) -> Theory:
        schema = Schema.of(examples)
        sample = Sample.of(examples, schema)
        least = NormalDist().inv_cdf(self.significance / 2) ** 2 if len(sample) >= FEW else 0.0

        def find(label: int, uncovered: Bools) -> Complex:
            left = sample.take(uncovered | (sample.labels != label))
            return ComplexSearch(left, schema, label, self.beam, self.max_conditions, least).best(monitor)

        rules = shared_trust(list(cover(sample, schema, find, monitor)), sample)
        return weighted_theory(rules, sample.class_counts(len(schema.classes)), schema, "Rules from CN2.")
