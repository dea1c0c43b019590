"""The beliefs that a stream's rules give for one row, with a look-up for each attribute that they test."""

import math
from bisect import bisect_left
from functools import cached_property

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.parts.encoding import Schema
from kbshell.learning.parts.selectors import covers
from kbshell.learning.streams.contexts import Context
from kbshell.learning.streams.premises import Rules, tested
from kbshell.learning.streams.sums import WeightedSum

DONORS = 128  # remembered rows whose cells stand in for missing ones
MOST_CACHED = 2000


class RuleIndex:
    """Sets of rules are the bits of integers.

    Where a missing cell leaves some rules undetermined, the beliefs are the mean over the cells that rows of
    the context have there (hot-deck imputation).
    """

    def __init__(self, rules: Rules, schema: Schema, context: Context) -> None:
        self.context, self.names = context, {attribute.name for attribute in schema.attributes}
        self.always = [own[0].evidence if own else 0.0 for own in rules]
        self.always += [0.0] * (len(schema.classes) - len(rules))
        self.effects = [(label, rule.evidence) for label, own in enumerate(rules) for rule in own[1:]]
        self.premises = [rule.premise for own in rules for rule in own[1:]]
        self.lines = [(at, each) for at, each in enumerate(self.premises) if isinstance(each, WeightedSum)]
        self._evidence: dict[tuple[object, ...], Floats] = {}
        premises = [() if isinstance(each, WeightedSum) else each for each in self.premises]
        self.tables: list[tuple[int, list[float], list[int], int]] = []
        for place in sorted({test.attribute for premise in premises for test in premise}):
            tests = [
                (at, test) for at, each in enumerate(premises) for test in each if test.attribute == place
            ]
            # All the cells above one end, up to the next, fail the same tests.
            ends = sorted(
                {end for _, test in tests for end in (test.value, math.nextafter(test.value, -math.inf))}
            )
            rows = ([cell] * (place + 1) for cell in (*ends, math.inf))
            spared = [~sum({1 << at for at, test in tests if not test.passes(row)}) for row in rows]
            readers = sum({1 << at for at, test in tests if test.operator != "unknown"})
            self.tables.append((place, ends, spared, readers))

    def beliefs(self, row: list[float], scores: list[float], sharpness: float) -> list[float]:
        """The `scores` are the log-odds before any rule with a condition, and are used up."""
        possible, lacking = (1 << len(self.effects)) - 1, 0
        for place, ends, spared, readers in self.tables:
            if (cell := row[place]) == cell:
                possible &= spared[bisect_left(ends, cell)]
            else:
                lacking |= readers
        for rule, line in self.lines:
            if (total := line.total(row)) <= line.threshold:
                possible ^= 1 << rule
            elif total != total:
                lacking |= 1 << rule
        fired = possible & ~lacking
        while fired:
            fired ^= 1 << (rule := fired.bit_length() - 1)
            label, evidence = self.effects[rule]
            scores[label] += evidence
        if undetermined := possible & lacking:
            return self._mean_beliefs(row, scores, undetermined, sharpness)
        top = max(scores)
        odds = [math.exp(sharpness * (score - top)) for score in scores]
        total = sum(odds)
        return [each / total for each in odds]

    def _mean_beliefs(
        self, row: list[float], known: list[float], undetermined: int, sharpness: float
    ) -> list[float]:
        scores = np.array(known)[:, None]
        while undetermined:
            undetermined ^= 1 << (rule := undetermined.bit_length() - 1)
            scores = scores + self._donors_evidence(rule, row)
        odds = np.exp(sharpness * (scores - scores.max(axis=0)))
        return (odds @ (1 / odds.sum(axis=0)) / odds.shape[1]).tolist()  # type: ignore[no-any-return]

    def _donors_evidence(self, rule: int, row: list[float]) -> Floats:
        """By class and donor, what an undetermined rule adds once the donor has filled the row's gaps."""
        premise, donors = self.premises[rule], self._donors
        if isinstance(premise, WeightedSum):
            parts = (f * (row[at] if row[at] == row[at] else donors[:, at]) for at, f in premise.terms)
            return self._effect(rule) * (sum(parts) > premise.threshold)
        unsettled = tuple([test for test in premise if row[test.attribute] != row[test.attribute]])
        if (evidence := self._evidence.get(key := (rule, unsettled))) is None:
            evidence = self._effect(rule) * covers(unsettled, donors)
            if len(self._evidence) < MOST_CACHED:
                self._evidence[key] = evidence
        return evidence

    def _effect(self, rule: int) -> Floats:
        label, evidence = self.effects[rule]
        effect = np.zeros((len(self.always), 1))
        effect[label] = evidence
        return effect

    @cached_property
    def _donors(self) -> Floats:
        """Rows with the classes in their true shares. Their own gaps are filled from the other rows."""
        cells, count = self.context.cells, len(self.context.labels)
        order = self.context.labels.argsort(kind="stable")
        size = min(DONORS, count)
        donors = np.asfortranarray(cells[order[(2 * np.arange(size) + 1) * count // (2 * size)]])
        for place in set().union(*map(tested, self.premises)):
            gaps, column = np.isnan(donors[:, place]), cells[:, place]
            if gaps.any() and len(known := column[column == column]):
                donors[gaps, place] = np.resize(known[::-1], np.count_nonzero(gaps))
        return donors
