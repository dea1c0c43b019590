"""A theory: the statements of a knowledge base, in the order in which they were written."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from kbshell.model.conditions import Relation, atoms, expressions
from kbshell.model.dependencies import Dependencies
from kbshell.model.statements import (
    CALCULI,
    Ask,
    Conclusion,
    Fact,
    Let,
    Rule,
    Statement,
    TableRelation,
    UseCalculus,
)
from kbshell.model.terms import has_variables
from kbshell.model.vocabulary import Symbol, Vocabulary

S = TypeVar("S", bound=Statement)


class Size(NamedTuple):
    """The conclusions of `if` statements, and their atomic tests."""

    rules: int
    conditions: int


@dataclass(frozen=True)
class Theory:
    """Written, induced and revised knowledge alike. It is immutable: an edit makes a new one."""

    statements: tuple[Statement, ...] = ()

    def all(self, kind: type[S]) -> list[S]:
        """The statements of one kind."""
        among = self.statements if issubclass(Fact, kind) else self.without_facts
        return [statement for statement in among if isinstance(statement, kind)]

    @cached_property
    def without_facts(self) -> list[Statement]:
        """Facts may be millions, and most passes have nothing to do with them."""
        return [statement for statement in self.statements if not isinstance(statement, Fact)]

    @cached_property
    def rules(self) -> list[Rule]:
        """The rules that are not disabled."""
        return [rule for rule in self.all(Rule) if not rule.notes.disabled]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.without_facts)

    @cached_property
    def dependencies(self) -> Dependencies:
        return Dependencies(self.vocabulary)

    @cached_property
    def goals(self) -> list[str]:
        return self.dependencies.goals()

    @cached_property
    def calculus(self) -> str:
        return next((choice.name for choice in self.all(UseCalculus)), CALCULI[0])

    @cached_property
    def size(self) -> Size:
        rules = [rule for rule in self.rules if rule.conditional]
        conditions = sum(len(atoms(rule.premise)) for rule in rules if rule.premise is not None)
        return Size(sum(len(rule.conclusions) for rule in rules), conditions)

    @cached_property
    def is_relational(self) -> bool:
        """Whether it speaks of relations or variables anywhere."""
        tested = self.vocabulary.tested
        terms = [term for atom in tested for term in expressions(atom)]
        terms += [let.expression for let in self.all(Let)]
        targets = (
            each.target for rule in self.rules for each in rule.conclusions if isinstance(each, Conclusion)
        )
        return (
            any(isinstance(statement, (Fact, TableRelation)) for statement in self.statements)
            or any(ask.arguments is not None for ask in self.all(Ask))
            or any(isinstance(atom, Relation) for atom in (*tested, *targets))
            or any(has_variables(term) for term in terms)
        )

    def needed_inputs(self, goals: Iterable[str]) -> list[Symbol]:
        """The inputs that some goals depend on, through every level. Through relations, any may matter."""
        vocabulary = self.vocabulary
        reached, pending = set(), list(vocabulary if self.is_relational else goals)
        while pending:
            if (name := pending.pop()) not in reached and name in vocabulary:
                reached.add(name)
                pending += vocabulary[name].names_read()
        return [
            each for each in vocabulary.values() if each.name in reached and each.is_input and not each.goal
        ]

    def extended(self, statements: Iterable[Statement]) -> "Theory":
        """This theory with more statements at its end."""
        return Theory((*self.statements, *statements))

    def replaced(self, changes: Mapping[int, Sequence[Statement]]) -> "Theory":
        """This theory with statements, keyed by `id`, each replaced in place by any number of others."""
        return Theory(tuple(new for old in self.statements for new in changes.get(id(old), (old,))))
