"""`learn` as people use it: what it says, what it refuses, and where its score comes from."""

import dataclasses
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import kbshell
from kbshell.learning.kexplus.learner import KexPlus
from kbshell.learning.preparing import read_examples
from kbshell.learning.settings import configured
from kbshell.learning.training import Splitting, fit_and_score
from kbshell.learning.validation import balanced_sample, holdout, stratified_folds
from kbshell.progress import Monitor


def clients(rows=600, seed=0):
    random = np.random.default_rng(seed)
    income, job = random.integers(10, 100, rows) * 1000, random.choice(["clerk", "cook", "none"], rows)
    good = ((income > 40_000) & (job != "none")) != (random.random(rows) < 0.05)
    return pl.DataFrame({"income": income, "job": job, "loan": np.where(good, "grant", "refuse")})


def before_target(frame, **columns):
    return pl.DataFrame(columns).hstack(frame)


@pytest.fixture
def learn(cli):
    def run(frame, *arguments):
        frame.write_csv("data.csv")
        return cli("learn", "data.csv", *arguments)

    return run


def test_it_writes_a_base_that_scores_new_rows(learn, cli):
    result = learn(clients(), "-o", "loan.kb")
    assert "if income > 40000 and job in {clerk, cook} then loan = grant" in result.out
    assert "majority baseline" in result.out and "120 held-out rows" in result.out
    assert "120 held-out rows" in Path("loan.kb").read_text()
    clients(seed=1).write_csv("new.csv")
    assert cli("evaluate", "loan.kb", "new.csv", "--json").json["accuracy"] > 0.93
    assert learn(clients(), "-o", "loan.kb").status == 0


def test_with_no_output_the_base_alone_goes_to_standard_output(cli):
    result = cli("learn", "-", stdin=clients().write_csv())
    assert kbshell.parse(result.out).size == (3, 6) and "Accuracy" in result.err


def test_a_later_period_is_scored_as_evaluate_scores_it(learn, cli):
    clients(300, seed=1).write_csv("later.csv")
    found = learn(clients(), "--validate", "later.csv", "-o", "loan.kb", "--json").json
    again = cli("evaluate", "loan.kb", "later.csv", "--json").json
    assert (found["rules"], found["conditions"], found["score"]["rows"]) == (3, 6, 300)
    assert all(found["score"][key] == again[key] for key in ("accuracy", "log_loss", "baseline"))


@pytest.mark.parametrize(
    ("rows", "folds", "scored", "fits"),
    [(100, None, 100, 6), (600, None, 120, 2), (600, 3, 600, 4), (60_000, None, 6000, 1)],
)
def test_no_scored_row_was_learned_from(rows, folds, scored, fits):
    @dataclasses.dataclass
    class Memory:
        seen: set
        classes: tuple

        def beliefs(self, inputs):
            assert self.seen.isdisjoint(inputs["row"].numbers.tolist())
            return np.full((len(inputs), 2), 0.5)

    class Memoriser(list):
        def fit(self, examples, monitor):
            self.append(Memory(set(examples.inputs["row"].numbers.tolist()), examples.target.values))
            return self[-1]

    learner, examples = (
        Memoriser(),
        read_examples(before_target(clients(rows), row=range(rows)), keep=["row"]),
    )
    _, score = fit_and_score(learner, examples, Monitor(), Splitting(folds))
    assert (score.rows, len(learner), score.log_loss) == (scored, fits, pytest.approx(np.log(2)))


def test_splits_are_stratified_and_samples_keep_rare_classes():
    labels = np.repeat([0, 1, 2], [900, 90, 10])
    folds = stratified_folds(labels)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(1000))
    for train, test in [*folds, holdout(labels)]:
        assert np.bincount(labels[test]).tolist() == [180, 18, 2] and not set(train) & set(test)
    assert np.bincount(labels[balanced_sample(labels, 300)]) == pytest.approx([200, 90, 10], rel=0.15)


def test_misleading_columns_are_left_out_or_pointed_out(learn):
    frame = clients().sort("loan")
    frame = before_target(
        frame,
        client=range(600),
        CustomerID=np.random.default_rng(0).permutation(9000)[:600],
        name=[f"person {row}" for row in range(600)],
        country=["CZ"] * 600,
        paid_out=(frame["loan"] == "grant") * frame["income"],
    )
    result = learn(frame)
    assert "1 constant column: `country`" in result.err
    assert "3 identifier-like columns: `client`, `CustomerID`, `name`" in result.err
    assert "`paid_out` alone gives `loan` away" in result.err
    assert "client" not in kbshell.parse(result.out).theory.vocabulary
    assert (
        "client"
        in kbshell.parse(learn(frame, "--keep", "client", "--ignore", "paid_out").out).theory.vocabulary
    )


def test_measurements_and_dates_that_never_repeat_are_no_identifiers():
    amounts = np.random.default_rng(0).permutation(10**5)[:600]
    days = [date(2020, 1, 1) + timedelta(day) for day in range(600)]
    kept = read_examples(before_target(clients(), amount=amounts, day=days)).inputs.columns
    assert [*kept] == ["amount", "day", "income", "job"]


def test_a_continuous_target_is_told_how_to_bin(learn):
    refused = learn(clients(), "--target", "income", "--method", "id3")
    assert refused.status == 2 and "is continuous" in refused.err
    advice = refused.err.split("Bin it with ")[1].split(",")[0].split()
    assert learn(clients(), "--target", "income", *advice).status == 0
    binned = kbshell.parse(learn(clients(), "--target", "Income", "--cut", "40000").out)
    assert binned.theory.vocabulary["income"].values == ["up to 40000", "over 40000"]


def test_class_weights_move_the_beliefs():
    def belief(**weights):
        frame = pl.DataFrame({"x": [1, 2] * 100, "y": ["common"] * 160 + ["rare"] * 40})
        return kbshell.learn(frame, folds=0, **weights).run({}).belief("y", "rare")

    found = belief(), belief(class_weights="balanced"), belief(class_weights={"rare": 16})
    assert found == pytest.approx((0.2, 0.5, 0.8), abs=0.01)


def test_rows_with_no_label_are_counted():
    frame = pl.concat([clients(), clients(7).with_columns(loan=None)], how="vertical_relaxed")
    with pytest.warns(UserWarning, match="Skipped 7 rows with no `loan`"):
        assert kbshell.learn_and_score(frame, folds=0).rows == 600


def test_a_time_limit_still_gives_a_base_and_a_score(learn):
    result = learn(clients(), "--time-limit", "1e-9", "--json")
    assert "stopped early" in result.err and result.json["score"]["rows"] == 120


def test_the_trace_shows_each_round(learn):
    assert "Round 1 (strict): 2 rules" in learn(clients(), "--trace").err


def test_settings_are_read_by_their_types():
    given = {"max-rules": "5", "strict": "yes", "increasing": "a, b", "toward": "1"}
    assert configured("kex+", given, 3) == KexPlus(5, increasing=("a", "b"), toward="1", strict=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "laon"], "Did you mean `loan`?"),
        (["--method", "kex++"], "Did you mean `kex+`?"),
        (["--option", "max_rule=3"], "Did you mean `max_rules`?"),
        (["--option", "max_rules=few"], "takes a whole number"),
        (["--option", "max_conditions=0"], "max_conditions"),
        (["--option", "strict"], "needs a value"),
        (["--increasing", "income"], "--toward"),
        (["--increasing", "job", "--toward", "grant"], "holds categories"),
        (["--increasing", "income", "--decreasing", "income"], "cannot be both"),
        (["--class-weight", "bad=2"], "Its classes are grant, refuse"),
        (["--class-weight", "grant=-1"], "above 0"),
        (["--class-weight", "grant"], "CLASS=NUMBER"),
        (["--cut", "3"], "Only numbers"),
        (["--validate", "nowhere.csv"], "nowhere.csv"),
        (["--ignore", "income", "--ignore", "job"], "nothing to learn from"),
        (["-o", "data.csv"], "is an input"),
    ],
)
def test_a_mistake_is_named(learn, arguments, message):
    result = learn(clients(50), *arguments)
    assert result.status == 2 and message in result.err


def test_a_target_with_one_class_or_a_class_a_row_is_refused(learn):
    assert "is `grant` in every row" in learn(clients().filter(loan="grant")).err
    assert (
        "too many to be classes" in learn(clients().with_columns(name=pl.format("n{}", pl.row_index()))).err
    )


@pytest.mark.parametrize(
    ("header", "form"), [("ref", "K-{:04}"), ("Customer", "Name {:x}"), ("shop_id", "{}")]
)
def test_clients_with_a_few_rows_each_are_not_listed_in_rules(cli, tmp_path, header, form):
    random = np.random.default_rng(0)
    clients, labels = random.integers(0, 200, 800), random.choice(["a", "b"], 200)
    rows = (f"{form.format(client)},{random.integers(5)},{labels[client]}" for client in clients)
    (tmp_path / "t.csv").write_text("\n".join([f"{header},x,label", *rows]))
    result = cli("learn", "t.csv")
    assert f"identifier-like column: `{header}`" in result.err and f"--group {header}" in result.err
    assert "found no rule" in result.out and "too small" not in result.out
    assert "--group" not in cli("learn", "t.csv", "--group", header).err
