"""What the rule learners share: the covering loop, and how a rule's counts become its weight."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.language import format_name, format_value
from kbshell.learning.encoding import Sample, Schema
from kbshell.learning.rulebase import weight_of
from kbshell.learning.selectors import Complex, covers, evidence_rule, premise, smoothed, spelt, written
from kbshell.model import Conclusion, Notes, Proposition, Rule, Theory
from kbshell.progress import Monitor


class ClassRule(NamedTuple):
    """A complex, its class, and how many of the examples that it covers are of that class and are not."""

    selectors: Complex
    label: int
    right: float
    wrong: float

    @classmethod
    def counted(cls, selectors: Complex, label: int, sample: Sample) -> "ClassRule":
        covered = sample.weights * covers(selectors, sample.cells)
        right = float(covered @ (sample.labels == label))
        return cls(selectors, label, right, float(covered.sum()) - right)

    @property
    def validity(self) -> float:
        return self.right / max(self.right + self.wrong, 1e-300)

    def evidence(self, priors: Floats, trust: float) -> float:
        """The log-odds that take its class from the prior to its validity, times `trust`."""
        prior = min(float(priors[self.label]), 1 - 1e-9)
        return trust * (math.log((self.right + prior) / (self.wrong + 1 - prior) * (1 - prior) / prior))

    def spelt(self, schema: Schema) -> str:
        conclusion = f"{format_name(schema.target)} = {format_value(schema.classes[self.label])}"
        score = f"{self.right:,.0f} of {self.right + self.wrong:,.0f}"
        return f"if {spelt(self.selectors, schema)} then {conclusion} ({score})"


def cover(
    sample: Sample, schema: Schema, find: Callable[[int, Bools], Complex], monitor: Monitor
) -> Iterator[ClassRule]:
    """Set covering (Michalski, 1969), class by class.

    1. Find a rule that covers some of the class's open examples. `find` gives () if there is none.
    2. Set aside the examples that it covers.
    3. Repeat while any are open.
    """
    for label in range(len(schema.classes)):
        uncovered = sample.labels == label
        while uncovered.any() and not monitor.should_stop() and (selectors := find(label, uncovered)):
            rule = ClassRule.counted(selectors, label, sample)
            uncovered &= ~covers(selectors, sample.cells)
            left = int(uncovered.sum())
            monitor.progress("Covering", int((sample.labels <= label).sum()) - left, len(sample))
            if monitor.tracing:
                monitor.trace(f"Keep: {rule.spelt(schema)}. Left to cover: {left:,}.")
            yield rule


def weighted_theory(
    rules: Iterable[ClassRule], class_counts: Floats, schema: Schema, title: str, trust: float = 1.0
) -> Theory:
    """Rules that vote by their weights, after the class frequencies. Overlapping ones deserve less trust."""
    priors = smoothed(class_counts)
    statements = evidence_rule((), np.log(priors), schema)
    rules = list(rules)
    for rule, trust in zip(rules, np.broadcast_to(trust, len(rules))):
        weight = weight_of(rule.evidence(priors, trust), digits=3)
        conclusion = Conclusion(Proposition(schema.target, schema.classes[rule.label]), weight)
        notes = Notes(support=round(rule.right + rule.wrong), validity=round(rule.validity, 3))
        statements.append(Rule(premise(rule.selectors, schema), (conclusion,), notes=notes))
    return written(statements, schema, title)


def shares(rules, sample, g):
    hits = [covers(rule.selectors, sample.cells) & (sample.labels == rule.label) for rule in rules]
    overlap = sum(hits, np.zeros(len(sample)))
    return [overlap[hit].mean() ** -g for hit in hits]


def votes(rules: Iterable[ClassRule], class_counts: Floats, trust: float) -> Floats:
    """The log-odds that `weighted_theory` gives a case for which these rules fire."""
    priors = smoothed(class_counts)
    evidence = np.log(priors)
    for rule in rules:
        evidence[rule.label] += rule.evidence(priors, trust)
    return evidence
