"""What the rule learners share: the covering loop, and how a rule's counts become its weight."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import ClassVar, NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.language import format_name, format_value
from kbshell.learning.incremental import CodedOnlineModel
from kbshell.learning.parts.encoding import Sample, Schema, padded
from kbshell.learning.parts.rulebase import weight_of
from kbshell.learning.parts.selectors import (
    Complex,
    covers,
    evidence_rule,
    premise,
    smoothed,
    softmax,
    spelt,
    written,
)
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

    def evidence(self, priors: Floats) -> float:
        """The log-odds that take its class from the prior to its validity."""
        prior = min(float(priors[self.label]), 1 - 1e-9)
        return math.log((self.right + prior) / (self.wrong + 1 - prior) * (1 - prior) / prior)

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


def shared_trust(rules: list[ClassRule], sample: Sample) -> list[tuple[ClassRule, float]]:
    """Rules that cover the same examples are not separate evidence: n that fire together count as √n."""
    hits = [covers(rule.selectors, sample.cells) & (sample.labels == rule.label) for rule in rules]
    firing = sum(hits, np.zeros(len(sample)))
    return [(rule, float(firing[hit].mean()) ** -0.5) for rule, hit in zip(rules, hits)]


def weighted_theory(
    rules: Iterable[tuple[ClassRule, float]], class_counts: Floats, schema: Schema, title: str
) -> Theory:
    """The class frequencies, and rules that vote by their evidence times the trust in each."""
    priors = smoothed(class_counts)
    statements = evidence_rule((), np.log(priors), schema)
    for rule, trust in rules:
        weight = weight_of(trust * rule.evidence(priors), digits=3)
        conclusion = Conclusion(Proposition(schema.target, schema.classes[rule.label]), weight)
        notes = Notes(support=round(rule.right + rule.wrong), validity=round(rule.validity, 3))
        statements.append(Rule(premise(rule.selectors, schema), (conclusion,), notes=notes))
    return written(statements, schema, title)


@dataclass(eq=False)
class OnlineRuleModel(CodedOnlineModel):
    """An online model whose model is rules with counts. Their overlap keeps changing, so each counts half."""

    title: ClassVar[str]
    trust: ClassVar[float] = 0.5

    @abstractmethod
    def class_counts(self) -> Floats: ...

    @abstractmethod
    def rules_for(self, row: Floats | None) -> Iterable[ClassRule]:
        """The rules that cover a row, or all of them."""

    def row_beliefs(self, row: Floats) -> Floats:
        priors = smoothed(self._padded_counts())
        evidence = np.log(priors)
        for rule in self.rules_for(row):
            evidence[rule.label] += self.trust * rule.evidence(priors)
        return softmax(evidence)

    def model(self) -> Theory:
        rules = sorted(self.rules_for(None), key=lambda rule: (rule.label, -rule.right))
        return weighted_theory(zip(rules, repeat(self.trust)), self._padded_counts(), self.schema, self.title)

    def _padded_counts(self) -> Floats:
        return padded(self.class_counts(), (len(self.schema.classes),))
