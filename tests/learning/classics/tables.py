"""Small made-up tables for the learners' tests."""

from datetime import date, timedelta

import numpy as np

from kbshell.data.table import Nominal, Table
from kbshell.learning.incremental import header
from kbshell.learning.learner import Examples
from kbshell.learning.registry import make_learner
from kbshell.learning.validation import beliefs_of
from kbshell.progress import Monitor


class Listener(Monitor):
    tracing = True

    def __init__(self):
        super().__init__()
        self.steps = []

    def trace(self, step):
        self.steps.append(step)


def examples_of(rows, target="class"):
    table = Table.of({name: [row.get(name) for row in rows] for name in rows[0]})
    labels = table[target]
    return Examples(table.without(target), labels if isinstance(labels, Nominal) else labels.as_nominal())


def fit(method, examples, monitor=None, **settings):
    return make_learner(method, **settings).fit(examples, monitor or Monitor())


def beliefs(model, examples):
    return beliefs_of(model, examples.inputs, examples.target.values)


def accuracy(model, examples):
    return np.mean(beliefs(model, examples).argmax(axis=1) == examples.target.codes)


def teach(online, rows, target="class"):
    for row in rows:
        online.learn_one(case_of(row, target), row[target], Monitor())
    return online


def taught(method, rows, **settings):
    return teach(make_learner(method, **settings).start(header("class")), rows)


def case_of(row, target="class"):
    return {name: value for name, value in row.items() if name != target}


def clients(count, seed=0, noise=0.0):
    """Every kind of column, gaps, and names that need quotes. Owners and the well paid get `<=fine`."""
    random, rows = np.random.default_rng(seed), []
    for _ in range(count):
        home, income = str(random.choice(["own", "it's rented", "not"])), int(random.integers(100))
        good = (home == "own" or income > 70) != (random.random() < noise)
        rows.append(
            {
                "Home type": home,
                "příjem": income,
                "if": None if random.random() < 0.2 else str(random.choice(["red", "02"])),
                "since": None
                if random.random() < 0.2
                else date(2020, 1, 1) + timedelta(int(random.integers(9))),
                "class": "<=fine" if good else "bad",
            }
        )
    return rows


def weather():
    """The fourteen Saturday mornings of Quinlan (1986)."""
    days = """
        sunny hot high no N, sunny hot high yes N, overcast hot high no P, rain mild high no P,
        rain cool normal no P, rain cool normal yes N, overcast cool normal yes P, sunny mild high no N,
        sunny cool normal no P, rain mild normal no P, sunny mild normal yes P, overcast mild high yes P,
        overcast hot normal no P, rain mild high yes N"""
    names = "outlook", "temperature", "humidity", "windy", "class"
    return [dict(zip(names, day.split())) for day in days.split(",")]


def categorical(count, seed, noise=0.1, columns=4):
    """Three classes that depend on the first three of some three-valued columns."""
    random, rows = np.random.default_rng(seed), []
    for cells in random.integers(3, size=(count, columns)):
        label = random.integers(3) if random.random() < noise else cells[1] if cells[0] else cells[2]
        rows.append({f"a{at}": "xyz"[cell] for at, cell in enumerate(cells)} | {"class": "ABC"[label]})
    return rows


def disc(count, seed, noise=0.0):
    """Points inside and outside a circle."""
    random = np.random.default_rng(seed)
    return [
        {"x": x, "y": y, "class": "in" if (x * x + y * y < 0.6) != (random.random() < noise) else "out"}
        for x, y in random.uniform(-1, 1, (count, 2)).tolist()
    ]
