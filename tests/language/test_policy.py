"""The statements for policy: what they are read as, and what they are lowered to."""

import json
from datetime import date
from pathlib import Path

import pytest

import kbshell
from kbshell.exchange.json_format import from_json, to_json
from kbshell.language import format_statement, link, parse_theory
from kbshell.language.lowering import lowered
from kbshell.model import Attribute, Kind, Subtype, Variable, filled
from kbshell.model.terms import is_aggregate
from kbshell.workbench.editing.formatting import formatted
from tests.language.test_round_trip import afresh

POLICY = Path(__file__).with_name("policy.kb").read_text()


def test_every_form_prints_as_it_is_written():
    assert afresh(parse_theory(POLICY)) == POLICY == formatted(POLICY)


def test_every_form_comes_back_from_the_fields_of_its_json():
    document = json.loads(to_json(POLICY))
    for entry in document["statements"]:
        del entry["text"]
    assert from_json(document, "policy.json") == POLICY


def test_types_are_declared_or_follow_from_formulas():
    vocabulary = parse_theory(POLICY).vocabulary
    money = {name for name, symbol in vocabulary.items() if symbol.subtype is Subtype.MONEY}
    assert money == {"income", "savings", "fees", "allowance", "cap"}
    assert {name for name, each in vocabulary.items() if each.kind is Kind.DATE} == {
        "born",
        "today",
        "retires",
    }
    assert vocabulary["today"].is_today and vocabulary["job"].label("none") == "Out of work"
    assert vocabulary.attributes["band", 1].values == ["high"] and "state" not in vocabulary


def test_what_is_taken_from_a_date_to_give_days_is_a_date():
    vocabulary = parse_theory("if today - born > 6570 and today - wait > born then p.").vocabulary
    assert (vocabulary["born"].kind, vocabulary["wait"].kind) == (Kind.DATE, Kind.NUMBER)


def test_the_new_words_stay_free_as_names():
    words = "title currency section label exclude increasing say when else years day rises to toward today"
    for word in words.split():
        text = f"{word} (0.8).\nif {word} and c = {word} then p.\n{word}: if q then {word}, r.\n{word}(a).\n"
        assert set(parse_theory(text).vocabulary) == {word, "c", "p", "q", "r"}


@pytest.mark.parametrize(
    ("formula", "aggregate"),
    [
        ("max(fee(C), child(C))", True),
        ("max(Y, year(Y))", True),
        ("count(day(_))", True),
        ("max(fee(C), cap(C))", False),
        ("max(0, years(born(C), today))", False),
    ],
)
def test_an_aggregate_is_told_from_a_function(formula, aggregate):
    theory = parse_theory(f"ask fee(C): money. ask cap(C): money. ask born(C): date. let x(C) = {formula}.")
    assert is_aggregate(theory.statements[-1].expression) == aggregate


def test_an_attribute_may_be_called_like_a_function():
    theory = parse_theory("ask year(V): integer. let age(V) = year(today) - year(V).")
    function, attribute = theory.statements[-1].expression.arguments
    assert (isinstance(function, Attribute), isinstance(attribute, Attribute)) == (False, True)


def test_a_text_is_filled_in():
    values = {"who": "Ann", Variable("C"): "Bob", Attribute("fee", (Variable("C"),)): "5"}
    assert filled("{who}: { C } {fee(C)} {{x}} {other}", values.get) == "Ann: Bob 5 {x} {other}"


def decisions(text, **answers):
    theory = lowered(parse_theory(text)).theory
    found = kbshell.KnowledgeBase(theory).run(answers).decisions
    return {name: value for name, value in found.items() if value is not None}


def test_lowering_keeps_the_goals_and_leaves_a_plain_base_alone():
    plain = parse_theory("if a then b.")
    assert lowered(plain).theory is plain
    theory = parse_theory('if a then b. if (if b then 1 else 2) > x then say "B". ask y [when b].')
    assert lowered(theory).theory.goals == theory.goals == ["b"]


@pytest.mark.parametrize(("x", "tax"), [(5, 0), (15, 16), (25, 50), (None, None)])
def test_a_conditional_takes_its_first_branch_that_holds(x, tax):
    text = "goal tax. let tax = if x > 20 then 2 * x else if x > 10 then x + (if x > 0 then 1 else 2) else 0."
    assert decisions(text, x=x).get("tax") == tax


@pytest.mark.parametrize(("day", "believed"), [(1, 0.5), (2, 0.2), (3, 0.2), (4, 0.5)])
def test_a_dated_rule_says_nothing_outside_its_dates(day, believed):
    theory = parse_theory("if a then h (ls 3, ln 0.25) [from 2025-01-02, until 2025-01-03].")
    case = kbshell.KnowledgeBase(lowered(theory).theory).run({"a": False, "today": date(2025, 1, day)})
    assert case.belief("h") == pytest.approx(believed)


def test_the_lowered_policy_is_a_valid_base_without_the_forms_that_go():
    result = lowered(theory := parse_theory(POLICY))
    assert lowered(link(result.theory.statements)).theory == result.theory
    assert [(each.variables, each.rule.notes.stop) for each in result.advice] == [
        ((), False),
        ((Variable("C"),), False),
        ((), True),
    ]
    [(guard, _)] = result.theory.vocabulary[result.guards["hours"]].rules
    assert format_statement(guard) == "if job = employed then '(when hours)'."
    assert result.origin(guard) is theory.vocabulary["hours"].ask
