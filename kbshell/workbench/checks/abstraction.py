"""A theory without relations that stands in for one with them, so that the same checks apply to both.

Rules about one entity at a time are kept, as rules about any one entity: `fee(C)` becomes a plain name.
Every other test or number that needs a relation becomes an input that no example may answer.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from kbshell.language import format_condition
from kbshell.model import (
    Ask,
    Assignment,
    Atom,
    Attribute,
    Compound,
    Condition,
    Consequent,
    Constraint,
    Define,
    Domain,
    Fact,
    Goal,
    Kind,
    Let,
    Not,
    Prior,
    Proposition,
    Relation,
    Rule,
    Statement,
    TableRelation,
    Term,
    Theory,
    Unknown,
    Variable,
    map_atoms,
)
from kbshell.model.conditions import expressions, map_terms
from kbshell.model.rewriting import variables_of
from kbshell.model.terms import is_aggregate, is_relational, map_parts

OPAQUE = "\0"  # begins the name of an input that stands in for something relational


class Abstraction:
    def __init__(self, theory: Theory) -> None:
        self._theory, self._attributes = theory, theory.vocabulary.attributes
        uses = Counter(each.name for statement in theory.without_facts for each in variables_of(statement))
        self._entity = next((name for name, _ in uses.most_common() if name[0] != "_"), "X")
        self._kept = self._about_one_entity()
        self._variable: Variable | None = None  # the entity of the statement at hand
        self._mark = OPAQUE

    def _about_one_entity(self) -> set[str]:
        """The attributes and relations of one argument that are asked, or follow from that entity alone."""
        kept, spoilt = {name for name, arity in self._attributes if arity == 1}, set()
        kept |= {name for name, symbol in self._theory.vocabulary.items() if symbol.kind is Kind.LIST}
        for statement in self._theory.statements:
            if isinstance(statement, (Fact, TableRelation)):
                spoilt.add(statement.relation.name if isinstance(statement, Fact) else statement.name)
        for statement in self._theory.without_facts:
            for name, arguments in _heads(statement):
                is_general = len(arguments) == 1 and isinstance(arguments[0], Variable)
                (kept if is_general else spoilt).add(name)
            if isinstance(statement, Ask) and statement.arguments and statement.domain.kind is Kind.LIST:
                spoilt.add(statement.name)
        return kept - spoilt

    def theory(self) -> Theory:
        return Theory(
            tuple(new for at, old in enumerate(self._theory.without_facts) for new in self._abstract(old, at))
        )

    def plain(self, text: str) -> str:
        """A message without the quotes around the names that stand for an entity's attributes."""
        return re.sub(rf"'([^'()]+\({self._entity}\))'", r"\1", text)

    def memberships(self) -> set[Condition]:
        """The tests, such as `child(C)`, that the entity is on a list."""
        lists = (name for name, symbol in self._theory.vocabulary.items() if symbol.kind is Kind.LIST)
        return {Proposition(self.name(name)) for name in lists}

    def about(self, variable: Variable, condition: Condition) -> Condition:
        """A condition of a rule that concludes something about this variable."""
        self._mark, self._variable = OPAQUE, variable
        return self._condition(condition)

    def name(self, attribute: str) -> str:
        return f"{attribute}({self._entity})"

    def _abstract(self, statement: Statement, number: int) -> Iterator[Statement]:
        self._mark, self._variable = f"{OPAQUE}{number}", None
        match statement:
            case Rule(conclusions=conclusions):
                groups: dict[Variable | None, list[Consequent]] = {}
                for each in conclusions:
                    name, arguments = each.subject
                    if not arguments or name in self._kept:
                        groups.setdefault(arguments[0] if arguments else None, []).append(each)  # type: ignore[arg-type]
                for self._variable, own in groups.items():
                    premise = statement.premise and self._condition(statement.premise)
                    yield replace(statement, premise=premise, conclusions=tuple(map(self._conclusion, own)))
            case Constraint(condition):
                self._variable = next(iter(own)) if len(own := variables_of(statement)) == 1 else None  # type: ignore[assignment]
                yield statement.edited(condition=self._condition(condition))
            case Ask(name, Domain(Kind.LIST)):
                return
            case Ask() | Goal() | Define() | Let() if statement.arguments:
                if statement.name in self._kept and isinstance(variable := statement.arguments[0], Variable):
                    self._variable = variable
                    yield self._declaration(statement)
            case Let(_, expression):
                yield statement.edited(expression=self._formula(expression))
            case TableRelation() | Prior(Relation()):
                return
            case _:
                yield statement

    def _declaration(self, statement: Ask | Goal | Define | Let) -> Statement:
        name = self.name(statement.name)
        if isinstance(statement, Let):
            return statement.edited(name=name, arguments=(), expression=self._formula(statement.expression))
        if isinstance(statement, Ask):
            return statement.edited(name=name, arguments=None, when=None, required=False)
        return statement.edited(name=name, arguments=())

    def _conclusion(self, conclusion: Consequent) -> Consequent:
        name, arguments = conclusion.subject
        name = self.name(name) if arguments else name
        if isinstance(conclusion, Assignment):
            return Assignment(name, self._formula(conclusion.expression), conclusion.operator)
        if isinstance(conclusion.target, Proposition):
            return conclusion
        value = conclusion.target.arguments[1] if conclusion.target.name == "=" else None
        value = value if isinstance(value, str | int | float | None) else self._mark
        return replace(conclusion, target=Proposition(name, value))

    def _condition(self, condition: Condition) -> Condition:
        return map_atoms(condition, self._atom)

    def _atom(self, atom: Atom) -> Condition:
        match atom:
            case Relation("=" | "\\=" as sign, (Attribute() as subject, str() | int() | float() as value)):
                if isinstance(name := self._term(subject), str) and value not in self._theory.vocabulary:
                    return Proposition(name, value) if sign == "=" else Not(Proposition(name, value))
            case Relation(name, (argument,)) if argument == self._variable and name in self._kept:
                return Proposition(self.name(name))
            case Unknown(name, (argument,)) if argument == self._variable and name in self._kept:
                return Unknown(self.name(name))
            case Relation() | Unknown(_, (_, *_)):
                pass
            case _:
                plain = map_terms(atom, self._term)
                if not any(map(is_relational, expressions(plain))):  # type: ignore[arg-type]
                    return plain
        return Proposition(f"{self._mark} {format_condition(atom)}")

    def _formula(self, expression: Term) -> Term:
        return self._mark if is_relational(plain := self._term(expression)) else plain

    def _term(self, term: Term) -> Term:
        if isinstance(term, Attribute):
            return (
                self.name(term.functor)
                if term.arguments == (self._variable,) and term.functor in self._kept
                else term
            )
        return map_parts(term, self._term) if type(term) is Compound and not is_aggregate(term) else term


def _heads(statement: Statement) -> list[tuple[str, tuple[Term, ...]]]:
    """The attributes and relations that a statement concludes."""
    if isinstance(statement, Let):
        return [(statement.name, statement.arguments)] if statement.arguments else []
    return [each.subject for each in getattr(statement, "conclusions", ()) if each.subject[1]]
