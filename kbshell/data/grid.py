"""A sheet or a CSV file as it was saved: cells at their addresses, before any table is looked for."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotLoaded,
    MergedCellsNotSupported,
    load_workbook,
)
from python_calamine import SheetVisibleEnum as Visibility

from kbshell.data.sheet import find_header
from kbshell.data.text import decoded, separator_of
from kbshell.errors import KbshellError, cell_address, listing
from kbshell.files import PathLike, read_bytes
from kbshell.progress import Monitor

WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
COVER_CELLS = 40  # a sheet of no more is passed over for a larger one
# A formula that is followed by no value, unless its result is text, which may be empty.
_NO_RESULT = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')


class Area(NamedTuple):
    """A block of cells, by the indices of its rows and columns."""

    rows: range
    columns: range


@dataclass(frozen=True, eq=False)
class Grid:
    """`rows[0][0]` is the cell A1. A cell is None, text, a bool, a number, a date, a time or a duration."""

    file: str
    title: str
    rows: list[list[Any]]
    merged: list[Area] = field(default_factory=list)  # each has its value in its first cell only
    titles: list[str] = field(default_factory=list)  # of all the workbook's sheets
    content: bytes = b""
    separator: str | None = None  # of a text file

    def place(self, row: int, column: int) -> str:
        """A cell for a message, such as `rates.xlsx, Rates!B7`."""
        return f"{self.file}, {self.title}{'!' * bool(self.title)}{cell_address(row, column)}"

    def fill(self, area: Area) -> None:
        """Give each cell of a merged area the area's value."""
        for row in area.rows:
            for column in area.columns:
                self.rows[row][column] = self.rows[area.rows[0]][area.columns[0]]

    def formats(self) -> dict[tuple[int, int], str]:
        """The number formats of an .xlsx sheet, such as `0.00%`, by row and column."""
        return {place: cell.number_format for place, cell in self._full_cells()}

    def uncalculated(self) -> list[tuple[int, int]]:
        """The formulas that were saved with no result, as by programs that write .xlsx but do not compute."""
        if not self._may_lack_results():
            return []
        results = {
            (row, column): self.rows[row][column]
            if row < len(self.rows) and column < len(self.rows[0])
            else None
            for (row, column), cell in self._full_cells()
            if cell.data_type == "f"
        }
        # Some programs store 0 for every formula.
        return [place for place, result in results.items() if result is None or not any(results.values())]

    def errors(self) -> dict[tuple[int, int], str]:
        """The cells that hold an error such as #N/A, which `rows` gives as empty text."""
        suspected = any("" in row for row in self.rows)
        return (
            {place: cell.value for place, cell in self._full_cells(True) if cell.data_type == "e"}
            if suspected
            else {}
        )

    def _may_lack_results(self) -> bool:
        if not self._is_xlsx():
            return False
        with zipfile.ZipFile(io.BytesIO(self.content)) as archive:
            asks_to_calculate = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
            sheets = (archive.read(name) for name in archive.namelist() if name.startswith("xl/worksheets/"))
            return any(b"</f>" in xml and (asks_to_calculate or _NO_RESULT.search(xml)) for xml in sheets)

    def _is_xlsx(self) -> bool:
        return self.content.startswith(b"PK") and b"xl/workbook.xml" in self.content

    def _full_cells(self, results: bool = False) -> Iterator[tuple[tuple[int, int], Any]]:
        """Calamine gives values alone. openpyxl gives the rest, and is ten times slower."""
        if self._is_xlsx():
            import openpyxl

            sheet = openpyxl.load_workbook(io.BytesIO(self.content), read_only=True, data_only=results)[
                self.title
            ]
            sheet.reset_dimensions()
            cells = (cell for row in sheet.iter_rows() for cell in row if cell.value is not None)
            yield from (((cell.row - 1, cell.column - 1), cell) for cell in cells)


def read_grid(path: PathLike, sheet: str | int | None = None, monitor: Monitor | None = None) -> Grid:
    """The cells of a workbook's sheet, or the texts of a CSV file."""
    name, content = str(path), read_bytes(path)
    if content.startswith(WORKBOOKS):
        return workbook_grid(name, content, sheet)
    text = "".join(decoded(name, [content], None, monitor or Monitor()))
    separator = separator_of(text + "\n")
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        rows = [[cell or None for cell in row] for row in reader]
    except csv.Error:
        raise KbshellError(
            f"{name}, line {reader.line_num}: a quote is not closed where its cell ends."
        ) from None
    width = max(map(len, rows), default=0)
    return Grid(name, "", [row + [None] * (width - len(row)) for row in rows], separator=separator)


def workbook_grid(name: str, content: bytes, choice: str | int | None = None) -> Grid:
    """A sheet by its title or position, or else the first visible one that is no cover page."""
    with _opened(name, content) as book:
        load = partial(book.get_sheet_by_name, load_merged_cells=_tells_merged_cells(name, content))
        sheet = _first_table(book, load) if choice is None else load(_title(name, book, str(choice)))
    if sheet is None or not sheet.width:
        raise KbshellError(f"{name} is empty.")
    rows = sheet.to_python(skip_empty_area=False, empty_as_none=True)
    return Grid(name, sheet.name, rows, _merged_areas(sheet, rows), book.sheet_names, content)


def filled_sheets(path: PathLike) -> list[str]:
    """The titles of a workbook's sheets that hold any cell."""
    with _opened(str(path), read_bytes(path)) as book:
        load = partial(book.get_sheet_by_name, load_merged_cells=False)
        return [title for title in book.sheet_names if load(title).width]


@contextmanager
def _opened(name: str, content: bytes) -> Iterator[CalamineWorkbook]:
    try:
        yield load_workbook(io.BytesIO(content))
    except CalamineError as error:
        reason = str(error).partition("\n")[0]
        raise KbshellError(f"{name} is damaged, has a password, or is no workbook ({reason}).") from None


def _tells_merged_cells(name: str, content: bytes) -> bool:
    """Calamine does not for OpenDocument files, whose merged rows would then look empty."""
    if b"opendocument" not in content[:200]:
        return True
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if re.search(rb'number-rows-spanned="(?!1")', archive.read("content.xml")):
            raise KbshellError(
                f"{name} has merged rows, which are read only from Excel files. Save it as .xlsx."
            )
    return False


def _merged_areas(sheet: CalamineSheet, rows: list[list[Any]]) -> list[Area]:
    """The merged areas, as far as they lie among the cells that are used."""
    with suppress(MergedCellsNotSupported, MergedCellsNotLoaded):
        areas = (
            Area(range(top, min(bottom + 1, len(rows))), range(left, min(right + 1, len(rows[0]))))
            for (top, left), (bottom, right) in sheet.merged_cell_ranges or ()
        )
        return [area for area in areas if all(area)]
    return []


def _title(name: str, book: CalamineWorkbook, choice: str) -> str:
    positions = {str(position): title for position, title in enumerate(book.sheet_names, 1)}
    title = find_header(choice, book.sheet_names) or positions.get(choice)
    if title is None:
        raise KbshellError(f"{name} has no sheet `{choice}`. It has {listing(book.sheet_names)}.")
    return title


def _first_table(book: CalamineWorkbook, load: Callable[[str], CalamineSheet]) -> CalamineSheet | None:
    small = []
    for entry in book.sheets_metadata:
        if entry.visible == Visibility.Visible:
            sheet = load(entry.name)
            if sheet.width * sheet.height > COVER_CELLS:
                return sheet
            small.append(sheet)
    return max(small, key=lambda sheet: sheet.width * sheet.height, default=None)
