"""The facts that a base states, and the tables that it reads, as a page shows them."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from kbshell.data.table import Table
from kbshell.engine.relations.facts import columns_of
from kbshell.files import read_bytes
from kbshell.language.loading import path_of
from kbshell.language.spelling import Speller
from kbshell.model import Fact, TableRelation, Term, Theory, leaves

MOST_LOOKUP_ROWS, MOST_ROWS = 100, 10_000


class FactTable(NamedTuple):
    name: str
    file: str  # empty for facts that the base states itself
    checksum: str
    columns: Sequence[str]
    size: int
    rows: list[list[str]]  # those that may be shown


def fact_tables(theory: Theory, in_full: bool) -> Iterator[FactTable]:
    """Unless `in_full`, only a look-up table has rows, since any other may hold people's records."""
    words = {value for symbol in theory.vocabulary.values() for value in symbol.values}

    def shown(rows: Sequence[Sequence[Term | None]]) -> list[list[str]]:
        cells = (leaf for row in rows for cell in row if cell is not None for leaf in leaves(cell))
        is_lookup = len(rows) <= MOST_LOOKUP_ROWS and all(not isinstance(c, str) or c in words for c in cells)
        return [[*map(_cell_text, row)] for row in rows[:MOST_ROWS]] if in_full or is_lookup else []

    for declaration in theory.all(TableRelation):
        path, columns = path_of(declaration), columns_of(declaration, theory)
        table = Table(columns)
        count = min(len(table), MOST_ROWS if in_full else MOST_LOOKUP_ROWS + 1)
        rows = shown([[column.cell(row) for column in columns] for row in range(count)])
        checksum, headers = hashlib.sha256(read_bytes(path)).hexdigest()[:16], [each.name for each in columns]
        yield FactTable(declaration.name, PurePath(path).name, checksum, headers, len(table), rows)
    stated = defaultdict(list)
    for fact in theory.all(Fact):
        stated[fact.relation.name, len(fact.relation.arguments)].append(fact.relation.arguments)
    for (name, _), tuples in stated.items():
        yield FactTable(name, "", "", (), len(tuples), shown(tuples))


def _cell_text(cell: Term | None) -> str:
    return "" if cell is None else cell if isinstance(cell, str) else Speller().term(cell)
