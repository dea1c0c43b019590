"""Finds the table in a grid of cells: below its titles, above its totals, between its empty rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from unicodedata import normalize

import numpy as np
import polars as pl

from kbshell.data.cells import as_texts
from kbshell.data.options import DECIMALS
from kbshell.data.parsing import parse_numbers
from kbshell.data.sheet import Sheet, folded, quoted
from kbshell.data.table import Bools
from kbshell.errors import KbshellError, counted, option
from kbshell.progress import Monitor

_NUMBER = re.compile(r"[-+]?\d[\d.,]*")
_FRACTION = re.compile(r"[-+]?\d+[.,]\d+")
_UNIT = re.compile(r"[(\[]\D+\d?[)\]]")
_TOTAL = re.compile(
    r"((grand|sub) ?)?(totals?|sum|celkem|součet|suma|razem|summe|gesamt|totale|итого|合计|合計)"
    r"( ?[:(].*)?"
)


@dataclass
class TableLayout:
    """Where the rows of a table start, and the header of each column of the grid."""

    start: int
    headers: list[str]
    monitor: Monitor
    names: dict[int, str] | None = None  # of the columns that are kept, once the first rows have shown which

    @classmethod
    def find(
        cls, name: str, sample: Sequence[Sequence[str]], header_row: int | None, monitor: Monitor
    ) -> "TableLayout":
        """The layout of a grid whose first rows are `sample`."""
        rows = [[normalize("NFC", " ".join(cell.split())) for cell in row] for row in sample]
        if not any(map(any, rows)):
            raise KbshellError(f"{name} is empty.")
        if header_row == 0:
            width = len(next(filter(any, rows)))
            return cls(0, [f"column{place + 1}" for place in range(width)], monitor)
        at = _header_index(rows) if header_row is None else header_row - 1
        if not 0 <= at < len(rows) or not any(rows[at]):
            raise KbshellError(f"{name}, row {at + 1}: there are no column names here.")
        if header_row is None and _is_data(rows[at], rows[at + 1 :]):
            raise KbshellError(
                f"{name}, row {at + 1}: this looks like data, not column names. Add a header, or give "
                f"{option('header_row', 0)} if there is none, "
                f"or {option('header_row', at + 1)} if this is it."
            )
        check_headers(f"{name}, row {at + 1}", rows[at])
        if header_row is None and (titles := sum(map(any, rows[:at]))):
            monitor.note(f"{name}: the header is row {at + 1}; skipped {counted(titles, 'row')} above it.")
        has_units = len(rows) > at + 2 and _holds_units(rows[at + 1], rows[at + 2])
        if has_units:
            monitor.note(f"{name}: left out row {at + 2}, which holds units.")
        return cls(at + 1 + has_units, rows[at], monitor)

    def table(self, grid: Sheet, is_last: bool = True) -> Sheet:
        """The cases among some rows of the grid, under their headers."""
        columns, is_whole = grid.cells.get_columns(), self.names is None
        if self.names is None:
            last = max(place for place, header in enumerate(self.headers) if header)
            self.names = {
                place: header or f"column{place + 1}"
                for place, header in enumerate(self.headers[: last + 1])
                if header or not _blank(columns[place]).all()
            }
        for place, column in enumerate(columns):
            if place not in self.names and len(strays := (~_blank(column)).arg_true()):
                raise grid.fault(strays[0], f"{quoted(column[strays[0]])} is in a column with no header.")
        cells = pl.DataFrame([columns[place].alias(name) for place, name in self.names.items()])
        sheet = replace(grid, cells=cells).where(~_fillers(cells))
        while is_last and len(sheet) > 1 and _ends_in_totals(sheet.cells, is_whole):
            self.monitor.note(f"{sheet.name}: left out row {sheet.row_numbers[-1]}, which holds totals.")
            sheet = replace(sheet, cells=sheet.cells[:-1], row_numbers=sheet.row_numbers[:-1])
        return sheet


def check_headers(place: str, headers: Sequence[str]) -> None:
    """Refuse a header that stands twice, or that polars would take for a pattern."""
    seen: dict[str, int] = {}
    for number, header in enumerate(headers, 1):
        if header.startswith("^") and header.endswith("$"):
            raise KbshellError(
                f"{place}: a column name cannot stand between ^ and $, as {quoted(header)} does."
            )
        if header and seen.setdefault(header, number) != number:
            raise KbshellError(
                f"{place}: columns {seen[header]} and {number} are both called {quoted(header)}. Rename one."
            )


def _header_index(rows: list[list[str]]) -> int:
    """The first row that spans the table. One that leaves columns unnamed yields to a fuller one below."""
    filled = [{place for place, cell in enumerate(row) if cell} for row in rows]
    sizes = sorted(len(places) for places in filled if places)
    usual = sizes[len(sizes) * 3 // 4]
    wide = [at for at, places in enumerate(filled) if 2 * len(places) > usual]
    needed = set(sorted(filled[max(wide, key=lambda at: len(filled[at]))])[1:])  # an index has no name
    full = next(at for at in wide if filled[at] >= needed)
    has_values = any(map(_NUMBER.fullmatch, rows[full])) or _recurring(rows[full], rows[full + 1 :])
    return wide[0] if has_values else full


def _recurring(row: list[str], below: list[list[str]]) -> int:
    """How many cells of a row turn up again in their columns."""
    others = [other for other in below if other != row]
    return sum(
        any(other[place : place + 1] == [cell] for other in others) for place, cell in enumerate(row) if cell
    )


def _is_data(row: list[str], below: list[list[str]]) -> bool:
    if row[:3] in (["0", "1", "2"], ["1", "2", "3"], ["0", "1"]):  # numbered columns
        return False
    if len(row) > 1 and all(map(_NUMBER.fullmatch, row)):
        return True
    fractions = sum(bool(_FRACTION.fullmatch(cell)) for cell in row)
    return 2 * max(fractions, _recurring(row, below)) > len(row)


def _holds_units(row: list[str], below: list[str]) -> bool:
    """Whether a row has nothing but dashes and such as `(kg)`, above one that has figures."""
    units = [cell for cell in row if cell not in ("", "-")]
    return any(row) and all(map(_UNIT.fullmatch, units)) and any(map(_NUMBER.fullmatch, below))


def _blank(column: pl.Series) -> pl.Series:
    return column.str.strip_chars().fill_null("") == "" if column.dtype == pl.String else column.is_null()


def _fillers(cells: pl.DataFrame) -> Bools:
    """Which rows are empty, or repeat the header as files that were joined do."""
    fillers, first = np.zeros(len(cells), bool), cells.to_series()
    # The first column rules out nearly every row: what is blank sorts before any letter.
    suspects = first.is_null() | (first.dtype == pl.String and (first < "!") | (first == first.name))
    if suspects.any():
        texts = [as_texts(column) for column in cells.filter(suspects)]
        empty = pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == "")
        repeated = pl.all_horizontal(cells.width > 1, *(pl.lit(each).eq_missing(each.name) for each in texts))
        fillers[suspects.arg_true().to_numpy()] = pl.DataFrame(texts).select(empty | repeated).to_series()
    return fillers


def _ends_in_totals(cells: pl.DataFrame, is_whole: bool) -> bool:
    """Whether the last row sums up the others. It takes two signs: a label, sums, or gaps for text."""
    last = {name: str(cell).strip() for name, cell in cells.row(-1, named=True).items() if cell is not None}
    words = [name for name, cell in last.items() if cell and not any(map(str.isdigit, cell))]
    figures = [name for name, cell in last.items() if cell and name not in words]
    unfilled = (cells[name] for name in cells.columns if not last.get(name))
    gaps = any(not _blank(column[:-1]).any() for column in unfilled)  # where no other row has one
    sums = (_ends_in_sum(cells[name], is_whole) for name in figures)
    if not words:
        return gaps and len(cells) > 3 and all(sums)
    label = last[words[0]]
    if not _TOTAL.fullmatch(folded(label)) or any(last[name] not in ("-", label) for name in words):
        return False
    is_category = cells[words[0]].cast(pl.String).str.strip_chars().eq(label).sum() > 1
    return not is_category and (gaps or len(words) > 1 or any(sums))


def _ends_in_sum(column: pl.Series, is_whole: bool) -> bool:
    """Where only the end of a long column is at hand, the total must exceed its sum and dwarf its cells."""
    for mark in DECIMALS:
        numbers = parse_numbers(column.cast(pl.String), mark)
        total, parts = numbers[-1], numbers[:-1].drop_nulls()
        if not total or (parts != 0).sum() <= 2:
            continue
        if abs(float(parts.sum()) - total) <= 1e-4 * abs(total):
            return True
        if not is_whole and abs(total) > abs(float(parts.sum())) and (10 * parts.abs() < abs(total)).all():
            return True
    return False
