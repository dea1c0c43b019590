"""Reads a Parquet file part by part."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

import polars as pl

from kbshell.data.frames import frame_sheet
from kbshell.data.sheet import Sheet
from kbshell.errors import KbshellError

BATCH_CELLS = 2**21
# As pandas and Dask store it. Other tools keep such a column, but not the metadata that explains it.
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


def parquet_sheets(name: str, file: BinaryIO) -> Iterator[Sheet]:
    try:
        file.seek(0)
        metadata = pl.read_parquet_metadata(file)
        file.seek(0)
        scan = pl.scan_parquet(file)
        rows = scan.select(pl.len()).collect().item()
        headers = _headers(scan.collect_schema().names(), metadata.get("pandas", "{}"))
        scan, step = scan.select(pl.selectors.by_name(headers)), max(BATCH_CELLS // max(len(headers), 1), 1)
        for start in range(0, max(rows, 1), step):
            sheet = frame_sheet(scan.slice(start, step), name)
            yield replace(sheet, row_numbers=sheet.row_numbers + start)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise KbshellError(f"{name} is a damaged Parquet file: {str(error).splitlines()[0]}") from None


def _headers(stored: list[str], pandas_metadata: str) -> list[str]:
    """Pandas stores its index last, where the target is expected. A named one goes first, as in CSV."""
    index = _index_names(pandas_metadata)
    kept = (each for each in stored if index.get(each, each) is not None)
    return sorted((each for each in kept if not _UNNAMED_INDEX.fullmatch(each)), key=lambda h: h not in index)


def _index_names(pandas_metadata: str) -> dict[str, object]:
    """For each column that stores a level of the index, the name that this level had, or None."""
    try:
        layout = json.loads(pandas_metadata)
        names = {each.get("field_name", each["name"]): each["name"] for each in layout["columns"]}
        return {each: names.get(each, each) for each in layout["index_columns"] if isinstance(each, str)}
    except (ValueError, KeyError, TypeError, AttributeError):  # the cells can be read without it
        return {}
