"""The numerical parts of the core, against plain numpy and scikit-learn."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from kbshell.data.table import Nominal, Numeric, Table
from kbshell.learning.core.fitter import Design, evaluate, gradient, hessians, refit
from kbshell.learning.core.inputs import inputs_of
from kbshell.learning.core.kernels import kernel
from kbshell.learning.core.leads import LeadFinder
from kbshell.learning.core.losses import ClassLoss, NumberLoss
from kbshell.learning.core.passes import one_pass
from kbshell.learning.core.premises import ColumnTest, Form
from kbshell.learning.core.selection import Admission, select
from kbshell.learning.core.wording import Coding
from kbshell.learning.learner import Examples
from kbshell.model import Comparison, conjuncts


def design_of(features, outputs=1, ridge=1.0):
    count = len(features)
    return Design(features.astype(np.float32), np.ones((count, outputs), bool), np.full(count, ridge))


@pytest.mark.parametrize("classes", [2, 8])
def test_the_refit_is_ridge_logistic_regression(classes):
    random = np.random.default_rng(0)
    features, weights = random.random((5, 900)).round(1), random.uniform(0.5, 2, 900)
    labels = (2 * random.normal(size=(classes, 5)) @ features + random.gumbel(size=(classes, 900))).argmax(0)
    loss = ClassLoss.of(labels, classes, weights)
    ours = refit(loss, design_of(features, loss.outputs, 2), np.zeros((5, loss.outputs)), 1e-6).weights
    theirs = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-9, max_iter=999).fit(
        features.T, labels, weights
    )
    assert pytest.approx(theirs.coef_, abs=0.01) == ours.T


def test_the_refit_of_a_number_is_ridge_regression():
    random = np.random.default_rng(0)
    features = random.random((5, 300))
    targets = random.normal(size=5) @ features + random.normal(size=300) / 2
    loss = NumberLoss(targets.astype(np.float32), np.ones(300, np.float32))
    ours = refit(loss, design_of(features, ridge=2), np.zeros((5, 1)), 1e-6).weights
    assert ours[:, 0] == pytest.approx(Ridge(2, fit_intercept=False).fit(features.T, targets).coef_, abs=1e-3)


def test_derivatives_match_finite_differences():
    random = np.random.default_rng(0)
    design = design_of(random.random((4, 130)), outputs=3)
    loss = ClassLoss.of(random.integers(0, 3, 130), 3, random.random(130), random.normal(size=(3, 130)))
    fit = evaluate(loss, design, random.normal(size=(4, 3)) / 2)
    slopes, blocks = gradient(loss, design, fit), hessians(design, loss.curvatures(fit.expected))
    for premise, output in np.ndindex(4, 3):
        step = np.zeros((4, 3))
        step[premise, output] = 0.02
        down, up = evaluate(loss, design, fit.weights - step), evaluate(loss, design, fit.weights + step)
        assert slopes[premise, output] == pytest.approx((down.loss - up.loss) / 0.04, abs=0.005)
        change = gradient(loss, design, down) - gradient(loss, design, up)
        assert blocks[output][premise] == pytest.approx(change[:, output] / 0.04, rel=0.03)


@pytest.mark.parametrize("seed", range(10))
def test_no_single_move_improves_a_selection(seed):
    random = np.random.default_rng(seed)
    spread = random.normal(size=(9, 12))
    hessian, slopes, costs = spread @ spread.T, 3 * random.normal(size=9), random.random(9)
    admission = Admission.plain(costs, np.zeros((9, 1), int), 0.0, 5)
    active = np.arange(9)[:, None] < 3
    for _ in range(4):  # a premise moves once in each selection
        active, weights, _ = select(
            hessian[None], slopes[:, None], np.zeros((9, 1)), active, admission, 1, 99
        )

    def solved(rules):
        return np.linalg.solve(hessian[np.ix_(rules, rules)], slopes[rules])

    def worth(rules):
        return slopes[rules] @ solved(rules) / 2 - costs[rules].sum()

    chosen = np.flatnonzero(active).tolist()
    assert chosen[0] == 0 and len(chosen) <= 5 and weights[chosen, 0] == pytest.approx(solved(chosen))
    for others in ([0, *rest] for size in range(5) for rest in combinations(range(1, 9), size)):
        if len({*others} - {*chosen}) <= 1 and len({*chosen} - {*others}) <= 1:
            assert worth(others) <= worth(chosen) + 0.01


def test_one_pass_over_parts_comes_near_the_fit_to_all_rows():
    random = np.random.default_rng(0)
    x = random.random(30_000)
    table, labels = Table([Numeric("x", x)]), (random.random(30_000) < 0.2 + 0.5 * (x > 0.7)).astype(int)
    coding, loss = Coding.of(inputs_of(table), table, labels), ClassLoss.of(labels, 2, np.ones(30_000))
    premises = [(), (ColumnTest(0, Form.RANGE, 0.7),)]

    def fitted(rows):
        design = design_of(coding.coded(table.take(rows)).features(premises))
        return refit(loss.take(rows), design, np.zeros((2, 1)), 1e-4).weights

    parts = (
        (coding.coded(table.take(rows)), loss.take(rows)) for rows in np.array_split(np.arange(30_000), 4)
    )
    stepped, covered = one_pass(premises, np.ones((2, 1), bool), np.ones(2), fitted(slice(500)), parts)
    assert covered.support.tolist() == [30_000, (x > 0.7).sum()]
    assert np.abs(stepped - fitted(slice(None))).max() < 0.02 < np.abs(fitted(slice(500)) - stepped).max()


def test_leads_are_what_the_residuals_lack():
    random = np.random.default_rng(0)
    a, b = random.uniform(0, 10, (2, 3000))
    labels = random.random(3000) < 1 / (1 + np.exp(2 - 3 * (a > 6) - 3 * (b > 7)))
    examples = Examples(Table([Numeric("a", a), Numeric("b", b.round())]), Nominal("y", 1 * labels, (0, 1)))
    believed = 1 / (1 + np.exp(2 - 3 * (a > 6)))
    best = next(LeadFinder(examples).find((labels - believed)[None], longest=4))
    assert {Comparison("b", ">", 6), Comparison("b", ">", 7)} & {*conjuncts(best.premise)}


def test_a_kernel_runs_where_it_cannot_be_cached():
    scope = {}
    exec("def double(number): return 2 * number", scope)  # it has no file for a cache to stand beside
    assert kernel(scope["double"])(21) == 42


def test_a_kernel_is_compiled_anew_when_one_that_it_calls_changes(tmp_path):
    def cache_name(folder, callee):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "callee.py").write_text(f"@kernel\ndef inner(): return {callee}")
        scope = {}
        exec(compile("def outer(): return 1", str(tmp_path / folder / "caller.py"), "exec"), scope)
        return kernel(scope["outer"]).py_func.__qualname__

    assert cache_name("a", 1) == cache_name("b", 1) != cache_name("c", 2)
