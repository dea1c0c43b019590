"""The nodes of terms and conditions. They stand together because each can hold the other."""

import math
from dataclasses import dataclass, field
from datetime import date
from typing import TypeAlias

Value: TypeAlias = str | int | float | date

_EPOCH = date(1970, 1, 1).toordinal()


def as_number(value: int | float | date) -> float:
    """A number, or a date as days since 1970, which is how dates are compared and subtracted."""
    return float(value.toordinal() - _EPOCH if isinstance(value, date) else value)


def as_date(days: float) -> date:
    """The inverse of `as_number` for dates."""
    return date.fromordinal(_EPOCH + int(days // 1))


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
class Attribute(Compound):
    """`fee(C)`: the value that a name has for an entity."""


@dataclass(frozen=True, slots=True)
class ListTerm:
    """`[a, b]` or `[a, b | Tail]`, kept flat so that a long list is not a deep term."""

    items: tuple["Term", ...]
    tail: "Term | None" = None


@dataclass(frozen=True, slots=True)
class Conditional:
    """`if condition then a else b`, as a number or a date."""

    condition: "Condition"
    then: "Term"
    otherwise: "Term"


@dataclass(frozen=True, slots=True)
class Where:
    """What an aggregate ranges over, where that is more than one relation: `count(child(C) and ill(C))`."""

    condition: "Condition"


Term: TypeAlias = Value | Variable | Compound | Attribute | ListTerm | Conditional | Where


@dataclass(frozen=True, slots=True)
class Proposition:
    """A yes/no name `p`, or one value of an attribute, `a = v`."""

    name: str
    value: Value | None = None


@dataclass(frozen=True, slots=True)
class Among:
    """`a in {u, v}`."""

    name: str
    values: tuple[Value, ...]


@dataclass(frozen=True, slots=True)
class Comparison:
    """Two arithmetic expressions under one of `<`, `<=`, `>`, `>=`, `=` and `!=`."""

    left: Term
    operator: str
    right: Term
    written: str = field(default="", compare=False, repr=False)  # in a clause: `is`, `=:=`, `#=` and so on


@dataclass(frozen=True, slots=True)
class Between:
    """`x in 10..20`, both ends included."""

    expression: Term
    low: Term
    high: Term

    @property
    def ends(self) -> tuple[Comparison, Comparison]:
        return Comparison(self.expression, ">=", self.low), Comparison(self.expression, "<=", self.high)


@dataclass(frozen=True, slots=True)
class Fuzzy:
    """`x in fuzzy(a, b, c, d)`: false outside a..d, true within b..c, and linear between."""

    expression: Term
    corners: tuple[float, float, float, float]
    dated: bool = False  # whether the corners were written as dates
    graded: bool = False  # `x rises from a to b`, or `x falls from d to c`: the rule's effect is a slope

    @property
    def written(self) -> list[Value]:
        return [as_date(each) if self.dated and math.isfinite(each) else each for each in self.corners]


@dataclass(frozen=True, slots=True)
class Unknown:
    """`a is unknown`, or with arguments `fee(C) is unknown`."""

    name: str
    arguments: tuple[Term, ...] = ()


@dataclass(frozen=True, slots=True)
class Relation:
    """`parent(X, bob)`, or one of Prolog's built-ins such as `X = Y` and `Y is X + 1`."""

    name: str
    arguments: tuple[Term, ...]


@dataclass(frozen=True, slots=True)
class Not:
    operand: "Condition"


@dataclass(frozen=True, slots=True)
class And:
    operands: tuple["Condition", ...]


@dataclass(frozen=True, slots=True)
class Or:
    operands: tuple["Condition", ...]


@dataclass(frozen=True, slots=True)
class AtLeast:
    count: int
    operands: tuple["Condition", ...]


Atom: TypeAlias = Proposition | Among | Comparison | Between | Fuzzy | Unknown | Relation
Condition: TypeAlias = Atom | Not | And | Or | AtLeast
