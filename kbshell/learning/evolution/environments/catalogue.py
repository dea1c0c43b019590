"""Environments by name."""

import re
from collections.abc import Callable
from pathlib import Path

from kbshell.errors import KbshellError, did_you_mean, listing
from kbshell.files import read_text
from kbshell.learning.evolution.environments.base import Environment
from kbshell.learning.evolution.environments.gym import make_gym
from kbshell.learning.evolution.environments.maze import Maze, bundled_mazes
from kbshell.learning.evolution.environments.noughts import LearningNoughts, Noughts, PerfectNoughts
from kbshell.learning.evolution.environments.pendulum import Pendulum
from kbshell.learning.evolution.environments.quizzes import Multiplexer

BUILT_IN: dict[str, Callable[[], Environment]] = {
    "pendulum": Pendulum,
    "noughts": Noughts,
    "noughts-perfect": PerfectNoughts,
    "noughts-learning": LearningNoughts,
}
ALIASES = {"cartpole": "pendulum", "tic-tac-toe": "noughts", "noughts-and-crosses": "noughts"}


def open_environment(name: str) -> Environment:
    """A maze file, a built-in environment, or one of Gymnasium's, whose names end in a version."""
    if Path(name).is_file():
        return Maze(read_text(name), name)
    mazes, key = bundled_mazes(), ALIASES.get(name.lower(), name.lower())
    if key in BUILT_IN:
        return BUILT_IN[key]()
    if key in mazes:
        unseen = mazes.get(f"{key}-test")
        return Maze(mazes[key], key, Maze(unseen, key) if unseen else None)
    if size := re.fullmatch(r"multiplexer-(\d{1,9})", key):
        return Multiplexer(int(size[1]))
    if re.search(r"-v\d+$", name):
        return make_gym(name)
    names = ["multiplexer-6", "multiplexer-11", *mazes, *BUILT_IN]
    hint = did_you_mean(name, [*names, *map(str, Path(name).parent.glob("*.txt"))])
    others = f"Give a maze file, a table, a Gymnasium name such as Taxi-v4, or one of {listing(names, 20)}."
    raise KbshellError(f"There is no environment or file `{name}`. {hint or others}")
