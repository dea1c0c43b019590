"""Measures a greedy policy."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.learning.evolution.environments.base import Environment, Observation, Policy
from kbshell.learning.evolution.environments.quizzes import Quiz


class Player(Protocol):
    def act(self, observation: Observation, legal: Sequence[int]) -> int: ...

    def answer(self, observations: Floats) -> Ints: ...


class Exam(NamedTuple):
    """How well a policy did, and what it chose in each situation that it met."""

    performance: float
    observations: Floats
    actions: Ints


def examine(agent: Player, environment: Environment, seed: int, share: float = 1.0) -> Exam:
    """Play the environment's exam or, where that is a random sample anyway, a share of it."""
    task = environment.task
    trials = task.exam if task.exhaustive else round(task.exam * share)
    environment.reset(seed=seed)
    if not isinstance(environment, Quiz):
        return play_trials(agent.act, environment, range(trials))
    observations, answers = environment.deal(trials, exam=True)
    actions = agent.answer(observations)
    return Exam(float(np.mean(actions == answers)), observations, actions)


def play_trials(policy: Policy, environment: Environment, trials: Sequence[int | None]) -> Exam:
    """Play the numbered trials; None is a random one."""
    choices: dict[Observation, int] = {}

    def remembered(observation: Observation, legal: Sequence[int]) -> int:
        if observation not in choices or choices[observation] not in legal:
            choices[observation] = policy(observation, legal)
        return choices[observation]

    scores = [environment.task.measure.score(environment.play(remembered, trial).rewards) for trial in trials]
    return Exam(sum(scores) / len(scores), np.array(list(choices), float), np.array(list(choices.values())))
