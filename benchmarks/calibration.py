"""How sure the rules are when cells are hidden: for each method, after `revise` and `tune`, and in a stream.

Each entry has the worst case of hiding 30% of the cells or any one column: first the excess of mean belief
over accuracy, then the log loss as a share of that of the classes' shares. `!` marks an excess over 0.03, a
share over 1, or a case with no answers whose beliefs are over 0.02 from the shares. A second table
gives the least and the greatest share of rows that a number's interval holds in those cases.

python -m benchmarks.calibration DATA [--full] [--rows N] [--methods NAME ...] [--tables NAME ...]
"""

import warnings

import numpy as np
import polars as pl

import kbshell
from benchmarks.harness import arguments, table
from kbshell.learning.validation import stratified_folds

TABLES = ("credit-g", "vehicle", "car", "pima")
MORE_TABLES = ("kr-vs-kp", "titanic", "phoneme", "hypothyroid", "nursery", "vote")
METHODS = ("kex+", "revise", "tune", "stream", "running", "id3", "cn2", "bayes", "kex", "tan")
MORE_METHODS = (
    "id4",
    "id5r",
    "aq",
    "yails",
    "primerose",
    "apriori",
    "perceptron",
    "flora",
    "stagger",
    "xcs",
    "evolve",
)
NUMBERS = ("insurance", "bikes", "concrete", "auto-mpg")
FOLDS = 3
MOST_ROWS = 3000


def fitted(method, train):
    """`revise` and `tune` start from a base that a third of the rows gave. `running` is a stream itself."""
    if method in ("revise", "tune"):
        return getattr(kbshell, method)(
            kbshell.learn(train.sort(train.columns[-1], maintain_order=True)[::3], folds=0), train
        )
    if method in ("stream", "running"):
        stream = kbshell.stream(train)
        return stream.kb if method == "stream" else stream
    if method == "evolve":
        return kbshell.evolve(train).kb
    return kbshell.learn(train, method=method, folds=0)


def beliefs(model, cases, classes):
    if isinstance(model, kbshell.Stream):
        found = map(model.predict_proba_one, cases.iter_rows(named=True))
        return np.array([[own.get(name, 0) for name in classes] for own in (spelt(each) for each in found)])
    found = kbshell.predict(model, cases)
    return np.transpose(
        [found.get_column(f"belief_{name}", default=np.zeros(len(found))) for name in classes]
    )


def spelt(by_class):
    return {str(name): belief for name, belief in by_class.items()}


def variants(cases, random):
    """The cases with 30% of their cells hidden, and without each column; then one blank case."""
    scattered = (
        pl.when(pl.Series(random.random(len(cases)) > 0.3)).then(name).alias(name) for name in cases.columns
    )
    blanks = [pl.lit(None, kind).alias(name) for name, kind in cases.schema.items()]
    singles = map(cases.with_columns, blanks)
    return pl.concat([cases.with_columns(scattered), *singles, cases[:1].with_columns(blanks)])


def figures(method, frame, most):
    """Over all folds. A method learns from at `most` so many rows of each."""
    classes, labels = np.unique(frame[:, -1].cast(str).to_numpy(), return_inverse=True)
    random, excesses, losses, blank = np.random.default_rng(0), [], [], 0
    for train, test in stratified_folds(labels, FOLDS, seed=7):
        train, truths = random.permutation(train)[:most], labels[test]
        shares = np.bincount(labels[train], minlength=len(classes)) / len(train)
        found = beliefs(fitted(method, frame[train]), variants(frame[test, :-1], random), classes)
        blank = max(blank, np.abs(found[-1] - shares).max())
        found = found[:-1].reshape(-1, len(test), len(classes))
        excesses.append((found.max(axis=2) - (found.argmax(axis=2) == truths)).mean(axis=1))
        given = np.vstack([shares[truths], found[:, np.arange(len(test)), truths]])
        losses.append(-np.log(np.maximum(given, 1e-6)).mean(axis=1))
    (by_shares, *hidden), excess = np.mean(losses, axis=0), np.mean(excesses, axis=0).max()
    loss = max(hidden) / by_shares
    return f"{excess:+.3f} {loss:.2f}" + " !" * bool(excess > 0.03 or loss > 1 or blank > 0.02)


def coverage(method, frame):
    random, held = np.random.default_rng(0), []
    for train, test in stratified_folds(np.zeros(len(frame), int), FOLDS, seed=7):
        found = fitted(method, frame[train]).predict(variants(frame[test, :-1], random)[:-1])
        low, high = (found[end].to_numpy().reshape(-1, len(test)) for end in ("low", "high"))
        truths = frame[test, -1].to_numpy()
        held.append(((low <= truths) & (truths <= high)).mean(axis=1))
    return f"{np.mean(held, axis=0).min():.2f} to {np.mean(held, axis=0).max():.2f}"


def shuffled(path):
    return pl.read_csv(path, infer_schema_length=None).sample(fraction=1, shuffle=True, seed=0)[:MOST_ROWS]


def main():
    def extend(parser):
        parser.add_argument("--methods", nargs="+")
        parser.add_argument("--rows", type=int, help="learn from only so many rows")
        parser.add_argument("--tables", nargs="+")

    given = arguments(__doc__, extend)
    warnings.simplefilter("ignore")
    if given.data:
        names = given.tables or TABLES + MORE_TABLES * given.full
        frames = [shuffled(given.data / "tabular" / f"{name}.csv") for name in names]
        methods = given.methods or METHODS + MORE_METHODS * given.full
        rows = ((method, *(figures(method, frame, given.rows) for frame in frames)) for method in methods)
        table(
            "Belief less accuracy, and log loss over the shares', with cells hidden", ["Method", *names], rows
        )
        frames = [shuffled(given.data / "numeric" / f"{name}.csv") for name in NUMBERS]
        able = [method for method in methods if method in ("kex+", "revise", "tune")]
        rows = ((method, *(coverage(method, frame) for frame in frames)) for method in able)
        table("What a number's interval holds, with cells hidden", ["Method", *NUMBERS], rows)


if __name__ == "__main__":
    main()
