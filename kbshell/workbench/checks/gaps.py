"""Answers under which no rule gives a value to a number or to a logical `one of`."""

import math
from collections.abc import Iterator

import numpy as np

from kbshell.data.table import Bools
from kbshell.engine import TIE, Evaluation
from kbshell.errors import Diagnostic
from kbshell.language import format_name
from kbshell.logic.boxes import boxes_of, formula_of, likeliest_gap, partition
from kbshell.logic.intervals import KNOWN, LOWEST
from kbshell.logic.regions import Box, Gate, Space
from kbshell.logic.trials import Answers
from kbshell.model import (
    TODAY,
    TRUE,
    Compound,
    Condition,
    Kind,
    Not,
    Symbol,
    Unknown,
    all_of,
    any_of,
    conjuncts,
)
from kbshell.workbench.checks.survey import TheorySurvey, spelt
from kbshell.workbench.checks.witnesses import SuspectedFault, Witnesses

_MOST_TRIED, _MOST_REGIONS = 5, 40


def gaps(survey: TheorySurvey, witnesses: Witnesses) -> Iterator[Diagnostic]:
    """One example for each name."""
    found = {}
    suspects = (_gaps(survey, symbol) for symbol in survey.concluded if _should_be_total(survey, symbol))
    for suspect, answers in witnesses.confirmed(suspects, _MOST_TRIED):
        if suspect.symbol.name not in found:
            found[suspect.symbol.name] = suspect.report(answers)
    return iter(found.values())


def _should_be_total(survey: TheorySurvey, symbol: Symbol) -> bool:
    if symbol.auxiliary or symbol.operator == "+=" or survey.is_one_table(symbol):
        return False
    if any(rule.premise is None and rule.notes.dated(TRUE) == TRUE for rule, _ in symbol.rules):
        return False
    if _is_amount(symbol):  # a base that asks whether a number is unknown expects it to be
        return Unknown(symbol.name) not in survey.vocabulary.tested
    return symbol.kind is Kind.ONE_OF and symbol.is_defined


def _is_amount(symbol: Symbol) -> bool:
    """A number, or an undeclared name that rules give nothing but numbers."""
    if symbol.kind is Kind.ANY_OF and symbol.domain is None and symbol.is_defined:
        return not any(isinstance(value, str) for value in symbol.values)
    return symbol.kind.numeric


def _gaps(survey: TheorySurvey, symbol: Symbol) -> Iterator[SuspectedFault]:
    space, premises = survey.space, [symbol.premise_of(rule) for rule, _ in symbol.rules]
    is_amount = _is_amount(symbol)
    scope = (_shared(premises) if is_amount else []) + _listed(survey, premises)
    missed = all_of([*scope, Not(any_of(premises))])

    def shows(run: Evaluation) -> Bools:
        return np.asarray(run.signals([missed])[0] > TIE)

    def report(answers: Answers) -> Diagnostic:
        hint = f"Add a rule for this case, or `otherwise {format_name(symbol.name)} = ….`"
        message = f"`{symbol.name}` gets no value given {spelt(answers)}."
        return (symbol.goal or symbol.rules[0][0]).diagnose("no-value", message, symbol.name, hint=hint)

    boxes = [box for premise in premises for box in boxes_of(space.formula(premise))]
    regions = [gap for box in boxes_of(space.formula(all_of(scope))) for gap in _uncovered(space, boxes, box)]
    regions.sort(key=lambda box: _openness(space, box))
    for region in regions[:_MOST_REGIONS]:
        if not is_amount or any(_is_just_missed(survey, box, region) for box in boxes):
            yield SuspectedFault(symbol, formula_of(region), shows, report)


def _uncovered(space: Space, boxes: list[Box], scope: Box) -> Iterator[Box]:
    found = 0
    for region, meeting, cover in partition(space, boxes, scope):
        if not meeting and not is_before_or_after_all_dates(region):
            found += 1
            yield region
        if found > 5 * _MOST_REGIONS:
            return
        if meeting and cover is None:  # the partition gave up
            yield from filter(None, [likeliest_gap(space, boxes, scope)])
            return


def is_before_or_after_all_dates(region: Box) -> bool:
    """Rules that apply `from` one day, or `until` another, need say nothing of the time beyond."""
    days = region.get(TODAY)
    return days is not None and (days[0] <= LOWEST or days[-1] == math.inf)


def _is_just_missed(survey: TheorySurvey, premise: Box, region: Box) -> bool:
    """Whether only a number, or an asked attribute, keeps a premise from a gap.

    A number that is left out for a yes/no answer or for a conclusion, such as `outcome = interview`,
    does not apply there.
    """
    apart = [each for each, values in premise.items() if each in region and not values.meets(region[each])]
    if len(apart) != 1:
        return False
    symbol = survey.vocabulary.get(apart[0]) if isinstance(apart[0], str) else None
    if symbol is None:
        return isinstance(apart[0], (Compound, Gate))
    return symbol.kind.numeric or (symbol.kind is Kind.ONE_OF and symbol.is_input)


def _shared(premises: list[Condition]) -> list[Condition]:
    """The conditions of all a number's rules say where it applies at all, as `eligible` does for a credit."""
    common = set.intersection(*({*conjuncts(premise)} for premise in premises))
    return [each for each in conjuncts(premises[0]) if each in common]


def _listed(survey: TheorySurvey, premises: list[Condition]) -> list[Condition]:
    """Rules about the members of some lists need give no value to an entity that is on none of them."""
    memberships = survey.abstraction.memberships() if survey.abstraction else set()
    tested = dict.fromkeys(each for premise in premises for each in conjuncts(premise) if each in memberships)
    return [any_of(tested)] if tested else []


def _openness(space: Space, region: Box) -> int:
    """A gap between two thresholds is likelier a slip than one that runs to the end of a range."""
    ends = (
        (values[0], values[-1], (space.possible(subject) & KNOWN))
        for subject, values in region.items()
        if values
    )
    return -sum(whole[0] < low and high < whole[-1] for low, high, whole in ends)
