"""Case-based reasoning: retrieval against scikit-learn and cbrkit, accuracy, and what adaptation gains.

cbrkit is measured if --cbrkit names a Python that has its version 1, which takes a newer Python than 3.11.
"""

import json
import subprocess
import tempfile
import time
from itertools import cycle
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

import kbshell
from benchmarks.harness import KBSHELL, Cost, arguments, process, ratio, table, timed
from benchmarks.learner_peers import scikit_learn
from kbshell.learning.learner import Examples
from kbshell.learning.screening import as_classes
from kbshell.progress import Monitor

NUMBERS, CATEGORIES, QUERIES = 6, 6, 25

# Rules of thumb, written before any run: a year is worth 5% and 10,000 miles 2%, within reason.
CAR_RULES = """
let years = max(-10, min(10, query.year - case.year)).
let miles_more = max(-100000, min(100000, query.miles - case.miles)).
if years != 0 then price = case.price * 1.05 ** years.
if miles_more != 0 then price = case.price * 0.98 ** (miles_more / 10000).
"""

CBRKIT = """
import cbrkit, json, sys, time, polars
rows = polars.read_csv(sys.argv[1]).drop("solution").to_dicts()
linear, equal = cbrkit.sim.numbers.linear(max=1), cbrkit.sim.generic.equality()
measures = {name: linear if name[0] == "x" else equal for name in rows[0]}
similarity = cbrkit.sim.attribute_value(attributes=measures, aggregator=cbrkit.sim.aggregator(pooling="mean"))
retriever = cbrkit.retrieval.dropout(cbrkit.retrieval.build(similarity), limit=5)
cases = dict(enumerate(rows))
start = time.perf_counter()
cbrkit.retrieval.apply_query(cases, json.loads(sys.argv[2]), retriever)
print(time.perf_counter() - start)
"""


def mixed(size, seed):
    """Independent, evenly spread attributes of equal weight: the hardest case for dropping cases early."""
    random = np.random.default_rng(seed)
    numbers = {f"x{at}": random.random(size).round(6) for at in range(NUMBERS)}
    categories = {f"c{at}": random.choice([*"abcde"], size) for at in range(CATEGORIES)}
    return pl.DataFrame(numbers | categories | {"solution": random.choice(["yes", "no"], size)})


def plain_scan(frame, query):
    distances = sum(
        (pl.col(name) != value).cast(float)
        if isinstance(value, str)
        else ((pl.col(name) - value).abs() / (pl.col(name).max() - pl.col(name).min())).clip(0, 1)
        for name, value in query.items()
    )
    return (frame.select(distances).to_series().arg_sort()[:5] + 1).to_list()


def one_hot(frame):
    numbers = [frame[f"x{at}"] for at in range(NUMBERS)]
    flags = [frame[f"c{at}"] == value for at in range(CATEGORIES) for value in "abcde"]
    return np.column_stack([*numbers, *flags])


def brute_force(frame, asked, dtype):
    search = NearestNeighbors(n_neighbors=5, algorithm="brute").fit(one_hot(frame).astype(dtype))
    return per_query(search.kneighbors, one_hot(asked).astype(dtype)[:, None])


def per_query(work, queries):
    """The median over the queries of each one's best time."""
    return Cost(np.median([timed_call(work, query) for query in queries]))


def timed_call(work, query):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work(query)
        times.append(time.perf_counter() - start)
    return min(times)


def speed(size, folder, cbrkit):
    frame, asked = mixed(size, 0), mixed(QUERIES, 1).drop("solution")
    queries, data, path = asked.to_dicts(), folder / f"{size}.csv", folder / f"{size}.cases"
    frame.write_csv(data)
    importing, _ = process(*KBSHELL, "cases", "import", data, "-o", path, "--no-learn", repeat=1)
    base = kbshell.CaseBase(path)
    for query in queries[:5]:
        assert [each.case.id for each in base.solve(query, k=5).neighbours] == plain_scan(frame, query)
    ours = per_query(lambda query: base.solve(query, k=5), queries)
    theirs = min(brute_force(frame, asked, dtype) for dtype in (np.float32, np.float64))
    peer = "not run"
    if cbrkit and size <= 100_000:
        done = subprocess.run(
            [cbrkit, "-c", CBRKIT, data, json.dumps(queries[0])], capture_output=True, check=True
        )
        peer = f"{(cost := Cost(float(done.stdout.split()[-1])))} ({ratio(ours, cost)})"
    settings = [f"--set={name}={value}" for name, value in queries[0].items()]
    command, _ = process(*KBSHELL, "cases", "solve", path, *settings)
    cases = cycle(frame.head(5).to_dicts())
    retaining, _ = timed(lambda: base.retain(next(cases)), repeat=5)
    return f"{size:,}", ours, f"{theirs} ({ratio(ours, theirs)})", peer, command, retaining, importing


def accuracy(path, folder, folds):
    """On the folds of the other learners' benchmark; above 10,000 rows, on the first only."""
    data = kbshell.read_table(path)
    *_, target = data
    examples = Examples(data.without(target.name), labels := as_classes(target))
    data, scores = type(data)([*examples.inputs, labels]), []
    splits = [*StratifiedKFold(shuffle=True, random_state=0).split(labels.codes, labels.codes)]
    for fold, (train, test) in enumerate(splits[: 1 if len(data) > 10_000 else folds]):
        with kbshell.import_cases(data.take(train), folder / f"{path.stem}{fold}", monitor=Monitor()) as base:
            ours = base.evaluate(data.take(test), monitor=Monitor()).accuracy
        scores.append(
            (ours, scikit_learn(KNeighborsClassifier(5))(examples.take(train), examples.take(test))[0])
        )
    return np.mean(scores, axis=0)


def accuracies(data, folder, folds):
    scores = []
    for path in sorted(data.glob("tabular/*.csv")):
        scores.append(accuracy(path, folder, folds))
        yield path.stem, *(f"{score:.1%}" for score in scores[-1])
    yield "**mean**", *(f"{score:.1%}" for score in np.mean(scores, axis=0))


def adaptation(data, folder):
    (rules := folder / "cars.kb").write_text(CAR_RULES)
    for title, learn in (("equal", False), ("learned, on other rows", True)):
        path = folder / f"cars{learn}"
        with kbshell.import_cases(data / "cases/cars.csv", path, "price", rules=rules, learn=learn) as base:
            found = base.audit()
        yield title, f"{found.unadapted:,.0f}", f"{found.mean_absolute_error:,.0f}"


def main():
    given = arguments(__doc__, lambda parser: parser.add_argument("--cbrkit", metavar="PYTHON"))
    with tempfile.TemporaryDirectory() as name:
        folder, sizes = Path(name), [1000, 10_000, 100_000, *[1_000_000] * given.full]
        headers = ["Cases", "solve", "scikit-learn", "cbrkit", "`cases solve`", "retain", "`cases import`"]
        table("Top 5 by 12 mixed attributes", headers, (speed(size, folder, given.cbrkit) for size in sizes))
        if given.data:
            folds = 5 if given.full else 1
            table("Accuracy", ["Data", "kbshell", "5-NN"], accuracies(given.data, folder, folds))
            table("Cars: mean price error", ["Weights", "Plain", "Adapted"], adaptation(given.data, folder))


if __name__ == "__main__":
    main()
