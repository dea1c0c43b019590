import pytest

import kbshell
from kbshell.learning.preparing import read_examples
from kbshell.learning.registry import methods
from kbshell.learning.training import Splitting
from tests.learning.classics.tables import accuracy, categorical, examples_of, fit

ROWS = categorical(90, 0)


@pytest.fixture
def data(tmp_path):
    lines = [ROWS[0], *(row.values() for row in ROWS)]
    (path := tmp_path / "cases.csv").write_text("".join(",".join(line) + "\n" for line in lines))
    return path


def test_compare_scores_each_method_on_rows_that_it_did_not_see(cli, data):
    found = cli("compare", data, "--methods", "bayes,id3 prune=no,backprop", "--folds", 3, "--json").json
    standings = {each["method"]: each for each in found["methods"]}
    examples = examples_of(ROWS)
    folds = Splitting(3).splits(read_examples(data))
    scores = [
        accuracy(fit("id3", examples.take(train), prune=False), examples.take(test)) for train, test in folds
    ]
    assert standings["id3 prune=no"]["accuracy"] == pytest.approx(sum(scores) / 3)
    assert standings["bayes"]["conditions"] == pytest.approx(12, abs=1)
    assert standings["backprop"]["rules"] is None
    losses = [each["log_loss"] for each in found["methods"]]
    assert losses == sorted(losses)


def test_compare_prints_one_table_and_goes_on_past_a_refusal(cli, data):
    result = cli("compare", data, "--methods", 'bagging base=nonesuch, stacking bases="bayes,tan" folds=2')
    assert result.status == 0
    assert "log loss" in result.out
    assert 'stacking bases="bayes,tan" folds=2' in result.out
    assert "No result for bagging base=nonesuch. There is no method" in result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--methods", "bayes,id33"], "Did you mean `id3`?"),
        (["--methods", "cn2 beam=0"], "`beam` must be at least 1"),
        (["--methods", ","], "at least one method"),
        (["--time-limit", "1e-9"], "stopped before its last fold"),
    ],
)
def test_compare_explains_what_is_wrong(cli, data, arguments, message):
    result = cli("compare", data, *arguments)
    assert result.status == 2
    assert message in result.err


def test_methods_lists_every_learner_and_its_settings(cli):
    assert {each["name"] for each in cli("methods", "--json").json["methods"]} == set(methods())
    assert all(each.advice in cli("methods").out for each in kbshell.methods()[:2])
    assert "--option criterion=gain\n  --option prune=yes" in cli("methods", "id3").out


def test_a_model_that_is_not_rules_can_be_saved_and_scored(cli, data):
    assert cli("learn", data, "--method", "backprop", "--folds", 0, "-o", "net.model").status == 0
    examples = examples_of(ROWS)
    expected = accuracy(fit("backprop", examples), examples)
    assert cli("evaluate", "net.model", data, "--json").json["accuracy"] == pytest.approx(expected, abs=0.03)


def test_a_tree_prints_as_a_tree(cli, data):
    assert "└─ " in cli("learn", data, "--method", "id3", "--folds", 0, "-o", "tree.kb").out
