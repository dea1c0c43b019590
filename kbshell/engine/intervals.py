"""Arithmetic and logic on numbers known only to lie between two ends. Both are NaN if there may be no number.

The formulas are elementwise, so an end may be a constant, an array or a formula in SQL.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from kbshell.engine.arithmetic import BINARY, UNARY

_RISING = frozenset({"sqrt", "exp", "log", "floor", "ceiling", "round", "+", "min", "max", "add_days"})


class Interval(NamedTuple):
    low: Any
    high: Any


def point(number: Any) -> Interval:
    return Interval(number, number)


def distinct_ends(interval: Interval) -> tuple[Any, ...]:
    """One end for a point, so that nothing is worked out twice."""
    return interval[:1] if interval.low is interval.high else interval


def hull(numbers: Sequence[Any]) -> Interval:
    return Interval(reduce(np.minimum, numbers), reduce(np.maximum, numbers))


def rising(function: Callable[[list[Any]], Any], parts: Sequence[Interval]) -> Interval:
    """The bounds of a function that never falls as one of its parts rises."""
    low = function([each.low for each in parts])
    is_point = all(each.low is each.high for each in parts)
    return Interval(low, low if is_point else function([each.high for each in parts]))


def negated(interval: Interval) -> Interval:
    """Of a number, and also `not` of a signal."""
    return rising(lambda ends: -ends[0], [Interval(interval.high, interval.low)])


def at_least(count: int, signals: Sequence[Interval]) -> Interval:
    """The signal of `at least`, of which `and` and `or` are the extremes."""
    return rising(partial(_ranked, count), signals)


def _ranked(count: int, signals: list[Any]) -> Any:
    """The `count`-th greatest signal. The constants that are certain are taken out first."""
    certain = [each for each in signals if isinstance(each, float) and abs(each) == 1]
    rest = [each for each in signals if not (isinstance(each, float) and abs(each) == 1)]
    count -= certain.count(1)
    if not 0 < count <= len(rest):
        return -1.0 if count > 0 else 1.0
    if count == len(rest):
        return reduce(np.minimum, rest)
    top: list[Any] = []  # the greatest so far, in falling order
    for signal in rest:
        for place, other in enumerate(top):
            top[place], signal = np.maximum(other, signal), np.minimum(other, signal)
        top = [*top, signal][:count]
    return top[-1]


def apply(functor: str, *operands: Interval) -> Interval:
    """The ends of all that a function can give. Call it under `np.errstate(all="ignore")`."""
    function = (UNARY if len(operands) == 1 else BINARY)[functor]
    first, last = operands[0], operands[-1]
    if functor == "-":
        return negated(last) if len(operands) == 1 else apply("+", first, negated(last))
    if functor == "abs":
        low, high = np.maximum(np.maximum(first.low, -first.high), 0), np.maximum(first.high, -first.low)
    elif functor in ("*", "/"):
        low, high = _product(functor, first, last)
    elif functor in _RISING:
        low, high = function(*(each.low for each in operands)), function(*(each.high for each in operands))
        if functor == "log" or (functor == "round" and len(operands) == 2):
            low = np.where(first.low > 0 if functor == "log" else last.low == last.high, low, np.nan)
    else:
        known = (first.low == first.high) & (last.low == last.high)
        low = high = np.where(known, function(*(each.low for each in operands)), np.nan)
    exists = (low < np.inf) & (high > -np.inf)
    return Interval(np.where(exists, low, np.nan), np.where(exists, high, np.nan))


def _product(functor: str, left: Interval, right: Interval) -> Interval:
    """The extremes are at the corners, where 0 * inf and inf / inf count as 0."""
    results = (BINARY[functor](one, other) for one in distinct_ends(left) for other in distinct_ends(right))
    corners = [np.where(np.isnan(each), 0, each) for each in results]
    divisible = (right.low > 0) | (right.high < 0) if functor == "/" else right.low <= right.high
    low = np.where((left.low <= left.high) & divisible, reduce(np.minimum, corners), np.nan)
    return Interval(low, reduce(np.maximum, corners))


def compare(left: Interval, operator: str, right: Interval) -> tuple[Any, Any]:
    """Where a comparison holds for all numbers in two intervals, and where it fails for all."""
    if operator in ("<", "<="):
        return compare(right, operator.replace("<", ">"), left)
    if operator == ">":
        return left.low > right.high, left.high <= right.low
    if operator == ">=":
        return left.low >= right.high, left.high < right.low
    equal = (left.low >= right.high) & (left.high <= right.low)
    apart = (left.low > right.high) | (left.high < right.low)
    return (equal, apart) if operator == "=" else (apart, equal)
