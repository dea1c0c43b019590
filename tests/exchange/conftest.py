import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.exchange.databases import DuckDB, PostgreSQL, Spark, SQLite

DATABASES = [
    "duckdb",
    "sqlite",
    *(pytest.param(name, marks=pytest.mark.engines) for name in ("postgresql", "spark")),
]


@pytest.fixture(params=DATABASES)
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def duckdb():
    return DuckDB()


@pytest.fixture(scope="session")
def sqlite():
    return SQLite()


@pytest.fixture(scope="session")
def postgresql():
    """A server of its own, on loopback. It refuses to run as root, so root starts it as `postgres`."""
    import psycopg

    found = [
        *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")),
        *filter(None, [shutil.which("initdb")]),
    ]
    assert found, "PostgreSQL is not installed"
    programs, user = Path(found[-1]).parent, "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port, password = probe.getsockname()[1], os.urandom(16).hex()
        probe.close()
        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run(
            "initdb",
            "-U",
            "tests",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        )
        settings = f"-h 127.0.0.1 -p {port} -k '' -F"
        run("pg_ctl", "start", "-w", "-l", f"{folder}/log", "-o", settings)
        try:
            address = {"host": "127.0.0.1", "port": port, "user": "tests", "password": password}
            with psycopg.connect(dbname="postgres", autocommit=True, **address) as connection:
                yield PostgreSQL(connection)
        finally:
            run("pg_ctl", "stop", "-w", "-m", "immediate")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    folder = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "3g",  # planning reasons nearly fills the default of 1g
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # starts sooner
        "spark.sql.codegen.wholeStage": "false",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": str(folder),
    }
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    yield Spark(session, folder)
    session.stop()
