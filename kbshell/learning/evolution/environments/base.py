"""What an environment is: Gymnasium's `reset` and `step`, and a description of its task."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from kbshell.learning.evolution.senses import Sense
from kbshell.model import Value

Observation: TypeAlias = tuple[float, ...]
Info: TypeAlias = dict[str, Any]
Outcome: TypeAlias = tuple[Observation, float, bool, bool, Info]
Policy: TypeAlias = Callable[[Observation, Sequence[int]], int]  # chooses among the legal actions

# Advice for tasks in which what the agent senses does not settle its payoff: average long, and breed gently.
NOISY = {
    "rate": 0.01,
    "correction": 0.5,
    "selectivity": 1.0,
    "period": 300,
    "mutation": 0.15,
    "wildcards": 0.2,
    "lookahead": 0.8,
    "exploration": 0.15,
    "discount": 0.99,
    "episodes": 3,
}


class Episode(NamedTuple):
    """One trial. If it was cut short, `last` is what the agent would have faced next."""

    observations: list[Observation]
    actions: list[int]
    rewards: list[float]
    last: tuple[Observation, Sequence[int]] | None


class TaskMeasure(NamedTuple):
    """How a trial is scored from its rewards."""

    name: str
    score: Callable[[Sequence[float]], float] = sum
    sign: int = 1  # -1 where less is better


@dataclass(frozen=True)
class TaskDescription:
    senses: tuple[Sense, ...]
    actions: tuple[Value, ...]
    goal: str  # the name of the action in a knowledge base
    measure: TaskMeasure
    trials: int  # after which a usual run gives up
    exam: int  # the number of trials that measure a policy
    exhaustive: bool = False  # whether `exam` trials are all that can happen
    best: float | None = None  # the performance that solves the task, if known
    advice: Mapping[str, float] = field(default_factory=dict)  # settings that suit the task

    @property
    def signature(self) -> str:
        """What two tasks must share for one population to serve in both."""
        return repr((self.senses, self.actions))

    def solved_by(self, performance: float) -> bool:
        return self.best is not None and self.measure.sign * (performance - self.best) > -1e-9


class Environment:
    """`options["trial"]` numbers the trials of an exam, so that an exhaustive one can start each way once."""

    task: TaskDescription

    def __init__(self) -> None:
        self.random = random.Random(0)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        if seed is not None:
            self.random.seed(seed)
        return self.start(options["trial"] if options else None)

    def start(self, trial: int | None) -> tuple[Observation, Info]:
        raise NotImplementedError

    def step(self, action: int) -> Outcome:
        """The next observation, the reward, whether the trial has ended or was cut short, and extras."""
        raise NotImplementedError

    def rehearsal(self) -> "Environment":
        """Where the learning curve is measured."""
        return self

    def examination(self) -> "Environment":
        """Where the result is measured."""
        return self.rehearsal()

    @property
    def learned(self) -> dict[str, float]:
        """What the environment itself has learned, which a resumed run puts back."""
        return {}

    def legal(self, info: Info) -> Sequence[int]:
        """The actions that Gymnasium's `action_mask` leaves, or all of them."""
        actions = range(len(self.task.actions))
        mask = info.get("action_mask")
        return actions if mask is None else [action for action in actions if mask[action]] or actions

    def play(
        self, policy: Policy, trial: int | None = None, paid: Callable[[float], None] | None = None
    ) -> Episode:
        """Run one trial. `paid` hears of each reward as it comes."""
        observation, info = self.reset(options=None if trial is None else {"trial": trial})
        observations, actions, rewards = [], [], []
        while True:
            observations.append(observation)
            actions.append(policy(observation, self.legal(info)))
            observation, reward, ended, cut_short, info = self.step(actions[-1])
            rewards.append(reward)
            if paid:
                paid(reward)
            if ended or cut_short:
                return Episode(
                    observations, actions, rewards, None if ended else (observation, self.legal(info))
                )
