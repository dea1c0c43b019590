"""What scores must explain: two classes, many classes, or a number. Arrays have a line for each output."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from kbshell.data.table import Bools, Floats, Ints, Rows
from kbshell.learning.core import knobs
from kbshell.learning.core.coding import Degrees
from kbshell.learning.core.tails import outlier_limit

LEAST_NOISE = 1e-3


class Loss(Protocol):
    """Minus the log likelihood of some rows, as a function of their scores."""

    @property
    def outputs(self) -> int: ...

    @property
    def weights(self) -> Degrees: ...

    @property
    def truth(self) -> Degrees:
        """What each output should come to in each row."""

    def take(self, rows: Rows) -> Self: ...

    def shifted(self, scores: Degrees) -> Self:
        """The loss of what is added to these scores."""

    def at(self, scores: Degrees) -> tuple[Degrees, Degrees]:
        """The loss of each row, and the expected value of each output there."""

    def residuals(self, expected: Degrees) -> Degrees:
        """Minus the gradient of each row's loss."""

    def curvatures(self, expected: Degrees, lookahead: float = 0) -> Degrees:
        """The second derivatives, after the expected values went a share `lookahead` toward the truth.

        Where a class is unlikely, the curvature grows fast as a rule raises it. Taken where the step begins,
        it would promise far too much of such a rule.
        """


@dataclass(frozen=True, eq=False)
class ClassLoss:
    """Log loss. Two classes have one output, the log-odds of the second; more have one each.

    `offset` holds the scores that other knowledge gives, for each row or for all alike.
    """

    labels: Ints
    weights: Degrees
    offset: Degrees

    @classmethod
    def of(cls, labels: Ints, classes: int, weights: Floats, offset: Floats | None = None) -> Self:
        """`offset` has a line for each class."""
        offset = np.zeros((classes, 1)) if offset is None else offset
        return cls(labels, weights.astype(np.float32), cls.outputs_of(offset))

    @staticmethod
    def outputs_of(log_odds: Floats) -> Degrees:
        """From a line for each class."""
        return np.ascontiguousarray(
            log_odds[1:] - log_odds[:1] if len(log_odds) == 2 else log_odds, np.float32
        )

    @property
    def outputs(self) -> int:
        return len(self.offset)

    @cached_property
    def truth(self) -> Degrees:
        classes = np.arange(self.outputs) + (self.outputs == 1)
        return np.asarray(self.labels == classes[:, None], np.float32)

    def take(self, rows: Rows) -> Self:
        offset = self.offset if self.offset.shape[1] == 1 else self.offset[:, rows]
        return replace(self, labels=self.labels[rows], weights=self.weights[rows], offset=offset)

    def shifted(self, scores: Degrees) -> Self:
        return replace(self, offset=self.offset + scores)

    @property
    def log_shifts(self) -> Floats:
        """An offset that is the same for all rows, by class."""
        return np.asarray(np.r_[[0.0] * (self.outputs == 1), self.offset[:, 0]])

    def as_recorded(self) -> Self:
        """With each class as common as in the table, however it was drawn or weighed. Scores still fit."""
        drawn = np.exp(self.log_shifts)
        counts = np.bincount(self.labels, minlength=len(drawn))
        weighed = (np.bincount(self.labels, self.weights, len(drawn)) + 1e-9) / (counts + 1e-9)
        within = self.weights / weighed[self.labels]
        # Weights that differ less leave more independent cases (Kish, 1965).
        cases = (within.sum() ** 2 / (within @ within)) * (self.weights @ self.weights) / self.weights.sum()
        weights = within / drawn[self.labels]
        weights *= cases / weights.sum()
        offset = self.outputs_of(-np.log(weighed)[:, None])
        return replace(self, weights=weights.astype(np.float32), offset=offset)

    def at(self, scores: Degrees) -> tuple[Degrees, Degrees]:
        scores = scores + self.offset
        if self.outputs == 1:
            top = np.maximum(scores, 0)
            odds = np.exp(np.maximum(scores - top, -50))
            totals = odds + np.exp(np.maximum(-top, -50))
            return (self.weights * (np.log(totals) + top - self.truth * scores))[0], odds / totals
        scores -= scores.max(axis=0)
        own = scores.take(self._own)
        odds = np.exp(np.maximum(scores, -30, out=scores), out=scores)
        totals = odds.sum(axis=0)
        odds /= totals
        return self.weights * (np.log(totals) - own), odds

    @cached_property
    def _own(self) -> Ints:
        """Where each row's own class is, in a flattened array of classes by rows."""
        return self.labels.astype(np.intp) * len(self.labels) + np.arange(len(self.labels))

    def residuals(self, expected: Degrees) -> Degrees:
        return self.weights * (self.truth - expected)

    def curvatures(self, expected: Degrees, lookahead: float = 0) -> Degrees:
        beliefs = expected + lookahead * (self.truth - expected) if lookahead else expected
        return self.weights * beliefs * (1 - beliefs)


def favoured(scores: Floats | Degrees) -> Ints:
    """The class with the highest score in each row, given a line for each output."""
    return np.asarray(scores.argmax(axis=0) if len(scores) > 1 else scores[0] > 0, np.intp)


def class_beliefs(expected: Degrees) -> Degrees:
    """A line for each class, though two classes have only one output."""
    return np.vstack([1 - expected, expected]) if len(expected) == 1 else expected


@dataclass(frozen=True, eq=False)
class NumberLoss:
    """Huber's loss: squared error in units of the noise, which grows only in proportion for outliers."""

    targets: Degrees
    weights: Degrees
    noise: float = 1.0  # the standard deviation of the residuals
    outlier: float = knobs.OUTLIER  # times the noise
    uncommon: Bools | None = None  # where most rows have one target, the others, which alone show its tail
    usual: float = 0.0  # what the noise would be without a long tail, once that is known

    outputs = 1

    @property
    def truth(self) -> Degrees:
        return self.targets[None]

    def take(self, rows: Rows) -> Self:
        uncommon = None if self.uncommon is None else self.uncommon[rows]
        return replace(self, targets=self.targets[rows], weights=self.weights[rows], uncommon=uncommon)

    def shifted(self, scores: Degrees) -> Self:
        return replace(self, targets=self.targets - scores[0])

    def at(self, scores: Degrees) -> tuple[Degrees, Degrees]:
        errors = np.abs(self.targets - scores[0]) / self.noise
        counted = np.minimum(errors, self.outlier)
        return self.weights * counted * (errors - counted / 2), scores

    def residuals(self, expected: Degrees) -> Degrees:
        return self.curvatures(expected) * (self.targets - expected)

    def curvatures(self, expected: Degrees, lookahead: float = 0) -> Degrees:
        errors = np.abs(self.targets - expected) / (self.outlier * self.noise)
        return np.asarray(self.weights / np.maximum(errors, 1) / self.noise**2)

    def local_noise(self, features: Degrees, expected: Degrees) -> Floats:
        """How many times noisier than usual each premise's rows are, if at all. Luck gains that much more."""
        squares = self.residuals(expected)[0] ** 2
        squares /= squares.mean() + 1e-20
        factors = np.stack([squares, np.ones_like(squares)], axis=1)
        sums = (features @ factors).astype(float)
        means = sums[:, 1:] / len(squares)
        noisy, plain = (np.square(features) @ factors - 2 * means * sums + means**2 * len(squares)).T
        return np.asarray(np.maximum(1, noisy / np.maximum(plain, 0.1)))

    def rescaled(self, expected: Degrees, optimism: float, features: Callable[[], Degrees]) -> Self:
        """With the noise that these predictions leave, which on new rows would be `optimism` times more.

        Which errors are outliers is judged afresh too, in the light of the premises' `features`.
        """
        errors, usual = self.targets - expected[0], self.usual or self.outlier * self.noise / knobs.OUTLIER
        rows = self.uncommon if self.uncommon is not None and self.uncommon.any() else slice(None)
        telling = self.take(rows)
        for _ in range(3):
            usual = telling._deviation(errors[rows], knobs.OUTLIER * usual)
        limit = outlier_limit(errors[rows] / usual, lambda: features()[:, rows])
        noise = self._deviation(errors, limit * usual)
        return replace(self, noise=noise * optimism, outlier=limit * usual / noise, usual=usual)

    @property
    def spread(self) -> float:
        """The deviation of the targets. They were scaled to 1, but without a long tail that now counts."""
        return max(1, self._deviation(self.targets - self.targets.mean(), self.outlier * self.noise))

    def _deviation(self, errors: Degrees, most: float) -> float:
        squares = np.minimum(np.abs(errors), most) ** 2
        return max(LEAST_NOISE, float(np.sqrt(squares @ self.weights / self.weights.sum())))
