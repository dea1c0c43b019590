"""Which numbers lie so far outside all that was learned from that they are most likely mistakes."""

import math
from typing import Any, NamedTuple

from kbshell.model.statements import Profile

FEWEST_PROFILED = 30  # fewer rows show too little of a range
WIDTHS = 3  # of the learned range, by which a number may always lie beyond it
LEAST_FACTOR = 30  # a positive number may always be this many times smaller than the smallest
CHANCE = 1e-5  # of passing a limit, for a number from a tail as long as a power law's


class Plausible(NamedTuple):
    """From `low` to `high`, but for the numbers between 0 and `least`, which are in the wrong unit.

    The special `codes` are plausible wherever they lie.
    """

    low: float
    high: float
    least: float = 0.0
    codes: tuple[float, ...] = ()

    def excludes(self, numbers: Any) -> Any:
        """For one number, an array, or a formula in SQL."""
        outside = (numbers < self.low) | (numbers > self.high)
        if self.least:
            outside = outside | ((numbers > 0) & (numbers < self.least))
        for code in self.codes:
            outside = outside & (numbers != code)
        return outside

    @property
    def ends(self) -> tuple[float, float]:
        return min((self.low, *self.codes)), max((self.high, *self.codes))


def learned_limits(profile: Profile) -> Plausible | None:
    """The longer a tail was, measured by its ratio to the median, the further it may go on."""
    rows, ends = sum(profile.counts), [each for each in profile.range or () if isinstance(each, (int, float))]
    if rows < FEWEST_PROFILED or len(ends) < 2 or ends[0] >= ends[1]:
        return None
    low, high = ends
    # Half of the rows lay between the median and the end, so each such stretch beyond thins a tail as much.
    stretches = max(math.log(1 / CHANCE / rows) / math.log(rows / 2), 1)
    middle, margin = _median(profile, (low + high) / 2), WIDTHS * (high - low)
    cuts = [cut for cut in profile.cuts if isinstance(cut, (int, float))]
    upper = _reach(high, [cut for cut in (middle, *cuts) if cut >= middle], stretches)
    lower = -_reach(-low, [-cut for cut in (middle, *cuts) if cut <= middle], stretches)
    least = low * min((low / max(middle, low)) ** stretches, 1 / LEAST_FACTOR) if low > 0 else 0.0
    return Plausible(min(low - margin, lower), max(high + margin, upper), least, profile.codes)


def _median(profile: Profile, otherwise: float) -> float:
    below = 0
    for cut, count in zip(profile.cuts, profile.counts):
        if 2 * (below := below + count) >= sum(profile.counts) and isinstance(cut, (int, float)):
            return cut
    return otherwise


def _reach(end: float, cuts: list[float], stretches: float) -> float:
    """How far the tail above 0 may go. With no cut above 0 its shape is unknown, and taken to be long."""
    start = min((cut for cut in cuts if cut > 0), default=end / 10)
    return end * math.exp(min(stretches * math.log(end / start), 100)) if end > 0 else end
