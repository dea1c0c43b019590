"""What the checks share: a theory's network, its logic, and how far its questions can take each premise."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import PurePath

from kbshell.engine import Network, Ranges
from kbshell.engine.answers import Answer
from kbshell.language import format_condition, format_name, format_value
from kbshell.logic.definitions import Definitions
from kbshell.model import (
    Assignment,
    Atom,
    Compound,
    Condition,
    Consequent,
    Constraint,
    Fact,
    Let,
    Not,
    Prior,
    Proposition,
    Relation,
    Rule,
    Statement,
    Symbol,
    TableRelation,
    Term,
    Theory,
    Variable,
    map_atoms,
)
from kbshell.model.conditions import expressions
from kbshell.model.terms import is_aggregate

OUTSIDE = "\0"  # begins the name of an input that stands in for something relational


class Survey:
    """`theory` has no relations: each test or number that needs one is an input of its own."""

    def __init__(self, written: Theory) -> None:
        self.written = written
        self.theory = Theory(tuple(_without_relations(written))) if written.is_relational else written
        self.vocabulary = self.theory.vocabulary
        self.network = Network(self.theory)
        self.definitions = Definitions(self.theory)
        self.space = self.definitions.space

    @cached_property
    def ranges(self) -> Ranges:
        """With every question open."""
        return self.network.ranges(self.network.case({}, asking=True))

    @cached_property
    def concluded(self) -> list[Symbol]:
        return [symbol for symbol in self.vocabulary.values() if symbol.rules]


def where(statement: Statement, beside: Statement) -> str:
    """`the rule on line 4`, with its file if that is another."""
    place, here = statement.locate(), beside.locate()
    if place is None:
        return "another rule"
    file = "" if here and here.file == place.file else f" of {PurePath(place.file).name}"
    return f"the rule on line {place.line}{file}"


def spelt(answers: Mapping[str, Answer]) -> str:
    """Answers as the `given` of a test spells them."""
    parts = []
    for name, answer in answers.items():
        if isinstance(answer, bool):
            parts.append(format_condition(Proposition(name) if answer else Not(Proposition(name))))
        elif answer is not None:
            values = list(answer) if isinstance(answer, (list, dict)) else [answer]
            parts += [f"{format_name(name)} = {format_value(value)}" for value in values or ["none"]]
    return ", ".join(parts) or "no answers at all"


def _without_relations(theory: Theory) -> Iterator[Statement]:
    for number, statement in enumerate(theory.without_facts):
        mark = f"{OUTSIDE}{number}"
        match statement:
            case Rule(premise, conclusions):
                kept = tuple(filter(None, (_plain_conclusion(each, mark) for each in conclusions)))
                premise = premise and _plain_condition(premise, mark)
                if kept:
                    yield replace(statement, premise=premise, conclusions=kept)
            case Constraint(condition):
                yield replace(statement, condition=_plain_condition(condition, mark))
            case Let(_, expression) if _is_relational(expression):
                yield replace(statement, expression=mark)
            case Fact() | TableRelation() | Prior(Relation()):
                pass
            case _:
                yield statement


def _plain_conclusion(conclusion: Consequent, mark: str) -> Consequent | None:
    if isinstance(conclusion, Assignment):
        return replace(conclusion, expression=mark) if _is_relational(conclusion.expression) else conclusion
    return None if isinstance(conclusion.target, Relation) else conclusion


def _plain_condition(condition: Condition, mark: str) -> Condition:
    def plain(atom: Atom) -> Condition:
        if isinstance(atom, Relation) or any(map(_is_relational, expressions(atom))):
            return Proposition(f"{mark} {format_condition(atom)}")
        return atom

    return map_atoms(condition, plain)


def _is_relational(term: Term) -> bool:
    if isinstance(term, Compound):
        return is_aggregate(term) or any(map(_is_relational, term.arguments))
    return isinstance(term, Variable)
