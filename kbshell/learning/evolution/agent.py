"""What every method is: an agent that practises in an environment, and acts on what it has learned."""

import random
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.learning.evolution.conditions import BitLayout, Bits, seed_kernels
from kbshell.learning.evolution.environments.base import Environment, Observation, TaskDescription
from kbshell.learning.evolution.settings import ClassifierSettings
from kbshell.progress import Monitor


class Agent:
    parameters: ClassVar[tuple[str, ...]]  # the settings that it reads
    defaults: ClassVar[dict[str, float]] = {}  # which outrank the environment's advice
    saved: tuple[str, ...]  # the arrays that hold all that it has learned
    patience: ClassVar[int] = 1  # how many times a usual run's trials it needs

    def __init__(self, task: TaskDescription, settings: ClassifierSettings) -> None:
        self.task, self.settings, self.layout = task, settings, BitLayout(task.senses)
        self.random = random.Random(0)

    def seed(self, seed: int) -> None:
        self.random.seed(seed)
        seed_kernels(seed)

    def practise(self, environment: Environment, trials: int, monitor: Monitor) -> int:
        """Learn from up to that many trials, and say how many there were."""
        for done in range(trials):
            if monitor.should_stop():
                return done
            self.trial(environment, monitor)
        return trials

    def trial(self, environment: Environment, monitor: Monitor) -> None:
        raise NotImplementedError

    def act(self, observation: Observation, legal: Sequence[int]) -> int:
        """The greedy choice, which neither learns nor draws on chance."""
        raise NotImplementedError

    def answer(self, observations: Floats) -> Ints:
        """The greedy choices in many situations in which every action is legal."""
        legal = range(len(self.task.actions))
        return np.array([self.act(tuple(row), legal) for row in observations.tolist()])

    def classifiers(self) -> Bits:
        """The conditions that it has evolved."""
        return self.layout.blank(0)

    def snapshot(self) -> dict[str, Any]:
        """All that it has learned, as plain data."""
        return {name: getattr(self, name).tolist() for name in self.saved}

    def restore(self, snapshot: dict[str, Any]) -> None:
        for name in self.saved:
            array = getattr(self, name)
            array[:] = list(map(tuple, snapshot[name])) if array.dtype.names else snapshot[name]
