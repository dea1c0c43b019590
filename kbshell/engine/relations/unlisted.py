"""Finds where the joins miss tuples for want of an answer, so that a missing list never counts as empty.

Some relations are *sources*, whose tuples come from answers: the items of a list question, and the value
of an expression that a relation takes as an argument. A source's last argument is the item or the value,
and the others are its key. A rule has a *gap* wherever it reaches a key whose tuples are yet to come.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kbshell.engine.relations.bindings import Bindings
from kbshell.engine.relations.database import Database
from kbshell.engine.relations.definitions import is_items
from kbshell.engine.relations.literals import Clause, Predicate, arguments_of, variables_in
from kbshell.engine.relations.planning import order
from kbshell.engine.relations.translation import Conjunction, substitute_in, visible
from kbshell.model import Condition, Relation, Value


class Gap(NamedTuple):
    """Bindings from which more may follow. Each extends a row of an earlier table, and waits for sources."""

    table: Bindings
    rows: list[int]
    sources: list[list[Relation]]  # each is a source with its key alone


class Unlisted:
    """`given` has the items or values of the keys that have any."""

    def __init__(self, database: Database, given: Mapping[Relation, Sequence[Value]]) -> None:
        self.database = database
        self.program = database.program
        self.given = given
        self._entered: list[Predicate] = []
        self._complete: set[Predicate] = set()  # those that have no gap at all, which spares looking for one
        for group in self.program.strata.groups:
            if self.program.rests_on_source(group[0]):
                self._complete.update(group)
                clauses = (clause for each in group for clause in self.program.clauses[each])
                if not all(map(self._is_complete, clauses)):
                    self._complete.difference_update(group)

    def _is_complete(self, clause: Clause) -> bool:
        if clause.head is None or not any(
            isinstance(each, Relation) and self._may_grow(each) for each in clause.finders
        ):
            return True
        if not self.program.accepts(Predicate.of(clause.head), ()):  # it depends on what it is called with
            return False
        return not any(self.gaps(clause.finders, Bindings()))

    def gaps(self, finders: Conjunction, table: Bindings) -> Iterator[Gap]:
        """The gaps of a conjunction, given the conditions that find its instances."""
        growing = [each for each in finders if isinstance(each, Relation) and self._may_grow(each)]
        for at, atom in enumerate(growing):
            before = self._runnable([each for each in finders if each not in growing[at:]], finders, table)
            rows, wider = self.database.join(table, before, visible(before))
            sources = self._sources(atom, wider)
            if waiting := [row for row, each in enumerate(sources) if each]:
                taken = np.array(waiting)
                yield Gap(wider.take(taken), rows.take(taken).tolist(), [sources[row] for row in waiting])

    def sources_of(self, predicate: Predicate) -> list[Relation]:
        """The sources that may yet give a predicate more tuples."""
        atom = predicate.most_general()
        return self._sources(atom, Bindings())[0] if self._may_grow(atom) else []

    def _may_grow(self, atom: Relation) -> bool:
        predicate = Predicate.of(atom)
        return predicate not in self._complete and self.program.rests_on_source(predicate)

    def _runnable(self, conditions: list[Condition], whole: Conjunction, table: Bindings) -> Conjunction:
        """Those of some conditions that need no value from the rest of their conjunction."""
        scope, chosen = [*table.columns, *visible(whole)], list[Condition]()

        def can_run(condition: Condition) -> bool:
            body = self.program.translator.body((*chosen, condition), scope)
            return not order(body, table.columns, self.program).stuck

        while (ready := next(filter(can_run, conditions), None)) is not None:
            conditions.remove(ready)
            chosen.append(ready)
        return tuple(chosen)

    def _sources(self, atom: Relation, table: Bindings) -> list[list[Relation]]:
        """For each row, the sources that may yet give a relation more tuples with the row's values."""
        predicate = Predicate.of(atom)
        if predicate in self.program.sources:
            keys = (
                Relation(atom.name, tuple(substitute_in(each, values) for each in atom.arguments[:-1]))
                for values in self.database.values(table)
            )
            is_list = is_items(atom.name)  # a value is never final: it follows other answers
            return [[] if is_list and key in self.given else [key] for key in keys]
        if predicate not in self._entered:
            return self._beneath(atom, table)
        # Within a recursion, any gap that the predicate has may reach any row.
        if self._entered.count(predicate) > 1 or not table.size:
            return [[] for _ in range(table.size)]
        return self._beneath(atom, Bindings()) * table.size

    def _beneath(self, atom: Relation, table: Bindings) -> list[list[Relation]]:
        known = [
            at for at, each in enumerate(atom.arguments) if table.columns.keys() >= {*variables_in(each)}
        ]
        found: list[list[Relation]] = [[] for _ in range(table.size)]
        self._entered.append(Predicate.of(atom))
        for clause in self.program.clauses[Predicate.of(atom)] if table.size else ():
            if clause.head:
                ours, theirs = (tuple(arguments_of(each)[at] for at in known) for each in (atom, clause.head))
                rows, inner = self.database.unify(table, ours, theirs)
                for gap in self.gaps(clause.finders, inner):
                    for row, sources in zip(gap.rows, gap.sources):
                        found[rows[row]] += sources
        self._entered.pop()
        return found
