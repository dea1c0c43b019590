"""NEST's contexts, rules and integrity constraints, as statements that weigh the same."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kbshell.errors import did_you_mean
from kbshell.exchange.nest.attributes import NestAttribute, as_weight, attribute_named
from kbshell.exchange.nest.settings import NestSettings, by_id
from kbshell.exchange.translation import comments
from kbshell.exchange.xml import Element
from kbshell.model import (
    TRUE,
    And,
    Conclusion,
    Condition,
    Constraint,
    Not,
    Notes,
    Proposition,
    Rule,
    Statement,
    all_of,
    any_of,
    conjuncts,
)

KINDS = ("apriori_rule", "logical_rule", "compositional_rule")
_FULL = 1 - 2e-8  # a full weight. The calculus caps what it contributes, but takes 1 itself for a proof
_SLACK = 1e-6  # a context counts from its threshold on, and a rule's threshold must be exceeded


class Claim(NamedTuple):
    """A conclusion of a rule. Its weight is for the target itself, from -1 to 1."""

    target: Proposition
    weight: float
    negated: bool
    logical: bool


class NestRules:
    def __init__(
        self, root: Element, attributes: Mapping[str, NestAttribute], settings: NestSettings
    ) -> None:
        self.attributes, self.settings = attributes, settings
        self.contexts = by_id(root.all("contexts", "context"))
        self._names = {key: settings.claim(each.need("id").text) for key, each in self.contexts.items()}
        self._gates: dict[tuple[str, float], str] = {}  # a name for each context above a threshold
        self._labels: dict[str, int] = {}
        self.elements = {kind: root.all("rules", f"{kind}s", kind) for kind in KINDS}
        self._claims = {rule: self._read_claims(rule) for kind in KINDS for rule in self.elements[kind]}
        # For each proposition: whether rules speak for or against it, and whether they are logical.
        self._sides: dict[Proposition, set[tuple[bool, bool]]] = defaultdict(set)
        for claim in (claim for claims in self._claims.values() for claim in claims):
            self._sides[claim.target].add((claim.weight > 0, claim.logical))
        self.concluded = set(self._sides)

    def rule(self, element: Element) -> Iterator[Statement]:
        yield from comments(element.prose("comment"))
        self.settings.omit_actions(element)
        if (order := element.find("priority")) and order.number():
            self.settings.omit_order(order)
        premise = TRUE if element.tag == "apriori_rule" else self._condition(element)
        if element.tag == "logical_rule":
            yield from self._logical(element, premise)
            return
        if context := self._context(element, crisp=False):
            premise = And((*conjuncts(context), *conjuncts(premise)))
        conclusions, notes = tuple(map(self._weighted, self._claims[element])), Notes(context=bool(context))
        yield Rule(premise, conclusions, self._label(element), notes, source=element.source)

    def constraint(self, element: Element) -> Iterator[Statement]:
        yield from comments(element.prose("comment"))
        premise = _both(self._context(element, crisp=True), self._condition(element))
        denials = []
        for part in element.need("conclusions").all("conclusion"):
            weight = part.find("weight")
            if weight is None or (weight.weight(self.settings.scale) or 0) > 0:  # no other is ever broken
                target, negated = self._literal(part)
                denials.append(target if negated else Not(target))
        message = "A constraint is broken where its conclusion is false; in NEST, also where it is in doubt."
        self.settings.omit(element, message)
        title = element.need("id").text
        if denials:
            yield Constraint(
                _both(premise, any_of(denials)), element.prose("name") or title, source=element.source
            )

    def definitions(self) -> Iterator[Statement]:
        """The contexts. Which thresholds they need is known once the rules have been read."""
        for key, element in self.contexts.items():
            yield from comments(element.prose("comment"))
            target = Conclusion(Proposition(self._names[key]))
            yield Rule(self._condition(element), (target,), source=element.source)
        for (context, threshold), name in self._gates.items():
            notes = Notes(threshold=round(max(threshold - _SLACK, 0), 12))
            yield Rule(Proposition(context), (Conclusion(Proposition(name)),), notes=notes)

    def _logical(self, element: Element, premise: Condition) -> Iterator[Rule]:
        """In NEST a proof beats a refutation, and either beats any weights."""
        threshold = self.settings.threshold(element, "condition_threshold", self.settings.condition_threshold)
        premise = _both(self._context(element, crisp=True), premise)
        ranked: dict[int, list[Conclusion]] = defaultdict(list)
        for target, _, negated, _ in self._claims[element]:
            opposed = {logical for side, logical in self._sides[target] if side == negated}
            if opposed and self.settings.calculus != "nest":
                message = (
                    "In this mode a logical rule adds to the rules against it; in NEST it overrules them."
                )
                self.settings.omit(element, message)
            # As a rule of weight 1 it holds up no decision while its premise is unknown, and nor does NEST.
            ranked[int(True in opposed and not negated)].append(Conclusion(target, 1, negated))
        for priority, conclusions in ranked.items():
            notes = Notes(priority, threshold=threshold)
            yield Rule(premise, tuple(conclusions), self._label(element), notes, source=element.source)

    def _weighted(self, claim: Claim) -> Conclusion:
        weight = -claim.weight if claim.negated else claim.weight
        if self.settings.calculus == "nest":
            weight = max(-_FULL, min(weight, _FULL))
        return Conclusion(claim.target, as_weight(weight), claim.negated)

    def _read_claims(self, rule: Element) -> list[Claim]:
        claims, logical = [], rule.tag == "logical_rule"
        for part in _some(rule.need("conclusions"), "conclusion"):
            (target, negated), given = self._literal(part), part.find("weight")
            weight = 1 if logical else (given and given.weight(self.settings.scale)) or 0
            claims.append(Claim(target, -weight if negated else weight, negated, logical))
        return claims

    def _condition(self, owner: Element) -> Condition:
        ways = []
        for conjunction in _some(owner.need("condition"), "conjunction"):
            tests: list[Condition] = []
            for literal in _some(conjunction, "literal"):
                target, negated = self._literal(literal)
                if owner.tag != "context":  # an attribute counts only within its own context
                    tests += filter(None, [self._context(self._attribute(literal).element, crisp=True)])
                tests.append(Not(target) if negated else target)
            ways.append(all_of(dict.fromkeys(tests)))
        return any_of(ways)

    def _attribute(self, literal: Element) -> NestAttribute:
        name = literal.need("id_attribute")
        return attribute_named(name.text, name, self.attributes)

    def _literal(self, literal: Element) -> tuple[Proposition, bool]:
        negated = literal.choice("negation", ["0", "1", "-1", "false", "true"], "0") not in ("0", "false")
        return self._attribute(literal).proposition(literal), negated

    def _context(self, owner: Element, crisp: bool) -> Condition | None:
        """What must hold for something to apply. If `crisp`, how well it holds makes no difference."""
        threshold = self.settings.threshold(owner, "context_threshold", self.settings.context_threshold)
        if (given := owner.find("id_context")) is None:
            return None
        if (name := self._names.get(given.text.casefold())) is None:
            raise given.fault(
                f"There is no context `{given.text}`.", did_you_mean(given.text, self._names.values())
            )
        if not crisp and not threshold:
            return Proposition(name)
        if (name, threshold) not in self._gates:
            self._gates[name, threshold] = self.settings.claim(f"{name}_holds")
        gate = Proposition(self._gates[name, threshold])
        return gate if crisp else all_of([Proposition(name), gate])

    def _label(self, rule: Element) -> str:
        """Its id, which NEST lets rules share."""
        label = name = rule.need("id").text
        while label in self._labels:
            self._labels[name] += 1
            label = f"{name}_{self._labels[name]}"
        self._labels[label] = 1
        return label


def _some(owner: Element, tag: str) -> list[Element]:
    if found := owner.all(tag):
        return found
    raise owner.fault(f"<{owner.tag}> has no <{tag}>.")


def _both(first: Condition | None, second: Condition) -> Condition:
    return second if first is None else all_of(dict.fromkeys((*conjuncts(first), *conjuncts(second))))
