"""Tree-augmented naive Bayes (Friedman, Geiger and Goldszmidt, 1997).

1. Weigh each pair of attributes by their mutual information given the class.
2. Find the spanning tree of greatest weight, and direct it away from a root.
3. Let each attribute depend on the class and on its parent in that tree.

The rules are naive Bayes's and a correction for each pair of categories, which a missing parent leaves out.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kbshell.data.table import Floats
from kbshell.errors import KbshellError
from kbshell.learning.classics.probabilistic.bayes import Counts
from kbshell.learning.incremental import in_turn
from kbshell.learning.learner import Examples
from kbshell.learning.parts.encoding import Sample, Schema
from kbshell.learning.parts.limits import POSITIVE, check_ranges
from kbshell.learning.parts.selectors import evidence_rule, written
from kbshell.model import Theory
from kbshell.progress import Monitor

MAX_COLUMNS = 500
MAX_PAIRS = 2500  # two attributes with more pairs of categories are not linked


@dataclass(frozen=True)
class TAN:
    smoothing: float = 5.0  # for how many examples naive Bayes's estimate counts in each table

    def __post_init__(self) -> None:
        check_ranges(self, smoothing=POSITIVE)

    def fit(self, examples: Examples, monitor: Monitor) -> Theory:
        schema = Schema.of(examples)
        if len(schema.attributes) > MAX_COLUMNS:
            raise KbshellError(f"`tan` takes at most {MAX_COLUMNS} columns. Try `bayes`.")
        sample, naive = Sample.of(examples, schema), Counts(schema)
        naive.learn_afresh(sample, monitor)
        codes, sizes = naive.intervals.codes(sample.cells, schema).T, naive.intervals.sizes(schema)

        def joint(parent: int, child: int) -> Floats:
            """Counts by class and the two categories."""
            shape = len(schema.classes), sizes[parent], sizes[child]
            known = (codes[parent] >= 0) & (codes[child] >= 0)
            cells = np.ravel_multi_index(
                (sample.labels[known], codes[parent, known], codes[child, known]), shape
            )
            return np.bincount(cells, sample.weights[known], np.prod(shape)).reshape(shape).astype(float)

        information = np.zeros((len(sizes), len(sizes)))
        for other in in_turn(len(sizes), monitor):
            for one in (one for one in range(other) if 0 < sizes[one] * sizes[other] <= MAX_PAIRS):
                information[one, other] = information[other, one] = _information(joint(one, other))

        rules = naive.rules()
        for parent, child in _spanning_tree(information):
            names = schema.attributes[child].name, schema.attributes[parent].name
            monitor.trace(
                "{} depends on {}: {:.3f} bits.".format(*names, information[parent, child] / len(sample))
            )
            counts, alone = joint(parent, child), naive.likelihoods(child)[:, None]
            given = (counts + self.smoothing * alone) / (counts.sum(axis=2, keepdims=True) + self.smoothing)
            correction = np.log(given / alone)
            for above, below in np.ndindex(counts.shape[1:]):
                pair = naive.intervals.selectors(parent, above) + naive.intervals.selectors(child, below)
                rules += evidence_rule(
                    pair, correction[:, above, below], schema, counts[:, above, below].sum()
                )
        return written(rules, schema, "Tree-augmented naive Bayes.")


def _information(counts: Floats) -> float:
    """The mutual information of the last two axes given the first, in bits over all examples."""
    seen = counts > 0
    apart = counts.sum(axis=1, keepdims=True) * counts.sum(axis=2, keepdims=True)
    together = counts * counts.sum(axis=(1, 2), keepdims=True)
    return float(counts[seen] @ np.log2(together[seen] / apart[seen]))


def _spanning_tree(weights: Floats) -> Iterator[tuple[int, int]]:
    """Prim's links, as (parent, child). Where no link has weight, a new tree starts."""
    inside = np.zeros(len(weights), bool)
    while not inside.all():
        crossing = weights * np.outer(inside, ~inside)
        parent, child = divmod(int(crossing.argmax()), len(weights))
        if crossing[parent, child] > 1e-9:
            yield parent, child
        else:
            child = int(inside.argmin())
        inside[child] = True
