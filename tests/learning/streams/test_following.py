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
    assert with_a_gap == pytest.approx(np.mean(labels), abs=0.1)
    assert own[0] == pytest.approx(0.05 + 0.9 * (6 + cases[0]["a"]) / 20, abs=0.1)  # the true chance
    assert np.mean(stream.predict(list(cases)) == labels) > 0.96


def test_a_missing_cell_or_a_new_value_is_unknown_and_not_a_failed_test():
    stream = followed(orders("B", 800))
    for case in ({}, {"a": 3}, {"a": 3, "colour": None}, {"a": 3, "colour": "pink"}):
        assert stream.predict_proba_one(case)[True] == pytest.approx(0.35, abs=0.04)


def test_gaps_at_random_leave_one_sharp_rule_and_gaps_that_tell_get_their_own():
    chance = random.Random(0)
    stream = followed((x | {"a": None} if chance.random() < 0.3 else x, y) for x, y in orders("A", 1500))
    beliefs = [stream.predict_proba_one({"a": a, "b": 1})[True] for a in (2, None, 8)]
    assert beliefs == pytest.approx([0.05, 0.5, 0.95], abs=0.06) and stream.kb.size.rules == 1
    stream = followed((x | {"b": None} if y else x, y) for x, y in orders("A", 600, noise=0.3))
    assert "b is unknown" in str(stream.kb) and stream.predict_proba_one({"a": 2})[True] > 0.95
    assert stream.predict_proba_one({})[True] == pytest.approx(0.5, abs=0.06)


def humps(rows, seed=0):
    """Three classes whose chances rise and fall with every column."""
    chance = random.Random(seed)
    for _ in range(rows):
        x = {"a": chance.uniform(0, 9), "b": chance.uniform(0, 9), "own home": chance.choice(["yes", "no"])}
        level = 2 * (3 < x["a"] < 7) + (x["b"] - x["a"]) / 4 + (x["own home"] == "yes") * (x["b"] - 3) / 2
        yield x, ["low", "mid", "high"][np.digitize(level + chance.gauss(0, 0.5), [0.5, 2])]


def faults(base):
    return [each.code for each in base.check() if each.code in ("not-monotone", "excluded")]


@pytest.mark.parametrize("before", [0, 500])
def test_it_keeps_effects_monotone_even_against_the_data(before):
    promises = "increasing a toward class = high. decreasing b toward class = high."
    free = followed(humps(before)) if before else Stream()
    if before:
        assert faults(kbshell.parse(str(free.kb) + promises)) == ["not-monotone"] * 2
    stream = free.obey(increasing=["A", "own_home"], decreasing="b", toward="High")
    stream = followed(humps(300, seed=1), stream)
    assert str(stream.kb).count("creasing ") == 3 and stream.kb.size.rules > 1 and not faults(stream.kb)
    for rest in ({}, {"b": 8}, {"b": 2, "own home": "no"}):
        beliefs = [stream.predict_proba_one(rest | {"a": a})["high"] for a in range(10)]
        assert np.diff(beliefs).min() >= -1e-9


def test_a_trend_binds_from_the_first_row_of_its_class():
    early = [(x, y) for x, y in humps(500) if y != "high"]
    stream = followed(early, Stream().obey(decreasing=["a"], toward="high"))
    assert stream.accuracy == followed(early).accuracy
    stream.learn_one({"a": 1.0, "b": 8.0}, "high")
    assert "decreasing a" in str(stream.kb) and not faults(stream.kb)


@pytest.mark.parametrize("method", ["adaptive", "bayes"])
def test_a_column_that_is_excluded_later_leaves_the_rules(method):
    stream = followed(orders("A", 200), Stream(method)).obey(kbshell.parse("exclude a."))
    assert "exclude a." in str(stream.kb) and "a" not in stream.kb.theory.vocabulary
    stream = followed(orders("A", 200, seed=1), stream)
    assert stream.predict_proba_one({"a": 1, "b": 1}) == stream.predict_proba_one({"a": 9, "b": 1})


def test_promises_that_cannot_be_kept_are_refused():
    with pytest.raises(KbshellError, match=r"`colour` must be monotone, but its value `.` is in no order"):
        followed(orders("A", 5), Stream().obey(increasing=["colour"], toward=True))
    with pytest.raises(KbshellError, match="both increasing and decreasing"):
        Stream().obey(increasing=["a"], decreasing=["a"], toward=True)
    with pytest.raises(KbshellError, match="Only `adaptive` can"):
        Stream("bayes").obey(increasing=["a"], toward=True)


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


def test_cases_from_python_are_spelt_as_the_table_that_was_read():
    words, days = ["yes", "no"] * 40, pd.date_range("2024-01-01", periods=80)
    stream = kbshell.stream({"Gift wrap": words, "day": days[::-1], "late": words})
    beliefs = stream.predict_proba_one({"Gift wrap": "no"})
    assert beliefs["no"] > 0.9
    for case in ({"Gift wrap": False}, {"gift_wrap": "No"}):
        assert stream.predict_proba_one(case) == beliefs
    stream.learn_one({"Gift wrap": True, "day": "2024-06-01"}, True)
    assert set(stream.predict_proba_one({})) == {"yes", "no"}
    with pytest.raises(KbshellError, match="0 or more"):
        stream.follow({"Gift wrap": words, "late": words}, skip=-1)
