"""How many of the rules that `learn` gives could not be defended.

python -m benchmarks.defensibility [DATA]

In synthetic tables each column acts alone or not at all, so every joint premise is false. With DATA it also
measures how far a column of noise changes the base of a public table.
"""

import warnings

import numpy as np
import polars as pl

import kbshell
from benchmarks.harness import arguments, table
from benchmarks.induction import tables
from kbshell.model import conjuncts, names_tested

WORLDS = 20


def additive(rows, seed, number):
    """Four to seven columns with effects of different shapes, some of them correlated, and idle columns."""
    random = np.random.default_rng([seed, rows])
    common, groups = random.normal(size=rows), random.integers(0, 5, rows)
    shapes = [
        lambda x: (np.round(50 + 12 * x, 1), x),
        lambda x: (np.round(np.exp(3 + x / 2)), 1.5 * (x > 0.3)),
        lambda x: (np.round(40 + 10 * x), np.minimum(x * x, 4) / 1.5),
        lambda x: (np.round(1000 * np.exp(x / 2), -1), 1.5 * np.tanh(x)),
        lambda x: (np.round(5 + 2 * x), x),
        lambda x: (x > 0.5, 1.5 * (x > 0.5)),
        lambda x: (np.array(list("abcde"))[groups], random.normal(size=5)[groups]),
    ]
    cells, score = {}, np.zeros(rows)
    for at in random.permutation(len(shapes))[: random.integers(4, 8)]:
        cells[f"x{at}"], effect = shapes[at](random.choice([0, 0.5]) * common + random.normal(size=rows))
        score += random.choice([-1, 1]) * random.uniform(0.4, 1.2) * (effect - effect.mean())
    for at in range(random.integers(3, 8)):
        cells[f"idle{at}"] = random.choice(list("pqrs"), rows) if at % 3 == 2 else random.normal(size=rows)
    if number:
        return pl.DataFrame(cells | {"y": score + random.uniform(0.5, 1.5) * random.normal(size=rows)})
    return pl.DataFrame(cells | {"y": score + random.logistic(size=rows) > random.uniform(0, 1.5)})


def premises(frame):
    return [rule.premise for rule in kbshell.learn(frame, folds=0).theory.rules if rule.conditional]


def false_rules():
    for number in (False, True):
        for rows in (400, 2000, 10_000):
            found = [each for seed in range(WORLDS) for each in premises(additive(rows, seed, number))]
            joint = sum(len(conjuncts(each)) > 1 for each in found)
            idle = sum(any(name.startswith("idle") for name in names_tested(each)) for each in found)
            counts = (f"{count / WORLDS:.1f}" for count in (len(found), joint, idle))
            yield "a number" if number else "two classes", f"{rows:,}", *counts


def with_noise(data):
    figures = []
    for name, frame in (tables(data / "tabular") | tables(data / "numeric")).items():
        noise = pl.Series("noise", np.random.default_rng(0).normal(size=len(frame)))
        before, after = premises(frame), premises(frame.clone().insert_column(0, noise))
        figures.append((len(before), len(after), 100 * len({*before} & {*after}) / len(before)))
        yield name, *map(round, figures[-1])
    yield "median", *map(round, np.median(figures, axis=0))


def main():
    data = arguments(__doc__).data
    warnings.simplefilter("ignore")
    headers = ["target", "rows", "rules", "joint", "on idle columns"]
    table(f"Columns that act alone, the mean of {WORLDS} tables", headers, false_rules())
    if data:
        table(
            "A column of noise", ["table", "rules", "rules with it", "% of premises kept"], with_noise(data)
        )


if __name__ == "__main__":
    main()
