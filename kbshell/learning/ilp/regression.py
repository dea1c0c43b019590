"""Fits weights to relational features with the default learner's search, penalties and fitter."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from kbshell.data.table import Bools, Floats, Ints, Numeric, Series
from kbshell.learning.core.bins import Bins, NumberBins, ValueBins
from kbshell.learning.core.coding import CodedTable
from kbshell.learning.core.constraints import Constraints
from kbshell.learning.core.losses import ClassLoss
from kbshell.learning.core.premises import ColumnTest, Form, Premise
from kbshell.learning.core.stepwise import Stepwise
from kbshell.learning.ilp.features import Feature
from kbshell.learning.ilp.modes import Language

_MOST_CLAUSES = 60
_MOST_FEATURES = 4  # in one clause


class Boldness(NamedTuple):
    """A feature pays as if it were picked from so many `columns`. `ridge` is a factor on the usual one."""

    columns: float
    ridge: float
    is_linear: bool = False  # whether a rule has one test only, and a number one slope over its whole range


# From the default learner's own setting to one for many weak effects in data with little noise.
BOLDNESSES = (
    Boldness(math.inf, 1.0),
    Boldness(40, 0.5, is_linear=True),
    Boldness(40, 1.0),
    Boldness(20, 0.25),
    Boldness(10, 0.05),
)


class WeightedPremises(NamedTuple):
    """The first premise is empty. Each has a row of `weights`: its log-odds for each class."""

    table: CodedTable
    premises: list[Premise]
    weights: Floats

    def scores(self, columns: list[Series]) -> Floats:
        """A row of log-odds for each case."""
        table = _ClosedWorld(columns, self.table.bins, len(columns[0]))
        return np.asarray(table.features(self.premises).T @ self.weights)


def fitted(
    columns: dict[Feature, Series], labels: Ints, classes: int, language: Language, boldness: Boldness
) -> WeightedPremises:
    bias, monitor = language.bias, language.prover.monitor
    table = _ClosedWorld(list(columns.values()), list(_bins(columns, boldness)), len(labels))
    table.column_length = math.log(2 * min(len(columns), boldness.columns) or 1)
    loss = ClassLoss.of(labels, classes, np.ones(len(labels)))
    limits = _BodyLimits(
        int(min(_MOST_CLAUSES, bias.max_clauses)),
        1 if boldness.is_linear else _MOST_FEATURES,
        np.zeros((len(columns), loss.outputs), np.int64),
        table.sizes,
        literals=tuple(len(each.body) + (each.variable is not None) for each in columns),
        most_literals=bias.max_body,
        only_slopes=_whole_slopes(table) if boldness.is_linear else {},
    )
    with threadpool_limits(1, "blas"):  # threads would add in a different order on each run
        stepwise = Stepwise(table, loss, limits)
        stepwise.penalty = replace(stepwise.penalty, caution=boldness.ridge)
        for _ in stepwise.rounds():
            if monitor.should_stop() and stepwise.size:
                break
        final = stepwise.finished()
    weights = final.fit.weights
    return WeightedPremises(table, final.premises, np.c_[0 * weights, weights] if classes == 2 else weights)


class _ClosedWorld(CodedTable):
    """A test of a number that is not there is false in a clause, where a plain rule would leave it open."""

    def undetermined(self, premise: Premise) -> Bools | None:
        return None


@dataclass(frozen=True, eq=False)
class _BodyBins(ValueBins):
    """A long body was picked from many, so it must gain more than a short one to be believed."""

    nats: float = 0.0

    def length(self, named: int) -> float:
        return super().length(named) + self.nats


def _bins(columns: dict[Feature, Series], boldness: Boldness) -> Iterator[Bins]:
    costs = np.sort([each.cost for each in columns])
    for feature, series in columns.items():
        if isinstance(series, Numeric):
            yield NumberBins.of(series)
        else:
            rivals = int(costs.searchsorted(feature.cost, "right"))  # the features that are no longer
            yield _BodyBins(np.arange(1, 3), False, math.log(max(1.0, rivals / boldness.columns)))


@dataclass(frozen=True, eq=False)
class _BodyLimits(Constraints):
    literals: tuple[int, ...] = ()  # that a test of each column takes
    most_literals: int = 0
    only_slopes: Mapping[int, ColumnTest] = field(default_factory=dict)  # the one test that a column may have

    def allow(self, premise: Premise) -> bool:
        fits = sum(self.literals[test.column] for test in premise) <= self.most_literals
        return fits and all(self.only_slopes.get(test.column, test) == test for test in premise)


def _whole_slopes(table: CodedTable) -> dict[int, ColumnTest]:
    return {
        column: ColumnTest(column, Form.RISES, bins.knots.item(0), bins.knots.item(-1))
        for column, bins in enumerate(table.bins)
        if isinstance(bins, NumberBins) and len(bins.knots) > 1
    }
