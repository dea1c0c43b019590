"""Puts a consultation's reasoning into words: how, why, why not, and the trace."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from kbshell.consultation.interview import next_input, once_listed, pursued
from kbshell.consultation.narrator import Narrator, Topic, is_decided, nearest_rules
from kbshell.consultation.outline import Explanation, Line
from kbshell.consultation.wording import answer_text, place_text
from kbshell.engine import TIE
from kbshell.engine.explanation import Firing, motive
from kbshell.model import (
    Assignment,
    Comparison,
    Kind,
    Symbol,
    Term,
    Value,
)
from kbshell.model.dependencies import Unit, units

MAX_DEPTH = 12  # a deeper proof goes on as a tree of its own, so that its size stays linear


def how(narrator: Narrator, symbols: list[Symbol], value: Any = None) -> Explanation:
    consultation = narrator.consultation
    if value is not None and symbols and not symbols[0].values:
        claim = consultation.claim(symbols[0], value)
        if not is_decided(consultation.decision(symbols[0].name), claim):
            return why_not(narrator, symbols[0], value)
    roots = (
        root for each in symbols for root in proved_units(narrator, each, consultation.outcome(each, value))
    )
    return outline(narrator, roots)


def outline(narrator: Narrator, topics: Iterable[tuple[Topic, Value | None]]) -> Explanation:
    """A tree for each topic. No reason is given twice."""
    roots, lines, shown = deque(topics), list[Line](), set[Topic]()
    while roots:
        topic, outcome = roots.popleft()
        shown.add(topic)
        lines.append(narrator.opening(topic, outcome))
        pending = [narrator.beneath(topic, 1, outcome)]
        while pending:
            line, needs = next(pending[-1], (None, []))
            if line is None:
                pending.pop()
                continue
            fresh = [need for need in needs if need not in shown]
            shown.update(fresh)
            if fresh and line.depth >= MAX_DEPTH:
                roots.extendleft(
                    (need, narrator.leading(need) if isinstance(need, tuple) else None) for need in fresh
                )
                line, fresh = line._replace(remark=f"{line.remark}, see below".lstrip(", ")), []
            elif needs and not fresh:
                line = line._replace(remark=f"{line.remark}, see above".lstrip(", "))
            lines.append(line)
            pending += [narrator.beneath(need, line.depth + 1, None) for need in fresh]
    return Explanation(lines)


def proved_units(narrator: Narrator, symbol: Symbol, value: Value | None) -> list[tuple[Unit, Value | None]]:
    """What to prove about a name: the value asked for, else what is decided, else what is likeliest."""
    if symbol.kind is not Kind.ANY_OF:
        unit = (symbol.name, None)
        return [(unit, narrator.leading(unit) if value is None else value)]
    ranked = sorted(symbol.values, key=lambda each: -narrator.belief(symbol.name, each))
    decided: Any = narrator.consultation.decision(symbol.name)
    chosen = [value] if value is not None else [each for each in ranked if each in decided] or ranked[:1]
    return [((symbol.name, each), each) for each in chosen]


def why(narrator: Narrator, name: str | None) -> Explanation:
    case = narrator.consultation
    question = case.symbol(name) if name else next_input(case) or next_input(case, sharpen=True)
    if question is None:
        return Explanation([Line(0, "No question is open that could matter.")])
    asked = narrator.named(question)
    if not (reasons := _purpose(narrator, question, set())):
        return Explanation([Line(0, f"{asked} can no longer affect any goal.")])
    return Explanation(
        [Line(0, f"{asked} is asked because", status="heading", facts={"name": question.name}), *reasons]
    )


def _purpose(narrator: Narrator, question: Symbol, seen: set[str]) -> list[Line]:
    """The rules from a question up to a goal or to advice, perhaps by way of another question's `when`."""
    case = narrator.consultation
    stops = [each.name for each in narrator.sayings.values() if each.stop and not case.is_settled(each.name)]
    for targets in (stops, pursued(case), pursued(case, sharpen=True)):
        if lines := _chain(narrator, question, targets):
            return [*lines, Line(1, _ending(narrator, lines[-1].facts["name"]))]
    if question.name in pursued(case):
        return [Line(1, "the advice mentions it")]
    if question.required and case.answers.get(question.name) is None:
        return [Line(1, "no decision is given without it")]
    seen.add(question.name)
    for name, guard in case.guards.items():
        lines = [] if name in seen else _chain(narrator, question, [guard])
        if lines and (further := _purpose(narrator, case.symbol(name), seen)):
            return [*lines, *further]
    is_awaited = case.base.theory.is_relational and question.name in once_listed(case)
    return [Line(1, "it matters for those yet to be listed")] if is_awaited else []


def _chain(narrator: Narrator, question: Symbol, targets: list[str]) -> list[Line]:
    case = narrator.consultation
    concluded = [symbol for symbol in map(case.network.symbol, targets) if not symbol.is_input]
    lines: list[Line] = []
    for symbol, step in motive(case.relevance(targets), question, concluded) if concluded else ():
        own = [conclusion for rule, conclusion in symbol.rules if rule is step]
        text, place = narrator.written(step, own[0] if len(own) == 1 else None), step.locate()
        if lines and lines[-1].text == text:  # two parts of one statement
            lines.pop()
        lines.append(
            Line(1, text, place_text(step), facts={"name": symbol.name, "line": place and place.line})
        )
    return lines


def _ending(narrator: Narrator, name: str) -> str:
    if saying := narrator.sayings.get(name):
        return "and that would end the questions" if saying.stop else "and that advice may apply"
    symbol = narrator.vocabulary[name]
    role = "a goal" if symbol in narrator.consultation.goals else "in the advice"
    return f"and {narrator.named(symbol)} is {role}"


def why_not(narrator: Narrator, symbol: Symbol, value: Any) -> Explanation:
    consultation = narrator.consultation
    outcome = consultation.outcome(symbol, value)
    if outcome is None and symbol.values:
        parts = [why_not(narrator, symbol, each) for each in symbol.values]
        return Explanation([line for part in parts for line in part.lines])
    wanted = consultation.claim(symbol, value)
    heading = narrator.heading(symbol, outcome)
    if is_decided(narrator.state.decision(symbol.name), wanted):
        return Explanation([heading, Line(1, "It is concluded; `how` shows the proof.")])
    unit = next(each for each in units(symbol) if each[1] in (None, outcome))
    firings = [] if symbol.name in narrator.state.inputs.overrides else narrator.explainer.firings(unit)
    if symbol.kind.numeric:
        return Explanation([heading, *_why_not_number(narrator, symbol, firings, wanted)])
    opposed = "for" if wanted is False else "against"
    against = [each for each in firings if narrator.rule(each, 1, outcome).status == opposed]
    withheld = narrator.is_withheld(symbol.name)
    idle = [
        each
        for each in firings
        if (each.premise < 1 and _would_help(each, outcome) == (wanted is not False))
        or (withheld and each.logical and abs(each.premise) <= TIE)
    ]
    chosen = [*(each for each in nearest_rules(narrator, idle) if each not in against), *against]
    lines = [line for line, _ in narrator.branches(unit, chosen, 1, outcome)]
    return Explanation([heading, *(lines or [Line(1, "No other rule speaks for it.")])])


def _why_not_number(
    narrator: Narrator, symbol: Symbol, firings: list[Firing], wanted: Value | None
) -> Iterator[Line]:
    """The rules that could have given a number, and then those that gave the one that it has."""
    idle = [each for each in firings if not each.counted]
    if wanted is not None and firings and symbol.operator != "+=":
        equalities = [Comparison(_expression(each), "=", wanted) for each in idle]
        margins = narrator.state.signals(equalities)[:, 0].tolist() if idle else []
        idle = [each for each, margin in zip(idle, margins) if margin >= -TIE]
        if not idle:
            alone = " alone" * (symbol.name in narrator.consultation.contradictions)
            yield Line(1, f"No rule gives {answer_text(wanted)}{alone} with these answers.")
    chosen = [*nearest_rules(narrator, idle), *(each for each in firings if each.counted)]
    yield from (line for line, _ in narrator.branches((symbol.name, None), chosen, 1, None))


def _expression(firing: Firing) -> Term:
    assert isinstance(firing.conclusion, Assignment)
    return firing.conclusion.expression


def _would_help(firing: Firing, value: Value | None) -> bool:
    if isinstance(firing.conclusion, Assignment):
        return True
    ls = firing.conclusion.factors.ls
    return ls > 1 if firing.value == value else ls < 1


def trace(narrator: Narrator) -> Explanation:
    lines = []
    steps = (
        [each for each in firings if _is_written(narrator, each.symbol)]
        for firings in narrator.explainer.trace()
    )
    for number, firings in enumerate(filter(None, steps), 1):
        lines.append(Line(0, f"Step {number}", status="heading"))
        by_target: dict[tuple[Symbol, Value | None], list[Firing]] = {}
        for firing in firings:
            by_target.setdefault((firing.symbol, firing.value), []).append(firing)
        for (symbol, value), own in by_target.items():
            lines.append(narrator.heading(symbol, value)._replace(depth=1, status=""))
            lines += [
                narrator.rule(each, 2, each.value) for each in own if not narrator.overruled_total(each)
            ]
    return Explanation(lines or [Line(0, "No rule fired.")])


def _is_written(narrator: Narrator, symbol: Symbol) -> bool:
    """Whether the rules for a name are the author's, and not parts of a `when` or of an expression."""
    return not symbol.auxiliary or symbol.name in narrator.sayings or symbol.operator != "="
