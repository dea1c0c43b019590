"""Weighted clauses. Weights add in log-odds, so choosing and fitting them is sparse logistic regression."""

import math
from dataclasses import replace

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.ilp.clauses import Body
from kbshell.learning.ilp.modes import Language
from kbshell.learning.ilp.search import Search
from kbshell.learning.ilp.spelling import rule_of
from kbshell.learning.rulebase import weight_of
from kbshell.model import Conclusion, Prior, Relation, Statement, Variable

_RIDGE = 0.1
_NATS_A_LITERAL = 1.0
_MOST_CLAUSES = 30
_MOST_CELLS = 20_000_000


def weighted(search: Search, share: float | None) -> list[Statement]:
    """A prior, and the clauses that pay for themselves. `share` is the positives' where it will be used."""
    sample, language = search.sample, search.language
    covering, parts = search.covering, search.pool.parts()
    count = max(0, min(len(parts.costs), _MOST_CELLS // len(sample)))
    covers = np.column_stack([*covering.covers, parts.covers[:, :count]])
    costs = np.concatenate([covering.costs, parts.costs[:count] + 1])
    counts = np.where(sample.labels, *sample.weights)
    chosen, weights = _stepwise(
        sample.members(covers).astype(np.float32), costs, sample.labels, counts, language
    )
    if share is not None:
        weights[0] += math.log(
            share / (1 - share) * counts[~sample.labels].sum() / counts[sample.labels].sum()
        )
    anything = Relation(language.target.name, (Variable("_"),) * language.target.arity)
    statements: list[Statement] = [Prior(anything, weight_of(weights[0]))]
    for weight, at in sorted(zip(weights[1:].tolist(), chosen), reverse=True):
        body: Body = (
            covering.bodies[at] if at < len(covering.bodies) else parts.body(at - len(covering.bodies))
        )
        rule = rule_of(body, language)
        (head,) = rule.conclusions
        assert isinstance(head, Conclusion)
        statements.append(replace(rule, conclusions=(replace(head, weight=weight_of(weight)),), prolog=False))
    return statements


def _stepwise(
    truths: Floats, costs: Floats, labels: Floats, counts: Floats, language: Language
) -> tuple[list[int], Floats]:
    """Add the clause whose Newton step gains most beyond its cost, refit all, and drop any that stopped paying."""
    chosen: list[int] = []
    tried = np.zeros(len(costs), bool)

    def fit(rows: list[int]) -> tuple[Floats, Floats, Floats, float]:
        design = np.vstack([np.ones(len(labels)), truths[rows]])
        weights, beliefs, loss = _fit(design, labels, counts)
        return design, weights, beliefs, loss + _NATS_A_LITERAL * costs[rows].sum()

    design, weights, beliefs, length = fit(chosen)
    while len(costs) and len(chosen) < min(_MOST_CLAUSES, language.bias.max_clauses):
        curvature = counts * beliefs * (1 - beliefs)
        sums = truths @ np.vstack([counts * (labels - beliefs), design * curvature]).T.astype(np.float32)
        shared = np.linalg.solve(
            (design * curvature) @ design.T + _RIDGE * np.eye(len(design)), sums[:, 1:].T
        )
        own = np.maximum(
            sums[:, 1] - (sums[:, 1:] * shared.T).sum(axis=1), 0
        )  # what the others do not explain
        gains = np.where(tried, 0, sums[:, 0] ** 2 / (2 * (own + _RIDGE)) - _NATS_A_LITERAL * costs)
        if gains.max() <= 0 or (chosen and language.prover.monitor.should_stop()):
            break
        best = int(gains.argmax())
        tried[best] = True
        for rows in ([*chosen, best], *([each for each in (*chosen, best) if each != old] for old in chosen)):
            if (found := fit(rows))[3] < length:
                chosen, (design, weights, beliefs, length) = rows, found
    return chosen, weights


def _fit(design: Floats, labels: Floats, counts: Floats) -> tuple[Floats, Floats, float]:
    """Newton's method under a ridge: the weights, the beliefs and the loss."""
    weights, beliefs = np.zeros(len(design)), np.full(len(labels), 0.5)
    for _ in range(30):
        hessian = (design * (counts * beliefs * (1 - beliefs))) @ design.T + _RIDGE * np.eye(len(design))
        step = np.linalg.solve(hessian, design @ (counts * (labels - beliefs)) - _RIDGE * weights)
        weights += step / max(1, np.abs(step).max() / 3)
        beliefs = 1 / (1 + np.exp(-weights @ design))
        if np.abs(step).max() < 1e-2:
            break
    loss = counts @ np.logaddexp(0, np.where(labels, -1, 1) * (weights @ design))
    return weights, beliefs, float(loss + _RIDGE * weights @ weights / 2)
