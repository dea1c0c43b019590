"""`kex+` as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from kbshell.base import KnowledgeBase
from kbshell.data.frames import as_polars, is_pandas
from kbshell.data.matching import read_for
from kbshell.data.reading import read_table
from kbshell.data.table import Floats, Nominal
from kbshell.errors import KbshellError
from kbshell.learning.kexplus.learner import KexPlus
from kbshell.learning.learner import Examples
from kbshell.learning.screening import screened
from kbshell.learning.training import fit_best
from kbshell.learning.validation import beliefs_of
from kbshell.model import Theory, Value, as_value
from kbshell.progress import Monitor


class RuleClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A page of weighted rules. It takes arrays, and pandas or polars frames with text and missing cells.

    The parameters are those of `kbshell.learn`; `class_weight` is as in scikit-learn. After `fit`,
    `knowledge_base_` holds the rules, to print, save or consult. An array's columns are `x0`, `x1`, ...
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = replace(tags.input_tags, allow_nan=True, string=True)
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        try:
            inputs = read_table(self._frame(X, reset=True))
            name = _goal_name(y, inputs.columns)
            y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
            check_consistent_length(range(len(inputs)), y)
            check_classification_targets(y)
            self.classes_, codes = np.unique(y, return_inverse=True)
            weights = compute_sample_weight(self.class_weight, y) if self.class_weight else None
            monitor = Monitor(self.time_limit)
            examples = Examples(inputs, Nominal(name, codes, self._values()), weights)
            learner = self._learner()
            theory = fit_best(learner, screened(examples, monitor, self.keep), monitor, learner.seed)
            assert isinstance(theory, Theory)
        except KbshellError as error:
            raise ValueError(str(error)) from None
        self.knowledge_base_ = KnowledgeBase(theory)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The belief in each of `classes_`, exactly as the knowledge base gives it."""
        check_is_fitted(self)
        theory = self.knowledge_base_.theory
        return beliefs_of(theory, read_for(theory, self._frame(X, reset=False)).inputs, self._values())

    def predict(self, X: Any) -> Any:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _learner(self) -> KexPlus:
        state = self.random_state
        return KexPlus(
            self.max_rules,
            self.max_conditions,
            tuple(self.increasing),
            tuple(self.decreasing),
            str(self._values()[-1] if self.toward is None else _value(self.toward)),
            self.strict,
            seed=state if isinstance(state, int) else check_random_state(state).randint(2**31),
        )

    def _values(self) -> tuple[Value, ...]:
        """The classes as the rules spell them. Labels such as `1` and `1.0` would be one value there."""
        values = tuple(map(_value, self.classes_.tolist()))
        return values if len(set(values)) == len(values) else tuple(f"class {each}" for each in self.classes_)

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


def _goal_name(y: Any, taken: Mapping[str, object]) -> str:
    name = getattr(y, "name", None)
    name = name if isinstance(name, str) and name else "class"
    while name in taken:
        name += "_"
    return name
