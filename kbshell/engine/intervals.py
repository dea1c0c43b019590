"""Arithmetic on numbers known only to lie between two ends. Both are NaN if there may be no number."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from kbshell.engine.arithmetic import BINARY, UNARY

_RISING = frozenset({"sqrt", "exp", "log", "floor", "ceiling", "round", "+", "min", "max", "add_days"})


class Interval(NamedTuple):
    low: Any
    high: Any


def apply(functor: str, *operands: Interval) -> Interval:
    """The ends of all that a function can give. Call it under `np.errstate(all="ignore")`."""
    function = (UNARY if len(operands) == 1 else BINARY)[functor]
    first, last = operands[0], operands[-1]
    if functor == "-":
        negative = Interval(-last.high, -last.low)
        return negative if len(operands) == 1 else apply("+", first, negative)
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
    results = (BINARY[functor](one, other) for one in _ends(left) for other in _ends(right))
    corners = [np.where(np.isnan(each), 0, each) for each in results]
    divisible = (right.low > 0) | (right.high < 0) if functor == "/" else right.low <= right.high
    low = np.where((left.low <= left.high) & divisible, reduce(np.minimum, corners), np.nan)
    return Interval(low, reduce(np.maximum, corners))


def _ends(interval: Interval) -> tuple[Any, ...]:
    return interval[:1] if interval.low is interval.high else interval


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
