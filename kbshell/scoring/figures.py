"""Every figure that `evaluate` gives, from labels and predictions."""

import math
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from kbshell.consultation.results import json_ready
from kbshell.data.table import Bools, Floats, Ints
from kbshell.model import Size, Value
from kbshell.scoring import intervals, scores
from kbshell.scoring.groups import GroupFigures
from kbshell.scoring.intervals import Confidence
from kbshell.scoring.scores import Bin, ClassScore, Cutoff, Lift

LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
RARE_LEVELS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05)


@dataclass(frozen=True, kw_only=True)
class Figures:
    """How a model did on some rows. Only those with a label count.

    With `weights`, the tables count rows by weights that are scaled to a mean of 1.
    """

    goal: str
    rows: int
    weights: str | None = None  # the column that the rows are weighted by
    effective_rows: float | None = None  # what they are then worth, which the intervals rest on
    unlabelled: int = 0
    undecided: int = 0
    size: Size | None = None
    version: str | None = None  # of the base
    unseen: dict[str, dict[Value, int]] = field(default_factory=dict)  # cells, by name and unknown value
    needed: dict[str, int] = field(default_factory=dict)  # how many undecided rows wait for each input
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)  # 95%, by the figure's name
    by: str | None = None
    groups: dict[str, GroupFigures] = field(default_factory=dict)

    @property
    def weighting(self) -> str:
        """In a sentence, or nothing if the rows count alike."""
        if self.weights is None or self.effective_rows is None:
            return f"Each line of the data stands for as many rows as its `{self.weights}` says." * bool(
                self.weights
            )
        return (
            f"Figures and counts are weighted by `{self.weights}`. "
            f"The intervals are those of {self.effective_rows:,.0f} rows of equal weight."
        )

    def to_data(self) -> dict[str, Any]:
        """What JSON can hold."""
        figures = {name: json_ready(figure) for name, figure in vars(self).items() if name != "size"}
        return {**figures, **(self.size._asdict() if self.size else dict.fromkeys(Size._fields))}


@dataclass(frozen=True, kw_only=True)
class Classification(Figures):
    """No decision counts as wrong. Calibration is of `positive`, or else of the likeliest class."""

    accuracy: float
    baseline: float
    log_loss: float
    auc: float | None
    classes: dict[Value, ClassScore]
    confusion: list[list[float]]  # by true class, then by decision, with no decision last
    positive: Value | None
    calibration: list[Bin]
    calibration_error: float
    cutoffs: list[Cutoff]
    gini: float | None = None
    ks: float | None = None
    lift: list[Lift] = field(default_factory=list)
    referred: int = 0
    cost: float | None = None  # of the mistakes in a mean row, if the goal has costs
    policy: dict[str, Any] | None = None  # the rows that hard rules decided, beside weighted ones

    @classmethod
    def of(
        cls,
        values: list[Value],
        labels: Ints,
        decisions: Ints,
        beliefs: Floats,
        positive: Value | None = None,
        row_weights: Floats | None = None,
        **facts: Any,
    ) -> Self:
        """`values` may go on past the columns of `beliefs`, with classes that the model does not know."""
        weights = _scaled(row_weights)
        classes = scores.per_class(labels, decisions, beliefs, len(values), weights)
        # A label that the model lacks is often a slip, and says nothing about how good the beliefs are.
        known = labels < beliefs.shape[1]
        known |= not known.any()
        own = scores.part(weights, known)
        truths, beliefs = labels[known], np.pad(beliefs[known], ((0, 0), (0, len(values) - beliefs.shape[1])))
        watched = beliefs.argmax(axis=1) if positive is None else np.full(len(truths), values.index(positive))
        hits, belief = truths == watched, beliefs[np.arange(len(truths)), watched]
        bins, losses = scores.calibration(hits, belief, weights=own), scores.log_losses(truths, beliefs)
        area = _area(truths, beliefs, classes, own)
        is_ranked = positive is not None and hits.any() and not hits.all()
        estimates = {
            "accuracy": intervals.share(labels == decisions, weights),
            "log_loss": intervals.mean(losses, 0, own),
            "calibration_error": _calibration_error(bins, intervals.effective_rows(len(hits), own)),
            "auc": area,
            "gini": area and Confidence(*(2 * end - 1 for end in area)),
            "ks": _separation(hits, belief, own) if is_ranked else None,
        }
        figures: dict[str, Any] = {name: each and each.estimate for name, each in estimates.items()}
        figures["log_loss"] = scores.average(losses, own)
        levels = (*(level for level in RARE_LEVELS if scores.average(hits, own) / 4 < level), *LEVELS)
        return cls(
            rows=len(labels),
            effective_rows=_effective(weights),
            undecided=int((decisions < 0).sum()),
            baseline=scores.baseline(labels, weights),
            classes=dict(zip(values, classes)),
            confusion=scores.confusion(labels, decisions, len(values), weights).tolist(),
            positive=positive,
            calibration=bins,
            cutoffs=[] if positive is None else scores.cutoffs(hits, belief, levels, own),
            lift=scores.lift(hits, belief, own) if is_ranked else [],
            intervals=_ends(estimates),
            **(facts | figures),
        )


@dataclass(frozen=True, kw_only=True)
class Estimation(Figures):
    """The errors of a numeric goal, over the rows that got a number. The baseline always says the median."""

    mean_absolute_error: float | None = None
    root_mean_square_error: float | None = None
    r2: float | None = None
    baseline: float | None = None
    coverage: float | None = None  # the share of labels within the base's own interval, if it gives one

    @classmethod
    def of(
        cls,
        labels: Floats,
        estimates: Floats,
        within: Bools | None = None,
        row_weights: Floats | None = None,
        **facts: Any,
    ) -> Self:
        given = ~np.isnan(estimates)
        errors, truths = (estimates - labels)[given], labels[given]
        if not len(errors):
            return cls(rows=len(labels), undecided=len(labels), **facts)
        weights = scores.part(row_weights, given)
        median = scores.quantiles(truths, np.array([0.5]), weights)
        squares, coverage = intervals.mean(errors**2, 0, weights), None if within is None else within[given]
        confidences = {
            "mean_absolute_error": intervals.mean(np.abs(errors), 0, weights),
            "root_mean_square_error": squares and Confidence(*map(math.sqrt, squares)),
            "r2": _explained(errors, truths, weights),
            "coverage": None if coverage is None else intervals.share(coverage, weights),
        }
        figures: dict[str, Any] = {name: each and each.estimate for name, each in confidences.items()}
        figures["mean_absolute_error"] = scores.average(np.abs(errors), weights)
        figures["root_mean_square_error"] = math.sqrt(scores.average(errors**2, weights))
        return cls(
            rows=len(labels),
            effective_rows=_effective(row_weights),
            undecided=len(labels) - len(errors),
            baseline=scores.average(np.abs(truths - median), weights),
            intervals=_ends(confidences),
            **(facts | figures),
        )

    def to_data(self) -> dict[str, Any]:
        return super().to_data() | {"mae": self.mean_absolute_error, "rmse": self.root_mean_square_error}


def _scaled(weights: Floats | None) -> Floats | None:
    return None if weights is None else weights / weights.mean()


def _effective(weights: Floats | None) -> float | None:
    return None if weights is None else intervals.effective_rows(len(weights), weights)


def _ends(estimates: dict[str, Confidence | None]) -> dict[str, tuple[float, float]]:
    return {name: (each.low, each.high) for name, each in estimates.items() if each}


def _area(
    labels: Ints, beliefs: Floats, classes: list[ClassScore], weights: Floats | None
) -> Confidence | None:
    """The mean AUC over the classes."""
    if (area := scores.mean_auc(classes)) is None:
        return None
    codes = [code for code, each in enumerate(classes) if each.auc is not None]
    influence = sum(intervals.auc_influence(labels == code, beliefs[:, code], weights) for code in codes)
    return Confidence.around(
        area, intervals.standard_error(np.asarray(influence) / len(codes), weights), 0, 1
    )


def _separation(positive: Bools, belief: Floats, weights: Floats | None) -> Confidence:
    """Kolmogorov and Smirnov's statistic: the widest gap between the two classes' distributions of belief."""
    false, true, _ = scores.roc(positive, belief, weights)
    at = np.abs(true - false).argmax()
    variance = sum(
        max(rate * (1 - rate), 0) / intervals.effective_rows(int(side.sum()), scores.part(weights, side))
        for rate, side in ((true[at], positive), (false[at], ~positive))
    )
    return Confidence.around(float(abs(true[at] - false[at])), math.sqrt(variance), 0, 1)


def _calibration_error(bins: list[Bin], effective_rows: float) -> Confidence:
    variance = sum(each.rows * each.observed * (1 - each.observed) for each in bins)
    error = math.sqrt(variance / sum(each.rows for each in bins) / effective_rows)
    return Confidence.around(scores.calibration_error(bins), error, 0, 1)


def _explained(errors: Floats, truths: Floats, weights: Floats | None) -> Confidence | None:
    """R², the share of the labels' variance that the estimates account for."""
    if not np.ptp(truths):
        return None
    variance = scores.variance(truths, weights)
    unexplained = scores.average(errors**2, weights) / variance
    influence = (errors**2 - unexplained * (truths - scores.average(truths, weights)) ** 2) / variance
    return Confidence.around(1 - unexplained, intervals.standard_error(influence, weights), most=1)
