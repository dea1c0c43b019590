"""Arithmetic on the values of variables. What has no value, such as `1 / 0` or `ann + 1`, is NaN.

Columns are floats under the engine's decimal arithmetic, and turn into Python's integers where a float
would round a whole number. A base made of Prolog files computes as Prolog does instead.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from functools import partial, reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kbshell.engine.arithmetic import BINARY, COMPARE, UNARY, sums
from kbshell.engine.relations import prolog_arithmetic
from kbshell.engine.relations.limits import LimitError, RuleError
from kbshell.engine.relations.literals import variables_in
from kbshell.engine.relations.terms import EXACT, INFINITIES, Ids, Terms
from kbshell.language import format_term
from kbshell.model import Compound, Term, Variable, as_date, as_number
from kbshell.model.terms import subterms

Numbers: TypeAlias = NDArray[Any]
Values: TypeAlias = Mapping[str, Ids]

_DAYS = np.array([[as_number(date.min)], [as_number(date.max)]])
# A clause in a .kb file may use Prolog's names too. Those not listed here are computed a row at a time.
_UNARY: dict[str, Callable[..., Any]] = {**UNARY, "integer": UNARY["round"]}
_BINARY: dict[str, Callable[..., Any]] = {
    **BINARY,
    "^": BINARY["**"],
    "div": lambda left, right: np.floor(BINARY["/"](left, right)),
    "rem": lambda left, right: np.copysign(BINARY["mod"](np.abs(left), np.abs(right)), left),
    "//": lambda left, right: np.trunc(BINARY["/"](left, right)),
}
# How the number of dates in a result follows from those in the operands.
_DATES: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    **dict.fromkeys(("min", "max"), np.maximum),
    **dict.fromkeys(("add_years", "add_months", "add_days"), lambda day, _: day),
}


def is_function(name: str, arity: int) -> bool:
    known = name in (_UNARY if arity == 1 else _BINARY) or (name, arity) in prolog_arithmetic.FUNCTIONS
    return known and (arity <= 2 or name in ("min", "max"))


def evaluate(expression: Term, values: Values, terms: Terms) -> Numbers:
    """An expression's value in each row; one value for all if it has no variables."""
    if terms.prolog:
        return _evaluate_as_prolog(expression, values, terms)
    if isinstance(expression, Variable):
        return _numbers_of(values[expression.name], terms)
    if isinstance(expression, Compound) and is_function(expression.functor, len(expression.arguments)):
        operands = [evaluate(each, values, terms) for each in expression.arguments]
        function = partial(_apply, expression.functor)
        return function(*operands) if len(operands) == 1 else reduce(function, operands)
    if not isinstance(expression, (int, float, date)):
        return np.array([INFINITIES.get(expression, math.nan)])
    large = isinstance(expression, int) and abs(expression) >= EXACT
    return np.array([expression], object) if large else np.array([as_number(expression)])


def _evaluate_as_prolog(expression: Term, values: Values, terms: Terms) -> Numbers:
    names = variables_in(expression)
    rows = list(zip(*(values[name].tolist() for name in names))) if names else [()]
    results = {
        row: prolog_arithmetic.evaluate(expression, dict(zip(names, map(terms.decode, row))))
        for row in dict.fromkeys(rows)
    }
    return np.array([results[row] for row in rows], object)


def holds(left: Term, comparator: str, right: Term, values: Values, terms: Terms) -> NDArray[np.bool_]:
    """Whether a comparison holds in each row. Raises RuleError if it sets a date against a plain number."""
    first, second = evaluate(left, values, terms), evaluate(right, values, terms)
    if terms.has_dates:
        unlike = (count_dates(left, values, terms) == 1) != (count_dates(right, values, terms) == 1)
        if np.any(unlike & (first == first) & (second == second)):
            sides = f"`{format_term(left)}` and `{format_term(right)}`"
            hint = "A date is written 2024-01-31, and `year(D)` gives its year."
            raise RuleError(f"compared a date with a plain number in {sides}", hint)
    if terms.prolog and max(map(abs, (*first, *second)), default=0) >= EXACT:
        first, second = np.array(list(map(_of_one_type, *np.broadcast_arrays(first, second))), object).T
    return _compare(first, comparator, second)


def _of_one_type(left: float, right: float) -> tuple[float, float]:
    """Prolog rounds an integer to compare it with a float."""
    return (left, right) if type(left) is type(right) else (float(left), float(right))


def _compare(left: Numbers, comparator: str, right: Numbers) -> NDArray[np.bool_]:
    with np.errstate(invalid="ignore"):
        found: NDArray[np.bool_] = COMPARE[comparator](left, right)
        return found & (left == left) & (right == right) if comparator == "!=" else found


def to_ids(numbers: Numbers, dates: Any, terms: Terms) -> Ids:
    """Numbers as terms, which are dates where `dates` is 1. NaN becomes -1."""
    repeats = len(numbers) > 64 and numbers.dtype != object
    different, which = np.unique(numbers, return_inverse=True) if repeats else (numbers, slice(None))
    ids = np.array([terms.intern(each) if each == each else -1 for each in different.tolist()], np.intp)[
        which
    ]
    if terms.has_dates:
        dated = (dates == 1) & _compare(numbers, ">=", _DAYS[0]) & _compare(numbers, "<=", _DAYS[1])
        ids[dated] = terms.encode_all(map(as_date, numbers[dated].tolist()))
    return ids


def count_dates(expression: Term, values: Values, terms: Terms) -> Any:
    """Dates added less dates subtracted: a date plus days is 1, and the days between two dates are 0."""
    if not terms.has_dates:
        return 0
    if isinstance(expression, Variable):
        return terms.are_dates(values[expression.name]).astype(int)
    if isinstance(expression, Compound) and expression.functor in _DATES:
        counts = [count_dates(each, values, terms) for each in expression.arguments]
        return reduce(_DATES[expression.functor], counts)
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
    if function and all(each.dtype != object and not (np.abs(each) > 1e14).any() for each in operands):
        with np.errstate(all="ignore"):
            result: Numbers = function(*operands)
        if np.fmax.reduce(np.abs(result), initial=0) < EXACT:
            return result
    rows = zip(*(each.tolist() for each in np.broadcast_arrays(*operands)))
    return np.array([_apply_exactly(name, function, row) for row in rows], object)


def _apply_exactly(name: str, function: Callable[..., Any] | None, operands: tuple[Any, ...]) -> Any:
    """One row. A function of whole numbers that gives a whole number is exact, however large they are."""
    typed = [int(each) if abs(each) < EXACT and each == int(each) else each for each in operands]
    try:
        result = prolog_arithmetic.apply(name, *typed)
    except LimitError:
        raise
    except RuleError:
        result = math.nan
    if function and not all(isinstance(each, int) for each in (result, *typed)):
        with np.errstate(all="ignore"):
            result = float(function(*np.array(operands, float)))
    return result if math.isfinite(result) or result in operands else math.nan


def check_numbers(values: Iterable[Term], name: str, measured: Term) -> None:
    """Refuse the values of a variable that an aggregate would wrongly pass over, as it does an empty cell."""
    for value in values:
        if isinstance(value, str) and value not in INFINITIES:
            raise RuleError(f"met `{format_term(value)}` among the numbers of an aggregate")
        if isinstance(value, Compound) and value.functor == "empty" and _is_bound(name, measured):
            hint = f"Write `inf` or `-inf` for a band with no end, or skip such rows with `number({name})`."
            raise RuleError(f"met an empty cell for `{name}`, which limits an amount", hint)


def _is_bound(name: str, measured: Term) -> bool:
    """Whether a variable caps something that varies, as `High` does in `min(income, High)`."""
    return any(
        isinstance(each, Compound)
        and each.functor in ("min", "max")
        and Variable(name) in each.arguments
        and not any(isinstance(operand, (int, float)) for operand in each.arguments)
        for each in subterms(measured)
    )


def total(function: str, numbers: Numbers, groups: Ids, count: int) -> Numbers:
    """The sum, least or greatest of each group's numbers. The sum of none is 0; the others are undefined."""
    numbers, groups = numbers[numbers == numbers], groups[numbers == numbers]
    if function == "sum":
        if np.abs(numbers).sum() < EXACT:
            return sums(numbers.astype(float), groups, count)
        results = np.zeros(count, object)
        exact = [int(each) if each % 1 == 0 else each for each in numbers.tolist()]
        np.add.at(results, groups, np.array(exact, object))
        return results
    results = np.full(count, math.nan, numbers.dtype)
    results[groups] = numbers
    with np.errstate(invalid="ignore"):
        BINARY[function].at(results, groups, numbers)  # type: ignore[attr-defined]
    return results
