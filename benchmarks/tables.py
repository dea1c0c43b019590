"""Reading tables beside polars, and `predict` and `evaluate` beside the same rules in DuckDB."""

import math
import sys
import tempfile
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl

import kbshell
from benchmarks.harness import KBSHELL, arguments, process, ratio, table, timed
from kbshell.progress import Monitor

NUMBERS, CATEGORIES, RULES = 12, 8, 200


def make_frame(rows):
    """Twenty inputs (fractions, whole numbers and categories) and a label."""
    random = np.random.default_rng(rows)
    columns = {f"x{at}": (random.random(rows) * 5000).round(2 * (at % 2)) for at in range(NUMBERS)}
    columns |= {name: cells.astype(int) for name, cells in list(columns.items())[::2]}
    for at in range(CATEGORIES):
        columns[f"c{at}"] = pl.Series([f"value_{code}" for code in range(8)]).gather(
            random.integers(0, 8, rows)
        )
    columns["label"] = pl.Series(["bad", "good"]).gather(random.integers(0, 2, rows))
    return pl.DataFrame(columns)


def make_rules(tests=None, count=RULES):
    """Weighted rules of one to four conditions, as a base and as SQL for the belief."""
    random = np.random.default_rng(0)
    if tests is None:
        tests = [f"x{at} > {cut}" for at in range(NUMBERS) for cut in range(250, 5000, 500)]
        tests += [f"c{at} = 'value_{code}'" for at in range(CATEGORIES) for code in range(8)]
    rules = [
        (" and ".join(random.choice(tests, random.integers(1, 5))), round(random.uniform(0.3, 0.7), 2))
        for _ in range(count)
    ]
    text = "".join(f"if {premise} then label = good ({weight}).\n" for premise, weight in rules)
    terms = (f"case when {premise} then {math.log(w / (1 - w))}::double else 0 end" for premise, w in rules)
    return f"goal label: one of bad, good.\n{text}", f"1 / (1 + exp(-({' + '.join(terms)})))"


def reading(folder, sizes):
    for rows in sizes:
        frame, path = make_frame(rows), folder / "read"
        formats = {
            "CSV": (frame.write_csv, pl.read_csv),
            "CSV, semicolons and decimal commas": (
                lambda path, frame=frame: frame.write_csv(path, separator=";", decimal_comma=True),
                lambda path: pl.read_csv(path, separator=";", decimal_comma=True),
            ),
            "CSV, all quoted": (
                lambda path, frame=frame: frame.write_csv(path, quote_style="always"),
                pl.read_csv,
            ),
            "Parquet": (frame.write_parquet, pl.read_parquet),
        }
        if rows <= 10_000:
            formats["xlsx"] = (frame.write_excel, lambda path: pl.read_excel(path.read_bytes()))
        for name, (write, peer) in formats.items():
            with path.open("wb") as file:
                write(file)
            ours, _ = timed(lambda path=path: kbshell.read_table(path), repeat=2)
            theirs, _ = timed(lambda path=path, peer=peer: peer(path), repeat=2)
            yield f"{rows:,}", name, ours, theirs, ratio(ours, theirs)


def in_memory(sizes):
    text, belief = make_rules()
    base = kbshell.parse(text)
    for rows in sizes:
        frame, database = make_frame(rows), duckdb.connect()
        database.register("frame", frame)
        database.execute("create table cases as select * from frame")
        query = f"select {belief} as belief from cases"
        theirs, expected = timed(lambda database=database, query=query: database.sql(query).fetchnumpy())
        for name, given in (("polars", frame), ("pandas", frame.to_pandas())):
            ours, scored = timed(lambda given=given: base.predict(given, monitor=Monitor()))
            np.testing.assert_allclose(scored["belief_good"], expected["belief"], atol=1e-9)
            yield f"{rows:,}", name, ours, theirs, ratio(ours, theirs)


def categoricals(rows=1_000_000):
    """Twenty pandas categoricals, and DuckDB on its own table of them."""
    random = np.random.default_rng(0)
    values = [f"value_{code}" for code in range(8)]
    frame = pd.DataFrame(
        {f"c{at}": pd.Categorical.from_codes(random.integers(0, 8, rows), values) for at in range(20)}
    )
    text, belief = make_rules([f"{name} = '{value}'" for name in frame for value in values])
    base, database = kbshell.parse(text), duckdb.connect()
    database.register("frame", frame)
    database.execute("create table cases as select * from frame")
    theirs, expected = timed(lambda: database.sql(f"select {belief} as belief from cases").fetchnumpy())
    ours, scored = timed(lambda: base.predict(frame, monitor=Monitor()))
    np.testing.assert_allclose(scored["belief_good"], expected["belief"], atol=1e-9)
    yield f"{rows:,}", "pandas categoricals", ours, theirs, ratio(ours, theirs)


def reasons(folder, rows=1_000_000):
    """A short learned base and a long written one on a million rows, with and without their reasons."""
    clients = pl.read_csv(Path(__file__).parent.parent / "examples/clients-2023.csv")
    works = {
        "learned": (
            kbshell.learn(clients, monitor=Monitor()),
            clients.sample(rows, with_replacement=True, seed=0),
        ),
        f"{RULES} rules": (kbshell.parse(make_rules()[0]), make_frame(rows)),
    }
    for title, (base, frame) in works.items():
        base.save(rules := folder / f"{title}.kb")
        frame.write_csv(data := folder / "explained.csv")
        command = (*KBSHELL, "predict", rules, data, "-o", folder / "reasons.csv", "--force")
        costs = {
            "kb.predict": [timed(partial(base.predict, frame, explain=flag), 2)[0] for flag in (False, True)],
            "CSV to CSV": [process(*command, *flag, repeat=1)[0] for flag in ((), ("--explain",))],
        }
        for name, (plain, explained) in costs.items():
            yield f"{name}, {title}", plain, explained, ratio(explained, plain)


def whole_processes(folder, sizes):
    text, belief = make_rules()
    base, data, out = folder / "rules.kb", folder / "cases.csv", folder / "scored.csv"
    base.write_text(text)
    query = f"copy (select *, {belief} as belief from '{data}') to '{out}'"
    commands = (
        (sys.executable, "-c", "import kbshell, sys; kbshell.read_table(sys.argv[1])", data),
        (*KBSHELL, "predict", base, data, "-o", out, "--force"),
        (sys.executable, "-c", "import duckdb, sys; duckdb.sql(sys.argv[1])", query),
        (*KBSHELL, "predict", base, data, "-o", out, "--force", "--explain"),
        (*KBSHELL, "evaluate", base, data),
    )
    for rows in sizes:
        make_frame(rows).write_csv(data)
        yield f"{rows:,}", *(process(*command, repeat=1)[0] for command in commands)


def main():
    sizes = (1_000, 100_000, 1_000_000)
    longest = (4_000_000,) * arguments(__doc__).full
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table("Reading 21 columns", ["Rows", "File", "read_table", "polars", ""], reading(folder, sizes))
        table(
            "Scoring a frame",
            ["Rows", "Frame", "kb.predict", "DuckDB", ""],
            [*in_memory(sizes), *categoricals()],
        )
        table("Reasons for a million rows", ["Call", "Plain", "Explained", ""], reasons(folder))
        headers = ["Rows", "read_table", "predict", "DuckDB, file to file", "predict --explain", "evaluate"]
        table("Whole processes, from CSV", headers, whole_processes(folder, sizes + longest))


if __name__ == "__main__":
    main()
