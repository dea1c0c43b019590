"""An interview as staff meet it: sections, `when`, typed answers, advice, review and the result."""

import json
from datetime import date

import pytest

POLICY = """
title "Work grant". currency EUR.
section you "About you". section money "Your means".
ask who: text "Name?" [section you].
ask born: date "Born?" [section you].
ask job: one of none, employed "Work?" [section you, required].
ask hours: integer in 0..80 "Hours?" [section money, when job = employed, help "In a week."].
ask income: money "Income?" [section money].
ask savings: money "Savings?" [section money, default 0].
label job = none "Out of work".
goal grant: money "Weekly grant".
if job = employed and hours > 16 and born < today and savings < 100 then grant = 1234.5.
otherwise grant = 0.
if grant > 0 then say "{who}, you get {grant}.".
if income > 80000 then say "{income} is too much." [stop].
"""
IN_FULL = ["€30,000", "Ann Lee", "employed", "31/12/1990", "20", "?"]


@pytest.fixture(autouse=True)
def policy(tmp_path):
    (tmp_path / "p.kb").write_text(POLICY)


def consult(cli, *lines, options=()):
    return cli("consult", "p.kb", *options, stdin="".join(f"{line}\n" for line in lines))


def test_a_stop_rule_is_asked_first_and_ends_the_questions(cli):
    result = consult(cli, "90,000", "more", options=["--json"])
    assert list(result.json["answers"]) == ["today", "income"]
    assert result.json["advice"] == ["€90,000.00 is too much."] and "Still needed" not in result.err


def test_sections_come_in_order_and_answers_are_echoed(cli):
    out = consult(cli, *IN_FULL).out
    shown = [
        "Work grant",
        "€30,000.00",
        "About you",
        "[Out of work, employed]",
        "31 December 1990",
        "In a week.",
    ]
    places = [out.index(text) for text in [*shown, "Weekly grant: €1,234.50", "Ann Lee, you get €1,234.50."]]
    assert places == sorted(places)
    assert "Savings? €0.00 (assumed)" in out and "belief" not in out


@pytest.mark.parametrize("job", ["out of work", "unknown"])
def test_a_when_that_fails_or_is_unknown_asks_nothing(cli, job):
    assert "Hours?" not in consult(cli, "1", "Ann", job, "1990-01-01", "0", "0").out


def test_a_change_takes_back_what_no_longer_applies(cli):
    result = consult(cli, *IN_FULL, "review", "change 2", "none", options=["--json"])
    assert "  2 Work? employed" in result.err
    assert result.json["decisions"] == {"grant": 0}
    assert {"who", "savings"} < set(result.json["answers"]) and "hours" not in result.json["answers"]


def test_the_proof_names_a_default_and_the_advice(cli):
    out = consult(cli, *IN_FULL, "how", "why not advice").out
    assert "✓ savings < 100  0, by default" in out and "✗ income > 80000  30000" in out


def test_today_is_kept_and_cannot_be_taken_back(cli):
    result = consult(cli, "1", "back", "back", options=["--json"])
    assert result.json["answers"] == {"today": str(date.today())}


@pytest.mark.parametrize(
    ("setting", "lang", "meant"),
    [
        ("income=30,000", [], 30000),
        ("income=EUR 1,234.50", [], 1234.5),
        ("income=1.234,5 €", ["--lang", "de"], 1234.5),
        ("born=01/02/2025", ["--lang", "en_US"], "2025-01-02"),
        ("born=01/02/2025", ["--lang", "en_GB"], "2025-02-01"),
        ("born=today", [], str(date.today())),
        ("who=Smith, John", [], "Smith, John"),
        ("who='unknown'", [], "unknown"),
    ],
)
def test_an_answer_is_read_as_it_is_typed(cli, setting, lang, meant):
    assert (
        cli("run", "p.kb", "--set", setting, *lang, "--json").json["answers"][setting.split("=")[0]] == meant
    )


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("income=$30,000", "another currency"),
        ("income=2,5", "two ways"),
        ("income=7%", "a percentage"),
        ("born=01/02/2025", "could be 2025-02-01 or 2025-01-02"),
        ("hours=20.5", "a whole number"),
    ],
)
def test_an_ambiguous_answer_is_refused_with_the_cause(cli, setting, cause):
    result = cli("run", "p.kb", "--set", setting)
    assert result.status == 2 and cause in result.err


def test_a_percentage(cli, tmp_path):
    (tmp_path / "r.kb").write_text("ask share: number in 0..100. if rate > share then p.")
    assert cli("run", "r.kb", "--set", "rate=7%", "--json").json["answers"] == {"rate": 0.07}
    assert "could be 7 or 0.07" in cli("run", "r.kb", "--set", "share=7%").err


def test_run_reads_answers_from_standard_input(cli):
    answers = {"job": "employed", "hours": 20, "today": "2026-01-01"}
    result = cli("run", "p.kb", "--answers", "-", "--json", stdin=json.dumps(answers)).json
    assert (result["answers"], result["needed"], result["defaulted"]) == (answers, ["born"], ["savings"])


def test_actions_that_do_not_apply_are_not_listed(cli, tmp_path):
    (tmp_path / "a.kb").write_text("if hot then cool. if cold then heat. if damp then air.")
    out = cli("a.kb", stdin="tell hot, cold=no, not damp\nresult\n").out
    assert out.startswith("  cool = yes\n\nReasons\n") and "heat" not in out


def test_a_number_far_from_all_that_was_learned_is_asked_again(cli, tmp_path):
    (tmp_path / "m.kb").write_text(
        "if rate > 0.2 then bad (0.8). profile rate [range 0.05..0.3, cuts 0.2, counts 600 400]."
    )
    assert "far outside" in cli("run", "m.kb", "--set", "rate=11.99").err
    assert cli("consult", "m.kb", "--json", stdin="11.99\n0.12\n").json["answers"] == {"rate": 0.12}
    assert cli("consult", "m.kb", "--json", stdin="11.99\n11.99\n").json["answers"] == {"rate": 11.99}
