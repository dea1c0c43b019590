"""Finds where a changing input takes computed numbers across their thresholds, by numerical search."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from kbshell.data.table import Floats
from kbshell.logic.intervals import above, below, digits

_ROUNDS = 24
_LADDER = [sign * lead * 10.0**power for power in range(-2, 11) for lead in (1, 3) for sign in (-1, 1)]


def crossings(
    compute: Callable[[Floats], Floats],
    thresholds: Sequence[Sequence[float]],
    cuts: Iterable[float],
    near: float,
    bounds: tuple[float, float],
    step: float = 0,
    most: int = 100,
) -> list[float]:
    """The ends, as those of IntervalSet, of the stretches in which no computed number passes a threshold.

    `compute` gives a row for each number and a column for each value of the input. The search starts
    from a ladder of values and from the `cuts` that are known. It subdivides where a number passes a
    threshold or turns back, in each round the `most` such places that are nearest to `near`.

    >>> crossings(lambda x: np.abs(x - 1200)[None], [[above(50)]], [], 0, (0, math.inf))[0]
    1150.0
    """
    rungs = [0, near, *bounds, *_LADDER, *(near + rung for rung in _LADDER)]
    rungs = [round(round(rung / step) * step if step else rung, 9) for rung in rungs if math.isfinite(rung)]
    fresh = np.unique(
        [*rungs, *(each for cut in cuts for each in (round(cut - step, 9) if step else below(cut), cut))]
    )
    fresh = fresh[(bounds[0] <= fresh) & (fresh <= bounds[1])]
    points, numbers = np.zeros(0), np.zeros((len(thresholds), 0))
    for _ in range(_ROUNDS):
        points, numbers = np.concatenate([points, fresh]), np.hstack([numbers, compute(fresh)])
        order = points.argsort()
        points, numbers = points[order], numbers[:, order]
        sides = np.array([np.searchsorted(own, row, "right") for own, row in zip(thresholds, numbers)])
        crossed = (np.diff(np.where(np.isnan(numbers), -1, sides)) != 0).any(axis=0)
        sizes = np.abs(points[1:])
        finest = np.maximum(np.clip(sizes * 1e-7, 1e-10, 1e-5), np.maximum(sizes * 1e-13, step * 1.5))
        places = np.flatnonzero((crossed | _beside_a_turn(numbers)) & (np.diff(points) > finest))
        nearest = places[np.abs(points[places] - near).argsort()[:most]]
        fresh = np.array([each for at in nearest for each in _between(points[at], points[at + 1], step)])
        if not len(fresh):
            break
    pairs = zip(points[:-1][crossed].tolist(), points[1:][crossed].tolist())
    return [right if step else _end_between(left, right) for left, right in pairs]


def _end_between(left: float, right: float) -> float:
    """Of two close numbers, a much shorter one is the threshold itself. Else that has no short spelling."""
    if digits(left) < digits(right) - 1:
        return above(left)
    return right if digits(right) < digits(left) - 1 or above(left) == right else right - (right - left) / 3


def _beside_a_turn(numbers: Floats) -> np.ndarray:
    """Between which neighbours a number may peak or dip unseen."""
    slopes = np.sign(np.diff(numbers))
    turns = (slopes[:, 1:] * slopes[:, :-1] < 0).any(axis=0)
    beside = np.append(turns, False) | np.append(False, turns)
    level = (slopes[:, 2:] * slopes[:, :-2] < 0) & (slopes[:, 1:-1] == 0)
    beside[1:-1] |= level.any(axis=0)
    return np.asarray(beside[: slopes.shape[1]])


def _between(low: float, high: float, step: float) -> list[float]:
    """Round numbers between two others, from 2 to 20 of them."""
    power = math.floor(math.log10(max((high - low) / 2, step) * 1.001))
    multiples = range(math.floor(low / 10.0**power), math.ceil(high / 10.0**power))
    return [each for multiple in multiples if low < (each := float(f"{multiple}e{power}")) < high]
