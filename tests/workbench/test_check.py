import itertools
import random
from pathlib import Path

import pytest

import kbshell
from kbshell.base import bundled
from kbshell.model import Test
from kbshell.workbench.givens import case_of


def found(text):
    return [(each.code, each.location.line) for each in kbshell.parse(text.replace(" | ", "\n")).check()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("if fever then ill. | if fever and a then bad. | if fevre then worse.", [("typo", 3)]),
        ("if a then solvent. | if solvnet then ok.", [("typo", 2)]),
        ("if c = green then p. | if c = green then q. | if c = Green then r.", [("typo", 3)]),
        ("ask c: one of red, green. | if c = red or green then p.", [("typo", 2)]),
        ("if x > 5 and x < 3 then p. | if y then p.", [("never-holds", 1)]),
        ("if a and not a then p (0.8). | if y then p (0.8).", [("never-holds", 1)]),
        ("ask x: number in 0..9. | if x > 9 then p. | if x >= 9 then p.", [("never-holds", 2)]),
        ("if d > 2024-01-01 and d < 2024-01-02 then p. | if y then p.", [("never-holds", 1)]),
        ("if x > 17 then adult. | if adult and x < 9 then p. | if y then p.", [("never-holds", 2)]),
        ("if a then s (0.9). | if not s then p. | if y then p.", [("never-holds", 2)]),
        ("prior s 0.01. | if a then s (0.9). | if s then p. | if y then p.", [("never-holds", 3)]),
        ("if a and b then p. | if b and a then p.", [("duplicate-rule", 2)]),
        ("if a then p (0.8). | if a then not p (0.2).", [("duplicate-rule", 2)]),
        ("q(a). | p(X) :- q(X). | p(Y) :- q(Y).", [("duplicate-rule", 3)]),
        ("if x > 9 and b then p. | if x > 5 or c then p.", [("subsumed-rule", 1)]),
        ("if a and b then p [threshold 0.2]. | if a then p.", []),
        ("if a then p. | if b then not p.", [("contradiction", 2)]),
        ("if a then p (1). | if b then p (0).", [("contradiction", 2)]),
        ("let r = x / y. | if r > 2 then p. | if x < 50 then not p.", [("contradiction", 3)]),
        ("goal n: number. if a then n = 1. | if b then n = 2.", [("contradiction", 2)]),
        ("goal r: one of u, v. | if x < 5 then r = u. | if x > 5 then r = v.", [("no-value", 1)]),
        (
            "goal r: one of u, v. let s = x / y. | if s < 700 then r = u. | if s > 703 then r = v.",
            [("no-value", 1)],
        ),
        ("goal n: number. | if x <= 5 then n = x. | if x > 5.2 then n = 2.", [("no-value", 1)]),
        ("ask c: one of u, v, w. | if c = u then n = 1. | if c = v then n = 2.", [("no-value", 2)]),
        ("if a and x * y < 50 then n = 1. | if a and x * y > 50 then n = 2.", [("no-value", 1)]),
        ("let d = abs(x - 1200). | if d < 7 then n = 1. | if d > 7.5 then n = 2.", [("no-value", 2)]),
        ("goal n: number. if a then n = 1. | otherwise n = 2. | otherwise n = 3.", [("contradiction", 3)]),
        (
            "goal r: one of u, v. if a then r = u. | otherwise r = v. | otherwise r = u.",
            [("contradiction", 3)],
        ),
        ("if a then p. | otherwise p. | otherwise not p.", [("contradiction", 3)]),
        ("let d = x - 1200. | if d > 0 and x < 900 then p. | if y then p.", [("never-holds", 2)]),
        ("if x + y > 9 and 2 * y + x * 2 < 4 then p. | if a then p.", [("never-holds", 1)]),
        ("goal p. | goal q. | if a then p.", [("unreachable-goal", 2)]),
        ("goal r: one of u, v. | if a then r = u (0.9).", [("unreachable-goal", 1)]),
        ("ask a. | ask b. | if a then p.", [("unused-question", 2)]),
        ("goal p. | if a then p. | if a then q.", [("unused-conclusion", 3)]),
        ("prior p 0.1. | if a then p.", [("ignored-prior", 1)]),
        ("goal g. | if p then p. | if p or a then g.", [("cycle", 2)]),
        ("q(a). | p(X, Y) :- q(X), not r(Y). | r(b).", [("unsafe-variable", 2)]),
    ],
)
def test_each_finding(text, expected):
    assert found(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "if x1 and stage_a then p. | if x1 and stage_a and x2 and stage_b then q.",
        "ask green. | if c = red or green then p. | if c = green then q.",
        "if cold then p. | if cold and gold then q.",
        "ask o: any of car, house. | if o = car and o = house then p.",
        "if a then s (0.9). | otherwise not s. | if not s then p.",
        "if a then p (0.8). | if a and b then p (0.8).",
        "if a then p. | if a and b then p [priority 2]. | if c then not p [priority 1].",
        "if x > 5 then p. | if x <= 5 then not p.",
        "if x > 5 then big. | if big then p. | if x < 2 then not p.",
        "never a and b. | if a then p. | if b then not p.",
        "goal n: number. if a then n = 2. | if b then n = 1 + 1.",
        "goal r: one of u, v. | if a then r = u. | otherwise r = v.",
        "ask x: number in 1..9. | goal r: one of u, v. | if x in 1..5 then r = u. | if x > 5 then r = v.",
        "if a then p. | if p then q. | if q then p.",
        "if a and x < 5 then n = 1. | if a and x >= 5 then n = 2.",
        "if d <= 2024-01-31 then n = 1. | if d >= 2024-02-01 then n = 2.",
        "if x * 3 <= 1 then n = 1. | if x > 1 / 3 then n = 2.",
        "ask a. | ask b. | if a then p. | if b then p [disabled].",
        "ask a. | q(k). | p(X) :- q(X), a.",
        "if a then p. | if a then p.  # check: skip duplicate-rule",
    ],
)
def test_no_false_alarm(text):
    assert found(text) == []


@pytest.mark.parametrize("name", bundled())
def test_bundled_bases_are_clean(name):
    assert kbshell.check(name) == []


@pytest.mark.parametrize("method", ["kex", "cn2", "id3", "bayes"])
def test_learned_bases_are_clean(method, examples):
    assert kbshell.learn(examples / "penguins.csv", target="species", method=method).check() == []


TESTS = {
    "a": lambda case: case["a"],
    "not a": lambda case: not case["a"],
    "c = u": lambda case: case["c"] == "u",
    "c != v": lambda case: case["c"] != "v",
    "c in {v, w}": lambda case: case["c"] in "vw",
    "x > 2": lambda case: case["x"] > 2,
    "x <= 2": lambda case: case["x"] <= 2,
    "x in 2..4": lambda case: 2 <= case["x"] <= 4,
    "x < 4": lambda case: case["x"] < 4,
    "x != 4": lambda case: case["x"] != 4,
}
CASES = [dict(zip("acx", values)) for values in itertools.product((True, False), "uvw", range(1, 6))]


@pytest.mark.parametrize("seed", range(40))
def test_findings_agree_with_trying_every_case(seed):
    draw = random.Random(seed)
    rules = [(draw.sample(sorted(TESTS), draw.randint(1, 3)), draw.choice("pq")) for _ in range(4)]
    text = "ask c: one of u, v, w. goal g: one of p, q.\n"
    text += "".join(f"if {' and '.join(tests)} then g = {value}.\n" for tests, value in rules)
    holds = [
        {at for at, case in enumerate(CASES) if all(TESTS[test](case) for test in tests)}
        for tests, _ in rules
    ]
    pairs = [(i, j) for i, j in itertools.permutations(range(4), 2) if holds[i] and holds[j]]
    kb = kbshell.parse(text)
    findings = kb.check()

    def lines(*codes):
        return {each.location.line - 2 for each in findings if each.code in codes}

    assert lines("never-holds") == {at for at in range(4) if not holds[at]}
    assert lines("contradiction") == {
        j for i, j in pairs if i < j and rules[i][1] != rules[j][1] and holds[i] & holds[j]
    }
    assert bool(lines("no-value")) == (len(set().union(*holds)) < len(CASES))
    for at in lines("subsumed-rule"):
        assert any(i == at and rules[i][1] == rules[j][1] and holds[i] <= holds[j] for i, j in pairs)
    for each in findings:
        if each.code in ("contradiction", "no-value"):
            given = each.message.rpartition("given ")[2][:-1]
            test = kbshell.parse(f'test "t": given {given} expect g.').theory.all(Test)[0]
            case = case_of(kb, test)
            assert case.decision("g") is None and bool(case.contradictions) == (each.code == "contradiction")


def test_a_finding_quotes_an_edited_rule_as_it_reads_now():
    kb = kbshell.parse("if a then p.\nif b then p.")
    kb.rename("b", "a")
    assert [each.location[1::3] for each in kb.check()] == [(2, "if a then p.")]


def test_the_command_reports_what_stops_a_base_from_loading(cli):
    Path("a.kb").write_text("ask c: one of u, v.\nif c = x then p.\nif c > 1 then p.\nif not q then q.\n")
    result = cli("check", "a.kb", "--json")
    assert result.status == 1
    assert [(each["code"], each["line"]) for each in result.json["findings"]] == [
        ("undeclared-value", 2),
        ("type-mismatch", 3),
        ("cycle", 4),
    ]
    assert cli("check", "loan").status == 0 and cli("check", "absent.kb").status == 2


def test_data_show_silent_rules_and_wrong_weights():
    draw = random.Random(0)
    rows = {name: [draw.random() < 0.5 for _ in range(600)] for name in "abc"}
    rows["g"] = [draw.random() < 0.1 + 0.4 * a + 0.2 * b + 0.2 * c for a, b, c in zip(*rows.values())]
    rows["x"] = list(range(600))
    text = "always g (0.15).\nif a then g (0.85).\nif b then g ({}).\nif c then h ({}).\n"
    text += "if h then g (ls 2, ln 0.5).\n"
    assert kbshell.parse(text.format(0.7, 0.9)).check(rows) == []
    findings = kbshell.parse(text.format(0.2, 0.02) + "if x > 600 then g (0.9).").check(rows)
    assert [(each.code, each.location.line) for each in findings if each.location.line != 5] == [
        ("weight-against-data", 3),
        ("weight-against-data", 4),
        ("never-fires", 6),
    ]


def test_a_gap_is_found_among_rules_that_overlap_at_random():
    draw = random.Random(0)
    tests = [f"a{at} = {value}" for at in range(15) for value in "pqrs"]
    rules = (f"if {' and '.join(draw.sample(tests, 3))} then g = u." for _ in range(600))
    assert "no-value" in {each.code for each in kbshell.parse("goal g: one of u. " + " ".join(rules)).check()}


def test_what_stops_a_run_is_a_finding(cli):
    Path("a.kb").write_text('relation r from "absent.csv".\nif r(K) and n = K then p.')
    assert cli("run", "a.kb").status == 2
    assert [each["line"] for each in cli("check", "a.kb", "--json").json["findings"]] == [1]


@pytest.mark.parametrize("seed", range(30))
def test_gaps_and_overlaps_of_bands_agree_with_trying_every_number(seed):
    draw = random.Random(seed)
    edges, scale = sorted(draw.sample(range(1, 40), 3)), draw.choice([1, 2, 10])
    bands = [(low + draw.choice([0, 0, 0, 1, -1]), high) for low, high in itertools.pairwise([0, *edges, 41])]
    text = f"ask x: number in 0..40. goal n: number. let y = x * {scale} + 7.\n"
    text += "".join(f"if y >= {a * scale + 7} and x < {b} then n = {b}.\n" for a, b in bands)
    counts = {sum(low <= x / 2 < high for low, high in bands) for x in range(81)}
    codes = {each.code for each in kbshell.parse(text).check()}
    assert ("no-value" in codes, "contradiction" in codes) == (0 in counts, max(counts) > 1)
