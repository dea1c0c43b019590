"""What `kex+` makes of concepts that are known, because they were planted."""

from itertools import combinations

import numpy as np
import pytest

from kbshell.data.table import Nominal, Numeric, Table
from kbshell.engine import Network
from kbshell.language import format_theory, parse_theory
from kbshell.language.printer import format_statement
from kbshell.learning.core.unknowns import without_blank_rule
from kbshell.learning.kexplus.learner import KexPlus
from kbshell.learning.learner import Examples
from kbshell.learning.validation import beliefs_of
from kbshell.model import Unknown, atoms, conjuncts, names_read
from kbshell.progress import Monitor


def examples_of(labels, **cells):
    def column(name, array):
        if array.dtype.kind == "f":
            return Numeric(name, array)
        values, codes = np.unique(array, return_inverse=True)
        return Nominal(name, codes, tuple(map(str, values)))

    target = column("y", np.where(labels, "yes", "no") if labels.dtype == bool else labels)
    return Examples(Table(column(*each) for each in cells.items()), target)


def noise(random, rows, count):
    return {
        f"n{place}": random.normal(size=rows) if place % 2 else random.choice(list("uvw"), rows)
        for place in range(count)
    }


def learn(examples, **settings):
    return KexPlus(**settings).fit(examples, Monitor())


def beliefs(theory, examples):
    return beliefs_of(theory, examples.inputs, examples.target.values)


def accuracy(theory, examples):
    return (beliefs(theory, examples).argmax(axis=1) == examples.target.codes).mean()


def premises(theory):
    rules = without_blank_rule(theory).rules
    return [format_statement(rule, None).split(" then ")[0][3:] for rule in rules if rule.conditional]


def chance(log_odds):
    return 1 / (1 + np.exp(-log_odds))


@pytest.mark.parametrize("flipped", [0, 0.1])
@pytest.mark.parametrize("whole", [True, False])
def test_a_threshold_gives_one_round_rule(whole, flipped):
    random = np.random.default_rng(0)
    a = random.integers(0, 91, 1000).astype(float) if whole else random.uniform(0, 90, 1000)
    labels = (a > 50) != (random.random(1000) < flipped)
    assert premises(learn(examples_of(labels, a=a, **noise(random, 1000, 6)))) == ["a > 50"]


def test_a_threshold_within_a_bin_is_found():
    a = np.random.default_rng(0).uniform(0, 100, 20_000)
    assert premises(learn(examples_of(a > 73.21, a=a))) == ["a > 73.21"]


def test_intervals_are_merged_and_values_make_a_set():
    random = np.random.default_rng(0)
    age, job = random.integers(18, 80, 2000).astype(float), random.choice(list("abcdefg"), 2000)
    labels = (age >= 30) & (age <= 45) & np.isin(job, ["b", "e", "f"])
    theory = learn(examples_of(labels, age=age, job=job, **noise(random, 2000, 4)))
    assert premises(theory) == ["age in 30..45 and job in {b, e, f}"]


def test_pure_noise_gives_no_rule():
    found = []
    for seed in range(12):
        random = np.random.default_rng(seed)
        rows = (100, 500, 2000)[seed % 3]
        found += premises(learn(examples_of(random.random(rows) < 0.3, **noise(random, rows, 12))))
    assert found == []


@pytest.mark.parametrize("numeric", [True, False])
def test_xor_is_found_among_twenty_irrelevant_columns(numeric):
    random = np.random.default_rng(1)
    a, b = random.random((2, 2000))
    cells = (
        {"a": a, "b": b} if numeric else {"a": np.where(a > 0.5, "t", "f"), "b": np.where(b > 0.5, "t", "f")}
    )
    examples = examples_of((a > 0.5) != (b > 0.5), **cells, **noise(random, 2000, 20))
    theory = learn(examples.take(slice(1000)))
    assert accuracy(theory, examples.take(slice(1000, None))) > 0.99
    assert set(theory.vocabulary) == {"a", "b", "y"}
    assert len(premises(theory)) <= 3


def test_missingness_that_tells_becomes_is_unknown():
    random = np.random.default_rng(0)
    withheld = random.random(1000) < 0.2
    income = np.where(withheld, np.nan, random.normal(size=1000))
    labels = random.random(1000) < np.where(withheld, 0.8, 0.1)
    theory = learn(examples_of(labels, income=income, **noise(random, 1000, 4)))
    assert [rule.premise for rule in theory.rules] == [Unknown("income")]


@pytest.mark.parametrize("sample", [40_000, 3000])
def test_beliefs_are_calibrated_with_rare_positives(sample):
    random = np.random.default_rng(0)
    a, b = random.random((2, 40_000))
    truth = chance(-5.5 + 2.5 * (a > 0.9) + 2 * ((a > 0.5) & (b < 0.2)))
    examples = examples_of(random.random(40_000) < truth, a=a, b=b, **noise(random, 40_000, 2))
    believed = beliefs(learn(examples, sample=sample), examples)[:, 1]
    assert 0.008 < truth.mean() < 0.016
    for level in np.unique(truth):
        assert believed[truth == level].mean() == pytest.approx(level, rel=0.25)


def test_a_step_is_one_crisp_rule_and_a_smooth_effect_one_graded_rule():
    for seed in range(5):
        random = np.random.default_rng(seed)
        a, b, c, d, e = random.uniform(0, 100, (5, 1500))
        steps = 3 * (a > 80) + 2 * (b < 30) - 1.5 * (c > 60) + 2.5 * ((d > 50) & (e < 40)) - 2
        cells = {"a": a, "b": b, "c": c, "d": d, "e": e} | noise(random, 1500, 5)
        truths = steps, (a - b + c - d + e - 50) / 35
        stepped, smooth = (
            premises(learn(examples_of(random.random(1500) < chance(z), **cells))) for z in truths
        )
        assert len(stepped) <= 5 and sum("rises" not in premise for premise in stepped) >= 3
        assert len(smooth) <= 7 and {premise[:7] for premise in smooth} >= {f"{x} rises" for x in "abcde"}


@pytest.mark.parametrize("seed", range(3))
def test_winning_lines_are_found_though_weak_rules_come_first(seed):
    lines = [[0, 1, 2], [3, 4, 5], [6, 7, 8], [0, 3, 6], [1, 4, 7], [2, 5, 8], [0, 4, 8], [2, 4, 6]]
    boards = np.random.default_rng(seed).choice(list("xob"), (1200, 9), p=[0.45, 0.35, 0.2])
    won = (boards[:, lines] == "x").all(axis=2).any(axis=1)
    theory = learn(examples_of(won, **{f"s{square}": boards[:, square] for square in range(9)}))
    assert sorted(premises(theory)) == sorted(" and ".join(f"s{at} = x" for at in line) for line in lines)


def test_one_rule_that_makes_no_error_is_enough_in_twenty_rows():
    a = np.arange(3.0, 100, 5)
    assert premises(learn(examples_of(a > 50, a=a))) in (["a > 50"], ["a <= 50"])


def test_rounded_weights_leave_no_row_undecided():
    a = np.repeat([0.0, 1.0], 1000)
    labels = np.concatenate([np.arange(1000) < 250, np.arange(1000) < 502])
    examples = examples_of(labels, a=a)
    assert (beliefs(learn(examples), examples) != 0.5).all()


def test_many_categories_are_grouped_by_what_they_tell():
    random = np.random.default_rng(0)
    shop = random.integers(0, 400, 20_000)
    labels = random.random(20_000) < np.where(shop % 4 == 0, 0.9, 0.1)
    examples = examples_of(labels, shop=np.char.add("s", shop.astype(str)))
    assert accuracy(learn(examples.take(slice(15_000))), examples.take(slice(15_000, None))) > 0.88


@pytest.fixture(scope="module")
def smooth():
    """Three classes that depend on numbers in no way that a few rules capture."""
    random = np.random.default_rng(2)
    a, b, c = random.normal(size=(3, 1200))
    kind = random.choice(list("pqrs"), 1200)
    scores = (
        np.array([2 * np.sin(2 * a) + b, a * c + (kind == "p"), c - b]) + random.gumbel(size=(3, 1200)) / 2
    )
    c[random.random(1200) < 0.1] = np.nan
    return examples_of(np.array(["low", "mid", "top"])[scores.argmax(axis=0)], a=a, b=b, c=c, kind=kind)


def test_a_long_base_is_tidy(smooth):
    theory = learn(smooth)
    assert len(theory.rules) > 5 and parse_theory(format_theory(theory)) == theory
    _, state = next(Network(theory).evaluations(smooth.inputs))  # which knows nothing of bins
    for rule in theory.rules:
        assert len(conjuncts(rule.premise)) == len({names_read(atom)[0] for atom in atoms(rule.premise)}) <= 4
        signals = state.signals(conjuncts(rule.premise), logical=False)
        missing = np.any([smooth.inputs[names_read(atom)[0]].missing for atom in atoms(rule.premise)], axis=0)
        degrees = (1 + signals.min(axis=0)) / 2 * ~missing
        if len(signals) > 1:
            for others in combinations(signals, len(signals) - 1):
                assert (np.min(others, axis=0) > signals.min(axis=0)).mean() > 0.01, "a condition rides along"
        conclusion = rule.conclusions[0]
        named = smooth.target.codes == smooth.target.values.index(conclusion.target.value)
        assert rule.notes.support == pytest.approx(degrees.sum(), abs=1)
        assert rule.notes.validity == pytest.approx(
            np.average(named != conclusion.negated, weights=degrees), abs=0.006
        )


def test_limits_hold(smooth):
    theory = learn(smooth, max_rules=7, max_conditions=1)
    assert 5 < theory.size.rules == theory.size.conditions <= 7
    assert learn(smooth, max_rules=0).size.rules == 0


@pytest.mark.parametrize("direction", ["increasing", "decreasing"])
def test_monotone_constraints_hold_against_the_data(smooth, direction):
    def steps(theory):
        rows = smooth.take(np.repeat(np.arange(60), 50))
        swept = Table([*rows.inputs.without("a"), Numeric("a", np.tile(np.linspace(-3, 3, 50), 60))])
        return np.diff(beliefs_of(theory, swept, ["low"]).reshape(60, 50))

    sign = 1 if direction == "increasing" else -1
    assert (sign * steps(learn(smooth))).min() < -0.1
    constrained = sign * steps(learn(smooth, toward="low", **{direction: ("a",)}))
    assert constrained.min() > -1e-9 and (constrained.max() > 0 or direction == "decreasing")


def test_a_stop_keeps_the_best_base_so_far(smooth):
    class Impatient(Monitor):
        def progress(self, activity, done, total=None):
            self.interrupted = done >= 1

    early = KexPlus().fit(smooth, Impatient())
    assert 0 < early.size.conditions < learn(smooth).size.conditions
    assert accuracy(early, smooth) > 0.55
