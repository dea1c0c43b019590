"""Gives a name, a relation, a label, or one value of an attribute a new spelling everywhere."""

from dataclasses import replace
from typing import Any, NamedTuple

from kbshell.model import (
    Among,
    Ask,
    Assignment,
    Column,
    Compound,
    Condition,
    Consequent,
    Constraint,
    Define,
    Fact,
    Goal,
    Let,
    Prior,
    Proposition,
    Relation,
    Rule,
    Similarity,
    Statement,
    TableRelation,
    Term,
    Test,
    Unknown,
    Value,
    map_atoms,
)
from kbshell.model.conditions import map_terms
from kbshell.model.terms import is_aggregate


class Renaming(NamedTuple):
    """`old` becomes `new`: a name or, given an `attribute`, one of its values."""

    old: Value
    new: Value
    attribute: str | None = None

    def inverse(self) -> "Renaming":
        return Renaming(self.new, self.old, self.attribute)

    def of_answers(self, answers: dict[str, Any]) -> dict[str, Any]:
        return {self._name(name): self._answer(name, answer) for name, answer in answers.items()}

    def _answer(self, name: str, answer: Any) -> Any:
        if isinstance(answer, dict):
            return {self._value(name, value): degree for value, degree in answer.items()}
        return [*self._values(name, answer)] if isinstance(answer, list) else self._value(name, answer)

    def of(self, statement: Statement) -> Statement:
        """The statement itself, if it does not mention what is renamed."""
        renamed = self._statement(statement)
        return statement if renamed == statement else renamed

    def _name(self, name: str) -> str:
        """Rules that adapt a case read its attributes as `query.price` and `case.price`."""
        for prefix in ("", "query.", "case.") if self.attribute is None else ():
            if name == f"{prefix}{self.old}":
                return f"{prefix}{self.new}"
        return name

    def _value(self, name: str, value: Any) -> Any:
        owned = name.removeprefix("query.").removeprefix("case.") == self.attribute
        return self.new if owned and value == self.old else value

    def _values(self, name: str, values: Any) -> tuple[Value, ...]:
        return tuple(dict.fromkeys(self._value(name, value) for value in values))

    def _statement(self, statement: Statement) -> Statement:
        match statement:
            case Rule(premise, conclusions, label):
                return replace(
                    statement,
                    premise=premise and self._condition(premise),
                    conclusions=tuple(map(self._conclusion, conclusions)),
                    label=label and self._name(label),
                )
            case Fact(relation):
                return replace(statement, relation=self._atom(relation))
            case Prior(target):
                return replace(statement, target=self._atom(target))
            case Constraint(condition):
                return replace(statement, condition=self._condition(condition))
            case Test(_, given, expected):
                claims = tuple(each._replace(claim=self._condition(each.claim)) for each in expected)
                return replace(statement, given=tuple(map(self._conclusion, given)), expected=claims)
            case Ask() | Goal() | Define() | Let() | Column() | Similarity() | TableRelation():
                return replace(statement, name=self._name(statement.name), **self._details(statement))
        return statement

    def _details(self, declaration: Statement) -> dict[str, Any]:
        match declaration:
            case Let(_, expression):
                return {"expression": self._expression(expression)}
            case Column(name, _, pairs):
                return {"values": tuple((self._value(name, ours), theirs) for ours, theirs in pairs)}
            case Ask(name, domain) | Define(name, domain) | Goal(name, domain):
                details: dict[str, Any] = {
                    "domain": domain and domain._replace(values=self._values(name, domain.values))
                }
                if isinstance(declaration, Ask) and not isinstance(default := declaration.default, bool):
                    several = isinstance(default, tuple)
                    details["default"] = (self._values if several else self._value)(name, default)
                if isinstance(declaration, Goal):
                    policy = declaration.policy
                    costs = tuple((self._value(name, value), cost) for value, cost in policy.costs)
                    details["policy"] = policy._replace(value=self._value(name, policy.value), costs=costs)
                return details
        return {}

    def _conclusion(self, conclusion: Consequent) -> Consequent:
        if isinstance(conclusion, Assignment):
            return Assignment(self._name(conclusion.name), self._expression(conclusion.expression))
        return replace(conclusion, target=self._atom(conclusion.target))

    def _condition(self, condition: Condition) -> Condition:
        return map_atoms(condition, self._atom)

    def _atom(self, atom: Any) -> Any:
        match atom:
            case Proposition(name, value):
                return Proposition(self._name(name), self._value(name, value))
            case Among(name, values):
                return Among(self._name(name), self._values(name, values))
            case Unknown(name) | Relation(name):
                return replace(atom, name=self._name(name))
        return map_terms(atom, self._expression)

    def _expression(self, term: Term) -> Term:
        if not isinstance(term, Compound):
            return self._name(term) if isinstance(term, str) else term
        if not is_aggregate(term):
            return Compound(term.functor, tuple(map(self._expression, term.arguments)))
        *summed, over = term.arguments
        assert isinstance(over, Compound)
        return Compound(term.functor, (*summed, replace(over, functor=self._name(over.functor))))
