"""The checks that every registered learner must pass."""

import json
from copy import deepcopy
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from kbshell.data.table import Nominal, Table
from kbshell.errors import KbshellError
from kbshell.language import parse_theory
from kbshell.learning.incremental import resume
from kbshell.learning.registry import make_learner, methods
from kbshell.learning.saving import is_saved_predictor, load_predictor, model_text
from kbshell.learning.settings import configured, settings_of
from kbshell.learning.validation import beliefs_of
from kbshell.progress import Monitor
from tests.learning.classics.tables import (
    Listener,
    accuracy,
    beliefs,
    case_of,
    clients,
    examples_of,
    fit,
    taught,
    teach,
)

every_method = pytest.mark.parametrize("method", methods())
every_incremental = pytest.mark.parametrize(
    "method", [name for name, each in methods().items() if each.incremental]
)

ROWS = clients(80)
TRAIN, TEST = examples_of(ROWS), examples_of(clients(60, seed=1))


@cache
def model_of(method):
    return fit(method, TRAIN)


def assert_probabilities(found):
    assert (found >= 0).all()
    assert found.sum(axis=1) == pytest.approx(1, abs=1e-6)


@every_method
def test_it_learns_an_easy_concept(method):
    assert_probabilities(beliefs(model_of(method), TEST))
    assert accuracy(model_of(method), TEST) >= 0.75


@every_method
def test_it_learns_the_same_again_while_traced_and_leaves_the_examples_alone(method):
    examples, listener = deepcopy(TRAIN), Listener()
    assert model_text(fit(method, examples, listener)) == model_text(model_of(method))
    assert listener.steps
    assert [examples.inputs.row(row) for row in range(len(ROWS))] == [*map(case_of, ROWS)]


@every_method
def test_missing_and_unseen_values_get_beliefs(method):
    odd = {"Home type": ["boat", None, "own"], "příjem": [1e9, None, None], "if": [None, None, "blue"]}
    assert_probabilities(beliefs_of(model_of(method), Table.of(odd), TRAIN.target.values))


@every_method
def test_columns_and_values_are_matched_by_name(method):
    backward = examples_of([dict(reversed(row.items())) for row in reversed(clients(60, seed=1))])
    found = beliefs_of(model_of(method), backward.inputs, TEST.target.values)
    assert found[::-1] == pytest.approx(beliefs(model_of(method), TEST))


@every_method
def test_the_order_of_the_training_columns_hardly_matters(method):
    model = fit(method, replace(TRAIN, inputs=Table(reversed([*TRAIN.inputs]))))
    assert (
        np.mean(beliefs(model, TEST).argmax(axis=1) == beliefs(model_of(method), TEST).argmax(axis=1)) >= 0.9
    )


@every_method
def test_many_classes_of_which_one_has_no_row(method):
    examples = examples_of([{"sign": f"s{row % 12}", "class": row % 12 + 1} for row in range(120)])
    target = Nominal("class", examples.target.codes + 1, (0, *examples.target.values))
    examples = replace(examples, target=target)
    assert accuracy(fit(method, examples), examples) >= 0.9


@every_method
@pytest.mark.parametrize("part", ["one row", "one class", "no column"])
def test_it_copes_with_what_a_fold_may_hold(method, part):
    rows = {"one row": slice(1), "one class": TRAIN.target.codes == 0, "no column": slice(9)}[part]
    examples = TRAIN.take(rows)
    model = fit(method, replace(examples, inputs=Table([], 9)) if part == "no column" else examples)
    assert_probabilities(found := beliefs(model, TEST))
    assert part == "no column" or (found.argmax(axis=1) == TEST.target.values.index(ROWS[0]["class"])).all()


@every_method
def test_predicting_changes_nothing(method):
    model = model_of(method)
    before, whole = model_text(model), beliefs(model, TEST)
    assert beliefs(model, TEST.take(slice(7, 8))) == pytest.approx(whole[7:8])
    assert beliefs(model, TEST.take(slice(0))).shape == (0, 2)
    assert model_text(model) == before


@every_method
def test_the_saved_model_predicts_alike(method, tmp_path):
    (path := tmp_path / "model").write_text(model_text(model_of(method)), encoding="utf-8")
    loaded = load_predictor(path) if is_saved_predictor(path) else parse_theory(path.read_text("utf-8"))
    assert beliefs(loaded, TEST) == pytest.approx(beliefs(model_of(method), TEST))


@every_method
def test_a_heavier_class_is_believed_more(method):
    examples = examples_of(clients(60, noise=0.3))
    examples = replace(examples, inputs=examples.inputs.without("příjem", "since"))
    light, heavy = (
        beliefs(fit(method, replace(examples, weights=np.array(weights)[examples.target.codes])), examples)[
            :, 0
        ].mean()
        for weights in ([1.0, 5.0], [5.0, 1.0])
    )
    assert heavy > light + 0.1


@every_method
def test_told_to_stop_it_still_gives_a_model(method):
    assert_probabilities(beliefs(fit(method, TRAIN, Monitor(time_limit=0)), TEST))


@every_method
def test_a_setting_of_zero_works_or_is_refused_by_name(method):
    few = TRAIN.take(slice(10))
    for setting in (
        name for name, kind in settings_of(method).items() if kind in (int, float) and name != "seed"
    ):
        try:
            model = configured(method, {setting: "0"}).fit(few, Monitor())
        except KbshellError as refusal:
            assert setting in str(refusal)
        else:
            assert_probabilities(beliefs(model, few))


@every_incremental
def test_an_online_model_resumes_as_if_it_had_not_stopped(method):
    whole, part = taught(method, ROWS), taught(method, ROWS[:37])
    part.beliefs_one({"Home type": "boat"})
    early = part.model()
    text = model_text(early)
    resumed = resume(make_learner(method), json.loads(json.dumps(part.to_data(), allow_nan=False)))
    assert teach(resumed, ROWS[37:]).to_data() == whole.to_data() == teach(part, ROWS[37:]).to_data()
    assert model_text(early) == text


@every_incremental
def test_an_online_models_snapshot_predicts_as_the_online_model_does(method):
    online, rows = taught(method, ROWS), [*clients(30, seed=1), {"Home type": "boat", "class": "bad"}]
    if method in ("adaptive", "stagger"):  # their rules allow for missing cells only once they are saved
        rows = [row for row in rows[:-1] if None not in row.values()]
    classes = TRAIN.target.values
    own = [[online.beliefs_one(case_of(row))[value] for value in classes] for row in rows]
    assert beliefs_of(online.model(), examples_of(rows).inputs, classes) == pytest.approx(
        np.array(own), abs=0.02
    )


@every_incremental
def test_new_columns_values_and_classes_may_turn_up(method):
    assert taught(method, []).beliefs_one(case_of(ROWS[0])) == {}
    newcomer = {"Home type": "boat", "moored": "yes", "class": "sailor"}
    online = taught(method, [*ROWS[:30], *(row for old in ROWS[30:] for row in (old, newcomer))])
    found = online.beliefs_one(case_of(newcomer))
    assert max(found, key=found.get) == "sailor"
    assert sum(found.values()) == pytest.approx(1)
