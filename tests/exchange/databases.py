"""Real databases behind one face: load a frame as a table, run a query, and compare it with `predict`."""

import math
import re
import sqlite3
from datetime import date

import polars as pl
import pytest

import kbshell

ONLY_PREDICT = re.compile("needed|risk_.*|by_rule|today")


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class DuckDB:
    dialect = "duckdb"

    def __init__(self):
        import duckdb

        self.connection = duckdb.connect(config={"threads": 1})

    def load(self, table, frame):
        self.connection.register("given", frame.to_arrow())
        self.connection.execute(f"CREATE OR REPLACE TABLE {quoted(table)} AS FROM given")

    def run(self, query):
        cursor = self.connection.execute(query)
        return [column[0] for column in cursor.description], cursor.fetchall()


class SQLite(DuckDB):
    dialect = "sqlite"

    def __init__(self):
        self.connection = sqlite3.connect(":memory:")

    def load(self, table, frame):
        frame = frame.with_columns(
            pl.col(pl.Date, pl.Datetime).cast(str), pl.col(pl.Float32).cast(str).cast(float)
        )
        self.connection.execute(f"DROP TABLE IF EXISTS {quoted(table)}")
        self.connection.execute(f"CREATE TABLE {quoted(table)} ({', '.join(map(quoted, frame.columns))})")
        self.connection.executemany(
            f"INSERT INTO {quoted(table)} VALUES ({', '.join('?' * frame.width)})", frame.rows()
        )


class PostgreSQL(DuckDB):
    dialect = "postgresql"

    def __init__(self, connection):
        self.connection = connection

    def load(self, table, frame):
        types = {
            pl.Int64: "bigint",
            pl.Float64: "float8",
            pl.Float32: "real",
            pl.Boolean: "boolean",
            pl.Date: "date",
            pl.Datetime: "timestamp",
        }
        columns = (f"{quoted(name)} {types.get(type(kind), 'text')}" for name, kind in frame.schema.items())
        self.connection.execute(f"DROP TABLE IF EXISTS {quoted(table)}")
        self.connection.execute(f"CREATE TABLE {quoted(table)} ({', '.join(columns)})")
        with self.connection.cursor().copy(f"COPY {quoted(table)} FROM STDIN") as copy:
            for row in frame.rows():
                copy.write_row(row)


class Spark:
    dialect = "spark"

    def __init__(self, session, folder):
        self.session, self.folder, self.loaded = session, folder, 0

    def load(self, table, frame):
        self.loaded += 1
        frame.write_parquet(path := self.folder / f"{self.loaded}.parquet")
        self.session.read.parquet(str(path)).createOrReplaceTempView("`" + table.replace("`", "``") + "`")

    def run(self, query):
        advised = re.search(r"maxIterations = (\d+)", query)  # as the query's comment tells its user
        self.session.conf.set("spark.sql.analyzer.maxIterations", advised[1] if advised else "100")
        result = self.session.sql(query)
        return result.columns, [tuple(row) for row in result.collect()]


def assert_scores_as_predict(database, kb, frame, table="cases", exact=False, **options):
    """Every column of the query equals `predict`'s, and the table's own come first. Gives `predict`'s."""
    frame = frame.with_columns(row=pl.int_range(len(frame)))
    database.load(table, frame)
    query = kbshell.export(kb, "sql", dialect=database.dialect, table=table, beliefs=True, **options)
    names, rows = database.run(query)
    expected = kb.predict(frame, **options)
    assert names == [name for name in expected.columns if name in frame or not ONLY_PREDICT.fullmatch(name)]
    expected = expected.select(names)
    assert len(rows) == len(frame)
    for row in rows:
        wanted = expected.row(row[frame.width - 1])
        for name, found, want in list(zip(names, row, wanted))[frame.width :]:
            if isinstance(want, float) and found is not None and not exact:
                assert math.isclose(found, want, rel_tol=1e-12, abs_tol=1e-9), (name, found, wanted, str(kb))
            elif found != want and not (isinstance(want, date) and found == str(want)):
                pytest.fail(f"{name} is {found!r} in {wanted}\n{kb}")
    return expected
