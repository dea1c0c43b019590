"""Whether the cells of a column are spread as its profile says."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, xlogy

from kbshell.data.sheet import quoted
from kbshell.data.table import Floats, Ints, Nominal, Numeric, Series
from kbshell.errors import counted, listing
from kbshell.model import Profile, Symbol, Theory, Value
from kbshell.model.plausibility import Plausible
from kbshell.scoring import intervals
from kbshell.scoring.alerts import LEAST_GAP, Alert
from kbshell.scoring.profile import counts_in, numbers_of
from kbshell.scoring.scores import average

LEAST_PSI = 0.1
LEAST_EXCESS = 0.01  # the share of cells with new values, or out of range


class Stability(NamedTuple):
    """One input in the new rows. The shares are of all of them."""

    psi: float
    missing: float
    learned_missing: float
    out_of_range: float = 0
    new_values: dict[Value, int] | None = None


def psi(learned: Ints, new: Ints) -> float:
    """The population stability index of two counts by bin. An empty bin counts as half a row."""
    used = (learned + new) > 0
    if not (learned.any() and new.any()):
        return 0
    before, after = (np.maximum(counts[used], 0.5) / counts.sum() for counts in (learned, new))
    return float(((after - before) * np.log(after / before)).sum())


def _chance(learned: np.ndarray, new: np.ndarray) -> float:
    """How likely two samples of one population are to differ this much, by the G-test."""
    counts = np.array([learned, new])[:, (learned + new) > 0]
    if counts.shape[1] < 2 or not counts.sum(axis=1).all():
        return 1
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return float(chdtrc(counts.shape[1] - 1, 2 * xlogy(counts, counts / expected).sum()))


def _chance_of_share(before: float, learned: float, now: float, rows: float) -> float:
    return _chance(np.array([before, max(learned - before, 0)]), np.array([now, max(rows - now, 0)]))


def _learned(profile: Profile) -> Ints:
    return np.array([*profile.counts, profile.other, profile.missing])


def _worth(profile: Profile) -> float:
    """The evidence in each row that a profile counts."""
    return evidence_of(profile) / int(_learned(profile).sum())


def evidence_of(profile: Profile) -> int:
    """In rows of equal weight."""
    return profile.effective or int(_learned(profile).sum())


class StabilityCheck:
    """Compares the columns of some rows with their profiles, and collects the alerts.

    `as_sampled` has the names whose profiles lack the weights that their rows had.
    """

    def __init__(
        self,
        theory: Theory,
        known: dict[str, Profile],
        weights: Floats | None,
        as_sampled: set[str],
        chance: float,
    ) -> None:
        self._theory, self._known, self._chance = theory, known, chance
        self._weights, self._as_sampled = weights, as_sampled
        self.alerts: list[Alert] = []

    def _alert(self, name: str, kind: str, message: str) -> None:
        self.alerts.append(Alert(name, kind, message))

    def _counts(self, column: Series) -> tuple[Ints, float]:
        """The cells in each bin of their profile, and the evidence in each."""
        weights = None if column.name in self._as_sampled else self._weights
        counts = counts_in(self._known[column.name], column, weights)
        return counts, intervals.effective_rows(len(column), weights) / int(counts.sum())

    def shift(self, column: Series, kind: str) -> float:
        profile, (counts, worth) = self._known[column.name], self._counts(column)
        learned, new = _learned(profile)[:-1], counts[:-1]
        index = psi(learned, new)
        if index > LEAST_PSI and _chance(learned * _worth(profile), new * worth) < self._chance:
            subject = "The score of " * (kind == "score") + f"`{column.name}`"
            self._alert(column.name, kind, f"{subject} has shifted: its PSI is {index:.2f}.")
        return index

    def stability(self, column: Series) -> Stability:
        name, profile = column.name, self._known[column.name]
        weights = None if name in self._as_sampled else self._weights
        now, before = average(column.missing, weights), profile.missing / int(_learned(profile).sum())
        learned, rows = evidence_of(profile), intervals.effective_rows(len(column), weights)
        found = Stability(self.shift(column, "psi"), now, before)
        chance = _chance_of_share(before * learned, learned, now * rows, rows)
        if abs(now - before) > LEAST_GAP and chance < self._chance:
            self._alert(
                name, "missing", f"`{name}` is missing in {now:.1%} of the rows, and was in {before:.1%}."
            )
        symbol = self._theory.vocabulary[name]
        if isinstance(column, Nominal):
            return found._replace(new_values=self._new_values(column, symbol, profile))
        return found._replace(out_of_range=self._out_of_range(column, symbol, profile))

    def _is_excessive(self, count: int, rows: int, expected: int, profile: Profile) -> bool:
        learned = int(_learned(profile).sum())
        is_many = count / rows > expected / learned + LEAST_EXCESS
        return is_many and _chance_of_share(expected, learned, count, rows) < self._chance

    def _new_values(self, column: Nominal, symbol: Symbol, profile: Profile) -> dict[Value, int]:
        seen = {*profile.values, *(symbol.values if profile.other else ())}
        new = {value: count for value, count in column.counts().items() if count and value not in seen}
        # Values that were seen once show how many a fresh sample would bring (Good and Turing).
        if self._is_excessive(
            sum(new.values()), len(column), profile.counts.count(1) + profile.other, profile
        ):
            values = listing(map(quoted, sorted(new, key=lambda value: -new[value])), 5)
            rows = counted(sum(new.values()), "row")
            self._alert(column.name, "new_values", f"`{column.name}` has new values in {rows}: {values}.")
        return new

    def _out_of_range(self, column: Numeric, symbol: Symbol, profile: Profile) -> float:
        if profile.range is None:
            return 0
        low, high = numbers_of(profile.range)
        outside = int(Plausible(low, high, codes=profile.codes).excludes(column.numbers).sum())
        far = int(symbol.plausible.excludes(column.numbers).sum()) if symbol.plausible else 0
        if far > len(column) * LEAST_EXCESS / 2 or self._is_excessive(outside, len(column), 2, profile):
            place = "{}..{}".format(*profile.range)
            message = f"`{column.name}` lies outside {place} in {counted(max(outside, far), 'row')}."
            self._alert(column.name, "out_of_range", message)
        return outside / len(column)
