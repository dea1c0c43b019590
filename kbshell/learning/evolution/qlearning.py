"""Q-learning (Watkins, 1989): the credit assignment that XCS uses, and its plain form with a table."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.learning.evolution.agent import Agent
from kbshell.learning.evolution.conditions import Bits
from kbshell.learning.evolution.environments.base import Environment, Observation, TaskDescription
from kbshell.learning.evolution.environments.quizzes import Quiz
from kbshell.learning.evolution.settings import ClassifierSettings
from kbshell.progress import Monitor

UNTRIED = -math.inf
BATCH = 2000  # questions of a quiz between two looks at the monitor


class QLearner(Agent):
    """Learns the payoff of each action in each situation. A subclass says how payoffs are stored."""

    def payoffs(self, messages: Bits) -> Floats:
        """For each message, what each action is expected to pay, or UNTRIED."""
        raise NotImplementedError

    def reinforce(self, messages: Bits, actions: Ints, payoffs: Floats) -> None:
        raise NotImplementedError

    def act(self, observation: Observation, legal: Sequence[int]) -> int:
        return max(legal, key=self._expected(observation).__getitem__)

    def answer(self, observations: Floats) -> Ints:
        return np.asarray(self.payoffs(self.layout.messages(observations)).argmax(axis=1))

    def practise(self, environment: Environment, trials: int, monitor: Monitor) -> int:
        if not isinstance(environment, Quiz) or self.settings.exploration < 1:
            return super().practise(environment, trials, monitor)
        for done in range(0, trials, BATCH):  # random answers need nothing from the learner
            if monitor.should_stop():
                return done
            observations, answers = environment.deal(min(BATCH, trials - done))
            actions = environment.generator().integers(len(self.task.actions), size=len(answers))
            self.reinforce(self.layout.messages(observations), actions, (actions == answers).astype(float))
        return trials

    def trial(self, environment: Environment, monitor: Monitor) -> None:
        outlooks: list[tuple[float, float]] = []  # at each step, the best payoff and λ, which exploring cuts

        def explore(observation: Observation, legal: Sequence[int]) -> int:
            expected = self._expected(observation)
            action = best = max(legal, key=expected.__getitem__)
            if untried := [each for each in legal if expected[each] == UNTRIED]:
                action = self.random.choice(untried)
            elif self.random.random() < self.settings.exploration:
                action = self.random.choice(legal)
            elif len(tied := [each for each in legal if expected[each] == expected[best]]) > 1:
                action = self.random.choice(tied)  # or else, before any reward, it would never stray
            greedy = expected[action] == expected[best]
            outlooks.append((_known(expected[best]), self.settings.lookahead * greedy))
            return action

        episode = environment.play(explore)
        future = 0.0
        if episode.last:
            expected = self._expected(episode.last[0])
            future = _known(max(expected[action] for action in episode.last[1]))
        payoffs = []
        for reward, (best, lookahead) in zip(episode.rewards[::-1], outlooks[::-1]):
            payoffs.append(reward + self.settings.discount * future)
            future = best + lookahead * (payoffs[-1] - best)
        messages = self.layout.messages(episode.observations[::-1])
        self.reinforce(messages, np.array(episode.actions[::-1]), np.array(payoffs))

    def _expected(self, observation: Observation) -> list[float]:
        expected: list[float] = self.payoffs(self.layout.messages([observation]))[0].tolist()
        return expected


def _known(payoff: float) -> float:
    return 0.0 if payoff == UNTRIED else payoff


class QTable(QLearner):
    """The baseline: a row for each situation met, and so no generalisation."""

    parameters = ("memory", "rate", "discount", "exploration", "lookahead")
    defaults: ClassVar = {"rate": 0.1}

    def __init__(self, task: TaskDescription, settings: ClassifierSettings) -> None:
        super().__init__(task, settings)
        self.table: dict[tuple[int, ...], list[float]] = {}
        self.unmet = [UNTRIED] * len(task.actions)

    def payoffs(self, messages: Bits) -> Floats:
        return np.array([self.table.get(tuple(message), self.unmet) for message in messages.tolist()])

    def reinforce(self, messages: Bits, actions: Ints, payoffs: Floats) -> None:
        for message, action, payoff in zip(messages.tolist(), actions.tolist(), payoffs.tolist()):
            row = self.table.setdefault(tuple(message), self.unmet.copy())
            old = row[action]
            row[action] = payoff if old == UNTRIED else old + self.settings.rate * (payoff - old)

    def snapshot(self) -> dict[str, Any]:
        rows = [[None if payoff == UNTRIED else payoff for payoff in row] for row in self.table.values()]
        return {"messages": list(self.table), "payoffs": rows}

    def restore(self, snapshot: dict[str, Any]) -> None:
        rows = ([UNTRIED if payoff is None else payoff for payoff in row] for row in snapshot["payoffs"])
        self.table = dict(zip(map(tuple, snapshot["messages"]), rows))
