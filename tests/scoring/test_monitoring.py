"""What a base records of its data, and `monitor`."""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kbshell
from kbshell.model import Profile, Provenance
from kbshell.scoring.profile import recorded

RULES = """ask rate: number. ask job: one of clerk, none, manager. ask owner. goal loan: one of bad, good.
prior loan = bad 0.2.
if rate > 0.2 then loan = bad (0.8). if job = none then loan = bad (0.75). if owner then loan = good (0.667).
"""


def clients(seed, rows=2000):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "rate": random.uniform(0.05, 0.3, rows).round(3),
            "job": random.choice(["clerk", "none", "manager", None], rows, p=[0.6, 0.2, 0.15, 0.05]),
            "owner": random.random(rows) < 0.4,
            "applied": pd.Timestamp("2026-01-01") + pd.to_timedelta(random.integers(0, 90, rows), "D"),
        }
    )
    odds = 0.25 * 4.0 ** (frame.rate > 0.2) * 3.0 ** (frame.job == "none") * 0.5**frame.owner
    return frame.assign(loan=np.where(random.random(rows) < odds / (1 + odds), "bad", "good"))


def profiled(source, theory=None):
    theory = theory or kbshell.parse(RULES).theory
    return kbshell.KnowledgeBase(recorded(theory, kbshell.read_table(source), source, "learn", {"a": 1}, 0))


@pytest.fixture(scope="module")
def base():
    return kbshell.parse(str(profiled(clients(0))))


def kinds(base, frame, **options):
    return {(alert.name, alert.kind) for alert in kbshell.monitor(base, frame, **options).alerts}


def test_a_base_records_its_data(tmp_path):
    clients(0).to_csv(path := tmp_path / "clients.csv", index=False)
    base = profiled(path)
    [record] = base.theory.all(Provenance)
    assert (record.data, record.rows, record.options, record.seed) == ("clients.csv", 2000, "a=1", 0)
    assert record.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    assert kbshell.parse(str(base)) == base == profiled(path, base.theory)
    assert str(profiled(clients(0))) == str(profiled(clients(0)[::-1]))


def test_renaming_reaches_the_profile(base):
    renamed = kbshell.parse(str(base))
    renamed.rename("none", "idle", of="job")
    renamed.rename("job", "work")
    assert renamed.theory.vocabulary["work"].profile.values == ("clerk", "idle", "manager")


def test_a_little_feedback_keeps_the_profile(base):
    assert profiled(clients(1, 8), base.theory).theory.all(Profile)[:3] == base.theory.all(Profile)[:3]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("rows", [5, 40, 300, 5000])
def test_a_fresh_sample_raises_no_alert(base, rows):
    small = profiled(clients(99, 150))
    for seed in range(1, 6):
        assert kinds(base, clients(seed, rows), by="applied") == kinds(small, clients(seed, rows)) == set()


@pytest.mark.filterwarnings("ignore")
def test_each_kind_of_change_is_named(base):
    new = clients(1, 1000)
    some = np.arange(len(new)) % 10 == 0
    assert kinds(base, new.assign(rate=new.rate.clip(0.18))) == {("rate", "psi")}
    assert ("loan", "score") in kinds(base, new.assign(job="none"))
    assert ("rate", "missing") in kinds(base, new.assign(rate=new.rate.mask(some)))
    assert ("job", "new_values") in kinds(base, new.assign(job=new.job.mask(some, "pilot")))
    assert ("rate", "out_of_range") in kinds(base, new.assign(rate=new.rate.mask(some, 11.99)))
    reversed_ = new.assign(loan=new.loan.map({"bad": "good", "good": "bad"}))
    assert kinds(base, reversed_) == {("loan", "accuracy"), ("loan", "calibration")}


def test_psi_is_the_textbook_index(base):
    new = clients(1).assign(owner=np.arange(2000) < 1400)
    before = clients(0).owner.mean()
    index = (0.7 - before) * np.log(0.7 / before) + (before - 0.7) * np.log(0.3 / (1 - before))
    assert kbshell.monitor(base, new).overall.inputs["owner"].psi == pytest.approx(index)


def test_the_command_names_the_period_and_fails(cli, base):
    base = kbshell.parse(str(base))
    base.save("b.kb")
    new = clients(1).drop(columns="loan")
    new.to_csv("same.csv", index=False)
    new.assign(owner=new.owner | (new.applied >= "2026-03-01")).to_csv("new.csv", index=False)
    assert cli("monitor", "b.kb", "same.csv").status == 0
    result = cli("monitor", "b.kb", "new.csv", "--by", "applied", "--json")
    assert result.status == 1 and {each["period"] for each in result.json["alerts"]} - {None} == {"2026-03"}
    assert "2026-03: `owner` has shifted" in cli("monitor", "b.kb", "new.csv", "--by", "applied").out
    Path("written.kb").write_text(RULES)
    assert "--against" in cli("monitor", "written.kb", "new.csv").err
    assert cli("monitor", "written.kb", "new.csv", "--against", "same.csv").status == 1


def test_a_policy_added_to_a_learned_base_leaves_its_score_monitored(base):
    policy = "if job = none and bankrupt then barred. if barred then loan = bad."
    new = clients(1).assign(bankrupt=True)
    with pytest.warns(UserWarning, match="lack of a profile: `bankrupt`"):
        found = kbshell.monitor(kbshell.parse(f"{base}{policy}"), new)
    assert found.overall.score_psi == kbshell.monitor(base, new).overall.score_psi
    with pytest.warns(UserWarning, match="rules have changed"):
        assert (
            kbshell.monitor(kbshell.parse(str(base).replace("(0.75)", "(0.7)")), new).overall.score_psi
            is None
        )


def test_a_revision_records_its_options():
    old = kbshell.parse(RULES.replace("(0.8)", "(0.3)"))
    [record] = kbshell.tune(old, clients(0, 300), pull=3, ignore=("applied",)).theory.all(Provenance)
    assert record.options == "ignore=['applied'], pull=3"


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_diff_scores_a_base_with_a_hard_rule_as_evaluate_does(base):
    strict, rows = kbshell.parse(f"{base}if job = none then loan = bad."), clients(1, 200)
    rows.loc[0, "rate"] = 11.99
    scores, figures = kbshell.diff(base, strict, data=rows).impact.scores, strict.evaluate(rows)
    assert (scores["accuracy"][1], scores["log_loss"][1]) == pytest.approx(
        (figures.accuracy, figures.log_loss)
    )


def test_an_unknown_length_of_period_is_refused(base):
    with pytest.raises(kbshell.KbshellError, match="no period `months`"):
        kbshell.monitor(base, clients(1, 10), by="applied", every="months")


@pytest.mark.parametrize(
    ("test", "kinds"), [("weekday(applied) > 5", set()), ("applied > 2026-02-01", {"psi", "out_of_range"})]
)
def test_later_dates_raise_an_alert_only_where_a_rule_names_a_day(test, kinds):
    table = kbshell.read_table(clients(0))
    theory = kbshell.parse(f"{RULES} if {test} then loan = bad (0.51).").theory
    base = kbshell.parse(str(kbshell.KnowledgeBase(recorded(theory, table, table, "learn", {}))))
    later = clients(1).assign(applied=lambda frame: frame.applied + pd.Timedelta(weeks=52))
    assert {each.kind for each in kbshell.monitor(base, later).alerts if each.name == "applied"} == kinds


COSTS = """ask big. goal cost: number. always cost += 100. if big then cost += 100.
profile big [values false true, counts 2000 2000]."""


def cost_alerts(random, factors):
    big = random.random(len(factors)) < 0.5
    found = kbshell.monitor(kbshell.parse(COSTS), {"big": big, "cost": 100 * (1 + big) * factors})
    return [alert.message for alert in found.alerts]


@pytest.mark.parametrize("level, alerts", [(1, 0), (1.25, 1), (0.6, 1)])
def test_a_few_wild_values_neither_hide_a_change_in_costs_nor_feign_one(level, alerts):
    for seed in range(5):
        random = np.random.default_rng(seed)
        factors = level * random.gamma(3, 1 / 3, 4000) * (random.random(4000) > 0.25) / 0.75
        factors[:4] = 100
        found = cost_alerts(random, factors)
        assert len(found) == alerts and all("leaving out 4 wild values" in each for each in found)


def test_rare_large_claims_are_not_taken_for_a_fall_in_the_others():
    for seed in range(20):
        random = np.random.default_rng(seed)
        assert not cost_alerts(random, (random.random(4000) < 0.005) * random.exponential(200, 4000))


def test_a_sample_with_few_of_the_large_claims_that_make_half_the_mean_is_no_fall():
    for count in (1, 2):
        factors = np.random.default_rng(count).gamma(3, 1 / 6, 600)
        factors[:count] = 100
        assert not cost_alerts(np.random.default_rng(0), factors)
