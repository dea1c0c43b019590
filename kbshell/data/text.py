"""From a text file's bytes to its lines, and the separator between their cells."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

import numpy as np

from kbshell.data.sheet import quoted
from kbshell.errors import KbshellError, option
from kbshell.progress import Monitor

SAMPLE_ROWS = 100  # the separator and the header are looked for in these
SEPARATORS = "\t;|,"  # a comma comes last, since numbers and text hold commas too
ENCODINGS = [
    *("utf-8", "utf-8-sig", "gb18030"),
    *(f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")),
    *(f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949, 950)),
]
_MONEY = "0123456789 .-()%€£\xa0".encode("cp1252")


def decoded(name: str, chunks: Iterable[bytes], encoding: str | None, monitor: Monitor) -> Iterator[str]:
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


def records(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Rows as far as they can be read."""
    with suppress(csv.Error):
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)


def separator_of(head: str) -> str:
    """The separator that cuts the most of the first rows into equally many cells."""

    def agreement(separator: str) -> int:
        rows = islice(filter(None, records(lines, separator)), SAMPLE_ROWS)
        widths = Counter(map(len, rows))
        return max((count for width, count in widths.items() if width > 1), default=0)

    lines = head.split("\n", 4 * SAMPLE_ROWS)[:-1]
    best = max(SEPARATORS, key=agreement)
    return best if best == "," or 2 * agreement(best) >= min(sum(map(bool, lines)), SAMPLE_ROWS) else ","
