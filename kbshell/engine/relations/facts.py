"""A theory's stated facts, and the rows of the files that it declares as relations, as stores."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from kbshell.data.options import ReadOptions
from kbshell.data.table import Numeric, Series
from kbshell.engine.relations.arguments import ArgumentResolver, columns_named
from kbshell.engine.relations.literals import Predicate
from kbshell.engine.relations.program import Program
from kbshell.engine.relations.store import FactStore
from kbshell.engine.relations.terms import INFINITIES, Ids, Terms
from kbshell.engine.relations.translation import repeats_of
from kbshell.engine.relations.tuples import distinct
from kbshell.engine.relations.uncertainty import conditions_of, relations_in
from kbshell.errors import KbshellError, LanguageError
from kbshell.language.loading import path_of
from kbshell.language.lowering import lowered
from kbshell.model import Compound, Directive, Fact, TableRelation, Term, Theory, leaves

Tables = Mapping[TableRelation, Sequence[Series]]


def read_tables(theory: Theory) -> Tables:
    """The columns of each relation that is read from a file."""
    return {each: columns_of(each, theory) for each in theory.all(TableRelation)}


def headers_of(tables: Tables) -> dict[str, Sequence[str]]:
    return {each.name: each.columns or [series.name for series in own] for each, own in tables.items()}


def stated_facts(theory: Theory, terms: Terms, tables: Tables) -> dict[Predicate, FactStore]:
    stores: dict[Predicate, FactStore] = {}
    encoded = cache(partial(_encoded, terms=terms))  # relations may share a column, such as a key
    batches = [(each.name, list(map(encoded, own))) for each, own in tables.items()]
    repeats = [
        (repeats_of(name), rows) for name, columns in batches if len((rows := _repeats(columns, terms))[0])
    ]
    for name, columns in (*_batches(theory, terms), *batches, *repeats):
        predicate = Predicate(name, len(columns))
        stores.setdefault(predicate, FactStore(len(columns), terms.entries)).add(columns, len(columns[0]))
    return stores


def program_alone(theory: Theory) -> Program:
    """The rules without their facts or files. Raises LanguageError if they have no meaning."""
    theory = lowered(theory).theory
    headers = {
        each.name: each.columns or columns_named(theory, each.name) for each in theory.all(TableRelation)
    }
    theory, terms = ArgumentResolver(theory, headers).theory(), Terms()
    shapes = {(fact.relation.name, len(fact.relation.arguments)) for fact in theory.all(Fact)}
    shapes |= {predicate for predicate in mentioned(theory) if predicate.name in headers}
    return Program(theory, terms, {Predicate(*shape): FactStore(shape[1], terms.entries) for shape in shapes})


def mentioned(theory: Theory) -> Iterator[Predicate]:
    """The relations that are read or declared, though they may have no fact as yet."""
    for condition in conditions_of(theory):
        yield from map(Predicate.of, relations_in(condition))
    yield from declared(theory, "dynamic")


def declared(theory: Theory, kind: str) -> Iterator[Predicate]:
    """The predicates that directives of one kind list, as `:- dynamic p/1.` does."""
    for directive in theory.all(Directive):
        match directive.term:
            case Compound(functor, (listed,)) if functor == kind:
                words = list(leaves(listed))
                yield from (
                    Predicate(name, arity)
                    for name, arity in pairwise(words)
                    if isinstance(name, str) and isinstance(arity, int)
                )


def _batches(theory: Theory, terms: Terms) -> list[tuple[str, list[Ids]]]:
    rows: dict[tuple[str, int], list[tuple[Term, ...]]] = defaultdict(list)
    for fact in theory.all(Fact):
        relation = fact.relation
        rows[relation.name, len(relation.arguments)].append(relation.arguments)
    return [
        (name, [terms.encode_all([row[at] for row in tuples]) for at in range(arity)])
        for (name, arity), tuples in rows.items()
    ]


def _repeats(columns: list[Ids], terms: Terms) -> list[Ids]:
    """The rows that equal an earlier one, each with a number from 1 up that tells it from its equals."""
    count = len(columns[0])
    groups = distinct(columns, count).find(columns, count)
    order = np.argsort(groups, kind="stable")
    copies = np.arange(count) - np.searchsorted(groups[order], groups[order])
    return [*(column[order[copies > 0]] for column in columns), terms.encode_all(copies[copies > 0].tolist())]


def columns_of(declaration: TableRelation, theory: Theory) -> list[Series]:
    from kbshell.data.lookups import read_lookup_table  # polars is slow to import

    listed = (set(each.domain.values) for each in theory.vocabulary.values() if each.domain)
    domains = [values for values in listed if any(isinstance(each, str) for each in values)]
    try:
        table = read_lookup_table(path_of(declaration), ReadOptions(sheet=declaration.sheet), domains)
        return [table[name] for name in declaration.columns] or list(table)
    except KbshellError as error:
        raise LanguageError([declaration.diagnose("relation", str(error), declaration.path)]) from None


def _encoded(series: Series, terms: Terms) -> Ids:
    """Each empty cell is a term of its own, `empty(N)`, so that no join takes two of them for one value."""
    nominal = series.as_nominal() if isinstance(series, Numeric) else series
    spellings: dict[object, Any] = {number: term for term, number in INFINITIES.items()}
    values = [*map(spellings.get, nominal.values, nominal.values)]
    ids = np.append(terms.encode_all(values), 0).take(nominal.codes)
    serials = range(len(terms), len(terms) + int(nominal.missing.sum()))
    ids[nominal.missing] = terms.encode_all(Compound("empty", (serial,)) for serial in serials)
    return ids
