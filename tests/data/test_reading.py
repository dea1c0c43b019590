"""Files as people save them give the table that a clean file gives, or a message with the row and cause."""

import csv
import io
import os
import random
import sys
from datetime import date, datetime
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from kbshell.data import sources
from kbshell.data.options import ReadOptions
from kbshell.data.reading import read_batches, read_table
from kbshell.data.table import Table
from kbshell.errors import KbshellError
from kbshell.progress import Monitor

CLEAN = {
    "income": [1504.85, 920, None, 12000.5, 3100],
    "city": ["Plzeň", "Ústí nad Labem", "Plzeň", None, "České Budějovice"],
    "opened": [date(2021, 1, 31), date(2020, 2, 3), None, date(2019, 12, 1), date(2022, 7, 14)],
    "loan": ["grant", "refuse", "grant", "grant", "refuse"],
}


def text(separator=",", number=str, day=str, missing="", **style):
    spell = {"income": number, "opened": day}
    columns = [[missing if v is None else spell.get(name, str)(v) for v in CLEAN[name]] for name in CLEAN]
    file = io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator="\n", **style).writerows([CLEAN, *zip(*columns)])
    return file.getvalue()


def cells(table):
    return {column.name: [column.cell(row) for row in range(len(table))] for column in table}


@pytest.fixture
def notes():
    return []


@pytest.fixture
def read(tmp_path, notes):
    def read(content, **options):
        path = tmp_path / "data[1].csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        monitor = Monitor()
        monitor.note = notes.append
        return cells(read_table(path, ReadOptions(**options), monitor))

    return read


@pytest.fixture
def column(read):
    def column(*values, separator="\t", **options):
        rows = (f'{number}{separator}"{value}"\n' for number, value in enumerate(values))
        return read(f"id{separator}x\n" + "".join(rows), **options)["x"]

    return column


SAVED = {
    "clean": text(),
    "tabs": text("\t"),
    "bars": text("|"),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "decimal commas": text(";", lambda n: str(n).replace(".", ",")),
    "quoted decimal commas": text(",", lambda n: str(n).replace(".", ",")),
    "thousands": text(",", lambda n: f"{n:,}"),
    "German thousands": text(";", lambda n: f"{n:,}".translate({44: ".", 46: ","})),
    "Czech money": text(";", lambda n: f"{n:,.2f} Kč".translate({44: "\xa0", 46: ","})),
    "dollars": text(",", lambda n: f"${n:,.2f}"),
    "exponents": text(",", lambda n: f"{n:.6E}"),
    "byte-order mark": text().encode("utf-8-sig"),
    "UTF-16": text("\t").encode("utf-16"),
    "UTF-16 with no mark": text().encode("utf-16-le"),
    "decomposed accents": text().replace("ň", "n\u030c", 1),
    "CRLF": text().replace("\n", "\r\n"),
    "CR": text().replace("\n", "\r"),
    "double spacing": text().replace("\n", "\r\r\n"),
    "no last line end": text().rstrip(),
    "titles": "Loans, 2024\nConfidential\n\n" + text(),
    "padded titles": "Loans;;;\nExported;2024-01-01;;\n;;;\n" + text(";"),
    "group names": "client,,account,\n" + text(),
    "sep line": "sep=;\n" + text(";"),
    "empty rows": text().replace("grant\n", "grant\n,,,\n  \n\n"),
    "trailing separator": text().replace("\n", ",\n"),
    "trailing separator in rows only": text().replace("t\n", "t,\n"),
    "leading separator": "," + text().replace("\n", "\n,"),
    "spaces": text().replace(",", " , "),
    "spaces around quotes": text(quoting=csv.QUOTE_ALL).replace(",", " , "),
    "question marks": text(missing="?"),
    "NA": text(missing="NA"),
    "spreadsheet errors": text(missing="#N/A"),
    "letter case": text().replace("grant", "GRANT", 1),
    "a full stop": text().replace("grant", "grant.", 1),
    "units": text().replace("loan\n", "loan\n(Kč),,-,\n"),
    "both decimal marks": text(";").replace("12000.5", "12000,5"),
    "header again": text().replace("refuse\n", "refuse\nincome,city,opened,loan\n", 1),
    "totals": text() + "Total,,,\n",
    "labelled sums": text() + "17525.35,Total:,,\n",
    "bare sums": text() + "17525.35,,,\n",
    **{
        form: text(day=lambda day, form=form: day.strftime(form))
        for form in (
            *("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d. %m. %Y", "%Y/%m/%d", "%d-%b-%y", "%B %d, %Y"),
            *("%A, %d %B %Y", "%Y-%m-%dT23:30:00+02:00", "%m/%d/%Y 1:05 PM", "%Y年%m月%d日"),
        )
    },
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_equals_the_clean_one(read, way):
    assert read(SAVED[way]) == CLEAN


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1250", ["Plzeň", "Ústí nad Labem", "České Budějovice", "příliš žluťoučký kůň"]),
        ("cp1251", ["Москва", "Нижний Новгород", "высокий доход", "отказать клиенту"]),
        ("cp1252", ["São Paulo", "Logroño", "crème brûlée"]),
    ],
)
def test_a_code_page_is_detected_and_can_be_given(read, notes, encoding, words):
    content = "\n".join(["word", *words]).encode(encoding)
    assert read(content) == read(content, encoding=encoding) == {"word": words}
    assert len(notes) == 1 and "`encoding`" in notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b,c\n1,2,3\n\n4,5\n", "row 4: 2 cells, where the header has 3"),
        ("a,b\n1,2\n3,4,5\n", "row 3: 3 cells, where the header has 2"),
        ("a,b,\n1,2,\n3,4,5\n", "row 3: `5` is in a column with no header"),
        ('a,b\n1,"x\n2,y\n3,z\n', "row 2: a quote is not closed"),
        ('a,b\n1,"x\n2,"y"\n3,z\n', "row 2: a quote is not closed"),
        ("Title\na,b,a \n1,2,3\n", "row 2: columns 1 and 3 are both called `a`"),
        ("x\n1,5\n2,5\n", "row 2: this looks like data"),
        ("^a$,b\n1,2\n", "a column name cannot stand between"),
        ("5.1,3.5,x\n4.9,3.0,x\n", "row 1: this looks like data"),
        ("a;b\n12;x\n1,504;y\n", "row 3: `1,504` in `a` can be read two ways.*`decimal="),
        ("a;b\n1.504;x\n", "row 2: `1.504` in `a` can be read two ways"),
        ("a,b\n01/01/2024,x\n01/02/2024,y\n", "row 3: `01/02/2024` in `a` can be read two ways.*`dates="),
        ("a\n1\n2\n3\n4\n5\nabout 6\n", "row 7: `about 6` in `a` is not a number"),
        ("a\n$1\n€2\n", "it mixes \\$, €"),
        (b"PK\x03\x04 not a workbook", "is damaged"),
        (b"PAR1\x15 cut short", "damaged Parquet"),
        (b"\x1f\x8b\x08", "compressed"),
    ],
)
def test_what_is_ambiguous_or_damaged_gets_its_row_and_cause(read, content, message):
    with pytest.raises(KbshellError, match=message):
        read(content)


def test_options_settle_what_is_ambiguous(read, column):
    assert column("1,504", decimal=",") == [1.504]
    assert column("1,504", decimal=".") == column("1.504", decimal=",") == [1504]
    assert column("01/02/2024", dates="dmy") == [date(2024, 2, 1)]
    assert column("01/02/2024", dates="mdy") == [date(2024, 1, 2)]
    assert column(1, -999, "tbd", missing=["-999", "tbd"]) == [1, None, None]
    assert column("007", 12, types={"X": "number"}) == [7, 12]
    assert column("20240131", "45322.5", types={"x": "date"}) == [date(2024, 1, 31)] * 2
    assert read("5.1,x\n", header_row=0) == {"column1": [5.1], "column2": ["x"]}
    assert read("a,b\nc,d\n1,2\n", header_row=2, ignore=["D"]) == {"c": [1]}
    assert read("a b\n1 2\n", separator=" ") == {"a": [1], "b": [2]}


def test_other_columns_settle_what_one_leaves_open(read):
    assert read("a;b\n1.504;2,5\n") == {"a": [1504], "b": [2.5]}
    assert read("a;b\n1,504;2.5\n") == {"a": [1504], "b": [2.5]}
    assert read('a,b\n"45,000",x\n') == {"a": [45000], "b": ["x"]}
    assert read("a,b\n01/02/2024,13/02/2024\n")["a"] == [date(2024, 2, 1)]


def test_a_fraction_after_many_integers_is_kept(read, monkeypatch):
    monkeypatch.setattr(sources, "CHUNK_BYTES", 20_000)
    assert read("x\n" + "1\n" * 30_000 + "2.5\n")["x"][-2:] == [1, 2.5]


def test_text_that_looks_like_something_else_stays_text(column):
    assert column("007", "07", "7") == ["007", "07", 7]
    assert column("1234567890123456789", "1234567890123456788") == [1234567890123456789, 1234567890123456788]
    assert column("EU", "NA", "APAC", "") == ["EU", "NA", "APAC", None]
    assert column("mild", "None", "NA") == ["mild", "None", None]
    assert column("mild", "NA", "?", missing=["?"]) == ["mild", "NA", None]
    assert column("None", 1, 2) == ["None", 1, 2]
    assert column(2, 3, 4, "5more") == [2, 3, 4, "5more"]
    assert column("1.2.10", "1.2.11") == ["1.2.10", "1.2.11"]
    assert column("AA", "Aa", "aa") == ["AA", "Aa", "aa"]
    assert column("a", "A", "b", keep_case=True) == ["a", "A", "b"]
    assert column("Partial", "Total", "Total") == ["Partial", "Total", "Total"]
    assert column("Partial", "Partial", "Total") == ["Partial", "Partial", "Total"]


def test_a_last_row_with_a_gap_is_no_total_where_others_have_gaps(read):
    assert read("loss,paid,note\nPartial,1,\nTotal,9,\n")["loss"] == ["Partial", "Total"]


def test_numbers_in_other_dress(read, column):
    assert read("x\n£5\n£6.50\n".encode("cp1252")) == {"x": [5, 6.5]}
    assert column("(1,200.50)", "−3", "1'000", "12,34,567", "１２", "inf") == [
        -1200.5,
        -3,
        1000,
        1234567,
        12,
        None,
    ]
    assert column("7%", "12.5 %") == [0.07, 0.125]


def test_a_quote_inside_a_cell_is_a_letter(read):
    assert read('size,n\n5" disk,1\n3" disk,2\n8" disk,3\n')["size"] == ['5" disk', '3" disk', '8" disk']


@pytest.mark.parametrize("seed", range(5))
def test_blocks_of_any_size_give_the_cells_that_were_written(read, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(sources, "CHUNK_BYTES", chance.randint(200, 400))
    words = ["x" + "".join(chance.choices('až,;\n "', k=chance.randint(0, 5))) + "x" for _ in range(240)]
    rows = [words[at : at + 3] for at in range(0, len(words), 3)]
    file = io.StringIO()
    csv.writer(file).writerows([["a", "b", "c"], *rows])
    assert read(file.getvalue(), keep_case=True) == dict(zip("abc", map(list, zip(*rows))))
    with pytest.raises(KbshellError, match="row 82: 2 cells"):
        read(file.getvalue() + "1,2\n")


def test_frames_and_parquet_equal_the_clean_file(tmp_path):
    frame = pl.DataFrame(CLEAN, strict=False)
    frame.write_parquet(tmp_path / "data.parquet")
    mixed = pd.DataFrame(CLEAN).astype({"loan": "category", "income": object}).fillna({"income": "?"})
    for source in (frame, frame.lazy(), frame.to_pandas(), mixed, CLEAN, tmp_path / "data.parquet"):
        assert cells(read_table(source)) == CLEAN
    assert cells(read_table(Table.of(CLEAN), ReadOptions(ignore="loan"))) == cells(
        Table.of(CLEAN).without("loan")
    )


def test_a_frames_own_types_are_kept():
    frame = pd.DataFrame(
        {
            0: [True, False],
            "small": np.array([0.1, np.nan], np.float32),
            "count": pd.array([1, None], "Int64"),
            "at": pd.to_datetime(["2024-01-31 23:30", None]).tz_localize("America/Lima"),
            "region": pd.Categorical(["NA", None]),
        }
    )
    first, second = ["true", 0.1, 1, date(2024, 1, 31), "NA"], ["false", None, None, None, None]
    assert [list(row.values()) for row in read_rows(frame)] == [first, second]


def test_a_workbook_is_read_by_sheet_below_its_title(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        book.add_worksheet("About").write_column(0, 0, ["Exported", "by the branch"])
        sheet = book.add_worksheet("Loans")
        sheet.write(1, 1, "Loans of 2024")
        for place, (name, values) in enumerate(CLEAN.items(), 1):
            sheet.write_column(3, place, [name, *values])
        sheet.write_row(10, 1, [17525.35, "Total"])
        sheet = book.add_worksheet("Fine")
        sheet.write_row(0, 0, ["x", "at", "code"])
        sheet.write_row(1, 0, [1.23456789012e-12, datetime(2024, 1, 31, 8), "007"])
    assert cells(read_table(path)) == cells(read_table(path, ReadOptions(sheet="loans"))) == CLEAN
    fine = {"x": [1.23456789012e-12], "at": [date(2024, 1, 31)], "code": ["007"]}
    assert cells(read_table(path, ReadOptions(sheet=3))) == fine
    with pytest.raises(KbshellError, match=r"no sheet `Lons`\. It has About, Loans, Fine"):
        read_table(path, ReadOptions(sheet="Lons"))


def read_rows(source):
    return (batch.row(row) for batch in read_batches(source) for row in range(len(batch)))


def test_rows_come_from_a_pipe_as_they_arrive(monkeypatch):
    reading, writing = os.pipe()
    with open(reading, "rb") as source, open(writing, "wb", buffering=0) as pipe:
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=source))
        rows = read_rows("-")
        pipe.write(b"x,y\n1,yes\n")
        assert next(rows) == {"x": 1, "y": "yes"}
        pipe.write(b"2.5,YES\n?,3\n")
        assert [next(rows), next(rows)] == [{"x": 2.5, "y": "yes"}, {"x": None, "y": 3}]
        pipe.write(b"many,no\n")
        with pytest.raises(KbshellError, match="Standard input, row 5: `many` in `x` is not a number"):
            next(rows)


def test_batches_keep_the_convention_that_earlier_ones_showed(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "CHUNK_BYTES", 64)
    (tmp_path / "data.csv").write_text("x;y\n2,5;a\n" + "1,504;a\n" * 40)
    batches = list(read_batches(tmp_path / "data.csv"))
    assert len(batches) > 3 and {x for batch in batches for x in cells(batch)["x"]} == {2.5, 1.504}
