"""Numbers in SQL. As in the engine, one that is not known has bounds, which may still decide a test."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from kbshell.engine.arithmetic import BINARY, compute, sums
from kbshell.engine.formulas import ALIKE
from kbshell.engine.intervals import Interval, apply
from kbshell.exchange.sql.symbolic import (
    Symbolic,
    SymbolicArray,
    either,
    greatest,
    known,
    least,
    missing_unless,
    total,
)
from kbshell.model import Compound, Term, as_number

_BOUNDING = frozenset({"min", "max", "abs", "exp"})  # these give bounds even to a number that has none


class SqlNumber:
    """`value` is NULL where the number is not known, and `waits` says where that is for want of an answer.

    Unless it is `bounded`, an unknown one could be anything or nothing, so its `ends` decide no test.
    """

    def __init__(self, value: Any, waits: Any, ends: Callable[[], Interval], bounded: bool) -> None:
        self.value, self.waits, self._ends, self.bounded = value, waits & np.isnan(value), ends, bounded

    @cached_property
    def ends(self) -> Interval:
        return self._ends()


def constant(number: float) -> SqlNumber:
    return SqlNumber(
        np.float64(number), np.False_, lambda: Interval(*[np.float64(number)] * 2), bounded=False
    )


def computed(expression: Term, number: Callable[[str], SqlNumber]) -> SqlNumber:
    if isinstance(expression, str):
        return number(expression)
    if not isinstance(expression, Compound):
        return constant(as_number(expression))  # type: ignore[arg-type]
    functor, operands = expression.functor, [computed(each, number) for each in expression.arguments]
    values = {str(at): each.value for at, each in enumerate(operands)}
    value = compute(Compound(functor, tuple(values)), values.__getitem__)
    if not isinstance(value, Symbolic):
        return constant(float(value))

    def ends() -> Interval:
        first, *rest = (each.ends for each in operands)
        return (
            reduce(lambda left, right: apply(functor, left, right), rest, first)
            if rest
            else apply(functor, first)
        )

    may_be_zero = functor == "*" and all(
        isinstance(each.value, Symbolic) or each.value == 0 for each in operands
    )
    waits = either(each.waits for each in operands)
    if functor in _BOUNDING or may_be_zero or any(each.bounded for each in operands):
        low, high = interval = ends()
        return SqlNumber(missing_unless(low == high, low), waits, lambda: interval, bounded=True)
    return SqlNumber(value, waits, ends, bounded=False)


class Offer(NamedTuple):
    """What one rule would give."""

    amount: SqlNumber
    holds: Any
    waits: Any
    possible: Any  # whether its premise has not failed
    rank: int
    portion: Any  # of its amount, that it adds


def chosen(offers: Sequence[Offer], exhaustive: bool) -> SqlNumber:
    """`=`: the firing rule of highest priority gives the number. If several disagree, there is none."""
    top = greatest(each.holds * each.rank for each in offers)
    waits = [each.waits & (top < each.rank) for each in offers]
    counts = [each.holds & (top <= each.rank) for each in offers]
    kept = [
        either([own, waiting, each.possible & (top <= 0) & np.bool_(exhaustive)])
        for each, own, waiting in zip(offers, counts, waits)
    ]
    exists = (top > 0) | np.bool_(exhaustive)

    def span(intervals: Sequence[Interval]) -> Interval:
        low = _extreme(least, [each.low for each in intervals], kept, math.inf)
        high = _extreme(greatest, [each.high for each in intervals], kept, -math.inf)
        return Interval(np.where(np.isfinite(high) & (high - low <= ALIKE * np.abs(high)), high, low), high)

    low, high = span([Interval(each.amount.value, each.amount.value) for each in offers])
    value = missing_unless(exists & (low == high) & either(kept), high)
    low, high = span([each.amount.ends for each in offers])
    sure = [(each.amount.ends, own) for each, own in zip(offers, counts)]
    highest = greatest(known(missing_unless(own, ends.low), -math.inf) for ends, own in sure)
    lowest = least(known(missing_unless(own, ends.high), math.inf) for ends, own in sure)
    disputed = (highest > lowest) & np.isnan(value)
    exists = exists & ~disputed & (low <= high)
    interval = Interval(missing_unless(exists, low), missing_unless(exists, high))
    waiting = either([*waits, *(own & each.amount.waits for each, own in zip(offers, kept)), disputed])
    bounded = exhaustive or any(each.amount.bounded or each.rank != offers[0].rank for each in offers)
    return SqlNumber(value, waiting, lambda: interval, bounded)


def _extreme(pick: Callable[..., Any], numbers: Sequence[Any], kept: Sequence[Any], start: float) -> Any:
    """The least or the greatest of the numbers that are kept. It is NULL if one of them is."""
    lacking = either(own & np.isnan(number) for number, own in zip(numbers, kept))
    return missing_unless(
        ~lacking, pick(known(missing_unless(own, number), start) for number, own in zip(numbers, kept))
    )


def added(offers: Sequence[Offer]) -> SqlNumber:
    """`+=`. A rule that waits may add anything from nothing to its whole amount."""

    def part(each: Offer, number: Any, while_waiting: Any) -> Any:
        is_whole = not isinstance(each.portion, Symbolic) or each.portion.is_test
        share = (
            number
            if is_whole and isinstance(each.portion, (Symbolic, np.bool_))
            else BINARY["*"](number, each.portion)
        )
        return np.where(each.waits, while_waiting, np.where(each.portion > 0, share, 0.0))

    numbers = [each.amount.value for each in offers]
    value = _sum(
        [part(each, number, missing_unless(number == 0, 0.0)) for each, number in zip(offers, numbers)],
        numbers,
    )
    low, high = (
        _sum(
            [part(each, each.amount.ends[side], pick(each.amount.ends[side], 0.0)) for each in offers],
            numbers,
        )
        for side, pick in enumerate((np.minimum, np.maximum))
    )
    waits = either(each.waits | ((each.portion > 0) & each.amount.waits) for each in offers)
    return SqlNumber(value, waits, lambda: Interval(low, high), bounded=True)


def _sum(parts: list[Any], amounts: list[Any]) -> Any:
    """Whole numbers add up exactly as they are. Others go the engine's way, with infinities apart."""
    if not any(isinstance(each, Symbolic) or each % 1 for each in amounts):
        return total(parts)
    is_open = [np.isinf(each) if getattr(each, "infinite", False) else np.False_ for each in parts]
    finite = SymbolicArray([np.where(flag, 0.0, each) for flag, each in zip(is_open, parts)]) * 1.0
    exact: Any = sums(finite, np.zeros(len(parts), int), 1)
    return exact[0] + total(np.where(flag, each, 0.0) for flag, each in zip(is_open, parts))


def limited(offers: Sequence[Offer], operator: str) -> SqlNumber:
    """`at most` and `at least`: the least or the greatest amount among the rules that fire."""
    sure, possible = [each.holds for each in offers], [each.holds | each.waits for each in offers]
    lows, highs = zip(*(each.amount.ends for each in offers))
    if operator == "max":
        low, high = _extreme(greatest, lows, sure, -math.inf), _extreme(greatest, highs, possible, -math.inf)
    else:
        low, high = _extreme(least, lows, possible, math.inf), _extreme(least, highs, sure, math.inf)
    exists = either(sure) & (low <= high)
    interval = Interval(missing_unless(exists, low), missing_unless(exists, high))
    waits = either(each.waits | (each.holds & each.amount.waits) for each in offers)
    return SqlNumber(missing_unless(exists & (low == high), low), waits, lambda: interval, bounded=True)
