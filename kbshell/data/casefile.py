"""The file of a case base: one SQLite database, and its cases as columns in memory.

The table `cases` is the record. `snapshot` repeats its older rows column by column, so that a large base
opens at once; rows with later ids are appended to the columns as they turn up.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple

import numpy as np

from kbshell.data.growing import Cell, GrowingColumn, as_cell
from kbshell.data.table import Ints, Rows, Table
from kbshell.errors import KbshellError
from kbshell.files import PathLike, application_id, is_read_only
from kbshell.model import Value

APPLICATION = b"kbCB"  # SQLite's application id
VERSION = 2  # which adds `vectors` and `projections`. A base with no text model has neither, and stays at 1
PATIENCE = 120  # seconds to wait for another writer
SNAPSHOT_LAG = 2000  # rows
SCHEMA = (
    f"PRAGMA application_id = {int.from_bytes(APPLICATION)}",
    "PRAGMA user_version = 1",
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """CREATE TABLE cases (id INTEGER PRIMARY KEY AUTOINCREMENT, cells TEXT NOT NULL, time TEXT NOT NULL,
       origin TEXT NOT NULL, proposed TEXT, edited TEXT, tried INTEGER DEFAULT 0, won INTEGER DEFAULT 0)""",
    "CREATE TABLE snapshot (place INTEGER PRIMARY KEY, categories TEXT NOT NULL, cells BLOB NOT NULL)",
)
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Case(NamedTuple):
    id: int
    values: dict[str, Value | None]
    solution: Value
    time: str
    origin: str
    proposed: Value | None  # what the base proposed, where the user answered to that
    edited: str | None
    tried: int  # IB3's record: how often it was consulted, and how often it was right
    won: int


def is_case_file(path: PathLike) -> bool:
    """Whether a file is a case base, whatever it is called."""
    return application_id(path) == int.from_bytes(APPLICATION)


def read_cases(path: PathLike) -> Table:
    """The cases as a table, with the solution last."""
    with closing(CaseFile(path)) as file, file.reading():
        return file.table()


class CaseFile:
    """Every use is inside `reading` or `writing`, which bring the columns up to date."""

    def __init__(self, path: PathLike, create: bool = False) -> None:
        self.path = Path(path).expanduser()
        if not (self.path.is_file() or (create and not self.path.exists())):
            raise KbshellError(f"There is no case base `{path}`. `kbshell cases import` makes one.")
        self.settings: dict[str, Any] = {}  # empty in a file that is yet to be laid out
        self.columns: list[GrowingColumn] = []  # the solution is last
        self._ids = GrowingColumn("id", "number")
        self._in_snapshot = 0
        self._seen: int | None = None  # SQLite's count of others' commits
        self._create, self._lock = create, RLock()
        with self._errors():
            self._db = sqlite3.connect(
                self.path, timeout=PATIENCE, isolation_level=None, check_same_thread=False
            )
            self._db.execute("PRAGMA secure_delete = ON")  # what is forgotten leaves the file

    def __len__(self) -> int:
        return len(self._ids.cells)

    def close(self) -> None:
        self._db.close()

    def table(self) -> Table:
        return Table(column.series() for column in self.columns)

    def ids(self, rows: Rows = slice(None)) -> list[int]:
        return self._ids.cells[rows].astype(int).tolist()  # type: ignore[no-any-return]

    def rows(self, ids: Sequence[int]) -> Ints:
        rows = np.searchsorted(self._ids.cells, ids)
        for id_, row in zip(ids, rows):
            if row == len(self) or self._ids.cells[row] != id_:
                raise KbshellError(f"{self.path} has no case {id_}.")
        return rows

    def cases(self, rows: Rows) -> list[Case]:
        query = "SELECT cases.* FROM json_each(?) AS wanted CROSS JOIN cases ON cases.id = wanted.value"
        *names, _ = (column.name for column in self.columns)
        dates = [(place, column) for place, column in enumerate(self.columns) if column.type == "date"]
        found = []
        for id_, text, time, origin, proposed, *rest in self._db.execute(query, [str(self.ids(rows))]):
            cells, proposed = json.loads(text), proposed and json.loads(proposed)
            for place, column in dates:
                cells[place] = column.value(cells[place])
            found.append(Case(id_, dict(zip(names, cells)), cells[-1], time, origin, proposed, *rest))
        return found

    def ids_from(self, origin: str) -> list[int]:
        return [id_ for (id_,) in self._db.execute("SELECT id FROM cases WHERE origin = ?", [origin])]

    # Transactions

    def reading(self) -> AbstractContextManager[None]:
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[None]:
        """All of the changes made inside, or none. Writers take turns."""
        if is_read_only(self.path):
            raise KbshellError(f"{self.path} is read-only, so its cases cannot be changed.")
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._lock, self._errors():
            if self._db.in_transaction:
                yield
                return
            changes = self._db.total_changes
            try:
                self._db.execute(begin)
                self._refresh()
                yield
                self._db.commit()
            except BaseException:
                self._db.rollback()
                if self._db.total_changes != changes:  # the columns hold what was undone
                    self._seen, self.settings = None, {}
                raise

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, json.JSONDecodeError) as error:
            problem = {
                "SQLITE_NOTADB": "is not a case base",
                "SQLITE_BUSY": "is locked by another program",
                "SQLITE_CORRUPT": "is damaged. Restore it from a copy",
            }.get(getattr(error, "sqlite_errorname", ""), f"cannot be used: {error}")
            raise KbshellError(f"{self.path} {problem}.") from None

    def _one(self, query: str) -> Any:
        return self._db.execute(query).fetchone()[0]

    def _refresh(self) -> None:
        if (seen := self._one("PRAGMA data_version")) == self._seen:
            return
        if self._create and not self._one("SELECT count(*) FROM sqlite_master"):
            return
        if self._one("PRAGMA application_id") != int.from_bytes(APPLICATION):
            raise KbshellError(f"{self.path} is not a case base.")
        if (version := self._one("PRAGMA user_version")) > VERSION:
            raise KbshellError(f"{self.path} has format {version}, of a later kbshell. Upgrade to open it.")
        settings = {name: json.loads(value) for name, value in self._db.execute("SELECT * FROM settings")}
        if settings["edition"] != self.settings.get("edition"):
            self._load_snapshot(settings["columns"])
        self.settings = settings
        self._catch_up()
        self._seen = seen

    def _load_snapshot(self, header: list[list[str]]) -> None:
        stored = self._db.execute("SELECT categories, cells FROM snapshot ORDER BY place")
        self._ids, *self.columns = (
            GrowingColumn(name, type_, np.frombuffer(cells, _packing(type_)), json.loads(categories))
            for (name, type_), (categories, cells) in zip([["id", "number"], *header], stored)
        )
        self._in_snapshot = len(self)

    def _catch_up(self) -> None:
        last = int(self._ids.cells[-1]) if len(self) else 0
        cursor = self._db.execute("SELECT id, cells FROM cases WHERE id > ? ORDER BY id", [last])
        while batch := cursor.fetchmany(20_000):
            ids, texts = zip(*batch)
            for column, cells in zip(self.columns, zip(*json.loads(f"[{','.join(texts)}]"))):
                column.extend(cells)
            self._ids.extend(ids)

    def _save_snapshot(self) -> None:
        for place, column in enumerate([self._ids, *self.columns]):
            cells = column.cells.astype(_packing(column.type)).tobytes()
            self._db.execute(
                "REPLACE INTO snapshot VALUES (?, ?, ?)", [place, _to_json(column.values), cells]
            )
        self._in_snapshot = len(self)

    # Changes

    def lay_out(self, header: list[tuple[str, str]]) -> None:
        """Make a new file a base with columns of these names and types."""
        for statement in SCHEMA:
            self._db.execute(statement)
        self.set(columns=header, edition=0)
        self._ids, *self.columns = (GrowingColumn(*each) for each in [("id", "number"), *header])
        self._save_snapshot()

    def widen(self, header: list[tuple[str, str]]) -> None:
        """Add attributes of these names and types, for which every case so far has a gap."""

        def widened(text: str) -> str:
            *cells, solution = json.loads(text)
            return _to_json([*cells, *[None] * len(header), solution])

        self._db.create_function("widened", 1, widened)
        self._db.execute("UPDATE cases SET cells = widened(cells)")
        self.columns[-1:-1] = [GrowingColumn.of_gaps(name, type_, len(self)) for name, type_ in header]
        self.set(columns=[(column.name, column.type) for column in self.columns])
        self._keep(np.arange(len(self)))

    def set(self, **settings: Any) -> None:
        pairs = [(name, _to_json(value)) for name, value in settings.items()]
        self._db.executemany("REPLACE INTO settings VALUES (?, ?)", pairs)
        self.settings = self.settings | settings

    def add(self, rows: Iterable[Sequence[Cell]], origin: str, proposed: Value | None = None) -> None:
        shared = _now(), origin, None if proposed is None else _to_json(proposed)
        insert = "INSERT INTO cases (cells, time, origin, proposed) VALUES (?, ?, ?, ?)"
        self._db.executemany(insert, ((_to_json(cells), *shared) for cells in rows))
        self._catch_up()
        if len(self) - self._in_snapshot > SNAPSHOT_LAG:
            self._save_snapshot()

    def replace(self, id_: int, values: Sequence[Value | None]) -> None:
        cells, order = [*map(as_cell, values)], np.arange(len(self))
        order[self.rows([id_])] = len(self)
        self._db.execute(
            "UPDATE cases SET cells = ?, edited = ? WHERE id = ?", [_to_json(cells), _now(), id_]
        )
        for column, cell in zip([self._ids, *self.columns], [id_, *cells]):
            column.extend([cell])
        self._keep(order)

    def remove(self, ids: Sequence[int]) -> None:
        kept = np.delete(np.arange(len(self)), self.rows(ids))
        self._db.executemany("DELETE FROM cases WHERE id = ?", [[int(id_)] for id_ in ids])
        self._keep(kept)

    def vectors(self, texts: Sequence[str]) -> dict[str, bytes]:
        """What the base's text model made of those of these texts that cases have."""
        with self.reading():
            query = (
                "SELECT text, vector FROM json_each(?) AS wanted CROSS JOIN vectors ON text = wanted.value"
            )
            return dict(self._db.execute(query, [_to_json(texts)]))

    def add_vectors(self, texts: Sequence[str], vectors: Iterable[bytes]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", zip(texts, vectors))

    def reset_vectors(self, keeping: bool) -> None:
        """Drop them all, and make room for others if `keeping`."""
        self._db.execute("DROP TABLE IF EXISTS vectors")
        self._db.execute("DROP TABLE IF EXISTS projections")
        self._db.execute(f"PRAGMA user_version = {VERSION if keeping else 1}")
        if keeping:
            self._db.execute("CREATE TABLE vectors (text TEXT PRIMARY KEY, vector BLOB NOT NULL)")

    def projections(self) -> dict[str, bytes]:
        """For each column of text, the matrix that its vectors are multiplied by."""
        return dict(self._db.execute("SELECT name, matrix FROM projections"))

    def set_projections(self, matrices: dict[str, bytes]) -> None:
        self._db.execute("DROP TABLE IF EXISTS projections")
        self._db.execute("CREATE TABLE projections (name TEXT PRIMARY KEY, matrix BLOB NOT NULL)")
        self._db.executemany("INSERT INTO projections VALUES (?, ?)", matrices.items())

    def score(self, id_: int, won: bool) -> None:
        self._db.execute("UPDATE cases SET tried = tried + 1, won = won + ? WHERE id = ?", [int(won), id_])

    def _keep(self, rows: Ints) -> None:
        """A new edition tells other processes that their columns need more than new rows."""
        self._ids, *self.columns = (column.take(rows) for column in [self._ids, *self.columns])
        if self.settings.get("text_model"):  # a text that is forgotten leaves with its vector
            kept = _to_json([str(value) for column in self.columns for value in column.values])
            self._db.execute("DELETE FROM vectors WHERE text NOT IN (SELECT value FROM json_each(?))", [kept])
        self.set(edition=self.settings["edition"] + 1)
        self._save_snapshot()


def _packing(type_: str) -> str:
    return "<i4" if type_ == "category" else "<f8"


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
