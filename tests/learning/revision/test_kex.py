"""KEX in batch, against a plain reading of the slides, and its revision."""

import math
from itertools import combinations, product

import numpy as np
import pytest
from scipy.stats import chi2

import kbshell
from kbshell.data.table import Table
from kbshell.learning.kex.learner import Kex
from kbshell.learning.learner import Examples
from kbshell.learning.revision.operations import revise_and_review
from kbshell.model import conjuncts
from kbshell.progress import Monitor
from tests.learning.revision.worlds import ADVISER, drawn, swapped

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def examples_of(rows):
    table = Table.of({name: [row[name] for row in rows] for name in rows[0]})
    return Examples(table.without("y"), table["y"])


def plain_kex(rows, longest):
    """For each kept antecedent, the log-odds of `y = yes`."""
    categories = sorted({item for row in rows for item in row.items() if item[0] != "y" and item[1]})
    antecedents = [frozenset(each) for size in range(longest + 1) for each in combinations(categories, size)]
    covered = {each: [row for row in rows if each <= row.items()] for each in antecedents}
    kept = {}
    for antecedent in sorted(antecedents, key=lambda each: -len(covered[each])):
        if n := len(covered[antecedent]):
            hits = sum(row["y"] == "yes" for row in covered[antecedent])
            composed = sum(log_odds for shorter, log_odds in kept.items() if shorter <= antecedent)
            cw = 1 / (1 + math.exp(-composed))
            if not antecedent or (hits - n * cw) ** 2 / (n * cw * (1 - cw)) > chi2.ppf(0.95, 1):
                share = min(max(hits, 0.5), n - 0.5) / n
                kept[antecedent] = math.log(share / (1 - share)) - composed
    return kept


@pytest.mark.parametrize("seed", range(5))
def test_the_base_is_that_of_the_published_steps(seed):
    random = np.random.default_rng(seed)
    rows = [{name: [None, *"uuvvww"][random.integers(7)] for name in "abcd"} for _ in range(400)]
    for row in rows:
        chance = 0.2 + 0.4 * (row["a"] == "u") + 0.38 * (row["b"] == row["c"])
        row["y"] = "yes" if random.random() < chance else "no"
    theory = Kex(max_conditions=3, min_support=0).fit(examples_of(rows), Monitor())
    found = {}
    for rule in theory.rules:
        (conclusion,) = rule.conclusions
        antecedent = frozenset((test.name, test.value) for test in conjuncts(rule.premise))
        found[antecedent] = math.log(conclusion.factors.ls) * (1 if conclusion.target.value == "yes" else -1)
        covered = [row["y"] for row in rows if antecedent <= row.items()]
        assert rule.notes.support == len(covered)
        assert rule.notes.validity == round(covered.count(conclusion.target.value) / len(covered), 3)
    assert len(found) > 5
    assert found == pytest.approx(plain_kex(rows, 3), abs=0.03)


def test_it_finds_conditions_that_matter_only_together():
    rows = [{"a": a, "b": b, "c": c, "y": str(a == b)} for a, b, c in product("uv", repeat=3)] * 10
    theory = Kex().fit(examples_of(rows), Monitor())
    assert [len(conjuncts(rule.premise)) for rule in theory.rules] == [0, 2, 2, 2, 2]


def test_a_rule_brings_many_classes_to_their_frequencies():
    rows = [{"a": "u", "y": y} for y in "x" * 60 + "y" * 30 + "z" * 10]
    rows += [{"a": "v", "y": y} for y in "x" * 10 + "y" * 20 + "z" * 70]
    base = kbshell.KnowledgeBase(Kex().fit(examples_of(rows), Monitor()))
    assert base.run({"a": "u"}).beliefs["y"] == pytest.approx({"x": 0.6, "y": 0.3, "z": 0.1}, abs=0.002)
    assert base.run().beliefs["y"] == pytest.approx({"x": 0.35, "y": 0.25, "z": 0.4}, abs=0.002)


def test_copies_of_a_column_do_not_draw_harmful_pairs():
    random = np.random.default_rng(0)
    labels = random.integers(2, size=300)
    rows = [{f"c{n}": "uv"[y ^ (random.random() < 0.1)] for n in range(12)} | {"y": "ab"[y]} for y in labels]
    assert kbshell.learn(rows, method="kex").evaluate(rows).accuracy > 0.95


def test_limits(examples):
    penguins = examples / "penguins.csv"
    assert kbshell.learn(penguins, method="kex", max_rules=5, folds=0).size.rules == 5
    strong = kbshell.learn(penguins, method="kex", min_validity=0.9, min_support=0.2, folds=0).theory.rules
    assert strong and all(rule.notes.validity >= 0.9 and rule.notes.support >= 69 for rule in strong)
    with pytest.warns(UserWarning, match="stopped after 4 antecedents"):
        kbshell.learn(penguins, method="kex", max_antecedents=4, folds=0)
    with pytest.raises(kbshell.KbshellError, match="from 0 to 1"):
        kbshell.learn(penguins, method="kex", significance=5)


def test_the_trace_shows_each_test(cli, examples):
    result = cli("learn", examples / "loans.csv", "--method", "kex", "--trace")
    assert "income = low → loan = refuse: n 10, P 0.600, cw 0.375, χ² 2.16 <= 3.84, no rule" in result.err
    assert "χ² 6.67 > 3.84, add" in result.err


FLAT = "goal y: one of yes, no.\nalways y = yes (0.5).\nif a = u then y = yes (0.2).  # Ann's\n"


def cases(**shares):
    """100 rows for each pair of values of a and b, with the given percentage of `yes`."""
    return [
        {"a": a, "b": b, "y": "yes" if row < share else "no"}
        for (a, b), share in shares.items()
        for row in range(100)
    ]


def test_revision_overwrites_a_rule_and_removes_the_longer_one_that_it_explains():
    base = kbshell.parse(FLAT + "if a = u and b = u then y = yes (0.94).\n")
    revised = kbshell.revise(base, cases(uu=80, uv=80, vu=20, vv=20), method="kex")
    assert str(revised).startswith(FLAT.replace("0.2", "0.8"))
    assert "b = u" not in str(revised)
    assert revised.run({"a": "v"}).belief("y", "yes") == pytest.approx(0.2)


def test_revision_reweights_a_longer_rule_and_spares_a_fixed_one():
    longer = "if a = u and b = u then y = yes (0.5){}.\n"
    data = cases(uu=95, uv=65, vu=5, vv=35)
    revised = kbshell.revise(kbshell.parse(FLAT + longer.format("")), data, method="kex")
    assert "if a = u and b = u then y = yes (0.83)." in str(revised)
    fixed = longer.format(" [fixed]")
    assert fixed in str(kbshell.revise(kbshell.parse(FLAT + fixed), data, method="kex"))


def test_revising_with_the_data_that_it_was_learned_from_changes_nothing():
    data = cases(uu=95, uv=65, vu=5, vv=35)
    assert not revise_and_review(kbshell.learn(data, method="kex"), data, method="kex").changes


def test_revision_of_a_base_with_levels_and_of_a_logical_goal():
    data = drawn(ADVISER, 2000)
    damaged = kbshell.parse(
        swapped(ADVISER, ("bad then loan = refuse (0.9)", "bad then loan = refuse (0.1)"))
    )
    revision = revise_and_review(damaged, data, method="kex")
    assert revision.after.log_loss < revision.before.log_loss - 0.2
    assert "solvency: if income > 60 or account = high then solvent." in str(revision.base)

    logical = kbshell.parse("if a = u then y.")
    revised = kbshell.revise(logical, cases(uu=80, uv=80, vu=10, vv=10), method="kex")
    assert [revised.run({"a": a}).belief("y") for a in "uv"] == pytest.approx([0.8, 0.1], abs=0.01)
