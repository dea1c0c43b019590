"""What a stream's method sees of a row: no column that numbers the rows, and dates by their parts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache

import numpy as np

from kbshell.data.identifiers import is_identifier
from kbshell.data.sheet import find_header
from kbshell.data.table import Numeric, Table
from kbshell.engine.arithmetic import compute
from kbshell.learning.dates import DateParts
from kbshell.learning.parts.encoding import Schema
from kbshell.learning.parts.plain import Plain
from kbshell.learning.streams.bookmarks import Row
from kbshell.model import Compound, as_number

LOOKS = (20, 100, 500)  # after so many rows, the columns are judged by all the rows so far


@dataclass(eq=False)
class ColumnScreen(Plain):
    kept: list[str] = field(default_factory=list)  # columns that the user wants as they are
    identifiers: list[str] = field(default_factory=list)
    calendar: DateParts = field(default_factory=DateParts)
    retired: list[str] = field(default_factory=list)  # parts of dates that were later kept or excluded

    def __post_init__(self) -> None:
        self._met: set[str] = set()  # columns that have had a value
        self._last: tuple[Row, Row] | None = None

    def shown(self, case: Row) -> Row:
        """Asked twice about one case, it gives the same object, by which a method knows its earlier work."""
        if not (self.identifiers or self.calendar.dates):
            return case
        if not (self._last and self._last[0] is case):
            hidden = (*self.identifiers, *self.calendar.dates)
            shown = {name: cell for name, cell in case.items() if not is_among(name, hidden)}
            for name, (function, dates) in self.calendar.parts.items():
                days = tuple([case.get(each) for each in dates])
                if name not in self.retired and all(isinstance(each, date) for each in days):
                    shown[name] = _computed(function, days)
            self._last = case, shown
        return self._last[1]

    def admit(self, case: Row, schema: Schema) -> None:
        """Take note of new columns of dates. One that the method has seen as it is stays so."""
        if self._met.issuperset(case):
            return
        new = {name for name, cell in case.items() if cell is not None} - self._met
        self._met |= new
        dates = {name: cell for name, cell in case.items() if isinstance(cell, date)}
        raw = [each.name for each in schema.attributes] + [*schema.categorical]
        if (new & dates.keys()) - {*raw, *self.calendar.dates}:
            usable = (name for name in dates if not is_among(name, (*self.kept,)))
            table = Table(Numeric(name, np.array([as_number(dates[name])]), True) for name in usable)
            found, known = DateParts.of(table, raw), self.calendar
            known.dates += [name for name in found.dates if name not in known.dates]
            have = [(function, {*names}) for function, names in known.parts.values()]
            known.parts |= {name: at for name, at in found.parts.items() if (at[0], {*at[1]}) not in have}
            self._last = None

    def look(self, cases: Sequence[Row], categorical: set[str]) -> bool:
        """Judge the columns by the first rows, and tell whether that changes what is shown."""
        schema = Schema("", [], [])
        schema.categorical = categorical
        for case in cases:
            schema.admit(case, "")
        cells = np.array([*map(schema.cells_of, cases)], float)
        columns = [each.column(own) for each, own in zip(schema.attributes, cells.T)]
        doubtful = (each for each in columns if not is_among(each.name, (*self.kept,)))
        found = [each.name for each in doubtful if is_identifier(each, alone=len(columns) == 1)]
        changed, self.identifiers, self._last = found != self.identifiers, found, None
        return changed

    def release(self, kept: Collection[str], excluded: Collection[str]) -> list[str]:
        """Leave some columns to be used as they are, or not at all. It gives the parts that this retires."""
        self.kept += [name for name in kept if name not in self.kept]
        names, calendar, self._last = (*kept, *excluded), self.calendar, None
        self.identifiers = [name for name in self.identifiers if not is_among(name, names)]
        calendar.dates = [name for name in calendar.dates if not is_among(name, names)]
        parts = (
            name for name, (_, dates) in calendar.parts.items() if any(is_among(d, names) for d in dates)
        )
        retired = [name for name in parts if name not in self.retired]
        self.retired += retired
        return retired


@lru_cache(4096)
def is_among(header: str, names: tuple[str, ...]) -> bool:
    return any(find_header(name, [header]) for name in names)


@lru_cache(4096)
def _computed(function: str, dates: tuple[date, ...]) -> float:
    return float(compute(Compound(function, dates), np.array)[0])
