"""`what if`, `flip`, and consultations that stop early."""

import itertools
import json
import random

import pytest

import kbshell
from kbshell.consultation.counterfactuals import flip, what_if

NAMES = "abcd"


def random_base(draw):
    text = "".join(f"ask {name}: one of u, v, w. " for name in NAMES) + "goal g: one of p, q, r. "
    for number in range(8):
        tests = [f"{name} = {draw.choice('uvw')}" for name in draw.sample(NAMES, draw.randint(1, 2))]
        text += f"if {' and '.join(tests)} then g = {'pqr'[number % 3]} ({draw.randint(10, 95) / 100}). "
    return kbshell.parse(text + "always g = p (0.71).")


@pytest.mark.parametrize("seed", range(10))
def test_flip_is_smallest_and_questions_stop_only_when_it_is_safe(seed):
    draw = random.Random(seed)
    kb = random_base(draw)
    cases = [dict(zip(NAMES, values)) for values in itertools.product("uvw", repeat=4)]
    decided = kb.predict({name: [case[name] for case in cases] for name in NAMES})["prediction"].to_list()
    for at in draw.sample(range(len(cases)), 4):
        others = [case for case, each in zip(cases, decided) if each not in (None, decided[at])]
        others = others or [case for case, each in zip(cases, decided) if each != decided[at]]  # a tie
        fewest = min((sum(case[name] != cases[at][name] for name in NAMES) for case in others), default=0)
        changes = flip(kb.run(cases[at])).changes
        assert len(changes) == fewest
        assert not changes or cases[at] | changes in others

        consultation = kb.consult()
        while question := consultation.next_question():
            consultation.tell(question, cases[at][question])
        assert consultation.decision("g") == decided[at]


def test_no_question_is_spent_on_a_value_that_cannot_win():
    kb = kbshell.parse(
        """goal g: one of p, q, r. always g = p (0.6), g = r (0.000001).
        if loud then g = r (0.99). if quiet then g = q (0.7)."""
    )
    assert kb.consult().next_question() == "quiet"


@pytest.mark.parametrize(
    ("text", "answers", "changes"),
    [
        ("if x > 50 then p.", {"x": 7}, {"x": 51}),
        ("if x > 0.25 then p.", {"x": 3}, {"x": 0.25}),
        ("let r = x / 3. if r >= 100 then p.", {"x": 120}, {"x": 300}),
        ("ask o: any of car, house. if o = house then p.", {"o": ["car"]}, {"o": ["car", "house"]}),
        ("if a or b then p. never a.", {"a": False, "b": False}, {"b": True}),
        ("if a then p (0.9).", {"a": True}, {"a": False}),
        ("always p (0.9). if a then p (0.4).", {"a": True}, {}),
        ("let gap = paid - 1200. if gap in -50..50 then p.", {"paid": 500}, {"paid": 1150}),
        ("if abs(paid - 123456.78) <= 0.01 then p.", {"paid": 5}, {"paid": 123456.77}),
        ("if x * x = 152.2756 then p.", {"x": 3}, {"x": 12.34}),
        ("ask h: number in 1.8..1.8. if w / h ** 2 in 24..25 then p.", {"w": 99, "h": 1.8}, {"w": 81}),
        ("if x mod 97 = 41 then p.", {"x": 1000}, {"x": 1011}),
        (
            "if c then f = x * 7. otherwise f = 1. if f = 861 then p.",
            {"c": False, "x": 3},
            {"c": True, "x": 123},
        ),
        ("if a then p. never a and not b.", {"a": False, "b": False}, {"a": True, "b": True}),
        ("always p (0.9). if a then p (ls 0.01, ln 0.01).", {"a": True}, {"a": None}),
    ],
)
def test_flip(text, answers, changes):
    assert flip(kbshell.parse(text).run(answers)).changes == changes


ARITHMETIC = ["x + y", "x - 2 * y", "x * y", "abs(x - 7)", "max(x, y)", "x * x - y", "floor(x / 3)", "x", "f"]


@pytest.mark.parametrize("seed", range(3, 13))
def test_flip_through_arithmetic_agrees_with_trying_a_grid(seed):
    draw = random.Random(seed)

    def test():
        return f"{draw.choice(ARITHMETIC)} {draw.choice(['=', '=', '<', '>='])} {draw.randint(0, 14)}"

    text = "ask x: number in 0..12. ask y: number in 0..12. ask a. goal g."
    text += " if a then f = x * 3. otherwise f = y + 1."
    kb = kbshell.parse(f"{text} if {test()} and {test()} then g. if {test()} and a and {test()} then g.")
    grid = [dict(zip("xya", each)) for each in itertools.product(range(13), range(13), (True, False))]
    decided = kb.predict({name: [case[name] for case in grid] for name in "xya"})["prediction"].to_list()
    at = draw.randrange(len(grid))
    others = [case for case, each in zip(grid, decided) if each != decided[at]]
    fewest = min((sum(case[name] != grid[at][name] for name in "xya") for case in others), default=None)
    result = flip(kb.run(grid[at]))
    if result.changes:
        assert kb.run(grid[at] | result.changes).decision("g") != kb.run(grid[at]).decision("g")
    if fewest and (fewest < 3 or result.to_json()[0]["fewest"]):
        assert 0 < len(result.changes) <= fewest


def test_flip_says_none_only_with_a_proof():
    proved = kbshell.parse("let d = x - 9. if d > 0 and x < 5 then p.").run({"x": 1}).flip()
    assert str(proved).startswith("No change of answers")
    unproved = kbshell.parse("if x * x + y * y = 2 * x * y - 1 then p.").run({"x": 1, "y": 1}).flip()
    assert "could not try everything" in str(unproved) and not unproved.to_json()[0]["fewest"]


def test_flip_reaches_a_wanted_number_and_a_far_value():
    assert kbshell.parse("goal t: number. let t = x * 0.2.").run({"x": 9}).flip("t", 7).changes == {"x": 35}
    bands = "".join(f"if x >= {n} and x < {n + 1} then g = v{n}. " for n in range(300))
    text = f"goal g: one of {', '.join(f'v{n}' for n in range(300))}. {bands}"
    assert kbshell.parse(text).run({"x": 1}).flip("g", "v299").changes == {"x": 299}


def test_flip_goes_on_where_it_cannot_try_everything():
    text = "always p (0.001). " + "".join(f"if a{n} then p ({0.7 if n % 4 else 0.51}). " for n in range(60))
    result = flip(kbshell.parse(text).run({f"a{n}": False for n in range(60)}))
    assert len(result.changes) == 9 and result.decisions["p"] is True  # (7/3)**8 < 999 < (7/3)**9


def test_what_if_keeps_nothing():
    case = kbshell.parse("if a then p (0.8). if b then p (0.1).").run({"a": True})
    assert what_if(case, {"b": True}).beliefs["p"] == pytest.approx(4 / 13)
    assert case.answers == {"a": True} and case.belief("p") == pytest.approx(0.8)


def test_the_verbs_give_json(cli):
    tried = json.loads(cli("loan", stdin="what if assets = house, car and not unemployed --json\n").out)
    assert tried[0]["changes"] == {"assets": ["house", "car"], "unemployed": False}
    flipped = json.loads(cli("loan", stdin="flip loan = refuse --json\n").out)[0]
    assert (flipped["old"], flipped["new"], len(flipped["changes"])) == ("grant", "refuse", 1)


CAMP = """
section home. section people.
ask town: one of here, away [section home].
ask income: number [section home].
ask child: list [section people].
ask age(C): integer [section people, when child(C)].
if child(C) and town = away then fee(C) = 9.
if town = here and income > 5 and age(C) > 3 then fee(C) = 2.
goal total. let total = sum(fee(C), child(C)).
"""


@pytest.mark.parametrize(
    ("town", "order"), [("here", ["town", "income", "child", "age(a)"]), ("away", ["town", "child"])]
)
def test_a_section_before_a_list_has_its_turn_though_only_rules_about_entities_read_it(town, order):
    case, asked = kbshell.parse(CAMP).consult(), []
    while question := case.next_question():
        asked.append(question.name)
        case.tell(question, {"town": town, "income": 7, "child": ["a"], "age(a)": 4}[question])
    assert asked == order
    assert "those yet to be listed" in str(kbshell.parse(CAMP).consult().why("town"))


def test_the_reasons_for_a_sum_are_its_amounts_and_theirs_follow():
    case = kbshell.parse(CAMP).run({"town": "here", "income": 7, "child": ["a"], "age(a)": 4})
    total, fee = case.summary().reasons
    assert total == "Total is 2, since fee of a is 2." and "income (7) is above 5" in fee
