"""The instances of a condition: what the joins settle about it, and what they leave to the calculus."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import product
from typing import NamedTuple, cast

import numpy as np

from kbshell.data.sheet import value_key
from kbshell.engine.relations.bindings import Bindings
from kbshell.engine.relations.database import Database
from kbshell.engine.relations.definitions import is_items
from kbshell.engine.relations.equations import as_expression
from kbshell.engine.relations.impure import is_predefined
from kbshell.engine.relations.limits import LimitError, RuleError
from kbshell.engine.relations.literals import Predicate, arguments_of, ranged_over, variables_in
from kbshell.engine.relations.numbers import check_numbers
from kbshell.engine.relations.terms import INFINITIES
from kbshell.engine.relations.translation import (
    HIDDEN,
    Conjunction,
    own_variables,
    substitute_in,
    terms_of,
    variable_operands,
)
from kbshell.engine.relations.unlisted import Gap, Unlisted
from kbshell.engine.relations.ways import Way, ways_of
from kbshell.language import format_condition
from kbshell.language.spelling import Speller
from kbshell.model import (
    FALSE,
    TRUE,
    Among,
    And,
    Ask,
    AtLeast,
    Attribute,
    Between,
    Comparison,
    Compound,
    Conclusion,
    Condition,
    Kind,
    Not,
    Or,
    Proposition,
    Relation,
    Symbol,
    Term,
    Unknown,
    Value,
    Variable,
    Vocabulary,
    all_of,
    any_of,
    atoms,
    conjuncts,
)
from kbshell.model.conditions import expressions, map_terms
from kbshell.model.terms import is_aggregate, operands

UNDEFINED = Compound("/", (0, 0))

_MANY_VALUES = 50
_INSTANCE_COST = 100  # an instance takes the memory of about this many facts

Values = dict[str, Term]


class Instance(NamedTuple):
    """One way for a condition to hold: if its `premise` does, given the `settled` conditions, which do.

    A `partial` one stands for all the instances that an answer yet to come may bring.
    """

    premise: Condition
    settled: Conjunction
    values: Values
    result: Term | None = None  # the number that a conclusion computes, if it has one and that is a number
    partial: bool = False


class GroundAggregate(NamedTuple):
    """An aggregate over what is uncertain. It adds one amount for each value of its `own` variables."""

    written: Compound
    own: tuple[str, ...]
    instances: list[Instance]


def either(instances: Iterable[Instance]) -> Condition:
    """That one of some instances holds. Where they are many values of one name, that is one test."""
    premises = dict.fromkeys(instance.premise for instance in instances)
    tests = [each for each in premises if isinstance(each, Proposition) and each.value is not None]
    if len(premises) == len(tests) > _MANY_VALUES and len({each.name for each in tests}) == 1:
        return Among(tests[0].name, tuple(each.value for each in tests if each.value is not None))
    return TRUE if TRUE in premises else any_of(premises)


class Instantiator:
    """Names each uncertain tuple, attribute and aggregate that it meets. Each then waits for its rules."""

    def __init__(
        self, database: Database, vocabulary: Vocabulary, given: Mapping[Relation, Sequence[Value]]
    ) -> None:
        self.database = database
        self.program = database.program
        self.vocabulary = vocabulary
        self.atoms: dict[str, Relation] = {}
        self.aggregates: dict[str, GroundAggregate] = {}
        self.probes: dict[Relation, Term] = {}  # the expressions whose values the joins need
        self.unlisted = Unlisted(database, given)
        self._given = given
        self._names: dict[Relation, str] = {}
        self._awaited: dict[Relation, Condition] = {}
        self._spellings: dict[str, dict[str, Value]] = {}
        self._excused: set[str] = set()  # variables that the condition in hand allows to be no number
        self._whens: dict[Relation, Condition] = {}
        self._listed: dict[Relation, Condition] = {}
        self._waiting: dict[Predicate, list[Relation]] = defaultdict(list)
        self._allowance = database.budget.limits.facts // _INSTANCE_COST

    def name(self, atom: Relation) -> str:
        if not atom.arguments:
            return atom.name
        if (name := self._names.get(atom)) is None:
            name = self._names[atom] = format_condition(atom)
            self.atoms[name] = atom
            self._waiting[Predicate.of(atom)].append(atom)
        return name

    def take_waiting(self) -> list[list[Relation]]:
        waiting, self._waiting = self._waiting, defaultdict(list)
        return list(waiting.values())

    def instances(
        self, condition: Condition, table: Bindings, result: Term | None = None, wanted: Sequence[str] = ()
    ) -> list[list[Instance]]:
        """For each row of a table, the instances of a prepared condition that have the row's values."""
        found: list[list[Instance]] = [[] for _ in range(table.size)]
        outer = self._excused
        self._excused = outer | _tested_otherwise(condition)
        for way in ways_of(self.program, condition, tuple(table.columns), result) if table.size else ():
            rows, wider = self.database.join(table, way.finders, (*way.needed, *wanted))
            for row, instance in self._ground_all(way.unsettled, wider, way.result, way.settled):
                found[rows[row]].append(instance)
            if limits := [each for each in _limits(way.unsettled) if each not in self._excused]:
                _check_limits(limits, self.database.values(wider))
            for gap in self.unlisted.gaps(way.finders, table):
                for row, instance in self._partial(gap, way):
                    found[row].append(instance)
        self._excused = outer
        return found

    def _ground_all(
        self, conditions: Sequence[Condition], table: Bindings, result: Term | None, settled: Conjunction
    ) -> Iterator[tuple[int, Instance]]:
        self._spend(table.size)
        values = self.database.values(table)
        parts = zip(*(self._ground(each, table, values) for each in conditions), [TRUE] * table.size)
        results = [None] * table.size if result is None else self._computed(result, table, values)
        for row, (own, premises, computed) in enumerate(zip(values, parts, results)):
            if (premise := _all(premises)) != FALSE:
                yield row, Instance(premise, settled, own, computed)

    def _partial(self, gap: Gap, way: Way) -> Iterator[tuple[int, Instance]]:
        """What stands for the instances that are missing, with the conditions that can be tested already."""
        unbound = set(way.needed).difference(gap.table.columns)
        ready = [each for each in way.unsettled if unbound.isdisjoint(variables_in(*terms_of(each)))]
        result = (
            way.result if way.result is not None and unbound.isdisjoint(variables_in(way.result)) else None
        )
        self._await(dict.fromkeys(each for sources in gap.sources for each in sources))
        for row, instance in self._ground_all(ready, gap.table, result, ()):
            premise = _all(
                (instance.premise, any_of(dict.fromkeys(self._awaited[each] for each in gap.sources[row])))
            )
            yield gap.rows[row], instance._replace(premise=premise, partial=True)

    def _await(self, keys: Iterable[Relation]) -> None:
        """Work out, for each key of a source, the condition that waits for its answer."""
        new: dict[Predicate, list[Relation]] = defaultdict(list)
        for key in (each for each in keys if each not in self._awaited):
            new[Predicate(key.name, len(key.arguments) + 1)].append(key)
        for source, own in new.items():
            variables, expression = self.program.sources[source]
            _, table = self.match(Relation(source.name, tuple(map(Variable, variables))), own)
            values = [
                UNDEFINED if each is None else each
                for each in self._computed(expression, table, self.database.values(table))
            ]
            symbol = self.vocabulary.symbol_of(_unmarked(expression))
            if symbol and symbol.kind is Kind.LIST:  # to the calculus, a list is its length
                usual = len(symbol.default) if isinstance(symbol.default, tuple) else 0
                for key, name, asked in zip(own, values, self._asked(symbol.name, own)):
                    self._awaited[key] = _all((asked, Comparison(name, "!=" if usual else ">", usual)))
            else:
                self.probes |= zip(own, values)
                self._awaited |= {key: self._other_value(expression, key) for key in own}

    def whens(self, atoms: Sequence[Relation]) -> list[Condition]:
        """Where the question about each of some tuples is asked."""
        if new := [each for each in dict.fromkeys(atoms) if each not in self._whens]:
            own = self.program.definitions.get(Predicate.of(new[0]), ())
            asks = [each for each in own if isinstance(each.statement, Ask) and not each.is_list]
            self._whens |= dict.fromkeys(new, TRUE)
            for definition in asks:
                rows, table = self.match(definition.head, new)
                self._whens |= zip(
                    (new[row] for row in rows), map(either, self.instances(definition.premise, table))
                )
        return [self._whens[each] for each in atoms]

    def _asked(self, name: str, keys: Sequence[Relation]) -> list[Condition]:
        """Where a list question is asked, for each of some keys."""
        if keys[0].arguments:
            return self.whens([Relation(name, each.arguments) for each in keys])
        return [Proposition(self.database.guards[name]) if name in self.database.guards else TRUE]

    def awaiting_lists(self, predicate: Predicate) -> Condition:
        """The condition that waits for the lists from which a predicate may get more tuples."""
        keys = [each for each in self.unlisted.sources_of(predicate) if is_items(each.name)]
        self._await(keys)
        return _at_least(1, list(dict.fromkeys(self._awaited[each] for each in keys)))

    def _other_value(self, expression: Term, key: Relation) -> Condition:
        """That an expression has a value which the joins have not been given."""
        ground, found = self.probes[key], self._given.get(key)
        if not found:  # a test that waits for as long as the value is missing, whatever its bounds
            symbol = self.vocabulary.symbol_of(_unmarked(expression))
            if symbol is None or symbol.kind.numeric:
                return Comparison(ground, "!=", ground)
            test = Proposition(str(ground), symbol.values[0] if has_fixed_values(symbol) else "")
            return Or((test, Not(test)))
        tests = (
            Proposition(str(ground), each) if self._has_values(expression) else Comparison(ground, "=", each)
            for each in found
        )
        # Where this network is tried with other answers, nothing is known of what they would bring.
        return And((*map(Not, tests), Comparison(UNDEFINED, ">", 0)))

    def match(self, pattern: Relation | Proposition, atoms: Sequence[Relation]) -> tuple[list[int], Bindings]:
        """Which tuples fit a pattern, and the values that they give its variables."""
        columns = map(self.database.terms.encode_all, zip(*(atom.arguments for atom in atoms)))
        table = Bindings({f"{HIDDEN}given {at}": each for at, each in enumerate(columns)}, len(atoms))
        return self.database.unify(table, tuple(map(Variable, table.columns)), arguments_of(pattern))

    def _ground(self, condition: Condition, table: Bindings, values: list[Values]) -> list[Condition]:
        """What is left of a condition in each row."""
        match condition:
            case _ if not terms_of(condition):
                return [condition] * table.size
            case Not(operand):
                return [_not(either(each)) for each in self.instances(operand, table)]
            case Or(parts) | AtLeast(_, parts):
                least = condition.count if isinstance(condition, AtLeast) else 1
                rows = zip(*(map(either, self.instances(each, table)) for each in parts))
                return [_at_least(least, row) for row in rows]
            case Relation("=", (subject, value)):
                names = self._computed(subject, table, values)
                return [self._has_value(subject, str(name), value) for name in names]
            case Relation() if self.program.is_list(condition):
                return self._memberships([_relation(condition, each) for each in values])
            case Relation():
                return [Proposition(self.name(_relation(condition, each))) for each in values]
            case Unknown(name, arguments):
                return [Unknown(self.name(_relation(Relation(name, arguments), each))) for each in values]
            case Comparison(subject, "=" | "!=" as sign, Variable(name)) if self._has_values(subject):
                tests = zip(self._computed(subject, table, values), (each[name] for each in values))
                found = [self._has_value(subject, str(flat), value) for flat, value in tests]
                return found if sign == "=" else list(map(_not, found))
        sides = zip(*(self._computed(each, table, values) for each in expressions(condition)))  # type: ignore[arg-type]
        return [_with_sides(condition, each) for each in sides]

    def _has_values(self, term: Term) -> bool:
        symbol = self.vocabulary.symbol_of(_unmarked(term))
        return symbol is not None and not symbol.kind.numeric

    def _has_value(self, subject: Term, name: str, value: Term) -> Condition:
        symbol = self.vocabulary.symbol_of(_unmarked(subject))
        if symbol is None or not isinstance(value, (str, int, float, date)):
            return FALSE
        if symbol.kind.numeric:
            return FALSE if (number := as_quantity(value)) is None else Comparison(name, "=", number)
        if has_fixed_values(symbol) and value not in symbol.values:  # it may be spelt in another letter case
            if symbol.name not in self._spellings:
                self._spellings[symbol.name] = {value_key(each): each for each in symbol.values}
            meant = self._spellings[symbol.name].get(value_key(value))
            if meant is None and (number := as_quantity(value)) in symbol.values:
                meant = cast(Value, number)
            return FALSE if meant is None else Proposition(name, meant)
        return Proposition(name, value)

    def _memberships(self, atoms: list[Relation]) -> list[Condition]:
        """The tuples of a list get no names: one holds if it was listed, and its question is asked."""
        if new := [each for each in dict.fromkeys(atoms) if each not in self._listed]:
            (definition,) = self.program.definitions[Predicate.of(new[0])]
            self._listed |= dict.fromkeys(new, FALSE)
            rows, table = self.match(definition.head, new)
            for row, instances in zip(rows, self.instances(definition.premise, table)):
                self._listed[new[row]] = either(instances)
        return [self._listed[each] for each in atoms]

    def _computed(self, term: Term, table: Bindings, values: list[Values]) -> list[Term | None]:
        """An expression over plain names in each row, or None where a variable's value is no number."""
        match term:
            case Variable(name):
                return [as_quantity(each[name]) for each in values]
            case Attribute(name, arguments):
                return [self.name(_relation(Relation(name, arguments), each)) for each in values]
            case Compound() if is_aggregate(term):
                return list(self._aggregated(term, table, values))
            case Compound(functor):
                rows = zip(*(self._computed(each, table, values) for each in operands(term)))
                return [None if None in row else Compound(functor, row) for row in rows]
        return [term] * table.size

    def _aggregated(self, aggregate: Compound, table: Bindings, values: list[Values]) -> list[str]:
        """The name of an aggregate in each row, which is its own text."""
        shared = [name for name in variables_in(aggregate) if name in table.columns]
        spell = Speller(capitals=False).term
        names = [spell(substitute_in(aggregate, each)) for each in values]
        new = {name: row for row, name in enumerate(names) if name not in self.aggregates}
        equations: list[Condition] = []
        result = as_expression((*aggregate.arguments[:-1], 1)[0], equations)
        over: Condition = And((*conjuncts(self.program.prepared(ranged_over(aggregate))), *equations))
        over = self.program.translator.counting(aggregate, over)
        own = own_variables(over, shared)
        found = self.instances(over, table.take(np.array(list(new.values()), int), shared), result, own)
        for name, instances in zip(new, found):
            self.aggregates[name] = GroundAggregate(aggregate, own, instances)
            for each in (each for each in instances if each.result is None):
                for variable in variable_operands(result):
                    check_numbers([each.values.get(variable.name, 0)], variable.name, result)
        return names

    def _spend(self, instances: int) -> None:
        self._allowance -= instances
        if self._allowance < 0:
            most = self.database.budget.limits.facts // _INSTANCE_COST
            raise LimitError(
                f"went past {most:,} uncertain instances, a hundredth of the facts allowed", "facts"
            )


def _limits(conditions: Conjunction) -> list[str]:
    """The variables whose values some conditions put in order with an amount."""
    tests = (
        each
        for each in conditions
        if isinstance(each, Between) or (isinstance(each, Comparison) and each.operator[0] in "<>")
    )
    return [each.name for test in tests for side in terms_of(test) for each in variable_operands(side)]


def _tested_otherwise(condition: Condition) -> set[str]:
    """The variables that an alternative tests in another way, as in `n < H or not number(H)`."""
    tests = (test for each in conjuncts(condition) if isinstance(each, (Or, AtLeast)) for test in atoms(each))
    return {
        name
        for test in tests
        if not _limits((test,)) and (not isinstance(test, Relation) or is_predefined(Predicate.of(test)))
        for name in variables_in(*terms_of(test))
    }


def _check_limits(limits: Iterable[str], rows: list[Values]) -> None:
    """A band whose end is empty or a word would hold nothing, where an open end was meant."""
    for name, row in product(limits, rows):
        if as_quantity(row.get(name, 0)) is None:
            if any(isinstance(end, date) for each in rows for end in each.values()):
                raise RuleError(f"met a band with no date for `{name}`", "Write 9999-12-31 for an open end.")
            hint = f"Write `inf` or `-inf` for a band with no end, or skip such rows with `number({name})`."
            raise RuleError(f"met a band with no number for `{name}`", hint)


def as_quantity(value: Term) -> Term | None:
    """A value that arithmetic can take, or else None. A code such as `02` stands for its number."""
    if isinstance(value, str) and value.isdecimal():
        return int(value)
    return value if isinstance(value, (int, float, date)) else INFINITIES.get(value)


def has_fixed_values(symbol: Symbol) -> bool:
    """Whether a name lists all the values that it can have, by its declaration or in its rules."""
    if symbol.kind not in (Kind.ONE_OF, Kind.ANY_OF) or symbol.subtype:
        return False
    targets = (each.target for _, each in symbol.rules if isinstance(each, Conclusion))
    values = [each.arguments[1] if isinstance(each, Relation) else each.value for each in targets]
    return bool(symbol.domain or (values and all(each in symbol.values for each in values)))


def _relation(relation: Relation, values: Values) -> Relation:
    return Relation(relation.name, tuple(substitute_in(each, values) for each in relation.arguments))


def _unmarked(term: Term) -> Term:
    return term.functor if isinstance(term, Attribute) and not term.arguments else term


def _with_sides(test: Condition, sides: Sequence[Term | None]) -> Condition:
    """A test of numbers with other expressions. What is no number is only unequal to one."""
    if None in sides:
        return TRUE if isinstance(test, Comparison) and test.operator == "!=" else FALSE
    following = iter(sides)
    return map_terms(test, lambda _: next(following))  # type: ignore[arg-type, return-value]


def _all(conditions: Sequence[Condition]) -> Condition:
    parts = dict.fromkeys(part for each in conditions for part in conjuncts(each))
    return FALSE if FALSE in parts else all_of(parts)


def _not(condition: Condition) -> Condition:
    return FALSE if condition == TRUE else TRUE if condition == FALSE else Not(condition)


def _at_least(count: int, conditions: Sequence[Condition]) -> Condition:
    count -= conditions.count(TRUE)
    rest = tuple(each for each in conditions if each not in (TRUE, FALSE))
    if count <= 0 or count > len(rest):
        return TRUE if count <= 0 else FALSE
    return any_of(rest) if count == 1 else AtLeast(count, rest)
