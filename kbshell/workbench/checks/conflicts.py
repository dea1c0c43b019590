"""Answers under which two rules that leave no doubt contradict each other."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import combinations
from math import inf
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools
from kbshell.engine import TIE, Evaluation
from kbshell.errors import Diagnostic
from kbshell.language import format_conclusion
from kbshell.logic.boxes import boxes_of, overlapping_pairs
from kbshell.logic.trials import Answers
from kbshell.model import And, Assignment, Condition, Consequent, Kind, Not, Rule, Symbol
from kbshell.model.tables import row_of
from kbshell.model.vocabulary import tested_values
from kbshell.workbench.checks.survey import TheorySurvey, spelt, where
from kbshell.workbench.checks.witnesses import SuspectedFault, Witnesses

MOST_PER_NAME = 5


class Certainty(NamedTuple):
    """A rule that proves or refutes a value, or gives a formula, when `condition` holds."""

    rule: Rule
    conclusion: Consequent
    condition: Condition
    value: Hashable
    proves: bool


def contradictions(survey: TheorySurvey, witnesses: Witnesses) -> Iterator[Diagnostic]:
    suspects = (
        (_contradiction(survey, symbol, *pair) for pair in _opposed(survey, symbol))
        for symbol in survey.concluded
        if symbol.operator == "=" and not survey.is_one_table(symbol) and not symbol.rules[0][0].notes.branch
    )
    return (suspect.report(answers) for suspect, answers in witnesses.confirmed(suspects, MOST_PER_NAME))


def _certainties(symbol: Symbol) -> Iterator[Certainty]:
    for rule, conclusion in symbol.rules:
        premise = symbol.premise_of(rule)
        if isinstance(conclusion, Assignment):
            yield Certainty(rule, conclusion, premise, conclusion.expression, True)
            continue
        for factor, condition in zip(conclusion.factors, (premise, Not(premise))):
            if factor in (0, inf):
                yield Certainty(rule, conclusion, condition, tested_values(conclusion.target), factor > 0)


def _opposed(survey: TheorySurvey, symbol: Symbol) -> Iterator[tuple[Certainty, Certainty]]:
    """The pairs of one priority that disagree, and might hold together."""
    # Rivals are the proofs of different values, or a proof and a refutation of the same one.
    groups: dict[Hashable, list[Certainty]] = defaultdict(list)
    for each in _certainties(symbol):
        is_fallback = each.rule.premise is None
        groups[each.rule.notes.priority, is_fallback, each.value].append(each)
        if each.proves and (symbol.kind is Kind.ONE_OF or symbol.kind.numeric):
            groups[each.rule.notes.priority, is_fallback].append(each)
    for group in groups.values():
        if len({(each.value, each.proves) for each in group}) > 1:
            yield from _overlapping(survey, group)


def _overlapping(survey: TheorySurvey, group: list[Certainty]) -> Iterator[tuple[Certainty, Certainty]]:
    sides = [(each.value, each.proves) for each in group]
    if group[0].rule.premise is None:  # all `otherwise` rules hold together
        pairs: Iterator[tuple[int, int]] = combinations(range(len(group)), 2)
    else:
        owned = [
            (at, box)
            for at, each in enumerate(group)
            for box in boxes_of(survey.space.formula(each.condition))
        ]
        found = overlapping_pairs([box for _, box in owned], [sides[at] for at, _ in owned])
        pairs = ((owned[one][0], owned[other][0]) for one, other in found)
    seen = set()
    for first, second in pairs:
        one, other = (row_of(group[at].rule) for at in (first, second))
        is_overlap = one in survey.tabled and one and other and one.table is other.table  # reported as such
        if sides[first] != sides[second] and (first, second) not in seen and not is_overlap:
            seen.add((first, second))
            yield group[first], group[second]


def _contradiction(
    survey: TheorySurvey, symbol: Symbol, first: Certainty, second: Certainty
) -> SuspectedFault:
    both = And((first.condition, second.condition))

    def shows(run: Evaluation) -> Bools:
        clash = run.contradicted(symbol.name) & (run.signals([both])[0] > TIE)
        if isinstance(first.conclusion, Assignment) and isinstance(second.conclusion, Assignment):
            clash &= (
                np.abs(run.value(first.conclusion.expression) - run.value(second.conclusion.expression)) > 0
            )
        return np.asarray(clash)

    def report(answers: Answers) -> Diagnostic:
        own, other = (format_conclusion(each.conclusion) for each in (second, first))
        message = (
            f"`{own}` contradicts `{other}`, from {where(first.rule, second.rule)}, given {spelt(answers)}."
        )
        hint = "Narrow a premise, give one rule a higher `[priority 1]`, or rule the case out with `never`."
        if second.rule.premise is None:
            hint = "Keep one `otherwise` for a name."
        return second.rule.diagnose("contradiction", message, hint=hint)

    return SuspectedFault(symbol, survey.space.formula(both), shows, report)
