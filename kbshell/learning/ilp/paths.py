"""Relational pathfinding: the shortest chain of literals from one argument of an example to another.

A chain says nothing until its last literal, so a search that is led by gain passes a long one by.
"""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from kbshell.engine.relations import Bindings
from kbshell.learning.ilp.bias import INPUT, OUTPUT
from kbshell.learning.ilp.clauses import Body, Literal, column
from kbshell.learning.ilp.modes import Language

_MOST_VALUES = 2_000  # that one path may pass on its way

Link = tuple[str, bool]  # a predicate, and whether it is followed from its first argument to its second


def paths(example: list[int], language: Language) -> Iterator[Body]:
    """For each pair of the head's arguments, a body that links the example's values there."""
    links = [
        (mode.predicate.name, mode.signs[0] == INPUT)
        for mode in language.modes
        if sorted(mode.signs) == sorted(INPUT + OUTPUT)
    ]
    arity, bias = len(example), language.bias
    longest = int(min(bias.max_body, bias.max_variables - arity + 1, bias.max_depth + 1))
    for start, end in permutations(range(arity), 2) if links else ():
        if chain := _shortest(example[start], example[end], links, longest, language):
            stops = [start, *range(arity, arity + len(chain) - 1), end]
            yield tuple(_literal(link, *pair) for link, *pair in zip(chain, stops, stops[1:]))


def _literal(link: Link, before: int, after: int) -> Literal:
    name, is_forward = link
    return Literal(name, (before, after) if is_forward else (after, before))


def _shortest(start: int, end: int, links: list[Link], longest: int, language: Language) -> list[Link]:
    chains: dict[int, list[Link]] = {start: []}
    frontier = [start]
    for _ in range(longest):
        table, origins, frontier = Bindings({column(0): np.array(frontier)}), frontier, []
        for link in links:
            rows, reached = language.prover.extend(table, [_literal(link, 0, 1)]) or (np.zeros(0, int), None)
            for row, value in zip(rows.tolist(), reached[column(1)].tolist() if reached else ()):
                if value not in chains:
                    chains[value] = [*chains[origins[row]], link]
                    frontier.append(value)
        if end in chains or not frontier or len(chains) > _MOST_VALUES:
            break
    return chains.get(end, [])
