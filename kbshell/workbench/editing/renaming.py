"""Gives a name, a relation, a label, or one value of an attribute a new spelling everywhere."""

from dataclasses import replace
from itertools import starmap
from typing import Any, NamedTuple

from kbshell.model import (
    Among,
    Ask,
    Assignment,
    Atom,
    Attribute,
    Column,
    Compound,
    Consequent,
    Define,
    Exclude,
    Fact,
    Goal,
    Label,
    Monotone,
    Prior,
    Proposition,
    Relation,
    Rule,
    Statement,
    Term,
    Test,
    Unknown,
    UseCalculus,
    Value,
)
from kbshell.model.rewriting import Rewriter
from kbshell.model.templates import map_placeholders
from kbshell.model.terms import is_aggregate


class Renaming(NamedTuple):
    """`old` becomes `new`: a name or, given an `attribute`, one of its values."""

    old: Value
    new: Value
    attribute: str | None = None

    def inverse(self) -> "Renaming":
        return Renaming(self.new, self.old, self.attribute)

    def of_answers(self, answers: dict[str, Any]) -> dict[str, Any]:
        return dict(starmap(self._entry, answers.items()))

    def _entry(self, key: str, answer: Any) -> tuple[str, Any]:
        """An entity's answer has a key such as `fee(ann)`."""
        name = (
            key
            if self.name(key) != key or key == self.attribute or not key.endswith(")")
            else key.partition("(")[0]
        )
        key = self.name(name) + key[len(name) :]
        if isinstance(answer, dict):
            return key, {self.value(name, value): degree for value, degree in answer.items()}
        return key, [*self.values(name, answer)] if isinstance(answer, list) else self.value(name, answer)

    def of(self, statement: Statement) -> Statement:
        """The statement itself, if it does not mention what is renamed."""
        return _Renamer(self).statement(statement)

    def name(self, name: str) -> str:
        """Rules that adapt a case read its attributes as `query.price` and `case.price`."""
        for prefix in ("", "query.", "case.") if self.attribute is None else ():
            if name == f"{prefix}{self.old}":
                return f"{prefix}{self.new}"
        return name

    def value(self, name: str, value: Any) -> Any:
        owned = name.removeprefix("query.").removeprefix("case.") == self.attribute
        return self.new if owned and value == self.old and not isinstance(value, bool) else value

    def values(self, name: str, values: Any) -> tuple[Value, ...]:
        return tuple(dict.fromkeys(self.value(name, value) for value in values))


class _Renamer(Rewriter):
    def __init__(self, renaming: Renaming) -> None:
        self._name, self._value, self._values = renaming.name, renaming.value, renaming.values

    def fields(self, statement: Statement) -> dict[str, Any]:
        fields = super().fields(statement) | self._details(statement)
        if isinstance(statement, (Ask, Goal, Define)):
            fields |= self._declaration(statement)
        if isinstance(name := getattr(statement, "name", None), str) and not isinstance(
            statement, UseCalculus
        ):
            fields["name"] = self._name(name)
        return fields

    def _details(self, statement: Statement) -> dict[str, Any]:
        match statement:
            case Rule(label=label, advice=advice):
                return {"label": label and self._name(label), "advice": tuple(map(self._text, advice))}
            case Fact(relation):
                return {"relation": replace(relation, name=self._name(relation.name))}
            case Prior(target) | Monotone(target=target):
                return {"target": self.atom(target)}
            case Test(_, given, expected):
                claims = tuple(each._replace(claim=self.condition(each.claim)) for each in expected)
                return {"given": tuple(map(self.conclusion, given)), "expected": claims}
            case Column(name, _, pairs):
                return {"values": tuple((self._value(name, ours), theirs) for ours, theirs in pairs)}
            case Label(name, _, value):
                return {"value": self._value(name, value)}
            case Exclude(names):
                return {"names": tuple(dict.fromkeys(map(self._name, names)))}
        return {}

    def _declaration(self, declaration: Ask | Goal | Define) -> dict[str, Any]:
        name, domain = declaration.name, declaration.domain
        fields: dict[str, Any] = {
            "domain": domain and domain._replace(values=self._values(name, domain.values))
        }
        if isinstance(declaration, Ask):
            default, section = declaration.default, declaration.section
            fields["default"] = (self._values if isinstance(default, tuple) else self._value)(name, default)
            fields["section"] = section and self._name(section)
            fields |= {
                key: self._text(text) for key in ("question", "help") if (text := getattr(declaration, key))
            }
        elif isinstance(declaration, Goal):
            policy = declaration.policy
            costs = tuple((self._value(name, value), cost) for value, cost in policy.costs)
            fields["policy"] = policy._replace(value=self._value(name, policy.value), costs=costs)
        return fields

    def _text(self, text: str) -> str:
        return map_placeholders(text, self._name)

    def conclusion(self, conclusion: Consequent) -> Consequent:
        if isinstance(conclusion, Assignment):
            return replace(
                conclusion, name=self._name(conclusion.name), expression=self.term(conclusion.expression)
            )
        return replace(conclusion, target=self.atom(conclusion.target))

    def atom(self, atom: Atom) -> Any:
        match atom:
            case Proposition(name, value):
                return Proposition(self._name(name), self._value(name, value))
            case Among(name, values):
                return Among(self._name(name), self._values(name, values))
            case Relation("=" | "\\=", (Attribute(name) as subject, other)):
                other = self.term(other) if isinstance(other, Attribute) else self._value(name, other)
                return replace(atom, arguments=(self.term(subject), other))
            case Unknown(name) | Relation(name):
                return replace(atom, name=self._name(name))
        return super().atom(atom)

    def term(self, term: Term) -> Term:
        if isinstance(term, Attribute):
            return replace(term, functor=self._name(term.functor))
        if (
            isinstance(term, Compound)
            and is_aggregate(term)
            and isinstance(over := term.arguments[-1], Compound)
        ):
            return Compound(
                term.functor,
                (*map(self.term, term.arguments[:-1]), replace(over, functor=self._name(over.functor))),
            )
        return self._name(term) if isinstance(term, str) else super().term(term)
