"""The premises of a stream's rules, and how far they hold in rows where cells may be missing."""

from typing import NamedTuple, TypeAlias

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.learning.parts.selectors import Complex
from kbshell.learning.streams.sums import WeightedSum

Premise: TypeAlias = Complex | WeightedSum


class Weighted(NamedTuple):
    premise: Premise
    evidence: float  # in log-odds


Rules: TypeAlias = list[list[Weighted]]  # for each class; the first rule of each has no condition


def tested(premise: Premise) -> set[int]:
    return {part[0] for part in (premise.terms if isinstance(premise, WeightedSum) else premise)}


class CodedRows:
    """Encoded rows. A test of a missing cell counts as far as it holds in the rows that have the cell."""

    def __init__(self, cells: Floats) -> None:
        self.cells, missing = cells, np.isnan(cells)
        self.gaps = {place: missing[:, place] for place in np.flatnonzero(missing.any(axis=0)).tolist()}
        self._degrees: dict[Premise, Bools | Floats] = {(): np.ones(len(cells), bool)}

    def degrees(self, premise: Premise) -> Bools | Floats:
        """How far a premise holds in each row. The caller must not change the result."""
        if (found := self._degrees.get(premise)) is None:
            found = self._degrees[premise] = self._evaluate(premise)
        return found

    def _evaluate(self, premise: Premise) -> Bools | Floats:
        if isinstance(premise, WeightedSum):
            sums = premise.sums(self.cells)
            return _filled(sums > premise.threshold, np.isnan(sums) if self.gaps else None)
        if len(premise) > 1:
            return self.degrees(premise[:-1]) * self.degrees(premise[-1:])
        test = premise[0]
        gaps = None if test.operator == "unknown" else self.gaps.get(test.attribute)
        return _filled(test.holds(self.cells), gaps)


def _filled(holds: Bools, gaps: Bools | None) -> Bools | Floats:
    if gaps is None:
        return holds
    return np.where(gaps, np.count_nonzero(holds) / (np.count_nonzero(~gaps) or 1), holds)
