"""Reads a table that rules look up, in which a mark such as `inf` or `NA` can be meant as a value."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from kbshell.data.cells import as_texts, factorise, nominal
from kbshell.data.options import ReadOptions, Source
from kbshell.data.reading import read_table
from kbshell.data.sheet import joined
from kbshell.data.sources import sheets
from kbshell.data.table import Numeric, Series, Table
from kbshell.model import Value, as_value
from kbshell.progress import Monitor


def read_lookup_table(source: Source, options: ReadOptions, domains: Sequence[Collection[Value]]) -> Table:
    """Infinity is a number, and a column that holds only values of one of the `domains` keeps them."""
    sheet = joined(sheets(source, options, Monitor()))
    columns = (_as_meant(each, sheet.cells[each.name], domains) for each in read_table(sheet, options))
    return Table(columns, len(sheet))


def _as_meant(column: Series, cells: pl.Series, domains: Sequence[Collection[Value]]) -> Series:
    if domains and cells.dtype == pl.String:
        codes, texts = factorise(cells)
        values = [as_value(text) if text else None for text in texts]
        found = {each for each in values if each is not None}
        if found and any(map(found.issubset, domains)):
            return nominal(column.name, codes, values)
    if not isinstance(column, Numeric) or column.is_date or not column.missing.any():
        return column
    written = as_texts(cells).str.strip_chars().cast(float, strict=False).to_numpy()
    return Numeric(column.name, np.where(np.isinf(written), written, column.numbers))
