"""Rows count as the evidence that they are: less if one client has many, and more if they have weight."""

import re

import numpy as np
import polars as pl
import pytest

import kbshell

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def monthly(seed, clients, months, effect=0.0):
    """Clients differ by luck and not by their traits. Only the month's balance may have an effect."""
    random = np.random.default_rng(seed)
    client = np.repeat(np.arange(clients), months)
    traits, balance = random.normal(size=(5, clients)).round(2), random.normal(size=len(client)).round(2)
    bad = random.logistic(3 * random.normal(size=clients)[client] + effect * balance) > 0
    cells = dict(zip("abcde", traits[:, client]))
    return pl.DataFrame({"client": client + 5000, **cells, "balance": balance, "bad": bad})


@pytest.mark.parametrize("seed", range(3))
def test_the_luck_of_clients_with_many_rows_gives_no_rule(seed):
    assert not kbshell.learn(monthly(seed, 300, 12), group="client", folds=0).size.conditions


def test_what_varies_within_a_few_great_groups_is_still_learned():
    text = str(kbshell.learn(monthly(0, 20, 300, effect=0.4), group="client", folds=0))
    assert "if balance rises" in text and len(re.findall("^if ", text, re.MULTILINE)) <= 6


def test_a_client_number_is_left_out():
    assert "ask client" not in str(kbshell.learn(monthly(0, 300, 12), folds=0))


def test_validity_follows_the_weights_and_support_counts_rows():
    random = np.random.default_rng(0)
    owner = random.random(4000) < 0.5
    bad = random.random(4000) < np.where(owner, 0.3, 0.7)
    weights = np.where(bad, 1, 9.5) + random.random(4000)
    frame = pl.DataFrame({"w": weights, "owner": owner, "y": np.where(bad, "bad", "good")})
    (rule,) = kbshell.learn(frame, weights="w", folds=0).theory.rules
    assert rule.notes.support == owner.sum()
    assert rule.notes.validity == pytest.approx(np.average(~bad, weights=weights * owner), abs=0.006)
