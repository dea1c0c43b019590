"""The base of the methods that count categories, for which numbers are cut into intervals."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from kbshell.data.table import MISSING, Floats, Ints, Nominal, Numeric, Table
from kbshell.learning.incremental import CodedOnlineModel
from kbshell.learning.learner import Examples
from kbshell.learning.parts.discretise import class_cuts
from kbshell.learning.parts.encoding import Sample, Schema
from kbshell.learning.parts.selectors import Complex, Selector
from kbshell.progress import Monitor

SETTLED = 4096  # after this many examples of a stream, the intervals stay as they are


@dataclass(eq=False)
class Intervals:
    """The cuts of each numeric attribute. One without cuts has no category, as if it were missing."""

    cuts: dict[int, list[float]] = field(default_factory=dict)

    @classmethod
    def of(cls, sample: Sample, schema: Schema) -> Self:
        target = Nominal(schema.target, sample.labels, tuple(schema.classes))
        examples = Examples(Table([], len(sample)), target, sample.weights)
        cuts = {}
        for place in np.flatnonzero(schema.numeric).tolist():
            found = class_cuts(Numeric("", sample.cells[:, place]), examples)
            cuts[place] = [cut // 1 for cut in found] if schema.attributes[place].is_date else found
        return cls({place: found for place, found in cuts.items() if found})

    def sizes(self, schema: Schema) -> list[int]:
        """How many categories each attribute has."""
        return [
            len(self.cuts[place]) + 1 if place in self.cuts else len(attribute.codes or ())
            for place, attribute in enumerate(schema.attributes)
        ]

    def codes(self, cells: Floats, schema: Schema) -> Ints:
        """The category of each cell, or a negative number where it has none."""
        missing = np.isnan(cells)
        codes = np.where(missing | schema.numeric, MISSING, cells).astype(int)
        for place, cuts in self.cuts.items():
            codes[:, place] = np.searchsorted(cuts, cells[:, place])
        return np.where(missing, MISSING, codes)

    def selectors(self, attribute: int, code: int) -> Complex:
        """What a category stands for."""
        if attribute not in self.cuts:
            return (Selector(attribute, "=", code),)
        ends = ((">", code - 1), ("<=", code))
        cuts = self.cuts[attribute]
        return tuple(Selector(attribute, sign, cuts[at]) for sign, at in ends if 0 <= at < len(cuts))


@dataclass(eq=False, kw_only=True)
class OnlineCategoryModel(CodedOnlineModel):
    """In a stream it cuts numbers anew, and counts again, each time its first examples have doubled."""

    intervals: Intervals = field(default_factory=Intervals)
    first: Sample = field(default_factory=Sample)

    def learn_row(self, row: Floats, label: int, monitor: Monitor) -> None:
        if len(self.first) < SETTLED:
            self.first.append(row, label)
            if len(self.first).bit_count() == 1 and self.schema.numeric.any():
                self.learn_afresh(self.first, monitor)
                return
        self.count(Sample.of_one(row, label), monitor)

    def learn_afresh(self, sample: Sample, monitor: Monitor) -> None:
        self.intervals = Intervals.of(sample, self.schema)
        self.forget()
        self.count(sample, monitor)

    @abstractmethod
    def forget(self) -> None: ...

    @abstractmethod
    def count(self, sample: Sample, monitor: Monitor) -> None: ...
