"""A crisp policy stays crisp, and keeps the order of its clauses, when it is revised."""

import numpy as np
import polars as pl
import pytest

import kbshell
from kbshell.language import format_condition
from tests.learning.kexplus.test_policies import housing

pytestmark = pytest.mark.filterwarnings("ignore")


def recorded(truth, errors, random):
    classes = np.unique(truth)
    slips = (random.random(len(truth)) < errors) * random.integers(1, len(classes), len(truth))
    return classes[(np.searchsorted(classes, truth) + slips) % len(classes)]


def loans(rows, seed, errors=0.02, limit=600, large=np.inf):
    random = np.random.default_rng(seed)
    score, amount = random.normal(680, 70, rows).round(), random.integers(1, 40, rows)
    bankrupt, backed, founder = (random.random(rows) < share for share in (0.06, 0.25, 0.2))
    refused = bankrupt | (score < limit) & ~backed | founder & (amount > large)
    decision = recorded(np.where(refused, "refuse", "approve"), errors, random)
    columns = {"score": score, "amount": amount, "bankrupt": bankrupt, "backed": backed, "founder": founder}
    return pl.DataFrame(columns | {"decision": decision})


def triage(rows, seed, errors=0.03, shock=False, repealed=False):
    random = np.random.default_rng(seed)
    shares = {"unconscious": 0.02, "blue_lips": 0.1, "chest": 0.1, "pain": 0.3, "pale": 0.1}
    signs = {name: random.random(rows) < share for name, share in shares.items()}
    urgent = signs["blue_lips"] | signs["chest"] & (not repealed) | signs["pale"] & shock
    truth = np.select([signs["unconscious"], urgent, signs["pain"]], ["red", "orange", "yellow"], "green")
    return pl.DataFrame(signs | {"decision": recorded(truth, errors, random)})


def right(base, rows):
    return np.asarray(base.predict(rows.drop("decision"))["prediction"]) == rows["decision"].to_numpy()


@pytest.mark.parametrize("change", [{"limit": 640}, {"large": 20}])
def test_a_revised_policy_is_as_sure_as_it_is_right(change):
    revised = kbshell.revise(kbshell.learn(loans(3000, 0)), loans(2500, 1, **change))
    later = loans(6000, 2, **change)
    beliefs = np.asarray(revised.predict(later.drop("decision"))["belief"])
    assert beliefs.mean() == pytest.approx(0.98, abs=0.015)
    assert revised.evaluate(later).log_loss < 0.12  # 2% of errors alone cost 0.098


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("rows", "errors", "shock"), [(600, 0.03, True), (2500, 0.03, True), (2500, 0.1, False)]
)
def test_right_decisions_stay_right_where_clauses_overlap(rows, errors, shock, seed):
    base, truth = kbshell.learn(triage(3000, seed, 0.01)), triage(20_000, 9, 0, shock)
    revision = kbshell.revise_and_review(base, triage(rows, 10 + seed, errors, shock))
    was, now = right(base, truth), right(revision.base, truth)
    assert revision.changes and now[was].all() and now.mean() > 0.995


def test_a_clause_that_is_repealed_decides_no_more():
    revised = kbshell.revise(kbshell.learn(triage(3000, 0)), triage(1500, 1, repealed=True))
    assert right(revised, triage(20_000, 9, 0, repealed=True)).all()


def premises(base):
    """Without those that are derived from the others for missing answers."""
    texts = (format_condition(rule.premise) for rule in base.theory.rules)
    return {text for text in texts if "is unknown" not in text}


@pytest.mark.parametrize("seed", range(3))
def test_a_policy_that_still_holds_is_left_alone(seed):
    base = kbshell.learn(housing(seed, 5000, blanks=0.02), folds=0)
    assert not kbshell.revise_and_review(base, housing(10 + seed, 3000, blanks=0.02)).changes


@pytest.mark.parametrize("seed", range(3))
def test_a_moved_threshold_is_the_only_change_to_a_policy(seed):
    base, later = (
        kbshell.learn(housing(seed, 5000, blanks=0.02), folds=0),
        housing(10 + seed, 3000, blanks=0.02),
    )
    revised = kbshell.revise(base, later.with_columns(pl.col("years") + 3))
    assert (
        premises(revised)
        == {each.replace("years <= 1", "years <= 4") for each in premises(base)}
        != premises(base)
    )


@pytest.mark.parametrize("marks", ["", "increasing amount toward decision = refuse."])
def test_a_new_clause_is_the_only_change_to_a_policy(marks):
    base = kbshell.learn(loans(3000, 0), folds=0)
    marked = kbshell.parse(f"{base}\n{marks and 'ask amount: integer.'}\n{marks}")
    revised = kbshell.revise(marked, loans(2500, 1, large=20))
    assert premises(revised) == premises(base) | {"amount > 20 and founder"}


def test_a_fixed_clause_keeps_its_threshold():
    text = str(kbshell.learn(loans(3000, 0), folds=0))
    base = kbshell.parse(text.replace("[support", "[fixed, support"))
    assert premises(base) <= premises(kbshell.revise(base, loans(2500, 1, limit=640)))


def test_a_gap_that_has_come_to_decide_is_not_overlooked():
    later, is_blank = loans(2500, 1), pl.int_range(pl.len()) % 10 == 0
    later = later.with_columns(
        amount=pl.when(~is_blank).then("amount"),
        decision=pl.when(is_blank).then(pl.lit("refuse")).otherwise("decision"),
    )
    assert right(kbshell.revise(kbshell.learn(loans(3000, 0)), later), later).mean() > 0.97


def referrals(rows, seed, most=120, oldest=np.inf, urgent=("chest",), complaints=("chest", "head", "limb")):
    """The pulse decides by lying outside a range."""
    random = np.random.default_rng(seed)
    pulse, age = random.normal(85, 22, rows).round(), random.integers(1, 95, rows)
    complaint, waited = random.choice(complaints, rows), random.random(rows) < 0.5
    tests = [(pulse < 50) | (pulse > most), np.isin(complaint, urgent) | (age > oldest), waited]
    decision = recorded(np.select(tests, ["emergency", "urgent", "routine"], "home"), 0.01, random)
    return pl.DataFrame(
        {"pulse": pulse, "age": age, "complaint": complaint, "waited": waited, "decision": decision}
    )


REFERRALS = """
    ask pulse: integer. ask complaint: one of chest, head, limb [open]. ask waited.
    goal decision: one of emergency, home, routine, urgent.
    if pulse in 50..120 then not decision = emergency (ls 9, ln 0.000001) [support 900].
    if complaint = chest then decision = urgent (ls 900, ln 0.02) [support 300].
    if waited then decision = routine (ls 30, ln 0.03), not decision = home (ls 3, ln 0.05) [support 500].
"""


@pytest.mark.parametrize(
    ("change", "gone", "new"),
    [({"most": 110}, {"pulse in 50..120"}, {"pulse in 50..110"}), ({"oldest": 79}, set(), {"age > 79"})],
)
def test_a_rule_that_decides_by_failing_is_a_clause_too(change, gone, new):
    base = kbshell.parse(REFERRALS)
    revised = kbshell.revise(base, referrals(12_000, 0, **change))
    assert premises(revised) == premises(base) - gone | new
    later = referrals(5000, 1, **change)
    assert right(revised, later).mean() > 0.985


def test_a_new_category_is_named_and_not_taken_for_a_gap():
    later = referrals(2000, 0, urgent=("chest", "eye"), complaints=("chest", "head", "limb", "eye"))
    revised = kbshell.revise(kbshell.parse(REFERRALS), later)
    assert premises(revised) == {"pulse in 50..120", "complaint in {chest, eye}", "waited"}
    assert revised.run({"pulse": 80, "complaint": "eye", "waited": False}).decision("decision") == "urgent"


def test_rules_that_must_stay_are_named_where_the_data_speak_against_them():
    with pytest.warns(UserWarning, match="dispute the hard rule `if age > 90"):
        kbshell.revise(kbshell.parse(REFERRALS + "if age > 90 then decision = home."), referrals(2000, 0))
    fixed = kbshell.parse(REFERRALS.replace("[support 900]", "[fixed]"))
    with pytest.warns(UserWarning, match="the fixed rule `if pulse in 50..120"):
        kbshell.revise(fixed, referrals(2000, 0, most=110))


@pytest.mark.parametrize("urgent", [("chest", "head"), ("head",), ("chest", "head", "limb")])
@pytest.mark.parametrize("absent", [("ear", "eye"), ("ear", "eye", "hip", "jaw", "toe")])
def test_categories_that_the_new_rows_lack_keep_their_decisions(urgent, absent):
    text = REFERRALS.replace("limb [open]", f"limb, back, {', '.join(absent)} [open]")
    base = kbshell.parse(text.replace("complaint = chest", "complaint in {chest, eye}"))
    present = ("chest", "head", "limb", "back")
    revised = kbshell.revise(base, referrals(2000, 0, urgent=urgent, complaints=present))
    cases = ({"pulse": 80, "waited": False, "complaint": each} for each in (*present, *absent))
    found = {case["complaint"] for case in cases if revised.run(case).decision("decision") == "urgent"}
    assert found == {*urgent, "eye"}
