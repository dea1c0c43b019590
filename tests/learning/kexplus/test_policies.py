"""A table that records a crisp policy gives that policy back, though some decisions were misfiled."""

import numpy as np
import polars as pl
import pytest

import kbshell
from kbshell.model import names_tested

OUTCOMES = np.array(["full", "partial", "refused"])


def claims(seed, rows, misfiled=0.0, outcomes=3):
    random = np.random.default_rng(seed)
    age, children = random.integers(18, 90, rows), random.poisson(0.9, rows)
    income, savings = 500 * random.integers(4, 90, rows), 1000 * random.integers(0, 21, rows)
    disabled, resident = random.random(rows) < 0.2, random.random(rows) < 0.85
    able = resident & (savings <= 16_000)
    full = able & ((income <= 12_000) | (disabled & (income <= 18_000)))
    partial = able & (((children > 1) & (income <= 28_000)) | ((age > 66) & (income <= 22_000)))
    award = np.where(full, 0, np.where(partial, outcomes - 2, outcomes - 1))
    award = (award + (random.random(rows) < misfiled) * random.integers(1, outcomes, rows)) % outcomes
    cells = {"age": age, "children": children, "income": income, "savings": savings}
    cells |= {"disabled": disabled, "resident": resident}
    cells |= {"idle_region": random.choice(list("nsew"), rows), "idle_days": random.integers(0, 60, rows)}
    return pl.DataFrame(cells | {"award": OUTCOMES[-outcomes:][award]})


def clauses(kb):
    return kb.size.rules - str(kb).count("is unknown")


def agreement(kb, outcomes=3):
    truth = claims(99, 5000, outcomes=outcomes)
    return (kb.predict(truth.drop("award"))["prediction"].cast(pl.String) == truth["award"]).mean()


@pytest.mark.parametrize("outcomes", [2, 3])
@pytest.mark.parametrize("misfiled", [0, 0.02, 0.05])
def test_the_policy_comes_back(outcomes, misfiled):
    kb = kbshell.learn(claims(outcomes, 4000, misfiled, outcomes), folds=0)
    tested = {name for rule in kb.theory.rules for name in names_tested(rule.premise)}
    assert clauses(kb) <= 6 and not any(name.startswith("idle") for name in tested)
    assert "corrects" not in str(kb) and " rises " not in str(kb) and " falls " not in str(kb)
    assert agreement(kb, outcomes) > 0.997


def test_rows_beyond_the_sample_leave_its_decisions_alone():
    kb = kbshell.learn(claims(0, 12_000, 0.03), folds=0, sample=4000)
    assert clauses(kb) <= 6 and agreement(kb) > 0.997


@pytest.mark.parametrize("limits", [{"max_rules": 2}, {"max_conditions": 2}])
def test_limits_hold_for_a_policy(limits):
    kb = kbshell.learn(claims(1, 2000, 0.02), folds=0, **limits)
    assert kb.size.rules <= limits.get("max_rules", 150)
    assert max(len(names_tested(rule.premise)) for rule in kb.theory.rules) <= limits.get("max_conditions", 4)


def test_a_policy_yields_to_a_monotone_demand():
    table = claims(1, 2000, 0.02, outcomes=2)
    kb = kbshell.learn(table, folds=0, increasing=["income"], toward="partial")
    poor, rich = (
        kb.predict(table.drop("award").with_columns(income=income))["belief_partial"]
        for income in (5000, 40_000)
    )
    assert (rich >= poor - 1e-9).all()


def test_a_steep_curve_is_not_taken_for_a_policy():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 1000))
    kb = kbshell.learn(
        pl.DataFrame({"a": a, "b": b, "y": 9 * a + 5 * b > random.logistic(size=1000)}), folds=0
    )
    assert "a rises" in str(kb) and "b rises" in str(kb)


def loans(seed, rows=2000):
    random = np.random.default_rng(seed)
    score, (guarantor, bankrupt) = (
        10 * random.integers(45, 85, rows),
        random.random((2, rows)) < [[0.25], [0.06]],
    )
    refused = (bankrupt | ((score <= 600) & ~guarantor)) != (random.random(rows) < 0.02)
    cells = {"score": score, "guarantor": guarantor, "bankrupt": bankrupt}
    cells |= {"idle_branch": random.choice(list("abcdefgh"), rows), "idle_age": random.integers(19, 76, rows)}
    return pl.DataFrame(cells | {"decision": np.where(refused, "refuse", "approve")})


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("blanks, class_weights", [(0.1, None), (0, "balanced"), (0, {"refuse": 8})])
def test_blank_cells_and_class_weights_do_not_hide_a_policy(seed, blanks, class_weights):
    is_blank = pl.Series(np.random.default_rng(seed + 50).random(2000) < blanks)
    table = loans(seed).with_columns(pl.when(~is_blank).then("score").alias("score"))
    text = str(kbshell.learn(table, folds=0, class_weights=class_weights))
    assert "if not guarantor and score <= 600 then" in text and "idle" not in text


@pytest.mark.filterwarnings("error:A rule takes an empty")
def test_a_case_that_meets_all_but_an_unanswered_test_is_decided_by_its_like():
    kb, later = kbshell.learn(loans(0), folds=0), loans(1, 5000)
    for base in (kb, kbshell.tune(kb, loans(2))):
        scored = base.predict(later.drop("decision").with_columns(guarantor=None))
        accuracy = (scored["prediction"].cast(pl.String) == later["decision"]).mean()
        assert accuracy > 0.86 and scored["belief"].mean() < accuracy + 0.03
        assert str(base).count("score <= 600 and guarantor is unknown") == 1


def test_no_slope_rides_along_on_a_clause_beside_a_zone_of_discretion():
    for seed in range(4):
        random = np.random.default_rng(seed)
        score, debt, income = random.normal(680, 70, 3000).round(), *random.integers(0, 100, (2, 3000))
        refused = ((debt > 70) & (income < 45)) | ((score < 660) & (random.random(3000) < 0.6))
        table = pl.DataFrame({"score": score, "debt": debt, "income": income})
        kb = kbshell.learn(table.with_columns(refused=refused != (random.random(3000) < 0.02)), folds=0)
        assert "if debt > 70 and income <= 44 then" in str(kb)


def housing(seed, rows, blanks=0.0):
    """Three exclusions overrule four entitlements, which overlap."""
    random = np.random.default_rng(seed)
    income, savings = random.lognormal(7.1, 0.5, rows).round(), random.lognormal(8, 1.3, rows).round(-1)
    children, years = random.poisson(0.9, rows), random.integers(0, 30, rows)
    disabled, owner = random.random(rows) < 0.15, random.random(rows) < 0.13
    full = (income <= 900) | disabled & (income <= 2000)
    partial = (income <= 1450) | (children > 1) & (income <= 2200)
    award = np.select([(savings > 16_000) | owner | (years < 2), full, partial], [2, 0, 1], 2)
    award = (award + (random.random(rows) < 0.02) * random.integers(1, 3, rows)) % 3
    table = pl.DataFrame({"income": income, "owner": owner, "idle_age": random.integers(16, 90, rows)})
    for name, cells in {
        "savings": savings,
        "children": children,
        "years": years,
        "disabled": disabled,
    }.items():
        table = table.with_columns(pl.Series(name, cells).set(pl.Series(random.random(rows) < blanks), None))
    return table.with_columns(award=OUTCOMES[award])


@pytest.mark.parametrize("seed", range(5))
def test_blanks_in_several_columns_do_not_hide_a_policy(seed):
    kb = kbshell.learn(housing(seed, 5000, blanks=0.12), folds=0)
    assert clauses(kb) <= 8 and "idle" not in str(kb)


@pytest.mark.parametrize("seed", [4, 5, 9])
def test_an_exclusion_is_stated_once(seed):
    kb = kbshell.learn(housing(seed, 5000), folds=0)
    tested = [name for rule in kb.theory.rules for name in names_tested(rule.premise)]
    assert [tested.count(name) for name in ("savings", "owner", "years")] == [1, 1, 1]


@pytest.mark.parametrize("seed", [4, 5, 9])
def test_without_one_answer_a_policy_gives_the_likelier_outcome(seed):
    kb = kbshell.learn(housing(seed, 5000, blanks=0.02), folds=0)
    case = {"income": 1800, "owner": False, "years": 20, "savings": 0, "children": 0, "disabled": False}
    assert kb.run(case | {"disabled": True, "savings": None}).decision("award") == "full"  # 9 in 10 are
    assert kb.run(case | {"children": None}).decision("award") == "refused"  # 3 in 4 are
