"""Crisp relations through the Python API and the command line."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

import kbshell
from kbshell.engine.relations import Database, LimitError, Limits, shared
from kbshell.engine.relations.derivation import Derivation

FAMILY = """
parent(ann, bob).  parent(bob, cid).  parent(bob, dan).
age(ann, 70).  age(bob, 45).  age(cid, 9).  age(dan, 9).
ancestor(X, Y) :- parent(X, Y).
if ancestor(X, Y) and parent(Y, Z) then ancestor(X, Z).
"""
LEFT = "path(X, Y) :- edge(X, Y). path(X, Z) :- path(X, Y), edge(Y, Z).\n"
RIGHT = "path(X, Y) :- edge(X, Y). path(X, Z) :- edge(X, Y), path(Y, Z).\n"


def chain(nodes):
    return "".join(f"edge({node}, {node + 1}).\n" for node in range(nodes - 1))


def values(case, goal):
    return [tuple(solution.values()) for solution in case.query(goal)]


@pytest.fixture
def family():
    return kbshell.parse(FAMILY).consult()


def test_solutions_are_sized_sorted_and_indexed(family):
    solutions = family.query("ancestor(ann, Who)")
    assert len(solutions) == 3
    assert list(solutions) == [{"Who": "bob"}, {"Who": "cid"}, {"Who": "dan"}]
    assert solutions[-1] == {"Who": "dan"}
    assert solutions[1:2] == [{"Who": "cid"}]


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        ("parent(ann, bob).", [()]),
        ("parent(bob, ann)", []),
        ("parent(X, _)", [("ann",), ("bob",)]),
        (r"ancestor(X, Y), \+ parent(X, Y)", [("ann", "cid"), ("ann", "dan")]),
        ("ancestor(X, Y) and not parent(X, Y)", [("ann", "cid"), ("ann", "dan")]),
        ("age(P, A) and A in 10..50", [("bob", 45)]),
        ("age(P, _) and P in {ann, dan, zed}", [("ann",), ("dan",)]),
        ("age(P, _) and at least 2 of (parent(P, _), parent(_, P), age(P, 70))", [("ann",), ("bob",)]),
        ("age(P, _), N is count(parent(P, _))", [("ann", 1), ("bob", 2), ("cid", 0), ("dan", 0)]),
        ("S is sum(A, age(_, A))", [(133,)]),
        ("S is sum(A, (parent(bob, C), age(C, A)))", [(18,)]),
        ("L is min(A, age(_, A)), H is max(A * 2, age(_, A))", [(9, 140)]),
        ("M is max(A, age(zed, A))", []),
        ("age(P, 45), 2 is count(parent(P, _))", [("bob",)]),
        ("age(P, A), X is 90 / (A - 9), X > 2", [("bob", 45, 2.5)]),
        ("parent(P, _), P > 3", []),
        ("D = 2024-02-28, E is D + 2, N is E - D", [(date(2024, 2, 28), date(2024, 3, 1), 2)]),
        ("X = f(Y, [1|T]), Y = '2', T = [2.0]", [("f(2, [1, 2])", 2, [2])]),
    ],
)
def test_goals(family, goal, expected):
    assert values(family, goal) == expected


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ("ancestr(X, Y)", "Did you mean `ancestor`"),
        ("ancestor(X)", "takes 2 arguments, not 1"),
        ("ancestor(X, Y", "<query>:1"),
        ("age(P, A), B > A", "gives `B` a value"),
        ("parent(X, Y), !", "`!` is not supported"),
        ("parent(X, Y), write(X)", "no input or output"),
        ("X is foo(1)", "no function `foo`"),
        ("", "Give a goal"),
    ],
)
def test_a_bad_goal_is_refused_with_its_cause(family, goal, message):
    with pytest.raises(kbshell.KbshellError, match=message):
        family.query(goal)


def test_told_and_retracted_facts_belong_to_the_case(family):
    family.tell("parent(cid,eve)")
    family.retract("parent(ann, bob)")
    family.retract("parent(ann, bob)")
    assert values(family, "ancestor(X, eve)") == [("bob",), ("cid",)]
    assert family.answers == {"parent(cid, eve)": True, "parent(ann, bob)": False}
    assert len(family.base.consult().query("ancestor(ann, X)")) == 3
    assert values(family.base.run(family.answers), "ancestor(X, eve)") == [("bob",), ("cid",)]

    family.base.add("parent(eve, fay).")
    family.take_back("parent(ann, bob)")
    assert values(family, "ancestor(X, fay)") == [("ann",), ("bob",), ("cid",), ("eve",)]


@pytest.mark.parametrize(
    ("fact", "answer", "message"),
    [
        ("parnt(a, b)", True, "Did you mean `parent`"),
        ("parent(a)", True, "takes 2 arguments"),
        ("parent(Ann, b)", True, "Put a name in quotes"),
        ("parent(a, b)", 0.5, "true or false"),
        ("ancestor(ann, cid)", False, "follows from the rules"),
        ("member(a, b)", True, "built in"),
    ],
)
def test_a_bad_fact_changes_nothing(family, fact, answer, message):
    with pytest.raises(kbshell.KbshellError, match=message):
        family.tell_all({"parent(x, y)": True, fact: answer})
    assert not family.answers


def test_facts_that_support_only_each_other_go_with_their_ground():
    case = kbshell.parse(
        "link(a, b). link(b, a). source(a). on(X) :- source(X). on(Y) :- on(X), link(X, Y)."
    ).run()
    assert len(case.query("on(X)")) == 2
    case.retract("source(a)")
    assert len(case.query("on(X)")) == 0


def test_an_update_derives_only_what_it_changes():
    case = kbshell.parse(LEFT + chain(200)).run()
    assert len(case.query("path(X, Y)")) == 200 * 199 // 2
    case.relations.limits = Limits(facts=1000)
    case.retract("edge(198, 199)")
    case.tell("edge(198, end)")
    assert len(case.query("path(X, 199)")) == 0
    assert len(case.query("path(X, end)")) == 199


@pytest.mark.parametrize("rules", [LEFT, RIGHT])
@pytest.mark.parametrize(("goal", "count"), [("path(0, Y)", 299), ("path(X, 299)", 299), ("path(0, 299)", 1)])
def test_a_bound_query_does_not_compute_the_whole_relation(rules, goal, count):
    case = kbshell.parse(f"{rules}{chain(300)}:- max_facts(2000).").run()
    assert len(case.query(goal)) == count
    with pytest.raises(LimitError):
        case.query("path(X, Y)")


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("n(Y) :- n(X), Y is X + 1.", "after 100 rounds"),
        ("n(s(X)) :- n(X).", "after 100 rounds"),
        ("n(Y) :- n(X), Y is X * X + 2.", "300 digits"),
        ("n(f(X, Y)) :- n(X), n(Y).", "5,000 facts"),
        ("n(X) :- between(1, inf, X).", "5,000 facts"),
        ("n(A) :- d(A), d(B), d(C), d(D), d(E), A + B + C + D + E < 0.", "combinations"),
    ],
)
def test_a_runaway_rule_is_named_and_the_case_lives_on(rule, message):
    digits = " ".join(f"d({number})." for number in range(20))
    case = kbshell.parse(f"n(0). {digits} :- max_facts(5000). :- max_depth(100).\n{rule}").run()
    with pytest.raises(LimitError, match=message) as caught:
        case.query("n(X)")
    assert "<text>:2:1" in str(caught.value)
    assert len(case.query("d(X)")) == 20


def test_the_answer_to_a_query_is_not_counted_on_top_of_what_was_derived():
    assert len(kbshell.parse(f"{LEFT}{chain(100)}:- max_facts(5000).").query("path(X, Y)")) == 4950


def test_a_long_chain_of_predicates_does_not_overflow_the_stack():
    case = kbshell.parse("p0(a).\n" + "".join(f"p{at + 1}(X) :- p{at}(X).\n" for at in range(200))).run()
    assert values(case, "p200(X)") == [("a",)]
    case.retract("p0(a)")
    assert not case.query("p200(a)")


def test_a_cycle_through_negation_is_refused_with_the_cycle():
    with pytest.raises(kbshell.LanguageError, match="p → r → p"):
        kbshell.parse(r"q(a). p(X) :- q(X), \+ r(X). r(X) :- p(X).")


def test_a_csv_file_is_a_relation(cli, tmp_path):
    (tmp_path / "staff.csv").write_text("name,boss,pay\nAnn Lee,,90\nbob,Ann Lee,50.5\ncid,bob,40\nzed,,\n")
    (tmp_path / "firm.kb").write_text(
        'relation staff from "staff.csv". relation reports(name, boss) from "staff.csv".\n'
        "above(B, P) :- reports(P, B). above(B, P) :- reports(Q, B), above(Q, P).\n"
    )
    assert cli("query", "firm.kb", "above('Ann Lee', P)").out == "P = bob\nP = cid\n"
    assert cli("query", "firm.kb", "S is sum(P, staff(_, _, P))").out == "S = 180.5\n"
    assert cli("query", "firm.kb", "reports(P, empty(_))").out == "P = 'Ann Lee'\nP = zed\n"
    assert cli("query", "firm.kb", "reports(zed, B), reports('Ann Lee', B)").out == "no\n"
    (tmp_path / "staff.csv").unlink()
    missing = cli("query", "firm.kb", "staff(A, B, C)")
    assert missing.status == 2
    assert "firm.kb:1" in missing.err


def test_the_command(cli, tmp_path):
    (tmp_path / "rules.pl").write_text(LEFT)
    (tmp_path / "facts.pl").write_text(chain(4))
    files = "rules.pl", "facts.pl"
    assert cli("query", *files, "path(X, Y)", "--count").out == "6\n"
    assert cli("query", *files, "path(1, Y)", "--json").json == {"count": 2, "answers": [{"Y": 2}, {"Y": 3}]}
    assert cli("query", *files, "path(X, Y)", "--first", 1).out == "X = 0, Y = 1\n"
    assert [cli("query", *files, goal).out for goal in ("path(0, 3)", "path(3, 0)")] == ["yes\n", "no\n"]
    assert cli("query", *files, "path(3, 0)", "--set", "edge(3, 0)").out == "yes\n"
    stopped = cli("query", *files, "path(X, Y)", "--max-facts", 2)
    assert stopped.status == 2
    assert "rules.pl:1" in stopped.err


def test_the_shell(cli):
    lines = [
        "n(0). n(Y) :- n(X), Y is X + 1.",
        "query n(X) --max-depth 50",
        *FAMILY.strip().splitlines(),
        "tell parent(cid, 'Eve B')",
        "retract parent(bob, dan)",
        r"query ancestor(ann, X), \+ parent(X, _)",
        "?- ancestor(X, dan).",
    ]
    result = cli(stdin="\n".join(lines))
    assert "after 50 rounds" in result.err
    assert result.out == "X = 'Eve B'\nno\n"


def test_a_propositional_base_does_not_import_the_relational_engine():
    script = "import sys, kbshell; kbshell.parse('if a then b.').run({'a': 1}).how(); print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert "kbshell.engine.network" in modules
    assert "relations" not in modules


@pytest.mark.parametrize("rules", [LEFT, RIGHT])
def test_a_long_chain_with_branches_takes_few_rounds_and_keeps_its_proofs(rules, monkeypatch):
    twigs = "".join(f"edge({node}, leaf{node}). " for node in range(0, 2000, 7))
    case, advance, rounds = kbshell.parse(rules + twigs + chain(2000)).run(), Derivation.advance, []
    monkeypatch.setattr(Derivation, "advance", lambda *given: rounds.append(1) or advance(*given))
    assert len(case.query("path(0, Y)")) == 1999 + 286
    assert len(rounds) < 100
    case.retract("edge(99, 100)")
    assert len(case.query("path(0, Y)")) == 99 + 15
    assert "edge(49, 50)" in str(case.how("path(0, 50)").to_json())


def test_cases_in_many_threads_share_one_database_and_see_only_their_own_facts(monkeypatch):
    base = kbshell.parse(LEFT + chain(30) + "let reach = count(path(0, _)). goal reach.").compiled
    base.run()
    monkeypatch.setattr(Database, "__init__", None)

    def work(cut):
        case = base.run({f"edge({cut}, {cut + 1})": False, f"edge(0, own{cut})": True})
        return case.decision("reach"), len(case.query("path(0, Y)")), values(case, "edge(0, Y), atom(Y)")

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(24))) == [(cut + 1, cut + 1, [(f"own{cut}",)]) for cut in range(24)]
    assert base.run().decision("reach") == 29


def test_what_cases_leave_behind_is_cleared(monkeypatch):
    monkeypatch.setattr(shared, "_LEFTOVERS", -1990)
    base = kbshell.parse(LEFT + chain(3))
    for number in range(60):
        case = base.run({f"edge(2, own{number})": True})
        assert values(case, "path(0, Y)") == [(1,), (2,), (f"own{number}",)]
    with case.relations.database() as database:
        assert len(database.terms) < 20


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        ("X is floor(19.99 * 100)", 1999),
        ("X is round(1.005 * 100)", 101),
        ("price(P), X is P * 3, X =< 3.3, X > 1", 3.3),
        ("X is sum(P, price(P))", 1.4),
        ("sum_list([0.1, 0.2], X)", 0.3),
        ("X is 0.3 // 0.1", 3),
        ("X is 123456789012345678 + 1", 123456789012345679),
    ],
)
def test_numbers_are_decimals(goal, expected):
    assert [each["X"] for each in kbshell.parse("price(1.1). price(0.1). price(0.2).").query(goal)] == [
        expected
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("if born(P, D) and D > 2000 then hit(P).", "date with a plain number"),
        ("if born(P, D) and D in 1..99999 then hit(P).", "date with a plain number"),
        ("ask limit: number. if born(P, D) and D > limit then hit(P).", "is a date, but"),
        ("if born(P, _) and sum(N, born(N, _)) > 0 then hit(P).", "`ann` among the numbers"),
        ("if born(P, _) and not barred(P) then hit(P).", "No fact or rule defines `barred/1`"),
    ],
)
def test_what_would_give_a_silent_wrong_answer_is_refused_at_its_rule(text, message):
    with pytest.raises(kbshell.KbshellError, match=f"<text>:2:.*{message}"):
        kbshell.parse(f"born(ann, 1990-01-31).\n{text}").query("hit(P)")


def test_a_relation_is_defined_by_a_declaration_or_by_a_told_fact():
    text = "born(ann, 1990-01-31). if born(P, _) and not barred(P) then hit(P)."
    assert len(kbshell.parse(f":- dynamic barred/1. {text}").query("hit(P)")) == 1
    assert len(kbshell.parse(text).run({"barred(bob)": True}).query("hit(P)")) == 1


def test_a_table_is_read_by_its_column_names_and_a_sum_counts_equal_rows(tmp_path):
    (tmp_path / "sales.csv").write_text("who,item,net amount\nann,tea,5\nann,tea,5\nann,jam,5\nbob,tea,2\n")
    (tmp_path / "x.kb").write_text("""
        relation sale from "sales.csv".  relation amount('net amount') from "sales.csv".
        if sale(who: W) and T = sum(A, sale('net amount': A, who: W)) then total(W, T).
    """)
    case = kbshell.load(tmp_path / "x.kb").run()
    assert values(case, "total(W, T)") == [("ann", 15), ("bob", 2)]
    assert values(case, "S is sum(A, amount(A)), N is count(amount(_))") == [(17, 2)]
    assert values(case, "sale(item: jam, who: W)") == [("ann",)]
    with pytest.raises(kbshell.KbshellError, match=r"no column `itme`.*`item`"):
        case.query("sale(itme: I)")


def test_no_front_decides_on_a_relation_that_nothing_defines(cli, tmp_path):
    text = "ask who: one of ann, bob. goal ok. baned(ann). if not banned(who) then ok."
    (tmp_path / "b.kb").write_text(f'{text} test "t": given who = ann expect ok.')
    (tmp_path / "t.csv").write_text("who\nann\n")
    tested = cli("test", "b.kb")
    assert tested.status and "banned/1" in tested.out + tested.err
    for command in ("run b.kb --set who=ann", "predict b.kb t.csv", "export b.kb --to sql", "consult b.kb"):
        assert "No fact or rule defines `banned/1`" in cli(*command.split()).err
    with pytest.raises(kbshell.LanguageError, match="banned/1"):
        kbshell.parse(text).run({"who": "ann"})
    with pytest.raises(kbshell.LanguageError, match="banned/1"):
        kbshell.parse(text).run().decision("ok")
    assert kbshell.parse(text).run({"who": "ann", "banned(ann)": True}).decisions["ok"] is False
    assert kbshell.parse(f":- dynamic banned/1. {text}").run({"who": "ann"}).decisions["ok"] is True
