"""What the data say about each change, in terms that an expert can check by counting."""

from typing import NamedTuple

import numpy as np

from kbshell.analysis.diff import Change
from kbshell.analysis.scores import probabilities
from kbshell.data.table import Bools, Floats
from kbshell.engine import Network
from kbshell.engine.arrays import TIE
from kbshell.engine.circuit import signals
from kbshell.engine.inputs import TableInputs
from kbshell.engine.network import scores_of
from kbshell.engine.state import State
from kbshell.language import format_condition
from kbshell.learning.learner import Examples
from kbshell.learning.revision.editing import conclusions_of
from kbshell.learning.revision.review import aligned
from kbshell.model import Condition, Kind, Not, Proposition, Rule, Statement, Symbol, Theory

CHUNK = 2048


class Evidence(NamedTuple):
    """The rows that a change bears on: where its rule holds or, if its premise changed, where that matters.

    In them, `outcome` came true in the share `observed`, and had these mean beliefs before and after.
    """

    rows: int
    outcome: str
    observed: float
    before: float
    after: float

    def __str__(self) -> str:
        if not self.rows:
            return "bears on no row"
        beliefs = f"believed {self.before:.0%} before, {self.after:.0%} now"
        return f"{self.outcome} in {self.observed:.0%} of {self.rows:,} row{'s' * (self.rows > 1)}; {beliefs}"


def evidence_for(
    changes: list[Change], old: Theory, new: Theory, examples: Examples
) -> list[Evidence | None]:
    """The evidence for each change of a rule, and None for any other."""
    name, classes = examples.target.name, len(examples.target.values)
    of_rules = [change for change in changes if isinstance(change.new or change.old, Rule)]
    moved = np.array([change.kind == "changed" for change in of_rules], bool)[:, None]
    sums = np.zeros((len(of_rules), 3, classes))
    networks = Network(old), Network(new)
    for first in range(0, len(examples) if of_rules else 0, CHUNK):
        part = examples.take(slice(first, first + CHUNK))
        states = [n.evaluate(TableInputs(n.layout, part.inputs).take(slice(0, len(part)))) for n in networks]
        was = _holds(states[0], [change.old for change in of_rules])
        now = _holds(states[1], [change.new for change in of_rules])
        beliefs = [
            aligned(scores_of(state, state.layout.vocabulary[name]), part.target)[0] for state in states
        ]
        figures = np.hstack([np.eye(classes)[part.target.codes], *map(probabilities, beliefs)])
        sums += (np.where(moved, was != now, was | now) @ figures).reshape(sums.shape)
    found = {id(change): _summary(change, each, old.vocabulary[name]) for change, each in zip(of_rules, sums)}
    return [found.get(id(change)) for change in changes]


def _holds(state: State, rules: list[Statement | None]) -> Bools:
    holds = np.zeros((len(rules), state.columns), bool)
    for logical in (False, True):
        premises = {}
        for at, rule in enumerate(rules):
            for each in conclusions_of(rule) if isinstance(rule, Rule) else ():
                if isinstance(rule, Rule) and (each.weight is None) == logical:
                    premises[at] = state.layout.vocabulary[each.target.name].premise_of(rule)
        holds[list(premises)] = signals(state, list(premises.values()), logical) > TIE
    return holds


def _summary(change: Change, sums: Floats, goal: Symbol) -> Evidence:
    """About the class that the rule concludes or, for a rule further down, the one that gained most."""
    classes: list[Condition] = [Proposition(goal.name, value) for value in goal.outcomes]
    if goal.kind is Kind.YES_NO:
        classes.insert(0, Not(classes[0]))
    rule = change.new or change.old
    target = getattr(rule.conclusions[0], "target", None) if isinstance(rule, Rule) else None
    line = classes.index(target) if target in classes else int((sums[2] - sums[1]).argmax())
    line = 1 if goal.kind is Kind.YES_NO else line
    rows = round(sums[0].sum())
    return Evidence(rows, format_condition(classes[line]), *(sums[:, line] / max(rows, 1)).tolist())
