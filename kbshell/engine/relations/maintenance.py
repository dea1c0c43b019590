"""Brings a stratum up to date after a change beneath it: delete whatever may have lost its ground,
derive again what still has one, then add what is new. Facts that support only each other do not come back.
The method is DRed (Gupta, Mumick and Subrahmanian, 1993).
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from kbshell.engine.relations.derivation import Derivation
from kbshell.engine.relations.join import ArgumentMatcher, JoinContext, JoinPlan
from kbshell.engine.relations.limits import blamed
from kbshell.engine.relations.literals import Absence, Aggregate, Body, Call, Literal, Lookup, variables, walk
from kbshell.engine.relations.store import FactStore
from kbshell.engine.relations.stratum import Stratum
from kbshell.engine.relations.tuples import MISSING, Columns

_LITTLE = 100  # so few facts are derived afresh sooner than they are updated
_MUCH = 10_000  # past this and a quarter of what is derived, deleting costs more than starting afresh


class Delta(NamedTuple):
    """What a store has gained and lost."""

    gained: FactStore
    lost: FactStore


class TooMuchChanged(Exception):
    """So much has changed that the stratum is best computed anew."""


class Update:
    """`store_of` gives the store that a literal reads, if it reads one."""

    def __init__(
        self,
        stratum: Stratum,
        changes: dict[FactStore, Delta],
        store_of: Callable[[Literal], FactStore | None],
        context: JoinContext,
    ) -> None:
        self.stratum = stratum
        self.changes = changes
        self.store_of = store_of
        self.context = context
        self.deleted = {each.store: _like(each.store) for each in stratum.derivations if not each.is_demand}
        self.allowance = max(_MUCH, sum(map(len, self.deleted)) // 4)
        self._deletion_plans: dict[tuple[Derivation, Literal], tuple[ArgumentMatcher, JoinPlan]] = {}

    def run(self) -> None:
        """Update the stratum, and add its own changes to `changes`."""
        stratum = self.stratum
        if not any(any(self._changed(each.body)) for each in stratum.derivations):
            return
        if sum(map(len, self.deleted)) < _LITTLE:
            raise TooMuchChanged
        sizes = {store: store.size for store in stratum.stores.values()}
        self._delete()
        for derivation in list(stratum.derivations):
            with blamed(derivation.rule):
                self._derive(derivation)
        stratum.saturate(self.context)
        for store, size in sizes.items():
            deleted = self.deleted.get(store, _like(store))
            change = Delta(_without(deleted, *store.between(size)), _without(store, *deleted.between()))
            if change.gained or change.lost:
                self.changes[store] = change
            if store.removed > max(_MUCH, len(store)):
                raise TooMuchChanged

    def _changed(self, body: Body) -> Iterator[tuple[Call | Lookup, Delta, bool]]:
        """The literals that read something changed, and whether each is under a negation or an aggregate."""
        for literal, nested in walk(body):
            if isinstance(literal, (Call, Lookup)) and (store := self.store_of(literal)) in self.changes:
                yield literal, self.changes[store], nested

    def _delete(self) -> None:
        truths = [each for each in self.stratum.derivations if not each.is_demand]
        for derivation in truths:
            for literal, change, nested in self._changed(derivation.body):
                for rows in change if nested else [change.lost]:
                    self._overdelete(derivation, literal, *rows.between())
        seen = {
            (derivation, literal): 0
            for derivation in truths
            for literal in derivation.body
            if isinstance(literal, Lookup) and literal.store in self.deleted
        }
        while behind := [key for key, start in seen.items() if start < self.deleted[key[1].store].size]:
            for derivation, literal in behind:
                deleted = self.deleted[literal.store]
                start, seen[derivation, literal] = seen[derivation, literal], deleted.size
                self._overdelete(derivation, literal, *deleted.between(start))

    def _overdelete(
        self, derivation: Derivation, literal: Call | Lookup, columns: Columns, count: int
    ) -> None:
        """Delete every conclusion that was, or may have been, derived with one of these rows."""
        matcher, plan = self._deletion_plans.get((derivation, literal)) or self._plan_deletion(
            derivation, literal
        )
        store, deleted = derivation.store, self.deleted[derivation.store]
        before = deleted.size
        for table in plan.run(matcher.table(columns, count)):
            self.allowance -= deleted.add([table[each] for each in derivation.arguments], table.size)
            if self.allowance < 0:
                raise TooMuchChanged
        store.remove(store.find(*deleted.between(before)))

    def _plan_deletion(
        self, derivation: Derivation, changed: Call | Lookup
    ) -> tuple[ArgumentMatcher, JoinPlan]:
        """The body over old and new rows, less its negations and aggregates: it can only find too much."""
        body: list[Literal] = []
        for literal in derivation.body:
            if literal is not changed and not isinstance(literal, (Absence, Aggregate)):
                store = self.store_of(literal)
                body.append(
                    literal if store is None else Lookup(store, literal.arguments, lost=self._lost(store))
                )
        body.append(Lookup(derivation.store, derivation.arguments))
        plan = JoinPlan.of(
            tuple(body), _outer(changed, derivation.body), variables(derivation.arguments), self.context
        )
        return self._deletion_plans.setdefault(
            (derivation, changed), (ArgumentMatcher(changed.arguments, ()), plan)
        )

    def _lost(self, store: FactStore) -> FactStore | None:
        return self.changes[store].lost if store in self.changes else self.deleted.get(store)

    def _derive(self, derivation: Derivation) -> None:
        body = derivation.body
        if deleted := self.deleted.get(derivation.store):
            heads = ArgumentMatcher(derivation.arguments, ()).table(*deleted.between())
            derivation.derive(body, variables(derivation.arguments), heads, self.context)
        for literal, change, nested in self._changed(body):
            for rows in change if nested else [change.gained]:
                if rows:
                    rest = tuple(each for each in body if each is not literal)
                    given = _outer(literal, body)
                    tables = (
                        table.only(given).distinct()
                        for table in ArgumentMatcher(literal.arguments, ()).table(*rows.between())
                    )
                    derivation.derive(rest, given, tables, self.context)


def _outer(literal: Literal, body: Body) -> list[str]:
    """The variables of a literal, which may be nested, that the body around it can see."""
    holder = next(each for each in body if any(inner is literal for inner, _ in walk((each,))))
    return [name for name in variables(literal.arguments) if name in holder.arguments]


def _like(store: FactStore) -> FactStore:
    return FactStore(store.arity, store.universe)


def _without(other: FactStore, columns: Columns, count: int) -> FactStore:
    """The rows that another store does not hold."""
    (rows,) = (other.find(columns, count) == MISSING).nonzero()
    found = _like(other)
    found.add([column.take(rows) for column in columns], len(rows))
    return found
