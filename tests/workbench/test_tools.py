"""`test`, `fmt` and `diff`."""

from pathlib import Path

import pytest

import kbshell
from kbshell.base import bundled
from kbshell.language import format_statement
from kbshell.workbench.givens import as_test, case_of

BASE = """ask owns: any of car, house. ask sky: one of clear, grey, dark. goal p [cutoff 0.9]. goal n: number.
goal tags: any of u, v. goal r: one of u, v.
if a then p (0.8). if x > 0 then n = x * 1.1. if owns = car then tags = u. if sky = grey then r = u (0.8).
"""


@pytest.mark.parametrize(
    ("test", "failure"),
    [
        ("given a expect not p, p (0.79..0.81), not p (0.19..0.21)", None),
        ("given a expect p", "expected p, but p is no (belief 0.80)"),
        ("given a (0.75) expect p (0.65..0.65)", None),
        ("given a expect p (0..0.5)", "but it is 0.8"),
        ("given x = 100 expect n = 110, n > 109 or p", None),
        ("given x = -1 expect n is unknown", None),
        ("given owns = car, owns = house expect tags = u, tags != v", None),
        ("given not owns = car expect tags != u", None),
        ("given sky = grey expect r = u, r in {u, v} (1..1)", None),
        ("expect r != u", "r is undecided"),
        ("given sky = gray expect r = u", "Did you mean `grey`"),
        ("given a (0.7), sky = grey expect a, sky = grey", None),
        ("given b expect p", "no name `b`"),
        ("given a expect r = w", "not a value of `r`"),
        ("given a, not a expect p", "given twice"),
    ],
)
def test_expectations(test, failure):
    (outcome,) = kbshell.parse(f'{BASE}test "t": {test}.').test().outcomes
    assert [failure in each.message for each in outcome.failures] == ([True] if failure else [])


def test_an_expectation_may_name_a_value_that_no_rule_tests():
    kb = kbshell.parse('if sky = grey then rain. test "t": given sky = red expect sky = red, not sky = blue.')
    assert kb.test().passed


def test_the_command_shows_the_proof_and_the_coverage(cli):
    Path("a.kb").write_text('if a then p (0.2).\nif b then p (0.9).\ntest "t": given a expect p.')
    result = cli("test", "a.kb", "--coverage")
    assert result.status == 1 and "÷4  if a then p (0.2)" in result.out and "1 of 2 rules fired" in result.out
    assert cli("test", "a.kb", "--json").json["uncovered"] == [{"line": 2, "rule": "if b then p (0.9)"}]
    Path("a.kb").write_text("if a then p.")
    assert cli("test", "a.kb").status == 1


@pytest.mark.parametrize(
    "answers",
    [
        {},
        {"a": 0.7, "x": -2.5, "owns": [], "sky": {"grey": 0.6}},
        {"a": False, "x": 3, "owns": ["car"], "sky": None},
    ],
)
def test_a_kept_case_passes_and_gives_the_same_beliefs(answers):
    kb = kbshell.parse(BASE)
    case = kb.run(answers)
    (test,) = kb.add(format_statement(as_test(case, 'a "case"')))
    assert kb.test().passed
    assert case_of(kb, test).beliefs == case.beliefs


MESSY = """

#  Title\t
ask  sky:one of clear,grey.  if sky=grey
   then rain (0.80).   % why



if a # first
   and b then c.
p(X):-q(X),r(X).   q(1). r(1).
/* end */"""
TIDY = """#  Title
ask sky: one of clear, grey.
if sky = grey then rain (0.8).  % why

if a # first
   and b then c.
p(X) :- q(X), r(X).
q(1).
r(1).
/* end */
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_fmt(cli, newline):
    path = Path("a.kb")
    path.write_bytes(messy := MESSY.replace("\n", newline).encode())
    assert cli("fmt", path, "--check").status == 1 and path.read_bytes() == messy
    assert cli("fmt", path).status == 0 and path.read_bytes() == TIDY.replace("\n", newline).encode()
    assert cli("fmt", path, "--check").status == 0


def test_fmt_leaves_a_file_with_a_mistake_alone(cli):
    Path("a.kb").write_text("if  a then b.\nif then.")
    assert cli("fmt", "a.kb").status == 2 and Path("a.kb").read_text() == "if  a then b.\nif then."


@pytest.mark.parametrize("name", bundled())
def test_fmt_keeps_meaning_and_is_idempotent(name):
    text = bundled()[name].read_text()
    tidy = kbshell.formatted(text)
    assert kbshell.formatted(tidy) == tidy and tidy.count("#") == text.count("#")


@pytest.mark.parametrize(
    ("old", "new", "summary"),
    [
        (
            "if a and b then p (0.8), q.",
            "# c\nif b and a then q. l: if b and a then not p (0.2).",
            "no difference",
        ),
        ("if not (x < 1 or x > 2) then p.", "if x in 1..2 then p.", "no difference"),
        ("p(X) :- q(X, Y), q(Y, X). q(1, 1).", "q(1, 1). if q(A, B) and q(B, A) then p(A).", "no difference"),
        ("if a then p (0.8).", "if a then p (0.7).", "1 reweighted"),
        (
            "if x > 5 then p. if y > 1 then p.",
            "if x > 7 then p. if z > 1 then p.",
            "1 added, 1 removed, 1 changed",
        ),
        ("if a then p (0.8).", "if a then p (0.8). if a then p (0.8).", "1 added"),
        ("if a then p. if b then p.", "if a then p [disabled]. if b and c then p.", "1 removed, 1 changed"),
        ("ask x: number. prior p 0.1.", "ask x: number in 0..1. prior p 0.2.", "1 reweighted, 1 changed"),
    ],
)
def test_diff_compares_meaning(old, new, summary):
    assert kbshell.diff(kbshell.parse(old), kbshell.parse(new)).changes.summary() == summary


def test_the_variables_of_a_formula_count_by_their_place_in_the_premise():
    rule = "if p({}, {}, {}) then fee({}) += {} + 1.".format
    first, renamed, other = rule(*"CXYCX"), rule(*"DABDA"), rule(*"CYXCX")
    assert not kbshell.diff(kbshell.parse(first), kbshell.parse(renamed)).changes
    assert kbshell.diff(kbshell.parse(first), kbshell.parse(other)).changes.summary() == "1 changed"
    for second, codes in ((renamed, ["duplicate-rule"]), (other, [])):
        assert [each.code for each in kbshell.parse(f"p(a, 1, 2). {first} {second}").check()] == codes


def test_diff_with_data(cli):
    Path("old.kb").write_text("if x > 1 then p.")
    Path("new.kb").write_text("if x > 4 then p.")
    Path("rows.csv").write_text("x,p\n1,no\n2,no\n3,no\n4,yes\n5,yes\n")
    report = cli("diff", "old.kb", "new.kb", "--data", "rows.csv", "--json").json
    assert [flip["row"] for flip in report["flips"]] == [2, 3, 4]
    assert (report["fixed"], report["broken"], report["scores"]["accuracy"]) == (
        2,
        1,
        {"old": 0.6, "new": 0.8},
    )
    Path("rows.csv").write_text("x\n1\n2\n")
    assert "yes → no: 1" in cli("diff", "old.kb", "new.kb", "--data", "rows.csv").out


def test_diff_sees_the_rows_of_a_relation(cli):
    for folder, rows in ("old", "1,4328\n2,7152\n3,8000\n"), ("new", "2,7512\n1,4328\n4,9000\n4,9000\n"):
        Path(folder).mkdir()
        Path(folder, f"{folder}.csv").write_text(f"k,m\n{rows}")
        Path(folder, "b.kb").write_text(f'relation r from "{folder}.csv". if r(K, M) and n = K then cap = M.')
    found = cli("diff", "old/b.kb", "new/b.kb", "--json").json
    assert [
        (each["old"], each["new"]) for kind in ("changed", "added", "removed") for each in found[kind]
    ] == [
        ("r(2, 7152).", "r(2, 7512)."),
        (None, "r(4, 9000)."),
        (None, "r(4, 9000)."),  # a sum counts both
        ("r(3, 8000).", None),
    ]
    assert "new.csv" in cli("diff", "old/b.kb", "new/b.kb").out


def table_changes(cli, old, new, policy="first"):
    for name, rows in ("old", old), ("new", new):
        Path(f"{name}.csv").write_text("\n".join(["region,income,rate", *rows]))
        Path(f"{name}.kb").write_text(f'table rate from "{name}.csv" [{policy}].')
    return cli("diff", "old.kb", "new.kb").out


def test_diff_speaks_of_rows_and_cells(cli):
    rows = ["north,< 100,5%", "north,-,6%", "south,1..9,7%", "east,-,8%"]
    assert "No difference" in table_changes(cli, rows, ["east,,0.08", *rows[:2], "south,[1..9],7%"])
    out = table_changes(cli, rows, ["west,-,1%", "north,< 120,5%", "north,-,6.5%", rows[2]])
    assert "new.csv, row 3  income: < 100 → < 120" in out and "new.csv, row 4  rate: 6% → 6.5%" in out
    assert "old.csv, row 5" in out and "1 added, 1 removed, 2 changed" in out
    assert "moved from row" in table_changes(cli, rows, [rows[1], rows[0], *rows[2:]])
    assert "No difference" in table_changes(cli, rows, rows[::-1], "sum")


@pytest.mark.parametrize(
    ("old", "new", "summary"),
    [
        ('if a then say "Go.".', 'if a then say "Stay.".', "1 changed"),
        ('if a then p, say "Go.".', 'if a then say "Go.". if a then p.', "no difference"),
        ("if a then n += x * 2.", "if a then n = x * 2.", "1 changed"),
        ("if a then n += 1 [until 2030-01-01].", "if a then n += 1 [until 2031-01-01].", "1 changed"),
        (
            'title "A". if c = u then p. label c = u "U".',
            'title "B". if c = u then p. label c = u "V".',
            "2 changed",
        ),
        (
            "goal r: number. table r:\n| x | r |\n| < 1 | 5 |.",
            "goal r: number. if x < 1 then r = 5.",
            "no difference",
        ),
    ],
)
def test_diff_of_policy(old, new, summary):
    assert kbshell.diff(kbshell.parse(old), kbshell.parse(new)).changes.summary() == summary


def test_diff_tells_how_many_numbers_change_and_by_how_much(cli):
    Path("a.kb").write_text("ask x: number. goal cost: number. if x > 0 then cost = x / 3.")
    Path("b.kb").write_text("ask x: number. goal cost: number. if x < 9000 then cost = x - 2.")
    Path("x.csv").write_text("x\n-1\n1\n3\n6\n3003\n9000\n")
    assert cli("diff", "a.kb", "b.kb", "--data", "x.csv").out.splitlines()[-5:] == [
        "The value of cost changes in 5 of 6 rows.",
        "  higher: 2, by 1,001 on average and 2,000 at most  data row 5, 4",
        "  now decided: 1  data row 1",
        "  lower: 1, by 1.333  data row 2",
        "  no longer decided: 1  data row 6",
    ]


def test_diff_counts_a_change_of_date_in_days(cli):
    for name, days in (("a.kb", 30), ("b.kb", 14)):
        Path(name).write_text(f"ask sent: date. goal due: date. let due = sent + {days}.")
    Path("x.csv").write_text("sent\n2024-01-31\n2024-05-01\n")
    assert "earlier: 2, by 16 days" in cli("diff", "a.kb", "b.kb", "--data", "x.csv").out
