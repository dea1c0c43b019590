"""Programs that call themselves, learned without examples of the calls in between.

Examples are ground, so a recursive clause is a step from one ground goal to others. Following a step from
every example gives a graph of goals. A base clause is then any body that holds at some goal within reach,
and a guard any body that holds on some of the edges: both are found as other bodies are, and all of them
are scored at once by passing their bits back along the edges.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.engine.relations import Bindings, Ids
from kbshell.learning.ilp.clauses import Body, column, joined
from kbshell.learning.ilp.frames import Frame
from kbshell.learning.ilp.goals import GoalGraph, explore, given, proves
from kbshell.learning.ilp.literals import Examiner
from kbshell.learning.ilp.modes import Slot
from kbshell.learning.ilp.pool import Pool
from kbshell.learning.ilp.sample import Covers, ExampleTable
from kbshell.learning.ilp.selection import EXACT, Hypothesis, Selection, cost_of_error
from kbshell.learning.ilp.spelling import surcharge
from kbshell.learning.ilp.steps import Step, is_allowed, lengths, steps

_EXAMPLES = 40  # of each class, to search on
_WIDTH = 8
_PARTS_TO_PAIR = 40
_BASES = 300  # that are considered at all
_BASES_TO_GUARD = 4
_STEPS_TO_PAIR = 8
_BREADTH = 0.1  # of base clauses that fit equally well, the one that holds of the fewest goals is meant
_VARIABLE = 0.02  # and of those, the one with the fewest variables
_NEARLY = 0.8  # of the positives; a program that covers so many has its bases chosen again under its guards
_LEAST_BASE = 2  # what a base clause costs


class Options(NamedTuple):
    """Short bodies over the variables of a table, with the rows in which each holds."""

    truths: Bools
    costs: Floats
    body: Callable[[int], Body]


class Recursion:
    """Tries steps from the shortest on, and pairs of them. `bound` is the length to beat."""

    def __init__(self, sample: ExampleTable, examiner: Examiner) -> None:
        self.whole = sample
        self.examiner = examiner
        self.language = examiner.language
        self.prover = examiner.prover
        self.bound = np.inf
        self.has_begun_long = False  # whether all the steps of one literal have been tried

    def programs(self) -> Iterator[Hypothesis | None]:
        """What each attempt gives. The caller decides how long to go on."""
        sizes = np.sum([lengths(ids, self.prover.terms) for ids in self.whole.table.columns.values()], axis=0)
        self.sample = self._simplest(sizes)
        self.longest = 3 if sizes.any() else 2  # of a part; it takes a literal more to get into a list
        self.error_cost = 2 * cost_of_error(self.sample)
        ending: list[Step] = []
        pairs: list[tuple[Step, Step]] = []
        for step in steps(self.sample, self.language):
            if step is None:
                yield None
                continue
            if step.cost + _LEAST_BASE >= self.bound:
                break
            self.has_begun_long = len(step.body) > 1
            if graph := explore([step], self.sample.table, self.prover):
                yield self._program([step], graph)
                if len(ending) < _STEPS_TO_PAIR and self.language.bias.max_clauses > 2:
                    pairs += [(other, step) for other in ending]
                    ending.append(step)
            if self.has_begun_long:
                yield from self._paired(pairs)
        yield from self._paired(pairs)

    def _paired(self, pairs: list[tuple[Step, Step]]) -> Iterator[Hypothesis | None]:
        while pairs:
            pair = pairs.pop(0)
            if pair[0].cost + pair[1].cost + _LEAST_BASE < self.bound:
                graph = explore(pair, self.sample.table, self.prover)
                yield graph and self._program(pair, graph)

    def _simplest(self, sizes: Ids) -> ExampleTable:
        """Of each class the examples with the shortest lists, or else some from all over."""
        whole = self.whole
        order = np.lexsort((np.random.default_rng(0).random(len(whole)), sizes))
        classes = (order[whole.labels[order] == label][:_EXAMPLES] for label in (True, False))
        return whole.take(np.sort(np.concatenate(list(classes))))

    def _options(self, table: Bindings, like: Sequence[Slot], worth: Callable[[Bools], Bools]) -> Options:
        """Parts, and pairs of the cheapest of those that are `worth` it."""
        rows = ExampleTable(table, table.size)
        slots = [
            self.language.slot(table[column(at)], each.type, each.depth)._replace(
                is_category=each.is_category
            )
            for at, each in enumerate(like)
        ]
        pool = Pool(Frame.of(self.examiner, rows, slots))
        pool.grow([rows.positive], _WIDTH, self.longest)
        parts = pool.parts()
        if not len(parts.costs):
            return Options(np.zeros((0, table.size), bool), parts.costs, parts.body)
        paired = np.flatnonzero(worth(rows.members(parts.covers)))[:_PARTS_TO_PAIR].tolist()
        firsts, seconds = (
            np.array([*zip(*[range(len(parts.costs))] * 2), *combinations(paired, 2)], int).reshape(-1, 2).T
        )
        covers = parts.covers[:, firsts] & parts.covers[:, seconds]
        each = parts.costs + _VARIABLE * parts.variables
        costs = each[firsts] + each[seconds] * (firsts != seconds)
        kept = np.flatnonzero(covers.any(axis=0))
        self.prover.spend(len(kept) * table.size // 10)

        def body(at: int) -> Body:
            return joined(map(parts.body, sorted({firsts[kept[at]], seconds[kept[at]]})), len(slots))

        return Options(rows.members(covers[:, kept]), costs[kept], body)

    def _program(self, chosen: Sequence[Step], graph: GoalGraph) -> Hypothesis | None:
        """The best base clauses as the steps stand, or one that proves too much and guards that curb it."""
        sample = self.sample
        if not all(len(each.sources) for each in graph.edges):
            return None
        known = given(graph.goals, self.language)
        bases = self._options(
            graph.goals, self.language.head, lambda truths: self._keeps(graph.entailed(truths))
        )
        if not len(bases.costs) and not known.any():
            return None
        covers = sample.cover(graph.entailed(bases.truths | known))
        positives, negatives = sample.counts(covers)
        costs = np.full(len(positives), EXACT)
        plain = 1 + bases.costs + _BREADTH * bases.truths.mean(axis=1)
        for at in np.argsort(plain - self.error_cost * (positives - negatives / 2), kind="stable")[:_BASES]:
            costs[at] = min(EXACT, plain[at] + surcharge(bases.body(at), self.language, is_base=True))
        most = self.language.bias.max_clauses - len(chosen)
        choices = [Selection(covers, costs, sample, self.error_cost, most).best()]
        ranked = np.lexsort((bases.truths.sum(axis=1), costs - self.error_cost * positives))[:_BASES_TO_GUARD]
        choices += [
            [at] for at in ranked.tolist() if costs[at] < EXACT and 2 * positives[at] > sample.positives
        ]

        @cache
        def guards(at: int) -> Options:
            return self._options(
                graph.edges[at].table, chosen[at].slots, lambda truths: truths.mean(axis=1) > 0.1
            )

        best, length = None, 2 * self.bound
        for some in [[], *choices] if known.any() else list(filter(None, choices)):
            if costs[some].sum() + sum(each.cost for each in chosen) >= min(length, self.bound):
                continue
            guarded, passable, cover = self._guarded(
                chosen, graph, np.atleast_2d(bases.truths[some].any(axis=0) | known), guards
            )
            right, wrong = sample.counts(cover)
            if not wrong and _NEARLY * sample.positives <= right < sample.positives:
                curbed = sample.cover(graph.entailed(bases.truths | known, passable))
                if better := Selection(curbed, costs, sample, self.error_cost, most).best(some):
                    some, cover = better, np.bitwise_or.reduce(curbed[:, better], axis=1)
            errors = sample.errors(cover)
            cost = float(costs[some].sum() + sum(each.cost for each in guarded))
            if cost + self.error_cost * errors < length:
                best, length = (cost, tuple(map(bases.body, some)), guarded), cost + self.error_cost * errors
        return best and self._checked(*best)

    def _keeps(self, entailed: Bools) -> Bools:
        return 4 * entailed[:, : self.sample.positives].sum(axis=1) >= self.sample.positives  # type: ignore[no-any-return]

    def _guarded(
        self, chosen: Sequence[Step], graph: GoalGraph, base: Bools, guards: Callable[[int], Options]
    ) -> tuple[list[Step], list[Bools], Covers]:
        """Each step with the guard that serves best, if any does, the edges left open, and the cover."""
        sample, passable, result = self.sample, graph.unguarded(), list(chosen)
        cover = sample.cover(graph.entailed(base)[0])
        for at, step in enumerate(chosen):
            if not sample.counts(cover)[1]:
                break
            options = guards(at)
            truths, costs = np.vstack([passable[at], options.truths]), np.append(0, options.costs)
            covers = sample.cover(graph.entailed(base, [*passable[:at], truths, *passable[at + 1 :]]))
            positives, negatives = sample.counts(covers)
            gains = sample.weights[0] * positives - sample.weights[1] * negatives
            for each in np.argsort(costs - self.error_cost * gains, kind="stable").tolist():
                body = step.body + options.body(each - 1) if each else step.body
                result[at] = step._replace(body=body, cost=step.cost + costs[each])
                if is_allowed(result[at], self.language):
                    passable[at], cover = truths[each][None], covers[:, each]
                    break
        return result, passable, cover

    def _checked(self, cost: float, bases: tuple[Body, ...], chosen: list[Step]) -> Hypothesis:
        """The program with its errors on all the examples, and not only those that it was found on."""
        bodies = (*bases, *(each.clause(self.language) for each in chosen))
        proved, loops = proves(bodies, self.whole.table, self.language)
        cover = self.whole.cover(proved)
        return Hypothesis(bodies, (cover,), cost, self.whole.errors(cover), loops)
