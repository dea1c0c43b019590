"""Weights, questions and inputs in rules with variables."""

import pytest
from pytest import approx

import kbshell
from kbshell.workbench.checks.relational import findings

CLINIC = """
patient(ann).  patient(bob).
ask fever(P) "Does P have a fever?".
if patient(P) and fever(P) and winter then flu(P) (0.8).
if flu(P) then alarm.
"""


def test_a_relation_is_asked_about_each_object():
    case, asked = kbshell.parse(CLINIC).consult(), []
    case.tell("winter")
    while question := case.next_question():
        asked.append(question.text)
        case.tell(question, question == "fever(bob)")
    assert asked == ["Does ann have a fever?", "Does bob have a fever?"]
    assert case.beliefs == approx({"flu(ann)": 0.5, "flu(bob)": 0.8, "alarm": 0.8})
    assert list(case.query("flu(P)")) == [{"P": "bob", "belief": approx(0.8)}]
    assert len(case.query("flu(P)", undecided=True)) == 2
    assert [goal.name for goal in case.goals] == ["alarm"]


def test_questions_and_beliefs_follow_the_facts():
    case = kbshell.parse(CLINIC).consult()
    case.tell_all({"winter": True, "fever(ann)": False, "fever( bob )": False})
    assert case.next_question() is None
    case.tell("patient(cid)")
    assert case.next_question() == "fever(cid)"
    case.tell("fever(cid)", belief=0.75)
    assert case.belief("flu(cid)") == approx(0.65)
    case.retract("patient(cid)")
    assert (case.belief("flu(cid)"), case.decision("alarm")) == (0.5, None)


def test_a_rule_counts_once_through_its_best_instance():
    base = kbshell.parse("""
        met(ann, bob).  met(ann, cid).  old(ann).  ask ill(P).  prior risk(P) 0.2.  prior risk(zed) 0.4.
        if met(P, Q) and ill(Q) then risk(P) (0.8).
        if old(P) then risk(P) (0.75).
    """)
    # Odds ¼ × 4 × 3.
    assert base.run({"ill(bob)": True, "ill(cid)": True}).belief("risk(ann)") == approx(0.75)
    assert base.run({"ill(bob)": 0.6, "ill(cid)": 0.9}).belief("risk(ann)") == approx(
        base.run({"ill(cid)": 0.9}).belief("risk(ann)")
    )
    assert [base.run().belief(f"risk({name})") for name in ("bob", "zed")] == approx([0.2, 0.4])


@pytest.mark.parametrize("calculus", ["prospector", "mycin", "logical", "neural"])
def test_grounded_rules_are_weighed_as_the_same_rules_written_out(calculus):
    relational = kbshell.parse("""
        person(a).  person(b).  smokes(a).  ask cough(P).
        if person(P) and smokes(P) then ill(P) (ls 3, ln 0.5).
        if person(P) and cough(P) and not summer then ill(P) (0.9).
        if person(P) and not ill(P) then fit(P) (0.7).
    """)
    plain = kbshell.parse(
        "".join(f"""
            if {smokes} then 'ill({name})' (ls 3, ln 0.5).
            if 'cough({name})' and not summer then 'ill({name})' (0.9).
            if not 'ill({name})' then 'fit({name})' (0.7).
        """ for name, smokes in (("a", "true"), ("b", "false")))
    )  # fmt: skip
    answers = {"cough(a)": 0.8, "cough(b)": False, "summer": 0.3}
    assert relational.run(answers, calculus).beliefs == approx(plain.run(answers, calculus).beliefs)


def test_a_rule_about_everyone_weighs_the_tuples_that_others_find():
    base = kbshell.parse(
        "old(ann). always frail(P) (0.2). if old(P) then frail(P) (0.9). if frail(P) then visit."
    )
    assert base.run().beliefs == approx({"frail(ann)": 9 / 13, "visit": 9 / 13})
    assert base.run().belief("frail(bob)") == approx(0.2)
    assert not list(findings(base.theory))


def test_inputs_meet_variables():
    case = kbshell.parse("""
        age(ann, 30).  age(bob, 12).  price(tea, 3).  price(cake, 5).  likes(ann, red).
        ask item: one of tea, cake.
        let people = count(age(_, _)).
        if age(P, A) and A >= min_age then admitted(P).
        if price(I, P) and item = I then cost = P * people.
        if likes(P, C) and colour = C then pleased(P).
        if count(age(_, _)) > seats then full.
        if age(P, A) and A in fuzzy(10, 20, inf, inf) then grown(P).
        never age(P, A) and A < 0.
    """).run({"min_age": 18, "item": "cake", "colour": "red", "seats": 2})
    assert case.beliefs == approx(
        {"cost": 10, "full": 0, "admitted(ann)": 1, "admitted(bob)": 0, "pleased(ann)": 1, "grown(ann)": 1}
        | {"grown(bob)": 0.2}
    )
    assert not case.violations
    case.tell("age(cid, -1)")
    assert (case.decision("full"), case.decision("cost")) == (True, 15)
    assert [each.message for each in case.violations] == ["never age(P, A) and A < 0"]


def test_recursion_and_negation_over_answers():
    case = kbshell.parse("""
        road(a, b).  road(b, c).  road(c, b).  ask clear(X, Y).  reached(a).
        if reached(X) and road(X, Y) and clear(X, Y) then reached(Y).
        if road(X, _) and not (road(X, Y) and clear(X, Y)) then stuck(X).
    """).run({"clear(a, b)": False, "clear(b, c)": True, "clear(c, b)": True})
    assert [each["X"] for each in case.query("reached(X)")] == ["a"]
    assert [each["X"] for each in case.query("stuck(X)")] == ["a"]
    case.tell("clear(a, b)")
    assert len(case.query("reached(X)")) == 3


def test_a_name_can_be_answered_before_its_rule_has_an_instance():
    case = kbshell.parse("if guest(P, A) and A > limit and open and door = front then enters(P).").run()
    case.tell_all({"limit": 18, "open": True, "door": "front"})
    case.tell("guest(ann, 30)")
    assert case.decision("enters(ann)") is True


def test_an_answer_overrides_a_name_that_relations_rest_on():
    case = kbshell.parse("item(a). stocked. sold(X) :- item(X), stocked.").run()
    assert len(case.query("sold(X)")) == 1
    case.tell("stocked", False)
    assert len(case.query("sold(X)")) == 0
    case.retract("stocked")
    assert len(case.query("sold(X)")) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "q(a). if q(X) and w(X) then v(X) (0.8). if q(X) and v(X) then w(X).",
            "cycle through a weighted rule",
        ),
        ("likes(ann, red). if likes(ann, C) then colour = C.", "`C` can be `red`"),
        (":- max_facts(500). if between(1, 9, X) and winter then cold(X) (0.7).", "5 uncertain instances"),
    ],
)
def test_what_cannot_be_grounded_is_refused_at_its_rule(text, message):
    with pytest.raises(kbshell.KbshellError, match=f"<text>:1:.*{message}"):
        kbshell.parse(text).run().state()


def test_a_relational_base_predicts_from_a_table(cli, tmp_path):
    (tmp_path / "x.kb").write_text("risky(mine). risky(rig). goal high. if risky(J) and job = J then high.")
    (tmp_path / "x.csv").write_text("job\nrig\ndesk\n")
    assert cli("predict", "x.kb", "x.csv", "-o", "out.csv").status == 0
    rows = (tmp_path / "out.csv").read_text().lower().splitlines()[1:]
    assert [row.split(",")[1] for row in rows] == ["true", "false"]


def test_the_bundled_base_passes_its_tests(cli):
    assert cli("test", "access").status == 0
