"""Values that write SQL when numpy computes with them.

The engine's arithmetic, calculi and decisions are numpy formulas. Given these in place of numbers, they give
their own translation, so none of them is written a second time. NULL stands for NaN.
"""

import math
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from kbshell.engine.arithmetic import MOST_PLACES, power_of_ten
from kbshell.exchange.sql.query import Query

_LARGEST = sys.float_info.max
_HUGE = 1e300  # stands for infinity where no result may be NaN
_MOST_EXPONENT, _LEAST_EXPONENT = 709.78, -744  # what `exp` can take

# Each numpy function in SQL, where the operands are known to lie in its domain.
_PLAIN = {
    "add": "({0} + {1})",
    "subtract": "({0} - {1})",
    "multiply": "({0} * {1})",
    "divide": "({0} / {1})",
    "negative": "(-{0})",
    "absolute": "abs({0})",
    "sign": "sign({0})",
    "copysign": "CASE WHEN {1} < 0 THEN -abs({0}) ELSE abs({0}) END",
    "sqrt": "sqrt({0})",
    "log": "ln({0})",
    "log1p": "ln(1 + {0})",
}
# The same for any operands. Outside a function's domain, most databases would stop with an error.
_GUARDED = _PLAIN | {
    "sqrt": "CASE WHEN {0} >= 0 THEN sqrt({0}) END",
    "log": "CASE WHEN {0} > 0 THEN ln({0}) END",
    "minimum": "CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END",
    "maximum": "CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END",
    "fmin": "CASE WHEN {0} > {1} THEN {1} ELSE coalesce({0}, {1}) END",
    "fmax": "CASE WHEN {0} < {1} THEN {1} ELSE coalesce({0}, {1}) END",
}
_TESTS = {
    "less": "({0} < {1})",
    "less_equal": "({0} <= {1})",
    "greater": "({0} > {1})",
    "greater_equal": "({0} >= {1})",
    "equal": "({0} = {1})",
    "isnan": "({0} IS NULL)",
    "isinf": f"(abs({{0}}) > {_LARGEST!r})",
    "isfinite": f"(abs({{0}}) <= {_LARGEST!r})",
}
_ORDERS = ("less", "less_equal", "greater", "greater_equal")
_IDENTITIES = {"add": 0, "subtract": 0, "multiply": 1, "divide": 1}

Span = tuple[float, float]
_ANY_SPAN = (-math.inf, math.inf)


class Symbolic(NDArrayOperatorsMixin):
    """A number or, if `is_test`, a truth value, where NULL counts as false.

    Unless it is `nullable`, it needs no guards, and its `span` lets comparisons be decided beforehand.
    If it is `infinite` it may be, so that arithmetic on it may give NaN, which must then become NULL.
    """

    def __init__(
        self,
        query: Query,
        sql: str,
        nullable: bool = False,
        is_test: bool = False,
        span: Span = _ANY_SPAN,
        infinite: bool = False,
    ) -> None:
        self.query, self.sql, self.nullable, self.is_test = query, query.part(sql), nullable, is_test
        self.span, self.infinite = (0, 1) if is_test else span, infinite

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **_: Any) -> Any:
        if SymbolicArray in map(type, operands):
            return NotImplemented
        return _apply(ufunc, *map(_scalar, operands))

    def __array_function__(self, function: Any, _: Any, operands: Any, keywords: Any) -> Any:
        if SymbolicArray in map(type, operands):
            return NotImplemented
        return _FUNCTIONS[function](*map(_scalar, operands))


class SymbolicArray(NDArrayOperatorsMixin):
    """An array whose items are `Symbolic` values and constants."""

    dtype = np.dtype(float)

    def __init__(self, items: Any) -> None:
        self.items = np.asarray(items, dtype=object)
        self.shape = self.items.shape

    def __getitem__(self, index: Any) -> Any:
        item = self.items[index]
        return SymbolicArray(item) if isinstance(item, np.ndarray) else item

    def __setitem__(self, index: Any, value: Any) -> None:
        self.items[index] = _items(value)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **_: Any) -> "SymbolicArray":
        return _mapped(partial(_apply, ufunc), operands)

    def __array_function__(self, function: Any, _: Any, operands: Any, keywords: Any) -> "SymbolicArray":
        if function is np.bincount:  # of one group
            return SymbolicArray([total(operands[1].items)])
        return _mapped(_FUNCTIONS[function], operands)

    def _reduced(
        self, join: Callable[[Iterable[Any]], Any], axis: int, keepdims: bool = False
    ) -> "SymbolicArray":
        items = np.moveaxis(self.items, axis, -1)
        results = np.empty(items.shape[:-1], object)
        for index in np.ndindex(results.shape):
            results[index] = join(items[index])
        return SymbolicArray(np.expand_dims(results, axis) if keepdims else results)

    def max(self, axis: int, keepdims: bool = False) -> "SymbolicArray":
        return self._reduced(greatest, axis, keepdims)

    def min(self, axis: int, keepdims: bool = False) -> "SymbolicArray":
        return self._reduced(least, axis, keepdims)

    def sum(self, axis: int, keepdims: bool = False) -> "SymbolicArray":
        return self._reduced(total, axis, keepdims)

    def cumsum(self, axis: int) -> "SymbolicArray":
        """Only the last of the running totals, which is all that the engine reads."""
        return self.sum(axis, keepdims=True)

    def any(self, axis: int | None = None, keepdims: bool = False) -> Any:
        """With no axis, whether any item could be true."""
        return any(self.items.flat) if axis is None else self._reduced(either, axis, keepdims)

    def astype(self, _: object) -> "SymbolicArray":
        return self


def as_sql(query: Query, value: Any, nullable: bool = False) -> str:
    """The number that a value gives. Infinity is written as such only among `nullable` numbers."""
    dialect = query.dialect
    if isinstance(value, Symbolic):
        return f"CASE WHEN {value.sql} THEN {dialect.number(1)} ELSE 0 END" if value.is_test else value.sql
    constant = float(_scalar(value))
    if math.isnan(constant):
        return f"CAST(NULL AS {dialect.double})"
    if math.isinf(constant) and nullable:
        return dialect.infinity if constant > 0 else f"(-{dialect.infinity})"
    return dialect.number(math.copysign(_HUGE, constant) if math.isinf(constant) else constant)


def as_test(value: Any) -> str:
    return value.sql if isinstance(value, Symbolic) else "TRUE" if value else "FALSE"


# Many operands at once


def total(values: Iterable[Any]) -> Any:
    unknown, constants = _split(values)
    if len(unknown) < 2:
        return _apply(np.add, unknown[0] * 1.0 if unknown else 0.0, sum(constants, 0.0))
    parts, query = [*unknown, *filter(None, [sum(constants, 0.0)])], unknown[0].query
    lows, highs = zip(*map(_span, parts))
    return _joining(parts, query.sum(_spelt(query, parts)), (sum(lows), sum(highs)))


def greatest(values: Iterable[Any]) -> Any:
    """None of the values may be NULL."""
    return _extreme(values, max)


def least(values: Iterable[Any]) -> Any:
    return _extreme(values, min)


def _extreme(values: Iterable[Any], pick: Callable[..., Any]) -> Any:
    """Leaves out the values whose spans show that they cannot be picked."""
    unknown, constants = _split(values)
    parts = [*{each.sql: each for each in unknown}.values(), *([pick(constants)] if constants else [])]
    lows, highs = zip(*map(_span, parts))
    worst, best = (lows, highs) if pick is max else (highs, lows)
    sure = worst.index(bound := pick(worst))
    parts = [each for at, each in enumerate(parts) if at == sure or pick(bound, best[at]) != bound]
    if len(parts) == 1:
        return parts[0] * 1.0
    query = unknown[0].query
    join = query.greatest if pick is max else query.least
    return _joining(parts, join(_spelt(query, parts)), (pick(lows), pick(highs)))


def either(tests: Iterable[Any]) -> Any:
    return _gate("OR", tests, decisive=True)


def every(tests: Iterable[Any]) -> Any:
    return _gate("AND", tests, decisive=False)


def _gate(word: str, tests: Iterable[Any], decisive: bool) -> Any:
    unknown, constants = _split(tests)
    if decisive in map(bool, constants):
        return np.bool_(decisive)
    if not unknown:
        return np.bool_(not decisive)
    query = unknown[0].query
    sql = query.joined(word, dict.fromkeys(each.sql for each in unknown))
    return Symbolic(query, sql, any(each.nullable for each in unknown), is_test=True)


def _split(values: Iterable[Any]) -> tuple[list[Symbolic], list[Any]]:
    scalars = [*map(_scalar, values)]
    unknown = [each for each in scalars if isinstance(each, Symbolic)]
    return unknown, [float(each) for each in scalars if not isinstance(each, Symbolic)]


# One operation


def _apply(ufunc: np.ufunc, *operands: Any) -> Any:
    name, query = ufunc.__name__, next((each.query for each in operands if isinstance(each, Symbolic)), None)
    if query is None:
        return ufunc(*operands)
    nullable = any(map(_is_nullable, operands))
    if (known := _foreseen(ufunc, operands, nullable)) is not None:
        return known
    if name in _TESTS:
        return Symbolic(query, _TESTS[name].format(*_spelt(query, operands)), nullable, is_test=True)
    if name == "invert":
        return Symbolic(query, f"({operands[0].sql} IS NOT TRUE)", is_test=True)
    template = (_GUARDED if nullable else _PLAIN).get(name)
    numbers = _spelt(query, operands)
    if name == "divide" and nullable:
        numbers[1] = _unless_zero(query, numbers[1])
    sql = template.format(*numbers) if template else _call(query, name, numbers, nullable)
    result = _joining(operands, sql, _span_of(name, operands))
    result.infinite |= name == "exp" and nullable
    if result.infinite and name in _IDENTITIES:
        return _joining([result], query.dialect.without_nan(result.sql), _ANY_SPAN)
    return result


def _span_of(name: str, operands: Sequence[Any]) -> Span:
    low, high = _span(operands[0])
    if name == "multiply":
        corners = [one * other for one in (low, high) for other in _span(operands[1])]
        return (min(corners), max(corners)) if all(map(math.isfinite, corners)) else _ANY_SPAN
    spans = {
        "negative": (-high, -low),
        "absolute": (0, max(-low, high)),
        "sign": (-1, 1),
        "exp": (0, math.inf),
    }
    return spans.get(name, _ANY_SPAN)


def _foreseen(ufunc: np.ufunc, operands: Sequence[Any], nullable: bool) -> Any:
    """The result, if it needs no formula of its own."""
    name, first, last = ufunc.__name__, operands[0], operands[-1]
    if name in _IN_OTHER_TERMS:
        return _IN_OTHER_TERMS[name](*operands)
    if name in _WITHOUT_NULLS and not nullable:
        return _WITHOUT_NULLS[name](operands)
    if name in _ORDERS and not nullable:
        corners = {bool(ufunc(one, other)) for one in _span(first) for other in _span(last)}
        return np.bool_(corners.pop()) if len(corners) == 1 else None
    if name == "absolute" and _span(first)[0] >= 0:
        return first
    if name not in _IDENTITIES:
        return None
    for own, other in [(first, last), (last, first)] if name in ("add", "multiply") else [(first, last)]:
        if name == "multiply" and getattr(own, "is_test", False) and not _is_nullable(other):
            return _where(own, other, 0.0)
        if not isinstance(other, Symbolic) and other == _IDENTITIES[name] and not own.is_test:
            return own
        if not isinstance(other, Symbolic) and other == 0 and name == "multiply" and not nullable:
            return 0.0
    return None


def _call(query: Query, name: str, numbers: list[str], nullable: bool) -> str:
    """The functions that a dialect spells in its own way, or that take several steps."""
    dialect, x, y = query.dialect, numbers[0], numbers[-1]
    match name:
        case "floor":
            return dialect.floor(x)
        case "ceil":
            return f"(-{query.part(dialect.floor(f'(-{x})'))})"
        case "log10":  # it counts the digits of any amount, and 0 is one
            return f"log10({_unless_zero(query, x)})"
        case "rint":
            return dialect.nearest(x)
        case "exp" if not nullable:
            return f"exp({query.clip(x, -300, 300)})"  # far past what a belief can show
        case "exp":
            return (
                f"CASE WHEN {x} < {_LEAST_EXPONENT} THEN 0 WHEN {x} < {_MOST_EXPONENT} THEN exp({x})"
                f" WHEN {x} > 0 THEN {dialect.infinity} END"
            )
        case "remainder":  # in SQL it has the sign of the dividend, and in numpy that of the divisor
            rest = query.part(dialect.remainder(x, _unless_zero(query, y)))
            return f"CASE WHEN {rest} * sign({y}) < 0 THEN {rest} + {y} ELSE {rest} END"
    assert name == "power", f"SQL has no {name}"
    size = query.part(f"({y} * ln(abs({_unless_zero(query, x)})))")
    return (
        f"CASE WHEN {x} < 0 AND {y} <> {dialect.floor(y)} THEN NULL WHEN {size} < {_LEAST_EXPONENT} THEN 0"
        f" WHEN {size} < {_MOST_EXPONENT} OR {x} = 0 AND {y} >= 0 THEN power({x}, {y}) END"
    )


def _unless_zero(query: Query, number: str) -> str:
    return query.part(query.dialect.null_if(number, query.dialect.number(0)))


def _where(test: Any, chosen: Any, other: Any) -> Any:
    if not isinstance(test, Symbolic):
        return chosen if test else other
    branches = [chosen, other]
    texts, (lows, highs) = _spelt(test.query, branches), zip(*map(_span, branches))
    if texts[0] == texts[1]:
        return chosen
    sql = f"CASE WHEN {test.sql} THEN {texts[0]} ELSE {texts[1]} END"
    return _joining(branches, sql, (min(lows), max(highs)), test.query)


_IN_OTHER_TERMS: dict[str, Callable[..., Any]] = {
    "bitwise_and": lambda one, other: every([one, other]),
    "bitwise_or": lambda one, other: either([one, other]),
    "not_equal": lambda one, other: ~(one == other),
    "expm1": lambda exponent: np.exp(exponent) - 1,
}
_WITHOUT_NULLS: dict[str, Callable[[Iterable[Any]], Any]] = {
    **dict.fromkeys(("minimum", "fmin"), least),
    **dict.fromkeys(("maximum", "fmax"), greatest),
    "isnan": lambda _: np.False_,
}
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: _where,
    np.clip: lambda number, low, high: np.minimum(np.maximum(number, low), high),
    np.nan_to_num: lambda number: _where(np.isnan(number), 0.0, number),
}


@power_of_ten.register
def _power_of_ten(exponent: Symbolic) -> Symbolic:
    query = exponent.query
    number = query.dialect.number
    places = query.clip(f"coalesce({exponent.sql}, {number(0)})", 0, MOST_PLACES)
    return Symbolic(
        query, f"power({number(10)}, CAST(floor({places}) AS {query.dialect.double}))", exponent.nullable
    )


@power_of_ten.register
def _powers_of_ten(exponents: SymbolicArray) -> SymbolicArray:
    return _mapped(power_of_ten, [exponents])


def known(value: Any, otherwise: float) -> Any:
    """A value that is never NULL, since it is `otherwise` where it would be."""
    value = _scalar(value)
    if not isinstance(value, Symbolic):
        return otherwise if math.isnan(value) else value
    if not value.nullable:
        return value
    sql = f"coalesce({value.sql}, {as_sql(value.query, otherwise, value.infinite)})"
    return Symbolic(value.query, sql, infinite=value.infinite)


def missing_unless(test: Any, value: Any) -> Any:
    return _where(_scalar(test), _scalar(value), math.nan)


def _joining(operands: Sequence[Any], sql: str, span: Span, query: Query | None = None) -> Symbolic:
    query = query or next(each.query for each in operands if isinstance(each, Symbolic))
    nullable, infinite = any(map(_is_nullable, operands)), _are_infinite(operands)
    return Symbolic(
        query, sql, nullable, span=_ANY_SPAN if nullable or math.isnan(span[0]) else span, infinite=infinite
    )


def _are_infinite(operands: Sequence[Any]) -> bool:
    has_infinite_constant = False
    for each in operands:
        if not isinstance(each, Symbolic):
            has_infinite_constant |= math.isinf(each)
        elif each.infinite:
            return True
    return has_infinite_constant and any(map(_is_nullable, operands))


def _spelt(query: Query, operands: Sequence[Any]) -> list[str]:
    infinite = _are_infinite(operands)
    return [as_sql(query, each, infinite) for each in operands]


def _is_nullable(value: Any) -> bool:
    return value.nullable and not value.is_test if isinstance(value, Symbolic) else math.isnan(value)


def _span(value: Any) -> Span:
    return value.span if isinstance(value, Symbolic) else (float(value), float(value))


def _scalar(value: Any) -> Any:
    if isinstance(value, (SymbolicArray, np.ndarray)):
        return _items(value).flat[0]
    return value


def _items(value: Any) -> Any:
    if isinstance(value, Symbolic):
        wrapper = np.empty((), object)
        wrapper[()] = value
        return wrapper
    return value.items if isinstance(value, SymbolicArray) else np.asarray(value)


def _mapped(function: Callable[..., Any], operands: Sequence[Any]) -> SymbolicArray:
    together = np.broadcast(*map(_items, operands))
    results = np.empty(together.shape, object)
    for index, items in zip(np.ndindex(together.shape), together):
        results[index] = function(*items)
    return SymbolicArray(results)
