"""The rows of a file or a live pipe, as a stream takes them: typed as before."""

import os
import select
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from kbshell.data.columns import Typist, type_of
from kbshell.data.options import ReadOptions, Source
from kbshell.data.sheet import Sheet, find_header, spelt_as, value_key
from kbshell.data.sources import is_path, sheets
from kbshell.data.table import Nominal, Series, Table
from kbshell.errors import KbshellError, listing
from kbshell.files import is_database
from kbshell.learning.parts.encoding import SchemaColumn
from kbshell.learning.streams.bookmarks import Row
from kbshell.learning.streams.state import StreamState
from kbshell.model import Value
from kbshell.progress import Monitor

PART = 4096  # rows that are Python objects at one time
PATIENCE = 0.2  # seconds of silence on a pipe before there is time for something else


class Feed:
    """A column that the stream knows keeps its name, its type and the spellings of its values."""

    def __init__(
        self,
        source: Source,
        state: StreamState,
        options: ReadOptions,
        monitor: Monitor,
        labelled: bool = False,
    ) -> None:
        schema = state.online.schema
        self.labelled = labelled  # whether the target is among the columns
        self.source, self.schema, self.options, self.monitor = source, schema, options, monitor
        self.name = name_of(source)
        self.is_file = bool(self.name)
        self.is_pipe = is_path(source) and not self.is_file
        self.size = os.path.getsize(source) if self.is_file else 0
        classes = {value: code for code, value in enumerate(schema.classes)}
        self.known = {each.name: each for each in (*state.columns, SchemaColumn(schema.target, classes))}
        self.spellings = {name: _spellings(each) for name, each in self.known.items() if each.codes}

    def parts(self, idle: Callable[[], None] = lambda: None) -> Iterator[Table]:
        """They end early, after the rows that have been taken from a pipe, when the monitor says stop."""
        typist = Typist(self.options, self.monitor)
        with suppress(KeyboardInterrupt):  # raised while reading, so between two rows
            for sheet in sheets(self.source, self.options, self.monitor, live=True):
                table = self._typed(sheet, typist)
                self.schema.categorical |= {each.name for each in table if isinstance(each, Nominal)}
                yield from (table.take(slice(at, at + PART)) for at in range(0, len(table), PART))
                while self.is_pipe and not self.monitor.should_stop() and self._is_silent():
                    idle()
                if self.monitor.should_stop():
                    break
            return
        if not self.monitor.interrupted:  # nobody is there to take it as a request to stop
            raise KeyboardInterrupt

    def _is_silent(self) -> bool:
        with suppress(OSError, ValueError):  # Windows cannot wait on a pipe
            return self.source == "-" and not select.select([sys.stdin], [], [], PATIENCE)[0]
        return False

    def _typed(self, sheet: Sheet, typist: Typist) -> Table:
        ignored = set(map(sheet.header, self.options.ignore))
        headers = [header for header in sheet.cells.columns if header not in ignored]
        names = {header: name for name in self.known if (header := find_header(name, headers))}
        types = {header: type_of(self.known[name].column()) for header, name in names.items()}
        types |= {sheet.header(name): type_ for name, type_ in self.options.types.items()}
        if self.labelled and not self.schema.classes:
            if len(headers) < 2:
                raise KbshellError("There is nothing to learn from: it takes a target and another column.")
            self.schema.target = sheet.header(self.schema.target or headers[-1])
            names = {}
        if len(self.known) > 1 and set(names.values()) <= {self.schema.target}:
            expected = listing(name for name in self.known if name != self.schema.target)
            raise KbshellError(f"{sheet.name} has none of the columns of this stream: {expected}.")
        types.setdefault(self.schema.target, "category")
        columns = (typist.column(sheet, header, types.get(header)) for header in headers)
        return Table((self._as_before(each, names.get(each.name, each.name)) for each in columns), len(sheet))

    def _as_before(self, column: Series, name: str) -> Series:
        if not isinstance(column, Nominal) or self.options.keep_case or name not in self.spellings:
            return replace(column, name=name)
        values = tuple(self.spellings[name].get(value_key(value), value) for value in column.values)
        return Nominal(name, column.codes, values)

    def may_end_in_mid_row(self) -> bool:
        """Whether the file, which has now been read, had no line end after its last row."""
        if not self.is_file or is_database(self.name):
            return False
        with open(self.name, "rb") as file:
            file.seek(max(self.size - 1, 0))
            return file.read(2) != b"\n"  # a second byte shows that it grew while it was read


def name_of(source: Source) -> str:
    """The real path of a file. Other sources have no name."""
    return os.path.realpath(source) if is_path(source) and os.path.isfile(source) and source != "-" else ""


def _spellings(attribute: SchemaColumn) -> dict[str, Value]:
    """The value for each key. There is none where letter case tells values apart."""
    found = {value_key(value): value for value in attribute.codes or ()}
    return found if len(found) == len(attribute.codes or ()) else {}


def respelt(case: Row, state: StreamState) -> Row:
    """A case from Python, with its columns and values spelt as the tables that the stream has read."""
    codes = {each.name: each.codes for each in state.columns} | {state.online.schema.target: None}
    renamed = ((find_header(name, codes) or name, cell) for name, cell in case.items())
    return {name: cell if cell is None else spelt_as(cell, codes.get(name) or ()) for name, cell in renamed}


def rows_of(table: Table) -> Iterator[Row]:
    names = [*table.columns]
    return (dict(zip(names, cells)) for cells in zip(*map(_cells, table)))


def _cells(column: Series) -> list[Value | None]:
    if isinstance(column, Nominal):
        return list(np.array([*column.values, None], object)[column.codes])
    if column.is_date:
        return _cells(column.as_nominal())
    return list(np.where(column.missing, None, column.numbers.astype(object)))  # type: ignore[call-overload]
