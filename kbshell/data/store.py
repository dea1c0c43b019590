"""The service's store: decisions with their outcomes, open consultations, and each version of each base."""

import hashlib
import json
import os
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from kbshell.data.database import Execute, SqlDatabase, is_url
from kbshell.errors import KbshellError
from kbshell.files import application_id

APPLICATION = int.from_bytes(b"kbDS")  # SQLite's application id
VERSION = 1
_SCHEMA = (
    "CREATE TABLE kbshell_settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """CREATE TABLE kbshell_versions (base TEXT NOT NULL, version TEXT NOT NULL, time TEXT NOT NULL,
       inputs TEXT NOT NULL, files BYTEA NOT NULL, PRIMARY KEY (base, version))""",
    """CREATE TABLE kbshell_blocks (base TEXT NOT NULL, hash TEXT NOT NULL, content BYTEA NOT NULL,
       PRIMARY KEY (base, hash))""",
    """CREATE TABLE kbshell_decisions (id TEXT PRIMARY KEY, time TEXT NOT NULL, base TEXT NOT NULL,
       version TEXT NOT NULL, result TEXT NOT NULL, outcome TEXT)""",
    """CREATE TABLE kbshell_consultations (id TEXT PRIMARY KEY, time TEXT NOT NULL, base TEXT NOT NULL,
       state TEXT NOT NULL, decision TEXT)""",
    "CREATE INDEX kbshell_consultations_time ON kbshell_consultations (time)",
    "CREATE INDEX kbshell_consultations_open ON kbshell_consultations (decision) WHERE decision IS NULL",
)
_ROWS_AT_ONCE = 5000
_BLOCK_BYTES, _BLOCKS_AT_ONCE = 2**15, 500
_HANDOVER_DAYS = 1 / 24  # for so long after a new version, some process may still decide on the old


class Record(NamedTuple):
    """A decision. Its `result`, which holds the answers, and its `outcome` are JSON."""

    id: str
    time: str
    base: str
    version: str
    result: str
    outcome: str | None = None

    @classmethod
    def new(cls, base: str, version: str, results: Sequence[str]) -> list["Record"]:
        """A record of each result. Ids sort by time and then by place, and cannot be guessed."""
        tick, now, noise = time.time_ns() // 1000, timestamp(), os.urandom(9 * len(results)).hex()
        return [
            cls(f"{tick + at:014x}{noise[18 * at : 18 * at + 18]}", now, base, version, result)
            for at, result in enumerate(results)
        ]

    def to_json(self) -> dict[str, Any]:
        facts = {"id": self.id, "time": self.time, "base": self.base, "version": self.version}
        return {**facts, **json.loads(self.result), "outcome": json.loads(self.outcome or "null")}


class SavedCase(NamedTuple):
    """A consultation in a browser. `state` is JSON, and `decision` is its record once it is concluded."""

    id: str
    base: str
    state: str
    decision: str | None = None


def timestamp(days_ago: float = 0) -> str:
    moment = datetime.now(UTC) - timedelta(days_ago) if days_ago else datetime.now(UTC)
    return moment.isoformat(timespec="milliseconds")


def is_store(place: Any) -> bool:
    return is_url(place) or application_id(place) == APPLICATION


class Store:
    """Any number of threads and processes may share it. Each method may raise Unavailable."""

    def __init__(self, place: str, create: bool = False) -> None:
        self.database = database = SqlDatabase(place)
        if database.is_file:
            self._claim_file(create)
        if create:
            database.transaction(self._lay_out)
            if database.is_file:
                database.read("PRAGMA journal_mode = WAL")
        if (found := self.setting("format")) != str(VERSION):
            raise KbshellError(
                f"{self} is in format {found}, and this kbshell reads {VERSION}. Upgrade kbshell."
            )

    def __str__(self) -> str:
        return str(self.database)

    def _claim_file(self, create: bool) -> None:
        path = str(self)
        if create:
            with suppress(FileExistsError):
                os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        if not (is_store(path) or (create and os.path.isfile(path) and not os.path.getsize(path))):
            raise KbshellError(
                f"{path} is not a store of decisions. Name a new file, or one that `serve` made."
            )

    def _lay_out(self, execute: Execute) -> None:
        self._take_turn(execute)
        if self.database.is_file:
            exists = execute("SELECT 1 FROM sqlite_master WHERE name = 'kbshell_settings'", ()).fetchall()
        else:
            exists = execute("SELECT to_regclass('kbshell_settings')", ()).fetchone()[0]
        if not exists:
            for statement in (*[f"PRAGMA application_id = {APPLICATION}"] * self.database.is_file, *_SCHEMA):
                execute(statement, ())
            execute("INSERT INTO kbshell_settings VALUES ('format', ?)", [str(VERSION)])

    def _take_turn(self, execute: Execute) -> None:
        """No other transaction that calls this overlaps with this one. In SQLite none ever does."""
        if not self.database.is_file:
            execute(f"SELECT pg_advisory_xact_lock({APPLICATION})", ())

    def checkpoint(self) -> None:
        """Move SQLite's log into its file now, beside the writers. Otherwise a commit stops to do it all."""
        if self.database.is_file:
            self.database.read("PRAGMA wal_checkpoint(PASSIVE)")

    def close(self) -> None:
        self.database.close()

    # Settings

    def setting(self, name: str) -> str | None:
        rows = self.database.read("SELECT value FROM kbshell_settings WHERE name = ?", name)
        return rows[0][0] if rows else None

    def set(self, name: str, value: str, replace: bool = True) -> bool:
        """Whether it was set."""
        conflict = "UPDATE SET value = excluded.value" if replace else "NOTHING"
        statement = f"INSERT INTO kbshell_settings VALUES (?, ?) ON CONFLICT (name) DO {conflict}"
        return bool(self.database.write(statement, name, value))

    # Versions

    def publish(
        self, base: str, version: str, inputs: Sequence[str], files: bytes, in_blocks: bool = False
    ) -> None:
        """Versions that are kept `in_blocks` share the parts of their files that are alike."""
        statement = """INSERT INTO kbshell_versions VALUES (?, ?, ?, ?, ?) ON CONFLICT (base, version)
                       DO UPDATE SET time = excluded.time, files = excluded.files"""
        starts = range(0, len(files) * in_blocks, _BLOCK_BYTES)
        blocks = [memoryview(files)[start : start + _BLOCK_BYTES] for start in starts]
        hashes = [hashlib.sha256(each).hexdigest()[:32] for each in blocks]

        def publish(execute: Execute) -> None:
            self._take_turn(execute)
            known = _block_hashes(execute, base)
            for hash_, block in dict(zip(hashes, blocks)).items():
                if hash_ not in known:
                    execute(
                        "INSERT INTO kbshell_blocks VALUES (?, ?, ?)", [base, hash_, zlib.compress(block, 1)]
                    )
            kept = json.dumps(hashes).encode() if in_blocks else files
            execute(statement, [base, version, timestamp(), json.dumps(inputs), kept])

        self.database.transaction(publish)

    def files(self, base: str, version: str) -> bytes | None:
        query = "SELECT files FROM kbshell_versions WHERE base = ? AND version = ?"
        kept = next((bytes(row[0]) for row in self.database.read(query, base, version)), None)
        if not (kept and (hashes := _hashes_in(kept))):
            return kept
        blocks: dict[str, bytes] = {}
        for start in range(0, len(hashes), _BLOCKS_AT_ONCE):
            marks = ", ".join("?" * len(some := hashes[start : start + _BLOCKS_AT_ONCE]))
            query = f"SELECT hash, content FROM kbshell_blocks WHERE base = ? AND hash IN ({marks})"
            blocks.update(self.database.read(query, base, *some))
        return (
            b"".join(zlib.decompress(blocks[each]) for each in hashes) if blocks.keys() >= {*hashes} else None
        )

    def retire(self, base: str) -> None:
        """Delete the replaced versions that no decision or consultation rests on."""
        versions, handover = self.versions(base), timestamp(_HANDOVER_DAYS)
        if not (replaced := [each for each in versions if each[1] < handover][1:]):
            return
        states = self.database.read("SELECT state FROM kbshell_consultations WHERE base = ?", base)
        decided = self.database.read("SELECT DISTINCT version FROM kbshell_decisions WHERE base = ?", base)
        used = {json.loads(state)["version"] for (state,) in states} | {version for (version,) in decided}

        def retire(execute: Execute) -> None:
            self._take_turn(execute)
            for version, published in replaced:
                if version not in used:
                    statement = "DELETE FROM kbshell_versions WHERE base = ? AND version = ? AND time = ?"
                    execute(statement, [base, version, published])
            spare = _block_hashes(execute, base)
            for (kept,) in execute("SELECT files FROM kbshell_versions WHERE base = ?", [base]):
                spare.difference_update(_hashes_in(bytes(kept)))
            for hash_ in spare:
                execute("DELETE FROM kbshell_blocks WHERE base = ? AND hash = ?", [base, hash_])

        if any(version not in used for version, _ in replaced):
            self.database.transaction(retire)
            self._empty_log()

    def inputs(self, base: str) -> list[str]:
        """Those of all its versions, the latest first."""
        query = "SELECT inputs FROM kbshell_versions WHERE base = ? ORDER BY time DESC"
        return [*{name: None for (inputs,) in self.database.read(query, base) for name in json.loads(inputs)}]

    def versions(self, base: str) -> list[tuple[str, str]]:
        """Each with when it was last published, the latest first."""
        query = "SELECT version, time FROM kbshell_versions WHERE base = ? ORDER BY time DESC"
        return self.database.read(query, base)

    # Decisions

    def add(self, records: Sequence[Record]) -> None:
        """Up to 5,000 at once, all or none."""
        self.database.write(_insertion(len(records)), *(field for record in records for field in record))

    def record(self, id_: str) -> Record | None:
        rows = self.database.read("SELECT * FROM kbshell_decisions WHERE id = ?", id_)
        return Record(*rows[0]) if rows else None

    def records(
        self,
        base: str = "",
        text: str = "",
        has_outcome: bool | None = None,
        before: str = "",
        most: int = 50,
    ) -> list[Record]:
        """The latest first. `text` is looked for in the id, the answers and the result."""
        pattern = json.dumps(text)[1:-1].lower().replace("!", "!!").replace("%", "!%").replace("_", "!_")
        tests = {
            "base = ?": base,
            "id < ?": before,
            "lower(id || ' ' || result) LIKE ? ESCAPE '!'": text and f"%{pattern}%",
        }
        tests = {test: value for test, value in tests.items() if value}
        outcome = {None: "1 = 1", True: "outcome IS NOT NULL", False: "outcome IS NULL"}[has_outcome]
        where = " AND ".join([*tests, outcome])
        query = f"SELECT * FROM kbshell_decisions WHERE {where} ORDER BY id DESC LIMIT ?"
        return [Record(*row) for row in self.database.read(query, *tests.values(), most)]

    def all_records(self, base: str, has_outcome: bool | None = None) -> Iterator[Record]:
        """The latest first."""
        before = ""
        while part := self.records(base, has_outcome=has_outcome, before=before, most=_ROWS_AT_ONCE):
            yield from part
            before = part[-1].id

    def counts(self) -> dict[str, tuple[int, int]]:
        """For each base, its decisions and how many of them have an outcome."""
        rows = self.database.read(
            "SELECT base, count(*), count(outcome) FROM kbshell_decisions GROUP BY base"
        )
        return {base: (decided, known) for base, decided, known in rows}

    def add_outcome(self, id_: str, outcome: dict[str, Any]) -> Record | None:
        """Keep what some goals turned out to be, beside what is known of the others. None withdraws one."""
        statement = "UPDATE kbshell_decisions SET outcome = ? WHERE id = ? AND coalesce(outcome, '') = ?"
        while record := self.record(id_):
            merged = json.loads(record.outcome or "{}") | outcome
            known = {name: value for name, value in merged.items() if value is not None}
            text = json.dumps(known) if known else None
            if self.database.write(statement, text, id_, record.outcome or ""):
                return record._replace(outcome=text)
        return None

    def delete(self, id_: str) -> int:
        """A decision, with the consultation that led to it."""
        return self._erase("id = ?", "decision = ?", id_)

    def delete_older(self, days: float) -> int:
        return self._erase("time < ?", "time < ?", timestamp(days))

    def _erase(self, decisions: str, consultations: str, value: str) -> int:
        def erase(execute: Execute) -> int:
            doomed = f"decision IN (SELECT id FROM kbshell_decisions WHERE {decisions})"
            execute(f"DELETE FROM kbshell_consultations WHERE {consultations} OR {doomed}", [value, value])
            return int(execute(f"DELETE FROM kbshell_decisions WHERE {decisions}", [value]).rowcount)

        count = self.database.transaction(erase)
        self._empty_log()
        return count

    def _empty_log(self) -> None:
        """It would keep a copy of what was deleted."""
        if self.database.is_file:
            self.database.read("PRAGMA wal_checkpoint(TRUNCATE)")

    # Consultations

    def begin(self, saved_case: SavedCase, most_open: int) -> bool:
        """False if too many are open."""
        statement = """INSERT INTO kbshell_consultations SELECT ?, ?, ?, ?, NULL
                       WHERE (SELECT count(*) FROM kbshell_consultations WHERE decision IS NULL) < ?"""
        values = saved_case.id, timestamp(), saved_case.base, saved_case.state, most_open
        return bool(self.database.write(statement, *values, synced=False))

    def saved_case(self, id_: str) -> SavedCase | None:
        rows = self.database.read(
            "SELECT id, base, state, decision FROM kbshell_consultations WHERE id = ?", id_
        )
        return SavedCase(*rows[0]) if rows else None

    def advance(self, old: SavedCase, state: str, record: Record | None = None) -> bool:
        """Replace a consultation, and perhaps record its decision, unless another request came first.

        Only a decision waits for the disk. An answer that a power cut loses is asked for again.
        """
        statement = """UPDATE kbshell_consultations SET state = ?, time = ?, decision = ?
                       WHERE id = ? AND state = ? AND coalesce(decision, '') = ?"""
        values = [state, timestamp(), record and record.id, old.id, old.state, old.decision or ""]
        if record is None:
            return bool(self.database.write(statement, *values, synced=False))

        def conclude(execute: Execute) -> bool:
            if changed := execute(statement, values).rowcount:
                execute(_insertion(1), record)
            return bool(changed)

        return self.database.transaction(conclude)

    def expire(self, days: float) -> None:
        """Forget the consultations that nobody has answered in for some days."""
        self.database.write("DELETE FROM kbshell_consultations WHERE time < ?", timestamp(days))


def _block_hashes(execute: Execute, base: str) -> set[str]:
    return {each for (each,) in execute("SELECT hash FROM kbshell_blocks WHERE base = ?", [base])}


def _hashes_in(kept: bytes) -> list[str]:
    """A version's `files` are either an archive, or a JSON list of the blocks that make one."""
    return json.loads(kept) if kept.startswith(b"[") else []


def _insertion(count: int) -> str:
    """One statement for all rows, since SQLite would take the interpreter's lock again after each of many."""
    rows = ", ".join(["(?, ?, ?, ?, ?, ?)"] * count)
    return f"INSERT INTO kbshell_decisions VALUES {rows} ON CONFLICT DO NOTHING"
