"""Finds duplicate, conflicting and noisy cases, and how well the base solves each case from the others."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from kbshell.cases.reasoner import Reasoner, Reused
from kbshell.data.table import Floats, Ints
from kbshell.model import Value
from kbshell.progress import Monitor

SURE = 0.85  # the belief with which neighbours must outvote a case
FAR = 6  # how many times the median error an estimate must be off
FOLDS, MANY = 5, 5000  # beyond so many cases, the weights cannot take after single ones

Refit: TypeAlias = Callable[[Ints], Reasoner]  # on all the cases, with what it learns from some


class Suspect(NamedTuple):
    id: int
    solution: Value
    expected: Value | None


class Audit(NamedTuple):
    """Cases go by their ids. The scores are those of solving each checked case from all the others."""

    duplicates: list[list[int]]  # alike in all that has weight, and in their solution
    conflicts: list[list[int]]  # alike in all but their solution
    noisy: list[Suspect]
    checked: int
    accuracy: float | None
    mean_absolute_error: float | None
    unadapted: float | None  # the same score without the adaptation rules, if there are any


def audit(reasoner: Reasoner, refit: Refit | None, ids: list[int], count: int, monitor: Monitor) -> Audit:
    """Told to stop, it reports on the cases that it has come to, which are a random sample."""
    target, adapts = reasoner.target, not reasoner.knowledge.solution.is_input
    outcomes: list[Reused] = []
    plain: list[Reused] = []
    rows = np.random.default_rng(0).permutation(len(ids) if len(ids) > 1 else 0)
    for row, judge in _judges(rows, reasoner, refit):
        query, found = judge.retrieve_others(row, count)
        outcomes.append(judge.reuse(query, found))
        if adapts:
            plain.append(judge.reuse(query, found, adapt=False))
        monitor.progress("Solving each case from the others", len(outcomes), len(rows))
        if monitor.should_stop():
            break
    rows = rows[: len(outcomes)]
    truths = reasoner.solutions(rows)

    def errors(proposals: list[Reused]) -> Floats:
        pairs = zip((each.solution for each in proposals), truths)
        return np.array([abs(own - truth) if target.numeric else own != truth for own, truth in pairs], float)

    def score(proposals: list[Reused]) -> float | None:
        error = float(errors(proposals).mean()) if proposals else None
        return error if target.numeric or error is None else 1 - error

    missed = errors(outcomes)
    usual = np.median(missed) if outcomes else 0
    noisy = sorted(
        Suspect(ids[row], truth, each.solution)
        for row, truth, each, error in zip(rows, truths, outcomes, missed)
        if error
        and (
            error > FAR * max(usual, each.spread or 0)
            if target.numeric
            else max(each.beliefs.values()) >= SURE
        )
    )
    alike, same = _alike(reasoner, reasoner.compared), _alike(reasoner, [*reasoner.compared, target.name])
    conflicts = [[ids[row] for row in group] for group in alike if len(set(target.cells[group])) > 1]
    duplicates = [[ids[row] for row in group] for group in same]
    accuracy, error = (None, score(outcomes)) if target.numeric else (score(outcomes), None)
    return Audit(duplicates, conflicts, noisy, len(outcomes), accuracy, error, score(plain))


def _judges(rows: Ints, reasoner: Reasoner, refit: Refit | None) -> Iterator[tuple[int, Reasoner]]:
    """Each row, with a reasoner that learned its weights from other rows, or it would flatter itself."""
    for fold in np.array_split(rows, FOLDS):
        judge = (
            refit(np.setdiff1d(rows, fold)) if refit and (len(rows) <= MANY or reasoner.texts) else reasoner
        )
        yield from ((row, judge) for row in fold.tolist())


def _alike(reasoner: Reasoner, names: list[str]) -> list[Ints]:
    """The groups of rows that are equal in some attributes, gaps included."""
    keys = np.zeros(len(reasoner), int)
    for name in names:
        distinct, codes = np.unique(reasoner.columns[name].cells, return_inverse=True)
        keys = np.unique(keys * len(distinct) + codes, return_inverse=True)[1]
    repeated = np.flatnonzero(np.bincount(keys)[keys] > 1)
    order = repeated[keys[repeated].argsort(kind="stable")]
    groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(order) else []
    return sorted(groups, key=lambda group: group[0])
