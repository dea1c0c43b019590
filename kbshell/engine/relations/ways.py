"""Sorts each alternative of a condition into what the joins settle and what they leave to the calculus."""

from typing import NamedTuple

from kbshell.engine.relations.literals import variables_in
from kbshell.engine.relations.program import Program
from kbshell.engine.relations.translation import HIDDEN, Conjunction, map_aggregates, terms_of, visible
from kbshell.model import And, AtLeast, Comparison, Compound, Condition, Not, Or, Relation, Term, Variable
from kbshell.model.conditions import map_terms


class Way(NamedTuple):
    """In `unsettled` and `result`, each crisp aggregate is a variable, whose value the joins find."""

    finders: Conjunction
    needed: tuple[str, ...]  # the variables that the joins must give values to
    settled: Conjunction  # what a proof shows as facts
    unsettled: Conjunction
    result: Term | None


def ways_of(program: Program, condition: Condition, given: tuple[str, ...], result: Term | None) -> list[Way]:
    """They are the same in every case, so the program keeps them."""
    key = condition, given, result
    if key not in program.ways:
        program.ways[key] = [
            _way(program, each, given, result) for each in program.alternatives(condition, given)
        ]
    return program.ways[key]


def _way(program: Program, conditions: Conjunction, given: tuple[str, ...], result: Term | None) -> Way:
    uncertainty, totals = program.uncertainty, list[Condition]()

    def total(aggregate: Compound) -> Term:
        if uncertainty.is_open_term(aggregate):
            return aggregate
        variable = Variable(f"{HIDDEN}value of {aggregate}")
        totals.append(Comparison(variable, "=", aggregate))
        return variable

    def lifted(test: Condition) -> Condition:
        is_plain = isinstance(test, (Relation, Not, Or, AtLeast))
        return test if is_plain else map_terms(test, lambda term: map_aggregates(term, total))

    crisp = tuple(each for each in conditions if not uncertainty.is_open(each) and terms_of(each))
    unsettled = tuple(lifted(each) for each in conditions if each not in crisp)
    amounts = [] if result is None else [map_aggregates(result, total)]
    scope = {
        *visible([*crisp, *unsettled]),
        *variables_in(*(map_aggregates(each, lambda _: 0) for each in amounts)),
    }
    needed = tuple(name for name in variables_in(*terms_of(And(unsettled)), *amounts) if name in scope)
    settled = (*filter(program.is_list, unsettled), *(each for each in crisp if not program.is_source(each)))
    amount = amounts[0] if amounts else None
    return Way(
        program.finding((*crisp, *totals, *unsettled), given, amount), needed, settled, unsettled, amount
    )
