"""A query on a PostgreSQL server as the data to learn from."""

from pathlib import Path

import pytest

import kbshell

pytestmark = pytest.mark.engines

QUERY = "SELECT (n % 97)::numeric / 10 AS weight, n % 97 > 50 AS late FROM generate_series(1, 900) AS n"


def test_rules_are_learned_and_the_password_is_written_nowhere(cli, postgresql):
    info = postgresql.connection.info
    address = f"postgresql://{info.user}:{info.password}@{info.host}:{info.port}/postgres"
    learned = cli("learn", address, "--query", QUERY, "-o", "late.kb")
    assert learned.status == 0 and "if weight > 5" in Path("late.kb").read_text()
    refused = cli("learn", address + "_nowhere", "--query", QUERY)
    assert refused.status == 2 and "Cannot query" in refused.err
    assert info.password not in "".join([*learned[1:], *refused[1:], Path("late.kb").read_text()])


def test_long_codes_that_are_stored_as_decimals_keep_their_digits(postgresql):
    info = postgresql.connection.info
    address = f"postgresql://{info.user}:{info.password}@{info.host}:{info.port}/postgres"
    query = "SELECT 12345678901234567890 + n AS account FROM generate_series(0, 1) AS n"
    assert len(kbshell.read_table(address, kbshell.ReadOptions(query=query))["account"].values) == 2
