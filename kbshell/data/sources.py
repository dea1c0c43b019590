"""Opens whatever holds a table. A file's first bytes tell its format, whatever it is called."""

import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import polars as pl

from kbshell.data.casefile import is_case_file, read_cases
from kbshell.data.delimited import delimited_sheets
from kbshell.data.frames import as_polars
from kbshell.data.layout import SAMPLE_ROWS, Layout
from kbshell.data.options import ReadOptions, Source
from kbshell.data.sheet import Sheet, find_header
from kbshell.errors import KbshellError, listing
from kbshell.progress import Monitor

if TYPE_CHECKING:
    from fastexcel import ExcelReader

CHUNK_BYTES = 2**22
BATCH_CELLS = 2**21
COVER_CELLS = 40  # a sheet of no more is passed over for a larger one
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
NOT_TABLES = {
    b"\x1f\x8b": "compressed. Unpack it first",
    b"%PDF-": "a PDF document, not a table",
    b"\x89PNG": "a picture, not a table",
    b"SQLite format 3": "a database, not a table. Export it to CSV first",
}

# Importing polars makes a read that waits on a pipe start again after Ctrl-C. This undoes that.
if hasattr(signal, "siginterrupt"):
    signal.siginterrupt(signal.SIGINT, True)


def is_path(source: Source) -> bool:
    return isinstance(source, (str, os.PathLike))


def sheets(source: Source, options: ReadOptions, monitor: Monitor, live: bool = False) -> Iterator[Sheet]:
    """The rows of a source in one or more parts. If `live`, a part is whatever a pipe has ready."""
    if isinstance(source, Sheet):  # a caller has looked at its headers, and a pipe can be read only once
        yield source
        return
    if not is_path(source) or is_case_file(source):
        cells = as_polars(read_cases(source) if is_path(source) else source)
        yield Sheet(os.fspath(source) if is_path(source) else "The data", cells, np.arange(1, len(cells) + 1))
        return
    piped = source == "-"
    name = "Standard input" if piped else os.fspath(source)
    try:
        with nullcontext(sys.stdin.buffer) if piped else open(os.path.expanduser(source), "rb") as file:
            for sheet in _file_sheets(name, file, options, monitor, live):
                if monitor.interrupted and not live:  # half a file is no result
                    raise KeyboardInterrupt
                yield sheet
    except OSError as error:
        raise KbshellError(f"Cannot read {name}: {error.strerror or error}.") from None


def _file_sheets(
    name: str, file: BinaryIO, options: ReadOptions, monitor: Monitor, live: bool
) -> Iterator[Sheet]:
    chunks = _chunks(name, file, monitor, live)
    head = next(chunks, b"")
    for signature, what in NOT_TABLES.items():
        if head.startswith(signature):
            raise KbshellError(f"{name} is {what}.")
    if head.startswith(WORKBOOKS):
        yield _workbook_sheet(name, head + file.read(), options, monitor)
    elif options.sheet is not None:
        raise KbshellError(f"{name} is not a workbook, so it has no sheet `{options.sheet}`.")
    elif head.startswith(b"PAR1") and not head[4:5].isalnum():
        yield from _parquet_sheets(name, file if file.seekable() else io.BytesIO(head + file.read()))
    else:
        yield from delimited_sheets(name, chain([head], chunks), options, monitor)


def _chunks(name: str, file: BinaryIO, monitor: Monitor, live: bool) -> Iterator[bytes]:
    read = getattr(file, "read1", file.read) if live else file.read
    size = os.fstat(file.fileno()).st_size if isinstance(file, io.BufferedReader) else 0
    while chunk := read(CHUNK_BYTES):
        if size > CHUNK_BYTES:
            monitor.progress(f"Reading {os.path.basename(name)}", file.tell(), size)
        yield chunk


def _parquet_sheets(name: str, file: BinaryIO) -> Iterator[Sheet]:
    try:
        file.seek(0)
        scan = pl.scan_parquet(file)
        rows = scan.select(pl.len()).collect().item()
        step = max(BATCH_CELLS // max(len(scan.collect_schema()), 1), 1)
        for start in range(0, max(rows, 1), step):
            cells = as_polars(scan.slice(start, step))
            yield Sheet(name, cells, np.arange(start, start + len(cells)) + 1)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise KbshellError(f"{name} is a damaged Parquet file: {str(error).splitlines()[0]}") from None


def _workbook_sheet(name: str, content: bytes, options: ReadOptions, monitor: Monitor) -> Sheet:
    import fastexcel

    try:
        book = fastexcel.read_excel(content)
        title, top = _chosen_sheet(name, book, options)
        if options.sheet is None and len(book.sheet_names) > 1:
            monitor.note(f"{name}: read `{title}` of the sheets {listing(book.sheet_names)}; see --sheet.")
        layout = Layout.find(name, top.fill_null("").rows(), options.header_row, monitor)
        body = book.load_sheet(title, header_row=None, skip_rows=layout.start, schema_sample_rows=None)
        cells = pl.DataFrame([*map(_as_shown, body.to_polars())])
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise KbshellError(f"{name} is damaged, has a password, or is no workbook ({reason}).") from None
    return layout.table(Sheet(name, cells, np.arange(len(cells)) + layout.start + 1))


def _as_shown(cells: pl.Series) -> pl.Series:
    """A workbook stores whole numbers as fractions, and days as moments."""
    if cells.dtype == pl.Float64 and ((cells % 1 == 0) & (cells.abs() < 2**53)).all():
        return cells.cast(pl.Int64)
    return (
        cells.dt.date() if cells.dtype == pl.Datetime and (cells.dt.truncate("1d") == cells).all() else cells
    )


def _chosen_sheet(name: str, book: "ExcelReader", options: ReadOptions) -> tuple[str, pl.DataFrame]:
    """The title and first rows of the sheet that was asked for, or of the first that is no cover page."""
    titles = book.sheet_names
    if options.sheet is not None:
        positions = {str(position): title for position, title in enumerate(titles, 1)}
        chosen = find_header(str(options.sheet), titles) or positions.get(str(options.sheet))
        if chosen is None:
            raise KbshellError(f"{name} has no sheet `{options.sheet}`. It has {listing(titles)}.")
        titles = [chosen]
    shown = []
    for title in titles:
        sheet = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
        if sheet.width and (options.sheet is not None or sheet.visible == "visible"):
            shown.append(sheet)
            if sheet.width * sheet.height > COVER_CELLS:
                break
    if not shown:
        raise KbshellError(f"{name} is empty.")
    sheet = max(shown, key=lambda sheet: sheet.width * sheet.height)
    return sheet.name, sheet.to_polars().head(SAMPLE_ROWS + (options.header_row or 0))
