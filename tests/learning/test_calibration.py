"""Methods that fit noise save rules that are no surer than they are right."""

import numpy as np
import polars as pl
import pytest

import kbshell
from kbshell.learning.calibration import next_sharpness, sharpness_of
from kbshell.learning.core.unknowns import Calibration


def noisy(rows, seed):
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(4, rows)).round(2)
    good = numbers[0] + numbers[1] + random.normal(0, 1.5, rows) > 0.5
    return pl.DataFrame(dict(zip("abcd", numbers)) | {"loan": np.where(good, "good", "bad")})


def excess(base, cases):
    belief = base.predict(cases)["belief_good"].to_numpy()
    return (
        np.maximum(belief, 1 - belief).mean()
        - ((belief > 0.5) == (cases["loan"] == "good").to_numpy()).mean()
    )


@pytest.mark.parametrize("method", ["id3", "aq"])
def test_rules_that_fit_noise_are_calibrated_and_decide_as_before(method, monkeypatch):
    train, fresh = noisy(300, 0), noisy(3000, 1)
    base = kbshell.learn(train, method=method, folds=0)
    hidden = [fresh.with_columns(pl.lit(None, pl.Float64).alias(name)) for name in "ad"]
    assert max(excess(base, cases) for cases in (fresh, *hidden)) < 0.03
    monkeypatch.setattr("kbshell.learning.training._calibration", lambda *_: Calibration())
    raw = kbshell.learn(train, method=method, folds=0)
    assert excess(raw, fresh) > 0.1
    assert (raw.predict(fresh)["prediction"] == base.predict(fresh)["prediction"]).mean() > 0.98


def test_both_ways_find_the_factor_by_which_log_odds_were_inflated():
    random, sharpness = np.random.default_rng(0), 1.0
    log_odds = random.normal(0, 2, 4000)
    labels = (random.random(4000) < 1 / (1 + np.exp(-log_odds))).astype(int)
    belief = 1 / (1 + np.exp(-2.5 * log_odds))
    found = sharpness_of(np.c_[1 - belief, belief], labels, np.ones(4000))
    for row, (own, label) in enumerate(zip(2.5 * log_odds, labels)):
        sureness = 1 / (1 + np.exp(-sharpness * abs(own)))
        sharpness = next_sharpness(sharpness, sureness - ((own > 0) == label), row)
    assert (found, sharpness) == pytest.approx((0.4, 0.4), abs=0.05)
