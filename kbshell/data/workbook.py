"""The table in a workbook's sheet."""

from dataclasses import replace

import numpy as np
import polars as pl

from kbshell.data.cells import text_of, whole_as_integers
from kbshell.data.frames import column_of
from kbshell.data.grid import Grid, workbook_grid
from kbshell.data.layout import TableLayout
from kbshell.data.options import ReadOptions
from kbshell.data.sheet import Sheet, find_header, quoted
from kbshell.data.text import SAMPLE_ROWS
from kbshell.errors import KbshellError, listing, option
from kbshell.progress import Monitor


def workbook_sheet(name: str, content: bytes, options: ReadOptions, monitor: Monitor) -> Sheet:
    grid = workbook_grid(name, content, options.sheet)
    if options.sheet is None and len(grid.titles) > 1:
        monitor.note(
            f"{name}: read `{grid.title}` of the sheets {listing(grid.titles)}; see {option('sheet')}."
        )
    # A title that is merged across the table would look like a header, so it is not filled.
    for area in grid.merged:
        grid.fill(area._replace(columns=area.columns[:1]))
    top = grid.rows[: SAMPLE_ROWS + (options.header_row or 0)]
    sample = [[text_of(cell) or "" for cell in row] for row in top]
    layout = TableLayout.find(name, sample, options.header_row, monitor)
    _fill_body(grid, layout, monitor)
    body = grid.rows[layout.start :]
    columns = [column_of([row[place] for row in body]) for place in range(len(layout.headers))]
    cells = pl.DataFrame({str(place): whole_as_integers(each.cells) for place, each in enumerate(columns)})
    sheet = layout.table(Sheet(name, cells, np.arange(len(body)) + layout.start + 1))
    headers = layout.names or {}
    _check_formulas(grid, sheet, headers, options)
    return replace(sheet, typed={header: columns[place].typed for place, header in headers.items()})


def _fill_body(grid: Grid, layout: TableLayout, monitor: Monitor) -> None:
    """Fill the merged cells below the header. One that spans the whole table is a heading or a remark."""
    named = [place for place, header in enumerate(layout.headers) if header]
    for area in (area for area in grid.merged if area.rows[0] >= layout.start):
        first = grid.rows[area.rows[0]]
        if len(named) > 1 and all(place in area.columns for place in named) and first[area.columns[0]]:
            remark, first[area.columns[0]] = first[area.columns[0]], None
            monitor.note(f"{grid.file}: left out row {area.rows[0] + 1}, which says {quoted(remark)}.")
        grid.fill(area)


def _check_formulas(grid: Grid, sheet: Sheet, headers: dict[int, str], options: ReadOptions) -> None:
    ignored = {find_header(name, headers.values()) for name in options.ignore}
    for row, column in grid.uncalculated():
        is_read = row + 1 in sheet.row_numbers or row >= len(grid.rows)
        if is_read and column in headers and headers[column] not in ignored:
            raise KbshellError(
                f"{grid.place(row, column)}: this formula was saved without its result. "
                "Open the workbook in a spreadsheet program, recalculate it and save it."
            )
