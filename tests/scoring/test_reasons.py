"""The reasons for a decision."""

import json
import math
import os
import random
import re
from itertools import compress, product

import pytest

import kbshell
from kbshell.data.table import Table
from kbshell.progress import Monitor
from kbshell.scoring.profile import recorded

LOAN = """
ask income: number. ask job: one of clerk, none. ask late. ask owner [reason "You own no home"].
goal loan: one of grant, refuse [refer 0.45..0.55, better grant].
always loan = refuse (0.6).
if income > 2000 and income < 90000 then loan = grant (0.8).
if income > 4000 then loan = grant (0.6).
if job = none then shaky. if late then shaky.
if shaky then loan = refuse (0.9).
if owner then loan = grant (0.6).
"""


def reasons(base, **answers):
    return [(each.text, each.share) for each in kbshell.reasons_for(base.run(answers)).reasons]


def test_reasons_are_inputs_through_every_level_and_count_rules_that_failed():
    found = reasons(kbshell.parse(LOAN), income=1000, job="none", late=False, owner=False)
    assert found == [
        ("job = none", pytest.approx(math.log(9))),
        (
            "income is low",
            pytest.approx(math.log(4)),
        ),  # a typical income is in the middle one of three grades
        ("You own no home", pytest.approx(math.log(1.5))),
    ]


def test_referred_and_undecided_rows_have_reasons_and_predict_agrees_with_run():
    base = kbshell.parse(LOAN)
    rows = [
        {"income": income, "job": job, "late": late, "owner": owner}
        for income, job, late, owner in product(
            [1000, 3000, None], ["none", "clerk"], [True, False], [True, None]
        )
    ]
    scored = base.predict(rows, explain=True)
    assert scored["referred"].any() and scored.filter("referred")["reason_1"].null_count() == 0
    for answers, row in zip(rows, scored.to_dicts()):
        listed = [
            (row[f"reason_{rank}"], row[f"share_{rank}"]) for rank in (1, 2, 3, 4) if row[f"reason_{rank}"]
        ]
        assert listed == [(text, pytest.approx(share)) for text, share in reasons(base, **answers)]


def test_with_no_better_outcome_the_reasons_are_for_the_decision():
    base = kbshell.parse("if member and (age >= 65 or disabled) then senior.")
    assert [*dict(reasons(base, member=False, age=70, disabled=False))] == ["member = no"]
    assert [*dict(reasons(base, member=True, age=30, disabled=False))] == ["age is low", "disabled = no"]
    assert reasons(base, member=True, age=70, disabled=False)[0][0] == "member = yes"
    assert "member is unknown" in dict(reasons(base, age=70))
    with pytest.warns(UserWarning, match="reasons are for its own decision"):
        base.predict([{"member": True, "age": 70, "disabled": False}], explain=True)


def test_the_shares_of_a_number_are_amounts():
    base = kbshell.parse("""
        ask n: integer. ask km: number. goal fee: number. let trip = 2 * km + 5.
        always fee += 100. if urgent then fee += 40. if n > 0 then fee += 10 * n + trip.
    """)
    found = kbshell.reasons_for(base.run({"urgent": True, "n": 3, "km": 50}))
    assert (found.difference, found.shares) == (175, {"n": 35, "km": 100, "urgent": 40})
    assert [each.text for each in found.reasons] == ["km is high", "urgent = yes", "n is high"]
    assert reasons(base, urgent=True, n=3) == [("km is unknown", 0)]


def random_base(chance):
    tests = [f"{name} {sign} {cut}" for name in "xyz" for sign in "<>" for cut in (2, 5)]
    tests += ["a", "not a", "b", "c = u", "c in {v, w}", "x + y > 6", "z rises from 1 to 7"]

    def rules(conclusions, readable, count):
        for _ in range(count):
            parts = chance.sample(readable, chance.randint(1, 3))
            joiner = " and " if any("rises" in part for part in parts) else chance.choice([" and ", " or "])
            weight = chance.choice(["(0.2)", "(0.7)", "(0.85)", "(ls 3, ln 0.5) [doubt 0.5]"])
            yield f"if {joiner.join(parts)} then {chance.choice(conclusions)} {weight}."

    lines = ["ask c: one of u, v, w. ask a. ask b. ask x: number. ask y: number. ask z: number."]
    lines += [f"goal g: one of p, q, r{chance.choice(['', ' [better q]'])}. if b and x > 2 then d."]
    lines += [*rules(["m"], tests, 2), *rules(["g = p", "g = q", "g = r"], [*tests, "m", "d"], 8)]
    return kbshell.parse("\n".join([f"calculus {chance.choice(['prospector'] * 3 + ['mycin'])}.", *lines]))


VALUES = {"a": [True, False], "b": [True, False], "c": [*"uvw"], **dict.fromkeys("xyz", (0, 3, 4, 8))}


@pytest.mark.parametrize("seed", range(15))
def test_shares_add_up_to_the_difference_in_log_odds(seed):
    chance = random.Random(seed)
    base = random_base(chance)
    for _ in range(8):
        case = base.run({name: chance.choice([*values, None]) for name, values in VALUES.items()})
        found = kbshell.reasons_for(case)
        own, usual = case.beliefs["g"], base.run(found.reference).beliefs["g"]
        leader = max(
            (value for value in own if value != found.against), key=lambda value: round(own[value], 9)
        )
        odds = [math.log(beliefs[leader] / beliefs[found.against]) for beliefs in (own, usual)]
        assert sum(found.shares.values()) == pytest.approx(odds[0] - odds[1], abs=1e-9)
        assert len({each.input for each in found.reasons}) == len(found.reasons) <= 4


def test_an_input_that_alone_would_turn_the_decision_is_named_even_where_it_is_typical():
    base = kbshell.parse("""
        ask race: one of a, b. ask debt: number. goal deny.
        if debt > 5 then deny (0.9). if race = b then deny (0.05). always deny (0.4).
    """)
    table = Table.of({"race": ["a"] * 9 + ["b"], "debt": [1] * 7 + [9] * 3, "deny": ["no"] * 7 + ["yes"] * 3})
    profiled = kbshell.KnowledgeBase(recorded(base.theory, table, table, "learn", {}))
    assert reasons(profiled, race="a", debt=9) == [
        ("debt is high", pytest.approx(math.log(9))),
        ("race = a", 0),
    ]


def test_run_and_the_letter_give_the_reasons_of_predict(cli, tmp_path):
    answers = {"income": 1000, "job": "none", "late": False, "owner": False, "fraud": True}
    (tmp_path / "b.kb").write_text(LOAN + "if fraud then loan = refuse.")
    (tmp_path / "a.json").write_text(json.dumps(answers))
    expected = [*kbshell.load("b.kb").predict([answers], explain=True).select("^reason_.$").row(0)]
    assert expected == ["fraud = yes", "job = none", "income is low", "You own no home"]
    result = cli("run", "b.kb", "--answers", "a.json", "--explain", "--json").json
    assert [each["text"] for each in result["reasons"]["loan"]["reasons"]] == expected
    assert result["risk"]["loan"]["refuse"] == pytest.approx(13.5 / 14.5)
    for command in ("run", "report"):
        shown = cli(command, "b.kb", "--answers", "a.json").out
        assert sorted(expected, key=shown.index) == expected


def test_a_part_that_moved_against_its_rule_gets_no_share_of_it():
    base = kbshell.parse("""
        ask bmi: number [default 30]. goal cost: number.
        if smoker and bmi rises from 20 to 40 then cost += 100.
    """)
    assert reasons(base, smoker=True, bmi=25) == [("smoker = yes", 25)]


def test_reasons_reach_the_answers_about_entities():
    child = {"child": ["ann"], "birthday(ann)": "2018-05-05", "disabled(ann)": False, "today": "2026-05-01"}
    case = kbshell.load("family").run(child | {"resident": True, "savings": 90000})
    assert kbshell.reasons_for(case).reasons[0].input == "savings"


def test_a_hard_rule_leaves_the_shares_of_the_other_inputs_as_they_are():
    base = kbshell.parse(
        "goal loan: one of grant, refuse [better grant]. "
        "if late then loan = refuse (0.8). if bankrupt then loan = refuse."
    )
    shares = kbshell.reasons_for(base.run({"late": True, "bankrupt": True})).shares
    assert shares["late"] == pytest.approx(math.log(4))
    assert sum(shares.values()) == pytest.approx(math.log(1e15))


def test_an_approval_does_not_give_what_counted_against_it_as_its_grounds():
    case = {"income": 5000, "job": "clerk", "owner": False}
    granted, refused = (
        kbshell.letter(kbshell.parse(LOAN).run(case | {"late": late})) for late in (False, True)
    )
    assert "You own no home" in granted and "What counted against it" in granted
    assert "What counted against it" not in refused


def test_of_the_inputs_that_could_turn_a_decision_those_that_helped_least_are_named():
    typical = dict(zip("abcde", [0.1, 0.2, 0.3, 0.4, 0.5]))
    rules = "".join(f"if {name} rises from 0 to 1 then ok (ls 9, ln 0.111). " for name in typical)
    profiles = "".join(f"profile {name} [typical {value}]. " for name, value in typical.items())
    base = kbshell.parse(f"goal ok [better true]. prior ok 0.4. {rules}{profiles}")
    found = kbshell.reasons_for(base.run(dict.fromkeys(typical, 0.5)))
    assert [each.input for each in found.reasons] == [*"edcb"]


@pytest.mark.parametrize(
    ("goal", "worse", "better"),
    [
        ("loan: one of refuse, grant", "loan = refuse", "grant"),
        ("deny", "deny", "false"),
        ("grade: one of high_risk, low_risk", "grade = high_risk", "low_risk"),
        ("notApproved", "notApproved", "false"),
        ("default_next_month: one of 0, 1", "default_next_month = 1", 0),
        ("risk: one of high, medium, low", "risk = high", "low"),
    ],
)
def test_an_approval_is_measured_from_the_outcome_whose_name_shows_it_to_be_better(goal, worse, better):
    base = kbshell.parse(
        f"goal {goal}. if bankrupt then {worse} (0.9). if late then {worse} (0.6). always {worse} (0.2)."
    )
    found = kbshell.reasons_for(base.run({"bankrupt": False, "late": True}))
    assert found.against == better
    assert "bankrupt" not in [each.input for each in found.reasons]


def test_a_layered_base_is_measured_from_its_typical_case_and_names_what_could_turn_it():
    base = kbshell.parse("""
        goal loan: one of grant, refuse. profile income [typical 3000]. profile owner [typical false].
        if income > 5000 or owner then secure. if secure then loan = grant (0.9).
        always loan = grant (0.6). if late then loan = refuse (0.8).
    """)
    found = kbshell.reasons_for(base.run({"income": 3000, "owner": False, "late": True}))
    assert found.reference == {"income": 3000, "owner": False, "late": False}
    assert [(each.text, round(each.share, 9)) for each in found.reasons] == [
        ("late = yes", round(math.log(4), 9)),
        ("income is low", 0),
        ("owner = no", 0),
    ]


def test_an_undecided_case_names_what_it_waits_for_and_not_the_other_ways_to_its_goal():
    family = kbshell.load("family")
    child = {"child": ["ann"], "birthday(ann)": "2018-05-05", "disabled(ann)": False, "today": "2026-05-01"}
    found = kbshell.reasons_for(family.run(child))
    assert {name for name, share in found.shares.items() if share} == {"resident"}
    assert reasons(family, resident=True) == [("child is unknown", 0)]
    waiting = kbshell.reasons_for(family.run(child | {"resident": True, "partner": False}), "benefit")
    assert [each.input for each in waiting.reasons] == ["born", "income"]


LAYERS = """
    let ratio = x / (y + 1). prior w 0.3. always points += 1. if a then points += 2.
    if c = u then points += z.
    if b and y > 2 then w (0.8). if x < 5 then w (ls 2, ln 0.4). if m then w (0.7).
    if a and z > 2 then level = high. if not a and ratio > 1 then level = mid. otherwise level = low.
    if b then cap = 2. otherwise cap = y + 1. if x > 2 then kind = s (0.8). if a then kind = t (0.7).
"""
LAYERED_TESTS = [
    *("ratio > 0.9", "ratio in 1..2", "x / 12 > 0.5", "z - x rises from 0 to 4", "points >= 4", "z > cap"),
    *("w", "not w", "level = high", "level in {mid, low}", "kind = s", "at least 2 of (a, b, x > 2, w)"),
]


def layered_base(chance):
    """Its inputs reach the goal through formulas and through conclusions of every kind."""
    text = re.sub(r"goal g: [^.]*", "goal g: one of p, q [better q]", str(random_base(chance)))
    lines = [re.sub(r"\[doubt[^]]*]", "", text).replace("g = r", "g = q"), LAYERS]
    for test in chance.sample(LAYERED_TESTS, 4):
        weights = ["(0.8)", "(0.95)", "(ls 3, ln 0.5)", *[""] * ("rises" not in test)]
        lines.append(f"if {test} then g = {chance.choice('pq')} {chance.choice(weights)}.")
    lines += chance.choice([[], ["goal level: one of high, mid, low. goal kind: one of s, t."]])
    lines += (f"profile {name} [typical {str(chance.choice(own)).lower()}]." for name, own in VALUES.items())
    return kbshell.parse("\n".join(lines))


@pytest.mark.parametrize("seed", range(int(os.environ.get("KBSHELL_SEEDS", 8))))
def test_an_input_that_alone_turns_a_refusal_is_named_unless_four_others_are(seed):
    chance = random.Random(seed)
    base = layered_base(chance)
    rows = [{name: chance.choice(values) for name, values in VALUES.items()} for _ in range(30)]
    changes = [(name, value) for name, values in VALUES.items() for value in values]
    changed = base.predict(
        [row | {name: value} for row in rows for name, value in changes], monitor=Monitor()
    )
    turned = (changed["prediction"] == "q").fill_null(False).to_numpy().reshape(len(rows), -1)
    for row, turns in zip(base.predict(rows, explain=True, monitor=Monitor()).to_dicts(), turned):
        named = {text.split()[0] for rank in (1, 2, 3, 4) if (text := row[f"reason_{rank}"])}
        if row["prediction"] != "q" and len(named) < 4:
            assert {name for name, _ in compress(changes, turns)} <= named, (row, str(base))


@pytest.mark.parametrize(
    ("rules", "named"),
    [
        ("if x / 12 + y > 500 then ok (0.95).", {"x", "y"}),
        ("if x / 12 + y > 500 then ok (0.6).", set()),
        ("if a then points += 3. if b then points += 1. if points > 2 then ok (0.95).", {"a"}),
        ("if a then sound (0.95). if b then sound (0.6). if sound then ok (0.95).", {"a"}),
        ("prior sound 0.1. if a then sound (0.95). if b then sound (0.7). if sound then ok.", {"a"}),
    ],
)
def test_only_the_typical_inputs_that_could_turn_a_decision_through_other_names_are_named(rules, named):
    typical = {"x": 1, "y": 1, "a": False, "b": False}
    case = {name: value for name, value in typical.items() if f" {name} " in rules}
    profiles = "".join(f"profile {name} [typical {str(value).lower()}]. " for name, value in case.items())
    base = kbshell.parse(f"goal ok [better true]. if late then ok (0.2). {rules} {profiles}")
    assert {each.input for each in kbshell.reasons_for(base.run(case | {"late": True})).reasons} == {
        "late",
        *named,
    }


def test_a_special_code_is_named_and_is_not_called_low():
    base = kbshell.parse("""
        goal ok [better true]. profile months [typical 20].
        if months = -7 then ok (0.2). if months in 0..5 then ok (0.3).
    """)
    assert [reasons(base, months=each)[0][0] for each in (-7, 2)] == ["months = -7", "months is low"]
    never = kbshell.parse("goal ok [better true]. prior ok 0.3. if months = -7 then ok (0.9).")
    assert reasons(never, months=16)[0][0] == "months"


def test_the_passing_of_time_gives_two_dates_no_shares_that_cancel():
    base = kbshell.parse("""
        ask sent: date. ask paid: date. goal ok [better true]. if paid - sent > 30 then ok (0.2).
        profile sent [typical 2024-06-01]. profile paid [typical 2024-06-11].
    """)
    assert reasons(base, sent="2026-06-01", paid="2026-08-01") == [("paid", pytest.approx(math.log(4)))]


@pytest.mark.parametrize(
    ("rules", "heading"),
    [
        ("if owner then eligible (0.9). if late then eligible (0.4).", "What counted against it"),
        ("if owner and not late then eligible.", "What counted most"),
        ("if owner and late then flagged.", "What counted most"),
        ("if owner then fee += 5. if late then fee += 9.", "What counted most"),
    ],
)
def test_the_reasons_of_predict_follow_the_sentences_about_written_rules(cli, tmp_path, rules, heading):
    answers = {"owner": True, "late": True}
    (tmp_path / "b.kb").write_text(rules)
    (tmp_path / "a.json").write_text(json.dumps(answers))
    scored = kbshell.load("b.kb").predict([answers], explain=True, monitor=Monitor())
    expected = [*filter(None, scored.select("^reason_.$").row(0))]
    shown = cli("run", "b.kb", "--answers", "a.json").out
    for text in (shown, kbshell.letter(kbshell.load("b.kb").run(answers), plain=True)):
        sentences, counted = text.split(heading)
        assert "Reasons" in sentences
        assert [line.strip("- ") for line in counted.strip().split("\n\n")[0].splitlines()] == expected


def test_the_grounds_of_a_flawless_approval_are_not_said_to_count_against_it():
    case = kbshell.parse(LOAN).run({"income": 5000, "job": "clerk", "owner": True, "late": False})
    assert "Reasons" in (letter := kbshell.letter(case)) and "What counted against it" not in letter


def test_an_age_is_put_down_to_the_birth_and_not_to_the_day_on_which_it_is_taken():
    base = kbshell.parse("""
        ask born: date. ask starts: date. goal fee: number. let age = years(born, starts).
        always fee += 10. if age >= 18 then fee += 40.
    """)
    assert reasons(base, born="1990-01-01", starts="2020-04-01") == [("born", 40)]


def test_an_answer_about_an_entity_is_named_without_the_quotes_of_the_language():
    base = kbshell.parse("""
        ask child: list. ask age(C): integer [when child(C)]. if child(C) and age(C) < 5 then eligible.
    """)
    assert reasons(base, **{"child": ["Al"], "age(Al)": 9})[0][0] == "age (Al) is high"
