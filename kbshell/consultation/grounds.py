"""The grounds of a case's decisions in plain sentences, for someone who does not read rules."""

import math
from collections import deque
from collections.abc import Container, Iterator, Sequence
from datetime import date

from kbshell.consultation.advice import label_of
from kbshell.consultation.bounds import bounds_text
from kbshell.consultation.explanations import proved_units
from kbshell.consultation.narrator import Narrator, nearest_rules
from kbshell.engine import TIE
from kbshell.engine.answers import Answer
from kbshell.engine.explanation import Check, Firing, operands_of
from kbshell.model import (
    TRUE,
    Atom,
    Comparison,
    Compound,
    Kind,
    Symbol,
    Term,
    Unknown,
    Value,
    atoms,
    names_read,
)
from kbshell.model.dependencies import Unit
from kbshell.model.estimates import estimates, interval_ends

MOST_FACTS = 4  # in one sentence
MOST_WEIGHED = 4  # rules for one conclusion

_COUNT = Symbol("count", Kind.NUMBER)
_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


class Grounds:
    """Each sentence gives a conclusion and the facts that it rests on: the goals' first, then theirs."""

    def __init__(self, narrator: Narrator) -> None:
        self.narrator = narrator
        self.case = narrator.consultation
        self.voice = self.case.voice
        self.vocabulary = narrator.vocabulary
        self._pending: deque[tuple[Unit, Value | None]] = deque()

    def sentences(self, goals: Sequence[Symbol]) -> Iterator[str]:
        """The ends of a learned interval only follow from their number, and so get none."""
        theory = self.case.base.theory
        ends = {end for name in theory.once(estimates) for end in interval_ends(theory, name).values()}
        goals = [goal for goal in goals if goal.name not in ends]
        self._pending += (root for goal in goals for root in proved_units(self.narrator, goal, None))
        done, given = set[Unit](), set[str]()
        while self._pending:
            unit, value = self._pending.popleft()
            if unit not in done:
                done.add(unit)
                for sentence in self._about(unit, value):
                    if sentence not in given:
                        given.add(sentence)
                        yield sentence[:1].upper() + sentence[1:]

    def _about(self, unit: Unit, value: Value | None) -> Iterator[str]:
        symbol = self.vocabulary[unit[0]]
        if symbol.auxiliary or self.case.answers.get(symbol.name) is not None:
            return
        firings = [] if symbol.let else self.narrator.explainer.reasons(unit)
        weighed = [each for each in firings if not each.logical]
        if len(weighed) == len(firings) > 0:
            yield from self._weighed(symbol, value, weighed)
        elif self.case.decision(symbol.name) is None:
            if symbol.operator == "+=" and not symbol.goal:  # a part of a sum may have settled a test
                yield from self._amounts(symbol, self._fired(symbol.name))
        elif symbol.let:
            if facts := self._operands(operands_of(symbol.let)):
                yield self.voice.gettext(
                    "{conclusion}, since {facts}.", conclusion=self._state(symbol), facts=self._joined(facts)
                )
        else:
            yield from self._logical(symbol, value, [each for each in firings if each.logical])

    def _weighed(self, symbol: Symbol, value: Value | None, firings: list[Firing]) -> Iterator[str]:
        """The strongest evidence. A rule that always fires is no reason."""
        voice, sides = self.voice, dict[str, list[str]]()
        claim = self._name(symbol) if value is None else voice.value(symbol, value)
        for firing in [each for each in firings if each.rule.conditional][:MOST_WEIGHED]:
            if facts := self._joined(self._facts(firing, firing.premise > 0)):
                sides.setdefault(self.narrator.rule(firing, 0, value).status, []).append(facts)
        for side, found in sides.items():
            parts = {"claim": claim, "facts": "; ".join(dict.fromkeys(found))}
            if side == "for":
                yield voice.gettext("For “{claim}”: {facts}.", **parts)
            else:
                yield voice.gettext("Against “{claim}”: {facts}.", **parts)

    def _logical(self, symbol: Symbol, value: Value | None, firings: list[Firing]) -> Iterator[str]:
        voice, conclusion = self.voice, self._state(symbol, value)
        fired = [each for each in firings if each.counted and value in (None, each.value)]
        source, deciding = symbol, self._deciding(symbol, fired)
        if deciding and (total := self.narrator.overruled_total(deciding)):  # and nothing has overruled it
            source, fired = self.vocabulary[total], self._fired(total)
            deciding = self._deciding(source, fired)
        if source.operator == "+=" and (fired or not symbol.goal):
            yield from self._amounts(symbol, fired)
            return
        if deciding and deciding.rule.premise is not None:
            facts = self._grounds(deciding)
        else:  # it is false or has its default, because the other rules fail
            unit = (source.name, value if symbol.kind is Kind.ANY_OF else None)
            idle = [each for each in self.narrator.explainer.firings(unit) if each.premise < -TIE]
            facts = [
                fact for each in nearest_rules(self.narrator, idle)[:2] for fact in self._facts(each, False)
            ]
        if facts:
            yield voice.gettext(
                "{conclusion} because {facts}.", conclusion=conclusion, facts=self._joined(facts)
            )

    def _fired(self, name: str) -> list[Firing]:
        return [each for each in self.narrator.explainer.reasons((name, None)) if each.counted]

    def _deciding(self, symbol: Symbol, fired: list[Firing]) -> Firing | None:
        """The rule of highest priority or, where the least or the greatest amount wins, one that gave it."""
        if symbol.operator not in ("=", "+="):
            number = self.narrator.state.number(symbol.name)[0]
            fired = [each for each in fired if each.amount == number] or fired
        return max(fired, key=lambda each: each.rule.notes.priority, default=None)

    def _amounts(self, symbol: Symbol, fired: list[Firing]) -> Iterator[str]:
        for firing in fired:
            if (facts := self._grounds(firing)) and firing.amount:
                yield self.voice.gettext(
                    "{name} includes {amount} because {facts}.",
                    name=self._name(symbol),
                    amount=self.voice.result(symbol, firing.amount),
                    facts=self._joined(facts),
                )

    def _grounds(self, firing: Firing, left_out: Container[Atom] = ()) -> list[str]:
        """The tests that held, and the other numbers that the rule computes from."""
        tested = {name for each in self.narrator.checks_of(firing) for name in names_read(each.atom)}
        return self._facts(firing, True, left_out) + self._operands(
            [name for name in operands_of(firing.conclusion) if name not in tested]
        )

    def _facts(self, firing: Firing, held: bool, left_out: Container[Atom] = ()) -> list[str]:
        """The tests that made a premise hold, or fail."""
        checks = [each for each in self.narrator.checks_of(firing) if each.atom not in left_out]
        return [
            fact for each in checks if each.signal * (1 if held else -1) > TIE for fact in self._tested(each)
        ]

    def _tested(self, check: Check) -> list[str]:
        atom, is_true = check.atom, (check.signal > 0) == check.positive
        self._pending += (
            (unit, self.narrator.leading(unit)) for unit in self.narrator.explainer.units_read(atom)
        )
        if isinstance(atom, Comparison) and atom.operator in _NEGATED:
            operator = atom.operator if is_true else _NEGATED[atom.operator]
            if isinstance(atom.left, str):
                symbol = self.vocabulary[atom.left]
                if symbol.is_today and isinstance(atom.right, date):  # that a rule is in force is no reason
                    return []
                if (limit := self._limit(symbol, atom.right)) and not symbol.auxiliary:
                    return [
                        self._compared(
                            self._with_value(symbol, atom.right), operator, limit, symbol.kind is Kind.DATE
                        )
                    ]
            elif (span := self._time_span(atom.left)) and (limit := self._limit(_COUNT, atom.right)):
                return [self._compared(span, operator, limit, is_date=False)]
        if isinstance(atom, Unknown) and is_true:
            return [self._claim(self.vocabulary[atom.name], None)]
        names = names_read(atom)  # a test on a question that does not apply says nothing
        return [] if any(map(self.case.is_set_aside, names)) else self._operands(names)

    def _operands(self, names: list[str]) -> list[str]:
        """What each name is. An auxiliary name gives way to those that it was worked out from."""
        facts = []
        for symbol in map(self.vocabulary.__getitem__, names):
            if symbol.auxiliary:
                facts += self._sources(symbol) or self._operands(list(dict.fromkeys(symbol.names_read())))
            elif self.case.value(symbol) is not None:
                facts.append(self._state(symbol))
                self._pending += [((symbol.name, None), None)] * (symbol.kind.numeric and not symbol.is_input)
        return facts

    def _sources(self, symbol: Symbol) -> list[str]:
        """The grounds of the branch that was taken, or of the entities that counted in an aggregate."""
        fired = self._fired(symbol.name) if symbol.kind.numeric else []
        if symbol.operator != "+=" and (deciding := self._deciding(symbol, fired)):
            fired = [deciding]
        return [fact for each in fired for fact in self._grounds(each, self._behind_amount(each))]

    def _behind_amount(self, firing: Firing) -> set[Atom]:
        """An aggregate tests that an entity's amount has a value, by the premises of that amount's rules."""
        amounts = [self.vocabulary[name] for name in operands_of(firing.conclusion)]
        rules = (rule for each in amounts if self.case.entity(each.name) for rule, _ in each.rules)
        return {atom for rule in rules for atom in atoms(rule.premise or TRUE)}

    def _limit(self, symbol: Symbol, term: Term) -> str:
        if isinstance(term, str):
            return "" if self.vocabulary[term].auxiliary else self._with_value(self.vocabulary[term])
        return self.voice.value(symbol, term) if isinstance(term, Value) else ""

    def _with_value(self, symbol: Symbol, limit: Term | None = None) -> str:
        """An estimate keeps its digits unless it is plainly on one side of a fixed `limit`."""
        value = self.case.value(symbol)
        rounded = self.voice.rounded(symbol, value)
        if isinstance(limit, (int, float)) and rounded != self.voice.rounded(symbol, float(limit)):
            value = rounded
        bounds = bounds_text(self.case, symbol) if value is None else ""
        return f"{self._name(symbol)} ({bounds or self.voice.answer(symbol, value)})"

    def _time_span(self, term: Term) -> str:
        """The words for `years(a, b)` or `months(a, b)` with its value, and none for any other formula."""
        match term:
            case Compound("years" | "months" as unit, (str(start), str(end))):
                ends, count = (
                    (self.vocabulary[start], self.vocabulary[end]),
                    self.narrator.state.value(term)[0],
                )
                if not (math.isnan(count) or any(each.auxiliary for each in ends)):
                    parts = {"start": self._name(ends[0]), "end": self._name(ends[1]), "count": int(count)}
                    if unit == "years":
                        return self.voice.gettext(
                            "the number of years from {start} to {end} ({count})", **parts
                        )
                    return self.voice.gettext("the number of months from {start} to {end} ({count})", **parts)
        return ""

    def _compared(self, subject: str, operator: str, limit: str, is_date: bool) -> str:
        voice, parts = self.voice, {"name": subject, "limit": limit}
        if is_date:
            return {
                "<": voice.gettext("{name} is before {limit}", **parts),
                "<=": voice.gettext("{name} is not after {limit}", **parts),
                ">": voice.gettext("{name} is after {limit}", **parts),
                ">=": voice.gettext("{name} is not before {limit}", **parts),
            }[operator]
        return {
            "<": voice.gettext("{name} is below {limit}", **parts),
            "<=": voice.gettext("{name} is at most {limit}", **parts),
            ">": voice.gettext("{name} is above {limit}", **parts),
            ">=": voice.gettext("{name} is at least {limit}", **parts),
        }[operator]

    def _state(self, symbol: Symbol, value: Value | None = None) -> str:
        answer = self.case.value(symbol)
        return self._claim(symbol, [value] if isinstance(answer, list) and value in answer else answer)

    def _claim(self, symbol: Symbol, answer: Answer) -> str:
        name, voice = self._name(symbol), self.voice
        if isinstance(answer, bool):
            if ("true" if answer else "false") in symbol.labels:  # with no label of its own, that is a clause
                is_clause = symbol.label() == symbol.name and not symbol.is_input
                text = voice.answer(symbol, answer)
                return text if is_clause else voice.gettext("{name} is {value}", name=name, value=text)
            return name if answer else voice.gettext("not {name}", name=name)
        if symbol.kind is Kind.YES_NO and answer is not None:
            return f"{name} ({voice.answer(symbol, answer)})"
        return voice.gettext("{name} is {value}", name=name, value=voice.result(symbol, answer))

    def _name(self, symbol: Symbol) -> str:
        """As it reads within a sentence. German, and labels with several capitals, keep their capitals."""
        label, entity = label_of(self.case, symbol), ", ".join(map(str, self.case.entity(symbol.name)))
        if label == symbol.name and entity:
            name = self.case.origin(symbol.name).name.partition("(")[0].replace("_", " ")
            if symbol.kind is Kind.YES_NO:
                return f"{name} ({entity})"
            return self.voice.gettext("{name} of {entity}", name=name.removesuffix(" of"), entity=entity)
        if label == symbol.name:
            return self.voice.gettext("today") if symbol.is_today else label.replace("_", " ")
        is_plain = not entity and label[1:].islower() and not (self.voice.locale or "").startswith("de")
        return label[0].lower() + label[1:] if is_plain else label

    def _joined(self, facts: list[str]) -> str:
        *first, last = list(dict.fromkeys(facts)) or [""]
        if len(first) > MOST_FACTS:
            more = self.voice.ngettext("and {count} more", "and {count} more", len(first) + 1 - MOST_FACTS)
            return f"{', '.join(first[:MOST_FACTS])} {more}"
        return self.voice.gettext("{some} and {last}", some=", ".join(first), last=last) if first else last
