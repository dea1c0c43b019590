"""Compacts a population that learned from a table. Cases are noisy and have gaps, so rules get weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kbshell.data.table import Bools, Floats, Nominal
from kbshell.learning.core.fitter import Design, Fit, refit
from kbshell.learning.core.losses import ClassLoss
from kbshell.learning.evolution.compaction import Classifier, generalised
from kbshell.learning.evolution.conditions import BitLayout, Bits, matching

RIDGE = 0.3
TEST_COST = 1.0  # in nats: what each test of a rule must add to the likelihood
RULE_COST = 1.5
TRIED = 5  # the most promising classifiers, which are generalised before one is chosen
MOST_ROWS = 5000


def weighed(
    layout: BitLayout, candidates: Bits, messages: Bits, target: Nominal, row_weights: Floats, most: int
) -> list[tuple[Classifier, float]]:
    """An empty rule for each class, then the classifiers that most raise the likelihood, with log-odds."""
    count = len(target.values)
    rows = np.random.default_rng(0).permutation(len(messages))[:MOST_ROWS]
    search = _Search(layout, candidates, messages[rows])
    loss = ClassLoss(
        target.codes[rows], row_weights[rows].astype(np.float32), np.zeros((count, 1), np.float32)
    )
    rules = [Classifier(layout.blank(1)[0], action) for action in range(count)]
    fit = refit(loss, search.design(rules, count), np.zeros((count, count)))
    while len(rules) - count < most and (rule := search.best(loss, fit)):
        rules.append(rule)
        fit = refit(loss, search.design(rules, count), np.pad(fit.weights, ((0, 1), (0, 0))))
    weights = fit.weights.sum(axis=1)
    weights[:count] -= weights[:count].min()
    return list(zip(rules, weights.tolist()))


class _Search:
    def __init__(self, layout: BitLayout, candidates: Bits, messages: Bits) -> None:
        self.layout, self.messages, self.candidates = layout, messages, np.unique(candidates, axis=0)
        covers = [self._rows(condition) for condition in self.candidates]
        self.covers = np.array(covers, np.float32).reshape(len(covers), len(messages))

    def design(self, rules: Sequence[Classifier], classes: int) -> Design:
        features = np.array([self._rows(rule.condition) for rule in rules], np.float32)
        active = np.array([np.arange(classes) == rule.action for rule in rules])
        return Design(features, active, np.full(len(rules), RIDGE))

    def best(self, loss: ClassLoss, fit: Fit) -> Classifier | None:
        """The rule whose Newton step gains most, if it pays for itself."""
        slopes, curvatures = loss.residuals(fit.expected), loss.curvatures(fit.expected)
        gains = _gain(self.covers @ slopes.T, self.covers @ curvatures.T)
        found = []
        for index in np.argsort(-gains.max(axis=1), kind="stable")[:TRIED]:
            action = int(gains[index].argmax())

            def gain(condition: Bits, action: int = action) -> float:
                rows = matching(self.messages, condition)
                cost = RULE_COST + TEST_COST * self.layout.tested(condition).sum()
                return float(_gain(slopes[action, rows].sum(), curvatures[action, rows].sum()) - cost)

            found.append((*generalised(self.layout, self.candidates[index], gain), action))
        net, condition, action = max(found, key=lambda each: each[0], default=(0, self.messages, 0))
        return Classifier(condition, action) if net > 0 and condition.any() else None

    def _rows(self, condition: Bits) -> Bools:
        return np.bincount(matching(self.messages, condition), minlength=len(self.messages)) > 0


def _gain(slope: Any, curvature: Any) -> Floats:
    """Only evidence for a class counts, which is what a classifier stands for."""
    return np.asarray(np.maximum(slope, 0) ** 2 / (2 * (curvature + RIDGE)))
