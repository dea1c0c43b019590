"""The numerical parts of `kex+`, against plain numpy and scikit-learn."""

from itertools import combinations

import numpy as np
import pytest

from kbshell.learning.kexplus.covers import as_words, cover_of, rows_of
from kbshell.learning.kexplus.fitting import Design, Likelihood
from kbshell.learning.kexplus.selection import Terms, select, twins_of


def design_of(fires, classes, ridge=1.0):
    words = as_words([cover_of(rows) for rows in fires], fires.shape[1])
    return Design(words, np.array(classes), np.full(len(fires), ridge))


@pytest.mark.parametrize("rows", [1, 63, 64, 65, 200])
def test_a_cover_keeps_its_rows(rows):
    chosen = np.random.default_rng(rows).random(rows) < 0.5
    assert (rows_of(cover_of(chosen), rows) == chosen).all()


def test_the_refit_is_ridge_logistic_regression():
    from sklearn.linear_model import LogisticRegression

    random = np.random.default_rng(0)
    fires, weights = random.random((6, 300)) < 0.4, random.uniform(0.5, 2, 300)
    labels = (random.normal(size=6) @ fires + random.logistic(size=300) > 0).astype(int)
    likelihood = Likelihood(labels, weights, np.zeros((2, 300)))
    ours = likelihood.refit(design_of(fires, [1] * 6, ridge=2), np.zeros(6), 1e-9).weights
    theirs = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-10).fit(fires.T, labels, weights)
    assert ours == pytest.approx(theirs.coef_[0], abs=1e-5)


def test_derivatives_match_finite_differences():
    random = np.random.default_rng(0)
    design = design_of(random.random((7, 130)) < 0.4, [0, 1, 2, 2, 1, 0, 0])
    likelihood = Likelihood(random.integers(0, 3, 130), random.random(130), random.normal(size=(3, 130)))
    weights = random.normal(size=7)
    gradient, hessian = likelihood.derivatives(design, likelihood.at(design, weights))
    for rule, step in enumerate(np.eye(7) * 1e-5):
        down, up = likelihood.at(design, weights - step), likelihood.at(design, weights + step)
        assert gradient[rule] == pytest.approx((down.loss - up.loss) / 2e-5, abs=1e-5)
        change = likelihood.derivatives(design, down)[0] - likelihood.derivatives(design, up)[0]
        assert hessian[rule] == pytest.approx(change / 2e-5, abs=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_no_single_move_improves_a_selection(seed):
    random = np.random.default_rng(seed)
    spread = random.normal(size=(9, 12))
    hessian, gradient, costs = spread @ spread.T, 3 * random.normal(size=9), random.random(9)
    terms = Terms(costs, np.ones(9), np.zeros(9, int), np.zeros((9, 9), bool))
    chosen, weights, _ = select(gradient, hessian, np.zeros(3), terms, kept=1, most=5, moves=100)

    def solved(rules):
        return np.linalg.solve(hessian[np.ix_(rules, rules)], gradient[rules])

    def worth(rules):
        return gradient[rules] @ solved(rules) / 2 - costs[rules].sum()

    chosen = chosen.tolist()
    assert chosen[0] == 0 and len(chosen) <= 5 and weights[chosen] == pytest.approx(solved(chosen))
    for others in ([0, *rest] for size in range(5) for rest in combinations(range(1, 9), size)):
        if len({*others} - {*chosen}) <= 1 and len({*chosen} - {*others}) <= 1:
            assert worth(others) <= worth(chosen) + 0.01


def test_twins_share_nine_rows_in_ten_and_their_class():
    fires = np.arange(200) < np.array([[100], [91], [80], [100]])
    assert np.argwhere(twins_of(design_of(fires, [0, 0, 0, 1]))).tolist() == [[0, 1], [1, 0]]
