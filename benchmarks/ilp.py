"""ILP beside Aleph and Popper.

    python -m benchmarks.ilp DATA [--aleph aleph.pl] [--popper "python popper.py"] [--full]

DATA has a folder `ilp` of tasks in Popper's or Aleph's format, each with or without a `test.pl`. Times are
those of whole processes. Every system's clauses are scored by kbshell's engine. With --full, the noise-free
tasks run without their bias too, and the noisy ones are cross-validated.
"""

import json
import random
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import kbshell
from benchmarks.harness import KBSHELL, Cost, arguments, process, ratio, table, timed
from kbshell.language import format_term, parse_statements
from kbshell.learning.ilp.examples import read_test
from kbshell.learning.ilp.scoring import Score, beliefs
from kbshell.learning.ilp.task import read_task
from kbshell.learning.validation import stratified_folds
from kbshell.model import Compound, Fact, Rule, atoms
from kbshell.model.source import SourceFile
from kbshell.progress import Monitor

NOISY = ("alzheimer-amine", "mutagenesis", "uwcse")
PEER_SECONDS = 60
FOLDS = 10


def ours(folder, *options, repeat=2):
    test = ["--test", folder / "test.pl"] if (folder / "test.pl").exists() else []
    command = [*KBSHELL, "induce", folder, "--json", *options]
    cost, _ = process(*command, repeat=repeat, statuses=(0, 1))  # the peers read no test file either
    return cost, json.loads(process(*command, *test, repeat=1, statuses=(0, 1))[1])


def quality(score):
    return f"{score['accuracy']:.1%}, F1 {score['f1']:.2f}"


def summary(cost, figures):
    return f"{quality(figures['test'] or figures)}, {figures['literals']} literals, {cost}"


def run_peer(command, folder):
    start = time.perf_counter()
    try:
        done = subprocess.run(
            command, cwd=folder, input="", capture_output=True, text=True, timeout=PEER_SECONDS + 10
        )
    except subprocess.TimeoutExpired:
        return None
    return Cost(time.perf_counter() - start), done.stdout


def aleph(program, folder, task):
    """A Popper task gets modes from its bias."""
    with tempfile.TemporaryDirectory() as work:
        shutil.copytree(folder, work, dirs_exist_ok=True, copy_function=shutil.copyfile)
        stem = next((each.stem for each in folder.glob("*.b")), None) or as_aleph(task, Path(work))
        for suffix, rows in zip("fn", task.examples):
            facts = (f"{format_term(Compound(task.target.name, row))}.\n" for row in rows)
            Path(work, f"{stem}.{suffix}").write_text("".join(facts))
        goal = f"consult('{Path(program).resolve()}'), read_all('{stem}'), induce, write_rules('found.pl')"
        done, found = run_peer(["swipl", "-q", "-g", goal, "-t", "halt"], work), Path(work, "found.pl")
        return done and (done[0], found.read_text() if found.exists() else "")


def as_aleph(task, folder):
    """Where no direction is given, calls lead away from the head: others would swamp the bottom clause."""

    def types(predicate):
        return bias.types.get(predicate, ["any"] * predicate.arity)

    def mode(predicate, inputs):
        marked = ("-+"[at in inputs] + kind for at, kind in enumerate(types(predicate)))
        return f"{predicate.name}({', '.join(marked)})"

    def outward(predicate):
        depths = [depth.get(kind, 9) for kind in types(predicate)]
        return [(at,) for at, each in enumerate(depths) if each == min(depths)]

    target, bias = task.target, task.bias
    depth = dict.fromkeys(types(target), 0)
    for step in range(1, 5):
        reached = [types(each) for each in bias.predicates if depth.keys() & types(each)]
        depth = {kind: step for kinds in reached for kind in kinds} | depth
    lines = [f":- modeh(1, {mode(target, bias.inputs.get(target, range(target.arity)))})."]
    for each in (*bias.predicates, *[target] * bias.recursion):
        ways = [bias.inputs[each]] if each in bias.inputs else outward(each)
        lines += [f":- modeb(*, {mode(each, inputs)})." for inputs in ways]
        lines.append(f":- determination({target}, {each}).")
    lines += [":- set(clauselength, 7).", ":- set(i, 4).", ":- set(minpos, 2).", ":- [bk]."]
    (folder / "task.b").write_text("\n".join(lines) + "\n")
    return "task"


def popper(command, folder, task):
    if not (folder / "bias.pl").exists():
        return None
    options = ["--timeout", str(PEER_SECONDS), *["--noisy"] * (folder.name in NOISY)]
    done = run_peer([*shlex.split(command), str(folder.resolve()), *options], None)
    clauses = (
        re.findall(rf"^{task.target.name}\(.*\.$", done[1].rpartition("SOLUTION")[2], re.MULTILINE)
        if done
        else ()
    )
    return done and (done[0], "\n".join(clauses))


def scored(text, task, examples):
    """The score and the literals of a peer's program, in which a fact counts as one."""
    statements = parse_statements(SourceFile(text, "peer", prolog=True))[0]
    background = task.background.extended(each for each in statements if isinstance(each, Fact))
    accepted = beliefs(background, statements, task.target, examples) > 0.5
    literals = sum(1 + len(atoms(each.premise)) if isinstance(each, Rule) else 1 for each in statements)
    return Score.of(accepted, len(examples.positives)), literals


def judged(result, folder, task):
    if result is None:
        return "–"
    test = folder / "test.pl"
    score, literals = scored(
        result[1], task, read_test(test, task.target)[0] if test.exists() else task.examples
    )
    return summary(result[0], {"test": score.figures(), "literals": literals})


def beside_peers(folders, peers):
    for folder in folders:
        cost, figures = ours(folder)
        task = read_task(folder, None, True, Monitor())
        results = [peer(path, folder, task) for peer, path in peers.items()]
        cells = (
            f"{judged(each, folder, task)}{f'; we are {ratio(cost, each[0])}' if each else ''}"
            for each in results
        )
        yield folder.name, summary(cost, figures), *cells


def write_trains(path, count):
    """Random trains, which go east with a short closed car or with a long one that has a round load."""
    chance, lines = random.Random(0), []
    for train in range(count):
        cars = [
            [
                chance.choice(each)
                for each in (("short", "long"), ("open", "open", "closed"), ("round", "flat", "tall"))
            ]
            for _ in range(chance.randint(1, 4))
        ]
        for car, (length, roof, load) in enumerate(cars):
            name = f"c{train}_{car}"
            lines += [
                f"has_car(t{train}, {name}).",
                f"{length}({name}).",
                f"{roof}({name}).",
                f"load({name}, {load}).",
            ]
        east = any(car[:2] == ["short", "closed"] or car[::2] == ["long", "round"] for car in cars)
        lines.append(f"{'pos' if east else 'neg'}(east(t{train})).")
    path.write_text("\n".join(lines) + "\n")


def by_size():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trains.kb")
        for count in (100, 2_000, 20_000):
            write_trains(path, count)
            cost, output = process(*KBSHELL, "induce", path, "--json", repeat=1)
            inside, induced = timed(lambda: kbshell.induce_and_score(path), repeat=1)
            assert json.loads(output)["accuracy"] == induced.score.accuracy == 1
            yield f"{count:,}", induced.literals, cost, inside


def write_tables(folder, facts):
    """Five tables of so many rows. Late payments, large orders or a northern complaint mean default."""
    random, count = np.random.default_rng(0), facts // 10

    def rows(share, **choices):
        columns = {"client": np.arange(count)} | choices
        return pl.DataFrame({name: random.choice(each, share * count) for name, each in columns.items()})

    def total(some, amount):
        return np.bincount(some["client"], some[amount] if amount else None, count)

    regions = random.choice(["north", "south", "east", "west"], 200)
    branches = pl.DataFrame({"branch": [f"b{at}" for at in range(200)], "region": regions})
    payments = rows(5, status=["late", "paid", "paid", "paid"], channel=["card", "bank", "cash"])
    orders, calls = rows(3, amount=np.arange(1, 50) * 5), rows(1, topic=["complaint", "query", "address"])
    branch = random.integers(200, size=count)
    complains = total(calls.filter(topic="complaint"), None) > 0
    defaults = (total(payments.filter(status="late"), None) >= 3) | (total(orders, "amount") > 700)
    clients = pl.DataFrame(
        {
            "id": np.arange(count),
            "age": random.integers(18, 80, count),
            "branch": branches["branch"][branch],
            "default": defaults | (complains & (regions[branch] == "north")),
        }
    )
    named = {"clients": clients, "branches": branches, "payments": payments, "orders": orders, "calls": calls}
    for name, each in named.items():
        each.write_csv(Path(folder, f"{name}.csv"))


def by_facts():
    for facts in (10_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            write_tables(folder, facts)
            base = Path(folder, "found.kb")
            command = [*KBSHELL, "induce", folder, "--target", "default", "-o", base, "--json"]
            cost, output = process(*command, repeat=1)
            scoring, scores = process(*KBSHELL, "evaluate", base, folder, "--json", repeat=1)
            yield (
                f"{facts:,}",
                json.loads(output)["literals"],
                cost,
                scoring,
                f"{json.loads(scores)['accuracy']:.2%}",
            )


def aleph_cross_validated(program, folder):
    """On the folds that kbshell uses."""
    task, scores = read_task(folder, None, True, Monitor()), []
    for train, test in stratified_folds(np.repeat([0, 1], list(map(len, task.examples))), FOLDS, 0):
        if not (result := aleph(program, folder, replace(task, examples=task.examples.take(train)))):
            return "–"
        scores.append(scored(result[1], task, task.examples.take(test))[0])
    return quality(Score(*map(sum, zip(*scores))).figures())


def cross_validated(folders, program):
    for folder in folders:
        cells, examples = [], read_task(folder, None, True, Monitor()).examples
        share = len(examples.positives) / len(examples.rows)  # the folds are balanced as the examples are
        for options in ([], ["--weighted", "--prior", share]):
            command = [*KBSHELL, "induce", folder, "--json", "--folds", FOLDS, *options]
            cells.append(quality(json.loads(process(*command, repeat=1)[1])["cross_validation"]))
        yield folder.name, *cells, aleph_cross_validated(program, folder) if program else "–"


def main():
    def extend(parser):
        parser.add_argument("--aleph", help="the path of Aleph's one Prolog file")
        parser.add_argument("--popper", help="the command that runs Popper")

    given = arguments(__doc__, extend)
    table("Generated trains", ["Examples", "Literals", "Command line", "Python"], by_size())
    table("Five generated tables", ["Rows", "Literals", "induce", "evaluate", "Accuracy"], by_facts())
    if not given.data:
        return
    folders = sorted(each for each in (given.data / "ilp").iterdir() if each.is_dir())
    peers = {peer: path for peer, path in ((aleph, given.aleph), (popper, given.popper)) if path}
    names = [peer.__name__.title() for peer in peers]
    table(
        "On test.pl, or else on the training examples",
        ["Task", "kbshell", *names],
        beside_peers(folders, peers),
    )
    noisy = [each for each in folders if each.name in NOISY]
    rows = ((each.name, summary(*ours(each, "--weighted", repeat=1))) for each in noisy)
    table("Weighted clauses, on test.pl", ["Task", "kbshell"], rows)
    if given.full:
        clean = (each for each in folders if each.name not in NOISY)
        rows = ((each.name, summary(*ours(each, "--no-bias", repeat=1))) for each in clean)
        table("Without the bias", ["Task", "kbshell"], rows)
        headers = ["Task", "kbshell", "With --weighted", "Aleph"]
        table(f"{FOLDS}-fold cross-validation", headers, cross_validated(noisy, given.aleph))


if __name__ == "__main__":
    main()
