"""A cell has one reading: in every part of a file, and in a CSV file, a workbook and a frame."""

import csv
import random
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import kbshell
from kbshell.data import sources
from kbshell.data.grid import read_grid
from kbshell.data.options import ReadOptions
from kbshell.data.reading import read_batches, read_table
from kbshell.data.writing import as_csv
from kbshell.errors import KbshellError


def cells(table):
    return {column.name: [column.cell(row) for row in range(len(table))] for column in table}


def written(path, columns, separator=","):
    with open(path, "w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([columns, *zip(*columns.values())])
    return path


def workbook(path, rows, merge=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for area in merge:
        book.active.merge_cells(area)
    book.save(path)
    return path


def in_parts(path):
    return [cell for batch in read_batches(path) for cell in cells(batch)["x"]]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(("usual", "odd"), [("1.504", "2,5"), ("1,504", "2.5"), ("01/02/2024", "01/13/2024")])
@pytest.mark.parametrize("place", [0, 30, 60])
def test_one_odd_cell_never_rescales_the_others(tmp_path, monkeypatch, separator, usual, odd, place):
    monkeypatch.setattr(sources, "CHUNK_BYTES", 100)
    column = [usual] * place + [odd] + [usual] * (60 - place)
    path = written(tmp_path / "t.csv", {"x": column, "y": ["z"] * 61}, separator)
    for read in (in_parts, read_table):
        if (separator, usual) == (",", "1,504"):  # which commas between cells imply anyway
            assert set(in_parts(path)) == set(cells(read_table(path))["x"]) == {1504, 2.5}
        elif read is read_table or place or usual != "01/02/2024":
            with pytest.raises(KbshellError, match="can be read two ways"):
                read(path)


@pytest.mark.parametrize("seed", range(30))
def test_parts_are_read_as_the_whole_is_or_refused(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    pool = chance.sample(
        ["1.504", "2,750", "2,5", "3.25", "12", "1.000,5", "", "0.125"], chance.randint(2, 3)
    )
    column = sorted(chance.choices(pool, k=40), key=pool.index)
    path = written(tmp_path / "t.csv", {"x": column, "y": ["z"] * 40}, chance.choice(",;\t"))
    readings = []
    for size, read in ((2**22, lambda path: cells(read_table(path))["x"]), (60, in_parts)):
        monkeypatch.setattr(sources, "CHUNK_BYTES", size)
        try:
            readings.append(read(path))
        except KbshellError as error:
            assert "two ways" in str(error)
    for reading in readings:
        assert reading == readings[0] and len({*zip(column, reading)}) == len({*column})


def test_totals_are_the_last_row_of_a_file_and_not_of_a_part(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "CHUNK_BYTES", 200)
    rows = "".join(f"r{number},{number % 7 + 1}\n" for number in range(200))
    (path := tmp_path / "t.csv").write_text(f"name,x\n{rows}Total,794\n")
    assert sum(in_parts(path)) == sum(cells(read_table(path))["x"]) == 794


@pytest.mark.parametrize("seed", range(6))
def test_every_kind_of_source_gives_the_same_table(tmp_path, seed):
    chance = random.Random(seed)
    makers = {
        "fraction": lambda: round(chance.uniform(-50, 999), 3),
        "count": lambda: chance.randrange(10**7),
        "day": lambda: date(1950, 1, 1) + timedelta(chance.randrange(30000)),
        "hour": lambda: time(chance.randrange(24), chance.randrange(60)),
        "flag": lambda: chance.random() < 0.5,
        "word": lambda: chance.choice(["+ve", "=A1", "'=A1", "a, b", "it's", "žluť", "-", "@home"]),
        "mixed": lambda: chance.choice([1.504, 2, "many", "few", "lots", "3.10"]),
    }
    columns = {
        name: [None if chance.random() < 0.1 else make() for _ in range(30)] for name, make in makers.items()
    }
    as_read = {time: str, bool: lambda flag: str(flag).lower()}
    expected = {
        name: [as_read.get(type(cell), lambda cell: cell)(cell) for cell in column]
        for name, column in columns.items()
    }
    frame = pl.DataFrame(columns, strict=False)
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"strings_to_formulas": False}) as book:
        sheet, formats = book.add_worksheet(), {"day": "d/m/yy", "hour": "h:mm"}
        for place, (name, column) in enumerate(columns.items()):
            sheet.write_column(
                0, place, [name, *column], book.add_format({"num_format": formats.get(name, 0)})
            )
    frame.write_parquet(tmp_path / "t.parquet")
    (tmp_path / "commas.csv").write_bytes(as_csv(frame))
    (tmp_path / "semicolons.csv").write_bytes(as_csv(frame, ";"))
    objects, arrow = pd.DataFrame(columns, dtype=object), frame.to_pandas(use_pyarrow_extension_array=True)
    for source in (columns, frame, frame.to_dicts(), objects, arrow, frame.to_pandas(), *tmp_path.iterdir()):
        assert cells(read_table(source, ReadOptions(types={"mixed": "category"}))) == expected, source


def test_stored_numbers_keep_their_value_among_texts(tmp_path):
    column = [1.504, "2,5", 3.125]
    book = workbook(tmp_path / "t.xlsx", [["x"], *zip(column)])
    for source in (book, {"x": column}, pd.DataFrame({"x": column})):
        for options in (ReadOptions(), ReadOptions(decimal=",")):
            assert cells(read_table(source, options)) == {"x": [1.504, 2.5, 3.125]}


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float32[pyarrow]", "category"])
def test_a_narrow_float_is_the_decimal_that_it_shows(dtype):
    frame = pd.DataFrame({"x": pd.array([0.1, None], dtype=dtype)})
    assert cells(read_table(frame, ReadOptions(types={"x": "number"}))) == {"x": [0.1, None]}


def test_rarer_types_of_a_frame():
    frame = pd.DataFrame(
        {
            "exact": [Decimal("1.50"), np.float32(0.1)],
            "code": pd.array([2**60 + 1, None], "Int64"),
            "took": pd.to_timedelta(["26h", None]),
            "size": pd.Categorical(["small", "large"], ["small", "large"], ordered=True),
            "at": [datetime(2024, 1, 31, 8), date(2024, 2, 1)],
        }
    )
    table = read_table(frame, ReadOptions(types={"code": "category"}))
    assert [*table.row(0).values()] == [1.5, 2**60 + 1, "26:00:00", "small", date(2024, 1, 31)]
    assert (table["size"].values, table["size"].ordered) == (("small", "large"), True)


def test_two_digit_years_are_those_of_a_spreadsheet():
    years = [day.year for day in cells(read_table({"x": ["1/31/55", "6/15/69", "1/1/29", "1-Jan-30"]}))["x"]]
    assert years == [1955, 1969, 2029, 1930]


def test_codes_that_are_equal_as_numbers_stay_apart():
    data = {"version": ["3.10", "3.1", "3.2"]}
    assert read_table(data, ReadOptions(types={"version": "category"}))["version"].values == (
        3.1,
        3.2,
        "3.10",
    )
    base = kbshell.parse(
        str(kbshell.parse("ask version: one of 3.1, '3.10', 3.2. if version = 3.1 then fails."))
    )
    assert base.predict(data)["prediction"].to_list() == [False, True, False]
    doses = kbshell.parse("ask dose: one of 2.5, 5. if dose = 2.5 then low.")
    assert doses.predict({"dose": ["2.50", "2,5", "5.00"]})["prediction"].to_list() == [True, True, False]


def test_merged_cells_fill_their_area(tmp_path):
    rows = [["Visits"], ["region", "at", "n"], ["north", time(8, 30), 1], [None, time(23, 15), 2], ["Abroad"]]
    path = workbook(tmp_path / "t.xlsx", [*rows, ["south", time(9), 3]], ["A1:C1", "A3:A4", "A5:C5"])
    assert cells(read_table(path)) == {
        "region": ["north", "north", "south"],
        "at": ["08:30:00", "23:15:00", "09:00:00"],
        "n": [1, 2, 3],
    }


def test_a_formula_with_no_result_is_refused(tmp_path):
    rows = [["a", "b"], [1, "=A2*2"], [2, "=A3*2"]]
    for results in ((None, None), (2, 4)):
        with xlsxwriter.Workbook(tmp_path / f"{results[0]}.xlsx") as book:
            sheet = book.add_worksheet("Sheet")
            sheet.write_row(0, 0, rows[0])
            for row, result in enumerate(results, 1):
                sheet.write(row, 0, row, book.add_format({"num_format": "0%"}))
                sheet.write_formula(row, 1, rows[row][1], None, result or 0)
    for path in (workbook(tmp_path / "t.xlsx", rows), tmp_path / "None.xlsx"):
        with pytest.raises(KbshellError, match="Sheet!B2: this formula was saved without its result"):
            read_table(path)
        assert cells(read_table(path, ReadOptions(ignore=["b"]))) == {"a": [1, 2]}
    assert cells(read_table(tmp_path / "2.xlsx")) == {"a": [1, 2], "b": [2, 4]}
    assert read_grid(tmp_path / "2.xlsx").formats()[1, 0] == "0%"


@pytest.mark.parametrize("semicolons", [(), ("--semicolons",)])
@pytest.mark.parametrize(
    "text",
    [
        "x;kg;price\n1;1,504;1.250 Kč\n2;2,5;2.000,50 Kč\n3;3,25;1.500,25 Kč\n",
        'x,kg,price\n1,1.504,"$1,250"\n2,3.125,"$2,000"\n',
        'x,kg,note\n1,"1,504",+ve\n2,"2,5",=A1\n3,"3,5",\'=A1\n',
    ],
)
def test_what_predict_writes_is_read_back_unchanged(cli, tmp_path, text, semicolons):
    (tmp_path / "b.kb").write_text("goal y: number. let y = x + 0.125.")
    (tmp_path / "t.csv").write_text(text)
    assert cli("predict", "b.kb", "t.csv", "-o", "out.csv", *semicolons).status == 0
    given = cells(read_table("t.csv"))
    assert cells(read_table("out.csv").without("needed", "base_version")) == given | {
        "prediction": [x + 0.125 for x in given["x"]]
    }


def test_the_grid_of_a_text_file_keeps_every_row(tmp_path):
    (tmp_path / "t.csv").write_text("Rates\n\nfrom;rate\n0;2,5")
    assert read_grid(tmp_path / "t.csv").rows == [
        ["Rates", None],
        [None, None],
        ["from", "rate"],
        ["0", "2,5"],
    ]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (pd.Series([2**53 + 1, 2**53]), [2**53 + 1, 2**53]),
        (pd.Series([0.1, 0.2], dtype="float32").astype("category"), [0.1, 0.2]),
        (pd.Series(pd.arrays.SparseArray([0, 1.5])), [0, 1.5]),
        (pd.Series([b"north", b"south"]), ["north", "south"]),
    ],
    ids=["long codes", "narrow categories", "sparse", "bytes"],
)
def test_a_frame_s_way_of_storing_a_column_does_not_change_its_cells(column, values):
    table = kbshell.read_table(pd.DataFrame({"x": column}))
    assert [table.row(at)["x"] for at in range(2)] == values


def test_a_list_in_brackets_gives_its_items():
    kb = kbshell.parse("ask owns: any of house, car. if owns = car then drives.")
    cells = ['["house", "car"]', "['car']", "[car, house]", '["house"]', "[]"]
    assert kb.predict({"owns": cells})["prediction"].to_list() == [True, True, True, False, False]
