"""Type inference: what the arguments of relations hold, for tasks that declare no types."""

from collections.abc import Iterable

import numpy as np

from kbshell.engine.relations import Bindings, Ids, Predicate
from kbshell.learning.ilp.clauses import ANY, Literal
from kbshell.learning.ilp.prover import Prover

Place = tuple[Predicate, int]


class InferredTypes:
    """`listings` has the columns of each predicate that can be listed, and `values` what is in each place."""

    def __init__(self, predicates: Iterable[Predicate], prover: Prover) -> None:
        self.terms = prover.terms
        empty = (isinstance(each, tuple) and each[:1] == ("empty",) for each in self.terms.entries)
        self._is_empty = np.array([*empty, False])
        self.listings = {each: found for each in predicates if (found := _listing(each, prover)) is not None}
        self.values = {
            (predicate, at): unique(self.known(ids))
            for predicate, columns in self.listings.items()
            for at, ids in enumerate(columns)
        }
        self._places = list(self.values)
        self._sizes = np.array([len(each) for each in self.values.values()])
        self._is_key = np.array([at == 0 and each.arity > 1 for each, at in self.values], bool)
        # All the values in order, each with the number of the place that holds it.
        values = np.concatenate([np.empty(0, np.intp), *self.values.values()])
        order = np.argsort(values, kind="stable")
        self._values = values[order]
        self._owners = np.arange(len(self._places)).repeat(self._sizes.astype(int))[order]
        named = self._owners[np.isnan(self.terms.numbers(self._values))]
        self._has_names = np.bincount(named, minlength=len(self._places)) > 0

    def known(self, ids: Ids) -> Ids:
        """A column without a table's empty cells, which say nothing of its kind."""
        return ids.compress(~self._is_empty.take(ids, mode="clip"))

    def akin(self, values: Ids) -> set[Place]:
        """The places that hold the same kind of thing. A name shows it; numbers may meet by chance."""
        names = values[np.isnan(self.terms.numbers(values))]
        least = np.where(
            self._has_names == bool(len(names)),
            0.3 * np.minimum(self._sizes, len(values)),
            0.4 * np.maximum(self._sizes, len(values)) * (self._sizes > 1) * (len(values) > 1),
        )
        alike = self._shared(values) > least
        if len(names):
            alike |= self._shared(names) > 0
        return {self._places[at] for at in alike.nonzero()[0]}

    def domain(self, values: Ids) -> Ids:
        """All the things of a kind, given some of them."""
        shared = self._shared(values)
        alike = shared > 0
        if self._are_whole(values):
            alike = shared >= 0.9 * len(values)
            alike &= self._sizes == self._sizes[alike].min(initial=2**62)
        return unique(np.concatenate([values, self._values[alike[self._owners]]]))

    def are_numbers(self, values: Ids) -> bool:
        return len(values) > 2 and not np.isnan(self.terms.numbers(values)).any()

    def are_keys(self, values: Ids, in_head: bool) -> bool:
        """Whether numbers are the first column of some relation, so that their order means nothing."""
        shared = self._shared(values)
        keyed = self._is_key & (shared >= 0.9 * len(values)) & (in_head | (shared >= 0.8 * self._sizes))
        return self._are_whole(values) and bool(keyed.any())

    def holding(self, values: Ids) -> set[Place]:
        """The places that are about these very things."""
        least = 0.5 * np.maximum(self._sizes, len(values)) if self._are_whole(values) else 0
        return {self._places[at] for at in (self._shared(values) > least).nonzero()[0]}

    def _shared(self, values: Ids) -> Ids:
        """How many of some different values each place holds."""
        starts = self._values.searchsorted(values)
        counts = self._values.searchsorted(values, "right") - starts
        found = (starts - counts.cumsum() + counts).repeat(counts) + np.arange(counts.sum())
        return np.bincount(self._owners.take(found), minlength=len(self._places))

    def _are_whole(self, values: Ids) -> bool:
        return bool((self.terms.numbers(values) % 1 == 0).all())


def unique(ids: Ids) -> Ids:
    return np.bincount(ids).nonzero()[0]


def is_category(ids: Ids) -> bool:
    """Whether a column has few values for its length, so that a clause may name one."""
    values = len(unique(ids))
    return values < len(ids) and values**2 <= 4 * len(ids)


def _listing(predicate: Predicate, prover: Prover) -> list[Ids] | None:
    database = prover.database
    if not database.can_call(predicate) or database.program.is_endless(predicate):
        return None
    found = prover.extend(Bindings(), [Literal(predicate.name, (ANY,) * predicate.arity).numbered(0)])
    prover.runaways.discard(predicate.name)  # it may still be solved for given values
    return found and list(found[1].columns.values())
