"""Antecedents, which are sets of categories, in the order in which KEX visits them."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.learning.learner import Examples
from kbshell.learning.parts.discretise import Categories
from kbshell.model import Condition, all_of, conjuncts, names_tested

Antecedent: TypeAlias = tuple[int, ...]  # the numbers of its categories, ascending


def subject_of(condition: Condition) -> frozenset[str]:
    """The names that a condition is about."""
    return frozenset(names_tested(condition))


class Catalogue:
    """The categories of some examples, numbered, with the rows that each holds."""

    def __init__(self, columns: Sequence[Categories], examples: Examples) -> None:
        self.conditions = [condition for column in columns for condition in column.conditions]
        self._labels, self._classes = examples.target.codes.astype(np.intp), len(examples.target.values)
        self.weights = examples.row_weights / examples.row_weights.mean()
        sizes = [len(column.conditions) for column in columns]
        self._column_of = np.repeat(np.arange(len(columns)), sizes)
        # Each cell holds the number of its category. The missing cells share one past the last.
        self._cells = np.empty((len(columns), len(examples)), np.int32)
        for cells, column, first in zip(self._cells, columns, np.cumsum([0, *sizes])):
            cells[:] = np.where(column.codes < 0, len(self.conditions), column.codes + first)
        subjects: dict[frozenset[str], int] = {}
        self.subjects = np.array([subjects.setdefault(subject_of(c), len(subjects)) for c in self.conditions])

    def premise(self, antecedent: Antecedent) -> Condition:
        return all_of(test for category in antecedent for test in conjuncts(self.conditions[category]))

    def rows(self, antecedent: Antecedent) -> Bools:
        rows = np.ones(len(self._labels), bool)
        for category in antecedent:
            rows &= self._cells[self._column_of[category]] == category
        return rows

    def counts(self, antecedent: Antecedent) -> Floats:
        """How many rows of each class an antecedent holds."""
        rows = self.rows(antecedent)
        return np.bincount(self._labels[rows], self.weights[rows], self._classes).astype(float)

    def by_frequency(
        self, longest: int, least: float, also: Iterable[Antecedent] = ()
    ) -> Iterator[tuple[Antecedent, Floats]]:
        """Antecedents with their class counts, the most frequent first, and so each after its subsets.

        They have up to `longest` categories and at least `least` rows, unless they are among `also`.
        """
        given = {antecedent: self.counts(antecedent) for antecedent in ((), *also)}
        waiting = [(-counts.sum().round(6), len(each), each, counts) for each, counts in given.items()]
        heapq.heapify(waiting)
        while waiting:
            negated, length, antecedent, counts = heapq.heappop(waiting)
            if negated:
                yield antecedent, counts
            if length < longest and -negated >= least:
                for frequency, longer, its_counts in self._extensions(antecedent, least):
                    if longer not in given:
                        heapq.heappush(waiting, (-frequency, length + 1, longer, its_counts))

    def _extensions(self, antecedent: Antecedent, least: float) -> list[tuple[float, Antecedent, Floats]]:
        """An antecedent with each later category about something else, so that every set comes up once."""
        first = antecedent[-1] + 1 if antecedent else 0
        if first == len(self.conditions):
            return []
        rows = np.flatnonzero(self.rows(antecedent))
        cells = self._cells[self._column_of[first] :].take(rows, axis=1) * self._classes + self._labels[rows]
        weights = np.tile(self.weights[rows], len(cells))
        counts = np.bincount(cells.ravel(), weights, (len(self.conditions) + 1) * self._classes)
        counts = counts.reshape(-1, self._classes)[:-1]
        frequencies = counts.sum(axis=1).round(6)
        fitting = frequencies >= least
        for category in antecedent:
            fitting &= self.subjects != self.subjects[category]
        chosen = first + np.flatnonzero(fitting[first:])
        longer = ((*antecedent, category) for category in chosen.tolist())
        return list(zip(frequencies[chosen].tolist(), longer, counts[chosen].astype(float)))
