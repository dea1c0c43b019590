"""The search of `kex+` alone, for those who fit weights in a way of their own."""

from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.kexplus.bar import Bar
from kbshell.learning.kexplus.covers import rows_of
from kbshell.learning.kexplus.grid import Candidate, Grid
from kbshell.learning.kexplus.search import Search
from kbshell.learning.learner import Examples
from kbshell.model import Condition


class Lead(NamedTuple):
    """A premise that might pay for one line of the residuals. Its price and estimated gain are in nats."""

    premise: Condition
    line: int
    price: float
    gain: float


class Scout:
    """Bins the columns once, and then looks for premises in any residuals."""

    def __init__(self, examples: Examples, seed: int = 0) -> None:
        self.grid, self.random = Grid.of(examples), np.random.default_rng((seed, 2))

    def find(self, slopes: Floats, curvatures: Floats, longest: int = 4) -> list[Lead]:
        """Leads by falling gain less price. Both arrays have a line for each proposition, over the rows.

        A slope is what was observed less what was expected.
        """
        grid, lines = self.grid, len(slopes)
        if not grid.scales:
            return []
        slopes, curvatures = np.ascontiguousarray(slopes), np.ascontiguousarray(curvatures)
        trends = np.zeros((lines, len(grid.scales)), int)
        search = Search(grid, slopes, curvatures, Bar(), longest, trends, self.random)
        roots = [Candidate((), line) for line in range(lines)]
        leads = []
        for premise, line in dict.fromkeys(
            map(grid.simplified, search.proposals(roots, np.zeros(lines), True))
        ):
            if premise and (cover := grid.cover(premise)):
                rows = rows_of(cover, grid.rows)
                gain = slopes[line, rows].sum() ** 2 / (2 * curvatures[line, rows].sum() + 2)
                leads.append(Lead(grid.condition(premise), line, grid.price(premise), float(gain)))
        return sorted(leads, key=lambda lead: lead.price - lead.gain)
