"""A policy with entities, dates, sums and advice says the same, in plain words, wherever it is used."""

import pytest

import kbshell

FLEET = """
currency GBP.
ask owner: text.  ask trade: one of shop, farm [required].  label trade = shop "Retail".
ask vehicle: list.
ask weight(V): integer in 0..9000 [when vehicle(V)].
ask first(V): date [when vehicle(V)].
goal total: money.  goal tax(V): money.  goal heavy.  goal due: date.
if vehicle(V) then tax(V) += (if weight(V) > 3500 then 600 else 335).
if vehicle(V) and years(first(V), today) >= 40 then tax(V) = 0 [priority 1].
let total = sum(tax(V), vehicle(V)).
if max(weight(V), vehicle(V)) > 7500 then heavy.
if trade = shop then due = today + 1 month.
if vehicle(V) then say "{owner} pays {tax(V)} for {V}.".
if vehicle(V) then say "Pay by {due}.".
"""
CASE = {
    "today": "2026-01-31",
    "owner": "Al",
    "trade": "shop",
    "vehicle": ["a", "b"],
    "weight(a)": 8000,
    "weight(b)": 900,
    "first(a)": "2020-01-01",
    "first(b)": "1986-01-31",
}


@pytest.fixture(scope="module")
def fleet():
    return kbshell.parse(FLEET)


def table(cases):
    return {
        name: ["; ".join(each[name]) if isinstance(each[name], list) else each[name] for each in cases]
        for name in CASE
    }


@pytest.mark.filterwarnings("ignore")
def test_a_table_gets_the_advice_and_reasons_of_its_cases(fleet):
    gaps = [{"owner": None, "weight(a)": None, "trade": "farm"}, {"trade": None}, {"vehicle": None}]
    cases = [CASE, *(CASE | each for each in gaps)]
    said = [
        "Al pays £600.00 for a. Al pays £0.00 for b. Pay by 28 February 2026.",
        "[owner] pays from £335.00 to £600.00 for a. [owner] pays £0.00 for b.",
        "",
        "",
    ]
    assert [" ".join(fleet.run(each).advice) for each in cases] == said
    for goal in ("total", "heavy"):
        scored = kbshell.predict(fleet, table(cases), goal=goal, explain=True)
        assert scored["advice"].fill_null("").to_list() == said
        assert scored["reason_1"][0] and "unknown" not in scored["reason_1"][0]


def test_reasons_name_what_counted_and_no_internal_name(fleet):
    assert {
        "Heavy because weight of a is 8000.",
        "Tax of a includes £600.00 because weight of a (8000) is above 3500.",
        "Tax of b is £0.00 because the number of years from first of b to today (40) is at least 40.",
    } <= set(reasons := fleet.run(CASE).summary().reasons)
    assert not any("(when" in each or "(V)" in each for each in reasons)


def test_a_date_that_no_rule_gives_does_not_apply(fleet):
    def outcomes(answers):
        return {each.name: each.text for each in fleet.run(answers).summary().outcomes}

    assert outcomes(CASE | {"trade": "farm"})["due"] == "does not apply"
    assert outcomes({}) == dict.fromkeys(["total", "heavy", "due"], "undecided")


def test_a_review_keeps_each_entity_together_and_outlives_a_removal(fleet):
    case = fleet.consult()
    case.tell_all(CASE)
    assert [each.name for each in case.review()][3:5] == ["weight(a)", "first(a)"]
    case.change({"vehicle": ["b"]})
    assert [each.name for each in case.review() if "(" in each.name] == ["weight(b)", "first(b)"]


@pytest.mark.filterwarnings("ignore")
def test_data_show_the_rules_about_entities_that_never_fire(fleet):
    found = fleet.check(data=table([CASE | {"first(b)": "1986-02-01"}, CASE | {"vehicle": ["a"]}]))
    assert [each.location.line for each in found if each.code == "never-fires"] == [9]


def test_today_keeps_its_name():
    with pytest.raises(kbshell.KbshellError, match="cannot be renamed"):
        kbshell.parse(FLEET).rename("today", "now")


def test_a_clerk_is_corrected_in_the_words_of_the_question(cli, tmp_path):
    (tmp_path / "fleet.kb").write_text(FLEET)
    options = ["consult", "fleet.kb", "--set", "owner=Al", "--set", "vehicle=none"]
    assert "Expected: Retail, farm." in cli(*options, stdin="x\n").err
    assert "`x` passt nicht" in cli(*options, "--lang", "de", stdin="x\n").err


def test_the_proof_of_an_exact_goal_comes_without_odds(cli, tmp_path):
    (tmp_path / "p.kb").write_text("ask pay: money [default 0]. if pay < 5 then poor.")
    shown = cli("run", "p.kb", "--explain").out
    assert shown.count("Reasons") == 1 and "+" not in shown


def test_a_sum_that_is_still_open_shows_the_part_that_settled_a_decision():
    base = kbshell.parse("goal admit. if a then n += 3. if b then n += 2. if n >= 3 then admit.")
    assert base.run({"a": True}).summary().reasons == [
        "Admit because n (from 3 to 5) is at least 3.",
        "N includes 3 because a.",
    ]


def test_a_sentence_says_how_many_facts_it_leaves_out():
    base = kbshell.parse(
        "goal n: number. ask pet: list. ask fee(P): number [when pet(P)]. let n = sum(fee(P), pet(P))."
    )
    case = base.run({"pet": [*"abcdefg"]} | {f"fee({each})": 1 for each in "abcdefg"})
    assert case.summary().reasons[0].endswith("fee of d is 1 and 3 more.")


@pytest.mark.parametrize("command", ["run", "report", "consult"])
def test_a_misspelt_entity_is_pointed_out(cli, tmp_path, command):
    (tmp_path / "fleet.kb").write_text(FLEET)
    result = cli(command, "fleet.kb", "--set", "vehicle=lorry", "--set", "weight(lory)=5", stdin="")
    assert "Did you mean `lorry`?" in result.err


def test_a_table_is_not_scored_for_a_goal_of_each_entity(fleet):
    with pytest.raises(kbshell.KbshellError, match="a value for each entity"):
        kbshell.predict(fleet, table([CASE]), goal="tax(a)")
    one = kbshell.parse(FLEET + "goal own: money. let own = tax(a).")
    assert kbshell.predict(one, table([CASE]), goal="own")["prediction"].to_list() == [600]


@pytest.mark.parametrize("command", ["report", "consult"])
def test_no_result_rests_on_a_misspelt_relation(cli, tmp_path, command):
    (tmp_path / "fleet.kb").write_text(FLEET.replace("if vehicle(V) then tax", "if vehicel(V) then tax"))
    assert "No fact or rule defines `vehicel/1`" in cli(command, "fleet.kb", "--set", "vehicle=a").err


def test_a_stop_reports_no_verdict_that_the_questions_not_asked_could_overturn():
    base = kbshell.parse("""
        goal urgent. goal heart. prior heart 0.1.
        if collapsed then urgent, say "Call." [stop].  if pain then heart (0.99).
    """)
    assert [each.name for each in base.run({"collapsed": True}).summary().outcomes] == ["urgent"]


def test_a_value_of_higher_priority_ends_the_questions():
    base = kbshell.parse("goal u: one of a, b. if p then u = a [priority 1]. if q then u = b.")
    case = base.consult()
    case.tell("p")
    assert case.next_question() is None and base.run({"p": True}).needed == []
    assert kbshell.load("triage").run({"collapsed": True}).summary().outcomes[0].name == "urgency"
