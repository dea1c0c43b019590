"""Settles what the arguments of relations mean, which takes the whole base to tell.

A word that names an input or a computed number stands for its value, and is marked as an `Attribute`
without arguments. A table's named columns, as in `staff(name: N)`, are put in their places.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from kbshell.data.sheet import value_key
from kbshell.data.table import Numeric, Series
from kbshell.engine.relations.literals import Predicate, ranged_over
from kbshell.engine.relations.program import located
from kbshell.engine.relations.uncertainty import conditions_of, relations_in
from kbshell.errors import LanguageError, did_you_mean, listing
from kbshell.language.tokens import Mistake
from kbshell.model import (
    TRUE,
    Ask,
    Assignment,
    Atom,
    Attribute,
    Compound,
    Conclusion,
    Condition,
    Consequent,
    Constraint,
    Fact,
    Kind,
    Let,
    ListTerm,
    Not,
    Proposition,
    Relation,
    Rule,
    Statement,
    TableRelation,
    Term,
    Theory,
    Unknown,
    Variable,
    Where,
    all_of,
    any_of,
    leaves,
    map_atoms,
)
from kbshell.model.conditions import map_terms
from kbshell.model.terms import TRUTH_OR_BIT, is_aggregate, map_parts


def columns_named(theory: Theory, name: str) -> list[str]:
    """The columns of a table that conditions give by name."""
    uses = (each for condition in conditions_of(theory) for each in relations_in(condition))
    return list(dict.fromkeys(column for each in uses if each.name == name for column, _ in _named(each)))


class ArgumentResolver:
    """`headers` are the columns of each relation that is read from a table."""

    def __init__(
        self,
        theory: Theory,
        headers: Mapping[str, Sequence[str]],
        tables: Mapping[TableRelation, Sequence[Series]] | None = None,
    ) -> None:
        self._theory, self._tables = theory, tables or {}
        self.vocabulary = theory.vocabulary
        self.headers = headers
        # The words that `theory` found in no row of their column, each after its relation and column.
        self.absent: dict[tuple[str, str, str], None] = {}
        self._spellings: dict[tuple[Predicate, int], Mapping[str, list[str]]] = {}
        self._valued = {name for name, each in self.vocabulary.items() if each.kind.valued}
        self._facts = [
            fact for fact in (theory.all(Fact) if self._valued else ()) if self._has_names(fact.relation)
        ]
        # A word that a fact and a condition have in the same place is a key, as in `limit(income, 5000)`.
        stated = {place for fact in self._facts for place in self._places(fact.relation)}
        read = (each for condition in conditions_of(theory) for each in relations_in(condition))
        self._keys = stated.intersection(place for each in read for place in self._places(each))

    def _has_names(self, relation: Relation) -> bool:
        nested = (each for each in relation.arguments if isinstance(each, (Compound, ListTerm)))
        return not self._valued.isdisjoint(chain(relation.arguments, *map(leaves, nested)))

    def _places(self, relation: Relation) -> Iterator[tuple[Predicate, int, Term]]:
        return ((Predicate.of(relation), at, each) for at, each in enumerate(relation.arguments))

    def theory(self) -> Theory:
        """The theory with its arguments settled. A fact that holds a name's value becomes a rule."""
        changes: dict[int, list[Statement]] = {}
        for old in (*self._theory.without_facts, *self._facts):
            if not (old.source and old.source.file.prolog):
                try:
                    if (new := self._statement(old)) != old:
                        changes[old.id] = [new]
                except Mistake as mistake:
                    raise LanguageError([located(mistake, old)]) from None
        return self._theory.replaced(changes) if changes else self._theory

    def _statement(self, statement: Statement) -> Statement:
        match statement:
            case Fact(relation) if (settled := self._relation(relation)) != relation:
                return Rule(TRUE, (Conclusion(settled),), source=statement.source)
            case Rule(premise, conclusions):
                return statement.edited(
                    premise=premise and self.condition(premise),
                    conclusions=tuple(map(self._conclusion, conclusions)),
                )
            case Constraint(condition):
                return statement.edited(condition=self.condition(condition))
            case Let(_, expression):
                return statement.edited(expression=self._expression(expression))
            case Ask(when=when) if when:
                return statement.edited(when=self.condition(when))
        return statement

    def _conclusion(self, conclusion: Consequent) -> Consequent:
        if isinstance(conclusion, Assignment):
            arguments = tuple(map(self._argument, conclusion.arguments))
            return replace(
                conclusion, expression=self._expression(conclusion.expression), arguments=arguments
            )
        if isinstance(conclusion.target, Relation):
            return replace(conclusion, target=self._relation(conclusion.target))
        return conclusion

    def condition(self, condition: Condition) -> Condition:
        return map_atoms(condition, self._atom)

    def _atom(self, atom: Atom) -> Condition:
        if isinstance(atom, Relation):
            return self._by_truth(self._relation(atom))
        return map_terms(atom, self._argument if isinstance(atom, Unknown) else self._expression)

    def _by_truth(self, relation: Relation) -> Condition:
        """A yes/no name stands for its answer only where the facts say yes or no, and is else a word."""
        for predicate, at, word in self._places(relation):
            symbol = self.vocabulary.get(word) if isinstance(word, str) else None
            if symbol and symbol.kind is Kind.YES_NO and (truths := self._truths(predicate, at)):
                test, before, after = (
                    Proposition(symbol.name),
                    relation.arguments[:at],
                    relation.arguments[at + 1 :],
                )
                rows = (self._by_truth(Relation(relation.name, (*before, each, *after))) for each in truths)
                return any_of(
                    all_of((test if truth else Not(test), row)) for truth, row in zip(truths.values(), rows)
                )
        return relation

    def _stated(self, predicate: Predicate, at: int) -> list[Term]:
        """The values that facts and tables give an argument."""
        facts = (each.relation for each in self._theory.all(Fact))
        values = [each.arguments[at] for each in facts if Predicate.of(each) == predicate]
        for table, columns in self._tables.items():
            if Predicate(table.name, len(columns)) == predicate:
                column = columns[at]
                values += (column.as_nominal() if isinstance(column, Numeric) else column).values
        return values

    def _truths(self, predicate: Predicate, at: int) -> dict[Term, bool]:
        """The stated values of an argument with what they mean, if each is a yes or a no."""
        values = self._stated(predicate, at)
        if any(str(each).lower() not in TRUTH_OR_BIT for each in values):
            return {}
        return {each: TRUTH_OR_BIT[str(each).lower()] for each in values}

    def _relation(self, relation: Relation) -> Relation:
        match relation:
            case Relation("=" | "\\=", (Attribute() as subject, str(value))) if (
                symbol := self.vocabulary.symbol_of(subject)
            ) and value in symbol.values:
                return Relation(relation.name, (self._argument(subject), value))
        relation = self._in_order(relation)
        arguments = (
            place[-1] if place in self._keys else self._argument(place[-1])
            for place in self._places(relation)
        )
        relation = Relation(relation.name, tuple(arguments))
        if relation.name not in self.headers:
            return relation
        return Relation(relation.name, tuple(self._as_in_table(*place) for place in self._places(relation)))

    def _as_in_table(self, predicate: Predicate, at: int, term: Term) -> Term:
        """A word as its column spells it, since a later file may write `late` for `Late`."""
        if not isinstance(term, str):
            return term
        if (predicate, at) not in self._spellings:
            spellings = defaultdict(list)
            for word in dict.fromkeys(each for each in self._stated(predicate, at) if isinstance(each, str)):
                spellings[value_key(word)].append(word)
            self._spellings[predicate, at] = spellings
        alike = self._spellings[predicate, at].get(value_key(term), [])
        columns, symbol = self.headers[predicate.name], self.vocabulary.get(term)
        if not alike and predicate.arity == len(columns) and not (symbol and symbol.is_input):
            self.absent[predicate.name, columns[at], term] = None
        return alike[0] if len(alike) == 1 else term

    def _argument(self, term: Term) -> Term:
        if isinstance(term, str):
            return Attribute(term, ()) if term in self._valued else term
        if is_aggregate(term):
            return self._expression(term)
        if type(term) is Compound and self._is_attribute(term):
            term = Attribute(term.functor, term.arguments)
        return map_parts(term, self._argument)

    def _is_attribute(self, term: Compound) -> bool:
        symbol = self.vocabulary.attributes.get((term.functor, len(term.arguments)))
        return symbol is not None and symbol.kind.valued

    def _expression(self, term: Term) -> Term:
        if isinstance(term, Attribute):
            return map_parts(term, self._argument)
        if not is_aggregate(term):
            return map_parts(term, self._expression)
        *measured, over = term.arguments
        if (settled := self.condition(written := ranged_over(term))) != written:
            over = Where(settled)
        return Compound(term.functor, (*map(self._expression, measured), over))

    def _in_order(self, relation: Relation) -> Relation:
        """A table's relation with an argument for each column, where some are given by name."""
        columns = self.headers.get(relation.name)
        named = list(_named(relation))
        if not named or columns is None:
            return relation
        if len(named) < len(relation.arguments):
            raise Mistake(f"Name all the arguments of `{relation.name}` here, or none.", relation.name)
        given: dict[str, Term] = {}
        for column, value in named:
            alike = [each for each in columns if each.casefold() == column.casefold()]
            column = alike[0] if len(alike) == 1 else column
            if column not in columns:
                hint = did_you_mean(column, columns) or f"Its columns are {listing(columns)}."
                raise Mistake(f"`{relation.name}` has no column `{column}`.", column, hint)
            if column in given:
                raise Mistake(f"The column `{column}` is named twice.", column)
            given[column] = value
        return Relation(relation.name, tuple(given.get(column, Variable("_")) for column in columns))


def _named(relation: Relation) -> Iterator[tuple[str, Term]]:
    for argument in relation.arguments:
        match argument:
            case Compound(":", (Variable(column) | str(column), value)):
                yield column, value
