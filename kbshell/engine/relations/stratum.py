"""A group of predicates that depend on each other, computed as far as they have been asked for.

A call with bound arguments adds its keys to a store of demands, and the clauses are rewritten to derive
only what is demanded (supplementary magic sets). A call with none makes the predicate complete.
"""

from collections import Counter
from collections.abc import Iterator

from kbshell.engine.relations.derivation import Derivation
from kbshell.engine.relations.join import JoinContext
from kbshell.engine.relations.limits import blamed
from kbshell.engine.relations.literals import (
    Arguments,
    Call,
    Clause,
    Literal,
    Lookup,
    Predicate,
    known_positions,
    variables,
)
from kbshell.engine.relations.planning import order
from kbshell.engine.relations.program import Program
from kbshell.engine.relations.shortcuts import FEW_ROWS, FIRST_TRY, take_shortcut
from kbshell.engine.relations.store import FactStore, Positions
from kbshell.engine.relations.strata import Group
from kbshell.engine.relations.tuples import Columns

_FEW_KEYS = 64
_FEW_CALLS = 16


class Stratum:
    def __init__(self, group: Group, program: Program) -> None:
        self.program = program
        self.stores = {predicate: self._store(predicate.arity) for predicate in group}
        self.derivations: list[Derivation] = []
        self.skips_steps = False  # whether it holds facts without those that they were derived through
        self._demands: dict[tuple[Predicate, Positions], FactStore] = {}
        self._complete: list[Derivation] = []
        self._endless = program.is_endless(group[0])
        self._finite_recursion = program.strata.is_recursive(group) and not self._endless
        self.begin_query()

    def begin_query(self) -> None:
        self.stepwise = False  # set for a proof, which needs every step
        self._calls = self._keys = 0

    def solve(
        self, predicate: Predicate, mode: Positions, keys: Columns, count: int, context: JoinContext
    ) -> FactStore:
        if (predicate, ()) not in self._demands and (new := self._demand(predicate, mode).add(keys, count)):
            self._calls, self._keys = self._calls + 1, self._keys + new
            if self._is_wanted_whole(predicate):
                self._demand(predicate, ())
            self.saturate(context)
        return self.stores[predicate]

    def saturate(self, context: JoinContext) -> None:
        """Derive until nothing is new."""
        if all((predicate, ()) in self._demands for predicate in self.stores):
            self.derivations = self._complete
        rounds: Counter[Derivation] = Counter()
        done = -1
        while done < (done := rounds.total()):
            for derivation in self.derivations:
                with blamed(derivation.rule):
                    self._exhaust(derivation, rounds, context)

    def _exhaust(self, derivation: Derivation, rounds: Counter[Derivation], context: JoinContext) -> None:
        """Let one clause derive from its own results until nothing is new."""
        store, slow, due = derivation.store, 0, FIRST_TRY
        start = store.size
        while derivation.advance(context):
            rounds[derivation] += 1
            slow = slow + 1 if store.size - start <= FEW_ROWS else 0
            if self._endless:
                context.budget.recur(rounds[derivation])
            elif slow == due and not self.stepwise:
                self.skips_steps |= take_shortcut(derivation, start, slow, self.program, context)
                due *= 2
            start = store.size

    def _is_wanted_whole(self, predicate: Predicate) -> bool:
        """Asked about much or often, a recursion is quicker to compute once and for all."""
        much = self._keys > max(_FEW_KEYS, len(self.program.terms) // 4) or self._calls > _FEW_CALLS
        return much and not self.stepwise and self._finite_recursion and self.program.accepts(predicate, ())

    def _store(self, arity: int) -> FactStore:
        return FactStore(arity, self.program.terms.entries)

    def _demand(self, predicate: Predicate, mode: Positions) -> FactStore:
        """The keys that a mode is asked for. Its first use sets its clauses to work."""
        if (predicate, mode) not in self._demands:
            demands = self._demands[predicate, mode] = self._store(len(mode))
            derivations = self._walks(predicate, mode, demands) or [
                derivation
                for clause in self.program.clauses[predicate]
                for derivation in self._rewritten(predicate, mode, demands, clause)
            ]
            self.derivations = self.derivations + derivations
            if not mode:
                self._complete += derivations
        return self._demands[predicate, mode]

    def _rewritten(
        self, predicate: Predicate, mode: Positions, demands: FactStore, clause: Clause
    ) -> Iterator[Derivation]:
        """A clause is cut at each recursive call: the bindings so far wait in a store for its answers."""
        keys = _at(clause.arguments, mode)
        literals = self.program.ordering(clause, mode).literals
        body: list[Literal] = [Lookup(demands, keys, 0)] if mode else []
        bound = set(variables(keys))
        for at, literal in enumerate(literals):
            if isinstance(literal, Call) and literal.predicate in self.stores:
                called = known_positions(literal.arguments, bound)
                if not mode and self.program.accepts(literal.predicate, ()):
                    called = ()
                asked = self._demand(literal.predicate, called)
                if called:
                    later = [*clause.arguments, *(name for each in literals[at:] for name in each.arguments)]
                    live = tuple(name for name in variables(later) if name in bound)
                    waiting = self._store(len(live))
                    yield Derivation(waiting, live, tuple(body), clause.rule)
                    key = _at(literal.arguments, called)
                    yield Derivation(asked, key, (Lookup(waiting, live, 0),), clause.rule, is_demand=True)
                    body = [Lookup(waiting, live, 0)]
                body.append(Lookup(self.stores[literal.predicate], literal.arguments, 0))
            else:
                body.append(literal)
            bound.update(variables(literal.arguments))
        yield Derivation(self.stores[predicate], clause.arguments, tuple(body), clause.rule)

    def _walks(self, predicate: Predicate, mode: Positions, demands: FactStore) -> list[Derivation]:
        """Where recursive calls hand their answers back unchanged, only note where each key leads.

        `path(X, Z) :- edge(X, Y), path(Y, Z)` would otherwise find the paths of every node on the way.
        """
        free = tuple(at for at in range(predicate.arity) if at not in mode)
        if self.stepwise or not (self._finite_recursion and len(self.stores) == 1 and mode and free):
            return []
        origin = tuple(self.program.translator.fresh() for _ in mode)
        reached = self._store(2 * len(mode))
        found = [Derivation(reached, origin + origin, (Lookup(demands, origin, 0),), None)]
        for clause in self.program.clauses[predicate]:
            calls = [each for each in clause.body if isinstance(each, Call) and each.predicate == predicate]
            rest = [each for each in clause.body if each not in calls]
            body = (Lookup(reached, origin + _at(clause.arguments, mode), 0), *rest)
            if not calls:
                head = tuple(
                    origin[mode.index(at)] if at in mode else each for at, each in enumerate(clause.arguments)
                )
                found.append(Derivation(self.stores[predicate], head, body, clause.rule))
            elif len(calls) == 1 and self._hands_back(clause, calls[0], rest, mode, free):
                found.append(Derivation(reached, origin + _at(calls[0].arguments, mode), body, clause.rule))
            else:
                return []
        self.skips_steps = True
        return found

    def _hands_back(
        self, clause: Clause, call: Call, rest: list[Literal], mode: Positions, free: Positions
    ) -> bool:
        answers, keys = _at(clause.arguments, free), variables(_at(clause.arguments, mode))
        ordering = order(rest, keys, self.program)
        return (
            _at(call.arguments, free) == answers
            and len(variables(answers)) == len(free)
            and not ordering.stuck
            and ordering.bound.isdisjoint(variables(answers))
            and ordering.bound.issuperset(variables(_at(call.arguments, mode)))
        )


def _at(arguments: Arguments, positions: Positions) -> Arguments:
    return tuple(arguments[at] for at in positions)
