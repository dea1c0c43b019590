"""A key for each row, made from its cells, and whether rows with equal keys are alike by chance."""

import math
import zlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from kbshell.data.table import Nominal, Series, Table

Keys = NDArray[np.uint64]

CROWDED = 0.05  # of the possible rows; where a table holds so many, rows repeat by chance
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
