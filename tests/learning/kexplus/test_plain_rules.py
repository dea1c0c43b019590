"""Learned rules say what the rows hold and no more, in the form that a person would choose."""

import re

import numpy as np
import polars as pl
import pytest

import kbshell
from kbshell.data.table import Nominal, Numeric, Table
from kbshell.learning.core.inputs import inputs_of
from kbshell.learning.core.premises import ColumnTest, Form
from kbshell.learning.core.simplifying import disjoint, segmented, without_take_backs
from kbshell.learning.core.wording import Coding

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def premises(random, score, number, **cells):
    noisy = score + random.logistic(size=len(score))
    kb = kbshell.learn(pl.DataFrame(cells | {"y": noisy if number else noisy > 0}), folds=0)
    return re.findall(r"^if (.*?)\s+then", str(kb), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("number", [False, True])
def test_columns_that_act_alone_give_hardly_a_joint_rule(number):
    found = []
    for random in map(np.random.default_rng, range(6)):
        a, b, c, idle = random.normal(size=(4, 4000)) + random.normal(size=4000) / 2
        job = random.integers(0, 5, 4000)
        score = a + np.tanh(2 * b) - (c > 0.4) + np.array([-1, 0, 0, 0.5, 1])[job]
        found += premises(random, score, number, a=a, b=b, c=c, idle=idle, job=np.array([*"pqrst"])[job])
    assert len(found) >= 30 and sum(" and " in each for each in found) <= 2


@pytest.mark.parametrize("number", [False, True])
def test_a_true_interaction_is_found_beside_plain_effects(number):
    random = np.random.default_rng(0)
    smoker, bmi, age = random.random(4000) < 0.4, random.integers(18, 45, 4000), random.integers(18, 80, 4000)
    score = 2.5 * (smoker & (bmi > 30)) + age / 30 - 2
    found = premises(random, score, number, smoker=smoker, bmi=bmi, age=age)
    assert [each for each in found if " and " in each and "unknown" not in each] == ["bmi > 30 and smoker"]


def test_a_test_that_the_others_imply_does_not_ride_along():
    random = np.random.default_rng(0)
    age, debts = random.integers(18, 90, 5000), random.random(5000) < 0.5
    retired = (age > 65) ^ (random.random(5000) < 0.02)
    found = premises(random, 3 * (retired & debts) - 1, False, age=age, retired=retired, debts=debts)
    assert [each for each in found if " and " in each and "unknown" not in each] == ["debts and retired"]


def test_the_pieces_of_a_curve_stand_together_from_low_to_high():
    random = np.random.default_rng(0)
    age, flag = random.integers(18, 90, 6000), random.random(6000) < 0.5
    found = premises(random, np.interp(age, [18, 50, 90], [0, 3, -6]) + 2 * flag, True, age=age, flag=flag)
    ends = [int(end) for each in found[:-1] for end in re.findall(r"\d+", each)]
    assert found[-1] == "flag" and len(ends) >= 4 and ends == sorted(ends)


def test_a_rule_that_outweighs_all_others_keeps_its_weight_in_print():
    cells = np.random.default_rng(0).random((13, 6000)) < 0.5
    votes = cells[1:].sum(axis=0)
    labels = np.select([cells[0], votes > 7, votes > 4], ["barred", "high", "middle"], "low")
    frame = pl.DataFrame(cells.T).with_columns(y=labels)
    assert kbshell.parse(str(kbshell.learn(frame, folds=0))).evaluate(frame).accuracy == 1


@pytest.mark.parametrize("seed", range(20))
def test_rewritten_rules_give_every_row_the_same_score(seed):
    random = np.random.default_rng(seed)
    rows = Table([Numeric("x", random.uniform(0, 9, 300)), Nominal("job", np.arange(300) % 5, (*"pqrst",))])
    table = Coding.of(inputs_of(rows), rows, np.zeros(300, int)).coded(rows)
    x, job = ([each.name for each in table.columns].index(name) for name in ("x", "job"))
    steps = [ColumnTest(x, Form.RANGE, low) for low in random.choice(8, 3, replace=False) + 1.0]
    slopes = [ColumnTest(x, Form.RISES, *np.sort(random.choice(10, 2, False)) + 0.0) for _ in range(2)]
    lists = [ColumnTest(job, Form.VALUES, mask=mask) for mask in (0b1110, 0b110, 0b10)]
    old = [
        (),
        *dict.fromkeys((each,) for each in steps + slopes + lists),
        tuple(sorted([steps[0], lists[0]])),
    ]
    weights = random.normal(size=(len(old), 1))
    new, changed = segmented(*disjoint(table, *without_take_backs(table, old, weights)), 99)
    assert new != old and changed.T @ table.features(new) == pytest.approx(
        weights.T @ table.features(old), abs=1e-5
    )
    assert table.features([each for each in new if len(each) == 1 and each[0].mask]).sum(axis=0).max() == 1


def test_an_exact_conjunction_for_one_class_is_not_two_lone_rules():
    random = np.random.default_rng(1)
    business, age, risk = random.random(4000) < 0.1, random.integers(19, 76, 4000), random.random(4000)
    grade = np.array(["accept", "refer", "decline"])[np.digitize(random.normal(risk, 0.08), [0.3, 0.7])]
    action = np.where(business & (age < 30), "check", grade)
    kb = kbshell.learn(
        pl.DataFrame({"business": business, "age": age, "risk": risk, "action": action}), folds=0
    )
    assert "if age <= 29 and business" in str(kb)


def test_an_idle_column_stays_out_of_the_joint_rules_for_a_product():
    found = []
    for random in map(np.random.default_rng, range(3)):
        area, idle = random.lognormal(4.2, 0.45, 2000).round(), random.integers(0, 100, 2000)
        district, state = random.integers(0, 4, (2, 2000))
        rent = 14 * area * (0.8 + district / 4) * (0.8 + state / 8) * random.lognormal(0, 0.15, 2000)
        found += premises(random, rent, True, area=area, idle=idle, district=district, state=state)
    joint = [each for each in found if " and " in each]
    assert len(joint) >= 9 and sum("idle" in each for each in joint) <= 1


@pytest.mark.parametrize("effect", [0.2, 0])
def test_many_weak_effects_are_found_together_and_noise_is_not(effect):
    learned = 0
    for random in map(np.random.default_rng, range(10)):
        cells = random.normal(size=(16, 500)).round(2)
        learned += bool(
            premises(random, effect * cells.sum(axis=0), False, **dict(zip("abcdefghijklmnop", cells)))
        )
    assert learned >= 9 if effect else learned <= 1


def test_a_rule_on_a_code_says_that_it_makes_up_for_a_slope():
    random = np.random.default_rng(0)
    score, coded = random.integers(300, 850, 5000), random.random(5000) < 0.1
    good = random.logistic(np.where(coded, 0, (score - 575) / 150)) > 0
    kb = kbshell.learn(pl.DataFrame({"score": np.where(coded, 9999, score), "y": good}), folds=0)
    assert re.search(r"# This also makes up for `score rises from .*\nif score = 9999", str(kb))
