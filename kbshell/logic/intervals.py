"""Sets of numbers as half-open intervals, and the round numbers that stand for them in examples."""

import math
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from decimal import Decimal

_ROUND_DIGITS = 10  # an end with more significant digits came from a division, and is shown rounded
_SHOWN_DIGITS = 3


class IntervalSet(tuple[float, ...]):
    """The sorted ends (a, b, c, d, …) of the set [a, b) + [c, d) + …

    An end that belongs to the other side is the next float: `x > 5` starts at `above(5)`.

    >>> IntervalSet((0, 10)) & ~IntervalSet((3, 4))
    (0, 3, 4, 10)
    """

    __slots__ = ()

    @classmethod
    def span(cls, start: float, stop: float) -> "IntervalSet":
        return cls((start, stop) if start < stop else ())

    @classmethod
    def union(cls, runs: Iterable[tuple[float, float]]) -> "IntervalSet":
        ends: list[float] = []
        for start, stop in sorted(runs):
            if ends and start <= ends[-1]:
                ends[-1] = max(ends[-1], stop)
            else:
                ends += start, stop
        return cls(ends)

    @classmethod
    def intersection(cls, sets: Iterable["IntervalSet"]) -> "IntervalSet":
        return ~cls.union(run for each in sets for run in (~each).runs())

    def runs(self) -> Iterator[tuple[float, float]]:
        ends = iter(self)
        return zip(ends, ends)

    def __and__(self, other: "IntervalSet") -> "IntervalSet":
        if len(self) == 2 == len(other):
            return IntervalSet.span(max(self[0], other[0]), min(self[1], other[1]))
        few, many = (self, other) if len(self) < len(other) else (other, self)
        ends: list[float] = []
        for start, stop in few.runs():
            first, last = bisect_right(many, start), bisect_left(many, stop)
            ends += (start,) * (first % 2) + many[first:last] + (stop,) * (last % 2)
        return IntervalSet(ends)

    def __or__(self, other: "IntervalSet") -> "IntervalSet":
        return IntervalSet.union([*self.runs(), *other.runs()])

    def __invert__(self) -> "IntervalSet":
        ends = self[1:] if self[:1] == (-math.inf,) else (-math.inf, *self)
        return IntervalSet(ends[:-1] if ends[-1:] == (math.inf,) else (*ends, math.inf))

    def holds(self, number: float) -> bool:
        return bisect_right(self, number) % 2 == 1

    def covers(self, other: "IntervalSet") -> bool:
        if len(self) == 2 == len(other):
            return self[0] <= other[0] and other[1] <= self[1]
        for start, stop in other.runs():
            at = bisect_right(self, start)
            if at % 2 == 0 or self[at] < stop:
                return False
        return True

    def meets(self, other: "IntervalSet") -> bool:
        if len(self) == 2 == len(other):
            return self[0] < other[1] and other[0] < self[1]
        few, many = (self, other) if len(self) < len(other) else (other, self)
        for start, stop in few.runs():
            at = bisect_right(many, start)
            if at % 2 or (at < len(many) and many[at] < stop):
                return True
        return False


# No number is as low as the one that stands for "unknown".
LOWEST = -sys.float_info.max
UNKNOWN, KNOWN = IntervalSet((-math.inf, LOWEST)), IntervalSet((LOWEST, math.inf))
ANYTHING = UNKNOWN | KNOWN
NO, YES = IntervalSet((0, 1)), IntervalSet((1, 2))


def above(number: float) -> float:
    return math.nextafter(number, math.inf)


def below(number: float) -> float:
    return math.nextafter(number, -math.inf)


def digits(number: float) -> int:
    """How many significant digits it takes to write a number."""
    return len(Decimal(repr(number)).normalize().as_tuple().digits)


def written_end(end: float) -> tuple[float, bool]:
    """The number that an end was written as, and whether it lies just below the end."""
    is_below = digits(below(end)) < digits(end)
    return below(end) if is_below else end, is_below


def nearest_in(start: float, stop: float, target: float, step: float = 0) -> float:
    """A round number of [start, stop) that is close to `target`. With a `step`, the ends are multiples of it.

    >>> nearest_in(above(50), 80, 0), nearest_in(0, 2.5, 9), nearest_in(100 / 3, 50, 0)
    (51.0, 2.4, 33.4)
    """
    if start <= target < stop:
        return target
    rising = target < start
    if step:
        return start if rising else round(stop - step, 9)
    edge, is_below = written_end(start if rising else stop)
    exact, is_round = Decimal(repr(edge)).normalize(), digits(edge) <= _ROUND_DIGITS
    if is_round and rising != is_below:
        return edge
    coarsest = int(exact.as_tuple().exponent) if is_round else exact.adjusted() + 1 - _SHOWN_DIGITS
    for power in range(min(coarsest, 0), min(coarsest, 0) - 17, -1):
        units = exact.scaleb(-power)
        number = float(Decimal(math.floor(units) + 1 if rising else math.ceil(units) - 1).scaleb(power))
        if start <= number < stop:
            return number
    return start if rising else below(stop)
