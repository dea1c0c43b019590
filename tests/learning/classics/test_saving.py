from pathlib import Path

import pytest

from kbshell.errors import KbshellError
from kbshell.learning.saving import load_predictor, model_text
from tests.learning.classics.tables import beliefs, clients, examples_of, fit

# Saved by the first version of the format: a stack with a model of every classic kind. Never rewrite it.
VERSION_1 = Path(__file__).with_name("version-1.model")


def test_the_first_format_keeps_opening():
    found = beliefs(load_predictor(VERSION_1), examples_of(clients(4, seed=2)))
    assert found[:, 0] == pytest.approx([0.00384, 0.99998, 0.00442, 0.00605], abs=1e-4)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: text.replace('"layers"', '"__class__"'), "damaged"),
        (lambda text: text.replace('"shape":[', '"shape":[2,'), "damaged"),
        (lambda text: text.replace('"version":1', '"version":2'), "later kbshell"),
        (lambda text: text.replace('"kind":"network"', '"kind":"os:system"'), "later kbshell"),
        (lambda text: '{"income": 3}', "not a model"),
    ],
)
def test_a_file_that_is_no_good_is_named(damage, message, tmp_path):
    path = tmp_path / "net.model"
    path.write_text(damage(model_text(fit("perceptron", examples_of(clients(20))))), "utf-8")
    with pytest.raises(KbshellError, match=rf"net\.model.*{message}"):
        load_predictor(path)


def test_text_where_a_number_belongs_is_an_error():
    model = fit("perceptron", examples_of(clients(20)))
    with pytest.raises(KbshellError, match="Row 2: `příjem` must be a number, not `lots`"):
        beliefs(model, examples_of([{"příjem": value, "class": "bad"} for value in (3, "lots")]))
