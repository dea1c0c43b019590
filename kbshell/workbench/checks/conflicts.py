"""Answers under which rules contradict each other, or leave a logical `one of` without a value."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from math import inf
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools
from kbshell.engine.arithmetic import compute
from kbshell.engine.state import State
from kbshell.errors import Diagnostic
from kbshell.language import format_conclusion, format_name
from kbshell.logic.boxes import Index, boxes_of, members, overlap, uncovered
from kbshell.logic.regions import Box
from kbshell.model import And, Assignment, Condition, Consequent, Kind, Not, Rule, Symbol, any_of
from kbshell.model.vocabulary import tested_values
from kbshell.workbench.checks.survey import Survey, spelt, where
from kbshell.workbench.checks.witnesses import Answers, Suspicion, Witnesses

MOST_PER_NAME = 5
_MOST_TRIED = 200


class Verdict(NamedTuple):
    """A rule that leaves no doubt when `condition` holds."""

    rule: Rule
    conclusion: Consequent
    condition: Condition
    side: tuple[object, bool]  # a value or a formula, and whether it is proved rather than refuted


def conflicts(survey: Survey) -> Iterator[Diagnostic]:
    witnesses = Witnesses(survey)

    def likely(search: Callable[[Survey, Symbol], Iterator[Suspicion]]) -> Iterator[tuple[Suspicion, Box]]:
        for symbol in survey.concluded:
            tried = islice(search(survey, symbol), _MOST_TRIED)
            placed = ((each, box) for each in tried if (box := witnesses.cells_for(each.region)) is not None)
            yield from islice(placed, MOST_PER_NAME)

    yield from witnesses.confirmed(list(likely(_contradictions)))
    gaps = reversed(list(witnesses.confirmed(list(likely(_gaps)))))
    yield from {gap.location: gap for gap in gaps}.values()  # one example for each name


def _contradictions(survey: Survey, symbol: Symbol) -> Iterator[Suspicion]:
    by_priority: dict[float, list[Verdict]] = defaultdict(list)
    for verdict in _verdicts(symbol):
        by_priority[verdict.rule.notes.priority].append(verdict)
    for verdicts in by_priority.values():
        if len({verdict.side for verdict in verdicts}) > 1:
            yield from (
                _contradiction(survey, symbol, *pair) for pair in _opposed_pairs(survey, symbol, verdicts)
            )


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
    owned = [(each, box) for each in verdicts for box in boxes_of(survey.formula(each.condition))]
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


def _contradiction(survey: Survey, symbol: Symbol, first: Verdict, second: Verdict) -> Suspicion:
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

    both = And((first.condition, second.condition))
    return Suspicion(symbol, both, survey.space.formula(both), shows, report)


def _gaps(survey: Survey, symbol: Symbol) -> Iterator[Suspicion]:
    premises = [rule.premise for rule, _ in symbol.rules if rule.premise is not None]
    if symbol.kind is not Kind.ONE_OF or not symbol.is_defined or len(premises) < len(symbol.rules):
        return

    none = Not(any_of(premises))

    def report(answers: Answers) -> Diagnostic:
        name = format_name(symbol.name)
        hint = f"Add a rule for this case, or `otherwise {name} = ….`"
        message = f"`{symbol.name}` gets no value given {spelt(answers)}."
        return (symbol.goal or symbol.rules[0][0]).diagnose("no-value", message, symbol.name, hint=hint)

    for region in uncovered(survey.space, [survey.premise(symbol, rule) for rule, _ in symbol.rules]):
        yield Suspicion(symbol, none, region, lambda state: np.ones(state.columns, bool), report)
