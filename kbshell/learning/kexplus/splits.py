"""Finds the best tests to add to premises, from histograms of the residuals in the rows that they cover.

A set of rows with residuals that sum to G and curvatures that sum to H gains about G² / 2H nats from a
weight of its own. That is half of KEX's χ².
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kbshell.data.table import Bools, Floats, Ints
from kbshell.learning.kexplus.covers import Words, kernel, trailing_zeros

Moments: TypeAlias = NDArray[np.complex128]  # G + iH, so that one addition does for both
Best: TypeAlias = tuple[float, Any, float, Any]  # the gain and mask of the best test for, then against

NO_GAIN = -1e30


@kernel
def fill_histograms(
    codes: NDArray[np.uint8],
    starts: Ints,
    moments: Moments,
    parents: Words,
    classes: Ints,
    undone: Words,
    undone_weights: Floats,
    histograms: Moments,
) -> None:
    """For each parent premise, sum the moments by bin. A column's bins begin at its place in `starts`.

    The sums are as they would be if the parent's `undone` rule were not in the base; the last place gets
    that rule's own.
    """
    for parent in range(len(parents)):
        histogram, own = histograms[parent], moments[classes[parent]]
        for place in range(parents.shape[1]):
            word = parents[parent, place]
            while word:
                bit = trailing_zeros(word)
                word &= word - np.uint64(1)
                row = np.uint64(64 * place) + bit
                moment = own[row]
                if undone[parent, place] >> bit & np.uint64(1):
                    moment += moment.imag * undone_weights[parent]
                    histogram[-1] += moment
                for column in range(codes.shape[1]):
                    histogram[np.uint64(starts[column] + codes[row, column])] += moment


@kernel
def gain_of(moment: complex, whole: complex, ridge: float) -> float:
    """What some rows gain from a weight, if the weight of a `whole` that contains them adjusts to it.

    It has the sign of that weight.
    """
    share = moment.imag / (whole.imag + 1e-9)
    slope = moment.real - share * whole.real
    return slope * abs(slope) / (2 * (moment.imag * max(0.0, 1 - share) + ridge))


@kernel
def best_tests(
    starts: Ints,
    ordered: Bools,
    prices: Floats,
    ridge: float,
    order: Ints,
    histograms: Moments,
    trends: Ints,
    wholes: Moments,
    gains: Floats,
    masks: Ints,
) -> None:
    """For each parent and column, the best test for the class and the best against it, less their prices.

    A column whose trend is not 0 may only move the belief that way as its numbers rise.
    `order` is room to work in.
    """
    for parent in range(len(histograms)):
        for column in range(len(ordered)):
            bins = histograms[parent, starts[column] : starts[column + 1]]
            present = _arrange(bins, ordered[column], ridge, order)
            trend, whole = trends[parent, column], wholes[parent]
            best = _scan(bins, order[:present], ordered[column], prices[column], trend, whole, ridge)
            gains[parent, 2 * column], masks[parent, 2 * column] = best[0], best[1]
            gains[parent, 2 * column + 1], masks[parent, 2 * column + 1] = best[2], best[3]


@kernel
def _arrange(bins: Moments, ordered: bool, ridge: float, order: Ints) -> int:
    """List the bins that hold known cells, and count them. Categories go by the weight that they want.

    In that order, the best set of categories is a run from one end (Fisher, 1958).
    """
    present = 0
    for code in range(1, len(bins)):
        if bins[code].imag > 0:
            place, wanted = present, bins[code].real / (bins[code].imag + ridge)
            while place and not ordered:
                last = bins[order[place - 1]]
                if last.real <= wanted * (last.imag + ridge):
                    break
                order[place] = order[place - 1]
                place -= 1
            order[place] = code
            present += 1
    return present


@kernel
def _better(best: Best, gain: float, price: float, mask: Any, sign: Any) -> Best:
    if gain > 0 and sign >= 0 and gain - price > best[0]:
        return gain - price, mask, best[2], best[3]
    if gain < 0 and sign <= 0 and -gain - price > best[2]:
        return best[0], best[1], -gain - price, mask
    return best


@kernel
def _scan(
    bins: Moments, order: Ints, ordered: bool, prices: Floats, trend: int, whole: complex, ridge: float
) -> Best:
    """Try `is unknown`, both sides of every split of the bins in their order, and the best interval."""
    known, known_mask, present_mask = 0j, (1 << len(bins)) - 2, 0
    for code in order:
        known += bins[code]
        present_mask += 1 << code
    best, free = (NO_GAIN, np.int64(0), NO_GAIN, np.int64(0)), np.int64(0)  # literals would compile apart
    if len(order) and bins[0].imag > 0:
        best = _better(best, gain_of(bins[0], whole, ridge), prices[0], np.int64(1), free)
        best = _better(best, gain_of(known, whole, ridge), prices[0], known_mask, free)
    run = lowest = highest = 0j
    run_mask = lowest_mask = highest_mask = 0
    for place in range(len(order) - 1):
        run += bins[order[place]]
        run_mask += 1 << order[place]
        named, mask = min(place + 1, len(order) - place - 1), run_mask
        if ordered:  # the threshold goes to the middle of any empty bins
            named, mask = 1, (1 << (order[place] + order[place + 1] + 1) // 2) - 2
        elif named <= place:  # absent values go with the side that is not spelt out
            mask += known_mask - present_mask
        best = _better(best, gain_of(run, whole, ridge), prices[named], mask, -trend)
        best = _better(best, gain_of(known - run, whole, ridge), prices[named], known_mask - mask, trend)
        if run.real < lowest.real:
            lowest, lowest_mask = run, mask
        if run.real > highest.real:
            highest, highest_mask = run, mask
    if ordered and not trend and lowest_mask and highest_mask:
        between = highest - lowest if highest_mask > lowest_mask else lowest - highest
        best = _better(best, gain_of(between, whole, ridge), prices[2], lowest_mask ^ highest_mask, free)
    return best
