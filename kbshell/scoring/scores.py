"""How good predictions are.

`labels` and `decisions` hold class codes, and a decision of -1 is none. `beliefs` has a column a class.
The curves are for one class against the rest: `positive` marks its rows, and `belief` is its column.
With `weights`, a count of rows is the sum of theirs.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Ints

CLIP = 1e-15  # a belief of 0 counts as this, so that log losses and log-odds stay finite


class ClassScore(NamedTuple):
    """A share of no rows is None."""

    rows: float
    precision: float | None
    recall: float | None
    f1: float | None
    auc: float | None


class Roc(NamedTuple):
    """The shares of negative and of positive rows that are believed at least as much as each threshold."""

    false_positive_rate: Floats
    true_positive_rate: Floats
    thresholds: Floats


class Bin(NamedTuple):
    """The rows with beliefs from `low` to `high`: their mean belief, and how often it came true."""

    low: float
    high: float
    rows: float
    belief: float
    observed: float


class Lift(NamedTuple):
    """A decile of belief, which ends the `top` share of the rows. These hold `caught` of the positives."""

    top: float
    rows: float
    observed: float
    lift: float  # its rate of positive rows over that of all rows
    caught: float


class Cutoff(NamedTuple):
    """What comes of flagging the rows that are believed more than `cutoff`."""

    cutoff: float
    flagged: float
    caught: float
    missed: float
    false_alarms: float
    precision: float | None
    recall: float | None
    accuracy: float


def part(weights: Floats | None, rows: Bools | Ints) -> Floats | None:
    """The weights of some rows."""
    return None if weights is None else weights[rows]


def count(rows: Bools, weights: Floats | None = None) -> float:
    return int(rows.sum()) if weights is None else float(weights[rows].sum())


def average(cells: Bools | Floats, weights: Floats | None = None) -> float:
    return float(np.average(cells, weights=weights))


def variance(numbers: Bools | Floats, weights: Floats | None = None) -> float:
    return average((numbers - average(numbers, weights)) ** 2, weights)


def quantiles(numbers: Floats, shares: Floats, weights: Floats | None = None) -> Floats:
    """For each share, the least number at or below which that share of the rows lies."""
    order = np.argsort(numbers)
    ends = np.arange(1, len(order) + 1) if weights is None else weights[order].cumsum()
    return np.asarray(numbers[order[ends.searchsorted(shares * ends[-1] * (1 - 1e-12))]])


def accuracy(labels: Ints, decisions: Ints, weights: Floats | None = None) -> float:
    """The share of rows decided rightly. One with no decision counts as wrong."""
    return float(np.average(labels == decisions, weights=weights))


def baseline(labels: Ints, weights: Floats | None = None) -> float:
    """The accuracy of always naming the commonest class."""
    sizes = np.bincount(labels, weights)
    return float(sizes.max() / sizes.sum())


def probabilities(beliefs: Floats) -> Floats:
    """Beliefs scaled to sum to 1 in each row, which those of logical rules need not do."""
    clipped = np.maximum(beliefs, CLIP)
    return np.asarray(clipped / clipped.sum(axis=1, keepdims=True))


def log_losses(labels: Ints, beliefs: Floats) -> Floats:
    """For each row, minus the natural logarithm of the probability of its class."""
    return -np.log(probabilities(beliefs)[np.arange(len(labels)), labels])


def log_loss(labels: Ints, beliefs: Floats, weights: Floats | None = None) -> float:
    return float(np.average(log_losses(labels, beliefs), weights=weights))


def confusion(labels: Ints, decisions: Ints, classes: int, weights: Floats | None = None) -> Ints | Floats:
    """Counts by true class (rows) and decision (columns). An extra, last column counts no decision."""
    cells = labels.astype(np.int64) * (classes + 1) + np.where(decisions < 0, classes, decisions)
    return np.bincount(cells, weights, minlength=classes * (classes + 1)).reshape(classes, classes + 1)


def per_class(
    labels: Ints, decisions: Ints, beliefs: Floats, classes: int = 0, weights: Floats | None = None
) -> list[ClassScore]:
    """Further `classes` than `beliefs` has columns are unknown to the model, and take no part in any AUC."""
    counts, known = (
        confusion(labels, decisions, classes or beliefs.shape[1], weights),
        labels < beliefs.shape[1],
    )
    figures = zip(counts.diagonal().tolist(), counts.sum(axis=1).tolist(), counts.sum(axis=0).tolist())
    return [
        ClassScore(
            rows,
            _share(right, named),
            _share(right, rows),
            _share(2 * right, rows + named),
            auc(labels[known] == code, beliefs[known, code], part(weights, known))
            if code < beliefs.shape[1]
            else None,
        )
        for code, (right, rows, named) in enumerate(figures)
    ]


def roc(positive: Bools, belief: Floats, weights: Floats | None = None) -> Roc:
    """The curve from (0, 0) to (1, 1), with a point for each distinct belief."""
    levels, *sides = by_belief(positive, belief, weights)
    true, false = (np.append(0, side[::-1].cumsum()) / (side.sum() or 1) for side in sides)
    return Roc(false, true, np.append(np.inf, levels[::-1]))


def by_belief(positive: Bools, belief: Floats, weights: Floats | None) -> tuple[Floats, Floats, Floats]:
    """The distinct beliefs in order, and how many positive and negative rows have each."""
    levels, places = np.unique(belief, return_inverse=True)
    weights = np.ones(len(belief)) if weights is None else weights
    positives, negatives = (
        np.bincount(places, weights * side).astype(float) for side in (positive, ~positive)
    )
    return levels, positives, negatives


def auc(positive: Bools, belief: Floats, weights: Floats | None = None) -> float | None:
    """The chance that a positive row is believed more than a negative one. None unless there are both."""
    if positive.all() or not positive.any():
        return None
    _, positives, negatives = by_belief(positive, belief, weights)
    below = negatives.cumsum() - negatives / 2  # a tie counts half
    return float(positives @ below / (positives.sum() * negatives.sum()))


def mean_auc(classes: Iterable[ClassScore]) -> float | None:
    """The plain mean over the classes that have an AUC."""
    areas = [score.auc for score in classes if score.auc is not None]
    return sum(areas) / len(areas) if areas else None


def calibration(positive: Bools, belief: Floats, bins: int = 10, weights: Floats | None = None) -> list[Bin]:
    """Bins of belief with equally many rows, as far as equal beliefs, which stay together, allow."""
    ordered = np.sort(belief)
    tops = np.unique([*quantiles(belief, np.arange(1, bins) / bins, weights), ordered[-1]])
    lows = ordered[np.append(0, np.searchsorted(ordered, tops[:-1], "right"))]
    places = np.searchsorted(tops, belief)
    rows, scale = np.bincount(places, weights), 1 if weights is None else weights
    believed, true = (np.bincount(places, each * scale) for each in (belief, positive))
    return [*map(Bin, *(each.tolist() for each in (lows, tops, rows, believed / rows, true / rows)))]


def lift(positive: Bools, belief: Floats, weights: Floats | None = None) -> list[Lift]:
    """The deciles of belief, the highest first."""
    bins, rate = calibration(positive, belief, weights=weights)[::-1], average(positive, weights)
    rows = np.cumsum([each.rows for each in bins]) / sum(each.rows for each in bins)
    caught = np.cumsum([each.rows * each.observed for each in bins]) / count(positive, weights)
    return [
        Lift(float(top), each.rows, each.observed, each.observed / rate, float(found))
        for each, top, found in zip(bins, rows, caught)
    ]


def calibration_error(bins: Iterable[Bin]) -> float:
    """The mean distance over all rows between belief and outcome, taken bin by bin."""
    rows, gaps = zip(*((each.rows, abs(each.belief - each.observed)) for each in bins))
    return float(np.average(gaps, weights=rows))


def cutoffs(
    positive: Bools, belief: Floats, levels: Iterable[float], weights: Floats | None = None
) -> list[Cutoff]:
    """The trade-off between missed rows and false alarms at each level."""
    found, positives = [], count(positive, weights)
    for level in levels:
        flags = belief > level + 1e-9  # as in the engine, a tie is not above
        flagged, caught, missed, false_alarms = (
            count(rows, weights) for rows in (flags, flags & positive, ~flags & positive, flags & ~positive)
        )
        shares = _share(caught, flagged), _share(caught, positives), average(flags == positive, weights)
        found.append(Cutoff(level, flagged, caught, missed, false_alarms, *shares))
    return found


def _share(some: float, whole: float) -> float | None:
    return some / whole if whole else None
