"""The exact nearest cases, by a scan that drops a case as soon as it cannot win."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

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


def nearest(
    probes: Sequence[Probe], size: int, count: int, barred: Bools | None = None, ties: bool = False
) -> tuple[Ints, Floats]:
    """The rows of the `count` nearest of `size` cases, and their distances. Of equals, the later wins.

    With `ties`, if all of those are equally near, the others as near follow: all, or an even sample.
    """
    probes = sorted(probes, key=lambda probe: -probe.reach)
    reaches = np.cumsum([0, *(probe.reach for probe in probes)])
    large = size > max(_FEW, 2 * _STRIDE * count)
    first = int(np.searchsorted(reaches, 0.65 * reaches[-1])) if large else len(probes)
    distances = _added(
        np.zeros(size) if barred is None else np.where(barred, np.inf, 0), probes[:first], EVERY
    )
    bound = _bound(distances, probes[first:], count) if large else np.inf
    rows = np.flatnonzero(distances < bound)
    distances = distances[rows]
    for probe in probes[first:]:
        distances += probe.distances(rows)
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


def _bound(partial: Floats, rest: Sequence[Probe], count: int) -> float:
    """A distance that the nearest stay below: that of the best among the cases which are ahead so far."""
    ahead = np.flatnonzero(partial <= _smallest(partial[::_STRIDE], count))[: 4 * _STRIDE * count]
    return _smallest(_added(partial[ahead], rest, ahead), count) + 1e-9


def _added(distances: Floats, probes: Sequence[Probe], rows: Rows) -> Floats:
    for probe in probes:
        distances += probe.distances(rows)
    return distances


def _smallest(distances: Floats, rank: int) -> float:
    return float(np.partition(distances, rank - 1)[rank - 1]) if len(distances) >= rank else np.inf
