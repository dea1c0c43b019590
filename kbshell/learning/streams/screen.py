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
from kbshell.learning.core.inputs import are_months, calendar_numbers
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
    numbered_dates: list[str] = field(default_factory=list)
    bits: list[str] = field(default_factory=list)  # columns that have held only 0 and 1

    def __post_init__(self) -> None:
        self._met: set[str] = set()  # columns that have had a value
        self._last: tuple[Row, Row] | None = None

    def shown(self, case: Row) -> Row:
        """Asked twice about one case, it gives the same object, by which a method knows its earlier work."""
        if not (self.identifiers or self.numbered_dates or self.calendar.dates):
            return case
        if not (self._last and self._last[0] is case):
            hidden = (*self.identifiers, *self.numbered_dates, *self.calendar.dates)
            shown = {name: cell for name, cell in case.items() if not is_among(name, hidden)}
            for name, (function, dates) in self.calendar.parts.items():
                days = tuple([case.get(each) for each in dates])
                if name not in self.retired and all(isinstance(each, date) for each in days):
                    shown[name] = _computed(function, days)
            self._last = case, shown
        return self._last[1]

    def admit(self, case: Row, schema: Schema) -> None:
        """Take note of new columns. One of dates that the method has seen as it is stays so."""
        if not self._met.issuperset(case):
            new = {name for name, cell in case.items() if cell is not None} - self._met
            self._met |= new
            new -= {*_raw(schema), *self.calendar.dates, *self.identifiers, *self.numbered_dates}
            self.bits += sorted(new)
            if any(isinstance(case[name], date) for name in new):
                self._take_apart(case, schema)
        self.bits = [name for name in self.bits if case.get(name) in (0, 1, None)]
        if any(self._gains_weekday(name, case.get(name)) for name in self.calendar.dates):
            self._take_apart(case, schema)

    def _gains_weekday(self, name: str, cell: object) -> bool:
        """Whether this is the first day to show that a column holds more than months."""
        has_one = ("weekday", (name,)) in self.calendar.parts.values()
        return not has_one and isinstance(cell, date) and not _is_month(cell)

    def _take_apart(self, case: Row, schema: Schema) -> None:
        dates = {name: cell for name, cell in case.items() if isinstance(cell, date)}
        usable = (name for name in dates if not is_among(name, (*self.kept,)))
        table = Table(Numeric(name, np.array([as_number(dates[name])]), True) for name in usable)
        found, known = DateParts.of(table, _raw(schema)), self.calendar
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
        kept = [each.name for each in columns if is_among(each.name, (*self.kept,))]
        dates = calendar_numbers(columns, kept)
        doubtful = (each for each in columns if each.name not in (*kept, *dates))
        found = [each.name for each in doubtful if is_identifier(each, alone=len(columns) == 1)]
        changed = {*found, *dates} != {*self.identifiers, *self.numbered_dates}
        self.identifiers, self.numbered_dates, self._last = found, dates, None
        return changed

    def release(self, kept: Collection[str], excluded: Collection[str]) -> list[str]:
        """Leave some columns to be used as they are, or not at all. It gives the parts that this retires."""
        self.kept += [name for name in kept if name not in self.kept]
        names, calendar, self._last = (*kept, *excluded), self.calendar, None
        self.identifiers = [name for name in self.identifiers if not is_among(name, names)]
        self.numbered_dates = [name for name in self.numbered_dates if not is_among(name, names)]
        calendar.dates = [name for name in calendar.dates if not is_among(name, names)]
        parts = (
            name for name, (_, dates) in calendar.parts.items() if any(is_among(d, names) for d in dates)
        )
        retired = [name for name in parts if name not in self.retired]
        self.retired += retired
        return retired


def _raw(schema: Schema) -> list[str]:
    return [each.name for each in schema.attributes] + [*schema.categorical]


@lru_cache(4096)
def _is_month(day: date) -> bool:
    return are_months(np.array([as_number(day)]))


@lru_cache(4096)
def is_among(header: str, names: tuple[str, ...]) -> bool:
    return any(find_header(name, [header]) for name in names)


@lru_cache(4096)
def _computed(function: str, dates: tuple[date, ...]) -> float:
    return float(compute(Compound(function, dates), np.array)[0])
