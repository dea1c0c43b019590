"""Keeps a learned number right on average when answers are missing.

An undetermined rule adds the `share` of its amount that it adds in the average row. Two kinds of case are not
average, and get rules of their own.
"""

import math
from collections import defaultdict
from itertools import pairwise

import numpy as np

from kbshell.data.table import Table
from kbshell.learning.core.flat import Premises, reads_only_inputs
from kbshell.learning.core.gap_rules import TELLING
from kbshell.learning.core.partly_known import MOST_RULES, one_test_open
from kbshell.learning.core.unknowns import PARTLY_KNOWN, when_blank
from kbshell.model import (
    TRUE,
    Assignment,
    Comment,
    Condition,
    Notes,
    Rule,
    Statement,
    Theory,
    Unknown,
    all_of,
    as_value,
    atoms,
    conjuncts,
)

NOTICEABLE = 0.3  # of the standard deviation of the number that the rules give
MOST_ROWS = 2000


def with_missing_amounts(theory: Theory, goal: str, inputs: Table) -> Theory:
    """The rows of `inputs` are in an order that is as good as random."""
    theory = theory.extended(_partly_known(theory, goal, inputs.take(slice(MOST_ROWS))))
    return _with_mean_when_blank(_with_warnings(theory, goal), goal, inputs)


def _amounts(theory: Theory, goal: str) -> dict[Rule, float]:
    return {
        rule: each.expression
        for rule, each in theory.vocabulary[goal].rules
        if isinstance(each, Assignment) and isinstance(each.expression, (int, float))
        if rule.notes.share is not None and reads_only_inputs(rule, theory)
    }


def _partly_known(theory: Theory, goal: str, inputs: Table) -> list[Statement]:
    """Once all of a premise but one test is known to hold, the whole is likelier than its share says."""
    amounts = _amounts(theory, goal)
    least = _noticeable(amounts)
    cases = [
        (rule, all_of(rest), name)
        for rule, amount in amounts.items()
        if abs(amount) > least
        for rest, name in one_test_open(rule.premise or TRUE)
        if name in inputs and inputs[name].missing.mean() < 0.01  # else the rules were fitted to its gaps
    ]
    if not cases:
        return []
    conditions = [each for rule, rest, _ in cases for each in (rule.premise or TRUE, rest)]
    degrees = np.nansum(Premises.of(theory, conditions, inputs).hiding(), axis=1).tolist()
    lacking: dict[Condition, float] = defaultdict(float)
    for (rule, rest, name), whole, part in zip(cases, degrees[::2], degrees[1::2]):
        if part:
            premise = all_of([*conjuncts(rest), Unknown(name)])
            lacking[premise] += amounts[rule] * (whole / part - (rule.notes.share or 0))
    statements: list[Statement] = []
    for premise, amount in sorted(lacking.items(), key=lambda pair: -abs(pair[1]))[:MOST_RULES]:
        if abs(amount) > least:
            statements += [
                Comment(PARTLY_KNOWN),
                Rule(premise, _adding(goal, amount, 2), notes=Notes(share=0)),
            ]
    return statements


def _with_mean_when_blank(theory: Theory, goal: str, inputs: Table) -> Theory:
    """Rules on `is unknown` all fire for a blank case. One more rule, for that case, undoes them."""
    amounts = {rule: amount for rule, amount in _amounts(theory, goal).items() if rule.notes.share}
    if not any(isinstance(atom, Unknown) for rule in amounts for atom in atoms(rule.premise or TRUE)):
        return theory
    premises = Premises.of(theory, [rule.premise or TRUE for rule in amounts], inputs.take(slice(1)))
    degrees = premises.hiding(np.ones((len(premises.inputs), 1)))[:, 0].tolist()
    excess = sum(
        amount * (degree - (rule.notes.share or 0))
        for (rule, amount), degree in zip(amounts.items(), degrees)
        if not math.isnan(degree)
    )
    return when_blank(theory, inputs, premises, _adding(goal, -excess, 3)) if excess else theory


def _with_warnings(theory: Theory, goal: str) -> Theory:
    """Above each rule that would move the number far if a column were blank for some other reason."""
    amounts = _amounts(theory, goal)
    least, warned = (
        _noticeable(amounts),
        [rule for one, rule in pairwise(theory.statements) if one == Comment(TELLING)],
    )
    telling = (
        rule for rule, amount in amounts.items() if isinstance(rule.premise, Unknown) and abs(amount) > least
    )
    return theory.replaced({rule.id: [Comment(TELLING), rule] for rule in telling if rule not in warned})


def _noticeable(amounts: dict[Rule, float]) -> float:
    """As if the rules were independent and crisp, which is near enough for this."""
    shares = np.array([rule.notes.share for rule in amounts], float)
    return NOTICEABLE * math.sqrt(np.square([*amounts.values()]) @ (shares * (1 - shares)))


def _adding(goal: str, amount: float, digits: int) -> tuple[Assignment]:
    return (Assignment(goal, as_value(float(f"{amount:.{digits}g}")), "+="),)
