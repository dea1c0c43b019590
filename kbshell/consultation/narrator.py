"""Words the lines that explanations are made of: headings, rules, tests and what is known."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from kbshell.consultation.advice import advice_of, fill
from kbshell.consultation.bounds import bounds_text
from kbshell.consultation.memory import WorkingMemory
from kbshell.consultation.outline import Line
from kbshell.consultation.wording import answer_text, belief_text, effect_text, place_text, rule_text
from kbshell.engine import TIE, Decision
from kbshell.engine.answers import Answer
from kbshell.engine.explanation import Check, Explainer, Firing, operands_of
from kbshell.language import format_condition, format_name
from kbshell.language.lowering import lowered
from kbshell.model import (
    Assignment,
    Condition,
    Consequent,
    Fuzzy,
    Kind,
    Let,
    Policy,
    Proposition,
    Rule,
    Symbol,
    Value,
    names_read,
)
from kbshell.model.dependencies import Unit, reachable
from kbshell.model.vocabulary import tested_values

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
        chosen = self.state.decision(symbol.name)
        return max(symbol.values, key=lambda value: (value == chosen, self.belief(symbol.name, value)))

    def belief(self, name: str, value: Value | None) -> float:
        return float(self.state.belief(name, value)[0])

    def heading(self, symbol: Symbol, value: Value | None) -> Line:
        name, case = symbol.name, self.consultation
        if symbol.kind.numeric:
            number = case.decision(name)
            text = f"{self.named(symbol)} = {self._shown(symbol, number)}"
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
        decided = self.state.decision(symbol.name)
        if decided is None:
            return "undecided"
        return answer_text(is_decided(decided, True if value is None else value))

    def _caveat(self, name: str) -> str:
        if name in self.state.inputs.overrides:
            return "as answered"
        if name in self._contradictions:
            return "a contradiction"
        if not self.is_withheld(name):
            return ""
        sources = reachable([name], lambda each: self.vocabulary[each].names_read()) - {name}
        blocked = dict.fromkeys(self.consultation.referred, "referred")
        blocked |= dict.fromkeys(sorted(self._contradictions), "contradicted")
        causes = [f"{each} is {how}" for each, how in blocked.items() if each in sources]
        wanting = not causes or self.state.needed([name])
        return ", and ".join(["for want of an answer"] * bool(wanting) + [f"since {each}" for each in causes])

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
            return f"{'+' * (firing.amount >= 0)}{self._shown(firing.symbol, firing.amount)}"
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
        if self._holds_in_part(check):
            status, remark = "partly", f"{remark}, which counts {(1 + check.signal) / 2:.0%}"
        text = self.spell(check.condition)
        for name in names:
            text = text.replace(format_name(name), name) if self.vocabulary[name].auxiliary else text
        return Line(depth, text, remark, status, facts={"certainty": check.signal})

    def _holds_in_part(self, check: Check) -> bool:
        """A gradual test has the certainty 0 both halfway and where its number is unknown."""
        if not (isinstance(check.atom, Fuzzy) and check.atom.graded) or abs(check.signal) > 1 - TIE:
            return False
        symbols = (self.vocabulary[name] for name in names_read(check.atom))
        return abs(check.signal) > TIE or all(self.consultation.value(each) is not None for each in symbols)

    def known(self, name: str, value: Value | None = None) -> str:
        """What is known about a name, in a few words."""
        symbol, answers = self.vocabulary[name], self.consultation.answers
        if symbol.is_input:
            aside = self.consultation.is_set_aside(name)
            if aside and symbol.default is None:
                return "does not apply"
            applies = self.consultation.applies(name)
            if (not applies or answers.get(name) is None) and symbol.default is not None:
                return f"{answer_text(self.consultation.value(symbol))}, by default"
            if not applies and answers.get(name) is not None:
                return "not known to apply"
            is_open = self.consultation.asking and name not in answers
            return "not asked" if is_open else answer_text(answers.get(name))
        if name in self.state.inputs.overrides:
            return f"{answer_text(answers[name])}, as answered"
        if name in self._contradictions:
            return "a contradiction"
        if symbol.kind.numeric and self.consultation.decision(name) is None:
            return bounds_text(self.consultation, symbol) or "unknown"
        if value in symbol.outcomes and not self.consultation.is_exact(symbol):
            belief = f"belief {belief_text(self.belief(name, value))}"
            return ", ".join(filter(None, (belief, self._policy(symbol, value))))
        return self._shown(symbol, self.consultation.decision(name))

    def _shown(self, symbol: Symbol, answer: Answer) -> str:
        return answer_text(self.consultation.voice.rounded(symbol, answer))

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


def is_decided(decided: Decision, wanted: bool | Value | None) -> bool:
    """A number with no value named is decided by having any."""
    if wanted is None:
        return decided is not None
    return wanted in decided if isinstance(decided, list) else decided == wanted


def nearest_rules(narrator: Narrator, firings: list[Firing]) -> list[Firing]:
    """The rules whose premises lack least."""
    lacks = [sum(1 - check.signal for check in checks) for checks in narrator.explainer.checks(firings)]
    return [firings[at] for at in sorted(range(len(firings)), key=lacks.__getitem__)[:NEAREST_RULES]]
