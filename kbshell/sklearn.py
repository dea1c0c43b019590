"""`kex+` as scikit-learn estimators."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    _check_sample_weight,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from kbshell.base import KnowledgeBase
from kbshell.data.frames import as_polars, is_pandas
from kbshell.data.matching import read_for
from kbshell.data.reading import read_table
from kbshell.data.table import Floats, Nominal, Numeric, Table
from kbshell.errors import KbshellError
from kbshell.learning.core.rows import counted_out
from kbshell.learning.kexplus.learner import KexPlus
from kbshell.learning.learner import AnyExamples, Examples, Measurements
from kbshell.learning.screening import screened
from kbshell.learning.validation import beliefs_of, numbers_of
from kbshell.model import Value, as_value
from kbshell.progress import Monitor


class _RuleEstimator(BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = replace(tags.input_tags, allow_nan=True, string=True)
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        try:
            inputs = read_table(self._frame(X, reset=True))
            labels = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
            check_consistent_length(range(len(inputs)), labels)
            weights = None
            if sample_weight is not None:
                weights = _check_sample_weight(sample_weight, labels, dtype=float, ensure_non_negative=True)
            examples, monitor = self._examples(inputs, y, labels, weights), Monitor(self.time_limit)
            examples = counted_out(examples.take(examples.row_weights > 0))
            effects = tuple(self.increasing), tuple(self.decreasing), self._toward()
            learner = KexPlus(
                self.max_rules, self.max_conditions, *effects, self.strict, raw_dates=tuple(self.keep)
            )
            theory = learner.fit(screened(examples, monitor, self.keep), monitor)
        except KbshellError as error:
            raise ValueError(str(error)) from None
        self.knowledge_base_ = KnowledgeBase(theory)
        return self

    def _toward(self) -> str | None:
        return None

    def _inputs(self, X: Any) -> Table:
        check_is_fitted(self)
        return read_for(self.knowledge_base_.theory, self._frame(X, reset=False)).inputs

    def _frame(self, X: Any, reset: bool) -> pl.DataFrame:
        """The data under the names that `fit` saw."""
        if is_pandas(X) or isinstance(X, pl.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
            if not all(X.shape):
                raise ValueError(f"The data must have rows and columns, not the shape {X.shape}.")
            frame = as_polars(X)
        else:
            array = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)
            frame = pl.DataFrame({str(place): _cells(column) for place, column in enumerate(array.T)})
        if reset:
            named = hasattr(self, "feature_names_in_")
            self._names = frame.columns if named else [f"x{place}" for place in range(frame.width)]
        return frame.rename(dict(zip(frame.columns, self._names)))


class RuleClassifier(ClassifierMixin, _RuleEstimator):  # type: ignore[misc]
    """A page of weighted rules. It takes arrays, and pandas or polars frames with text and missing cells.

    The parameters are those of `kbshell.learn`; `class_weight` is as in scikit-learn, and `random_state`
    changes nothing. After `fit`, `knowledge_base_` holds the rules. An array's columns are `x0`, `x1`, ...

    >>> model = RuleClassifier().fit([[age] for age in range(40)], ["minor"] * 18 + ["adult"] * 22)
    >>> model.predict([[12], [30]]).tolist()
    ['minor', 'adult']
    """

    def __init__(
        self,
        max_rules: int | None = None,
        max_conditions: int = 4,
        *,
        increasing: Sequence[str] = (),
        decreasing: Sequence[str] = (),
        toward: Value | None = None,
        strict: bool = False,
        keep: Sequence[str] = (),
        class_weight: Mapping[Any, float] | str | None = None,
        time_limit: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.max_rules, self.max_conditions, self.strict = max_rules, max_conditions, strict
        self.increasing, self.decreasing, self.toward = increasing, decreasing, toward
        self.keep, self.class_weight = keep, class_weight
        self.time_limit, self.random_state = time_limit, random_state

    def predict_proba(self, X: Any) -> Floats:
        """The belief in each of `classes_`, exactly as the knowledge base gives it."""
        inputs = self._inputs(X)
        return beliefs_of(self.knowledge_base_.theory, inputs, self._values())

    def predict(self, X: Any) -> Any:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _examples(self, inputs: Table, y: Any, labels: Any, weights: Floats | None) -> AnyExamples:
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if self.class_weight:
            by_class = compute_class_weight(
                self.class_weight, classes=self.classes_, y=labels, sample_weight=weights
            )
            weights = by_class[codes] * (1 if weights is None else weights)
        return Examples(
            inputs, Nominal(_goal_name(y, inputs.columns, "class"), codes, self._values()), weights
        )

    def _toward(self) -> str:
        return str(self._values()[-1] if self.toward is None else _value(self.toward))

    def _values(self) -> tuple[Value, ...]:
        """The classes as the rules spell them. Labels such as `1` and `1.0` would be one value there."""
        values = tuple(map(_value, self.classes_.tolist()))
        return values if len(set(values)) == len(values) else tuple(f"class {each}" for each in self.classes_)


class RuleRegressor(RegressorMixin, _RuleEstimator):  # type: ignore[misc]
    """A page of rules that add up to a number. It takes what `RuleClassifier` takes.

    >>> model = RuleRegressor().fit([[hours] for hours in range(40)], [5 + 2 * hours for hours in range(40)])
    >>> model.predict([[10]]).round().tolist()
    [25.0]
    """

    def __init__(
        self,
        max_rules: int | None = None,
        max_conditions: int = 4,
        *,
        increasing: Sequence[str] = (),
        decreasing: Sequence[str] = (),
        strict: bool = False,
        keep: Sequence[str] = (),
        time_limit: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.max_rules, self.max_conditions, self.strict = max_rules, max_conditions, strict
        self.increasing, self.decreasing, self.keep = increasing, decreasing, keep
        self.time_limit, self.random_state = time_limit, random_state

    def predict(self, X: Any) -> Floats:
        return self._numbers(X)[0]  # type: ignore[no-any-return]

    def predict_interval(self, X: Any) -> Floats:
        """For each row, the ends of an interval that holds nine in ten new rows."""
        return self._numbers(X)[1:].T

    def _numbers(self, X: Any) -> Floats:
        inputs = self._inputs(X)
        return numbers_of(self.knowledge_base_.theory, inputs)

    def _examples(self, inputs: Table, y: Any, labels: Any, weights: Floats | None) -> AnyExamples:
        numbers = check_array(labels, ensure_2d=False, dtype=float, input_name="y")
        return Measurements(inputs, Numeric(_goal_name(y, inputs.columns, "value"), numbers), weights)


def _cells(column: Any) -> Any:
    if column.dtype.kind in "iuf":
        return column
    return pl.Series(
        [None if cell is None else str(_value(cell)) for cell in column.tolist()], dtype=pl.String
    )


def _value(label: object) -> Value:
    if isinstance(label, (bool, np.bool_)):
        return str(label).lower()
    return as_value(label if isinstance(label, (int, float)) else str(label))


def _goal_name(y: Any, taken: Mapping[str, object], default: str) -> str:
    name = getattr(y, "name", None)
    name = name if isinstance(name, str) and name else default
    while name in taken:
        name += "_"
    return name
