"""An interval around a learned number, which holds nine in ten new rows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.learning.core import knobs
from kbshell.learning.kexplus.widening import Shifts, missing_part
from kbshell.learning.kexplus.writing import meaningful_places
from kbshell.learning.learner import Measurements
from kbshell.learning.validation import numbers_of
from kbshell.model import Comment, Compound, Domain, Goal, Kind, Let, Statement, Term, Theory, as_value
from kbshell.model.estimates import interval_ends

COVERAGE = 0.9
TAIL = (1 - COVERAGE) / 2
GROWING = 0.15  # the share of the mean error by which errors must grow over the predictions, to be modelled
MOST_ROWS = 2000  # in which cells are hidden
ENOUGH_COMPLETE = 500  # rows, or else half of all; with fewer, those that have gaps count as complete too
MISSING_PART = "# How much the missing answers matter: 0 with every answer, and about 1 with none."


class _End(NamedTuple):
    """factor × the number + shift + reach × the missing part."""

    factor: float
    shift: float
    reach: float = 0

    def at(self, numbers: Floats) -> Floats:
        return self.factor * numbers + self.shift

    def formula(self, name: str, missing: str | None) -> Term:
        scaled: Term = name if self.factor == 1 else Compound("*", (as_value(self.factor), name))
        line: Term = Compound("-" if self.shift < 0 else "+", (scaled, as_value(abs(self.shift))))
        line = line if self.factor else as_value(self.shift)
        if not missing:
            return line
        further = Compound("*", (as_value(abs(self.reach)), missing))
        return Compound("-" if self.reach < 0 else "+", (line, further))


def with_interval(
    theory: Theory, examples: Measurements, predicted: Floats, length: float, gaps: bool
) -> Theory:
    """With the goals `NAME_low` and `NAME_high`. The examples are in an order that is as good as random.

    Rules of description `length` were chosen to fit these rows, so new rows will have greater errors. The
    interval widens for missing answers if there may be `gaps`.
    """
    *missing, low, high = _formulas(theory, examples, predicted, length, _names(examples), gaps)
    statements: list[Statement] = [Comment(MISSING_PART), *missing] if missing else []
    for end, where in ((low, "below"), (high, "above")):
        statements += [Goal(end.name, Domain(Kind.NUMBER), f"One case in twenty lies {where} this"), end]
    return theory.extended(statements)


def with_renewed_interval(theory: Theory, examples: Measurements, length: float) -> Theory:
    """With new formulas for the interval, if it has one. It stays as long as it holds, to within chance."""
    lets, ends = {each.name: each for each in theory.all(Let)}, interval_ends(theory, examples.target.name)
    if not ends or not all(name in lets for name in ends.values()):
        return theory
    names = [_names(examples)[0], *ends.values()]
    if _holds(theory, examples, names[1:]):
        return theory
    predicted = numbers_of(theory, examples.inputs, [examples.target.name])[0]
    *missing, low, high = _formulas(theory, examples, predicted, length, names, gaps=True)
    changes: dict[int, list[Statement]] = {
        lets[each.name].id: [replace(lets[each.name], expression=each.expression)]
        for each in (*missing, low, high)
        if each.name in lets
    }
    if missing and names[0] not in lets:
        changes[lets[high.name].id] += [Comment(MISSING_PART), *missing]
    return theory.replaced(changes)


def _holds(theory: Theory, examples: Measurements, ends: list[str]) -> bool:
    """Whether each end leaves out one row in twenty, and both no more than one in ten without an input."""
    inputs = _inputs(theory, examples)
    examples = examples.take(_complete_rows(examples, inputs))

    def beyond(rows: Measurements, hidden: Sequence[str]) -> Floats:
        low, high = numbers_of(theory, rows.inputs.without(*hidden), ends)
        return np.array([(rows.target.numbers < low).mean(), (rows.target.numbers > high).mean()])

    if (np.abs(beyond(examples, ()) - TAIL) > 2 * math.sqrt(TAIL * (1 - TAIL) / len(examples))).any():
        return False
    some = examples.take(slice(MOST_ROWS // 2))
    most = 2 * TAIL + 2 * math.sqrt(2 * TAIL * COVERAGE / len(some))
    return all(beyond(some, hidden).sum() <= most for hidden in (inputs, *zip(inputs)))


def _formulas(
    theory: Theory, examples: Measurements, predicted: Floats, length: float, names: list[str], gaps: bool
) -> list[Let]:
    """For the missing part, if any input matters, and then for the two ends."""
    goal, every = examples.target.name, examples.target.numbers
    rows = _complete_rows(examples, _inputs(theory, examples))
    predicted = predicted[rows]
    errors = (every[rows] - predicted) * math.exp(min(0.7, knobs.OPTIMISM * length / len(examples)))
    (low, high), places = _ends(predicted, errors)
    low, high = (_or_bound(end, predicted, every[rows], side) for end, side in ((low, -1), (high, 1)))
    part = None
    if gaps and (shifts := Shifts.of(theory, goal, examples.inputs.take(rows[:MOST_ROWS]))):
        predicted, truths = (
            predicted[:MOST_ROWS],
            np.clip(predicted + errors, every.min(), every.max())[:MOST_ROWS],
        )
        blank = (predicted + shifts.blank).mean()
        below, above = (_quantiles(every) - [low.at(blank), high.at(blank)]).tolist()
        low = low._replace(reach=round(min(below, -(10.0**-places)), places))
        high = high._replace(reach=round(max(above, 10.0**-places), places))
        singles, scattered = (
            np.maximum(*((truths - end.at(predicted + shift)) / end.reach for end in (low, high)))
            for shift in (shifts.singles, shifts.scattered)
        )
        part = missing_part(shifts, singles, scattered, COVERAGE)
    missing = None if part is None else names[0]
    least, most = low.formula(goal, missing), high.formula(goal, missing)
    has_floor = every.min() >= 0 and low.at(predicted).min() + low.reach < 0  # no case was ever negative
    if has_floor:
        least = Compound("max", (0, least)) if low.factor or low.shift else 0
    if has_floor or low.factor != high.factor:  # the ends would cross for an unusual case
        most = Compound("max", (names[1], most))
    ends = [Let(names[1], least), Let(names[2], most)]
    return ends if part is None else [Let(names[0], part), *ends]


def _inputs(theory: Theory, examples: Measurements) -> list[str]:
    needed = theory.needed_inputs([examples.target.name])
    return sorted(each.name for each in needed if each.name in examples.inputs)


def _complete_rows(examples: Measurements, inputs: list[str]) -> Ints:
    gaps = np.any(
        [np.zeros(len(examples), bool), *(examples.inputs[name].missing for name in inputs)], axis=0
    )
    return (
        np.flatnonzero(~gaps)
        if (~gaps).sum() >= min(ENOUGH_COMPLETE, len(gaps) / 2)
        else np.arange(len(examples))
    )


def _names(examples: Measurements) -> list[str]:
    """Of the missing part and the two ends. None is that of a column."""
    names = [f"{examples.target.name}_{suffix}" for suffix in ("missing", "low", "high")]
    while any(name in examples.inputs for name in names):
        names = [name + "_" * (name in examples.inputs) for name in names]
    return names


def _quantiles(values: Floats) -> Floats:
    """Between which a further value falls nine times in ten."""
    tail = max(0, TAIL - 1 / (len(values) + 1))
    return np.asarray(np.quantile(values, [tail, 1 - tail]))


def _ends(predicted: Floats, errors: Floats) -> tuple[list[_End], int]:
    """In round numbers, with their decimal places. Where errors grow with the number, the interval does."""
    base, growth = _error_size(predicted, np.abs(errors))
    usual, ends = float(predicted.mean()), []
    places = meaningful_places(base + growth * usual)
    for times in _quantiles(errors / (base + growth * predicted)).tolist():
        factor = round(1 + times * growth, 2)
        ends.append(_End(factor, round(times * base + (1 + times * growth - factor) * usual, places)))
    return ends, places


def _or_bound(end: _End, predicted: Floats, truths: Floats, side: int) -> _End:
    """Where many rows have the least or greatest number, such as no claim, that may be the better end."""
    bound = side * float(np.max(side * truths))
    if np.mean(truths == bound) < 2 * TAIL:
        return end

    def pinball_loss(each: _End) -> float:
        beyond = side * (truths - each.at(predicted))
        return float(beyond @ ((beyond > 0) - TAIL))

    return min(_End(0, bound), end, key=pinball_loss)


def _error_size(predicted: np.ndarray, sizes: np.ndarray) -> tuple[float, float]:
    """A straight line through the sizes of the errors, which stays well above 0, as intercept and slope."""
    sizes = np.minimum(sizes, np.quantile(sizes, 0.99))
    mean, offsets = float(sizes.mean()) or 1.0, predicted - predicted.mean()
    if not np.ptp(predicted):
        return mean, 0.0
    slope = float(offsets @ sizes / (offsets @ offsets))
    slope = float(np.clip(slope, -0.7 * mean / offsets.max(), -0.85 * mean / offsets.min()))
    if abs(slope) * offsets.std() < GROWING * mean:
        return mean, 0.0
    return mean - slope * float(predicted.mean()), slope
