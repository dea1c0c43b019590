"""Where sorted numbers can be cut in two. A gap is named by the place of the number just below it."""

import numpy as np

from kbshell.data.table import Floats, Ints


def gaps_in(ordered: Floats) -> Ints:
    """Every gap between two different numbers. Any NaN must come last, and has no gap beside it."""
    return np.flatnonzero(ordered[1:] > ordered[:-1])


def equal_frequency_gaps(ordered: Floats, most: int) -> Ints:
    """At most so many gaps, with about equally many numbers between them. There must be no NaN."""
    gaps = gaps_in(ordered)
    if len(gaps) <= most:
        return gaps
    places = gaps.searchsorted(np.arange(1, most + 1) * len(ordered) // (most + 1))
    return gaps[sorted({*np.minimum(places, len(gaps) - 1).tolist()})]


def gap_sums(ordered: Floats, worth: Floats) -> tuple[Ints, Floats]:
    """Every gap, and the total worth of the numbers below it, by which the best threshold is chosen."""
    gaps = gaps_in(ordered)
    return gaps, worth.cumsum()[gaps]
