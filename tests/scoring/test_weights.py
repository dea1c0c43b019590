"""`evaluate`, `monitor` and `report` on rows that do not count alike."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import kbshell
from kbshell.model import Comment, Profile
from kbshell.model.heading import without_score
from kbshell.progress import Monitor


class Notes(Monitor):
    text = ""

    def note(self, message):
        self.text += message


def survey(seed, rows=3000, rural=0.5, shift=0.0):
    """A tenth of the people are rural, which no column shows, but they are `rural` of the sample."""
    random = np.random.default_rng(seed)
    is_rural = random.random(rows) < rural
    age, owner = random.integers(18, 85, rows), random.random(rows) < np.where(is_rural, 0.95, 0.3)
    odds = np.exp(shift - 0.04 * (age - 50) - 2.5 * is_rural + 1.5 * owner)
    return pd.DataFrame(
        {
            "age": age,
            "owner": np.where(owner, "own", "rent"),
            "wt": np.where(is_rural, 100 / rural, 900 / (1 - rural)) * random.lognormal(0, 0.3, rows),
            "spend": (2000 + 10 * age + 400 * owner - 1200 * is_rural) * random.lognormal(0, 0.2, rows),
            "online": np.where(random.random(rows) < odds / (1 + odds), "on", "off"),
        }
    )


def learned(frame, target="online", **options):
    base = kbshell.learn(frame[["age", "owner", "wt", target]], monitor=Monitor(), **options)
    return kbshell.parse(str(base))


@pytest.fixture(scope="module")
def base():
    return learned(survey(0), weights="wt")


@pytest.fixture(scope="module")
def amounts():
    return learned(survey(0), "spend", weights="wt")


def evaluated(base, frame, **options):
    return kbshell.evaluate(base, frame, monitor=Monitor(), **options)


def alerts(base, frame, **options):
    return {each.kind for each in kbshell.monitor(base, frame, listener=Monitor(), **options).alerts}


def said(base, frame):
    cases = [base.run({"age": age, "owner": owner}) for age, owner in zip(frame.age, frame.owner)]
    return [case.decision(base.goals[0]) for case in cases], cases


def test_the_figures_of_classes_are_those_of_scikit_learn(base):
    frame = survey(1, 500)
    found = evaluated(base, frame, positive="on", by="owner")
    by = {"sample_weight": frame.wt / frame.wt.mean()}
    decisions, cases = said(base, frame)
    belief, truth = np.array([case.beliefs["online"]["on"] for case in cases]), frame.online
    assert found.accuracy == pytest.approx(metrics.accuracy_score(truth, decisions, **by))
    assert found.log_loss == pytest.approx(metrics.log_loss(truth == "on", belief, **by))
    assert found.auc == pytest.approx(metrics.roc_auc_score(truth == "on", belief, **by))
    false, true, _ = metrics.roc_curve(truth == "on", belief, **by)
    assert found.ks == pytest.approx(np.abs(true - false).max())
    assert np.array(found.confusion)[:, :2] == pytest.approx(
        metrics.confusion_matrix(truth, decisions, labels=[*found.classes], **by)
    )
    assert found.classes["on"].f1 == pytest.approx(metrics.f1_score(truth, decisions, pos_label="on", **by))
    cutoff = next(each for each in found.cutoffs if each.cutoff == 0.6)
    assert cutoff.precision == pytest.approx(metrics.precision_score(truth == "on", belief > 0.6, **by))
    owners = frame[frame.owner == "own"]
    rate = np.average(owners.online == "on", weights=owners.wt)
    assert found.groups["own"].figures["observed_rate"].estimate == pytest.approx(rate)
    assert found.groups["rent"].is_reference  # fewer rows, but more people


def test_the_errors_of_a_number_are_those_of_scikit_learn(amounts):
    frame = survey(1, 500)
    found, pair = evaluated(amounts, frame), (frame.spend, said(amounts, frame)[0])
    for figure, oracle in [
        (found.mean_absolute_error, metrics.mean_absolute_error),
        (found.root_mean_square_error, metrics.root_mean_squared_error),
        (found.r2, metrics.r2_score),
    ]:
        assert figure == pytest.approx(oracle(*pair, sample_weight=frame.wt))
    assert evaluated(amounts, survey(2)).coverage == pytest.approx(0.9, abs=0.03)


def test_the_size_of_the_weights_is_no_evidence(base):
    frame = survey(1)
    found, scaled = evaluated(base, frame), evaluated(base, frame.assign(wt=(frame.wt * 1e6).round()))
    assert found.effective_rows == pytest.approx(frame.wt.sum() ** 2 / (frame.wt**2).sum())
    alike, plain = evaluated(base, frame.assign(wt=7)), evaluated(base, frame, weights="none")
    for name in found.intervals:
        assert found.intervals[name] == pytest.approx(scaled.intervals[name])
        assert alike.intervals[name] == pytest.approx(plain.intervals[name])


def test_intervals_hold_the_figure_of_the_population(base):
    truth, samples = evaluated(base, survey(1, 100_000)), [survey(seed, 400) for seed in range(2, 102)]
    ends = [evaluated(base, each).intervals for each in samples]
    for name in ("accuracy", "log_loss", "auc"):
        assert 88 <= sum(each[name][0] < getattr(truth, name) < each[name][1] for each in ends) < 100


def test_which_weights_are_used_is_said(base):
    frame, plain = survey(1, 300), evaluated(base, survey(1, 300), weights="none")
    assert plain.weights is None
    kbshell.evaluate(base, frame, monitor=(notes := Notes()))
    assert "Rows are weighted by `wt`" in notes.text
    renamed = frame.rename(columns={"wt": "w2"})
    assert base.evaluate(renamed, monitor=(notes := Notes())).accuracy == plain.accuracy
    assert "no column `wt`, so each of its rows counts once" in notes.text
    assert base.evaluate(renamed, weights="w2").accuracy == evaluated(base, frame).accuracy != plain.accuracy
    for wrong, message in [(frame.assign(wt=-1), "row 1: the weight"), (frame.assign(wt=0), "above 0")]:
        with pytest.raises(kbshell.KbshellError, match=message):
            evaluated(base, wrong)
    with pytest.raises(kbshell.KbshellError, match="no column `w3`"):
        evaluated(base, frame, weights="w3")


def test_rows_without_a_weight_or_a_label_do_not_count(base):
    frame = survey(1, 300)
    holed = frame.assign(
        wt=frame.wt.where(frame.index >= 50, 0), online=frame.online.where(frame.index < 250)
    )
    assert evaluated(base, holed, by="owner").confusion[0] == pytest.approx(
        evaluated(base, frame[50:250]).confusion[0]
    )


def test_a_table_of_counts_stands_for_its_rows():
    def rows(seed, **options):
        frame = survey(seed, **options)
        return frame.assign(age=np.where(frame.age < 50, "young", "old"))[["age", "owner", "online"]]

    def counts(frame):
        return frame.value_counts().reset_index(name="wt")

    base = learned(counts(rows(0)), weights="wt")
    found, plain = evaluated(base, counts(rows(1))), evaluated(base, rows(1))
    assert (found.rows, found.confusion) == (3000, plain.confusion)
    assert found.intervals["accuracy"] == pytest.approx(plain.intervals["accuracy"])
    assert not alerts(base, counts(rows(1)))
    assert "calibration" in alerts(base, counts(rows(1, shift=1)))


@pytest.mark.parametrize("rural", [0.5, 0.1, 0.8])
def test_the_same_population_raises_no_alert_however_it_is_sampled(base, amounts, rural):
    for each in (base, amounts):
        assert not alerts(each, survey(1, rural=rural))
        assert not alerts(each, survey(1, rural=rural), against=survey(0))


def test_a_plain_sample_of_the_population_raises_no_alert(base):
    assert not alerts(base, survey(1, rural=0.1).drop(columns="wt"))


def test_another_population_raises_alerts(base, amounts):
    frame = survey(1)
    assert {"psi", "calibration"} <= alerts(base, frame, weights="none")
    assert {"psi", "calibration"} <= alerts(base, frame.assign(wt=1 / frame.wt))
    assert "calibration" in alerts(base, survey(1, shift=-0.8))
    assert "calibration" in alerts(amounts, frame.assign(spend=frame.spend * 1.2))


def test_a_few_heavy_rows_raise_no_alert(base):
    for seed in range(1, 11):
        frame = survey(seed, rural=0.1)
        assert not alerts(base, frame.assign(wt=np.where(frame.index < 12, 5e4, 1)))


def test_a_profile_without_weights_is_compared_with_rows_without_them():
    base = learned(survey(0), weights="wt", class_weights={"on": 3})
    assert not any(each.effective for each in base.theory.all(Profile))
    assert not kbshell.monitor(base, survey(1), listener=(notes := Notes())).alerts
    assert "profile counts rows without their weights" in notes.text


@pytest.mark.parametrize("class_weights", ["balanced", {"on": 8}])
def test_class_weights_raise_no_alert(class_weights):
    base, frame = (
        learned(survey(0, shift=-2), class_weights=class_weights, ignore=["wt"]),
        survey(1, shift=-2),
    )
    found = kbshell.monitor(base, frame, listener=Monitor())
    assert not found.alerts
    assert found.overall.outcomes["calibration"][0] == pytest.approx(
        found.overall.outcomes["calibration"][1], abs=0.02
    )
    assert not alerts(base, frame[frame.online == "off"][:15])
    later = pd.concat([frame.assign(year=1), survey(2, shift=-0.5).assign(year=2)])
    assert "calibration" in alerts(base, later, by="year")
    base.evaluate(frame, monitor=(notes := Notes()))
    assert "learned with class weights" in notes.text


def test_a_report_is_weighted(base):
    frame = survey(1)
    page = kbshell.report(base, frame, by="owner", monitor=Monitor())
    assert f"{evaluated(base, frame).accuracy:.1%}" in page
    assert "of the data, weighted by wt." in page and "with 0 alerts" in page
    assert re.search(r"rows of equal weight\.\s+Rules that", page)
    assert not re.search(r">[\d,]+\.\d{6,}", page)
    plain = kbshell.report(base, frame, weights="none", monitor=Monitor())
    assert "which count alike" in plain and "with 0 alerts" not in plain
    rules = kbshell.parse("goal online: one of on, off. if owner = own then online = on (0.6).")
    share = np.average(frame.owner == "own", weights=frame.wt)
    assert f"<small>{share:.1%}</small>" in kbshell.report(rules, frame, weights="wt", monitor=Monitor())


def test_the_score_of_learn_says_how_rows_were_counted(base, amounts):
    for each in (base, amounts):
        assert "# with rows weighted by `wt`,\n# " in str(each)
        assert not any("weighted by" in line.text for line in without_score(each.theory).all(Comment))
    balanced = learned(survey(0, 300), class_weights="balanced")
    assert "# with classes weighted (balanced), not as they occur,\n" in str(balanced)
    assert "# with " not in str(learned(survey(0, 300)))


def test_the_validation_data_of_learn_are_weighted_if_they_can_be():
    frame, later = survey(0, 500).drop(columns="spend"), survey(1, 500)
    for rows, words in [(later, "rows weighted by `wt`"), (later.drop(columns="wt"), "rows counted alike")]:
        found = kbshell.learn_and_score(frame, weights="wt", validate=rows, monitor=Monitor())
        assert found.score.accuracy == pytest.approx(evaluated(found.model, rows).accuracy)
        assert words in str(found.score)
