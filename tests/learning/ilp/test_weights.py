"""Weighted clauses: slopes, counts and classes, and refitting them to new tables."""

import numpy as np
import pandas as pd
import pytest

import kbshell
from kbshell.learning.ilp.scoring import beliefs
from tests.learning.ilp.test_tables import as_folder, as_workbook, bank


def gym(members, seed, fee_effect=1.0, classes=False):
    """Leaving is likelier with the fee and less likely with each visit. Some fees are not recorded."""
    random, ids = np.random.default_rng(seed), [f"m{seed}_{at}" for at in range(members)]
    visits = pd.DataFrame({"member": random.choice(ids, 4 * members), "day": "monday"})
    count = visits.groupby("member").size().reindex(ids, fill_value=0).to_numpy()
    fee = random.uniform(20, 100, members).round(2)
    risk = fee_effect * (fee - 60) / 12 - (count - 4) + random.logistic(size=members)
    left = np.array(["no_way", "maybe", "surely"])[np.digitize(risk, [-1.5, 1.5])] if classes else risk > 0
    fee[random.random(members) < 0.05] = np.nan
    return {"members": pd.DataFrame({"id": ids, "fee": fee, "left": left}), "visits": visits}


@pytest.mark.parametrize("classes", [False, True])
def test_columns_and_counts_get_slopes_that_predict_as_they_were_scored(tmp_path, induce, classes):
    old, new = (as_folder(tmp_path / f"t{at}", gym(300, at, classes=classes)) for at in (1, 2))
    induced = induce(old, "left", weighted=True, test=new, effort=0.01)
    assert "Fee rises from" in induced.program
    assert "count(visits(member: Id)) rises from" in induced.program
    evaluation = induced.kb.evaluate(new)
    assert evaluation.accuracy == pytest.approx(induced.test.recall if classes else induced.test.accuracy)
    assert evaluation.accuracy > (0.6 if classes else 0.78)


def test_facts_are_counted_and_the_beliefs_are_those_that_were_scored(files, induce):
    random, lines = np.random.default_rng(0), []
    for drug in range(150):
        rings, energy = random.integers(0, 6), round(random.normal(), 2)
        lines += [f"energy(d{drug}, {energy}).", *(f"ring(d{drug}, r{drug}_{at})." for at in range(rings))]
        lines.append(
            f"{'pos' if rings - 2.5 - 2 * energy + random.logistic() > 0 else 'neg'}(active(d{drug}))."
        )
    induced = induce(files(task_kb="\n".join(lines)) / "task.kb", weighted=True, effort=0.01)
    assert "count(ring(A, _))" in induced.program
    assert "rises from" in induced.program
    task, case = induced.task, induced.kb.run()
    scored = beliefs(task.background, induced.statements, task.target, task.examples)
    assert [case.belief(f"active({drug})") for (drug,) in task.examples.rows] == pytest.approx(scored)


def test_revise_refits_the_weights_to_new_tables(tmp_path, induce, cli):
    induce(as_folder(tmp_path / "old", gym(300, 1)), "left", weighted=True, effort=0.01).save(
        tmp_path / "a.kb"
    )
    new, later = (as_folder(tmp_path / f"t{at}", gym(300, at, fee_effect=-1)) for at in (2, 3))
    figures = cli("revise", "a.kb", new, "--validate", later, "-o", "b.kb", "--json").json
    assert {each["kind"] for each in figures["changes"]} == {"reweighted"}
    before, after = (kbshell.load(tmp_path / name).evaluate(later) for name in ("a.kb", "b.kb"))
    assert after.accuracy > before.accuracy + 0.2
    assert list(figures["after"].values()) == pytest.approx([after.accuracy, after.log_loss])
    assert "weights only" in cli("tune", "a.kb", new, "--grow").err


def test_exact_rules_get_weights_only_if_new_tables_dispute_them(tmp_path, induce):
    base = induce(as_workbook(tmp_path / "old", bank(200, 1)), "default", weighted=False, effort=1).kb
    assert not kbshell.tune_and_review(base, as_workbook(tmp_path / "same", bank(100, 2))).changes
    noisy = as_workbook(tmp_path / "noisy", bank(100, 3, noise=0.2))
    assert kbshell.tune(base, noisy).evaluate(noisy).log_loss < 0.7 < 1 < base.evaluate(noisy).log_loss
