"""Turns the grammar's productions into statements as the parser reduces them.

A method is named after its production, and takes that production's children.
"""

from typing import Any

from kbshell.errors import did_you_mean, listing
from kbshell.language import annotations
from kbshell.language.premises import Quoted, Scope, as_name, read_expression, read_term, rule_of
from kbshell.language.tokens import Mistake, Token, read_date, read_name, read_number
from kbshell.model import (
    CALCULI,
    TRUE,
    Among,
    And,
    Ask,
    AtLeast,
    Between,
    Column,
    Comparison,
    Compound,
    Constraint,
    Define,
    Domain,
    Expectation,
    Goal,
    Include,
    Kind,
    Let,
    ListTerm,
    Not,
    Or,
    Prior,
    Proposition,
    Rule,
    Similarity,
    Statement,
    TableRelation,
    Term,
    Test,
    UseCalculus,
    Value,
    Variable,
    as_value,
)

Children = list[Any]


class TermBuilder:
    """Names, values and terms, which both start symbols share."""

    def word(self, children: Children) -> Term:
        word = read_name(children[0])
        return Variable(word) if word[0].isupper() or word[0] == "_" else word

    def name(self, children: Children) -> str:
        return read_name(children[0])

    text = symbol = name

    def quoted(self, children: Children) -> str:
        return Quoted(read_name(children[0]))

    quoted_atom = name

    def word_value(self, children: Children) -> Value:
        return as_value(children[0])

    def unsigned(self, children: Children) -> Value:
        return read_number(children[0])

    def number(self, children: Children) -> Value:
        minus, digits = children
        return as_value(read_number(digits) * (-1 if minus else 1))

    def date(self, children: Children) -> Value:
        return read_date(children[0])

    def infix(self, children: Children) -> Compound:
        left, operator, right = children
        return Compound(operator.text, (left, right))

    arithmetic = infix

    def prefix(self, children: Children) -> Term:
        operator, operand = children
        if operator.text == "-" and isinstance(operand, (int, float)):
            return -operand
        return Compound(operator.text, (operand,))

    def call(self, children: Children) -> Compound:
        return Compound(read_name(children[0]), children[1])

    def list_term(self, children: Children) -> ListTerm:
        items, tail = children[0] or (), children[1]
        return (
            ListTerm(items + tail.items, tail.tail) if isinstance(tail, ListTerm) else ListTerm(items, tail)
        )

    def arguments(self, children: Children) -> tuple[Any, ...]:
        return tuple(children)

    values = range = conclusions = expectations = pairs = arguments


class RuleBuilder(TermBuilder):
    """Rules. Their conditions stay raw until the whole rule shows which words are variables."""

    def condition(self, children: Children) -> Or:
        return Or(tuple(children))

    def conjunction(self, children: Children) -> And:
        return And(tuple(children))

    def negate(self, children: Children) -> Not:
        return Not(children[1])

    def compare(self, children: Children) -> Comparison:
        left, operator, right = children
        return Comparison(left, operator.text, right)

    def identify(self, children: Children) -> Any:
        left, negated, right = children
        return _negated_if(negated, Comparison(left, "is", right))

    def among(self, children: Children) -> Any:
        subject, negated, values = children
        return _negated_if(negated, Among(subject, values))

    def within(self, children: Children) -> Any:
        subject, negated, low, high = children
        return _negated_if(negated, Between(subject, low, high))

    def at_least(self, children: Children) -> AtLeast:
        count, *operands = children
        if not count.text.isdigit() or not 1 <= float(count.text) <= len(operands):
            raise Mistake(f"The count must be a whole number from 1 to {len(operands)}.", count)
        return AtLeast(int(count.text), tuple(operands))

    def affirm(self, children: Children) -> tuple[Any, ...]:
        negated, target, weight = children
        return target, None, weight, bool(negated)

    def assign(self, children: Children) -> tuple[Any, ...]:
        negated, name, operator, value, weight = children
        if operator.text != "!=":
            _expect_equals(operator)
        return name, value, weight, bool(negated) != (operator.text == "!=")

    def plain_weight(self, children: Children) -> float:
        return annotations.weight(children[0])

    def factors(self, children: Children) -> Any:
        return annotations.factors(children)

    def note(self, children: Children) -> annotations.Note:
        return annotations.Note(children[0], children[1:])

    def value_set(self, children: Children) -> list[Value]:
        return list(dict.fromkeys(children[0] or ()))

    def notes(self, children: Children) -> Children:
        return children

    def conditional(self, children: Children) -> tuple[Any, ...]:
        return children[0], children[1]

    def unconditional(self, children: Children) -> tuple[Any, ...]:
        return TRUE, children[0]

    def otherwise(self, children: Children) -> tuple[Any, ...]:
        return None, children[0]

    def rule(self, children: Children) -> Rule:
        label, (premise, conclusions), notes = children
        return rule_of(premise, conclusions, label, annotations.rule_notes(notes))


class Builder(RuleBuilder):
    """Declarations, and with them the whole grammar."""

    def choice(self, children: Children) -> Domain:
        kind, values = children
        if len(set(values)) < len(values):
            twice = next(value for index, value in enumerate(values) if value in values[:index])
            raise Mistake(f"The value `{twice}` is listed twice.", twice)
        return Domain(Kind.ONE_OF if kind.type == "ONE_OF" else Kind.ANY_OF, values)

    def scale(self, children: Children) -> Domain:
        word, bounds = children
        if word.text not in ("number", "date"):
            hint = did_you_mean(word.text, ["number", "date"])
            hint = hint or "The types are `number`, `date`, `one of …` and `any of …`; yes/no needs none."
            raise Mistake(f"There is no type `{word.text}`.", word, hint)
        kind = Kind(word.text)
        return Domain(kind, bounds=bounds and annotations.bounds(bounds, kind))

    def ask(self, children: Children) -> Ask:
        subject, domain, question, notes = children
        noted = annotations.ask_notes(notes, domain or Domain())
        if not isinstance(subject, Compound):
            return Ask(subject, domain or Domain(), question, **noted)
        if domain:
            raise Mistake("A relation is asked about with yes or no, so it takes no type.", subject.functor)
        return Ask(subject.functor, Domain(), question, tuple(map(read_term, subject.arguments)), **noted)

    def goal(self, children: Children) -> Goal:
        name, domain, description, notes = children
        return Goal(name, domain, description, annotations.policy(notes))

    def define(self, children: Children) -> Define:
        name, domain, description = children
        return Define(name, domain or Domain(), description)

    def let(self, children: Children) -> Let:
        name, operator, expression = children
        _expect_equals(operator)
        return Let(name, read_expression(expression))

    def prior(self, children: Children) -> Prior:
        subject, operator, value, probability = children
        if operator:
            _expect_equals(operator)
        if not 1e-12 <= probability <= 1 - 1e-12:
            raise Mistake("A prior lies strictly between 0 and 1.", probability)
        if isinstance(subject, Compound):
            return Prior(Scope.of(subject).relation(subject), probability)
        return Prior(Proposition(subject, value), probability)

    def constraint(self, children: Children) -> Constraint:
        condition, message = children
        return Constraint(Scope.of(condition).condition(condition), message)

    def expectation(self, children: Children) -> Expectation:
        claim, bounds = children
        return Expectation(Scope.of(claim).condition(claim), bounds and annotations.band(bounds))

    def test(self, children: Children) -> Test:
        title, given, expected = children
        return Test(title, tuple(map(Scope().conclusion, given or ())), expected)

    def pair(self, children: Children) -> tuple[Value, Value]:
        ours, operator, theirs = children
        _expect_equals(operator)
        return ours, theirs

    def column(self, children: Children) -> Column:
        name, operator, header, pairs = children
        _expect_equals(operator)
        return Column(name, header, pairs or ())

    def similarity(self, children: Children) -> Similarity:
        name, measure, notes = children
        measure = None if measure is None else read_term(measure, variables=False)
        return Similarity(name, measure, annotations.similarity_weight(notes))

    def table_relation(self, children: Children) -> TableRelation:
        subject, path = children
        if isinstance(subject, Compound):
            return TableRelation(subject.functor, path, tuple(map(as_name, subject.arguments)))
        return TableRelation(subject, path)

    def include(self, children: Children) -> Statement:
        return Include(children[0])

    def calculus(self, children: Children) -> Statement:
        word = children[0]
        if word.text not in CALCULI:
            hint = did_you_mean(word.text, CALCULI) or f"The calculi are {listing(CALCULI)}."
            raise Mistake(f"There is no calculus `{word.text}`.", word, hint)
        return UseCalculus(word.text)


def _negated_if(negated: Token | None, condition: Any) -> Any:
    return Not(condition) if negated else condition


def _expect_equals(operator: Token) -> None:
    if operator.text != "=":
        raise Mistake(f"Expected `=` here, not `{operator.text}`.", operator)
