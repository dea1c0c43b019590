"""The flat form of clauses that the engine runs: each argument is a variable's name or a term's id."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from kbshell.engine.relations.store import FactStore, Positions
from kbshell.language.clauses import read_body
from kbshell.model import Compound, Condition, Proposition, Relation, Statement, Term, Variable, Where, leaves

Argument: TypeAlias = str | int
Arguments: TypeAlias = tuple[Argument, ...]
Head = Relation | Proposition


class Predicate(NamedTuple):
    """A name with a number of arguments. A proposition has none."""

    name: str
    arity: int

    @classmethod
    def of(cls, atom: Relation | Proposition) -> "Predicate":
        return cls(atom.name, len(arguments_of(atom)))

    def __str__(self) -> str:
        return f"{self.name}/{self.arity}"

    def most_general(self) -> Relation:
        """The goal with a different variable for each argument."""
        return Relation(self.name, tuple(Variable(f"A{at}") for at in range(self.arity)))


@dataclass(eq=False, slots=True)
class Call:
    """A predicate that is derived or built in, and so may have work to do before it can be read."""

    predicate: Predicate
    arguments: Arguments


@dataclass(eq=False, slots=True)
class Lookup:
    """A store, read as it is. In a recursion, only the rows before `seen` are read."""

    store: FactStore
    arguments: Arguments
    seen: int | None = None
    lost: FactStore | None = None  # what the store held before an update, and is to be read as well


@dataclass(eq=False, slots=True)
class Structure:
    """`whole = functor(parts…)`: the first argument is put together from the others, or taken apart."""

    functor: str
    arguments: Arguments


@dataclass(eq=False, slots=True)
class Identity:
    """Two terms under `=`, which can give one its value, or `==`, `\\=`, `@<` or `@=<`."""

    operator: str
    arguments: Arguments


@dataclass(eq=False, slots=True)
class Arithmetic:
    """Two expressions compared. `=` gives a lone variable on either side its value."""

    left: Term
    operator: str
    right: Term
    arguments: Arguments


@dataclass(eq=False, slots=True)
class Absence:
    """A body with no solution. `arguments` are the variables that it shares with its surroundings."""

    bodies: "tuple[Body, ...]"
    arguments: Arguments


@dataclass(eq=False, slots=True)
class Aggregate:
    """The first argument is `function` of `expression` over the different solutions for `own` variables."""

    function: str
    expression: Term
    own: tuple[str, ...]
    bodies: "tuple[Body, ...]"
    arguments: Arguments


Literal: TypeAlias = Call | Lookup | Structure | Identity | Arithmetic | Absence | Aggregate
Body: TypeAlias = tuple[Literal, ...]


class Clause(NamedTuple):
    """One alternative of a rule. `head` and `conditions` are as written, with each `_` named."""

    arguments: Arguments
    body: Body
    rule: Statement | None = None  # None for the clause that reads a derived predicate's stated facts
    head: Relation | Proposition | None = None
    conditions: tuple[Condition, ...] = ()
    finders: tuple[Condition, ...] = ()  # what `body` is made of: the conditions that find the instances


def arguments_of(atom: Relation | Proposition) -> tuple[Term, ...]:
    return atom.arguments if isinstance(atom, Relation) else ()


def ranged_over(aggregate: Compound) -> Condition:
    over = aggregate.arguments[-1]
    return over.condition if isinstance(over, Where) else read_body(over)


def variables(arguments: Iterable[Argument]) -> list[str]:
    return list(dict.fromkeys(argument for argument in arguments if isinstance(argument, str)))


def variables_in(*terms: Term) -> list[str]:
    return list(
        dict.fromkeys(leaf.name for term in terms for leaf in leaves(term) if isinstance(leaf, Variable))
    )


def known_positions(arguments: Arguments, bound: set[str]) -> Positions:
    """The mode of a call: where its arguments have values."""
    return tuple(
        at for at, argument in enumerate(arguments) if isinstance(argument, int) or argument in bound
    )


def walk(body: Body, nested: bool = False) -> Iterator[tuple[Literal, bool]]:
    """Every literal, each with whether it stands inside a negation or an aggregate."""
    for literal in body:
        yield literal, nested
        if isinstance(literal, (Absence, Aggregate)):
            for inner in literal.bodies:
                yield from walk(inner, True)
