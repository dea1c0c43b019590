"""Explanations in a base with relations: the proof of a fact, the missing step, and rules as written."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import PurePath

from kbshell.consultation.explanations import how, outline, why_not
from kbshell.consultation.memory import WorkingMemory
from kbshell.consultation.narrator import Branch, Narrator, Topic
from kbshell.consultation.outline import Explanation, Line
from kbshell.consultation.wording import place_text, rule_text
from kbshell.engine.explanation import Check, Firing
from kbshell.engine.relations import Predicate
from kbshell.engine.relations.ground_theory import GroundLet, GroundRule
from kbshell.engine.relations.literals import Head
from kbshell.engine.relations.proofs import ProofStep, attempts, examples, prove
from kbshell.engine.relations.translation import HIDDEN, substitute, terms_of
from kbshell.errors import KbshellError
from kbshell.language import format_condition, format_term
from kbshell.model import (
    TRUE,
    And,
    Assignment,
    Atom,
    Attribute,
    Comparison,
    Condition,
    Consequent,
    Fact,
    Kind,
    Let,
    Proposition,
    Relation,
    Rule,
    Statement,
    TableRelation,
    Term,
    Unknown,
    Value,
    Variable,
    conjuncts,
    map_atoms,
)
from kbshell.model.conditions import map_terms
from kbshell.model.dependencies import Unit
from kbshell.model.terms import has_variables, map_parts

MOST_PROOFS = 10
MOST_MISSING = 3  # how many failed conditions deep the missing step is followed


class RelationalNarrator(Narrator):
    """Beside the network's units, it can give the reasons for a crisp fact."""

    def __init__(self, consultation: WorkingMemory) -> None:
        super().__init__(consultation)
        self.relations = consultation.relations
        self.program = self.relations.base.shared.program
        self._atoms = self.relations.world.grounding.atoms
        self._reasons: dict[Condition, ProofStep] = {}

    def spell(self, condition: Condition) -> str:
        return format_condition(map_atoms(condition, self._as_written))

    def _as_written(self, test: Atom) -> Condition:
        """A test with its entities' attributes spelt as such, and not as names in quotes."""
        match test:
            case Proposition(name, None) if name in self._atoms:
                return self._atoms[name]
            case Proposition(name, value) if name in self._atoms and value is not None:
                return Relation("=", (self._unquoted(name), value))
            case Unknown(name) if name in self._atoms:
                return Unknown(self._atoms[name].name, self._atoms[name].arguments)
            case Comparison(str(name)) if name in self.vocabulary and self.vocabulary[name].kind is Kind.LIST:
                listed = self._atoms.get(name, Relation(name, ()))
                return Relation(listed.name, (*listed.arguments, Variable("_")))
        return map_terms(test, self._unquoted)

    def _unquoted(self, term: Term) -> Term:
        atom = self._atoms.get(term) if isinstance(term, str) else None
        return Attribute(atom.name, atom.arguments) if atom else map_parts(term, self._unquoted)

    def opening(self, topic: Topic, value: Value | None) -> Line:
        if isinstance(topic, tuple):
            return super().opening(topic, value)
        return self._holding(topic, 0)[0]._replace(status="heading")

    def beneath(self, topic: Topic, depth: int, value: Value | None) -> Iterator[Branch]:
        if isinstance(topic, tuple):
            yield from super().beneath(topic, depth, value)
        elif reason := self._reasons.get(topic):
            yield _rule_line(reason.rule, depth), []
            yield from (self._holding(each, depth + 1) for each in reason.conditions)

    def written(self, step: Rule | Let, conclusion: Consequent | None) -> str:
        if not isinstance(step, (GroundRule, GroundLet)):
            return super().written(step, conclusion)
        if step.definition:
            return super().written(step.definition.statement, step.definition.conclusion)  # type: ignore[arg-type]
        assert isinstance(step, GroundRule)
        if not step.instances:
            return "a fact" if step.premise == TRUE else "none" if _gives_amount(step) else "no rule"
        instance = step.instances[0]
        if instance.partial:
            return "for those yet to be listed"
        named = ((f"{name} = " * (HIDDEN not in name), each) for name, each in instance.values.items())
        return f"for {', '.join(name + format_term(each) for name, each in named)}"

    def branches(
        self, unit: Unit, firings: list[Firing], depth: int, value: Value | None
    ) -> Iterator[Branch]:
        """What is yet to be listed has a rule for each sign that its amount may have. One is shown."""
        shown = [each for each in firings if getattr(each.conclusion, "expression", 0) != -math.inf]
        return super().branches(unit, shown, depth, value)

    def tests(self, firing: Firing, checks: list[Check], depth: int) -> Iterator[Branch]:
        """Of a rule with many instances, those of the best one."""
        rule = firing.rule
        if not isinstance(rule, GroundRule):
            yield from super().tests(firing, checks, depth)
        elif rule.instances:
            support = self.state.signals([each.premise for each in rule.instances], firing.logical)
            best = rule.instances[support[:, 0].argmax()]
            settled = substitute(And(best.settled), best.values)
            if any(map(has_variables, terms_of(settled))):
                settled = (*_examples(self.consultation, settled, 1), settled)[0]
            # Beneath a weighed conclusion, the proofs of crisp facts would bury the weights.
            brief = (
                self.relations.is_uncertain(Proposition(firing.symbol.name))
                or firing.symbol.name in self._atoms
            )
            held = (
                each for each in conjuncts(settled) if self._origin(each) or not self.program.is_list(each)
            )
            yield from (self._holding(each, depth, brief) for each in held)
            firing = firing._replace(rule=replace(rule, premise=best.premise))
            yield from super().tests(firing, self.explainer.checks([firing])[0], depth)
        elif written := rule.definition:
            goal = self._atoms.get(firing.symbol.name, written.head)
            yield from ((line, []) for line in self._stops(written.premise, written.head, goal, depth, set()))

    def missing(self, goal: Head, depth: int, seen: set[Head]) -> Iterator[Line]:
        """Where each rule for a crisp goal stops."""
        for rule, head, premise, *_ in self.program.definitions.get(Predicate.of(goal), ()):
            if lines := list(self._stops(premise, head, goal, depth + 1, seen | {goal})):
                yield _rule_line(rule, depth)
                yield from lines

    def _stops(
        self, premise: Condition, head: Head, goal: Head, depth: int, seen: set[Head]
    ) -> Iterator[Line]:
        with self.relations.database() as database:
            found = list(attempts(database, premise, head, goal))
        for held, failed, ways, obstacle in found:
            if self.program.is_source(failed):
                continue
            yield from (Line(depth, format_condition(each), status="holds") for each in held)
            remarks = [f"since {format_condition(obstacle)}"] if obstacle else [self.absence(failed)]
            remarks += [f"in each of {ways:,} cases like this"] * (ways > 1)
            yield Line(depth, format_condition(failed), ", ".join(filter(None, remarks)), "fails")
            if (
                isinstance(failed, Head)
                and failed not in seen
                and len(seen) < MOST_MISSING
                and not self.relations.is_uncertain(failed)
            ):
                yield from self.missing(failed, depth + 1, seen)

    def absence(self, goal: Condition) -> str:
        program = self.program
        if goal in self.relations.told:
            return "retracted"
        if program.is_list(goal):
            return "not listed"
        is_stated = (
            isinstance(goal, Relation)
            and Predicate.of(goal) in program.stated.keys() - program.clauses.keys()
        )
        return "no such fact" if is_stated else ""

    def _holding(self, condition: Condition, depth: int, brief: bool = False) -> Branch:
        origin = self._origin(condition)
        if not (brief or origin) and condition not in self._reasons and isinstance(condition, Head):
            with self.relations.database() as database:
                self._reasons = prove(database, [condition]) | self._reasons
        derived = not brief and condition in self._reasons
        return Line(depth, format_condition(condition), origin, "holds"), [condition] * derived

    def _origin(self, fact: Condition) -> str:
        """Where a fact that is not derived comes from."""
        if isinstance(fact, Relation) and self.program.is_list(fact):
            return "listed" * self.relations.is_listed(fact)
        if not isinstance(fact, Relation) or not self.relations.is_stated(fact):
            return ""
        if fact in self._facts:
            return place_text(self._facts[fact]) or "a fact"
        tables = [each for each in self.consultation.base.theory.all(TableRelation) if each.name == fact.name]
        return "told" if fact in self.relations.told or not tables else PurePath(tables[0].path).name

    @cached_property
    def _facts(self) -> dict[Condition, Fact]:
        return {fact.relation: fact for fact in reversed(self.consultation.base.theory.all(Fact))}


def _gives_amount(rule: Rule) -> bool:
    return any(isinstance(each, Assignment) and each.operator != "=" for each in rule.conclusions)


def _examples(case: WorkingMemory, condition: Condition, most: int) -> list[Condition]:
    with case.relations.database() as database:
        return examples(database, condition, most)


def _rule_line(rule: Statement, depth: int) -> Line:
    place = rule.locate()
    return Line(depth, rule_text(rule), place_text(rule), facts={"line": place and place.line})


def how_fact(case: WorkingMemory, text: str) -> Explanation:
    """The proof of a tuple, or of the first few that fit a pattern. If there is none, why not."""
    goal = _one_relation(case, text)
    uncertain = case.relations.is_uncertain(goal)
    facts = _examples(case, goal, MOST_PROOFS)
    if not facts:
        return why_not_fact(case, text)
    if not uncertain:
        return outline(RelationalNarrator(case), [(fact, None) for fact in facts])
    with case.relations.about(goal):
        symbols = [case.network.symbol(format_condition(fact)) for fact in facts]
        asked = [
            Line(0, each.name, Narrator(case).known(each.name), "heading")
            for each in symbols
            if each.is_input
        ]
        return Explanation(
            asked + how(RelationalNarrator(case), [each for each in symbols if not each.is_input]).lines
        )


def why_not_fact(case: WorkingMemory, text: str) -> Explanation:
    goal = _one_relation(case, text)
    uncertain = case.relations.is_uncertain(goal)
    facts = _examples(case, goal, MOST_PROOFS)
    if facts and uncertain:
        with case.relations.about(goal):
            symbols = [case.concluded(format_condition(fact)) for fact in facts]
            return Explanation(
                [line for each in symbols for line in why_not(RelationalNarrator(case), each, None).lines]
            )
    if facts:
        return Explanation(
            [
                Line(0, format_condition(facts[0]), status="heading"),
                Line(1, "It holds; `how` shows the proof."),
            ]
        )
    narrator = RelationalNarrator(case)
    lines = list(narrator.missing(goal, 1, set())) or [
        Line(1, "No fact states it, and no rule concludes it.")
    ]
    remark = "retracted" if goal in case.relations.told else "does not hold"
    return Explanation([Line(0, format_condition(goal), remark, "heading"), *lines])


def _one_relation(case: WorkingMemory, text: str) -> Relation:
    goal = case.relations.goal(text)
    if not isinstance(goal, Relation):
        raise KbshellError(f"One relation is explained at a time, and `{text}` is more than that.")
    return goal
