"""Lets data refit the weights of a base with relations, by way of a plain base that gives the same beliefs.

That base has the rules that conclude the goal. Each reads one input, which says how far its premise holds.
"""

import math
from dataclasses import replace

import numpy as np

from kbshell.consultation.batches import networks_for
from kbshell.consultation.source import Base
from kbshell.data.table import Floats, Numeric, Table
from kbshell.engine import Evaluation
from kbshell.engine.premises import identity, ramp_of
from kbshell.errors import KbshellError
from kbshell.learning.learner import AnyExamples, Examples
from kbshell.learning.revision.tuning import Tuner
from kbshell.model import (
    Ask,
    Conclusion,
    Domain,
    Fuzzy,
    Goal,
    Kind,
    Link,
    Notes,
    Prior,
    Proposition,
    Rule,
    Statement,
    Symbol,
    Theory,
    UseCalculus,
)
from kbshell.progress import Monitor
from kbshell.workbench.diff import Change

_CERTAINTY = (-1.0, 1.0, math.inf, math.inf)  # a fuzzy test with these corners is as certain as its number
_SOFTENED = 0.95  # the weight from which a logical rule starts, where the goal has no weighted one


class PlainView:
    """`theory` is the plain base, which has a rule for each of `rules`, in order."""

    def __init__(self, written: Theory, goal: Symbol) -> None:
        self.written, self.goal = written, goal.name
        rules = (rule for rule in written.rules if any(map(self._is_about_goal, rule.conclusions)))
        self.rules = [rule for rule in rules if not rule.notes.disabled]
        if goal.kind not in (Kind.YES_NO, Kind.ONE_OF) or len(self.rules) < len(
            {r.id for r, _ in goal.rules}
        ):
            raise KbshellError(
                f"In a base with relations, data can refit the weights for a yes/no or `one of` goal whose "
                f"rules name its values, and `{goal.name}` is not one."
            )
        statements: list[Statement] = [
            *(Ask(self._input(rule), Domain(Kind.NUMBER)) for rule in self.rules if rule.conditional),
            Goal(goal.name, Domain(Kind.ONE_OF, tuple(goal.values)) if goal.kind is Kind.ONE_OF else None),
            *(each for each in written.all(Prior) if each.target.name == goal.name),
            *map(self._plain, self.rules),
        ]
        self.theory = Theory((*written.all(UseCalculus), *statements))

    def _is_about_goal(self, conclusion: object) -> bool:
        target = conclusion.target if isinstance(conclusion, Conclusion) else None
        return isinstance(target, Proposition) and target.name == self.goal

    def _input(self, rule: Rule) -> str:
        return f"premise {rule.id}"

    def _plain(self, rule: Rule) -> Rule:
        premise = Fuzzy(self._input(rule), _CERTAINTY, graded=ramp_of(rule) is not None)
        return rule.edited(
            premise=premise if rule.conditional else rule.premise,
            conclusions=tuple(filter(self._is_about_goal, rule.conclusions)),
            notes=Notes(rule.notes.priority, rule.notes.fixed, doubt=rule.notes.doubt),
            advice=(),
        )

    def examples(self, base: Base, given: AnyExamples) -> Examples:
        """With the certainty of each premise in place of the inputs. `base` may read other tables."""
        assert isinstance(given, Examples)
        rules = [rule for rule in self.rules if rule.conditional]
        certainties = np.full((len(rules), len(given)), -1.0)
        for rows, table, network in networks_for(base, given.inputs):
            links = {
                identity(link.rule): (line, link)
                for line, link in enumerate(network.links)
                if self._is_about_goal(link.conclusion)
            }
            found = {at: links[identity(rule)] for at, rule in enumerate(rules) if identity(rule) in links}
            parts = network.map(lambda state, found=found: _certainties(state, [*found.values()]), table)  # type: ignore[misc]
            certainties[np.ix_(np.array(list(found), int), rows)] = np.hstack(parts)
        columns = (Numeric(self._input(rule), each) for rule, each in zip(rules, certainties))
        return replace(given, inputs=Table(columns, len(given)))

    def plain_change(self, change: Change, refitted: Theory) -> Change:
        """A change to the weights of a written rule, as one between the plain bases."""
        at = [rule.id for rule in self.rules].index(change.old.id)  # type: ignore[union-attr]
        return Change("reweighted", self.theory.rules[at], refitted.rules[at])

    def restored(self, refitted: Theory) -> Theory:
        """The written base, with the weights of a plain one."""
        changes: dict[int, list[Statement]] = {}
        for rule, plain in zip(self.rules, refitted.rules, strict=True):
            new = iter(plain.conclusions)
            conclusions = tuple(next(new) if self._is_about_goal(each) else each for each in rule.conclusions)
            if conclusions != rule.conclusions:
                changes[rule.id] = [rule.edited(conclusions=conclusions)]
        return self.written.replaced(changes)


def _certainties(state: Evaluation, links: list[tuple[int, Link]]) -> Floats:
    """For each link and case. It is NaN where the premise is undetermined."""
    certainties = state.premises()[[line for line, _ in links]].astype(float)
    for own, (_, link) in zip(certainties, links):
        ramp = ramp_of(link.rule)  # a graded premise is also 0 half way
        own[(own == 0) & (ramp is None or np.isnan(state.value(ramp.expression)))] = np.nan
    return certainties


def refitted(
    tuner: Tuner, theory: Theory, examples: Examples, monitor: Monitor, warm: bool = False
) -> list[Theory]:
    """Logical rules stay as they are beside weighted ones. Where all are logical, they get weights."""

    def is_logical(rule: Rule) -> bool:
        return all(each.weight in (None, 1) for each in rule.conclusions)

    def prepared(rule: Rule) -> Rule:
        if rule.notes.fixed or rule.premise is None or not all(map(is_logical, theory.rules)):
            return rule.edited(notes=rule.notes._replace(fixed=True))
        return rule.edited(conclusions=tuple(replace(each, weight=_SOFTENED) for each in rule.conclusions))  # type: ignore[arg-type]

    start = theory.replaced({rule.id: [prepared(rule)] for rule in theory.rules if is_logical(rule)})
    return [tuner(start, examples, monitor)]
