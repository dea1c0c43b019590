"""The default learner on streams whose concepts are known."""

import json
import random

import numpy as np
import pandas as pd
import pytest

import kbshell
from kbshell import KbshellError, Stream


def orders(concepts, each=600, noise=0.05, seed=0, told=False):
    """A stretch for each concept. If `told`, a column says which one holds."""
    chance = random.Random(seed)
    for concept in concepts:
        for _ in range(each):
            x = {"a": chance.uniform(0, 10), "b": chance.uniform(0, 10), "colour": chance.choice("rgb")}
            y = {"A": x["a"] > 5, "B": x["colour"] == "r", "C": x["a"] + 2 * x["b"] > 14}[concept]
            yield x | ({"season": concept} if told else {}), y != (chance.random() < noise)


def followed(rows, stream=None):
    stream = stream or Stream()
    for x, y in rows:
        stream.learn_one(x, y)
    return stream


def test_each_drift_is_placed_with_its_rules_and_a_context_returns():
    stream = followed(orders("ABA"))
    away, back = stream.drifts
    assert (away.row, back.row) == pytest.approx((601, 1201), abs=15)
    assert (away.context, away.returned, back.context, back.returned) == (2, False, 1, True)
    assert "if a " in away.dropped[0] and "colour" in away.added[0]
    assert stream.accuracy > 0.92
    assert stream.context_attributes == []


@pytest.mark.parametrize("seed", range(3))
def test_noise_is_no_drift(seed):
    assert followed(orders("C", 3000, 0.15, seed)).drifts == []


def test_a_column_that_tells_contexts_apart_is_named_and_hides_no_drift():
    rows = ((x | {"id": row}, y) for row, (x, y) in enumerate(orders("ABA", told=True)))
    stream = followed(rows)
    assert [drift.context for drift in stream.drifts] == [2, 1]
    assert stream.context_attributes == ["season"]


def test_a_column_that_switches_the_rules_row_by_row_is_named():
    rows = [*orders("A", told=True), *((x | {"season": "Z"}, not y) for x, y in orders("A", seed=1))]
    random.Random(0).shuffle(rows)
    assert "season" in followed(rows).context_attributes


def test_a_slanting_boundary_is_one_rule_and_the_saved_base_predicts_as_the_stream():
    stream, (cases, labels) = followed(orders("C", 1500)), zip(*orders("C", 400, noise=0, seed=1))
    cases[0]["b"] = None
    base = kbshell.parse(str(stream.kb))
    assert "if a + " in str(base) and base.size.rules <= 3
    own = [stream.predict_proba_one(case)[True] for case in cases]
    with_a_gap, *complete = base.predict(pd.DataFrame(cases))["belief_true"].tolist()
    assert complete == pytest.approx(own[1:], abs=0.01)
    assert with_a_gap == pytest.approx(np.mean(labels), abs=0.1)  # only the saved rules allow for gaps
    assert np.mean(stream.predict(list(cases)) == labels) > 0.96


@pytest.mark.parametrize("method", ["adaptive", "flora", "bayes"])
def test_stopping_at_any_row_changes_nothing(method, tmp_path):
    rows, path = [*orders("ABA", 100, noise=0)], tmp_path / "state"
    stream = Stream(method)
    for start in range(0, len(rows), 53):
        followed(rows[start : start + 53], stream)
        assert stream.kb and len(stream.drifts) < 4  # looking leaves no mark either
        stream.save(path)
        stream = Stream.load(path)
    saved = json.loads(path.read_text())
    followed(rows, Stream(method)).save(path)
    assert json.loads(path.read_text()) | {"checksum": 0} == saved | {"checksum": 0}


def test_memory_is_bounded_though_values_and_contexts_keep_coming(tmp_path):
    stream, sizes = Stream(window=50, contexts=2), []
    for turn in range(3):
        rows = enumerate(orders("ABC" * 2, 200, 0, turn))
        followed(((x | {"id": f"{turn}-{row}"}, y) for row, (x, y) in rows), stream).save(tmp_path / "state")
        sizes.append(len(json.dumps(json.loads((tmp_path / "state").read_text())["student"])))
    assert max(sizes) < 1.25 * sizes[0]


def test_classes_come_back_as_python_gave_them():
    stream = Stream()
    assert stream.predict_one({0: 1.5}) is None
    for _ in range(20):
        for sign, label in [(True, "1"), (np.False_, np.True_), (float("nan"), None)]:
            stream.learn_one({0: sign, "gap": pd.NA}, label)
    assert (stream.rows, stream.predict_one({0: True})) == (40, "1")
    assert stream.predict_one({0: False}) is True


def test_partial_fit_is_learning_row_by_row():
    cases, labels = zip(*orders("AB", 150))
    frame, labels, stream = pd.DataFrame(cases), pd.Series(labels, name="late"), Stream()
    stream.partial_fit(frame[:70], labels[:70]).partial_fit(frame[70:], labels[70:])
    assert stream.kb == followed(zip(cases, labels), Stream(target="late")).kb
    numbers = frame[["a", "b"]].to_numpy()
    assert (
        np.mean(Stream().partial_fit(numbers[:150], labels[:150]).predict(numbers[:150]) == labels[:150])
        > 0.9
    )


def test_what_cannot_be_learned_is_refused_and_loses_nothing():
    stream = followed(orders("A", 20))
    with pytest.raises(KbshellError, match="`a` has held numbers so far, and `many` is none"):
        stream.learn_one({"a": "many"}, True)
    assert stream.rows == 20
    with pytest.raises(KbshellError, match="too many to be classes"):
        followed((({"a": 1}, row / 7) for row in range(200)), Stream("bayes"))
    with pytest.raises(KbshellError, match=r"`cn2` cannot learn row by row.*adaptive"):
        Stream("cn2")
