"""The instances of a condition: what the joins settle about it, and what they leave to the calculus."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from kbshell.engine.relations.bindings import Bindings
from kbshell.engine.relations.database import Database
from kbshell.engine.relations.limits import LimitError
from kbshell.engine.relations.literals import Predicate, arguments_of, variables_in
from kbshell.engine.relations.translation import (
    Conjunction,
    alternatives,
    map_aggregates,
    substitute,
    terms_of,
    visible,
)
from kbshell.language import format_condition, format_term
from kbshell.language.tokens import Mistake
from kbshell.model import (
    FALSE,
    TRUE,
    And,
    Comparison,
    Compound,
    Condition,
    Not,
    Proposition,
    Relation,
    Term,
    Variable,
    Vocabulary,
    all_of,
    any_of,
)
from kbshell.model.conditions import map_terms
from kbshell.model.terms import map_variables

_INSTANCE_COST = 100  # an instance takes the memory of about this many facts


class Instance(NamedTuple):
    """One way for a condition to hold: if its `premise` does, given the `settled` conditions, which do."""

    premise: Condition
    settled: Conjunction
    values: dict[str, Term]
    result: Term = 0  # what a numeric conclusion computes


def either(instances: Sequence[Instance]) -> Condition:
    premises = dict.fromkeys(instance.premise for instance in instances)
    return TRUE if TRUE in premises else any_of(premises)


class Instantiator:
    """Names each uncertain tuple that it meets, and keeps it waiting until it is given its own rules."""

    def __init__(self, database: Database, vocabulary: Vocabulary) -> None:
        self.database = database
        self.program = database.program
        self.vocabulary = vocabulary
        self.atoms: dict[str, Relation] = {}
        self._names: dict[Relation, str] = {}
        self._waiting: dict[Predicate, list[Relation]] = defaultdict(list)
        self._allowance = database.budget.limits.facts // _INSTANCE_COST

    def name(self, atom: Relation) -> str:
        if atom not in self._names:
            name = self._names[atom] = format_condition(atom)
            self.atoms[name] = atom
            self._waiting[Predicate.of(atom)].append(atom)
        return self._names[atom]

    def take_waiting(self) -> list[list[Relation]]:
        waiting, self._waiting = self._waiting, defaultdict(list)
        return list(waiting.values())

    def match(self, pattern: Relation | Proposition, atoms: Sequence[Relation]) -> tuple[list[int], Bindings]:
        """Which tuples fit a pattern, and the values that they give its variables."""
        places = [self.program.translator.fresh() for _ in arguments_of(pattern)]
        columns = map(self.database.terms.encode_all, zip(*(atom.arguments for atom in atoms)))
        fits = And(tuple(Relation("=", pair) for pair in zip(map(Variable, places), arguments_of(pattern))))
        rows, table = self.database.extend(Bindings(dict(zip(places, columns))), fits)
        return rows.tolist(), table.only(name for name in table.columns if name not in places)

    def instances(self, condition: Condition, table: Bindings, result: Term = 0) -> list[list[Instance]]:
        """For each row of a table, the instances of a condition that have the row's values."""
        found: list[list[Instance]] = [[] for _ in range(table.size)]
        for conditions in alternatives(self.program.translator.named(condition)) if table.size else ():
            for row, instance in self._of_conjunction(conditions, table, result):
                found[row].append(instance)
        return found

    def _of_conjunction(
        self, conditions: Conjunction, table: Bindings, result: Term
    ) -> Iterator[tuple[int, Instance]]:
        is_open = self.program.uncertainty.is_open
        settled = tuple(each for each in conditions if not is_open(each) and terms_of(each))
        totals: list[Condition] = []
        unsettled = [self._lift(each, totals) for each in conditions if each not in settled]
        result = map_aggregates(result, lambda aggregate: self._total(aggregate, totals))
        finders = (*settled, *totals, *(each for each in unsettled if isinstance(each, Relation)))
        scope = visible([*settled, *unsettled])
        wanted = [
            *(name for name in variables_in(*terms_of(And(tuple(unsettled)))) if name in scope),
            *variables_in(result),
        ]
        rows, wider = self.database.extend(table, And(finders), wanted)
        self._spend(wider.size)
        values = self.database.values(wider)
        parts = zip(*(self._ground(each, wider, values) for each in unsettled), [TRUE] * wider.size)
        for row, own, premises in zip(rows.tolist(), values, parts):
            if FALSE not in premises:
                premise = all_of(each for each in premises if each != TRUE)
                yield row, Instance(premise, settled, own, _computed(result, own))

    def _lift(self, condition: Condition, totals: list[Condition]) -> Condition:
        """A comparison with a variable for each aggregate, whose value the joins then find."""
        if isinstance(condition, (Relation, Not)):
            return condition
        return map_terms(condition, lambda term: map_aggregates(term, lambda each: self._total(each, totals)))

    def _total(self, aggregate: Compound, totals: list[Condition]) -> Variable:
        variable = Variable(self.program.translator.fresh())
        totals.append(self.program.translator.named(Comparison(variable, "=", aggregate)))
        if self.program.uncertainty.is_open(totals[-1]):
            message = f"`{aggregate.functor}` cannot range over what rests on weights or answers."
            raise Mistake(
                message, aggregate.functor, "Use `at least 2 of (…)`, or give each its own weighted rule."
            )
        return variable

    def _ground(
        self, condition: Condition, table: Bindings, values: list[dict[str, Term]]
    ) -> list[Condition]:
        if not terms_of(condition):
            return [condition] * table.size
        if isinstance(condition, Not):
            found = map(either, self.instances(condition.operand, table))
            return [FALSE if each == TRUE else TRUE if each == FALSE else Not(each) for each in found]
        return [self._ground_atom(condition, each) for each in values]

    def _ground_atom(self, atom: Condition, values: dict[str, Term]) -> Condition:
        match atom:
            case Comparison(str(name), "=" | "!=", Variable()) if not self.vocabulary[name].kind.numeric:
                value, domain = values[variables_in(atom.right)[0]], self.vocabulary[name].domain
                fits = isinstance(value, (str, int, float, date)) and (not domain or value in domain.values)
                test = Proposition(name, value) if fits else FALSE  # type: ignore[arg-type]
                return test if atom.operator == "=" else Not(test)
        ground = substitute(atom, values)
        if isinstance(ground, Relation):
            return Proposition(self.name(ground))
        return ground if _are_numbers(terms_of(atom), values) else FALSE

    def _spend(self, instances: int) -> None:
        self._allowance -= instances
        if self._allowance < 0:
            most = self.database.budget.limits.facts // _INSTANCE_COST
            raise LimitError(
                f"went past {most:,} uncertain instances, a hundredth of the facts allowed", "facts"
            )


def _are_numbers(terms: list[Term], values: dict[str, Term]) -> bool:
    return all(isinstance(values[name], (int, float, date)) for name in variables_in(*terms))


def _computed(expression: Term, values: dict[str, Term]) -> Term:
    for name in variables_in(expression):
        if not _are_numbers([Variable(name)], values):
            message = f"This computes a number, but `{name}` can be `{format_term(values[name])}`."
            raise Mistake(message, name, f"To conclude a value, use a relation, as in `then colour({name})`.")
    return map_variables(expression, lambda each: values[each.name])
