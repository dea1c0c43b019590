"""STAGGER (Schlimmer and Granger, 1986): Boolean features, each weighted by its sufficiency and necessity.

1. Multiply a class's odds by LS for each feature that matches, and by LN for each that does not.
2. Count the example for each feature, which gives new LS and LN. Counts fade with each mistake.
3. After a mistake, propose a feature. Where the wrong class was claimed, it is the AND of a necessary
   feature that did not match and a sufficient one. Where the right one was missed, it is the OR of two
   sufficient ones, of which one matched.
4. Drop a compound feature that does no better than its parts.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.language import format_condition
from kbshell.learning.incremental import CodedOnlineModel
from kbshell.learning.learner import Examples
from kbshell.learning.parts.encoding import UNSEEN, Schema, padded
from kbshell.learning.parts.limits import SHARE, check_ranges
from kbshell.learning.parts.selectors import (
    Complex,
    Selector,
    evidence_rule,
    premise,
    smoothed,
    softmax,
    written,
)
from kbshell.model import Condition, Rule, Theory, any_of
from kbshell.progress import Monitor

MOST_VALUES, MOST_CUTS, MOST_CONDITIONS = 20, 8, 4  # of one attribute, and in one feature
MATURE = 15  # examples before a feature is judged


@dataclass(frozen=True)
class Stagger:
    forgetting: float = 0.1  # the share of all counts that a mistake takes away
    compounds: int = 10  # at the most

    def __post_init__(self) -> None:
        check_ranges(self, forgetting=SHARE)

    def start(self, header: Examples) -> "Characterisations":
        return Characterisations(Schema.of(header), self)

    def fit(self, examples: Examples, monitor: Monitor) -> Theory:
        features = self.start(examples)
        features.learn_all(examples, monitor)
        return features.model()


class BooleanFeature(NamedTuple):
    tests: Complex
    either: bool = False  # whether they are joined by OR

    def matches(self, row: list[float]) -> bool:
        return (any if self.either else all)(test.passes(row) for test in self.tests)

    def is_determined(self, row: list[float]) -> bool:
        """Whether the cells that are there settle it. A value that has never been seen settles nothing."""
        cells = ((test, row[test.attribute]) for test in self.tests)
        known = [test for test, cell in cells if cell == cell and (cell != UNSEEN or test.operator != "=")]
        return len(known) == len(self.tests) or any(test.passes(row) == self.either for test in known)

    def condition(self, schema: Schema) -> Condition:
        if self.either:
            return any_of(premise([test], schema) for test in self.tests)
        return premise(self.tests, schema)


@dataclass(eq=False)
class Characterisations(CodedOnlineModel):
    settings: Stagger
    features: list[BooleanFeature] = field(default_factory=list)
    born: list[int] = field(default_factory=list)  # the row at which each came
    counts: Floats = field(default_factory=lambda: np.zeros((0, 2, 0)))  # by feature, match and class
    classes: Floats = field(default_factory=lambda: np.zeros(0))
    rows: int = 0

    def _matching(self, row: list[float]) -> Bools:
        return np.array([feature.matches(row) for feature in self.features], bool)

    def _determined(self, row: list[float]) -> Ints:
        """The features that a row is evidence about."""
        if UNSEEN not in row and not any(map(math.isnan, row)):
            return np.arange(len(self.features))
        return np.flatnonzero([feature.is_determined(row) for feature in self.features])

    def _likelihoods(self) -> Floats:
        """log P(no match | class) and log P(match | class). A class with few counts is like the rest."""
        counts = padded(self.counts, (len(self.features), 2, len(self.schema.classes)))
        overall = smoothed(counts.sum(axis=2))[:, :, None]
        return np.asarray(np.log((counts + overall) / (counts.sum(axis=1, keepdims=True) + 1)))

    def _prior(self) -> Floats:
        return np.log(smoothed(padded(self.classes, (len(self.schema.classes),))))

    def _beliefs(self, row: list[float], matching: Bools) -> Floats:
        told = self._determined(row)
        return softmax(self._prior() + self._likelihoods()[told, matching[told] * 1].sum(axis=0))

    def row_beliefs(self, row: Floats) -> Floats:
        return self._beliefs(cells := row.tolist(), self._matching(cells))

    def learn_row(self, row: Floats, label: int, monitor: Monitor) -> None:
        cells, known = row.tolist(), len(self.features)
        matching = self._matching(cells)
        guess = int(self._beliefs(cells, matching).argmax())
        self.rows += 1
        if monitor.tracing:
            outcome = "as expected" if guess == label else f"not {self.schema.classes[guess]}"
            monitor.trace(f"Example {self.rows} is {self.schema.classes[label]}, {outcome}.")
        proposed = self._proposed(matching, guess, label) if guess != label and known else None
        for feature in filter(None, [*self._elements(cells, guess != label), proposed]):
            self.features.append(feature)
            self.born.append(self.rows)
        if proposed and monitor.tracing:
            monitor.trace(f"  Propose {format_condition(proposed.condition(self.schema))}.")
        matching = np.append(matching, [each.matches(cells) for each in self.features[known:]])
        self._count(self._determined(cells), matching, guess, label)
        if guess != label:
            self._prune(monitor)

    def _count(self, told: Ints, matching: Bools, guess: int, label: int) -> None:
        kept, classes = 1 - self.settings.forgetting * (guess != label), len(self.schema.classes)
        self.counts = kept * padded(self.counts, (len(self.features), 2, classes))
        self.classes = kept * padded(self.classes, (classes,))
        self.counts[told, matching[told].astype(int), label] += 1
        self.classes[label] += 1

    def _elements(self, row: list[float], wrong: bool) -> list[BooleanFeature]:
        """A feature for each new value and, after a mistake, a cut at each number."""
        present, new = set(self.features), []
        for place, (cell, attribute) in enumerate(zip(row, self.schema.attributes)):
            if attribute.codes is not None:
                new += [Selector(place, "=", cell)] * (0 <= cell < MOST_VALUES)
            elif wrong and cell == cell:
                cuts = sum(len(tests) == 1 and tests[0].attribute == place for tests, _ in self.features)
                new += [Selector(place, ">", cell)] * (cuts < MOST_CUTS)
        return [BooleanFeature((test,)) for test in new if BooleanFeature((test,)) not in present]

    def _proposed(self, matching: Bools, guess: int, label: int) -> BooleanFeature | None:
        """Of two classes the rarer is the concept, so a mistake either claims it or misses it."""
        likelihoods, prior = self._likelihoods(), self._prior()
        missed = bool(prior[label] <= prior[guess])
        ln, ls = (likelihoods[:, :, label] - likelihoods[:, :, guess]).T * (1 if missed else -1)
        joinable = np.array([len(tests) == 1 or either == missed for tests, either in self.features])
        matched, unmatched = np.flatnonzero(joinable & matching), np.flatnonzero(joinable & ~matching)
        if not len(matched) or not len(unmatched):
            return None
        first = self.features[matched[ls[matched].argmax()]]
        second = self.features[unmatched[(ls if missed else -ln)[unmatched].argmax()]]
        feature = BooleanFeature(tuple(sorted({*first.tests, *second.tests})), missed)
        valued = [test.attribute for test in feature.tests if test.operator == "="]
        impossible = not missed and len({*valued}) < len(valued)
        return (
            None
            if impossible or len(feature.tests) > MOST_CONDITIONS or feature in self.features
            else feature
        )

    def _prune(self, monitor: Monitor) -> None:
        likelihoods = self._likelihoods()
        strength = dict(zip(self.features, np.ptp(likelihoods[:, 1] - likelihoods[:, 0], axis=1).tolist()))
        compounds = [at for at, feature in enumerate(self.features) if len(feature.tests) > 1]
        mature = [at for at in compounds if self.rows - self.born[at] >= MATURE]
        dropped = [
            at
            for at in mature
            if strength[self.features[at]]
            <= max(strength[BooleanFeature((test,))] for test in self.features[at].tests)
        ]
        if not dropped and len(compounds) > self.settings.compounds:
            dropped = [min(mature or compounds, key=lambda at: strength[self.features[at]])]
        for at in reversed(dropped):
            if monitor.tracing:
                monitor.trace(f"  Drop {format_condition(self.features[at].condition(self.schema))}.")
            del self.features[at], self.born[at]
        self.counts = np.delete(self.counts, dropped, axis=0)

    def model(self) -> Theory:
        """Each LN goes into the `always` rule, so a feature's weight is LS/LN."""
        likelihoods = self._likelihoods()
        rules = evidence_rule((), self._prior() + likelihoods[:, 0].sum(axis=0), self.schema)
        for feature, (unmatched, matched) in zip(self.features, likelihoods):
            plain = evidence_rule((), matched - unmatched, self.schema)
            rules += [Rule(feature.condition(self.schema), rule.conclusions) for rule in plain]
        return written(rules, self.schema, f"STAGGER's features, as they stood after {self.rows:,} rows.")
