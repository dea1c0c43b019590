"""A value that writes SQL when numpy computes with it.

The engine's arithmetic and calculi are elementwise numpy formulas. Given a `Symbolic` in place of an array,
they give their own translation, so none of them is written a second time. NULL stands for NaN.
"""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from kbshell.engine.arithmetic import MOST_PLACES, power_of_ten
from kbshell.exchange.sql.query import Query

_LARGEST = sys.float_info.max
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
    "log10": "log10({0})",
    "log1p": "ln(1 + {0})",
    "exp": "exp({0})",
    "expm1": "(exp({0}) - 1)",
    "tanh": "tanh({0})",
    "arctanh": "atanh({0})",
}
# The same for any operands. Outside a function's domain, most databases would stop with an error.
_GUARDED = _PLAIN | {
    "divide": "({0} / nullif({1}, 0))",
    "sqrt": "CASE WHEN {0} >= 0 THEN sqrt({0}) END",
    "log": "CASE WHEN {0} > 0 THEN ln({0}) END",
    "log10": "log10(nullif({0}, 0))",
    "exp": f"CASE WHEN {{0}} < {_LEAST_EXPONENT} THEN 0 WHEN {{0}} < {_MOST_EXPONENT} THEN exp({{0}}) END",
    "minimum": "CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END",
    "maximum": "CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END",
}
_TESTS = {
    "less": "({0} < {1})",
    "less_equal": "({0} <= {1})",
    "greater": "({0} > {1})",
    "greater_equal": "({0} >= {1})",
    "equal": "({0} = {1})",
    "not_equal": "({0} <> {1})",
    "isnan": "({0} IS NULL)",
    "isfinite": f"(abs({{0}}) <= {_LARGEST!r})",
    "bitwise_and": "({0} AND {1})",
    "bitwise_or": "({0} OR {1})",
    "invert": "(({0}) IS NOT TRUE)",
}
_IDENTITIES = {"add": 0, "subtract": 0, "multiply": 1, "divide": 1}


class Symbolic(NDArrayOperatorsMixin):
    """A number or, if `is_test`, a truth value. Unless it is `nullable`, it needs no guards."""

    def __init__(self, query: Query, sql: str, nullable: bool = False, is_test: bool = False) -> None:
        self.query, self.sql, self.nullable, self.is_test = query, query.part(sql), nullable, is_test

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **_: Any) -> Any:
        name, nullable = ufunc.__name__, any(map(_is_nullable, operands))
        for own, other in [operands, operands[::-1]][: 1 + (name in ("add", "multiply"))] * (ufunc.nin == 2):
            if not isinstance(other, Symbolic) and not own.is_test:
                if other == _IDENTITIES.get(name):
                    return own
                if name == "multiply" and other == 0 and not nullable:
                    return 0.0
        if name.startswith(("bitwise", "invert")):
            return self._with(_TESTS[name].format(*map(_truth, operands)), nullable, is_test=True)
        numbers = [as_sql(self.query, each) for each in operands]
        if name in _TESTS:
            return self._with(_TESTS[name].format(*numbers), nullable, is_test=True)
        template = (_GUARDED if nullable else _PLAIN).get(name)
        return self._with(template.format(*numbers) if template else self._call(name, numbers), nullable)

    def __array_function__(self, function: Any, _: Any, operands: Any, keywords: Any) -> Any:
        if function is np.clip:
            number, low, high = operands
            return np.minimum(np.maximum(number, low), high)
        if function is not np.where:
            return NotImplemented
        test, *branches = operands
        if not isinstance(test, Symbolic):
            return branches[0] if test else branches[1]
        chosen, other = (as_sql(self.query, each) for each in branches)
        return self._with(
            f"CASE WHEN {test.sql} THEN {chosen} ELSE {other} END", any(map(_is_nullable, branches))
        )

    def _with(self, sql: str, nullable: bool, is_test: bool = False) -> "Symbolic":
        return Symbolic(self.query, sql, nullable, is_test)

    def _call(self, name: str, numbers: list[str]) -> str:
        """The functions that a dialect spells in its own way, or that take several steps."""
        query, dialect = self.query, self.query.dialect
        functions: dict[str, Callable[..., str]] = {
            "minimum": lambda x, y: query.least([x, y]),
            "maximum": lambda x, y: query.greatest([x, y]),
            "floor": dialect.floor,
            "ceil": lambda x: f"(-{query.part(dialect.floor(f'(-{x})'))})",
            "rint": dialect.nearest,
            "remainder": self._remainder,
            "power": self._power,
        }
        return functions[name](*numbers)

    def _remainder(self, x: str, y: str) -> str:
        """In SQL a remainder has the sign of the dividend, and in numpy that of the divisor."""
        rest = self.query.part(self.query.dialect.remainder(x, f"nullif({y}, 0)"))
        return f"CASE WHEN {rest} * sign({y}) < 0 THEN {rest} + {y} ELSE {rest} END"

    def _power(self, x: str, y: str) -> str:
        size = self.query.part(f"({y} * ln(nullif(abs({x}), 0)))")
        return (
            f"CASE WHEN {x} < 0 AND {y} <> {self.query.dialect.floor(y)} THEN NULL"
            f" WHEN {size} < {_LEAST_EXPONENT} THEN 0"
            f" WHEN {size} < {_MOST_EXPONENT} OR {x} = 0 AND {y} >= 0 THEN power({x}, {y}) END"
        )


@power_of_ten.register
def _power_of_ten(exponent: Symbolic) -> Symbolic:
    query = exponent.query
    places = query.clip(f"coalesce({exponent.sql}, 0)", 0, MOST_PLACES)
    return Symbolic(query, f"power({query.dialect.number(10)}, floor({places}))", exponent.nullable)


def as_sql(query: Query, value: Any) -> str:
    """The number that a formula gives, or a constant that numpy has worked out."""
    number = query.dialect.number
    if isinstance(value, Symbolic):
        return f"CASE WHEN {value.sql} THEN {number(1)} ELSE 0 END" if value.is_test else value.sql
    constant = float(np.asarray(value).item())
    if math.isnan(constant):
        return f"CAST(NULL AS {query.dialect.double})"
    return number(max(-_LARGEST, min(constant, _LARGEST)))


def _truth(value: Any) -> str:
    return value.sql if isinstance(value, Symbolic) else "TRUE" if value else "FALSE"


def _is_nullable(value: Any) -> bool:
    return value.nullable if isinstance(value, Symbolic) else bool(np.isnan(value))
