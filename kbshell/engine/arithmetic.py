"""Decimal arithmetic over columns of floats.

A float stands for the decimal that it prints as. Each operation is done in binary, and its result is then
moved to the decimal of DIGITS digits from which it differs by rounding error alone, if there is one. So
1.1 * 3 is the very float 3.3, and comparisons, `floor` and `ceiling` need no tolerance. A result such as
1 / 3 is near no short decimal, and keeps all its precision.

A missing operand, or a result that is not a finite number, is missing.
"""

from collections.abc import Callable
from functools import reduce, singledispatch
from typing import Any

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.engine import dates
from kbshell.model import Compound, Term, as_number

DIGITS = 14
ROUNDING_ERROR = 5e-16  # the most that one operation adds, as a share of the size of what it works on
MOST_PLACES = 22  # the last power of ten that a float holds exactly
_POWERS = np.array([float(10**places) for places in range(MOST_PLACES + 1)])


@singledispatch
def power_of_ten(exponent: Any) -> Any:
    """Ten to the whole part of an exponent, held within 0..MOST_PLACES. `np.power` can be a little off."""
    return _POWERS.take(np.asarray(exponent).astype(np.int32), mode="clip")


def snap(numbers: Floats, size: Floats | None = None, digits: int = DIGITS) -> Floats:
    """Numbers less their rounding error. Digits are counted in `size`, which is their own unless given."""
    size = np.abs(numbers) if size is None else size
    scale = power_of_ten(digits - np.log10(size))
    decimals = np.rint(numbers * scale) / scale
    return np.where(np.abs(decimals - numbers) <= size * ROUNDING_ERROR, decimals, numbers)


def shown(numbers: Floats) -> Floats:
    """Results as they leave the engine: with one more digit cleaned, and no negative zero."""
    with np.errstate(all="ignore"):
        return snap(numbers, digits=DIGITS + 1) + 0.0


def sums(numbers: Floats, groups: Ints, count: int) -> Floats:
    """The sum of each group. Decimals are added as whole numbers, so that no error builds up."""
    with np.errstate(all="ignore"):
        size = np.bincount(groups, np.abs(numbers), count).astype(float)
        scale = power_of_ten(DIGITS - np.log10(size))
        whole = np.rint(numbers * scale[groups])
        rest = np.bincount(groups, numbers - whole / scale[groups], count)
        return snap(np.bincount(groups, whole, count) / scale + rest, size)


def _add(left: Floats, right: Floats) -> Floats:
    """The error of a sum is that of its operands, however much of them cancels."""
    return snap(left + right, np.abs(left) + np.abs(right))


def _divide(left: Floats, right: Floats) -> Floats:
    """With one digit fewer, a repeating decimal such as that of x / 365 is never taken for a short one."""
    return snap(left / right, digits=DIGITS - 1)


def _modulo(left: Floats, right: Floats) -> Floats:
    """The remainder has the sign of the divisor."""
    rest = np.mod(left, right)
    rest = snap(rest, np.abs(left) + np.abs(rest))
    return np.where(rest == right, 0, rest)


def _power(base: Floats, power: Floats) -> Floats:
    result = np.power(base, power) + 0 * base * power  # NaN ** 0 must stay missing
    return snap(result, np.abs(result) * (1 + np.abs(power)))


def _round(number: Floats, places: Floats | float = 0.0) -> Floats:
    """Halves go away from zero, as in a spreadsheet. Negative places round to tens, hundreds and so on."""
    up, down = power_of_ten(places), power_of_ten(-places)
    scaled = snap(np.abs(number) * up / down) + 0 * places  # missing places must stay missing
    return np.where(scaled >= 2**52, number, np.copysign(np.floor(scaled + 0.5), number) * down / up)


# Call these under `np.errstate(all="ignore")`.
UNARY: dict[str, Callable[..., Any]] = {
    "-": np.negative,
    "abs": np.abs,
    "sqrt": lambda number: snap(np.sqrt(number)),
    "exp": np.exp,
    "log": np.log,
    "floor": np.floor,
    "ceiling": np.ceil,
    "round": _round,
    "year": dates.year,
    "month": dates.month,
    "day": dates.day,
    "weekday": dates.weekday,
}
BINARY: dict[str, Callable[..., Any]] = {
    "+": _add,
    "-": lambda left, right: _add(left, -right),
    "*": lambda left, right: snap(left * right),
    "/": _divide,
    "mod": _modulo,
    "**": _power,
    "min": np.minimum,
    "max": np.maximum,
    "round": _round,
    "years": dates.years,
    "months": dates.months,
    "add_years": lambda days, years: dates.add_months(days, 12 * years),
    "add_months": dates.add_months,
    "add_days": np.add,
}
COMPARE: dict[str, np.ufunc] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "=": np.equal,
    "!=": np.not_equal,
}


def compute(expression: Term, number: Callable[[str], Floats]) -> Floats:
    """The value of an expression, where `number` gives the column of a name."""
    if isinstance(expression, str):
        return number(expression)
    if not isinstance(expression, Compound):
        return np.array([as_number(expression)])  # type: ignore[arg-type]
    operands = [compute(argument, number) for argument in expression.arguments]
    functor = expression.functor
    with np.errstate(all="ignore"):
        result = UNARY[functor](operands[0]) if len(operands) == 1 else reduce(BINARY[functor], operands)
    return np.where(np.isfinite(result), result, np.nan)


def membership(numbers: Floats, corners: tuple[float, float, float, float]) -> Floats:
    """The degree, from 0 to 1, to which numbers lie in a trapezoid."""
    a, b, c, d = corners
    rising = (numbers - a) / (b - a) if a < b else numbers >= a
    falling = (d - numbers) / (d - c) if c < d else numbers <= d
    return np.where(np.isnan(numbers), np.nan, np.clip(np.minimum(rising, falling), 0, 1))
