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


def with_table(tmp_path, rows, rules, name="b"):
    (tmp_path / f"{name}.csv").write_text("\n".join(rows.split()))
    (tmp_path / f"{name}.kb").write_text(f'relation t from "{name}.csv". goal g: number. {rules}')
    return kbshell.load(tmp_path / f"{name}.kb")


TAX = "ask n: number. let g = sum(max(0, min(n, H)-L) * R, t(L, H, R))."
LOOK_UP = "if t(key, R) then g = R. otherwise g = 0."


@pytest.mark.parametrize(
    ("rows", "rules", "answers", "expected"),
    [
        ("low,high,rate 0,100,1 100,inf,2", TAX, {"n": 150}, 200),
        ("k,r Gold,1 Basic,2", f"ask key: one of gold, basic. {LOOK_UP}", {"key": "basic"}, 2),
        ("k,r NA,1 Europe,2", f"ask key: one of 'NA', 'Europe'. {LOOK_UP}", {"key": "NA"}, 1),
        ("k,r 3.10,1 3.1,2", f"ask key: one of '3.10', 3.1. {LOOK_UP}", {"key": "3.10"}, 1),
        (
            "l,h,r 0,9,1 9,,2",
            "if t(L, H, R) and n >= L and (n < H or not number(H)) then g = R.",
            {"n": 20},
            2,
        ),
        ("k,r 01,1 02,2", f"ask key: integer. {LOOK_UP}", {"key": 2}, 2),
        ("k,r 01,1 02,2", f"ask key: one of 1, 2. {LOOK_UP}", {"key": 2}, 2),
        ("k,r 01,1 02,2", "ask m: integer. if t(M, R) and m = M then g = R.", {"m": 2}, 2),
        ("k,r 01,1 02,2", "ask m: integer. let g = sum(R, t(m, R)).", {"m": 2}, 2),
        ("k,r 01,1 02,2", "ask m: integer. u(R) :- t(m, R). if u(R) then g = R.", {"m": 2}, 2),
        ("l,h,r 01,03,1 04,12,2", "if t(L, H, R) and m in L..H then g = R.", {"m": 5}, 2),
        ("h,r 9,1 ,2", "if t(H, R) and number(H) and n <= H then g = R.", {"n": 5}, 1),
        ("h,r 9,1 top,2", "if t(H, R) and (n <= H or H = top) then g = R.", {"n": 50}, 2),
        (
            "h,r 2020-01-01,1 9999-12-31,2",
            "ask d: date. if t(H, R) and d <= H then g = R.",
            {"d": "2024-01-01"},
            2,
        ),
        ("k,r Yes,1 No,2", f"ask key. {LOOK_UP}", {"key": False}, 2),
        ("k,r 1,5 0,6", f"ask key. {LOOK_UP}", {"key": True}, 5),
        ("k,r yes,1 no,2", f"ask key. {LOOK_UP}", {"key": None}, None),
        ("k,r yes,1 yes,2 no,4", "if old then key. let g = sum(R, t(key, R)).", {"old": True}, 3),
        ("k,r key,1 other,2", f"ask key. {LOOK_UP}", {"key": False}, 1),
        (
            "k,r a,1 b,2",
            "ask key: one of gold, basic. ask n: number. fee(gold, n). if fee(key, F) then g = F.",
            {"key": "gold", "n": 7},
            7,
        ),
    ],
)
def test_a_table_as_people_keep_it_is_looked_up(tmp_path, rows, rules, answers, expected):
    base = with_table(tmp_path, rows, rules)
    assert base.run(answers).decisions["g"] == expected
    assert base.predict([answers])["prediction"].to_list() == [expected]


@pytest.mark.parametrize("rules", [TAX, "pay(150). let g = sum(min(P, H) - L, pay(P) and t(L, H, _))."])
def test_a_band_with_an_empty_end_is_not_passed_over(tmp_path, rules):
    base = with_table(tmp_path, "low,high,rate 0,100,1 100,,2", rules)
    with pytest.raises(kbshell.KbshellError, match="empty cell for `H`"):
        base.run().decision("g")


@pytest.mark.parametrize("end", ["", "-", "above"])
@pytest.mark.parametrize("test", ["n >= L and H > n", "n in L..H", "n <= H", "(n < 0 or n <= 2 * H)"])
def test_a_band_with_one_end_is_refused(tmp_path, end, test):
    rules = f"ask n: number. if t(L, H, R) and {test} then g = R. otherwise g = 0."
    base = with_table(tmp_path, f"low,high,rate 0,100,1 100,{end},2", rules)
    with pytest.raises(kbshell.KbshellError, match="no number for `H`"):
        base.run({"n": 150}).decision("g")


@pytest.mark.parametrize("end", ["", "open"])
def test_a_band_of_dates_with_one_end_is_refused(tmp_path, end):
    rules = "ask d: date. if t(L, H, R) and d >= L and d <= H then g = R. otherwise g = 0."
    base = with_table(tmp_path, f"low,high,rate 2020-01-01,2020-12-31,1 2021-01-01,{end},2", rules)
    with pytest.raises(kbshell.KbshellError, match="no date for `H`"):
        base.run({"d": "2024-01-01"}).decision("g")


def test_diff_counts_equal_rows_and_its_page_shows_no_record(tmp_path):
    rules = "let g = sum(P, t(_, P))."
    old = with_table(tmp_path, "name,pay Zelda,51234", rules, "old")
    new = with_table(tmp_path, "name,pay Zelda,51234 Zelda,51234", rules, "new")
    assert kbshell.diff(old, new).changes.summary() == "1 added"
    assert "Zelda" not in kbshell.report(new, since=old)
    assert "1 row of the base" in kbshell.report(new, since=old)
    assert "Not listed" not in kbshell.report(new, since=old, tables=True)
