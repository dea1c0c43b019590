"""Arithmetic in SQL. What has no finite value is NULL, where most databases would stop with an error."""

from collections.abc import Callable
from datetime import date
from functools import reduce

from kbshell.exchange.sql.inputs import finite
from kbshell.exchange.sql.query import Query
from kbshell.model import Compound, Term, as_number

_MOST_EXPONENT, _LEAST_EXPONENT = 709.78, -744  # what `exp` can take


class Arithmetic:
    """`number` gives the column of a name."""

    def __init__(self, query: Query, number: Callable[[str], str]) -> None:
        self.query, self.number = query, number

    def compute(self, expression: Term) -> str:
        formula = self._formula(expression)
        return finite(self.query.let(formula)) if isinstance(expression, Compound) else formula

    def floor(self, column: str) -> str:
        """Spark's own gives a 64-bit integer, and a double that is too large for one is whole already."""
        whole = f"CAST(floor({column}) AS {self.query.dialect.double})"
        return f"CASE WHEN abs({column}) < 1e16 THEN {whole} ELSE {column} END"

    def _formula(self, expression: Term) -> str:
        if isinstance(expression, str):
            return self.number(expression)
        if not isinstance(expression, Compound):
            assert isinstance(expression, (int, float, date))
            return self.query.dialect.number(as_number(expression))
        functor, operands = expression.functor, [self._formula(each) for each in expression.arguments]
        if len(operands) == 1:
            return self.query.tidy(self._unary(functor, operands[0]))
        return reduce(lambda left, right: self.query.tidy(self._binary(functor, left, right)), operands)

    def _unary(self, functor: str, operand: str) -> str:
        if functor in ("-", "abs"):
            return f"(-{operand})" if functor == "-" else f"abs({operand})"
        let = self.query.let
        x = let(operand)
        match functor:
            case "sqrt":
                return f"CASE WHEN {x} >= 0 THEN sqrt({x}) END"
            case "log":
                return f"CASE WHEN {x} > 0 THEN ln({x}) END"
            case "exp":
                return (
                    f"CASE WHEN {x} < {_LEAST_EXPONENT} THEN 0 WHEN {x} < {_MOST_EXPONENT} THEN exp({x}) END"
                )
            case "ceiling":
                return f"(-{self.floor(let(f'(-{x})'))})"
            case "round":
                return f"(sign({x}) * {self.floor(let(f'abs({x}) + 0.5'))})"
        return self.floor(x)

    def _binary(self, functor: str, left: str, right: str) -> str:
        if functor in ("+", "-", "*"):
            return f"({left} {functor} {right})"
        if functor == "/":
            return f"({left} / nullif({right}, 0))"
        x, y = self.query.let(left), self.query.let(right)
        if functor in ("min", "max"):
            first = "<=" if functor == "min" else ">="
            return f"CASE WHEN {x} {first} {y} THEN {x} WHEN {y} {first} {x} THEN {y} END"
        return self._modulo(x, y) if functor == "mod" else self._power(x, y)

    def _modulo(self, x: str, y: str) -> str:
        """PostgreSQL has none for doubles. Splitting the divisor keeps 1 mod 0.1 from rounding to 0."""
        let = self.query.let
        times = let(self.floor(let(f"{x} / nullif({y}, 0)")))
        high = let(f"{y} * {2**27 + 1} - ({y} * {2**27 + 1} - {y})")
        rest = let(f"{x} - {times} * {high} - {times} * ({y} - {high})")
        return f"CASE WHEN {rest} * sign({y}) < 0 THEN {rest} + {y} ELSE {rest} END"

    def _power(self, x: str, y: str) -> str:
        size = self.query.let(f"{y} * ln(nullif(abs({x}), 0))")
        return (
            f"CASE WHEN {x} < 0 AND {y} <> {self.floor(y)} THEN NULL WHEN {size} < {_LEAST_EXPONENT} THEN 0"
            f" WHEN {size} < {_MOST_EXPONENT} OR {x} = 0 AND {y} >= 0 THEN power({x}, {y}) END"
        )
