"""Building conditions, and walking over their atomic tests."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from kbshell.model.nodes import (
    And,
    AtLeast,
    Atom,
    Between,
    Comparison,
    Condition,
    Fuzzy,
    Not,
    Or,
    Relation,
    Term,
    Unknown,
)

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
            case Unknown(name, arguments):
                return Unknown(name, tuple(map(change, arguments)))
            case Comparison(left, operator, right, written):
                return Comparison(change(left), operator, change(right), written)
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


def terms_in(atom: Atom) -> tuple[Term, ...]:
    """The expressions or the arguments of an atom."""
    return atom.arguments if isinstance(atom, (Relation, Unknown)) else expressions(atom)
