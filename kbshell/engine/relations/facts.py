"""A theory's stated facts, and the rows of the files that it declares as relations, as stores."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from kbshell.data.table import Numeric, Series
from kbshell.engine.relations.literals import Predicate
from kbshell.engine.relations.program import Program
from kbshell.engine.relations.store import Store
from kbshell.engine.relations.terms import Ids, Terms
from kbshell.engine.relations.uncertainty import relations_in
from kbshell.errors import KbshellError, LanguageError
from kbshell.language.loading import path_of
from kbshell.model import Compound, Directive, Fact, TableRelation, Term, Theory, leaves


def stated_facts(theory: Theory, terms: Terms) -> dict[Predicate, Store]:
    stores: dict[Predicate, Store] = {}
    for name, columns in _batches(theory, terms):
        predicate = Predicate(name, len(columns))
        stores.setdefault(predicate, Store(len(columns), terms.entries)).add(columns, len(columns[0]))
    return stores


def program_alone(theory: Theory) -> Program:
    """The rules without their facts or files. Raises LanguageError if they have no meaning."""
    terms, names = Terms(), {each.name for each in theory.all(TableRelation)}
    shapes = {(fact.relation.name, len(fact.relation.arguments)) for fact in theory.all(Fact)}
    shapes |= {predicate for predicate in mentioned(theory) if predicate.name in names}
    return Program(theory, terms, {Predicate(*shape): Store(shape[1], terms.entries) for shape in shapes})


def mentioned(theory: Theory) -> Iterator[Predicate]:
    """The relations that are read or declared, though they may have no fact as yet."""
    for atom in theory.vocabulary.tested:
        yield from map(Predicate.of, relations_in(atom))
    yield from dynamic(theory)


def dynamic(theory: Theory) -> Iterator[Predicate]:
    for directive in theory.all(Directive):
        match directive.term:
            case Compound("dynamic", (declared,)):
                words = list(leaves(declared))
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
    batches = [
        (name, [terms.encode_all([row[at] for row in tuples]) for at in range(arity)])
        for (name, arity), tuples in rows.items()
    ]
    return batches + [(each.name, list(_columns(each, terms))) for each in theory.all(TableRelation)]


def _columns(declaration: TableRelation, terms: Terms) -> Iterator[Ids]:
    from kbshell.data.reading import read_table  # polars is slow to import

    try:
        table = read_table(path_of(declaration))
        chosen = [table[name] for name in declaration.columns] or list(table)
    except KbshellError as error:
        raise LanguageError([declaration.diagnose("relation", str(error), declaration.path)]) from None
    return (_encoded(series, terms) for series in chosen)


def _encoded(series: Series, terms: Terms) -> Ids:
    """Each empty cell is a term of its own, `empty(N)`, so that no join takes two of them for one value."""
    nominal = series.as_nominal() if isinstance(series, Numeric) else series
    ids = np.append(terms.encode_all(nominal.values), 0).take(nominal.codes)
    serials = range(len(terms), len(terms) + int(nominal.missing.sum()))
    ids[nominal.missing] = terms.encode_all(Compound("empty", (serial,)) for serial in serials)
    return ids
