"""Environments made from others: with a register to remember in, and with the controls changed."""

from copy import copy
from dataclasses import replace

from kbshell.learning.evolution.environments.base import Environment, Info, Observation, Outcome
from kbshell.learning.evolution.environments.quizzes import Quiz
from kbshell.learning.evolution.senses import bit_senses


class Wrapper(Environment):
    """Gives the agent other actions: `meanings` holds the inner action that each of them stands for."""

    def __init__(self, inner: Environment, meanings: list[int]) -> None:
        self.inner, self.meanings, self.task, self.random = inner, meanings, inner.task, inner.random

    def around(self, inner: Environment) -> Environment:
        """The same wrapping of another environment."""
        return Wrapper(inner, self.meanings)

    def rehearsal(self) -> Environment:
        return self.around(self.inner.rehearsal())

    def examination(self) -> Environment:
        return self.around(self.inner.examination())

    @property
    def learned(self) -> dict[str, float]:
        return self.inner.learned

    def start(self, trial: int | None) -> tuple[Observation, Info]:
        observation, info = self.inner.start(trial)
        return observation, self._masked(info)

    def step(self, action: int) -> Outcome:
        observation, reward, ended, cut_short, info = self.inner.step(self.meanings[action])
        return observation, reward, ended, cut_short, self._masked(info)

    def _masked(self, info: Info) -> Info:
        mask = info.get("action_mask")
        return info if mask is None else {"action_mask": [mask[meaning] for meaning in self.meanings]}


class Remembering(Wrapper):
    """Internal state: each action also writes a register, whose bits are sensed at the next step."""

    def __init__(self, inner: Environment, bits: int) -> None:
        task, self.bits = inner.task, bits
        super().__init__(inner, [action for action in range(len(task.actions)) for _ in range(2**bits)])
        self.task = replace(
            task,
            senses=task.senses + bit_senses([f"memory{bit}" for bit in range(bits)]),
            actions=tuple(f"{action}/{held:0{bits}b}" for action in task.actions for held in range(2**bits)),
            trials=task.trials * 2**bits,
        )

    def around(self, inner: Environment) -> Environment:
        return Remembering(inner, self.bits)

    def start(self, trial: int | None) -> tuple[Observation, Info]:
        observation, info = super().start(trial)
        return observation + (0,) * self.bits, info

    def step(self, action: int) -> Outcome:
        observation, reward, ended, cut_short, info = super().step(action)
        register = tuple(action >> bit & 1 for bit in reversed(range(self.bits)))
        return observation + register, reward, ended, cut_short, info


def rewired(environment: Environment) -> Environment:
    """The environment in which each action does what the one before it did."""
    if isinstance(environment, Quiz):
        changed = copy(environment)
        changed.shift = 1
        return changed
    count = len(environment.task.actions)
    return Wrapper(environment, [(action - 1) % count for action in range(count)])
