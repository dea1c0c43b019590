"""Settles what only the whole base can tell: whether `x = y` is about numbers, and what `fee(C)` is."""

from dataclasses import replace
from datetime import date

from kbshell.model import (
    TODAY,
    And,
    Assignment,
    AtLeast,
    Atom,
    Attribute,
    Comparison,
    Compound,
    Conclusion,
    Condition,
    Consequent,
    Not,
    Or,
    Proposition,
    Relation,
    Statement,
    Term,
    Theory,
    Variable,
    Vocabulary,
)
from kbshell.model.rewriting import Rewriter
from kbshell.model.terms import is_aggregate

_SIGNS = {"=": "=", "\\=": "!="}


def resolve(theory: Theory) -> Theory:
    """The theory with its attributes marked, and each `x = y` on numbers a comparison or an assignment."""
    vocabulary = theory.vocabulary
    resolver = Resolver(vocabulary)
    numeric = [symbol for symbol in vocabulary.values() if symbol.kind.numeric]
    concluded = any(isinstance(each, Conclusion) for symbol in numeric for _, each in symbol.rules)
    resolver.tests_change = bool(resolver.valued) or any(map(resolver.is_equation, vocabulary.tested))
    if not (concluded or resolver.tests_change):
        return theory
    return Theory(tuple(map(resolver.statement, theory.statements)))


def resolve_condition(condition: Condition, vocabulary: Vocabulary) -> Condition:
    return Resolver(vocabulary).condition(condition)


class Resolver(Rewriter):
    tests_change = True  # False spares a walk through every premise, where it is known that none would

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        # The attributes that hold a value. The others are relations.
        self.valued = {key for key, each in vocabulary.attributes.items() if each.kind.valued}

    def statement(self, statement: Statement) -> Statement:
        resolved = super().statement(statement)
        if resolved is not statement and statement.source and statement.source.parsed == statement:
            statement.source.parsed = resolved  # this is what its text means, not an edit
        return resolved

    def conclusion(self, conclusion: Consequent) -> Consequent:
        match conclusion:
            case Conclusion(Proposition(name, value) as target, None, False) if value is not None:
                return Assignment(name, value) if self.is_equation(target) else conclusion
            case Conclusion(Relation("=", (Attribute() as subject, value)), None, False) if self._are_numbers(
                subject, value
            ):
                return Assignment(subject.functor, value, arguments=subject.arguments)
            case Assignment(name, Variable() | Attribute() as value, "=", (_, *_) as arguments):
                if not self._are_numbers(subject := Attribute(name, arguments)):
                    return Conclusion(Relation("=", (subject, value)))
        return super().conclusion(conclusion)

    def condition(self, condition: Condition) -> Condition:
        match condition:
            case _ if not self.tests_change:
                return condition
            case Not(Proposition(name, value) as test) if value is not None and self.is_equation(test):
                return Comparison(name, "!=", value)
            case Not(operand):
                return Not(self.condition(operand))
            case And(operands) | Or(operands) | AtLeast(_, operands):
                return replace(condition, operands=tuple(map(self.condition, operands)))
        return self.atom(condition)

    def atom(self, atom: Atom) -> Condition:
        if isinstance(atom, Proposition):
            value = atom.value
            return Comparison(atom.name, "=", value) if value is not None and self.is_equation(atom) else atom
        match resolved := super().atom(atom):
            case Relation("=" | "\\=" as sign, (left, right)) if Attribute in (type(left), type(right)):
                if self._are_numbers(left, right):
                    return Comparison(left, _SIGNS[sign], right)
                return resolved if isinstance(left, Attribute) else Relation(sign, (right, left))
            case Comparison(Attribute() as left, "=" | "!=" as sign, right) if self._has_values(left):
                return Relation("=" if sign == "=" else "\\=", (left, right))
        return resolved

    def term(self, term: Term) -> Term:
        if not self.valued or type(term) is not Compound:
            return super().term(term)
        functor, arguments = term.functor, term.arguments
        if is_aggregate(term) and functor in ("count", "sum") and isinstance(arguments[-1], Compound):
            return Compound(functor, (*map(self.term, arguments[:-1]), super().term(arguments[-1])))
        # A base may ask for each car's `year(V)`, and still take the `year` of a date.
        if (functor, len(arguments)) in self.valued and not any(
            self.vocabulary.is_date(self.term(each)) and not isinstance(each, date) for each in arguments
        ):
            return Attribute(functor, arguments)
        return super().term(term)

    def is_equation(self, atom: Atom) -> bool:
        return (
            isinstance(atom, Proposition)
            and atom.value is not None
            and self._are_numbers(atom.name, atom.value)
        )

    def _are_numbers(self, *terms: Term) -> bool:
        """Whether no name or attribute among some terms holds anything but numbers or dates."""
        if terms[-1] == TODAY and TODAY not in self.vocabulary:
            return self.vocabulary.is_date(terms[0])
        symbols = [self.vocabulary.symbol_of(each) for each in terms if isinstance(each, (str, Attribute))]
        return all(symbol and symbol.kind.numeric for symbol in symbols)

    def _has_values(self, attribute: Attribute) -> bool:
        symbol = self.vocabulary.symbol_of(attribute)
        return symbol is not None and not symbol.kind.numeric
