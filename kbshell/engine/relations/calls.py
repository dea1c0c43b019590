"""Follows a goal through the clauses that it calls, to refuse one whose answers would mislead.

A relation that nothing defines is a slip, rather than false. And the joins put a test off until its
variables have values, whereas Prolog makes it where it is written, with other answers.
"""

from collections.abc import Collection, Iterator

from kbshell.engine.relations.literals import Predicate, arguments_of, variables_in
from kbshell.engine.relations.planning import order
from kbshell.engine.relations.program import Program
from kbshell.engine.relations.store import Positions
from kbshell.engine.relations.translation import (
    HIDDEN,
    IDENTITIES,
    Conjunction,
    alternatives,
    terms_of,
    visible,
)
from kbshell.engine.relations.uncertainty import reads_of, relations_in
from kbshell.errors import Diagnostic, did_you_mean
from kbshell.model import And, Comparison, Condition, Not, Proposition, Relation, Statement, Term, atoms

# The built-in predicates that give the same answers whenever their arguments get their values.
_LOGICAL = frozenset(["=", "dif", "member", "append", "select", "nth0", "nth1", "length", "last", "reverse"])


def undefined(program: Program, goal: Condition, defined: Collection[Predicate]) -> Iterator[Diagnostic]:
    """The relations that the rules for a goal read, though they are neither `defined` nor built in."""
    waiting = list(_called(goal))
    seen = set(waiting)
    while waiting:
        for clause in program.clauses.get(waiting.pop(), ()):
            for read in _called(And(clause.conditions)):
                if read not in seen and clause.rule:
                    seen.add(read)
                    waiting.append(read)
                    if _is_undefined(read, program, defined):
                        yield undefined_relation(clause.rule, read, defined)


def undefined_reads(program: Program, defined: Collection[Predicate]) -> dict[Predicate, Diagnostic]:
    """The same for every rule and formula of a base."""
    return {
        read: undefined_relation(definition.statement, read, defined)
        for own in program.of_statement.values()
        for definition in own
        for read in reads_of(definition)
        if read.arity and _is_undefined(read, program, defined)
    }


def undefined_relation(rule: Statement, predicate: Predicate, defined: Collection[Predicate]) -> Diagnostic:
    hint = did_you_mean(predicate.name, {each.name for each in defined} - {predicate.name})
    hint = hint or dynamic_hint(predicate)
    message = f"No fact or rule defines `{predicate if predicate.arity else predicate.name}`."
    return rule.diagnose("undefined-relation", message, predicate.name, hint=hint)


def dynamic_hint(predicate: Predicate) -> str:
    return f"If its facts are told later, declare `:- dynamic {predicate}.`"


def _called(condition: Condition) -> Iterator[Predicate]:
    yield from map(Predicate.of, relations_in(condition))
    yield from (Predicate.of(each) for each in atoms(condition) if isinstance(each, Proposition))


def _is_undefined(predicate: Predicate, program: Program, defined: Collection[Predicate]) -> bool:
    return predicate not in defined and HIDDEN not in predicate.name and not _is_builtin(predicate, program)


def _is_builtin(predicate: Predicate, program: Program) -> bool:
    return program.is_builtin(predicate) or (predicate.arity == 2 and predicate.name in IDENTITIES)


def early_tests(program: Program, goal: Condition) -> Iterator[Diagnostic]:
    """The tests that Prolog would reach while one of their variables has no value."""
    return _LeftToRight(program).condition(program.translator.named(goal), set(), set(), None)


class _LeftToRight:
    """Mode analysis: which variables have values at each goal, when goals run in the order written."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._seen: set[tuple[Predicate, Positions]] = set()
        self._waiting: list[tuple[Predicate, Positions]] = []

    def condition(
        self, condition: Condition, bound: set[str], outer: set[str], rule: Statement | None
    ) -> Iterator[Diagnostic]:
        for goals in alternatives(condition):
            yield from self._conjunction(goals, bound, outer, rule)
        while rule is None and self._waiting:
            predicate, mode = self._waiting.pop()
            for clause in self.program.clauses[predicate]:
                head = arguments_of(clause.head) if clause.head else ()
                given = set(variables_in(*(each for at, each in enumerate(head) if at in mode)))
                yield from self._conjunction(clause.conditions, given, {*variables_in(*head)}, clause.rule)

    def _conjunction(
        self, goals: Conjunction, given: set[str], outer: set[str], rule: Statement | None
    ) -> Iterator[Diagnostic]:
        scope, bound = {*outer, *visible(goals)}, given
        for at, goal in enumerate(goals):
            needed = variables_in(*self._tested(goal, bound))
            for name in needed:
                if name in scope and name not in bound and HIDDEN not in name:
                    message = f"`{name}` has no value yet where Prolog would make this test."
                    hint = "Write the test after the goal that gives the value."
                    place = rule.locate(name) if rule else None
                    yield Diagnostic("unsafe-variable", message, place, hint)
            if isinstance(goal, Not):
                yield from self.condition(goal.operand, bound, bound, rule)
            elif isinstance(goal, (Relation, Proposition)) and Predicate.of(goal) in self.program.clauses:
                call = Predicate.of(goal), _mode(goal, bound)
                self._waiting += [call] * (call not in self._seen)
                self._seen.add(call)
            bound = order(self.program.translator.body(goals[: at + 1], scope), given, self.program).bound

    def _tested(self, goal: Condition, bound: set[str]) -> list[Term]:
        """The terms of a goal that must have their values when Prolog reaches it."""
        match goal:
            case Comparison(_, _, right, "is"):
                return [right]
            case Comparison(written=written):
                return [] if written.startswith("#") else terms_of(goal)
            case Not():
                return terms_of(goal)
            case Relation(name) if name not in _LOGICAL and _is_builtin(Predicate.of(goal), self.program):
                runs = name not in IDENTITIES and self.program.accepts(Predicate.of(goal), _mode(goal, bound))
                return [] if runs else terms_of(goal)
        return []


def _mode(goal: Relation | Proposition, bound: set[str]) -> Positions:
    return tuple(at for at, each in enumerate(arguments_of(goal)) if bound.issuperset(variables_in(each)))
