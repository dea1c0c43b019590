from collections import Counter
from itertools import combinations, product

import pytest

from kbshell.learning.saving import model_text
from kbshell.model import atoms
from tests.learning.classics.tables import (
    Listener,
    accuracy,
    case_of,
    categorical,
    clients,
    disc,
    examples_of,
    fit,
    taught,
    teach,
    weather,
)


def rules_of(theory):
    """Each rule as its categories and its class."""
    return {
        (frozenset((atom.name, atom.value) for atom in atoms(rule.premise)), rule.conclusions[0].target.value)
        for rule in theory.rules
        if rule.conditional
    }


def passing(rows, confidence, support):
    """By brute force, the rules of up to three categories that are confident and cover enough of a class."""
    sizes, covered, right = Counter(row["class"] for row in rows), Counter(), Counter()
    for row, length in product(rows, (1, 2, 3)):
        for categories in map(frozenset, combinations(case_of(row).items(), length)):
            covered[categories] += 1
            right[categories, row["class"]] += 1
    return {
        (categories, label)
        for (categories, label), count in right.items()
        if count >= confidence * covered[categories] and count >= support * sizes[label]
    }


@pytest.mark.parametrize("rows", [weather(), clients(150), disc(150, 0), categorical(150, 0, noise=0)])
def test_aq_is_complete_and_consistent(rows):
    theory = fit("aq", examples := examples_of(rows))
    assert accuracy(theory, examples) == 1
    assert {rule.notes.validity for rule in theory.rules if rule.conditional} == {1}


def test_aq_goes_on_past_examples_that_contradict_each_other():
    rows = weather()
    theory = fit("aq", examples_of([*rows, rows[0] | {"class": "P"}]))
    assert accuracy(theory, examples_of(rows[1:])) == 1


def test_cn2_finds_the_concept_under_noise():
    theory = fit("cn2", examples_of(categorical(600, 0, noise=0.2)))
    assert accuracy(theory, examples_of(categorical(300, 1, noise=0))) > 0.97


def test_cn2_covers_a_table_too_small_for_significance():
    theory = fit("cn2", examples := examples_of(weather()))
    assert accuracy(theory, examples) == 1
    assert "if outlook = overcast then class = P" in model_text(theory)


def test_cn2_finds_few_rules_in_noise():
    noise = examples_of(categorical(60, 0, noise=1))
    assert fit("cn2", noise, significance=0.001).size.rules == 0
    assert fit("cn2", noise, significance=1).size.rules > 10


def test_yails_adds_specialises_and_generalises():
    theory = fit("yails", examples_of(disc(300, 0)), listener := Listener())
    assert {"Add:", "Specialise:", "Generalise:"} <= {step.split()[2] for step in listener.steps}
    assert accuracy(theory, examples_of(disc(500, 1))) > 0.88


def test_yails_keeps_to_its_limits():
    online = taught("yails", disc(150, 0, noise=0.2), max_rules=5, memory=20)
    assert online.model().size.rules <= 5
    assert len(online.latest) <= 40


@pytest.mark.parametrize("seed", range(3))
def test_primerose_holds_the_batch_result_after_every_example(seed):
    rows = categorical(40, seed)
    online = taught("primerose", [], accuracy=0.75, coverage=0.25)
    for seen, row in enumerate(rows, 1):
        teach(online, [row])
        good = passing(rows[:seen], 0.75, 0.25)
        shortest = {
            (one, label)
            for one, label in good
            if not any(other < one and same == label for other, same in good)
        }
        assert rules_of(online.model()) == shortest


@pytest.mark.parametrize("seed", range(3))
def test_apriori_finds_every_association_rule(seed):
    rows = categorical(80, seed)
    every = fit("apriori", examples_of(rows), support=0.125, confidence=0.5, select=False)
    assert rules_of(every) == passing(rows, 0.5, 0.125)
    assert rules_of(fit("apriori", examples_of(rows), support=0.125, confidence=0.5)) < rules_of(every)
