"""`how` and `why not` take the value that was named into account."""

import pytest

import kbshell

CREDIT = "goal credit: number. if eligible then credit = 5. if big then credit = x + 1. otherwise credit = 0."


def test_why_not_a_number_that_no_rule_gives():
    case = kbshell.parse(CREDIT).run({"eligible": True, "big": False, "x": 1})
    lines = [line.text for line in case.why_not("credit", 7).lines]
    assert lines[:3] == ["credit = 5", "No rule gives 7 with these answers.", "if eligible then credit = 5"]
    assert str(case.how("credit", 7)) == str(case.why_not("credit", 7))
    assert "It is concluded" in str(case.why_not("credit", "5.0"))


def test_why_not_a_number_that_an_idle_rule_gives():
    case = kbshell.parse(CREDIT).run({"eligible": True, "big": False, "x": 6})
    shown = str(case.why_not("credit", 7))
    assert "✗ big" in shown and "No rule gives" not in shown and "otherwise" not in shown


def test_a_yes_no_name_can_be_asked_about_as_no():
    case = kbshell.parse("if a then p (0.8). if b then p (0.1).").run({"a": True, "b": False})
    shown = str(case.why_not("p", "no"))
    assert "✗ b" in shown and "×4" in shown
    assert case.belief("p", False) == pytest.approx(0.2) == case.range("p", "no").high


def test_the_reason_for_the_greatest_amount_is_the_rule_that_gave_it():
    kb = kbshell.parse("goal cap: number. if x > 1 then cap = at least 5. if x > 2 then cap = at least 7.")
    assert kb.run({"x": 3}).summary().reasons == ["Cap is 7 because x (3) is above 2."]


def test_advice_never_quotes_a_conclusion_that_is_missing():
    text = "always pay += 10. if extra then pay += 5. let tax = x * 2. "
    text += 'if pay > 0 then say "Get {pay}.", say "Pay {tax}.".'
    assert kbshell.parse(text.replace(', say "Pay {tax}."', "")).run().advice == ["Get from 10 to 15."]
    assert kbshell.parse(text).run().advice == []
    assert kbshell.parse(text).run({"x": 1, "extra": True}).advice == ["Get 15.", "Pay 2."]


@pytest.mark.parametrize(
    ("age", "shown"),
    [
        (30, "~ age rises from 20 to 60  30, which counts 25%"),
        (40, "~ age rises from 20 to 60  40, which counts 50%"),
        (70, "✓ age rises from 20 to 60  70"),
        (None, "? age rises from 20 to 60  unknown"),
    ],
)
def test_a_gradual_test_says_how_far_it_holds(age, shown):
    kb = kbshell.parse("if age rises from 20 to 60 then fee += 100 [share 0.4].")
    assert shown in str(kb.run({"age": age}).how("fee"))
