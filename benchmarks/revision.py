"""Revision and tuning: error on two imperfect theories, recovery from damage, and speed beside an MLP.

Run: python -m benchmarks.revision DATA [--full]
"""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.neural_network import MLPClassifier

import kbshell
from benchmarks.harness import KBSHELL, arguments, duration, process, ratio, table, timed
from benchmarks.revision_worlds import cases, damaged, layered, random_base
from kbshell.learning.revision.operations import revise_and_review, tune_and_review
from kbshell.learning.validation import holdout, stratified_folds

SET_APART = 1000  # rows of splice on which the defaults were developed, and which are never scored here


def labels_of(frame):
    return np.unique(frame[:, -1].to_numpy(), return_inverse=True)[1]


def one_hot(frame):
    inputs = frame[:, :-1]
    return inputs.to_dummies(pl.selectors.string()).to_numpy().astype(np.float32)


def error_counts(base, frame, splits, names):
    """For each method, its errors on the test rows of all the splits, and its seconds for one fit."""
    features, labels = one_hot(frame), labels_of(frame)
    fits = {
        "theory alone": lambda rows: base,
        "learn": lambda rows: kbshell.learn(frame[rows], folds=0),
        "revise": lambda rows: kbshell.revise(base, frame[rows]),
        "tune": lambda rows: kbshell.tune(base, frame[rows]),
        "tune --grow": lambda rows: kbshell.tune(base, frame[rows], grow=True),
        "tune --extract": lambda rows: kbshell.tune(base, frame[rows], extract=True),
        "MLPClassifier": lambda rows: MLPClassifier(random_state=0).fit(features[rows], labels[rows]),
    }
    for name in names:
        errors = seconds = 0
        for train, test in splits:
            cost, model = timed(lambda: fits[name](train), repeat=1)  # noqa: B023 (called at once)
            peer = isinstance(model, MLPClassifier)
            accuracy = (
                model.score(features[test], labels[test]) if peer else model.evaluate(frame[test]).accuracy
            )
            errors, seconds = errors + round((1 - accuracy) * len(test)), seconds + cost.seconds
        yield name, errors, duration(seconds / len(splits))


def theories(folder, full):
    more = ["learn", "revise", "tune --grow", "tune --extract"] if full else []
    names = ["theory alone", "tune", *more, "MLPClassifier"]
    base, frame = kbshell.load(folder / "promoters.kb"), pl.read_csv(folder / "promoters.csv")
    runs = 10
    splits = [split for seed in range(runs) for split in stratified_folds(labels_of(frame), 10, seed)]
    rows = (
        (name, f"{errors / runs:.1f}", time)
        for name, errors, time in error_counts(base, frame, splits, names)
    )
    table(f"Promoters: mean of {runs} 10-fold runs", ["Method", "Errors of 106", "One fit"], rows)

    base, frame = kbshell.load(folder / "splice.kb"), pl.read_csv(folder / "splice.csv")
    frame = frame[np.sort(np.random.default_rng(99).permutation(len(frame))[SET_APART:])]
    labels, splits = labels_of(frame), []
    for seed in range(3):
        sample = holdout(labels, 1000 / len(frame), seed).test
        splits += [
            (sample[train], sample[test]) for train, test in stratified_folds(labels[sample], 10, seed)
        ]
    small = [holdout(labels, 100 / len(frame), seed)[::-1] for seed in range(5)]
    for title, parts, methods in (
        (f"10-fold on {len(splits) // 10} × 1,000 rows", splits, names),
        (f"{len(small)} × 100 rows, tested on the rest", small, dict.fromkeys([*names, "learn", "revise"])),
    ):
        tested = sum(len(test) for _, test in parts)
        counts = error_counts(base, frame, parts, methods)
        rows = ((name, f"{errors / tested:.2%}", time) for name, errors, time in counts)
        table(f"Splice: {title}", ["Method", "Error", "One fit"], rows)


def recovery(seed, rows):
    text = random_base(seed, levels=1 + seed % 2, classes=2 + (seed % 3 == 2))
    true, broken = kbshell.parse(text), kbshell.parse(damaged(text, seed))
    data, later = cases(true, rows, seed), cases(true, 50_000, seed + 10_000)
    cost, revision = timed(lambda: revise_and_review(broken, data), repeat=1)
    best, lost, now = (base.evaluate(later).log_loss for base in (true, broken, revision.base))
    sound = [rule for rule in broken.theory.rules if rule in true.theory.rules]
    touched = sum(rule not in revision.base.theory.rules for rule in sound)
    undamaged = revise_and_review(true, data).changes.summary()
    return seed, f"{(lost - now) / (lost - best):.1%}", f"{touched} of {len(sound)}", undamaged, cost


def scale(rules, rows, peer):
    true, guess, frame = layered(rules, rows + 20_000)
    data, later = frame[:rows], frame[rows:]
    cost, revision = timed(lambda: tune_and_review(guess, data), repeat=1)
    accuracies = [f"{base.evaluate(later).accuracy:.1%}" for base in (guess, revision.base, true)]
    if not peer:
        return f"{rules:,}", f"{rows:,}", cost, " → ".join(accuracies[:2]), accuracies[2], "", ""
    features, labels = one_hot(frame), labels_of(frame)
    network = MLPClassifier(random_state=0, early_stopping=True)
    theirs, _ = timed(lambda: network.fit(features[:rows], labels[:rows]), repeat=1)
    mlp = f"{network.score(features[rows:], labels[rows:]):.1%}", f"{theirs} (tune {ratio(cost, theirs)})"
    return f"{rules:,}", f"{rows:,}", cost, " → ".join(accuracies[:2]), accuracies[2], *mlp


def commands(folder, scratch, full):
    def saved(name, base, frame):
        base.save(scratch / f"{name}.kb")
        frame.write_csv(scratch / f"{name}.csv")
        return scratch / f"{name}.kb", scratch / f"{name}.csv"

    text = random_base(0, levels=1, classes=2)
    broken = kbshell.parse(damaged(text, 0))
    jobs = [("tune", "promoters", folder / "promoters.kb", folder / "promoters.csv")]
    for rows in (500, 5000, 50_000) if full else (5000,):
        jobs.append(("revise", f"{rows:,} rows", *saved(rows, broken, cases(kbshell.parse(text), rows, 0))))
    for rows in (100_000, 200_000) if full else ():
        jobs.append(("tune", f"1,000 rules, {rows:,} rows", *saved(rows, *layered(1000, rows)[1:])))
    for command, title, base, data in jobs:
        yield (
            f"{command}, {title}",
            process(*KBSHELL, command, base, data, repeat=1 + 2 * (title == "promoters"))[0],
        )
    yield "merge, two bases", process(*KBSHELL, "merge", jobs[-1][2], jobs[-1][2], repeat=1)[0]
    for name in ("credit-g", "adult") if full else ():
        data = folder.parent / "tabular" / f"{name}.csv"
        yield f"learn --method kex, {name}", process(*KBSHELL, "learn", data, "--method", "kex", repeat=1)[0]


def main():
    options = arguments(__doc__)
    warnings.simplefilter("ignore")
    if options.data:
        theories(options.data / "theories", options.full)
    headers = ["Base", "Lost log loss regained", "Sound rules touched", "Undamaged base", "Time"]
    for count in (300, 5000):
        rows = (recovery(seed, count) for seed in range(100, 124 if options.full else 104))
        table(f"Damaged bases, {count:,} rows", headers, rows)
    sizes = [(250, 100_000, False), (1000, 25_000, False)] * options.full + [(1000, 100_000, True)]
    headers = ["Rules", "Rows", "tune", "Accuracy", "True base", "MLP accuracy", "MLP time"]
    table("Tuning at scale, in Python", headers, (scale(*size) for size in sizes))
    if options.data:
        with tempfile.TemporaryDirectory() as scratch:
            rows = commands(options.data / "theories", Path(scratch), options.full)
            table("Whole commands", ["Command", "Time and peak memory"], rows)


if __name__ == "__main__":
    main()
