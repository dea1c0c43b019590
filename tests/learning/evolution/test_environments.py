import random
import sys

import numpy as np
import pytest

import kbshell
from kbshell.errors import KbshellError
from kbshell.learning.evolution.environments.catalogue import open_environment
from kbshell.learning.evolution.environments.gym import Gym
from kbshell.learning.evolution.environments.maze import Maze
from kbshell.learning.evolution.environments.noughts import LOSS, WIN


def test_the_multiplexer_answers_with_the_addressed_bit():
    observations, answers = open_environment("multiplexer-11").deal(2048, exam=True)
    texts = ["".join(str(int(bit)) for bit in row) for row in observations]
    assert len(set(texts)) == 2048
    assert answers.tolist() == [int(text[3 + int(text[:3], 2)]) for text in texts]


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("woods1", 1.6875),
        ("woods2", 1.6875),
        ("woods7", 2.184),
        ("maze4", 3.5),
        ("maze5", 4.611),
        ("woods14", 9.5),
    ],
)
def test_shortest_paths_are_the_published_ones(shared_data, name, steps):
    maze = open_environment(str(shared_data / "mazes" / f"{name}.txt"))
    assert maze.task.best == pytest.approx(steps, abs=1e-3)


def test_a_maze_wraps_round_and_walls_hold():
    maze = Maze(".O.F\nOOOO\n", "ring")
    maze.reset(options={"trial": 0})
    assert maze.step(2)[1:3] == (0, False)  # east, into the wall
    assert maze.step(6)[1:3] == (1, True)  # west, over the edge


def test_hidden_cells_look_empty_and_a_trap_counts_as_failure():
    maze = Maze("-.+", "line")
    assert maze.task.senses[0].values == ("empty",)
    scores = [maze.task.measure.score(maze.play(lambda *_, move=move: move).rewards) for move in (2, 6)]
    assert scores == [1, 50]


def test_the_robot_is_examined_on_another_map():
    robot = open_environment("robot")
    assert robot.examination().cells != robot.cells
    assert robot.examination().task.signature == robot.task.signature


@pytest.mark.parametrize("text", ["\ufeff.OF\r\n...\r\n\r\n", "\n. o f \n.\t.\t.", ".TF\n..."])
def test_a_maze_as_people_type_it(text):
    assert Maze(text, "typed").views == Maze(".OF\n...\n", "clean").views


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("..F\n.x.", "m.txt:2:2: 'x' is not a cell"),
        ("\n..F\n..", "m.txt:3:2: This row has 2 cells, but the first has 3"),
        ("...\n.O.", "m.txt has no food"),
        ("OF", "no empty cell"),
        ("", "no empty cell"),
        ("\nO O O O O\nO . O F O\nO O O O O", "m.txt:3:3: No food can be reached"),
        ("F" + "." * 40_000, "the limit is 40,000"),
    ],
)
def test_malformed_mazes(text, message):
    with pytest.raises(KbshellError, match=message):
        Maze(text, "m.txt")


def test_the_pendulum_moves_as_gymnasiums():
    theirs, ours = pytest.importorskip("gymnasium").make("CartPole-v1"), open_environment("pendulum")
    for seed in range(5):
        theirs.reset(seed=seed)
        ours.reset()
        ours.state, chance, ended = tuple(theirs.unwrapped.state), random.Random(seed), False
        while not ended:
            action = chance.randrange(2)
            (expected, _, ended, *_), (state, _, fallen, *_) = theirs.step(action), ours.step(action)
            assert state == pytest.approx(expected, abs=1e-6)
            assert fallen == ended


def results(name, games):
    game, chance = open_environment(name), random.Random(0)
    return [game.play(lambda _, legal: chance.choice(legal)).rewards[-1] for _ in range(games)]


def test_opponents_at_noughts():
    assert results("noughts", 1000).count(LOSS) == pytest.approx(437, abs=50)  # (58.5% + 28.8%) / 2
    assert WIN not in results("noughts-perfect", 200)
    assert results("noughts-learning", 3000)[-500:].count(LOSS) > 300


@pytest.mark.slow
def test_gymnasium_spaces_become_senses():
    gymnasium = pytest.importorskip("gymnasium")
    spaces = gymnasium.spaces

    class Signal(gymnasium.Env):
        action_space = spaces.Discrete(2, start=5)
        observation_space = spaces.Dict(
            {
                "lamp": spaces.Discrete(2, start=3),
                "rest": spaces.Tuple([spaces.MultiBinary(2), spaces.Box(0, 1)]),
            }
        )

        def reset(self, *, seed=None, options=None):
            self.observation_space.seed(seed)
            self.seen = self.observation_space.sample()
            return self.seen, {}

        def step(self, action):
            return self.seen, float(action == self.seen["lamp"] + 2), True, False, {}

    senses = Gym(Signal()).task.senses
    assert [sense.values for sense in senses] == [(3, 4), (0, 1), (0, 1), ()]
    assert np.mean(senses[3].cuts) == pytest.approx(0.5, abs=0.05)
    evolution = kbshell.evolve(Signal(), trials=400)
    assert evolution.performance == 1
    assert evolution.kb.run({"x0": 4}).decisions == {"action": 6}
    with pytest.raises(KbshellError, match="actions must be discrete"):
        open_environment("Pendulum-v1")
    with pytest.raises(KbshellError, match="cannot make `Nothing-v0`"):
        open_environment("Nothing-v0")


def test_only_gymnasiums_environments_need_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    assert kbshell.evolve("cartpole", "q-learning", trials=5).trials == 5
    with pytest.raises(KbshellError, match="pip install gymnasium"):
        kbshell.evolve("CartPole-v1")


def test_exploring_finds_a_distant_first_reward():
    lake = pytest.importorskip("gymnasium").make("FrozenLake-v1", is_slippery=False)
    assert kbshell.evolve(lake, trials=500).performance == 1
