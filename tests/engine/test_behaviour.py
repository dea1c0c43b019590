"""The manual's rules of inference, one small case for each."""

from datetime import date

import pytest

import kbshell
from kbshell import KbshellError


def run(text, **answers):
    return kbshell.parse(text).run(answers)


def test_a_defined_name_is_false_once_its_rules_fail():
    rules = "if p then s. if q then s."
    assert [run(rules, p=False, q=q).decisions["s"] for q in (False, None, True)] == [False, None, True]


def test_a_graded_answer_is_compared_by_its_likeliest_value():
    rules = "ask grade: one of 1, 2, 3. if grade >= 2 then p."
    assert [run(rules, grade={1: b, 3: 1 - b}).decisions["p"] for b in (0.4, 0.5, 0.6)] == [True, None, False]


def test_a_name_may_be_given_with_combining_accents():
    assert kbshell.parse("if d\u00edt\u011b then p.").run({"di\u0301te\u030c": True}).decisions["p"]


@pytest.mark.parametrize(("values", "effects"), [("u, v", ["×9", "÷4"]), ("u, v, w", ["×9", "×4 for v"])])
def test_a_rule_for_a_rival_does_not_read_as_support(values, effects):
    case = run(f"goal g: one of {values}. always g = u (0.9). always g = v (0.8).")
    assert [line["effect"] for line in case.how("g").to_json()[1:]] == effects


def test_a_date_plus_days_is_a_date():
    rules = "if due > limit then late. let due = grace + 1. let grace = sent + days. ask sent: date."
    rules += " goal due. goal late."
    case = run(rules, sent="2024-02-01", days=29, limit="2024-03-01")
    assert case.decisions == {"due": date(2024, 3, 2), "late": True}
    assert run(rules, sent="2024-02-01", days=1e9).decisions["due"] is None


def test_beside_a_weighted_rule_failure_is_no_evidence():
    rules = "if p then s. if q then s (0.8)."
    assert run(rules, p=False, q=False).belief("s") == 0.5
    assert run(rules + " otherwise not s.", p=False, q=False).decisions["s"] is False


def test_finite_factors_never_make_a_certainty():
    case = run("if p then h (0.999999). " * 500 + "if h then s. if q then not s.", p=True, q=True)
    assert case.belief("h") < 1
    assert case.decisions["s"] is False and not case.contradictions


def test_certain_evidence_both_ways_goes_to_priority_or_is_a_contradiction():
    rules = "if p then s{}. if q then not s. if s then t (0.9)."
    case = run(rules.format(""), p=True, q=True)
    assert (case.contradictions, case.decisions["s"], case.belief("t")) == (["s"], None, 0.5)
    assert [line["effect"] for line in case.how("s").to_json() if line["depth"] == 1] == ["proves", "refutes"]
    assert run(rules.format(" [priority 1]"), p=True, q=True).decisions["s"] is True


def test_a_value_that_was_never_declared_fails_its_tests():
    with pytest.warns(UserWarning, match="`blue` is not a value of `colour`"):
        case = run(
            "ask colour: one of red, green. if colour = red then p. if colour != red then q.", colour="blue"
        )
    assert case.decisions == {"p": False, "q": True}


def test_is_unknown_waits_for_the_question():
    kb = kbshell.parse("ask age: number. if age is unknown then vague.")
    consultation = kb.consult()
    assert consultation.belief("vague") == 0.5
    consultation.tell("age", None)
    assert consultation.decisions == kb.run().decisions == {"vague": True}
    assert kb.run({"age": 3}).decisions == {"vague": False}


def test_an_answer_overrides_rules_but_unknown_does_not():
    rules = "if p then s. if s then t."
    assert run(rules, p=True, s=False).decisions["t"] is False
    assert run(rules, p=True, s=None).decisions["t"] is True


def test_numbers_are_computed_by_the_rule_of_highest_priority():
    rules = """
        let area = width * depth.
        if area > 10 then price = area * 2.
        if luxury then price = area * 5 [priority 1].
        otherwise price = 15.
        if price >= 60 then dear.
    """
    assert run(rules, width=3, depth=4, luxury=False).decisions == {"price": 24, "dear": False}
    assert run(rules, width=3, depth=4, luxury=True).decisions == {"price": 60, "dear": True}
    assert run(rules, width=1, depth=4, luxury=False).decisions["price"] == 15
    assert run(rules, width=3).decisions == {"price": None, "dear": None}


def test_numeric_rules_that_disagree_are_a_contradiction():
    case = run("goal x: number. if p then x = 1. if q then x = 2.", p=True, q=True)
    assert (case.decisions, case.contradictions) == ({"x": None}, ["x"])


def test_division_by_zero_is_unknown():
    assert run("if a / b > 1 then big.", a=1, b=0).belief("big") == 0.5


@pytest.mark.parametrize(("degrees", "belief"), [(36, 0), (37.25, 0.25), (38, 1), (45, 1), (None, 0.5)])
def test_a_fuzzy_interval_gives_its_degree(degrees, belief):
    assert run("if t in fuzzy(37, 38, inf, inf) then fever.", t=degrees).belief("fever") == belief


def test_dates_are_ordered_and_subtract_to_days():
    rules = "ask due: date. ask paid: date. if paid - due > 30 then late. if due >= 2024-02-01 then recent."
    assert run(rules, due="2024-01-31", paid=date(2024, 3, 2)).decisions == {"late": True, "recent": False}


def test_a_scale_of_numbers_can_be_compared():
    assert run("ask grade: one of 1, 2, 3. if grade > 1 and grade != 3 then ok.", grade="2.0").decisions["ok"]


@pytest.mark.parametrize(
    ("notes", "decided"),
    [("", "good"), ("[cutoff bad 0.25]", "bad"), ("[cost bad 5]", "bad"), ("[cost bad 2]", "good")],
)
def test_a_policy_moves_the_decision_and_not_the_belief(notes, decided):
    case = run(f"goal risk: one of good, bad {notes}. always risk = bad (0.3).")
    assert (case.decisions["risk"], case.belief("risk", "bad")) == (decided, pytest.approx(0.3))


def test_a_belief_in_the_band_is_referred():
    case = run("goal fraud [cutoff 0.2, refer 0.1..0.35]. always fraud (0.3).")
    assert (case.decisions["fraud"], case.referred) == (None, ["fraud"])


def test_a_broken_constraint_is_reported():
    rules = 'never pregnant and sex = male "Check the sex.". if pregnant then careful.'
    assert [each.message for each in run(rules, pregnant=True, sex="male").violations] == ["Check the sex."]
    assert not run(rules, pregnant=True).violations


def test_the_goals_default_to_what_no_premise_uses():
    assert kbshell.parse("if p then a. if a then b. if b then a. if p then c. if c then d.").goals == [
        "a",
        "b",
        "d",
    ]


def test_questions_skip_what_cannot_matter():
    consultation = kbshell.parse("if a and b and c then g. if d then g.").consult()
    consultation.tell("a", False)
    assert consultation.next_question() == "d"
    consultation.tell("d", False)
    assert consultation.next_question(sharpen=True) is None


def test_questions_begin_with_the_strongest_and_stop_once_decided():
    consultation = kbshell.parse("if weak then g (0.4). if strong then g (0.95).").consult()
    assert consultation.next_question().name == "strong"
    consultation.tell("strong")
    assert (consultation.next_question(), consultation.next_question(sharpen=True)) == (None, "weak")


def test_a_proof_through_a_cycle_is_not_circular():
    case = run("if b then a. if a then b. if p then a.", p=True)
    assert [line["text"] for line in case.how("a").to_json()] == ["a", "if p then a", "p"]


@pytest.mark.slow
def test_a_chain_ten_thousand_deep_is_asked_concluded_and_explained():
    depth = 10_000
    consultation = kbshell.parse("\n".join(f"if n{i} then n{i + 1}." for i in range(depth))).consult()
    assert len(consultation.why().lines) == depth + 2
    consultation.tell("n0")
    assert consultation.decision(f"n{depth}") is True
    proof = str(consultation.how())
    assert proof.count(" then ") == depth and len(proof) < 200 * depth


@pytest.mark.parametrize(
    ("name", "answer", "message"),
    [
        ("acount", "high", "Did you mean `account`"),
        ("account", "hgih", "Did you mean `high`"),
        ("income", "80,000", "no thousands separator"),
        ("income", -1, r"lies in 0\.\.1000000"),
        ("unemployed", 7, "a belief from 0 to 1"),
        ("account", {"low": 0.8, "high": 0.8}, "add up to 1.6"),
    ],
)
def test_a_bad_answer_is_refused_and_changes_nothing(name, answer, message):
    consultation = kbshell.load("loan").consult()
    with pytest.raises(KbshellError, match=message):
        consultation.tell_all({"months": 12, name: answer})
    assert not consultation.answers
