"""Cells under their headers, as a source holds them: what every reader makes, before any typing."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import TYPE_CHECKING
from unicodedata import normalize

import numpy as np

from kbshell.data.table import Bools, Ints
from kbshell.errors import KbshellError, did_you_mean
from kbshell.model import Value, as_value
from kbshell.model.terms import TRUTH_OR_BIT

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False)
class Sheet:
    """Some or all of the rows of one source."""

    name: str
    cells: "pl.DataFrame"
    row_numbers: Ints  # as a spreadsheet would show them
    separator: str | None = None  # of a text file
    typed: Mapping[str, frozenset[str]] = field(default_factory=dict)  # by header, texts that were numbers
    ordered: frozenset[str] = frozenset()  # the categorical columns whose values have a chosen order
    files: np.ndarray | None = None  # of each row, if they come from several

    def __len__(self) -> int:
        return len(self.row_numbers)

    def where(self, kept: Bools) -> "Sheet":
        if kept.all():
            return self
        files = None if self.files is None else self.files[kept]
        return replace(self, cells=self.cells.filter(kept), row_numbers=self.row_numbers[kept], files=files)

    def take(self, rows: Ints) -> "Sheet":
        files = None if self.files is None else self.files[rows]
        return replace(self, cells=self.cells[rows], row_numbers=self.row_numbers[rows], files=files)

    def place(self, row: int) -> str:
        return f"{self.name if self.files is None else self.files[row]}, row {self.row_numbers[row]}"

    def fault(self, row: int, problem: str) -> KbshellError:
        return KbshellError(f"{self.place(row)}: {problem}")

    def header(self, name: str) -> str:
        """The header that a user means by `name`."""
        header = find_header(name, self.cells.columns)
        if header is None:
            hint = did_you_mean(name, self.cells.columns)
            raise KbshellError(f"{self.name} has no column `{name}`. {hint}".strip())
        return header


def joined(sheets: Iterable[Sheet]) -> Sheet:
    """The parts of one source as a whole."""
    parts = list(sheets)
    if len(parts) == 1:
        return parts[0]
    cells, typed = _joined_cells([part.cells for part in parts])
    for part in parts:
        typed |= {header: own | typed.get(header, own) for header, own in part.typed.items()}
    names, separators = [part.name for part in parts], {part.separator for part in parts} - {None}
    has_files = len({*names}) > 1
    return Sheet(
        os.path.commonpath(names) or "." if has_files else names[0],
        cells,
        np.concatenate([part.row_numbers for part in parts]),
        ";" if ";" in separators else min(filter(None, separators), default=None),  # it assumes the least
        typed,
        frozenset(
            header
            for part in parts
            for header in part.ordered
            if cells[header].dtype.is_(part.cells[header].dtype)
        ),
        np.repeat(np.array(names, object), [*map(len, parts)]) if has_files else None,
    )


def _joined_cells(parts: "list[pl.DataFrame]") -> "tuple[pl.DataFrame, dict[str, frozenset[str]]]":
    """The cells, and by header the numbers that became text."""
    if all(part.schema == parts[0].schema for part in parts):
        return reduce(lambda top, bottom: top.vstack(bottom), parts), {}
    import polars as pl

    from kbshell.data.joining import joined_column

    columns = {header: joined_column([part[header] for part in parts]) for header in parts[0].columns}
    cells = pl.DataFrame({header: own for header, (own, _) in columns.items()})
    return cells, {header: typed for header, (_, typed) in columns.items()}


def folded(text: object) -> str:
    """What is left of a text when letter case, letter width and spacing do not count."""
    return " ".join(normalize("NFKC", str(text)).casefold().split())


def value_key(cell: object) -> str:
    """What the spellings of one value share. A full stop after it does not count either."""
    text = str(cell)
    return folded(as_value(text) if "." in text else text).removesuffix(".") or text


def spelt_as(value: Value, known: Collection[Value]) -> Value:
    """The known value that differs from this one only in spelling, as `Yes` and `true` do from `yes`."""
    if not known or value in known:
        return value
    key, keys = value_key(value), {value_key(each): each for each in known}
    if key not in keys and keys.keys() <= TRUTH_OR_BIT.keys():
        return next((keys[each] for each in keys if TRUTH_OR_BIT[each] == TRUTH_OR_BIT.get(key)), value)
    return keys.get(key, value) if len(keys) == len(known) else value


def find_header(name: str, headers: Iterable[str]) -> str | None:
    """`name` itself, or else the only header that differs from it in nothing but case, spaces or `_`."""
    headers = list(headers)
    if name in headers:
        return name
    key = folded(name.replace("_", " "))
    alike = [header for header in headers if folded(header.replace("_", " ")) == key]
    return alike[0] if len(alike) == 1 else None


def quoted(cell: object) -> str:
    """A cell for a message."""
    text = " ".join(str(cell).split())
    return f"`{text[:60]}…`" if len(text) > 60 else f"`{text}`"
