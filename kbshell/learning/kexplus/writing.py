"""Turns a fitted model into rules as people read them."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kbshell.data.table import Floats
from kbshell.language import format_condition
from kbshell.learning.core.coding import CodedTable, Degrees
from kbshell.learning.core.passes import Coverage
from kbshell.learning.core.premises import Premise
from kbshell.learning.core.unknowns import conclusions_of
from kbshell.learning.core.wording import Coding
from kbshell.learning.kexplus.objective import TrainingSet
from kbshell.model import (
    TRUE,
    Assignment,
    Comment,
    Conclusion,
    Condition,
    Notes,
    Proposition,
    Rule,
    Statement,
    as_value,
)

CORRECTS = "# This corrects the rule on `{}`, which goes too far for these cases."
SETS_ASIDE = "# This shows only once the rule on `{}` is allowed for, which holds more in other cases."
MAKES_UP = "# This also makes up for `{}`, which takes the code for a number."


@dataclass(frozen=True)
class FittedRules:
    """Premises, of which the first is empty, with their weights by output."""

    premises: list[Premise]
    weights: Floats
    table: CodedTable  # the rows in which they were sought
    coverage: Coverage  # in all rows

    @cached_property
    def features(self) -> Degrees:
        return self.table.features(self.premises)


def class_rules(fitted: FittedRules, coding: Coding, training: TrainingSet) -> list[Statement]:
    """`always`, then the rules with one exact weight for each class."""
    goal, classes, weights = training.examples.target.name, training.classes, fitted.weights
    support, by_class = fitted.coverage.support, fitted.coverage.means
    if len(classes) == 2:
        weights, by_class = np.c_[0 * weights, weights], np.c_[1 - by_class, by_class]
    statements: list[Statement] = []
    for at in _reading_order(fitted):
        own = weights[at] - (np.median(weights[at]) if weights[at].all() else 0)  # only differences matter
        conclusions = conclusions_of(goal, classes, own, 0 * own, digits=8 if fitted.premises[1:] else 3)
        if at and conclusions and support[at]:
            first = classes.index(conclusions[0].target.value)  # type: ignore[union-attr]
            share, usual = by_class[at, first], by_class[0, first]
            way = -1 if conclusions[0].negated else 1
            effects = way * (weights[:, first] - weights.mean(axis=1))
            statements += _remark(fitted, coding, at, effects, is_contrary=way * (share - usual) < 0)
            notes = Notes(
                support=round(support[at]), validity=validity_of(share if way > 0 else 1 - share, usual)
            )
            statements.append(
                Rule(coding.condition(fitted.table, fitted.premises[at]), conclusions, notes=notes)
            )
        elif not at:
            statements.append(Rule(TRUE, conclusions or (Conclusion(Proposition(goal, classes[0]), 0.5),)))
    return statements


def number_rules(fitted: FittedRules, coding: Coding, training: TrainingSet, noise: float) -> list[Statement]:
    """`always`, then the rules that add to it. Amounts keep the digits that the `noise` leaves meaningful."""
    goal, amounts = training.examples.target.name, rounded_amounts(fitted, training, noise)
    support, shares, means = fitted.coverage.support, fitted.coverage.shares, fitted.coverage.means[:, 0]
    statements: list[Statement] = []
    for at in _reading_order(fitted):
        adding = (Assignment(goal, as_value(float(amounts[at]) + 0.0), "+="),)
        if not at:
            statements.append(Rule(TRUE, adding))
        elif amounts[at] and support[at]:
            is_contrary = amounts[at] * (means[at] - means[0]) < 0
            statements += _remark(fitted, coding, at, np.sign(amounts[at]) * amounts, is_contrary)
            notes = Notes(support=round(support[at]), share=float(f"{shares[at]:.3g}"))
            statements.append(Rule(coding.condition(fitted.table, fitted.premises[at]), adding, notes=notes))
    return statements


def rounded_amounts(fitted: FittedRules, training: TrainingSet, noise: float) -> Floats:
    """In the target's own units. The first takes up what rounding the others has lost."""
    exact, shares = fitted.weights[:, 0] * training.scale, fitted.coverage.shares
    places = meaningful_places(noise * training.scale)
    amounts = np.round(exact, places)
    amounts[0] = round(training.centre + exact[0] + ((exact - amounts) * shares)[1:].sum(), places)
    return amounts


def meaningful_places(noise: float) -> int:
    """The decimal places of an amount, beyond which digits drown in noise of that size."""
    return 1 - math.floor(math.log10(noise / 2))


def _reading_order(fitted: FittedRules) -> Sequence[int]:
    """The empty premise, then the others in groups that test the same columns.

    The group that spreads the scores furthest comes first. The pieces of a curve go from low to high.
    """
    premises, groups = fitted.premises, defaultdict(list)
    spreads = fitted.features.std(axis=1) * np.linalg.norm(fitted.weights, axis=1)
    for at in np.argsort(-spreads[1:], kind="stable").tolist():
        groups[frozenset(test.column for test in premises[at + 1])].append(at + 1)
    order = [0]
    for group in sorted(groups.values(), key=lambda each: -spreads[each].sum()):
        is_lone = all(len(premises[at]) == 1 for at in group)
        order += (
            sorted(group, key=lambda at: (premises[at][0].low, premises[at][0].high)) if is_lone else group
        )
    return order


def _remark(
    fitted: FittedRules, coding: Coding, at: int, effects: Floats, is_contrary: bool
) -> list[Statement]:
    """A comment for a rule whose weight makes sense only beside another's."""

    def premise_of(other: int) -> Condition:
        return coding.condition(fitted.table, fitted.premises[other])

    test, *further = fitted.premises[at]
    if not further and not test.graded and fitted.table.is_special(test):
        for other, premise in enumerate(fitted.premises):
            if len(premise) == 1 and premise[0].column == test.column and premise[0].graded:
                slope = format_condition(premise_of(other))
                return [Comment(MAKES_UP.format(slope))]
    return correction(fitted.features, at, effects, premise_of) if is_contrary else []


def correction(
    features: Degrees, at: int, effects: Floats, premise_of: Callable[[int], Condition]
) -> list[Statement]:
    """For a rule that points against its own rows, a comment that names the rule which explains that.

    The first of the `features` is that of `always`. The `effects` are positive if they go this rule's way.
    """
    overlaps = features @ (features[at] - features[at].mean())
    if not (other := int(np.argmin(effects * overlaps))) or other == at:
        return []
    premise = format_condition(premise_of(other))
    return [Comment((CORRECTS if overlaps[other] > 0 else SETS_ASIDE).format(premise))]


def is_remark(statement: Statement) -> bool:
    """Whether it is a comment that says how the next rule stands to another."""
    openings = tuple(each.split("{")[0] for each in (CORRECTS, SETS_ASIDE, MAKES_UP))
    return isinstance(statement, Comment) and statement.text.startswith(openings)


def validity_of(share: float, usual: float) -> float:
    """With a further digit or two for a class whose `usual` share is tiny, or nearly all."""
    rarer = min(usual, 1 - usual)
    return round(float(share), 2 if rarer >= 0.02 else 3 if rarer >= 0.002 else 4)
