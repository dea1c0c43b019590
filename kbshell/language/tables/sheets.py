"""Reads the cells of a decision table from a workbook or a CSV file."""

import re
from collections.abc import Callable
from datetime import date, datetime, time
from typing import TYPE_CHECKING, Any

from kbshell.data.literals import TWO_WAY_NUMBER, date_in, number_in
from kbshell.errors import KbshellError, LanguageError, cell_address, listing
from kbshell.language.tables.literals import header_key, unquoted
from kbshell.model.tables import Cells, DecisionTable

if TYPE_CHECKING:
    from kbshell.data.grid import Grid

_AREA = re.compile(r"\$?([A-Z]{1,3})\$?([1-9]\d{0,6}):\$?([A-Z]{1,3})\$?([1-9]\d{0,6})")
_CALL = re.compile(r"(?<=\w)\([A-Z][\w, ]*\)$")  # the variables of `fee(M)`
_MARKED_NUMBER = re.compile(r"(?<![\w,])(?<![^.]\.)\d+(?:[.,]\d+)+(?![\w,]|\.\d)")
_SLASHED_DATE = re.compile(r"\b\d\d?/\d\d?/(?:\d\d)?\d\d\b")


def with_cells(table: DecisionTable) -> DecisionTable:
    """The table with the cells of its file. They are read once, when the statement is first linked."""
    if table.path is None or table.cells:
        return table
    try:
        grid = _grid(table)
        return table.edited(cells=_cells(grid, table.area), sheet_title=grid.title)
    except KbshellError as error:
        raise LanguageError([table.diagnose("table", str(error), table.path)]) from None


def _grid(table: DecisionTable) -> "Grid":
    """The sheet that is named, or else the only one that has the table's results among its headers."""
    from kbshell.data.grid import read_grid

    usual = read_grid(table.file, table.sheet)
    if table.sheet is not None and not usual.titles:
        raise KbshellError(f"{table.path} is not a workbook, so it has no sheet `{table.sheet}`.")
    if table.sheet is not None or len(usual.titles) < 2:
        return usual
    wanted, fitting = {header_key(dict(table.renamed).get(name, name)) for name in table.outputs}, []
    for title in usual.titles:
        try:
            grid = usual if title == usual.title else read_grid(table.file, title)
        except KbshellError:  # it is empty, or a chart
            continue
        headers = ([header_key(_CALL.sub("", str(cell))) for cell in row if cell] for row in grid.rows[:30])
        if header_key(title) in wanted and len(wanted) == 1:
            return grid
        fitting += [grid] * any(len(row) > 1 and wanted.issubset(row) for row in headers)
    if len(fitting) > 1:
        titles = [grid.title for grid in fitting]
        raise KbshellError(
            f'The sheets {listing(titles)} all fit. Choose one, as in `[sheet "{titles[0]}"]`.'
        )
    return fitting[0] if fitting else usual


def _cells(grid: "Grid", area: str | None) -> Cells:
    rows, columns = _bounds(area) if area else (range(len(grid.rows) + 2**20), range(2**14))
    for row, column in grid.uncalculated():
        if row in rows and column in columns:
            raise KbshellError(
                f"{grid.place(row, column)}: this formula was saved without its result. "
                "Open the workbook in a spreadsheet program, recalculate it and save it."
            )
    for (row, column), error in grid.errors().items():
        if row in rows and column in columns:
            raise KbshellError(f"{grid.place(row, column)}: this cell holds the error {error}.")
    used = [
        at for at, cells in enumerate(zip(*grid.rows)) if at in columns and any(c is not None for c in cells)
    ]
    for merged in grid.merged:
        if len(used) > 1 and all(at in merged.columns for at in used):  # a title, or a heading between rows
            grid.rows[merged.rows[0]][merged.columns[0]] = None
        grid.fill(merged)
    respelt = _respelling(grid)
    return tuple(
        tuple(_text(cell, respelt) if number in rows and at in columns else "" for at, cell in enumerate(row))
        for number, row in enumerate(grid.rows)
    )


def _bounds(area: str) -> tuple[range, range]:
    if not (corners := _AREA.fullmatch(area.upper())):
        raise KbshellError(f'`{area}` is no range of cells. Write it like `[range "A3:D20"]`.')
    letters = [cell_address(0, column)[:-1] for column in range(26**3 + 26**2 + 26)]
    left, top, right, bottom = corners.groups()
    return range(int(top) - 1, int(bottom)), range(letters.index(left), letters.index(right) + 1)


def _text(cell: Any, respelt: Callable[[str], str]) -> str:
    """A typed cell becomes a text that has one reading."""
    if isinstance(cell, str):
        text = cell if unquoted(cell) and cell.isprintable() else " ".join(cell.split())
        return respelt(text[1:] if re.match("'[-+=@]", text) and not text.endswith("'") else text)
    if cell is None or isinstance(cell, bool):
        return {None: "", True: "yes", False: "no"}[cell]
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell.is_integer() and abs(cell) < 2**53 else f"{cell:.15g}"
    return cell.isoformat() if isinstance(cell, date) else str(cell)


def _respelling(grid: "Grid") -> Callable[[str], str]:
    """What writes a text's numbers with a decimal point and its dates year first, as the whole file shows."""
    text = "\n".join({cell: None for row in grid.rows for cell in row if isinstance(cell, str)})
    days = {*_SLASHED_DATE.findall(text)}
    orders = [order for order in ("dmy", "mdy") if days and all(date_in(day, order) for day in days)]
    has_commas = grid.separator == ";" and _has_decimal_commas(grid.file, {*_MARKED_NUMBER.findall(text)})

    def number(found: re.Match[str]) -> str:
        return found[0] if number_in(found[0], ",") is None else found[0].replace(".", "").replace(",", ".")

    def respelt(cell: str) -> str:
        cell = (
            _SLASHED_DATE.sub(lambda day: str(date_in(day[0], orders[0])), cell) if len(orders) == 1 else cell
        )
        return _MARKED_NUMBER.sub(number, cell) if has_commas else cell

    return respelt


def _has_decimal_commas(file: str, numbers: set[str]) -> bool:
    """Semicolons go with decimal commas, unless some number shows otherwise."""
    marks = {
        mark
        for number in numbers
        for mark, other in (".,", ",.")
        if number_in(number, mark) is not None and number_in(number, other) is None
    }
    doubtful = sorted(number for number in numbers if re.match(TWO_WAY_NUMBER, number) and number[0] != "0")
    if doubtful and len(marks) != 1:
        raise KbshellError(
            f"{file}: `{doubtful[0]}` can be read in two ways. Write numbers without grouping."
        )
    return marks == {","}
