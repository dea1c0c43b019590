"""What a validator asks of a learned base: an honest score, stable rules, and columns in their own terms."""

import re
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import kbshell
from kbshell.model import Exclude, Monotone

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def labelled(random, chance, **cells):
    return pl.DataFrame(cells | {"y": np.where(random.random(len(chance)) < chance, "bad", "ok")})


def premises(kb):
    return re.findall(r"^if (.*?)\s+then", str(kb), re.MULTILINE)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_neither_the_order_of_rows_and_columns_nor_the_seed_changes_a_rule(examples):
    frame = pl.read_csv(examples / "clients-2023.csv")
    shuffled = frame.sample(fraction=1, shuffle=True, seed=1).select(*frame.columns[-2::-1], "outcome")
    one, other = kbshell.learn_and_score(frame), kbshell.learn_and_score(shuffled, seed=5)
    assert one.model.theory.rules == other.model.theory.rules and one.score[:3] == pytest.approx(
        other.score[:3]
    )


@pytest.mark.parametrize("method", ["kex+", "id3"])
def test_copies_of_a_row_stay_on_one_side(random, method):
    frame = labelled(random, np.full(150, 0.5), **{name: random.integers(0, 50, 150) for name in "abcdefgh"})
    assert kbshell.learn_and_score(pl.concat([frame] * 8), method=method).score.accuracy < 0.72


def test_a_client_stays_on_one_side(random):
    client = np.repeat(np.arange(60), 10)
    cells = {name: random.random(60)[client] + random.random(600) / 1000 for name in "abc"}
    frame = labelled(random, 1.0 * (random.random(60) < 0.5)[client], client=client, **cells)
    leaky = kbshell.learn_and_score(frame, method="ib1", ignore=["client"])
    honest = kbshell.learn_and_score(frame, method="ib1", group="client")
    assert leaky.score.accuracy > 0.95 and honest.score.accuracy < 0.7 and "`client`" in honest.score.basis


def test_by_date_scores_on_the_latest_rows(random):
    x, late = random.random(1000), np.arange(1000) >= 800
    frame = labelled(random, 1.0 * ((x > 0.5) != late), x=x, period=np.arange(1000) // 10)
    learned = kbshell.learn_and_score(frame.sample(fraction=1, shuffle=True, seed=0), by_date="period")
    assert learned.score.rows == 200 and learned.score.accuracy < 0.05
    assert "period" not in learned.model.theory.vocabulary


def test_a_column_that_numbers_the_rows_is_left_out_in_any_order(random):
    frame = labelled(
        random, np.linspace(0.1, 0.9, 600), MRN=np.cumsum(random.integers(1, 3, 600)), x=random.random(600)
    )
    for rows in (frame, frame.sample(fraction=1, shuffle=True, seed=0)):
        assert premises(kbshell.learn(rows)) == []


def test_dates_enter_by_their_parts_and_distances(random):
    days, waits = random.integers(0, 1400, 2500), random.integers(0, 60, 2500)
    ordered = [date(2020, 1, 1) + timedelta(int(day)) for day in days]
    paid = [day + timedelta(int(wait)) for day, wait in zip(ordered, waits)]
    weekend = np.array([day.weekday() > 4 for day in ordered])
    frame = labelled(
        random, 0.02 + 0.4 * weekend + 0.4 * (waits > 30) + days / 10_000, ordered=ordered, paid=paid
    )
    text = " ".join(premises(kbshell.learn(frame)))
    assert "weekday(ordered)" in text and "paid - ordered > 30" in text and not re.search(r"\d{4}-\d\d", text)


def test_a_rare_class_gets_more_than_accuracy(random):
    x = random.random(3000)
    score = kbshell.learn_and_score(labelled(random, 0.15 * x**2, x=x)).score
    assert score.auc > 0.6 and score.log_loss < score.baseline_log_loss
    assert "AUC" in str(score) and "nobody flagged as `bad`" in str(score)


def test_columns_keep_their_nature(random):
    smoker, visits = random.integers(0, 2, 3000), random.poisson(2, 3000)
    grade = random.choice(["high", "low", "medium", "very high"], 3000)
    chance = 1 / (1 + np.exp(2 - 1.5 * smoker - (visits > 2) - np.isin(grade, ["high", "very high"])))
    kb = kbshell.learn(labelled(random, chance, smoker=smoker, visits=visits, grade=grade))
    for line in (
        "ask smoker.",
        "ask visits: integer.",
        "one of low, medium, high, 'very high'",
        "if smoker then",
    ):
        assert line in str(kb)


def test_a_special_code_gets_its_own_rule(random):
    months = np.where(random.random(6000) < 0.1, -7, random.integers(0, 120, 6000))
    kb = kbshell.learn(labelled(random, np.where(months < 0, 0.05, 0.5 - months / 300), months=months))
    assert "months = -7" in premises(kb) and len(premises(kb)) <= 3
    assert [kb.run({"months": each}).belief("y", "bad") for each in (-7, 0)] == pytest.approx(
        [0.05, 0.5], abs=0.06
    )


def test_a_rule_against_its_own_rows_says_what_it_corrects(random):
    severe = random.random(4000) < 0.5
    treated = random.random(4000) < np.where(severe, 0.9, 0.1)
    chance = 1 / (1 + np.exp(1.5 - 4 * severe + 1.5 * treated))
    kb = kbshell.learn(labelled(random, chance, severe=severe, treated=treated))
    assert re.search(r"# This corrects the rule on `severe`.*\nif treated then y = ok", str(kb))


def test_weights_count_rows(cli, random):
    counts = pl.DataFrame({"sex": list("ffmm"), "y": ["bad", "ok"] * 2, "n": [10, 190, 120, 80]})
    counts.write_csv("counts.csv")
    assert cli("learn", "counts.csv", "--weights", "n", "-o", "a.kb").status == 0
    kb = kbshell.load("a.kb")
    assert [kb.run({"sex": each}).belief("y", "bad") for each in "fm"] == pytest.approx([0.05, 0.6], abs=0.02)
    frame = labelled(random, np.full(800, 0.5), x=random.random(800))
    kb = kbshell.learn(frame.with_columns(w=pl.when(y="bad").then(1.5).otherwise(0.5)), "y", weights="w")
    assert kb.run({}).belief("y", "bad") == pytest.approx(0.75, abs=0.04)
    assert (
        "must be a number, 0 or more"
        in cli("learn", "-", "--weights", "n", stdin="a,n,y\n1,-1,p\n2,1,q\n").err
    )


@pytest.mark.parametrize("improve", [kbshell.revise, lambda *given: kbshell.tune(*given, grow=True)])
def test_a_revision_keeps_what_the_base_promises(random, improve):
    x, z, w = random.random((3, 3000))
    kb = kbshell.learn(
        labelled(random, (x + 2 * (z > 0.5)) / 3, x=x, z=z, w=w), ignore=["z"], increasing=["x"], toward="bad"
    )
    assert kb.theory.all(Exclude) == [Exclude(("z",))] and len(kb.theory.all(Monotone)) == 1
    new = improve(kb, labelled(random, (1 - x + (z > 0.5) + 2 * (w > 0.7)) / 4, x=x, z=z, w=w))
    assert "w > 0.7" in premises(new) and "z" not in " ".join(premises(new))
    assert new.run({"x": 0.9, "w": 0.2}).belief("y", "bad") >= new.run({"x": 0.1, "w": 0.2}).belief(
        "y", "bad"
    )


def test_a_stream_remembers_what_it_was_told_to_ignore(cli, random):
    x, z = random.random((2, 600))
    frame = labelled(random, 1.0 * (z > 0.5), x=x, z=z)
    frame[:300].write_csv("first.csv"), frame[300:].write_csv("second.csv")
    cli("stream", "first.csv", "--ignore", "z", "--save", "state.json")
    assert cli("stream", "second.csv", "--resume", "state.json", "-o", "now.kb").status == 0
    assert "exclude z." in str(kb := kbshell.load("now.kb")) and "z" not in " ".join(premises(kb))


def test_an_edit_takes_the_score_away(examples):
    kb = kbshell.learn(examples / "clients-2023.csv")
    assert "Accuracy" in str(kb)
    relaid, edited = (
        kbshell.parse(str(kb).replace(" then ", each)) for each in ("\n  then ", " and zzz then ")
    )
    assert "Accuracy" in str(relaid) and "stale-score" not in [each.code for each in relaid.check()]
    assert "stale-score" in [each.code for each in edited.check()]
    assert "Accuracy" not in str(edited) + edited._repr_html_() and "checksum is" not in str(edited)
    kb.add("if age < 18 then outcome = default (0.9).")
    assert "Accuracy" not in str(kb) and "held-out" not in str(kb) and "Learned by" in str(kb)


def test_accuracy_on_the_tables_that_come_with_scikit_learn():
    """A guard: the bounds lie two or three points under what the learner reaches."""
    from sklearn import datasets

    for name, least in (("wine", 0.93), ("breast_cancer", 0.94), ("digits", 0.88)):
        cells, classes = getattr(datasets, f"load_{name}")(return_X_y=True)
        learned = kbshell.learn_and_score(pl.DataFrame(cells).with_columns(y=pl.Series(classes))[:600])
        assert learned.score.accuracy > least and learned.score.log_loss < 0.35, name
