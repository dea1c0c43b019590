"""NEST's attributes and their propositions, as declarations, formulas and fuzzy intervals."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from kbshell.errors import did_you_mean
from kbshell.exchange.nest.settings import NestSettings, by_id
from kbshell.exchange.translation import comments
from kbshell.exchange.xml import Element
from kbshell.model import (
    TRUE,
    Ask,
    Between,
    Compound,
    Conclusion,
    Condition,
    Define,
    Domain,
    Fuzzy,
    Goal,
    Kind,
    Let,
    Proposition,
    Rule,
    Statement,
    Term,
    Value,
    as_value,
)

_KINDS = {"binary": Kind.YES_NO, "single": Kind.ONE_OF, "multiple": Kind.ANY_OF, "numeric": Kind.NUMBER}
_OPERATORS = {"1": "+", "2": "-", "3": "*", "4": "/"}
_CORNERS = ("fuzzy_lower_bound", "crisp_lower_bound", "crisp_upper_bound", "fuzzy_upper_bound")
_MOST_INLINE = 20  # steps of a calculation in one formula


class NestAttribute:
    """Each interval of a numeric attribute becomes a yes/no name, such as `fever_high`."""

    def __init__(self, element: Element, settings: NestSettings) -> None:
        self.element, self.settings = element, settings
        self.name = element.need("id").text
        self.kind = _KINDS[element.choice("type", [*_KINDS])]
        self.parts = by_id(element.all("propositions", "proposition"))
        self.propositions: dict[str, Proposition] = {}
        for key, part in self.parts.items():
            word = part.need("id").text
            if self.kind is Kind.NUMBER:
                self.propositions[key] = Proposition(settings.claim(f"{self.name}_{word}"))
            elif self.kind is not Kind.YES_NO:
                self.propositions[key] = Proposition(self.name, as_value(word))
            settings.omit_actions(part)
        if len({*self.propositions.values()}) < len(self.propositions):
            raise element.fault(f"Two propositions of `{self.name}` are the same number.")
        settings.omit_actions(element)
        if element.choice("scope", ["case", "environment"], "case") == "environment":
            settings.omit(
                element.need("scope"), "An answer for the environment is not kept for the next case."
            )

    def proposition(self, literal: Element) -> Proposition:
        """What a literal or a conclusion speaks of."""
        if self.kind is Kind.YES_NO:
            literal.all("id_proposition")
            return Proposition(self.name)
        word = literal.need("id_proposition")
        if word.text.casefold() not in self.propositions:
            hint = did_you_mean(word.text, (part.need("id").text for part in self.parts.values()))
            raise word.fault(f"`{self.name}` has no proposition `{word.text}`.", hint)
        return self.propositions[word.text.casefold()]

    @property
    def outcomes(self) -> list[Proposition]:
        return [Proposition(self.name)] if self.kind is Kind.YES_NO else [*self.propositions.values()]

    def derivation(self, attributes: Mapping[str, "NestAttribute"], concluded: bool) -> list[Statement]:
        """What the first of its sources comes to, where that is not a question or its rules."""
        statements: list[Statement] = []
        settled = False
        for source in self.element.all("sources", "source"):
            kind = source.need("source_type").text
            if kind in ("user", "infer"):
                settled = settled or (kind == "infer") == concluded
            elif kind in ("calc", "calculation") and self.kind is Kind.NUMBER and not statements:
                statements += self._calculation(source, attributes)
            elif kind == "default_weight" and not (settled or concluded or statements or self.kind.numeric):
                weight = source.need("default_weight").weight(self.settings.scale) or 0
                conclusions = tuple(Conclusion(each, as_weight(weight)) for each in self.outcomes)
                statements += [Rule(TRUE, conclusions, source=source.source)] if conclusions else []
            else:
                details = " ".join(part.text for part in source.unread())
                for part in source.children:
                    part.children, part.read = [], True
                used = f"{kind} {details}".strip()
                self.settings.omit(source, f"The source `{used}` of `{self.name}` is never used.")
        return statements

    def declaration(self, concluded: bool, goal: bool) -> Iterator[Statement]:
        """Its question or description is its name or, failing that, its comment."""
        name, remark = self.element.prose("name"), self.element.prose("comment")
        if name in ("", "No name", self.name) or ("?" in remark and "?" not in name and "\n" not in remark):
            name, remark = remark, "" if name in ("No name", self.name) else name
        labels = {key: self._label(key) for key in self.parts if self.kind is not Kind.NUMBER}
        legend = [f"{self.parts[key].need('id').text}: {label}" for key, label in labels.items() if label]
        yield from comments(remark, *(self._remark(key) for key in labels), *legend * concluded)
        text = name.replace("\n", " ") or None
        domain, source = self._domain(concluded), self.element.source
        if domain.kind in (Kind.ONE_OF, Kind.ANY_OF) and not domain.values:
            self.settings.omit(self.element, f"`{self.name}` has no propositions, and is left out.")
        elif goal:
            yield Goal(self.name, None if domain == Domain() else domain, text, source=source)
        elif concluded:
            yield Define(self.name, domain, text, source=source)
        else:
            question = f"{text or self.name} ({'; '.join(legend)})" if legend else text
            yield Ask(self.name, domain, question, source=source)

    def intervals(self, concluded: set[Proposition], goals: set[Proposition]) -> Iterator[Statement]:
        """The names of a numeric attribute's propositions, and the rules that define them."""
        for key, part in self.parts.items() if self.kind is Kind.NUMBER else ():
            target, label = self.propositions[key], self._label(key) or None
            yield from comments(part.prose("comment"))
            if target in goals:
                yield Goal(target.name, None, label)
            elif label:
                yield Define(target.name, description=label)
            if target not in concluded:
                yield Rule(self._interval(part), (Conclusion(target),), source=part.source)

    def _label(self, key: str) -> str:
        """The name of a proposition, unless it is one that NEST's editor made up."""
        word, label = self.parts[key].need("id").text, self.parts[key].prose("name").replace("\n", " ")
        return "" if label in (word, "No name") or label.endswith(f"({word})") else label

    def _remark(self, key: str) -> str:
        remark = self.parts[key].prose("comment")
        return remark and f"{self.parts[key].need('id').text}: {remark}"

    def _domain(self, concluded: bool) -> Domain:
        if self.kind is Kind.NUMBER:
            ends = [self.element.find("legal_values", tag) for tag in ("lower_bound", "upper_bound")]
            low, high = (end.number() if end else far for end, far in zip(ends, (-1e308, math.inf)))
            if low > high:
                raise self.element.fault(f"The lower bound of `{self.name}` is above its upper bound.")
            return Domain(self.kind, bounds=(low, high) if any(ends) else None)
        if self.kind is Kind.YES_NO:
            return Domain()
        values: list[Value] = [each.value for each in self.outcomes if each.value is not None]
        values += [as_value(each.text) for each in self.element.all("legal_values", "value")]
        # NEST weighs each value of a conclusion by itself.
        return Domain(Kind.ANY_OF if concluded else self.kind, tuple(dict.fromkeys(values)))

    def _interval(self, part: Element) -> Condition:
        function = part.need("weight_function")
        a, b, c, d = (function.need(corner).number() for corner in _CORNERS)
        if b > c:
            raise function.fault("The crisp lower bound is above the crisp upper bound.")
        a, d = min(a, b), max(c, d)  # NEST looks at the crisp bounds first
        return Between(self.name, b, c) if (a, d) == (b, c) else Fuzzy(self.name, (a, b, c, d))

    def _calculation(self, source: Element, attributes: Mapping[str, "NestAttribute"]) -> Iterator[Let]:
        """A step that is used again gets a name, since writing it out could double the formula each time."""
        steps = source.need("calculation").all("expression")
        entries = [[step.need(tag) for tag in ("entry1", "entry2")] for step in steps]
        uses = Counter(entry.text for pair in entries for entry in pair)
        results: dict[str, Term] = {}
        for number, (step, pair) in enumerate(zip(steps, entries), 1):
            operands = tuple(_operand(entry, results, attributes) for entry in pair)
            formula = results[f"f{number}"] = Compound(
                _OPERATORS[step.choice("operand", [*_OPERATORS])], operands
            )
            if number == len(steps):
                yield Let(self.name, formula, source=source.source)
            elif uses[f"f{number}"] > 1 or len(steps) > _MOST_INLINE:
                results[f"f{number}"] = name = self.settings.claim(f"{self.name}_step{number}")
                yield Let(name, formula, source=step.source)


def _operand(entry: Element, results: Mapping[str, Term], attributes: Mapping[str, NestAttribute]) -> Term:
    """`aNAME` is an attribute, `f2` the result of the second step, and anything else a number."""
    if re.fullmatch("f[0-9]+", entry.text):
        if entry.text not in results:
            raise entry.fault(f"`{entry.text}` is not an earlier step of this calculation.")
        return results[entry.text]
    if not entry.text.startswith("a"):
        return entry.number()
    attribute = attribute_named(entry.text[1:], entry, attributes)
    if attribute.kind is not Kind.NUMBER:
        raise entry.fault(f"`{attribute.name}` is not numeric, so it cannot be calculated with.")
    return attribute.name


def attribute_named(name: str, place: Element, attributes: Mapping[str, NestAttribute]) -> NestAttribute:
    if name.casefold() not in attributes:
        hint = did_you_mean(name, (each.name for each in attributes.values()))
        raise place.fault(f"There is no attribute `{name}`.", hint)
    return attributes[name.casefold()]


def as_weight(weight: float) -> float:
    """A weight from -1 to 1, on the scale from 0 to 1."""
    return round((1 + weight) / 2, 6 if abs(weight) < 0.9999 else 8)
