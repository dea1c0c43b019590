"""A context: a stretch of a stream in which one concept holds, with its rules and its latest examples."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, reduce
from typing import Any

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.learning.parts.discretise import entropy, information
from kbshell.learning.parts.encoding import Schema, padded
from kbshell.learning.parts.selectors import covers, evidence_rule
from kbshell.learning.streams.premises import CodedRows, Rules, tested
from kbshell.learning.streams.refitting import Window, WindowRevision
from kbshell.learning.streams.sums import WeightedSum
from kbshell.learning.streams.trends import Signs, Trend
from kbshell.model import Rule

MOST_LOSS = 9.21  # nats for one row, so that no single mistake decides between two contexts
APART = 0.95  # the share of a context's examples that a column must set apart; its end is known only roughly
SLIGHT, MUCH = 0.02, 0.5  # shares of entropy that an attribute removes
GROUP = 50  # the fewest examples to judge that on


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

    def loss(self, rules: Rules, classes: int) -> float:
        return _log_loss(_scores(rules, classes, CodedRows(self.cells)), self.labels)

    def forget(self, places: Collection[int]) -> None:
        """Blank some attributes, and drop the rules that test them."""
        self.rules = _without(self.rules, places)
        self.cells = np.where([at in places for at in range(self.cells.shape[1])], np.nan, self.cells)

    def separating(self, later: "Context", schema: Schema) -> list[int]:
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
        self,
        schema: Schema,
        max_rules: int,
        max_conditions: int,
        sums: bool,
        hidden: Collection[int],
        trends: Sequence[Trend],
    ) -> None:
        """Fit the rules to the examples, a class at a time. No rule tests a `hidden` attribute."""
        classes = len(schema.classes)
        rules = _without(self.rules, hidden) + [[] for _ in range(classes - len(self.rules))]
        window = Window(np.asfortranarray(self.cells), self.labels, schema, sums, hidden)
        scores = _scores(rules, classes, window)
        with _thread_pools().limit(limits=1):  # on matrices so small, threads only wait for each other
            for label in range(classes <= 2, classes):  # of two classes, what is for one is against the other
                rivals = _log_sum(np.delete(scores, label, axis=0))
                revision = WindowRevision(window, self.labels == label, -rivals, Signs(trends, schema, label))
                rules[label] = revision.revised(rules[label], max_rules, max_conditions)
                scores[label] = _scores([rules[label]], 1, window)[0]
        self.rules = rules
        self.cost = _log_loss(scores, self.labels) + window.penalty * self.conditions


def as_statements(rules: Rules, schema: Schema, sharpness: float = 1) -> list[Rule]:
    """The rules that have conditions, the strongest first."""
    each = sharpness * np.eye(len(schema.classes))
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


def _without(rules: Rules, places: Collection[int]) -> Rules:
    return [[rule for rule in own if tested(rule.premise).isdisjoint(places)] for own in rules]


def _scores(rules: Rules, classes: int, rows: CodedRows) -> Floats:
    """The evidence for each class in each row."""
    scores = np.zeros((classes, len(rows.cells)))
    for score, own in zip(scores, rules):
        for premise, evidence in own:
            score += evidence * rows.degrees(premise)
    return scores


def _log_loss(scores: Floats, labels: Ints) -> float:
    losses = _log_sum(scores) - scores[labels, np.arange(len(labels))]
    return float(np.minimum(losses, MOST_LOSS).sum())


def _log_sum(scores: Floats) -> Floats:
    """The log of the summed odds in each column. numpy's and scipy's own take several times as long."""
    if len(scores) == 1:
        return np.asarray(scores[0])
    top = scores.max(axis=0)
    return np.asarray(top + np.log(np.exp(scores - top).sum(axis=0)))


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
        groups = (covers(premise, latest.cells) for premise in others)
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
    whole = float(entropy(np.bincount(outcomes).astype(float)))
    return information(codes * min(len(distinct), 12) // len(distinct), outcomes) / whole if whole else 0.0
