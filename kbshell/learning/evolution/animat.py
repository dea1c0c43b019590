"""The Animat (Wilson, 1985): classifiers that agree on an action earn and pay together."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.learning.evolution.conditions import Bits
from kbshell.learning.evolution.environments.base import Observation, TaskDescription
from kbshell.learning.evolution.settings import ClassifierSettings
from kbshell.learning.evolution.strength import GENETIC, StrengthAgent
from kbshell.progress import Monitor


class Animat(StrengthAgent):
    """`waits` estimates the steps from each classifier's action to a payoff; a short wait is favoured."""

    parameters = (*GENETIC, "bid", "tax", "rate", "discount")
    defaults: ClassVar = {
        "population": 800,
        "bid": 0.2,
        "tax": 0.1,
        "period": 10,
        "mutation": 0.01,
        "rate": 0.2,
    }
    traits = (*StrengthAgent.traits, "waits")

    def __init__(self, task: TaskDescription, settings: ClassifierSettings) -> None:
        super().__init__(task, settings)
        self.waits = np.ones(settings.population)

    def act(self, observation: Observation, legal: Sequence[int]) -> int:
        matched = self.proposers(self.layout.messages([observation])[0], legal)
        votes = np.bincount(self.actions[matched], self._appeal(matched), len(self.task.actions))
        return max(legal, key=votes.item)

    def choose(self, message: Bits, legal: Sequence[int], monitor: Monitor) -> int:
        matched = self.proposers(message, legal)
        if self.strengths[matched].sum() <= self.strengths.mean() / 2:
            self.waits[self.create(message, self.random.choice(legal))] = self.waits.mean()
            matched = self.proposers(message, legal)
        action = int(self.actions[matched[self.spin(self._appeal(matched))]])
        agrees = self.actions[matched] == action
        acting = matched[agrees]
        bids = self.settings.bid * self.strengths[acting]
        self.strengths[acting] -= bids * (1 - 1e-9)
        self.strengths[matched[~agrees]] *= 1 - self.settings.tax
        self.pay(self.debtors, self.settings.discount * bids.sum())
        self._expect(1 + self.waits[acting].mean())
        self.debtors = acting
        return action

    def reward(self, amount: float, monitor: Monitor) -> None:
        super().reward(amount, monitor)
        if amount > 0:
            self._expect(1)

    def _expect(self, wait: float) -> None:
        self.waits[self.debtors] += self.settings.rate * (wait - self.waits[self.debtors])

    def _appeal(self, slots: Ints) -> Floats:
        return self.strengths[slots] / self.waits[slots]
