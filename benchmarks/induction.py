"""`learn` beside scikit-learn's HistGradientBoosting (HGB): accuracy, size and time.

python -m benchmarks.induction DATA [--full]
"""

import csv
import os
import statistics
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import StratifiedKFold

import kbshell
from benchmarks.harness import KBSHELL, Cost, arguments, process, ratio, table, timed

PEER = """
import sys, polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier
frame = pl.read_csv(sys.argv[1]).with_columns(pl.col(pl.String).cast(pl.Categorical))
HistGradientBoostingClassifier(random_state=0).fit(frame.drop("y"), frame["y"].to_physical().to_numpy())
"""


def tables(folder):
    return {path.stem: pl.read_csv(path, infer_schema_length=None) for path in sorted(folder.glob("*.csv"))}


def labels(frame):
    return frame[:, -1].cast(pl.String).to_numpy()


def folds(frame):
    """Five stratified folds, or the first alone above 10,000 rows."""
    splits = list(StratifiedKFold(5, shuffle=True, random_state=0).split(frame, labels(frame)))
    return [(frame[train], frame[test]) for train, test in splits[: 1 if len(frame) > 10_000 else 5]]


def boosting(frame):
    """A call that fits HGB to cells which are coded beforehand, so that coding takes none of its time."""
    inputs = frame[:, :-1]
    cells = inputs.with_columns(pl.col(pl.String).rank("dense") - 1).cast(pl.Float64).to_numpy()
    nominal = [column.dtype == pl.String and column.n_unique() < 256 for column in inputs]
    classes = np.unique(labels(frame), return_inverse=True)[1]
    return lambda: HistGradientBoostingClassifier(categorical_features=nominal, random_state=0).fit(
        cells, classes
    )


def cross_validated(frame, **settings):
    """Mean accuracy, log loss, rules and conditions, of the base as it is printed."""
    figures = []
    for train, test in folds(frame):
        kb = kbshell.parse(str(kbshell.learn(train, **settings)))
        found = kb.evaluate(test)
        figures.append((100 * found.accuracy, found.log_loss, *kb.size))
    return np.mean(figures, axis=0)


def quality(folder):
    with open(folder / "peers.tsv") as file:
        peers = {(row["dataset"], row["peer"]): row for row in csv.DictReader(file, delimiter="\t")}
    rows = []
    for name, frame in tables(folder).items():
        hgb, jrip = peers[name, "hgb"], peers[name, "jrip"]
        most = round(float(jrip["rules"]))
        boosted = 100 * float(hgb["accuracy"]), float(hgb["logloss"])
        short = most, cross_validated(frame, max_rules=most)[0], 100 * float(jrip["accuracy"])
        rows.append([*cross_validated(frame), *boosted, *short])
        yield [name, *_figures(rows[-1])]
    yield ["mean", *_figures(np.mean(rows, axis=0), 2)]
    yield ["median", *_figures([statistics.median(column) for column in zip(*rows)])]


def _figures(row, digits=1):
    return [
        f"{figure:.{places}f}" for figure, places in zip(row, (digits, 3, 0, 0, digits, 3, 0, digits, digits))
    ]


def bundled():
    """Tables that come with scikit-learn."""
    from sklearn.model_selection import cross_validate

    for name in ("iris", "wine", "breast_cancer", "digits"):
        cells, classes = getattr(datasets, f"load_{name}")(return_X_y=True)
        frame = pl.DataFrame(cells).with_columns(y=pl.Series(classes))
        splits = StratifiedKFold(5, shuffle=True, random_state=0)
        peer = cross_validate(
            HistGradientBoostingClassifier(), cells, classes, cv=splits, scoring=("accuracy", "neg_log_loss")
        )
        yield [
            name,
            *_figures(
                [
                    *cross_validated(frame),
                    100 * peer["test_accuracy"].mean(),
                    -peer["test_neg_log_loss"].mean(),
                ]
            ),
        ]


def planted(rows, seed):
    """Labels drawn from six weighted rules over twelve columns, and the log loss of the truth in each row."""
    random = np.random.default_rng(seed)
    cells = random.integers(0, 100, (12, rows))
    score = np.zeros(rows)
    for length in (1, 1, 1, 1, 2, 2):
        tests = [cells[column] > random.integers(40, 80) for column in random.choice(12, length, False)]
        score += random.choice([-1, 1]) * random.uniform(1.5, 3) * np.all(tests, axis=0)
    chances = 1 / (1 + np.exp(score.mean() - score))
    happened = random.random(rows) < chances
    return pl.DataFrame(cells.T).with_columns(y=happened), -np.log(np.where(happened, chances, 1 - chances))


def recovery(worlds=10, fresh=5000):
    for rows in (500, 1000, 3000, 10_000):
        sizes, excesses = [], []
        for seed in range(worlds):
            frame, least = planted(rows + fresh, seed)
            kb = kbshell.learn(frame[:rows])
            sizes.append(kb.size.rules)
            excesses.append(kb.evaluate(frame[rows:]).log_loss - least[rows:].mean())
        yield f"{rows:,}", f"{statistics.median(sizes):g}", max(sizes), f"{np.mean(excesses):.3f}"


def speed(folder):
    totals = np.zeros(2)
    for name, frame in tables(folder).items():
        ours, _ = timed(lambda name=name: kbshell.learn(folder / f"{name}.csv"), repeat=2)
        theirs, _ = timed(boosting(frame), repeat=2)
        totals += ours.seconds, theirs.seconds
        yield name, ours, theirs, ratio(ours, theirs)
    ours, theirs = map(Cost, totals)
    yield "total", ours, theirs, ratio(ours, theirs)


def synthetic(rows, columns=20, classes=2, categories=6):
    """Smooth effects, steps, an interaction and noise. Every fourth column holds categories."""
    random = np.random.default_rng(0)
    numbers = random.normal(size=(columns, rows)).round(3)
    codes = {
        place: random.integers(0, categories if place == 3 else 6, rows) for place in range(3, columns, 4)
    }
    a, b, c, d = numbers[[0, 1, 2, 4]]
    score = a + np.sin(2 * b) + 2 * ((c > 0.5) & (d < 0)) + a * c / 2 + (codes[3] % 3 == 0)
    score += random.logistic(size=rows) / classes
    cells = {f"x{place}": codes.get(place, numbers[place]) for place in range(columns)}
    cells["y"] = np.searchsorted(np.quantile(score, np.arange(1, classes) / classes), score)
    return pl.DataFrame(cells).with_columns(pl.col(pl.Int64).cast(pl.String).str.replace("^", "v"))


def whole_processes(folder, sizes):
    for rows in sizes:
        synthetic(rows).write_csv(path := folder / "table.csv")
        repeat = 3 if rows < 50_000 else 1
        ours, _ = process(*KBSHELL, "learn", path, "-o", folder / "table.kb", repeat=repeat)
        theirs, _ = process(sys.executable, "-c", PEER, path, repeat=repeat)
        yield f"{rows:,} rows", ours, theirs, ratio(ours, theirs)
    synthetic(1000).write_csv(path)
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "empty cache")
    yield "1,000 rows, first run", process(*KBSHELL, "learn", path, repeat=1)[0], "", ""
    del os.environ["NUMBA_CACHE_DIR"]


def shapes():
    for title, frame in (
        ("5,000 rows, 100 columns", synthetic(5000, 100)),
        ("5,000 rows, 1,000 columns", synthetic(5000, 1000)),
        ("20,000 rows, 100 classes", synthetic(20_000, classes=100)),
        ("200,000 rows, 10,000 categories", synthetic(200_000, categories=10_000)),
    ):
        ours, learned = timed(lambda frame=frame: kbshell.learn_and_score(frame), repeat=1)
        theirs, _ = timed(boosting(frame), repeat=1)
        yield (
            title,
            learned.model.size.rules,
            f"{learned.score.accuracy:.1%}",
            ours,
            theirs,
            ratio(ours, theirs),
        )


def main():
    given = arguments(__doc__)
    warnings.simplefilter("ignore")
    kbshell.learn(synthetic(1000))  # compiled and loaded before any clock starts
    scores = ["accuracy", "log loss", "rules", "conditions", "HGB accuracy", "HGB log loss"]
    if given.data:
        folder = given.data / "tabular"
        headers = ["table", *scores, "JRip's rules", "accuracy with as many", "JRip's accuracy"]
        table("Quality", headers, quality(folder))
        table(
            "kbshell.learn, from the file and with validation",
            ["table", "kbshell", "HGB fit", ""],
            speed(folder),
        )
    headers = ["rows", "median rules", "most rules", "log loss above the truth's"]
    table("Six planted rules with noisy labels, ten times", headers, recovery())
    with tempfile.TemporaryDirectory() as scratch:
        sizes = (1000, 10_000, 100_000, 1_000_000)
        headers = ["20 columns", "kbshell learn", "polars and HGB", ""]
        table("File to model, whole process", headers, whole_processes(Path(scratch), sizes))
    table("Other tables", ["table", *scores], bundled())
    if given.full:
        table("Other shapes", ["table", "rules", "accuracy", "kbshell.learn", "HGB fit", ""], shapes())


if __name__ == "__main__":
    main()
