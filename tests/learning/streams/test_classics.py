"""FLORA, STAGGER and COBWEB, each on what it was published for."""

import random

import numpy as np
import pytest

import kbshell
from tests.learning.classics.tables import Listener, clients, examples_of, fit

CONCEPTS = (
    lambda x: x["size"] == "small" and x["colour"] == "red",
    lambda x: x["colour"] == "green" or x["shape"] == "circle",
    lambda x: x["size"] != "small",
)
VALUES = {
    "size": ("small", "medium", "large"),
    "colour": ("red", "green", "blue"),
    "shape": ("circle", "square", "triangle"),
}


def blocks(seed, concepts=(0, 1, 2), each=40):
    chance = random.Random(seed)
    cases = [
        {name: chance.choice(values) for name, values in VALUES.items()} for _ in range(each * len(concepts))
    ]
    return [
        x | {"class": "yes" if CONCEPTS[concepts[row // each]](x) else "no"} for row, x in enumerate(cases)
    ]


@pytest.mark.parametrize(("method", "least"), [("adaptive", 0.83), ("flora", 0.77), ("stagger", 0.75)])
def test_the_stagger_protocol(method, least):
    assert np.mean([kbshell.stream(blocks(seed), method=method).accuracy for seed in range(10)]) > least


def test_flora_shrinks_its_window_and_recalls_a_context():
    listener = Listener()
    stream = kbshell.stream(blocks(0, (1, 2, 1), 150), method="flora", monitor=listener)
    assert [(drift.context, drift.returned) for drift in stream.drifts] == [(2, False), (1, True)]
    assert "the window shrinks" in "".join(listener.steps) and "  Recall context 1." in listener.steps


def test_stagger_builds_the_feature_that_the_concept_needs():
    listener = Listener()
    stream = kbshell.stream(blocks(0, (1,), 200), method="stagger", monitor=listener)
    assert "if colour = green or shape = circle then class = yes" in str(stream.kb)
    assert any(step.startswith("  Propose") for step in listener.steps)


def test_cobweb_takes_no_notice_of_labels_and_its_children_add_up():
    def sizes(concept):
        assert not concept.children or sum(each.tallies[0] for each in concept.children) == concept.tallies[0]
        return [concept.tallies[0], *map(sizes, concept.children)]

    rows, listener = clients(150), Listener()
    unlabelled = fit("cobweb", examples_of([row | {"class": "?"} for row in rows]), listener)
    assert sizes(fit("cobweb", examples_of(rows)).root) == sizes(unlabelled.root)
    assert all(
        f"so {operator}." in "".join(listener.steps) for operator in ("place", "create", "merge", "split")
    )


def test_cobwebs_category_utility_is_fishers():
    listener = Listener()
    rows = [{"a": a, "b": b, "class": "?"} for a, b in ("xu", "yv", "xu")]
    fit("cobweb", examples_of(rows), listener, shuffle=False)
    # Pure children guess both attributes, and the root 2 × 5/9 of them: 8/9 gained, over 2 or 3 children.
    assert "place 0.444, create 0.296; so place" in listener.steps[-1]


def test_cobweb_finds_the_four_soybean_diseases(shared_data):
    def concepts(tree):
        return [(tree.size, tree.labelled), *(each for child in tree.children for each in concepts(child))]

    path = shared_data / "cases" / "soybean-small.csv"
    found = concepts(kbshell.cluster(path, [*kbshell.read_table(path).columns][-1], levels=2).tree)
    assert found.count((10, 10)) == 3 and (17, 17) in found


def test_cluster_draws_a_tree_and_places_each_row(cli, examples):
    assert "└─ " in cli("cluster", examples / "loans.csv").out
    paths = cli("cluster", examples / "penguins.csv", "--label", "species", "--json").json["paths"]
    gentoo = (
        species := kbshell.read_table(examples / "penguins.csv")["species"]
    ).codes == species.values.index("Gentoo")
    tops = np.array([path[0] for path in paths])
    assert np.isin(tops, np.unique(tops[~gentoo]))[gentoo].mean() < 0.05
