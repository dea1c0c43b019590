"""From polars' columns to texts and codes."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from itertools import count
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from kbshell.data.table import MISSING, Ints, Nominal
from kbshell.model import Value, as_value
from kbshell.model.terms import TRUTH_OR_BIT

SAMPLE = 1000
_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
NO_VALUE = frozenset(("?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N", *_ERRORS))
# A spreadsheet runs what starts like this, unless it is a number or a lone sign.
FORMULA = r"(?: *[\t\r]|\s*(?:[=@]|[-+].*?(?:[^-+\d\s.,%'’eE\p{Sc}]|[^eE+-][-+])))"


def stored_type(cells: pl.Series) -> str | None:
    """The type that a frame, a workbook or a Parquet file gives a column, unless that is just text."""
    if cells.dtype.is_numeric():
        return "number"
    if cells.dtype in (pl.Date, pl.Datetime):
        return "date"
    return None if cells.dtype == pl.String else "category"


def as_texts(cells: pl.Series) -> pl.Series:
    """Any column as text. A list becomes its items between semicolons."""
    if cells.dtype == pl.String:
        return cells
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    if cells.dtype == pl.Duration:
        return pl.Series(cells.name, [*map(text_of, cells)], pl.String)
    try:
        if isinstance(cells.dtype, pl.List):
            return cells.cast(pl.List(pl.String)).list.join("; ").replace("", "none")
        return cells.cast(pl.String)
    except pl.exceptions.PolarsError:
        return pl.Series(cells.name, [*map(text_of, cells)], pl.String)


def text_of(cell: Any) -> str | None:
    """A value as a clean CSV file spells it. A list becomes its items between semicolons."""
    if isinstance(cell, (list, set, tuple, np.ndarray)):
        return "; ".join(filter(None, map(text_of, cell))) or "none"
    if cell is None or (isinstance(cell, (Real, datetime)) and cell != cell):
        return None
    if isinstance(cell, (bool, np.bool_)):
        return str(cell).lower()
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds())), 60)
        return f"{'-' * (cell < timedelta())}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(cell).removesuffix(".0") if isinstance(cell, Real) else str(cell)


def truth_of(text: str) -> bool | None:
    """What a cell such as `Yes`, `FALSE` or `1.0` says, if it says yes or no."""
    return TRUTH_OR_BIT.get(str(as_value(text.strip())).lower())


def factorise(cells: pl.Series) -> tuple[Ints, list[str]]:
    """Each cell's place among some trimmed texts, or MISSING, and those texts."""
    if isinstance(cells.dtype, pl.Enum):
        codes, texts = _codes(cells), cells.dtype.categories
    elif cells.dtype.is_numeric():
        texts = cells.unique().drop_nulls().sort()
        codes = np.where(cells.is_null().to_numpy(), MISSING, texts.search_sorted(cells).cast(int).to_numpy())
        texts = as_texts(texts).fill_null("")
    else:
        codes, texts = distinct(as_texts(cells))
    return codes, [text.strip() for text in texts.to_list()]


def distinct(texts: pl.Series) -> tuple[Ints, pl.Series]:
    """Each cell's place among the distinct texts, or MISSING, and those texts in order of appearance."""
    first = texts.head(SAMPLE).to_list()
    known = [text for text in dict.fromkeys(first) if text is not None]
    found = pl.Series(texts.name, known, pl.String)
    if len(texts) <= SAMPLE:  # a few cells are done before polars has started
        places = dict(zip([None, *known], count(MISSING)))
        return np.array([places[text] for text in first], np.int32), found
    coded = texts.cast(pl.Enum(found), strict=False)  # the first rows mostly show all, which saves a pass
    if coded.null_count() > texts.null_count():
        found = pl.concat([found, texts.filter(coded.is_null()).drop_nulls().unique(maintain_order=True)])
        coded = texts.cast(pl.Enum(found))
    return _codes(coded), found


def whole_as_integers(cells: pl.Series) -> pl.Series:
    """A column of floats as integers, if all of them are whole."""
    is_whole = cells.dtype == pl.Float64 and ((cells % 1 == 0) & (cells.abs() < 2**53)).all()
    return cells.cast(pl.Int64) if is_whole else cells


def nominal(name: str, codes: Ints, values: list[Value | None], first: Iterable[Value] = ()) -> Nominal:
    """A column whose codes index `values`, which may repeat. Those not put `first` are sorted."""
    others: list[Value] = [*sorted(value for value in values if isinstance(value, (int, float)))]
    others += sorted(value for value in values if isinstance(value, str))
    others += sorted(value for value in values if isinstance(value, date))
    index = {value: code for code, value in enumerate(dict.fromkeys((*first, *others)))}
    recoded = np.array([*(MISSING if value is None else index[value] for value in values), MISSING], np.int32)
    is_same = (recoded[:-1] == np.arange(len(values))).all()
    codes = codes.astype(np.int32, copy=False) if is_same else recoded.take(codes, mode="wrap")
    return Nominal(name, codes, tuple(index))


def spelt(codes: Ints, texts: Sequence[str | None]) -> pl.Series:
    """A categorical column whose codes index `texts`."""
    kinds = pl.Enum([text for text in dict.fromkeys(texts) if text is not None])
    if len(kinds.categories) < len(texts):
        return pl.Series([*texts, None], dtype=kinds).gather(codes)  # a missing cell's -1 picks the last
    # Unsigned, -1 is no category, and so becomes null.
    # Without its sign, -1 is the code of no category, and so becomes null.
    unsigned = pl.Series(codes.astype(np.min_scalar_type(len(texts))))
    return unsigned.cat.to(kinds, strict=False)


def _codes(coded: pl.Series) -> Ints:
    codes = coded.to_physical()
    return (
        (codes.cast(pl.Int32).fill_null(MISSING) if codes.has_nulls() else codes).to_numpy().astype(np.int32)
    )
