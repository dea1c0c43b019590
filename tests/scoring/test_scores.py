"""Scores against scikit-learn's."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

from kbshell.scoring import scores
from kbshell.scoring.figures import Classification, Estimation


@pytest.fixture(params=[(0, 2), (1, 2), (2, 5)])
def sample(request):
    seed, classes = request.param
    random = np.random.default_rng(seed)
    beliefs = random.dirichlet(np.ones(classes), 40)[random.integers(0, 40, 500)]  # with many ties
    labels = np.array([random.choice(classes, p=row) for row in beliefs])
    return labels, beliefs.argmax(axis=1), beliefs


def test_figures_equal_scikit_learns(sample):
    labels, decisions, beliefs = sample
    weights = np.arange(len(labels)) + 1.0
    assert scores.accuracy(labels, decisions) == metrics.accuracy_score(labels, decisions)
    assert scores.log_loss(labels, beliefs, weights) == pytest.approx(
        metrics.log_loss(labels, beliefs, sample_weight=weights)
    )
    counts = scores.confusion(labels, decisions, beliefs.shape[1])
    assert counts[:, :-1].tolist() == metrics.confusion_matrix(labels, decisions).tolist()
    rows, precision, recall, f1, auc = zip(*scores.per_class(labels, decisions, beliefs))
    assert np.allclose(
        [precision, recall, f1, rows], metrics.precision_recall_fscore_support(labels, decisions)
    )
    assert auc == pytest.approx(metrics.roc_auc_score(np.eye(len(auc))[labels], beliefs, average=None))


def test_curves_equal_scikit_learns(sample):
    positive, belief = sample[0] == 1, sample[2][:, 1]
    assert np.allclose(
        scores.roc(positive, belief), metrics.roc_curve(positive, belief, drop_intermediate=False)
    )
    untied = belief + np.arange(len(belief)) * 1e-9
    bins = [(each.observed, each.belief) for each in scores.calibration(positive, untied)]
    assert np.allclose(
        np.transpose(bins), calibration_curve(positive, untied, n_bins=10, strategy="quantile")
    )
    for row in scores.cutoffs(positive, belief, [0.1, 0.3]):
        flags = belief > row.cutoff
        assert [row.false_alarms, row.missed, row.caught] == [
            *metrics.confusion_matrix(positive, flags).flat[1:]
        ]
        assert row.precision == metrics.precision_score(positive, flags)
        assert row.accuracy == pytest.approx(metrics.accuracy_score(positive, flags))


def test_no_decision_is_wrong_and_a_certain_mistake_is_finite():
    labels, decisions, beliefs = np.array([0, 0]), np.array([-1, 1]), np.array([[0.0, 0.0], [0.0, 1.0]])
    assert scores.accuracy(labels, decisions) == 0
    assert scores.confusion(labels, decisions, 2).tolist() == [[0, 1, 1], [0, 0, 0]]
    assert scores.log_losses(labels, beliefs) == pytest.approx([np.log(2), 34.54], abs=0.01)
    assert scores.per_class(labels, decisions, beliefs) == [(2, None, 0, 0, None), (0, 0, None, 0, None)]


def drawn(random, rows):
    belief = random.beta(1, 3, rows).round(2).clip(0.01, 0.99)
    labels = (random.random(rows) < belief) * 1
    return Classification.of(
        ["a", "b"], labels, (belief > 0.5) * 1, np.c_[1 - belief, belief], "b", goal="g"
    ), (
        labels,
        belief,
    )


def test_ks_gini_and_lift():
    figures, (labels, belief) = drawn(np.random.default_rng(0), 1000)
    assert figures.ks == pytest.approx(stats.ks_2samp(belief[labels == 1], belief[labels == 0]).statistic)
    assert figures.gini == pytest.approx(2 * metrics.roc_auc_score(labels, belief) - 1)
    top = labels[belief >= figures.calibration[-1].low]
    assert figures.lift[0][1:] == pytest.approx(
        (len(top), top.mean(), top.mean() / labels.mean(), top.sum() / labels.sum())
    )
    assert (figures.lift[-1].top, figures.lift[-1].caught) == pytest.approx((1, 1))


def test_intervals_hold_the_true_figure_about_nineteen_times_in_twenty():
    random = np.random.default_rng(1)

    def estimated(rows):
        estimates = random.normal(size=rows)
        return Estimation.of(estimates + random.normal(size=rows), estimates, goal="g")

    for sample, names in (
        (lambda rows: drawn(random, rows)[0], ("accuracy", "log_loss", "auc", "gini")),
        (estimated, ("mean_absolute_error", "root_mean_square_error", "r2")),
    ):
        truth, samples = sample(200_000), [sample(400).intervals for _ in range(200)]
        for name in names:
            held = np.mean([each[name][0] <= getattr(truth, name) <= each[name][1] for each in samples])
            assert 0.9 <= held <= 0.99, name


def test_auc_weighs_the_rows():
    random = np.random.default_rng(0)
    positive, belief, weights = random.random(200) < 0.3, random.random(200).round(1), random.random(200)
    expected = metrics.roc_auc_score(positive, belief, sample_weight=weights)
    assert scores.auc(positive, belief, weights) == pytest.approx(expected)
