import itertools
import json
from pathlib import Path

import numpy as np
import pytest

import kbshell
from kbshell.learning.evolution import AGENTS
from kbshell.learning.evolution.compaction import compact
from kbshell.learning.evolution.knowledge import Consulting, logical_rules
from kbshell.model import Theory


def test_the_multiplexer_becomes_a_base_that_explains_itself(cli):
    result = cli("evolve", "multiplexer-11", "-o", "m.kb", "--json").json
    assert (result["performance"], result["agreement"], result["rules"]) == (1, 1, 8)
    rows = list(itertools.product((0, 1), repeat=11))
    names = ["a0", "a1", "a2", *(f"d{bit}" for bit in range(8)), "output"]
    lines = [names, *([*row, row[3 + 4 * row[0] + 2 * row[1] + row[2]]] for row in rows)]
    Path("all.csv").write_text("\n".join(",".join(map(str, line)) for line in lines))
    assert cli("evaluate", "m.kb", "all.csv", "--json").json["accuracy"] == 1
    answers = [part for name in ("a0", "a1", "a2", "d7") for part in ("--set", f"{name}=1")]
    assert "d7 = 1" in cli("run", "m.kb", *answers, "--explain").out


def test_the_population_keeps_its_books():
    agent = kbshell.evolve("multiplexer-6", trials=3000, population=60).run.agent
    copies = agent.rules["numerosity"][:-1]
    assert copies.tolist() == np.bincount(agent.owners, minlength=60).tolist()
    assert sorted(agent.vacancies[: agent.tally["vacant"][0]]) == np.flatnonzero(copies == 0).tolist()
    assert copies.max() > 1


@pytest.mark.parametrize("method", ["xcs", "q-learning"])
def test_shortest_paths_are_found(method):
    evolution = kbshell.evolve("rooms", method)
    assert evolution.performance == evolution.kb_performance == evolution.run.task.best
    assert evolution.agreement == 1


@pytest.mark.parametrize(
    ("method", "trials"), [("michigan", 400), ("animat", 400), ("pittsburgh", 3000), ("neural", 3000)]
)
def test_every_method_learns(tmp_path, method, trials):
    (maze := tmp_path / "maze.txt").write_text(".....\n.OF..\n.OO..\n.....")
    evolution = kbshell.evolve(maze, method, trials=trials)
    assert evolution.performance < 20  # an agent that has learned nothing takes over 40


@pytest.mark.slow
def test_the_pendulum_is_held():
    assert kbshell.evolve("pendulum", "xcs", trials=160).performance > 100  # by chance, 22


def test_memory_tells_apart_cells_that_look_alike():
    assert kbshell.evolve("twins", trials=400).performance > 15
    solved = kbshell.evolve("twins", trials=1600, memory=1)  # with most seeds it takes longer
    assert solved.performance < 6
    with pytest.raises(kbshell.KbshellError, match="only saved as plain data"):
        _ = solved.kb


@pytest.mark.parametrize("name", ["multiplexer-6", "rooms"])
def test_recovery_after_a_change(name):
    evolution = kbshell.evolve(name, change_at=4000)
    solved = [evolution.run.task.solved_by(score) for trials, score in evolution.curve if trials >= 4000]
    assert solved[0]
    assert not solved[1]
    assert evolution.run.task.solved_by(evolution.performance)


@pytest.mark.parametrize(
    ("name", "method"), [*(("grove", method) for method in AGENTS), ("noughts-learning", "q-learning")]
)
def test_a_stopped_run_resumes_as_if_unbroken(tmp_path, monkeypatch, name, method):
    monkeypatch.setattr("kbshell.learning.evolution.run.POINTS", 5000)
    whole = kbshell.evolve(name, method, trials=24, seed=3, change_at=12)
    kbshell.evolve(name, method, trials=whole.curve[0].trials, seed=3).save(tmp_path / "run.json")
    resumed = kbshell.evolve(name, trials=24, change_at=12, resume=tmp_path / "run.json")
    assert resumed.curve == whole.curve
    assert resumed.run.agent.snapshot() == whole.run.agent.snapshot()


def test_seeds_repeat_and_differ():
    first, again, other = (kbshell.evolve("multiplexer-6", trials=700, seed=seed).curve for seed in (1, 1, 2))
    assert first == again != other


def test_a_stopped_command_keeps_its_run(cli):
    stopped = cli("evolve", "multiplexer-6", "--time-limit", 1e-9, "--seed", 4, "--json")
    assert not stopped.json["finished"]
    resumed = cli("evolve", "multiplexer-6", "--resume", stopped.err.split()[-1], "--json").json
    assert resumed == cli("evolve", "multiplexer-6", "--seed", 4, "--json").json


def test_a_run_of_format_1_opens():
    evolution = kbshell.evolve("multiplexer-6", resume=Path(__file__).with_name("run-1.json"), trials=60)
    assert [point.trials for point in evolution.curve] == [40, 60]


def test_the_engine_decides_as_the_compacted_rules_do():
    run = kbshell.evolve("pendulum", trials=1).run
    chance, layout = np.random.default_rng(0), run.agent.layout
    seen, unseen = np.round(chance.normal(0, [1, 0.5, 0.1, 0.5], (2, 300, 4)), 2)  # some on the very cuts
    wanted = (seen @ [0.1, 0.3, 4, 1] > 0).astype(int)
    found = compact(layout, layout.blank(0), layout.messages(seen), wanted, most=100)
    rules = logical_rules(found, layout, run.task)
    assert any(rule.notes.priority for rule in rules)
    declared = kbshell.parse("goal push: one of left, right.").theory.statements
    decisions = Consulting(Theory((*declared, *rules)), run.task).answer(unseen)
    assert decisions.tolist() == found.decisions(layout.messages(unseen)).tolist()
    assert np.mean(decisions == (unseen @ [0.1, 0.3, 4, 1] > 0)) > 0.8


def test_a_table(cli, examples):
    data = examples / "penguins.csv"
    result = cli("evolve", data, "--target", "species", "--trials", 10_000, "-o", "p.kb", "--json").json
    assert min(result["performance"], result["agreement"]) > 0.95
    assert cli("evaluate", "p.kb", data, "--json").json["accuracy"] > 0.95


def test_the_shell_holds_the_result(cli):
    out = cli(stdin="evolve multiplexer-6\nrun --set a0=0 --set a1=1 --set d1=1 --json\n").out
    assert "share of right answers" in out
    assert json.loads(out[out.index("{") :])["decisions"] == {"output": 1}


def test_the_trace(cli):
    assert "reward" in cli("evolve", "multiplexer-6", "--method", "michigan", "--trials", 3, "--trace").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("multiplexer-7", "3, 6, 11, 20, 37"),
        ("pendlum", "Did you mean `pendulum`"),
        ("grove --method xsc", "Did you mean `xcs`"),
        ("grove --option rate=2", "`rate` must be a number from 0.0001 to 1, not 2"),
        ("grove --option rate=nan", "`rate` must be"),
        ("grove --option period=often", "`period` must be a whole number"),
        ("grove --option bid=0.2", "`xcs` has no parameter `bid`"),
        ("grove --population 0", "`population` must be"),
        ("grove --trials 10 --change-at 10", "too late"),
        ("grove --test-on pendulum", "other senses or actions"),
        ("multiplexer-6 --memory 1", "single question"),
        ("twins --memory 1 -o twins.kb", "Use --save"),
        ("grove --save notes.txt", "not a saved run"),
        ("grove --save same -o same", "a file each"),
        ("grove --resume notes.txt", "not a run"),
        ("grove --resume run.json", "other senses or actions"),
        ("multiplexer-6 --resume run.json --seed 9", "keeps its method, seed"),
        ("multiplexer-6 --resume edited.json", "damaged or edited"),
    ],
)
def test_bad_input(cli, arguments, message):
    Path("notes.txt").write_text("Mine.")
    saved = Path(__file__).with_name("run-1.json").read_text()
    Path("run.json").write_text(saved)
    Path("edited.json").write_text(saved.replace('"owners":[', '"owners":[9'))
    result = cli("evolve", *arguments.split())
    assert result.status == 2
    assert message in result.err
    assert Path("notes.txt").read_text() == "Mine."
