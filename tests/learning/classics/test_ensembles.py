import pytest

from kbshell.errors import KbshellError
from tests.learning.classics.tables import Listener, accuracy, disc, examples_of, fit, weather

STUMP = "id3 max_depth=1 prune=no"


def test_bagging_steadies_an_unpruned_tree():
    train, test = examples_of(disc(200, 0, noise=0.15)), examples_of(disc(1000, 1))
    assert (
        accuracy(fit("bagging", train, base="id3 prune=no"), test)
        > accuracy(fit("id3", train, prune=False), test) + 0.02
    )


def test_boosted_stumps_learn_what_no_stump_can():
    train, test = examples_of(disc(300, 0)), examples_of(disc(500, 1))
    assert accuracy(fit("adaboost", train, base=STUMP, rounds=1), test) < 0.7
    assert accuracy(fit("adaboost", train, base=STUMP, rounds=40), test) > 0.85


def test_adaboost_reweights_as_published():
    fit("adaboost", examples_of(weather()), listener := Listener(), base=STUMP, rounds=2)
    # Outlook errs on 4 of 14, which then weigh 1/8 each and the rest 1/20. It then errs on 6 of the rest.
    assert [step.split()[-1] for step in listener.steps] == ["0.286.", "0.300."]


def two_regions(count, seed):
    """A slanted line, which suits a perceptron, in one region; and in the other, squares for a tree."""
    rows = [row | {"region": "west" if place % 4 else "east"} for place, row in enumerate(disc(count, seed))]
    return [
        row | {"class": int(row["x"] > row["y"] if row["region"] == "west" else row["x"] > 0.2)}
        for row in rows
    ]


@pytest.mark.parametrize(("method", "gain"), [("stacking", -0.01), ("expertise", 0.02)])
def test_meta_learning_keeps_up_with_the_best_member(method, gain):
    bases = ("perceptron", "id3 max_depth=1")
    train, test = examples_of(two_regions(600, 0)), examples_of(two_regions(2000, 1))
    alone = max(accuracy(fit("perceptron", train), test), accuracy(fit("id3", train, max_depth=1), test))
    assert accuracy(fit(method, train, bases=bases), test) > alone + gain


@pytest.mark.parametrize(
    ("base", "message"), [("id", "Did you mean"), ("", "not a method"), ("id3 depth=1", "max_depth")]
)
def test_a_wrong_member_is_explained(base, message):
    with pytest.raises(KbshellError, match=message):
        fit("bagging", examples_of(weather()), base=base)
