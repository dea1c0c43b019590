"""Folders and queries whose parts store a column in different types give the table of one file."""

import sqlite3
from contextlib import closing
from datetime import date, datetime
from itertools import permutations

import numpy as np
import pandas as pd
import polars as pl
import pytest

import kbshell
from kbshell.data import queries
from kbshell.data.reading import read_batches, read_table
from kbshell.data.table import stacked
from kbshell.errors import KbshellError
from kbshell.learning import sampling

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DAYS = [date(2024, 1, 31), date(2024, 2, 1), None]
LATE = pl.Series([datetime(2024, 1, 31, 23, 30), datetime(2024, 2, 1), None])
GRADES = ["low", "high", None]
# The same three cells in several ways. A text is a CSV file, and anything else a Parquet file.
TRUTHS = ["True|False|", "yes|no|NA", "1|0|", "1.0|0.0|", "Y|N|", [True, False, None], [1, 0, None]]
TRUTHS += [[1.0, 0.0, np.nan], pl.Series(["yes", "no", None], dtype=pl.Categorical)]
WAYS = {
    (1.504, 0.1, None): [
        "1,5040|0,1|",
        "1.504|0.1|",
        [1.504, 0.1, np.nan],
        pl.Series([1.504, 0.1, None], dtype=pl.Float32),
        pl.Series(["1.504", "0.1", None]).cast(pl.Decimal(9, 3)),
    ],
    (1, 300, None): [
        "1|300|",
        [1, 300, None],
        [1.0, 300.0, np.nan],
        pl.Series([1, 300, None], dtype=pl.UInt16),
    ],
    (*DAYS,): [
        "31/01/2024|01/02/2024|",
        "2024-01-31 23:30:00+01:00|2024-02-01|",
        DAYS,
        LATE,
        LATE.dt.cast_time_unit("ns"),
        LATE.dt.replace_time_zone("America/New_York"),
        LATE.dt.replace_time_zone("Asia/Tokyo"),
    ],
    (*GRADES,): [
        "low|high|",
        GRADES,
        pl.Series(GRADES, dtype=pl.Categorical),
        pl.Series(GRADES, dtype=pl.Enum(["low", "high"])),
        pl.Series(GRADES, dtype=pl.Enum(["low", "medium", "high"])),
    ],
}
BLANKS = ["||", *(pl.Series([None] * 3, dtype=each) for each in (pl.Null, pl.Float64, pl.Boolean, pl.Date))]


def write(folder, *parts):
    for old in folder.iterdir():
        old.unlink()
    for number, part in enumerate(parts):
        if isinstance(part, str):
            lines = (f'7,"{cell}"\n' for cell in part.split("|"))
            (folder / f"{number}.csv").write_text("n,x\n" + "".join(lines))
        else:
            pl.DataFrame({"n": [7] * len(part), "x": part}).write_parquet(folder / f"{number}.parquet")


def cells(column):
    return [*map(column.cell, range(len(column)))]


def readings(source, **keywords):
    """The column as it is read whole, and part by part."""
    options = kbshell.ReadOptions(**keywords)
    return read_table(source, options)["x"], stacked([part["x"] for part in read_batches(source, options)])


@pytest.mark.parametrize("expected", WAYS)
def test_a_column_has_the_same_cells_however_each_file_stores_it(tmp_path, expected):
    for parts in permutations(WAYS[expected], 2):
        if {"1,5040|0,1|", "1.504|0.1|"} != {each for each in parts if isinstance(each, str)}:  # two marks
            write(tmp_path, *parts)
            assert [*map(cells, readings(tmp_path))] == [[*expected] * 2] * 2, parts


@pytest.mark.parametrize("expected", WAYS)
def test_a_file_with_no_value_has_no_say_in_the_type(tmp_path, expected):
    for blank in BLANKS:
        write(tmp_path, blank, WAYS[expected][2], blank)
        assert [*map(cells, readings(tmp_path))] == [[None] * 3 + [*expected] + [None] * 3] * 2, blank


def test_yes_and_no_stay_two_values(tmp_path):
    pairs = [("True", "False"), ("true", "false"), ("yes", "no"), ("Y", "N"), (1, 0)]
    for parts in permutations(TRUTHS, 2):
        write(tmp_path, *parts)
        for column in readings(tmp_path):
            assert cells(column) in [[*pair, None] * 2 for pair in pairs], parts


@pytest.mark.parametrize("keep_case", [False, True])
def test_stored_truth_values_take_the_spelling_of_the_other_files(tmp_path, keep_case):
    write(tmp_path, "True|True", [True, True, True, False], "False|False")
    for column in readings(tmp_path, keep_case=keep_case):
        assert [*column.counts().values()] in ([5, 3], [3, 5]) and column.cell(2) == "True"


def test_letters_that_are_codes_are_not_taken_for_yes_and_no():
    assert read_table({"x": [*"ftyn"]})["x"].values == (*"fnty",)


def test_an_order_that_only_a_later_file_has_is_not_put_on_the_alphabet(tmp_path):
    write(tmp_path, "low|high|medium", WAYS[(*GRADES,)][-1])
    assert not any(column.ordered for column in readings(tmp_path))


def test_long_codes_keep_their_digits_beside_floats(tmp_path):
    write(tmp_path, [2**60, 2**60 + 1], [5.0, np.nan])
    assert len(read_table(tmp_path)["x"].values) == 3


def test_an_error_names_the_file_that_has_the_cell(tmp_path):
    write(tmp_path, [*range(50)], "51|5x|53")
    for read in (read_table, kbshell.learn):
        with pytest.raises(KbshellError, match=r"1\.csv, row 3: `5x` in `x` is not a number"):
            read(tmp_path)


def claims(rows=400):
    random = np.random.default_rng(0)
    towed, zone = random.random(rows) < 0.4, np.r_[random.choice(2, rows - 100), ["north"] * 100]
    return pd.DataFrame({"towed": towed, "zone": zone, "paid": towed ^ (random.random(rows) < 0.05)})


def statements(base):
    return [line for line in str(base).splitlines() if line.startswith(("ask", "goal", "prior", "if"))]


@pytest.mark.parametrize("batch_cells", [1, sampling.BATCH_CELLS])
def test_a_folder_teaches_what_one_file_does(tmp_path, monkeypatch, batch_cells):
    monkeypatch.setattr(sampling, "BATCH_CELLS", batch_cells)
    frame = claims() if batch_cells > 1 else claims().drop(columns="zone")
    (folder := tmp_path / "claims").mkdir()
    frame.to_csv(tmp_path / "claims.csv", index=False)
    frame[:200].to_csv(folder / "a.csv", index=False)
    frame[200:].to_parquet(folder / "b.parquet", index=False)
    base = kbshell.learn(folder)
    assert statements(base) == statements(kbshell.learn(tmp_path / "claims.csv"))
    assert "ask towed." in statements(base)
    assert base.evaluate(folder).accuracy == (frame.towed == frame.paid).mean()
    assert base.predict(folder)["towed"].to_list() == frame.towed.astype(str).to_list()


def test_the_parts_of_a_query_may_differ_in_type(tmp_path, monkeypatch):
    monkeypatch.setattr(queries, "BATCH_ROWS", 2)
    with closing(sqlite3.connect(path := tmp_path / "a.db")) as database, database:
        database.execute("create table t (x)")
        database.executemany("insert into t values (?)", zip([None, None, 1, 2, 1.504, 3, "2,5", 1.125]))
    for column in readings(path, query="select x from t"):
        assert cells(column) == [None, None, 1, 2, 1.504, 3, 2.5, 1.125]


def test_merged_spellings_share_one_case_unless_it_is_a_rare_slip():
    close = ["No"] * 11 + ["no"] * 9 + ["yes"] * 6 + ["Yes"] * 5
    assert read_table({"x": close})["x"].values == ("No", "Yes")
    assert read_table({"x": ["Boston"] * 20 + ["NYC"] * 9 + ["Nyc"]})["x"].values == ("Boston", "NYC")


@pytest.mark.parametrize("numbers", ["45322|45323|", [20240131, 20240201, None]])
def test_stored_dates_show_that_another_file_s_numbers_are_days(tmp_path, numbers):
    write(tmp_path, numbers, DAYS)
    assert cells(read_table(tmp_path)["x"]) == DAYS * 2


def test_the_files_of_a_folder_may_head_a_column_in_another_case(tmp_path):
    write(tmp_path, [1])
    (tmp_path / "later.csv").write_text("X,N\n2,7\n")
    assert [*map(cells, readings(tmp_path))] == [[1, 2]] * 2
