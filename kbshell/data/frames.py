"""Tables that are in memory already, as polars frames."""

from collections.abc import Mapping
from typing import Any
from unicodedata import normalize

import numpy as np
import polars as pl

from kbshell.data.layout import check_headers
from kbshell.data.table import Ints, Nominal, Series, Table
from kbshell.errors import KbshellError


def is_pandas(source: object) -> bool:
    return hasattr(source, "iloc") and hasattr(source, "columns")


def as_polars(source: Any) -> pl.DataFrame:
    """A frame, a Table, a dict of columns or a list of rows as a polars frame with tidy headers."""
    if isinstance(source, Table):
        return pl.DataFrame([as_column(column) for column in source])
    if is_pandas(source):
        columns = [(name, _from_pandas(column)) for name, column in source.items()]
    else:
        columns = [(column.name, column) for column in _frame(source)]
    headers = [normalize("NFC", " ".join(str(name).split())) for name, _ in columns]
    headers = [header or f"column{place}" for place, header in enumerate(headers, 1)]
    check_headers("The data", headers)
    return pl.DataFrame([column.alias(header) for header, (_, column) in zip(headers, columns)])


def _frame(source: Any) -> pl.DataFrame:
    if isinstance(source, (pl.DataFrame, pl.LazyFrame)):
        return source.lazy().collect()
    if not isinstance(source, (Mapping, list, np.ndarray)):
        raise KbshellError(f"Data must be a path or a pandas or polars frame, not {type(source).__name__}.")
    try:
        return pl.DataFrame(source, strict=False, infer_schema_length=None)
    except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
        raise KbshellError(f"The data do not make a table: {error}") from None


def with_pandas_columns(source: Any, frame: pl.DataFrame) -> Any:
    """A pandas frame, with its index and types, and the columns that `frame` has gained since it was that."""
    own = zip(source.columns, frame.columns)
    renamed = {old: new for old, new in own if old != new and old in frame.columns[source.shape[1] :]}
    gained = {column.name: column.to_numpy() for column in frame.get_columns()[source.shape[1] :]}
    return source.rename(columns=renamed).assign(**gained)


def as_column(column: Series) -> pl.Series:
    if isinstance(column, Nominal):
        return _spelt(column.codes, column.values, categorical=True).alias(column.name)
    numbers = pl.Series(column.name, column.numbers, nan_to_null=True)
    return numbers.floor().cast(pl.Int32).cast(pl.Date) if column.is_date else numbers


def _from_pandas(column: Any) -> pl.Series:
    """Polars' own conversion needs pyarrow, and refuses columns that mix numbers with text."""
    kind = column.dtype.kind
    if kind == "M":
        return pl.Series(column.dt.tz_localize(None).to_numpy("datetime64[us]"))
    if kind in "iuf" and isinstance(column.dtype, np.dtype):
        return pl.Series(column.to_numpy())
    if kind in "iuf":
        return pl.Series(column.to_numpy(float, na_value=np.nan))
    try:
        codes, distinct = column.factorize()
    except TypeError:
        codes, distinct = column.map(_listed, na_action="ignore").factorize()
    return _spelt(codes, distinct, categorical=column.dtype.name == "category")


def _listed(cell: Any) -> str:
    return "; ".join(map(str, cell)) if isinstance(cell, (list, set, tuple, np.ndarray)) else str(cell)


def _spelt(codes: Ints, values: Any, categorical: bool) -> pl.Series:
    texts = [str(value).lower() if isinstance(value, (bool, np.bool_)) else str(value) for value in values]
    dtype = pl.Enum(list(dict.fromkeys(texts))) if categorical else pl.String()
    return pl.Series([*texts, None], dtype=dtype).gather(codes)  # a missing cell's -1 picks the last
