"""`check`, `test` and `flip` on tables, entities, amounts, dates and promises."""

import itertools
import random
from datetime import date
from pathlib import Path

import pytest

import kbshell
from kbshell.model import Test
from kbshell.workbench.givens import case_of
from tests.engine.random_bases import INPUTS, random_policy, random_policy_answers

CHILD = "ask child: list. ask age(C): integer [when child(C)]. goal rate(C): money. "


def found(text):
    return [(each.code, each.location.line) for each in kbshell.parse(text.replace(" ; ", "\n")).check()]


def given_in(kb, finding):
    given = finding.message.rpartition(" given ")[2].partition(". ")[0].removesuffix(".")
    given = (
        finding.message.rpartition("as for ")[2].removeprefix("No row matches ")[:-1]
        if "No row" in finding.message
        else given
    )
    given = "" if given == "no answers at all" else f"given {given}"
    return case_of(kb, kbshell.parse(f'test "t": {given} expect g.').theory.all(Test)[0])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("goal n. if x < 5 then n += 1. ; if x < 9 then n += 1. ; if x < 2 then n += 2.", []),
        ("if a then n += 1. ; if a then n += 1.", [("duplicate-rule", 2)]),
        ("if a then n += 1. if b then n += 2. ; if n > 3 then p. ; if n > 2 then p.", [("never-holds", 2)]),
        ("goal n: number. let n = if x > 1 then 2 else if x > 0 then 1 else 0.", []),
        ("ask k: integer. goal n: number. if k <= 17 then n = 1. if k >= 18 then n = 2.", []),
        ("ask k: money. goal n: money. if k <= 9.99 then n = 1. if k >= 10 then n = 2.", []),
        ("goal n: number. let k = years(b, today). if k <= 17 then n = 1. if k >= 18 then n = 2.", []),
        (
            "goal n: number. let k = years(b, today). if k < 17 then n = 1. if k > 17 then n = 2.",
            [("no-value", 1)],
        ),
        (
            "goal n: number. always n = 1 [from 2020-01-01, until 2020-12-31]."
            " always n = 2 [from 2021-01-01].",
            [],
        ),
        (
            "goal n: number. always n = 1 [until 2020-12-30]. always n = 2 [from 2021-01-01].",
            [("no-value", 1)],
        ),
        (
            "goal n: number. always n = 1 [until 2021-01-01]. ; always n = 2 [from 2021-01-01].",
            [("contradiction", 2)],
        ),
        ('ask name: text. ask a. goal p. if b then p. if a then say "Dear {name}.".', []),
        ('goal p. if b then p. ; if x > 1 and x < 0 then say "Never.".', [("never-holds", 2)]),
        (
            "ask a. ask h: number [when a]. if h > 1 then p. ; if not a and h > 1 then p.",
            [("never-holds", 2)],
        ),
        ("ask a. ask h: number [when a]. if not h > 1 and not h <= 1 then p.", []),
        ("ask x: number [default 5]. if x is unknown and x > 1 then p.", []),
        (f"{CHILD} if age(C) < 5 then rate(C) = 1. if age(C) >= 5 then rate(C) = 2.", []),
        (f"{CHILD} if child(C) then rate(C) = 2. if age(C) < 5 then rate(C) = 1 [priority 1].", []),
        (
            f"{CHILD} if child(C) and age(C) < 5 then rate(C) = 1. if age(C) > 5 then rate(C) = 2.",
            [("no-value", 1)],
        ),
        (f"{CHILD} if age(C) < 5 then rate(C) = 1. if age(C) > 5 then rate(C) = 2.", [("no-value", 1)]),
        (
            f"{CHILD} if age(C) <= 5 then rate(C) = 1. ; if age(K) >= 5 then rate(K) = 2.",
            [("contradiction", 2)],
        ),
        (
            f"{CHILD} otherwise rate(C) = 1. ; if age(C) > 9 and age(C) < 5 then rate(C) = 2.",
            [("never-holds", 2)],
        ),
        (f"{CHILD} let rate(C) = age(C). ; ask pet(C) [when child(C)].", [("unused-question", 2)]),
        ("exclude sex. if a then p. ; if sex = f and b then p.", [("excluded", 2)]),
        (
            "exclude age. ask kid: list. goal t. let t = sum(fee(C), kid(C)). ; let fee(C) = age * 2.",
            [("excluded", 2)],
        ),
        (
            'exclude postcode. column zone = "Postcode". ; let z = zone * 2. if z > 1 then p.',
            [("excluded", 2)],
        ),
        ("increasing x toward p. if x > 5 then p (0.8). if x > 9 then p (0.6).", []),
        (
            "increasing x toward p. if x > 5 then p (0.8). if x in 77..78 and a and c = u then p (0.4).",
            [("not-monotone", 1)],
        ),
        ("decreasing x toward p. let r = y / (1 + x * x). if r > 3 then p (0.8).", [("not-monotone", 1)]),
        ("decreasing a toward n. always n += 5. if a and x > 3 then n += 1.", [("not-monotone", 1)]),
        (
            "increasing x toward n. if x rises from 1 to 9 then n += 5. if x falls from 8 to 7 then n += 1.",
            [("not-monotone", 1)],
        ),
    ],
)
def test_findings_in_policy(text, expected):
    assert found(text) == expected


CELLS = {
    "x": {"-": range(6), "< 2": [0, 1], "[2..4)": [2, 3], ">= 3": [3, 4, 5], "1, 4": [1, 4], ">= 4": [4, 5]},
    "c": {"-": "uvw", "u": "u", "v, w": "vw", "not(v)": "uw", "v": "v"},
    "a": {"-": (True, False), "yes": (True,), "no": (False,)},
}


@pytest.mark.parametrize("policy", ["unique", "first"])
@pytest.mark.parametrize("seed", range(15))
def test_findings_about_rows_agree_with_trying_every_case(policy, seed):
    draw = random.Random(seed)
    rows = [[draw.choice([*cells]) for cells in CELLS.values()] for _ in range(draw.randint(2, 9))]
    text = f"ask x: integer in 0..5. ask c: one of u, v, w. ask a. table g [{policy}]:\n| x | c | a | g |\n"
    kb = kbshell.parse(text + "\n".join(f"| {' | '.join(row)} | {at} |" for at, row in enumerate(rows)) + ".")
    matches = [set(itertools.product(*(CELLS[name][cell] for name, cell in zip(CELLS, row)))) for row in rows]
    findings = kb.check()

    def rows_with(code):
        return sorted(each.location.line - 3 for each in findings if each.code == code)

    pairs = itertools.combinations(range(len(rows)), 2)
    if policy == "unique":
        assert rows_with("overlap") == sorted(j for i, j in pairs if matches[i] & matches[j])
    else:
        covered = [at for at, own in enumerate(matches) if own <= set().union(*matches[:at])]
        assert rows_with("unreachable-row") == covered
    assert bool(rows_with("no-value")) == (len(set().union(*matches)) < 36)
    for each in (each for each in findings if each.code in ("overlap", "no-value")):
        assert given_in(kb, each).decision("g") is None


def test_findings_cite_the_sheet_and_describe_a_gap(cli):
    Path("t.csv").write_text("region,x,g\nnorth,<= 10,1\nnorth,>= 10,2\nsouth,< 5,3\nsouth,> 8,4\n")
    Path("a.kb").write_text('ask region: one of north, south.\ntable g from "t.csv".')
    out = cli("check", "a.kb").out
    assert "t.csv, row 3: overlap: Row 3 overlaps row 2, given region = north, x = 10." in out
    assert "No row matches region = south and x >= 5 and x <= 8, as for region = south, x = 5." in out
    Path("a.kb").write_text('table g from "t.csv".  # check: skip overlap, no-value')
    assert cli("check", "a.kb").status == 0


@pytest.mark.parametrize("seed", range(3, 11))
def test_no_finding_and_no_flip_is_belied_by_a_random_case(seed):
    draw = random.Random(seed)
    kb = kbshell.parse("\n".join(random_policy(draw, 5)))
    cases = [random_policy_answers(draw, graded=False) | {"today": date(2026, 3, 1)} for _ in range(300)]
    network = kb.network()
    cases = [{name: answer for name, answer in case.items() if name in network.inputs} for case in cases]
    run = network.evaluate(network.variants(cases))
    holding = zip(network.links, run.premises())
    fired = {
        link.rule.locate().line
        for link, signals in holding
        if not link.rule.notes.branch and signals.max() > 1e-9
    }
    for finding in kb.check():
        if finding.code == "never-holds":
            assert finding.location.line not in fired
        elif finding.code == "contradiction":
            assert given_in(kb, finding).contradictions
    goal = kb.goals[-1]
    result, now = kb.run(cases[0]).flip(goal), run.decision(goal, 0)
    others = [case for at, case in enumerate(cases) if run.decision(goal, at) not in (None, now)]
    assert result.decisions[goal] != now if result.changes else not (others and result.to_json()[0]["fewest"])
    assert set(result.changes) <= {*INPUTS, "born"}


def test_what_if_and_flip_speak_of_entities_advice_and_dates():
    kb = kbshell.parse(
        """ask child: list. ask born(C): date [when child(C)]. goal paid.
        let age(C) = years(born(C), today). if child(C) and age(C) < 16 then young(C).
        if young(C) then paid, say "You are paid."."""
    )
    case = kb.run({"child": ["ann"], "born(ann)": "2000-05-05", "today": "2026-03-01"})
    assert case.flip().changes == {"born(ann)": date(2010, 3, 2)}
    assert "Now said: You are paid." in str(case.what_if({"born(ann)": "2020-01-01"}))


@pytest.mark.parametrize(
    ("test", "failure"),
    [
        ("given r, x = 1.1 expect n = 3.3, s = 0", None),
        ("given r, x = 1.1 expect n = 3.30000000001", "but n is 3.3"),
        ("given x = 1 expect n = 3", "for want of r"),
        ("given x = 1 expect n is unknown", None),
    ],
)
def test_tests_read_the_decision(test, failure):
    text = "ask r [required]. ask s: number [default 0]. goal n: number. let n = x * 3 + s."
    (outcome,) = kbshell.parse(f'{text} test "t": {test}.').test().outcomes
    assert [failure in each.message for each in outcome.failures] == ([True] if failure else [])


def test_flip_changes_an_answer_that_picks_a_fact():
    kb = kbshell.parse(
        "ask n: integer. cap(1, 40). cap(2, 70). cap(5, 90). if cap(n, M) and M > 80 then high."
    )
    assert kb.run({"n": 1}).flip().changes == {"n": 5}


@pytest.mark.parametrize(
    ("bands", "findings"),
    [
        ("band(0, 10, 1). band(11, 20, 2).", []),
        ("band(0, 10, 1). band(10, 20, 2).", [("contradiction", "n = 10")]),
        ("band(0, 10, 1). band(12, 20, 2).", [("no-value", "n = 11")]),
    ],
)
def test_bands_in_a_relation_are_checked_like_rules(bands, findings):
    rule = "ask n: integer in 0..20. goal x: number. if band(L, H, R) and n >= L and n <= H then x = R."
    found = kbshell.parse(f"{bands} {rule}").check()
    assert [(each.code, each.message[:-1].rpartition("given ")[2]) for each in found] == findings


def test_a_name_in_a_fact_is_used():
    text = "ask pay: number. let cap = pay * 2. most(a, cap). goal x: number. if most(a, M) then x = M."
    assert found(text) == []
