"""Compares texts by a model's vectors, through a projection that draws texts of one solution together.

A general model does not know which differences of meaning matter to this base. The projection learns that
by neighbourhood components analysis (Goldberger and others, 2004), starting from no change at all.
"""

import numpy as np

from kbshell.cases.embedding import TextModel
from kbshell.data.growing import GrowingColumn
from kbshell.data.table import Bools, Floats, Ints, Rows
from kbshell.model import Value
from kbshell.progress import Monitor

# A small base takes few steps, and so stays close to the model as it came.
TEXTS_A_STEP, MOST_STEPS = 100, 60
PAIRS, RATE, SHARPNESS = 384, 0.002, 20


class Meanings:
    """Unit vectors for the distinct texts of a column, by their codes."""

    def __init__(self, column: GrowingColumn, model: TextModel, projection: Floats | None) -> None:
        self.column, self.model, self.projection = column, model, projection
        self._room: Floats = np.zeros((0, 0), np.float32)  # with spare rows for the cases to come
        self._count = 0

    @property
    def vectors(self) -> Floats:
        old, size = self._count, len(self.column.values)
        if size > old:
            new = self.of(self.column.values[old:])
            if size > len(self._room):
                self._room = np.resize(self._room, (size + size // 8, new.shape[1]))
            self._room[old:size], self._count = new, size
        return self._room[:size]

    def of(self, texts: list[Value]) -> Floats:
        vectors = self.model.vectors([*map(str, texts)])
        if self.projection is not None:
            vectors = vectors @ self.projection
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors


def distinct_cases(column: GrowingColumn, target: GrowingColumn, rows: Rows) -> tuple[Ints, Ints]:
    """The codes of the texts and solutions in some rows, with each pair of them once."""
    texts, solutions, count = column.cells[rows], target.cells[rows], len(target.values)
    return np.divmod(np.unique((texts * count + solutions)[texts >= 0]), count)


def learned_projection(
    column: GrowingColumn, target: GrowingColumn, rows: Rows, model: TextModel, monitor: Monitor
) -> Floats | None:
    """None if the solutions are numbers, or too few texts in these rows share theirs with another."""
    if target.numeric:
        return None
    texts, solutions = distinct_cases(column, target, rows)
    # A solution that occurs once may be another in different words, so it is not pushed away.
    shared = np.bincount(solutions)[solutions] > 1
    if shared.sum() < TEXTS_A_STEP:
        return None
    vectors = model.vectors([str(column.values[code]) for code in texts[shared]])
    return _descended(vectors, solutions[shared], monitor)


def _descended(vectors: Floats, solutions: Ints, monitor: Monitor) -> Floats:
    """Gradient descent with momentum, in steps whose length falls evenly to nothing."""
    random, steps = np.random.default_rng(0), min(len(vectors) // TEXTS_A_STEP, MOST_STEPS)
    projection = np.eye(vectors.shape[1], dtype=vectors.dtype)
    momentum = np.zeros_like(projection)
    for step in range(steps):
        if monitor.should_stop():
            break
        monitor.progress("Learning which meanings matter", step, steps)
        # Texts are drawn in pairs of one solution, which a plain sample of many solutions would lack.
        order = np.argsort(solutions + random.random(len(solutions)))
        firsts = random.permutation(len(order) - 1)[:PAIRS]
        batch = order[np.union1d(firsts, firsts + 1)]
        gradient = _gradient(vectors[batch], solutions[batch], projection)
        momentum += 0.2 * (gradient / (gradient.std() + 1e-4) - momentum)
        projection -= RATE * (1 - step / steps) * momentum
    return projection


def _gradient(vectors: Floats, solutions: Ints, projection: Floats) -> Floats:
    """How the error grows with each entry of the projection, as each text is solved by the others' vote."""
    projected = vectors @ projection
    lengths = np.linalg.norm(projected, axis=1, keepdims=True)
    projected /= lengths
    votes = np.exp(SHARPNESS * (projected @ projected.T - 1))
    np.fill_diagonal(votes, 0)
    pulls = class_pulls(votes / votes.sum(axis=1, keepdims=True), solutions[:, None] == solutions)
    slopes = -(pulls + pulls.T) @ projected
    slopes -= projected * (slopes * projected).sum(axis=1, keepdims=True)  # length does not count
    return vectors.T @ (slopes / lengths)  # type: ignore[no-any-return]


def class_pulls(votes: Floats, agree: Bools) -> Floats:
    """How a query's log loss grows with its distance to each case. A hopeless query counts for little."""
    right = (votes * agree).sum(axis=1, keepdims=True)
    return votes * (agree - right) / (right + 0.05)  # type: ignore[no-any-return]
