"""Writes CSV that opens safely in a spreadsheet, and that the reader reads back unchanged."""

import io
from contextlib import suppress
from typing import BinaryIO

import polars as pl

from kbshell.data.cells import FORMULA, as_texts
from kbshell.data.columns import Typist
from kbshell.data.frames import as_column
from kbshell.data.literals import TWO_WAY_NUMBER
from kbshell.data.options import ReadOptions
from kbshell.data.parsing import NUMBER_SHAPE, parse_numbers
from kbshell.data.scales import NUMBER, ScaleReader
from kbshell.data.sheet import Sheet
from kbshell.data.table import Numeric
from kbshell.errors import KbshellError
from kbshell.files import WORKBOOK_DATE
from kbshell.progress import Monitor

SHEET_ROWS = 2**20
_DATE_FORMATS = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss"}
# Other ways to write a number such as 1,504, each of which has one reading.
_WHOLE, _FRACTION = "${1}${3}${4}", "${1}${2}${3}0${4}"


def write_csv(
    frame: pl.DataFrame, file: BinaryIO, separator: str = ",", header: bool = True, bom: bool = False
) -> None:
    """Rows as UTF-8. Text that would be taken for a formula gets an apostrophe in front.

    Semicolons go with decimal commas, as spreadsheets that use them expect.
    """
    names = _escaped(pl.Series(frame.columns, dtype=pl.String))
    columns = {name: _written(column, separator) for column, name in zip(frame, names)}
    pl.DataFrame(columns).write_csv(file, separator=separator, include_header=header, include_bom=bom)


def as_csv(frame: pl.DataFrame, separator: str = ",", header: bool = True, bom: bool = False) -> bytes:
    write_csv(frame, file := io.BytesIO(), separator, header, bom)
    return file.getvalue()


def write_workbook(frame: pl.DataFrame, file: BinaryIO, title: str, width: int = 16) -> None:
    """Rows as an Excel sheet, in which text is never a formula."""
    from xlsxwriter import Workbook

    if len(frame) >= SHEET_ROWS:
        raise KbshellError(f"A sheet holds {SHEET_ROWS - 1:,} rows, not {len(frame):,}. Write a CSV file.")
    settings = {"strings_to_formulas": False, "strings_to_urls": False, "nan_inf_to_errors": True}
    with Workbook(file, {**settings, "constant_memory": True, "remove_timezone": True}) as book:
        book.set_properties({"title": title, "created": WORKBOOK_DATE})
        sheet = book.add_worksheet(title)
        sheet.write_row(0, 0, frame.columns, book.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        columns = [each if _is_plain(each) or each.dtype == pl.Datetime else as_texts(each) for each in frame]
        forms = [book.add_format({"num_format": _DATE_FORMATS.get(type(each.dtype), 0)}) for each in columns]
        sheet.set_column(0, frame.width - 1, width)
        for number, row in enumerate(zip(*columns), 1):
            for place, cell in enumerate(row):
                write = sheet.write_string if isinstance(cell, str) else sheet.write
                if cell is not None and write(number, place, cell, forms[place]):
                    raise KbshellError(f"Row {number + 1} has a cell that is too long for a workbook.")


def typed_cells(sheet: Sheet, options: ReadOptions) -> pl.DataFrame:
    """A sheet's cells with its columns of numbers and dates as such, which is how a workbook holds them."""
    typist = Typist(options, Monitor())

    def typed(cells: pl.Series) -> pl.Series:
        with suppress(KbshellError):
            column = typist.column(sheet, cells.name) if cells.dtype == pl.String else None
            has_times = isinstance(column, Numeric) and column.is_date and cells.str.contains(":").any()
            if isinstance(column, Numeric) and not has_times:
                return as_column(column)
        return cells

    return pl.DataFrame([*map(typed, sheet.cells)])


def _is_plain(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Date)


def _written(column: pl.Series, separator: str) -> pl.Series:
    if separator == ";" and (column.dtype.is_float() or column.dtype.is_decimal()):
        return as_texts(column).str.replace(TWO_WAY_NUMBER, _FRACTION).str.replace(".", ",", literal=True)
    return column if _is_plain(column) else _escaped(as_texts(column))


def _escaped(texts: pl.Series) -> pl.Series:
    # Only what sorts before `A` can start a formula, and a digit cannot. That test is far quicker.
    if not ((texts < "0") | ((texts >= "=") & (texts < "A"))).any():
        return texts
    risky = texts.str.contains(f"(?s)^'*{FORMULA}").fill_null(False)
    return ("'" + texts).zip_with(risky, texts) if risky.any() else texts


class Respeller:
    """Prepares a source's cells for a file with another separator, where 1,504 could change its reading."""

    def __init__(self, options: ReadOptions, separator: str) -> None:
        self.options, self.separator = options, separator
        self._reader = ScaleReader(options, note=lambda *_: None)

    def respelt(self, sheet: Sheet) -> pl.DataFrame:
        has_commas = self.options.decimal == "," or "," in self._reader.file_witnesses(sheet, NUMBER)
        # Among decimal commas, or between semicolons, even 1.504 is in doubt.
        has_points = not has_commas and self.separator != ";"
        if has_points and sheet.separator == self.separator == ",":
            return sheet.cells
        return pl.DataFrame([self._column(sheet, column, has_points) for column in sheet.cells])

    def _column(self, sheet: Sheet, cells: pl.Series, has_points: bool) -> pl.Series:
        if cells.dtype.is_float() and not has_points and self.separator != ";":
            return as_texts(cells).str.replace(TWO_WAY_NUMBER, _FRACTION)
        sample = cells.drop_nulls().head(100).to_list() if cells.dtype == pl.String else []
        if 2 * sum(bool(NUMBER_SHAPE.fullmatch(text.strip())) for text in sample) <= len(sample):
            return cells
        with suppress(KbshellError):  # a column that was ambiguous stays so
            numbers = pl.Series(self._reader.read(sheet, cells, NUMBER).numbers, nan_to_null=True)
            ambiguous = cells.str.contains(TWO_WAY_NUMBER) & numbers.is_not_null()
            if ambiguous.any():
                whole, fraction = (cells.str.replace(TWO_WAY_NUMBER, form) for form in (_WHOLE, _FRACTION))
                is_fraction = (parse_numbers(whole, ".") != numbers).fill_null(False)
                is_safe = is_fraction & cells.str.contains(".", literal=True) & has_points
                respelt = fraction.zip_with(is_fraction, whole)
                return respelt.zip_with((ambiguous & ~is_safe).fill_null(False), cells)
        return cells
