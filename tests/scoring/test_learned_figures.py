"""What the commands say of a learned base: its counts, its digits, its interval and its rules for gaps."""

import re

import numpy as np
import polars as pl
import pytest

import kbshell
from kbshell.exchange.reports.letters import letter

pytestmark = pytest.mark.filterwarnings("ignore")
RENT = """
ask area: number. goal rent: number.
always rent += 1000.
if area rises from 0 to 90 then rent += 300 [support 50, share 0.5].
goal rent_low: number "One case in twenty lies below this". let rent_low = 0.9 * rent.
goal rent_high: number "One case in twenty lies above this". let rent_high = 1.1 * rent.
"""
SLOPE = """
ask x: number. ask member. goal y. prior y 0.5.
if member and x rises from 0 to 100 then y (ls 2, ln 0.9).
"""


def members():
    """Ten rows each at 0.1, 0.5 and 0.8 of the slope are 14 in all. Others lack a number or membership."""
    rows = pl.DataFrame({"x": [10, 50, 80, None, 90, 20], "member": [True] * 4 + [False, None]})
    return pl.concat([rows.with_columns(y=pl.col("x").is_in([50, 80]).fill_null(False))] * 10)


def test_tune_and_the_report_count_a_gradual_rule_s_rows_in_part(cli):
    revision = kbshell.tune_and_review(kbshell.parse(SLOPE), members())
    changes = zip(revision.changes.changes, revision.evidence)
    (seen,) = {each[:3] for change, each in changes if each and "rises" in str(change.to_json())}
    assert seen == (14, "y", pytest.approx(13 / 14))
    kbshell.parse(SLOPE).save("slope.kb")
    members().write_csv("members.csv")
    page = cli("report", "slope.kb", "members.csv", "-o", "-").out
    assert re.findall(r'data-title="Support" data-key="(\d+)"', page) == ["14"]


def test_a_gradual_rule_fires_below_its_middle_too():
    found = kbshell.parse(SLOPE).check(data=members().filter(x=10).drop("y"))
    assert "never-fires" not in [each.code for each in found]


def test_a_threshold_can_keep_a_gradual_rule_from_firing():
    rows = members().filter(x=10).drop("y")
    found = kbshell.parse(SLOPE.replace("0.9).", "0.9) [threshold 0.5].")).check(data=rows)
    assert "never-fires" in [each.code for each in found]


@pytest.mark.parametrize(
    "premise, is_reported",
    [
        ("member and x is unknown", False),
        ("x is unknown or member is unknown", False),
        ("x is unknown or x > 500", True),
        ("x is known and x > 500", True),
    ],
)
def test_check_does_not_advise_deleting_a_rule_for_missing_answers(premise, is_reported):
    found = kbshell.parse(f"{SLOPE} if {premise} then y (0.6).").check(data=members().drop_nulls().drop("y"))
    assert ("never-fires" in [each.code for each in found]) == is_reported


def test_people_see_an_estimate_rounded_and_programs_see_it_whole(cli):
    (base := kbshell.parse(RENT)).save("rent.kb")
    run = ("run", "rent.kb", "--set", "area=50")
    texts = cli(*run).out, cli(*run, "--explain").out, letter(base.run({"area": 50}), plain=True)
    for text in texts:
        assert re.search(r"rent(:| =) 1167\n", text) and "above this: 1283\n" in text
        assert ".66" not in text and "this is" not in text
    assert cli(*run, "--json").json["decisions"]["rent"] == pytest.approx(1000 + 500 / 3, abs=1e-9)


def test_policy_amounts_keep_their_digits_and_so_does_an_estimate_beside_its_limit():
    policy = "goal fee: number. let fee = round(1.5 * rent + 0.25, 2). goal dear. if rent > 1166.6 then dear."
    text = letter(kbshell.parse(RENT + policy).run({"area": 50}), plain=True)
    assert "fee: 1750.25\n" in text and "rent (1166.66666666667) is above 1166.6" in text


def test_a_base_with_no_rule_gives_no_reason_for_its_interval():
    random = np.random.default_rng(0)
    base = kbshell.learn({"x": random.random(200), "y": random.normal(50, 5, 200)}, folds=0)
    assert "y_low" in base.goals and base.run({}).summary(5).reasons == []


def test_the_report_says_how_often_the_interval_holds(cli):
    kbshell.parse(RENT).save("rent.kb")
    pl.DataFrame({"area": [0] * 4, "rent": [950, 1000, 1050, 2000]}).write_csv("rents.csv")
    page = cli("report", "rent.kb", "rents.csv", "-o", "-").out
    assert re.search(
        r"Within the base(&#39;|')s interval 75\.0%", " ".join(re.sub("<.*?>", " ", page).split())
    )


def test_a_column_with_the_name_of_an_interval_s_end_does_not_hide_the_interval(cli):
    random = np.random.default_rng(0)
    rows = pl.DataFrame({"rent_low": random.integers(0, 2, 300)})
    rows = rows.with_columns(rent=900 - 400 * pl.col("rent_low") + random.normal(0, 20, 300))
    (base := kbshell.learn(rows, folds=0)).save("rent.kb")
    scored = base.predict(rows)
    assert scored["rent"].is_between(scored["low"], scored["high"]).mean() == pytest.approx(0.9, abs=0.05)
    assert re.search(r'AS "?low\b', cli("export", "rent.kb", "--to", "sql").out)
