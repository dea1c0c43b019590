"""The exact nearest cases, by a scan that drops a case as soon as it cannot win."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from kbshell.data.table import Bools, Floats, Ints, Rows

EVERY = slice(None)
_STRIDE = 64  # the sample that promising cases are judged against
_FEW = 2000  # cases, among which dropping some costs more than it saves


class Probe(Protocol):
    """One attribute of a query, held against the cases."""

    @property
    def reach(self) -> float:
        """About how far it sets cases apart."""

    def distances(self, rows: Rows) -> Floats:
        """A new array of what it adds to the distance of each of some cases. None is negative."""


class NumberProbe(NamedTuple):
    numbers: Floats
    number: float
    span: float  # the difference at which nothing is alike any more
    weight: float

    @property
    def reach(self) -> float:
        return self.weight / 3

    def distances(self, rows: Rows) -> Floats:
        distances = self.numbers[rows] - self.number
        np.abs(distances, out=distances)
        distances *= self.weight / self.span
        return np.fmin(distances, self.weight, out=distances)  # a gap is NaN, and becomes the whole weight


class ValueProbe(NamedTuple):
    codes: Ints
    by_code: Floats  # the last is for a gap
    reach: float

    def distances(self, rows: Rows) -> Floats:
        return self.by_code.take(self.codes[rows])

    def steps(self, unit: float) -> NDArray[np.uint8]:
        """Every case's distance in whole units, rounded down."""
        steps = (self.by_code / unit).astype(np.uint8)
        if np.count_nonzero(steps < steps[-1]) == 1 and steps.min() == 0:  # comparing beats looking up
            return np.asarray((self.codes != steps.argmin()).view(np.uint8) * steps[-1])
        return steps.take(self.codes)


def nearest(
    probes: Sequence[Probe], size: int, count: int, barred: Bools | None = None, ties: bool = False
) -> tuple[Ints, Floats]:
    """The rows of the `count` nearest of `size` cases, and their distances. Of equals, the later wins.

    With `ties`, if all of those are equally near, the others as near follow: all, or an even sample.
    """
    probes = sorted(probes, key=lambda probe: -probe.reach)
    if size > max(_FEW, 2 * _STRIDE * count):
        rows, bound = _contenders(probes, size, count, barred)
    else:
        rows, bound = np.arange(size) if barred is None else np.flatnonzero(~barred), np.inf
    distances = np.zeros(len(rows))
    for probe in probes:
        distances += probe.distances(EVERY if len(rows) == size else rows)
        if len(rows) > _FEW:
            kept = np.flatnonzero(distances < bound)
            rows, distances = rows[kept], distances[kept]
    distances = distances.round(10)  # so that the order of adding breaks no tie
    close = np.flatnonzero(distances <= _smallest(distances, count))[::-1]
    if ties and len(close) > count > 1 and not np.ptp(distances[close]):
        best = np.concatenate([close[:count], close[count :: len(close) // _FEW + 1]])
    else:
        best = close[distances[close].argsort(kind="stable")[:count]]
    return rows[best], distances[best]


def _contenders(probes: Sequence[Probe], size: int, count: int, barred: Bools | None) -> tuple[Ints, float]:
    """The cases that the weightiest probes leave a chance, and a distance that the nearest stay below."""
    reaches = np.cumsum([0, *(probe.reach for probe in probes)])
    least, unit = _least(probes[: np.searchsorted(reaches, 0.65 * reaches[-1])], size)
    least = least if barred is None else np.where(barred, np.inf, least)
    par = _smallest(least[::_STRIDE].astype(float), count)
    ahead = np.flatnonzero(least < par + 1e-12)[: 4 * _STRIDE * count]
    bound = _smallest(_added(np.zeros(len(ahead)), probes, ahead), count) + 1e-9
    return np.flatnonzero(least < bound / unit), bound


def _least(probes: Sequence[Probe], size: int) -> tuple[NDArray[Any], float]:
    """What each case's distance is at least, and the unit. Where it can, it spends a byte on a case."""
    tabled = [each for each in probes if isinstance(each, ValueProbe)]
    others = [each for each in probes if not isinstance(each, ValueProbe)]
    unit, steps = sum(each.by_code[-1] for each in tabled) / 255, np.zeros(size, np.uint8)
    for each in tabled:
        steps += each.steps(unit)
    return (
        (_added(np.multiply(steps, unit, dtype=float), others, EVERY), 1)
        if others or not tabled
        else (steps, unit)
    )


def _added(distances: Floats, probes: Sequence[Probe], rows: Rows) -> Floats:
    for probe in probes:
        distances += probe.distances(rows)
    return distances


def _smallest(distances: Floats, rank: int) -> float:
    return float(np.partition(distances, rank - 1)[rank - 1]) if len(distances) >= rank else np.inf
