"""Exported SQL gives the reasons and the risk that `predict` gives."""

import os
import random

import polars as pl
import pytest

import kbshell
from tests.scoring.test_reasons import LOAN, VALUES, layered_base, random_base
from tests.scoring.test_scoring import coded_base

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def assert_explains_as_predict(database, base, frame):
    database.load("cases", frame := frame.with_columns(row=pl.int_range(len(frame))))
    names, rows = database.run(kbshell.export(base, "sql", dialect=database.dialect, explain=True))
    expected = base.predict(frame, explain=True).select("^(reason|risk)_.*$")
    for row in (dict(zip(names, row)) for row in rows):
        wanted = expected.row(row["row"], named=True)
        assert {name: row[name] for name in wanted} == pytest.approx(wanted), (row, str(base))


def random_rows(chance, values):
    return pl.DataFrame({name: chance.choices([*each, None], k=40) for name, each in values.items()})


def test_random_bases(database):
    for seed in range(int(os.environ.get("KBSHELL_SEEDS", 4 if database.dialect == "sqlite" else 1))):
        chance = random.Random(seed)
        assert_explains_as_predict(database, random_base(chance), random_rows(chance, VALUES))


def test_inputs_that_turn_a_decision_through_formulas_and_conclusions(database):
    for seed in range(int(os.environ.get("KBSHELL_SEEDS", 1))):
        chance = random.Random(seed)
        assert_explains_as_predict(database, layered_base(chance), random_rows(chance, VALUES))


@pytest.mark.parametrize(
    "text",
    [
        LOAN + "if late and income < 2000 then loan = refuse.",
        "if owner and (income >= 3000 or job = clerk) then eligible.",
        "goal fee: number. always fee += 9. if late then fee += income / 100 + 5. if owner then fee += 3.",
    ],
)
def test_each_kind_of_goal(database, text):
    values = {
        "income": [1000, 3000, 5000],
        "job": ["none", "clerk"],
        "late": [True, False],
        "owner": [True, False],
    }
    assert_explains_as_predict(database, kbshell.parse(text), random_rows(random.Random(0), values))


def test_a_learned_base(database, examples):
    frame = pl.read_csv(examples / "clients-2023.csv").head(400)
    in_thousands = frame.head(20).with_columns(pl.col("income") // 1000)
    assert_explains_as_predict(database, kbshell.learn(frame, folds=0), pl.concat([frame, in_thousands]))


def test_a_number_whose_share_is_always_zero(sqlite):
    base = kbshell.parse("""
        ask children: integer. ask income: number. goal award: one of full, partial, refused [better partial].
        if children <= 1 and income > 1450 then award = refused (0.95). always award = partial (0.7).
        profile children [range 0..6, counts 99, typical 1].
        profile income [range 0..9000, counts 99, typical 1200].
    """)
    rows = random_rows(random.Random(0), {"children": [0, 1, 2], "income": [1000, 1800]})
    assert_explains_as_predict(sqlite, base, rows)


def test_special_codes(sqlite):
    frame = pl.DataFrame({"score": [650, 9999, 6500, None], "months": [-7, 0, 3, -7]})
    assert_explains_as_predict(sqlite, coded_base(), frame)
