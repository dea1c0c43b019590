"""A case as pages show it."""

from itertools import groupby
from typing import Any, NamedTuple

from kbshell.consultation.advice import label_of
from kbshell.consultation.consultation import Consultation
from kbshell.consultation.counterfactuals import flip
from kbshell.consultation.summary import Outcome, Reply, Summary, verdict
from kbshell.consultation.wording import answer_text
from kbshell.model import Kind
from kbshell.scoring.reasons import ReasonLists

MOST_BARS, MOST_PAST_CASES = 4, 3


class Bar(NamedTuple):
    label: str
    belief: float
    text: str


class PastCase(NamedTuple):
    solution: str
    share: str  # how similar it is
    facts: dict[str, str]
    words: list[str]  # those of its texts that matched


class Result(NamedTuple):
    summary: Summary
    outcomes: list[tuple[Outcome, list[Bar]]]
    violations: list[str]
    lists: ReasonLists = ReasonLists("", [])


class TurningPoint(NamedTuple):
    changes: list[tuple[str, str, str]]  # each question, with its old and new answer
    decision: str
    proved: bool  # whether the search left nothing untried


def bars(case: Consultation, outcome: Outcome) -> list[Bar]:
    """How likely a goal's leading values are, where evidence was weighed."""
    if outcome.exact:
        return []
    goal, voice = case.symbol(outcome.name), case.voice
    if goal.kind is Kind.YES_NO:
        beliefs = {voice.answer(goal, True): case.belief(goal.name)}
    else:
        beliefs = {voice.value(goal, value): belief for value, belief in case.beliefs_in(goal).items()}
    return leading_bars(beliefs)


def leading_bars(beliefs: dict[str, float]) -> list[Bar]:
    leading = sorted(beliefs.items(), key=lambda item: -item[1])[:MOST_BARS]
    return [Bar(label, belief, percent(belief)) for label, belief in leading]


def percent(share: float) -> str:
    """A doubt is never rounded away."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def violations(case: Consultation) -> list[str]:
    return [case.voice.text(each.message) for each in case.violations if each.message]


def by_section(replies: list[Reply]) -> list[tuple[str, list[Reply]]]:
    return [(section, list(own)) for section, own in groupby(replies, lambda each: each.section)]


def purpose(case: Consultation, name: str) -> tuple[str, list[str]]:
    """Why a question is asked, in a sentence, and the rules that lead on from it."""
    voice = case.voice
    if name in case.answers:
        (case := case.copy()).take_back(name)
    steps = [line for line in case.why(name).lines if line.depth and "name" in line.facts]
    reached = case.symbol(steps[-1].facts["name"]) if steps else None
    if reached and not reached.auxiliary:
        label = label_of(case, reached)
        label = label.replace("_", " ") if label == reached.name else label
        sentence = voice.gettext("Your answer helps to decide: {goal}.", goal=label)
    elif not reached and case.symbol(name).required:
        sentence = voice.gettext("No decision can be given without this answer.")
    else:
        sentence = voice.gettext("Your answer may change the result or the advice.")
    return sentence, [line.text for line in steps]


def turning_point(case: Consultation, goal: str, deadline: float) -> TurningPoint:
    """The fewest answers that change a decision."""
    voice, alternative, changes = case.voice, flip(case, goal, deadline=deadline), []
    for name, new in alternative.changes.items():
        symbol = case.symbol(name)
        changes.append(
            (case.question(name).text, voice.answer(symbol, case.value(symbol)), voice.answer(symbol, new))
        )
    decision = verdict(alternative.case, alternative.case.symbol(goal))
    return TurningPoint(changes, decision, alternative.lines[0].facts["fewest"])


def decisions_text(decisions: dict[str, Any], names: list[str]) -> str:
    """Recorded decisions on one line."""
    return "; ".join(f"{name}: {decision_text(decisions.get(name))}" for name in names)


def decision_text(decision: Any) -> str:
    return "undecided" if decision is None else answer_text(decision)
