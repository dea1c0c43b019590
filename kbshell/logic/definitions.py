"""The logic of a theory: premises as formulas, and what follows from the value of a concluded name."""

from collections import defaultdict
from collections.abc import Hashable

from kbshell.logic.intervals import NO, UNKNOWN, YES, IntervalSet
from kbshell.logic.regions import (
    ALWAYS,
    Box,
    Formula,
    Space,
    Within,
    every,
    failing,
    gate,
    number_of,
    tests_in,
)
from kbshell.logic.solver import Solver
from kbshell.model import Assignment, Constraint, Kind, Policy, Proposition, Rule, Symbol, Theory, Value

_EFFORT, _PASSES = 400, 30  # tests looked at in a search: in any case, and for each test of the formula
_MOST_UNFOLDED = 2000  # rules of a name whose premises are put in the place of one test


class Definitions:
    """For a lowered theory without relations, such as that of a network."""

    def __init__(self, theory: Theory) -> None:
        self.vocabulary = theory.vocabulary
        self.space = Space(theory.vocabulary)
        self.allowed = every([failing(self.space.formula(each.condition)) for each in theory.all(Constraint)])
        self._implied: dict[tuple[Hashable, IntervalSet], Formula] = {}
        self._rules: dict[str, dict[Value | None, list[Rule]]] = {}

    def premise(self, symbol: Symbol, rule: Rule) -> Formula:
        return self.space.formula(symbol.premise_of(rule))

    def rules_for(self, symbol: Symbol, value: Value | None) -> list[Rule]:
        """The rules that speak for or against one value. That of a yes/no name, or of a number, is None."""
        if symbol.name not in self._rules:
            by_value = self._rules[symbol.name] = defaultdict(list)
            for rule, each in symbol.rules:
                by_value[None if isinstance(each, Assignment) else each.value].append(rule)
        return self._rules[symbol.name].get(value, [])

    def solver(self, formula: Formula, effort: int = _EFFORT) -> Solver:
        """A solver that knows the definitions, with a budget to suit a formula."""
        return Solver(self.space, effort + _PASSES * sum(1 for _ in tests_in(formula)), self.implied)

    def example(self, formula: Formula) -> Box | None:
        """Values under which a formula holds, and which break no constraint."""
        wanted = every([formula, self.allowed])
        return self.solver(wanted).solve(wanted)

    def implied(self, subject: Hashable, values: IntervalSet) -> Formula:
        """What follows from the value of a concluded name, or from an answer to a question with a `when`."""
        name, value = (subject.name, subject.value) if isinstance(subject, Proposition) else (subject, None)
        symbol = self.vocabulary.get(name) if isinstance(name, str) else None
        if name in self.space.guards and not values.meets(UNKNOWN):
            return Within(self.space.guards[str(name)], YES)
        if symbol is None or not follows_premises(symbol):
            return ALWAYS
        if (subject, values) not in self._implied:
            self._implied[subject, values] = self._definition(symbol, value, values)
        return self._implied[subject, values]

    def _definition(self, symbol: Symbol, value: Value | None, values: IntervalSet) -> Formula:
        if symbol.kind in (Kind.YES_NO, Kind.ANY_OF):
            rules = self.rules_for(symbol, value)
            true = self._some(symbol, rules)
            false = every([self.space.formula(symbol.premise_of(rule), negated=True) for rule in rules])
            if values in (YES, NO):
                return true if values == YES else false
            return every([failing(each) for each, own in ((true, YES), (false, NO)) if not values.meets(own)])
        if values.meets(UNKNOWN):
            return ALWAYS
        if symbol.kind.numeric:
            if len(symbol.rules) > _MOST_UNFOLDED:
                return ALWAYS
            given = ((rule, number_of(getattr(each, "expression", None))) for rule, each in symbol.rules)
            return self._some(symbol, [rule for rule, n in given if n != n or values.holds(n)])
        if values.holds(len(symbol.values)) or values[-1] - values[0] > _MOST_UNFOLDED:
            return ALWAYS
        named = self.space.named(symbol.name, values)
        return self._some(symbol, [rule for each in named for rule in self.rules_for(symbol, each)])

    def _some(self, symbol: Symbol, rules: list[Rule]) -> Formula:
        return gate(1, [self.premise(symbol, rule) for rule in rules])


def follows_premises(symbol: Symbol) -> bool:
    """Whether a name has a value only where the premise of a rule for that value holds."""
    if symbol.kind.numeric:
        return bool(symbol.rules) and symbol.operator != "+="
    return symbol.is_defined and symbol.policy == Policy()
