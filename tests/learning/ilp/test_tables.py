"""Rules from a user's own tables, and predicates that are invented."""

from itertools import permutations, product
from random import Random

import numpy as np
import pandas as pd
import pytest

import kbshell
from kbshell.learning.ilp.clauses import Literal
from kbshell.learning.ilp.invention import folded


def bank(clients, seed, noise=0.0):
    """A client defaults on three late payments, or on orders of over 500 in all."""
    random, ids = np.random.default_rng(seed), 10_000 * seed + np.arange(clients)
    payments = pd.DataFrame({"client": random.choice(ids, 4 * clients)})
    payments["status"] = random.choice(["late", "paid"], len(payments), p=[0.35, 0.65])
    orders = pd.DataFrame({"client": random.choice(ids, 2 * clients)})
    orders["amount"] = 100 * random.integers(1, 4, len(orders))
    late = payments[payments.status == "late"].groupby("client").size().reindex(ids, fill_value=0)
    spent = orders.groupby("client").amount.sum().reindex(ids, fill_value=0)
    defaults = ((late >= 3) | (spent > 500)).to_numpy() ^ (random.random(clients) < noise)
    people = pd.DataFrame({"Client ID": ids, "age": random.integers(18, 80, clients), "default": defaults})
    return {"clients": people, "payments": payments, "orders": orders}


def as_folder(path, tables):
    path.mkdir()
    for name, table in tables.items():
        table.to_csv(path / f"{name}.csv", index=False)
    return path


def as_workbook(path, tables):
    with pd.ExcelWriter(path := path.with_suffix(".xlsx")) as book:
        for name, table in tables.items():
            table.to_excel(book, sheet_name=name.title(), index=False)
    return path


@pytest.mark.parametrize("stored", [as_folder, as_workbook])
def test_aggregates_are_learned_and_decide_new_tables(cli, tmp_path, stored):
    new = bank(60, 2)
    task, later = stored(tmp_path / "old", bank(200, 1)), stored(tmp_path / "new", new)
    figures = cli("induce", task, "--target", "default", "--test", later, "--json", "-o", "r.kb").json
    assert "count(payments(client: ClientId, status: late)) >= 3" in figures["program"]
    assert "sum(Amount, orders(client: ClientId, amount: Amount)) > 5" in figures["program"]
    assert figures["test"]["accuracy"] == cli("evaluate", "r.kb", later, "--json").json["accuracy"] == 1
    assert cli("report", "r.kb", later, "-o", "r.html").status == 0

    unlabelled = stored(tmp_path / "next", new | {"clients": new["clients"].drop(columns="default")})
    base = kbshell.load(tmp_path / "r.kb")
    assert base.predict(unlabelled)["prediction"].to_list() == new["clients"].default.to_list()
    assert base.predict(new["clients"][:3]).prediction.isna().all()  # the old tables do not know them


def graded_clients():
    debts = np.random.default_rng(0).uniform(0, 100, (2, 40)).round(1)
    clients = pd.DataFrame({"id": [f"c{at}" for at in range(40)], "Debt (%)": debts[0], "Debt ($)": debts[1]})
    return clients.assign(grade=(debts[0] // 34).astype(int))


def test_headers_that_differ_only_in_their_signs_are_both_searched(tmp_path, induce):
    assert not induce(as_folder(tmp_path / "old", {"clients": graded_clients()}), "grade").score.errors


def test_test_tables_are_read_as_the_task_was(tmp_path, induce):
    clients, loans = graded_clients(), pd.DataFrame({"client": ["c1", "c1"], "grade": ["a", "b"]})
    task = as_folder(tmp_path / "old", {"clients": clients, "loans": loans})
    some = clients[clients.grade < 2]  # 0 and 1 alone look like no and yes
    later = as_folder(tmp_path / "new", {"clients": some, "loans": loans})
    assert induce(task, "clients.grade", test=later).test == (len(some), 0, 0, 2 * len(some))
    (later / "loans.csv").unlink()
    with pytest.raises(kbshell.KbshellError, match="no table `loans`"):
        induce(task, "clients.grade", test=later)


def test_what_would_be_lost_is_refused(tmp_path, induce):
    clients = graded_clients()
    with pytest.raises(kbshell.KbshellError, match="would both be called `new_clients`"):
        induce(as_folder(tmp_path / "two", {"New clients": clients, "new-clients": clients}), "grade")
    with pytest.raises(kbshell.KbshellError, match="`grade` has classes"):
        induce(as_folder(tmp_path / "one", {"clients": clients}), "grade", weighted=True, prior=0.1)


def test_variables_stay_apart_when_they_are_named_after_columns(tmp_path, induce):
    """An `x` and another `x` are X and X2, which is also the name for an `x2`."""
    random, ids = np.random.default_rng(0), [f"c{at}" for at in range(80)]
    first, second, third = random.uniform(0, 1, (3, 80)).round(2)
    tables = {
        "cases": pd.DataFrame({"id": ids, "x": first, "x2": second}),
        "checks": pd.DataFrame({"id": ids, "x": third}),
    }
    tables["cases"]["passed"] = (first > 0.3) & (second > 0.3) & (third > 0.3)
    assert not induce(as_folder(tmp_path / "old", tables), "passed").score.errors


def test_the_background_may_have_the_target_s_name_with_another_arity(files, induce):
    people = "person(a). person(b). person(c). person(d). parent(a, c). parent(b, d). parent(a). parent(b)."
    assert induce(files(task_kb=people), "parent/1").program == "parent(A) :- parent(A, _).\n"


def test_a_total_is_compared_with_thresholds_only(tmp_path, induce):
    tables = bank(100, 1)
    orders = tables["orders"].groupby("client").size().reindex(tables["clients"]["Client ID"], fill_value=0)
    tables["clients"]["default"] = orders.to_numpy() == 2
    induced = induce(as_folder(tmp_path / "old", tables), "default", effort=0.1)
    assert not induced.score.errors
    assert ") = " not in induced.program


def test_weighted_clauses_are_rules_about_the_goal(tmp_path, induce):
    task, later = as_folder(tmp_path / "old", bank(300, 1, 0.1)), as_folder(tmp_path / "new", bank(100, 2))
    induced = induce(task, "default", weighted=True, test=later)
    assert induced.test.accuracy == induced.kb.evaluate(later).accuracy > 0.9
    (later / "orders.csv").unlink()
    with pytest.raises(kbshell.KbshellError, match="no table `orders`"):
        induced.kb.predict(later)


def test_weights_are_chosen_where_evidence_adds_up(files, induce, listener):
    random, lines = np.random.default_rng(0), []
    for case, signs in enumerate(random.random((400, 7)) < 0.5):
        lines += [f"sign{at}(c{case})." for at in np.flatnonzero(signs)]
        lines.append(f"{'pos' if signs.sum() + random.normal(0, 0.4) > 3.5 else 'neg'}(ill(c{case})).")
    task = files(task_kb="\n".join(lines)) / "task.kb"
    assert induce(task).program.startswith("prior ill(_)")
    assert any("cross-validate better" in each for each in listener.notes)


def family(generations=4):
    people, facts, parents = ["a"], [], {}
    for _ in range(generations):
        for child in list(people):
            parents[child] = f"{child}m", f"{child}f"
            facts += [f"mother({child}m, {child}).", f"father({child}f, {child})."]
        people = [each for child in people for each in parents[child]]
    grand = [
        (old, child) for child in parents for parent in parents[child] for old in parents.get(parent, ())
    ]
    return "\n".join(facts), "\n".join(f"pos(grandparent({old}, {child}))." for old, child in grand)


def test_a_predicate_is_invented_where_it_shortens_the_theory(files, induce):
    facts, examples = family()
    task = files(task_kb=f"{facts}\n{examples}") / "task.kb"
    induced = induce(task)
    assert (induced.literals, induced.score.errors) == (7, 0)
    assert "father_or_mother(A, B) :- mother(A, B)." in induced.program
    assert induce(task, invention=False).literals == 12


@pytest.mark.parametrize(("flag", "is_exact"), [("enable_pi.", True), ("", False)])
def test_a_popper_bias_invents_only_if_it_says_so(files, induce, flag, is_exact):
    facts, examples = family(3)
    bias = "max_clauses(3). max_body(2). head_pred(grandparent,2). body_pred(mother,2). body_pred(father,2)."
    wrong = " ".join(f"neg(grandparent({each}))." for each in ("am, a", "amm, am", "amm, af", "aff, af"))
    induced = induce(files(bk_pl=facts, exs_pl=f"{examples}\n{wrong}", bias_pl=f"{bias} {flag}"))
    assert ("_or_" in induced.program) == is_exact
    assert not (is_exact and induced.score.errors)


def test_a_part_that_clauses_repeat_gets_a_name():
    part = (Literal("has_car", (0, 1)), Literal("short", (1,)), Literal("closed", (1,)))
    bodies, parts = folded([(*part, Literal(name, (0,))) for name in ("red", "old", "slow")], 1, set())
    assert parts == [(Literal("has_car_short_closed", (0,)), part)]
    assert bodies[0] == (parts[0][0], Literal("red", (0,)))


def test_a_long_path_is_found_and_a_stray_heading_passed_over(files, induce, listener):
    moves = "right(w(X,Y), w(Z,Y)) :- X < 9, Z is X + 1.  up(w(X,Y), w(X,Z)) :- Y < 9, Z is Y + 1."
    examples = "#T1\npos(f(w(0,0), w(6,0))).\nneg(f(w(0,0), w(1,0))).\nneg(f(w(0,0), w(0,0)))."
    bias = "head_pred(f,2). body_pred(up,2). body_pred(right,2)."
    induced = induce(files(bk_pl=moves, exs_pl=examples, bias_pl=bias))
    assert (induced.program.count("right("), induced.score.errors) == (6, 0)
    assert "exs.pl:1: this line is no example" in listener.notes[0]


@pytest.mark.parametrize("has_negatives", [False, True])
@pytest.mark.slow
def test_a_transitive_closure_fits_in_three_clauses(files, induce, has_negatives):
    people = ["a" + "".join(line) for length in range(4) for line in product("mf", repeat=length)]
    pairs = {(old, young): old.startswith(young) for old, young in permutations(people, 2)}
    examples = [f"{'pos' if holds else 'neg'}(ancestor({a}, {b}))." for (a, b), holds in pairs.items()]
    if not has_negatives:
        examples = Random(0).sample([each for each in examples if each.startswith("pos")], 15)
    bias = (
        "max_clauses(3). enable_recursion. head_pred(ancestor,2). body_pred(mother,2). body_pred(father,2)."
    )
    induced = induce(files(bk_pl=family(3)[0], exs_pl="\n".join(examples), bias_pl=bias), effort=0.01)
    assert "ancestor(A, B) :- ancestor(A, C), ancestor(C, B)." in induced.program
    assert len(induced.kb.query("ancestor(A, B)")) == sum(pairs.values())


def test_the_base_case_is_chosen_again_once_the_step_has_its_guard(files, induce):
    """The background cannot compare 30, so the list that ends with it needs a base case of two items."""
    order, chance = " ".join(f"geq({a}, {b})." for a in range(30) for b in range(a + 1)), Random(0)
    lists = [chance.sample(range(30), chance.randint(5, 12)) for _ in range(20)]
    examples = [f"pos(f({sorted(each)}))." for each in [[3, 9, 30], *lists[:10]]]
    examples += [f"neg(f({each}))." for each in lists[10:] if each[:-1] != sorted(each[:-1])]
    bias = "enable_recursion. max_body(5). max_vars(5). head_pred(f,1). body_pred(head,2). body_pred(tail,2)."
    bias += " body_pred(geq,2). body_pred(empty,1). direction(geq,(in,in))."
    background = f"head([H|_], H). tail([_|T], T). empty([]). {order}"
    induced = induce(files(bk_pl=background, exs_pl="\n".join(examples), bias_pl=bias), effort=0.5)
    assert not induced.score.errors
    assert (induced.clauses, induced.literals) == (2, 10)
