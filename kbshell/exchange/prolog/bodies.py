"""Writes a clause's goals in an order for Prolog: each test after what gives its variables values."""

from collections.abc import Iterable

from kbshell.engine.relations.literals import Head, Predicate, arguments_of, ranged_over, variables_in
from kbshell.engine.relations.planning import order
from kbshell.engine.relations.program import Program
from kbshell.engine.relations.translation import (
    IDENTITIES,
    Conjunction,
    alternatives,
    map_aggregates,
    own_variables,
    visible,
)
from kbshell.exchange.prolog.terms import call, term
from kbshell.language.spelling import PROLOG_COMPARATORS
from kbshell.model import (
    Between,
    Comparison,
    Compound,
    Condition,
    ListTerm,
    Not,
    Or,
    Proposition,
    Relation,
    Term,
    Variable,
)

_TOTAL = frozenset({"+", "-", "*", "abs", "min", "max"})  # defined on all numbers, and whole on whole ones


class Bodies:
    """Arithmetic is Prolog's own where that gives the same. Elsewhere it goes through `kb_arithmetic`.

    `numeric` says that only numbers can reach a comparison, and `whole` that they are all whole.
    """

    def __init__(self, program: Program, numeric: bool, whole: bool) -> None:
        self.program, self.numeric, self.whole = program, numeric, whole

    def of(self, head: Head, conditions: Conjunction) -> list[str]:
        """A predicate that cannot be listed is taken to be called with what its body cannot find."""
        own = variables_in(*arguments_of(head))
        given = set() if self.program.accepts(Predicate.of(head), ()) else {*own}
        for name in reversed(own) if given else ():
            body = self.program.translator.body(conditions, own)
            ordering = order(body, given - {name}, self.program)
            if not ordering.stuck and name in ordering.bound:
                given.remove(name)
        return self._goals(conditions, set(), {*own}, given)

    def _goals(self, conditions: Conjunction, bound: set[str], outer: set[str], given: set[str]) -> list[str]:
        scope, waiting, goals = {*outer, *visible(conditions)}, list(conditions), []

        def can_run(goal: Condition) -> bool:
            # Calls stay as their author wrote them, since another order might not end.
            is_call = isinstance(goal, Relation) and goal.name not in IDENTITIES
            known = bound | (outer if given and is_call else given)
            return not order(self.program.translator.body((goal,), scope), known, self.program).stuck

        while waiting:
            waiting.remove(ready := next(filter(can_run, waiting), waiting[0]))
            goals += self._goal(ready, bound | given, scope)
            bound = bound | {*visible([ready])}
        return goals

    def _goal(self, condition: Condition, bound: set[str], scope: set[str]) -> list[str]:
        match condition:
            case Not(operand):
                return [f"\\+ {self._nested(operand, scope)}"]
            case Or(operands):
                return [_either(self._goal(each, bound, scope) for each in operands)]
            case Between():
                return [goal for end in condition.ends for goal in self._goal(end, bound, scope)]
            case Comparison():
                return self._comparison(condition, bound, scope)
            case Relation(name, (left, right)) if name in IDENTITIES and name != "dif":
                return [f"{term(left, 699)} {name} {term(right, 699)}"]
        assert isinstance(condition, (Relation, Proposition))
        return [call(condition.name, arguments_of(condition))]

    def _nested(self, condition: Condition, scope: set[str]) -> str:
        return _either(self._goals(each, scope, scope, set()) for each in alternatives(condition))

    def _comparison(self, comparison: Comparison, bound: set[str], scope: set[str]) -> list[str]:
        goals: list[str] = []

        def result(aggregate: Compound) -> Variable:
            variable = self.program.translator.fresh()
            goals.append(self._aggregate(aggregate, scope, variable))
            return Variable(variable)

        left, right = (map_aggregates(side, result) for side in (comparison.left, comparison.right))
        operator = PROLOG_COMPARATORS.get(comparison.operator, comparison.operator)
        if self.program.terms.prolog and comparison.written in ("is", "=:="):
            return [*goals, f"{term(left, 699)} {comparison.written} {term(right, 699)}"]
        for target, formula, written in ((left, right, comparison.left), (right, left, comparison.right)):
            if operator == "=:=" and isinstance(written, Variable) and written.name not in bound:
                left, operator, right = target, "is", formula
        text = f"{term(left, 699)} {operator} {term(right, 699)}"
        computes = operator == "is" or isinstance(left, Compound) or isinstance(right, Compound)
        plain = self.numeric and _is_total(left) and _is_total(right) and (self.whole or not computes)
        plain = plain or self.program.terms.prolog
        return [*goals, text if plain else f"kb_arithmetic({text})"]

    def _aggregate(self, aggregate: Compound, scope: set[str], result: str) -> str:
        """It ranges over the different solutions for the variables that are its own."""
        summed, translator = aggregate.arguments[:-1], self.program.translator
        condition = translator.counting(aggregate, translator.named(ranged_over(aggregate)))
        own = term(ListTerm(tuple(map(Variable, own_variables(condition, scope)))))
        function, goal = call(aggregate.functor, summed), self._nested(condition, scope)
        return f"kb_aggregate({function}, {own}, {goal}, {term(Variable(result))})"


def _either(ways: Iterable[list[str]]) -> str:
    """Alternatives as one goal."""
    listed = list(ways)
    text = " ; ".join(", ".join(goals) or "true" for goals in listed) or "fail"
    return text if len(listed) < 2 and all(len(goals) < 2 for goals in listed) else f"({text})"


def _is_total(expression: Term) -> bool:
    if not isinstance(expression, Compound):
        return True
    fits = expression.functor in _TOTAL and len(expression.arguments) < 3
    return fits and all(map(_is_total, expression.arguments))
