"""What a rule must gain to enter the base, and how far its weight is then doubted.

A premise has a price: the nats that it takes to describe, which is about what the best of its kind gains
by luck. Under the strict bar a rule must gain its whole price. Under a lenient one it pays a share, and a
ridge that grows with the price and with the noise takes back what luck has added.
"""

import math
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats

USUAL_PRICE = 4.0  # of one test
LEAST_RIDGE = 0.02


class Bar(NamedTuple):
    leniency: float = 0.0  # from 0, where a rule pays its price, to 1, where it pays a tenth
    noise: float = 1.0  # the share of the first loss that the base leaves unexplained
    caution: float = 1.0  # a factor on the ridge, learned from unseen rows

    def lowered(self, rows: int) -> "Bar":
        """Many rows outweigh any ridge, and show weak effects anyway, so they keep the bar higher."""
        return self._replace(leniency=min(1.0, (1000 / rows) ** 0.25))

    def calibrated(self, timidity: float) -> "Bar":
        """With a weaker ridge if the weights were too small by that share, and a stronger if too large."""
        return self._replace(caution=math.exp(-3.5 * np.clip(timidity, -0.5, 0.5)))

    @property
    def share(self) -> float:
        """Of its price, that a rule must gain."""
        return math.pow(0.1, self.leniency)

    @property
    def ridge(self) -> float:
        """For a premise of the usual price."""
        return max(LEAST_RIDGE, 0.6 / self.share * self.noise * self.caution)

    def costs(self, prices: Floats) -> Floats:
        """The margin of the strict bar keeps noise from giving any rule."""
        return np.where(prices > 0, self.share * prices + (0.3 if self.leniency else 2.0), 0)

    def ridges(self, prices: Floats) -> Floats:
        """A rule with no premise gets only enough to keep its weight finite."""
        relative = np.maximum(prices, 1) / USUAL_PRICE
        return np.where(prices > 0, self.ridge * relative ** (0.75 + 0.75 * self.leniency), 0.01)
