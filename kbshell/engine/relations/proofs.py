"""Why a crisp fact holds, and why one does not. A query records nothing: both are worked out after it."""

from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

import numpy as np

from kbshell.engine.relations.bindings import Bindings
from kbshell.engine.relations.database import Database
from kbshell.engine.relations.join import ArgumentMatcher, JoinPlan
from kbshell.engine.relations.literals import (
    Call,
    Clause,
    Head,
    Predicate,
    arguments_of,
    variables,
    variables_in,
)
from kbshell.engine.relations.safety import UnboundError
from kbshell.engine.relations.stratum import Stratum
from kbshell.engine.relations.terms import Ids
from kbshell.engine.relations.translation import Conjunction, alternatives, substitute, terms_of, visible
from kbshell.model import And, Condition, Not, Relation, Statement, conjuncts
from kbshell.model.terms import has_variables


class ProofStep(NamedTuple):
    """The rule that gave a fact, and its conditions with the values that they had."""

    rule: Statement
    conditions: Conjunction


class Attempt(NamedTuple):
    """How far a rule gets toward a goal: an example of the conditions that hold, and the one that fails."""

    held: Conjunction
    failed: Condition
    ways: int  # in how many ways those conditions hold
    obstacle: Condition | None  # for a failed negation, an example of what is so


def prove(database: Database, facts: Iterable[Condition]) -> dict[Condition, ProofStep]:
    """A reason for each derived one of some true facts, and for all that they rest on. None is circular."""
    strata = database.program.strata
    rank = {predicate: at for at, group in enumerate(strata.groups) for predicate in group}
    waiting: list[tuple[int, int, Head]] = []
    seen, reasons, tickets = set(), dict[Condition, ProofStep](), count()

    def wait_for(conditions: Iterable[Condition]) -> None:
        for each in conditions:
            if isinstance(each, Head) and Predicate.of(each) in rank and each not in seen:
                seen.add(each)
                heappush(waiting, (-rank[Predicate.of(each)], next(tickets), each))

    wait_for(facts)
    with database.working():
        while waiting:  # from the top down, since a stratum that is computed again upsets those above it
            fact = heappop(waiting)[2]
            if reason := _reason(database, fact):
                reasons[fact] = reason
                wait_for(reason.conditions)
    return reasons


def _reason(database: Database, fact: Head) -> ProofStep | None:
    """The instance of a rule whose premises were derived earliest, and so before the fact itself."""
    if database.is_stated(fact):
        return None
    predicate = Predicate.of(fact)
    columns = list(database.terms.encode_all(arguments_of(fact))[:, None])
    stratum = database.stratum(predicate, stepwise=True)
    store = stratum.solve(predicate, tuple(range(predicate.arity)), columns, 1, database)
    arrival = store.arrival(store.find(columns, 1))[0]
    for clause in database.program.clauses[predicate]:
        given = variables(clause.arguments)
        wanted = variables([*given, *(each for literal in clause.body for each in literal.arguments)])
        plan = JoinPlan.of(clause.body, given, wanted, database)
        for table in plan.run(ArgumentMatcher(clause.arguments, ()).table(columns, 1)):
            latest = _latest_premise(clause, table, stratum)
            if clause.rule and latest.min() < arrival:
                (values,) = database.values(table.take(latest.argmin(0, keepdims=True)))
                return ProofStep(clause.rule, tuple(substitute(each, values) for each in clause.conditions))
    raise AssertionError(f"{fact} was derived, yet no rule gives it")


def _latest_premise(clause: Clause, table: Bindings, stratum: Stratum) -> Ids:
    latest = np.full(table.size, -1)
    for literal in clause.body:
        if isinstance(literal, Call) and (store := stratum.stores.get(literal.predicate)) is not None:
            rows = store.find([table[each] for each in literal.arguments], table.size)
            latest = np.maximum(latest, store.arrival(rows))
    return latest


def examples(database: Database, condition: Condition, most: int) -> list[Condition]:
    """A condition with the values of its first few solutions."""
    named = database.program.translator.named(condition)
    wanted = visible(conjuncts(named)) if len(alternatives(named)) == 1 else []
    _, table = database.extend(Bindings(), named, wanted)
    return [
        substitute(named, values) for values in database.values(table.take(database.ordered(table)[:most]))
    ]


def attempts(database: Database, premise: Condition, head: Head, goal: Head) -> Iterator[Attempt]:
    """Where each alternative of a rule stops short of a goal. What the calculus decides is left aside."""
    program = database.program
    pairs = zip(arguments_of(head), arguments_of(goal))
    fits = And(tuple(Relation("=", pair) for pair in pairs if not has_variables(pair[1])))
    _, table = database.extend(
        Bindings(), fits, [name for name in variables_in(*terms_of(fits)) if name != "_"]
    )
    for conditions in alternatives(program.translator.named(premise)) if table else ():
        scope = {*variables_in(*arguments_of(head)), *visible(conditions)}
        if attempt := _attempt(database, program.finding(conditions, table.columns), scope, table):
            yield attempt


def _attempt(database: Database, conditions: Conjunction, scope: set[str], table: Bindings) -> Attempt | None:
    waiting, held = list(conditions), list[Condition]()
    while step := _next_step(database, waiting, scope, table):
        condition, wider = step
        if not wider:
            (values,) = database.values(table.take(np.zeros(1, int)))
            failed = substitute(condition, values)
            obstacle = examples(database, failed.operand, 1)[0] if isinstance(failed, Not) else None
            return Attempt(tuple(substitute(each, values) for each in held), failed, table.size, obstacle)
        waiting.remove(condition)
        held.append(condition)
        table = wider
    return None


def _next_step(
    database: Database, waiting: list[Condition], scope: set[str], table: Bindings
) -> tuple[Condition, Bindings] | None:
    """The first condition that can be tried, of those that share a variable with what is known if any do."""
    names = {each: [name for name in variables_in(*terms_of(each)) if name in scope] for each in waiting}
    for condition in sorted(
        waiting, key=lambda each: bool(names[each]) and table.columns.keys().isdisjoint(names[each])
    ):
        try:
            return condition, database.extend(table, condition, names[condition])[1]
        except UnboundError:
            continue
    return None
