"""Conditions: the atomic tests of a premise, and the connectives that join them."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypeAlias

from kbshell.model.terms import Term, Value, as_date, names_in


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


@dataclass(frozen=True, slots=True)
class Between:
    """`x in 10..20`, both ends included."""

    expression: Term
    low: Term
    high: Term


@dataclass(frozen=True, slots=True)
class Fuzzy:
    """`x in fuzzy(a, b, c, d)`: false outside a..d, true within b..c, and linear between."""

    expression: Term
    corners: tuple[float, float, float, float]
    dated: bool = False  # whether the corners were written as dates

    @property
    def written(self) -> list[Value]:
        return [as_date(each) if self.dated and math.isfinite(each) else each for each in self.corners]


@dataclass(frozen=True, slots=True)
class Unknown:
    """`a is unknown`."""

    name: str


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

TRUE = And(())
FALSE = Or(())
_GATES = (And, Or, AtLeast)


def all_of(conditions: Iterable[Condition]) -> Condition:
    """The conjunction of any number of conditions."""
    operands = tuple(conditions)
    return operands[0] if len(operands) == 1 else And(operands)


def any_of(conditions: Iterable[Condition]) -> Condition:
    """The disjunction of any number of conditions."""
    operands = tuple(conditions)
    return operands[0] if len(operands) == 1 else Or(operands)


def conjuncts(condition: Condition) -> tuple[Condition, ...]:
    """The inverse of `all_of`."""
    return condition.operands if isinstance(condition, And) else (condition,)


def literals(condition: Condition, positive: bool = True) -> list[tuple[Atom, bool]]:
    """The atoms of a condition, left to right, each with False if it stands under a negation."""
    found: list[tuple[Atom, bool]] = []
    for part in condition.operands if isinstance(condition, _GATES) else (condition,):
        if isinstance(part, _GATES):
            found += literals(part, positive)
        elif isinstance(part, Not):
            found += literals(part.operand, not positive)
        else:
            found.append((part, positive))
    return found


def atoms(condition: Condition) -> list[Atom]:
    """The atomic tests of a condition, left to right."""
    return [atom for atom, _ in literals(condition)]


def map_atoms(condition: Condition, change: Callable[[Atom], Condition]) -> Condition:
    """The condition with each atom replaced by `change(atom)`."""
    if isinstance(condition, _GATES):
        return replace(
            condition, operands=tuple(map_atoms(operand, change) for operand in condition.operands)
        )
    if isinstance(condition, Not):
        return Not(map_atoms(condition.operand, change))
    return change(condition)


def map_terms(condition: Condition, change: Callable[[Term], Term]) -> Condition:
    """The condition with each argument and expression replaced by `change` of it."""

    def changed(atom: Atom) -> Condition:
        match atom:
            case Relation(name, arguments):
                return Relation(name, tuple(map(change, arguments)))
            case Comparison(left, operator, right):
                return Comparison(change(left), operator, change(right))
            case Between(expression, low, high):
                return Between(change(expression), change(low), change(high))
            case Fuzzy(expression):
                return replace(atom, expression=change(expression))
        return atom

    return map_atoms(condition, changed)


def expressions(atom: Atom) -> tuple[Term, ...]:
    """The arithmetic expressions in an atom."""
    if isinstance(atom, Comparison):
        return atom.left, atom.right
    if isinstance(atom, Between):
        return atom.expression, atom.low, atom.high
    return (atom.expression,) if isinstance(atom, Fuzzy) else ()


def names_read(atom: Atom) -> list[str]:
    """The names that an atom tests. Relations are not among them."""
    if isinstance(atom, (Proposition, Among, Unknown)):
        return [atom.name]
    return [name for expression in expressions(atom) for name in names_in(expression)]
