"""95% confidence intervals for the figures of an evaluation."""

import math
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Ints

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


def share(hits: Bools) -> Confidence | None:
    """The share of true cases, with Wilson's interval. None if there are no cases.

    >>> [round(end, 3) for end in share(np.arange(10) < 8)]
    [0.8, 0.49, 0.943]
    """
    if not len(hits):
        return None
    low, high = wilson_interval(np.asarray(hits.sum()), np.asarray(len(hits)))
    return Confidence(float(hits.mean()), max(float(low), 0), min(float(high), 1))


def wilson_interval(successes: Floats | Ints, trials: Ints, z: float = Z) -> tuple[Floats, Floats]:
    """The ends of Wilson's interval for each share. With no trials they are 0 and 1."""
    width = z * np.sqrt(successes * (trials - successes) / np.maximum(trials, 1) + z * z / 4)
    middle, whole = successes + z * z / 2, trials + z * z
    return (middle - width) / whole, (middle + width) / whole


def mean(numbers: Floats, least: float = -math.inf) -> Confidence | None:
    """None if there are too few numbers to show their spread."""
    if len(numbers) < 2:
        return None
    return Confidence.around(float(numbers.mean()), standard_error(numbers), least)


def standard_error(numbers: Floats) -> float:
    return float(numbers.std(ddof=1) / math.sqrt(len(numbers))) if len(numbers) > 1 else math.inf


def auc_influence(positive: Bools, belief: Floats) -> Floats:
    """Each row's part in the error of an AUC (DeLong's placements). The AUC's error is that of their mean."""
    influence = np.empty(len(belief))
    for side, sign in ((positive, 1), (~positive, -1)):
        others = np.sort(belief[~side])
        below = np.searchsorted(others, belief[side], "left") + np.searchsorted(others, belief[side], "right")
        placements = below / 2 / len(others)
        influence[side] = sign * (placements - placements.mean()) / side.mean()
    return influence


def ratio(hits: Bools, reference: Bools) -> Confidence | None:
    """One share over another, with Katz's interval. None where the second is 0."""
    if not len(hits) or not reference.any():
        return None
    estimate = float(hits.mean() / reference.mean())
    counts = [(max(int(each.sum()), 0.5), len(each)) for each in (hits, reference)]  # half a case for none
    centre = (counts[0][0] / counts[0][1]) / (counts[1][0] / counts[1][1])
    factor = math.exp(Z * math.sqrt(sum(1 / part - 1 / whole for part, whole in counts)))
    return Confidence(estimate, min(centre / factor, estimate), centre * factor)
