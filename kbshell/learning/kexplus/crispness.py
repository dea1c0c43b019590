"""Judges whether a few strict rules are the whole story, so that weak ones would only add noise."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats

# Worths: how many times its price a rule gains.
CLEAR = 5
CRISP = 3.5  # of the median rule of a crisp concept, if nothing is left over
MANY_UNCLEAR = 12  # so many rules that are not clear show that the concept is not crisp

# Noise: the share of the first loss that a base leaves unexplained.
SOLVED = 0.02
QUIET = 0.3  # below it weak rules do little harm, so that a crisp concept must be clear throughout

DECISIVE = 3  # log-odds
FEW_ROWS = 400  # in which a few rules often seem to be the whole story, and seldom are
LEVEL = 1.15  # a long base may fit its own rows so many times better by luck


class Standing(NamedTuple):
    """How a base stands, for each of its rules and as a whole."""

    worths: Floats
    weights: Floats
    noise: float
    errors: int
    rows: int

    @property
    def unclear(self) -> int:
        return int((self.worths < CLEAR).sum())

    @property
    def is_diffuse(self) -> bool:
        return self.unclear >= MANY_UNCLEAR

    def is_crisp(self, left_over: Callable[[], float], vindicated: bool = False) -> bool:
        """The more standard deviations of signal are left over, the clearer the rules must be.

        Less will do if they are `vindicated`, by beating a longer base on unseen rows.
        """
        count, doubt = len(self.worths), 0.6 if vindicated else 1.7 if self.rows <= FEW_ROWS else 1
        if not count or (count == 1 and not self.errors) or (self.noise < SOLVED and not self.is_diffuse):
            return True
        if 2 * self.unclear > MANY_UNCLEAR:
            return False
        if self.noise < QUIET and np.quantile(self.worths, 0.25) < CLEAR * doubt:
            return False
        return bool(np.median(self.worths) >= (CRISP + max(0, left_over()) / 2) * doubt)

    @property
    def is_nearly_crisp(self) -> bool:
        """Few and decisive rules, as if the concept were crisp and the search had missed some of it."""
        return self.rows > FEW_ROWS and not self.is_diffuse and bool(np.median(abs(self.weights)) > DECISIVE)

    def can_replace(self, long: "Standing") -> bool:
        """Whether it is much shorter, and explains everything, or all that is not plain noise."""
        fits = self.noise < SOLVED or QUIET / 2 < self.noise <= LEVEL * long.noise
        return fits and 2 * len(self.weights) <= len(long.weights)
