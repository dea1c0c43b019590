"""Values and terms: what conditions compare and relations hold."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from typing import TypeAlias
from unicodedata import normalize

Value: TypeAlias = str | int | float | date

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.0|\.[0-9]*[1-9])?")
_EPOCH = date(1970, 1, 1).toordinal()


@dataclass(frozen=True, slots=True)
class Variable:
    """A logic variable. Each `_` stands for a different one."""

    name: str


@dataclass(frozen=True, slots=True)
class Compound:
    """A functor with arguments. In arithmetic it is an operator or function, and text is a name."""

    functor: str
    arguments: tuple["Term", ...]


@dataclass(frozen=True, slots=True)
class ListTerm:
    """`[a, b]` or `[a, b | Tail]`, kept flat so that a long list is not a deep term."""

    items: tuple["Term", ...]
    tail: "Term | None" = None


Term: TypeAlias = Value | Variable | Compound | ListTerm

# The words for yes and no, in lower case.
TRUTH = {**dict.fromkeys(("yes", "y", "true", "t"), True), **dict.fromkeys(("no", "n", "false", "f"), False)}
OPERATORS = frozenset({"+", "-", "*", "/", "**", "mod"})
# The functions of arithmetic, with the number of arguments that each takes; None is two or more.
FUNCTIONS = {
    **dict.fromkeys(("abs", "sqrt", "exp", "log", "floor", "ceiling", "round"), 1),
    **dict.fromkeys(("min", "max"), None),
}


def as_value(raw: Value) -> Value:
    """The one form of a value: 2, 2.0 and '2' are the same, while '02' and '3.10' are text."""
    if isinstance(raw, str):
        if not _PLAIN_NUMBER.fullmatch(raw):
            return normalize("NFC", str(raw))
        raw = float(raw) if "." in raw else int(raw)
    return int(raw) if isinstance(raw, float) and raw.is_integer() and abs(raw) < 2**53 else raw


def as_number(value: int | float | date) -> float:
    """A number, or a date as days since 1970, which is how dates are compared and subtracted."""
    return float(value.toordinal() - _EPOCH if isinstance(value, date) else value)


def as_date(days: float) -> date:
    """The inverse of `as_number` for dates."""
    return date.fromordinal(_EPOCH + int(days // 1))


def leaves(term: Term) -> Iterator[Value | Variable]:
    """The values and variables of a term, left to right."""
    if isinstance(term, Compound):
        for argument in term.arguments:
            yield from leaves(argument)
    elif isinstance(term, ListTerm):
        for item in term.items if term.tail is None else (*term.items, term.tail):
            yield from leaves(item)
    else:
        yield term


def map_variables(term: Term, change: Callable[[Variable], Term]) -> Term:
    """The term with each variable replaced by `change` of it."""
    if isinstance(term, Compound):
        return Compound(term.functor, tuple(map_variables(each, change) for each in term.arguments))
    if isinstance(term, ListTerm):
        items = tuple(map_variables(each, change) for each in term.items)
        tail = None if term.tail is None else map_variables(term.tail, change)
        return (
            ListTerm(items + tail.items, tail.tail) if isinstance(tail, ListTerm) else ListTerm(items, tail)
        )
    return change(term) if isinstance(term, Variable) else term


def has_variables(term: Term) -> bool:
    return any(isinstance(leaf, Variable) for leaf in leaves(term))


def is_aggregate(term: object) -> bool:
    """`count(child(P, _))`, or `sum`, `min` or `max` of an expression over a relation."""
    if not isinstance(term, Compound) or not term.arguments:
        return False
    over = term.arguments[-1]
    shape = term.functor, len(term.arguments)
    is_relation = isinstance(over, Compound) and not is_arithmetic(over)
    return is_relation and shape in (("count", 1), ("sum", 2), ("min", 2), ("max", 2))


def is_arithmetic(term: object) -> bool:
    """Whether a term is a computation, as opposed to a value or a structure."""
    if not isinstance(term, Compound):
        return False
    return term.functor in OPERATORS or term.functor in FUNCTIONS or is_aggregate(term)


def names_in(expression: Term) -> list[str]:
    """The names that an arithmetic expression reads. What an aggregate ranges over holds values."""
    if isinstance(expression, Compound) and not is_aggregate(expression):
        return [name for argument in expression.arguments for name in names_in(argument)]
    return [expression] if isinstance(expression, str) else []
