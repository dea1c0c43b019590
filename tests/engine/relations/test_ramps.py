"""A graded rule with several instances counts once, as far as the best of them holds."""

import pytest

import kbshell

FACTS = "age(ann, 25). age(bob, 30). age(cid, 70). lives(ann, a). lives(bob, a). lives(cid, b).\n"


@pytest.mark.parametrize(("test", "degree"), [("rises from 20 to 60", 0.25), ("falls from 60 to 20", 0.875)])
def test_the_best_instance_gives_the_degree(test, degree):
    base = kbshell.parse(FACTS + f"if lives(P, a) and age(P, A) and A {test} then risky (0.9).")
    assert base.run().belief("risky") == pytest.approx(9**degree / (1 + 9**degree))


@pytest.mark.parametrize(("home", "degree"), [("a", 0.25), ("b", 1), ("c", 0)])
def test_an_answer_picks_the_instances(home, degree):
    rule = "if home = H and lives(P, H) and age(P, A) and A rises from 20 to 60 then risky (0.9)."
    belief = kbshell.parse(f"{FACTS}ask home: text. {rule}").run({"home": home}).belief("risky")
    assert belief == pytest.approx(9**degree / (1 + 9**degree))


def test_the_numbers_may_be_answers():
    base = kbshell.parse(
        "ask child: list. ask age(C): number [when child(C)].\n"
        "if child(C) and age(C) rises from 0 to 20 then costly (0.9)."
    )
    case = base.run({"child": ["ann", "bob"], "age(ann)": 2, "age(bob)": 5})
    assert case.belief("costly") == pytest.approx(9**0.25 / (1 + 9**0.25))
    assert "costly" in str(case.how("costly"))
