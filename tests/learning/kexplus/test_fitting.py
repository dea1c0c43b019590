"""The numerical parts of `kex+`, against plain numpy and scikit-learn."""

from itertools import combinations

import numpy as np
import pytest

from kbshell.data.table import Numeric
from kbshell.learning.kexplus.covers import as_words, cover_of, rows_of
from kbshell.learning.kexplus.fitting import Design, Likelihood
from kbshell.learning.kexplus.grid import Candidate, Grid
from kbshell.learning.kexplus.scales import Intervals
from kbshell.learning.kexplus.selection import Terms, select
from kbshell.learning.kexplus.twins import twins_of
from kbshell.model import Between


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


@pytest.mark.parametrize(
    ("other", "klass", "twin"),
    [
        ({"a": 65}, 0, True),  # the same column, with two thirds of the rows
        ({"a": 65}, 1, False),
        ({"a": 50}, 0, False),
        ({"a": 100, "b": 80}, 0, True),  # a further test that excludes a fifth
        ({"a": 100, "b": 65}, 0, False),
        ({"b": 95}, 0, True),  # another column that says nearly the same
        ({"b": 80}, 0, False),
    ],
)
def test_the_more_alike_rules_read_the_sooner_they_are_twins(other, klass, twin):
    numbers = np.arange(1.0, 201)
    grid = Grid([Intervals(Numeric(name, numbers), np.arange(5.0, 200, 5)) for name in "ab"], 200)

    def up_to(ends):
        return tuple(("ab".index(name), (2 << end // 5) - 2) for name, end in ends.items())

    rules = [Candidate((), 0), Candidate(up_to({"a": 100}), 0), Candidate(up_to(other), klass)]
    assert np.argwhere(twins_of(grid, rules)).tolist() == ([[1, 2], [2, 1]] if twin else [])


def test_for_many_classes_the_refit_still_finds_the_optimum():
    from sklearn.linear_model import LogisticRegression

    random = np.random.default_rng(0)
    fires = np.vstack([np.ones(900, bool), random.random((3, 900)) < 0.4])
    labels = (2 * random.normal(size=(8, 4)) @ fires + random.gumbel(size=(8, 900))).argmax(axis=0)
    design = design_of(np.tile(fires, (8, 1)), np.repeat(np.arange(8), 4))
    ours = Likelihood(labels, np.ones(900), np.zeros((8, 900))).refit(design, np.zeros(32), 1e-9).weights
    theirs = LogisticRegression(fit_intercept=False, tol=1e-10, max_iter=1000).fit(fires.T, labels)
    assert ours == pytest.approx(theirs.coef_.ravel(), abs=1e-3)


@pytest.mark.parametrize(("step", "low"), [(0.125, 26), (1, 27)])
def test_a_closed_range_keeps_its_round_end_if_few_rows_lie_on_it(step, low):
    numbers, middle = np.arange(20, 40, step, float), ((0, 0b100),)
    grid = Grid([Intervals(Numeric("mass", numbers), np.array([26.0, 33]))], len(numbers))
    grid = grid.with_closed_ranges()
    assert grid.condition(middle) == Between("mass", low, 33)
    assert (rows_of(grid.cover(middle), grid.rows) == ((numbers >= low) & (numbers <= 33))).all()


def test_a_lone_test_and_its_negation_are_twins():
    grid = Grid([Intervals(Numeric("a", np.array([1, 2, 3, np.nan])), np.array([1.0, 2]))], 4)
    rules = [Candidate(((0, mask),), 0) for mask in (0b0010, 0b1100, 0b1000)]
    assert np.argwhere(twins_of(grid, rules)).tolist() == [[0, 1], [1, 0]]
