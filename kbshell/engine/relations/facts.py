"""A theory's stated facts, and the rows of the files that it declares as relations, as stores."""

from collections import defaultdict
from collections.abc import Iterator

from kbshell.data.table import Numeric, Series
from kbshell.engine.relations.literals import Predicate
from kbshell.engine.relations.store import Store
from kbshell.engine.relations.terms import Ids, Terms
from kbshell.errors import KbshellError, LanguageError
from kbshell.language.loading import path_of
from kbshell.model import Fact, TableRelation, Term, Theory

EMPTY_CELL = "unknown"


def stated_facts(theory: Theory, terms: Terms) -> dict[Predicate, Store]:
    stores: dict[Predicate, Store] = {}
    for name, columns in _batches(theory, terms):
        predicate = Predicate(name, len(columns))
        stores.setdefault(predicate, Store(len(columns), terms.entries)).add(columns, len(columns[0]))
    return stores


def _batches(theory: Theory, terms: Terms) -> list[tuple[str, list[Ids]]]:
    rows: dict[tuple[str, int], list[tuple[Term, ...]]] = defaultdict(list)
    for fact in theory.all(Fact):
        relation = fact.relation
        rows[relation.name, len(relation.arguments)].append(relation.arguments)
    batches = [(name, list(map(terms.encode_all, zip(*tuples)))) for (name, _), tuples in rows.items()]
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
    nominal = series.as_nominal() if isinstance(series, Numeric) else series
    return terms.encode_all((*nominal.values, EMPTY_CELL)).take(nominal.codes)
