"""The relations of a theory: asked about, joined with, told and retracted."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

import numpy as np

from kbshell.data.table import Bools
from kbshell.engine.relations.arguments import ArgumentResolver
from kbshell.engine.relations.bindings import ROW, Bindings
from kbshell.engine.relations.builtins import BUILTINS
from kbshell.engine.relations.equations import with_equations
from kbshell.engine.relations.facts import Tables, headers_of, mentioned, read_tables, stated_facts
from kbshell.engine.relations.join import JoinPlan, gather
from kbshell.engine.relations.limits import Budget, Limits, RuleError
from kbshell.engine.relations.literals import (
    Call,
    Head,
    Literal,
    Lookup,
    Predicate,
    arguments_of,
    variables,
    variables_in,
)
from kbshell.engine.relations.maintenance import Delta, TooMuchChanged, Update
from kbshell.engine.relations.planning import order
from kbshell.engine.relations.program import Program
from kbshell.engine.relations.safety import unsafe_query
from kbshell.engine.relations.store import FactStore, Positions
from kbshell.engine.relations.strata import Group
from kbshell.engine.relations.stratum import Stratum
from kbshell.engine.relations.terms import Ids, Terms
from kbshell.engine.relations.translation import HIDDEN, Conjunction, substitute_in, visible
from kbshell.engine.relations.tuples import MISSING, Columns, distinct
from kbshell.errors import KbshellError
from kbshell.language.lowering import lowered
from kbshell.language.tokens import Mistake
from kbshell.model import And, Condition, Relation, Term, Theory, Variable

_PER_BUILTIN = 100  # what a call or a solution costs, in combinations of a plain join


class Database:
    """Derives nothing until it is asked, and then keeps what it derived up to date.

    With `prolog`, terms, arithmetic and errors are those of SWI-Prolog.
    """

    def __init__(
        self, theory: Theory, limits: Limits | None = None, prolog: bool = False, tables: Tables | None = None
    ) -> None:
        self.terms = Terms(prolog)
        self.tables = tables = read_tables(theory) if tables is None else tables
        plain = lowered(theory)
        self.advice, self.guards = plain.advice, plain.guards
        self.arguments = ArgumentResolver(plain.theory, headers_of(tables), tables)
        theory = self.arguments.theory()
        self.program = Program(theory, self.terms, stated_facts(theory, self.terms, tables))
        self.budget = Budget(limits or Limits.of(theory), self.terms.entries)
        self.known = {*self.program.stated, *mentioned(theory)}  # all that the theory speaks of
        self._plans: dict[Hashable, tuple[JoinPlan, bool]] = {}
        self._strata: dict[Group, Stratum] = {}
        self._pending: dict[Predicate, dict[tuple[int, ...], bool]] = defaultdict(dict)

    @property
    def predicates(self) -> list[Predicate]:
        """Those that have facts or rules."""
        stated = (predicate for predicate, store in self.program.stated.items() if store.size)
        found = dict.fromkeys((*stated, *self._pending, *self.program.clauses))
        return [each for each in found if not each.name.startswith(HIDDEN)]

    def can_call(self, predicate: Predicate, known: Iterable[int] = ()) -> bool:
        """Whether a predicate can be solved when the arguments at these positions have values."""
        return self.program.accepts(predicate, tuple(sorted(known)))

    def query(self, condition: Condition) -> Bindings:
        """The different solutions of a condition, for its named variables."""
        return self._solutions(Bindings(), condition, None)

    def extend(
        self, table: Bindings, condition: Condition, wanted: Iterable[str] | None = None
    ) -> tuple[Ids, Bindings]:
        """Join a table with a condition: for each solution the row that it extends, and its bindings.

        Those are the table's, and the variables `wanted`: by default, all that the condition names.
        """
        return table.widened(self._solutions(table.numbered(), condition, wanted))

    def join(self, table: Bindings, finders: Conjunction, wanted: Iterable[str]) -> tuple[Ids, Bindings]:
        """As `extend`, with the very conditions that are to be joined. Its plan is kept for the next call."""
        names = tuple(variables(name for name in wanted if name not in table.columns))
        if not (finders or names) or not table.size:
            return np.arange(table.size), Bindings(
                table.columns | dict.fromkeys(names, np.arange(0)), table.size
            )
        with self.working():
            key = finders, (*table.columns, ROW), (ROW, *names)
            if key not in self._plans:
                self._plans[key] = self._plan(*key)
            plan, repeats = self._plans[key]
            return table.widened(gather(plan.run(table.numbered().batches()), key[2], self.budget, repeats))

    def unify(
        self, table: Bindings, terms: Sequence[Term], pattern: Sequence[Term]
    ) -> tuple[list[int], Bindings]:
        """The rows in which some terms fit a pattern, and the values of the pattern's own variables there."""
        if all(isinstance(each, Variable) for each in (*terms, *pattern)) and len({*pattern}) == len(pattern):
            columns = {new.name: table[old.name] for old, new in zip(terms, pattern) if new.name != "_"}  # type: ignore[union-attr]
            return list(range(table.size)), Bindings(columns, table.size)
        apart = {name: Variable(f"{HIDDEN}outer {name}") for name in variables_in(*terms)}
        outer = Bindings({new.name: table[old] for old, new in apart.items()}, table.size)
        fits = (Relation("=", (substitute_in(term, apart), part)) for term, part in zip(terms, pattern))
        rows, found = self.extend(
            outer, And(tuple(fits)), own := [name for name in variables_in(*pattern) if name != "_"]
        )
        return rows.tolist(), found.only(own)

    def holds(self, table: Bindings, condition: Condition) -> Bools:
        """For each row, whether the condition has a solution."""
        mask = np.zeros(table.size, bool)
        mask[self._solutions(table.numbered(), condition, ())[ROW]] = True
        return mask

    def values(self, table: Bindings) -> list[dict[str, Term]]:
        """The rows of a table as terms, by variable."""
        columns = map(self.terms.decode_all, table.columns.values())
        return [dict(zip(table.columns, row)) for row in zip(*columns, range(table.size))]

    def ordered(self, table: Bindings) -> Ids:
        """The rows of a table, in the standard order of their terms."""
        ranks = [self.terms.ranks(column) for column in table.columns.values()]
        return np.lexsort(ranks[::-1]) if ranks else np.arange(table.size)

    def tuples(self, predicate: Predicate) -> list[Relation]:
        """All that hold of a predicate or, of an uncertain one, all that are worth weighing."""
        table = self.query(predicate.most_general())
        return [
            Relation(predicate.name, tuple(row.values()))
            for row in self.values(table.take(self.ordered(table)))
        ]

    def tell(self, fact: Relation) -> None:
        predicate = Predicate.of(fact)
        self._pending[predicate][tuple(map(self.terms.encode, fact.arguments))] = True

    def retract(self, fact: Relation) -> None:
        """Take a stated or told fact away. If rules derive it too, it still holds."""
        if Predicate.of(fact) in self._pending or Predicate.of(fact) in self.program.stated:
            self._pending[Predicate.of(fact)][tuple(map(self.terms.encode, fact.arguments))] = False

    def is_stated(self, fact: Head) -> bool:
        predicate, row = Predicate.of(fact), tuple(map(self.terms.encode, arguments_of(fact)))
        if row in self._pending.get(predicate, ()):
            return self._pending[predicate][row]
        store = self.program.stated.get(predicate)
        return (
            store is not None
            and store.size > 0
            and bool(store.find(list(np.array(row)[:, None]), 1)[0] != MISSING)
        )

    def solve(self, predicate: Predicate, mode: Positions, keys: Columns, count: int) -> FactStore:
        """A store with every solution of a derived or built-in predicate for these keys."""
        if predicate not in self.program.clauses:
            return self._solve_builtin(predicate, mode, keys, count)
        if self.program.strata.group_of[predicate] not in self._strata:
            for lower in self.program.strata.beneath_if_deep(predicate):
                if self.can_call(lower) and not self.program.is_endless(lower):
                    self.stratum(lower).solve(lower, (), [], 1, self)
        return self.stratum(predicate).solve(predicate, mode, keys, count, self)

    def stratum(self, predicate: Predicate, stepwise: bool = False) -> Stratum:
        """Where a derived predicate is computed; if `stepwise`, with every fact that a proof may need."""
        group = self.program.strata.group_of[predicate]
        if stepwise and group in self._strata and self._strata[group].skips_steps:
            self._forget(group)
        if group not in self._strata:
            self._strata[group] = Stratum(group, self.program)
        self._strata[group].stepwise |= stepwise
        return self._strata[group]

    @contextmanager
    def working(self) -> Iterator[None]:
        """One query, under the limits. If it is cut short, what was half derived is thrown away."""
        self.budget.renew()
        for stratum in self._strata.values():
            stratum.begin_query()
        try:
            self._settle()
            yield
        except Mistake as mistake:
            raise KbshellError(f"{mistake} {mistake.hint}".strip()) from None
        except (RuleError, KeyboardInterrupt, MemoryError):
            self._strata.clear()
            raise
        except RecursionError:
            self._strata.clear()
            raise KbshellError("The rules or their terms are nested too deeply.") from None

    def _solutions(self, table: Bindings, condition: Condition, wanted: Iterable[str] | None) -> Bindings:
        with self.working():
            program, given = self.program, list(table.columns)
            ways = program.alternatives(with_equations(program.translator.named(condition)), given)
            if wanted is None:
                wanted = (name for way in ways for name in visible(way) if HIDDEN not in name)
            names = variables(name for name in (*given, *wanted) if name == ROW or name not in given)
            runs, repeats = [], len(ways) > 1
            for way in ways:
                plan, drops = self._plan(program.finding(way, given), given, names, visible(way))
                runs.append(plan.run(table.batches()))
                repeats = repeats or drops
            return gather(chain(*runs), names, self.budget, repeats)

    def _plan(
        self, finders: Conjunction, given: Sequence[str], names: Sequence[str], outer: Sequence[str] = ()
    ) -> tuple[JoinPlan, bool]:
        """A plan that finds some variables, and whether it may find the same values twice."""
        ordering = order(self.program.translator.body(finders, [*given, *names, *outer]), given, self.program)
        if ordering.stuck or not ordering.bound.issuperset(names):
            raise unsafe_query(ordering, names, self.program)
        return JoinPlan(ordering.literals, given, names, self), not ordering.bound <= {*given, *names}

    def _solve_builtin(self, predicate: Predicate, mode: Positions, keys: Columns, count: int) -> FactStore:
        terms, rows = self.terms, []
        asked = distinct(keys, count)
        for key in zip(*(column.tolist() for column in asked.take(asked.rows()))):
            self.budget.attempt(_PER_BUILTIN)
            ids = dict(zip(mode, key))
            given = [terms.decode(ids[at]) if at in ids else None for at in range(predicate.arity)]
            for solution in BUILTINS[predicate].solutions(given, terms.prolog):
                rows.append(
                    [ids[at] if term is given[at] else terms.encode(term) for at, term in enumerate(solution)]
                )
                self.budget.hold(10 * len(rows))  # until they are stored, they are Python lists
        self.budget.store(0)
        self.budget.attempt(_PER_BUILTIN * len(rows))
        return self._store(predicate, rows)

    def _store(self, predicate: Predicate, rows: Sequence[Sequence[int]]) -> FactStore:
        store = FactStore(predicate.arity, self.terms.entries)
        store.add(list(np.array(rows, np.intp).T), len(rows))
        return store

    def _settle(self) -> None:
        """Let the facts that were told and retracted since the last query take effect."""
        changes = {}
        for predicate, edits in self._pending.items():
            store = self.program.facts_of(predicate)
            there = store.find(list(np.array(list(edits)).T), len(edits)) != MISSING
            edited = [(row, told) for (row, told), was in zip(edits.items(), there.tolist()) if told != was]
            gained, lost = (
                self._store(predicate, [row for row, told in edited if told == wanted])
                for wanted in (True, False)
            )
            store.remove(store.find(*lost.between()))
            store.add(*gained.between())
            changes[store] = Delta(gained, lost)
        self._pending.clear()
        for group in self.program.strata.groups if changes else ():
            if group in self._strata:
                try:
                    Update(self._strata[group], changes, self._store_of, self).run()
                except TooMuchChanged:
                    self._forget(group)
                except RuleError:  # it is met again, and reported, if what met it is still asked for
                    self._strata.clear()
                    self.budget.renew()

    def _store_of(self, literal: Literal) -> FactStore | None:
        if isinstance(literal, Call) and literal.predicate in self.program.clauses:
            return self.stratum(literal.predicate).stores[literal.predicate]
        return literal.store if isinstance(literal, Lookup) else None

    def _forget(self, group: Group) -> None:
        """Drop what a stratum has derived, and all that was derived from that."""
        for each in self.program.strata.above(group):
            self._strata.pop(each, None)
