"""`tune`: softening, the fit, growth and extraction."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import kbshell
from kbshell.language import format_condition
from kbshell.learning.core.unknowns import NO_ANSWERS
from kbshell.learning.revision.operations import tune_and_review
from kbshell.learning.revision.softening import softened
from kbshell.logic.normal import normal
from kbshell.model import CALCULI, AtLeast, Comment, Conclusion
from tests.learning.revision.worlds import ADVISER, clients, drawn, swapped

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def tuned(text, data, **choices):
    return tune_and_review(kbshell.parse(text), data, **choices)


@pytest.mark.parametrize("rows", [2000, 30_000], ids=["at once", "in batches"])
def test_a_flat_base_fits_as_well_as_logistic_regression(rows):
    data, cuts = drawn(ADVISER, rows), range(10, 100, 10 if rows < 10_000 else 1)
    rules = "".join(f"if income > {cut} then loan = grant (0.5).\n" for cut in cuts)
    text = f"goal loan: one of grant, refuse.\nalways loan = grant (0.5).\n{rules}"
    features = np.column_stack([data["income"] > cut for cut in cuts])
    peer = LogisticRegression(C=1, max_iter=500).fit(features, data["loan"] == "grant")
    best = log_loss(data["loan"] == "grant", peer.predict_proba(features))
    assert tuned(text, data, validate=data).after.log_loss == pytest.approx(best, abs=0.002)


@pytest.mark.parametrize("learn", [kbshell.tune, kbshell.revise])
@pytest.mark.parametrize("calculus", CALCULI[1:])
def test_a_wrong_weight_is_put_right_under_every_calculus(calculus, learn):
    truth = f"calculus {calculus}.\nalways ok (0.3).\nif owner then ok (0.9).\nif age < 30 then ok (0.4).\n"
    data = drawn(truth, 800).select("owner", "age", "ok")
    base = learn(kbshell.parse(truth.replace("0.9", "0.55")), data)
    assert base.theory.calculus == calculus
    assert base.evaluate(data).log_loss < kbshell.parse(truth).evaluate(data).log_loss + 0.01


LOGICAL = [
    "if income > 60 and owner then ok.",
    "if income > 60 and owner then ok.\nif account = high then ok.",
    "if at least 2 of (owner, moved, age < 40) then s.\nif s and not history = bad then ok.",
    "prior ok 0.1.\nif owner or moved then ok.\notherwise not ok.",
    "if owner and moved then ok.\nif age < 30 then ok.\notherwise not ok.",
    "goal ok: one of a, b, c.\nif owner and moved then ok = a.\nif not owner then ok = b.\notherwise ok = c.",
    "goal ok: one of a, b.\nif owner and moved then ok = a.\nif age < 30 then ok = a.\notherwise ok = b.",
    "if owner and moved then ok = a.\notherwise ok = b.",
    "goal ok.\nif owner and moved then ok, s.\nif s or age < 30 then ok.",
]


@pytest.mark.parametrize("text", LOGICAL)
def test_softened_rules_decide_as_before_but_without_certainty(text):
    base, cases = kbshell.parse(text), clients(200)
    soft = kbshell.parse(str(kbshell.KnowledgeBase(softened(base.theory, "ok")))).predict(cases)
    assert soft["prediction"].to_list() == base.predict(cases)["prediction"].to_list()
    assert soft["belief"].max() < 0.9999


STRICT = "# By Ann.\nfit: if income > 40 and owner and account = high and age > 30 then ok.  # all four\n"
LAX = "if at least 3 of (income > 40, owner, account = high, age > 30) then ok."


def test_a_theory_that_is_too_strict_is_tuned_and_scores_as_reported(cli, tmp_path):
    (tmp_path / "old.kb").write_text(STRICT)
    drawn(LAX, 300, noise=0.1).write_csv(tmp_path / "cases.csv")
    report = cli("tune", "old.kb", "cases.csv", "-o", "new.kb", "--json").json
    assert report["before"]["accuracy"] < 0.75 < 0.9 < report["after"]["accuracy"]
    scores = cli("evaluate", "new.kb", "cases.csv", "--json").json
    assert report["training"] == pytest.approx(
        {key: scores[key] for key in ("accuracy", "log_loss")}, abs=1e-12
    )
    text = (tmp_path / "new.kb").read_text()
    assert text.startswith("# By Ann.\nfit: always ok") and "# all four" in text


def test_weights_are_tuned_through_the_levels_and_nothing_else_changes():
    truth = "if owner then h (0.9).\nif moved then h (0.2).\nif h then ok (ls 20, ln 0.05).\n"
    text = swapped(truth, ("(0.9)", "(0.4)"), ("(ls 20, ln 0.05)", "(ls 20, ln 0.05) [fixed]"))
    revision = tuned(text, drawn(truth, 3000))
    assert {change.kind for change in revision.changes.changes} == {"reweighted"}
    weights = [rule.conclusions[0].weight for rule in revision.base.theory.rules]
    assert weights == [pytest.approx(0.9, abs=0.03), pytest.approx(0.2, abs=0.03), (20, 0.05)]


def test_a_sound_base_is_left_as_it_is():
    assert str(tuned(ADVISER, drawn(ADVISER, 1000)).base) == ADVISER


def test_grow_adds_a_link_and_deletes_a_neutral_one():
    truth = "always ok (0.3).\nif owner then ok (0.8).\nif history = bad then ok (0.1).\n"
    text = swapped(truth, ("history = bad then ok (0.1)", "moved then ok (0.7)"))
    grown = str(tuned(text, drawn(truth, 4000), grow=True).base)
    assert "if history " in grown and "moved" not in grown


def test_grow_adds_a_proposition_for_conditions_that_matter_together():
    truth = (
        "always ok (0.1).\nif owner and moved then ok (0.99).\nif not owner and not moved then ok (0.99).\n"
    )
    data = drawn(truth, 1000)
    revision = tuned("always ok (0.3).\nif owner then ok (0.6).\n", data, grow=True)
    assert "ok_sign_1" in revision.base.theory.vocabulary
    assert revision.after.accuracy > 0.85


def test_extract_finds_m_of_n_and_reports_its_fidelity():
    revision = tuned(STRICT, drawn(LAX, 400, noise=0.1), extract=True)
    (rule,) = revision.base.theory.rules
    assert isinstance(rule.premise, AtLeast) and (rule.premise.count, len(rule.premise.operands)) == (3, 4)
    assert rule.label == "fit" and revision.fidelity > 0.97


@pytest.mark.parametrize(
    "slope, prior, step",
    [
        ("rises from 20 to 60", 0.5, "x > 40"),
        ("falls from 60 to 20", 0.5, "x <= 40"),
        ("rises from 20 to 60", 0.2, "x > 50"),
    ],
)
def test_extract_turns_a_slope_into_a_step_where_the_decision_changes(slope, prior, step):
    text = f"ask x: number. goal y. prior y {prior}. if x {slope} then y (ls 20, ln 0.05)."
    cases = pl.DataFrame({"x": np.linspace(0, 80, 400)})
    decisions = kbshell.parse(text).predict(cases, goal="y")["prediction"]
    revision = tuned(text, cases.with_columns(y=decisions), extract=True)
    assert f"if {step} then y." in str(revision.base) and revision.fidelity > 0.97


def test_extract_cuts_one_slope_into_bands():
    text = """ask x: number. goal y: one of low, mid, high.
    if x rises from 0 to 100 then y = high (ls 1000, ln 0.00001), y = low (ls 0.00001, ln 100)."""
    x = np.arange(600) % 100 + 1
    bands = np.select([x <= 25, x <= 70], ["low", "mid"], "high")
    revision = tuned(text, pl.DataFrame({"x": x, "y": bands}), extract=True)
    assert revision.after.accuracy > 0.95 and "rises" not in str(revision.base)


def test_extract_drops_what_only_served_learned_weights():
    text = """# Learned.
    ask a. ask b. ask c. goal y. prior y 0.3.
    # This gap says much.
    if a is unknown then y (ls 9, ln 0.5) [support 100].
    # This corrects another.
    if b then y (ls 9, ln 0.2) [support 200].
    if c then y (ls 1.1, ln 0.9) [support 200].
    """
    text += f"{NO_ANSWERS}\nif a is unknown and b is unknown and c is unknown then y (0.001)."
    rows = pl.DataFrame({"a": [True, None] * 100, "b": [True, True, False, False] * 50, "c": [True] * 200})
    base = tuned(text, rows.with_columns(y=pl.col("a").is_null() | pl.col("b")), extract=True).base
    assert [each.text for each in base.theory.all(Comment)] == ["# Learned."]
    assert [rule.premise and format_condition(normal(rule.premise)) for rule in base.theory.rules] == [
        "b or a is unknown"
    ]


@pytest.mark.parametrize("columns, is_worse", [(1, False), (8, True)])
def test_extract_says_plainly_when_its_rules_are_worse(cli, columns, is_worse):
    cells = np.random.default_rng(0).random((600, columns))
    rows = pl.DataFrame(cells, schema=[f"x{at}" for at in range(columns)])
    rules = (f"ask {x}: number. if {x} rises from 0 to 1 then y (ls 50, ln 0.02)." for x in rows.columns)
    (base := kbshell.parse(f"goal y. {' '.join(rules)}")).save("old.kb")
    rows.with_columns(y=cells.mean(axis=1) > 0.5).write_csv("rows.csv")
    said = cli("tune", "old.kb", "rows.csv", "--extract", "-o", "new.kb").err
    assert ("clearly worse than the old base" in said) == is_worse
    if is_worse:
        with pytest.warns(match=r"clearly worse than the old base: right in \d+\.\d% of the rows, not 100"):
            kbshell.tune(base, "rows.csv", extract=True)


def test_fidelity_is_the_agreement_with_the_tuned_base():
    text = swapped(ADVISER, ("bad then loan = refuse (0.9)", "bad then loan = refuse (0.3)"))
    data, later = drawn(ADVISER, 500), drawn(ADVISER, 500, seed=1)
    soft, crisp = (tuned(text, data, validate=later, extract=extract) for extract in (False, True))
    conclusions = [each for rule in crisp.base.theory.rules for each in rule.conclusions]
    assert all(isinstance(each, Conclusion) and each.weight is None for each in conclusions)
    decisions = [each.base.predict(later)["prediction"] for each in (soft, crisp)]
    assert crisp.fidelity == pytest.approx((decisions[0] == decisions[1]).mean())
    assert crisp.fidelity > 0.85


def test_promoters(shared_data):
    theories = shared_data / "theories"
    revision = tune_and_review(theories / "promoters.kb", theories / "promoters.csv")
    assert revision.before.accuracy == 0.5
    assert revision.after.accuracy > 0.93


def claims(rows, seed, noise):
    """A policy of four rules, in which the full award goes before the partial one."""
    random = np.random.default_rng(seed)
    age, income = random.integers(18, 90, rows), random.integers(5, 40, rows)
    rich, foreign, disabled, parent = random.random((4, rows)) < [[0.15], [0.1], [0.2], [0.25]]
    full = (income <= 12) | (disabled & (income <= 18))
    partial = (parent & (income <= 28)) | ((age > 66) & (income <= 22))
    award = np.select([rich | foreign, full, partial], ["refused", "full", "partial"], "refused")
    award = np.where(random.random(rows) < noise, random.choice(["refused", "full", "partial"], rows), award)
    flags = {"rich": rich, "foreign": foreign, "disabled": disabled, "parent": parent}
    return pl.DataFrame({"age": age, "income": income, **flags, "award": award})


@pytest.mark.parametrize("seed", range(2))
def test_extract_finds_a_crisp_policy_of_three_outcomes_in_a_learned_base(seed):
    rows = claims(4000, seed, noise=0.03)
    crisp = kbshell.tune(kbshell.learn(rows, max_rules=10, folds=0), rows, extract=True)
    assert crisp.evaluate(claims(4000, 9, noise=0)).accuracy > 0.99 and crisp.size.rules <= 6
