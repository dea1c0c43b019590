"""Reads CSV and its kin block by block, so that memory stays flat and a pipe's rows come as they arrive."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, repeat

import numpy as np
import polars as pl

from kbshell.data.cells import FORMULA
from kbshell.data.layout import TableLayout
from kbshell.data.options import ReadOptions
from kbshell.data.pipeline import map_ahead
from kbshell.data.sheet import Sheet
from kbshell.data.text import SAMPLE_ROWS, decoded, records, separator_of
from kbshell.errors import KbshellError, counted
from kbshell.progress import Monitor

MAX_ROW_CHARACTERS = 2**26
MAX_CELL_LINES = 1000


def delimited_sheets(
    name: str, chunks: Iterable[bytes], options: ReadOptions, monitor: Monitor, live: bool
) -> Iterator[Sheet]:
    """The table in a text file, in at least one part. If `live`, no part waits for the next."""
    blocks = _blocks(name, decoded(name, chunks, options.encoding, monitor))
    head = next(blocks, "")
    if head.count("\n") < 2:  # a pipe may give the header alone
        head += next(blocks, "")
    separator = options.separator or separator_of(head)
    lines = io.StringIO(head)
    sample = list(islice(records(lines, separator), SAMPLE_ROWS + (options.header_row or 0)))
    layout = TableLayout.find(name, sample, options.header_row, monitor)
    lines.seek(0)
    row = len(list(islice(records(lines, separator), layout.start))) + 1
    schema = pl.Schema({str(place): pl.String() for place in range(len(layout.headers))})
    layout.headers = _unescaped(pl.Series(layout.headers)).to_list()
    blocks = chain([lines.read()], blocks)

    def split(marked: tuple[str, bool]) -> tuple[pl.DataFrame | None, str, bool]:
        return _regular_cells(marked[0], separator, schema), *marked

    parts = map(split, zip(blocks, repeat(True))) if live else map_ahead(split, _marked_last(blocks))
    for cells, block, is_last in parts:
        if cells is None:
            cells = pl.DataFrame(list(_checked(name, block, separator, layout, row)), schema, orient="row")
        if "'" in block:
            cells = pl.DataFrame([*map(_unescaped, cells)])
        yield layout.table(Sheet(name, cells, np.arange(row, row + len(cells)), separator), is_last)
        row += len(cells)


def _marked_last(blocks: Iterator[str]) -> Iterator[tuple[str, bool]]:
    """Each block, and whether it is the last. That one has the one before it too, so it is never short."""
    held = [*islice(blocks, 2)]
    for block in blocks:
        yield held.pop(0), False
        held.append(block)
    yield "".join(held), True


def _unescaped(texts: pl.Series) -> pl.Series:
    """Without the apostrophe that keeps a spreadsheet from running a text."""
    escaped = texts.str.contains(f"(?s)^'+{FORMULA}").fill_null(False)
    return texts.str.slice(1).zip_with(escaped, texts) if escaped.any() else texts


def _blocks(name: str, texts: Iterable[str]) -> Iterator[str]:
    """The same text, cut only where a row ends."""
    rest = ""
    for text in texts:
        rest += text
        if end := _last_row_end(rest):
            yield rest[:end]
            rest = rest[end:]
        elif len(rest) > MAX_ROW_CHARACTERS:
            raise KbshellError(f"{name} has a row of more than {MAX_ROW_CHARACTERS >> 20} MB.")
    if rest:
        yield rest.removesuffix("\n") + "\n"


def _last_row_end(text: str) -> int:
    """The end of the last line that is not inside quotes. A quote that stays open too long opens nothing."""
    end = last = text.rfind("\n") + 1
    quotes = text.count('"', 0, end) if '"' in text else 0
    for _ in range(MAX_CELL_LINES):
        if quotes % 2 == 0:
            return end
        start = text.rfind("\n", 0, end - 1) + 1
        quotes, end = quotes - text.count('"', start, end), start
    return last


def _regular_cells(block: str, separator: str, schema: pl.Schema) -> pl.DataFrame | None:
    """The cells of a block that keeps to RFC 4180. Polars pads short rows and misreads stray quotes."""
    between = f"\\x{ord(separator):02x}"
    cell = f'(?:"(?:[^"]|"")*"|[^"{between}\\n]*)'
    regular = f"\\A(?:(?:(?:{cell}{between}){{{len(schema) - 1}}}{cell})?\\n)*\\z"
    with suppress(pl.exceptions.PolarsError):
        # A first line of our own keeps polars from taking the block for a compressed file, or for empty.
        text = separator.join(schema) + "\n" + block
        cells = pl.read_csv(text.encode(), separator=separator, schema=schema)
        in_doubt = '"' in block or cells.to_series(-1).has_nulls()
        if not in_doubt or pl.Series([block]).str.contains(regular).item():
            return cells.rechunk()  # every later step on a column would pay for each of its pieces
    return None


def _checked(
    name: str, block: str, separator: str, layout: TableLayout, row: int
) -> Iterator[list[str | None]]:
    """The rows of a block that was typed by hand or is damaged, up to the first that cannot be trusted."""
    width = len(layout.headers)
    named = max(place for place, header in enumerate(layout.headers, 1) if header)
    lines = io.StringIO(re.sub(f'" +(?=[{re.escape(separator)}\n])', '"', block))
    try:
        for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
            if (len(cells) < named and "".join(cells).strip()) or "".join(cells[width:]).strip():
                hint = f" A cell that holds {separator!r} needs quotes." if len(cells) > width else ""
                raise KbshellError(
                    f"{name}, row {row}: {counted(len(cells), 'cell')}, where the header has {named}.{hint}"
                )
            yield [cell or None for cell in cells[:width]] + [None] * (width - len(cells))
            row += 1
    except csv.Error:
        raise KbshellError(
            f'{name}, row {row}: a quote is not closed where its cell ends. Inside quotes, write " as "".'
        ) from None
