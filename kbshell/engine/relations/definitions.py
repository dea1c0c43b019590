"""What rules, formulas and questions say about each predicate, in one form.

An entity's attribute, such as `fee(C)`, counts as a predicate: its tuples are the entities that may have
a value. A list question defines a relation, whose items come from a hidden one that holds the answers.
"""

from collections.abc import Iterator
from typing import NamedTuple

from kbshell.engine.relations.literals import Head, Predicate
from kbshell.engine.relations.translation import HIDDEN
from kbshell.language.lowering import guard_of
from kbshell.model import (
    TRUE,
    Ask,
    Assignment,
    Attribute,
    Conclusion,
    Condition,
    Consequent,
    Kind,
    Let,
    Proposition,
    Relation,
    Rule,
    Term,
    Theory,
    Variable,
    all_of,
    conjuncts,
)


class Definition(NamedTuple):
    """`head` holds where `premise` does or, if it takes a value, is given `result` there."""

    statement: Rule | Let | Ask
    head: Head
    premise: Condition
    result: Term | None = None
    conclusion: Consequent | None = None  # as a rule has it

    @property
    def predicate(self) -> Predicate:
        return Predicate.of(self.head)

    @property
    def is_otherwise(self) -> bool:
        return isinstance(self.statement, Rule) and self.statement.premise is None

    @property
    def is_list(self) -> bool:
        """Whether it gives a list's relation its tuples."""
        ask = self.statement
        return isinstance(ask, Ask) and self.predicate.arity > len(ask.arguments or ())


def definitions(theory: Theory) -> Iterator[Definition]:
    guards = {
        each.name: Proposition(name)
        for each in theory.all(Ask)
        if (name := guard_of(each.name)) in theory.vocabulary
    }
    for statement in theory.without_facts:
        match statement:
            case Rule(premise, conclusions) if not statement.notes.disabled:
                yield from (concluding(statement, premise or TRUE, each) for each in conclusions)
            case Let(name, expression, arguments):
                yield Definition(statement, head_of(name, arguments), TRUE, expression)
            case Ask(name, domain, when=when):
                arguments, when = statement.arguments or (), when or guards.get(name)
                if arguments and when:
                    yield Definition(statement, Relation(name, arguments), when)
                if domain.kind is Kind.LIST:
                    own = (*arguments, Variable(f"{HIDDEN}item"))
                    premise = all_of((*conjuncts(when or TRUE), Relation(items_of(name), own)))
                    yield Definition(statement, Relation(name, own), premise)


def concluding(rule: Rule, premise: Condition, conclusion: Consequent) -> Definition:
    match conclusion:
        case Assignment(name, result, _, arguments):
            return Definition(rule, head_of(name, arguments), premise, result, conclusion)
        case Conclusion(Relation("=", (Attribute(name, arguments), result))):
            return Definition(rule, head_of(name, arguments), premise, result, conclusion)
    return Definition(rule, conclusion.target, premise, None, conclusion)


def head_of(name: str, arguments: tuple[Term, ...]) -> Head:
    return Relation(name, arguments) if arguments else Proposition(name)


def items_of(name: str) -> str:
    """The hidden relation that holds the answers to a list question."""
    return f"{HIDDEN}items of {name}"


def items_key(question: Relation) -> Relation:
    """The key under which the answer to one list question, such as `job(ann)`, is given to the joins."""
    return Relation(items_of(question.name), question.arguments)


def is_items(name: str) -> bool:
    return name.startswith(items_of(""))
