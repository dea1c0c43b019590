"""Graphs and reports of a base that uses types, entities, dates, amounts and advice."""

from pathlib import Path

import pytest

import kbshell
from kbshell.language import parse_theory
from kbshell.progress import Monitor
from tests.exchange.reports.pages import having, parsed, text


@pytest.fixture(scope="module")
def policy():
    return kbshell.KnowledgeBase(
        parse_theory((Path(__file__).parents[2] / "language" / "policy.kb").read_text())
    )


def test_the_network_follows_entities_questions_and_advice(policy):
    graph = kbshell.graph(policy, rules=False)
    arrows = {(graph.nodes[each.source].label, graph.nodes[each.target].label) for each in graph.edges}
    assert arrows >= {
        *(
            ("child", "birthday(C)"),
            ("birthday(C)", "age(C)"),
            ("today", "age(C)"),
            ("age(C)", "qualifies/1"),
        ),
        *(("qualifies/1", "n"), ("at_school(C)", "fees"), ("child", "toddlers"), ("job", "hours")),
        *(("job", "taper"), ("today", "allowance"), ("claimant", "advice"), ("school(C)", "rate(C)")),
    }
    details = {node.detail for node in kbshell.graph(policy).nodes}
    assert "+= 17.25 * (n - 1), from 2025-04-06, until 2027-04-05" in details
    assert "“Your income is too high for this scheme.”, stop" in details


@pytest.mark.parametrize(
    "words",
    [
        "If n is above 1, then 17.25 * (n - 1) is added to allowance. It applies from 2025-04-06 until 2027",
        "then floor_rate is at least 5.",
        "then the advice is “Your income is too high for this scheme.” and no more questions are asked.",
        "If school(C) is not state and school(C) is school(D), then band(C) is high.",
        "taper is 0.5 if income is above 50000, or else 0 if job is none, or else 1 +",
        "If born is low (by degrees, from 2000-01-01 to 1990-01-01)",
        "No rule may read sex, post code (Protected).",
        "Asked only where child(C) holds and fee(C) is known",
        "money in EUR",
        "none: Out of work",
        "If unknown, taken as 0",
        "In the section About you",
    ],
)
def test_the_report_says_it_in_words(page, words):
    assert words in text(page)


@pytest.fixture(scope="module")
def page(policy):
    return parsed(kbshell.report(policy))


def test_the_report_has_the_title_and_every_rule(page, policy):
    assert text(page.find(".//h1")) == "Family allowance"
    assert len(having(page, "number")) == sum(
        len(each.conclusions + each.advice) for each in policy.theory.rules
    )


def test_results_and_support_follow_dates_sums_and_implausible_rows():
    base = kbshell.parse("""
        ask born: date. ask rent: money in 0..inf. goal due: money.
        if years(born, today) >= 18 then due += (if rent > 500 then 200 else 100).
        if rent > 900 then due = 0 [priority 1].
    """)
    rows = {"born": ["2000-01-01", "2999-01-01", "2000-01-01"], "rent": [800, 800, -5], "due": [210, 0, 0]}
    page = parsed(kbshell.report(base, rows, cases=3, monitor=Monitor()))
    assert base.evaluate(rows, monitor=Monitor()).mean_absolute_error == 5
    assert text(having(page, "tiles")[0][0][1]) == "5"
    assert [text(row[3]) for row in having(page, "rules")[0].find("tbody")] == ["2 66.7%", "0 0.0%"]
