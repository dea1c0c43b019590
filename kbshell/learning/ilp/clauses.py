"""The compact form of clauses that the search works on, and the way back to the model's conditions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count, groupby
from typing import NamedTuple

from kbshell.engine.relations import Predicate, Terms
from kbshell.language.clauses import read_body
from kbshell.model import Compound, Condition, ListTerm, Not, Term, Variable, all_of

ANY = 2**20  # a variable that is new and has no number yet; under a negation it never gets one
ALONE = 1
PARTS = Predicate("[|]", 3)  # a list, its first item and the rest; written `A = [B|C]`


class Literal(NamedTuple):
    """An argument is a variable's number, the head's first, or `~id` for a constant.

    `negation` is 0 for a positive literal. Neighbours that share one above ALONE are negated together.
    """

    name: str
    arguments: tuple[int, ...]
    negation: int = 0

    def renamed(self, change: Callable[[int], int]) -> "Literal":
        arguments = tuple(change(each) if 0 <= each < ANY else each for each in self.arguments)
        return Literal(self.name, arguments, self.negation)

    def numbered(self, first: int) -> "Literal":
        """The literal with its new variables numbered from `first`."""
        if self.negation or ANY not in self.arguments:
            return self
        numbers = count(first)
        return Literal(self.name, tuple(next(numbers) if each == ANY else each for each in self.arguments))


Body = tuple[Literal, ...]


def column(variable: int) -> str:
    """The name that a variable has in a table of bindings."""
    return f"V{variable}"


def variables_of(body: Iterable[Literal]) -> list[int]:
    return list(dict.fromkeys(each for literal in body for each in literal.arguments if 0 <= each < ANY))


def joined(bodies: Iterable[Body], shared: int) -> Body:
    """The conjunction of bodies that have only their first `shared` variables in common."""
    literals: list[Literal] = []
    for body in bodies:
        own = [each for each in variables_of(body) if each >= shared]
        numbers = dict(zip(own, count(max([shared - 1, *variables_of(literals)]) + 1)))
        group = ALONE + 1 + len(literals)
        for literal in body:
            renamed = literal.renamed(lambda each: numbers.get(each, each))  # noqa: B023 (called at once)
            literals.append(renamed._replace(negation=group) if literal.negation > ALONE else renamed)
    return tuple(literals)


def parts_of(body: Body, shared: int) -> list[Body]:
    """The inverse of `joined`."""
    parts: list[set[int]] = []  # places in the body
    for at, literal in enumerate(body):
        own = {each for each in variables_of([literal]) if each >= shared}
        linked = [
            part
            for part in parts
            if any(
                own.intersection(body[each].arguments) or ALONE < literal.negation == body[each].negation
                for each in part
            )
        ]
        parts = [*(part for part in parts if part not in linked), {at}.union(*linked)]
    return [tuple(body[at] for at in sorted(part)) for part in parts]


def denied(body: Body) -> Body:
    """The claim that a body of positive literals has no solution."""
    return tuple(literal._replace(negation=ALONE + 1) for literal in body)


def shape(body: Body, shared: int) -> tuple[object, ...]:
    """A key that is the same however a body orders its literals and numbers its own variables."""
    roles: dict[int, int] = {}
    for name, arguments, negation in body:
        outline = tuple(min(each, shared) for each in arguments)
        for at, each in enumerate(arguments):
            roles[each] = roles.get(each, 0) + hash((name, at, negation, outline))
    return tuple(
        sorted(
            (name, negation, *(roles[each] if shared <= each < ANY else each for each in arguments))
            for name, arguments, negation in body
        )
    )


def term_of(argument: int, terms: Terms, names: Mapping[int, str] | None = None) -> Term:
    if argument < 0:
        return terms.decode(~argument)
    return Variable("_" if argument == ANY else names[argument] if names else column(argument))


def condition_of(body: Sequence[Literal], terms: Terms, names: Mapping[int, str] | None = None) -> Condition:
    """A body as the engine reads it. Its variables are called `names`, or else as their columns are."""
    conditions: list[Condition] = []
    for negation, literals in groupby(body, key=lambda literal: literal.negation):
        goals = [
            _goal(name, tuple(term_of(each, terms, names) for each in arguments))
            for name, arguments, _ in literals
        ]
        conditions += [Not(all_of(goals))] if negation > ALONE else map(Not, goals) if negation else goals
    return all_of(conditions)


def _goal(name: str, arguments: tuple[Term, ...]) -> Condition:
    if name == PARTS.name:
        name, arguments = "=", (arguments[0], ListTerm(arguments[1:2], arguments[2]))
    return read_body(Compound(name, arguments))
