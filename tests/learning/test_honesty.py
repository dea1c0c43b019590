"""No way of learning leans on a row's number or a cut-off on the calendar, or scores on what it has seen."""

import datetime as dt
import re

import numpy as np
import polars as pl
import pytest

import kbshell
from kbshell.errors import KbshellError
from kbshell.learning.saving import load_predictor, model_text
from kbshell.progress import Monitor

pytestmark = pytest.mark.filterwarnings("ignore")
DAY = re.compile(r"\d{4}-\d\d-\d\d")


def orders(rows=240, year=2020):
    """Over two years, an order is late if it waited long, or came in the last eight months."""
    random = np.random.default_rng(0)
    placed = [dt.date(year, 1, 1) + dt.timedelta(730 * row // rows) for row in range(rows)]
    waits = random.integers(0, 20, rows)
    return pl.DataFrame(
        {
            "ticket": 1000 + 7 * np.arange(rows),
            "placed": placed,
            "sent": [day + dt.timedelta(int(wait)) for day, wait in zip(placed, waits)],
            "weight": random.random(rows).round(2),
            "late": np.where((waits > 12) | (np.arange(rows) > 2 * rows / 3), "yes", "no"),
        }
    )


def premises(base):
    return "\n".join(line.split(" then ")[0] for line in str(base).splitlines() if line.startswith("if "))


def assert_timeless(base):
    assert "sent - placed" in premises(base)
    assert "ticket" not in premises(base) and not DAY.search(premises(base))


@pytest.mark.parametrize("method", ["id3", "cn2", "bayes", "kex"])
def test_other_methods_see_dates_by_their_parts(method):
    assert_timeless(kbshell.parse(str(kbshell.learn(orders(), method=method, folds=0))))


def test_a_kept_date_may_be_cut():
    assert DAY.search(premises(kbshell.learn(orders(), method="id3", folds=0, keep=["placed"])))
    assert DAY.search(premises(kbshell.stream(orders(), method="id5r", keep=["placed"]).kb))


def test_a_saved_model_that_is_not_rules_decides_alike_28_years_later(tmp_path):
    (path := tmp_path / "orders.model").write_text(model_text(kbshell.learn(orders(), method="svm", folds=0)))
    model = load_predictor(path)
    assert set(model.columns.columns) == {"placed", "sent", "weight"}
    now, later = (model.beliefs(kbshell.read_table(orders(year=year))) for year in (2020, 2048))
    assert now.std(axis=0)[0] > 0.1 and np.allclose(now, later)


@pytest.mark.parametrize("method", ["adaptive", "id5r"])
def test_a_stream_leaves_out_row_numbers_and_takes_dates_apart(method):
    with pytest.warns(match="identifier-like column: `ticket`"):
        assert_timeless(kbshell.stream(orders()[:160], method=method).kb)


def test_a_stream_that_stops_between_its_looks_at_the_columns_goes_on_alike(tmp_path):
    rows = orders()[:160]
    kbshell.stream(rows[:60]).save(path := tmp_path / "state.json")
    assert str(kbshell.Stream.load(path).follow(rows).kb) == str(kbshell.stream(rows).kb)


def test_a_stream_takes_back_a_column_that_only_counted_at_first():
    slots = np.arange(200) % 48
    stream = kbshell.stream({"slot": slots, "dull": slots % 2, "busy": slots > 30}, monitor=Monitor())
    assert "slot <= 30" in premises(stream.kb)


def test_a_date_that_a_stream_excludes_later_takes_its_parts_along():
    stream = kbshell.stream(orders()[:160]).obey(ignore=["sent"])
    assert "sent" not in premises(stream.kb)
    assert "sent" not in premises(stream.follow(orders(year=2022)[:60]).kb)


@pytest.mark.parametrize(
    "improve",
    [
        kbshell.revise,
        lambda *given: kbshell.revise(*given, method="kex"),
        lambda *given: kbshell.tune(*given, grow=True),
    ],
)
def test_new_rules_for_a_written_base_put_no_cut_off_on_a_date(improve):
    base = kbshell.parse("goal late: one of no, yes.\nif weight > 0.9 then late = yes (0.6).")
    assert_timeless(improve(base, orders()))


def test_evolved_rules_see_dates_by_their_parts():
    evolution = kbshell.evolve(orders(), trials=3000)
    assert_timeless(evolution.kb)
    assert kbshell.evaluate(evolution.kb, orders(year=2048)).accuracy == pytest.approx(
        evolution.kb_performance
    )


def test_a_run_that_kept_a_date_goes_on_with_it(tmp_path):
    kbshell.evolve(orders(), trials=1500, keep=["placed", "sent"]).save(path := tmp_path / "run.json")
    assert DAY.search(premises(kbshell.evolve(orders(), trials=3000, resume=path).kb))


def folder(path, **tables):
    path.mkdir()
    for name, table in tables.items():
        table.write_csv(path / f"{name}.csv")
    return path


def slow_orders(year):
    """Late after a long wait, in December, or if never sent."""
    rows = orders(year=year).with_columns(sent=pl.when(pl.int_range(240) % 7 > 0).then("sent"))
    waited = (pl.col("sent") - pl.col("placed")).dt.total_days() > 12
    return rows.with_columns(late=waited.fill_null(True) | (pl.col("placed").dt.month() == 12))


def clients_with_orders(year):
    """A client is late if one of their two orders waited long."""
    rows = orders(year=year).with_columns(client=pl.format("c{}", pl.int_range(240) % 120))
    waited = (pl.col("sent") - pl.col("placed")).dt.total_days() > 12
    clients = rows.group_by("client", maintain_order=True).agg(late=waited.any())
    return {"clients": clients, "orders": rows.select("client", "placed", "sent")}


SHAPES = {
    "keyed": lambda year: {"orders": slow_orders(year)},
    "keyed by a date": lambda year: {"orders": slow_orders(year).drop("ticket")},
    "keyless": lambda year: {
        "orders": slow_orders(year).drop_nulls().select("weight", "placed", "sent", "late")
    },
    "related": clients_with_orders,
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_induced_clauses_take_dates_apart_and_hold_28_years_later(tmp_path, shape, weighted):
    now, later = (folder(tmp_path / str(year), **SHAPES[shape](year)) for year in (2020, 2048))
    induced = kbshell.induce_and_score(now, "late", weighted=weighted, test=later)
    assert "Sent - Placed" in induced.program and not DAY.search(induced.program)
    assert induced.test.accuracy == 1


@pytest.mark.parametrize("weighted", [False, True])
def test_induce_names_no_day_unless_its_column_is_kept(tmp_path, weighted):
    """With few dates, a constant or a count could stand in for a cut-off."""
    rows = orders().with_columns(pl.col("placed").dt.truncate("1q"), client=pl.int_range(240) // 3)
    clients = rows.group_by("client", maintain_order=True).agg(late=pl.col("placed").min().dt.year() > 2020)
    task = folder(tmp_path / "task", clients=clients, orders=rows.select("client", "placed"))
    with pytest.warns(match="Rules see `placed` only by month"):
        assert not DAY.search(kbshell.induce_and_score(task, "late", weighted=weighted).program)
    assert DAY.search(
        kbshell.induce_and_score(task, "late", weighted=weighted, keep=["orders.placed"]).program
    )
    with pytest.raises(KbshellError, match=r"`plaed` to keep\. Did you mean `placed`"):
        kbshell.induce(task, "late", keep=["plaed"])


def visits():
    """Each client has a height of their own, and one outcome, which nothing foretells."""
    random = np.random.default_rng(1)
    client = np.repeat(np.arange(10), 40)
    return pl.DataFrame(
        {
            "client": [f"c{each}" for each in client],
            "week": np.arange(400) // 8,
            "height": 150.5 + 4 * client,
            "noise": random.random(400),
            "ill": np.array([0, 0, 1, 0, 1, 1, 0, 1, 0, 1])[client] > 0,
        }
    )


@pytest.mark.parametrize("keywords", [{"group": "client"}, {"by_date": "week"}])
def test_revise_scores_on_other_clients_or_later_rows(keywords):
    base = kbshell.parse("if noise > 0.5 then ill (0.52).")
    flattered = kbshell.revise_and_review(base, visits(), method="kex")
    assert flattered.after.accuracy > 0.95
    honest = kbshell.revise_and_review(base, visits(), method="kex", **keywords)
    assert honest.after.accuracy < 0.7 and honest.basis.endswith("split by `{}`".format(*keywords.values()))


def test_rows_of_one_group_cannot_be_split():
    base, rows = kbshell.parse("if noise > 0.5 then ill (0.52)."), visits().with_columns(client=pl.lit("c1"))
    with pytest.raises(KbshellError, match="all of one group"):
        kbshell.tune(base, rows, group="client")


def test_revise_keeps_copies_of_a_row_on_one_side():
    random = np.random.default_rng(2)
    rows = pl.DataFrame({name: random.random(20) for name in "xyz"} | {"ill": random.random(20) > 0.5})
    rows = pl.concat([rows] * 10).with_row_index("row")
    base = kbshell.parse("if x > 0.5 then ill (0.52).")
    assert kbshell.revise_and_review(base, rows, method="kex").after.accuracy < 0.7


def test_a_stream_saves_new_rules_only_once_the_rows_after_an_alarm_bear_them_out():
    random, stream = np.random.default_rng(0), kbshell.Stream(target="big")

    def learn(rows, wrong):
        for x in random.random(rows):
            stream.learn_one({"x": x}, (x > 0.5) != (random.random() < wrong))

    learn(600, 0.1)
    while not stream.unsettled_drift:
        learn(1, 1)
    assert stream.kb.run({"x": 0.9}).decisions["big"] == "true"
    learn(15, 1)
    assert stream.kb.run({"x": 0.9}).decisions["big"] == "false"
