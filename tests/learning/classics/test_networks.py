import math

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from kbshell.errors import KbshellError
from kbshell.learning.classics.networks.layers import backward
from kbshell.model import Theory
from tests.learning.classics.tables import accuracy, beliefs, categorical, disc, examples_of, fit

XOR = examples_of([{"x": x, "y": y, "class": x ^ y} for x in (0, 1) for y in (0, 1)])
OR = examples_of([{"x": x, "y": y, "class": x | y} for x in (0, 1) for y in (0, 1)])


def one_hot(examples):
    return np.hstack([np.eye(len(column.values))[column.codes] for column in examples.inputs])


@pytest.mark.parametrize("form", ["batch", "incremental"])
def test_xor_needs_the_hidden_layer(form):
    assert accuracy(fit("perceptron", OR, form=form), OR) == 1
    assert accuracy(fit("perceptron", XOR, form=form), XOR) < 1
    assert accuracy(fit("backprop", XOR, form=form), XOR) == 1


def test_the_propagated_errors_are_the_gradient():
    random = np.random.default_rng(0)
    layers = [random.normal(size=(4, 5)), random.normal(size=(6, 3))]
    data = random.normal(size=(7, 3)), random.integers(3, size=7), random.random(7)

    def loss(flat):
        return backward([flat[:20].reshape(4, 5), flat[20:].reshape(6, 3)], *data)[0]

    numeric = approx_fprime(np.concatenate(layers, axis=None), loss)
    assert np.concatenate(backward(layers, *data)[1], axis=None) == pytest.approx(numeric, abs=1e-5)


def test_a_perceptron_on_categories_is_rules_that_give_logistic_regression():
    theory = fit("perceptron", examples := examples_of(categorical(200, 0)), decay=1)
    oracle = LogisticRegression(tol=1e-8).fit(one_hot(examples), examples.target.codes)
    assert isinstance(theory, Theory)
    assert beliefs(theory, examples) == pytest.approx(oracle.predict_proba(one_hot(examples)), abs=0.01)


def test_cascade_correlation_fits_the_two_spirals():
    turns = [(step * math.pi / 16, 6.5 * (104 - step) / 104) for step in range(97)]
    rows = [
        {"x": side * radius * math.sin(angle), "y": side * radius * math.cos(angle), "class": side}
        for angle, radius in turns
        for side in (1, -1)
    ]
    network = fit("cascade", spirals := examples_of(rows), hold_out=0)
    assert (len(spirals), accuracy(network, spirals)) == (194, 1)


def test_cascade_correlation_adds_neurons_only_where_they_help():
    assert fit("cascade", examples_of(disc(200, 0))).hidden
    line = [
        row | {"class": "left" if row["x"] < 0 else "right"} for row in disc(200, 0) if abs(row["x"]) > 0.1
    ]
    assert not fit("cascade", examples_of(line)).hidden


@pytest.mark.parametrize("classes", ["AB", "ABC"])
def test_the_saved_machine_has_the_solvers_margins(classes):
    examples = examples_of([row for row in categorical(200, 0, noise=0.3) if row["class"] in classes])
    points = one_hot(examples)
    oracle = SVC(gamma=1 / points.var(axis=0).sum(), decision_function_shape="ovo").fit(
        points, examples.target.codes
    )
    machine = fit("svm", examples)
    margins = machine.margins(machine.schema.encode(examples.inputs))[:, *np.triu_indices(len(classes), 1)]
    expected = oracle.decision_function(points)
    assert margins == pytest.approx(-expected[:, None] if len(classes) == 2 else expected, abs=1e-6)


def test_the_incremental_machine_is_within_a_point_of_the_batch_one():
    train, test = examples_of(disc(1500, 0, noise=0.05)), examples_of(disc(3000, 1, noise=0.05))
    batch, incremental = (accuracy(fit("svm", train, form=form), test) for form in ("batch", "incremental"))
    assert incremental > batch - 0.01 > 0.9


@pytest.mark.parametrize(
    ("method", "rows", "message"),
    [
        ("svm", [{"x": row, "class": row % 2} for row in range(20_001)], "at most 20,000 rows"),
        (
            "backprop",
            [{"town": f"t{row}", "class": row % 2} for row in range(5001)],
            "5,001 of them from `town`",
        ),
    ],
)
def test_a_table_past_a_limit_is_refused(method, rows, message):
    with pytest.raises(KbshellError, match=message):
        fit(method, examples_of(rows))
