"""What the data say about each change, in terms that an expert can check by counting."""

import math
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats, Nominal
from kbshell.engine import Network
from kbshell.errors import counted
from kbshell.language import format_condition, format_name
from kbshell.learning.learner import AnyExamples
from kbshell.learning.revision.editing import conclusions_of
from kbshell.learning.revision.review import aligned
from kbshell.model import (
    TRUE,
    Conclusion,
    Condition,
    Consequent,
    Kind,
    Not,
    Proposition,
    Rule,
    Statement,
    Symbol,
    Theory,
    Unknown,
    conjuncts,
)
from kbshell.model.partly_known import is_partly_known
from kbshell.scoring.scores import probabilities
from kbshell.scoring.support import degrees
from kbshell.workbench.diff import Change, Diff, diff

CHUNK = 1024


class Evidence(NamedTuple):
    """The rows that a change bears on: where its rule holds or, if its premise changed, where that matters.

    Under a gradual rule, each counts in part. The figures follow the rows' weights, but their count does not.
    In them, `outcome` came true in the share `observed`, and had these mean beliefs before and after.
    If it `is_number`, the three figures are its true mean and the means of its predictions.
    """

    rows: int
    outcome: str
    observed: float
    before: float
    after: float
    is_number: bool = False

    def __str__(self) -> str:
        if not self.rows:
            return "bears on no row"
        rows = counted(self.rows, "row")
        if self.is_number:
            true, before, after = (
                f"{each:,.0f}" if abs(each) >= 100 else f"{each:.3g}" for each in self[2:5]
            )
            return f"{self.outcome} averages {true} in {rows}; predicted {before} before, {after} now"
        beliefs = f"believed {self.before:.0%} before, {self.after:.0%} now"
        return f"{self.outcome} in {self.observed:.0%} of {rows}; {beliefs}"


def changes_between(old: Theory, new: Theory) -> Diff:
    """The diff, in which a rule that was rewritten where it stood is one change, however much it differs."""
    changes = diff(old, new).changes
    rewritten = {key(each.new) for each in changes for key in (_place, _subject) if each.new} - {None}
    changes = [part for each in changes for part in _parted(each, rewritten)]
    for key in (_origin, _place, _subject):
        changes = _paired(changes, key)
    return Diff(changes)


def _paired(changes: list[Change], key: Callable[[Statement | None], Hashable]) -> list[Change]:
    """With each added rule in one change with the removed one that has its key."""
    gone = {key(change.old): change.old for change in changes if change.kind == "removed"}
    gone.pop(None, None)
    paired = [
        Change("reweighted" if _subject(was) == _subject(change.new) else "changed", was, change.new)
        if change.kind == "added" and (was := gone.pop(key(change.new), None))
        else change
        for change in changes
    ]
    used = {change.old.id for change in paired if change.old and change.new}
    return [change for change in paired if change.new or not (change.old and change.old.id in used)]


def _parted(change: Change, rewritten: set[Hashable]) -> list[Change]:
    """Undo a pairing by likeness, if another rule stands in the old one's place."""
    old, new = change.old, change.new
    is_other = _subject(old) != _subject(new) and (_place(old) is None or _place(old) != _place(new))
    if new and is_other and not rewritten.isdisjoint([_place(old), _subject(old)]):
        return [Change("added", None, change.new), Change("removed", change.old, None)]
    return [change]


def _origin(statement: Statement | None) -> Hashable:
    if isinstance(statement, Rule) and statement.source and conclusions_of(statement):
        return statement.locate(), conclusions_of(statement)[0].target
    return None


def _place(statement: Statement | None) -> Hashable:
    """As `_origin`, but whichever value the rule speaks for, since it may have been turned round."""
    if isinstance(statement, Rule) and statement.source and conclusions_of(statement):
        return statement.locate(), conclusions_of(statement)[0].target.name
    return None


def _subject(statement: Statement | None) -> Hashable:
    """The premise and the name that it bears on, by which a rule is known that was never in a file."""
    if isinstance(statement, Rule) and statement.premise and conclusions_of(statement):
        return statement.premise, conclusions_of(statement)[0].target.name
    return None


def is_only_for_gaps(change: Change) -> bool:
    """Whether a rule says as much as before, and only moves the starting odds, or cases that lack answers."""
    old, new = change.old, change.new
    if all(isinstance(each, Rule) and is_partly_known(each) for each in filter(None, (old, new))):
        return True
    if not (isinstance(old, Rule) and isinstance(new, Rule)) or old.premise != new.premise:
        return False
    tests = conjuncts(new.premise or TRUE)
    if len(tests) > 2 and all(isinstance(each, Unknown) for each in tests):  # the rule for a blank case
        return True
    return len(old.conclusions) == len(new.conclusions) and all(
        was == now or _is_shifted(was, now) for was, now in zip(old.conclusions, new.conclusions)
    )


def _is_shifted(old: Consequent, new: Consequent) -> bool:
    """Whether both factors grew alike, to within their rounding, which acts as another prior would."""
    if not (isinstance(old, Conclusion) and isinstance(new, Conclusion)) or old.target != new.target:
        return False
    (ls, ln), (new_ls, new_ln) = old.factors, new.factors
    return ln != new_ln and math.isclose(ls * new_ln, new_ls * ln, rel_tol=0.05)


def evidence_for(
    changes: list[Change], old: Theory, new: Theory, examples: AnyExamples
) -> list[Evidence | None]:
    """The evidence for each change of a rule, and None for any other."""
    target = examples.target
    of_rules = [change for change in changes if isinstance(change.new or change.old, Rule)]
    moved = np.array([_is_moved(change) for change in of_rules], bool)[:, None]
    width = len(target.values) if isinstance(target, Nominal) else 1
    sums, (counts, masses) = np.zeros((len(of_rules), 3, width)), np.zeros((2, len(of_rules)))
    weights = examples.row_weights
    sides = (
        _readings(old, [change.old for change in of_rules], examples),
        _readings(new, [change.new for change in of_rules], examples),
    )
    for (rows, was, before), (_, now, after) in zip(*sides) if of_rules else ():
        truth = (
            np.eye(width)[target.codes[rows]] if isinstance(target, Nominal) else target.numbers[rows, None]
        )
        figures = np.hstack([truth, before, after])
        borne = np.where(moved, np.abs(was - now), np.maximum(was, now)) * ~np.isnan(figures).any(axis=1)
        sums += ((borne * weights[rows]) @ np.nan_to_num(figures)).reshape(sums.shape)
        masses += borne @ weights[rows]
        counts += borne.sum(axis=1)
    goal = old.vocabulary[target.name]
    means = sums / np.where(masses > 0, masses, 1)[:, None, None]
    found = (_summary(*each, goal) for each in zip(of_rules, means, counts.tolist()))
    return [next(found) if isinstance(change.new or change.old, Rule) else None for change in changes]


def _is_moved(change: Change) -> bool:
    """Whether a rule has another premise, and not just `always` in the place of one."""
    old, new = change.old, change.new
    return isinstance(old, Rule) and isinstance(new, Rule) and new.conditional and new.premise != old.premise


def _readings(
    theory: Theory, rules: list[Statement | None], examples: AnyExamples
) -> Iterator[tuple[slice, Floats, Floats]]:
    """For each chunk of rows, how far some rules of a theory apply, and the beliefs or the number."""
    network, target = Network(theory), examples.target
    # A change may speak of a copy of a rule with only one of its conclusions.
    lines = {(link.rule.premise, link.conclusion): line for line, link in enumerate(network.links)}
    wanted = [
        lines.get((rule.premise, rule.conclusions[0]), -1) if isinstance(rule, Rule) else -1 for rule in rules
    ]
    inputs = network.rows(examples.inputs)
    for rows in (slice(first, min(first + CHUNK, len(target))) for first in range(0, len(target), CHUNK)):
        state = network.evaluate(inputs.take(rows))
        scores = state.scores(target.name)
        yield (
            rows,
            np.vstack([degrees(network, state), np.zeros(state.cases)])[wanted],
            probabilities(aligned(scores, target)[0]) if isinstance(target, Nominal) else scores.beliefs,
        )


def _summary(change: Change, means: Floats, count: float, goal: Symbol) -> Evidence:
    """About the class that the rule concludes or, for a rule further down, the one that gained most."""
    rows = round(count)
    if goal.kind.numeric:
        true, before, after = means[:, 0].tolist()
        return Evidence(rows, format_name(goal.name), true, before, after, is_number=True)
    classes: list[Condition] = [Proposition(goal.name, value) for value in goal.outcomes]
    if goal.kind is Kind.YES_NO:
        classes.insert(0, Not(classes[0]))
    rule = change.new or change.old
    target = getattr(rule.conclusions[0], "target", None) if isinstance(rule, Rule) else None
    gains = means[2] - means[1] if (means[2] != means[1]).any() else means[0] - means[2]
    line = classes.index(target) if target in classes else int(gains.argmax())
    line = 1 if goal.kind is Kind.YES_NO else line
    return Evidence(rows, format_condition(classes[line]), *means[:, line].tolist())
