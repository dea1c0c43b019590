"""FLORA (Widmer and Kubat, 1996): descriptions that agree with a window of the latest examples.

1. Count the new example in each description that covers it. One that now covers another class too is
   no longer accepted, only potential.
2. If no accepted description of its class covers it, generalise the nearest that stays consistent with
   the window, or else add the example itself.
3. Adjust the window (FLORA2): shrink it when accuracy falls, hold it while the concept is stable, and
   otherwise let it grow.
4. Forget the examples that leave it. A description with none of its own goes; a potential one whose last
   counterexample has left is accepted again.
5. Store a stable concept, and when accuracy falls, recall one that fits the latest examples (FLORA3).
"""

import math
from dataclasses import dataclass, field

import numpy as np

from kbshell.data.table import Floats
from kbshell.language import format_statement
from kbshell.learning.incremental import CodedOnlineModel, Drift
from kbshell.learning.learner import Examples
from kbshell.learning.parts.counting import threshold_between
from kbshell.learning.parts.encoding import Sample, Schema
from kbshell.learning.parts.limits import COUNT, SHARE, check_ranges
from kbshell.learning.parts.selectors import (
    Complex,
    Selector,
    covers,
    evidence_rule,
    smoothed,
    softmax,
    spelt,
    written,
)
from kbshell.model import Rule, Theory
from kbshell.progress import Monitor

RECENT = 10  # the predictions that accuracy is judged on, and the smallest window
KEPT = 0.8  # of the window, at each example while accuracy is down
STABLE = 4  # examples covered for each condition
NEAREST = 3  # descriptions that are tried for a generalisation


@dataclass(frozen=True)
class Flora:
    window: int = 100  # at the most
    accuracy: float = 0.7  # below which a drift is suspected
    contexts: int = 8

    def __post_init__(self) -> None:
        check_ranges(self, window=(RECENT, math.inf), accuracy=SHARE, contexts=COUNT)

    def start(self, header: Examples) -> "Descriptions":
        return Descriptions(Schema.of(header), self)

    def fit(self, examples: Examples, monitor: Monitor) -> Theory:
        descriptions = self.start(examples)
        descriptions.learn_all(examples, monitor)
        return descriptions.model()


@dataclass(eq=False)
class Description:
    conditions: Complex
    label: int
    own: int = 0  # examples of the window that it covers: of its class, and of others
    against: int = 0

    def covers(self, row: list[float]) -> bool:
        return all(test.passes(row) for test in self.conditions)

    @property
    def evidence(self) -> float:
        return 1 + math.log(1 + 2 * self.own)


@dataclass(eq=False)
class StoredConcept:
    number: int
    descriptions: list[Description]

    def agreement(self, sample: Sample) -> Floats:
        """For each example, whether its own class alone is described."""
        right, wrong = np.zeros((2, len(sample)), bool)
        for each in self.descriptions:
            covered = covers(each.conditions, sample.cells)
            right |= covered & (sample.labels == each.label)
            wrong |= covered & (sample.labels != each.label)
        return np.asarray(right & ~wrong, float)


@dataclass(eq=False)
class Descriptions(CodedOnlineModel):
    settings: Flora
    window: Sample = field(default_factory=Sample)
    descriptions: list[Description] = field(default_factory=list)
    outcomes: list[bool] = field(default_factory=list)  # of the latest predictions
    usual: float = 0.0  # the accuracy in the longer run
    stored: list[StoredConcept] = field(default_factory=list)  # the last to be stable stands last
    suspected: Drift | None = None
    drifts: list[Drift] = field(default_factory=list)
    rows: int = 0

    @property
    def accepted(self) -> list[Description]:
        return [each for each in self.descriptions if not each.against]

    def _usual_evidence(self) -> Floats:
        return np.log(smoothed(self.window.class_counts(len(self.schema.classes))))

    def row_beliefs(self, row: Floats) -> Floats:
        evidence, cells = self._usual_evidence(), row.tolist()
        for each in self.accepted:
            if each.covers(cells):
                evidence[each.label] += each.evidence
        return softmax(evidence)

    def learn_row(self, row: Floats, label: int, monitor: Monitor) -> None:
        right = bool(self.row_beliefs(row).argmax() == label)
        self.rows += 1
        self.outcomes = [*self.outcomes, right][-RECENT:]
        self.usual += (right - self.usual) / min(self.rows, 5 * RECENT)
        monitor.trace(f"Example {self.rows} is {self.schema.classes[label]}.")
        self.window.append(row, label)
        if not any(each.label == label and not each.against for each in self._count(row, label, 1)):
            self._describe(row.tolist(), label, monitor)
        self._adjust(monitor)

    def _count(self, row: Floats, label: int, change: int) -> list[Description]:
        cells = row.tolist()
        covering = [each for each in self.descriptions if each.covers(cells)]
        for each in covering:
            each.own += change * (each.label == label)
            each.against += change * (each.label != label)
        return covering

    def _counted(self, conditions: Complex, label: int) -> Description:
        labels = self.window.labels[covers(conditions, self.window.cells)]
        own = int(np.count_nonzero(labels == label))
        return Description(conditions, label, own, len(labels) - own)

    def _describe(self, row: list[float], label: int, monitor: Monitor) -> None:
        shared = {
            each: tuple(test for test in each.conditions if test.passes(row))
            for each in self.accepted
            if each.label == label
        }
        nearest = sorted(shared, key=lambda each: len(each.conditions) - len(shared[each]))[:NEAREST]
        wider = (self._counted(shared[each], label) for each in nearest)
        new = next((each for each in wider if not each.against), None)
        action, new = "Generalise to" if new else "Add", new or self._counted(self._itself(row), label)
        if monitor.tracing:
            monitor.trace(f"  {action} {spelt(new.conditions, self.schema)}.")
        tests = set(new.conditions)
        self.descriptions = [
            *(each for each in self.descriptions if each.label != label or not tests <= {*each.conditions}),
            new,
        ]

    def _itself(self, row: list[float]) -> Complex:
        """An example's values, and its numbers between those of the nearest examples of other classes."""
        tests, others = [], self.window.cells[self.window.labels != self.window.labels[-1]]
        for place, (cell, attribute) in enumerate(zip(row, self.schema.attributes)):
            if attribute.codes is not None:
                tests += [Selector(place, "=", cell)] * (cell >= 0)
                continue
            column = others[:, place]
            if len(below := column[column < cell]):
                tests.append(
                    Selector(place, ">", threshold_between(float(below.max()), cell, attribute.is_date))
                )
            if len(above := column[column > cell]):
                tests.append(
                    Selector(place, "<=", threshold_between(cell, float(above.min()), attribute.is_date))
                )
        return tuple(tests)

    def _adjust(self, monitor: Monitor) -> None:
        accuracy, size, accepted = sum(self.outcomes) / RECENT, len(self.window), self.accepted
        coverage = sum(each.own for each in accepted) / max(sum(len(each.conditions) for each in accepted), 1)
        if len(self.outcomes) == RECENT and accuracy < min(self.settings.accuracy + 0.01, self.usual - 0.1):
            size = max(int(KEPT * size), RECENT)
            monitor.trace(f"  Accuracy has fallen to {accuracy:.0%}: the window shrinks to {size}.")
            if self.stored and not self.suspected:
                self.suspected = Drift(self.rows - RECENT + self.outcomes.index(False) + 1, self.rows)
        elif accuracy == 1 and coverage > STABLE:
            size -= 1
            self._store(monitor)
        self._forget(len(self.window) - min(size, self.settings.window))
        if self.suspected and not self.outcomes[-1]:
            self._recall(monitor)

    def _forget(self, count: int) -> None:
        if count > 0:
            for row, label in zip(self.window.cells[:count], self.window.labels[:count].tolist()):
                self._count(row, label, -1)
            self.window = self.window.take(slice(count, None))
            self.descriptions = [each for each in self.descriptions if each.own]

    def _store(self, monitor: Monitor) -> None:
        concept = StoredConcept(
            1, [Description(each.conditions, each.label, each.own) for each in self.accepted]
        )
        if self.stored:
            known = self._likeliest(self.window) if self.suspected else self.stored[-1]
            concept.number = known.number if known else max(each.number for each in self.stored) + 1
            if self.suspected and known is not self.stored[-1]:
                monitor.trace(f"  Stable again, as context {concept.number}.")
                drift = self._with_changes(self.suspected)
                self.drifts.append(drift._replace(context=concept.number, returned=known is not None))
        others = [each for each in self.stored if each.number != concept.number]
        self.stored, self.suspected = [*others, concept][-self.settings.contexts :], None

    def _likeliest(self, sample: Sample) -> StoredConcept | None:
        """The stored concept that agrees best with some examples, if it agrees with nearly all."""
        shares = {concept: concept.agreement(sample).mean() for concept in reversed(self.stored)}
        best = max(shares, key=shares.__getitem__)
        return best if shares[best] >= 0.9 else None

    def _recall(self, monitor: Monitor) -> None:
        concept = self._likeliest(self.window.take(slice(-RECENT, None)))
        if concept and concept is not self.stored[-1]:
            monitor.trace(f"  Recall context {concept.number}.")
            self._forget(len(self.window) - RECENT)
            recalled = (self._counted(each.conditions, each.label) for each in concept.descriptions)
            self.descriptions = [each for each in recalled if each.own]

    def _rules(self, descriptions: list[Description]) -> list[Rule]:
        each = np.eye(len(self.schema.classes))
        return [
            rule
            for one in sorted(descriptions, key=lambda one: -one.own)
            for rule in evidence_rule(one.conditions, each[one.label] * one.evidence, self.schema)
        ]

    def _with_changes(self, drift: Drift) -> Drift:
        old, new = self._rules(self.stored[-1].descriptions), self._rules(self.accepted)
        return drift.changing([*map(format_statement, old)], [*map(format_statement, new)])

    def take_drifts(self) -> list[Drift]:
        drifts, self.drifts = self.drifts, []
        return drifts

    def unsettled(self) -> Drift | None:
        """Until a concept is stable again, a drift cannot be told from noise."""
        return None

    def context_attributes(self) -> list[str]:
        return []

    def model(self) -> Theory:
        rules = [*evidence_rule((), self._usual_evidence(), self.schema), *self._rules(self.accepted)]
        return written(
            rules, self.schema, f"FLORA's accepted descriptions of the last {len(self.window)} rows."
        )
