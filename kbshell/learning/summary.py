"""A model's score in a few figures, as `learn` and `compare` give it and a base's heading keeps it."""

from typing import NamedTuple, TypeAlias

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.learner import AnyExamples, Examples, Measurements, Model
from kbshell.learning.preparing import Roles
from kbshell.learning.validation import beliefs_of, numbers_of
from kbshell.scoring import scores
from kbshell.scoring.weighting import class_weights_text

RARE = 0.15  # the share of the rarer of two classes, below which accuracy says little


class ClassSummary(NamedTuple):
    """The baselines are those of knowing only how common each class is. `basis` says on which rows."""

    accuracy: float
    baseline: float
    log_loss: float
    rows: int
    basis: str
    baseline_log_loss: float
    auc: float | None  # for two classes
    rare_class: str | None
    flagged: int | None  # the rows for which the rare class is the likeliest

    def __str__(self) -> str:
        text = f"Accuracy {self.accuracy:.1%} (majority baseline {self.baseline:.1%}), "
        text += f"log loss {self.log_loss:.3f}"
        if self.rare_class is not None or self.log_loss >= self.baseline_log_loss:
            text += f" (baseline {self.baseline_log_loss:.3f})"
        if self.rare_class is not None and self.auc is not None:
            text += f", AUC {self.auc:.3f}"
        if self.flagged == 0:
            text += f",\nwith nobody flagged as `{self.rare_class}` until the goal has a lower cut-off"
        return f"{text},\n{self.basis}."


class NumberSummary(NamedTuple):
    """`coverage` is the share of the rows that lie within the base's interval."""

    r2: float
    rmse: float
    mae: float
    coverage: float | None
    rows: int
    basis: str

    def __str__(self) -> str:
        within = "" if self.coverage is None else f", {self.coverage:.0%} within the interval"
        errors = f"RMSE {_rounded(self.rmse)}, mean absolute error {_rounded(self.mae)}"
        return f"R² {self.r2:.3f}, {errors}{within},\n{self.basis}."


Score: TypeAlias = ClassSummary | NumberSummary


def outputs_of(model: Model, examples: AnyExamples) -> Floats:
    """For each row, the belief in each class; or the number and the ends of its interval."""
    if isinstance(examples, Examples):
        return beliefs_of(model, examples.inputs, examples.target.values)
    return numbers_of(model, examples.inputs).T


def score_of(examples: AnyExamples, outputs: Floats, basis: str) -> Score:
    return (
        _of_classes(examples, outputs, basis)
        if isinstance(examples, Examples)
        else _of_numbers(examples, outputs, basis)
    )


def with_weights_named(score: Score, roles: Roles, validation: AnyExamples | None) -> Score:
    """Weighted figures are not those of the plain rows, so the basis says how these were counted."""
    ways = []
    if roles.weights:
        is_plain = validation is not None and validation.weights is None
        ways.append("rows counted alike" if is_plain else f"rows weighted by `{roles.weights}`")
    if roles.class_weights:
        weighted = f"classes weighted ({class_weights_text(roles.class_weights)}), not as they occur"
        ways.append(weighted if validation is None else "classes counted as they occur")
    return score._replace(basis=f"with {' and '.join(ways)},\n{score.basis}") if ways else score


def _of_classes(examples: Examples, beliefs: Floats, basis: str) -> ClassSummary:
    labels, weights, classes = examples.target.codes, examples.weights, examples.target.values
    shares, decisions = (
        np.bincount(labels, weights, len(classes)) / examples.row_weights.sum(),
        beliefs.argmax(axis=1),
    )
    rarest = int(np.where(shares > 0, shares, 2).argmin())
    is_rare = shares[rarest] < RARE and (len(classes) == 2 or shares.max() > 1 - 2 * RARE)
    return ClassSummary(
        scores.accuracy(labels, decisions, weights),
        float(shares.max()),
        scores.log_loss(labels, beliefs, weights),
        len(labels),
        basis,
        float(-shares @ np.log(np.maximum(shares, 1e-12))),
        scores.auc(labels == rarest, beliefs[:, rarest], weights) if len(classes) == 2 or is_rare else None,
        str(classes[rarest]) if is_rare else None,
        int((decisions == rarest).sum()) if is_rare else None,
    )


def _of_numbers(examples: Measurements, outputs: Floats, basis: str) -> NumberSummary:
    truth, weights = examples.target.numbers, examples.row_weights / examples.row_weights.sum()
    errors, variance = truth - outputs[:, 0], float(weights @ (truth - weights @ truth) ** 2)
    squared = float(weights @ errors**2)
    coverage = (
        float(weights @ ((outputs[:, 1] <= truth) & (truth <= outputs[:, 2])))
        if outputs.shape[1] > 2
        else None
    )
    r2 = 1 - squared / variance if variance else 0.0
    return NumberSummary(r2, squared**0.5, float(weights @ np.abs(errors)), coverage, len(truth), basis)


def _rounded(error: float) -> str:
    return f"{error:,.0f}" if error >= 100 else f"{error:.3g}"
