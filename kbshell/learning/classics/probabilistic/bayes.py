"""Naive Bayes: P(class | case) is proportional to P(class) times each P(category | class).

Weights compose by multiplying odds, so each factor is the weight of a rule with one condition.
"""

from dataclasses import dataclass, field

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.learner import Examples
from kbshell.learning.parts.categories import OnlineCategoryModel
from kbshell.learning.parts.encoding import Sample, Schema, padded
from kbshell.learning.parts.selectors import evidence_rule, smoothed, softmax, spelt, written
from kbshell.model import Rule, Theory
from kbshell.progress import Monitor


@dataclass(frozen=True)
class NaiveBayes:
    def start(self, header: Examples) -> "Counts":
        return Counts(Schema.of(header))

    def fit(self, examples: Examples, monitor: Monitor) -> Theory:
        counts = self.start(examples)
        counts.learn_afresh(Sample.of(examples, counts.schema), monitor)
        if monitor.tracing:
            counts.trace(monitor)
        return counts.model()


@dataclass(eq=False)
class Counts(OnlineCategoryModel):
    classes: Floats = field(default_factory=lambda: np.zeros(0))
    tables: list[Floats] = field(default_factory=list)  # for each attribute, by class and category

    def forget(self) -> None:
        self.classes, self.tables = np.zeros(0), []

    def count(self, sample: Sample, monitor: Monitor) -> None:
        classes, sizes = len(self.schema.classes), self.intervals.sizes(self.schema)
        self.classes = padded(self.classes, (classes,)) + sample.class_counts(classes)
        self.tables += [np.zeros((0, 0))] * (len(sizes) - len(self.tables))
        self.tables = [padded(table, (classes, size)) for table, size in zip(self.tables, sizes)]
        for table, codes in zip(self.tables, self.intervals.codes(sample.cells, self.schema).T):
            if table.size:
                np.add.at(table, (sample.labels, codes), sample.weights * (codes >= 0))

    def likelihoods(self, attribute: int) -> Floats:
        """P(category | class), by class and category."""
        return smoothed(self.tables[attribute])

    def row_beliefs(self, row: Floats) -> Floats:
        evidence = padded(np.log(smoothed(self.classes)), (len(self.schema.classes),))
        codes = self.intervals.codes(row[None], self.schema)[0].tolist()
        for attribute, code in enumerate(codes[: len(self.tables)]):
            if code >= 0:
                evidence += np.log(self.likelihoods(attribute)[:, code])
        return softmax(evidence)

    def rules(self) -> list[Rule]:
        rules = evidence_rule((), np.log(smoothed(self.classes)), self.schema)
        for attribute, table in enumerate(self.tables):
            for code, evidence in enumerate(np.log(self.likelihoods(attribute)).T):
                category = self.intervals.selectors(attribute, code)
                rules += evidence_rule(category, evidence, self.schema, table[:, code].sum())
        return rules

    def model(self) -> Theory:
        return written(self.rules(), self.schema, "Naive Bayes.")

    def trace(self, monitor: Monitor) -> None:
        for attribute in range(len(self.tables)):
            for code, shares in enumerate(self.likelihoods(attribute).T):
                category = spelt(self.intervals.selectors(attribute, code), self.schema)
                given = (f"{share:.3f} given {name}" for name, share in zip(self.schema.classes, shares))
                monitor.trace(f"P({category}) is {', '.join(given)}.")
