"""The inference network of a base, as a graph."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import NamedTuple

from kbshell.errors import KbshellError, counted, did_you_mean, listing
from kbshell.language import format_condition, format_value
from kbshell.language.spelling import Speller
from kbshell.model import (
    TRUE,
    Assignment,
    Compound,
    Conclusion,
    Condition,
    Fact,
    Kind,
    Proposition,
    Relation,
    Symbol,
    TableRelation,
    Term,
    Theory,
    Unknown,
    atoms,
    names_read,
    placeholders,
)
from kbshell.model.conditions import terms_in
from kbshell.model.terms import subterms, tests_in
from kbshell.pages.graphs import Graph
from kbshell.pages.rulebook import RuleEntry, entries
from kbshell.pages.sentences import type_text
from kbshell.pages.shapes import Arrow, Box
from kbshell.pages.wording import rule_text

MOST_DRAWN_RULES = 40  # with more, names are joined directly, unless the rules are asked for


class Subject(NamedTuple):
    """A name or a relation. The advice is one subject too."""

    name: str
    arity: int = 0

    def __str__(self) -> str:
        return f"{self.name}/{self.arity}" if self.arity > 0 else self.name


ADVICE = Subject("advice", -1)


class InferenceNetwork:
    """Which names and relations each one is concluded from. Prolog's built-ins are left out."""

    def __init__(self, theory: Theory) -> None:
        self.theory, vocabulary = theory, theory.vocabulary
        self.symbols = {Subject(name): symbol for name, symbol in vocabulary.items()}
        self.symbols |= {Subject(*key): symbol for key, symbol in vocabulary.attributes.items()}
        self.rules: dict[Subject, list[RuleEntry]] = defaultdict(list)
        for entry in entries(theory):
            self.rules[subject_of(entry)].append(entry)
        self.facts = Counter(_relation(fact.relation) for fact in theory.all(Fact))
        self._tables = {each.name: each for each in theory.all(TableRelation)}
        self._first_uses: dict[str, Subject] = {}  # of tables, which may be read by some of their columns
        self.needs = {name: self._own_needs(symbol) for name, symbol in self.symbols.items()}
        for head, own in self.rules.items():
            read = (name for entry in own for name in self._reads(entry))
            self.needs[head] = [*dict.fromkeys([*self.needs.get(head, ()), *read])]
        used = {need for name, needs in self.needs.items() for need in needs if need != name}
        self.ends = [name for name in self.needs if name not in used]
        self.goals = [Subject(name) for name in theory.goals if name in vocabulary]
        self.goals += [name for name, symbol in self.symbols.items() if name.arity and symbol.goal]
        self.goals += [name for name in self.ends if name.arity and name in self.rules]

    def _own_needs(self, symbol: Symbol) -> list[Subject]:
        """What a formula reads, or what decides whether a question is asked."""
        if symbol.let:
            return [*dict.fromkeys(self._in_terms([symbol.let.expression]))]
        return [*dict.fromkeys(self._in_condition((symbol.ask and symbol.ask.when) or TRUE))]

    def _reads(self, entry: RuleEntry) -> list[Subject]:
        conclusion, terms = entry.conclusion, list[Term]()
        if isinstance(conclusion, str):
            terms += (each.term for each in placeholders(conclusion))
        elif isinstance(conclusion, Assignment):
            terms.append(conclusion.expression)
        premise = entry.rule.notes.dated(entry.rule.premise or TRUE)
        return [*dict.fromkeys([*self._in_condition(premise), *self._in_terms(terms)])]

    def _in_condition(self, condition: Condition) -> Iterator[Subject]:
        for atom in atoms(condition):
            yield from map(Subject, names_read(atom))
            if isinstance(atom, (Relation, Unknown)) and atom.arguments:
                yield from self._known(_relation(atom))
            yield from self._in_terms(terms_in(atom))

    def _in_terms(self, terms: Iterable[Term]) -> Iterator[Subject]:
        for term in terms:
            for part in subterms(term):
                if isinstance(part, Compound):
                    yield from self._known(Subject(part.functor, len(part.arguments)))
                elif isinstance(part, str) and Subject(part) in self.symbols:
                    yield Subject(part)
            for atom in tests_in(term):
                yield from self._in_condition(atom)

    def _known(self, name: Subject) -> Iterator[Subject]:
        """What a call stands for, unless it is built in. The relation of a list is its question."""
        question = Subject(name.name, name.arity - 1)
        if name in self.symbols or name in self.rules or name in self.facts:
            yield name
        elif name.name in self._tables:
            yield self._first_uses.setdefault(name.name, name)
        elif question in self.symbols and self.symbols[question].kind is Kind.LIST:
            yield question

    def around(self, goal: str | None, depth: int | None) -> dict[Subject, bool]:
        """The names to draw, nearest to the goals first, each with whether its reasons are drawn too."""
        level = self._named(goal) if goal else [*self.goals, *(self.needs if depth is None else self.ends)]
        found: dict[Subject, bool] = {}
        while level := [name for name in dict.fromkeys(level) if name not in found]:
            found |= dict.fromkeys(level, depth != 0)
            level = [need for name in level if found[name] for need in self.needs.get(name, ())]
            depth = None if depth is None else depth - 1
        return found

    def _named(self, goal: str) -> list[Subject]:
        if found := [name for name in self.needs if goal in (name.name, str(name))]:
            return found
        hint = did_you_mean(goal, (name.name for name in self.needs))
        raise KbshellError(f"The knowledge base has no name `{goal}`. {hint}".strip())

    def graph(self, names: dict[Subject, bool], rules: bool | None = None) -> Graph:
        opened = [name for name in names if names[name]]
        if rules is None:
            rules = sum(len(self.rules.get(name, ())) for name in opened) <= MOST_DRAWN_RULES
        drawn = Graph("The inference network")
        split = self._split(opened) if rules else []
        values = dict.fromkeys(_value_of(entry) for name in split for entry in self.rules[name])
        outcomes = {each: drawn.add(Box("goal", format_condition(each))) for each in values if each}
        whole = (name for name in names if name not in split)
        boxes = {name: drawn.add(self._node(name, rules and names[name])) for name in whole}
        for name in opened:
            own = self.rules.get(name) if rules else None
            for entry in own or ():
                value = _value_of(entry) if name in split else None
                box = drawn.add(_rule_node(entry, points_at_value=bool(value)))
                drawn.edges += [Arrow(boxes[read], box) for read in self._reads(entry)]
                drawn.edges.append(Arrow(box, outcomes[value] if value else boxes[name], entry.sense))
            if not own:
                needs = (need for need in self.needs.get(name, ()) if need in boxes)
                drawn.edges += [Arrow(boxes[need], boxes[name]) for need in needs]
        return drawn

    def _split(self, opened: list[Subject]) -> list[Subject]:
        """The goals that no drawn rule reads. A box for each value gathers their rules by what they say."""
        read = {need for name in opened for need in self.needs.get(name, ())}
        ends = (name for name in opened if name in self.goals and name in self.rules and name not in read)
        return [name for name in ends if all(map(_value_of, self.rules[name]))]

    def relations(self) -> list[tuple[Subject, int, int]]:
        """Each relation that is not declared, with how many rules conclude it and how many facts it has."""
        names = dict.fromkeys(
            [*self.facts, *self.needs, *(need for each in self.needs.values() for need in each)]
        )
        return [
            (name, len(self.rules.get(name, ())), self.facts[name])
            for name in names
            if name.arity > 0 and name not in self.symbols
        ]

    def _node(self, name: Subject, with_rules: bool) -> Box:
        own = self.rules.get(name, ())
        details = [counted(len(own), "rule")] if own and not with_rules else []
        details += [counted(self.facts[name], "fact")] if name in self.facts else []
        symbol = self.symbols.get(name)
        is_input = not own and not (symbol and symbol.let)
        kind = "input" if is_input else "goal" if name in self.goals else "name"
        if symbol is None:
            details += [PurePath(self._tables[name.name].path).name] if name.name in self._tables else []
            return Box(kind, str(name), ", ".join(details))
        if symbol.let:
            details.append(f"= {Speller().term(symbol.let.expression)}")
        elif (
            not details
            and symbol.kind is not Kind.YES_NO
            and (symbol.domain or symbol.subtype or not symbol.values)
        ):
            details.append(
                type_text(symbol) if symbol.subtype else listing(symbol.values, 4) or type_text(symbol)
            )
        if symbol.ask and symbol.ask.when:
            details.append(f"when {format_condition(symbol.ask.when)}")
        tip = symbol.description or (symbol.ask and symbol.ask.question) or symbol.labels.get(None)
        return Box(kind, self.spelling(name), ", ".join(details), tip or "")

    def spelling(self, name: Subject) -> str:
        """`fee(C)`, where a declaration shows the variables."""
        symbol = self.symbols[name]
        declaration = symbol.ask or symbol.goal or symbol.let
        return (
            Speller().subject(name.name, declaration.arguments) if declaration and name.arity else str(name)
        )


def subject_of(entry: RuleEntry) -> Subject:
    if isinstance(entry.conclusion, str):
        return ADVICE
    name, arguments = entry.conclusion.subject
    return Subject(name, len(arguments))


def _relation(atom: Relation | Unknown) -> Subject:
    return Subject(atom.name, len(atom.arguments))


def _value_of(entry: RuleEntry) -> Proposition | None:
    target = entry.conclusion.target if isinstance(entry.conclusion, Conclusion) else None
    return target if isinstance(target, Proposition) and target.value is not None else None


def _rule_node(entry: RuleEntry, points_at_value: bool) -> Box:
    premise, notes = entry.rule.premise, entry.rule.notes
    label = "otherwise" if premise is None else "always" if premise == TRUE else format_condition(premise)
    dates = (f"{word} {day}" for word, day in (("from", notes.since), ("until", notes.until)) if day)
    details = [_effect(entry, points_at_value), *dates, "stop" * notes.stop]
    tip = rule_text(entry.statement.edited(label=entry.rule.label))
    return Box("rule", label, ", ".join(filter(None, details)), tip)


def _effect(entry: RuleEntry, points_at_value: bool) -> str:
    conclusion = entry.conclusion
    if isinstance(conclusion, str):
        return conclusion and f"“{conclusion}”"
    if isinstance(conclusion, Assignment):
        operator = {"min": "at most", "max": "at least"}.get(conclusion.operator, conclusion.operator)
        return f"{operator} {Speller().term(conclusion.expression)}"
    target, outcome = conclusion.target, ""
    if isinstance(target, Relation):
        outcome = f"→ {format_condition(target)}"
    elif target.value is not None and not points_at_value:
        outcome = f"→ {format_value(target.value)}"
    effect = "" if entry.effect == "proves" else entry.effect
    return f"{outcome} {effect}".strip() + (entry.otherwise and f", else {entry.otherwise}")
