"""A revision counts rows and classes as the base was learned, unless it is told otherwise."""

import numpy as np
import polars as pl
import pytest

import kbshell
from kbshell.learning.preparing import Roles
from kbshell.learning.revision.objective import Objective
from kbshell.learning.revision.outcomes import read_outcomes
from kbshell.learning.revision.weighting import RowWeighting
from kbshell.progress import Monitor
from tests.learning.revision.test_learned import loans
from tests.learning.revision.worlds import ADVISER, drawn, swapped

pytestmark = pytest.mark.filterwarnings("ignore")


def survey(seed, limit=40, number=False):
    """A population, and a sample in which one row stands for five of the low outcomes."""
    people = loans(8000, seed, limit, number).with_columns(x=np.random.default_rng(seed).random(8000))
    is_low = pl.col("y") < 0 if number else pl.col("y") == "good"
    sample = people.filter(~is_low | (pl.int_range(8000) % 5 == 0))
    return people, sample.with_columns(w=pl.when(is_low).then(5).otherwise(1))


def copies(frame):
    return frame[np.repeat(np.arange(len(frame)), frame["w"].to_numpy())].drop("w")


def prior(base):
    return base.run({}).belief("y", "bad")


@pytest.fixture(scope="module")
def weighted():
    return kbshell.learn(survey(0)[1], "y", weights="w")


@pytest.mark.parametrize("improve", [kbshell.revise, kbshell.tune])
def test_row_weights_carry_on_from_one_revision_to_the_next(improve, weighted):
    base = weighted
    for seed, limit in ((1, 55), (2, 30)):
        people, sample = survey(seed, limit)
        with pytest.warns(UserWarning, match="Rows are weighted by `w`, as the base records"):
            base = improve(base, sample)
        assert prior(base) == pytest.approx((people["y"] == "bad").mean(), abs=0.02)


@pytest.mark.parametrize("improve", [kbshell.revise_and_review, kbshell.tune_and_review])
def test_a_number_and_its_interval_and_scores_follow_the_weights(improve):
    people, sample = survey(1, 55, number=True)
    revision = improve(kbshell.learn(survey(0, number=True)[1], "y", weights="w"), sample)
    assert revision.base.run({}).decisions["y"] == pytest.approx(people["y"].mean(), abs=6)
    assert revision.training.rmse == pytest.approx(
        revision.base.evaluate(copies(sample)).root_mean_square_error
    )
    low = np.array(
        [revision.base.run(row).decisions["y_low"] for row in people[:600].drop("y", "x").to_dicts()]
    )
    assert (people["y"][:600].to_numpy() < low).mean() == pytest.approx(0.05, abs=0.03)


@pytest.mark.parametrize("classes", ["balanced", {"bad": 4}, {np.str_("bad"): np.float64(4)}])
def test_class_weights_carry_on(classes):
    base, later = kbshell.learn(loans(2000, 0), class_weights=classes), loans(3000, 1, limit=70)
    with pytest.warns(UserWarning, match="Classes are weighted"):
        revised = kbshell.revise(base, later)
    share = (later["y"] == "bad").mean()
    expected = 0.5 if classes == "balanced" else 4 * share / (1 + 3 * share)
    assert revised.theory != base.theory and prior(revised) == pytest.approx(expected, abs=0.02)
    plain = kbshell.tune(revised, later, class_weights="none")
    assert prior(plain) == pytest.approx(share, abs=0.02)
    assert prior(kbshell.tune(plain, later)) == pytest.approx(share, abs=0.02)


def test_an_absent_column_stops_with_the_ways_to_go_on(cli, tmp_path, weighted):
    weighted.save(base := tmp_path / "old.kb")
    people, sample = survey(1, 55)
    people.write_csv(data := tmp_path / "all.csv")
    sample.rename({"w": "factor"}).write_csv(renamed := tmp_path / "sample.csv")
    for command in (["revise", base, data], ["tune", base, data], ["merge", base, base, "--data", data]):
        error = cli(*command).err
        assert all(part in error for part in ("`w`", "all.csv", "--weights COLUMN", "--weights none")), error
    for table, name in ((data, "none"), (renamed, "factor")):
        cli(
            "revise",
            base,
            table,
            "--weights",
            name,
            "--class-weight",
            "none",
            "-o",
            new := tmp_path / f"{name}.kb",
        )
        assert prior(kbshell.load(new)) == pytest.approx((people["y"] == "bad").mean(), abs=0.02)


def test_a_column_of_weights_never_becomes_an_input():
    base, sample = kbshell.learn(loans(2000, 0)), survey(1, 55)[1]  # in which `w` gives the outcome away
    revised = kbshell.revise(base, sample, weights="w")
    again = kbshell.tune(revised, sample, weights="none", grow=True)
    assert "w" not in again.theory.vocabulary and prior(again) > prior(revised) + 0.2
    with pytest.raises(kbshell.KbshellError, match="The rules use `age`"):
        kbshell.revise(base, sample, weights="age")


def test_the_validation_table_is_weighted_too_if_it_can_be(weighted):
    people, sample = survey(2, 55)
    for later, same in ((sample, copies(sample)), (people, people)):
        revision = kbshell.revise_and_review(weighted, survey(1, 55)[1], validate=later)
        assert revision.after.log_loss == pytest.approx(revision.base.evaluate(same).log_loss)


def advised(rows):
    frame = drawn(swapped(ADVISER, ("refuse (0.9)", "refuse (0.5)")), rows)
    return frame.with_columns(w=pl.when(loan="refuse").then(4).otherwise(1))


@pytest.mark.parametrize("calculus", ["", "calculus mycin.\n"])
def test_a_weight_of_k_gives_the_loss_slopes_and_curvature_of_k_copies(calculus):
    base, frame = kbshell.parse(calculus + ADVISER), advised(300)
    one, other = (
        Objective(base.theory, read_outcomes(base, rows, Roles(), kbshell.ReadOptions(), Monitor(), how)[0])
        for rows, how in ((frame, RowWeighting("w")), (copies(frame), RowWeighting()))
    )
    scale = frame["w"].sum() / (frame["w"] ** 2).sum()
    for ours, theirs in zip(one.second_order(one.written), other.second_order(other.written)):
        assert ours == pytest.approx(scale * theirs, rel=1e-4)


@pytest.mark.parametrize("improve", [kbshell.revise_and_review, kbshell.tune_and_review])
def test_a_written_base_is_revised_and_reported_as_on_copies(improve):
    base, frame = kbshell.parse(ADVISER), advised(2000)
    ours, theirs = improve(base, frame, weights="w"), improve(base, rows := copies(frame))
    score = ours.base.evaluate(rows)
    assert ours.training == pytest.approx((score.accuracy, score.log_loss))
    assert score.log_loss == pytest.approx(theirs.training.log_loss, abs=0.015)
    seen = next(
        seen for change, seen in zip(ours.changes.changes, ours.evidence) if "'bad'" in repr(change.old)
    )
    assert seen.rows == len(frame.filter(history="bad"))
    assert seen.observed == pytest.approx((rows.filter(history="bad")["loan"] == "refuse").mean())


def test_merge_settles_conflicts_on_weighted_rows():
    yes, no = (kbshell.parse(f"if cough then {each} (0.8).") for each in ("flu", "not flu"))
    rows = pl.DataFrame({"cough": True, "flu": [True] * 30 + [False] * 10, "w": [1] * 30 + [9] * 10})
    no = kbshell.parse(f'{no}\nlearned "old.csv" [options "group=id, weights=w"].')
    assert kbshell.merge(yes, no, data=rows).run({"cough": True}).belief("flu") < 0.5
    assert kbshell.merge(yes, no, data=rows, weights="none").run({"cough": True}).belief("flu") > 0.5
