"""Picks, from candidate clauses, those that describe the examples most briefly.

A description's length is counted in literals: those of its clauses, and a cost for each example that
they get wrong, which would have to be listed as an exception.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.ilp.clauses import Body
from kbshell.learning.ilp.sample import Covers, ExampleTable

EXACT = 1e4  # a cost of an error at which no saving in literals makes up for an error
FEW = 25  # positives; with fewer, each is so much of the evidence that an error costs more than a literal
_SLACK = 8  # literals that it is worth to have no errors at all
_MOST_PAIRS = 28


class Hypothesis(NamedTuple):
    """Clause bodies, with what each covers and what they cost in all."""

    bodies: tuple[Body, ...]
    covers: tuple[Covers, ...]
    cost: float
    errors: float
    loops: bool = False  # whether Prolog would call a goal while it is solving that goal

    def length(self, sample: ExampleTable) -> float:
        """Having no errors is evidence of no noise, unless it took a clause for a single example."""
        length = self.cost + cost_of_error(sample) * self.errors
        lone = sample.positives >= FEW and any(sample.counts(each)[0] < 2 for each in own_covers(self.covers))
        return 1.25 * length + _SLACK if self.errors or lone else length


def cost_of_error(sample: ExampleTable) -> float:
    return max(1.0, FEW / (sample.positives * sample.weights[0]))


def union(covers: Iterable[Covers], sample: ExampleTable) -> Covers:
    return np.bitwise_or.reduce([np.zeros_like(sample.positive), *covers])  # type: ignore[no-any-return]


def own_covers(covers: Sequence[Covers]) -> Iterator[Covers]:
    """What each covers and no other does."""
    for at, cover in enumerate(covers):
        others = [np.zeros_like(cover), *covers[:at], *covers[at + 1 :]]
        yield cover & ~np.bitwise_or.reduce(others)


class Selection:
    """Greedy choice, then local search: take one or two clauses out, and fill the gap with others."""

    def __init__(
        self, covers: Covers, costs: Floats, sample: ExampleTable, error_cost: float, most: float = math.inf
    ) -> None:
        self.covers = covers
        self.costs = costs
        self.sample = sample
        self.error_cost = error_cost
        self.most = most
        self.steps = 0

    def length(self, chosen: list[int]) -> float:
        return float(self.costs[chosen].sum()) + self.error_cost * self.sample.errors(self._union(chosen))

    def best(self, *starts: list[int]) -> list[int]:
        fitting = (each for each in ([], *starts) if len(each) <= self.most)
        chosen = min(
            (self._completed(each, [], thrifty) for each in fitting for thrifty in (False, True)),
            key=self.length,
        )
        while better := next(self._better(chosen), None):
            chosen = better
        return chosen

    def addition(self, chosen: list[int], thrifty: bool, barred: Sequence[int] = ()) -> int | None:
        """The clause that saves most, in all or else for each of its literals. None if none pays."""
        self.steps += 1
        savings = self._savings(self.covers & ~self._union(chosen)[:, None], self.costs)
        savings[list(barred)] = 0
        return (
            int((savings / self.costs if thrifty else savings).argmax())
            if savings.max(initial=0) > 0
            else None
        )

    def _savings(self, covers: Covers, costs: Floats) -> Floats:
        (positives, negatives), (positive, negative) = self.sample.counts(covers), self.sample.weights
        return self.error_cost * (positive * positives - negative * negatives) - costs

    def _better(self, chosen: list[int]) -> Iterator[list[int]]:
        length = self.length(chosen)
        pairs = list(combinations(chosen[::-1], 2))[:_MOST_PAIRS]
        for removed in (*zip(chosen), *pairs):
            for thrifty in (False, True)[: 3 - len(removed)]:
                other = self._completed([each for each in chosen if each not in removed], removed, thrifty)
                if self.length(other) < length - 1e-6:
                    yield other

    def _union(self, chosen: list[int]) -> Covers:
        return np.bitwise_or.reduce(self.covers[:, chosen], axis=1)  # type: ignore[no-any-return]

    def _completed(self, chosen: list[int], barred: Sequence[int], thrifty: bool) -> list[int]:
        """Add clauses while one pays, the first not a barred one, and then drop those that no longer do."""
        chosen = list(chosen)
        while len(chosen) < self.most and (best := self.addition(chosen, thrifty, barred)) is not None:
            chosen.append(best)
            barred = ()
        while chosen:
            covers = self.covers[:, chosen]
            earlier = np.bitwise_or.accumulate(covers, axis=1)
            shared = np.bitwise_or.reduce(covers[:, 1:] & earlier[:, :-1], axis=1)
            savings = self._savings(covers & ~shared[:, None], self.costs[chosen])
            if savings.min() > 0:
                break
            del chosen[int(savings.argmin())]
        return chosen
