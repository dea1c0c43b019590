"""Lets a folder or a workbook of tables stand as the data, for a base whose relations are read from such."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from kbshell.consultation.compiled import CompiledBase
from kbshell.data.folders import WORKBOOK_SUFFIXES, StoredTable, tables_at
from kbshell.data.options import ReadOptions, Source
from kbshell.data.sheet import find_header
from kbshell.errors import KbshellError
from kbshell.model import Column, TableRelation, Theory
from kbshell.progress import Monitor
from kbshell.scoring.scorers import Scorable, has_rules

M = TypeVar("M", bound=Scorable)


def on_tables(
    model: M, data: Source, options: ReadOptions, monitor: Monitor | None = None
) -> tuple[M | CompiledBase, Source, ReadOptions]:
    """The model, the rows and their options, with the base's relations read from the data if they are there.

    The rows are then those of the base's first relation. Other data leave everything as it is.
    """
    if has_rules(model) and (theory := with_tables_of(model.theory, data)):
        base, first = CompiledBase(theory, model.path), theory.all(TableRelation)[0]
        if monitor:
            _mention_absent_words(base, monitor)
        return base, first.path, replace(options, sheet=first.sheet or options.sheet)
    return model, data, options


def with_tables_of(theory: Theory, data: Source) -> Theory | None:
    """The theory with each table taken from the file or the sheet of its name, if the data hold tables."""
    if not isinstance(data, (str, os.PathLike)) or not (relations := theory.all(TableRelation)):
        return None
    place = Path(data).expanduser().absolute()
    if len(relations) > 1 and not relations[0].sheet and place.name == Path(relations[0].path).name:
        place = place.parent  # the table of the cases stands for its folder
    if not place.is_dir() and place.suffix.lower() not in WORKBOOK_SUFFIXES:
        return None
    tables = tables_at(place)
    found = {each.id: table for each in relations if (table := _counterpart(each, place, tables))}
    # A workbook of plain rows may share one title, such as Sheet1, with a table that the base looks up.
    if not place.is_dir() and len(found) < 2 and not (found and _holds_the_inputs(relations[0], theory)):
        return None
    for missing in (each for each in relations if each.id not in found):
        raise KbshellError(f"{place} has no table `{_title(missing)}`, which the knowledge base reads.")
    return theory.replaced(
        {old.id: [old.edited(path=str(found[old.id].path), sheet=found[old.id].sheet)] for old in relations}
    )


def _mention_absent_words(base: CompiledBase, monitor: Monitor) -> None:
    """A value that was renamed in the new tables would change decisions and raise no error."""
    from kbshell.consultation.worlds import RelationalBase

    titles = {each.name: _title(each) for each in base.theory.all(TableRelation)}
    for relation, column, word in base.shared(RelationalBase).shared.arguments.absent:
        monitor.note(f"No row of `{titles[relation]}` has `{word}` in `{column}`, which a rule tests.")


def _title(relation: TableRelation) -> str:
    return relation.sheet or Path(relation.path).stem


def _counterpart(relation: TableRelation, place: Path, tables: dict[str, StoredTable]) -> StoredTable | None:
    if (same_file := place / Path(relation.path).name).exists():
        return StoredTable(same_file, relation.sheet)
    return tables[title] if (title := find_header(_title(relation), tables)) else None


def _holds_the_inputs(relation: TableRelation, theory: Theory) -> bool:
    """Whether the rules find all that the base asks among a table's columns, as in a table of cases."""
    from kbshell.engine.relations.arguments import columns_named

    columns = relation.columns or columns_named(theory, relation.name)
    headers = {each.name: each.header for each in theory.all(Column)}
    inputs = (name for name, symbol in theory.vocabulary.items() if symbol.is_input)
    return all(find_header(headers.get(name, name), columns) for name in inputs)
