"""Learning from streams beside river: each row is predicted, then learned. Speeds are by CPU time.

python -m benchmarks.streams [--full] [--real CSV]
"""

import csv
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np
from river import datasets, forest, linear_model, naive_bayes, neighbors, preprocessing, tree
from river.datasets import synth

import kbshell
from benchmarks.drifting import GENERATORS, ROWS, drifting, protocol
from benchmarks.harness import KBSHELL, arguments, process, table

SEEDS = (101, 102, 103, 104, 105)  # the defaults were chosen on seeds 1 and 2, and on protocols 0 to 99
PROTOCOLS = range(1000, 1200)


def tested(model, stream):
    """Accuracy and CPU seconds."""
    start, right = time.process_time(), 0
    for case, label in stream:
        right += model.predict_one(case) == label
        model.learn_one(case, label)
    return right / len(stream), time.process_time() - start


def side_by_side(streams, ours=kbshell.Stream, theirs=lambda: forest.ARFClassifier(seed=0)):
    models = [ours() for _ in streams]
    runs = [(tested(model, each), tested(theirs(), each)) for model, each in zip(models, streams)]
    (accuracy, seconds), (peers_accuracy, peers_seconds) = np.mean(runs, axis=0)
    rows = len(streams[0])
    figures = (
        f"{accuracy:.2%}",
        f"{peers_accuracy:.2%}",
        f"{rows / seconds:,.0f}",
        f"{rows / peers_seconds:,.0f}",
    )
    return [*figures, f"{peers_seconds / seconds:.2g}×"], models


def beside_the_forest(named):
    for name, streams in named:
        figures, models = side_by_side(streams)
        sizes = np.mean([(model.kb.size.rules, len(model.drifts)) for model in models], axis=0)
        yield name, *figures, *(f"{size:.1f}" for size in sizes)


def generated(seeds):
    for width, kind in ((0, "abrupt"), (2000, "gradual")):
        for name in GENERATORS:
            yield f"{name}, {kind}", [drifting(name, seed, width=width) for seed in seeds]
    others = {
        "Rotating hyperplane": lambda seed: synth.Hyperplane(seed, n_drift_features=10, mag_change=0.001),
        "Moving RBF centres": lambda seed: synth.RandomRBFDrift(seed, seed, change_speed=0.0001),
    }
    for name, generator in others.items():
        yield name, [[*islice(generator(seed), ROWS)] for seed in seeds[:1]]


def real(path):
    for name in ("Phishing", "ImageSegments", "Bananas", "Shuttle"):
        yield name, [[*islice(getattr(datasets, name)(), ROWS)]]
    if path:
        rows = kbshell.read_table(path)
        cases = map(rows.row, range(len(rows)))
        yield path.stem, [[(case, case.pop([*rows.columns][-1])) for case in cases]]


def nearest(count, window):
    return neighbors.KNNClassifier(count, neighbors.LazySearch(window))


def one_hot(stream):
    values = {pair for case, _ in stream for pair in case.items()}
    return [({str(pair): float(pair in case.items()) for pair in values}, label) for case, label in stream]


def protocols():
    streams = [*map(protocol, PROTOCOLS)]
    for method in ("adaptive", "flora", "stagger"):
        yield method, f"{np.mean([tested(kbshell.Stream(method), each)[0] for each in streams]):.1%}"
    peers = {
        "river KNN, window 20": lambda: nearest(5, 20),
        "river ARF": lambda: forest.ARFClassifier(seed=0),
    }
    for name, peer in peers.items():
        yield name, f"{np.mean([tested(peer(), one_hot(each))[0] for each in streams]):.1%}"


def same_methods():
    peers = {
        ("bayes", "GaussianNB"): naive_bayes.GaussianNB,
        ("ib1", "KNN, k = 1"): lambda: preprocessing.MinMaxScaler() | nearest(1, 2000),
        ("perceptron", "SoftmaxRegression"): lambda: (
            preprocessing.StandardScaler() | linear_model.SoftmaxRegression()
        ),
        ("id5r", "HoeffdingTree"): tree.HoeffdingTreeClassifier,
    }
    streams = [
        [*islice(getattr(datasets, name)(), 1250)] for name in ("Phishing", "ImageSegments", "Bananas")
    ]
    for (method, name), peer in peers.items():
        yield method, name, *side_by_side(streams, lambda method=method: kbshell.Stream(method), peer)[0]


def command_line(sizes):
    with tempfile.TemporaryDirectory() as folder:
        for rows in sizes:
            stream, path = drifting("Agrawal", SEEDS[0], rows), Path(folder, "rows.csv")
            with path.open("w", newline="") as file:
                csv.writer(file).writerows([[*stream[0][0], "class"], *([*x.values(), y] for x, y in stream)])
            file_cost, _ = process(*KBSHELL, "stream", path, repeat=1)
            yield (
                f"{rows:,}",
                file_cost,
                process(*KBSHELL, "stream", "-", stdin=path.read_text(), repeat=1)[0],
            )


def main():
    given = arguments(__doc__, lambda parser: parser.add_argument("--real", type=Path, help="one more table"))
    figures = ["Accuracy", "Peer's", "Rows a second", "Peer's", "Speed"]
    headers = ["Stream", *figures, "Rules", "Drifts"]
    seeds = SEEDS if given.full else SEEDS[:2]
    table("adaptive beside river's adaptive random forest", headers, beside_the_forest(generated(seeds)))
    table("The same on real data", headers, beside_the_forest(real(given.real)))
    table("The 120-example STAGGER protocol", ["Method", "Accuracy"], protocols())
    table("Other methods, on 1,250 rows of three real streams", ["Method", "river", *figures], same_methods())
    table("kbshell stream", ["Rows", "File", "Standard input"], command_line((200, ROWS, 10 * ROWS)))


if __name__ == "__main__":
    main()
