"""What a rule must gain to enter the base, and how far its weight is then doubted.

A premise has a price: the nats that it takes to describe, which is about what the best of its kind gains
by luck. Under the strict bar a rule must gain its whole price. Under a lenient one it pays a share, and a
ridge that grows with the price and with the noise takes back what luck has added.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.learning.kexplus.grid import Candidate, Grid

USUAL_PRICE = 4.0  # of one test
LEAST_RIDGE = 0.02
MANY_IDLE = 60
NOTICEABLE = 0.00015  # the share of the loss that a lenient rule must save to be worth reading


class Bar(NamedTuple):
    leniency: float = 0.0  # from 0, where a rule pays its price, to 1, where it pays a tenth
    noise: float = 1.0  # the share of the first loss that the base leaves unexplained
    loss: float = 0.0  # of the base, in nats
    many_classes: bool = False
    caution: float = 1.0  # a factor on the ridge, learned from unseen rows
    surcharges: Sequence[float] = ()  # for a test of each column

    def lowered(self, rows: int, idle: Bools) -> "Bar":
        """Many rows outweigh any ridge, and show weak effects anyway, so they keep the bar higher.

        Columns that show no effect at all are `idle`. The more there are, the more fully picking one is paid.
        """
        count = int(idle.sum())
        surcharges = idle * math.log(count + 1) * count / (count + MANY_IDLE)
        return self._replace(leniency=min(1.0, (1000 / rows) ** 0.25), surcharges=surcharges.tolist())

    def calibrated(self, timidity: float) -> "Bar":
        """With a weaker ridge if the weights were too small by that share, and a stronger if too large."""
        return self._replace(caution=math.exp(-3.5 * np.clip(timidity, -0.5, 0.5)))

    @property
    def share(self) -> float:
        """Of its price, that a rule must gain.

        Many classes that can be told apart well have many borders to draw, and little luck to fear.
        """
        relief = math.sqrt(max(0.1, self.noise)) if self.leniency and self.many_classes else 1
        return math.pow(0.1, self.leniency) * relief

    @property
    def ridge(self) -> float:
        """For a premise of the usual price."""
        return max(LEAST_RIDGE, 0.6 * math.pow(10, self.leniency) * self.noise * self.caution)

    def charges(self, grid: Grid, rules: Sequence[Candidate]) -> Floats:
        """What the tests of each rule cost."""
        charges = self.share * grid.prices(rules)
        if any(self.surcharges):
            charges += [sum(self.surcharges[column] for column, _ in premise) for premise, _ in rules]
        return charges

    def costs(self, grid: Grid, rules: Sequence[Candidate]) -> Floats:
        """What each rule must gain. The margin of the strict bar keeps noise from giving any."""
        charges = self.charges(grid, rules)
        return charges + (charges > 0) * (0.2 + NOTICEABLE * self.loss if self.leniency else 2.0)

    def ridges(self, prices: Floats) -> Floats:
        """A rule with no premise gets only enough to keep its weight finite."""
        relative = np.maximum(prices, 1) / USUAL_PRICE
        return np.where(prices > 0, self.ridge * relative ** (0.75 + 0.75 * self.leniency), 0.01)
