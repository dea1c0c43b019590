"""Prolog files mean what they mean in Prolog, or are refused."""

import subprocess
from pathlib import Path

import pytest

import kbshell
from kbshell.language import format_term

PURE = Path(__file__).with_name("pure.pl")
# Each goal, and the values that it gives X. The last test has SWI-Prolog confirm them.
GOALS = {
    "conn('it''s', X)": "'New York' a b c",
    "route(a, 'New York', X)": "[a,b,c,'New York']",
    "qsort([3,1,4,1,5], X)": "[1,1,3,4,5]",
    "nrev([1,2,3], X)": "[3,2,1]",
    "queens(X)": "[2,4,6,1,3,5] [3,6,2,5,1,4] [4,1,5,2,6,3] [5,3,1,6,4,2]",
    "gcd(48, 18, X)": "6",
    "add(X, _, s(s(0)))": "0 s(0) s(s(0))",
    "hanoi(2, l, r, m, X)": "[l-m,l-r,m-r]",
    "d(x*x+3, X)": "1*x+x*1+0",
    "ev(1+2*3, X)": "7",
    "ack(2, 3, X)": "9",
    "between(3, 6, X), even(X)": "4 6",
    "prime(X), X < 12": "2 3 5 7 11",
    "flat([1,[2,[3]],[]], X)": "[1,2,3]",
    "area(2, A), X is floor(A * 100)": "1256",
    "signum(-2, X)": "neg",
    "wet, X = yes": "yes",
    "member(X, [[a,b],[a,b,a]]), pal(X)": "[a,b,a]",
    "lastof([1,2], X)": "2",
    "sub(X, [1,2])": "[] [1] [1,2] [2]",
    "two(X)": "[a,b]",
    "ins(b, t(nil,a,nil), T), tree(T, X)": "2",
    "sumto(100, X)": "5050",
    "notf(X), \\+ atom(X)": "2 g(2)",
    "visited(X)": "",
    "member(X, [a, b]), X \\== a": "b",
    "A is -7 // 2, B is -7 mod 2, C is -7 rem 2, D is 7 / 2, X = [A,B,C,D]": "[-3,1,-1,3.5]",
    "A is 2 ** 70 + 1, B is A // 3, X = [A,B]": "[1180591620717411303425,393530540239137101141]",
    "X is 5 /\\ 3 + (1 << 4)": "17",
    "length([a,b], N), nth1(N, [c,d], E), nth0(I, [c,d], E), X = I-E": "1-d",
    "select(b, [a,b,c], R), select(z, X, R)": "[a,c,z] [a,z,c] [z,a,c]",
    "msort([b,1,a,f(x),b], L), sort(L, X)": "[1,a,b,f(x)]",
    "L = [3,1,2], sum_list(L, S), max_list(L, M), last(L, E), succ(P, S), plus(P, X, M)": "-2",
    "member(X, [1,2,3]), forall(member(Y, [1,2]), Y < X)": "3",
    "member(A, [-1,2]), (A > 0, integer(A) -> X = pos(A) ; X = other(A))": "other(-1) pos(2)",
    "member(T, [[], [c]]), append([a,b], T, X)": "[a,b] [a,b,c]",
    "append([H], T, [a,b]), X = H-T": "a-[b]",
    "member(X, [1, 1.5, a, [], f(a)]), (integer(X) ; compound(X))": "1 f(a)",
}


def squeezed(text):
    return "".join(text.split())


@pytest.fixture(scope="module")
def case():
    return kbshell.load(PURE).run()


@pytest.mark.parametrize("goal", GOALS)
def test_pure_prolog(case, goal):
    found = case.query(goal).columns(slice(None), format_term)["X"]
    assert squeezed(" ".join(dict.fromkeys(found))) == squeezed(GOALS[goal])


@pytest.mark.engines
def test_swi_prolog_gives_the_same_answers():
    show = "sort(Xs, Sorted), forall(member(X, Sorted), (writeq(X), write(' '))), nl"
    goals = [f"findall(X, ({goal}), Xs), {show}" for goal in GOALS]
    command = ["swipl", "-q", *(word for goal in goals for word in ("-g", goal)), "-t", "halt", PURE]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert list(map(squeezed, lines)) == list(map(squeezed, GOALS.values()))


@pytest.mark.parametrize(
    ("clause", "word"),
    [
        ("p(X) :- q(X), !.", "!"),
        ("p(X) :- ( q(X) -> true ; fail ).", "->"),
        ("p(X) :- q(X), assertz(r(X)).", "assertz"),
        ("p(X) :- q(X), write(X).", "write"),
        ("p(X) :- q(X), nl.", "nl"),
        ("p(X) :- q(X), shell(X).", "shell"),
        ("p(L) :- findall(X, q(X), L).", "findall"),
        ("p(X) :- var(X).", "var"),
        ("p(X) :- q(G), call(G, X).", "call"),
        ("p(N) :- q(X), atom_length(X, N).", "atom_length"),
        (":- assert(q(b)).", "assert"),
        (":- table p(_, min).", "table"),
        ("s --> [a].", "-->"),
    ],
)
def test_what_is_not_pure_is_refused_at_its_place(tmp_path, clause, word):
    (tmp_path / "x.pl").write_text(f"q(a).\n{clause}\n")
    with pytest.raises(kbshell.LanguageError) as caught:
        kbshell.load(tmp_path / "x.pl")
    place = caught.value.diagnostics[0].location
    assert (place.line, place.column) == (2, clause.index(word) + 1)


def test_constraints_on_known_values_are_arithmetic(tmp_path):
    (tmp_path / "x.pl").write_text("p(Y) :- between(1, 5, X), X #> 1, X #=< 4, X #\\= 3, Y #= X + 10.")
    assert list(kbshell.load(tmp_path / "x.pl").query("p(Y)")) == [{"Y": 12}, {"Y": 14}]


def test_a_base_may_define_a_name_that_prolog_has(tmp_path):
    (tmp_path / "facts.pl").write_text("member(ann, club). read(ann, book).")
    (tmp_path / "x.pl").write_text(":- [facts].\n:- initialization(main).\np(X) :- member(X, _), read(X, _).")
    assert list(kbshell.load(tmp_path / "x.pl").query("p(X)")) == [{"X": "ann"}]


def test_a_predicate_that_cannot_be_listed_says_which_variable_lacks_a_value():
    base = kbshell.parse("head([H|_], H).\ngteq(X, Y) :- X >= Y.\nbig(X) :- gteq(X, 3).")
    assert list(base.query("head([5, 6], H), big(H)")) == [{"H": 5}]
    with pytest.raises(kbshell.KbshellError, match="<text>:2:6: Nothing gives `X` a value"):
        base.query("big(N)")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("X is -2^2", "4"),
        ("X is 1 + 2 xor 3", "2"),
        ("X is 1 << -1", "0"),
        ("2024-01-31 = X-_-_", "2024"),
        ("X = 0'a", "97"),
        ("X is 0.1 + 0.2", "0.30000000000000004"),
        ("X is 4 / 2.0", "2.0"),
        ('member(X, [2, 2.0, a, "a"]), X \\== 2, X \\== a', '2.0 "a"'),
        ("member(X, [a, 5]), number(X), X > 1", "5"),
    ],
)
def test_numbers_and_strings_are_those_of_prolog(tmp_path, body, expected):
    (tmp_path / "x.pl").write_text(f"p(X) :- {body}.")
    found = kbshell.load(tmp_path / "x.pl").query("p(X)").columns(slice(None), format_term)["X"]
    assert " ".join(found) == expected


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("q(X), \\+ ord_memberchk(X, [a])", "defines `ord_memberchk/2`"),
        ("q(X), \\+ missing", "defines `missing`"),
        ("\\+ q(X), member(X, [b])", "`X` has no value yet"),
        ("X \\= b, q(X)", "`X` has no value yet"),
        ("q(X), X > 1", "`a`, which is not a number"),
        ("X is 1 / 0", "`1 / 0`, which has no value"),
    ],
)
def test_a_query_is_refused_where_prolog_would_answer_otherwise(tmp_path, body, message):
    (tmp_path / "x.pl").write_text(f"q(a).\np(X) :- {body}.")
    with pytest.raises(kbshell.KbshellError, match=f"x.pl:2:.*{message}"):
        kbshell.load(tmp_path / "x.pl").query("p(X)")


@pytest.mark.parametrize(
    ("opening", "expected"),
    [
        (":- [a, b].", [2]),
        (":- consult([a, b]).", [2]),
        (":- consult(b), consult(a).", [1]),
        (":- multifile q/1.\n:- [a, b].", [1, 2]),
        (":- include(a).\n:- include(b).", [1, 2]),
    ],
)
def test_files_are_consulted_as_prolog_consults_them(tmp_path, recwarn, opening, expected):
    for name, text in {
        "a": "q(1). r(1).",
        "b": "q(2). s(1).",
        "x": f"{opening}\np(X) :- q(X), r(Y), s(Y).",
    }.items():
        (tmp_path / f"{name}.pl").write_text(text)
    assert [each["X"] for each in kbshell.load(tmp_path / "x.pl").query("p(X)")] == expected
    assert len(recwarn) == (len(expected) == 1)
