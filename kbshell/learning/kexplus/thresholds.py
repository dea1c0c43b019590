"""Moves the thresholds of sharp rules from the edge of a bin to where the class really changes."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.learning.kexplus.covers import rows_of
from kbshell.learning.kexplus.fitting import Fit, Likelihood
from kbshell.learning.kexplus.grid import Candidate, Grid
from kbshell.learning.kexplus.scales import UNKNOWN, Intervals
from kbshell.learning.parts.rulebase import round_between

SHARP = 1.5  # log-odds; a smaller step is not worth placing exactly
WORTH = 3.0  # nats that a move must gain
REACH = 3  # bins that a cut may move
SLACK = 1.0  # nats that it may give up for a rounder number

Step = tuple[Candidate, float]  # the rest of a rule, and what it adds to a row as that rises across a cut


def sharpen(grid: Grid, likelihood: Likelihood, rules: Sequence[Candidate], fit: Fit) -> bool:
    """Move cuts that rules use, past a few that none does. Returns whether any moved."""
    moved, used = False, _steps(grid, rules, fit.weights)
    for (column, cut), steps in used.items():
        scale = grid.scales[column]
        assert isinstance(scale, Intervals)
        if max(abs(weight) for _, weight in steps) < SHARP:
            continue
        others = [place for other, place in used if other == column]
        low, high = (_farthest(scale.cuts, cut, way, others) for way in (-1, 1))
        rows = np.flatnonzero((scale.column.numbers > low) & (scale.column.numbers <= high))
        numbers = scale.column.numbers[rows]
        above = numbers > scale.cuts[cut]
        classes = sorted({rule.klass for rule, _ in steps})
        shifts = np.zeros((len(classes), len(rows)))
        for (premise, klass), weight in steps:
            shifts[classes.index(klass)] += weight * rows_of(grid.cover(premise), grid.rows)[rows]
        sides = np.where(above, -1, 1)
        losses = _losses(likelihood, fit, rows, np.array(classes), shifts * sides) * sides
        if (threshold := _better_threshold(numbers, losses, scale.cuts[cut])) is not None:
            lower, upper = (
                np.minimum(scale.cuts[:cut], threshold),
                np.maximum(scale.cuts[cut + 1 :], threshold),
            )
            grid.recut(column, replace(scale, cuts=np.r_[lower, threshold, upper]))
            moved = True
    return moved


def _farthest(cuts: Floats, cut: int, way: int, used: Container[int]) -> float:
    """How far down or up a cut may move."""
    for other in range(cut + way, cut + way * (REACH + 1), way):
        if not 0 <= other < len(cuts):
            return way * np.inf
        if other in used:
            break
    return float(cuts[other])


def _steps(grid: Grid, rules: Sequence[Candidate], weights: Floats) -> dict[tuple[int, int], list[Step]]:
    """What happens at each cut that a rule uses, by column and the number of the cut."""
    steps = defaultdict(list)
    for rule, weight in zip(rules, weights.tolist()):
        for column, mask in rule.premise:
            if grid.ordered[column] and mask != UNKNOWN:
                below, last = (mask & -mask).bit_length() - 3, mask.bit_length() - 2
                for cut, step in ((below, weight), (last, -weight)):
                    if 0 <= cut < grid.sizes[column] - 1:
                        steps[column, cut].append((rule.without((column, mask)), step))
    return steps


def _losses(likelihood: Likelihood, fit: Fit, rows: Ints, classes: Ints, shifts: Floats) -> Floats:
    """What each of some rows would lose if its scores for some classes were shifted."""
    total = np.maximum(1 + (fit.beliefs[np.ix_(classes, rows)] * np.expm1(shifts)).sum(axis=0), 1e-12)
    own = (shifts * (classes[:, None] == likelihood.labels[rows])).sum(axis=0)
    return np.asarray(likelihood.row_weights[rows] * (np.log(total) - own))


def _better_threshold(numbers: Floats, losses: Floats, now: float) -> float | None:
    """`losses` are what each row loses by being above the threshold and not below."""
    distinct, places = np.unique(numbers, return_inverse=True)
    gains = np.bincount(places, losses).cumsum()[:-1] - losses[numbers <= now].sum()
    if gains.max(initial=0) < WORTH:
        return None
    worse = np.flatnonzero(gains < gains.max() - SLACK)
    best = gains.argmax()
    low, high = worse[worse < best].max(initial=-1) + 1, worse[worse > best].min(initial=len(gains))
    return round_between(float(distinct[low]), float(distinct[high]))
