"""A word that names an input or a computed number means its value wherever it stands."""

import pandas as pd
import pytest

import kbshell

OPENING = """
ask n: number.  ask item: one of tea, jam, cake.  ask city: text.  goal g: number.
credit(1, 4328).  credit(2, 7152).  price(tea, 3).  price(tea, 4).  price(jam, 5).  zone(rome, 7).
band(12570, 50270, 0.2).  band(50270, inf, 0.4).
let twice = 2 * n.  at_least(X, Y) :- X >= Y.
"""
ANSWERS = {"n": 2, "item": "tea", "city": "rome"}
CASES = {
    "let g = sum(max(0, min(n * 30000, H) - L) * R, band(L, H, R)).": 11432,
    "if credit(n, M) then g = M.": 7152,
    "if credit(n - 1, M) then g = M.": 4328,
    "if credit(twice, M) then g = M.  otherwise g = 0.": 0,
    "if not credit(twice, _) then g = 1.": 1,
    "if credit(K, M) and K != n then g = M.": 4328,
    "if credit(K, M) and K in {n, 5} then g = M.": 7152,
    "if zone(city, Z) then g = Z.": 7,
    "let g = sum(P, price(item, P)).": 7,
    "let g = count(price(item, _)) + max(P * n, price(_, P)).": 12,
    "let g = count(price(_, P) and P > twice).": 1,
    "dear(I) :- price(I, P), P > twice.  let g = count(dear(_)).": 1,
    "if between(1, twice, I) then g += I.": 10,
    "if at_least(twice, 3) then g = 1.": 1,
    "if member(item, [jam, tea]) then g = 1.": 1,
    "if member(X, [n, twice]) then g += X.": 6,
    "if price(I, P) then due(I, P * n).  let g = sum(D, due(_, D)).": 24,
    "due(I, D) :- price(I, P), D is P * n.  let g = max(D, due(_, D)).": 10,
    "if n > 0 then owes(ann, twice).  if owes(_, A) then g = A.": 4,
    "cap(basic, twice).  if cap(basic, C) then g = C.": 4,
    "if n > 1 then level = jam.  if price(level, P) then g = P.": 5,
    "step(0).  step(Y) :- step(X), X < 5, Y is X + n.  let g = max(S, step(S)).": 6,
}


@pytest.mark.parametrize("rules", CASES)
def test_a_name_is_its_value_in_run_consult_and_predict(rules):
    base, others = kbshell.parse(OPENING + rules), {"n": 1, "item": "jam", "city": "oslo"}
    assert base.run(ANSWERS).decision("g") == CASES[rules]
    assert base.run(ANSWERS).how("g").lines
    assert not [
        each for each in base.check() if each.code in ("unsafe-variable", "undefined-relation", "refused")
    ]

    case = base.consult()
    while question := case.next_question():
        case.tell(question, ANSWERS[question])
    assert case.decision("g") == CASES[rules]

    found = base.predict(pd.DataFrame([ANSWERS, others, ANSWERS])).prediction
    assert [None if pd.isna(each) else each for each in found] == [
        CASES[rules],
        base.run(others).decision("g"),
        CASES[rules],
    ]


@pytest.mark.parametrize("rules", CASES)
def test_nothing_is_decided_without_the_value(rules):
    case = kbshell.parse(OPENING + rules).run()
    assert case.decision("g") is None
    assert case.needed


def test_a_word_that_a_fact_and_a_condition_share_is_a_key():
    base = kbshell.parse("""
        limit(income, 50).  limit(savings, 5).  ask savings: number.
        if limit(income, L) and income > L then rich.  if limit(savings, L) and savings > L then thrifty.
    """)
    assert base.run({"income": 9, "savings": 9}).decisions == {"rich": False, "thrifty": True}


def test_a_query_reads_names_too():
    case = kbshell.parse(OPENING + "let g = n.").run(ANSWERS)
    assert [each["M"] for each in case.query("credit(n, M)")] == [7152]
    assert [each["I"] for each in case.query("between(1, n, I)")] == [1, 2]
