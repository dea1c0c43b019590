"""`learn` beside scikit-learn's HistGradientBoosting (HGB): accuracy, size and time.

python -m benchmarks.induction [DATA] [--full]

With DATA it measures the public tables, without it synthetic and bundled ones, and with --full both and more.
"""

import csv
import os
import statistics
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import KFold, StratifiedKFold

import kbshell
from benchmarks.harness import KBSHELL, Cost, arguments, process, ratio, table, timed
from kbshell.data.matching import read_for
from kbshell.learning.validation import SMALL, beliefs_of, numbers_of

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


def folds(frame, kind=StratifiedKFold):
    """Five folds, or the first alone above 10,000 rows."""
    splits = list(kind(5, shuffle=True, random_state=0).split(frame, labels(frame)))
    return [(frame[train], frame[test]) for train, test in splits[: 1 if len(frame) > 10_000 else 5]]


def coded(frame, numbers=False):
    """HGB, with the cells and the target as it takes them."""
    inputs = frame[:, :-1]
    cells = inputs.with_columns(pl.col(pl.String).rank("dense") - 1).cast(pl.Float64).to_numpy()
    nominal = [column.dtype == pl.String and column.n_unique() < 256 for column in inputs]
    target = frame[:, -1].to_numpy() if numbers else np.unique(labels(frame), return_inverse=True)[1]
    trees = HistGradientBoostingRegressor if numbers else HistGradientBoostingClassifier
    return trees(categorical_features=nominal, random_state=0), cells, target


def boosting(frame):
    """A call that fits HGB to cells which are coded beforehand."""
    trees, cells, target = coded(frame)
    return lambda: trees.fit(cells, target)


def printed(train):
    return kbshell.parse(str(kbshell.learn(train, folds=0)))


def with_gaps(kb, test, random):
    """The rows as they are, with 30% of the cells hidden, with all hidden, and with each column hidden."""
    names, rows = test.columns[:-1], len(test)
    masks = [
        {},
        {name: random.random(rows) < 0.3 for name in names},
        {name: np.ones(rows, bool) for name in names},
    ]
    masks += [{name: np.ones(rows, bool)} for name in names if name in kb.theory.vocabulary]
    frames = (
        test.with_columns(pl.when(~pl.Series(m)).then(pl.col(n)).alias(n) for n, m in each.items())
        for each in masks
    )
    classes = kb.theory.vocabulary[kb.goals[0]].values
    beliefs = beliefs_of(kb.theory, read_for(kb.theory, pl.concat(frames)).inputs, classes).reshape(
        -1, rows, len(classes)
    )
    alone = dict(zip((name for each in masks[3:] for name in each), beliefs[3:]))
    return [str(each) for each in classes], [*beliefs[:3], *(alone.get(name, beliefs[0]) for name in names)]


def cross_validated(frame):
    """Accuracy, log loss and size of the printed base; then, with gaps, its worst overconfidence and loss."""
    random, sizes, blank, surest, right, losses, baseline = np.random.default_rng(0), [], 0, [], [], [], []
    for train, test in folds(frame):
        classes, beliefs = with_gaps(kb := printed(train), test, random)
        own = labels(test)[:, None] == np.array(classes)
        shares, beliefs = (labels(train)[:, None] == np.array(classes)).mean(axis=0), np.array(beliefs)
        blank = max(blank, np.abs(beliefs[2] - shares).max())
        surest.append(beliefs.max(axis=2))
        right.append(own[np.arange(len(test)), beliefs.argmax(axis=2)])
        losses.append(-np.log(np.maximum((beliefs * own).sum(axis=2), 1e-6)))
        baseline.append(-np.log(np.maximum(own @ shares, 1e-6)))
        sizes.append(kb.size)
    surest, right, losses, baseline = (
        np.hstack(each).mean(axis=-1) for each in (surest, right, losses, baseline)
    )
    gaps, relative = surest - right, losses / baseline
    return (
        100 * right[0],
        losses[0],
        *np.mean(sizes, axis=0),
        blank,
        gaps[1],
        gaps[3:].max(),
        max(relative[1], *relative[3:]),
    )


def peers_of(folder):
    with open(folder / "peers.tsv") as file:
        return {(row["dataset"], row["peer"]): row for row in csv.DictReader(file, delimiter="\t")}


def summarised(named_rows, places):
    rows = []
    for name, row in named_rows:
        rows.append(row)
        yield [name, *_figures(row, places)]
    yield ["mean", *_figures(np.mean(rows, axis=0), (places[0] + 1, *places[1:]))]
    yield ["median", *_figures(np.median(rows, axis=0), places)]


def quality(folder):
    peers = peers_of(folder)
    for name, frame in tables(folder).items():
        hgb = peers[name, "hgb"]
        yield name, [*cross_validated(frame), 100 * float(hgb["accuracy"]), float(hgb["logloss"])]


def numbers(folder):
    peers = peers_of(folder)
    for name, frame in tables(folder).items():
        figures = []
        for train, test in folds(frame, KFold):
            kb = printed(train)
            truth, (middle, low, high) = (
                test[:, -1].to_numpy(),
                numbers_of(kb.theory, read_for(kb.theory, test).inputs),
            )
            covered = ((low <= truth) & (truth <= high)).mean()
            figures.append((1 - ((truth - middle) ** 2).mean() / truth.var(), kb.size.rules, 100 * covered))
        yield (
            name,
            [*np.mean(figures, axis=0), *(float(peers[name, each]["r2"]) for each in ("hgb", "cubist"))],
        )


def _figures(row, places=(1, 3, 0, 0, 1, 3)):
    return [f"{figure:.{digits}f}" for figure, digits in zip(row, places)]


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
                    *cross_validated(frame)[:4],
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


def boosted_like_learn(path, numbers):
    """What `learn` does, by HGB: read, score on each split, and fit to all. Returns the cost of that fit."""
    frame = pl.read_csv(path, infer_schema_length=None)
    trees, cells, target = coded(frame, numbers)
    splits = (KFold if numbers else StratifiedKFold)(5, shuffle=True, random_state=0).split(cells, target)
    # HGB sets rows aside to stop early, for which it needs a few of each class.
    rare = [] if numbers else np.flatnonzero(np.bincount(target)[target] < 5).tolist()
    for train, test in list(splits)[: 5 if len(frame) < SMALL else 1]:
        train = np.union1d(train, rare).astype(int)
        trees.fit(cells[train], target[train]).predict(cells[test])
    start = time.perf_counter()
    trees.fit(cells, target)
    return Cost(time.perf_counter() - start)


def speed(folder, numbers=False):
    def compared(ours, theirs, our_fit, their_fit):
        return ours, theirs, ratio(ours, theirs), our_fit, their_fit, ratio(our_fit, their_fit)

    totals = np.zeros(4)
    for name, frame in tables(folder).items():
        path = folder / f"{name}.csv"
        theirs, their_fit = timed(partial(boosted_like_learn, path, numbers), repeat=1)
        ours, _ = timed(partial(kbshell.learn, path), repeat=1)
        our_fit, _ = timed(partial(kbshell.learn, frame, folds=0), repeat=1)
        totals += [each.seconds for each in (ours, theirs, our_fit, their_fit)]
        yield name, *compared(ours, theirs, our_fit, their_fit)
    yield "total", *compared(*map(Cost, totals))


def synthetic(rows, columns=20, classes=2, categories=6, seed=0):
    """Smooth effects, steps, an interaction and noise. Every fourth column holds categories."""
    random = np.random.default_rng(seed)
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


def folders(folder, millions):
    for count in millions:
        for number in range(len([*folder.glob("*.parquet")]), count):
            synthetic(1_000_000, columns=10, seed=number).write_parquet(folder / f"{number}.parquet")
        yield f"{count} million rows", process(*KBSHELL, "learn", folder, repeat=1)[0]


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
    kbshell.learn(warming := synthetic(1000))  # compiled and loaded before any clock starts
    boosting(warming)()
    scores = ["accuracy", "log loss", "rules", "conditions", "HGB accuracy", "HGB log loss"]
    if given.data:
        classes, amounts = given.data / "tabular", given.data / "numeric"
        gaps = ["blank case off by", "too sure, 30% hidden", "too sure, worst column", "worst loss / shares'"]
        rows = summarised(quality(classes), (1, 3, 0, 0, 3, 3, 3, 2, 1, 3))
        table("Classes", ["table", *scores[:4], *gaps, *scores[4:]], rows)
        headers = ["table", "R²", "rules", "% in the interval", "HGB", "Cubist"]
        table("Numbers", headers, summarised(numbers(amounts), (3, 0, 0, 3, 3)))
        headers = ["table", "read, validate and fit", "HGB", "", "fit alone", "HGB", ""]
        table("Time for classes", headers, speed(classes))
        table("Time for numbers", headers, speed(amounts, numbers=True))
        if not given.full:
            return
    headers = ["rows", "median rules", "most rules", "log loss above the truth's"]
    table("Six planted rules with noisy labels, ten times", headers, recovery())
    with tempfile.TemporaryDirectory() as scratch:
        sizes = (1000, 10_000, 100_000, 1_000_000)
        headers = ["20 columns", "kbshell learn", "polars and HGB", ""]
        table("File to model, whole process", headers, whole_processes(Path(scratch), sizes))
    table("Other tables", ["table", *scores], bundled())
    if given.full:
        with tempfile.TemporaryDirectory() as scratch:
            table(
                "A folder of Parquet files",
                ["10 columns", "kbshell learn"],
                folders(Path(scratch), (4, 20, 100)),
            )
        table("Other shapes", ["table", "rules", "accuracy", "kbshell.learn", "HGB fit", ""], shapes())


if __name__ == "__main__":
    main()
