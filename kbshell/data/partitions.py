"""The columns that a partitioned table keeps in the names of its folders, as in `district=North/`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from kbshell.data.cells import NO_VALUE
from kbshell.data.frames import frame_sheet
from kbshell.data.parsing import DATE_SHAPE, NUMBER_SHAPE
from kbshell.data.sheet import Sheet, find_header

_NULL = "__HIVE_DEFAULT_PARTITION__"


def partition_columns(paths: Sequence[Path]) -> pl.DataFrame:
    """A row for each file, whose path starts within the table's folder. It may have no column."""
    rows = [dict(_pair(part) for part in path.parent.parts if "=" in part[1:]) for path in paths]
    return pl.DataFrame([*map(_settled, frame_sheet(rows).cells)])


def with_partition(sheet: Sheet, partition: pl.DataFrame) -> Sheet:
    """With the cells of that one row before each of its own, so that the last column stays last."""
    absent = (each for each in partition if not find_header(each.name, sheet.cells.columns))
    columns = [each.new_from_index(0, len(sheet)) for each in absent]
    return replace(sheet, cells=pl.DataFrame([*columns, *sheet.cells])) if columns else sheet


def _pair(folder: str) -> tuple[str, str | None]:
    name, value = map(unquote, folder.split("=", 1))
    return name, None if value in ("", _NULL) else value


def _settled(cells: pl.Series) -> pl.Series:
    """Values such as `1` and `north` are categories, which a reader of one file at a time could not tell."""
    texts = cells.drop_nulls().unique(maintain_order=True)
    shapes = {
        (bool(NUMBER_SHAPE.fullmatch(text)), bool(DATE_SHAPE.fullmatch(text))) for text in {*texts} - NO_VALUE
    }
    return cells.cast(pl.Enum(texts)) if len(shapes) > 1 and (False, False) in shapes else cells
