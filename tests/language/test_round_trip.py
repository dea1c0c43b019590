"""Printing a model and parsing it gives the same model, and what is not edited stays as it was."""

import random
from dataclasses import replace
from pathlib import Path

import pytest

import kbshell
from kbshell.language import format_name, format_statement, format_theory, load_theory, parse_theory
from kbshell.model import (
    Among,
    And,
    Ask,
    Assignment,
    Comparison,
    Conclusion,
    Domain,
    Kind,
    Proposition,
    Relation,
    Rule,
    Theory,
    Variable,
    as_value,
)
from tests.engine.random_bases import random_base

# The stored sample of the language, which every release must read.
EVERY_FORM = Path(__file__).with_name("version-1.kb").read_text()


def afresh(theory):
    return "".join(format_statement(statement) + "\n" for statement in theory.statements)


def test_every_form_prints_as_it_is_written():
    assert afresh(parse_theory(EVERY_FORM)) == EVERY_FORM


@pytest.mark.parametrize("seed", range(30))
def test_random_bases_come_back_the_same(seed):
    theory = parse_theory("\n".join(random_base(random.Random(seed), policies=True)))
    assert parse_theory(afresh(theory)) == theory


@pytest.mark.parametrize("seed", range(10))
def test_any_name_and_value_comes_back_the_same(seed):
    rng = random.Random(seed)
    parts = [
        *"aZ_9 .-'\"\\#%(),é日\n\t\x1b=<",
        "if",
        "or",
        "is",
        "ask",
        "test",
        "true",
        "unknown",
        "case.",
        "02",
        "of",
    ]
    for _ in range(150):
        name, goal, value, other = ("".join(rng.choices(parts, k=rng.randint(1, 3))) for _ in range(4))
        values = tuple(dict.fromkeys(map(as_value, (value, other))))
        if name != goal:
            premise = And((Proposition(name, values[0]), Among(name, values)))
            statements = (
                Ask(name, Domain(Kind.ONE_OF, values), other),
                Rule(premise, (Conclusion(Proposition(goal), 0.8),), label=value),
                Rule(And(()), (Conclusion(Proposition(goal)),)),
                Rule(Proposition(goal), (Conclusion(Relation(name, values + values)),)),
            )
            assert parse_theory(format_theory(Theory(statements))).statements == statements


def test_only_what_needs_quotes_gets_them():
    names = ["příjem", "Churn", "one", "number", "goal", "Sepal Length", "<=50K", "or", "2nd"]
    assert [format_name(name) != name for name in names] == [False] * 5 + [True] * 4


def test_numbers_are_one_value_but_codes_are_text():
    [rule] = parse_theory("if a in {2, 2.0, '2', '02'} then p.").statements
    assert rule.premise.values == (2, "02")


def test_names_are_normalised():
    assert kbshell.parse("if pr\u030ci\u0301jem then p.").run({"příjem": True}).decisions == {"p": True}


def test_an_equation_is_between_numbers_only_if_both_names_are_numeric():
    rules = parse_theory("ask x: number. ask y: number. goal z: number. if x = y and c = y then z = x.").rules
    assert rules[0].premise.operands == (Comparison("x", "=", "y"), Proposition("c", "y"))
    assert rules[0].conclusions == (Assignment("z", "x"),)


def test_a_capital_makes_a_variable_only_as_an_argument_of_a_relation():
    [rule] = parse_theory("if age(P, A) and A > Limit then old(P).").statements
    assert rule.premise.operands[1] == Comparison(Variable("A"), ">", "Limit")


def test_words_of_declarations_stay_usable_as_names():
    theory = parse_theory("one(1). number(2). goal(a). test. if test and prior = given then ask.")
    assert len(theory.statements) == 5 and set(theory.vocabulary) == {"test", "prior", "ask"}


UNTIDY = "\ufeff% a\r\n\r\nask  x:number. if   a  # b\r\n then b  .   # c\r\n\r\n  if c then d (0.50). % d"


def test_untouched_statements_stay_byte_for_byte():
    theory = parse_theory(UNTIDY)
    assert format_theory(theory) == UNTIDY
    last = theory.statements[-1]
    edited = theory.replaced({last.id: [replace(last, conclusions=(Conclusion(Proposition("d"), 0.9),))]})
    assert format_theory(edited) == UNTIDY.replace("(0.50)", "(0.9)")


def test_an_edited_statement_keeps_its_comments():
    theory = parse_theory("# above\nif a  # inside\n  then b. # beside\n")
    rule = theory.statements[1]
    edited = theory.replaced({rule.id: [replace(rule, label="r1")]})
    assert format_theory(edited) == "# above\n# inside\nr1: if a then b. # beside\n"


def test_includes_are_relative_and_read_once(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "main.kb").write_text('include "parts/a.kb". if b then c.')
    (tmp_path / "parts" / "a.kb").write_text('include "../main.kb". if a then b.')
    assert [rule.locate().file.rpartition("/")[2] for rule in load_theory(tmp_path / "main.kb").rules] == [
        "a.kb",
        "main.kb",
    ]


def test_a_prolog_file_has_a_closed_world(tmp_path):
    (tmp_path / "p.pl").write_text("/* block */ a :- b, \\+ c.% tight\nb.\n")
    assert kbshell.load(tmp_path / "p.pl").run().decisions == {"a": True, "b": True, "c": False}


def test_defaults_have_the_type_of_their_input():
    text = """ask a [default no].
ask b: number [default -1].
ask c: any of u, v [default {u, v}].
ask d: one of u, v [default v].
ask e: date [required].
"""
    theory = parse_theory(text)
    assert [each.default for each in theory.vocabulary.values()] == [False, -1, ("u", "v"), "v", None]
    assert theory.vocabulary["e"].required and afresh(theory) == text
