"""Beam search for clauses: conjunctions of parts, whose covers are intersections."""

import math
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.engine.relations import Ids
from kbshell.learning.ilp.bias import Bias
from kbshell.learning.ilp.modes import Language
from kbshell.learning.ilp.pool import Parts
from kbshell.learning.ilp.sample import Covers, ExampleTable
from kbshell.learning.ilp.selection import EXACT, cost_of_error

_SHORTLIST = 500  # parts that are tried for their promise
_CAUTION = 4  # negatives that purity assumes, so that a few examples do not look pure
_PAIRING = 200_000  # words of work on pairs of the cheapest parts


class Conjunction(NamedTuple):
    parts: tuple[int, ...]
    cover: Covers  # within the context
    cost: float = 1.0
    size: int = 0
    variables: int = 0


class Beam:
    """`leads` are the covers of the best conjunctions on the way, which still take in negatives."""

    def __init__(self, parts: Parts, context: Covers, sample: ExampleTable, language: Language) -> None:
        self.context = context
        self.sample = sample
        self.language = language
        self.leads: list[Covers] = []
        promise, positives, negatives = sample.promise(parts.covers, context)
        (useful,) = ((positives > 0) & (negatives < sample.counts(context)[1])).nonzero()
        scores = (np.maximum(promise, 1e-3 * positives) / (1 + 0.2 * parts.costs))[useful]
        self._cheapest = min(len(useful), math.isqrt(_PAIRING // len(context)))
        scores[: self._cheapest] = np.inf
        self._listed = useful[sorted(_top(scores, _SHORTLIST + self._cheapest))]
        self._covers = parts.covers.take(self._listed, axis=1)
        self._costs, self._sizes, self._variables = (each[self._listed] for each in parts[1:4])
        self._records = np.zeros(3)
        language.prover.spend(parts.covers.size // 10 + _PAIRING // 20)

    def clauses(self, width: int, support: int) -> Iterator[list[int]]:
        """The parts of each clause that is among the best so far by one of three measures."""
        beam = [Conjunction((), self.context)] if len(self._listed) else []
        while beam:
            ranked: list[list[tuple[float, Conjunction]]] = [
                [] if self.leads else self._partners(beam[0]),
                [],
            ]
            for old in beam:
                good, further = self._judged(old, support)
                yield from (self._listed[[*old.parts, at]].tolist() for at in good)
                for found, scores in zip(ranked, further):
                    found += [(scores[at], self._longer(old, at)) for at in _top(scores, 1 + width // 2)]
            different: dict[bytes, Conjunction] = {}
            for pairs in zip_longest(*(sorted(found, key=lambda pair: -pair[0]) for found in ranked)):
                for _, each in filter(None, pairs):
                    different.setdefault(each.cover.tobytes(), each)
            beam = list(different.values())[:width]
            self.leads += [each.cover for each in beam[:1]]
            if len(self.leads) > 2 and self.language.prover.monitor.should_stop():
                return

    def _partners(self, empty: Conjunction) -> list[tuple[float, Conjunction]]:
        """The first part of the best cheap pair, for two parts may matter only together."""
        count, covers = self._cheapest, self._covers[:, : self._cheapest]
        pairs = (covers[:, :, None] & covers[:, None, :]).reshape(len(covers), -1)
        costs = self._costs[:count, None] + self._costs[:count]
        scores = self.sample.promise(pairs, self.context, credit=0)[0] / (1 + 0.15 * costs.ravel())
        return [(np.inf, self._longer(empty, at // count)) for at in _top(scores, 1)]

    def _longer(self, old: Conjunction, at: int) -> Conjunction:
        cost, size = old.cost + self._costs[at], old.size + self._sizes[at]
        cover = old.cover & self._covers[:, at]
        return Conjunction((*old.parts, at), cover, cost, size, old.variables + self._variables[at])

    def _judged(self, old: Conjunction, support: int) -> tuple[set[int], list[Floats]]:
        """The parts that complete a good clause, and scores for those that could lead to a better one.

        The measures are the positives of an exact clause, those for each literal, and the literals saved.
        The scores are gain and purity: by gain alone, a beam can spend a whole body on a few negatives.
        """
        sample, bias = self.sample, self.language.bias
        costs = self._costs + np.float64(old.cost)
        promise, positives, negatives = sample.promise(self._covers & old.cover[:, None], self.context)
        self.language.prover.spend(self._covers.size // 8, steps=1.5)
        fits = (old.size + self._sizes <= bias.max_body) & (positives > 0)
        fits &= sample.arity + old.variables + self._variables <= bias.max_variables
        fits &= negatives < sample.counts(old.cover)[1]
        error_cost, (positive, negative) = cost_of_error(sample), sample.weights

        def measures(wrong: Ids | int, cost: Floats) -> Floats:
            exact = positives * (wrong == 0)
            return np.array(
                [
                    exact - cost / EXACT,
                    exact / cost,
                    error_cost * (positive * positives - negative * wrong) - cost,
                ]
            )

        merits = measures(negatives, costs) * (
            fits & is_allowed(np.maximum(positives, support), negatives, sample, bias)
        )
        good = {
            at
            for merit, record in zip(merits, self._records)
            for at in _top(merit, 2)
            if merit[at] > 0.7 * record
        }
        self._records = np.maximum(self._records, merits.max(axis=1))
        hopeful = fits & (negatives > 0) & (measures(0, costs + 0.5) > self._records[:, None]).any(axis=0)
        purity = positives / (positives + negatives + _CAUTION)
        return good, [
            each * hopeful / (1 + 0.15 * costs) for each in (np.maximum(promise, 1e-3 * positives), purity)
        ]


def is_allowed(positives: Ids, negatives: Ids, sample: ExampleTable, bias: Bias) -> Bools:
    """Whether clauses with these counts are as pure as the bias asks."""
    right, wrong = sample.weights[0] * positives, sample.weights[1] * negatives
    return (right >= bias.min_precision * (right + wrong)) & (wrong <= bias.max_negatives)


def _top(scores: Floats, most: int) -> list[int]:
    """Where the highest positive scores are. Of equal ones, the first come first."""
    (positive,) = (scores > 0).nonzero()
    return positive[np.argsort(-scores[positive], kind="stable")[:most]].tolist()  # type: ignore[no-any-return]
