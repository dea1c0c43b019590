"""A base as whole points."""

import csv
import io
import math
import random
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import kbshell
from kbshell.data.grid import read_grid
from kbshell.data.table import Table
from kbshell.exchange.scorecard import Scorecard
from kbshell.language import format_condition

BASE = """ask age: number. ask income: number. ask job: one of none, clerk, manager. ask owner. ask fraud.
goal loan: one of good, bad [cutoff bad 0.3].
prior loan = bad 0.2.
if age < 25 then loan = bad (ls 2, ln 0.9). if age in 22..40 then loan = bad (0.6).
if income rises from 1000 to 4000 then loan = good (ls 3, ln 0.5).
if job = none then loan = bad (0.8). if owner then loan = good (0.7).
if job != manager and age > 60 then loan = bad (ls 1.5, ln 0.95).
if owner and income falls from 3000 to 2000 then loan = bad (ls 1.4, ln 0.9).
if fraud then loan = bad.
"""


def clients(count=300):
    chance = random.Random(0)
    values = {
        "age": [*range(18, 70), None],
        "income": [*range(0, 6000, 250), None],
        "job": ["none", "clerk", "manager", None],
        "owner": [True, False],
        "fraud": [False],
    }
    return [{name: chance.choice(each) for name, each in values.items()} for _ in range(count)]


@pytest.mark.filterwarnings("ignore")
def test_the_points_of_the_lines_that_hold_give_the_odds():
    base, rows = kbshell.parse(BASE), clients()
    card = [*csv.DictReader(io.StringIO(kbshell.export(base, "scorecard", score=500, odds=10, double=40)))]
    lines = [line for line in card if line["characteristic"][0] != "("]
    adding = [f"if {line['condition']} then points += {line['points']} [share 0]." for line in lines]
    declarations = BASE.splitlines()[0]
    points = kbshell.parse("\n".join([declarations, "goal points: number.", *adding])).predict(rows)[
        "prediction"
    ]
    beliefs = base.predict(rows)["belief_good"]
    for row, total, belief in zip(rows, points + int(card[0]["points"]), beliefs):
        exact = 500 + 40 * math.log2(belief / (1 - belief) / 10)
        assert total == pytest.approx(exact, abs=4), row
    assert [line["condition"] for line in lines if line["characteristic"] == "age"] == [
        "age < 22",
        "age >= 22 and age < 25",
        "age >= 25 and age <= 40",
        "age > 40",
        "age is unknown",
    ]
    assert [line["condition"] for line in card if line["characteristic"] == "(decision)"] == [
        "loan = good from 416 points, else bad",
        "loan = bad at any score if fraud",
    ]


def test_the_command_counts_what_rounding_changes_and_writes_a_workbook(cli):
    Path("b.kb").write_text("goal good. if not a then good (0.501). if a then good (0.9).")
    pl.DataFrame({"a": [True, False, False]}).write_csv("t.csv")
    for _ in range(2):
        result = cli(
            "export", "b.kb", "--to", "scorecard", "--odds", "1", "--data", "t.csv", "-o", "card.xlsx"
        )
        assert "changes 2 of 3 decisions" in result.err
    assert read_grid("card.xlsx").rows[1:3] == [["(start)", "every case", 600], ["a", "not a", 0]]
    Path("deep.kb").write_text("if a then b (0.7). if b then c (0.8).")
    assert "`b` is a matter of degree" in cli("export", "deep.kb", "--to", "scorecard").err


@pytest.mark.parametrize(
    "slope", ["rises from 1950-01-01 to 1990-01-01", "falls from 1990-01-01 to 1950-01-01"]
)
def test_every_line_of_a_slope_over_dates_is_written_in_dates(slope):
    declarations = "ask born: date. ask smoker."
    base = kbshell.parse(f"{declarations} if smoker and born {slope} then ill (ls 1.3, ln 0.5).")
    lines = Scorecard(base.theory, None, 600, 50, 20, 2).lines
    conditions = [format_condition(line.condition) for line in lines]
    reach = "> 1950-01-01" if slope.startswith("rises") else "<= 1990-01-01"
    assert conditions[-1] == f"not (smoker and born {reach})"
    kbshell.parse(declarations + "".join(f" if {each} then p." for each in conditions))


@pytest.mark.parametrize(
    "rules",
    [
        "ask n: number [when a]. if n > 3 then good (ls 2, ln 0.5).",
        "ask n: number [when a]. if n rises from 1 to 9 then good (ls 2, ln 0.5).",
        "if n > 3 then good (ls 2, ln 0).",
        "if n > 3 then good (ls inf, ln 0.5).",
    ],
)
def test_a_question_with_a_when_and_the_soft_side_of_a_hard_rule_get_their_points(rules):
    base = kbshell.parse(f"goal good. ask a. if a then good (0.8). {rules}")
    rows = Table.of({"n": [0, 5, 10] * 2, "a": [True] * 3 + [False] * 3})
    beliefs = base.network().score(rows, "good").beliefs
    weighed = beliefs.min(axis=1) > 0
    exact = 600 + 20 * np.log2(beliefs[weighed, 1] / beliefs[weighed, 0])
    assert np.abs(Scorecard(base.theory, None, 600, 1, 20, 2).scores(rows)[weighed] - exact).max() <= 2


@pytest.mark.parametrize(
    "rule",
    [
        "a and n in fuzzy(1, 4, 6, 9) then good (0.8)",
        "n in fuzzy(1, 4, 6, 9) then good (0.8) [threshold 0.2]",
    ],
)
def test_a_degree_that_no_line_can_show_is_refused(rule):
    with pytest.raises(kbshell.KbshellError, match="has no fixed points"):
        kbshell.export(kbshell.parse(f"if {rule}."), "scorecard")


def test_a_hard_rule_decides_on_the_side_that_leaves_no_doubt():
    base = kbshell.parse("if a then good (0.8). if b then good (ls 2, ln 0). if c then good (ls 0, ln inf).")
    texts = [text for _, text, _ in Scorecard(base.theory, None, 600, 1, 20, 2).rows()]
    assert [text for text in texts if "any score" in text] == [
        "good = false at any score if not b",
        "good = false at any score if c",
        "good = true at any score if not c",
    ]


@pytest.mark.parametrize("kind", ["number", "integer"])
@pytest.mark.parametrize("step", [1, 8])
def test_the_bins_of_a_slope_leave_no_gap_and_lie_within_half_a_step_of_it(kind, step):
    for premise in ("n rises from 3 to 40", "a and n falls from 40 to 3"):
        base = kbshell.parse(f"ask n: {kind}. goal good. if {premise} then good (ls 9, ln 0.5).")
        card = Scorecard(base.theory, None, 600, 1, 20, step)
        rows = Table.of(
            {
                "n": np.arange(0, 45, 1 if kind == "integer" else 0.25),
                "a": [True] * (45 if kind == "integer" else 180),
            }
        )
        beliefs = base.network().score(rows, "good").beliefs
        exact = 600 + 20 * np.log2(beliefs[:, 1] / beliefs[:, 0])
        assert np.abs(card.scores(rows) - exact).max() <= step * 0.6 + 0.5
