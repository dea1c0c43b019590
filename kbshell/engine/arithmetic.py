"""Arithmetic over columns. A missing operand, or a result that is not a finite number, is missing."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from kbshell.data.table import Floats
from kbshell.model import Compound, Term, as_number


def _round(number: Floats) -> Floats:
    """Halves go away from zero, as in a spreadsheet."""
    return np.copysign(np.floor(np.abs(number) + 0.5), number)


UNARY: dict[str, Callable[..., Any]] = {
    "-": np.negative,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "floor": np.floor,
    "ceiling": np.ceil,
    "round": _round,
}
BINARY: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "mod": np.mod,
    "**": lambda base, power: np.power(base, power) + 0 * base * power,  # NaN ** 0 must stay missing
    "min": np.minimum,
    "max": np.maximum,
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
