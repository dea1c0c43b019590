"""What lets one formula serve both a case and the range of all that its open questions allow.

A ranged array has two columns for each case: first come all the low ends, then all the high ends. So a
ranged truth says first what is sure, then what is possible. A formula that rises with its operands needs
no change. Where it falls with one, it reads the `opposite` of that operand.
"""

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.engine.arrays import Signals, tie_of

LEAST_NEED = 1e-30  # a need that is halved at each of a thousand levels must not round to none


def ends(array: Signals, ranged: bool = True) -> tuple[Signals, Signals]:
    if not ranged:
        return array, array
    cases = array.shape[-1] // 2
    return array[..., :cases], array[..., cases:]


def joined(low: Signals, high: Signals) -> Signals:
    return np.concatenate([low, high], axis=-1)


def opposite(array: Signals, ranged: bool) -> Signals:
    if not ranged:
        return array
    return array[..., ::-1] if array.shape[-1] == 2 else joined(*ends(array)[::-1])


def untrue(truth: Bools, ranged: bool) -> Bools:
    return ~opposite(truth, ranged)


def is_zero(signals: Signals, ranged: bool) -> Bools:
    tie = tie_of(signals)
    return (signals >= -tie) & (opposite(signals, ranged) <= tie)


def varies(array: Signals) -> Bools:
    """For each case, whether its open questions could change something."""
    low, high = ends(array)
    return np.asarray(low != high)


def replaced(array: Signals, new: Signals | float, where: Bools, ranged: bool) -> Signals:
    """`np.where`. If the condition is only possible, the range covers both the old and the new."""
    if not ranged:
        return np.where(where, new, array)
    (low, high), (surely, possibly) = ends(array), ends(where)
    least, most = ends(new) if isinstance(new, np.ndarray) and new.shape[-1] > 1 else (new, new)
    return joined(
        np.where(surely, least, np.where(possibly, np.minimum(low, least), low)),
        np.where(surely, most, np.where(possibly, np.maximum(high, most), high)),
    )


def floored(need: Floats) -> Floats:
    """Keeps a need that is not 0 from rounding to 0."""
    return np.where(need > 0, np.maximum(need, LEAST_NEED), 0)
