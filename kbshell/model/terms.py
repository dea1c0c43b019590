"""What terms are and hold: values, functions, aggregates, and the names and variables in them."""

import re
from collections.abc import Callable, Iterator
from typing import TypeGuard
from unicodedata import normalize

from kbshell.model.conditions import TRUE, atoms, expressions, map_terms, terms_in
from kbshell.model.nodes import (
    Among,
    Atom,
    Attribute,
    Compound,
    Condition,
    Conditional,
    ListTerm,
    Proposition,
    Term,
    Unknown,
    Value,
    Variable,
    Where,
)

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.0|\.[0-9]*[1-9])?")

# The words for yes and no, in lower case.
TRUTH = {**dict.fromkeys(("yes", "y", "true", "t"), True), **dict.fromkeys(("no", "n", "false", "f"), False)}
TRUTH_OR_BIT = TRUTH | {"1": True, "0": False}
OPERATORS = frozenset({"+", "-", "*", "/", "**", "mod"})
# The functions of the calendar, with the number of dates that each takes.
CALENDAR = {"years": 2, "months": 2, "year": 1, "month": 1, "day": 1, "weekday": 1}
# The functors of `D + N years`, `months` and `days`, with their units.
SHIFTS = {"add_years": "year", "add_months": "month", "add_days": "day"}
# The functions of arithmetic, with the fewest and the most arguments that each takes.
FUNCTIONS: dict[str, tuple[int, float]] = {
    **dict.fromkeys(("abs", "sqrt", "exp", "log", "floor", "ceiling"), (1, 1)),
    **dict.fromkeys(("min", "max"), (2, float("inf"))),
    "round": (1, 2),
    **{name: (count, count) for name, count in CALENDAR.items()},
    **dict.fromkeys(SHIFTS, (2, 2)),
}
# What a clause may compute besides, so that `max(0, X // 2)` is taken for no aggregate.
_PROLOG_FUNCTIONS = {
    *((name, 1) for name in ("sign", "float", "integer", "truncate", "\\")),
    *((name, 1) for name in ("sin", "cos", "tan", "asin", "acos", "atan")),
    *((name, 2) for name in ("//", "rem", "div", "gcd", "^", "<<", ">>", "/\\", "\\/", "xor", "atan2")),
}
_BRANCHES = (Compound, ListTerm, Conditional, Where)


def as_value(raw: Value) -> Value:
    """The one form of a value: 2, 2.0 and '2' are the same, while '02' and '3.10' are text."""
    if isinstance(raw, str):
        if not _PLAIN_NUMBER.fullmatch(raw):
            return normalize("NFC", str(raw))
        raw = float(raw) if "." in raw else int(raw)
    return int(raw) if isinstance(raw, float) and raw.is_integer() and abs(raw) < 2**53 else raw


def parts(term: Term) -> tuple[Term, ...]:
    """The terms directly inside a term, left to right."""
    if isinstance(term, Compound):
        return term.arguments
    if isinstance(term, ListTerm):
        return term.items if term.tail is None else (*term.items, term.tail)
    if not isinstance(term, (Conditional, Where)):
        return ()
    tested = tuple(each for atom in atoms(term.condition) for each in terms_in(atom))
    return tested if isinstance(term, Where) else (*tested, term.then, term.otherwise)


def list_of(items: tuple[Term, ...], tail: Term | None) -> ListTerm:
    """`[a | [b]]` is `[a, b]`."""
    return ListTerm(items + tail.items, tail.tail) if isinstance(tail, ListTerm) else ListTerm(items, tail)


def map_parts(term: Term, change: Callable[[Term], Term]) -> Term:
    """The term with each of its `parts` replaced by `change` of it."""
    if isinstance(term, Compound):
        return type(term)(term.functor, tuple(map(change, term.arguments)))
    if isinstance(term, ListTerm):
        return list_of(tuple(map(change, term.items)), None if term.tail is None else change(term.tail))
    if isinstance(term, Conditional):
        return Conditional(map_terms(term.condition, change), change(term.then), change(term.otherwise))
    return Where(map_terms(term.condition, change)) if isinstance(term, Where) else term


def subterms(term: Term) -> Iterator[Term]:
    """A term and all those inside it, outermost first."""
    yield term
    for part in parts(term):
        yield from subterms(part)


def leaves(term: Term) -> Iterator[Value | Variable]:
    """The values and variables of a term, left to right."""
    if isinstance(term, _BRANCHES):
        for part in parts(term):
            yield from leaves(part)
    else:
        yield term


def map_variables(term: Term, change: Callable[[Variable], Term]) -> Term:
    """The term with each variable replaced by `change` of it."""
    if isinstance(term, _BRANCHES):
        return map_parts(term, lambda part: map_variables(part, change))
    return change(term) if isinstance(term, Variable) else term


def has_variables(term: Term) -> bool:
    return any(isinstance(leaf, Variable) for leaf in leaves(term))


def is_aggregate(term: object) -> TypeGuard[Compound]:
    """`count(child(P, _))`, or `sum`, `min` or `max` of an expression over a relation or a condition."""
    if type(term) is not Compound:
        return False
    if (term.functor, len(term.arguments)) not in (("count", 1), ("sum", 2), ("min", 2), ("max", 2)):
        return False
    over = term.arguments[-1]
    if type(over) is Compound and (over.functor, len(over.arguments)) in _PROLOG_FUNCTIONS:
        return term.functor in ("count", "sum")
    if type(over) is Compound and over.functor in CALENDAR:
        return term.functor in ("count", "sum") or _ranges_over(term.arguments[0], over)
    return isinstance(over, Where) or (isinstance(over, Compound) and not is_arithmetic(over))


def _ranges_over(expression: Term, call: Compound) -> bool:
    """Tells a relation called `year`, as in `max(Y, year(Y))`, from the function in `max(0, year(D))`."""
    if any(isinstance(each, Compound) and each.functor in CALENDAR for each in subterms(expression)):
        return False
    return any(isinstance(leaf, Variable) and leaf in call.arguments for leaf in leaves(expression))


def is_relational(term: Term) -> bool:
    """Whether a term has a variable, an entity's attribute or an aggregate in it."""
    return any(isinstance(each, (Variable, Attribute)) or is_aggregate(each) for each in subterms(term))


def is_arithmetic(term: object) -> bool:
    """Whether a term is a computation, as opposed to a value or a structure."""
    if type(term) is not Compound:
        return isinstance(term, (Attribute, Conditional))
    return term.functor in OPERATORS or term.functor in FUNCTIONS or is_aggregate(term)


def operands(expression: Term) -> tuple[Term, ...]:
    """What an expression computes with. The arguments of an aggregate or an attribute are not among them."""
    if isinstance(expression, Conditional):
        return expression.then, expression.otherwise
    return expression.arguments if type(expression) is Compound and not is_aggregate(expression) else ()


def numbers_in(expression: Term) -> list[str]:
    """The names that an expression reads as numbers or dates."""
    if isinstance(expression, str):
        return [expression]
    inner = expression.arguments[:-1] if is_aggregate(expression) else operands(expression)
    return [name for operand in inner for name in numbers_in(operand)]


def tests_in(term: Term) -> list[Atom]:
    """The atoms of the conditions that stand inside a term, at any depth."""
    if not isinstance(term, _BRANCHES):
        return []
    inner = (each for each in subterms(term) if isinstance(each, (Conditional, Where)))
    return [atom for each in inner for atom in atoms(each.condition)]


def names_in(expression: Term) -> list[str]:
    """The names that an expression reads. What an aggregate ranges over holds values."""
    if not isinstance(expression, _BRANCHES):
        return [expression] if isinstance(expression, str) else []
    return numbers_in(expression) + [name for atom in tests_in(expression) for name in names_read(atom)]


def names_read(atom: Atom) -> list[str]:
    """The names that an atom tests. Relations are not among them."""
    if isinstance(atom, (Proposition, Among)) or (isinstance(atom, Unknown) and not atom.arguments):
        return [atom.name]
    return [name for expression in expressions(atom) for name in names_in(expression)]


def names_tested(condition: Condition | None) -> list[str]:
    """The distinct names that a condition reads, left to right."""
    return [*{name: None for atom in atoms(condition or TRUE) for name in names_read(atom)}]
