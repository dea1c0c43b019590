"""The cases of a base as a polars frame."""

import polars as pl

from kbshell.cases.retrieval import EVERY
from kbshell.data.casefile import CaseFile
from kbshell.data.cells import whole_as_integers
from kbshell.data.frames import as_column
from kbshell.data.table import Nominal, Series

HISTORY = {name: f"case.{name}" for name in ("id", "time", "origin", "proposed", "edited")}  # with headers


def frame_of(file: CaseFile, history: bool) -> pl.DataFrame:
    with file.reading():
        columns, cases = [*map(_as_typed, file.table())], file.cases(EVERY) if history else []
    if history:
        spelt = {
            name: [None if (cell := getattr(case, name)) is None else str(cell) for case in cases]
            for name in HISTORY
        }
        columns = [*(pl.Series(HISTORY[name], cells, pl.String) for name, cells in spelt.items()), *columns]
    return pl.DataFrame(columns)


def _as_typed(column: Series) -> pl.Series:
    """Whole numbers without a fraction, and categories as text."""
    cells = as_column(column)
    return cells.cast(pl.String) if isinstance(column, Nominal) else whole_as_integers(cells)
