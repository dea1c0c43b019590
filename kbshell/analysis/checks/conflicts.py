"""Answers under which rules contradict each other, or leave a logical `one of` without a value."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from math import inf
from typing import NamedTuple

import numpy as np

from kbshell.analysis.boxes import Index, boxes_of, members, overlap
from kbshell.analysis.checks.survey import Survey, spelt, where
from kbshell.analysis.checks.witnesses import Answers, Suspicion, Witnesses
from kbshell.data.table import Bools
from kbshell.engine.arithmetic import compute
from kbshell.engine.state import State
from kbshell.errors import Diagnostic
from kbshell.language import format_conclusion, format_name
from kbshell.model import And, Assignment, Condition, Consequent, Kind, Not, Rule, Symbol, any_of
from kbshell.model.vocabulary import tested_values

MOST_PER_NAME = 5
_MOST_TRIED = 200


class Verdict(NamedTuple):
    """A rule that leaves no doubt when `condition` holds."""

    rule: Rule
    conclusion: Consequent
    condition: Condition
    side: tuple[object, bool]  # a value or a formula, and whether it is proved rather than refuted


def conflicts(survey: Survey) -> Iterator[Diagnostic]:
    witnesses, suspected = Witnesses(survey), []
    for symbol in survey.concluded:
        for suspicions in (_contradictions(survey, symbol), _gap(symbol)):
            placed = ((each, witnesses.cells_for(each.condition)) for each in islice(suspicions, _MOST_TRIED))
            suspected += islice(((each, box) for each, box in placed if box is not None), MOST_PER_NAME)
    return witnesses.confirmed(suspected)


def _contradictions(survey: Survey, symbol: Symbol) -> Iterator[Suspicion]:
    by_priority: dict[float, list[Verdict]] = defaultdict(list)
    for verdict in _verdicts(symbol):
        by_priority[verdict.rule.notes.priority].append(verdict)
    for verdicts in by_priority.values():
        if len({verdict.side for verdict in verdicts}) > 1:
            yield from (_contradiction(symbol, *pair) for pair in _opposed_pairs(survey, symbol, verdicts))


def _verdicts(symbol: Symbol) -> Iterator[Verdict]:
    for rule, conclusion in symbol.rules:
        if rule.premise is None:
            continue
        if isinstance(conclusion, Assignment):
            yield Verdict(rule, conclusion, rule.premise, (conclusion.expression, True))
            continue
        for factor, condition in zip(conclusion.factors, (rule.premise, Not(rule.premise))):
            if factor in (0, inf):
                yield Verdict(rule, conclusion, condition, (tested_values(conclusion.target), factor > 0))


def _opposed_pairs(
    survey: Survey, symbol: Symbol, verdicts: list[Verdict]
) -> Iterator[tuple[Verdict, Verdict]]:
    """Each verdict with the earlier ones that oppose it and might hold with it."""
    owned = [(each, box) for each in verdicts for box in boxes_of(survey.space.formula(each.condition))]
    index = Index(survey.space, [box for _, box in owned])
    exclusive = symbol.kind is Kind.ONE_OF or symbol.kind.numeric
    sides: dict[tuple[object, bool], int] = defaultdict(int)
    proving, tried = 0, set()
    for number, (verdict, box) in enumerate(owned):
        value, proved = verdict.side
        rivals = sides[value, not proved] | (proving & ~sides[verdict.side] if exclusive and proved else 0)
        for other, its_box in (owned[place] for place in members(index.overlapping(box, rivals))):
            if overlap(box, its_box) and (id(other), id(verdict)) not in tried:
                tried.add((id(other), id(verdict)))
                yield other, verdict
        sides[verdict.side] |= 1 << number
        proving |= proved << number


def _contradiction(symbol: Symbol, first: Verdict, second: Verdict) -> Suspicion:
    def shows(state: State) -> Bools:
        if isinstance(first.conclusion, Assignment) and isinstance(second.conclusion, Assignment):
            with np.errstate(all="ignore"):
                one, other = (
                    compute(each.expression, state.number) for each in (first.conclusion, second.conclusion)
                )
            return np.asarray(np.isnan(state.number(symbol.name)) & (np.abs(one - other) > 0))
        return np.asarray(state.contradicted[state.layout.slots_of(symbol)].any(axis=0))

    def report(answers: Answers) -> Diagnostic:
        own, other = (format_conclusion(each.conclusion) for each in (second, first))
        message = (
            f"`{own}` contradicts `{other}`, from {where(first.rule, second.rule)}, given {spelt(answers)}."
        )
        hint = "Narrow a premise, give one rule a higher `[priority 1]`, or rule the case out with `never`."
        return second.rule.diagnose("contradiction", message, hint=hint)

    return Suspicion(symbol, And((first.condition, second.condition)), shows, report)


def _gap(symbol: Symbol) -> Iterator[Suspicion]:
    premises = [rule.premise for rule, _ in symbol.rules if rule.premise is not None]
    if symbol.kind is not Kind.ONE_OF or not symbol.is_defined or len(premises) < len(symbol.rules):
        return

    def report(answers: Answers) -> Diagnostic:
        name = format_name(symbol.name)
        hint = f"Add a rule for this case, or `otherwise {name} = ….`"
        message = f"`{symbol.name}` gets no value given {spelt(answers)}."
        return (symbol.goal or symbol.rules[0][0]).diagnose("no-value", message, symbol.name, hint=hint)

    yield Suspicion(symbol, Not(any_of(premises)), lambda state: np.ones(state.columns, bool), report)
