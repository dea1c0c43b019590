"""95% confidence intervals for the figures of an evaluation.

Weights say how much a row counts in a figure. However large they are, they add no evidence.
"""

import math
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.scoring.scores import average, by_belief, part, variance

Z = 1.959964


class Confidence(NamedTuple):
    """A figure, and the ends of its 95% confidence interval."""

    estimate: float
    low: float
    high: float

    @classmethod
    def around(
        cls, estimate: float, error: float, least: float = -math.inf, most: float = math.inf
    ) -> "Confidence":
        """From a standard error."""
        return cls(estimate, max(estimate - Z * error, least), min(estimate + Z * error, most))


def effective_rows(rows: int, weights: Floats | None) -> float:
    """How many rows of equal weight would give as sure a mean (Kish, 1965)."""
    return rows if weights is None or not rows else float(weights.sum() ** 2 / (weights @ weights))


def share(hits: Bools, weights: Floats | None = None) -> Confidence | None:
    """The share of true cases, with Wilson's interval. None if there are no cases.

    >>> [round(end, 3) for end in share(np.arange(10) < 8)]
    [0.8, 0.49, 0.943]
    """
    if not len(hits):
        return None
    rate, rows = average(hits, weights), effective_rows(len(hits), weights)
    low, high = wilson_interval(np.asarray(rate * rows), np.asarray(rows))
    return Confidence(rate, max(float(low), 0), min(float(high), 1))


def wilson_interval(successes: Floats | Ints, trials: Floats | Ints, z: float = Z) -> tuple[Floats, Floats]:
    """The ends of Wilson's interval for each share. With no trials they are 0 and 1."""
    width = z * np.sqrt(successes * (trials - successes) / np.maximum(trials, 1) + z * z / 4)
    middle, whole = successes + z * z / 2, trials + z * z
    return (middle - width) / whole, (middle + width) / whole


def mean(numbers: Floats, least: float = -math.inf, weights: Floats | None = None) -> Confidence | None:
    """None if there are too few numbers to show their spread."""
    if len(numbers) < 2:
        return None
    return Confidence.around(average(numbers, weights), standard_error(numbers, weights), least)


def standard_error(numbers: Floats, weights: Floats | None = None) -> float:
    """That of the mean."""
    if (rows := effective_rows(len(numbers), weights)) <= 1:
        return math.inf
    spread = variance(numbers, weights)
    if weights is not None:  # where the heavy rows vary most, even the effective size promises too much
        spread = max(spread, average((numbers - average(numbers, weights)) ** 2, weights**2))
    return math.sqrt(spread / (rows - 1))


def auc_influence(positive: Bools, belief: Floats, weights: Floats | None = None) -> Floats:
    """Each row's part in the error of an AUC (DeLong's placements). The AUC's error is that of their mean."""
    influence = np.empty(len(belief))
    levels, positives, negatives = by_belief(positive, belief, weights)
    for side, others, sign in ((positive, negatives, 1), (~positive, positives, -1)):
        placements = ((others.cumsum() - others / 2) / others.sum())[levels.searchsorted(belief[side])]
        middle = average(placements, part(weights, side))
        influence[side] = sign * (placements - middle) / average(side, weights)
    return influence


def ratio(
    hits: Bools, reference: Bools, weights: tuple[Floats | None, Floats | None] = (None, None)
) -> Confidence | None:
    """One share over another, with Katz's interval. None where the second is 0."""
    if not len(hits) or not reference.any():
        return None
    sides = [
        (average(each, own), effective_rows(len(each), own)) for each, own in zip((hits, reference), weights)
    ]
    estimate = sides[0][0] / sides[1][0]
    counts = [(rate * rows or 0.5, rows) for rate, rows in sides]  # half a case for none
    centre = (counts[0][0] / counts[0][1]) / (counts[1][0] / counts[1][1])
    factor = math.exp(Z * math.sqrt(max(sum(1 / some - 1 / whole for some, whole in counts), 0)))
    return Confidence(estimate, min(centre / factor, estimate), centre * factor)
