"""Compacts a population that learned from a table. Cases are noisy and have gaps, so rules get weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kbshell.data.table import Bools, Floats, Nominal
from kbshell.learning.evolution.compaction import Classifier, generalised
from kbshell.learning.evolution.conditions import Bits, Layout, matching
from kbshell.learning.kexplus.covers import as_words, cover_of
from kbshell.learning.kexplus.fitting import Design, Fit, Likelihood

RIDGE = 0.3
TEST_COST = 1.0  # in nats: what each test of a rule must add to the likelihood
RULE_COST = 1.5
TRIED = 5  # the most promising classifiers, which are generalised before one is chosen
MOST_ROWS = 5000


def weighed(
    layout: Layout, candidates: Bits, messages: Bits, target: Nominal, row_weights: Floats, most: int
) -> list[tuple[Classifier, float]]:
    """An empty rule for each class, then the classifiers that most raise the likelihood, with log-odds."""
    count = len(target.values)
    rows = np.random.default_rng(0).permutation(len(messages))[:MOST_ROWS]
    search = _Search(layout, candidates, messages[rows])
    likelihood = Likelihood(target.codes[rows], row_weights[rows], np.zeros((count, len(rows))))
    rules = [Classifier(layout.blank(1)[0], action) for action in range(count)]
    fit = likelihood.refit(search.design(rules), np.zeros(count))
    while len(rules) - count < most and (rule := search.best(likelihood, fit)):
        rules.append(rule)
        fit = likelihood.refit(search.design(rules), np.append(fit.weights, 0))
    weights = fit.weights.copy()
    weights[:count] -= weights[:count].min()
    return list(zip(rules, weights.tolist()))


class _Search:
    def __init__(self, layout: Layout, candidates: Bits, messages: Bits) -> None:
        self.layout, self.messages, self.candidates = layout, messages, np.unique(candidates, axis=0)
        covers = [self._rows(condition) for condition in self.candidates]
        self.covers = np.array(covers, np.float32).reshape(len(covers), len(messages))

    def design(self, rules: Sequence[Classifier]) -> Design:
        covers = as_words([cover_of(self._rows(rule.condition)) for rule in rules], len(self.messages))
        return Design(covers, np.array([rule.action for rule in rules]), np.full(len(rules), RIDGE))

    def best(self, likelihood: Likelihood, fit: Fit) -> Classifier | None:
        """The rule whose Newton step gains most, if it pays for itself."""
        slopes = likelihood.residuals(fit).astype(np.float32)
        curvatures = likelihood.curvatures(fit).astype(np.float32)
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
