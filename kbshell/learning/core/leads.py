"""Candidate generation alone, for those who fit weights in a way of their own."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.core.inputs import as_they_are
from kbshell.learning.core.penalty import Penalty
from kbshell.learning.core.search import PremiseSearch
from kbshell.learning.core.wording import Coding
from kbshell.learning.learner import Examples
from kbshell.model import Condition


class Lead(NamedTuple):
    """A premise that might pay for one line of the residuals. Its length and estimated gain are in nats."""

    premise: Condition
    line: int
    length: float
    gain: float


class LeadFinder:
    """Bins the columns once, and then looks for crisp premises in any residuals."""

    def __init__(self, examples: Examples) -> None:
        self.coding = Coding.of(as_they_are(examples.inputs), examples.inputs, examples.target.codes)
        self.table, self.turn = self.coding.coded(examples.inputs), 0

    def find(self, residuals: Floats, longest: int, logical: bool = False) -> Iterator[Lead]:
        """Leads by falling gain less length. The residuals have a line for each proposition, over the rows.

        A `logical` premise has no weight to fit. It gains the sum of its rows' residuals, beyond that of all.
        """
        table, leads, squares = self.table, [], residuals**2
        if not table.columns:
            return
        self.turn += 1
        slopes, bends = (np.ascontiguousarray(each, np.float32) for each in (residuals, squares))
        search = PremiseSearch(
            table, slopes, bends, Penalty(outputs=len(residuals)), longest, self.turn, graded=False
        )
        premises = search.proposals([()], np.zeros((1, len(residuals))), breadth=1.5)
        if logical:  # the search does not mind which side of a test it names
            premises += [
                (other,) for each in premises if len(each) == 1 and (other := table.opposite(each[0]))
            ]
        whole = np.maximum(residuals.sum(axis=1), 0)
        for premise in dict.fromkeys(premises):
            sums = residuals @ (cover := table.cover(premise))
            gains = sums - whole if logical else sums**2 / (2 * squares @ cover + 2)
            for line in np.flatnonzero(gains > max(gains.max() / 2, 0)).tolist():
                leads.append((premise, line, table.length(premise), float(gains[line])))
        for premise, line, length, gain in sorted(leads, key=lambda lead: lead[2] - lead[3]):
            yield Lead(self.coding.condition(table, premise), line, length, gain)
