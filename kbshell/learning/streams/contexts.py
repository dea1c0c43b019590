"""A context: a stretch of a stream in which one concept holds, with its rules and its latest examples."""

import math
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.learning.discretise import entropy
from kbshell.learning.encoding import Schema, padded
from kbshell.learning.selectors import covers, evidence_rule, softmax
from kbshell.learning.streams.revising import Revision, Weighted, Window
from kbshell.model import Rule

Rules = list[list[Weighted]]  # for each class; the first rule of each has no condition


@dataclass(eq=False)
class Context:
    number: int
    rules: Rules = field(default_factory=list)
    cells: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    labels: Ints = field(default_factory=lambda: np.zeros(0, int))
    error_rate: float = 0.5  # of its predictions, just before it ended

    def extend(self, cells: Floats, labels: Ints, most: int) -> None:
        """Take more examples, and forget all but the latest."""
        width = max(cells.shape[1], self.cells.shape[1])
        parts = [padded(part, (len(part), width), np.nan) for part in (self.cells, cells)]
        self.cells = np.asfortranarray(np.concatenate(parts)[-most:])
        self.labels = np.concatenate([self.labels, labels])[-most:]

    def split(self, rows: int) -> "Context":
        """Give up the latest examples, to a context that has no rules yet."""
        kept = max(len(self.labels) - rows, 0)
        later = Context(0, [], self.cells[kept:], self.labels[kept:])
        self.cells, self.labels = self.cells[:kept], self.labels[:kept]
        return later

    def scores(self, rules: Rules, classes: int) -> Floats:
        """The evidence that some rules give for each class, in each of these examples."""
        scores = np.zeros((classes, len(self.labels)))
        for score, own in zip(scores, rules):
            for conditions, evidence in own:
                score += evidence * covers(conditions, self.cells)
        return scores

    def loss(self, rules: Rules, classes: int) -> float:
        beliefs = softmax(self.scores(rules, classes).T)[np.arange(len(self.labels)), self.labels]
        return float(-np.log(np.maximum(beliefs, 1e-4)).sum())

    def bears_out(self, other: "Context", classes: int, rows: int) -> bool:
        """Whether the rules of another context err on the latest rows no more than they used to."""
        wrong = (self.scores(other.rules, classes).argmax(axis=0) != self.labels)[-rows:]
        expected = len(wrong) * other.error_rate
        return bool(wrong.sum() <= expected + 2.5 * math.sqrt(expected * (1 - other.error_rate)) + 0.5)

    def revise(self, schema: Schema, max_rules: int, max_conditions: int) -> float:
        """Fit the rules to the examples, a class at a time, and give the price of their conditions."""
        classes = len(schema.classes)
        rules = self.rules + [[] for _ in range(classes - len(self.rules))]
        window, scores = Window(np.asfortranarray(self.cells), schema), self.scores(rules, classes)
        with _thread_pools().limit(limits=1):  # on matrices so small, threads only wait for each other
            for label in range(classes <= 2, classes):  # of two classes, what is for one is against the other
                rivals = np.logaddexp.reduce(np.delete(scores, label, axis=0), axis=0)
                revision = Revision(window, self.labels == label, -rivals)
                rules[label] = revision.revised(rules[label], max_rules, max_conditions)
                scores[label] = self.scores([rules[label]], 1)[0]
        self.rules = rules
        return window.price * sum(len(rule.conditions) for own in rules for rule in own)

    def written(self, schema: Schema) -> list[Rule]:
        """The rules that have conditions, the strongest first."""
        each = np.eye(len(schema.classes))
        found = [(rule, label) for label, own in enumerate(self.rules) for rule in own[1:]]
        found.sort(key=lambda pair: -abs(pair[0].evidence))
        return [
            written
            for rule, label in found
            for written in evidence_rule(rule.conditions, each[label] * rule.evidence, schema)
        ]


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def context_attributes(contexts: list[Context], schema: Schema) -> list[str]:
    """The attributes that say little about the class alone, but tell which rules hold (Matwin and Kubat, 1996).

    Either they tell the contexts apart, or the rules of the last context test them along with others.
    """
    pooled, latest = Context(0), contexts[-1]
    for context in contexts:
        pooled.extend(context.cells, context.labels, len(pooled.labels) + len(context.labels))
    owners = np.repeat(np.arange(len(contexts)), [len(context.labels) for context in contexts])
    tested = [{test.attribute for test in rule.conditions} for own in latest.rules for rule in own]
    joint = {place for places in tested if len(places) > 1 for place in places}
    return [
        attribute.name
        for place, attribute in enumerate(schema.attributes[: latest.cells.shape[1]])
        if (place in joint or _told(pooled.cells[:, place], owners) > 0.5)
        and _told(latest.cells[:, place], latest.labels) < 0.005
    ]


def _told(column: Floats, outcomes: Ints) -> float:
    """The share of the outcomes' entropy that a column removes, beyond what chance would."""
    distinct, codes = np.unique(column, return_inverse=True)
    groups = min(len(distinct), 12)
    counts = np.zeros((groups, outcomes.max() + 1))
    np.add.at(counts, (codes * groups // len(distinct), outcomes), 1)
    whole = float(entropy(counts.sum(axis=0)))
    chance = (groups - 1) * (counts.shape[1] - 1) / len(column)
    return (whole - float(counts.sum(axis=1) @ entropy(counts)) / len(column) - chance) / (whole or np.inf)
