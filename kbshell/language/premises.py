"""Gives the raw parts of an `if` rule their meaning.

The grammar cannot tell a name from a variable, a relation from a function or a value from an
expression. The whole rule can: a capitalised word is a variable where a relation takes it.
"""

import math
from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from typing import Any

from kbshell.errors import did_you_mean
from kbshell.language.tokens import Mistake
from kbshell.model import (
    FALSE,
    TRUE,
    Among,
    And,
    Assignment,
    AtLeast,
    Between,
    Comparison,
    Compound,
    Conclusion,
    Condition,
    Consequent,
    Fuzzy,
    ListTerm,
    Not,
    Notes,
    Or,
    Proposition,
    Relation,
    Rule,
    Term,
    Unknown,
    Variable,
    any_of,
    as_number,
    as_value,
    leaves,
)
from kbshell.model.terms import FUNCTIONS, OPERATORS, is_aggregate, is_arithmetic

_PLAIN = (str, int, float, date)
_QUOTE_IT = "If it is one name or value, put it in quotes."


class Quoted(str):
    """Text from between single quotes, which is never a word of the language."""

    __slots__ = ()


def rule_of(premise: Any, conclusions: tuple[Any, ...], label: str | None, notes: Notes) -> Rule:
    scope = Scope.of(premise, *(conclusion[0] for conclusion in conclusions))
    condition = premise if premise is None else scope.condition(premise)
    return Rule(condition, tuple(map(scope.conclusion, conclusions)), label, notes)


def as_name(raw: Any) -> str:
    if isinstance(raw, Variable):
        return raw.name
    if isinstance(raw, str):
        return str(raw)
    raise Mistake("A name is expected here.", _first_word(raw), _QUOTE_IT)


def read_term(raw: Any, variables: bool = True) -> Term:
    """An argument of a relation, where a word is a value or, if capitalised, a variable."""
    if isinstance(raw, Variable):
        return raw if variables else raw.name
    if isinstance(raw, _PLAIN):
        return as_value(raw)
    if isinstance(raw, Compound):
        return Compound(raw.functor, tuple(read_term(argument, variables) for argument in raw.arguments))
    if isinstance(raw, ListTerm):
        tail = None if raw.tail is None else read_term(raw.tail, variables)
        return ListTerm(tuple(read_term(item, variables) for item in raw.items), tail)
    raise Mistake("A condition cannot stand where a value is expected.", _first_word(raw))


def read_expression(raw: Any) -> Term:
    return Scope.of(Comparison(raw, "=", 0)).expression(raw)


class Scope(frozenset[Variable]):
    """The variables of one rule."""

    @classmethod
    def of(cls, *parts: Any) -> "Scope":
        calls = [call for part in parts if not isinstance(part, str) for call in _relations(part)]
        return cls(leaf for call in calls for leaf in leaves(call) if isinstance(leaf, Variable))

    def condition(self, raw: Any) -> Condition:
        match raw:
            case Comparison():
                return self._comparison(raw.left, raw.operator, raw.right)
            case str():
                return Proposition(str(raw)) if isinstance(raw, Quoted) else _word(raw)
            case And() | Or():
                return type(raw)(tuple(map(self.condition, raw.operands)))
            case Not():
                return Not(self.condition(raw.operand))
            case AtLeast():
                return AtLeast(raw.count, tuple(map(self.condition, raw.operands)))
            case Among():
                return self._among(raw.name, raw.values)
            case Between():
                return self._interval(self.expression(raw.expression), raw.low, raw.high)
            case Variable() if raw not in self:
                return Proposition(raw.name)
            case Compound() if raw.functor not in OPERATORS:
                return self.relation(raw)
        raise Mistake("This is not a condition: compare it with something.", _first_word(raw), _QUOTE_IT)

    def relation(self, raw: Compound) -> Relation:
        return Relation(raw.functor, tuple(map(read_term, raw.arguments)))

    def conclusion(self, raw: tuple[Any, ...]) -> Consequent:
        target, value, weight, negated = raw
        if isinstance(target, Compound):
            return Conclusion(self.relation(target), weight, negated)
        if value is None:
            return Conclusion(Proposition(target), weight, negated)
        if self._is_value(value):
            return Conclusion(Proposition(target, as_value(self._plain(value))), weight, negated)
        expression = self.expression(value)
        if weight is not None or negated:
            raise Mistake("A computed conclusion takes neither a weight nor `not`.", target, _QUOTE_IT)
        return Assignment(target, expression)

    def expression(self, raw: Any) -> Term:
        if isinstance(raw, Variable):
            return raw if raw in self else raw.name
        if isinstance(raw, _PLAIN):
            return str(raw) if isinstance(raw, str) else as_value(raw)
        if not isinstance(raw, Compound):
            raise Mistake("A number is expected here.", _first_word(raw))
        if is_aggregate(raw):
            return read_term(raw)
        if raw.functor not in OPERATORS:
            _check_call(raw)
        return Compound(raw.functor, tuple(map(self.expression, raw.arguments)))

    def _is_value(self, raw: Any) -> bool:
        return isinstance(raw, _PLAIN) or (isinstance(raw, Variable) and raw not in self)

    def _plain(self, raw: Any) -> Any:
        return raw.name if isinstance(raw, Variable) and raw not in self else raw

    def _comparison(self, left: Any, operator: str, right: Any) -> Condition:
        left = self._plain(left)
        if operator == "is":
            return self._identity(left, right)
        if operator in ("=", "!="):
            if isinstance(left, str) and self._is_value(right):
                test = Proposition(str(left), as_value(self._plain(right)))
                return test if operator == "=" else Not(test)
            if isinstance(left, (Variable, ListTerm)) and not is_arithmetic(right):
                terms = read_term(left), read_term(self._plain(right))
                return Relation("=" if operator == "=" else "\\=", terms)
        return Comparison(self.expression(left), operator, self.expression(right))

    def _identity(self, left: Any, right: Any) -> Condition:
        if isinstance(left, Variable):
            return Comparison(left, "=", self.expression(right))
        if right in ("unknown", "known") and not isinstance(right, Quoted):
            test = Unknown(as_name(left))
            return test if right == "unknown" else Not(test)
        hint = f"Write `{_first_word(left)} = {_first_word(right)}`, or `!=` for `is not`."
        raise Mistake("`is` goes with `unknown`; a value is tested with `=`.", "is", hint)

    def _among(self, subject: Any, values: tuple[Any, ...]) -> Condition:
        if subject in self:
            return any_of(Relation("=", (subject, value)) for value in values)
        return Among(as_name(subject), tuple(dict.fromkeys(values)))

    def _interval(self, expression: Term, low: Any, high: Any) -> Condition:
        if high is not None:
            return Between(expression, self.expression(low), self.expression(high))
        if not (isinstance(low, Compound) and low.functor == "fuzzy" and len(low.arguments) == 4):
            raise Mistake("`in` takes `{a, b}`, `10..20` or `fuzzy(10, 12, 18, 20)`.", "in")
        a, b, c, d = map(_corner, low.arguments)
        if not a <= b <= c <= d or math.isinf(a) != math.isinf(b) or math.isinf(c) != math.isinf(d):
            hint = "An open end repeats its infinity, as in `fuzzy(37, 38, inf, inf)`."
            raise Mistake("The corners of a fuzzy interval must rise from left to right.", "fuzzy", hint)
        dated = any(isinstance(each, date) for each in low.arguments)
        if dated and any(isinstance(each, (int, float)) for each in low.arguments):
            raise Mistake("The corners of a fuzzy interval are all numbers or all dates.", "fuzzy")
        return Fuzzy(expression, (a, b, c, d), dated)


@lru_cache(2**14)  # names recur, and one object for each is quicker to make and to compare
def _word(word: str) -> Condition:
    return TRUE if word == "true" else FALSE if word == "false" else Proposition(word)


def _corner(raw: Any) -> float:
    if isinstance(raw, (int, float, date)):
        return as_number(raw)
    if raw in ("inf", Compound("-", ("inf",))):
        return math.inf if raw == "inf" else -math.inf
    raise Mistake("The corners of a fuzzy interval are numbers, `inf` or `-inf`.", _first_word(raw))


def _check_call(call: Compound) -> None:
    name, count = call.functor, len(call.arguments)
    if name not in FUNCTIONS:
        weight = count == 1 and isinstance(call.arguments[0], (int, float))
        hint = f"A weight follows a space: `{name} ({call.arguments[0]})`." if weight else ""
        raise Mistake(f"There is no function `{name}`.", name, did_you_mean(name, FUNCTIONS) or hint)
    if (count == 1) != (FUNCTIONS[name] == 1):
        raise Mistake(f"`{name}` takes {'one number' if FUNCTIONS[name] else 'two numbers or more'}.", name)


def _relations(raw: Any) -> Iterator[Compound]:
    """The calls that stand as conditions, and those that an aggregate ranges over."""
    if isinstance(raw, (And, Or, AtLeast)):
        for operand in raw.operands:
            yield from _relations(operand)
    elif isinstance(raw, Comparison):
        for side in (raw.left, raw.right):
            if isinstance(side, Compound):
                yield from _aggregates(side)
    elif isinstance(raw, Not):
        yield from _relations(raw.operand)
    elif isinstance(raw, Compound):
        yield raw


def _aggregates(raw: Any) -> Iterator[Compound]:
    if is_aggregate(raw):
        yield raw
    elif isinstance(raw, Compound):
        for argument in raw.arguments:
            yield from _aggregates(argument)


def _first_word(raw: Any) -> object:
    """A word of the raw text for an error to point at."""
    if isinstance(raw, (Compound, ListTerm)):
        raw = next(leaves(raw), None)
    return raw.name if isinstance(raw, Variable) else raw if isinstance(raw, _PLAIN) else None
