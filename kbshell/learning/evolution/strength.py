"""What Holland's and Wilson's systems share: strength is both its capital and its fitness."""

from collections.abc import Sequence

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.learning.evolution.agent import Agent
from kbshell.learning.evolution.conditions import NEVER, Bits, cover, cross, intersect, matching, mutate
from kbshell.learning.evolution.environments.base import Environment, Observation, TaskDescription
from kbshell.learning.evolution.settings import ClassifierSettings
from kbshell.progress import Monitor

LEAST_STRENGTH = 1e-6
GENETIC = ("population", "memory", "wildcards", "mutation", "crossover", "intersection", "period")
CROWD = 8  # the classifiers among which a child looks for one like itself to replace


class StrengthAgent(Agent):
    """`traits` are the arrays with a row for each classifier. An empty slot never matches."""

    traits: tuple[str, ...] = ("conditions", "actions", "strengths")

    def __init__(self, task: TaskDescription, settings: ClassifierSettings) -> None:
        super().__init__(task, settings)
        self.conditions = self.layout.blank(settings.population) + NEVER
        self.actions = np.zeros(settings.population, np.int64)
        self.strengths = np.zeros(settings.population)
        self.clock = np.zeros(1, np.int64)
        self.saved = (*self.traits, "clock")
        self.debtors: Ints = np.zeros(0, np.int64)  # those that acted last, and wait to be paid

    def choose(self, message: Bits, legal: Sequence[int], monitor: Monitor) -> int:
        """Pick an action, pay the `debtors`, and put those that act in their place."""
        raise NotImplementedError

    def trial(self, environment: Environment, monitor: Monitor) -> None:
        def step(observation: Observation, legal: Sequence[int]) -> int:
            message = self.layout.messages([observation])[0]
            self.clock += 1
            if self.clock[0] % self.settings.period == 0:
                self.breed(message)
            return self.choose(message, legal, monitor)

        self.debtors = self.debtors[:0]
        environment.play(step, paid=lambda reward: self.reward(reward, monitor))

    def reward(self, amount: float, monitor: Monitor) -> None:
        self.pay(self.debtors, amount)

    def pay(self, slots: Ints, amount: float) -> None:
        """Share an amount equally."""
        if len(slots):
            self.strengths[slots] = np.maximum(self.strengths[slots] + amount / len(slots), LEAST_STRENGTH)

    def proposers(self, message: Bits, legal: Sequence[int]) -> Ints:
        """The classifiers that match a message and propose a legal action."""
        matched = matching(self.conditions, message)
        possible = np.zeros(len(self.task.actions) + 1, bool)  # the last is for those that propose none
        possible[legal] = True
        return matched[possible[self.actions[matched]]]

    def create(self, message: Bits, action: int) -> int:
        """Covering: a classifier of average strength for a message, in place of a weak one."""
        slot, living = self._weak(), self.strengths[self.strengths > 0]
        cover(self.conditions[slot], message, self.layout.fields, self.settings.wildcards)
        self.actions[slot], self.strengths[slot] = action, living.mean() if len(living) else 1.0
        return slot

    def breed(self, message: Bits) -> int | None:
        """A child of strong parents, who pay for it, by crossover or partial intersection. Gives its slot."""
        if not self.strengths.any():
            return None
        mother = self.spin(self.strengths)
        father = self.spin(self.strengths * (self.actions == self.actions[mother]))
        child, fields = self.conditions[mother].copy(), self.layout.fields
        if self.random.random() < self.settings.intersection:
            first, last = sorted(self.random.choices(range(len(fields)), k=2))
            intersect(child, self.conditions[father], fields[first : last + 1])
        elif self.random.random() < self.settings.crossover:
            cross(child, self.conditions[father], fields)
        mutate(child, message, fields, self.settings.mutation)
        inherited = (self.strengths[mother] + self.strengths[father]) / 3
        self.strengths[[mother, father]] *= 2 / 3
        slot = self._crowded_out(child, self.actions[mother])
        for trait in self.traits:
            getattr(self, trait)[slot] = getattr(self, trait)[mother]
        self.conditions[slot], self.strengths[slot] = child, inherited
        if self.random.random() < self.settings.mutation:
            self.actions[slot] = self.random.randrange(len(self.task.actions))
        return slot

    def spin(self, weights: Floats) -> int:
        """Roulette."""
        wheel = weights.cumsum()
        return int(wheel.searchsorted(wheel[-1] * (1 - self.random.random())))

    def _weak(self) -> int:
        """An empty slot, or else the weakest of a few."""
        if not self.strengths.all():
            return int(self.strengths.argmin())
        return min(self.random.choices(range(len(self.strengths)), k=CROWD), key=self.strengths.item)

    def _crowded_out(self, child: Bits, action: int) -> int:
        """Crowding (De Jong, 1975): of a few weak classifiers, the one most like the child."""
        rivals = np.array([self._weak() for _ in range(CROWD // 2)])
        differences = np.bitwise_count((self.conditions[rivals] ^ child).view(np.uint64)).sum(axis=1)
        return int(rivals[np.argmin(differences + 2 * (self.actions[rivals] != action))])

    def classifiers(self) -> Bits:
        return np.asarray(self.conditions[self.strengths > 0])
