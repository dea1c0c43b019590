"""The class counts behind every test that could be made on some examples."""

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.parts.encoding import Sample, Schema
from kbshell.learning.parts.rulebase import round_between


class Tally:
    """A line for each distinct cell of each attribute, in ascending order, and the missing cell last."""

    def __init__(self, sample: Sample, schema: Schema) -> None:
        classes = len(schema.classes)
        columns = np.where(np.isnan(sample.cells.T), np.inf, sample.cells.T)
        order = columns.argsort(axis=1)
        cells = np.take_along_axis(columns, order, axis=1)
        opens = np.ones(cells.shape, bool)
        opens[:, 1:] = cells[:, 1:] != cells[:, :-1]
        places = (opens.cumsum() - 1) * classes + sample.labels[order].ravel()

        self.attributes = opens.nonzero()[0]
        self.cells = cells[opens]
        self.missing = np.isinf(self.cells)
        self.numeric = schema.numeric[self.attributes]
        self.total = sample.class_counts(classes)
        counts = np.bincount(places, sample.weights[order].ravel(), len(self.cells) * classes)
        self.counts: Floats = counts.reshape(-1, classes).astype(float)

        self.unknown = np.zeros((len(columns), classes))  # by attribute
        self.unknown[self.attributes[self.missing]] = self.counts[self.missing]
        # The lines after which a threshold can lie, and the counts on either side of each.
        followed = (np.diff(self.attributes) == 0) & ~self.missing[1:]
        self.cuts = np.flatnonzero(self.numeric[:-1] & followed)
        owners = self.attributes[self.cuts]
        self.below = np.maximum(self.counts.cumsum(axis=0)[self.cuts] - np.outer(owners, self.total), 0)
        self.above = np.maximum(self.total - self.unknown[owners] - self.below, 0)

    def threshold(self, line: int, schema: Schema) -> float:
        """A round number that parts a line's cell from the next."""
        low, high = map(float, self.cells[line : line + 2])
        return threshold_between(low, high, schema.attributes[self.attributes[line]].is_date)


def threshold_between(low: float, high: float, is_date: bool) -> float:
    """A t with low <= t < high that a rule can spell: a round number, or a whole day."""
    return (low + high) // 2 if is_date else round_between(low, high)
