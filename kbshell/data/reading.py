"""The one reader: from a file, a pipe or a frame to a typed Table. Importing it loads polars."""

from collections.abc import Iterator

from kbshell.data.columns import Typist
from kbshell.data.options import AS_FOUND, ReadOptions, Source
from kbshell.data.sheet import Sheet, joined
from kbshell.data.sources import sheets
from kbshell.data.table import Table
from kbshell.progress import Monitor


def read_table(source: Source, options: ReadOptions = AS_FOUND, monitor: Monitor | None = None) -> Table:
    """A whole table, each column typed by all its cells. The monitor hears of what was skipped or merged.

    >>> read_table("penguins.csv").row(0)["body_mass_g"]
    3750
    """
    if isinstance(source, Table) and options == AS_FOUND:
        return source
    monitor = monitor or Monitor()
    return _typed(joined(sheets(source, options, monitor)), Typist(options, monitor))


def read_batches(
    source: Source, options: ReadOptions = AS_FOUND, monitor: Monitor | None = None, least_cells: int = 0
) -> Iterator[Table]:
    """A table in parts, from a pipe as soon as they arrive. A column's first values settle its type.

    Each part numbers its own values, and a column is numeric for as long as it has held nothing.
    Parts are joined until they have `least_cells`, so a source of fewer is read as `read_table` reads it.
    """
    monitor = monitor or Monitor()
    typist = Typist(options, monitor)
    parts = filter(len, sheets(source, options, monitor, live=True))
    return (_typed(sheet, typist) for sheet in _gathered(parts, least_cells))


def _gathered(parts: Iterator[Sheet], least_cells: int) -> Iterator[Sheet]:
    for first in parts:
        held, rows = [first], len(first)
        while rows * first.cells.width < least_cells and (part := next(parts, None)):
            held.append(part)
            rows += len(part)
        yield joined(held)


def _typed(sheet: Sheet, typist: Typist) -> Table:
    types = {sheet.header(name): type_ for name, type_ in typist.options.types.items()}
    ignored = set(map(sheet.header, typist.options.ignore))
    headers = [header for header in sheet.cells.columns if header not in ignored]
    return Table((typist.column(sheet, header, types.get(header)) for header in headers), len(sheet))
