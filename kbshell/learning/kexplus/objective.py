"""The loss of any rows of some examples, and what the user asks of the effects."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kbshell.data.table import Floats, Ints, Nominal
from kbshell.errors import KbshellError, did_you_mean, listing, option
from kbshell.learning.core import knobs
from kbshell.learning.core.clusters import Clusters
from kbshell.learning.core.coding import Degrees
from kbshell.learning.core.losses import ClassLoss, Loss, NumberLoss
from kbshell.learning.core.rows import RowIdentity, evidence_weights
from kbshell.learning.core.wording import Coding
from kbshell.learning.learner import AnyExamples, Examples
from kbshell.learning.screening import class_code
from kbshell.learning.validation import balanced_sample, strata
from kbshell.model import Monotone, Proposition


class TrainingSet:
    """Examples with their loss. Classes go by name, and a number is scaled to a deviation of about 1."""

    def __init__(self, examples: AnyExamples, identity: RowIdentity, centred: bool = True) -> None:
        self.examples, self.identity, self.strata = examples, identity, strata(examples)
        weights, target = evidence_weights(examples, identity.copies), examples.target
        self.loss: Loss
        if isinstance(target, Nominal):
            self.classes = tuple(sorted(target.values, key=str))
            self.loss = ClassLoss.of(self.strata, len(self.classes), weights)
        else:
            usual = np.median(target.numbers)
            self.centre = float(usual) if centred else 0.0
            # Where most rows have one number, such as no claim, the rest are the point and not outliers.
            uncommon, sizes = target.numbers != usual, np.sort(np.abs(target.numbers - usual))
            is_sparse = 0 < uncommon.mean() <= 0.5
            limit = knobs.OUTLIER * _deviation(sizes[sizes > 0] if is_sparse else sizes)
            self.scale = float(np.sqrt(np.mean(np.minimum(sizes, limit) ** 2))) or 1.0
            self.loss = NumberLoss(
                self.scaled(target.numbers),
                weights.astype(np.float32),
                outlier=limit / self.scale,
                uncommon=uncommon if is_sparse else None,
            )

    def scaled(self, numbers: Floats) -> Degrees:
        return np.clip((numbers - self.centre) / self.scale, -1e6, 1e6).astype(np.float32)

    def loss_of(self, others: AnyExamples) -> Loss:
        """The loss of further rows, which have the same classes and no weights."""
        ones = np.ones(len(others), np.float32)
        if isinstance(others, Examples):
            return ClassLoss.of(strata(others), len(self.classes), others.row_weights)
        assert isinstance(self.loss, NumberLoss)
        return replace(self.loss, targets=self.scaled(others.target.numbers), weights=ones, uncommon=None)

    def sample(self, rows: Ints, size: int) -> tuple[Ints, Loss]:
        """At most about `size` of the rows, with a loss whose best weights are also those of all of them."""
        rows = self.identity.ordered(rows)
        if not isinstance(self.loss, ClassLoss):
            return rows[:size], self.loss.take(rows[:size])
        drawn = rows[balanced_sample(self.strata[rows], size)]
        some, every = (
            np.bincount(self.strata[each], minlength=len(self.classes)) + 1 for each in (drawn, rows)
        )
        loss = self.loss.take(drawn)
        return drawn, replace(loss, offset=ClassLoss.outputs_of(np.log(some / every)[:, None]))

    def clusters(self, rows: Ints) -> Clusters | None:
        if self.examples.groups is None:
            return None
        return Clusters.of(self.examples.groups[rows], self.loss.take(rows).truth, self.identity.copies)

    def trends(self, coding: Coding, monotone: Sequence[Monotone]) -> Ints:
        """A class's belief rises with a column if its score can only rise and the others only fall."""
        names = [each.term for each in coding.inputs]
        trends = np.zeros((len(names), self.loss.outputs), np.int64)
        for each in monotone:
            if each.name not in names:
                hint = did_you_mean(each.name, self.examples.inputs.columns)
                raise KbshellError(f"There is no input `{each.name}` to be monotone. {hint}".strip())
            column = names.index(each.name)
            if not (coding.bins[column].ordered or coding.inputs[column].is_yes_no):
                raise KbshellError(f"`{each.name}` holds categories, which have no order to be monotone in.")
            signs = np.ones(1, int)
            if each.target.value is not None:
                signs = np.where([value == each.target.value for value in self.classes], 1, -1)[
                    -self.loss.outputs :
                ]
            trends[column] = signs if each.increasing else -signs
        return trends

    def monotone(
        self, increasing: Sequence[str], decreasing: Sequence[str], toward: object
    ) -> list[Monotone]:
        target, value = self.examples.target, None
        if both := sorted({*increasing} & {*decreasing}):
            raise KbshellError(f"`{both[0]}` cannot be both increasing and decreasing.")
        if isinstance(target, Nominal) and (increasing or decreasing):
            if toward is None:
                raise KbshellError(
                    f"Say with {option('toward', 'CLASS')} which belief is to be monotone: "
                    f"{listing(target.values)}."
                )
            value = target.values[class_code(target, toward)]
        goal = Proposition(target.name, value)
        return [Monotone(name, name in increasing, goal) for name in (*increasing, *decreasing)]


def _deviation(sizes: Floats) -> float:
    """The root mean square of the sizes, in which a wild one counts only as an outlier just would."""
    deviation = float(np.median(sizes) or sizes.mean())
    for _ in range(20 if deviation else 0):
        deviation *= float(np.sqrt(np.mean(np.minimum(sizes / deviation, knobs.OUTLIER) ** 2)))
    return deviation or 1.0
