"""Worked values of the calculi."""

import csv

import pytest

import kbshell
from kbshell.data.table import Table

COPPER = """
prior smir 0.03.  prior hype 0.01.  prior fle 0.005.
if rcib then smir (ls 20, ln 1).
if rcvp then smir (ls 4, ln 1).
if smir then hype (ls 300, ln 0.0001).
if hype then fle (ls 200, ln 0.0002).
"""


def near(expected):
    return pytest.approx(expected, abs=1e-6)


def test_modus_ponens_derives_in_order():
    case = kbshell.parse("a :- b, c. b :- f, c, d. d :- e, g. e :- h. h. g. c. f.").run()
    derived = [line["name"] for line in case.trace().to_json() if "name" in line]
    assert derived[4:] == ["e", "d", "b", "a"]
    assert all(case.decisions.values())


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ({}, [0.03, 0.01, 0.005]),
        ({"rcib": True}, [0.382166, 0.279345, 0.140013]),
        ({"rcib": True, "rcvp": True}, [0.712166, 0.531737, 0.266529]),
        ({"rcib": 0.75}, [0.206083, 0.144672, 0.072507]),
    ],
)
def test_prospector(answers, expected):
    assert kbshell.parse(COPPER).run(answers).beliefs == near(dict(zip(["smir", "hype", "fle"], expected)))


@pytest.mark.parametrize(("second", "expected"), [(0.7, 0.903226), (0.2, 0.5)])
def test_weights_compose(second, expected):
    kb = kbshell.parse(f"if p then h (0.8). if q then h ({second}).")
    assert kb.run({"p": True, "q": True}).belief("h") == near(expected)


def test_one_of_is_normalised():
    case = kbshell.parse("goal g: one of x, y, z. if p then g = x (0.8).").run({"p": True})
    assert case.beliefs["g"] == near({"x": 2 / 3, "y": 1 / 6, "z": 1 / 6})


def test_a_logical_rule_reads_the_decision_not_the_evidence():
    kb = kbshell.parse("prior flood 0.01. if q then flood (ls 50, ln 1). if flood then evacuate.")
    case = kb.run({"q": True})
    assert case.beliefs == near({"flood": 0.335570, "evacuate": 0.335570})
    assert case.decisions == {"flood": False, "evacuate": False}


def certainty_factor(calculus, factors, degree=1.0):
    """What rules of these weights, on a scale of -1 to 1, make of a premise of certainty `degree`."""
    rules = "".join(f"if p then h ({(1 + each) / 2}). " for each in factors)
    return 2 * kbshell.parse(f"calculus {calculus}. {rules}").run({"p": (1 + degree) / 2}).belief("h") - 1


@pytest.mark.parametrize(
    ("calculus", "factors", "degree", "expected"),
    [
        ("mycin", [0.6, 0.4], 1, 0.76),
        ("mycin", [0.76, 0.36], 1, 0.8464),
        ("mycin", [0.8, -0.5], 1, (0.8 - 0.5) / (1 - 0.5)),
        ("mycin", [-0.6, -0.4], 1, -0.76),
        ("mycin", [0.8], 0.2, 0),
        ("mycin", [0.8], 0.25, 0.2),
        ("logical", [0.8], 0.5, 0.3),
        ("logical", [0.4], 0.5, 0),
        ("logical", [0.8, 0.7, -0.4], 1, 0.6),
        ("neural", [0.8, 0.7, -0.4], 1, 1),
        ("neural", [0.8, -0.2], 0.5, 0.3),
        ("prospector", [0.6, 0.4], 1, (0.6 + 0.4) / (1 + 0.6 * 0.4)),
    ],
)
def test_other_calculi(calculus, factors, degree, expected):
    assert certainty_factor(calculus, factors, degree) == near(expected)


@pytest.mark.parametrize(
    ("name", "goal", "right"), [("promoters", "promoter", 0), ("splice", "junction", 1940)]
)
def test_the_published_theories(shared_data, name, goal, right):
    with open(shared_data / "theories" / f"{name}.csv") as file:
        rows = list(csv.DictReader(file))
    table = Table.of({column: [row[column] or None for row in rows] for column in rows[0]})
    values, _, decisions, _ = (
        kbshell.load(shared_data / "theories" / f"{name}.kb").network().score(table, goal)
    )
    assert (
        sum((*values, None)[decided] in (row[goal], True) for decided, row in zip(decisions, rows)) == right
    )
