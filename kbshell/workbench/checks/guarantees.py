"""Whether a base keeps what it promises: its score, its exclusions and its monotone effects."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from kbshell.data.table import Floats
from kbshell.engine import Evaluation
from kbshell.engine.answers import Answer
from kbshell.errors import Diagnostic
from kbshell.language import format_condition
from kbshell.language.checksum import stale_score
from kbshell.language.tables.literals import spelling_key
from kbshell.logic.regions import in_order, number_of
from kbshell.logic.trials import Answers
from kbshell.model import Column, Exclude, Fuzzy, Kind, Monotone, Symbol, Theory
from kbshell.model.rewriting import names_read_by
from kbshell.workbench.checks.survey import TheorySurvey, spelt
from kbshell.workbench.checks.witnesses import Witnesses

_RANDOM_CASES, _MOST_RULES, _MOST_STEPS = 40, 200, 200
_TOLERANCE = 1e-7  # of a belief, or as a share of a number


def excluded_names(theory: Theory) -> Iterator[Diagnostic]:
    barred = {spelling_key(name): each for each in theory.all(Exclude) for name in each.names}
    barred |= {
        spelling_key(c.name): barred[key]
        for c in theory.all(Column)
        if (key := spelling_key(c.header)) in barred
    }
    for statement in (*theory.rules, *(s.let for s in theory.vocabulary.symbols if s.let)) if barred else ():
        for name in dict.fromkeys(names_read_by(statement)):
            if exclusion := barred.get(spelling_key(name)):
                reason = f": {exclusion.reason.rstrip('.')}" if exclusion.reason else ""
                message = f"This reads `{name}`, which is excluded{reason}."
                yield statement.diagnose(
                    "excluded", message, name, hint="Take it out, or change the `exclude`."
                )


def outdated_score(theory: Theory) -> Iterator[Diagnostic]:
    if score := stale_score(theory):
        message = "The rules have changed since this score was measured."
        yield score.diagnose("stale-score", message, hint="Delete it, and `evaluate` the base on new rows.")


def reversals(survey: TheorySurvey, witnesses: Witnesses) -> Iterator[Diagnostic]:
    """Each `increasing` or `decreasing` that two cases show to be false."""
    for promise in survey.theory.all(Monotone):
        cause, target = (survey.vocabulary.get(name) for name in (promise.name, promise.target.name))
        if cause and target and cause.is_input and not target.is_input and cause.kind is not Kind.ANY_OF:
            cases = _cases(survey, witnesses, cause, target)
            yield from islice(filter(None, (_reversal(witnesses, promise, cause, each) for each in cases)), 1)


def _cases(survey: TheorySurvey, witnesses: Witnesses, cause: Symbol, target: Symbol) -> Iterator[Answers]:
    """First cases that set off each rule on the way from the cause to the target, then random ones."""
    trials = witnesses.trials
    inputs, moved = trials.inputs_behind([target.name]), trials.moved_by(cause.name)
    if cause not in inputs:
        return
    between = (survey.vocabulary[name] for name in sorted(moved & trials.behind([target.name])))
    premises = (
        survey.definitions.premise(symbol, rule)
        for symbol in between
        for rule, _ in symbol.rules
        if not moved.isdisjoint(names_read_by(rule))
    )
    for box in filter(None, map(survey.definitions.example, islice(premises, _MOST_RULES))):
        answers = witnesses.answers_in(box)
        yield answers
        yield witnesses.any_answers(inputs) | answers
    yield from (witnesses.any_answers(inputs) for _ in range(_RANDOM_CASES))


def _reversal(witnesses: Witnesses, promise: Monotone, cause: Symbol, case: Answers) -> Diagnostic | None:
    target = witnesses.survey.vocabulary[promise.target.name]

    def read(run: Evaluation) -> Floats:
        value = promise.target.value
        results = run.number(target.name) if target.kind.numeric else run.belief(target.name, value)
        return np.where(run.broken().any(axis=0), np.nan, results)

    steps = _steps(witnesses, cause, case)
    results = witnesses.trials.measure([case | {cause.name: each} for each in steps], read)
    known = np.flatnonzero(~np.isnan(results))
    falls = np.diff(results[known]) * (-1 if promise.increasing else 1)
    falls -= _TOLERANCE * np.maximum(np.abs(results[known][1:]), 1)
    if not (falls > 0).any():
        return None
    low, high = known[falls.argmax() : falls.argmax() + 2]
    what = (
        f"`{target.name}`" if target.kind.numeric else f"the belief in `{format_condition(promise.target)}`"
    )
    others = {name: answer for name, answer in case.items() if name != cause.name}
    message = (
        f"From {spelt({cause.name: steps[low]})} to {spelt({cause.name: steps[high]})}, {what} "
        f"{'falls' if promise.increasing else 'rises'} from {results[low]:.6g} to {results[high]:.6g}"
        f"{f', given {spelt(others)}' if others else ''}."
    )
    return promise.diagnose(
        "not-monotone", message, promise.name, hint=f"`show {promise.name}` lists its rules."
    )


def _steps(witnesses: Witnesses, cause: Symbol, case: Answers) -> list[Answer]:
    """The cause's values in rising order. A number takes both ends of each stretch between its thresholds."""
    if not cause.kind.numeric:
        return [False, True] if cause.kind is Kind.YES_NO else [*in_order(cause.values)]
    trials, space = witnesses.trials, witnesses.survey.space
    gauges = trials.gauges(cause) if cause.name in trials.continuous else []
    stretches = trials.stretches(cause, 0, case, gauges)
    targets: tuple[float, ...] = (-1e6, -100, 0, 1, 10, 100, 1e4, 1e6)
    targets += tuple(
        corner
        for atom in space.vocabulary.tested
        if isinstance(atom, Fuzzy) and atom.expression == cause.name
        for corner in atom.corners
        if math.isfinite(corner)
    )
    steps = {
        space.answer(cause, each, near)
        for each in stretches[:: len(stretches) // _MOST_STEPS + 1]
        for near in targets
    }
    return sorted(steps, key=number_of)
