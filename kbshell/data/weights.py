"""A column that says how much each row counts."""

import numpy as np

from kbshell.data.keys import repeats_by_chance, row_keys
from kbshell.data.table import Floats, Numeric, Series, Table
from kbshell.errors import KbshellError

MOST_COUNTED = 2_000_000  # rows, into which a table of counts is spread


def weights_of(column: Series | None) -> Floats | None:
    if column is None:
        return None
    if not isinstance(column, Numeric) or column.is_date:
        raise KbshellError(f"The weights in `{column.name}` must be numbers.")
    if len(wrong := np.flatnonzero(~(column.numbers >= 0))):
        raise KbshellError(
            f"Data row {wrong[0] + 1}: the weight in `{column.name}` must be a number, 0 or more."
        )
    return column.numbers


def may_be_counts(weights: Floats) -> bool:
    return not (weights % 1).any() and bool(weights.sum() <= MOST_COUNTED)


def are_counts(weights: Floats, inputs: Table, target: Series | None) -> bool:
    """Whether a table has a line for each combination of a few values, with the number of its cases."""
    if not may_be_counts(weights):
        return False
    keys = row_keys(inputs, len(inputs))
    lines = len(np.unique(keys + row_keys([] if target is None else [target], len(inputs))))
    if lines < len(inputs) or not repeats_by_chance(inputs, keys):
        return False
    # One number for each combination is its rows' mean, which none of them need have.
    return not isinstance(target, Numeric) or lines >= 2 * len(np.unique(keys))
