"""A column of 0 and 1 is a yes/no question in a stream's rules."""

import numpy as np
import polars as pl
import pytest

import kbshell
from kbshell.learning.parts.bits import with_yes_no_questions

pytestmark = pytest.mark.filterwarnings("ignore")


def clients(rows=400):
    random = np.random.default_rng(0)
    owner, debts = random.integers(0, 2, rows), random.integers(0, 4, rows)
    return pl.DataFrame({"owner": owner, "debts": debts, "good": (owner == 1) & (debts < 3)})


@pytest.mark.parametrize(
    "keywords", [{}, {"method": "id5r"}, {"increasing": ["owner"], "toward": True}], ids=str
)
def test_it_is_asked_as_yes_or_no_also_after_a_stop(tmp_path, keywords):
    kbshell.stream(clients()[:150], **keywords).save(path := tmp_path / "state.json")
    text = str(kbshell.Stream.load(path).follow(clients()).kb)
    assert "ask owner.\n" in text and "ask debts: number" in text and "if owner <=" not in text
    assert kbshell.evaluate(kbshell.parse(text), clients()).accuracy == 1


def test_the_same_methods_ask_so_when_they_learn_from_a_whole_table():
    base = kbshell.learn(clients(), method="id3", folds=0)
    assert "ask owner.\n" in str(base) and kbshell.evaluate(base, clients()).accuracy == 1


def test_another_number_makes_it_a_number_for_good(tmp_path):
    stream = kbshell.stream(clients())
    stream.learn_one({"owner": 2, "debts": 0}, True)
    stream.save(path := tmp_path / "state.json")
    resumed = kbshell.Stream.load(path)
    resumed.learn_one({"owner": 1, "debts": 0}, True)
    assert "ask owner: number" in str(resumed.kb)


def test_the_new_wording_gives_the_same_beliefs():
    old = kbshell.parse(
        """ask owner: number. ask debts: number. goal good.
        if owner <= 0 then good (ls 0.2, ln 2) [doubt 0.5].
        if owner > 0.5 and debts > 1 then good (0.7).
        if debts - 2 * owner > 0.5 then good (0.1).
        if owner is unknown then good (0.4)."""
    )
    new = kbshell.parse(str(kbshell.KnowledgeBase(with_yes_no_questions(old.theory, ["owner"]))))
    rows = pl.DataFrame({"owner": [0, 1, None]}).join(pl.DataFrame({"debts": [0, 1, 3, None]}), how="cross")
    # Elsewhere the sum now has a range, which settles its test.
    rows = rows.filter(pl.col("owner").is_not_null() | (pl.col("debts") == 1))
    assert "if not owner then" in str(new)
    assert new.predict(rows)["belief_true"].to_list() == old.predict(rows)["belief_true"].to_list()
