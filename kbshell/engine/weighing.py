"""What the weighted rules of a block contribute, and how that depends on their factors and premises."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.engine.arrays import WIDE, Segments, Signals
from kbshell.engine.calculus import Calculus, graded_evidence
from kbshell.engine.premises import PremiseRows
from kbshell.engine.ranges import ends, joined, opposite, replaced
from kbshell.engine.state import State

_GRAIN = 2.0**48  # evidence is a whole multiple of its inverse, so that sums are the same in any order
_CELLS_PER_STEP = 2**15  # as many floats stay in the processor's cache
_EXTREMES = np.array([[1.0, -1.0]])


class Weights(NamedTuple):
    """Each link's ls and ln, in the forms in which they are used."""

    logs: Floats
    strengths: Floats
    extremes: Floats  # the evidence where the premise is true, and where it is false
    reads_failure: bool
    decisive: bool  # whether any of that evidence is infinite


class Contributions(NamedTuple):
    """A row for each link. It is multiplied by `scale` already, which is below 1 where rules cast doubt."""

    rows: Floats
    scale: Floats | None = None


class Weighing:
    """The links of a block. Those of one name are side by side."""

    def __init__(self, premises: PremiseRows, priors: Floats, calculus: Calculus) -> None:
        self.premises, self.priors, self.calculus = premises, priors, calculus
        self.written = self._weights(premises.factors)
        self.graded = None
        if premises.graded is not None and calculus.bayesian:
            self.graded = np.flatnonzero(
                premises.graded[:, 0] & np.isfinite(self.written.logs).min(axis=0)[:, 0]
            )
        self.doubts = None
        if any(link.rule.notes.doubt for link in premises.links):
            names = [link.name for link in premises.links]
            firsts = {
                (name, link.rule.id): row for row, (name, link) in enumerate(zip(names, premises.links))
            }
            self.doubts = np.zeros((len(names), 1))
            for row in firsts.values():  # a rule that speaks to several values counts once
                self.doubts[row] = premises.links[row].rule.notes.doubt
            self._names = Segments(
                np.diff([0, *{name: row for row, name in enumerate(names, 1)}.values()]).tolist()
            )

    def _weights(self, factors: Floats) -> Weights:
        strengths = self.calculus.strengths(factors[:, :, None], self.priors)
        extremes = _rounded(self.calculus.evidence(_EXTREMES, strengths))
        reads_failure, decisive = bool(extremes[:, 1].any()), bool(np.isinf(extremes).any())
        return Weights(np.log(factors[:, :, None]), strengths, extremes, reads_failure, decisive)

    def weights(self, state: State) -> Weights:
        if state.factors is None:
            return self.written
        if self not in state.kept:
            state.kept[self] = self._weights(state.factors[:, state.layout.links[self.premises]])
        return state.kept[self]  # type: ignore[no-any-return]

    def evidence(self, state: State, table: Signals, signals: Signals) -> Contributions:
        weights = self.weights(state)
        rows = self._plain(signals, weights, state.ranged)
        if self.graded is None and self.doubts is None:
            return Contributions(rows)
        undetermined = self.premises.undetermined(state, table, signals)
        if (graded := self.graded) is not None:
            ls, ln = weights.logs[:, graded]
            line = _ordered(graded_evidence(signals[graded], ls, ln), state.ranged)
            rows[graded] = _rounded(replaced(line, 0, undetermined[graded], state.ranged))
        if self.doubts is None or not undetermined.any():
            return Contributions(rows)
        scale = self._names.spread(1 / np.sqrt(1 + self._names.sum(_rounded(self.doubts) * undetermined)))
        scale = np.where(rows > 0, opposite(scale, True), scale) if state.ranged else scale
        return Contributions(_rounded(rows * scale), scale)

    def _plain(self, signals: Signals, weights: Weights, ranged: bool) -> Floats:
        if ranged:  # evidence is monotone on either side of certainty 0
            low, high = ends(signals)
            at_ends = _ordered(self._plain(signals, weights, False), True)
            return replaced(at_ends, 0, joined(np.zeros(low.shape, bool), (low < 0) & (high > 0)), True)
        if signals.dtype == np.int8:
            return _looked_up(signals, weights)
        if signals.shape[1] >= WIDE:
            crisp = signals.astype(np.int8)
            if len(others := np.flatnonzero((crisp != signals).any(axis=1))) < len(signals) / 2:
                rows = _looked_up(crisp, weights)
                rows[others] = _rounded(
                    self.calculus.evidence(signals[others], weights.strengths[..., others, :])
                )
                return rows
        return _rounded(self.calculus.evidence(signals, weights.strengths))

    def slopes(
        self, state: State, table: Signals, signals: Signals, by_evidence: Floats, power: int
    ) -> tuple[Floats, Floats | None]:
        """By the logs of each link's ls and ln, summed over the cases, and by premises that are not crisp."""
        weights = self.weights(state)
        sides: tuple[Bools | Floats, ...] = signals > 0, signals < 0
        if signals.dtype == np.int8:
            by_factor = self.calculus.evidence_slopes(_EXTREMES, weights.strengths)[0].T
            return _sums(sides, by_evidence**power) * by_factor**power, None
        by_factor, by_premise = self.calculus.evidence_slopes(signals, weights.strengths)
        if (graded := self.graded) is not None:
            determined, degree = (
                ~self.premises.undetermined(state, table, signals)[graded],
                (1 + signals[graded]) / 2,
            )
            sides = tuple(side.astype(float) for side in sides)
            sides[0][graded], sides[1][graded] = degree**power, (1 - degree) ** power
            by_factor[graded] = determined
            by_premise[graded] = determined * np.subtract(*weights.logs[:, graded]) / 2
        return _sums(sides, (by_factor * by_evidence) ** power), by_premise * by_evidence


class Subtotals:
    """The evidence of crisp premises, looked up for five links at a time: 3 ** 5 outcomes fit in a byte."""

    def __init__(self, links: Segments, extremes: Floats) -> None:
        self._groups = groups = Segments((-(-links.lengths // 5)).tolist())
        places = np.arange(len(extremes)) + links.spread(5 * groups.bounds[:-1] - links.bounds[:-1])
        count = groups.bounds[-1]
        rows, amounts = np.zeros(5 * count, np.intp), np.zeros((5 * count, 3))  # the spare places add nothing
        rows[places], amounts[places, 2], amounts[places, 0] = np.arange(len(extremes)), *extremes.T
        self._rows = rows.reshape(count, 5).T
        outcomes = np.indices([3] * 5).reshape(5, -1)
        self._table = amounts.reshape(count, 5, 3)[:, np.arange(5)[:, None], outcomes].sum(axis=1).ravel()
        self._middles = (np.arange(count) * 3**5 + 3**5 // 2)[:, None]

    def of(self, signals: Signals) -> Floats:
        """The total for each proposition."""
        codes = signals.take(self._rows[0], axis=0)
        for rows in self._rows[1:]:
            codes *= 3
            codes += signals.take(rows, axis=0)
        totals = np.zeros((len(self._groups.lengths), codes.shape[1]))
        step = _CELLS_PER_STEP // codes.shape[1] + 1
        for total, (first, stop) in zip(totals, pairwise(self._groups.bounds.tolist())):
            for start in range(first, stop, step):
                some = slice(start, min(start + step, stop))
                total += self._table.take(codes[some] + self._middles[some], mode="clip").sum(axis=0)
        return totals


def _looked_up(signals: Signals, weights: Weights) -> Floats:
    """A crisp premise has three values, so the calculus need not be worked out for each case."""
    true, false = weights.extremes[:, :1], weights.extremes[:, 1:]
    if weights.decisive:
        return np.where(signals > 0, true, np.where(signals < 0, false, 0))
    rows: Floats = (signals > 0) * true
    if weights.reads_failure:
        rows += (signals < 0) * false
    return rows


def _rounded(evidence: Floats) -> Floats:
    scaled: Floats = evidence * _GRAIN
    np.rint(scaled, out=scaled)
    scaled *= 1 / _GRAIN
    return scaled


def _ordered(values: Floats, ranged: bool) -> Floats:
    return joined(np.minimum(*ends(values)), np.maximum(*ends(values))) if ranged else values


def _sums(sides: tuple[Signals, ...], slopes: Floats) -> Floats:
    return np.stack([np.einsum("lc,lc->l", side, slopes) for side in sides])
