"""What can be learned. Labels come from plain Python, and held-out examples show what was found."""

import random
import shutil
import subprocess
from itertools import chain, product, repeat

import pytest

import kbshell
from kbshell.learning.ilp.examples import read_test
from kbshell.learning.ilp.scoring import beliefs

FEATURES = {"length": ("short", "long"), "roof": ("open", "closed"), "colour": ("red", "green", "blue")}
LISTS = "head([H|_], H). tail([_|T], T). empty([]). zero(0). even(X) :- 0 is X mod 2.\n"


def labelled(examples):
    return "".join(f"{'pos' if holds else 'neg'}({atom}).\n" for atom, holds in examples)


def trains(files, concept, seed=0, count=150, flipped=0.0):
    chance, facts, examples = random.Random(seed), [], []
    for train in range(count + 100):
        cars = [
            {name: chance.choice(values) for name, values in FEATURES.items()}
            | {"weight": chance.randint(1, 900)}
            for _ in range(chance.randint(1, 3))
        ]
        for at, car in enumerate(cars):
            name = f"c{train}_{at}"
            facts.append(f"has_car(t{train}, {name}). {car['length']}({name}). {car['roof']}({name}).")
            facts.append(f"colour({name}, {car['colour']}). weight({name}, {car['weight']}).")
        examples.append((f"east(t{train})", concept(cars) != (train < count and chance.random() < flipped)))
    return files(
        bk_pl="\n".join(facts), exs_pl=labelled(examples[:count]), test_pl=labelled(examples[count:])
    )


def some(*values):
    return lambda cars: any(set(values) <= set(car.values()) for car in cars)


@pytest.mark.parametrize("seed", range(4))
def test_a_random_theory_is_recovered_with_no_more_literals(files, induce, seed):
    chance = random.Random(seed)
    clauses = [
        [chance.choice(FEATURES[name]) for name in chance.sample(sorted(FEATURES), 2)] for _ in range(2)
    ]
    task = trains(files, lambda cars: any(some(*each)(cars) for each in clauses), seed)
    induced = induce(task, test=task / "test.pl")
    assert (induced.score.errors, induced.test.errors, induced.ended) == (0, 0, "solved")
    assert induced.literals <= 8


def test_independent_parts_make_one_clause(files, induce):
    task = trains(files, lambda cars: some("long", "red")(cars) and some("short", "open")(cars), count=300)
    induced = induce(task, test=task / "test.pl")
    assert (induced.clauses, induced.literals, induced.test.errors) == (1, 7, 0)


def test_a_threshold_is_exact_and_round(files, induce):
    task = trains(files, lambda cars: any(car["weight"] > 612 and car["roof"] == "open" for car in cars))
    induced = induce(task, test=task / "test.pl")
    assert (induced.clauses, induced.literals, induced.score.errors) == (1, 5, 0)
    assert induced.test.accuracy > 0.97


def test_a_whole_part_can_be_negated(files, induce):
    task = trains(files, lambda cars: not some("long", "red")(cars))
    induced = induce(task, test=task / "test.pl")
    assert induced.test.errors == 0
    assert "\\+ (has_car(A, B), " in induced.program


def test_noisy_labels_are_not_fitted(files, induce):
    task = trains(files, some("short", "closed"), count=250, flipped=0.1)
    induced = induce(task, test=task / "test.pl")
    assert induced.score.errors > 10
    assert (induced.literals, induced.test.errors) == (4, 0)


def test_numbered_examples_are_not_told_apart_by_their_numbers(files, induce):
    facts = "".join(f"owns({at}, thing{at}).\n" for at in range(60))
    induced = induce(files(bk_pl=facts, exs_pl=labelled((f"p({at})", at < 30) for at in range(60))))
    assert induced.clauses == 0


def test_parts_that_matter_only_together(files, induce):
    turns = "abcd"
    facts = "".join(f"turn(s{at}, {turns[at % 4]}).\n" for at in range(40))
    examples = ((f"next(s{at}, {who})", who == turns[(at + 1) % 4]) for at in range(40) for who in turns)
    induced = induce(files(bk_pl=facts, exs_pl=labelled(examples)))
    assert (induced.clauses, induced.score.errors) == (4, 0)


def test_positives_alone_under_a_closed_world(files, induce, listener):
    parents = [(child // 2, child) for child in range(2, 32)]
    facts = "".join(f"parent(p{one}, p{other}).\n" for one, other in parents)
    induced = induce(
        files(bk_pl=facts, exs_pl=labelled((f"grand(p{at // 4}, p{at})", True) for at in range(4, 32)))
    )
    assert (induced.literals, induced.score.errors) == (3, 0)
    assert sum(induced.score) == 31 * 31
    assert "933 other tuples count as false" in listener.notes[0]


def test_a_large_task_is_exact_beyond_its_sample(files, induce):
    facts = "".join(f"group(x{at}, g{at % 10}). " + f"banned(x{at}). " * (at == 77) for at in range(105))
    pairs = product(range(105), repeat=2)
    examples = labelled(
        (f"p(x{one}, x{other})", one % 10 == other % 10 and one != 77) for one, other in pairs
    )
    induced = induce(files(bk_pl=facts, exs_pl=examples), recursion=False)
    assert (induced.literals, induced.score.errors) == (4, 0)


def lists(files, atoms):
    chance = random.Random(1)
    items = [[chance.randint(1, 9) for _ in range(chance.randint(1, 6))] for _ in range(30)]
    longer = [[chance.choice([2, 4, 6, 8] * 5 + [3]) for _ in range(15)] for _ in range(10)]
    training, test = (labelled(each for one in some for each in atoms(one)) for some in (items, longer))
    return files(bk_pl=LISTS + "step(X, Y) :- succ(X, Y).", exs_pl=training, test_pl=test)


LIST_PROGRAMS = {
    "length": lambda items: [
        (f"f({items}, {len(items) + off})", not off) for off in (0, 1 - items[0] % 2 * 2)
    ],
    "last": lambda items: [(f"f({items}, {each})", each == items[-1]) for each in {items[0], items[-1]}],
    "all even": lambda items: [
        (f"f({each})", not any(one % 2 for one in each)) for each in (items, [2 * one for one in items])
    ],
}


@pytest.mark.parametrize("name", LIST_PROGRAMS)
@pytest.mark.slow
def test_list_programs_hold_for_longer_lists(files, induce, name):
    task = lists(files, LIST_PROGRAMS[name])
    induced = induce(task, test=task / "test.pl")
    assert (induced.clauses, induced.score.errors, induced.test.errors) == (2, 0, 0)


def test_kinship_is_recursive_and_not_reflexive(examples, induce):
    induced = induce(examples / "kinship", test=examples / "kinship" / "test.pl")
    assert (induced.literals, induced.test.errors) == (5, 0)
    assert len(induced.kb.query("ancestor(gaia, hermes)")) == 1
    assert len(induced.kb.query("ancestor(zeus, zeus)")) == 0


def cyclic(files):
    edges = [(at, at + 1) for at in range(14) if at != 7] + [(7, 4), (14, 12)]
    reach = set(edges)
    for _ in edges:
        reach |= {(one, last) for one, other in reach for first, last in edges if other == first}
    examples = labelled((f"path(n{a}, n{b})", (a, b) in reach) for a, b in product(range(15), repeat=2))
    return files(bk_pl="".join(f"edge(n{a}, n{b}).\n" for a, b in edges), exs_pl=examples)


def test_a_recursion_through_cycles_is_tabled(files, induce):
    induced = induce(cyclic(files))
    assert (induced.literals, induced.score.errors) == (5, 0)
    assert induced.program.startswith(":- table")


@pytest.mark.engines
@pytest.mark.parametrize("kind", ["cycles", "lists", "negation", "threshold"])
def test_prolog_agrees_with_the_reported_score(files, induce, kind):
    task = {
        "cycles": lambda: cyclic(files),
        "lists": lambda: lists(files, LIST_PROGRAMS["length"]),
        "negation": lambda: trains(files, lambda cars: not some("long", "red")(cars), flipped=0.05),
        "threshold": lambda: trains(files, lambda cars: any(car["weight"] < 200 for car in cars)),
    }[kind]()
    induced = induce(task)
    induced.save(task / "found.pl")
    count = "aggregate_all(count, ({}(G), once(G)), N{}), print(N{}), nl"
    goal = f"[bk, exs, found], {count.format('pos', 1, 1)}, {count.format('neg', 2, 2)}"
    done = subprocess.run(
        [shutil.which("swipl"), "-q", "-g", goal, "-t", "halt"], cwd=task, capture_output=True, text=True
    )
    assert list(map(int, done.stdout.split())) == list(induced.score[:2])
    assert "found.pl" not in done.stderr


@pytest.mark.slow
def test_weighted_clauses_give_the_beliefs_that_were_scored(files, induce):
    chance = random.Random(2)
    rates = {(True, True): 0.95, (True, False): 0.7, (False, True): 0.55, (False, False): 0.12}
    task = trains(
        files, lambda cars: chance.random() < rates[some("red")(cars), some("short", "open")(cars)], count=400
    )
    induced = induce(task, weighted=True)
    induced.save(task / "found.kb")
    examples = read_test(task / "test.pl", induced.task.target)[0]
    scored = beliefs(induced.task.background, induced.statements, induced.task.target, examples)
    case = kbshell.load(task / "found.kb").run()
    assert [case.belief(f"east({train})") for (train,) in examples.rows[:12]] == pytest.approx(scored[:12])
    assert "colour(B, red)" in induced.program
    assert scored.min() < 0.25 < 0.85 < scored.max()


def test_the_prior_of_a_relation_is_for_all_tuples(files, induce, listener):
    chance = random.Random(3)
    facts = "".join(f"town(p{at}, t{at % 40}).\n" for at in range(200))
    pairs = [(at, (at + 40) % 200) for at in range(60)] + [
        tuple(chance.sample(range(200), 2)) for _ in range(60)
    ]
    task = files(bk_pl=facts, exs_pl=labelled((f"near(p{a}, p{b})", a % 40 == b % 40) for a, b in pairs))
    priors = [induce(task, weighted=True, prior=each).statements[0].probability for each in (None, 0.5)]
    assert priors[0] < priors[1] / 10
    assert len(listener.notes) == 1
    assert "of all tuples" in listener.notes[0]


@pytest.mark.parametrize(
    ("name", "literals"), [("trains1", 6), ("zendo2", 14), ("buttons", 52), ("length", 7)]
)
def test_public_tasks(shared_data, induce, name, literals):
    induced = induce(shared_data / "ilp" / name, effort=1)
    assert (induced.literals, induced.score.errors) == (literals, 0)


@pytest.mark.parametrize("form", ["bare", "aleph"])
def test_lists_are_taken_apart_without_a_background(files, induce, form):
    rows = [(item, list(items)) for items in product(range(3), repeat=3) for item in range(4)]
    examples = [(f"mem({item}, {items})", item in items) for item, items in rows]
    modes = (
        ":- mode(*, mem(+any, +list)). :- mode(1, +list = [-any|-list]). :- determination(mem/2, mem/2).\n"
    )
    induced = induce(files(task_pl=modes * (form == "aleph") + labelled(examples)) / "task.pl")
    assert induced.program == "mem(A, B) :- B = [A|_].\nmem(A, B) :- B = [_|C], mem(A, C).\n"


def test_a_base_case_in_the_background_is_built_on(files, induce):
    task = cyclic(files)
    (task / "bk.pl").write_text((task / "bk.pl").read_text() + "path(X, Y) :- edge(X, Y).")
    induced = induce(task)
    assert (induced.clauses, induced.literals, induced.score.errors) == (1, 3, 0)


def test_a_small_table_of_examples_is_not_copied(files, induce):
    examples = labelled((f"p(a{one}, b{other})", one == other) for one, other in product(range(3), repeat=2))
    assert induce(files(bk_pl="", exs_pl=examples * 2)).clauses == 0


def test_a_stop_in_a_later_round_keeps_the_last_theory(files, induce, listener):
    task = trains(files, some("short", "closed"), flipped=0.1)
    first = induce(task, effort=0)
    answers = chain([False], repeat(True))  # the first round ends, and the second begins
    listener.progress = lambda *_: setattr(listener, "should_stop", answers.__next__)
    stopped = induce(task, effort=1000)
    assert (stopped.ended, stopped.program) == ("time", first.program)
