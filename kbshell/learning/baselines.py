"""What `compare` measures the methods against: scikit-learn's linear models and boosted trees."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from kbshell.data.table import Floats
from kbshell.learning.learner import AnyExamples, Examples
from kbshell.learning.parts.encoding import Schema

BASELINES = ("logistic", "linear", "boosting")
MANY_ROWS = 20_000
MOST_VALUES = 255  # of a column, which boosted trees can take as categories


@dataclass(frozen=True)
class Baseline:
    """`logistic` and `linear` are one ridge model, for classes and for numbers."""

    name: str
    seed: int = 0

    def outputs(self, train: AnyExamples, test: AnyExamples) -> Floats:
        """For each test row, the belief in each class or the number, after learning from `train`."""
        from sklearn import ensemble  # noqa: F401 (it loads the OpenMP library that is limited next)

        with threadpool_limits(
            1 if len(train) < MANY_ROWS else None
        ):  # threads only wait for each other there
            return self._outputs(train, test)

    def _outputs(self, train: AnyExamples, test: AnyExamples) -> Floats:
        schema = Schema("", [], Schema.attributes_of(train.inputs))
        cells, later = schema.encode(train.inputs), schema.encode(test.inputs)
        varies = np.array([len(np.unique(column[~np.isnan(column)])) > 0 for column in cells.T], bool)
        cells, later = (np.c_[each[:, varies], np.zeros(len(each))] for each in (cells, later))
        nominal = np.r_[~schema.numeric[varies], False]
        if not isinstance(train, Examples):
            model = self._model(nominal, False).fit(
                cells, train.target.numbers, last__sample_weight=train.weights
            )
            return np.asarray(model.predict(later))[:, None]
        beliefs, present = np.zeros((len(test), len(train.target.values))), np.unique(train.target.codes)
        if len(present) == 1:
            beliefs[:, present] = 1
        else:
            model = self._model(nominal, True).fit(
                cells, train.target.codes, last__sample_weight=train.weights
            )
            beliefs[:, present] = model.predict_proba(later)
        return beliefs

    def _model(self, nominal: np.ndarray, classes: bool) -> Any:
        from sklearn import compose, ensemble, impute, linear_model, pipeline, preprocessing

        if self.name == "boosting":
            codes = preprocessing.OrdinalEncoder(
                handle_unknown="use_encoded_value", unknown_value=np.nan, max_categories=MOST_VALUES
            )
            parts = [("values", codes, nominal), ("numbers", "passthrough", ~nominal)]
            trees = (
                ensemble.HistGradientBoostingClassifier if classes else ensemble.HistGradientBoostingRegressor
            )
            last = trees(categorical_features=np.sort(nominal)[::-1], random_state=self.seed)
        else:
            indicators = preprocessing.OneHotEncoder(handle_unknown="ignore", max_categories=MOST_VALUES)
            scaled = pipeline.make_pipeline(
                impute.SimpleImputer(add_indicator=True), preprocessing.StandardScaler()
            )
            parts = [("values", indicators, nominal), ("numbers", scaled, ~nominal)]
            last = linear_model.LogisticRegression(max_iter=1000) if classes else linear_model.Ridge()
        return pipeline.Pipeline([("columns", compose.ColumnTransformer(parts)), ("last", last)])
