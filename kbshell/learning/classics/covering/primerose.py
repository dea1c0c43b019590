"""PRIMEROSE-INC (Tsumoto and Tanaka, 1997): probabilistic rules that follow each example.

A conjunction of categories passes for a class if its accuracy and its coverage of the class are high enough.
The rules are the conjunctions that pass while no part of them does. After a new example:

1. Those that pass for its class and do not match it have lost coverage. Move out any that now fail.
2. Those that match it have changed for every class. Move each in or out.

Nothing else can have changed, so the rules are always those of learning from all the examples at once.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from math import comb
from typing import TypeAlias

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.errors import KbshellError
from kbshell.learning.classics.covering.cover import ClassRule, OnlineRuleModel
from kbshell.learning.incremental import in_turn
from kbshell.learning.learner import Examples
from kbshell.learning.parts.categories import Intervals, OnlineCategoryModel
from kbshell.learning.parts.encoding import Sample, Schema, padded
from kbshell.learning.parts.limits import SHARE, check_ranges
from kbshell.model import Theory
from kbshell.progress import Monitor

MAX_MATCHING = 2000  # conjunctions for one example; where there are many columns, this shortens the rules
MAX_COUNTS = 4_000_000

Conjunction: TypeAlias = tuple[int, ...]  # of categories, each numbered attribute * STRIDE + code
STRIDE = 2**32


@dataclass(frozen=True)
class Primerose:
    accuracy: float = 0.75
    coverage: float = 0.1
    max_conditions: int = 3

    def __post_init__(self) -> None:
        check_ranges(self, accuracy=SHARE, coverage=SHARE)

    def start(self, header: Examples) -> "RuleLists":
        return RuleLists(Schema.of(header), self)

    def fit(self, examples: Examples, monitor: Monitor) -> Theory:
        lists = self.start(examples)
        sample = Sample.of(examples, lists.schema)
        lists.intervals = Intervals.of(sample, lists.schema)
        for row in in_turn(len(sample), monitor):
            lists.count(sample.take(slice(row, row + 1)), monitor)
        return lists.model()


@dataclass(eq=False)
class RuleLists(OnlineCategoryModel, OnlineRuleModel):
    title = "Rules from PRIMEROSE-INC."

    settings: Primerose
    lines: dict[Conjunction, int] = field(default_factory=lambda: {(): 0})  # of the two tables below
    counts: Floats = field(default_factory=lambda: np.zeros((1, 0)))  # by conjunction and class
    passing: Bools = field(default_factory=lambda: np.zeros((1, 0), bool))

    def forget(self) -> None:
        self.lines, self.counts, self.passing = {(): 0}, np.zeros((1, 0)), np.zeros((1, 0), bool)

    def count(self, sample: Sample, monitor: Monitor) -> None:
        codes = self.intervals.codes(sample.cells, self.schema)
        for row in range(len(sample)):
            label = sample.labels[row]
            matching = self._admit(list(self._matching(codes[row])))
            self.counts[0, label] += sample.weights[row]
            self.counts[matching, label] += sample.weights[row]
            for lines in (np.flatnonzero(self.passing[:, label]), matching):
                self._move(lines, monitor)

    def _matching(self, codes: Ints) -> Iterator[Conjunction]:
        categories = [place * STRIDE + code for place, code in enumerate(codes.tolist()) if code >= 0]
        for length in range(1, self.settings.max_conditions + 1):
            if length == 1 or comb(len(codes), length) <= MAX_MATCHING:
                yield from combinations(categories, length)

    def _admit(self, conjunctions: list[Conjunction]) -> Ints:
        lines, classes = self.lines, len(self.schema.classes)
        places = np.array([lines.setdefault(each, len(lines)) for each in conjunctions], int)
        if len(lines) * classes > MAX_COUNTS:
            raise KbshellError(
                f"`primerose` keeps at most {MAX_COUNTS:,} counts, and these columns have too many values. "
                "Lower its `max_conditions`."
            )
        shape = 1 << len(lines).bit_length(), classes
        self.counts, self.passing = padded(self.counts, shape), padded(self.passing, shape)
        return places

    def _move(self, lines: Ints, monitor: Monitor) -> None:
        counts, settings = self.counts[lines], self.settings
        accurate = counts > settings.accuracy * counts.sum(axis=1, keepdims=True) - 1e-9
        passing = accurate & (counts > settings.coverage * self.counts[0] - 1e-9) & (counts > 0)
        if monitor.tracing:
            conjunctions = list(self.lines)
            for place, label in zip(*(passing != self.passing[lines]).nonzero()):
                rule = self._rule(conjunctions[lines[place]], label).spelt(self.schema)
                change = "Passes" if passing[place, label] else "Fails"
                monitor.trace(f"Example {self.counts[0].sum():.0f}. {change}: {rule}")
        self.passing[lines] = passing

    def rules_for(self, row: Floats | None) -> Iterator[ClassRule]:
        matching = (
            self.lines if row is None else self._matching(self.intervals.codes(row[None], self.schema)[0])
        )
        known = [each for each in matching if each in self.lines]
        places, labels = self.passing[[self.lines[each] for each in known]].nonzero()
        passing = {(known[place], label) for place, label in zip(places.tolist(), labels.tolist())}
        for conjunction, label in sorted(passing):
            parts = (part for size in range(1, len(conjunction)) for part in combinations(conjunction, size))
            if not any((part, label) in passing for part in parts):
                yield self._rule(conjunction, label)

    def _rule(self, conjunction: Conjunction, label: int) -> ClassRule:
        counts = self.counts[self.lines[conjunction]].tolist()
        selectors = sum((self.intervals.selectors(*divmod(each, STRIDE)) for each in conjunction), ())
        return ClassRule(selectors, label, counts[label], sum(counts) - counts[label])

    def class_counts(self) -> Floats:
        return np.asarray(self.counts[0])
