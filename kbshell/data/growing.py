"""Columns that take more rows without being built again."""

from collections.abc import Sequence
from datetime import date
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kbshell.data.table import MISSING, Nominal, Numeric, Rows, Series, tally
from kbshell.model import Value

Cell: TypeAlias = str | int | float | None  # a value as JSON holds it: a date is ISO text


class GrowingColumn:
    """Numbers, dates as days, or codes into `values`. Its `type` is one of the reader's."""

    def __init__(self, name: str, type_: str, cells: Any = (), values: Sequence[Value] = ()) -> None:
        self.name, self.type, self.numeric = name, type_, type_ != "category"
        self.values = list(values)
        self.codes = {value: code for code, value in enumerate(values)}
        # Codes are as wide as an index, which numpy would otherwise convert them to at every look-up.
        self.cells: NDArray[Any] = np.asarray(cells, float if self.numeric else np.intp)
        self._room = self.cells

    @classmethod
    def of_gaps(cls, name: str, type_: str, count: int) -> "GrowingColumn":
        return cls(name, type_, np.full(count, MISSING if type_ == "category" else np.nan))

    def extend(self, cells: Sequence[Cell]) -> None:
        old, new = len(self.cells), len(self.cells) + len(cells)
        if new > len(self._room):
            self._room = np.concatenate([self.cells, np.zeros(len(cells) + new // 8, self.cells.dtype)])
        self._room[old:new] = self._encoded(cells)
        self.cells = self._room[:new]

    def _encoded(self, cells: Sequence[Any]) -> Any:
        if self.type == "date":
            return (np.array(cells, "datetime64[D]") - np.datetime64(0, "D")) / np.timedelta64(1, "D")
        if self.numeric:
            return np.array(cells, float)
        for cell in dict.fromkeys(cells):
            if cell is not None and cell not in self.codes:
                self.codes[cell] = len(self.values)
                self.values.append(cell)
        return [self.codes.get(cell, MISSING) for cell in cells]

    def take(self, rows: Rows) -> "GrowingColumn":
        """Some of the rows, with no trace of the values that only others had."""
        cells = self.cells[rows]
        if self.numeric:
            return GrowingColumn(self.name, self.type, cells)
        used = tally(cells, len(self.values)) > 0
        values = [value for value, kept in zip(self.values, used) if kept]
        return GrowingColumn(self.name, self.type, np.append(used.cumsum() - 1, MISSING)[cells], values)

    def series(self) -> Series:
        if self.numeric:
            return Numeric(self.name, self.cells, self.type == "date")
        return Nominal(self.name, self.cells, tuple(self.values))

    def value(self, cell: Any) -> Value | None:
        """What a stored cell stands for."""
        return date.fromisoformat(cell) if cell and self.type == "date" else cell


def as_cell(value: Value | None) -> Cell:
    return value.isoformat() if isinstance(value, date) else value


def cells_of(column: Series) -> list[Cell]:
    nominal = column if isinstance(column, Nominal) else column.as_nominal()
    cells: list[Cell] = np.array([*map(as_cell, nominal.values), None], object)[nominal.codes].tolist()
    return cells
