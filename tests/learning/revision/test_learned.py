"""A learned base is revised by the few changes that the new rows support."""

import numpy as np
import polars as pl
import pytest

import kbshell
from kbshell.consultation.wording import rule_text
from kbshell.model import Rule

pytestmark = pytest.mark.filterwarnings("ignore")


def loans(rows, seed, limit=40, number=False):
    random = np.random.default_rng(seed)
    age, kind = random.integers(18, 80, rows), random.choice(list("abc"), rows)
    risk = 2.0 * (age > limit) + 1.5 * (kind == "c") - 1.5
    bad = np.where(random.random(rows) < 1 / (1 + np.exp(-risk)), "bad", "good")
    return pl.DataFrame(
        {"age": age, "kind": kind, "y": 100 * risk + random.normal(0, 60, rows) if number else bad}
    )


def changed_rules(revision):
    changes = (each for each in revision.changes.changes if isinstance(each.new or each.old, Rule))
    return [(each.kind, rule_text(each.new or each.old)) for each in changes]


@pytest.mark.parametrize("number", [False, True])
def test_a_threshold_moves_and_no_rule_is_added_to_make_up_for_it(number):
    base, later = kbshell.learn(loans(2000, 0, number=number)), loans(2000, 1, limit=46, number=number)
    revision = kbshell.revise_and_review(base, later)
    changes = [each for each in changed_rules(revision) if each[1].startswith("if")]
    assert [(kind, text.split()[1:4:2]) for kind, text in changes] == [("changed", ["age", "46"])]
    if number:
        assert revision.base.run({}).decisions["y"] == pytest.approx(later["y"].mean(), abs=8)
    else:
        assert revision.base.run({}).belief("y", "bad") == pytest.approx(
            (later["y"] == "bad").mean(), abs=0.02
        )


def test_a_fixed_threshold_stays():
    base = kbshell.parse("always y += -100.\nif age > 40 then y += 200 [fixed].")
    assert "if age > 40 then y += 200 [fixed]." in str(kbshell.revise(base, loans(1000, 1, 46, number=True)))
