"""One database for all the cases of a base, however many threads they run in."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from threading import RLock

from kbshell.engine.relations.database import Database
from kbshell.engine.relations.facts import Tables, declared
from kbshell.engine.relations.limits import Limits
from kbshell.engine.relations.literals import Predicate
from kbshell.engine.relations.translation import HIDDEN
from kbshell.model import Relation, Theory

_LEFTOVERS = 50_000  # terms and changed facts that cases may leave behind, beyond as many as the base has


class SharedDatabase:
    """Cases take turns. Only the facts in which one differs from the last are told or retracted."""

    def __init__(self, theory: Theory, prolog: bool, tables: Tables) -> None:
        self.tables = tables
        self.limits = Limits.of(theory)
        self._theory, self._prolog = theory, prolog
        self._lock = RLock()
        self._depth = 0
        self._renew()
        # Those that have facts or rules, or that may be asked about or told.
        self.defined = {
            *self._database.predicates,
            *self.program.uncertainty.askable,
            *declared(theory, "dynamic"),
        }
        self.defined |= {Predicate(each.name, len(columns)) for each, columns in self.tables.items()}
        self.defined |= {Predicate(name, 0) for name in self.program.theory.vocabulary if not prolog}

    def _renew(self) -> None:
        self._database = Database(self._theory, prolog=self._prolog, tables=self.tables)
        database = self._database
        self.program, self.known, self.arguments = database.program, database.known, database.arguments
        self._assumed: Mapping[Relation, bool] = {}
        self._stated: dict[Relation, bool] = {}  # for each assumed fact, whether the base states it
        self._allowance = _LEFTOVERS + 2 * len(database.terms) + 1000 * len(self.program.of_statement)

    @contextmanager
    def assuming(self, facts: Mapping[Relation, bool], limits: Limits | None = None) -> Iterator[Database]:
        """The database with some facts added (True) or set aside (False), for one thread at a time."""
        with self._lock:
            if not self._depth and len(self._database.terms) + 100 * len(self.program.ways) > self._allowance:
                self._renew()
            outer = self._assumed
            self._assume(facts)
            self._database.budget.limits = limits or self.limits
            self._depth += 1
            try:
                yield self._database
            finally:
                self._depth -= 1
                if self._depth:
                    self._assume(outer)

    def is_stated(self, fact: Relation) -> bool:
        """Whether the base itself states a fact."""
        with self._lock:
            return self._stated[fact] if fact in self._stated else self._database.is_stated(fact)

    def _assume(self, facts: Mapping[Relation, bool]) -> None:
        if facts is self._assumed:
            return
        changes = {fact: self._stated.pop(fact) for fact in self._assumed if fact not in facts}
        for fact, holds in facts.items():
            if self._assumed.get(fact) != holds:
                self._stated[fact], changes[fact] = HIDDEN not in fact.name and self.is_stated(fact), holds
        for fact, holds in changes.items():
            (self._database.tell if holds else self._database.retract)(fact)
        self._assumed = facts
        self._allowance -= len(changes)
