"""Spares a linear recursion the rounds that take one step each, as along a chain.

A round costs the same however few rows it adds. In `path(X, Z) :- path(X, Y), edge(Y, Z)`, the step from Y
to Z does not depend on X. So the joins list all steps at once, and what the newest rows reach through them
is added in one go. The rounds then go on as ever, and usually find nothing new.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbshell.engine.relations.bindings import Bindings
from kbshell.engine.relations.derivation import Derivation
from kbshell.engine.relations.join import JoinContext, JoinPlan
from kbshell.engine.relations.literals import Body, Call, Literal, Lookup, variables, walk
from kbshell.engine.relations.planning import order
from kbshell.engine.relations.program import Program
from kbshell.engine.relations.store import Positions
from kbshell.engine.relations.tuples import MISSING, distinct

FEW_ROWS = 16  # a round that adds no more is mostly overhead
FIRST_TRY = 32  # such rounds in a row
_STEPS_PER_ROUND = 1000  # as many steps can be listed in the time of a round


class LinearRecursion(NamedTuple):
    """A rule that changes the arguments at `moving` by a `step`, and hands the others on."""

    moving: Positions
    before: Sequence[str]
    after: Sequence[str]
    step: Body


def take_shortcut(
    derivation: Derivation, start: int, rounds: int, program: Program, context: JoinContext
) -> bool:
    """Add all that follows by a derivation from the rows that it added from `start` on, if that is cheap."""
    recursion = _linear(derivation, program)
    steps = recursion and _steps(recursion, _STEPS_PER_ROUND * rounds, context)
    if not recursion or not steps:
        return False
    store, moving = derivation.store, recursion.moving
    newest, count = store.between(start)
    ends = [[steps[name] for name in names] for names in (recursion.before, recursion.after)]
    starts = [newest[at] for at in moving]
    nodes = distinct([np.concatenate(parts) for parts in zip(*ends, starts)], 2 * steps.size + count)
    sources, targets = (nodes.find(each, steps.size) for each in ends)
    by_source = np.argsort(sources, kind="stable")
    offsets = np.searchsorted(sources[by_source], np.arange(nodes.size + 1)).tolist()
    successors = targets[by_source].tolist()
    for row, node in enumerate(nodes.find(starts, count).tolist()):
        everywhere = [
            nodes.columns[moving.index(at)][: nodes.size] if at in moving else column[row].repeat(nodes.size)
            for at, column in enumerate(newest)
        ]
        known = (store.find(everywhere, nodes.size) != MISSING).tolist()
        reached = np.array(_reached(node, offsets, successors, known), int)
        context.budget.store(store.add([column.take(reached) for column in everywhere], len(reached)))
    return True


def _linear(derivation: Derivation, program: Program) -> LinearRecursion | None:
    head = derivation.arguments
    calls = [each for each in derivation.body if isinstance(each, Lookup) and each.store is derivation.store]
    if len(calls) != 1:
        return None
    moving = tuple(at for at, each in enumerate(head) if each != calls[0].arguments[at])
    before, after = (variables(each[at] for at in moving) for each in (calls[0].arguments, head))
    kept = set(variables(each for at, each in enumerate(head) if at not in moving))
    # A test of the kept arguments alone has held for the newest rows, so it holds for all that they reach.
    step = tuple(
        each
        for each in derivation.body
        if each is not calls[0] and not kept.issuperset(variables(each.arguments))
    )
    ordering = order(step, (), program)
    fits = (
        0 < len(moving) == len(before) == len(after)
        and not ordering.stuck
        and ordering.bound.issuperset((*before, *after))
        and ordering.bound.isdisjoint(kept)
        and all(_is_cheap(each, program) for each, _ in walk(step))
    )
    return LinearRecursion(moving, before, after, step) if fits else None


def _is_cheap(literal: Literal, program: Program) -> bool:
    """Whether it can be solved for all values, not only for those that the recursion would come to."""
    if isinstance(literal, Call) and (group := program.strata.group_of.get(literal.predicate)):
        return not program.strata.is_recursive(group) and not program.needs_guards(literal)
    return literal.seen is None if isinstance(literal, Lookup) else not program.needs_guards(literal)


def _steps(recursion: LinearRecursion, most: int, context: JoinContext) -> Bindings | None:
    names, found = variables((*recursion.before, *recursion.after)), []
    for table in JoinPlan.of(recursion.step, [], names, context).run([Bindings()]):
        found.append(table)
        if (most := most - table.size) < 0:
            return None
    return Bindings.joined(found, names)


def _reached(start: int, offsets: list[int], successors: list[int], known: list[bool]) -> list[int]:
    """The nodes that are not yet known, breadth first."""
    queue = [start]
    for node in queue:
        for following in successors[offsets[node] : offsets[node + 1]]:
            if not known[following]:
                known[following] = True
                queue.append(following)
    return queue[1:]
