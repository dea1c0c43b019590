"""Puts a consultation's reasoning into words: how, why, why not, and the trace."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from kbshell.consultation.advice import advice_of, fill
from kbshell.consultation.bounds import bounds_text
from kbshell.consultation.interview import next_input, pursued
from kbshell.consultation.memory import WorkingMemory
from kbshell.consultation.outline import Explanation, Line
from kbshell.consultation.wording import answer_text, belief_text, effect_text, place_text, rule_text
from kbshell.engine import TIE, Decision
from kbshell.engine.explanation import Check, Explainer, Firing, motive, operands_of
from kbshell.language import format_condition, format_name
from kbshell.language.lowering import lowered
from kbshell.model import (
    Assignment,
    Comparison,
    Condition,
    Consequent,
    Kind,
    Let,
    Policy,
    Proposition,
    Rule,
    Symbol,
    Term,
    Value,
    names_read,
)
from kbshell.model.dependencies import Unit, units
from kbshell.model.vocabulary import tested_values

MAX_DEPTH = 12  # a deeper proof goes on as a tree of its own, so that its size stays linear
NEAREST_RULES = 5
NEAREST_TO_DEFAULT = 2  # of the rules that failed, beside an `otherwise` that fired

Topic = Unit | Condition  # what has reasons: a unit of the network or, in a base with relations, a fact
Branch = tuple[Line, Sequence[Topic]]  # a line, and the topics whose reasons go beneath it


class Narrator:
    """Words the parts that explanations are made of."""

    def __init__(self, consultation: WorkingMemory) -> None:
        self.consultation = consultation
        self.state = consultation.state()
        self.explainer = Explainer(consultation.network, self.state)
        self.vocabulary = self.explainer.vocabulary
        self._lowered = lowered(consultation.base.theory)
        self.sayings = {each.name: each for each in advice_of(consultation)}
        self._contradictions = set(consultation.contradictions)

    def spell(self, condition: Condition) -> str:
        return format_condition(condition)

    def written(self, step: Rule | Let, conclusion: Consequent | None) -> str:
        """A statement as its author wrote it, which may differ from what was compiled."""
        origin = self._lowered.origin(step)
        return rule_text(origin, conclusion if conclusion in getattr(origin, "conclusions", ()) else None)

    def opening(self, topic: Topic, value: Value | None) -> Line:
        assert isinstance(topic, tuple)
        return self.heading(self.vocabulary[topic[0]], value)

    def beneath(self, topic: Topic, depth: int, value: Value | None) -> Iterator[Branch]:
        assert isinstance(topic, tuple)
        reasons = self.explainer.reasons(topic)
        return self.branches(topic, [*reasons, *self._undone(topic, reasons)], depth, value)

    def _undone(self, unit: Unit, reasons: list[Firing]) -> list[Firing]:
        """The rules that matter by not firing: those that wait, or that leave a name to its `otherwise`."""
        symbol = self.vocabulary[unit[0]]
        withheld, defaulted = self.is_withheld(symbol.name), reasons and reasons[0].rule.premise is None
        if not (withheld or defaulted) or (reasons and not reasons[0].counted):
            return []
        idle = [
            each
            for each in self.explainer.firings(unit)
            if not each.counted and each.rule.premise is not None
        ]
        if withheld:
            return nearest_rules(self, [each for each in idle if each.logical and each.premise >= -TIE])
        return nearest_rules(self, idle)[:NEAREST_TO_DEFAULT]

    def is_withheld(self, name: str) -> bool:
        return bool(self.state.withheld(name)[0])

    def leading(self, unit: Unit) -> Value | None:
        """The value that a unit stands for: its own, or the likeliest of a `one of`."""
        symbol = self.vocabulary[unit[0]]
        if symbol.kind is not Kind.ONE_OF:
            return unit[1]
        chosen = self.consultation.decision(symbol.name)
        return max(symbol.values, key=lambda value: (value == chosen, self.belief(symbol.name, value)))

    def belief(self, name: str, value: Value | None) -> float:
        return float(self.state.belief(name, value)[0])

    def heading(self, symbol: Symbol, value: Value | None) -> Line:
        name, case = symbol.name, self.consultation
        if symbol.kind.numeric:
            number = case.decision(name)
            text = f"{self.named(symbol)} = {answer_text(number)}"
            remark = ", ".join(
                filter(None, (self._caveat(name), bounds_text(self.consultation, symbol) * (number is None)))
            )
            return Line(0, text, remark, "heading", facts={"name": name, "value": number})
        belief = self.belief(name, value)
        prior = self.explainer.network.priors(symbol)[symbol.outcomes.index(value)]
        facts = {"name": name, "value": value, "belief": belief, "prior": prior}
        if saying := self.sayings.get(name):
            text = " ".join(f'say "{fill(case, each, name)}"' for each in saying.texts) or "stop"
            return Line(0, text, "" if case.decision(name) else "not said", "heading", facts={"advice": text})
        if case.is_exact(symbol):
            remarks = [self._verdict(symbol, value)]
        else:
            remarks = [
                f"belief {belief_text(belief)}",
                "" if symbol.is_defined else f"prior {belief_text(prior)}",
                self._policy(symbol, value),
            ]
        remark = ", ".join(filter(None, (*remarks, self._caveat(name))))
        return Line(0, self.spell(Proposition(name, value)), remark, "heading", facts=facts)

    def named(self, symbol: Symbol) -> str:
        """An auxiliary name is the text of what it stands for."""
        return symbol.name if symbol.auxiliary else self.spell(Proposition(symbol.name))

    def _policy(self, symbol: Symbol, value: Value | None) -> str:
        """The decision, wherever the belief alone does not tell it."""
        if symbol.name in self.consultation.referred:
            return "referred"
        if self.is_withheld(symbol.name):
            return "undecided"
        return f"decided {self._verdict(symbol, value)} by its policy" if symbol.policy != Policy() else ""

    def _verdict(self, symbol: Symbol, value: Value | None) -> str:
        decided = self.consultation.decision(symbol.name)
        if decided is None:
            return "undecided"
        return answer_text(_is_decided(decided, True if value is None else value))

    def _caveat(self, name: str) -> str:
        if name in self.state.inputs.overrides:
            return "as answered"
        if name in self._contradictions:
            return "a contradiction"
        return "for want of an answer" if self.is_withheld(name) else ""

    def rule(self, firing: Firing, depth: int, value: Value | None = None) -> Line:
        """A rule, with what it added. Beside `value`, a rule for a rival value speaks against."""
        evidence = firing.evidence
        effect = self._effect(firing, value)
        rival = value is not None and firing.value != value
        status = "" if not firing.counted else "for" if ((evidence or 1) > 0) != rival else "against"
        place = firing.rule.locate()
        facts: dict[str, Any] = {
            "line": place and place.line,
            "label": firing.rule.label,
            "premise": firing.premise,
        }
        facts |= {} if firing.value is None else {"value": firing.value}
        if evidence is not None:
            facts |= {"effect": effect, "evidence": evidence if math.isfinite(evidence) else None}
        return Line(
            depth,
            self.written(firing.rule, firing.conclusion),
            place_text(firing.rule),
            status,
            effect,
            facts,
        )

    def _effect(self, firing: Firing, value: Value | None) -> str:
        """What a rule did to `value`. Where that is no plain factor, it names the value that it is for."""
        if firing.amount is not None and firing.symbol.operator == "+=":
            return f"{'+' * (firing.amount >= 0)}{answer_text(firing.amount)}"
        if firing.evidence is None or not firing.counted:
            return ""
        bayesian = self.explainer.network.bayesian
        own = effect_text(firing.evidence, bayesian)
        if firing.value in (None, value):
            return own
        symbol = firing.symbol
        if value is not None and bayesian and len(symbol.values) == 2:
            return effect_text(-firing.evidence, bayesian)
        named = symbol.kind is Kind.ONE_OF and math.isfinite(firing.evidence)
        return f"{own} for {firing.value}" if named else own

    def checks_of(self, firing: Firing) -> list[Check]:
        return self.explainer.checks([firing])[0]

    def check(self, check: Check, depth: int) -> Line:
        status = "holds" if check.signal > TIE else "fails" if check.signal < -TIE else "open"
        names = names_read(check.atom)
        values = tested_values(check.atom)
        remarks = [self.known(name, values[0] if len(values) == 1 else None) for name in names]
        remark = remarks[0] if len(names) == 1 else ", ".join(f"{n}: {r}" for n, r in zip(names, remarks))
        text = self.spell(check.condition)
        for name in names:
            text = text.replace(format_name(name), name) if self.vocabulary[name].auxiliary else text
        return Line(depth, text, remark, status, facts={"certainty": check.signal})

    def known(self, name: str, value: Value | None = None) -> str:
        """What is known about a name, in a few words."""
        symbol, answers = self.vocabulary[name], self.consultation.answers
        if symbol.is_input:
            aside = self.consultation.is_set_aside(name)
            if aside and symbol.default is None:
                return "does not apply"
            if (aside or answers.get(name) is None) and symbol.default is not None:
                return f"{answer_text(self.consultation.value(symbol))}, by default"
            is_open = self.consultation.asking and name not in answers
            return "not asked" if is_open else answer_text(answers.get(name))
        if name in self.state.inputs.overrides:
            return f"{answer_text(answers[name])}, as answered"
        if name in self._contradictions:
            return "a contradiction"
        if symbol.kind.numeric and self.consultation.decision(name) is None:
            return bounds_text(self.consultation, symbol) or "unknown"
        if not symbol.is_input and value in symbol.outcomes and not self.consultation.is_exact(symbol):
            belief = f"belief {belief_text(self.belief(name, value))}"
            return ", ".join(filter(None, (belief, self._policy(symbol, value))))
        return answer_text(self.consultation.decision(name))

    def branches(
        self, unit: Unit, firings: list[Firing], depth: int, value: Value | None
    ) -> Iterator[Branch]:
        """The lines for a unit's reasons, each with what it rests on."""
        symbol = self.vocabulary[unit[0]]
        if symbol.let and symbol.name not in self.state.inputs.overrides:
            yield Line(depth, self.written(symbol.let, None), place_text(symbol.let)), []
            yield from self._operands(symbol.let, depth + 1)
        for firing, checks in zip(firings, self.explainer.checks(firings)):
            if total := self.overruled_total(firing):
                yield from self.beneath((total, None), depth, None)
                continue
            is_branch = symbol.auxiliary and symbol.kind.numeric and symbol.operator == "="
            if not is_branch:  # of a conditional expression, which is spelt out above
                yield self.rule(firing, depth, value), []
            yield from self.tests(firing, checks, depth + (not is_branch))
            if isinstance(firing.conclusion, Assignment):
                yield from self._operands(firing.conclusion, depth + (not is_branch))

    def overruled_total(self, firing: Firing) -> str:
        """The auxiliary sum that a rule passes on, where other rules may overrule that sum."""
        match firing.conclusion:
            case Assignment(_, str(name)) if (
                self.vocabulary[name].auxiliary and self.vocabulary[name].operator != "="
            ):
                return name
        return ""

    def tests(self, firing: Firing, checks: list[Check], depth: int) -> Iterator[Branch]:
        for check in checks if firing.rule.premise is not None else ():
            yield self.check(check, depth), self.explainer.units_read(check.atom)

    def _operands(self, step: Let | Assignment, depth: int) -> Iterator[Branch]:
        if isinstance(whole := step.expression, str) and self.vocabulary[whole].auxiliary:
            yield from self.beneath((whole, None), depth, None)
            return
        for name in dict.fromkeys(operands_of(step)):
            yield (
                Line(depth, self.named(self.vocabulary[name]), self.known(name)),
                [] if self.vocabulary[name].is_input else [(name, None)],
            )


def how(narrator: Narrator, symbols: list[Symbol], value: Any = None) -> Explanation:
    consultation = narrator.consultation
    if value is not None and symbols and not symbols[0].values:
        claim = consultation.claim(symbols[0], value)
        if not _is_decided(consultation.decision(symbols[0].name), claim):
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
    return []


def _chain(narrator: Narrator, question: Symbol, targets: list[str]) -> list[Line]:
    case = narrator.consultation
    concluded = [symbol for symbol in map(case.network.symbol, targets) if not symbol.is_input]
    lines: list[Line] = []
    for symbol, step in motive(case.relevance(each.name for each in concluded), question, concluded):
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
    if _is_decided(consultation.decision(symbol.name), wanted):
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


def _is_decided(decided: Decision, wanted: bool | Value | None) -> bool:
    """A number with no value named is decided by having any."""
    if wanted is None:
        return decided is not None
    return wanted in decided if isinstance(decided, list) else decided == wanted


def nearest_rules(narrator: Narrator, firings: list[Firing]) -> list[Firing]:
    """The rules whose premises lack least."""
    lacks = [sum(1 - check.signal for check in checks) for checks in narrator.explainer.checks(firings)]
    return [firings[at] for at in sorted(range(len(firings)), key=lacks.__getitem__)[:NEAREST_RULES]]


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
