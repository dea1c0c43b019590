"""An `exclude` that is added to a finished base is obeyed, or a note says why not."""

import numpy as np
import polars as pl
import pytest

import kbshell
from tests.learning.revision.test_learned import loans

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("number", [False, True])
@pytest.mark.parametrize("improve", [kbshell.revise, kbshell.tune])
def test_learned_rules_on_an_excluded_column_go_though_the_score_falls(improve, number):
    base, rows = (
        kbshell.parse(f"exclude kind.\n{kbshell.learn(loans(2000, 0, number=number))}"),
        loans(2000, 1, number=number),
    )
    with pytest.warns(UserWarning, match="Removed 1 learned rule on `kind`, which the base excludes"):
        new = improve(base, rows)
    assert "kind" not in str(new).split("goal")[1].split("learned")[0]
    if number:
        found, expected = new.run({"age": 60}).decisions["y"], rows.filter(pl.col("age") > 40)["y"].mean()
        assert found == pytest.approx(expected, abs=8)
    else:
        expected = (rows.filter(pl.col("age") > 40)["y"] == "bad").mean()
        assert new.run({"age": 60}).belief("y", "bad") == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize("conclusion", ["y += 1", "y = bad (0.55)"])
def test_a_written_rule_stays_with_a_note_and_no_new_rule_reads_its_column(conclusion):
    number = "+=" in conclusion
    opening = "always y += 0." if number else "goal y: one of good, bad."
    base = kbshell.parse(
        f"exclude age. let twice = 2 * age. {opening}\nif age > 78 then {conclusion} [fixed]."
    )
    with pytest.warns(UserWarning, match="excludes `age`, but reads it in `if age > 78 then"):
        new = kbshell.revise(base, loans(2000, 1, number=number), goal="y")
    rules = [line for line in str(new).splitlines() if line.startswith("if")]
    assert [each for each in rules if "age" in each or "twice" in each] == rules[:1] and "kind" in rules[1]


def test_rules_for_missing_answers_stay_with_the_other_rules(cli, tmp_path):
    def jobs(seed, extra):
        random = np.random.default_rng(seed)
        van, towed, late = random.random((3, 2000)) < 0.5
        cost = 900 * (van & towed) + extra * late + random.normal(0, 50, 2000)
        pl.DataFrame({"van": van, "towed": towed, "late": late, "cost": cost}).write_csv(f"{seed}.csv")
        return f"{seed}.csv"

    cli("learn", jobs(0, 0), "-o", "old.kb")
    cli("revise", "old.kb", jobs(1, 200), "-o", "new.kb")
    rules, interval = (tmp_path / "new.kb").read_text().split("\n\ngoal cost_low")
    assert "\n\n# These cases meet part" in rules and "+=" not in interval
