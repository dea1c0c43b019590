"""Lists of entities, and the names that have a value for each."""

import pandas as pd
import pytest

import kbshell
from kbshell.language import format_statement
from kbshell.workbench.givens import as_test
from tests.engine.relations.random_entities import TODAY, RandomBase

SEEDS = range(4)


def decided(case, names):
    return {name: case.decision(name) for name in names}


@pytest.mark.parametrize("seed", SEEDS)
def test_random_bases_mean_what_their_python_versions_do(seed):
    random = RandomBase(seed)
    base = kbshell.parse(random.text)
    for _ in range(3):
        house = random.household()
        case = base.run(house)
        assert decided(case, random.goals) == random.expected(house), random.text
        assert case.advice == random.advice(house)
        assert not case.needed


@pytest.mark.parametrize("seed", SEEDS)
def test_no_missing_answer_could_overturn_what_is_decided(seed):
    random = RandomBase(seed)
    base = kbshell.parse(random.text)
    for share in (0.1, 0.4):
        house = random.household()
        given = {name: each for name, each in house.items() if "pay" in name or random.random() > share}
        case = base.run(given | {"today": TODAY})
        for name, decision in decided(case, random.goals).items():
            outcomes = {random.expected(random.household(given))[name] for _ in range(12)}
            assert decision is None or outcomes == {decision}, (name, given, random.text)
            assert len(outcomes) == 1 or case.needed, (name, given, random.text)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_interview_ends_with_the_results_of_all_answers(seed):
    random = RandomBase(seed)
    house, case = random.household(), kbshell.parse(random.text).consult()
    expected = random.expected(house)
    case.tell("today", TODAY)
    while question := case.next_question():
        assert question not in case.answers
        for name in (name for name, each in expected.items() if type(each) in (int, float)):
            low, high = case.range(name)
            assert not (low > expected[name] or high < expected[name]), (name, case.answers, random.text)
        assert case.why().lines[1:]
        case.tell(question, house[question])
    assert decided(case, random.goals) == expected, (case.answers, random.text)
    assert case.advice == random.advice(house)
    assert case.how().lines
    assert case.trace().lines


@pytest.mark.parametrize("seed", SEEDS[:2])
def test_a_table_gives_what_its_rows_do(seed):
    random = RandomBase(seed)
    base, houses = kbshell.parse(random.text), [random.household() for _ in range(6)]
    cells = [
        {name: "; ".join(each) or "none" if type(each) is list else each for name, each in house.items()}
        for house in houses
    ]
    for name in random.goals:
        found = [
            None if pd.isna(each) else each
            for each in base.predict(pd.DataFrame(cells), goal=name).prediction
        ]
        assert found == [random.expected(house)[name] for house in houses]


FAMILY = """
currency EUR.
ask child: list "Who are your children?".
ask birthday(C): date "When was {C} born?" [when child(C)].
ask fee(C): money in 0..inf "What are {C}'s school fees?" [when child(C)].
ask at_school(C) "Is {C} at school?" [when child(C)].
if child(C) and (years(birthday(C), today) < 16 or at_school(C)) then qualifies(C).
let n = count(qualifies(_)).
let fees = sum(fee(C), qualifies(C)).
goal allowance: money.
if n >= 1 then allowance += 26.05.
if n > 1 then allowance += 17.25 * (n - 1).
if fees > 0 then allowance += round(fees / 520, 2).
if qualifies(C) and fee(C) > 900 then say "Send the bill of {fee(C)} for {C}.".
"""
ANN = {"today": "2026-05-01", "child": ["ann"], "birthday(ann)": "2015-02-01", "fee(ann)": 1040}


def test_adding_or_removing_an_entity_keeps_the_other_answers():
    case = kbshell.parse(FAMILY).consult()
    case.tell_all(ANN)
    assert (case.decision("allowance"), case.advice) == (28.05, ["Send the bill of €1,040.00 for ann."])
    case.tell("child('Bob Lee')")
    assert case.decision("allowance") is None
    assert "Bob Lee" in case.next_question().text
    case.tell_all({"birthday(Bob Lee)": "2020-01-01", "fee('Bob Lee')": 0})
    assert case.decision("allowance") == 45.3
    case.retract("child(ann)")
    assert (case.decision("allowance"), case.advice) == (26.05, [])
    case.tell("child", ["Bob Lee", "ann"])
    assert case.base.run(case.answers).decision("allowance") == 45.3


def test_a_list_that_is_not_answered_is_not_empty():
    base = kbshell.parse(FAMILY)
    assert (base.run().decision("allowance"), base.run().needed) == (None, ["child"])
    assert base.run({"child": []}).decision("allowance") == 0
    assert (
        kbshell.parse(FAMILY.replace('children?"', 'children?" [default {}]')).run().decision("allowance")
        == 0
    )
    usual = kbshell.parse(FAMILY.replace('children?"', 'children?" [default {ann}]'))
    assert usual.run(ANN | {"child": None}).decision("allowance") == 28.05
    assert usual.consult().next_question() == "child"


def test_a_count_that_is_already_high_enough_ends_the_questions():
    case = kbshell.parse("ask pet: list. ask ill(P) [when pet(P)]. if count(ill(_)) >= 2 then vet.").consult()
    case.tell("pet", "a, b, c, d")
    asked = []
    while question := case.next_question():
        asked.append(question)
        case.tell(question, True)
    assert (asked, case.decision("vet"), case.range("count(ill(_))")) == (["ill(a)", "ill(b)"], True, (2, 4))


def test_goals_and_values_for_each_entity():
    base = kbshell.parse("""
        ask car: list.  ask age(V): number [when car(V)].  ask fuel(V): one of petrol, electric [when car(V)].
        ask favourite: text.  goal band(V): one of low, high.  goal tax(V): number.  goal best: number.
        duty(low, 10).  duty(high, 90).
        if car(V) and age(V) > 9 and fuel(V) != electric then band(V) = high.
        otherwise band(V) = low.
        if car(V) and duty(band(V), D) then tax(V) = D * 2.
        let best = tax(favourite).
    """)
    assert "car" in base.run().needed
    case = base.run(
        {"car": [7, "van"], "age(7)": 12, "fuel(7)": "petrol", "fuel(van)": "electric", "favourite": "7"}
    )
    assert decided(case, [each.name for each in case.goals]) == {
        "band(7)": "high", "band(van)": "low", "tax(7)": 180, "tax(van)": 20, "best": 180,
    }  # fmt: skip


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ({"child": ["ann", "ann"]}, "`ann` is twice"),
        ({"child": [{"name": "ann"}]}, "takes a list of names"),
        ({"birthday(ann)": "soon"}, "birthday"),
        ({"birthdy(ann)": "2020-01-01"}, "Did you mean `birthday`"),
        ({"birthday(ann, 1)": "2020-01-01"}, "takes 1 argument"),
    ],
)
def test_a_bad_answer_is_refused(answers, message):
    with pytest.raises(kbshell.KbshellError, match=message):
        kbshell.parse(FAMILY).run(answers)


def test_an_answer_about_someone_who_is_not_listed_is_pointed_out():
    with pytest.warns(UserWarning, match=r"`fee\(anne\)` is not used"):
        kbshell.parse(FAMILY).run(ANN | {"fee(anne)": 5})


def test_a_case_becomes_a_test_that_passes_and_check_finds_nothing():
    base = kbshell.parse(FAMILY)
    for number, answers in enumerate([ANN, {"child": []}]):
        base.add(format_statement(as_test(base.run(answers), f"case {number}")))
    base.add(
        'test "wrong": given child(ann), at_school(ann), fee(ann) = 5 expect fee(ann) > 5, qualifies(ann).'
    )
    assert [len(each.failures) for each in base.test().outcomes] == [0, 0, 1]
    assert not base.check()


def test_all_explanations_spell_entities_as_the_base_does():
    case = kbshell.parse(FAMILY).consult()
    case.tell_all(ANN | {"birthday(ann)": "2001-01-01"})
    assert "then qualifies(C)" in str(case.why("at_school(ann)"))
    case.tell("at_school(ann)", False)
    assert "✗ years(birthday(ann), today) < 16" in str(case.why_not("qualifies(ann)"))
    assert case.flip("qualifies(ann)").decisions["qualifies(ann)"] is True
    assert (
        case.what_if({"child": ["ann", "bob"], "at_school(bob)": True, "fee(bob)": 0}).decisions["allowance"]
        == 26.05
    )
    case.tell("at_school(ann)", True)
    proof = str(case.how("allowance"))
    assert "✓ child(ann)  listed" in proof
    assert "'" not in proof + str(case.trace())


def test_the_blanks_of_a_frames_row_are_unknown():
    kb = kbshell.parse("ask born: date. ask pay: money. if born < 2000-01-01 and pay > 5 then ok.")
    assert sorted(kb.run({"born": pd.NaT, "pay": pd.NA}).needed) == ["born", "pay"]
