"""Crisp relations through the Python API and the command line."""

import subprocess
import sys
from datetime import date

import pytest

import kbshell
from kbshell.engine.relations import LimitError, Limits

FAMILY = """
parent(ann, bob).  parent(bob, cid).  parent(bob, dan).
age(ann, 70).  age(bob, 45).  age(cid, 9).  age(dan, 9).
ancestor(X, Y) :- parent(X, Y).
if ancestor(X, Y) and parent(Y, Z) then ancestor(X, Z).
"""
LEFT = "path(X, Y) :- edge(X, Y). path(X, Z) :- path(X, Y), edge(Y, Z).\n"
RIGHT = "path(X, Y) :- edge(X, Y). path(X, Z) :- edge(X, Y), path(Y, Z).\n"


def chain(nodes):
    return "".join(f"edge({node}, {node + 1}).\n" for node in range(nodes - 1))


def values(case, goal):
    return [tuple(solution.values()) for solution in case.query(goal)]


@pytest.fixture
def family():
    return kbshell.parse(FAMILY).consult()


def test_solutions_are_sized_sorted_and_indexed(family):
    solutions = family.query("ancestor(ann, Who)")
    assert len(solutions) == 3
    assert list(solutions) == [{"Who": "bob"}, {"Who": "cid"}, {"Who": "dan"}]
    assert solutions[-1] == {"Who": "dan"}
    assert solutions[1:2] == [{"Who": "cid"}]


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        ("parent(ann, bob).", [()]),
        ("parent(bob, ann)", []),
        ("parent(X, _)", [("ann",), ("bob",)]),
        (r"ancestor(X, Y), \+ parent(X, Y)", [("ann", "cid"), ("ann", "dan")]),
        ("ancestor(X, Y) and not parent(X, Y)", [("ann", "cid"), ("ann", "dan")]),
        ("age(P, A) and A in 10..50", [("bob", 45)]),
        ("age(P, _) and P in {ann, dan, zed}", [("ann",), ("dan",)]),
        ("age(P, _) and at least 2 of (parent(P, _), parent(_, P), age(P, 70))", [("ann",), ("bob",)]),
        ("age(P, _), N is count(parent(P, _))", [("ann", 1), ("bob", 2), ("cid", 0), ("dan", 0)]),
        ("S is sum(A, age(_, A))", [(133,)]),
        ("S is sum(A, (parent(bob, C), age(C, A)))", [(18,)]),
        ("L is min(A, age(_, A)), H is max(A * 2, age(_, A))", [(9, 140)]),
        ("M is max(A, age(zed, A))", []),
        ("age(P, 45), 2 is count(parent(P, _))", [("bob",)]),
        ("age(P, A), X is 90 / (A - 9), X > 2", [("bob", 45, 2.5)]),
        ("parent(P, _), P > 3", []),
        ("D = 2024-02-28, E is D + 2, N is E - D", [(date(2024, 2, 28), date(2024, 3, 1), 2)]),
        ("X = f(Y, [1|T]), Y = '2', T = [2.0]", [("f(2, [1, 2])", 2, [2])]),
    ],
)
def test_goals(family, goal, expected):
    assert values(family, goal) == expected


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ("ancestr(X, Y)", "Did you mean `ancestor`"),
        ("ancestor(X)", "takes 2 arguments, not 1"),
        ("ancestor(X, Y", "<query>:1"),
        ("age(P, A), B > A", "gives `B` a value"),
        ("parent(X, Y), !", "`!` is not supported"),
        ("parent(X, Y), write(X)", "no input or output"),
        ("X is foo(1)", "no function `foo`"),
        ("", "Give a goal"),
    ],
)
def test_a_bad_goal_is_refused_with_its_cause(family, goal, message):
    with pytest.raises(kbshell.KbshellError, match=message):
        family.query(goal)


def test_told_and_retracted_facts_belong_to_the_case(family):
    family.tell("parent(cid,eve)")
    family.retract("parent(ann, bob)")
    family.retract("parent(ann, bob)")
    assert values(family, "ancestor(X, eve)") == [("bob",), ("cid",)]
    assert family.answers == {"parent(cid, eve)": True, "parent(ann, bob)": False}
    assert len(family.base.consult().query("ancestor(ann, X)")) == 3
    assert values(family.base.run(family.answers), "ancestor(X, eve)") == [("bob",), ("cid",)]

    family.base.add("parent(eve, fay).")
    family.take_back("parent(ann, bob)")
    assert values(family, "ancestor(X, fay)") == [("ann",), ("bob",), ("cid",), ("eve",)]


@pytest.mark.parametrize(
    ("fact", "answer", "message"),
    [
        ("parnt(a, b)", True, "Did you mean `parent`"),
        ("parent(a)", True, "takes 2 arguments"),
        ("parent(Ann, b)", True, "Put a name in quotes"),
        ("parent(a, b)", 0.5, "true or false"),
        ("ancestor(ann, cid)", False, "follows from the rules"),
        ("member(a, b)", True, "built in"),
    ],
)
def test_a_bad_fact_changes_nothing(family, fact, answer, message):
    with pytest.raises(kbshell.KbshellError, match=message):
        family.tell_all({"parent(x, y)": True, fact: answer})
    assert not family.answers


def test_facts_that_support_only_each_other_go_with_their_ground():
    case = kbshell.parse(
        "link(a, b). link(b, a). source(a). on(X) :- source(X). on(Y) :- on(X), link(X, Y)."
    ).run()
    assert len(case.query("on(X)")) == 2
    case.retract("source(a)")
    assert len(case.query("on(X)")) == 0


def test_an_update_derives_only_what_it_changes():
    case = kbshell.parse(LEFT + chain(200)).run()
    assert len(case.query("path(X, Y)")) == 200 * 199 // 2
    case.relations.limits = Limits(facts=1000)
    case.retract("edge(198, 199)")
    case.tell("edge(198, end)")
    assert len(case.query("path(X, 199)")) == 0
    assert len(case.query("path(X, end)")) == 199


@pytest.mark.parametrize("rules", [LEFT, RIGHT])
@pytest.mark.parametrize(("goal", "count"), [("path(0, Y)", 299), ("path(X, 299)", 299), ("path(0, 299)", 1)])
def test_a_bound_query_does_not_compute_the_whole_relation(rules, goal, count):
    case = kbshell.parse(f"{rules}{chain(300)}:- max_facts(2000).").run()
    assert len(case.query(goal)) == count
    with pytest.raises(LimitError):
        case.query("path(X, Y)")


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("n(Y) :- n(X), Y is X + 1.", "after 100 rounds"),
        ("n(s(X)) :- n(X).", "after 100 rounds"),
        ("n(Y) :- n(X), Y is X * X + 2.", "300 digits"),
        ("n(f(X, Y)) :- n(X), n(Y).", "5,000 facts"),
        ("n(X) :- between(1, inf, X).", "5,000 facts"),
        ("n(A) :- d(A), d(B), d(C), d(D), d(E), A + B + C + D + E < 0.", "combinations"),
    ],
)
def test_a_runaway_rule_is_named_and_the_case_lives_on(rule, message):
    digits = " ".join(f"d({number})." for number in range(20))
    case = kbshell.parse(f"n(0). {digits} :- max_facts(5000). :- max_depth(100).\n{rule}").run()
    with pytest.raises(LimitError, match=message) as caught:
        case.query("n(X)")
    assert "<text>:2:1" in str(caught.value)
    assert len(case.query("d(X)")) == 20


def test_the_answer_to_a_query_is_not_counted_on_top_of_what_was_derived():
    assert len(kbshell.parse(f"{LEFT}{chain(100)}:- max_facts(5000).").query("path(X, Y)")) == 4950


def test_a_long_chain_of_predicates_does_not_overflow_the_stack():
    case = kbshell.parse("p0(a).\n" + "".join(f"p{at + 1}(X) :- p{at}(X).\n" for at in range(200))).run()
    assert values(case, "p200(X)") == [("a",)]
    case.retract("p0(a)")
    assert not case.query("p200(a)")


def test_a_cycle_through_negation_is_refused_with_the_cycle():
    with pytest.raises(kbshell.LanguageError, match="p → r → p"):
        kbshell.parse(r"q(a). p(X) :- q(X), \+ r(X). r(X) :- p(X).")


def test_a_csv_file_is_a_relation(cli, tmp_path):
    (tmp_path / "staff.csv").write_text("name,boss,pay\nAnn Lee,,90\nbob,Ann Lee,50.5\ncid,bob,40\nzed,,\n")
    (tmp_path / "firm.kb").write_text(
        'relation staff from "staff.csv". relation reports(name, boss) from "staff.csv".\n'
        "above(B, P) :- reports(P, B). above(B, P) :- reports(Q, B), above(Q, P).\n"
    )
    assert cli("query", "firm.kb", "above('Ann Lee', P)").out == "P = bob\nP = cid\n"
    assert cli("query", "firm.kb", "S is sum(P, staff(_, _, P))").out == "S = 180.5\n"
    assert cli("query", "firm.kb", "reports(P, empty(_))").out == "P = 'Ann Lee'\nP = zed\n"
    assert cli("query", "firm.kb", "reports(zed, B), reports('Ann Lee', B)").out == "no\n"
    (tmp_path / "staff.csv").unlink()
    missing = cli("query", "firm.kb", "staff(A, B, C)")
    assert missing.status == 2
    assert "firm.kb:1" in missing.err


def test_the_command(cli, tmp_path):
    (tmp_path / "rules.pl").write_text(LEFT)
    (tmp_path / "facts.pl").write_text(chain(4))
    files = "rules.pl", "facts.pl"
    assert cli("query", *files, "path(X, Y)", "--count").out == "6\n"
    assert cli("query", *files, "path(1, Y)", "--json").json == {"count": 2, "answers": [{"Y": 2}, {"Y": 3}]}
    assert cli("query", *files, "path(X, Y)", "--first", 1).out == "X = 0, Y = 1\n"
    assert [cli("query", *files, goal).out for goal in ("path(0, 3)", "path(3, 0)")] == ["yes\n", "no\n"]
    assert cli("query", *files, "path(3, 0)", "--set", "edge(3, 0)").out == "yes\n"
    stopped = cli("query", *files, "path(X, Y)", "--max-facts", 2)
    assert stopped.status == 2
    assert "rules.pl:1" in stopped.err


def test_the_shell(cli):
    lines = [
        "n(0). n(Y) :- n(X), Y is X + 1.",
        "query n(X) --max-depth 50",
        *FAMILY.strip().splitlines(),
        "tell parent(cid, 'Eve B')",
        "retract parent(bob, dan)",
        r"query ancestor(ann, X), \+ parent(X, _)",
        "?- ancestor(X, dan).",
    ]
    result = cli(stdin="\n".join(lines))
    assert "after 50 rounds" in result.err
    assert result.out == "X = 'Eve B'\nno\n"


def test_a_propositional_base_does_not_import_the_relational_engine():
    script = "import sys, kbshell; kbshell.parse('if a then b.').run({'a': 1}).how(); print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert "kbshell.engine.network" in modules
    assert "relations" not in modules
