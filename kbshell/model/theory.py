"""A theory: the statements of a knowledge base, in the order in which they were written."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from kbshell.model.conditions import atoms
from kbshell.model.dependencies import Dependencies, reachable
from kbshell.model.nodes import Comparison, Relation, Variable
from kbshell.model.statements import (
    CALCULI,
    Conclusion,
    Currency,
    Fact,
    Kind,
    Rule,
    Section,
    Statement,
    TableRelation,
    Title,
    UseCalculus,
)
from kbshell.model.symbols import Symbol
from kbshell.model.tables import DecisionTable, without_tables
from kbshell.model.terms import is_relational, names_tested
from kbshell.model.vocabulary import Vocabulary

S = TypeVar("S", bound=Statement)
T = TypeVar("T")


class Size(NamedTuple):
    """The `if` statements, and their atomic tests."""

    rules: int
    conditions: int


@dataclass(frozen=True)
class Theory:
    """Written, induced and revised knowledge alike. It is immutable: an edit makes a new one."""

    statements: tuple[Statement, ...] = ()

    def all(self, kind: type[S]) -> list[S]:
        """The statements of one kind."""
        if not self._has(kind) and not self._has(DecisionTable):
            return []
        among = self.statements if issubclass(Fact, kind) else self.without_facts
        return [statement for statement in among if isinstance(statement, kind)]

    def _has(self, kind: type[Statement]) -> bool:
        return any(issubclass(each, kind) for each in self._kinds)

    @cached_property
    def _kinds(self) -> set[type]:
        return set(map(type, self.statements))

    def once(self, build: Callable[["Theory"], T], known: T | None = None) -> T:
        """What a function makes of this theory, which is kept. The result may be `known` already."""
        built: dict[object, T] = self._built
        return built[build] if build in built else built.setdefault(build, known or build(self))

    @cached_property
    def heritage(self) -> dict[object, Any]:
        """Compiled parts, shared with the theories that edits make of this one."""
        return {}

    def inherit(self, earlier: "Theory") -> None:
        """Keep what an edit has left alone, of all that has been worked out from the earlier theory."""
        if "dependencies" in vars(earlier):
            self.vocabulary.keep_unchanged(earlier.vocabulary)
            dependencies = Dependencies(self.vocabulary, earlier=earlier.dependencies)
            vars(self).update(dependencies=dependencies, heritage=earlier.heritage)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy works out everything anew."""
        return Theory, (self.statements,)

    @cached_property
    def _built(self) -> dict[object, Any]:
        return {}

    @cached_property
    def without_facts(self) -> list[Statement]:
        """Facts may be millions, and most passes have nothing to do with them. Tables stand as rules."""
        return without_tables(self._non_facts) if self.tables else self._non_facts

    @cached_property
    def _non_facts(self) -> list[Statement]:
        if not self._has(Fact):
            return list(self.statements)
        return [statement for statement in self.statements if not isinstance(statement, Fact)]

    @cached_property
    def tables(self) -> list[DecisionTable]:
        among = self._non_facts if self._has(DecisionTable) else ()
        return [each for each in among if isinstance(each, DecisionTable)]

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
    def title(self) -> str | None:
        """That of the main file, or else of the first file that it includes."""
        files = [each.source and each.source.file for each in self.statements[:1]]
        titles = sorted(self.all(Title), key=lambda each: (each.source and each.source.file) not in files)
        return titles[0].title if titles else None

    @cached_property
    def currency(self) -> str | None:
        return next((each.code for each in self.all(Currency)), None)

    @cached_property
    def sections(self) -> dict[str, Section]:
        """By name, in the order in which they are asked."""
        return {section.name: section for section in self.all(Section)}

    @cached_property
    def size(self) -> Size:
        rules = [rule for rule in self.rules if rule.conditional]
        conditions = sum(len(atoms(rule.premise)) for rule in rules if rule.premise is not None)
        return Size(len(rules), conditions)

    @property
    def has_facts(self) -> bool:
        """Whether it states the tuples of some relation, or reads them from a file."""
        return self._has(Fact) or self._has(TableRelation)

    @cached_property
    def is_relational(self) -> bool:
        """Whether it speaks of relations or variables anywhere."""
        tested = self.vocabulary.tested
        terms = self.vocabulary.expressions
        targets = (
            each.target for rule in self.rules for each in rule.conclusions if isinstance(each, Conclusion)
        )
        return (
            self.has_facts
            or bool(self.vocabulary.attributes)
            or any(symbol.kind is Kind.LIST for symbol in self.vocabulary.values())
            or any(isinstance(atom, Comparison) and isinstance(atom.right, Variable) for atom in tested)
            or any(isinstance(atom, Relation) for atom in (*tested, *targets))
            or any(map(is_relational, terms))
        )

    def needed_inputs(self, goals: Iterable[str]) -> list[Symbol]:
        """The inputs that some goals depend on, through every level. Through relations, any may matter."""
        vocabulary = self.vocabulary

        def read_for(name: str) -> list[str]:
            symbol = vocabulary.get(name) or Symbol(name)
            return [*symbol.names_read(), *names_tested(symbol.ask.when if symbol.ask else None)]

        required = (name for name, symbol in vocabulary.items() if symbol.required)
        reached = reachable([*(vocabulary if self.is_relational else goals), *required], read_for)
        return [
            each for each in vocabulary.values() if each.name in reached and each.is_input and not each.goal
        ]

    def extended(self, statements: Iterable[Statement]) -> "Theory":
        """This theory with more statements at its end."""
        return Theory((*self.statements, *statements))

    def replaced(self, changes: Mapping[int, Sequence[Statement]]) -> "Theory":
        """This theory with statements, keyed by `id`, each replaced in place by any number of others.

        A table gives way to its rules if one of them is replaced.
        """
        opened = {
            table.id: [new for old in table.derived for new in changes.get(old.id, (old,))]
            for table in self.tables
            if any(each.id in changes for each in table.derived)
        }
        changes = {**opened, **changes}
        if not changes:
            return self
        return Theory(tuple([new for old in self.statements for new in changes.get(old.id, (old,))]))
