"""What rows are, whatever their order: a key for each, which of them are copies, and how much each counts."""

import math
import zlib
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kbshell.data.table import Floats, Ints, Nominal, Series, Table
from kbshell.learning.learner import AnyExamples

Keys = NDArray[np.uint64]

CROWDED = 0.05  # of the possible rows; where a table holds so many, rows repeat by chance
MOST_COUNTED = 2_000_000  # rows, into which a table of counts is spread
MOST_COMPARED = 20_000  # rows, from which the number of possible ones is estimated


def row_keys(columns: Iterable[Series], rows: int) -> Keys:
    """A hash of each row's cells, which the order of the columns and of their values does not change."""
    keys = np.zeros(rows, np.uint64)
    for column in columns:
        if isinstance(column, Nominal):
            cells = np.array([*map(_text_key, column.values), 0], np.uint64)[column.codes]
        else:
            cells = np.where(column.missing, np.nan, column.numbers + 0.0).view(np.uint64)
        keys += mixed(cells, _text_key(column.name))
    return keys


def _text_key(value: object) -> int:
    return zlib.crc32(str(value).encode(errors="replace")) + 1


def mixed(keys: Keys, salt: int) -> Keys:
    """Other keys for each salt, with their bits well stirred."""
    keys = keys + np.uint64(salt * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(factor)
    return keys ^ keys >> np.uint64(31)


def numbered(keys: Keys) -> Keys:
    """Keys that differ for equal rows too, by counting them off."""
    order = np.argsort(keys)
    ranked, places = keys[order], np.arange(len(keys))
    firsts = np.maximum.accumulate(np.where(np.r_[True, ranked[1:] != ranked[:-1]], places, 0))
    counted = np.empty_like(keys)
    counted[order] = mixed(ranked + (places - firsts).astype(np.uint64), 1)
    return counted


def repeats_by_chance(inputs: Table, keys: Keys) -> bool:
    """Whether the columns have so few values that different cases often look alike."""
    distinct, firsts = np.unique(keys, return_index=True)
    room = math.log(len(distinct) / CROWDED)
    for column in inputs:
        cells = (column.codes if isinstance(column, Nominal) else column.numbers)[firsts[:MOST_COMPARED]]
        counts = np.unique(cells, return_counts=True)[1]
        room += float(counts @ np.log(counts / len(cells))) / len(cells)
        if room < 0:
            return False
    return True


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
    weights, inputs = examples.weights, examples.inputs
    if weights is None or (weights % 1).any() or weights.sum() > MOST_COUNTED:
        return examples
    keys = row_keys(inputs, len(inputs))
    lines = len(np.unique(keys + row_keys([examples.target], len(inputs))))
    if lines < len(examples) or not repeats_by_chance(inputs, keys):
        return examples
    if not isinstance(examples.target, Nominal) and lines < 2 * len(np.unique(keys)):
        return examples  # one number for each combination is its rows' mean, which none of them need have
    return replace(examples.take(np.repeat(np.arange(len(examples)), weights.astype(int))), weights=None)


def weighted_draw(weights: Floats) -> Ints:
    """As many rows, in their order, but each as often as its weight says."""
    ends, count = weights.cumsum(), len(weights)
    return np.asarray(ends.searchsorted((np.arange(count) + 0.5) * ends[-1] / count))
