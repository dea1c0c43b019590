"""What a flat base believes of its own rows when some of their cells are hidden.

Arrays over rows have a line for each class, or for each rule.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.learning.core.coding import Degrees
from kbshell.learning.core.flat import FlatBase, Premises

HIDDEN = 0.3  # the share of the cells that is hidden at random


class Allowance(NamedTuple):
    """What each rule does while its premise is undetermined."""

    neutral: Floats  # by rule and class: the part of its weight that still counts
    doubts: Floats  # by rule: how much all evidence weakens


class PartialCases(NamedTuple):
    """Some rows, with some cells missing."""

    held: Degrees  # the sum of the weights, as far as their premises are known to hold
    open_rules: Degrees  # 1 where a premise is undetermined
    rows: Ints

    @classmethod
    def joined(cls, parts: "list[PartialCases]") -> "PartialCases":
        return cls(*(np.concatenate(each, axis=-1) for each in zip(*parts)))


class Posterior(NamedTuple):
    beliefs: Degrees
    evidence: Degrees  # the log-odds that the rules add to the prior, once doubts have weakened them
    trust: Degrees  # the factor that the doubts left on the evidence


@dataclass(frozen=True)
class HidingTrial:
    """A base, and the rows on which it is tried."""

    base: FlatBase
    premises: Premises
    known: Degrees  # by rule and row: its degree with nothing hidden, or NaN
    truths: Degrees  # by class and row: how likely a new row like this one is to have that class
    row_weights: Degrees
    shares: Floats

    @property
    def entropy(self) -> float:
        """The log loss of the shares alone."""
        return float(-np.average(self.truths, axis=1, weights=self.row_weights) @ np.log(self.shares))

    def as_if_unseen(self, allowance: Allowance) -> Self:
        """With labels that are blurred until they bear the beliefs out no better than new rows would.

        Rules fit the rows that they came from too well, so doubts fitted to those would be too small.
        """
        beliefs, shares = self.outcome(self.whole(), allowance).beliefs, self.shares[:, None]
        found, expected, by_chance = (
            np.average((beliefs * each).sum(axis=0), weights=self.row_weights)
            for each in (self.truths, beliefs, shares)
        )
        blur = np.clip((found - expected) / max(found - by_chance, 1e-9), 0, 1)
        return replace(self, truths=((1 - blur) * self.truths + blur * shares).astype(np.float32))

    def whole(self) -> PartialCases:
        return self._cases(self.known, np.arange(self.known.shape[1]))

    def blank(self) -> PartialCases:
        degrees = self.premises.take(slice(1)).hiding(np.ones((len(self.premises.inputs), 1)))
        return self._cases(degrees, np.zeros(1, int))

    def scattered(self, hideable: Bools, least: int) -> PartialCases:
        """With cells hidden at random. Rows are repeated until there are at `least` so many."""
        rows = np.tile(np.arange(self.known.shape[1]), -(-least // self.known.shape[1]))
        hidden = np.random.default_rng(0).random((len(hideable), len(rows))) < HIDDEN * hideable[:, None]
        return self._cases(self.premises.take(rows).hiding(hidden), rows)

    def without(self, column: int, most: int | None = None) -> PartialCases:
        """The first rows, with one input hidden in them all."""
        rules, degrees = np.flatnonzero(self.premises.readers[:, column]), self.known[:, :most].copy()
        degrees[rules] = self.premises.take(slice(most)).hiding(self._only(column), rules)
        return self._cases(degrees, np.arange(degrees.shape[1]))

    def said_of_gaps(self, column: int) -> Degrees:
        """What the rules on an input's gaps add to each row, if it is hidden in them all."""
        rules = np.flatnonzero(self.premises.gap_readers[:, column])
        degrees = np.fmax(self.premises.hiding(self._only(column), rules), 0)
        return np.asarray(self.base.weights[rules].T @ degrees, np.float32)

    def _only(self, column: int) -> Bools:
        return np.asarray(np.arange(len(self.premises.inputs)) == column)[:, None]

    def _cases(self, degrees: Degrees, rows: Ints) -> PartialCases:
        held = self.base.weights.T.astype(np.float32) @ np.fmax(degrees, 0)
        return PartialCases(held, np.isnan(degrees).astype(np.float32), rows)

    def outcome(self, cases: PartialCases, allowance: Allowance) -> Posterior:
        sums = np.vstack([allowance.neutral.T, allowance.doubts]).astype(np.float32) @ cases.open_rules
        neutral, trust = allowance.neutral.sum(axis=0)[:, None], 1 / np.sqrt(1 + sums[-1])
        evidence = (cases.held + sums[:-1] - neutral.astype(np.float32)) * trust
        scores = (self.base.start[:, None] + neutral).astype(np.float32) + evidence
        odds = np.exp(np.maximum(scores - scores.max(axis=0), -30))
        return Posterior(odds / odds.sum(axis=0), evidence, trust)

    def figures(self, cases: PartialCases, allowance: Allowance) -> tuple[float, float]:
        """The log loss, and by how much mean belief in the decision exceeds accuracy."""
        beliefs, truths = self.outcome(cases, allowance).beliefs, self.truths[:, cases.rows]
        by_row = -(truths * np.log(beliefs)).sum(axis=0), (decided(beliefs) * (beliefs - truths)).sum(axis=0)
        loss, excess = np.average(by_row, axis=1, weights=self.row_weights[cases.rows])
        return float(loss), float(excess)


def decided(beliefs: Degrees) -> Degrees:
    """1 for the likeliest class of each row, shared out in a tie."""
    best = (beliefs == beliefs.max(axis=0)).astype(np.float32)
    return np.asarray(best / best.sum(axis=0))
