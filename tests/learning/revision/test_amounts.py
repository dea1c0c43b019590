"""A number's base follows a real change, whatever a few typing errors or a long tail do to the squares."""

import json
import re

import numpy as np
import polars as pl
import pytest

import kbshell

pytestmark = pytest.mark.filterwarnings("ignore")

AMOUNTS = {"young": 300, "city": 200, "fast": 400}
PRICES = "always cost += 1000.\n" + "".join(f"if {name} then cost += {n}.\n" for name, n in AMOUNTS.items())


def costs(rows, seed, factor=1.0, extra=0, typos=0, noise=900, claims=None):
    """With `claims`, only that share of the rows costs anything, and that has a long tail."""
    random = np.random.default_rng(seed)
    signs = {name: random.random(rows) < 0.4 for name in AMOUNTS}
    mean = factor * (1000 + sum(AMOUNTS[name] * held for name, held in signs.items())) + extra
    cost = mean + random.normal(0, noise, rows)
    if claims:
        cost = (random.random(rows) < claims) * mean / claims * random.lognormal(-0.72, 1.2, rows)
    cost[np.flatnonzero(cost > 1000)[:typos]] *= 1000
    return pl.DataFrame(signs | {"cost": cost.round(2)})


def amounts(base):
    return {name: float(n) for name, n in re.findall(r"(\w+)(?: then)? cost \+= (-?\d+)", str(base))}


@pytest.mark.parametrize("improve", [kbshell.revise_and_review, kbshell.tune_and_review])
@pytest.mark.parametrize("claims", [None, 0.2])
def test_typing_errors_do_not_hide_inflation(improve, claims):
    rows = costs(10_000, 0, factor=1.4, typos=3, claims=claims)
    revision, sound = improve(kbshell.parse(PRICES), rows), rows.filter(pl.col("cost") < 1e6)
    predicted = np.asarray(revision.base.predict(sound.drop("cost"))["prediction"])
    assert revision.wild == 3 and predicted.mean() == pytest.approx(sound["cost"].mean(), rel=0.03)
    assert revision.training.rmse == pytest.approx(
        np.sqrt(np.mean((predicted - sound["cost"].to_numpy()) ** 2))
    )
    (everywhere,) = (each for each in revision.evidence if each and each.rows == len(sound))
    assert everywhere.observed == pytest.approx(sound["cost"].mean())


@pytest.mark.parametrize("seed", range(4))
def test_a_long_tail_of_rare_claims_counts_in_full(seed):
    rows = costs(12_000, seed, factor=1.5, claims=0.1)
    revision = kbshell.revise_and_review(kbshell.parse(PRICES), rows)
    predicted = np.asarray(revision.base.predict(rows.drop("cost"))["prediction"])
    assert predicted.mean() == pytest.approx(rows["cost"].mean(), rel=0.06)


def test_a_great_new_cause_in_a_few_rows_is_not_wild():
    rows = costs(2000, 0, noise=50).with_columns(flood=pl.int_range(2000) < 12)
    revision = kbshell.revise_and_review(
        kbshell.parse(PRICES), rows.with_columns(pl.col("cost") + 20_000 * pl.col("flood"))
    )
    assert not revision.wild and amounts(revision.base)["flood"] == pytest.approx(20_000, rel=0.02)


@pytest.mark.parametrize(("factor", "extra"), [(1.4, 0), (0.6, 0), (1, 550)])
def test_a_rise_in_proportion_is_told_from_a_surcharge(factor, extra):
    found = amounts(kbshell.revise(kbshell.parse(PRICES), costs(2500, 1, factor, extra)))
    expected = {"always": 1000 * factor + extra} | {name: n * factor for name, n in AMOUNTS.items()}
    assert found == pytest.approx(expected, rel=0.06)


def test_a_fixed_amount_does_not_follow_inflation():
    base = kbshell.parse(PRICES.replace("300.", "300 [fixed]."))
    found = amounts(kbshell.revise(base, costs(2500, 1, 1.4)))
    assert found["young"] == 300 and found["fast"] == pytest.approx(560, rel=0.15)


def test_the_report_points_wild_values_out_and_spells_a_great_error_in_full(cli, tmp_path):
    rows = costs(1000, 0, factor=1000, typos=2, noise=500_000)
    rows.write_csv(data := tmp_path / "costs.csv")
    (base := tmp_path / "old.kb").write_text(PRICES.replace("00.", "00000."))
    result = cli("revise", base, data, "-o", tmp_path / "new.kb")
    said = " ".join((result.out + result.err).split())
    assert f"2 values far from what the other rows suggest, such as {rows['cost'].max():.10g}." in said
    assert re.search(r"RMSE [45]\d\d,\d\d0, on all 1,000 rows, leaving out 2 wild values\.", said)
    assert json.loads(cli("revise", base, data, "--json").out)["wild"] == 2
