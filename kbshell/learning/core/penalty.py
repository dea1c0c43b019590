"""The complexity penalty: what a rule must gain to enter the base, and how far its weight is then shrunk.

Under the strict penalty a rule must gain its whole description length, so noise gives none. Under a lenient
one it pays a share, and a ridge that grows with the length and with the noise takes back what luck has added.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.core import knobs
from kbshell.learning.core.coding import CodedTable
from kbshell.learning.core.traits import Traits

USUAL_LENGTH = 4.0  # of one test
FREE_COLUMNS = math.log(2 * 60)  # among more columns, most are idle, and picking one is paid in full


@dataclass(frozen=True)
class Penalty:
    strict: bool = True
    outputs: int = 1
    is_number: bool = False
    unexplained: float = 1.0  # the share of the first loss that the base leaves
    misfit: float = 0.0  # that loss, in nats
    interactions: int = 0  # the joint premises that are beyond doubt
    caution: float = 1.0  # a factor on the ridge, which held-out rows have set
    variance: float = 1.0  # of a number, in whose units weights are measured

    @cached_property
    def rates(self) -> knobs.Leniency:
        """The knobs for this kind of target, adjusted to how much of it is noise."""
        rates = (
            knobs.NUMBER if self.is_number else knobs.MANY_CLASSES if self.outputs > 1 else knobs.TWO_CLASSES
        )
        if self.strict:
            rates = knobs.STRICT._replace(per_class=math.log(self.outputs) + 1 if self.outputs > 1 else 0.0)
        relief = 1.0 if self.is_number else self.unexplained**knobs.RELIEF
        if not self.is_number:
            ridge = max(knobs.LEAST_RIDGE, rates.ridge * self.caution * self.unexplained)
            rates = rates._replace(ridge=ridge, growth=rates.growth * relief)
        if self.strict:
            return rates._replace(ridge=4 * rates.ridge) if self.is_number else rates
        plenty = 1 / (1 + self.interactions / knobs.INTERACTIONS)
        # Where a number is all but explained, a share of what is left is less worth a rule.
        noticeable = rates.noticeable / (math.sqrt(max(self.unexplained, 0.01)) if self.is_number else 1)
        return rates._replace(
            share=rates.share * relief * math.sqrt(plenty),
            joint_share=rates.joint_share * math.sqrt(relief) * plenty,
            noticeable=noticeable,
            overflow=rates.overflow * plenty * math.sqrt(min(1, 500 / (self.misfit + 1))),
            per_class=rates.per_class * math.log(self.outputs) * relief,
        )

    def of(self, table: CodedTable, traits: Traits) -> Floats:
        """Under a lenient penalty a lone test's column is free, so plain effects enter as in a regression."""
        rates, (tests, lengths, _, gaps, ranges, slivers, listed, riders, repeats) = self.rates, traits
        crowd = max(0, table.column_length - FREE_COLUMNS)
        if self.strict:
            lone, joint = lengths, lengths + knobs.FURTHER_TEST * (tests - 1)
        else:
            lone = rates.share * (lengths - table.column_length + crowd) + crowd
            joint = rates.joint_share * lengths + tests * crowd
        totals = (np.where(tests > 1, joint, lone) + rates.margin) * repeats + rates.noticeable * self.misfit
        # A rule on a gap misleads once cells go missing for other reasons.
        totals += gaps * (table.column_length + knobs.STRICT.margin)
        totals += np.where(
            tests > 1, listed * knobs.LISTED + ranges * knobs.JOINT_RANGE, ranges * knobs.RANGE
        )
        # These must also save a share of the loss, since in a long table any flaw is beyond doubt.
        totals += slivers * (10 + 0.05 * self.misfit) + riders * (USUAL_LENGTH + 0.01 * self.misfit)
        return np.where(tests > 0, totals, 0)

    def ridges(self, traits: Traits, squares: Floats) -> Floats:
        """`squares` are about the squared weights. Great ones are no luck, so the ridge eases for them.

        Otherwise it would pay to spread one strong effect over several rules that say much the same.
        """
        _, lengths, spreads, *_ = traits
        ridges = self.rates.ridge * (np.maximum(lengths, 1) / USUAL_LENGTH) ** self.rates.growth * spreads
        ridges *= traits.repeats / self.variance
        ridges /= 1 + ridges * squares / (self.rates.tail * traits.repeats)
        return np.where(lengths > 0, ridges, 0.01 / self.variance)  # only enough to keep the constant finite
