"""Lets a folder or a workbook of tables stand as the data, for a base whose relations are read from such."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from kbshell.consultation.compiled import CompiledBase
from kbshell.data.options import ReadOptions, Source
from kbshell.errors import KbshellError
from kbshell.model import TableRelation, Theory
from kbshell.scoring.scorers import Scorable, has_rules

M = TypeVar("M", bound=Scorable)


def on_tables(model: M, data: Source, options: ReadOptions) -> tuple[M | CompiledBase, Source, ReadOptions]:
    """The model, the rows and their options, with the base's relations read from the data if they are there.

    The rows are then those of the base's first relation. Other data leave everything as it is.
    """
    if has_rules(model) and (theory := with_tables_of(model.theory, data)):
        first = theory.all(TableRelation)[0]
        return (
            CompiledBase(theory, model.path),
            first.path,
            replace(options, sheet=first.sheet or options.sheet),
        )
    return model, data, options


def with_tables_of(theory: Theory, data: Source) -> Theory | None:
    """The theory with each table taken from a folder by its file's name, or from a workbook's sheets."""
    if not isinstance(data, (str, os.PathLike)) or not (relations := theory.all(TableRelation)):
        return None
    place = Path(data).expanduser().absolute()
    if len(relations) > 1 and not relations[0].sheet and place.name == Path(relations[0].path).name:
        place = place.parent  # the table of the cases stands for its folder
    if place.is_dir():
        paths = [place / Path(each.path).name for each in relations]
    elif (
        all(each.sheet for each in relations)
        and place.suffix.lower() == Path(relations[0].path).suffix.lower()
    ):
        paths = [place] * len(relations)
    else:
        return None
    for path in (each for each in paths if not each.exists()):
        raise KbshellError(f"{place} has no table {path.name}, which the knowledge base reads.")
    return theory.replaced({old.id: [old.edited(path=str(path))] for old, path in zip(relations, paths)})
