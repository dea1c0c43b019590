"""A learned base is revised by the few changes that the new rows support."""

import re

import numpy as np
import polars as pl
import pytest

import kbshell
from kbshell.consultation.wording import rule_text
from kbshell.learning.revision.evidence import changes_between, is_only_for_gaps
from kbshell.model import Rule

pytestmark = pytest.mark.filterwarnings("ignore")


def loans(rows, seed, limit=40, number=False):
    random = np.random.default_rng(seed)
    age, kind = random.integers(18, 80, rows), random.choice(list("abc"), rows)
    risk = 2.0 * (age > limit) + 1.5 * (kind == "c") - 1.5
    bad = np.where(random.random(rows) < 1 / (1 + np.exp(-risk)), "bad", "good")
    return pl.DataFrame(
        {"age": age, "kind": kind, "y": 100 * risk + random.normal(0, 60, rows) if number else bad}
    )


def changed_rules(revision):
    changes = (each for each in revision.changes.changes if not is_only_for_gaps(each))
    changes = (each for each in changes if isinstance(each.new or each.old, Rule))
    return [(each.kind, rule_text(each.new or each.old)) for each in changes]


@pytest.mark.parametrize("number", [False, True])
def test_a_threshold_moves_and_no_rule_is_added_to_make_up_for_it(number):
    base, later = kbshell.learn(loans(2000, 0, number=number)), loans(2000, 1, limit=46, number=number)
    revision = kbshell.revise_and_review(base, later)
    changes = [each for each in changed_rules(revision) if each[1].startswith("if")]
    assert [(kind, text.split()[1:4:2]) for kind, text in changes] == [("changed", ["age", "46"])]
    if number:
        assert revision.base.run({}).decisions["y"] == pytest.approx(later["y"].mean(), abs=8)
    else:
        assert revision.base.run({}).belief("y", "bad") == pytest.approx(
            (later["y"] == "bad").mean(), abs=0.02
        )


def test_a_fixed_threshold_stays():
    base = kbshell.parse("always y += -100.\nif age > 40 then y += 200 [fixed].")
    assert "if age > 40 then y += 200 [fixed]." in str(kbshell.revise(base, loans(1000, 1, 46, number=True)))


def test_a_new_cause_in_500_rows_leaves_the_other_rules_as_they_say(cli, tmp_path):
    kbshell.learn(loans(3000, 0)).save(base := tmp_path / "old.kb")
    later = loans(500, 2).with_columns(broker=pl.int_range(500) % 4 == 0)
    later = later.with_columns(
        y=pl.when("broker", pl.int_range(500) % 10 > 0).then(pl.lit("bad")).otherwise("y")
    )
    later.write_csv(data := tmp_path / "later.csv")
    lines = cli("revise", base, data, "-o", tmp_path / "new.kb").out.splitlines()
    assert [line.split(" then")[0] for line in lines if line[1:5] == " if "] == ["+ if broker"]
    assert "2 added, 1 reweighted." in lines  # with its question, and the prior


@pytest.mark.parametrize(
    ("factors", "expected"), [("ls 8, ln 1", True), ("ls 8, ln 0.5", False), ("ls 2, ln 1", False)]
)
def test_only_a_rule_whose_factors_shift_alike_says_as_much_as_before(factors, expected):
    old, new = (kbshell.parse(f"if a then b ({each}).").theory for each in ("ls 4, ln 0.5", factors))
    assert [*map(is_only_for_gaps, changes_between(old, new).changes)] == [expected]


def test_a_new_rule_that_points_against_its_rows_says_what_it_corrects():
    random = np.random.default_rng(0)
    large = random.random(800) < 0.5
    rural = large & (random.random(800) < 0.5)
    rows = {"large": large, "rural": rural, "y": 100.0 * large - 30 * rural + random.normal(0, 5, 800)}
    base = kbshell.parse("always y += 0.\nif large then y += 100 [fixed].")
    assert "# This corrects the rule on `large`, which goes too far for these cases.\nif rural" in str(
        kbshell.revise(base, rows)
    )


def test_a_written_base_gets_a_yes_no_question_for_ones_and_zeros_and_a_plain_rule_for_gaps():
    random = np.random.default_rng(0)
    backed, blank = random.integers(0, 2, 1000), random.random(1000) < 0.2
    rows = pl.DataFrame(
        {"x": random.random(1000), "backed": backed, "income": random.lognormal(8, 0.5, 1000)}
    )
    rows = rows.with_columns(
        income=pl.when(pl.Series(~blank)).then("income"),
        bad=random.random(1000) < 1 / (1 + np.exp(1 + 2 * backed - 2 * blank)),
    )
    text = str(kbshell.revise(kbshell.parse("if x > 0.5 then bad (0.52)."), rows))
    assert "ask backed.\n" in text and re.search(r"income is (un)?known", text), text
    assert not re.search("income [<>]", text)


def test_thresholds_on_grades_and_on_computed_names_stay_while_others_move():
    base = kbshell.parse(
        "ask grade: one of 1, 2, 3. let double = 2 * age.\nalways y += -150. if kind = c then y += 150.\n"
        "if age + 1 > 41 then y += 200. if grade > 2 then y += 1. if double > 500 then y += 1."
    )
    rows = loans(1000, 1, 46, number=True).with_columns(grade=pl.int_range(1000) % 3 + 1)
    assert "if age + 1 > 47 then" in str(kbshell.revise(base, rows))


def test_a_rule_that_is_fitted_again_states_its_support_and_validity_in_the_new_rows():
    later = loans(900, 1).with_columns(y=pl.when(kind="c").then(pl.lit("good")).otherwise("y"))
    later = pl.concat([later, loans(100, 2)])
    revised, own = kbshell.revise(kbshell.learn(loans(4000, 0)), later), later.filter(kind="c")
    notes = f"[support {len(own)}, validity {round((own['y'] == 'good').mean(), 2)}"
    assert re.search(rf"if kind = c then y = good \(.*\) {re.escape(notes)}", str(revised))


@pytest.mark.parametrize("number", [False, True])
def test_a_base_that_is_monotone_in_grades_is_revised(number):
    old, new = (
        loans(2000, seed, limit, number).with_columns(
            pl.col("kind").replace({"a": "low", "b": "medium", "c": "high"})
        )
        for seed, limit in ((0, 40), (1, 50))
    )
    base = kbshell.learn(old, increasing=["kind"], **({} if number else {"toward": "bad"}))
    assert (
        re.search(r"if age (>|<=) 50 .*\[support", text := str(kbshell.revise(base, new)))
        and "increasing kind" in text
    )


def patients(seed, effect):
    random = np.random.default_rng(seed)
    sodium, old = random.normal(139, 3.5, 4000).round(), random.random(4000) < 0.4
    risk = 1.5 * old + effect * (sodium < 134) - 3
    ill = np.where(random.random(4000) < 1 / (1 + np.exp(-risk)), "yes", "no")
    return pl.DataFrame({"sodium": sodium, "old": old, "ill": ill})


SODIUM = """ask sodium: integer. ask old. goal ill: one of no, yes. prior ill = yes 0.11.
if sodium <= 133 then ill = yes (ls 2.33, ln 0.94) [support 239].
if sodium <= 138 then ill = yes (ls 1.26, ln 0.82) [support 1700].
if sodium > 141 then ill = yes (ls 1.36, ln 0.92) [support 821].
if old then ill = yes (ls 2.2, ln 0.49) [support 1600].
"""


@pytest.mark.parametrize("seed", range(1, 5))  # with 0, chance makes 16% of the low rows ill, not 10%
def test_an_effect_that_has_died_loses_its_rules_and_none_is_turned_round(seed):
    revision = kbshell.revise_and_review(kbshell.parse(SODIUM), patients(seed, effect=0))
    assert {kind for kind, text in changed_rules(revision) if "sodium" in text} == {"removed"}
    assert "sodium <= 133" not in str(revision.base) and "if old then" in str(revision.base)


def test_an_effect_that_lives_keeps_its_rule():
    assert "if sodium <= 133 then ill = yes" in str(kbshell.revise(kbshell.parse(SODIUM), patients(0, 1.3)))


@pytest.mark.parametrize("improve", [kbshell.revise_and_review, kbshell.tune_and_review])
@pytest.mark.parametrize("is_saved", [False, True])
def test_a_rule_that_is_turned_round_is_one_change(improve, is_saved):
    base = kbshell.learn(patients(0, 0))
    later = patients(1, 0).with_columns(~pl.col("old"))
    revision = improve(kbshell.parse(str(base)) if is_saved else base, later)
    assert [(kind, text[:20]) for kind, text in changed_rules(revision) if "old" in text] == [
        ("reweighted", "if old then ill = no")
    ]


@pytest.mark.parametrize("grow", [False, True])
@pytest.mark.parametrize("amounts", [{"Leeds": 60}, {"Leeds": 200, "York": -300}])
def test_a_change_in_one_category_is_a_rule_on_that_category(amounts, grow):
    random = np.random.default_rng(0)
    depot = random.choice(["Hull", "Leeds", "York", "Bath"][: 2 + len(amounts)], 3000)
    cost = 600 * (depot == "Hull") + sum(each * (depot == name) for name, each in amounts.items())
    rules = "".join(f"if depot = {name} then cost += {each}.\n" for name, each in amounts.items())
    base = kbshell.parse(f"ask depot: one of {', '.join(sorted({*depot}))}.\nalways cost += 0.\n{rules}")
    rows = {"depot": depot, "cost": cost + random.normal(0, 300, 3000)}
    revised = kbshell.tune(base, rows, grow=True) if grow else kbshell.revise(base, rows)
    found = {
        name: float(each) for name, each in re.findall(r"(\w+)(?: then)? cost \+= (-?\d+)", str(revised))
    }
    assert found == pytest.approx({"always": 0, "Hull": 600, **amounts}, abs=45)
