"""What rows are, whatever their order: a key for each, which of them are copies, and how much each counts."""

from dataclasses import replace

import numpy as np

from kbshell.data.keys import Keys, mixed, repeats_by_chance, row_keys
from kbshell.data.table import Floats, Ints
from kbshell.data.weights import are_counts
from kbshell.learning.learner import AnyExamples


def numbered(keys: Keys) -> Keys:
    """Keys that differ for equal rows too, by counting them off."""
    order = np.argsort(keys)
    ranked, places = keys[order], np.arange(len(keys))
    firsts = np.maximum.accumulate(np.where(np.r_[True, ranked[1:] != ranked[:-1]], places, 0))
    counted = np.empty_like(keys)
    counted[order] = mixed(ranked + (places - firsts).astype(np.uint64), 1)
    return counted


class RowIdentity:
    """Keys for the rows of some examples. Copies of one case share a `unit`, which no split divides."""

    def __init__(self, examples: AnyExamples) -> None:
        inputs = row_keys(examples.inputs, len(examples))
        whole = inputs + row_keys([examples.target], len(examples))
        if examples.weights is not None:
            whole += mixed(examples.weights.astype(float).view(np.uint64), 2)
        self.keys = numbered(whole)
        copies = np.unique(inputs, return_counts=True)[1]
        copied = len(copies) < len(examples) and not repeats_by_chance(examples.inputs, inputs)
        self.units: Keys = examples.groups if examples.groups is not None else inputs if copied else self.keys
        self.copies = float(np.median(copies)) if copied else 1.0  # of the usual row

    def ordered(self, rows: Ints) -> Ints:
        """The rows in an order that depends on their cells alone, and is as good as random."""
        return rows[np.argsort(self.keys[rows])]


def evidence_weights(examples: AnyExamples, copies: float) -> Floats:
    """Row weights that add up to the number of independent cases (Kish, 1965), in which evidence counts."""
    weights = examples.row_weights
    return weights * float(weights.sum() / (weights @ weights) / copies)


def counted_out(examples: AnyExamples) -> AnyExamples:
    """A table of counts, with a line for each combination of a few values, as the rows that it stands for."""
    weights = examples.weights
    if weights is None or not are_counts(weights, examples.inputs, examples.target):
        return examples
    return replace(examples.take(np.repeat(np.arange(len(examples)), weights.astype(int))), weights=None)


def weighted_draw(weights: Floats) -> Ints:
    """As many rows, in their order, but each as often as its weight says."""
    ends, count = weights.cumsum(), len(weights)
    return np.asarray(ends.searchsorted((np.arange(count) + 0.5) * ends[-1] / count))
