"""FEEL's values, as far as they are known before any question is answered.

A constant is the Python value: None, a bool, a number, a text, a date, a list or a dict. The classes here
stand for what depends on the answers, and for the values that Python has no type for.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from typing import Any, TypeAlias

from kbshell.model import Condition, Term, Value, as_value

Feel: TypeAlias = Any

SCALARS = ("number", "date", "string", "boolean")


class Refusal(Exception):
    """Something that cannot be carried over exactly. Whoever catches it knows the decision and the place."""

    element: Any = None  # the innermost part of the file that was being read


@dataclass(frozen=True)
class Quantity:
    """A number or a date. If it is `nullable`, the model treats a missing one as a case of its own."""

    term: Term
    is_date: bool = False
    nullable: bool = False


@dataclass(frozen=True)
class Truth:
    condition: Condition
    nullable: bool = False


@dataclass(frozen=True)
class Word:
    """A name that holds a text: one of `values`, or with none, any."""

    name: str
    values: tuple[str, ...] = ()
    nullable: bool = False
    mentions: dict[Value, None] = field(default_factory=dict, compare=False)  # what it has been tested for


@dataclass(frozen=True)
class Phrase:
    """Texts and the values of names, joined."""

    parts: tuple[str | Word | Quantity, ...]


@dataclass(frozen=True)
class Members:
    """A name that holds several values. Their order and their repeats are lost."""

    name: str
    values: tuple[Any, ...]


@dataclass(frozen=True)
class Choice:
    condition: Condition
    then: Feel
    otherwise: Feel


@dataclass(frozen=True)
class Duration:
    """Whole `months` or `days`."""

    unit: str
    count: Feel


@dataclass(frozen=True)
class FeelRange:
    """A range or a unary test: pairs of a comparator and what to compare with."""

    limits: tuple[tuple[str, Feel], ...]


@dataclass(frozen=True)
class Untyped:
    """An input that has no type yet. Its first use tells which it has."""

    name: str
    settle: Callable[[str, str], Feel] = field(compare=False)  # declares a name, given its type


@dataclass(frozen=True)
class Routine:
    """A function of the model. `body` takes the arguments by name, and the name of what it concludes."""

    parameters: tuple[tuple[str, str], ...]  # each with its type, or ""
    body: Callable[[dict[str, Feel], str], Feel]


def type_of(value: Feel) -> str:
    """FEEL's name for the type of a value."""
    match value:
        case bool() | Truth():
            return "boolean"
        case date() | Quantity(is_date=True):
            return "date"
        case int() | float() | Quantity():
            return "number"
        case str() | Word() | Phrase():
            return "string"
        case Duration(unit):
            return "days and time duration" if unit == "days" else "years and months duration"
        case Choice(_, then, otherwise):
            return type_of(otherwise if then is None else then)
    names = {list: "list", Members: "list", dict: "context", FeelRange: "range", Routine: "function"}
    return "null" if value is None else names.get(type(value), "Any")


def typed(value: Feel, type_: str) -> Feel:
    """A value, for a place that takes this type."""
    if isinstance(value, Untyped) and type_ in SCALARS:
        return value.settle(value.name, type_)
    if isinstance(value, Untyped):
        raise Refusal(f"the input `{value.name}` has no type")
    if type_ == "list" and type_of(value) in SCALARS:
        return [value]
    return value[0] if isinstance(value, list) and len(value) == 1 and type_ not in ("list", "Any") else value


def is_constant(value: Feel) -> bool:
    return value is None or isinstance(value, (bool, int, float, str, date))


def term_of(value: Feel) -> Term:
    term: Term = value.term if isinstance(value, Quantity) else value
    return term


def finite(number: float) -> Feel:
    if not math.isfinite(number):
        raise Refusal("a number is beyond 1e308")
    return as_value(number)
