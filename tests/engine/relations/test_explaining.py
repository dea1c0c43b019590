"""Proofs, missing steps, and what `check` finds."""

import random

import pytest

import kbshell
from kbshell.engine.relations import Predicate
from kbshell.engine.relations.proofs import prove
from kbshell.workbench.checks.relational import findings

FAMILY = r"""parent(ann, bob).  parent(bob, cid).  adopted(cid).
ancestor(X, Y) :- parent(X, Y).
ancestor(X, Z) :- parent(X, Y), ancestor(Y, Z).
heir(X) :- ancestor(ann, X), \+ adopted(X).
"""


def outline(explanation):
    return [(line.depth, line.text, line.status, line.remark) for line in explanation.lines]


def test_how_gives_the_rules_and_the_origin_of_each_fact(tmp_path):
    (tmp_path / "kin.kb").write_text(FAMILY)
    case = kbshell.load(tmp_path / "kin.kb").run({"parent(bob, dan)": True})
    assert outline(case.how("heir(dan)")) == [
        (0, "heir(dan)", "heading", ""),
        (1, r"heir(X) :- ancestor(ann, X), \+ adopted(X)", "", "kin.kb:4"),
        (2, "ancestor(ann, dan)", "holds", ""),
        (3, "ancestor(X, Z) :- parent(X, Y), ancestor(Y, Z)", "", "kin.kb:3"),
        (4, "parent(ann, bob)", "holds", "kin.kb:1"),
        (4, "ancestor(bob, dan)", "holds", ""),
        (5, "ancestor(X, Y) :- parent(X, Y)", "", "kin.kb:2"),
        (6, "parent(bob, dan)", "holds", "told"),
        (2, "not adopted(dan)", "holds", ""),
    ]


def test_why_not_gives_the_missing_step():
    case = kbshell.parse(FAMILY).run()
    assert outline(case.why_not("heir(cid)"))[-1] == (2, "not adopted(cid)", "fails", "since adopted(cid)")
    assert "`how` shows" in str(case.why_not("ancestor(ann, cid)"))
    case.retract("parent(bob, cid)")
    assert (4, "parent(bob, cid)", "fails", "retracted") in outline(case.why_not("ancestor(ann, cid)"))


def test_a_weighted_rule_is_shown_as_written_with_its_best_instance():
    base = kbshell.parse("met(a, b). met(a, c). ask ill(P). if met(P, Q) and ill(Q) then risk(P) (0.8).")
    rule = "if met(P, Q) and ill(Q) then risk(P) (0.8)"
    lines = base.run({"ill(b)": 0.6, "ill(c)": True}).how("risk(a)").lines
    assert [line.text for line in lines] == ["risk(a)", rule, "met(a, c)", "ill(c)"]
    assert outline(base.run().why_not("risk(z)"))[-1] == (2, "met(z, Q)", "fails", "no such fact")
    assert [line.text for line in base.consult().why().lines][:2] == ["ill(b) is asked because", rule]


@pytest.mark.parametrize("body", ["p(X, Y), e(Y, Z)", "e(X, Y), p(Y, Z)", "p(X, Y), p(Y, Z)", "p(Z, X)"])
@pytest.mark.parametrize("goal", ["p(X, Y)", "p(0, Y)", "p(X, 0)"])
def test_proofs_in_a_cyclic_graph_rest_on_facts_that_are_still_there(body, goal):
    generator = random.Random(body + goal)
    edges = sorted({f"e({generator.randrange(7)}, {generator.randrange(7)})" for _ in range(16)})
    case = kbshell.parse(f"p(X, Z) :- {body}. p(X, Y) :- e(X, Y). {'. '.join(edges)}.").run()
    case.query(goal)
    for edge in generator.sample(edges, 3):
        case.retract(edge)
    case.query(goal)
    candidates = [case.relations.fact(f"p({x}, {y})") for x in range(7) for y in range(7) if x * y == 0]
    with case.relations.database() as database:
        facts = [fact for fact in candidates if database.query(fact)]
        reasons = prove(database, facts)
        grounded = set(database.tuples(Predicate("e", 2)))
    while new := {
        fact for fact in reasons.keys() - grounded if grounded.issuperset(reasons[fact].conditions)
    }:
        grounded |= new
    assert facts
    assert grounded.issuperset(facts)


@pytest.mark.parametrize(
    ("text", "code", "word"),
    [
        ("p(X, Y) :- q(X).", "unsafe-variable", "Y"),
        (r"p(X) :- \+ q(X).", "unsafe-variable", "X"),
        ("p(X) :- q(X), Y > 3.", "unsafe-variable", "Y"),
        ("if X > 3 then big(X).", "unsafe-variable", "X"),
        ("if N = count(q(P)) then k(P, N).", "unsafe-variable", "P"),
        ("if q(X) and not q(Y) and Y > X then m (0.7).", "unsafe-variable", "Y"),
        ("ask f(P). if f(P) then g(P).", "unsafe-variable", "f"),
        ("p(X) :- q(X, X).", "arity", "q"),
        ("q(c, d).", "arity", "q"),
        ("p(X) :- other(X).", "undefined-relation", "other"),
        ("p(User) :- q(User), q(Usre).", "lone-variable", "Usre"),
        ("if q(Salary) and Salry > 9 then p(Salary).", "lone-variable", "Salry"),
    ],
)
def test_check_finds(text, code, word):
    (finding,) = findings(kbshell.parse(f"q(a). q(b).\n{text}").theory)
    place = finding.location
    assert (finding.code, place.line, text[place.column - 1 :][: place.width]) == (code, 2, word)


def test_check_leaves_predicates_on_demand_alone():
    clean = r"""q(a). head([H|_], H). gteq(X, Y) :- X >= Y. same(X, X). :- dynamic late/1.
        absent(X) :- \+ q(X). p(X) :- late(X), absent(X), \+ q(_).
        if q(Parent1) and q(Parent2) then r(Parent1)."""
    assert not list(findings(kbshell.parse(clean).theory))
    assert not list(findings(kbshell.load("access").theory))
