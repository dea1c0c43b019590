"""Finds the best tests to add to premises, from histograms of the residuals in the rows that they cover.

Rows whose residuals sum to G and whose curvatures sum to H gain about G² / 2H nats from a weight of their
own, which is half of KEX's χ². A test gains the sum of that over the outputs for which it pays.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kbshell.data.table import Bools, Floats, Ints
from kbshell.learning.core.coding import Degrees
from kbshell.learning.core.kernels import kernel, subkernel

NO_GAIN = -1e30
FAINT = 1e-3  # an output with less curvature in a premise's rows has nothing to gain there
G, H = 0, 1


class Charges(NamedTuple):
    """What a weight is judged by."""

    ridge: float
    per_output: float
    per_knot: float


@kernel
def fill_histograms(
    codes: NDArray[np.uint32],
    rows: Ints,
    outputs: Ints,
    moments: Floats,
    covered: Ints,
    cover: Degrees,
    undone: Degrees,
    undone_weights: Floats,
    histogram: Floats,
) -> None:
    """Sum the moments of some (row, output) pairs by bin, as far as a premise covers them.

    The sums are as they would be without an `undone` rule, whose own sums go to the last place. `covered` is
    space to work in.
    """
    count = 0
    for place in range(len(rows)):  # listed first without a branch, which the processor could not predict
        covered[np.uint64(count)] = place
        count += cover[np.uint64(rows[place])] > 0
    for place in range(count):
        entry = np.uint64(covered[place])
        row, output = np.uint64(rows[entry]), np.uint64(outputs[entry])
        own, degree, curvature = histogram[output], cover[row], moments[entry, H]
        residual = moments[entry, G] + curvature * undone[row] * undone_weights[output]
        own[-1] += complex(residual * undone[row], curvature * undone[row] ** 2)
        moment = complex(residual * degree, curvature * degree * degree)
        for code in codes[row]:
            own[code] += moment


@subkernel
def gain_of(residual: float, mass: float, square: float, whole: complex, ridge: float) -> float:
    """What a feature gains from a weight, if that of a `whole` that contains its rows adjusts to it.

    The first arguments are the sums of residual × degree, curvature × degree and curvature × degree².
    """
    share = mass / (whole.imag + 1e-9)
    slope = residual - share * whole.real
    return slope * slope / (2 * (max(0.0, square - mass * share) + ridge))


@kernel
def best_tests(
    histograms: Floats,
    wholes: Floats,
    starts: Ints,
    ordered: Bools,
    special: Bools,
    places: Floats,
    knots: Floats,
    knot_counts: Ints,
    penalties: Floats,
    charges: Charges,
    graded: Bools,
    room: Floats,
    order: Ints,
    gains: Floats,
    found: Ints,
) -> None:
    """For each parent and column, the best crisp and graded tests, with their gains less their penalties.

    A crisp test is `found` as a mask of bins, and a graded one as 2 × (64 × first knot + last), plus 1 if it
    falls. `penalties` are by column and by the thresholds or values that a test names. `places` holds where
    each bin lies between its column's outer knots. `room` and `order` are space to work in.
    """
    for parent in range(len(histograms)):
        whole, gain, best = wholes[parent], gains[parent], found[parent]
        for column in range(len(ordered)):
            own = slice(starts[column], starts[column + 1])
            bins = histograms[parent][:, own]
            present = order[: _arrange(bins, whole, ordered[column], charges.ridge, order)]
            best_range = _split_gains(bins, whole, present, ordered[column], special[own], charges, room)
            gain[column, 0], best[column, 0] = _best_split(
                bins.shape[1], present, ordered[column], penalties[column], room, best_range
            )
            gain[column, 1] = NO_GAIN
            if graded[parent] and knot_counts[column] and len(present) > 2:
                gain[column, 1], best[column, 1] = _best_slope(
                    bins, whole, places[own], knots[column, : knot_counts[column]], charges, room
                )
                gain[column, 1] -= penalties[column, 0]


@subkernel
def _arrange(bins: Floats, wholes: Floats, ordered: bool, ridge: float, order: Ints) -> int:
    """List the bins that hold known cells, and count them.

    Categories go by the weight that they want for the output that they tell most about. In that order, the
    best set of them is a run from one end (Fisher, 1958).
    """
    leading, most = 0, 0.0
    for output in range(len(bins) if len(bins) > 1 and not ordered else 0):
        total = 0.0
        for code in range(1, bins.shape[1]):
            cell = bins[output, code]
            total += gain_of(cell.real, cell.imag, cell.imag, wholes[output], ridge)
        if total > most:
            leading, most = output, total
    count, own = 0, bins[leading]
    for code in range(1, bins.shape[1]):
        mass = 0.0
        for output in range(len(bins)):
            mass += bins[output, code].imag
        if mass > 0:
            place, wanted = count, own[code].real / (own[code].imag + ridge)
            while place and not ordered:
                last = own[order[place - 1]]
                if last.real <= wanted * (last.imag + ridge):
                    break
                order[place] = order[place - 1]
                place -= 1
            order[place] = code
            count += 1
    return count


@subkernel
def _net_gain(rows: complex, whole: complex, charges: Charges) -> float:
    return max(0.0, gain_of(rows.real, rows.imag, rows.imag, whole, charges.ridge) - charges.per_output)


@subkernel
def _split_gains(
    bins: Floats,
    wholes: Floats,
    order: Ints,
    ordered: bool,
    special: Bools,
    charges: Charges,
    room: Floats,
) -> tuple[float, int, int]:
    """Fill `room` with the gains of both sides of each split, of lone bins, and last of the missing cells.

    Returns the gain of the best range, and the places in the order after which it starts and ends.
    """
    count, below, above, alone = len(order), room[0], room[1], room[2]
    for place in range(count + 1):
        below[place] = above[place] = alone[place] = 0.0
    between, first, last = 0.0, 0, 0
    for output in range(len(bins)):
        own, whole, known = bins[output], wholes[output], 0j
        for code in order:
            known += own[code]
        alone[count] += _net_gain(own[0], whole, charges)
        run, lowest, highest, low, high = 0j, 0j, 0j, -1, -1
        for place in range(count if known.imag > FAINT else 0):
            cell = own[order[place]]
            run += cell
            below[place] += _net_gain(run, whole, charges)
            above[place] += _net_gain(known - run, whole, charges)
            if not ordered or special[order[place]]:
                alone[place] += _net_gain(cell, whole, charges)
            if run.real < lowest.real:
                lowest, low = run, place
            if run.real > highest.real:
                highest, high = run, place
        if ordered and min(low, high) >= 0 and max(low, high) < count - 1:
            gain = _net_gain(highest - lowest if high > low else lowest - highest, whole, charges)
            if gain > between:
                between, first, last = gain, min(low, high), max(low, high)
    return between, first, last


@subkernel
def _best_split(
    size: int, order: Ints, ordered: bool, penalties: Floats, room: Floats, best_range: tuple[float, int, int]
) -> tuple[float, int]:
    """The best test among those that `_split_gains` has scored, with its mask of the `size` bins."""
    count, below, above, alone = len(order), room[0], room[1], room[2]
    between, first, last = best_range
    best, found = NO_GAIN, 0
    if count and alone[count] > 0:
        best, found = alone[count] - penalties[0], 1
    known_mask, present, run_mask = (1 << size) - 2, 0, 0
    for code in order:
        present += 1 << code
    for place in range(count if count > 1 else 0):
        gain = alone[place] - penalties[0 if ordered else 1]
        if alone[place] > 0 and gain > best:
            best, found = gain, 1 << order[place]
        if place < count - 1:
            run_mask += 1 << order[place]
            named, mask = min(place + 1, count - place - 1), run_mask
            if ordered:
                named, mask = 1, _up_to(order, place)
            elif named <= place:  # absent values go with the side that is not spelt out
                mask += known_mask - present
            gain = max(below[place], above[place]) - penalties[named]
            if gain > best:
                best, found = gain, mask if below[place] > above[place] else known_mask - mask
    if between > 0 and between - penalties[2] > best:
        best, found = between - penalties[2], _up_to(order, last) - _up_to(order, first)
    return best, found


@subkernel
def _up_to(order: Ints, place: int) -> int:
    """The mask of the bins up to one in the order, and of half the empty ones that follow it."""
    return int((1 << (order[place] + order[place + 1] + 1) // 2) - 2)


@subkernel
def _best_slope(
    bins: Floats,
    wholes: Floats,
    places: Floats,
    knots: Floats,
    charges: Charges,
    room: Floats,
) -> tuple[float, int]:
    """Try each pair of knots. A slope is the difference of two hinges, max(0, x - knot)."""
    count, totals, residuals, masses, squares = len(knots), room[0], room[1], room[2], room[3]
    ridge, charge = charges.ridge / 2, charges.per_output
    for pair in range(count * count * 2):
        totals[pair] = 0.0
    for output in range(len(bins)):
        own, whole, code = bins[output], wholes[output], bins.shape[1] - 1
        known, first_moment, second_moment = 0j, 0j, 0.0
        for knot in range(count - 1, -1, -1):
            at = knots[knot]
            while code and places[code] >= at:
                known += own[code]
                first_moment += own[code] * places[code]
                second_moment += own[code].imag * places[code] ** 2
                code -= 1
            residuals[knot] = first_moment.real - at * known.real
            masses[knot] = first_moment.imag - at * known.imag
            squares[knot] = second_moment - 2 * at * first_moment.imag + at * at * known.imag
        if known.imag < FAINT:
            continue
        for first in range(count - 1):
            for last in range(first + 1, count):
                scale, pair = 1 / (knots[last] - knots[first]), 2 * (first * count + last)
                residual = (residuals[first] - residuals[last]) * scale
                mass = (masses[first] - masses[last]) * scale
                square = ((squares[first] - squares[last]) * scale - 2 * masses[last]) * scale
                totals[pair] += max(0.0, gain_of(residual, mass, square, whole, ridge) - charge)
                residual, square, mass = (
                    known.real - residual,
                    known.imag - 2 * mass + square,
                    known.imag - mass,
                )
                totals[pair + 1] += max(0.0, gain_of(residual, mass, square, whole, ridge) - charge)
    best, found = NO_GAIN, 0
    for first in range(count - 1):
        for last in range(first + 1, count):
            for falls in range(2):
                gain = totals[2 * (first * count + last) + falls]
                gain -= charges.per_knot * ((first > 0) + (last < count - 1))
                if gain > best:
                    best, found = gain, 2 * (64 * first + last) + falls
    return best, found
