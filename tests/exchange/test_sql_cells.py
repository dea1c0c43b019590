"""Whatever a cell holds, the query reads it as `predict` does, or fails."""

import random
from datetime import date, datetime
from decimal import Decimal

import polars as pl
import pytest

import kbshell
from kbshell import KbshellError
from tests.exchange.databases import assert_scores_as_predict

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CITIES = "ask x: one of 'New York', 'Žďár', 'Straße', izmir, 'Inc.', 'Москва', '東京'."
CODES = "ask x: one of 2, 2.5, 7, 12345678901234567, '007'."
NUMBER = "ask x: number. let g = x. goal g: number."
DAY = "ask x: date. let g = x. goal g: date."
YES_NO = "if x then g (ls 4, ln 0.2)."
SEVERAL = "ask x: any of house, 'small car', 2."

# A base, the cells that the query must read, and those on which it may fail.
COLUMNS = [
    (
        CITIES,
        [
            *(
                "New York",
                "New  York",
                "New York.",
                "New York\t",
                " new\xa0york\r\n",
                "NEW \t YORK.",
                "NewYork",
            ),
            *(
                "New York..",
                "New York .",
                "ŽĎÁR",
                "STRASSE",
                "straße",
                "İzmir",
                "IZMIR",
                "inc",
                "МОСКВА",
                "東京",
            ),
            *(
                "Plzeň",
                "Gießen",
                "O’Neil",
                "Киев",
                "大阪",
                "",
                " ",
                "?",
                "NA",
                "na",
                " N/A\t",
                "Unknown.",
                None,
            ),
        ],
        ["Ｎew York", "New\u2003York", "Z\u030cďár", "NA\u2003", "New\x01York", "𝐢zmir", "izmir．", "\x0b"],
    ),
    (
        CODES,
        ["2", "2.0", "2.00", "2.50", "2,50", "02", "+2", "2e0", "2.", "2,5", "007", "7", "12345678901234568"],
        ["２"],
    ),
    ("ask x: one of 3.1, '3.10', 3.2.", ["3.1", "3.10", "3.3"], ["3.100", "3.20", "3,2"]),
    (
        NUMBER,
        ["1.5", " -3\t", "+4", "1e3", ".5", "5.", "007", "", "NA", "na", "None", "-", "inf", "NaN", None],
        ["1,5", "1_000", "0x10", "1d", "5%", "$5", "1 000", "1e", "--1", "1.2.3", "five", "1e999", "(5)"],
    ),
    (
        DAY,
        ["2024-02-29", " 2024-01-31\t", "2024-01-31 23:59:59", "2024-01-31T23:30:00-05:00", "na", "-", None],
        [
            "2023-02-29",
            "2024-13-01",
            "2024-1-5",
            "2024-01-31x",
            "0001-01-01",
            "today",
            "epoch",
            "45322",
            "2024",
        ],
    ),
    (
        YES_NO,
        ["yes", " NO\t", "True.", "1", "0.0", "0.25", "unknown", "?", None],
        ["2", "-0.5", "ｙes", "1e-1"],
    ),
    (
        SEVERAL,
        [
            "house",
            "HOUSE.;  small   car",
            "boat | house.",
            "none",
            "None",
            "house, ?",
            "2.0; boat",
            "?",
            None,
        ],
        ["?; ?", ";", "[house]", "; house", "ｈouse; 2"],
    ),
]


def telling(text):
    """A base whose belief shows how `x` was read."""
    kb = kbshell.parse(text)
    if kb.goals:
        return kb
    values = map(kbshell.language.format_value, kb.theory.vocabulary["x"].values)
    rules = [f"if x = {value} then g (ls {at}, ln 0.9)." for at, value in enumerate(values, 2)]
    return kbshell.parse(" ".join([text, *rules, "if x is unknown then g (0.1)."]))


@pytest.mark.parametrize(("text", "plain", "odd"), COLUMNS, ids=range(len(COLUMNS)))
def test_a_cell_is_read_alike_or_stops_the_query(database, text, plain, odd):
    kb = telling(text)
    assert_scores_as_predict(database, kb, pl.DataFrame({"x": plain}))
    query = kbshell.export(kb, "sql", dialect=database.dialect)
    for cell in odd:
        database.load("cases", frame := pl.DataFrame({"x": [cell]}))
        try:
            database.run(query)
        except Exception as error:
            assert cell.strip() in str(error)
        else:
            assert_scores_as_predict(database, kb, frame)


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        (CODES, [2.0, 2.5, 7.0, 2e7, float("nan")]),
        (CODES, [12345678901234567, 12345678901234568, 7]),
        (NUMBER, [1e-7, 1e300, float("inf"), float("nan")]),
        (DAY, [datetime(2024, 1, 31, 23, 59), None]),
        (DAY, [date(1955, 1, 31)]),
    ],
)
def test_typed_columns(database, text, cells):
    assert_scores_as_predict(database, telling(text), pl.DataFrame({"x": cells}))


def test_decimals_and_arrays(duckdb):
    assert_scores_as_predict(duckdb, telling(NUMBER), pl.DataFrame({"x": [Decimal("2.50"), Decimal("0.10")]}))
    lists = [["house", "small car"], ["boat"], [], None]
    assert_scores_as_predict(duckdb, telling(SEVERAL), pl.DataFrame({"x": lists}))


@pytest.mark.parametrize(
    ("text", "cells", "options"),
    [
        (NUMBER, ["-999", "-999.0", "n/k", "N/K", "5"], {"missing": ["-999", "n/k"]}),
        (NUMBER, [-999.0, 5.0], {"missing": ["-999"]}),
        (CITIES, ["NA", "none", "None"], {"missing": ["none"]}),
        ("ask x: one of a, A, b.", ["a", " A ", "b."], {"keep_case": True}),
        ("ask x: one of ab, AB, c.", ["ab", "AB", "Ab", "AB."], {}),
    ],
)
def test_options_for_reading(database, text, cells, options):
    assert_scores_as_predict(database, telling(text), pl.DataFrame({"x": cells}), **options)


def test_an_earlier_prediction_is_never_taken_for_the_new_one(database):
    kb = kbshell.parse("if x > 1 then g (0.8).")
    database.load("cases", pl.DataFrame({"x": [2], "prediction": ["old"]}))
    with pytest.raises(Exception, match=r"(?i)ambiguous"):
        database.run(kbshell.export(kb, "sql", dialect=database.dialect))
    names, rows = database.run(kbshell.export(kb, "sql", dialect=database.dialect, prefix="new_"))
    assert (names[:4], rows[0][:3]) == (["x", "prediction", "new_prediction", "new_belief"], (2, "old", True))


@pytest.mark.parametrize(
    ("text", "message"),
    [("if age > 1 and 'Age' > 2 then g.", "`age` and `Age` for one"), ("if belief then g.", "prefix=")],
)
def test_headers_that_the_database_would_confuse_are_refused(text, message):
    with pytest.raises(KbshellError, match=message):
        kbshell.export(kbshell.parse(text), "sql")


FORMULAS = [
    *("x + y", "x - y", "x * y", "x / y", "x mod y", "floor(x * 100) / 100", "ceiling(x / y)"),
    *("round(x * y, 2)", "round(x, -1)", "(x + y) * 3 - x * 3", "x ** 2"),
]


def test_numbers_are_the_very_decimals_that_predict_gives(database):
    rng = random.Random(0)
    rows = [
        (
            k,
            *(
                rng.randint(-(10 ** (size := rng.randint(1, 6))), 10**size) / 10 ** rng.randint(0, 3)
                for _ in "xy"
            ),
        )
        for k in range(len(FORMULAS))
        for _ in range(100)
    ]
    frame = pl.DataFrame(
        [*rows, (5, 19.99, 1.0), (7, 1.005, 1.0), (4, 0.3, 0.1)], ["k", "x", "y"], orient="row"
    )
    kb = kbshell.parse(" ".join(f"if k = {k} then z = {formula}." for k, formula in enumerate(FORMULAS)))
    scored = assert_scores_as_predict(database, kb, frame, exact=True)
    assert scored["prediction"][-3:].to_list() == [19.99, 1.01, 0]


def test_where_one_of_two_values_is_mapped_the_other_is_not_guessed(database):
    kb, options = telling(YES_NO), {"values": {"x": {"true": "daily"}}}
    assert_scores_as_predict(database, kb, pl.DataFrame({"x": ["daily", "no", None]}), **options)
    database.load("cases", pl.DataFrame({"x": ["daily", "never", "weekly"]}))
    with pytest.raises(Exception, match="never in x is not mapped"):
        database.run(kbshell.export(kb, "sql", dialect=database.dialect, **options))
