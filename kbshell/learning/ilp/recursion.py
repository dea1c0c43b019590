"""Programs that call themselves, learned without examples of the calls in between.

Examples are ground, so a recursive clause is a step from one ground goal to others. Following a step from
every example gives a graph of goals. A base clause is then any body that holds at some goal within reach,
and a guard any body that holds on some of the edges: both are found as other bodies are, and all of them
are scored at once by passing their bits back along the edges.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools
from kbshell.engine.relations import Bindings, Ids
from kbshell.engine.relations.tuples import Tuples
from kbshell.learning.ilp.clauses import Body, Literal, column, shape, variables_of
from kbshell.learning.ilp.frames import Frame, widened
from kbshell.learning.ilp.literals import Examiner, literal_of, placings
from kbshell.learning.ilp.modes import Language, Slot
from kbshell.learning.ilp.pool import Parts, Pool
from kbshell.learning.ilp.prover import Prover
from kbshell.learning.ilp.sample import Sample
from kbshell.learning.ilp.selection import Hypothesis, Selection, price_of_error
from kbshell.learning.ilp.spelling import callable_order

_EXAMPLES = 60  # of each class, to search on
_GOALS = 300  # for each example
_DEPTH = 250
_LONGEST = 3  # literals of a base clause or a guard
_WIDTH = 24
_BASES_TO_GUARD = 4
_STEPS_TO_PAIR = 12


class Step(NamedTuple):
    """A body, the arguments of the call that follows it, and its variables."""

    body: Body
    call: tuple[int, ...]
    slots: list[Slot]
    cost: float


class Edges(NamedTuple):
    """The uses of one step: the goal that each leaves and reaches, and its bindings."""

    sources: Ids
    targets: Ids
    table: Bindings


class Graph(NamedTuple):
    goals: Bindings
    starts: Ids  # the goal of each example
    edges: list[Edges]

    def entailed(self, bases: Bools, guards: Sequence[Bools]) -> Bools:
        """The examples proved by each of several programs, which are rows of goals and of each step's edges."""
        count = max(len(each) for each in (bases, *guards))

        def bits(truths: Bools) -> Ids:
            return np.packbits(np.broadcast_to(truths.T, (truths.shape[1], count)), axis=1)

        sources, targets = self._pairs()
        order = np.argsort(sources, kind="stable")
        proved, open_, targets = bits(bases), np.concatenate(list(map(bits, guards)))[order], targets[order]
        callers, starts = np.unique(sources[order], return_index=True)
        while len(callers):
            new = np.bitwise_or.reduceat(proved.take(targets, axis=0) & open_, starts) & ~proved[callers]
            if not new.any():
                break
            proved[callers] |= new
        return np.unpackbits(proved[self.starts], axis=1, count=count).T.view(bool)

    def loops(self) -> bool:
        """Whether edges are left once those into dead ends have been taken away, again and again."""
        sources, targets = self._pairs()
        while not (alive := np.isin(targets, sources)).all():
            sources, targets = sources[alive], targets[alive]
        return bool(len(sources))

    def _pairs(self) -> tuple[Ids, Ids]:
        sources, targets, _ = zip(*self.edges)
        return np.concatenate(sources), np.concatenate(targets)

    def unguarded(self) -> list[Bools]:
        return [np.ones((1, len(each.sources)), bool) for each in self.edges]


def explore(steps: Sequence[Step], examples: Bindings, prover: Prover) -> Graph | None:
    """The goals that steps lead to. None if they go on and on."""
    names, goals = list(examples.columns), Tuples(len(examples.columns), prover.terms.entries)
    goals.add(list(examples.columns.values()), examples.size)
    found: list[list[Edges]] = [[] for _ in steps]
    done = 0
    for _ in range(_DEPTH):
        rows, done = np.arange(done, goals.size), goals.size
        frontier = Bindings(dict(zip(names, goals.take(rows))))
        for step, edges in zip(steps, found):
            joined = prover.extend(frontier, step.body)
            if (
                not joined
                or len(joined[0]) + goals.size > _GOALS * examples.size
                or prover.monitor.should_stop()
            ):
                return None
            called = [joined[1][column(each)] for each in step.call]
            goals.add(called, len(joined[0]))
            edges.append(Edges(rows.take(joined[0]), goals.find(called, len(joined[0])), joined[1]))
            prover.spend(0, steps=2 * len(step.body))
        if goals.size == done:
            table = Bindings(dict(zip(names, goals.take(goals.rows()))))
            starts = goals.find(list(examples.columns.values()), examples.size)
            return Graph(table, starts, list(map(_merged, found)))
    return None


def _merged(parts: list[Edges]) -> Edges:
    sources, targets, tables = zip(*parts)
    return Edges(
        np.concatenate(sources), np.concatenate(targets), Bindings.joined(tables, list(tables[0].columns))
    )


class Recursion:
    """Tries steps from the shortest on, and then pairs of them. `bound` is the length to beat."""

    def __init__(self, sample: Sample, examiner: Examiner) -> None:
        self.whole = sample
        self.sample = sample.take(
            np.concatenate([_spread(0, sample.positives), _spread(sample.positives, len(sample))])
        )
        self.examiner = examiner
        self.language = examiner.language
        self.prover = examiner.prover
        self.bound = np.inf

    def programs(self) -> Iterator[Hypothesis | None]:
        """What each attempt gives. The caller decides how long to go on."""
        ending = []
        for step in _steps(self.sample, self.language):
            if step.cost + 1.5 >= self.bound:
                return
            if graph := explore([step], self.sample.table, self.prover):
                ending.append(step)
            yield graph and self._program([step], graph)
        pairs = combinations(ending[:_STEPS_TO_PAIR], 2) if self.language.bias.max_clauses > 2 else ()
        for pair in sorted(pairs, key=lambda pair: pair[0].cost + pair[1].cost):
            if pair[0].cost + pair[1].cost + 1.5 < self.bound:
                graph = explore(pair, self.sample.table, self.prover)
                yield graph and self._program(pair, graph)

    def _small_bodies(self, table: Bindings, types: Sequence[Slot]) -> tuple[Parts, Bools]:
        """Short bodies over the variables of a table, and the rows in which each holds."""
        rows = Sample(table, table.size)
        slots = [
            self.language.slot(table[column(at)], each.type, each.depth)._replace(
                is_category=each.is_category
            )
            for at, each in enumerate(types)
        ]
        pool = Pool(Frame.of(self.examiner, rows, slots), whole=True)
        pool.grow([rows.positive], _WIDTH, _LONGEST)
        parts = pool.parts()
        return parts, rows.members(parts.covers)

    def _program(self, steps: Sequence[Step], graph: Graph) -> Hypothesis | None:
        sample, price = self.sample, 4 * price_of_error(self.sample)
        bases, truths = self._small_bodies(graph.goals, self.language.head)
        if not len(truths) or not all(len(each.sources) for each in graph.edges):
            return None
        covers, costs = sample.cover(graph.entailed(truths, graph.unguarded())), bases.costs + 1
        most = self.language.bias.max_clauses - len(steps)
        choices = [Selection(covers, costs, sample, price, most).best()]
        if sample.errors(np.bitwise_or.reduce(covers[:, choices[0]], axis=1)):
            positives, negatives = sample.counts(covers)
            ranked = np.lexsort((truths.sum(axis=1), costs, negatives, -positives))
            choices += [
                [at] for at in ranked[:_BASES_TO_GUARD].tolist() if 2 * positives[at] > sample.positives
            ]
        guards: dict[int, tuple[Parts, Bools]] = {}
        found = []
        for chosen in filter(None, choices):
            guarded = self._guarded(steps, graph, truths[chosen].any(axis=0)[None], guards)
            if guarded is not None:
                cost = costs[chosen].sum() + sum(each.cost for each in guarded[0])
                found.append((cost + price * guarded[1], cost, tuple(map(bases.body, chosen)), guarded[0]))
        return self._checked(*min(found, key=lambda each: each[0])[1:]) if found else None

    def _guarded(
        self, steps: Sequence[Step], graph: Graph, base: Bools, guards: dict[int, tuple[Parts, Bools]]
    ) -> tuple[list[Step], float] | None:
        """Each step in turn with the guard that serves best, and the errors that remain."""
        sample, price, open_, result = self.sample, 4 * price_of_error(self.sample), graph.unguarded(), []
        cover = sample.cover(graph.entailed(base, open_)[0])
        for at, step in enumerate(steps):
            options = [(price * sample.errors(cover), -1, cover)]
            if sample.counts(cover)[1] or not self._is_allowed(step):
                if at not in guards:
                    guards[at] = self._small_bodies(graph.edges[at].table, step.slots)
                parts, truths = guards[at]
                covers = (
                    sample.cover(graph.entailed(base, [*open_[:at], truths, *open_[at + 1 :]]))
                    if len(truths)
                    else None
                )
                for each in range(len(truths)):
                    options.append(
                        (parts.costs[each] + price * sample.errors(covers[:, each]), each, covers[:, each])
                    )
            for _, each, cover in sorted(options, key=lambda option: option[:2]):
                guarded = (
                    step
                    if each < 0
                    else step._replace(body=step.body + parts.body(each), cost=step.cost + parts.costs[each])
                )
                if self._is_allowed(guarded):
                    open_[at] = open_[at] if each < 0 else truths[each][None]
                    result.append(guarded)
                    break
            else:
                return None
        return result, sample.errors(cover)

    def _body(self, step: Step) -> Body:
        return *step.body, Literal(self.language.target.name, step.call)

    def _is_allowed(self, step: Step) -> bool:
        bias, body = self.language.bias, self._body(step)
        variables = {*range(self.sample.arity), *variables_of(body)}
        fits = len(body) <= bias.max_body and len(variables) <= bias.max_variables
        return fits and callable_order(body, self.language) is not None

    def _checked(self, cost: float, bases: tuple[Body, ...], steps: list[Step]) -> Hypothesis | None:
        """The program with its errors on all the examples, and not only those that it was found on."""
        graph = explore(steps, self.whole.table, self.prover)
        if not graph:
            return None
        base = np.any([self.prover.holds(graph.goals, each) for each in bases], axis=0)
        cover = self.whole.cover(graph.entailed(base[None], graph.unguarded())[0])
        return Hypothesis(
            (*bases, *map(self._body, steps)), (cover,), cost, self.whole.errors(cover), graph.loops()
        )


def _spread(start: int, end: int) -> Ids:
    return np.linspace(start, end - 1, min(_EXAMPLES, end - start)).round().astype(int)


def _steps(sample: Sample, language: Language) -> Iterator[Step]:
    """Bodies that make new arguments for the call from the head's, the shortest first."""
    modes, arity = language.undirected(), sample.arity
    examples = np.arange(sample.positives)
    level = [((), sample.table.take(examples), language.head, examples)]
    seen: set[object] = set()
    for _ in range(max(2, min(arity, 3))):
        level, earlier = [], level
        for (body, table, slots, examples), mode in product(earlier, modes):
            for way in placings(mode, slots, 0, language):
                literal = literal_of(mode, way)
                longer = (*body, literal.numbered(len(slots)))
                if (key := shape(longer, arity)) in seen or language.prover.monitor.should_stop():
                    continue
                seen.add(key)
                found = widened(table, slots, literal, mode, language)
                if found and 4 * len(set(examples.take(found[0]).tolist())) >= sample.positives:
                    level.append((longer, found[1], found[2], examples.take(found[0])))
                    yield from (
                        Step(longer, call, found[2], len(longer) + 2)
                        for call in _calls(longer, found[2], arity, language)
                    )


def _calls(body: Body, slots: list[Slot], arity: int, language: Language) -> Iterator[tuple[int, ...]]:
    """Each argument stays, or gives way to a variable like it that comes from it. No literal is idle."""
    origins = {each: {each} for each in range(arity)}
    made = []
    for literal in body:
        used = variables_of([literal])
        made.append({each for each in used if each not in origins})
        sources = set().union(*(origins.get(each, ()) for each in used))
        origins |= {each: sources | {each} for each in made[-1]}
    choices = [
        [each for each in origins if at in origins[each] and language.could_be(slots[each], slots[at])]
        for at in range(arity)
    ]
    for call in product(*choices):
        needed = set().union(*(origins[each] for each in call))
        if len(set(call)) == arity and all(each & needed for each in made):
            yield call
