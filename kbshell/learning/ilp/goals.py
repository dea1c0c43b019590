"""The graph of goals that a recursion passes through, on which many programs are tried at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools
from kbshell.engine.relations import Bindings, Ids
from kbshell.engine.relations.tuples import Tuples
from kbshell.learning.ilp.clauses import Body, Literal, column
from kbshell.learning.ilp.modes import Language
from kbshell.learning.ilp.prover import Prover
from kbshell.learning.ilp.sample import Covers, packed
from kbshell.learning.ilp.steps import Step

_GOALS = 300  # for each example
_DEPTH = 250


class Edges(NamedTuple):
    """The uses of one step: the goal that each leaves and reaches, and its bindings."""

    sources: Ids
    targets: Ids
    table: Bindings


class GoalGraph(NamedTuple):
    goals: Bindings
    starts: Ids  # the goal of each example
    edges: list[Edges]

    def entailed(self, bases: Bools, guards: Sequence[Bools] | None = None) -> Bools:
        """The examples that each of several programs proves.

        A program is a row of the goals that are base cases and, for each step, of the edges that are open.
        A single row serves all the programs.
        """
        guards = guards or self.unguarded()
        count = max(len(each) for each in (bases, *guards))

        def bits(truths: Bools) -> Covers:
            spread = np.zeros((truths.shape[1], count + -count % 64), bool)
            spread[:, :count] = truths.T
            return packed(spread)

        sources, targets = self._pairs()
        order = np.argsort(sources, kind="stable")
        proved, passable, targets = (
            bits(bases),
            np.concatenate(list(map(bits, guards)))[order],
            targets[order],
        )
        callers, starts = np.unique(sources[order], return_index=True)
        while len(callers):
            new = np.bitwise_or.reduceat(proved.take(targets, axis=0) & passable, starts) & ~proved[callers]
            if not new.any():
                break
            proved[callers] |= new
        octets = proved[self.starts].view(np.uint8)
        return np.unpackbits(octets, axis=1, count=count, bitorder="little").T.view(bool)

    def unguarded(self) -> list[Bools]:
        return [np.ones((1, len(each.sources)), bool) for each in self.edges]

    def loops(self) -> bool:
        """Whether edges are left once those into dead ends have been taken away, again and again."""
        sources, targets = self._pairs()
        while not (alive := np.isin(targets, sources)).all():
            sources, targets = sources[alive], targets[alive]
        return bool(len(sources))

    def _pairs(self) -> tuple[Ids, Ids]:
        sources, targets, _ = zip(*self.edges)
        return np.concatenate(sources), np.concatenate(targets)


def explore(steps: Sequence[Step], examples: Bindings, prover: Prover) -> GoalGraph | None:
    """The goals that steps lead to from some examples. None if they go on and on."""
    names, goals = list(examples.columns), Tuples(len(examples.columns), prover.terms.entries)
    goals.add(list(examples.columns.values()), examples.size)
    found: list[list[Edges]] = [[] for _ in steps]
    done = 0
    for _ in range(_DEPTH):
        rows, done = np.arange(done, goals.size), goals.size
        frontier = Bindings(dict(zip(names, goals.take(rows))))
        for step, edges in zip(steps, found):
            joined = None if prover.monitor.should_stop() else prover.extend(frontier, step.body)
            if not joined or joined[1].size + goals.size > _GOALS * examples.size:
                return None
            origins, table = joined
            called = [table[column(each)] for each in step.call]
            goals.add(called, table.size)
            edges.append(Edges(rows.take(origins), goals.find(called, table.size), table))
        if goals.size == done:
            starts = goals.find(list(examples.columns.values()), examples.size)
            return GoalGraph(
                Bindings(dict(zip(names, goals.take(goals.rows())))), starts, list(map(_merged, found))
            )
    return None


def proves(bodies: Sequence[Body], examples: Bindings, language: Language) -> tuple[Bools, bool]:
    """The examples that some clauses prove, and whether a recursion among them comes back to a goal."""
    if transitivity(language) in bodies:
        return proves(_linear(bodies[:-1], language), examples, language)[0], True
    recursive = list(filter(language.is_recursive, bodies))
    steps = [Step(body[:-1], body[-1].arguments, [], 0) for body in recursive]
    graph = explore(steps, examples, language.prover) if steps else None
    goals = graph.goals if graph else examples
    base = given(goals, language)
    for body in bodies:
        base |= body not in recursive and language.prover.holds(goals, body)
    return (graph.entailed(base[None])[0], graph.loops()) if graph else (base, False)


def transitivity(language: Language) -> Body:
    return Literal(language.target.name, (0, 2)), Literal(language.target.name, (2, 1))


def _linear(bases: Sequence[Body], language: Language) -> list[Body]:
    """The transitive closure of some single literals, by clauses with one call each."""
    call = transitivity(language)[1]
    return [*bases, *((literal.renamed(lambda each: 2 * each), call) for (literal,) in bases)]


def given(goals: Bindings, language: Language) -> Bools:
    """The goals that the background proves by clauses of its own for the target, such as a base case."""
    target, prover = language.target, language.prover
    if target not in prover.database.predicates:
        return np.zeros(goals.size, bool)
    return prover.holds(goals, [Literal(target.name, tuple(range(target.arity)))])


def _merged(parts: list[Edges]) -> Edges:
    sources, targets, tables = zip(*parts)
    table = Bindings.joined(tables, list(tables[0].columns))
    return Edges(np.concatenate(sources), np.concatenate(targets), table)
