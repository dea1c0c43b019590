"""Weighted clauses. Weights add in log-odds, so choosing and fitting them is sparse logistic regression."""

import math
from dataclasses import replace
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.engine.relations import Bindings
from kbshell.errors import option
from kbshell.learning.ilp.clauses import Body, column
from kbshell.learning.ilp.modes import Language
from kbshell.learning.ilp.search import Search
from kbshell.learning.ilp.selection import FEW, Selection, cost_of_error
from kbshell.learning.ilp.spelling import rule_of
from kbshell.learning.parts.rulebase import weight_of
from kbshell.model import Conclusion, Prior, Relation, Statement, Variable

_NOISY = 0.03  # the share of errors above which weights are considered
_FOLDS = 5
_CLEARLY = 0.005  # of accuracy; exact clauses are easier to read, so they keep a tie
_RIDGE = 0.1
_NATS_A_LITERAL = 1.0
_MOST_CLAUSES = 30
_MOST_CELLS = 20_000_000
_TRIED = 8
_RANDOM_TUPLES = 5_000
_LEAST_SHARE = 0.02  # below this, the estimate is mostly chance


class Weighting(NamedTuple):
    """`design` has a row of ones for the prior, and a row of truths for each clause."""

    design: Floats
    weights: Floats
    beliefs: Floats
    loss: float


def weighted(search: Search, share: float | None, random: np.random.Generator) -> list[Statement]:
    """A prior, and the clauses that pay for themselves. `share` is that of positives where it is used."""
    sample, language = search.sample, search.language
    covering, parts = search.covering, search.pool.parts()
    truths, costs = _candidates(search)
    counts = np.where(sample.labels, *sample.weights)
    chosen, fit = _stepwise(truths, costs, sample.labels, counts, language)
    known = len(covering.bodies)
    bodies = [covering.bodies[at] if at < known else parts.body(at - known) for at in chosen]
    given = float(np.average(sample.labels, weights=counts))
    share = share or _share_of_all(bodies, fit, given, search, random)
    prior = fit.weights[0] + math.log(share / (1 - share) * (1 - given) / given)
    anything = Relation(language.target.name, (Variable("_"),) * language.target.arity)
    statements: list[Statement] = [Prior(anything, weight_of(prior))]
    for weight, body in sorted(zip(fit.weights[1:].tolist(), bodies), reverse=True):
        rule = rule_of(body, language)
        (head,) = rule.conclusions
        assert isinstance(head, Conclusion)
        statements.append(replace(rule, conclusions=(replace(head, weight=weight_of(weight)),), prolog=False))
    return statements


def _candidates(search: Search) -> tuple[Floats, Floats]:
    """A row of truths for each clause that the search found, and then for each part, with their costs."""
    sample, covering, parts = search.sample, search.covering, search.pool.parts()
    count = min(len(parts.costs), _MOST_CELLS // len(sample))
    truths = sample.members(np.column_stack([*covering.covers, parts.covers[:, :count]]))
    return truths.astype(np.float32), np.concatenate([covering.costs, parts.costs[:count] + 1])


def rather_weighted(search: Search, random: np.random.Generator) -> tuple[float, float] | None:
    """The accuracies of weighted and of exact clauses, if the examples are noisy and the weighted ones win.

    Each fold chooses among the clauses that the search found on all the examples, which flatters both alike.
    """
    sample, language, covering = search.sample, search.language, search.covering
    counts = np.where(sample.labels, *sample.weights)
    is_recursive = any(body[-1].name == language.target.name for body in search.best.bodies)
    is_noisy = search.best.errors > _NOISY * counts.sum() and min(sample.positives, sample.negatives) >= FEW
    if is_recursive or not is_noisy or not covering.covers:
        return None
    truths, costs = _candidates(search)
    covers, folds = np.array(covering.covers).T, random.permutation(len(sample)) % _FOLDS
    right = np.zeros(2)
    for held in (folds == fold for fold in range(_FOLDS)):
        seen = covers & sample.cover(~held)[:, None]
        exact = Selection(
            seen, costs[: seen.shape[1]], sample, cost_of_error(sample), language.bias.max_clauses
        ).best()
        _, fit = _stepwise(truths, costs, sample.labels, counts * ~held, language)
        right += [
            counts[held] @ (each == sample.labels)[held]
            for each in (fit.beliefs > 0.5, truths[exact].any(axis=0))
        ]
    ours, theirs = (right / counts.sum()).tolist()
    return (ours, theirs) if ours > theirs + _CLEARLY else None


def _share_of_all(
    bodies: list[Body], fit: Weighting, given: float, search: Search, random: np.random.Generator
) -> float:
    """The share of positives among all tuples, if the examples of a relation plainly overstate it.

    The mean belief in random tuples lies between that in negatives and that in positives, and says how far.
    """
    language, labels = search.language, search.sample.labels
    wrong, right = fit.beliefs[~labels].mean(), fit.beliefs[labels].mean()
    if language.target.arity < 2 or right - wrong < 0.25 or not all(slot.akin for slot in language.head):
        return given
    domains = (language.inferred.domain(slot.values) for slot in language.head)
    table = Bindings({column(at): random.choice(each, _RANDOM_TUPLES) for at, each in enumerate(domains)})
    design = np.array([np.ones(table.size), *(language.prover.holds(table, body) for body in bodies)])
    share = max((_logistic(fit.weights @ design).mean() - wrong) / (right - wrong), _LEAST_SHARE)
    if share > given / 3:
        return given
    language.prover.monitor.note(
        f"About {share:.0%} of all tuples seem to be positive, against {given:.0%} of the examples. "
        f"The prior is for all tuples; set another with {option('prior')}."
    )
    return float(share)


def _stepwise(
    truths: Floats, costs: Floats, labels: Bools, counts: Floats, language: Language
) -> tuple[list[int], Weighting]:
    """Refit with the clauses whose Newton step gains most, keep the best, and try without each other."""

    def fitted(rows: list[int]) -> tuple[float, list[int], Weighting]:
        fit = _fit(np.vstack([np.ones(len(labels)), truths[rows]]), labels, counts)
        return fit.loss + _NATS_A_LITERAL * costs[rows].sum(), rows, fit

    length, chosen, fit = fitted([])
    while len(chosen) < min(_MOST_CLAUSES, language.bias.max_clauses, len(costs)):
        gains = _gains(truths, fit, labels, counts) - _NATS_A_LITERAL * costs / 2
        tried = (fitted([*chosen, at]) for at in np.argsort(-gains, kind="stable")[:_TRIED].tolist())
        best = min(tried, key=itemgetter(0))
        if best[0] >= length or (chosen and language.prover.monitor.should_stop()):
            break
        fewer = [fitted([each for each in best[1] if each != old]) for old in chosen]
        length, chosen, fit = min([best, *fewer], key=itemgetter(0))
    return chosen, fit


def _gains(truths: Floats, fit: Weighting, labels: Bools, counts: Floats) -> Floats:
    """What one Newton step on each further clause would take off the loss."""
    weighed = fit.design * counts * fit.beliefs * (1 - fit.beliefs)
    sums = truths @ np.vstack([counts * (labels - fit.beliefs), weighed]).T.astype(np.float32)
    shared = np.linalg.solve(weighed @ fit.design.T + _RIDGE * np.eye(len(weighed)), sums[:, 1:].T)
    own = np.maximum(sums[:, 1] - (sums[:, 1:] * shared.T).sum(axis=1), 0)  # what the others do not explain
    return np.asarray(sums[:, 0] ** 2 / (2 * (own + _RIDGE)))


def _logistic(log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-log_odds)))


def _fit(design: Floats, labels: Bools, counts: Floats) -> Weighting:
    """Newton's method under a ridge."""
    weights, beliefs = np.zeros(len(design)), np.full(len(labels), 0.5)
    for _ in range(30):
        hessian = (design * (counts * beliefs * (1 - beliefs))) @ design.T + _RIDGE * np.eye(len(design))
        step = np.linalg.solve(hessian, design @ (counts * (labels - beliefs)) - _RIDGE * weights)
        weights += step / max(1, np.abs(step).max() / 3)
        beliefs = _logistic(weights @ design)
        if np.abs(step).max() < 1e-2:
            break
    loss = counts @ np.logaddexp(0, np.where(labels, -1, 1) * (weights @ design))
    return Weighting(design, weights, beliefs, float(loss + _RIDGE * weights @ weights / 2))
