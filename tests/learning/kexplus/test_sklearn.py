import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import kbshell
from kbshell.sklearn import RuleClassifier, RuleRegressor


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [RuleClassifier, RuleRegressor])
@pytest.mark.slow
def test_it_passes_the_checks_of_scikit_learn(kind):
    results = check_estimator(kind())
    assert sum(result["status"] == "passed" for result in results) > 40
    check_dataframe_column_names_consistency(kind.__name__, kind())


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_may_hold_text_and_missing_cells(library):
    random = np.random.default_rng(0)
    colour = random.choice(np.array(["red", "blue", None]), 400).tolist()
    size = [None if number > 9 else number for number in random.uniform(0, 10, 400).tolist()]
    labels = np.array([each == "red" or number is None for each, number in zip(colour, size)])
    frame = library.DataFrame({"colour": colour, "Size in cm": size})
    model = RuleClassifier().fit(frame, library.Series(labels).rename("sold"))
    answered = [pair != (None, None) for pair in zip(colour, size)]
    assert (model.predict(frame) == labels)[answered].all()
    saved = kbshell.parse(str(model.knowledge_base_))
    assert model.predict_proba(frame)[:, 1] == pytest.approx(
        saved.predict(frame)["belief_true"].to_numpy(), abs=1e-4
    )
    assert saved.run({"colour": "red", "Size in cm": 3}).decisions == {"sold": "true"}
