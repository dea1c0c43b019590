"""Joins parts into clauses, and clauses into a theory."""

import numpy as np

from kbshell.learning.ilp.beam import Beam, is_allowed
from kbshell.learning.ilp.clauses import ALONE, Body, joined, parts_of, variables_of
from kbshell.learning.ilp.modes import Language
from kbshell.learning.ilp.pool import Parts
from kbshell.learning.ilp.sample import Covers, ExampleTable
from kbshell.learning.ilp.selection import EXACT, Hypothesis, Selection, cost_of_error, union
from kbshell.learning.ilp.spelling import surcharge
from kbshell.learning.ilp.thresholds import tuned

_MOST_CONTEXTS = 8
_WIDEST = 12


class Covering:
    """Keeps the candidate clauses from round to round, and two theories: one exact, one that allows errors.

    A context is the examples that a clause is wanted for: the positives still to cover, and the negatives.
    """

    def __init__(self, sample: ExampleTable, language: Language, support: int) -> None:
        self.sample = sample
        self.language = language
        self.support = support
        self.bodies: list[Body] = []
        self.covers: list[Covers] = []
        self.costs: list[float] = []
        self._numbers: dict[bytes, int] = {}
        self._width = 0
        self._exact: list[int] = []
        self._tolerant: list[int] = []
        self._leads: dict[bytes, list[Covers]] = {}  # by context, the best conjunctions that are still impure
        self._parts: dict[Body, Covers] = {}
        self._pruned: set[Body] = set()
        self._tuned: set[tuple[int, bytes]] = set()

    def best(self, parts: Parts, width: int) -> Hypothesis:
        sample, error_cost = self.sample, cost_of_error(self.sample)
        allowance = self.tolerant(parts, width).length(sample)
        self._exact = self._theory(parts, EXACT, 1.5 * allowance, self._exact)
        if not self.language.prover.monitor.should_stop():
            self._tolerant = self._select(error_cost, self._tolerant, self._exact)
        return min(map(self._hypothesis, (self._exact, self._tolerant)), key=lambda each: each.length(sample))

    def tolerant(self, parts: Parts, width: int) -> Hypothesis:
        """The theory that takes errors for noise."""
        self._width = min(2 + width, _WIDEST)
        self._leads.clear()
        self._tolerant = self._theory(parts, cost_of_error(self.sample), np.inf, self._tolerant)
        return self._hypothesis(self._tolerant)

    def contexts(self, hypothesis: Hypothesis) -> list[Covers]:
        """Where better parts would help: on what the larger clauses leave, and within leads."""
        sample, covers = self.sample, hypothesis.covers
        left = [
            ~union(covers[:end], sample) & sample.positive | sample.negative for end in range(len(covers) + 1)
        ]
        left = [each for each in (left[-1], *left[:-1]) if sample.counts(each)[0] >= self.support]
        leads = [lead for each in left for lead in self._leads.get(each.tobytes(), [])[:2]]
        found = {each.tobytes(): each for each in (*left[: _MOST_CONTEXTS - 3], *leads)}
        return list(found.values())[:_MOST_CONTEXTS] or [sample.positive | sample.negative]

    def used(self, hypothesis: Hypothesis) -> list[Covers]:
        """The covers of the parts of those clauses that take in negatives."""
        pairs = zip(hypothesis.bodies, hypothesis.covers)
        impure = (body for body, cover in pairs if self.sample.counts(cover)[1])
        return [self._cover(part) for body in impure for part in parts_of(body, self.sample.arity)]

    def offer(self, body: Body) -> None:
        """Take a clause that was found in another way among the candidates."""
        self._add(body, self._cover(body), 1 + len(body) + surcharge(body, self.language))

    def _cover(self, part: Body) -> Covers:
        if part not in self._parts:
            self._parts[part] = self.sample.cover(self.language.prover.holds(self.sample.table, part))
        return self._parts[part]

    def _hypothesis(self, chosen: list[int]) -> Hypothesis:
        chosen = sorted(chosen, key=lambda at: -self.sample.counts(self.covers[at])[0])
        covers = tuple(self.covers[at] for at in chosen)
        errors = self.sample.errors(union(covers, self.sample))
        return Hypothesis(
            tuple(self.bodies[at] for at in chosen), covers, sum(self.costs[at] for at in chosen), errors
        )

    def _theory(self, parts: Parts, error_cost: float, allowance: float, previous: list[int]) -> list[int]:
        """Cover the positives clause by clause, and then look for a better clause in the place of each."""
        chosen: list[int] = []
        should_stop = self.language.prover.monitor.should_stop
        while sum(self.costs[at] for at in chosen) <= allowance:
            if should_stop() and (self._tolerant or self._exact):
                return previous  # an unfinished round is dropped, unless it is the first
            self._propose(parts, self._context(chosen))
            if (best := self._next(chosen, error_cost)) is None:
                break
            chosen.append(best)
        chosen = self._select(error_cost, chosen, previous)
        if sum(self.costs[at] for at in chosen) > allowance:
            return chosen
        for at in chosen:
            if should_stop():
                return chosen
            context = self._context([each for each in chosen if each != at])
            self._propose(parts, context)
            self._tune(at, context)
        while True:  # a pruned clause, or one that takes its place, may have another literal to lose
            for at in chosen:
                self._prune(at)
            chosen = self._select(error_cost, chosen)
            if self._pruned.issuperset(self.bodies[at] for at in chosen):
                return chosen

    def _context(self, chosen: list[int]) -> Covers:
        return (
            ~union((self.covers[at] for at in chosen), self.sample) & self.sample.positive
            | self.sample.negative
        )

    def _next(self, chosen: list[int], error_cost: float) -> int | None:
        if not self.covers or len(chosen) >= self.language.bias.max_clauses:
            return None
        return self._selection(error_cost).addition(chosen, thrifty=error_cost == EXACT)

    def _selection(self, error_cost: float) -> Selection:
        covers, costs = np.array(self.covers).T.copy(), np.array(self.costs)
        if error_cost == EXACT:
            costs[self.sample.counts(covers)[1] > 0] = EXACT**3
        return Selection(covers, costs, self.sample, error_cost, self.language.bias.max_clauses)

    def _select(self, error_cost: float, *starts: list[int]) -> list[int]:
        if not self.covers:
            return []
        selection = self._selection(error_cost)
        chosen = selection.best(*starts)
        self.language.prover.spend(selection.steps * selection.covers.size // 10, selection.steps / 2)
        return chosen

    def _tune(self, at: int, context: Covers) -> None:
        if (at, context.tobytes()) not in self._tuned:
            self._tuned.add((at, context.tobytes()))
            for body, cover in tuned(self.bodies[at], context, self.sample, self.language):
                self._add(body, cover, self.costs[at] - 1e-6)

    def _prune(self, at: int) -> None:
        """Add the clause without each literal that the others do not hang on."""
        body, arity = self.bodies[at], self.sample.arity
        if body in self._pruned:
            return
        self._pruned.add(body)
        cost = self.costs[at] - surcharge(body, self.language)
        for place, literal in enumerate(body if len(body) > 2 else ()):
            made = set(variables_of([literal])) - {*range(arity), *variables_of(body[:place])}
            own = max(variables_of([literal])) >= arity  # the others are parts, which are pruned as such
            if own and literal.negation <= ALONE and made.isdisjoint(variables_of(body[place + 1 :])):
                shorter = body[:place] + body[place + 1 :]
                cover = np.bitwise_and.reduce(list(map(self._cover, parts_of(shorter, arity))))
                self._add(shorter, cover, cost - (literal.name != "=") + surcharge(shorter, self.language))

    def _add_conjunction(self, chosen: list[int], parts: Parts) -> None:
        """A part that was taken early may exclude no negative that the later ones leave."""

        def cover(some: list[int]) -> Covers:
            return np.bitwise_and.reduce(parts.covers[:, some], axis=1)  # type: ignore[no-any-return]

        negatives = (cover(chosen) & self.sample.negative).tobytes()
        for part in chosen[:-1]:
            rest = [each for each in chosen if each != part]
            if (cover(rest) & self.sample.negative).tobytes() == negatives:
                chosen = rest
        cost, known = 1 + float(parts.costs[chosen].sum()), self._numbers.get(cover(chosen).tobytes())
        if known is None or cost < self.costs[known]:
            body = joined(map(parts.body, chosen), self.sample.arity)
            self._add(body, cover(chosen), cost + surcharge(body, self.language))

    def _add(self, body: Body, cover: Covers, cost: float) -> None:
        positives, negatives = self.sample.counts(cover)
        if (
            cost == np.inf
            or positives < self.support
            or not is_allowed(positives, negatives, self.sample, self.language.bias)
        ):
            return
        at = self._numbers.setdefault(cover.tobytes(), len(self.covers))
        if at == len(self.covers):
            self.bodies.append(body)
            self.covers.append(cover)
            self.costs.append(cost)
        elif cost < self.costs[at]:
            self.bodies[at], self.costs[at] = body, cost

    def _propose(self, parts: Parts, context: Covers) -> None:
        if context.tobytes() not in self._leads and self.sample.counts(context)[0]:
            beam = Beam(parts, context, self.sample, self.language)
            for chosen in beam.clauses(self._width, self.support):
                self._add_conjunction(chosen, parts)
            self._leads[context.tobytes()] = beam.leads
