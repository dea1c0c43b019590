"""`revise` by kex+: it mends what is wrong, and nothing else."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import kbshell
from kbshell.data.options import AS_FOUND
from kbshell.learning.preparing import Roles
from kbshell.learning.revision.drafts import Draft, RevisionTask
from kbshell.learning.revision.editing import added
from kbshell.learning.revision.operations import revise_and_review, tune_and_review
from kbshell.learning.revision.outcomes import read_outcomes
from kbshell.learning.revision.revising import _simplified
from kbshell.progress import Monitor
from tests.learning.revision.worlds import ADVISER, clients, drawn, swapped

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

WRONG_WEIGHT = "bad then loan = refuse (0.9)", "bad then loan = refuse (0.55)"
MISSING_RULE = "if account = low and moved then loan = refuse (0.85).\n", ""
SPURIOUS_RULE = "\ntest", "if owner and age > 50 then loan = refuse (0.85).\n\ntest"
MOVED_THRESHOLD = "income > 60", "income > 35"


@pytest.fixture(scope="module")
def data():
    return drawn(ADVISER, 3000)


def revised(text, data, **choices):
    return revise_and_review(kbshell.parse(text), data, **choices)


def test_four_kinds_of_damage_are_mended(data):
    damaged = swapped(ADVISER, WRONG_WEIGHT, MISSING_RULE, SPURIOUS_RULE, MOVED_THRESHOLD)
    later = drawn(ADVISER, 5000, seed=1)
    revision = revised(damaged, data, validate=later)
    best = kbshell.parse(ADVISER).evaluate(later).log_loss
    assert revision.after.log_loss - best < 0.1 * (revision.before.log_loss - best)
    assert revision.after.log_loss == pytest.approx(
        kbshell.parse(str(revision.base)).evaluate(later).log_loss
    )
    assert revision.changes.summary() == "1 added, 1 removed, 1 reweighted, 1 changed"
    lost = [line for line in ADVISER.splitlines() if line not in str(revision.base).splitlines()]
    assert all("history = bad" in line or "and moved" in line for line in lost)


@pytest.mark.parametrize("seed", range(3))
def test_a_sound_base_is_left_as_it_is(seed):
    revision = revised(ADVISER, drawn(ADVISER, 3000, seed))
    assert not revision.changes
    assert str(revision.base) == ADVISER


def test_the_evidence_can_be_checked_by_counting(data):
    revision = revised(swapped(ADVISER, WRONG_WEIGHT), data)
    (evidence,), bad = revision.evidence, data.filter(history="bad")
    assert (evidence.rows, evidence.outcome) == (len(bad), "loan = refuse")
    assert evidence.observed == pytest.approx((bad["loan"] == "refuse").mean())
    assert evidence.after == pytest.approx(revision.base.predict(bad)["belief_refuse"].mean())
    assert "held-out" in revision.basis


def test_a_fixed_rule_is_never_touched(data):
    rule = "if history = bad then loan = refuse (0.55) [fixed]."
    text = swapped(ADVISER, ("if history = bad then loan = refuse (0.9).", rule))
    assert rule in str(revised(text, data, validate=data).base)


def test_a_fixed_logical_rule_is_not_silenced_by_a_contradiction_and_the_dispute_is_reported(data):
    text = "goal loan: one of grant, refuse.\nif history = bad then loan = refuse [fixed].\n"
    with pytest.warns(UserWarning) as notes:
        base = revised(text + "otherwise loan = grant.\n", data[:600]).base
    assert set(base.predict(data.filter(history="bad"))["prediction"]) == {"refuse"}
    bad = data[:600].filter(history="bad")
    found = f"loan = refuse in {(bad['loan'] == 'refuse').mean():.0%} of its {len(bad)} rows, not 100%."
    assert any(str(note.message).endswith(found) for note in notes)


RULES = "if income > 60 and owner then safe.\nif account = high then safe.\n"


def test_a_contradicted_logical_rule_is_softened_and_its_name_stays_false_by_default():
    truth = RULES.replace("high then safe.", "high then safe (0.9999).\nalways safe (0.0003).")
    base = revised(RULES, drawn(truth, 1000)).base
    assert "if income > 60 and owner then safe.\n" in str(base)
    assert base.run({"account": "high", "owner": False}).belief("safe") == pytest.approx(0.75, abs=0.06)
    assert base.run({"account": "low", "owner": False}).belief("safe") < 0.01
    assert "always safe" in str(base)


@pytest.mark.parametrize(
    "damage",
    [
        (" and owner", ""),
        ("income > 60", "income > 45"),
        ("if account = high then safe.\n", ""),
        ("= high", "= high and moved"),
    ],
    ids=["too general", "moved threshold", "missing rule", "too special"],
)
def test_logical_rules_stay_logical_where_the_data_are_clean(damage):
    base = revised(swapped(RULES, damage), drawn(RULES, 600)).base
    assert "(0." not in str(base)
    assert base.evaluate(drawn(RULES, 600, seed=5)).accuracy == 1


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("income > 45", "income > 60"),
        ("account = low", "account in {low, medium}"),
        ("owner or moved", "owner"),
        ("owner and moved and age < 40", "at least 2 of (owner, moved, age < 40)"),
        ("at least 1 of (owner, moved, age < 40)", "at least 2 of (owner, moved, age < 40)"),
    ],
)
def test_a_premise_is_mended_in_place_and_shown_as_one_change(wrong, right):
    data = drawn(f"if {right} then ok.", 600).select("income", "account", "owner", "moved", "age", "ok")
    revision = revised(f"if {wrong} then ok.\n", data, validate=data)
    assert str(revision.base).startswith(f"if {right} then ok.\n\nlearned ")
    assert revision.changes.summary() == "1 changed"


def test_a_theory_that_is_too_strict_throughout_is_softened_whole():
    marks = np.random.default_rng(0).random((300, 12)) < 0.5
    data = pl.DataFrame(marks, [f"m{n}" for n in range(12)]).with_columns(ok=marks.sum(axis=1) > 6)
    groups = (" and ".join(data.columns[first : first + 4]) for first in (0, 4, 8))
    text = "if a and b and c then ok.\n" + "".join(f"if {g} then {n}.\n" for g, n in zip(groups, "abc"))
    with pytest.warns(UserWarning, match="softening every logical rule"):
        revision = revised(text, data[:100], validate=data[100:])
    assert revision.before.accuracy < 0.7 < 0.85 < revision.after.accuracy


@pytest.mark.parametrize("goal", ["", "goal risk: one of high, low.\n"])
def test_otherwise_survives_noise(goal):
    text = f"{goal}if history = bad then risk = high.\notherwise risk = low.\n"
    base = revised(text, drawn(text, 600, noise=0.2).select("history", "risk")).base
    decisions = base.predict(pl.DataFrame({"history": ["bad", "clean"]}))["prediction"]
    assert decisions.to_list() == ["high", "low"]
    assert base.evaluate(drawn(text, 2000, seed=3, noise=0.2)).log_loss < 0.36


def test_dates_and_the_ends_of_a_range_move():
    days = [date(2020, 1, 1) + timedelta(day) for day in range(300)]
    frame = clients(300).with_columns(day=pl.Series(days))
    truth = frame.with_columns(ok=(pl.col("day") >= date(2020, 3, 1)) & pl.col("age").is_between(25, 50))
    base = revised("if day >= 2020-05-01 and age in 25..60 then ok.\n", truth).base
    assert base.evaluate(truth).accuracy == 1
    assert base.size == (1, 2) and len(base.theory.rules) == 1 and "age in 25..50" in str(base)


def test_a_new_column_is_reported_and_gets_its_question(data):
    text = swapped(ADVISER, MISSING_RULE, ("ask moved.\n", ""))
    with pytest.warns(UserWarning, match="does not know 1 column: `moved`"):
        base = kbshell.revise(kbshell.parse(text), data)
    assert "ask owner.\nask moved" in str(base)


def test_rows_without_a_known_class_are_skipped_and_counted(data):
    labels = pl.Series("loan", [None] * 7 + ["defer"] * 3 + data["loan"].to_list()[10:])
    with pytest.warns(UserWarning) as notes:
        revision = revised(ADVISER, data.with_columns(labels))
    assert (revision.rows, revision.skipped) == (2990, 10)
    messages = [str(note.message) for note in notes]
    assert "Skipped 7 rows with no `loan`." in messages
    assert "Skipped 3 rows of a class that the base does not know: `defer`." in messages


def test_each_conclusion_of_a_rule_and_each_amount_has_its_evidence(data):
    rule = "if history = bad then loan = refuse (0.4), loan = grant (0.6)."
    revision = tune_and_review(kbshell.parse("goal loan: one of grant, refuse, wait.\n" + rule), data[:600])
    assert [each.rows for each in revision.evidence if each] == [(data[:600]["history"] == "bad").sum()] * 2
    fees = data[:600].select("owner", fee=pl.col("age") + 200 * (pl.col("owner") == "yes"))
    revision = revised("always fee += 44. if owner then fee += 100.", fees)
    owners = fees.filter(owner="yes")["fee"]
    line = f"fee averages {owners.mean():.0f} in {len(owners)} rows; predicted 144 before"
    assert any(str(each).startswith(line) for each in revision.evidence), revision.evidence


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("if owner then loan = income * 2.", "yes/no or `one of`"),
        ("goal loan: one of grant, refuse.", "No rule concludes `loan`"),
        ("ask owner.", "no goal"),
    ],
)
def test_what_data_cannot_revise_is_refused(text, cause, data):
    with pytest.raises(kbshell.KbshellError, match=cause):
        revised(text, data)


def test_the_command_shows_the_diff_the_scores_and_broken_tests(cli, tmp_path, data):
    text = swapped(ADVISER, ("bad then loan = refuse (0.9)", "bad then loan = refuse (0.2)"))
    (tmp_path / "old.kb").write_text(text + 'test "leniency": given history = bad expect loan = grant.\n')
    data.write_csv(tmp_path / "cases.csv")
    result = cli("revise", "old.kb", "cases.csv", "-o", "new.kb")
    assert result.status == 0
    assert "~ if history = bad then loan = refuse (0.2) → (0.9" in result.out
    assert "believed" in result.out and "held-out rows" in result.out
    assert 'The test "leniency" now fails' in result.out and "a bad history" not in result.out
    assert "nothing was changed" in cli("revise", "new.kb", "cases.csv").err
    hurried = cli("revise", "old.kb", "cases.csv", "--time-limit", "1e-9").err
    assert "stopped early" in hurried and "do not improve" not in hurried
    assert "is an input" in cli("revise", "old.kb", "cases.csv", "-o", "old.kb").err
    report = cli("revise", "old.kb", "-", "--json", stdin=data.write_csv()).json
    assert report["changed"] and report["changes"][0]["evidence"]["rows"] > 900
    assert report["training"]["log_loss"] == pytest.approx(
        cli("evaluate", "new.kb", "cases.csv", "--json").json["log_loss"]
    )


@pytest.mark.parametrize(
    ("damage", "patch"),
    [
        (SPURIOUS_RULE, "if age > 50 and owner then loan = grant (0.85)."),
        (("age < 30", "age < 22"), "if age in 22..29 and not owner then loan = refuse (0.85)."),
    ],
    ids=["cancelled", "extended"],
)
def test_a_new_rule_that_only_patches_an_old_one_is_folded_into_it(data, damage, patch):
    base, rule = kbshell.parse(swapped(ADVISER, damage)), kbshell.parse(patch).theory.rules[0]
    examples, _ = read_outcomes(base, data, Roles(), AS_FOUND, Monitor())
    patched = Draft(RevisionTask(base.theory, examples), added(rule.premise, *rule.conclusions))
    assert len(_simplified(patched, Monitor()).theory.rules) == len(kbshell.parse(ADVISER).theory.rules)


@pytest.mark.parametrize("method", ["kex+", "kex"])
def test_a_goal_in_a_cycle_stays_as_it_is(method):
    base = kbshell.parse("goal a.\nif x > 5 then a.\nif a then b.\nif b and x > 2 then a.")
    data = {"x": [*range(10)] * 5, "a": [x > 3 for x in range(10)] * 5}
    assert not kbshell.revise_and_review(base, data, method=method).changes


def test_a_column_to_keep_is_found_as_learn_finds_it():
    base, data = kbshell.parse("if x > 5 then a (0.7)."), {"x": [1, 9], "Shop": [1, 1], "a": [False, True]}
    with pytest.warns(UserWarning, match="does not know 1 column: `?Shop"):
        kbshell.revise(base, data, keep=["shop"])
    with pytest.raises(kbshell.KbshellError, match="shoe"):
        kbshell.revise(base, data, keep=["shoe"])


STEPS = {"x": [*range(100)] * 2, "y": [10 + 20 * (x > 50) + (x * 7 % 5 - 2) / 10 for x in range(100)] * 2}


@pytest.mark.parametrize("improve", [kbshell.revise, kbshell.tune])
def test_the_rest_is_refitted_when_a_rule_goes_for_a_promise(improve):
    base = kbshell.parse(
        "ask x: number.\ndecreasing x toward y.\ngoal y: number.\nalways y += 1.\nif x > 50 then y += -5."
    )
    revised = improve(base, STEPS)
    assert [revised.run({"x": x}).decisions["y"] for x in (0, 99)] == pytest.approx([19.8, 19.8], abs=1)


def test_otherwise_keeps_its_rows_when_a_sum_gets_new_rules():
    revised = kbshell.revise(
        kbshell.parse("goal y: number.\nif x > 50 then y += 5.\notherwise y += 4."), STEPS
    )
    assert [revised.run({"x": x}).decisions["y"] for x in (0, 99)] == pytest.approx([10, 30], abs=0.3)
