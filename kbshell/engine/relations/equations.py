"""Takes the values of names out of arguments, where the joins can have only terms and variables.

`rate(children, R)` becomes `rate(V, R) and children = V`. The joins then find each V, and the calculus
tests the equation.
"""

from kbshell.engine.relations.translation import HIDDEN
from kbshell.model import (
    And,
    Atom,
    Attribute,
    Comparison,
    Condition,
    Not,
    Relation,
    Term,
    Unknown,
    Variable,
    map_atoms,
)
from kbshell.model.conditions import map_terms
from kbshell.model.terms import has_variables, is_aggregate, is_arithmetic, map_parts, subterms


def with_equations(condition: Condition) -> Condition:
    return map_atoms(condition, _expanded)


def _expanded(atom: Atom) -> Condition:
    equations: list[Condition] = []
    match atom:
        case Relation("\\=", (left, right)) if _holds_value(left) or _holds_value(right):
            return Not(_expanded(Relation("=", (left, right))))
        case Relation("=", (Variable() as variable, value) | (value, Variable() as variable)) if _is_value(
            value
        ):
            test: Condition = Comparison(as_expression(value, equations), "=", variable)
        case Relation("=", (Attribute() as subject, value)) if not (
            _holds_value(value) or has_variables(value)
        ):
            test = Relation("=", (map_parts(subject, lambda part: as_argument(part, equations)), value))
        case Relation() | Unknown():
            test = map_terms(atom, lambda term: as_argument(term, equations))
        case _:
            test = map_terms(atom, lambda term: as_expression(term, equations))
    return And((test, *equations)) if equations else test


def as_argument(term: Term, equations: list[Condition]) -> Term:
    """An argument with a variable for each value in it. Their equations are added to a list."""
    if not _is_value(term):
        return map_parts(term, lambda part: as_argument(part, equations))
    expression = as_expression(term, equations)
    variable = Variable(f"{HIDDEN}value of {expression}")
    equations.append(Comparison(expression, "=", variable))
    return variable


def as_expression(term: Term, equations: list[Condition]) -> Term:
    """An expression in which the arguments of attributes hold no values, as `fee(eldest)` does."""
    if isinstance(term, Attribute):
        return map_parts(term, lambda part: as_argument(part, equations)) if term.arguments else term.functor
    return term if is_aggregate(term) else map_parts(term, lambda part: as_expression(part, equations))


def _is_value(term: Term) -> bool:
    """Arithmetic in an argument is a structure, as in Prolog, unless it reads the value of a name."""
    return is_arithmetic(term) and _holds_value(term)


def _holds_value(term: Term) -> bool:
    return any(isinstance(each, Attribute) for each in subterms(term))
