"""Join ordering: which literal of a body runs next, and whether all of them ever can."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from kbshell.engine.relations.literals import (
    Absence,
    Aggregate,
    Arithmetic,
    Body,
    Call,
    Identity,
    Literal,
    Lookup,
    Predicate,
    Structure,
    known_positions,
    variables,
    variables_in,
)
from kbshell.engine.relations.store import Positions
from kbshell.model import Term, Variable

_DERIVED_SIZE = 10**4  # a guess: a derived relation is not known before it is asked for


class Callees(Protocol):
    def accepts(self, predicate: Predicate, mode: Positions) -> bool:
        """Whether a predicate can be solved when these arguments have values."""

    def needs_guards(self, literal: Literal) -> bool:
        """Whether it may never end, or raise an error, unless what is written before it runs first."""


class Ordering(NamedTuple):
    literals: list[Literal]
    stuck: list[Literal]  # those that need a value which nothing gives
    bound: set[str]


def order(body: Iterable[Literal], given: Iterable[str], callees: Callees) -> Ordering:
    """Greedily: tests, then what gives one value, then the join that is likely to add the fewest rows."""
    waiting, done, bound = list(body), [], set(given)
    while ready := [literal for literal in waiting if _can_run(literal, bound, callees)]:
        ready[1:] = [each for each in ready[1:] if not callees.needs_guards(each)]
        best = min(ready, key=lambda literal: _cost(literal, bound))
        waiting.remove(best)
        done.append(best)
        bound.update(variables(best.arguments))
    return Ordering(done, waiting, bound)


def _can_run(literal: Literal, bound: set[str], callees: Callees) -> bool:
    known = known_positions(literal.arguments, bound)
    missing = len(literal.arguments) - len(known)
    match literal:
        case Lookup():
            return True
        case Call(predicate):
            return callees.accepts(predicate, known)
        case Structure():
            return 0 in known or missing == 1
        case Identity(operator):
            return missing <= (operator == "=")
        case Arithmetic():
            return not missing or assigned(literal, bound) is not None
        case Absence(bodies):
            return not missing and all(_is_solvable(body, bound, [], callees) for body in bodies)
        case Aggregate(_, expression, _, bodies):
            needed = variables_in(expression)
            return missing == (0 not in known) and all(
                _is_solvable(each, bound, needed, callees) for each in bodies
            )


def _is_solvable(body: Body, bound: set[str], needed: list[str], callees: Callees) -> bool:
    ordering = order(body, bound, callees)
    return not ordering.stuck and ordering.bound.issuperset(needed)


def assigned(equation: Arithmetic, bound: set[str]) -> tuple[str, Term] | None:
    """The variable that an equation can give a value, and the expression that it takes it from."""
    for side, other in ((equation.left, equation.right), (equation.right, equation.left)):
        lone = isinstance(side, Variable) and side.name not in bound
        if lone and equation.operator == "=" and bound.issuperset(variables_in(other)):
            return variables_in(side)[0], other
    return None


def _cost(literal: Literal, bound: set[str]) -> tuple[int, float]:
    arguments = literal.arguments
    known = known_positions(arguments, bound)
    if len(known) == len(arguments):
        return 0, isinstance(literal, (Call, Absence))
    if not isinstance(literal, (Call, Lookup)):
        return 1, isinstance(literal, Aggregate)
    connected = not bound.isdisjoint(variables(arguments))
    if isinstance(literal, Lookup) and literal.seen is None:
        rows = literal.store.fan_out(known)
    else:
        rows = _DERIVED_SIZE ** (1 - len(known) / len(arguments))
    return 2 if connected else 3, rows
