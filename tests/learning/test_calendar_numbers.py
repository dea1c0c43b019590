"""Dates that are written as whole numbers, or that stand for months."""

import datetime as dt

import numpy as np
import polars as pl
import pytest

import kbshell
from kbshell.data.reading import read_table
from kbshell.learning.core.inputs import calendar_numbers
from tests.learning.test_honesty import folder, premises

pytestmark = pytest.mark.filterwarnings("ignore")
DAYS = [
    dt.date(2019, 1, 1) + dt.timedelta(int(day)) for day in np.random.default_rng(0).integers(0, 900, 600)
]


def written(form):
    return [int(day.strftime(form)) for day in DAYS]


@pytest.mark.parametrize(
    "columns, dates",
    [
        ({"a": written("%Y%m%d"), "b": written("%Y%m")}, ["a", "b"]),
        ({"closed": [0, 99991231, None, *written("%Y%m%d")]}, ["closed"]),
        ({"period": [202301, 202302]}, ["period"]),
        ({"quarter": [202203, 202206, 202209, 202212, 202303, 202306]}, ["quarter"]),
        ({"day": DAYS, "year": written("%Y"), "since": written("%Y")[::-1]}, ["year"]),
        ({"year": written("%Y")}, []),
        ({"finished": DAYS, "year_built": written("%Y")}, []),
        ({"birth_date": written("%Y%m%d"), "year": written("%Y")}, []),
        ({"price": [*range(190_000, 210_000, 500)], "monthly": [*range(200_001, 200_041)]}, []),
        ({"price": [*range(19_000_000, 21_000_000, 10_000)]}, []),
        ({"area": [*range(201301, 201311), *range(201001, 201011)]}, []),
        ({"postcode": written("%Y%m")}, []),
    ],
)
def test_dates_are_told_from_amounts_codes_and_years_of_origin(columns, dates):
    assert calendar_numbers(read_table(columns)) == dates


def accounts(opened):
    """An account is bad if it is large, or was opened in 2021."""
    sizes = np.random.default_rng(1).integers(0, 10, len(DAYS))
    bad = (sizes > 7) | (np.array(written("%Y")) > 2020)
    return pl.DataFrame({"opened": opened, "size": sizes, "bad": np.where(bad, "yes", "no")})


LEARNERS = {
    "kex+": lambda rows, **keywords: kbshell.learn(rows, folds=0, **keywords),
    "id3": lambda rows, **keywords: kbshell.learn(rows, folds=0, method="id3", **keywords),
    "stream": lambda rows, **keywords: kbshell.stream(rows, **keywords).kb,
    "revise": lambda rows, **keywords: kbshell.revise(
        kbshell.parse("goal bad: one of no, yes. if size > 7 then bad = yes (0.6)."), rows, **keywords
    ),
}


@pytest.mark.parametrize("form", ["%Y%m%d", "%Y%m"])
@pytest.mark.parametrize("learner", LEARNERS)
def test_a_date_in_digits_is_left_out_unless_it_is_kept(learner, form):
    rows = accounts(written(form))
    with pytest.warns(match="1 column of dates written as numbers.*`opened`"):
        assert "opened" not in premises(LEARNERS[learner](rows))
    assert "opened" in premises(LEARNERS[learner](rows, keep=["opened"]))


def test_induce_puts_no_cut_off_on_a_date_in_digits(tmp_path):
    task = folder(tmp_path / "task", accounts=accounts(written("%Y%m%d")).with_row_index("id")[:200])
    assert "opened" not in kbshell.induce_and_score(task, "bad").program
    assert "opened" in kbshell.induce_and_score(task, "bad", keep=["opened"]).program


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_month_has_no_weekday_but_a_day_has(learner):
    def rows(days):
        weekend = np.where([day.weekday() > 4 for day in days], "yes", "no")
        return accounts(days).with_columns(bad=weekend)

    firsts = [day.replace(day=1) for day in DAYS]
    for months in (firsts, [day - dt.timedelta(1) for day in firsts]):
        assert "weekday" not in premises(LEARNERS[learner](rows(months)))
    assert "weekday(opened)" in premises(LEARNERS[learner](rows([firsts[0], *DAYS[1:]])))


def labelled(form):
    return [day.strftime(form.format(q=(day.month + 2) // 3)) for day in DAYS]


@pytest.mark.parametrize(
    "form",
    [
        "%b %Y",
        "%B %Y",
        "%b-%y",
        "%Y %b",
        "%Y-Q{q}",
        "%YQ{q}",
        "Q{q} %Y",
        "{q}Q%y",
        "Q{q} FY%y",
        "FY%Y",
        "%m/%Y",
        "%m-%Y",
        "%m.%Y",
        "%Y/%m",
        "%YM%m",
        "%G-W%V",
    ],
)
def test_periods_are_dates_however_they_are_written(form):
    assert calendar_numbers(read_table({"a": labelled(form)})) == ["a"]


@pytest.mark.parametrize(
    "columns, dates",
    [
        ({"a": ["pending", None, *labelled("%b %Y")[2:]], "year": written("%Y")}, ["a", "year"]),
        ({"month": labelled("%b"), "quarter": labelled("Q{q}")}, []),
        ({"born": labelled("%b %Y"), "built": labelled("%b %Y")}, []),
        ({"diagnosis": ["H101", "Q211", "H251"], "took": ["1h30", "2h15", "1h45"]}, []),
        ({"size": ["10/20", "12/24", "10/30"], "dose": [1.2, 2.2, 3.2]}, []),
    ],
)
def test_periods_are_told_from_seasons_births_and_codes(columns, dates):
    assert calendar_numbers(read_table(columns)) == dates


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_month_in_words_is_left_out_unless_it_is_kept(learner):
    rows = accounts(labelled("%b %Y"))
    with pytest.warns(match="1 column of dates written as numbers or labels.*`opened`"):
        assert "opened" not in premises(LEARNERS[learner](rows))
    assert "opened" in premises(LEARNERS[learner](rows, keep=["opened"]))
