"""`predict` and `evaluate`, from Python and from the command line."""

import csv
import io
import json
from datetime import date
from pathlib import Path
from unittest.mock import ANY

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import binomtest
from sklearn import metrics

import kbshell
from kbshell.data import sources
from kbshell.data.grid import read_grid
from kbshell.data.matching import read_for
from kbshell.data.table import Table
from kbshell.errors import KbshellError
from kbshell.progress import Monitor
from kbshell.scoring.profile import recorded

BASE = """# An expert's rules
ask income: number in 0..1000000 "Monthly income?".
ask account: one of low, medium, high.
ask unemployed.
ask pet.
goal loan: one of grant, refuse.  # what we decide

rich: if income > 50000 then loan = grant (0.9).
if account = low then loan = refuse (0.8) [support 12].
if unemployed then loan = refuse (0.75).
"""
CLIENTS = """id,income,account,unemployed,loan
007,"80,000.00",low,no,grant
008,20000,Low ,yes,refuse
009,20000,high,no,grant
010,,,yes,grant
"""
GRANT = [9 / 13, 1 / 13, 0.5, 0.25]  # odds of 9/4, 1/12, 1 and 1/3
THEIRS = "Monthly Income;Balance;Is unemployed;Default\n80000;L;0;0\n20000;L;1;1\n20000;high;0;0\n;;1;0\n"
MAPPING = (
    *("--column", "income=Monthly Income", "--column", "account=balance", "--value", "account:low=L"),
    *("--column", "unemployed=Is unemployed", "--column", "loan=Default", "--value", "loan:refuse=1"),
)


@pytest.fixture(autouse=True)
def files(cli):
    for name, text in {"loan.kb": BASE, "clients.csv": CLIENTS, "theirs.csv": THEIRS}.items():
        Path(name).write_text(text)


def rows(text, **dialect):
    return list(csv.DictReader(io.StringIO(text), **dialect))


def grants(result):
    assert result.status == 0, result.err
    return [float(row["belief_grant"]) for row in rows(result.out)]


def test_predict_keeps_the_cells_and_adds_the_beliefs(cli):
    result = cli("predict", "loan.kb", "clients.csv", "-o", "out.csv")
    assert result.err == "Wrote 4 rows to out.csv: 2 refuse, 1 grant, 1 undecided.\n"
    written = rows(Path("out.csv").read_text())
    assert [dict(list(row.items())[:5]) for row in written] == rows(CLIENTS)
    assert list(written[0])[5:] == [
        "prediction",
        "belief",
        "belief_grant",
        "belief_refuse",
        "problem",
        "base_version",
    ]
    assert [row["prediction"] for row in written] == ["grant", "refuse", "", "refuse"]
    assert [float(row["belief_grant"]) for row in written] == pytest.approx(GRANT)
    assert [float(row["belief"] or 0) for row in written] == pytest.approx([9 / 13, 12 / 13, 0, 0.75])
    assert grants(cli("predict", "loan.kb", "-", stdin=CLIENTS.upper())) == pytest.approx(GRANT)
    assert cli("predict", "loan.kb", "clients.csv", "--json").json["predictions"][1]["prediction"] == "refuse"


def test_a_file_in_many_parts_is_scored_as_in_one(cli, monkeypatch):
    Path("long.csv").write_text(CLIENTS + CLIENTS.split("\n", 1)[1] * 20 + "1,1,gold,no,defer\n")
    commands = [
        ("predict", "loan.kb", "long.csv", "--explain"),
        ("evaluate", "loan.kb", "long.csv", "--json"),
    ]
    whole = [cli(*command) for command in commands]
    monkeypatch.setattr(sources, "CHUNK_BYTES", 300)
    assert [cli(*command) for command in commands] == whole
    assert whole[1].json["unseen"] == {"account": {"gold": 1}, "loan": {"defer": 1}}


def test_an_undecided_row_says_what_it_needs(cli):
    Path("b.kb").write_text(
        "goal eligible. if earned > 0 then eligible. if investment > 11950 then not eligible [priority 1]."
    )
    data = "earned,investment,eligible\n100,,yes\n100,5,yes\n,20000,no\n,,no\n"
    result = cli("predict", "b.kb", "-", stdin=data)
    assert [(row["prediction"], row["needed"]) for row in rows(result.out)] == [
        ("", "investment"),
        ("true", ""),
        ("false", ""),
        ("", "earned; investment"),
    ]
    assert "`investment` in 2 rows, `earned` in 1 row" in result.err
    assert cli("evaluate", "b.kb", "-", "--json", stdin=data).json["needed"] == {"investment": 2, "earned": 1}


def test_a_number_in_the_wrong_unit_gets_no_decision_and_zero_does():
    base = kbshell.parse(
        "if income > 40000 then ok (0.8). profile income [range 11200..317800, cuts 60000, counts 500 500]."
    )
    scored = base.predict({"income": [47, 47_000, 47_000_000, 0, 3000]}, monitor=Monitor())
    assert scored["problem"].is_not_null().to_list() == [True, False, True, False, False]
    with pytest.warns(UserWarning, match="far outside"):
        base.run({"income": 47})


def test_a_fresh_sample_of_skewed_columns_has_no_implausible_number():
    def sample(rows):
        return {
            "wealth": 1 + random.pareto(1.2, rows),
            "debt": -random.lognormal(5, 2, rows),
            "claims": random.lognormal(5, 1.5, rows) * (random.random(rows) < 0.08),
            "wait": random.exponential(9, rows),
            "visits": random.poisson(8, rows),
        }

    random = np.random.default_rng(0)
    table = Table.of(sample(500))
    rules = kbshell.parse("".join(f"if {name} > 3 then ok (0.6). " for name in table.columns))
    base = kbshell.KnowledgeBase(recorded(rules.theory, table, table, "learn", {}))
    assert base.predict(sample(20_000), monitor=Monitor())["problem"].null_count() == 20_000


def coded_base(rows=3000, coded=0.06):
    random = np.random.default_rng(0)
    score = np.where(np.arange(rows) < coded * rows, 9999, random.integers(450, 850, rows))
    months = np.where(random.random(rows) < 0.6, -7, random.integers(0, 80, rows))
    table = Table.of({"score": score, "months": months})
    rules = kbshell.parse("if score < 600 then bad (0.7). if months > -1 then bad (0.8).")
    return kbshell.parse(str(kbshell.KnowledgeBase(recorded(rules.theory, table, table, "learn", {}))))


@pytest.mark.parametrize("coded", [0.06, 0.001])
def test_a_special_code_is_plausible_but_does_not_widen_the_range(coded):
    cases = {"score": [650, 9999, 6500, 99_999], "months": [-7, 0, 3, 3]}
    problems = coded_base(coded=coded).predict(cases, monitor=Monitor())["problem"].to_list()
    assert problems == [None, None, *["score lies far outside the 450..849 that it was learned from"] * 2]


def test_a_number_is_not_called_high_beside_a_special_code():
    base = coded_base()
    assert (
        not kbshell.monitor(base, {"score": [650, 9999] * 9, "months": [-7, 3] * 9})
        .overall.inputs["score"]
        .out_of_range
    )
    texts = [each.text for each in kbshell.reasons_for(base.run({"score": 700, "months": 0})).reasons]
    assert texts == ["months"]


def test_an_implausible_number_gets_no_decision(cli):
    Path("b.kb").write_text(
        "ask n: integer. if rate > 0.2 or n > 9 then bad (0.8). profile rate [range 0.05..0.3, counts 99]."
    )
    result = cli("predict", "b.kb", "-", stdin="rate,n\n11.99,1\n0.6,1\n0.25,1.5\n")
    assert [(row["prediction"], row["belief_true"][:3], row["problem"]) for row in rows(result.out)] == [
        ("", "", "rate lies far outside the 0.05..0.3 that it was learned from"),
        ("true", "0.8", ""),
        ("", "", "n is not a whole number"),
    ]


def test_money_dates_and_advice():
    base = kbshell.parse("""
        currency EUR. ask who: text. ask born: date. ask rent: money. goal grant: money.
        if years(born, today) >= 18 then grant += rent / 2. if rent > 0 then grant += 10 [from 2026-01-01].
        if grant > 10 then say "{who}, you get {grant}.". if rent > 2000 then say "Too dear." [stop].
    """)
    cells = {"who": ["Ann", "Bob", "Cy"], "born": ["2008-03-01"] * 3, "rent": ["€1,000.50", "€3,000", None]}
    scored = base.predict(cells, today=date(2026, 3, 1))
    assert scored.select("prediction", "advice", "needed", "today").rows() == [
        (510.25, "Ann, you get €510.25.", None, date(2026, 3, 1)),
        (1510, "Bob, you get €1,510.00. Too dear.", None, date(2026, 3, 1)),
        (None, None, "rent", date(2026, 3, 1)),
    ]
    dated = base.predict(cells | {"today": ["2026-02-28", "2025-12-31", None]})
    assert dated["prediction"].to_list() == [10, 0, None]


def test_a_workbook_of_predictions_has_typed_cells_and_no_formula(cli):
    Path("t.csv").write_text(CLIENTS.replace("Low ", "=1+1"))
    for _ in range(2):
        assert cli("predict", "loan.kb", "t.csv", "-o", "out.xlsx").status == 0
    first, second = read_grid("out.xlsx").rows[1:3]
    assert (first[:6], second[2]) == (["007", 80000, "low", "no", "grant", "grant"], "=1+1")


def test_a_hard_rule_leaves_the_risk_beside_its_decision(cli):
    Path("b.kb").write_text(BASE + "if pet then loan = refuse.")
    data = "income,account,unemployed,pet,loan\n80000,low,no,yes,grant\n20000,low,yes,no,refuse\n"
    first, second = rows(cli("predict", "b.kb", "-", stdin=data).out)
    assert (first["prediction"], first["by_rule"], second["by_rule"]) == ("refuse", "true", "false")
    assert [float(first[name]) for name in ("belief_grant", "risk_grant")] == pytest.approx([0, GRANT[0]])
    figures = cli("evaluate", "b.kb", "-", "--json", stdin=data).json
    assert (figures["accuracy"], figures["auc"], figures["policy"]["rows"]) == (0.5, 1, 1)
    assert figures["log_loss"] == pytest.approx(metrics.log_loss([1, 0], GRANT[:2]))


def test_groups_are_compared_by_a_column_that_the_base_does_not_read(cli):
    lines = ["80000,high,no,m,grant"] * 30 + ["1,low,no,m,refuse"] * 10 + ["1,low,no,f,grant"] * 10
    data = "\n".join(["income,account,unemployed,sex,loan", *lines, *["80000,high,no,f,grant"] * 10])
    groups = cli("evaluate", "loan.kb", "-", "--by", "Sex", "--json", stdin=data).json["groups"]
    women, interval = groups["f"], binomtest(10, 20).proportion_ci(method="wilson")
    assert (groups["m"]["is_reference"], women["rows"]) == (True, 20)
    assert [*women["figures"]["false_positive_rate"].values()] == pytest.approx([0.5, *interval])
    assert women["ratios"]["decided_refuse"]["estimate"] == 2
    assert [(each["rule"][:16], each["gap"]) for each in women["rules"]] == [
        ("rich: if income ", pytest.approx(np.log(9) / 4)),
        ("if account = low", pytest.approx(np.log(4) / 4)),
    ]
    assert "2.00 (1.00 to 4.00)" in cli("evaluate", "loan.kb", "-", "--by", "sex", stdin=data).out


def test_a_goal_that_was_cut_takes_its_raw_numbers():
    base = kbshell.parse("goal y: one of 'up to 5', '5 to 9', 'over 9'. always y = 'up to 5' (0.9).")
    assert [each.rows for each in base.evaluate({"y": [5, 6, 9, 9.5]}).classes.values()] == [1, 2, 1]


def test_a_frame_comes_back_as_the_kind_that_it_was():
    base = kbshell.parse(BASE)
    frame = pd.DataFrame(
        {"Income": [80000, None], "account": ["low", None], "unemployed": [False, True], "belief": [1, 2]},
        index=["ann", "bob"],
    )
    with pytest.warns(UserWarning, match="kept as `previous_belief`"):
        scored = base.predict(frame)
    assert scored["prediction"].to_dict() == {"ann": "grant", "bob": "refuse"}
    pd.testing.assert_frame_equal(scored.iloc[:, :4], frame.rename(columns={"belief": "previous_belief"}))
    for source in ("clients.csv", pl.read_csv("clients.csv"), kbshell.read_table("clients.csv")):
        assert base.predict(source)["belief_grant"].to_list() == pytest.approx(GRANT)
    assert base.predict(pl.read_csv("clients.csv").clear()).shape == (0, 11)


def test_declarations_type_the_cells():
    base = kbshell.parse("""
        ask zip: one of '01', 1, 'NA'. ask since: date. ask owns: any of house, car.
        ask member: one of yes, no.
        if zip = '01' then g (0.6). if zip = 'NA' then g (0.7). if since > 2020-01-01 then g (0.8).
        if owns = car and member = yes then g (0.9).
    """)
    cells = {
        "zip": ["01", "1", "NA", "?"],
        "since": ["", "20210101", "", "13/01/2019"],
        "owns": ["none", "", "house", "House; CAR"],
        "member": [True, True, True, True],
    }
    assert base.predict(cells)["belief_true"].to_list() == pytest.approx([0.6, 0.8, 0.7, 0.9])


def test_other_kinds_of_goal():
    base = kbshell.parse("""
        ask x: number. ask day: date. goal price: number. goal due: date. goal faults: any of a, b.
        let due = day + 1. if x > 1 then price = x * 2. if x > 1 then faults = a. if x > 2 then faults = b.
    """)
    cells = {"x": [1, 2, 3], "day": [date(2024, 2, 28)] * 3, "price": [5, 5, 9]}
    predicted = {goal: base.predict(cells, goal=goal)["prediction"].to_list() for goal in base.goals}
    assert predicted == {
        "price": [None, 4, 6],
        "due": [date(2024, 2, 29)] * 3,
        "faults": ["none", "a", "a; b"],
    }
    errors = base.evaluate(cells, goal="price")
    assert (errors.mean_absolute_error, errors.root_mean_square_error, errors.undecided) == (2, 5**0.5, 1)


def test_an_absent_column_is_named_with_its_likely_match(cli):
    result = cli("evaluate", "loan.kb", "theirs.csv")
    assert result.status == 2 and "no column for `income`, `account`, `unemployed`, `loan`." in result.err
    assert "--column 'income=Monthly Income'" in result.err and "pet" not in result.err
    ignoring = cli("predict", "loan.kb", "-", "--ignore", "account", stdin="income,unemployed\n80000,no\n")
    assert grants(ignoring) == pytest.approx([0.9])


def test_a_mapping_is_given_once_and_saved(cli):
    expected = cli("evaluate", "loan.kb", "clients.csv", "--json").json | {"version": ANY}
    assert cli("evaluate", "loan.kb", "theirs.csv", *MAPPING, "--json", "--save").json == expected
    assert set(BASE.splitlines()) < set(Path("loan.kb").read_text().splitlines())
    assert "refuse = 1, grant = 0." in Path("loan.kb").read_text()
    for data in ("theirs.csv", "clients.csv"):
        assert cli("evaluate", "loan.kb", data, "--json").json == expected


def test_saving_leaves_included_files_where_they_are(cli):
    Path("outer.kb").write_text('include "loan.kb".\n')
    assert cli("evaluate", "outer.kb", "theirs.csv", *MAPPING, "--save").status == 0
    assert Path("outer.kb").read_text().startswith('include "loan.kb".\n\ncolumn income')
    assert Path("loan.kb").read_text() == BASE
    assert cli("evaluate", "outer.kb", "theirs.csv", "--cost", "refuse=5", "--save").status == 0
    assert "refuse [cost refuse 5].  # what we decide" in Path("loan.kb").read_text()


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("1,low,no,1\n2,low,no,0", "No label is a value of `loan`: the data have `1` (1), `0` (1)"),
        ("1,low,no,grant\nlots,low,no,grant", "row 3: `lots` in `income` is not a number"),
        ("1,low,no,grant\n2,low,maybe,grant", "row 3: `maybe` in `unemployed` is neither yes nor no"),
        ("1,low,no,", "no row with a value for `loan`"),
    ],
)
def test_cells_that_cannot_be_meant_are_refused(cli, cells, message):
    result = cli("evaluate", "loan.kb", "-", stdin=f"income,account,unemployed,loan\n{cells}\n")
    assert result.status == 2 and message in result.err


def test_unseen_values_and_unlabelled_rows_are_counted(cli):
    result = cli("evaluate", "loan.kb", "-", "--json", stdin=CLIENTS + "1,5,hihg,no,\n2,-5,hihg,no,grant\n")
    assert (result.json["rows"], result.json["unlabelled"]) == (5, 1)
    assert "`account` has unknown values in 2 cells: `hihg` (2)" in result.err
    assert (
        "--value account:high=hihg" in result.err
        and "1 row, where income lies outside 0..1000000" in result.err
    )


def test_evaluate_gives_the_figures_of_the_predictions(cli):
    figures = cli("evaluate", "loan.kb", "clients.csv", "--json").json
    assert (figures["accuracy"], figures["rules"], figures["conditions"]) == (0.5, 3, 3)
    assert figures["log_loss"] == pytest.approx(metrics.log_loss([1, 0, 1, 1], GRANT))
    assert (figures["auc"], figures["confusion"], figures["positive"]) == (
        1,
        [[1, 1, 1], [0, 1, 0]],
        "refuse",
    )
    assert [each["flagged"] for each in figures["cutoffs"][-9:]] == [4, 4, 4, 3, 2, 2, 2, 1, 1]
    shown = cli("evaluate", "loan.kb", "clients.csv").out
    assert all(word in shown for word in ("50.0%", "Confusion", "recall", "AUC", "Calibration", "Cut-offs"))


def test_a_cutoff_or_costs_change_decisions_and_not_beliefs(cli):
    def decisions(*options):
        result = cli("predict", "loan.kb", "clients.csv", *options)
        assert grants(result) == pytest.approx(GRANT)
        return [row["prediction"] for row in rows(result.out)]

    assert decisions("--cost", "refuse=5") == ["refuse"] * 4
    assert decisions("--refer", "0.5..0.8") == ["", "refuse", "", ""]
    assert (
        decisions("--cutoff", "refuse=0.8", "--save") == decisions() == ["grant", "refuse", "grant", "grant"]
    )
    assert Path("loan.kb").read_text() == BASE.replace("grant, refuse.", "grant, refuse [cutoff refuse 0.8].")


@pytest.mark.parametrize("words", [("yes", "no"), ("TRUE", "FALSE"), (1, 0), (True, False)])
def test_labels_of_a_yes_no_goal(words):
    theory = kbshell.parse("if a then fraud (0.9).").theory
    cells = {"a": ["y", "0.25"], "Fraud": list(words), "other": [1.5, 2]}
    inputs, labels, others = read_for(theory, cells, goal="fraud", others=True)
    assert (labels.values, labels.codes.tolist()) == (("false", "true"), [1, 0])
    assert [inputs.row(0), inputs.row(1), others.row(0)] == [{"a": "true"}, {"a": 0.25}, {"other": 1.5}]


@pytest.mark.parametrize(
    ("cells", "codes"), [(["0", "1"], [1, 0]), (["proven", "cleared"], [1, 0]), (["proven", "yes"], [1, 1])]
)
def test_mapping_one_of_two_values_settles_the_other(cells, codes):
    theory, options = kbshell.parse("always fraud (0.6).").theory, {"fraud": {True: cells[0]}}
    matched = read_for(theory, {"fraud": cells}, kbshell.ReadOptions(values=options), goal="fraud")
    assert matched.labels.codes.tolist() == codes


def test_written_text_stays_text_in_a_spreadsheet(cli):
    cells = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =A1", "-A1", "-1.5e-3", "-", "+420 123", "a=b"]
    table = "=name,income,account,unemployed\n" + "".join(f"{cell},1,low,no\n" for cell in cells)
    written = rows(cli("predict", "loan.kb", "-", stdin=table).out)
    assert [row["'=name"] for row in written] == [*(f"'{cell}" for cell in cells[:6]), *cells[6:]]


def test_the_dialect_of_the_output(cli):
    cli("predict", "loan.kb", "clients.csv", "-o", "out.csv", "--semicolons", "--bom")
    assert (
        rows(Path("out.csv").read_text(), delimiter=";")[2].items()
        >= {"\ufeffid": "009", "belief_grant": "0,5"}.items()
    )


def test_no_file_is_lost(cli, monkeypatch):
    Path("link.csv").symlink_to("clients.csv")
    for output in ("clients.csv", "link.csv", "loan.kb"):
        assert cli("predict", "loan.kb", "clients.csv", "-o", output).status == 2
    monkeypatch.setattr(sources, "CHUNK_BYTES", 300)
    late_fault = CLIENTS + "1,1,low,no,grant\n" * 50 + "1,2\n"
    assert "row 56" in cli("predict", "loan.kb", "-", "-o", "theirs.csv", "--force", stdin=late_fault).err
    assert [Path(name).read_text() for name in ("loan.kb", "clients.csv", "theirs.csv")] == [
        BASE,
        CLIENTS,
        THEIRS,
    ]
    assert len(list(Path().iterdir())) == 4


class Threshold:
    target, classes, columns = "size", ("small", "big"), Table.of({"x": [0.0]})

    def beliefs(self, inputs):
        return np.eye(2)[(inputs["x"].numbers > 5) * 1]


def test_any_predictor_is_scored_alike():
    cells = {"Length": ["1", "7,5", "9"], "size": ["Small", "big", "small"]}
    mapping = {"columns": {"x": "Length"}}
    assert kbshell.predict(Threshold(), cells, **mapping)["prediction"].to_list() == ["small", "big", "big"]
    figures = json.loads(json.dumps(kbshell.evaluate(Threshold(), cells, **mapping).to_data()))
    assert (figures["accuracy"], figures["rules"]) == (pytest.approx(2 / 3), None)
    with pytest.raises(KbshellError, match="no column for `x`"):
        kbshell.predict(Threshold(), cells)


@pytest.mark.parametrize(("name", "right"), [("promoters", 53), ("splice", 1940)])
def test_the_published_theories_score_as_published(shared_data, name, right):
    result = kbshell.load(shared_data / f"theories/{name}.kb").evaluate(shared_data / f"theories/{name}.csv")
    assert round(result.accuracy * result.rows) == right


def test_a_mistyped_label_is_a_mistake_that_leaves_the_quality_of_the_beliefs_alone(cli):
    clean = cli("evaluate", "loan.kb", "clients.csv", "--json").json
    slipped = cli("evaluate", "loan.kb", "-", "--json", stdin=CLIENTS + "011,90000,high,no,grnat\n").json
    assert slipped["accuracy"] == 2 / 5
    for figure in ("auc", "log_loss", "calibration", "calibration_error", "cutoffs"):
        assert slipped[figure] == (pytest.approx(clean[figure]) if figure == "log_loss" else clean[figure])


def test_a_late_third_cell_undoes_no_inferred_mapping_in_silence(cli, monkeypatch):
    monkeypatch.setattr(sources, "CHUNK_BYTES", 300)
    Path("theirs.csv").write_text(THEIRS + "1;L;0;0\n" * 200 + "1;L;0;2\n")
    assert "the data have `0`, `2`" in cli("evaluate", "loan.kb", "theirs.csv", *MAPPING).err


def test_with_keep_case_another_spelling_is_another_value():
    scored = kbshell.parse("if x = b then g.").predict({"x": ["b", "B"]}, keep_case=True)
    assert scored["prediction"].to_list() == [True, False]


def test_a_concluded_text_is_filled_in_wherever_it_is_decided():
    base = kbshell.parse("""
        ask child: list. ask who: text. let n = count(child(C)). goal note: text.
        if who is known and n > 0 then note = '{who} has {n}'. otherwise note = none.
    """)
    case = base.run({"child": ["a", "b"], "who": "Ann"})
    assert case.decisions["note"] == case.to_json()["decisions"]["note"] == "Ann has 2"
    assert case.how().lines[0].remark == "yes"
    assert case.flip().decisions["note"] == "none"
    cells = {"child": ["a; b", "none", "c"], "who": ["Ann", "Bob", "Cy"]}
    assert base.predict(cells)["prediction"].to_list() == ["Ann has 2", "none", "Cy has 1"]


def test_advice_does_not_quote_an_answer_that_is_set_aside():
    base = kbshell.parse('ask partner: text [when married]. if x then ok. if x then say "With {partner}.".')
    rows = [{"married": married, "partner": "Bo", "x": True} for married in (True, False, None)]
    said = ["With Bo.", "With [partner].", "With [partner]."]
    assert base.predict(rows)["advice"].to_list() == [base.run(row).advice[0] for row in rows] == said


def test_the_parts_of_a_source_may_store_a_column_in_different_types(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "a.csv").write_text("n,id\n1,a\n7,b\n")
    pl.DataFrame({"n": [9], "id": ["c"]}).write_parquet(tmp_path / "parts" / "b.parquet")
    scored = kbshell.parse("if n > 5 then big.").predict(tmp_path / "parts")
    assert scored["prediction"].to_list() == [False, True, True]


@pytest.mark.parametrize(
    ("rules", "labels"),
    [
        ("goal g: any of a, b. if x then g = a. if n > 1 then g = b.", ["b; a", "a", "b", "none"]),
        (
            "goal g: text. if x and n is known then g = 'Pay {n}'. otherwise g = free.",
            ["Pay 2", "Pay 1", "free", "free"],
        ),
    ],
)
def test_a_set_of_values_or_a_filled_in_text_is_right_where_it_is_the_label(rules, labels):
    base, cells = kbshell.parse(rules), {"x": [True, True, False, False], "n": [2, 1, 2, 1]}
    assert base.evaluate(cells | {"g": labels}).accuracy == 1
    assert base.evaluate(cells | {"g": [*labels[:3], labels[0]]}).accuracy == 0.75
    assert "<strong>100.0%</strong>" in kbshell.report(base, cells | {"g": labels})


def test_leaving_out_a_column_whose_gaps_were_learned_from_is_pointed_out(cli, tmp_path):
    (tmp_path / "b.kb").write_text("""
        if income is unknown then risky (0.8). if income < 9 and late then risky (0.7).
        profile income [counts 90, missing 10]. profile late [values true false, counts 50 40, missing 10].
    """)
    (tmp_path / "t.csv").write_text("income,late,risky\n5,yes,yes\n20,no,no\n")
    for command in ("predict", "evaluate"):
        assert (
            "takes an empty `income` as evidence" in cli(command, "b.kb", "t.csv", "--ignore", "Income").err
        )
        assert "as evidence" not in cli(command, "b.kb", "t.csv", "--ignore", "late").err
    (tmp_path / "blank.csv").write_text("income,late,risky\n" + ",yes,yes\n" * 30)
    (tmp_path / "one.csv").write_text("income,late,risky\n,yes,yes\n")
    for command in ("predict", "evaluate"):
        assert "takes an empty `income` as evidence" in cli(command, "b.kb", "blank.csv").err
        assert "as evidence" not in cli(command, "b.kb", "one.csv").err
