"""One meaning of decided: policies, decisions that wait for an answer, and numbers with bounds."""

import sqlite3
import tracemalloc
from contextlib import closing
from datetime import date, timedelta

import numpy as np
import pytest
from dateutil.relativedelta import relativedelta

import kbshell
from kbshell.engine import dates
from kbshell.model import as_number

TRIAGE = """goal acs [{policy}]. goal urgency: one of ambulance, routine. prior acs 0.08.
    if crushing then acs (0.85). if acs then urgency = ambulance. otherwise urgency = routine."""
CREDIT = """goal eligible. goal rate: number. if earned > 0 then eligible, rate = 100.
    if investment > 11950 then not eligible, rate = 0 [priority 1]."""


def run(text, **answers):
    return kbshell.parse(text).run(answers)


@pytest.mark.parametrize(
    ("policy", "urgency"),
    [
        ("cutoff 0.15", "ambulance"),
        ("cost true 9", "ambulance"),
        ("cutoff 0.4", "routine"),
        ("refer 0.2..0.6", None),
    ],
)
def test_rules_read_the_decision_of_a_policy(policy, urgency):
    assert run(TRIAGE.format(policy=policy), crushing=True).decision("urgency") == urgency


def test_an_exception_that_cannot_be_evaluated_withholds_the_decision():
    case = run(CREDIT, earned=100)
    assert (case.decisions, case.needed) == ({"eligible": None, "rate": None}, ["investment"])
    assert case.belief("eligible") == 1
    assert run(CREDIT, earned=100, investment=0).decisions == {"eligible": True, "rate": 100}
    assert run(CREDIT, investment=20000).decisions == {"eligible": False, "rate": 0}


def test_a_default_stands_in_and_a_required_answer_does_not_go_missing():
    case = run(CREDIT + " ask investment: number [default 0].", earned=100)
    assert (case.decision("rate"), case.needed, case.defaulted) == (100, [], ["investment"])
    case = run(CREDIT + " ask consent [required].", earned=100, investment=0)
    assert (case.decisions, case.needed) == ({"eligible": None, "rate": None}, ["consent"])


@pytest.mark.parametrize(
    ("rule", "answers", "decision"),
    [
        ("if banned then not loan.", {}, None),
        ("if banned then loan.", {}, True),
        ("if banned then not loan (0.99).", {}, True),
        ("if odd then fraud (0.7). if fraud then not loan.", {}, None),
        ("if odd then fraud (0.7). if fraud then not loan.", {"odd": False}, True),
        ("if odd then fraud (0.7). if fraud then not loan.", {"odd": True}, False),
        (
            "goal fraud [refer 0.6..0.8]. if odd then fraud (0.7). if fraud then not loan.",
            {"odd": True},
            None,
        ),
        ("ask debt: number [when odd]. if debt < 9 then not loan.", {"odd": False, "debt": 1}, True),
    ],
)
def test_a_hard_rule_against_weighted_ones(rule, answers, decision):
    assert (
        run(f"goal loan. if rich then loan (0.9). {rule}", rich=True, **answers).decision("loan") is decision
    )


def test_priority_holds_for_a_premise_that_is_decided_but_not_certain():
    text = """goal care: one of er, home. if pain then acs (0.8).
        if acs then care = er [priority 1]. always care = home."""
    assert [run(text, pain=pain).decision("care") for pain in (True, None, False)] == ["er", None, "home"]


def test_a_question_is_asked_if_it_could_take_a_number_away():
    kb = kbshell.parse("prior h 0.8. goal g: number. if a then h (0.2). if h then g = 1.")
    assert kb.consult().next_question() == "a"


def test_a_score_over_its_threshold_ends_the_questions():
    kb = kbshell.parse("""goal alert. ask c: number in 0..2.
        if a then score += 2. if b then score += 1. always score += c. if score >= 2 then alert.""")
    case = kb.consult()
    case.tell("a", True)
    assert (case.next_question(), case.decisions) == (None, {"score": None, "alert": True})
    assert case.state().bounds("score") == (2, 5)
    assert kb.run({"a": False, "b": False}).needed == ["c"]


def test_the_calendar():
    generator = np.random.default_rng(0)
    days = [date(1890, 1, 1) + timedelta(int(each)) for each in generator.integers(0, 80_000, 2000)]
    days += [
        date(2000, 2, 29),
        date(2018, 2, 28),
        date(2023, 1, 31),
        date(2023, 2, 28),
        date(1, 1, 1),
        date.max,
    ]
    numbers = np.array(list(map(as_number, days)))
    for part in "year", "month", "day":
        assert getattr(dates, part)(numbers).tolist() == [getattr(day, part) for day in days]
    assert dates.weekday(numbers).tolist() == [day.isoweekday() for day in days]
    spans = list(map(relativedelta, days[1:], days))
    assert dates.years(numbers[:-1], numbers[1:]).tolist() == [span.years for span in spans]
    assert dates.months(numbers[:-1], numbers[1:]).tolist() == [
        12 * span.years + span.months for span in spans
    ]
    for months in -13, 1, 216:
        later = [as_number(day + relativedelta(months=months)) for day in days[:-2]]
        assert dates.add_months(numbers[:-2], months).tolist() == later


@pytest.mark.parametrize("weight", ["", "(0.9)"])
def test_ranges_take_memory_in_step_with_the_values(weight):
    values = range(3000)
    rules = "".join(f"if x >= {i} and x < {i + 1} then g = v{i} {weight}.\n" for i in values)
    case = kbshell.parse(f"goal g: one of {', '.join(f'v{i}' for i in values)}.\n{rules}").consult()
    assert case.network
    tracemalloc.start()
    question, peak = case.next_question(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert question == "x" and peak < 10e6


@pytest.mark.parametrize("note", ["", ", default 5", ", required"])
@pytest.mark.parametrize("job", [True, False, None])
@pytest.mark.parametrize("rule", ["if h > 30 then g.", "if h is known then g.", "if h + 1 > 0 then g."])
def test_an_answer_counts_only_where_a_consultation_would_ask_for_it(note, job, rule):
    kb = kbshell.parse(f"goal g. ask job. ask h: number [when job{note}]. {rule} otherwise not g.")
    answers = {"job": job, "h": 40}
    for early in {}, {"h": 40}:
        case = kb.consult()
        case.tell_all(early)
        while question := case.next_question():
            case.tell(question, answers[question])
        assert kb.run(answers).decision("g") is case.decision("g")
    assert kb.run(answers).decision("g") is kb.run(answers if job else {"job": job}).decision("g")


def test_the_default_is_shown_where_it_stands_in_for_an_answer_that_may_not_apply():
    case = run("ask job. ask h: number [when job, default 5]. if h > 30 then g.", h=40)
    assert [each.text for each in case.summary().assumed] == ["5 (assumed)"]


def test_the_condition_of_an_answer_is_needed_and_sql_waits_for_it():
    kb = kbshell.parse("goal g. ask job. ask h: number [when job]. if h > 30 then g. otherwise not g.")
    case = kb.run({"h": 40})
    assert (case.decision("g"), case.needed) == (None, ["job"])
    assert "not known to apply" in str(case.how("g"))
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(
            "CREATE TABLE cases (job, h); INSERT INTO cases VALUES ('yes', 40), ('no', 40), (NULL, 40)"
        )
        database.row_factory = sqlite3.Row
        rows = database.execute(kbshell.export(kb, "sql", dialect="sqlite"))
        assert [row["prediction"] for row in rows] == [1, 0, None]


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("goal fraud [refer 0.6..0.8]. if odd then fraud (0.7).", "since fraud is referred"),
        ("if odd then fraud. if rich then not fraud.", "since fraud is contradicted"),
        ("if odd and unasked then fraud.", "for want of an answer"),
    ],
)
def test_a_withheld_decision_names_its_cause(rules, cause):
    case = run(f"goal loan. if rich then loan (0.9). if fraud then not loan. {rules}", rich=True, odd=True)
    assert str(case.how("loan")).splitlines()[0].rstrip(")").endswith(f"undecided, {cause}")
