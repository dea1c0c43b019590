"""A table of bindings: what a join carries from one literal to the next."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from kbshell.engine.relations.literals import Argument
from kbshell.engine.relations.store import BATCH
from kbshell.engine.relations.terms import Ids
from kbshell.engine.relations.tuples import distinct

ROW = "#row"  # a column that says which row of an earlier table each row came from


class Bindings:
    """For each variable's name, the id of its value in each row. With no columns, it has one row."""

    __slots__ = ("columns", "size")

    def __init__(self, columns: dict[str, Ids] | None = None, size: int | None = None) -> None:
        self.columns = columns or {}
        self.size = len(next(iter(self.columns.values()), [()])) if size is None else size

    @classmethod
    def joined(cls, tables: Iterable["Bindings"], names: Sequence[str]) -> "Bindings":
        """The rows of several tables, one after another."""
        parts = list(tables)
        none = np.empty(0, np.intp)
        columns = {name: np.concatenate([none, *(part.columns[name] for part in parts)]) for name in names}
        return cls(columns, sum(part.size for part in parts))

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, argument: Argument) -> Ids:
        """The column of a variable, or one that repeats a term's id."""
        return self.columns[argument] if isinstance(argument, str) else np.full(self.size, argument)

    def take(self, rows: Ids, names: Iterable[str] | None = None) -> "Bindings":
        """Some rows, by number, of all columns or of those named."""
        columns = self.columns
        return Bindings(
            {name: columns[name].take(rows) for name in (columns if names is None else names)}, len(rows)
        )

    def only(self, names: Iterable[str]) -> "Bindings":
        return Bindings({name: self.columns[name] for name in names}, self.size)

    def numbered(self) -> "Bindings":
        return Bindings({**self.columns, ROW: np.arange(self.size)}, self.size)

    def widened(self, found: "Bindings") -> tuple[Ids, "Bindings"]:
        """For each solution of the `numbered` table: the row that it extends, and all its bindings."""
        rows = found.columns.pop(ROW)
        return rows, Bindings(self.take(rows).columns | found.columns, found.size)

    def distinct(self) -> "Bindings":
        """The table without repeated rows."""
        found = distinct(list(self.columns.values()), self.size)
        return Bindings(
            {name: column[: found.size] for name, column in zip(self.columns, found.columns)}, found.size
        )

    def batches(self) -> Iterator["Bindings"]:
        for start in range(0, self.size, BATCH):
            part = {name: column[start : start + BATCH] for name, column in self.columns.items()}
            yield Bindings(part, min(BATCH, self.size - start))
