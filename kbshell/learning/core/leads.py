"""Candidate generation alone, for those who fit weights in a way of their own."""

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

    def find(self, residuals: Floats, curvatures: Floats, longest: int = 4) -> list[Lead]:
        """Leads by falling gain less length. Both arrays have a line for each proposition, over the rows."""
        table, leads = self.table, []
        if not table.columns:
            return []
        self.turn += 1
        slopes, bends = (np.ascontiguousarray(each, np.float32) for each in (residuals, curvatures))
        search = PremiseSearch(
            table, slopes, bends, Penalty(outputs=len(residuals)), longest, self.turn, graded=False
        )
        for premise in dict.fromkeys(search.proposals([()], np.zeros((1, len(residuals))), breadth=1.5)):
            if (cover := table.cover(premise)).any():
                gains = (residuals @ cover) ** 2 / (2 * curvatures @ cover + 2)
                condition = self.coding.condition(table, premise)
                for line in np.flatnonzero(gains >= gains.max() / 2).tolist():
                    leads.append(Lead(condition, line, table.length(premise), float(gains[line])))
        return sorted(leads, key=lambda lead: lead.length - lead.gain)
