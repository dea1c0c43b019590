"""Rules that add up to a number."""

import numpy as np
import polars as pl
import pytest

import kbshell

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def houses(rows, seed, garden=40_000):
    random = np.random.default_rng(seed)
    area, has_garden = random.integers(30, 200, rows), random.random(rows) < 0.3
    district = random.choice(["centre", "north", "south"], rows)
    truth = 50_000 + 1500 * area + garden * has_garden + 800 * area * (district == "centre")
    price = truth * (1 + random.normal(size=rows) / 15)
    return pl.DataFrame({"area": area, "garden": has_garden, "district": district, "price": price.round()})


def predictions(kb, frame, goal="price"):
    return kb.predict(frame, goal=goal)["prediction"].to_numpy()


@pytest.fixture(scope="module")
def base():
    return kbshell.learn(houses(1500, 0))


def test_slopes_and_steps_are_found_and_survive_printing(base):
    assert base.size.rules <= 6 and "if garden then price += " in str(base) and "area rises from" in str(base)
    found = kbshell.parse(str(base)).evaluate(houses(2000, 1))
    assert found.r2 > 0.95


def test_a_case_with_no_answers_gets_the_mean_though_a_gap_tells():
    hidden = pl.int_range(pl.len()) % 5 == 0
    frame = houses(1500, 0).with_columns(
        pl.when(~hidden).then("garden"), price=pl.col("price") + 90_000 * hidden
    )
    kb = kbshell.learn(frame)
    assert "if garden is unknown then" in str(kb)
    assert kb.run({}).decisions["price"] == pytest.approx(frame["price"].mean(), rel=0.01)
    dearer = frame.with_columns(price=pl.col("price") + 50_000 * pl.col("garden").is_null())
    assert kbshell.tune(kb, dearer).run({}).decisions["price"] == pytest.approx(
        dearer["price"].mean(), rel=0.01
    )


def test_the_interval_holds_nine_in_ten_among_cheap_and_dear(base):
    fresh = houses(4000, 1)
    low, middle, high = (predictions(base, fresh, f"price{end}") for end in ("_low", "", "_high"))
    inside = (low <= fresh["price"].to_numpy()) & (fresh["price"].to_numpy() <= high)
    cheap = middle < np.median(middle)
    assert [inside[cheap].mean(), inside[~cheap].mean()] == pytest.approx([0.9, 0.9], abs=0.035)


def coverages(kb, fresh):
    """With 30% of the cells hidden, without each column, and with no answers."""
    random, names, prices = np.random.default_rng(0), fresh.columns[:-1], fresh["price"]
    scattered = [pl.when(pl.Series(random.random(len(fresh)) > 0.3)).then(name).alias(name) for name in names]
    blanks = [pl.lit(None, fresh[name].dtype).alias(name) for name in names]
    found = (kb.predict(fresh.with_columns(each)) for each in (scattered, *blanks, blanks))
    return [prices.is_between(each["low"], each["high"]).mean() for each in found]


def test_the_interval_holds_nine_in_ten_when_answers_are_missing(base):
    assert coverages(kbshell.parse(str(base)), houses(3000, 1)) == pytest.approx([0.9] * 5, abs=0.03)


@pytest.mark.parametrize("improve", [kbshell.revise, kbshell.tune])
def test_the_interval_widens_for_an_answer_that_has_come_to_matter_more(base, improve):
    new = improve(base, houses(1500, 2, garden=120_000))
    assert coverages(new, houses(3000, 3, garden=120_000)) == pytest.approx([0.9] * 5, abs=0.03)


def test_a_value_never_seen_widens_the_interval_as_a_missing_one_does(base):
    cases = pl.DataFrame({"area": [150] * 3, "garden": [True] * 3, "district": ["moon", None, "north"]})
    unseen, unknown, known = base.predict(cases).select(pl.col("high") - pl.col("low")).to_series()
    assert unseen == unknown > 1.5 * known
    answered = base.run({"area": 150, "garden": True}).decisions
    assert answered["price_high"] - answered["price_low"] == pytest.approx(unknown)


def test_with_nothing_known_the_number_is_the_mean(base):
    assert base.run({}).decisions["price"] == pytest.approx(houses(1500, 0)["price"].mean(), rel=0.01)


def test_wild_targets_and_wild_inputs_do_no_harm():
    frame = houses(1500, 0).with_row_index()
    wild = frame.with_columns(
        price=pl.when(pl.col("index") % 100 == 0).then(pl.col("price") * 1000).otherwise("price"),
        area=pl.when(pl.col("index") == 7).then(10**7).otherwise("area"),
    )
    assert kbshell.learn(wild.drop("index")).evaluate(houses(2000, 1)).r2 > 0.945


def test_a_target_that_is_mostly_zero_keeps_its_mean():
    random = np.random.default_rng(0)
    young = random.random(8000) < 0.3
    claim = (random.random(8000) < np.where(young, 0.08, 0.02)) * random.gamma(4, 500, 8000)
    kb = kbshell.learn(pl.DataFrame({"young": young, "claim": claim}))
    found = [kb.run({"young": each}).decisions["claim"] for each in (True, False)]
    assert found == pytest.approx([claim[young].mean(), claim[~young].mean()], rel=0.1)


@pytest.mark.parametrize("command", ["revise", "tune"])
def test_new_prices_change_the_amounts(cli, base, command):
    base.save("old.kb")
    houses(1000, 2, garden=90_000).write_csv("later.csv")
    result = cli(command, "old.kb", "later.csv", "-o", "new.kb")
    assert "R² " in result.out and "→" in result.out
    new = kbshell.load("new.kb")
    with_garden, without = (new.run({"garden": each}).decisions["price"] for each in (True, False))
    assert with_garden - without == pytest.approx(90_000, rel=0.06)
    assert str(new).count("[support") == str(base).count("[support")


def test_compare_sets_it_beside_the_baselines(cli):
    houses(300, 0).write_csv("houses.csv")
    found = cli("compare", "houses.csv", "--folds", 2, "--json").json["methods"]
    assert found[0]["method"] == "kex+" and {each["method"] for each in found[1:]} == {
        "linear",
        "boosting",
    }
    assert "RMSE" in cli("compare", "houses.csv", "--methods", "linear").out


def test_a_long_tail_counts_toward_the_mean():
    random = np.random.default_rng(0)
    injury = random.random(8000) < 0.2
    frame = pl.DataFrame({"injury": injury, "cost": random.lognormal(7 + injury, 1.3).round()})
    found = predictions(kbshell.learn(frame, folds=0), frame, "cost")
    for rows in (injury, ~injury):
        assert found[rows].mean() == pytest.approx(frame["cost"].to_numpy()[rows].mean(), rel=0.05)


@pytest.mark.parametrize("foretold", [True, False])
def test_great_losses_that_stand_apart_count_only_if_a_column_foretells_them(foretold):
    random = np.random.default_rng(0)
    thatch = random.random(5000) < 0.1
    usual = random.normal(1000 + 300 * thatch, 200)
    burns = random.random(5000) < (0.15 * thatch if foretold else 0.015)
    frame = pl.DataFrame({"thatch": thatch, "cost": (usual + 50_000 * burns).round()})
    found = predictions(kbshell.learn(frame, folds=0), frame, "cost")[thatch].mean()
    assert found == pytest.approx((usual + 50_000 * burns * foretold)[thatch].mean(), rel=0.05)


def test_the_interval_of_a_cost_that_is_mostly_zero_begins_at_zero():
    random = np.random.default_rng(0)
    risk = random.random(10_000).round(2)
    cost = (random.random(10_000) < 0.02 + 0.3 * risk**3) * random.gamma(2, 500, 10_000).round()
    frame = pl.DataFrame({"risk": risk, "cost": cost})
    assert (predictions(kbshell.learn(frame, folds=0), frame, "cost_low") == 0).all()


def charges(seed, extra=20_000):
    random = np.random.default_rng(seed)
    smoker, bmi = random.random(5000) < 0.2, random.normal(30, 6, 5000).round(1)
    truth = 9000 + smoker * (12_000 + extra * (bmi > 30))
    return pl.DataFrame({"smoker": smoker, "bmi": bmi, "charges": random.normal(truth, 2000).round()})


def test_a_joint_effect_is_one_rule_and_not_several_that_undo_each_other():
    text = str(kbshell.learn(charges(0), folds=0))
    assert "if bmi > 30 and smoker then charges += 20" in text and "+= -" not in text


def test_a_joint_rule_that_is_partly_known_adds_its_average_even_after_revision():
    kb, dearer = kbshell.learn(charges(0), folds=0), charges(1, extra=30_000)
    for base, frame in ((kb, charges(2)), (kbshell.revise(kb, dearer), dearer)):
        smokers = frame.filter("smoker")
        found = predictions(base, smokers.with_columns(bmi=None), "charges")
        assert found.mean() == pytest.approx(smokers["charges"].mean(), rel=0.04)
        assert str(base).count("if smoker and bmi is unknown") == 1


def test_weighted_means_of_cells_are_not_scored_on_themselves():
    random = np.random.default_rng(0)
    cells = pl.DataFrame({"band": [*"abcd"] * 6, "area": [*"pqrstu"] * 2 + [*"qrstup"] * 2})
    cells = cells.with_columns(n=random.integers(50, 500, 24), cost=random.normal(1000, 100, 24).round(1))
    assert kbshell.learn_and_score(cells, weights="n").score.r2 < 0.3


def test_a_step_is_put_in_a_wide_gap_between_the_numbers():
    random = np.random.default_rng(0)
    is_full = random.random(6000) < 0.03
    swap = np.where(is_full, random.integers(1, 40, 6000), random.integers(900_000, 2_000_000, 6000))
    frame = pl.DataFrame({"swap": swap, "speed": random.normal(90 - 90 * is_full, 2)})
    found = predictions(kbshell.learn(frame, folds=0), frame, "speed")
    assert np.abs(found - (90 - 90 * is_full)).max() < 2


def test_typing_errors_among_mostly_zeros_do_no_harm_and_are_pointed_out():
    random = np.random.default_rng(0)
    age, large = random.uniform(0, 15, 4000), random.random(4000) < 0.3
    mean = 300 + 60 * age + 900 * large
    cost = (mean * (random.random(4000) < 0.4) / 0.4 * random.gamma(3, 1 / 3, 4000)).round()
    cost[np.flatnonzero(cost > 2000)[:4]] *= 100
    table = pl.DataFrame({"age": age, "large": large, "cost": cost})
    with pytest.warns(UserWarning, match=f"`cost` has 4 values far from .* such as {cost.max():.0f}"):
        kb = kbshell.learn(table, folds=0)
    predicted = kb.predict(table.drop("cost"))["prediction"].to_numpy()
    assert np.sqrt(np.mean((predicted - mean) ** 2)) < mean.std() / 4


def test_the_ends_of_an_interval_never_cross():
    random = np.random.default_rng(0)
    shut, wet, small = random.random((3, 3000)) < 0.2
    units = random.poisson(80 * (1 - 0.98 * shut) * (1 - 0.7 * wet) * (1 - 0.7 * small))
    table = pl.DataFrame({"shut": shut, "wet": wet, "small": small, "units": units})
    scored = kbshell.learn(table, folds=0, max_conditions=1).predict(table.drop("units"))
    assert scored["prediction"].min() < 0
    assert (scored["low"] <= scored["high"]).all()


def test_the_interval_holds_nine_in_ten_of_the_weighted_rows():
    random = np.random.default_rng(0)
    size, is_erratic = random.uniform(0, 100, 4000), random.random(4000) < 0.2
    price, weights = size + random.normal(size=4000) * (2 + 8 * is_erratic), 1 + 19 * is_erratic
    table = pl.DataFrame({"size": size, "n": weights, "price": price})
    scored = kbshell.learn(table, weights="n", folds=0).predict(table.select("size"))
    inside = (scored["low"].to_numpy() <= price) & (price <= scored["high"].to_numpy())
    assert np.average(inside, weights=weights) == pytest.approx(0.9, abs=0.025)
