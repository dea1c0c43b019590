"""The complexity penalty: what a rule must gain to enter the base, and how far its weight is then shrunk.

Under the strict penalty a rule must gain its whole description length, so noise gives none. Under a lenient
one it pays a share, and a ridge that grows with the length and with the noise takes back what luck has added.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.core import knobs
from kbshell.learning.core.coding import CodedTable
from kbshell.learning.core.premises import Form, Premise

USUAL_LENGTH = 4.0  # of one test
FREE_COLUMNS = math.log(2 * 60)  # among more columns, most are idle, and picking one is paid in full


@dataclass(frozen=True)
class Penalty:
    strict: bool = True
    outputs: int = 1
    is_number: bool = False
    unexplained: float = 1.0  # the share of the first loss that the base leaves
    misfit: float = 0.0  # that loss, in nats
    certain: int = 0  # the rules that the strict penalty let in
    caution: float = 1.0  # a factor on the ridge, which held-out rows have set

    @cached_property
    def rates(self) -> knobs.Leniency:
        """The knobs for this kind of target, adjusted to how much of it is noise."""
        rates = (
            knobs.NUMBER if self.is_number else knobs.MANY_CLASSES if self.outputs > 1 else knobs.TWO_CLASSES
        )
        if self.strict:
            rates = knobs.STRICT._replace(per_class=math.log(self.outputs) + 1 if self.outputs > 1 else 0.0)
        relief = self.unexplained**knobs.RELIEF
        if self.is_number:
            relief = min(1, knobs.PLAIN_RULES / max(self.certain, 1)) ** knobs.NUMBER_RELIEF
        if not self.is_number:
            ridge = max(knobs.LEAST_RIDGE, rates.ridge * self.caution * self.unexplained)
            rates = rates._replace(ridge=ridge, growth=rates.growth * relief)
        if self.strict:
            return rates._replace(ridge=4 * rates.ridge) if self.is_number else rates
        ease = min(1, (250 if self.is_number else 500) / (self.misfit + 1)) ** knobs.SIZE_RELIEF
        per_class = rates.per_class * math.log(self.outputs) * relief
        # Where a number is all but explained, a share of what is left is less worth a rule.
        noticeable = rates.noticeable / (math.sqrt(max(self.unexplained, 0.01)) if self.is_number else 1)
        return rates._replace(
            share=rates.share * relief * ease,
            noticeable=noticeable,
            overflow=rates.overflow * (ease * (relief if self.is_number else 1)) ** 2,
            per_class=per_class,
        )

    def of(self, table: CodedTable, premise: Premise) -> float:
        """Under a lenient penalty the first column is free, so plain effects enter as in a regression."""
        if not premise:
            return 0.0
        rates = self.rates
        length = table.length(premise)
        total = rates.share * length + rates.margin + rates.noticeable * self.misfit
        if not self.strict:
            free = min(table.column_length, FREE_COLUMNS) * (knobs.REBATE if premise[1:] else 1)
            total -= rates.share * free
            if premise[1:]:  # chance finds its best rules among the long ones
                total += rates.share * rates.surcharge * max(0, length - 2 * table.column_length)
            total += len(premise) * max(0, table.column_length - FREE_COLUMNS)
        for test in premise:
            if test.form == Form.UNKNOWN:  # such a rule misleads once cells go missing for other reasons
                total += table.column_length + knobs.STRICT.margin
            elif test.form == Form.RANGE and table.is_sliver(test):
                total += 10 + 0.05 * self.misfit
            if premise[1:] and (test.graded or not self.strict) and table.mean_degree(test) > knobs.RIDER:
                total += table.length((test,)) + knobs.STRICT.margin
        return total

    def ridges(self, table: CodedTable, premises: Sequence[Premise], squares: Floats) -> Floats:
        """`squares` are about the squared weights. Great ones are no luck, so the ridge eases for them.

        Otherwise it would pay to spread one strong effect over several rules that say much the same.
        """
        lengths = np.array([table.length(premise) for premise in premises])
        spreads = np.array([table.spread(premise) for premise in premises])
        ridges = self.rates.ridge * (np.maximum(lengths, 1) / USUAL_LENGTH) ** self.rates.growth * spreads
        ridges /= 1 + ridges * squares / self.rates.tail
        return np.where(lengths > 0, ridges, 0.01)  # the empty premise gets only enough to stay finite
