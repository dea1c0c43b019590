"""Parts of the data to learn from and to score on, so that a score comes from unseen rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats, Ints, Table
from kbshell.engine import Network
from kbshell.learning.learner import Model
from kbshell.model import Theory, Value


class Split(NamedTuple):
    """Row numbers, each part in the order of the table."""

    train: Ints
    test: Ints


def stratified_folds(labels: Ints, count: int = 5, seed: int = 0) -> list[Split]:
    """Splits that test every row once, with each class spread evenly. There are no more than rows."""
    order = _shuffled_by_class(labels, seed)
    return [_split(len(labels), order[fold::count]) for fold in range(min(count, len(labels)))]


def holdout(labels: Ints, share: float = 0.2, seed: int = 0) -> Split:
    """One split that tests about `share` of each class, and at least one row."""
    count = max(1, round(share * len(labels)))
    places = (np.arange(count) + 0.5) * len(labels) / count
    return _split(len(labels), _shuffled_by_class(labels, seed)[places.astype(int)])


def balanced_sample(labels: Ints, size: int, seed: int = 0) -> Ints:
    """At most about `size` rows. Only the commonest classes are thinned, all to the same count."""
    if len(labels) <= size:
        return np.arange(len(labels))
    counts = np.bincount(labels)
    rising = np.sort(counts)
    each = ((size - (rising.cumsum() - rising)) / np.arange(len(counts), 0, -1)).max()
    random = np.random.default_rng((seed, 1))  # not the stream that may have made the data
    return np.flatnonzero(random.random(len(labels)) * counts[labels] < each)


def _shuffled_by_class(labels: Ints, seed: int) -> Ints:
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    return shuffled[np.argsort(labels[shuffled], kind="stable")]


def _split(rows: int, test: Ints) -> Split:
    tested = np.zeros(rows, bool)
    tested[test] = True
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
