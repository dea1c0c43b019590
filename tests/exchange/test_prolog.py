"""Exported Prolog, run by SWI-Prolog, against kbshell's own answers."""

import subprocess
from itertools import product

import pytest

import kbshell
from kbshell import KbshellError
from tests.engine.relations.test_differential import RandomProgram
from tests.engine.relations.test_prolog import GOALS, PURE, squeezed

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def swipl(tmp_path):
    def solve(kb, goals):
        """The sorted values of X for each goal, as Prolog writes them. Loading must give no warning."""
        (tmp_path / "base.pl").write_text(kbshell.export(kb, "prolog"), "utf-8")
        show = "sort(Xs, Sorted), forall(lists:member(X, Sorted), (writeq(X), put_char(' '))), nl"
        script = [":- encoding(utf8).", ":- set_stream(user_output, encoding(utf8))."]
        script += [
            ":- style_check(-singleton).",
            *(f":- findall(X, ({goal}), Xs), {show}." for goal in goals),
        ]
        (tmp_path / "goals.pl").write_text("\n".join(script) + "\n", "utf-8")
        command = ["swipl", "-q", "-g", "halt", "base.pl", "goals.pl"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=60)
        assert not done.stderr, done.stderr + (tmp_path / "base.pl").read_text()
        return [line.strip() for line in done.stdout.splitlines()]

    return solve


@pytest.mark.engines
def test_random_programs(swipl, seeds=range(30)):
    for seed in seeds:
        program = RandomProgram(seed)
        kb, model = kbshell.parse(program.text(0)), program.model()
        names = [name for name in program.arities if name.startswith("p")]
        heads = {name: ",".join("ABC"[: program.arities[name]]) for name in names}
        found = swipl(kb, [f"{name}({head}), X = [{head}]" for name, head in heads.items()])
        assert found == [
            " ".join(squeezed(str(list(row))) for row in sorted(model[name])) for name in names
        ], seed


@pytest.mark.engines
def test_pure_prolog_goes_out_as_it_came_in(swipl):
    assert list(map(squeezed, swipl(kbshell.load(PURE), GOALS))) == list(map(squeezed, GOALS.values()))


@pytest.mark.engines
def test_the_access_base(swipl):
    goals = ["may(X, write, salaries)", "readers(payroll, X)", "trusted(X)"]
    kb = kbshell.load("access")
    assert swipl(kb, goals) == [" ".join(str(each["X"]) for each in kb.query(goal)) for goal in goals]


@pytest.mark.engines
def test_awkward_names_dates_and_arithmetic_without_a_value(swipl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "staff.csv").write_text(
        "name,age,hired\nO'Neil,30,2020-02-28\nŽofie,,2024-02-28\n東京,1.5,\n", "utf-8"
    )
    kb = kbshell.parse("""
        relation 'table' from "staff.csv".
        close(a). length(a, 0). length(b, 4). 'a:b'('dynamic', '-', 0.00000001).
        if Age * 2 > 2 and 'table'(N, Age, _) and Twice = Age * 2 then old(N, Twice).
        if 'table'(_, _, D) and D > 2021-01-01 and Next = D + 2 then due(Next).
        if length(_, L) and Q = 8 / L and close(_) then share(Q).
        if S = sum(A, 'table'(_, A, _)) and M = max(D, 'table'(_, _, D)) then totals(S, M).
        if 'a:b'(A, B, C) and A != 'dynamic' or 'a:b'(A, B, C) and C in 0..1 and A in {'dynamic', x}
            then odd(B).
        if missing(X) then nothing(X).
    """)
    goals = ["old(N, T), X = N-T", "due(X)", "share(X)", "totals(S, M), X = S-M", "odd(X)", "nothing(X)"]
    assert swipl(kb, goals) == [
        "'O\\'Neil'-60 東京-3",
        "date(2024,3,1)",
        "2",
        "31.5-date(2024,2,28)",
        "-",
        "",
    ]


LOGICAL = """
ask age: number.  ask job: one of none, part, full.  ask student.
goal fare: number.  goal band: one of low, high.
let months = age * 12.
if months in 216..780 and job != none then earning.
if earning and not student then band = high.
if age > 70 then band = high [priority 1].
otherwise band = low.
if band = high then fare = age / 4.
if job in {none, part} then fare = 1 [priority 2].
"""


@pytest.mark.engines
def test_logical_rules_over_inputs(swipl):
    kb, cases = kbshell.parse(LOGICAL), list(product([10, 30, 80], ["none", "part", "full"], [True, False]))
    goals, expected = [], []
    for age, job, student in cases:
        facts = f"assertz(age({age})), assertz(job({job})), {'assertz(student)' if student else 'true'}"
        goals.append(
            f"retractall(age(_)), retractall(job(_)), retractall(student), {facts}, (fare(X) ; band(X))"
        )
        decisions = kb.run({"age": age, "job": job, "student": student}).decisions
        expected.append(
            " ".join(str(decisions[name]) for name in ("fare", "band") if decisions[name] is not None)
        )
    assert swipl(kb, goals) == expected
    assert len(set(expected)) > 3


PRICES = """
ask income: number.  ask children: number [default 2].  ask invested: number.  ask price: number.
band(0, 100, 0.1).  band(100, inf, 0.35).  credit(1, 10.1).  credit(2, 20.2).
let tax = sum(max(0, min(income, H) - L) * R, band(L, H, R)).
let cents = floor(price * 100) + round(price / 7, 2).
if credit(children, C) then relief += C * 3.
if band(L, _, _) and income > L then relief += (if price > 5 then 1.1 else 2).
goal rate: number.
if income > 0 then rate = 100.
if invested > 11950 then rate = 0 [priority 1].
"""


@pytest.mark.engines
def test_decimals_defaults_amounts_and_a_missing_value(swipl):
    kb, names = kbshell.parse(PRICES), ["tax", "cents", "relief", "rate"]
    goals, expected = [], []
    for more in ({"invested": 1}, {"invested": 20000, "children": 1}, {}):
        answers = {"income": 333.3, "price": 19.99} | more
        facts = [f"retractall({name}(_))" for name in ("income", "price", "invested", "children")]
        facts += [f"assertz({name}({value}))" for name, value in answers.items()]
        goals += [
            f"{', '.join(facts)}, catch({name}(X), error(existence_error(value, _), _), X = none)"
            for name in names
        ]
        expected += [kb.run(answers).decision(name) for name in names]
    assert [None if each == "none" else float(each) for each in swipl(kb, goals)] == expected
    assert expected[-4:] == [91.655, 2001.86, 62.8, None]


def test_goals_are_ordered_and_a_recursion_is_tabled(cli, tmp_path):
    (tmp_path / "a.kb").write_text("""
        edge(1, 2). edge(2, 3).
        if edge(X, Y) or path(X, Z) and edge(Z, Y) then path(X, Y).
        if not edge(Y, _) and Y > 1 and path(X, Y) then last(Y).
        if last(X) then suspect(X) (0.8).
    """)
    assert "left out: `suspect`" in cli("export", "a.kb", "-o", "a.pl").err
    text = (tmp_path / "a.pl").read_text()
    assert ":- table path/2.\n" in text
    assert "last(Y) :- path(_, Y), \\+ edge(Y, _), Y > 1.\n" in text
    assert list(kbshell.load("a.pl").query("last(X)")) == [{"X": 3}]
    assert cli("export", "a.kb", "-o", "a.pl").status == 0


def test_a_base_of_weights_alone_is_refused():
    with pytest.raises(KbshellError, match=r"no Horn clauses.*`q`, `r`"):
        kbshell.export(kbshell.parse("if p then q (0.8). if q then r."), "prolog")


def test_an_unknown_answer_about_an_entity_is_exported_or_named_as_left_out():
    kb = kbshell.parse(
        """ask fever(P). ask age(P): number. patient(ann).
        if patient(P) and fever(P) is known then seen(P).
        if patient(P) and age(P) is unknown then unaged(P)."""
    )
    program = kbshell.export(kb, "prolog")
    assert "seen(P) :- patient(P)" in program and "the calendar: age, unaged." in program
