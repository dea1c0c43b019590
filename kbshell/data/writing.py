"""Writes CSV that opens safely in a spreadsheet."""

import io

import polars as pl

from kbshell.data.cells import as_texts

# A spreadsheet runs what starts like this, unless it is a number or a lone sign.
_FORMULA = r"^\s*(?:[=@]|[-+].*?(?:[^-+\d\s.,%'’eE\p{Sc}]|[^eE+-][-+]))|^[\t\r]"


def as_csv(frame: pl.DataFrame, separator: str = ",", header: bool = True) -> bytes:
    """Rows as UTF-8. Text that would be taken for a formula gets an apostrophe in front.

    Semicolons go with decimal commas, as spreadsheets that use them expect.
    """
    columns = [column if _is_plain(column) else _disarmed(as_texts(column)) for column in frame]
    names = _disarmed(pl.Series(frame.columns, dtype=pl.String))
    frame, file = pl.DataFrame([column.alias(name) for column, name in zip(columns, names)]), io.BytesIO()
    frame.write_csv(file, separator=separator, include_header=header, decimal_comma=separator == ";")
    return file.getvalue()


def _is_plain(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Date)


def _disarmed(texts: pl.Series) -> pl.Series:
    risky = texts.str.contains(f"(?s){_FORMULA}").fill_null(False)
    return ("'" + texts).zip_with(risky, texts).alias(texts.name) if risky.any() else texts
