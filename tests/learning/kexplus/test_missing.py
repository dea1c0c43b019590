"""Learned, revised and streamed bases are right when answers are missing."""

import numpy as np
import polars as pl
import pytest

import kbshell

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FRESH = 20_000  # rows, which measure an excess of belief to about 0.003


def patients(rows, seed, shift=0.0):
    """Sharp enough that a base which took unknown for false would be badly wrong."""
    random = np.random.default_rng(seed)
    age, level, kind = (
        random.uniform(20, 80, rows),
        random.normal(size=rows),
        random.choice(list("abcd"), rows),
    )
    smoker = random.random(rows) < 0.3
    log_odds = (
        (age - 50) / 8 + (3 + shift) * level + 5 * (smoker & (kind == "a")) + 2 * shift * (kind == "b") - 4
    )
    ill = random.random(rows) < 1 / (1 + np.exp(-log_odds))
    cells = {"age": age.round(), "level": level.round(2), "kind": kind, "smoker": 1 * smoker}
    return pl.DataFrame(cells | {"state": np.where(ill, "ill", "well")})


def hidden(frame, **masks):
    return frame.with_columns(
        pl.when(~pl.Series(mask)).then(name).alias(name) for name, mask in masks.items()
    )


def check_calibration(kb, learned_from, fresh, too_sure=0.03):
    share = (learned_from["state"] == "ill").mean()
    blank = kb.predict(hidden(fresh[:1], **dict.fromkeys(fresh.columns[:-1], (True,))))["belief_ill"][0]
    assert (kb.run({}).belief("state", "ill"), blank) == pytest.approx((share, share), abs=0.02)
    ill, random, names = (fresh["state"] == "ill").to_numpy(), np.random.default_rng(0), fresh.columns[:-1]
    patterns = [{name: random.random(len(fresh)) < 0.3 for name in names}]
    for masks in patterns + [{name: np.ones(len(fresh), bool)} for name in names]:
        belief = kb.predict(hidden(fresh, **masks))["belief_ill"].to_numpy()
        assert np.maximum(belief, 1 - belief).mean() - ((belief > 0.5) == ill).mean() < too_sure, [*masks]
        loss, baseline = (-np.log(np.where(ill, each, 1 - each) + 1e-9).mean() for each in (belief, share))
        assert loss < baseline + 0.005, [*masks]


@pytest.fixture(scope="module")
def base():
    return kbshell.learn(patients(2500, 0))


def test_a_learned_base(base):
    check_calibration(base, patients(2500, 0), patients(FRESH, 1))


@pytest.mark.parametrize("method", ["kex", "id3", "bayes", "cn2"])
def test_other_methods_that_save_rules(method):
    train = patients(2500, 0)
    check_calibration(kbshell.learn(train, method=method, folds=0), train, patients(FRESH, 1))


def test_rules_evolved_from_a_table():
    train = patients(2500, 0)
    check_calibration(kbshell.evolve(train, trials=10_000).kb, train, patients(FRESH, 1))


@pytest.mark.parametrize("improve", [kbshell.revise, kbshell.tune])
def test_after_new_data(base, improve):
    later = patients(1500, 2, shift=1.5)
    new = improve(base, later)
    assert new.theory != base.theory and "Accuracy" in str(base) and "Accuracy" not in str(new)
    check_calibration(new, later, patients(FRESH, 3, shift=1.5))


EXPERT = """
goal state: one of ill, well.
always state = well (0.9).
if level > 0 then state = ill (0.8). if level > 1 then state = ill (0.9). if age > 55 then state = ill (0.8).
if smoker and kind = a then state = ill (0.9).
"""


def test_tuning_makes_an_experts_flat_base_allow_for_missing_answers():
    rows = patients(1500, 0)
    check_calibration(kbshell.tune(kbshell.parse(EXPERT), rows), rows, patients(FRESH, 1))


def test_so_it_does_for_a_yes_no_goal():
    text = (
        EXPERT.replace("state: one of ill, well", "ill")
        .replace("state = ill", "ill")
        .replace("state = well", "not ill")
    )
    rows, fresh = (
        each.with_columns(ill=pl.col("state") == "ill") for each in (patients(1500, 0), patients(FRESH, 1))
    )
    tuned = kbshell.tune(kbshell.parse(text), rows.drop("state"))
    assert tuned.run({}).belief("ill") == pytest.approx(rows["ill"].mean(), abs=0.01)
    for cases in (fresh, hidden(fresh, level=np.ones(len(fresh), bool))):
        assert tuned.predict(cases)["belief_true"].mean() == pytest.approx(fresh["ill"].mean(), abs=0.03)


def test_revision_keeps_an_experts_wording_but_not_that_of_a_learned_base_without_doubts():
    rows = patients(1500, 0)
    assert "doubt" not in str(kbshell.revise(kbshell.parse(EXPERT), rows))
    learned = kbshell.parse(EXPERT.replace("(0.8).", "(0.8) [support 700]."))
    check_calibration(kbshell.revise(learned, rows), rows, patients(FRESH, 1))


LOGICAL = """
goal state: one of ill, well.
if level > 1 then state = ill. if level > 0 and age > 55 then state = ill.
if smoker and kind = a then state = ill. otherwise state = well.
"""
LAYERED = """
goal state: one of ill, well.
if level > 0 then raised (0.8). if level > 1 then raised (0.9). if smoker and kind = a then exposed (0.9).
always state = well (0.9).
if raised then state = ill (0.95). if exposed then state = ill (0.9). if age > 55 then state = ill (0.8).
"""


def test_rules_that_revise_has_softened_allow_for_missing_answers():
    rows = patients(1500, 0)
    check_calibration(kbshell.revise(kbshell.parse(LOGICAL), rows), rows, patients(FRESH, 1))


@pytest.mark.parametrize(("text", "grow"), [(LOGICAL, False), (LAYERED, True)], ids=["softened", "grown"])
def test_so_does_a_tuned_base_of_several_levels(text, grow):
    """It has no doubts, so it stays somewhat too sure. With no rules for gaps, it would be so by over 0.1."""
    rows = patients(1500, 0)
    check_calibration(
        kbshell.tune(kbshell.parse(text), rows, grow=grow), rows, patients(FRESH, 1), too_sure=0.06
    )


@pytest.mark.parametrize("improve", [kbshell.revise, kbshell.tune])
def test_the_rules_for_missing_answers_are_renewed_and_change_no_complete_case(improve):
    later, fresh = patients(1500, 2, shift=2), patients(500, 3)
    text = str(improve(kbshell.parse(str(kbshell.tune(kbshell.parse(LOGICAL), patients(1500, 0)))), later))
    before, ours = text.split("# The next rules allow for missing answers")
    assert "level is unknown" in ours and "is unknown" not in before
    assert kbshell.parse(text).run({}).belief("state", "ill") == pytest.approx(
        (later["state"] == "ill").mean(), abs=0.02
    )
    without, whole = (kbshell.parse(each).predict(fresh)["belief_ill"] for each in (before, text))
    assert whole.to_list() == pytest.approx(without.to_list())


def test_no_doubt_is_out_of_proportion_to_its_rule(base):
    doubts = {rule: rule.notes.doubt for rule in base.theory.rules if rule.notes.doubt}
    ratios = {rule: np.divide(*rule.conclusions[0].factors) for rule in doubts}
    assert doubts and all(doubts[rule] <= 2.1 + np.log(ratios[rule]) ** 2 / 3.8 for rule in doubts)


def test_the_rules_of_a_stream():
    rows = patients(2500, 0)
    check_calibration(kbshell.stream(rows).kb, rows[-2000:], patients(FRESH, 1))


def test_a_value_never_seen_counts_as_unknown(base):
    case = pl.DataFrame({"age": [60] * 3, "level": [0.5] * 3, "smoker": [1] * 3, "kind": ["z", None, "b"]})
    unseen, unknown, other = base.predict(case)["belief_ill"]
    assert unseen == unknown != other


def test_a_gap_that_tells_is_learned_and_yet_a_blank_case_gets_the_shares():
    random = np.random.default_rng(0)
    income, age, withheld = random.normal(size=3000), random.normal(size=3000), random.random(3000) < 0.2
    bad = random.random(3000) < np.where(withheld, 0.8, 1 / (1 + np.exp(2.5 + income + age)))
    frame = pl.DataFrame({"income": income, "age": age, "loan": np.where(bad, "bad", "good")})
    kb = kbshell.learn(hidden(frame, income=withheld))
    cases = pl.DataFrame({"income": [None, 0.0, None], "age": [0.0, 0.0, None]})
    assert kb.predict(cases)["belief_bad"].to_list() == pytest.approx([0.8, 0.08, bad.mean()], abs=0.06)


def test_a_gap_that_tells_a_little_does_not_spoil_a_table_whose_column_is_blank():
    def loans(rows, seed):
        random = np.random.default_rng(seed)
        income, use, withheld = random.normal(size=rows), random.random(rows), random.random(rows) < 0.1
        ill = random.random(rows) < 1 / (1 + np.exp(3.4 - 2 * use - 1.2 * withheld))
        frame = pl.DataFrame({"income": income, "use": use, "state": np.where(ill, "ill", "well")})
        return hidden(frame, income=withheld)

    train, fresh = loans(6000, 0), loans(20_000, 1)
    kb = kbshell.learn(train, folds=0)
    assert kb.run({"income": None, "use": 0.5}).belief("state", "ill") > 1.3 * kb.run(
        {"income": 0, "use": 0.5}
    ).belief("state", "ill")
    belief = kb.predict(hidden(fresh, income=np.ones(len(fresh), bool)))["belief_ill"].to_numpy()
    ill = (fresh["state"] == "ill").to_numpy()
    loss, baseline = (-np.log(np.where(ill, each, 1 - each)).mean() for each in (belief, ill.mean()))
    assert loss < baseline


def mortgages(rows, seed, effect, witness=None):
    """The `ratio` is missing where an application was left unfinished, which makes a denial likelier."""
    random = np.random.default_rng(seed)
    (income, ratio, value, rate), unfinished = (
        random.normal(size=(4, rows)).round(2),
        random.random(rows) < 0.12,
    )
    denied = random.random(rows) < 1 / (
        1 + np.exp(2.3 + 0.8 * income - 0.9 * ratio - value - effect * unfinished)
    )
    papers = np.where(unfinished | (random.random(rows) < 0.03), "none", random.choice(["all", "some"], rows))
    cells = {"income": income, "ratio": ratio, "value": value, "rate": rate}
    cells |= {"papers": papers} if witness == "papers" else {}
    frame = pl.DataFrame(cells | {"state": np.where(denied, "ill", "well")})
    return hidden(frame, ratio=unfinished, rate=unfinished & (witness == "rate"))


def risks(kb, cases):
    """The mean belief where the ratio is missing, and where it is not."""
    beliefs, gaps = kb.predict(cases)["belief_ill"], cases["ratio"].is_null()
    return beliefs.filter(gaps).mean(), beliefs.filter(~gaps).mean()


@pytest.mark.parametrize("witness", ["rate", "papers"])
def test_another_column_tells_a_real_gap_from_a_blank_column(witness):
    train, fresh = mortgages(3000, 0, 4, witness), mortgages(FRESH, 1, 4, witness)
    kb = kbshell.learn(train, folds=0)
    check_calibration(kb, train, fresh)
    assert risks(kb, fresh) == pytest.approx((0.72, 0.16), abs=0.1)


def test_a_weakened_gap_rule_says_so_and_stays_harmless_after_tuning():
    train, later, fresh = (mortgages(3000, seed, 1.7) for seed in range(3))
    kb = kbshell.learn(train, folds=0)
    for base, rows in ((kb, train), (kbshell.tune(kb, later), later)):
        check_calibration(base, rows, fresh)
        assert str(base).count("weaker than its rows show") == 1 and np.divide(*risks(base, fresh)) > 1.4


def test_a_gap_that_says_too_much_to_weaken_is_pointed_out():
    assert "nobody asked" in str(kbshell.learn(mortgages(3000, 0, 4), folds=0))
