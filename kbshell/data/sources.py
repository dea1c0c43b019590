"""Opens whatever holds a table. A file's first bytes tell its format, whatever it is called."""

import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, nullcontext
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import polars as pl

from kbshell.data.casefile import is_case_file, read_cases
from kbshell.data.delimited import delimited_sheets
from kbshell.data.frames import frame_sheet
from kbshell.data.grid import WORKBOOKS
from kbshell.data.options import ReadOptions, Source
from kbshell.data.parquet import parquet_sheets
from kbshell.data.partitions import partition_columns, with_partition
from kbshell.data.queries import query_sheets
from kbshell.data.recorded import recorded_columns
from kbshell.data.sheet import Sheet, find_header
from kbshell.data.store import Store, is_store
from kbshell.data.workbook import workbook_sheet
from kbshell.errors import KbshellError, named
from kbshell.progress import Monitor

CHUNK_BYTES = 2**22
FOLDER_SUFFIXES = (".csv", ".tsv", ".parquet")
NOT_TABLES = {
    b"\x1f\x8b": "compressed. Unpack it first",
    b"%PDF-": "a PDF document, not a table",
    b"\x89PNG": "a picture, not a table",
    b"SQLite format 3": "a database, not a table. Choose its rows with a query",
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
    if options.query is not None:
        if not is_path(source):
            raise KbshellError("A query needs an SQLite file or a postgresql:// address to run on.")
        yield from query_sheets(os.fspath(source), options.query)
        return
    if is_path(source) and os.path.isdir(os.path.expanduser(source)):
        yield from _folder_sheets(Path(source).expanduser(), options, monitor)
        return
    if is_path(source) and is_store(source):
        with closing(Store(os.fspath(source))) as store:
            base = None if options.sheet is None else str(options.sheet)
            yield frame_sheet(recorded_columns(store, base, split_by=options.split_by), str(store))
        return
    if not is_path(source) or is_case_file(source):
        yield frame_sheet(read_cases(source), os.fspath(source)) if is_path(source) else frame_sheet(source)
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


def _folder_sheets(folder: Path, options: ReadOptions, monitor: Monitor) -> Iterator[Sheet]:
    """Its tables and those of its subfolders, by name, with their columns in the order of the first."""
    found = (path for path in folder.rglob("*") if path.suffix.lower() in FOLDER_SUFFIXES and path.is_file())
    paths = sorted(
        path
        for path in found
        if not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    )
    if not paths:
        raise KbshellError(f"{folder} is a folder with no CSV, TSV or Parquet file.")
    headers: list[str] = []
    partitions = partition_columns([path.relative_to(folder) for path in paths])
    for at, path in enumerate(paths):
        for sheet in sheets(path, options, monitor):
            sheet = with_partition(sheet, partitions.slice(at, 1))
            headers = headers or sheet.cells.columns
            sheet = _under(headers, sheet)
            if odd := sorted({*headers} ^ {*sheet.cells.columns}):
                raise KbshellError(
                    f"{path} has other columns than {paths[0]}: only one of them has {named(odd)}."
                )
            yield (
                replace(sheet, cells=sheet.cells.select(map(pl.selectors.by_name, headers)))
                if headers != sheet.cells.columns
                else sheet
            )


def _under(headers: list[str], sheet: Sheet) -> Sheet:
    """With the spelling of those headers from which its own differ only in case, spaces or `_`."""
    own = sheet.cells.columns
    free = [each for each in own if each not in headers]
    names = {found: each for each in headers if each not in own and (found := find_header(each, free))}
    return replace(sheet, cells=sheet.cells.rename(names)) if names else sheet


def _file_sheets(
    name: str, file: BinaryIO, options: ReadOptions, monitor: Monitor, live: bool
) -> Iterator[Sheet]:
    chunks = _chunks(name, file, monitor, live)
    head = next(chunks, b"")
    for signature, what in NOT_TABLES.items():
        if head.startswith(signature):
            raise KbshellError(f"{name} is {what}.")
    if head.startswith(WORKBOOKS):
        yield workbook_sheet(name, head + file.read(), options, monitor)
    elif options.sheet is not None:
        raise KbshellError(f"{name} is not a workbook, so it has no sheet `{options.sheet}`.")
    elif head.startswith(b"PAR1") and not head[4:5].isalnum():
        yield from parquet_sheets(name, file if file.seekable() else io.BytesIO(head + file.read()))
    else:
        yield from delimited_sheets(
            name, chain([head], chunks), options, monitor, live and not file.seekable()
        )


def _chunks(name: str, file: BinaryIO, monitor: Monitor, live: bool) -> Iterator[bytes]:
    read = getattr(file, "read1", file.read) if live else file.read
    size = os.fstat(file.fileno()).st_size if isinstance(file, io.BufferedReader) else 0
    while chunk := read(CHUNK_BYTES):
        if size > CHUNK_BYTES:
            monitor.progress(f"Reading {os.path.basename(name)}", file.tell(), size)
        yield chunk
