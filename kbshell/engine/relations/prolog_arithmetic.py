"""Arithmetic as SWI-Prolog has it: on integers of any size and binary floats, which are different types."""

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from kbshell.engine.relations.limits import LimitError, RuleError
from kbshell.language import format_term
from kbshell.language.clauses import PROLOG_CONSTANTS
from kbshell.model import Compound, Term, Variable

Number: TypeAlias = int | float

MOST_BITS = 1023  # what a float can still approximate


def _quotient(left: int, right: int) -> int:
    """Rounded toward zero."""
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _divide(left: Number, right: Number) -> Number:
    exact = isinstance(left, int) and isinstance(right, int) and not left % right
    return left // right if exact else float(left) / float(right)


def _power(base: Number, power: Number) -> Number:
    if power == 0 or base == 1:
        return 1
    if base == 0 and power > 0:
        return base
    if isinstance(base, int) and isinstance(power, int) and (power > 0 or base == -1):
        return int(base ** abs(power)) if abs(base) < 2 or power <= MOST_BITS else 2 << MOST_BITS
    return math.pow(base, power)


def _shift_left(number: int, bits: int) -> int:
    return number >> -bits if bits < 0 else number << min(bits, MOST_BITS + 1)


def _round(number: Number) -> int:
    whole = math.trunc(number)
    return whole + (number - whole >= 0.5) - (number - whole <= -0.5)


def _extreme(choose: Callable[..., Number]) -> Callable[..., Number]:
    """Of an integer and a float that are equal, Prolog takes the float."""
    return lambda *numbers: choose(
        sorted(numbers, key=lambda each: isinstance(each, int)),
        key=lambda each: (each, math.copysign(1, each)),
    )


_OF_INTEGERS: dict[tuple[str, int], Callable[..., int]] = {
    ("mod", 2): operator.mod,
    ("div", 2): operator.floordiv,
    ("//", 2): _quotient,
    ("rem", 2): lambda left, right: left - right * _quotient(left, right),
    ("gcd", 2): math.gcd,
    ("/\\", 2): operator.and_,
    ("\\/", 2): operator.or_,
    ("xor", 2): operator.xor,
    ("\\", 1): operator.invert,
    ("<<", 2): _shift_left,
    (">>", 2): lambda number, bits: _shift_left(number, -bits),
}
_OF_FLOATS = ("sqrt", "exp", "log", "sin", "cos", "tan", "asin", "acos", "atan")
FUNCTIONS: dict[tuple[str, int], Callable[..., Any]] = {
    **_OF_INTEGERS,
    **{(name, 1): getattr(math, name) for name in _OF_FLOATS},
    ("-", 1): operator.neg,
    ("+", 1): operator.pos,
    ("abs", 1): abs,
    ("sign", 1): lambda number: type(number)(math.copysign(number != 0, number)),
    ("float", 1): float,
    ("floor", 1): math.floor,
    ("ceiling", 1): math.ceil,
    ("truncate", 1): math.trunc,
    ("round", 1): _round,
    ("integer", 1): _round,
    ("+", 2): operator.add,
    ("-", 2): operator.sub,
    ("*", 2): operator.mul,
    ("/", 2): _divide,
    ("**", 2): _power,
    ("^", 2): _power,
    ("min", 2): _extreme(min),
    ("max", 2): _extreme(max),
    ("atan2", 2): math.atan2,
}


def apply(name: str, *operands: Number) -> Number:
    """The value of one function. Raises RuleError where Prolog raises an error."""
    shape = name, len(operands)
    try:
        if shape in _OF_INTEGERS and not all(isinstance(each, int) for each in operands):
            raise ValueError
        result: Number = FUNCTIONS[shape](*operands)
    except (ArithmeticError, ValueError, KeyError):
        result = math.nan
    if isinstance(result, int) and result.bit_length() > MOST_BITS:
        raise LimitError("made a number of more than 300 digits")
    if not math.isfinite(result) and result not in operands:
        raise RuleError(f"computed `{format_term(Compound(name, operands))}`, which has no value")
    return result


def evaluate(expression: Term, values: Mapping[str, Term]) -> Number:
    """The value of an expression. A variable may stand for another expression."""
    match expression:
        case int() | float():
            return expression
        case Variable(name):
            return evaluate(values[name], {})
        case Compound(name, operands):
            return apply(name, *(evaluate(each, values) for each in operands))
        case str() if expression in PROLOG_CONSTANTS:
            return PROLOG_CONSTANTS[expression]
    raise RuleError(f"did arithmetic on `{format_term(expression)}`, which is not a number")
