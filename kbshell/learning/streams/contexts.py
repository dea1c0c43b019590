"""A context: a stretch of a stream in which one concept holds, with its rules and its latest examples."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cache, reduce
from typing import Any

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.learning.parts.discretise import entropy
from kbshell.learning.parts.encoding import Schema, padded
from kbshell.learning.parts.selectors import evidence_rule, softmax
from kbshell.learning.streams.lines import WeightedSum, satisfying, tested
from kbshell.learning.streams.revising import Weighted, Window, WindowRevision
from kbshell.model import Rule

APART = 0.95  # the share of a context's examples that a sign sets apart; its end is known only roughly
SLIGHT, MUCH = 0.02, 0.5  # shares of entropy that an attribute removes
GROUP = 50  # the fewest examples to judge that on

Rules = list[list[Weighted]]  # for each class; the first rule of each has no condition


@dataclass(eq=False)
class Context:
    number: int
    rules: Rules = field(default_factory=list)
    cells: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    labels: Ints = field(default_factory=lambda: np.zeros(0, int))
    cost: float = 0.0  # of describing the examples by the rules, at their last revision

    @property
    def conditions(self) -> int:
        return sum(len(rule.premise) for own in self.rules for rule in own)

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
            for premise, evidence in own:
                score += evidence * satisfying(premise, self.cells)
        return scores

    def loss(self, rules: Rules, classes: int) -> float:
        return _log_loss(self.scores(rules, classes), self.labels)

    def signs(self, later: "Context", schema: Schema) -> list[int]:
        """The attributes that tell these examples from later ones, as a season or a date may."""
        found = []
        for place, (old, new) in enumerate(zip(self.cells.T, later.cells.T)):
            if schema.attributes[place].codes is None:
                apart = np.mean((old < new.min()) | (old > new.max()))
            else:
                apart = np.mean(~np.isin(old, new) & (old == old))
            if apart > APART:
                found.append(place)
        return found

    def followed_by(self, later: "Context") -> "Context":
        """A copy with the examples of both."""
        both = replace(self)
        both.extend(later.cells, later.labels, len(self.labels) + len(later.labels))
        return both

    def revise(
        self, schema: Schema, max_rules: int, max_conditions: int, sums: bool, hidden: Collection[int]
    ) -> None:
        """Fit the rules to the examples, a class at a time. No rule tests a `hidden` attribute."""
        classes = len(schema.classes)
        rules = [[rule for rule in own if tested(rule.premise).isdisjoint(hidden)] for own in self.rules]
        rules += [[] for _ in range(classes - len(rules))]
        window, scores = (
            Window(np.asfortranarray(self.cells), schema, sums, hidden),
            self.scores(rules, classes),
        )
        with _thread_pools().limit(limits=1):  # on matrices so small, threads only wait for each other
            for label in range(classes <= 2, classes):  # of two classes, what is for one is against the other
                rivals = np.logaddexp.reduce(np.delete(scores, label, axis=0), axis=0)
                revision = WindowRevision(window, self.labels == label, -rivals)
                rules[label] = revision.revised(rules[label], max_rules, max_conditions)
                scores[label] = self.scores([rules[label]], 1)[0]
        self.rules = rules
        self.cost = _log_loss(scores, self.labels) + window.penalty * self.conditions


def as_statements(rules: Rules, schema: Schema) -> list[Rule]:
    """The rules that have conditions, the strongest first."""
    each = np.eye(len(schema.classes))
    found = [(rule, label) for label, own in enumerate(rules) for rule in own[1:]]
    found.sort(key=lambda pair: -abs(pair[0].evidence))
    statements = []
    for (premise, evidence), label in found:
        if isinstance(premise, WeightedSum):
            plain = evidence_rule((), each[label] * evidence, schema)
            statements += [replace(rule, premise=premise.condition(schema)) for rule in plain]
        else:
            statements += evidence_rule(premise, each[label] * evidence, schema)
    return statements


def _log_loss(scores: Floats, labels: Ints) -> float:
    beliefs = softmax(scores.T)[np.arange(len(labels)), labels]
    return float(-np.log(np.maximum(beliefs, 1e-4)).sum())


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def context_attributes(contexts: list[Context], schema: Schema) -> list[str]:
    """Those that say little about the class alone, but tell which rules hold (Matwin and Kubat, 1996).

    Either they tell the contexts apart, or they say much where the other conditions of a rule hold.
    """
    pooled, latest = reduce(Context.followed_by, contexts), contexts[-1]
    owners = np.repeat(np.arange(len(contexts)), [len(context.labels) for context in contexts])
    premises = [each for own in latest.rules for each, _ in own if not isinstance(each, WeightedSum)]

    def is_context(place: int) -> bool:
        column, overall = latest.cells[:, place], pooled.cells[:, place]
        if _told(column, latest.labels) > SLIGHT or (np.diff(column) > 0).all():  # the latter numbers rows
            return False
        if _told(overall, owners) > MUCH and _told(overall, pooled.labels) < MUCH / 2:
            return True
        others = (
            tuple(t for t in each if t.attribute != place) for each in premises if place in tested(each)
        )
        groups = (satisfying(premise, latest.cells) for premise in others)
        return any(
            rows.sum() >= GROUP and _told(column[rows], latest.labels[rows]) > MUCH / 2 for rows in groups
        )

    return [
        each.name
        for place, each in enumerate(schema.attributes[: latest.cells.shape[1]])
        if is_context(place)
    ]


def _told(column: Floats, outcomes: Ints) -> float:
    """The share of the outcomes' entropy that a column removes, beyond what chance would."""
    distinct, codes = np.unique(column, return_inverse=True)
    groups = min(len(distinct), 12)
    counts = np.zeros((groups, outcomes.max() + 1))
    np.add.at(counts, (codes * groups // len(distinct), outcomes), 1)
    whole = float(entropy(counts.sum(axis=0)))
    chance = (groups - 1) * (counts.shape[1] - 1) / len(column)
    left = float(counts.sum(axis=1) @ entropy(counts)) / len(column)
    return float(whole - left - chance) / whole if whole else 0.0
