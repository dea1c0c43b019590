"""Which cases are worth keeping: the policies of Aha, Kibler and Albert (1991)."""

from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.scoring.intervals import wilson_interval

Policy: TypeAlias = Literal["always", "ib2", "ib3"]
POLICIES = get_args(Policy)
IB3_NEIGHBOURS = 3  # the neighbours among which IB3 looks for one with a good record
_ACCEPT, _DROP = 0.67, 1.15  # standard scores: slower to drop than the paper, which starves a small base


class Records(NamedTuple):
    """Of some cases: how often each was consulted, how often it was right, and how common its solution is."""

    tried: Ints
    won: Ints
    frequencies: Floats
    seen: int  # the cases that the frequencies rest on

    @property
    def acceptable(self) -> Bools:
        """Whether a case is right significantly more often than its solution occurs."""
        return wilson_interval(self.won, self.tried, _ACCEPT)[0] > self._chance(_ACCEPT)[1]

    @property
    def poor(self) -> Bools:
        return wilson_interval(self.won, self.tried, _DROP)[1] < self._chance(_DROP)[0]

    def _chance(self, z: float) -> tuple[Floats, Floats]:
        return wilson_interval(self.frequencies * self.seen, np.full(len(self.won), self.seen), z)


class Retention(NamedTuple):
    keep: bool  # the new case
    consulted: int  # how many of the neighbours, from the nearest on, get an entry in their record
    dropped: Ints  # places among the neighbours


def ib3_step(records: Records, agree: Bools) -> Retention:
    """IB3's step. The neighbours come nearest first, and `agree` says which have the new case's solution.

    The nearest acceptable one decides, and all up to it are judged. With none, the nearest decides,
    and all are judged.
    """
    acceptable = np.flatnonzero(records.acceptable)
    judge, consulted = (acceptable[0], acceptable[0] + 1) if len(acceptable) else (0, len(agree))
    judged = np.arange(len(agree)) < consulted
    after = records._replace(tried=records.tried + judged, won=records.won + (judged & agree))
    return Retention(not (len(agree) and agree[judge]), int(consulted), np.flatnonzero(judged & after.poor))
