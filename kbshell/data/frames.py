"""Tables that are in memory already, as polars frames."""

from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import polars as pl

from kbshell.data.cells import factorise, spelt, text_of
from kbshell.data.layout import check_headers
from kbshell.data.sheet import Sheet
from kbshell.data.table import Nominal, Series, Table
from kbshell.errors import KbshellError


class StoredColumn(NamedTuple):
    """Cells of one type. Where numbers stood among text, all are text, and `typed` names the numbers."""

    cells: pl.Series
    typed: frozenset[str] = frozenset()
    ordered: bool = False  # whether it is categorical, and the order of its categories was chosen


def is_pandas(source: object) -> bool:
    return hasattr(source, "iloc") and hasattr(source, "columns")


def frame_sheet(source: Any, name: str = "The data") -> Sheet:
    """A frame, a Table, a dict of columns or a list of rows, under tidy headers."""
    named = _columns(source)
    headers = [normalize("NFC", " ".join(str(header).split())) for header, _ in named]
    headers = [header or f"column{place}" for place, header in enumerate(headers, 1)]
    check_headers(name, headers)
    columns = {header: column for header, (_, column) in zip(headers, named)}
    if len({len(column.cells) for column in columns.values()}) > 1:
        raise KbshellError("The data do not make a table: their columns differ in length.")
    cells = pl.DataFrame({header: column.cells for header, column in columns.items()})
    typed = {header: column.typed for header, column in columns.items()}
    ordered = frozenset(header for header, column in columns.items() if column.ordered)
    return Sheet(name, cells, np.arange(1, len(cells) + 1), typed=typed, ordered=ordered)


def as_polars(source: Any) -> pl.DataFrame:
    return frame_sheet(source).cells


def _columns(source: Any) -> list[tuple[Any, StoredColumn]]:
    if isinstance(source, Table):
        return [
            (column.name, StoredColumn(as_column(column), ordered=_is_ordered(column))) for column in source
        ]
    if is_pandas(source):
        return [(name, _from_pandas(column)) for name, column in source.items()]
    if isinstance(source, list) and source and all(isinstance(row, Mapping) for row in source):
        names = {name: None for row in source for name in row}
        source = {name: [row.get(name) for row in source] for name in names}
    if isinstance(source, Mapping) and all(isinstance(cells, (list, tuple)) for cells in source.values()):
        return [(name, column_of(cells)) for name, cells in source.items()]
    return [(column.name, StoredColumn(column, ordered=column.dtype == pl.Enum)) for column in _frame(source)]


def _is_ordered(column: Series) -> bool:
    return isinstance(column, Nominal) and column.ordered


def _frame(source: Any) -> pl.DataFrame:
    if isinstance(source, (pl.DataFrame, pl.LazyFrame)):
        return source.lazy().collect()
    if not isinstance(source, (Mapping, list, np.ndarray)):
        raise KbshellError(f"Data must be a path or a pandas or polars frame, not {type(source).__name__}.")
    try:
        return pl.DataFrame(source, strict=False, infer_schema_length=None)
    except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
        raise KbshellError(f"The data do not make a table: {error}") from None


def column_of(cells: Sequence[Any]) -> StoredColumn:
    """Python's values as a column: numbers, dates or truth values if they all are, and otherwise text."""
    types = set(map(type, cells)) - {type(None)}
    if types <= {str}:
        return StoredColumn(pl.Series(cells, dtype=pl.String))
    if types in ({float}, {bool}, {date}):
        return StoredColumn(pl.Series(cells))
    texts = pl.Series([*map(text_of, cells)], dtype=pl.String)
    if all(map(_is_number, types)):
        whole = texts.cast(pl.Int64, strict=False)
        if whole.count() == texts.count():
            return StoredColumn(whole)
        if not texts.str.contains(r"^-?\d{16,}$").any():  # longer codes would lose digits
            return StoredColumn(texts.cast(pl.Float64))
    numbers = (text for text, cell in zip(texts, cells) if text and _is_number(type(cell)))
    return StoredColumn(texts, frozenset(numbers))


def _is_number(kind: type) -> bool:
    return kind is not bool and issubclass(kind, (Real, Decimal))


def _from_pandas(column: Any) -> StoredColumn:
    """Polars' own conversion needs pyarrow, and refuses columns that mix numbers with text."""
    dtype = column.dtype
    if dtype.name == "category":
        narrow = dtype.categories.dtype == np.float32  # as an object, its 0.1 would gain digits
        texts = [text_of(value) for value in dtype.categories.to_numpy(None if narrow else object)]
        return StoredColumn(spelt(column.array.codes, texts), ordered=dtype.ordered)
    if dtype.name.startswith("Sparse"):
        return _from_pandas(column.sparse.to_dense())
    if dtype.kind in "iuf" and isinstance(dtype, np.dtype):
        return StoredColumn(pl.Series(column.to_numpy()))
    if dtype.kind in "iuf":  # a nullable type, which keeps its width
        numbers = pl.Series(column.to_numpy(dtype.numpy_dtype, na_value=0))
        return StoredColumn(numbers.set(pl.Series(column.isna().to_numpy()), None))
    if dtype.name.startswith(("datetime64", "timestamp")):
        return StoredColumn(pl.Series(column.dt.tz_localize(None).to_numpy("datetime64[us]")))
    if _is_arrow_text(dtype):
        return StoredColumn(pl.Series(column))
    try:
        codes, distinct = column.factorize()
    except (TypeError, NotImplementedError):  # lists cannot be hashed
        codes, distinct = column.map(text_of, na_action="ignore").factorize()
    cells, typed, _ = column_of([*distinct.tolist(), None])
    return StoredColumn(cells.gather(codes), typed)  # a missing cell's -1 picks the last


def _is_arrow_text(dtype: Any) -> bool:
    """Whether pandas keeps texts as polars does, so that they need not pass through Python."""
    return dtype.name in ("str", "string") and getattr(dtype, "storage", None) == "pyarrow"


def with_pandas_columns(source: Any, frame: pl.DataFrame) -> Any:
    """A pandas frame, with its index and types, and the columns that `frame` has gained since it was that."""
    own = zip(source.columns, frame.columns)
    renamed = {old: new for old, new in own if old != new and old in frame.columns[source.shape[1] :]}
    gained = {column.name: _for_pandas(column) for column in frame.get_columns()[source.shape[1] :]}
    return source.rename(columns=renamed).assign(**gained)


def _for_pandas(column: pl.Series) -> Any:
    if column.dtype not in (pl.Enum, pl.String):
        return column.to_numpy()
    import pandas as pd

    if _is_arrow_text(dtype := pd.Series([""]).dtype):
        return pd.array(column.cast(pl.String).to_arrow(), dtype)
    codes, texts = factorise(column)  # pandas converts a few texts far sooner than a million
    return pd.Series([*texts, None]).array.take(codes)


def as_column(column: Series) -> pl.Series:
    if isinstance(column, Nominal):
        return spelt(column.codes, [*map(str, column.values)]).alias(column.name)
    numbers = pl.Series(column.name, column.numbers, nan_to_null=True)
    return numbers.floor().cast(pl.Int32).cast(pl.Date) if column.is_date else numbers
