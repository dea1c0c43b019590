import math
import random
from collections import Counter

import numpy as np
import pytest

from kbshell.data.table import Table
from kbshell.learning.saving import model_text
from kbshell.learning.validation import beliefs_of
from kbshell.model import Comment
from tests.learning.classics.tables import (
    Listener,
    accuracy,
    beliefs,
    categorical,
    clients,
    disc,
    examples_of,
    fit,
    taught,
    weather,
)


def drawing(theory):
    return [comment.text[2:] for comment in theory.all(Comment)][1:]


def test_id3_draws_quinlans_tree():
    assert drawing(fit("id3", examples_of(weather()))) == [
        "class: P (9 of 14)",
        "├─ outlook = sunny: N (3 of 5)",
        "│  ├─ humidity = high: N (3 of 3)",
        "│  └─ humidity = normal: P (2 of 2)",
        "├─ outlook = overcast: P (4 of 4)",
        "└─ outlook = rain: P (3 of 5)",
        "   ├─ windy = no: P (3 of 3)",
        "   └─ windy = yes: N (2 of 2)",
    ]


@pytest.mark.parametrize(
    ("criterion", "scores"),
    [
        ("gain", "outlook 0.247, humidity 0.152, windy 0.048, temperature 0.029"),
        ("ratio", "outlook 0.156, humidity 0.152."),  # the others gain less than the average
        ("gini", "outlook 0.116, humidity 0.092, windy 0.031, temperature 0.019"),
        ("chi2", "outlook 0.253, humidity 0.200, windy 0.067, temperature 0.041"),  # χ² / 14
    ],
)
def test_the_trace_gives_each_attributes_score(criterion, scores):
    fit("id3", examples_of(weather()), listener := Listener(), criterion=criterion)
    assert scores in listener.steps[0]


def test_a_binary_tree_parts_one_value_from_the_rest_and_id5r_finds_it_too():
    examples = examples_of(weather())
    tree = fit("id3", examples, binary=True, prune=False)
    assert drawing(tree)[1:3] == ["├─ outlook = overcast: P (4 of 4)", "└─ outlook != overcast: N (5 of 10)"]
    assert accuracy(tree, examples) == 1
    assert drawing(fit("id5r", examples, binary=True, prune=False)) == drawing(tree)


@pytest.mark.parametrize("seed", range(5))
def test_the_threshold_is_the_best_of_all(seed):
    rows = disc(40, seed, noise=0.2)

    def remainder(name, threshold):
        parts = [Counter(row["class"] for row in rows if (row[name] > threshold) == side) for side in (0, 1)]
        return -sum(count * math.log(count / part.total()) for part in parts for count in part.values())

    test = fit("id3", examples_of(rows), prune=False, max_depth=1).rules[-1].premise
    best = min(remainder(name, row[name]) for name in "xy" for row in rows)
    assert remainder(test.left, test.right) == pytest.approx(best)


def test_unpruned_it_fits_every_example_and_pruned_it_ignores_noise():
    noisy, clean = examples_of(disc(300, 0, noise=0.2)), examples_of(disc(500, 1))
    whole, pruned = fit("id3", noisy, prune=False), fit("id3", noisy)
    assert accuracy(whole, noisy) == 1
    assert pruned.size.rules < whole.size.rules / 1.5
    assert accuracy(pruned, clean) > accuracy(whole, clean)


def test_a_value_without_a_branch_gets_the_beliefs_of_the_last_node():
    cases = Table.of({"outlook": ["sunny", "sunny", "foggy"], "humidity": [None, "dry", "high"]})
    found = beliefs_of(fit("id3", examples_of(weather())), cases, ["P"])[:, 0]
    root = 9.5 / 15
    assert found == pytest.approx([(2 + root) / 6, (2 + root) / 6, root], abs=0.002)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("rows", [weather(), clients(45, noise=0.2), categorical(60, 0, noise=0.2)])
def test_id5r_gives_id3s_tree_in_any_order(rows, seed):
    rows = random.Random(seed).sample(rows, len(rows))
    settings = {"prune": seed % 2 == 0, "max_depth": 3 if seed == 3 else 40}
    for seen in (len(rows) // 2, len(rows)):
        batch = fit("id3", examples_of(rows[:seen]), **settings)
        assert taught("id5r", rows[:seen], **settings).model().rules == batch.rules


def test_id5r_catches_up_after_a_long_stream():
    examples = examples_of(categorical(260, 1))
    assert model_text(fit("id5r", examples)).replace("ID5R", "ID3") == model_text(fit("id3", examples))


def test_id4_discards_subtrees_where_id5r_transposes_them():
    steps = {}
    for method in ("id4", "id5r"):
        fit(method, examples_of(weather()), listener := Listener())
        steps[method] = {step.split()[0] for step in listener.steps} & {"Discard", "Pull"}
    assert steps == {"id4": {"Discard"}, "id5r": {"Pull"}}


def test_id4_need_not_give_id3s_tree():
    examples = examples_of(disc(80, 0))
    id4, id3 = (fit(method, examples, prune=False) for method in ("id4", "id3"))
    assert accuracy(id4, examples) == 1
    assert not np.allclose(beliefs(id4, examples), beliefs(id3, examples))
