"""Arithmetic on the values of variables. What has no value, such as `1 / 0` or `ann + 1`, is NaN.

Columns are floats, and turn into Python's integers where a float would round a whole number.
"""

import math
import operator
from collections.abc import Callable, Mapping
from datetime import date
from functools import partial, reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kbshell.engine.arithmetic import BINARY, COMPARE, UNARY
from kbshell.engine.relations.limits import LimitError
from kbshell.engine.relations.terms import EXACT, Ids, Terms
from kbshell.model import Compound, ListTerm, Term, Variable, as_date, as_number

Numbers: TypeAlias = NDArray[Any]
Values: TypeAlias = Mapping[str, Ids]

_MOST_BITS = 1023  # what a float can still approximate
_DAYS = np.array([[as_number(date.min)], [as_number(date.max)]])


def _quotient(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _power(base: int, power: int) -> Any:
    return base**power if abs(base) < 2 or power <= _MOST_BITS else 2 << _MOST_BITS


_UNARY: dict[str, Callable[..., Any]] = {
    **UNARY,
    "+": np.positive,
    "float": np.positive,
    "sign": np.sign,
    "truncate": np.trunc,
    "integer": UNARY["round"],
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
}
_BINARY: dict[str, Callable[..., Any]] = {
    **BINARY,
    "^": BINARY["**"],
    "div": np.floor_divide,
    "rem": np.fmod,
    "atan2": np.arctan2,
    "//": lambda left, right: (left - np.fmod(left, right)) / right,
}
# The same on whole numbers of any size. Some are defined on whole numbers alone.
_WHOLE: dict[tuple[str, int], Callable[..., Any]] = {
    ("-", 1): operator.neg,
    ("abs", 1): abs,
    **{(name, 1): int for name in ("+", "floor", "ceiling", "round", "truncate", "integer")},
    ("+", 2): operator.add,
    ("-", 2): operator.sub,
    ("*", 2): operator.mul,
    ("min", 2): min,
    ("max", 2): max,
    ("mod", 2): operator.mod,
    ("div", 2): operator.floordiv,
    ("**", 2): _power,
    ("^", 2): _power,
    ("//", 2): _quotient,
    ("rem", 2): lambda left, right: left - right * _quotient(left, right),
    ("/", 2): lambda left, right: left / right if left % right else left // right,
    ("/\\", 2): operator.and_,
    ("\\/", 2): operator.or_,
    ("xor", 2): operator.xor,
    ("gcd", 2): math.gcd,
    ("\\", 1): operator.invert,
    (">>", 2): operator.rshift,
    ("<<", 2): lambda number, bits: number * _power(2, bits),
}


def is_function(name: str, arity: int) -> bool:
    known = name in (_UNARY if arity == 1 else _BINARY) or (name, arity) in _WHOLE
    return known and (arity <= 2 or name in ("min", "max"))


def evaluate(expression: Term, values: Values, terms: Terms) -> Numbers:
    """An expression's value in each row; one value for all if it has no variables."""
    if isinstance(expression, Variable):
        return _numbers_of(values[expression.name], terms)
    if isinstance(expression, Compound) and is_function(expression.functor, len(expression.arguments)):
        operands = [evaluate(each, values, terms) for each in expression.arguments]
        function = partial(_apply, expression.functor)
        return function(*operands) if len(operands) == 1 else reduce(function, operands)
    if isinstance(expression, (Compound, ListTerm, str)):
        return np.array([math.nan])
    large = isinstance(expression, int) and abs(expression) >= EXACT
    return np.array([expression], object) if large else np.array([as_number(expression)])


def compare(left: Numbers, comparator: str, right: Numbers) -> NDArray[np.bool_]:
    with np.errstate(invalid="ignore"):
        holds: NDArray[np.bool_] = COMPARE[comparator](left, right)
        return holds & (left == left) & (right == right) if comparator == "!=" else holds


def to_ids(numbers: Numbers, dates: Any, terms: Terms) -> Ids:
    """Numbers as terms, which are dates where `dates` is 1. NaN becomes -1."""
    repeats = len(numbers) > 64 and numbers.dtype != object
    different, which = np.unique(numbers, return_inverse=True) if repeats else (numbers, slice(None))
    ids = np.array([terms.intern(each) if each == each else -1 for each in different.tolist()], np.intp)[
        which
    ]
    if terms.has_dates:
        dated = (dates == 1) & compare(numbers, ">=", _DAYS[0]) & compare(numbers, "<=", _DAYS[1])
        ids[dated] = terms.encode_all(map(as_date, numbers[dated].tolist()))
    return ids


def count_dates(expression: Term, values: Values, terms: Terms) -> Any:
    """Dates added less dates subtracted: a date plus days is 1, and the days between two dates are 0."""
    if not terms.has_dates:
        return 0
    if isinstance(expression, Variable):
        return np.array([isinstance(terms.entries[at], date) for at in values[expression.name].tolist()], int)
    if isinstance(expression, Compound) and expression.functor in ("+", "-", "min", "max"):
        counts = [count_dates(each, values, terms) for each in expression.arguments]
        return reduce(BINARY[expression.functor], counts)
    return int(isinstance(expression, date))


def _numbers_of(ids: Ids, terms: Terms) -> Numbers:
    numbers = terms.numbers(ids)
    if np.abs(numbers).max(initial=0) < EXACT:
        return numbers
    # Rare: a large integer, or no number at all, which may yet be a sum such as `1 + 2`.
    (odd,) = (~(np.abs(numbers) < EXACT)).nonzero()
    different, which = np.unique(ids.take(odd), return_inverse=True)
    found = [evaluate(term, {}, terms).item() for term in terms.decode_all(different)]
    if any(isinstance(each, int) for each in found):
        numbers = numbers.astype(object)
    numbers[odd] = np.array(found, numbers.dtype).take(which)
    return numbers


def _apply(name: str, *operands: Numbers) -> Numbers:
    function = (_UNARY if len(operands) == 1 else _BINARY).get(name)
    if function and all(each.dtype != object for each in operands):
        with np.errstate(all="ignore"):
            result: Numbers = function(*operands)
        if np.fmax.reduce(np.abs(result), initial=0) < EXACT:
            return result
    rows = zip(*(each.tolist() for each in np.broadcast_arrays(*operands)))
    return np.array([_apply_exactly(name, function, row) for row in rows], object)


def _apply_exactly(name: str, function: Callable[..., Any] | None, operands: tuple[Any, ...]) -> Any:
    whole = _WHOLE.get((name, len(operands)))
    if whole and all(isinstance(each, int) or (each.is_integer() and abs(each) < EXACT) for each in operands):
        try:
            result = whole(*map(int, operands))
        except (ZeroDivisionError, ValueError):
            return math.nan
        if isinstance(result, int) and result.bit_length() > _MOST_BITS:
            raise LimitError("made a number of more than 300 digits")
        return result
    with np.errstate(all="ignore"):
        result = float(function(*np.array(operands, float))) if function else math.nan
    return result if math.isfinite(result) else math.nan


def total(function: str, numbers: Numbers, groups: Ids, count: int) -> Numbers:
    """The sum, least or greatest of each group's numbers. The sum of none is 0; the others are undefined."""
    numbers, groups = numbers[numbers == numbers], groups[numbers == numbers]
    if function == "sum":
        if numbers.dtype == object or np.abs(numbers).sum() >= EXACT:
            numbers = np.array([int(each) if each % 1 == 0 else each for each in numbers.tolist()], object)
        results = np.zeros(count, numbers.dtype)
        np.add.at(results, groups, numbers)
        return results
    results = np.full(count, math.nan, numbers.dtype)
    results[groups] = numbers
    with np.errstate(invalid="ignore"):
        BINARY[function].at(results, groups, numbers)  # type: ignore[attr-defined]
    return results
