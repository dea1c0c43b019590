import numpy as np
import pytest
from sklearn.naive_bayes import CategoricalNB

from tests.learning.classics.tables import (
    Listener,
    accuracy,
    beliefs,
    categorical,
    disc,
    examples_of,
    fit,
    taught,
)


def test_the_rules_of_naive_bayes_give_scikit_learns_probabilities():
    examples = examples_of(categorical(200, 0))
    codes, labels = np.column_stack([column.codes for column in examples.inputs]), examples.target.codes
    oracle = CategoricalNB(alpha=1 / 3, class_prior=(np.bincount(labels) + 1 / 3) / 201).fit(codes, labels)
    theory = fit("bayes", examples)
    assert beliefs(theory, examples) == pytest.approx(oracle.predict_proba(codes), abs=0.002)
    assert theory.size.conditions == 12


def test_naive_bayes_learns_the_same_row_by_row():
    rows = disc(256, 0)
    assert taught("bayes", rows).model().rules == fit("bayes", examples_of(rows)).rules


def parity(count):
    """The class is whether a and b agree, and c is noise."""
    cells = np.random.default_rng(0).choice(["u", "v"], (count, 3)).tolist()
    return [{"a": a, "b": b, "c": c, "class": "same" if a == b else "other"} for a, b, c in cells]


def test_tan_links_the_attributes_that_depend_on_each_other():
    theory = fit("tan", examples := examples_of(parity(200)), listener := Listener())
    assert listener.steps[0].startswith("b depends on a")
    assert accuracy(theory, examples) == 1
    assert accuracy(fit("bayes", examples), examples) < 0.8


def test_the_rules_of_tan_multiply_out_to_its_tables():
    rows = [{name: row[name] for name in ("a0", "a1", "class")} for row in categorical(150, 0)]
    theory = fit("tan", examples := examples_of(rows))

    def count(label, **cells):
        return sum(row["class"] == label and cells.items() <= row.items() for row in rows)

    def joint(label, a0, a1):
        first, alone = (
            (count(label, **cell) + 1 / 3) / (count(label) + 1) for cell in ({"a0": a0}, {"a1": a1})
        )
        second = (count(label, a0=a0, a1=a1) + 5 * alone) / (count(label, a0=a0) + 5)
        return (count(label) + 1 / 3) * first * second

    joints = np.array(
        [[joint(label, row["a0"], row["a1"]) for label in examples.target.values] for row in rows]
    )
    assert beliefs(theory, examples) == pytest.approx(joints / joints.sum(axis=1, keepdims=True), abs=0.002)
