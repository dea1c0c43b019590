"""A typed, columnar table. It needs numpy alone, so the engine can use it without a file reader."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kbshell.errors import KbshellError, did_you_mean
from kbshell.model import Domain, Kind, Value, as_date, as_number, as_value

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = Ints | Bools | slice

MISSING = -1


@dataclass(frozen=True, eq=False)
class Nominal:
    """A column of categories: each code indexes `values`, or is MISSING."""

    name: str
    codes: Ints
    values: tuple[Value, ...]
    ordered: bool = False  # whether the source gave the values this order, as in low, medium, high

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def missing(self) -> Bools:
        return self.codes < 0

    @property
    def domain(self) -> Domain:
        return Domain(Kind.ONE_OF, self.values)

    def take(self, rows: Rows) -> "Nominal":
        return replace(self, codes=self.codes[rows])

    def cell(self, row: int) -> Value | None:
        return None if self.codes[row] < 0 else self.values[self.codes[row]]

    def counts(self) -> dict[Value, int]:
        """How many cells have each value."""
        return dict(zip(self.values, tally(self.codes, len(self.values)).tolist()))

    def recoded(self, codes: Iterable[int]) -> Ints:
        """Each cell's new code, given one for each value. Missing cells stay MISSING."""
        return np.array([*codes, MISSING]).take(self.codes)


@dataclass(frozen=True, eq=False)
class Numeric:
    """A column of numbers, or of dates as days since 1970. NaN is missing."""

    name: str
    numbers: Floats
    is_date: bool = False

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def missing(self) -> Bools:
        return np.isnan(self.numbers)

    @property
    def domain(self) -> Domain:
        return Domain(Kind.DATE if self.is_date else Kind.NUMBER)

    def take(self, rows: Rows) -> "Numeric":
        return replace(self, numbers=self.numbers[rows])

    def cell(self, row: int) -> Value | None:
        number = float(self.numbers[row])
        return None if np.isnan(number) else self.value(number)

    def value(self, number: float) -> Value:
        """A number on this column's scale, as a rule would spell it."""
        return as_date(number) if self.is_date else as_value(float(number))

    def as_nominal(self) -> Nominal:
        """The same cells as categories, in ascending order."""
        distinct, codes = np.unique(self.numbers, return_inverse=True)
        values = tuple(map(self.value, distinct[~np.isnan(distinct)].tolist()))
        return Nominal(self.name, np.where(self.missing, MISSING, codes).astype(np.int32), values)


Series: TypeAlias = Nominal | Numeric


def tally(codes: Ints, size: int) -> Ints:
    """How many cells have each code. Missing cells are not counted."""
    return np.bincount(codes + 1, minlength=size + 1)[1:]


def stacked(parts: Sequence[Series]) -> Series:
    """One column from its parts. Those that hold nothing have no say in its type."""
    filled = [part for part in parts if not part.missing.all()] or parts
    last = filled[-1]
    if isinstance(last, Numeric):
        numbers = [
            each.numbers if isinstance(each, Numeric) else np.full(len(each), np.nan) for each in parts
        ]
        return replace(last, numbers=np.concatenate(numbers))
    places: dict[Value, int] = {}
    nominal = (part if isinstance(part, Nominal) else part.as_nominal() for part in parts)
    codes = [part.recoded(places.setdefault(each, len(places)) for each in part.values) for part in nominal]
    ordered = last.ordered and last.values == tuple(places)
    return Nominal(last.name, np.concatenate(codes, dtype=np.int32), tuple(places), ordered)


class Table:
    """Equally long columns, by name."""

    def __init__(self, columns: Iterable[Series], rows: int | None = None) -> None:
        self.columns = {column.name: column for column in columns}
        self.rows = len(next(iter(self.columns.values()), ())) if rows is None else rows

    @classmethod
    def of(cls, cells: Mapping[str, Iterable[Value | None]]) -> "Table":
        """A table from Python values that need no cleaning. None is missing."""
        return cls(_series(name, list(column)) for name, column in cells.items())

    def __len__(self) -> int:
        return self.rows

    def __iter__(self) -> Iterator[Series]:
        return iter(self.columns.values())

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> Series:
        if name not in self.columns:
            raise KbshellError(
                f"The table has no column `{name}`. {did_you_mean(name, self.columns)}".strip()
            )
        return self.columns[name]

    def take(self, rows: Rows) -> "Table":
        """Some of the rows."""
        count = len(range(self.rows)[rows] if isinstance(rows, slice) else np.arange(self.rows)[rows])
        return Table((column.take(rows) for column in self), count)

    def without(self, *names: str) -> "Table":
        return Table((column for column in self if column.name not in names), self.rows)

    def row(self, row: int) -> dict[str, Value | None]:
        """One row, in the shape of answers."""
        return {column.name: column.cell(row) for column in self}


def _series(name: str, cells: list[Value | None]) -> Series:
    if any(isinstance(cell, str) for cell in cells):
        index: dict[Value, int] = {}
        codes = [MISSING if cell is None else index.setdefault(as_value(cell), len(index)) for cell in cells]
        return Nominal(name, np.array(codes, np.int32), tuple(index))
    numbers = [np.nan if cell is None or isinstance(cell, str) else as_number(cell) for cell in cells]
    return Numeric(name, np.array(numbers, float), any(isinstance(cell, date) for cell in cells))
