"""Invents predicates: one for two relations of a kind, and one for a part that several clauses repeat."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from kbshell.engine.relations import Predicate
from kbshell.learning.ilp.clauses import Body, Literal, parts_of, shape, variables_of
from kbshell.learning.ilp.modes import Language
from kbshell.model import Conclusion, Relation, Rule, Variable

UNION_COST = 4  # literals, in its two clauses
_MOST_UNIONS = 6


class Union(NamedTuple):
    """A predicate that holds where either of two others does, such as `father_or_mother`."""

    first: Predicate
    second: Predicate

    @property
    def predicate(self) -> Predicate:
        return Predicate(f"{self.first.name}_or_{self.second.name}", self.first.arity)

    def rules(self) -> list[Rule]:
        arguments = tuple(Variable(chr(ord("A") + at)) for at in range(self.first.arity))
        head = Conclusion(Relation(self.predicate.name, arguments))
        return [Rule(Relation(each.name, arguments), (head,), prolog=True) for each in self]


def unions(language: Language, bodies: Sequence[Body], is_exact: bool) -> list[Union]:
    """Pairs of like relations that stand in different clauses or, if those make errors, any such pairs."""
    listings, types = language.inferred.listings, language.bias.types
    names = [{literal.name for literal in body} for body in bodies]

    def are_alike(first: Predicate, second: Predicate) -> bool:
        if first.arity != second.arity or types.get(first) != types.get(second):
            return False
        shared = (np.isin(ours, theirs).any() for ours in listings[first] for theirs in listings[second])
        return first.arity == 1 or first in types or any(shared)

    def take_turns(first: Predicate, second: Predicate) -> bool:
        return any(
            first.name in one and second.name in other
            for one, other in (*combinations(names, 2), *combinations(names[::-1], 2))
        )

    listed = sorted(each for each in language.predicates if each in listings and len(listings[each][0]) > 1)
    found = [Union(*pair) for pair in combinations(listed, 2) if are_alike(*pair)]
    likely = [each for each in found if take_turns(*each)]
    chosen = likely if is_exact or len(found) > _MOST_UNIONS else found
    return [each for each in chosen if each.predicate not in language.prover.database.predicates][
        :_MOST_UNIONS
    ]


def folded(
    bodies: Sequence[Body], arity: int, taken: set[str]
) -> tuple[list[Body], list[tuple[Literal, Body]]]:
    """The bodies with a call in place of each part whose repeats are worth a clause, and those clauses."""
    parts = [parts_of(body, arity) for body in bodies]
    uses = Counter(shape(part, arity) for own in parts for part in own)
    heads: dict[object, tuple[Literal, Body]] = {}

    def fold(part: Body) -> Iterator[Literal]:
        key, name = (
            shape(part, arity),
            "_".join(dict.fromkeys(each.name for each in part if each.name.isidentifier())),
        )
        saves = uses[key] * (len(part) - 1) > len(part) + 1
        if key not in heads and saves and name not in taken and not any(each.negation for each in part):
            taken.add(name)
            heads[key] = (
                Literal(name, tuple(sorted(each for each in variables_of(part) if each < arity))),
                part,
            )
        yield from [heads[key][0]] if key in heads else part

    rewritten = [tuple(literal for part in own for literal in fold(part)) for own in parts]
    return (rewritten if heads else list(bodies)), list(heads.values())
