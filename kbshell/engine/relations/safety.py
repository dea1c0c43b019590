"""Says why something cannot be solved: which variable, in which rule, never gets a value."""

from collections.abc import Iterable

from kbshell.engine.relations.literals import (
    Absence,
    Aggregate,
    Arguments,
    Call,
    Clause,
    Predicate,
    Structure,
    known_positions,
    variables,
    variables_in,
)
from kbshell.engine.relations.planning import Ordering, order
from kbshell.engine.relations.program import Program
from kbshell.engine.relations.store import Positions
from kbshell.engine.relations.translation import HIDDEN
from kbshell.errors import KbshellError

_HINT = "Give it one in the query, or add a relation that lists what it can be."


class UnboundError(KbshellError):
    """A variable needs a value, and nothing gives it one. `variable` names it if it is the query's own."""

    def __init__(self, message: str, variable: str | None = None) -> None:
        super().__init__(message)
        self.variable = variable


def unsafe_query(ordering: Ordering, wanted: Iterable[str], program: Program) -> UnboundError:
    """The error for a query that cannot be solved. It points into the rule that is the cause, if one is."""
    name, clause = _culprit(ordering, tuple(wanted), None, program, set())
    if clause is None or clause.rule is None:
        return UnboundError(f"Nothing in the query gives `{name}` a value.", name)
    message = f"Nothing gives `{name}` a value here."
    hint = _HINT + f" A name with a capital goes in quotes: '{name}'." * (not clause.body)
    return UnboundError(str(clause.rule.diagnose("unsafe-variable", message, name, hint=hint)))


def lacking(ordering: Ordering, head: Arguments, program: Program) -> str:
    """A variable that has no value, as the user spelt it."""
    names = [
        name for literal in ordering.stuck if not isinstance(literal, Structure) for name in literal.arguments
    ]
    for literal in ordering.stuck:
        if isinstance(literal, (Absence, Aggregate)):
            inner = [order(body, ordering.bound, program) for body in literal.bodies]
            names += [lacking(each, (), program) for each in inner if each.stuck]
            names += variables_in(literal.expression) if isinstance(literal, Aggregate) else []
    names += [*head, *(name for literal in ordering.stuck for name in literal.arguments)]
    free = [name for name in variables(names) if name not in ordering.bound and HIDDEN not in name]
    # One that an equation would assign is missing only because another is.
    results = {literal.arguments[0] for literal in ordering.stuck if getattr(literal, "operator", "") == "="}
    return next((name for name in free if name not in results), free[0] if free else "_")


def _culprit(
    ordering: Ordering,
    head: Arguments,
    clause: Clause | None,
    program: Program,
    seen: set[tuple[Predicate, Positions]],
) -> tuple[str, Clause | None]:
    for literal in ordering.stuck[:1]:
        if isinstance(literal, Call) and literal.predicate in program.clauses:
            call = literal.predicate, known_positions(literal.arguments, ordering.bound)
            causes = [each for each in program.clauses[call[0]] if program.is_unsafe(each, call[1])]
            if causes and call not in seen:
                inner = program.ordering(causes[0], call[1])
                return _culprit(inner, causes[0].arguments, causes[0], program, seen | {call})
    return lacking(ordering, head, program), clause
