"""The rows that an SQL query gives, from an SQLite file or a PostgreSQL server, in parts."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

from kbshell.data.database import PATIENCE, SECRETS, SqlDatabase, is_url
from kbshell.data.frames import frame_sheet
from kbshell.data.layout import check_headers
from kbshell.data.sheet import Sheet
from kbshell.errors import KbshellError

BATCH_ROWS = 50_000


def query_sheets(place: str, query: str) -> Iterator[Sheet]:
    """The connection is read-only, and a server keeps the rows until they are fetched."""
    name = str(SqlDatabase(place)) if is_url(place) else place
    errors: tuple[type[Exception], ...] = (sqlite3.Error, sqlite3.Warning)
    if is_url(place):
        import psycopg

        errors = (psycopg.Error,)
    try:
        with closing(_connection(place)) as connection:
            cursor = connection.cursor("rows") if is_url(place) else connection.cursor()
            cursor.execute(query)
            headers, count = [column[0] for column in cursor.description or ()], 0
            if not headers:
                raise KbshellError(f"The query gives no table from {name}. Write a SELECT.")
            check_headers(name, headers)
            while (rows := cursor.fetchmany(BATCH_ROWS)) or not count:
                columns = zip(*rows) if rows else [()] * len(headers)
                sheet = frame_sheet({header: _cells(cells) for header, cells in zip(headers, columns)}, name)
                yield replace(sheet, row_numbers=sheet.row_numbers + count)
                count += len(rows) or 1
    except errors as error:
        # A driver that cannot parse an address quotes parts of it.
        cause = (
            "it is no valid address"
            if _quotes_secret(error, place)
            else str(error).strip().partition("\n")[0]
        )
        raise KbshellError(f"Cannot query {name}: {cause}") from None


def _connection(place: str) -> Any:
    if not is_url(place):
        return sqlite3.connect(
            f"{Path(os.path.expanduser(place)).absolute().as_uri()}?mode=ro", PATIENCE, uri=True
        )
    import psycopg

    connection = psycopg.connect(place, connect_timeout=PATIENCE)
    connection.read_only = True
    return connection


def _quotes_secret(error: Exception, place: str) -> bool:
    passwords = (re.split("[:=]", each.rstrip("@"), maxsplit=1)[1:] for each in SECRETS.findall(place))
    return any(
        word in str(error) for each in passwords for password in each for word in password.split("@") if word
    )


def _cells(cells: tuple[Any, ...]) -> list[Any]:
    """Decimals become floats, which are far quicker, unless they are codes that would lose digits."""
    if isinstance(next((cell for cell in cells if cell is not None), None), Decimal):
        numbers = [None if cell is None else float(cell) for cell in cells]
        if not any(number and abs(number) >= 1e15 for number in numbers):
            return numbers
    return list(cells)
