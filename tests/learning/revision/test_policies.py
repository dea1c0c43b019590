"""A crisp policy stays crisp, and keeps the order of its clauses, when it is revised."""

import numpy as np
import polars as pl
import pytest

import kbshell

pytestmark = pytest.mark.filterwarnings("ignore")


def recorded(truth, errors, random):
    classes = np.unique(truth)
    slips = (random.random(len(truth)) < errors) * random.integers(1, len(classes), len(truth))
    return classes[(np.searchsorted(classes, truth) + slips) % len(classes)]


def loans(rows, seed, errors=0.02, limit=600, large=np.inf):
    random = np.random.default_rng(seed)
    score, amount = random.normal(680, 70, rows).round(), random.integers(1, 40, rows)
    bankrupt, backed, founder = (random.random(rows) < share for share in (0.06, 0.25, 0.2))
    refused = bankrupt | (score < limit) & ~backed | founder & (amount > large)
    decision = recorded(np.where(refused, "refuse", "approve"), errors, random)
    columns = {"score": score, "amount": amount, "bankrupt": bankrupt, "backed": backed, "founder": founder}
    return pl.DataFrame(columns | {"decision": decision})


def triage(rows, seed, errors=0.03, shock=False, repealed=False):
    random = np.random.default_rng(seed)
    shares = {"unconscious": 0.02, "blue_lips": 0.1, "chest": 0.1, "pain": 0.3, "pale": 0.1}
    signs = {name: random.random(rows) < share for name, share in shares.items()}
    urgent = signs["blue_lips"] | signs["chest"] & (not repealed) | signs["pale"] & shock
    truth = np.select([signs["unconscious"], urgent, signs["pain"]], ["red", "orange", "yellow"], "green")
    return pl.DataFrame(signs | {"decision": recorded(truth, errors, random)})


def right(base, rows):
    return np.asarray(base.predict(rows.drop("decision"))["prediction"]) == rows["decision"].to_numpy()


@pytest.mark.parametrize("change", [{"limit": 640}, {"large": 20}])
def test_a_revised_policy_is_as_sure_as_it_is_right(change):
    revised = kbshell.revise(kbshell.learn(loans(3000, 0)), loans(2500, 1, **change))
    later = loans(6000, 2, **change)
    beliefs = np.asarray(revised.predict(later.drop("decision"))["belief"])
    assert beliefs.mean() == pytest.approx(0.98, abs=0.015)
    assert revised.evaluate(later).log_loss < 0.12  # 2% of errors alone cost 0.098


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("rows", "errors", "shock"), [(600, 0.03, True), (2500, 0.03, True), (2500, 0.1, False)]
)
def test_right_decisions_stay_right_where_clauses_overlap(rows, errors, shock, seed):
    base, truth = kbshell.learn(triage(3000, seed, 0.01)), triage(20_000, 9, 0, shock)
    revision = kbshell.revise_and_review(base, triage(rows, 10 + seed, errors, shock))
    was, now = right(base, truth), right(revision.base, truth)
    assert revision.changes and now[was].all() and now.mean() > 0.995


def test_a_clause_that_is_repealed_decides_no_more():
    revised = kbshell.revise(kbshell.learn(triage(3000, 0)), triage(1500, 1, repealed=True))
    assert right(revised, triage(20_000, 9, 0, repealed=True)).all()
