"""The same SQL on SQLite or PostgreSQL, from any number of threads."""

import os
import re
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from threading import BoundedSemaphore, Lock
from typing import Any, TypeVar
from urllib.parse import urlsplit

from kbshell.errors import KbshellError

T = TypeVar("T")
Execute = Callable[[str, Sequence[Any]], Any]  # takes `?` for each parameter, and gives a cursor

CONNECTIONS = 8
PATIENCE = 5  # seconds to wait for a connection, or for another writer
SECRETS = re.compile(r"(?<=://)\S*@|(?i:password)=[^&\s'\"]*")


class Unavailable(KbshellError):
    """The database cannot be read or written just now. A later attempt may succeed."""


def is_url(place: object) -> bool:
    return isinstance(place, str) and place.startswith(("postgresql://", "postgres://"))


def without_credentials(text: str) -> str:
    """A text in which a database's address has lost its user and password.

    >>> without_credentials("learn postgresql://ann:s3cret@db/loans?password=other")
    'learn postgresql://db/loans?'
    """
    return SECRETS.sub("", text) if re.search("postgres(ql)?://", text) else text


class SqlDatabase:
    """Connections are opened as needed and dropped on any error, so that it recovers by itself."""

    def __init__(self, place: str) -> None:
        self.is_file = not is_url(place)
        self._place = os.path.abspath(os.path.expanduser(place)) if self.is_file else place
        self._errors: tuple[type[Exception], ...] = (sqlite3.Error, OSError, *self._driver_errors())
        # By whether their commits wait for the disk, each with the inode of the file that it has open.
        self._idle: dict[bool, list[tuple[Any, int]]] = {True: [], False: []}
        self._room = BoundedSemaphore(CONNECTIONS)
        self._writer = Lock()  # SQLite makes waiting writers sleep, where a lock wakes them at once

    def __str__(self) -> str:
        """Where it is, without a password."""
        if self.is_file:
            return self._place
        url = urlsplit(self._place)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"

    def _driver_errors(self) -> list[type[Exception]]:
        if self.is_file:
            return []
        try:
            import psycopg
        except ImportError:
            raise KbshellError("PostgreSQL needs a driver: pip install 'kbshell[postgresql]'.") from None
        return [psycopg.Error]

    def read(self, query: str, *parameters: Any) -> list[Any]:
        return self._attempt(lambda execute: list(execute(query, parameters).fetchall()))

    def write(self, statement: str, *parameters: Any, synced: bool = True) -> int:
        """One statement, which is on disk on return. Gives the number of rows that it changed.

        Unless `synced`, SQLite does not wait for the disk. The change outlives a crash, but not a power cut.
        """
        with self._writer if self.is_file else nullcontext():
            return self._attempt(
                lambda execute: int(execute(statement, parameters).rowcount), synced or not self.is_file
            )

    def transaction(self, work: Callable[[Execute], T]) -> T:
        """All of the work or none."""

        def whole(execute: Execute) -> T:
            execute("BEGIN IMMEDIATE" if self.is_file else "BEGIN", ())
            result = work(execute)
            execute("COMMIT", ())
            return result

        with self._writer if self.is_file else nullcontext():
            return self._attempt(whole)

    def close(self) -> None:
        for idle in self._idle.values():
            with suppress(IndexError):
                while True:
                    idle.pop()[0].close()

    def _attempt(self, work: Callable[[Execute], T], synced: bool = True) -> T:
        """A server may have closed an idle connection, so a fresh one gets a second try."""
        with self._room:
            retry = bool(self._idle[synced]) and not self.is_file
            while True:
                try:
                    return self._on_connection(work, synced)
                except self._errors as error:
                    self.close()
                    if not retry:
                        cause = str(error).strip().partition("\n")[0]
                        raise Unavailable(f"The store at {self} cannot be used: {cause}") from None
                    retry = False

    def _on_connection(self, work: Callable[[Execute], T], synced: bool) -> T:
        try:
            connection, inode = self._idle[synced].pop()
        except IndexError:
            inode, connection = self._inode(), self._connect(synced)
        mark = "?" if self.is_file else "%s"
        try:
            result = work(lambda query, parameters: connection.execute(query.replace("?", mark), parameters))
            if self._inode() != inode:  # SQLite would go on writing to a file that nobody can open again
                raise OSError("its file was replaced")
        except BaseException:
            connection.close()
            raise
        self._idle[synced].append((connection, inode))
        return result

    def _inode(self) -> int:
        return os.stat(self._place).st_ino if self.is_file else 0

    def _connect(self, synced: bool) -> Any:
        if not self.is_file:
            import psycopg

            milliseconds = 4000 * PATIENCE
            return psycopg.connect(
                self._place, autocommit=True, connect_timeout=PATIENCE, tcp_user_timeout=milliseconds
            )
        address = f"{Path(self._place).as_uri()}?mode=rw"
        connection = sqlite3.connect(
            address, PATIENCE, isolation_level=None, check_same_thread=False, uri=True
        )
        connection.executescript(
            f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}; PRAGMA secure_delete = ON"
        )
        return connection
