"""Tries the target as the transitive closure of some relations, as `ancestor` is of `father` and `mother`."""

import math
from collections.abc import Iterator
from itertools import combinations

from kbshell.learning.ilp.clauses import Body, Literal
from kbshell.learning.ilp.goals import proves, transitivity
from kbshell.learning.ilp.modes import Language
from kbshell.learning.ilp.sample import ExampleTable
from kbshell.learning.ilp.selection import Hypothesis, union
from kbshell.learning.ilp.spelling import callable_order

_MOST_RELATIONS = 6  # that are considered
_MOST_BASES = 3
_NATS_A_LITERAL = 3.0


def closures(sample: ExampleTable, language: Language) -> Iterator[Hypothesis]:
    """Those that cover all the positives, from the shortest on."""
    bias, head = language.bias, language.head
    if not bias.recursion or len(head) != 2 or bias.max_variables < 3 or bias.max_body < 2:
        return
    links, positives = list(_links(language))[:_MOST_RELATIONS], sample.table.take(sample.labels.nonzero()[0])
    for count in range(1, int(min(_MOST_BASES, bias.max_clauses - 1)) + 1):
        for bases in combinations(links, count):
            bodies = (*bases, transitivity(language))
            if proves(bodies, positives, language)[0].all():
                cover = sample.cover(proves(bodies, sample.table, language)[0])
                yield Hypothesis(bodies, (cover,), 2 * count + 3, sample.errors(cover), loops=True)


def _links(language: Language) -> Iterator[Body]:
    """The listed relations between things like both of the head's arguments, read either way."""
    for predicate in language.inferred.listings:
        places = {(predicate, 0), (predicate, 1)}
        if predicate.arity == 2 and all(places & slot.akin for slot in language.head):
            bodies = ((Literal(predicate.name, order),) for order in ((0, 1), (1, 0)))
            yield from (body for body in bodies if callable_order(body, language))


def length_from_positives(theory: Hypothesis, sample: ExampleTable) -> float:
    """Its literals, and the nats to pick each positive from all that it covers (Muggleton, 1996)."""
    covered = int(sum(sample.counts(union(theory.covers, sample))))
    return _NATS_A_LITERAL * theory.cost + sample.positives * math.log(covered)
