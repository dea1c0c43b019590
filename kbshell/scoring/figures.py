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
    """How a model did on some rows. Only those with a label count."""

    goal: str
    rows: int
    unlabelled: int = 0
    undecided: int = 0
    size: Size | None = None
    version: str | None = None  # of the base
    unseen: dict[str, dict[Value, int]] = field(default_factory=dict)  # cells, by name and unknown value
    needed: dict[str, int] = field(default_factory=dict)  # how many undecided rows wait for each input
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)  # 95%, by the figure's name
    by: str | None = None
    groups: dict[str, GroupFigures] = field(default_factory=dict)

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
    confusion: list[list[int]]  # by true class, then by decision, with no decision last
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
        **facts: Any,
    ) -> Self:
        """`values` may go on past the columns of `beliefs`, with classes that the model does not know."""
        classes = scores.per_class(labels, decisions, beliefs, len(values))
        # A label that the model lacks is often a slip, and says nothing about how good the beliefs are.
        known = labels < beliefs.shape[1]
        known |= not known.any()
        truths, beliefs = labels[known], np.pad(beliefs[known], ((0, 0), (0, len(values) - beliefs.shape[1])))
        watched = beliefs.argmax(axis=1) if positive is None else np.full(len(truths), values.index(positive))
        hits, belief = truths == watched, beliefs[np.arange(len(truths)), watched]
        bins, losses = scores.calibration(hits, belief), scores.log_losses(truths, beliefs)
        area = _area(truths, beliefs, classes)
        is_ranked = positive is not None and hits.any() and not hits.all()
        estimates = {
            "accuracy": intervals.share(labels == decisions),
            "log_loss": intervals.mean(losses, least=0),
            "calibration_error": _calibration_error(bins),
            "auc": area,
            "gini": area and Confidence(*(2 * end - 1 for end in area)),
            "ks": _separation(hits, belief) if is_ranked else None,
        }
        figures: dict[str, Any] = {name: each and each.estimate for name, each in estimates.items()}
        figures["log_loss"] = float(losses.mean())
        levels = (*(level for level in RARE_LEVELS if hits.mean() / 4 < level), *LEVELS)
        return cls(
            rows=len(labels),
            undecided=int((decisions < 0).sum()),
            baseline=scores.baseline(labels),
            classes=dict(zip(values, classes)),
            confusion=scores.confusion(labels, decisions, len(values)).tolist(),
            positive=positive,
            calibration=bins,
            cutoffs=[] if positive is None else scores.cutoffs(hits, belief, levels),
            lift=scores.lift(hits, belief) if is_ranked else [],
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
    def of(cls, labels: Floats, estimates: Floats, within: Bools | None = None, **facts: Any) -> Self:
        given = ~np.isnan(estimates)
        errors, truths = (estimates - labels)[given], labels[given]
        if not len(errors):
            return cls(rows=len(labels), undecided=len(labels), **facts)
        squares, coverage = intervals.mean(errors**2, least=0), None if within is None else within[given]
        confidences = {
            "mean_absolute_error": intervals.mean(np.abs(errors), least=0),
            "root_mean_square_error": squares and Confidence(*map(math.sqrt, squares)),
            "r2": _explained(errors, truths),
            "coverage": None if coverage is None else intervals.share(coverage),
        }
        figures: dict[str, Any] = {name: each and each.estimate for name, each in confidences.items()}
        figures["mean_absolute_error"] = float(np.abs(errors).mean())
        figures["root_mean_square_error"] = float(np.sqrt((errors**2).mean()))
        return cls(
            rows=len(labels),
            undecided=len(labels) - len(errors),
            baseline=float(np.abs(truths - np.median(truths)).mean()),
            intervals=_ends(confidences),
            **(facts | figures),
        )

    def to_data(self) -> dict[str, Any]:
        return super().to_data() | {"mae": self.mean_absolute_error, "rmse": self.root_mean_square_error}


def _ends(estimates: dict[str, Confidence | None]) -> dict[str, tuple[float, float]]:
    return {name: (each.low, each.high) for name, each in estimates.items() if each}


def _area(labels: Ints, beliefs: Floats, classes: list[ClassScore]) -> Confidence | None:
    """The mean AUC over the classes."""
    if (area := scores.mean_auc(classes)) is None:
        return None
    codes = [code for code, each in enumerate(classes) if each.auc is not None]
    influence = sum(intervals.auc_influence(labels == code, beliefs[:, code]) for code in codes)
    return Confidence.around(area, intervals.standard_error(np.asarray(influence) / len(codes)), 0, 1)


def _separation(positive: Bools, belief: Floats) -> Confidence:
    """Kolmogorov and Smirnov's statistic: the widest gap between the two classes' distributions of belief."""
    false, true, _ = scores.roc(positive, belief)
    at = np.abs(true - false).argmax()
    variance = true[at] * (1 - true[at]) / positive.sum() + false[at] * (1 - false[at]) / (~positive).sum()
    return Confidence.around(float(abs(true[at] - false[at])), math.sqrt(variance), 0, 1)


def _calibration_error(bins: list[Bin]) -> Confidence:
    variance = sum(each.rows * each.observed * (1 - each.observed) for each in bins)
    error = math.sqrt(variance) / sum(each.rows for each in bins)
    return Confidence.around(scores.calibration_error(bins), error, 0, 1)


def _explained(errors: Floats, truths: Floats) -> Confidence | None:
    """R², the share of the labels' variance that the estimates account for."""
    if not (variance := float(truths.var())):
        return None
    unexplained = float((errors**2).mean()) / variance
    influence = (errors**2 - unexplained * (truths - truths.mean()) ** 2) / variance
    return Confidence.around(1 - unexplained, intervals.standard_error(influence), most=1)
