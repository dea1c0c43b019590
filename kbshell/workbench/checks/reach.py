"""What is out of reach: premises that never hold, and goals that are never decided."""

from collections.abc import Hashable, Iterator

from kbshell.engine import TIE
from kbshell.errors import Diagnostic, did_you_mean, listing
from kbshell.language import format_condition
from kbshell.logic.boxes import boxes_of
from kbshell.logic.definitions import follows_premises
from kbshell.logic.regions import NEVER, Formula, Gate, Within, every, tests_in
from kbshell.logic.solver import Implications, Solver
from kbshell.model import (
    FALSE,
    Atom,
    Condition,
    Not,
    Proposition,
    Rule,
    Symbol,
    conjuncts,
    literals,
    names_read,
)
from kbshell.model.dependencies import Unit
from kbshell.model.vocabulary import tested_values
from kbshell.workbench.checks.survey import TheorySurvey

_EFFORT = 40  # tests looked at for each premise, besides a few passes over the premise itself


class Reach:
    def __init__(self, survey: TheorySurvey) -> None:
        self.survey = survey
        self.vocabulary = survey.vocabulary
        self.dead: set[int] = set()  # the rules, by id, whose premise never holds

    def findings(self) -> Iterator[Diagnostic]:
        yield from self._clashing_premises()
        yield from self._groundless_cycles()
        yield from self._hopeless_premises()
        for name in self.survey.theory.goals:
            if name in self.survey.written.goals or self.vocabulary[name].goal:
                yield from self._unreachable(self.vocabulary[name])

    def _clashing_premises(self) -> Iterator[Diagnostic]:
        survey, definitions = self.survey, self.survey.definitions.implied
        defined = {symbol.name for symbol in survey.concluded if follows_premises(symbol)}
        defined |= survey.space.guards.keys()
        owners = {rule.id: (symbol, rule) for symbol in survey.concluded for rule, _ in symbol.rules}
        for symbol, rule in owners.values():
            formula = survey.definitions.premise(symbol, rule)
            tests = list(tests_in(formula))
            size, names = len(tests), {_name_of(test) for test in tests}
            boxes = boxes_of(formula) if names.isdisjoint(defined) else []
            if boxes and (len(names) == size or not any(isinstance(each, Gate) for each in boxes[0])):
                continue  # it plainly can hold
            is_written = rule.conditional and not rule.notes.branch
            if not (is_written and self._is_impossible(formula, size, definitions)):
                continue
            self.dead.add(rule.id)
            if self._is_impossible(formula, size):
                yield self._clash(rule)
            elif not any(self._is_impossible(test, 1, definitions) for test in tests):
                message = "This premise can never hold, given the rules that define what it tests."
                yield rule.diagnose("never-holds", message, hint="`show NAME` lists those rules.")

    def _is_impossible(self, formula: Formula, size: int, definitions: Implications | None = None) -> bool:
        return Solver(self.survey.space, _EFFORT + 8 * size, definitions).refutes(formula)

    def _clash(self, rule: Rule) -> Diagnostic:
        parts = (literals(part) for part in conjuncts(rule.premise or FALSE))
        space, tests = self.survey.space, [part[0] for part in parts if len(part) == 1]
        for atom, positive in tests:
            if space.formula(atom, not positive) is NEVER:
                message = f"`{_spelt(atom, positive)}` can never hold: the declaration allows no such value."
                return rule.diagnose(
                    "never-holds", message, *names_read(atom)[:1], hint="Change one or the other."
                )
        for index, (atom, positive) in enumerate(tests[:50]):
            for earlier in tests[:index]:
                both = every([space.formula(each, not sign) for each, sign in (earlier, (atom, positive))])
                if self._is_impossible(both, 4):
                    message = f"`{_spelt(*earlier)}` and `{_spelt(atom, positive)}` can never hold together."
                    return rule.diagnose(
                        "never-holds", message, *names_read(atom)[:1], hint=self._remedy(atom)
                    )
        return rule.diagnose(
            "never-holds", "This premise can never hold.", hint="Its conditions exclude each other."
        )

    def _remedy(self, atom: Atom) -> str:
        if tested_values(atom) and not self.vocabulary[names_read(atom)[0]].domain:
            return f"Join them with `or`, or declare `{names_read(atom)[0]}` as `any of` its values."
        return "Join them with `or`, or correct one."

    def _groundless_cycles(self) -> Iterator[Diagnostic]:
        """A cycle of logical rules is recursion, unless nothing outside it can set it going."""
        dependencies = self.survey.theory.dependencies
        for cycle in dependencies.cycles:
            if all(self._is_never(unit) for unit in cycle):
                units = sorted(cycle, key=str)
                rules = [
                    edge.statement
                    for unit in units
                    for need, edge in dependencies.needs[unit].items()
                    if need in cycle
                ]
                self.dead.update(rule.id for rule in rules)
                names = listing(f"`{format_condition(Proposition(*unit))}`" for unit in units)
                message = f"A cycle that nothing starts: {names} can follow from nothing outside it."
                yield rules[0].diagnose(
                    "cycle", message, hint="Add a rule that concludes one of them from outside."
                )

    def _is_never(self, unit: Unit) -> bool:
        name, value = unit
        symbol = self.survey.network.symbol(name)
        if symbol.is_input or value not in symbol.outcomes:
            return False
        return bool(self.survey.ranges.margins(name)[symbol.outcomes.index(value), 1] <= TIE)

    def _hopeless_premises(self) -> Iterator[Diagnostic]:
        """Premises that the engine's ranges, which are never too narrow, keep from rising above 0."""
        survey, hopeful = self.survey, set()
        hopeless: dict[int, Rule] = {}
        for (rule, _), high in zip(survey.network.links, survey.ranges.premises()[:, 1].tolist()):
            if high > TIE:
                hopeful.add(rule.id)
            elif rule.conditional and not rule.notes.branch and rule.id not in self.dead:
                hopeless[rule.id] = rule
        rules = [rule for key, rule in hopeless.items() if key not in hopeful]
        self.dead.update(rule.id for rule in rules)
        for logical in (True, False):
            tests = [
                (rule, test)
                for rule in rules
                if _is_logical(rule) == logical
                for test in literals(rule.premise or FALSE)
            ]
            conditions: list[Condition] = [atom if positive else Not(atom) for _, (atom, positive) in tests]
            highs = survey.ranges.signals(conditions, logical)[:, 1] if tests else ()
            culprits = {rule.id: (rule, test) for (rule, test), high in zip(tests, highs) if high <= TIE}
            yield from filter(None, (self._hopeless(rule, *test) for rule, test in culprits.values()))

    def _hopeless(self, rule: Rule, atom: Atom, positive: bool) -> Diagnostic | None:
        """Nothing, where the cause is a rule that is reported already."""
        message, names = f"`{_spelt(atom, positive)}` can never hold", names_read(atom)
        if not names or not (symbol := self.vocabulary[names[0]]).rules:
            return rule.diagnose("never-holds", f"{message}.", *names[:1])
        values = tested_values(atom) or (None,)
        own = [each for value in values for each in self.survey.definitions.rules_for(symbol, value)]
        if positive and own and all(each.id in self.dead for each in own):
            return None
        if not own:
            cause, hint = "no rule concludes it", "Add such a rule, or correct the value."
        elif symbol.kind.numeric:
            cause, hint = "no answers give it such a value", f"Look at the rules for `{symbol.name}`."
        elif positive or symbol.is_defined:
            cause, hint = "no answers take its belief far enough", f"Look at the rules for `{symbol.name}`."
        else:
            cause = "the rules give no evidence against it that is strong enough, and failing rules are none"
            hint = f"Add `otherwise not {format_condition(atom)}.`, or a rule that speaks against it."
        return rule.diagnose("never-holds", f"{message}: {cause}.", symbol.name, hint=hint)

    def _unreachable(self, goal: Symbol) -> Iterator[Diagnostic]:
        place = goal.goal or goal.rules[0][0]
        if goal.is_input:
            hint = (
                did_you_mean(goal.name, (each.name for each in self.survey.concluded)) or "Add a rule for it."
            )
            yield place.diagnose(
                "unreachable-goal", f"No rule concludes the goal `{goal.name}`.", goal.name, hint=hint
            )
        if goal.is_input or goal.kind.numeric:
            return
        possible = self.survey.ranges.margins(goal.name)[:, 1] > TIE
        # A learner leaves out a class for which the data hold too little evidence, and that is no slip.
        learned = any(rule.notes.support is not None for rule, _ in goal.rules)
        is_plain = follows_premises(goal)
        for value, can_win in zip(goal.outcomes, possible):
            own = self.survey.definitions.rules_for(goal, value)
            stuck = all(rule.id in self.dead for rule in own) and (is_plain or not can_win)
            if learned or (can_win and not stuck):
                continue
            cause = "none of its rules can fire" if own else "no rule concludes it"
            message = f"`{format_condition(Proposition(goal.name, value))}` can never be decided true: "
            message += f"{cause}." if stuck else "its rules are too weak."
            hint = f"Add a rule for it, or {'strengthen one' if own else 'drop the value'}."
            yield place.diagnose("unreachable-goal", message, *filter(None, (goal.name, value)), hint=hint)


def _name_of(test: Within) -> Hashable:
    return test.subject.name if isinstance(test.subject, Proposition) else test.subject


def _is_logical(rule: Rule) -> bool:
    return all(each.weight is None for each in rule.conclusions)


def _spelt(atom: Atom, positive: bool) -> str:
    return format_condition(atom if positive else Not(atom))
