"""Reads CSV and its kin block by block, so that memory stays flat and a pipe's rows come as they arrive."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, repeat

import numpy as np
import polars as pl

from kbshell.data.cells import FORMULA
from kbshell.data.layout import SAMPLE_ROWS, TableLayout
from kbshell.data.options import ReadOptions
from kbshell.data.sheet import Sheet, quoted
from kbshell.errors import KbshellError, counted, option
from kbshell.progress import Monitor

MAX_ROW_CHARACTERS = 2**26
MAX_CELL_LINES = 1000
SEPARATORS = "\t;|,"  # a comma comes last, since numbers and text hold commas too
ENCODINGS = [
    *("utf-8", "utf-8-sig", "gb18030"),
    *(f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")),
    *(f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949, 950)),
]
_MONEY = "0123456789 .-()%€£\xa0".encode("cp1252")


def delimited_sheets(
    name: str, chunks: Iterable[bytes], options: ReadOptions, monitor: Monitor, live: bool
) -> Iterator[Sheet]:
    """The table in a text file, in at least one part. If `live`, no part waits for the next."""
    blocks = _blocks(name, _decoded(name, chunks, options.encoding, monitor))
    head = next(blocks, "")
    if head.count("\n") < 2:  # a pipe may give the header alone
        head += next(blocks, "")
    separator = options.separator or _separator(head)
    lines = io.StringIO(head)
    sample = list(islice(_records(lines, separator), SAMPLE_ROWS + (options.header_row or 0)))
    layout = TableLayout.find(name, sample, options.header_row, monitor)
    lines.seek(0)
    row = len(list(islice(_records(lines, separator), layout.start))) + 1
    schema = pl.Schema({str(place): pl.String() for place in range(len(layout.headers))})
    layout.headers = _unescaped(pl.Series(layout.headers)).to_list()
    blocks = chain([lines.read()], blocks)
    for block, is_last in zip(blocks, repeat(True)) if live else _marked_last(blocks):
        cells = _regular_cells(block, separator, schema)
        if cells is None:
            cells = pl.DataFrame(list(_checked(name, block, separator, layout, row)), schema, orient="row")
        if "'" in block:
            cells = pl.DataFrame([*map(_unescaped, cells)])
        yield layout.table(Sheet(name, cells, np.arange(row, row + len(cells)), separator), is_last)
        row += len(cells)


def _decoded(name: str, chunks: Iterable[bytes], encoding: str | None, monitor: Monitor) -> Iterator[str]:
    """Text with plain line ends. The first chunk that is not ASCII settles the encoding."""
    line_ends, decoder, line = io.IncrementalNewlineDecoder(None, translate=True), None, 1
    for chunk in chain(chunks, [b""]):
        try:
            if decoder is None and (encoding or not chunk.isascii() or b"\0" in chunk[:4]):
                encoding = encoding or _encoding(name, chunk, monitor)
                "".encode(encoding)  # only a text encoding passes
                decoder = codecs.getincrementaldecoder(encoding)()
            text = line_ends.decode(
                decoder.decode(chunk, not chunk) if decoder else chunk.decode(), not chunk
            )
        except LookupError:
            raise KbshellError(f"There is no encoding `{encoding}`. Try utf-8, cp1250 or cp1252.") from None
        except UnicodeError as error:
            line += chunk.count(b"\n", 0, getattr(error, "start", 0))
            raise KbshellError(
                f"{name}, line {line}: this is not {encoding} text. Give {option('encoding')}."
            ) from None
        yield text.replace("\0", "").replace("\ufeff", "")
        line += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))


def _encoding(name: str, chunk: bytes, monitor: Monitor) -> str:
    from chardet import detect

    # Digits, separators and signs of money only distract the detector, which is shown the other cells.
    cells = [cell for cell in dict.fromkeys(re.split(rb'[,;\t"\r\n]+', chunk)) if not cell.isascii()]
    sample = chunk if b"\0" in chunk[:16] else b" ".join(cell for cell in cells if cell.strip(_MONEY))
    found = detect(sample, max_bytes=len(chunk), include_encodings=ENCODINGS, empty_input_encoding="cp1252")
    if found["encoding"] is None:
        raise KbshellError(f"{name} is no text in a known encoding. For a table, give {option('encoding')}.")
    encoding = codecs.lookup(found["encoding"]).name
    if not encoding.startswith("utf"):
        example = quoted(cells[0].decode(encoding, "replace")) if cells else "its text"
        monitor.note(f"{name}: read as {encoding}. If {example} looks wrong, give {option('encoding')}.")
    return encoding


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


def _records(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Rows as far as they can be read; `_checked` reports the rest."""
    with suppress(csv.Error):
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _separator(head: str) -> str:
    """The separator that cuts the most of the first rows into equally many cells."""

    def agreement(separator: str) -> int:
        rows = islice(filter(None, _records(lines, separator)), SAMPLE_ROWS)
        widths = Counter(map(len, rows))
        return max((count for width, count in widths.items() if width > 1), default=0)

    lines = head.split("\n", 4 * SAMPLE_ROWS)[:-1]
    best = max(SEPARATORS, key=agreement)
    return best if best == "," or 2 * agreement(best) >= min(sum(map(bool, lines)), SAMPLE_ROWS) else ","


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
            return cells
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
