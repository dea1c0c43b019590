"""Joins parts into clauses, and clauses into a theory."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kbshell.learning.ilp.clauses import Body, joined
from kbshell.learning.ilp.modes import Language
from kbshell.learning.ilp.pool import Parts
from kbshell.learning.ilp.sample import Covers, Sample
from kbshell.learning.ilp.selection import EXACT, Hypothesis, Selection, price_of_error, union
from kbshell.learning.ilp.spelling import surcharge
from kbshell.learning.ilp.thresholds import tuned

_SHORTLIST = 600  # parts that are tried in conjunctions
_BEAM = 4
_MOST_CONTEXTS = 8


class Conjunction(NamedTuple):
    parts: tuple[int, ...]
    cover: Covers
    cost: float = 1.0
    size: int = 0
    variables: int = 0


class Covering:
    """Keeps the candidate clauses from round to round, and two theories: one exact, one that allows errors.

    A context is the examples that a clause is wanted for: the positives still to cover, and the negatives.
    """

    def __init__(self, sample: Sample, language: Language, support: int) -> None:
        self.sample = sample
        self.language = language
        self.support = support
        self.bodies: list[Body] = []
        self.covers: list[Covers] = []
        self.costs: list[float] = []
        self._numbers: dict[bytes, int] = {}
        self._exact: list[int] = []
        self._tolerant: list[int] = []
        self._leads: dict[bytes, list[Covers]] = {}  # by context, the best conjunctions that are still impure
        self._tuned: set[tuple[int, bytes]] = set()

    def best(self, parts: Parts) -> Hypothesis:
        sample, price = self.sample, price_of_error(self.sample)
        self._leads.clear()
        self._tolerant = self._theory(parts, price, np.inf, self._tolerant)
        allowance = self._hypothesis(self._tolerant).length(sample)
        self._exact = self._theory(parts, EXACT, 1.5 * allowance, self._exact)
        self._tolerant = self._select(price, self._tolerant, self._exact)
        return min(map(self._hypothesis, (self._exact, self._tolerant)), key=lambda each: each.length(sample))

    def contexts(self, hypothesis: Hypothesis) -> list[Covers]:
        """Where better parts would help: on what the clauses leave, the larger ones first, and within leads."""
        sample, covers = self.sample, hypothesis.covers
        left = [
            ~union(covers[:end], sample) & sample.positive | sample.negative for end in range(len(covers) + 1)
        ]
        left = [each for each in (left[-1], *left[:-1]) if sample.counts(each)[0] >= self.support]
        leads = [lead for each in left for lead in self._leads.get(each.tobytes(), [])[:2]]
        found = {each.tobytes(): each for each in (*left[: _MOST_CONTEXTS - 3], *leads)}
        return list(found.values())[:_MOST_CONTEXTS] or [sample.positive | sample.negative]

    def _hypothesis(self, chosen: list[int]) -> Hypothesis:
        chosen = sorted(chosen, key=lambda at: -self.sample.counts(self.covers[at])[0])
        covers = tuple(self.covers[at] for at in chosen)
        errors = self.sample.errors(union(covers, self.sample))
        return Hypothesis(
            tuple(self.bodies[at] for at in chosen), covers, sum(self.costs[at] for at in chosen), errors
        )

    def _theory(self, parts: Parts, price: float, allowance: float, previous: list[int]) -> list[int]:
        """Cover the positives clause by clause, and then look for a better clause in the place of each."""
        chosen: list[int] = []
        while (cost := sum(self.costs[at] for at in chosen)) <= allowance:
            self._propose(parts, self._context(chosen))
            if (best := self._next(chosen, price)) is None:
                break
            chosen.append(best)
        if cost > allowance:
            return previous
        chosen = self._select(price, chosen, previous)
        for at in chosen:
            context = self._context([each for each in chosen if each != at])
            self._propose(parts, context)
            self._tune(at, context)
        return self._select(price, chosen)

    def _context(self, chosen: list[int]) -> Covers:
        return (
            ~union((self.covers[at] for at in chosen), self.sample) & self.sample.positive
            | self.sample.negative
        )

    def _next(self, chosen: list[int], price: float) -> int | None:
        if not self.covers or len(chosen) >= self.language.bias.max_clauses:
            return None
        covered = union((self.covers[at] for at in chosen), self.sample)
        positives, negatives = self.sample.counts(np.array(self.covers).T & ~covered[:, None])
        savings = self._savings(positives, negatives, price) - self.costs
        return int(savings.argmax()) if savings.max() > 0 else None

    def _savings(self, positives: np.ndarray, negatives: np.ndarray, price: float) -> np.ndarray:
        savings = price * (self.sample.weights[0] * positives - self.sample.weights[1] * negatives)
        return np.where(negatives > 0, 0, savings) if price == EXACT else savings

    def _select(self, price: float, *starts: list[int]) -> list[int]:
        if not self.covers:
            return []
        covers, costs = np.array(self.covers).T.copy(), np.array(self.costs)
        if price == EXACT:
            costs[self.sample.counts(covers)[1] > 0] = EXACT**3
        selection = Selection(covers, costs, self.sample, price, self.language.bias.max_clauses)
        chosen = selection.best(*starts)
        self.language.prover.spend(selection.steps * covers.size // 10, selection.steps / 2)
        return chosen

    def _tune(self, at: int, context: Covers) -> None:
        if (at, context.tobytes()) not in self._tuned:
            self._tuned.add((at, context.tobytes()))
            for body, cover in tuned(self.bodies[at], context, self.sample, self.language):
                self._add(body, cover, self.costs[at] - 1e-6)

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
        if cost == np.inf or not self._is_allowed(*self.sample.counts(cover)):
            return
        at = self._numbers.setdefault(cover.tobytes(), len(self.covers))
        if at == len(self.covers):
            self.bodies.append(body)
            self.covers.append(cover)
            self.costs.append(cost)
        elif cost < self.costs[at]:
            self.bodies[at], self.costs[at] = body, cost

    def _is_allowed(self, positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
        bias, (positive, negative) = self.language.bias, self.sample.weights
        pure = positive * positives >= bias.min_precision * (positive * positives + negative * negatives)
        return pure & (negative * negatives <= bias.max_negatives) & (positives >= self.support)  # type: ignore[no-any-return]

    def _propose(self, parts: Parts, context: Covers) -> None:
        """Add the best clauses for a context, by a beam search over conjunctions of parts."""
        if context.tobytes() in self._leads or not self.sample.counts(context)[0]:
            return
        leads = self._leads[context.tobytes()] = []
        promise, positives, _ = self.sample.promise(parts.covers, context)
        shortlist = np.argsort(
            -np.maximum(promise, 1e-3 * positives) / (1 + 0.2 * parts.costs), kind="stable"
        )
        shortlist = np.sort(shortlist[: min(_SHORTLIST, np.count_nonzero(positives))])
        self.language.prover.spend(parts.covers.size // 10)
        listed = Parts(
            parts.covers.take(shortlist, axis=1),
            *(each[shortlist] for each in parts[1:4]),
            lambda at: parts.body(shortlist[at]),
        )
        beam = [Conjunction((), self.sample.positive | self.sample.negative)]
        records = np.zeros(2)  # the most that a clause has saved, without errors and with them
        while beam and len(shortlist) and not (leads and self.language.prover.monitor.should_stop()):
            found = sorted(
                (each for old in beam for each in self._longer(old, listed, context, records)),
                key=lambda each: -each[0],
            )
            beam = list({(each.cover & context).tobytes(): each for _, each in found[::-1]}.values())
            beam = [each for _, each in found if any(each is kept for kept in beam)][:_BEAM]
            leads += [each.cover & context for each in beam[:1]]

    def _longer(
        self, old: Conjunction, parts: Parts, context: Covers, records: np.ndarray
    ) -> Iterator[tuple[float, Conjunction]]:
        """Add the best clauses with one more part, and give the conjunctions that are worth another."""
        sample, bias = self.sample, self.language.bias
        promise, positives, negatives = sample.promise(parts.covers & old.cover[:, None], context)
        self.language.prover.spend(parts.covers.size // 8, steps=2)
        fits = (old.size + parts.sizes <= bias.max_body) & (positives > 0)
        fits &= sample.arity + old.variables + parts.variables <= bias.max_variables
        fits &= negatives < sample.counts(old.cover & context)[1]
        costs = old.cost + parts.costs

        def longer(at: int) -> Conjunction:
            sizes = old.size + parts.sizes[at], old.variables + parts.variables[at]
            return Conjunction((*old.parts, at), old.cover & parts.covers[:, at], costs[at], *sizes)

        hopeful = np.zeros(len(costs), bool)
        for kind, price in enumerate((EXACT, price_of_error(sample))):
            savings = (self._savings(positives, negatives, price) - costs) * fits
            savings *= self._is_allowed(np.maximum(positives, self.support), negatives)
            for at in np.argsort(-savings, kind="stable")[:2]:
                if savings[at] > 0.5 * records[kind]:
                    self._add_conjunction([*old.parts, at], parts)
            records[kind] = max(records[kind], savings.max())
            hopeful |= price * sample.weights[0] * positives - costs - 0.5 > records[kind]
        scores = np.where(fits & hopeful & (negatives > 0), promise / (1 + 0.05 * costs), -np.inf)
        for at in np.argsort(-scores, kind="stable")[:_BEAM]:
            if np.isfinite(scores[at]):
                yield scores[at], longer(at)
