"""Every figure that `evaluate` gives, from labels and predictions."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.model import Size, Value
from kbshell.scoring import scores
from kbshell.scoring.scores import Bin, ClassScore, Cutoff

LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
RARE_LEVELS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05)


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """How a model did on some rows. Only those with a label count."""

    goal: str
    rows: int
    unlabelled: int = 0
    undecided: int = 0
    size: Size | None = None
    unseen: dict[str, dict[Value, int]] = field(default_factory=dict)  # cells, by name and unknown value

    def to_data(self) -> dict[str, Any]:
        """What JSON can hold."""
        figures = {name: _plain(figure) for name, figure in vars(self).items() if name != "size"}
        return {**figures, **(self.size._asdict() if self.size else dict.fromkeys(Size._fields))}


@dataclass(frozen=True, kw_only=True)
class Classification(Evaluation):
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
    referred: int = 0
    cost: float | None = None  # of the mistakes in a mean row, if the goal has costs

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
        bins = scores.calibration(hits, belief)
        levels = (*(level for level in RARE_LEVELS if hits.mean() / 4 < level), *LEVELS)
        return cls(
            rows=len(labels),
            undecided=int((decisions < 0).sum()),
            accuracy=scores.accuracy(labels, decisions),
            baseline=scores.baseline(labels),
            log_loss=scores.log_loss(truths, beliefs),
            auc=scores.mean_auc(classes),
            classes=dict(zip(values, classes)),
            confusion=scores.confusion(labels, decisions, len(values)).tolist(),
            positive=positive,
            calibration=bins,
            calibration_error=scores.calibration_error(bins),
            cutoffs=[] if positive is None else scores.cutoffs(hits, belief, levels),
            **facts,
        )


@dataclass(frozen=True, kw_only=True)
class Estimation(Evaluation):
    """The errors of a numeric goal, over the rows that got a number. The baseline always says the median."""

    mean_absolute_error: float | None = None
    root_mean_square_error: float | None = None
    baseline: float | None = None

    @classmethod
    def of(cls, labels: Floats, estimates: Floats, **facts: Any) -> Self:
        given = ~np.isnan(estimates)
        errors, truths = (estimates - labels)[given], labels[given]
        if len(errors):
            facts["mean_absolute_error"] = float(np.abs(errors).mean())
            facts["root_mean_square_error"] = float(np.sqrt((errors**2).mean()))
            facts["baseline"] = float(np.abs(truths - np.median(truths)).mean())
        return cls(rows=len(labels), undecided=len(labels) - len(errors), **facts)


def _plain(figure: Any) -> Any:
    if hasattr(figure, "_asdict"):
        return figure._asdict()
    if isinstance(figure, dict):
        return {str(key): _plain(each) for key, each in figure.items()}
    if isinstance(figure, list):
        return [*map(_plain, figure)]
    return figure if figure is None or isinstance(figure, (int, float)) else str(figure)
