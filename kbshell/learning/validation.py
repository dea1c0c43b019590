"""Parts of the data to learn from and to score on, so that a score comes from unseen rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbshell.data.keys import Keys, mixed
from kbshell.data.table import Floats, Ints, Nominal, Table
from kbshell.engine import Network
from kbshell.learning.core.rows import RowIdentity
from kbshell.learning.learner import AnyExamples, Model
from kbshell.model import Theory, Value

SMALL = 500  # with fewer rows, a fifth of them would give too rough a score
LARGE = 50_000  # with as many, a tenth is enough
MOST_HELD_OUT = 20_000
STRATA = 10  # of a numeric target


class Split(NamedTuple):
    """Row numbers, each part in the order of the table."""

    train: Ints
    test: Ints

    def tests_gaps(self, table: Table) -> bool:
        """Whether a tested row has a missing cell, or a category that no row to learn from has."""
        categories = (column.codes for column in table if isinstance(column, Nominal))
        return any(column.missing[self.test].any() for column in table) or not all(
            np.isin(codes[self.test], codes[self.train]).all() for codes in categories
        )


def stratified_folds(labels: Ints, count: int = 5, seed: int = 0, units: Keys | None = None) -> list[Split]:
    """Splits that test every row once, with each class spread evenly. There are no more than units.

    Rows with the same key among the `units` stay together, and their order then makes no difference.
    """
    ranks = _ranks(labels, seed, units)
    return [_split(ranks % count == fold) for fold in range(min(count, ranks.max(initial=-1) + 1))]


def holdout(labels: Ints, share: float = 0.2, seed: int = 0, units: Keys | None = None) -> Split:
    """One split that tests about `share` of each class, and at least one unit."""
    ranks = _ranks(labels, seed, units)
    total = int(ranks.max()) + 1
    count, tested = max(1, round(share * total)), np.zeros(total, bool)
    tested[((np.arange(count) + 0.5) * total / count).astype(int)] = True
    return _split(tested[ranks])


def held_out_share(rows: int) -> float:
    return 0.2 if rows < LARGE else min(0.1, MOST_HELD_OUT / rows)


def usual_holdout(examples: AnyExamples, identity: RowIdentity) -> Split:
    """The rows that are held out by default. Their cells alone decide which."""
    return holdout(strata(examples), held_out_share(len(examples)), units=identity.units)


def latest(times: Floats, share: float = 0.2) -> Split:
    """Tests about the last `share` of the rows in time. Rows of one moment stay together."""
    start = np.sort(times)[int((1 - share) * len(times))]
    return _split(times >= start if start > times.min() else times > start)


def strata(examples: AnyExamples) -> Ints:
    """Each row's class, or the tenth of the numbers that its target lies in."""
    target = examples.target
    if isinstance(target, Nominal):
        return np.argsort(np.argsort([str(value) for value in target.values]))[target.codes]
    return np.searchsorted(np.quantile(target.numbers, np.arange(1, STRATA) / STRATA), target.numbers)


def balanced_sample(labels: Ints, size: int, seed: int = 0) -> Ints:
    """At most about `size` rows. Only the commonest classes are thinned, all to the same count."""
    if len(labels) <= size:
        return np.arange(len(labels))
    counts = np.bincount(labels)
    rising = np.sort(counts)
    each = ((size - (rising.cumsum() - rising)) / np.arange(len(counts), 0, -1)).max()
    random = np.random.default_rng((seed, 1))  # not the stream that may have made the data
    return np.flatnonzero(random.random(len(labels)) * counts[labels] < each)


def _ranks(labels: Ints, seed: int, units: Keys | None) -> Ints:
    """For each row, the place of its unit when those are shuffled and then sorted by class."""
    if units is None:
        places, classes = np.arange(len(labels)), labels
        shuffled = np.random.default_rng(seed).permutation(len(labels))
    else:
        distinct, places = np.unique(units, return_inverse=True)
        shuffled, classes = np.argsort(mixed(distinct, seed + 3)), np.zeros(len(distinct), labels.dtype)
        np.maximum.at(classes, places, labels)
    ranks = np.empty(len(shuffled), np.intp)
    ranks[shuffled[np.argsort(classes[shuffled], kind="stable")]] = np.arange(len(shuffled))
    return ranks[places]


def _split(tested: np.ndarray) -> Split:
    return Split(np.flatnonzero(~tested), np.flatnonzero(tested))


def beliefs_of(model: Model, table: Table, classes: Sequence[Value]) -> Floats:
    """For each row, the belief in each of `classes`: 0 in one that the model does not know."""
    if isinstance(model, Theory):
        scores = Network(model).score(table, model.goals[0])
        known, beliefs = scores.values, scores.beliefs
    else:
        known, beliefs = model.classes, model.beliefs(table)
    places = {value: place for place, value in enumerate(known)}
    padded = np.column_stack([beliefs, np.zeros(len(table))])
    return padded[:, [places.get(value, -1) for value in classes]]


def numbers_of(model: Model, table: Table, goals: Sequence[str] = ()) -> Floats:
    """A line for each of some numeric goals. By default those are the number and the ends of its interval."""
    assert isinstance(model, Theory)
    goals = goals or model.goals
    chunks = Network(model).map(lambda state: [state.scores(goal).beliefs.ravel() for goal in goals], table)
    return np.hstack(chunks)
