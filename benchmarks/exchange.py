"""Import and export at small and large sizes, and exported SQL beside `predict` on ten million rows."""

import random
import re
import runpy
import sqlite3
import tempfile
import warnings
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

import kbshell
from benchmarks.harness import KBSHELL, arguments, process, table, timed

EXAMPLES = Path(__file__).parent.parent / "examples"


def nest_base(rules):
    """The example's XML, with its compositional rules repeated."""
    text = (EXAMPLES / "plant.xml").read_text()
    found = re.findall(r"(?s)<compositional_rule>.*?</compositional_rule>", text)
    more = (re.sub("<id>.*?<", f"<id>r{number}<", found[number % 2]) for number in range(rules - 7))
    return text.replace("</compositional_rules>", "\n".join(more) + "</compositional_rules>")


def horn_base(clauses):
    rng = random.Random(0)
    facts = [f"edge(n{rng.randrange(clauses)}, n{rng.randrange(clauses)})." for _ in range(clauses * 9)]
    rules = [
        f"if edge(X, Y) and not edge(Y, X) and p{at // 2}(Y) then p{at + 1}(X)." for at in range(clauses)
    ]
    return "\n".join([*facts, "p0(n0).", *rules])


def conversions(folder, sizes):
    for size in sizes:
        xml, kb, horn, json = (folder / f"{size}.{suffix}" for suffix in ("xml", "kb", "horn.kb", "json"))
        xml.write_text(nest_base(size))
        horn.write_text(horn_base(size // 10))
        base, repeat = kbshell.import_base(xml), 3 if size < 5000 else 1
        base.save(kb)
        json.write_text(kbshell.export(base, "json"))
        for name, file in (("NEST", xml), ("JSON", json)):
            call, _ = timed(lambda file=file: kbshell.import_base(file), repeat)
            command, _ = process(*KBSHELL, "import", file, repeat=repeat)
            yield f"import {name}", f"{size:,}", call, command, f"{file.stat().st_size / 1000:,.0f} kB"
        for to, file in (("sql", kb), ("json", kb), ("csv", kb), ("prolog", horn)):
            call, text = timed(
                lambda kb, to=to: kbshell.export(kb, to), repeat, lambda file=file: kbshell.load(file)
            )
            command, _ = process(*KBSHELL, "export", file, "--to", to, repeat=repeat)
            yield f"export {to}", f"{size:,}", call, command, f"{len(text) / 1000:,.0f} kB"


def clients(rows):
    """Each column of the example's clients, drawn anew."""
    sample, rng = (
        pl.read_csv(EXAMPLES / "clients-2023.csv").drop("client", "outcome"),
        np.random.default_rng(0),
    )
    return pl.DataFrame([column.gather(rng.integers(len(column), size=rows)) for column in sample])


def with_spark(kb, source, folder):
    from pyspark.sql import SparkSession

    local = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
    }
    local |= {"spark.ui.showConsoleProgress": "false", "spark.sql.warehouse.dir": str(folder)}
    start, spark = timed(SparkSession.builder.master("local[*]").config(map=local).getOrCreate, 1)
    score = runpy.run_path(EXAMPLES / "score_with_spark.py")["score"]
    cost, _ = timed(lambda: score(spark, kb, str(source), str(folder / "spark")), 1)
    spark.stop()
    return f"Spark, local, after a start of {start}", cost, pl.read_parquet(folder / "spark" / "*.parquet")


def with_duckdb(kb, source, folder):
    connection, output = duckdb.connect(), folder / "duckdb.parquet"
    connection.read_parquet(str(source)).create_view("cases")
    cost, _ = timed(lambda: connection.sql(kbshell.export(kb, "sql")).write_parquet(str(output)), 1)
    return "DuckDB", cost, pl.read_parquet(output)


def with_sqlite(kb, frame):
    connection = sqlite3.connect(":memory:")
    connection.execute(f"CREATE TABLE cases ({', '.join(frame.columns)})")
    connection.executemany(f"INSERT INTO cases VALUES ({', '.join('?' * frame.width)})", frame.iter_rows())
    query = f"CREATE TABLE scored AS {kbshell.export(kb, 'sql', dialect='sqlite')}"
    cost, _ = timed(lambda: connection.execute(query), 1)
    return "SQLite, in memory", cost, pl.read_database("SELECT * FROM scored", connection)


def scoring(folder, kb, rows):
    """From Parquet to Parquet. Each result is then compared with `predict` on the rows that it holds."""
    source, frame = folder / "clients.parquet", clients(rows)
    frame.write_parquet(source, row_group_size=250_000)
    cost, _ = timed(lambda: kb.predict(source).write_parquet(folder / "predict.parquet"), 1)
    yield "`predict`", f"{rows:,}", cost, f"{rows / cost.seconds:,.0f}", ""
    for engine in (with_duckdb, with_spark, lambda *_: with_sqlite(kb, frame.head(rows // 100))):
        name, cost, scored = engine(kb, source, folder)
        expected = kb.predict(scored.drop("prediction", "belief"))
        assert expected["prediction"].eq_missing(scored["prediction"]).all()
        gap = (expected["belief"] - scored["belief"]).abs().max()
        yield name, f"{len(scored):,}", cost, f"{len(scored) / cost.seconds:,.0f}", f"{gap:.0e}"


def main():
    chosen = arguments(__doc__, lambda parser: parser.add_argument("--rows", type=int, default=10**7))
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name:
        sizes = (20, 1000, 10_000, 100_000) if chosen.full else (20, 10_000)
        headers = ["Work", "Rules and facts", "In Python", "Command", "File"]
        table("Import and export", headers, conversions(Path(name), sizes))
        kb = kbshell.learn(EXAMPLES / "clients-2023.csv")
        headers = ["Engine", "Rows", "Time", "Rows a second", "Largest difference in belief"]
        table(f"Scoring with {kb.size.rules} learned rules", headers, scoring(Path(name), kb, chosen.rows))


if __name__ == "__main__":
    main()
