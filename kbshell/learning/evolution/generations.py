"""Global optimisation: whole controllers as individuals, either rule sets (Pittsburgh) or neural networks."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from kbshell.data.table import Floats
from kbshell.learning.evolution.agent import Agent
from kbshell.learning.evolution.conditions import NEVER, Bits, cover, cross, matching, mutate
from kbshell.learning.evolution.environments.base import Environment, Observation, TaskDescription
from kbshell.learning.evolution.measuring import play_trials
from kbshell.learning.evolution.settings import ClassifierSettings
from kbshell.progress import Monitor

Genome = NDArray[Any]
TOURNAMENT = 3


class Generational(Agent):
    """A genetic algorithm. All of a generation face the same trials, and the best survives in first place."""

    saved: tuple[str, ...] = ("genomes", "merits", "cursor")
    genomes: Genome
    patience = 20

    def __init__(self, task: TaskDescription, settings: ClassifierSettings) -> None:
        super().__init__(task, settings)
        self.merits = np.zeros(settings.population)
        self.cursor = np.zeros(2, np.int64)  # the next individual to judge, and the seed of its trials

    def decide(self, genome: Genome, observation: Observation, legal: Sequence[int]) -> int:
        raise NotImplementedError

    def offspring(self, mother: Genome, father: Genome, seen: Floats) -> Genome:
        """A child, given some observations that the environment has offered."""
        raise NotImplementedError

    def act(self, observation: Observation, legal: Sequence[int]) -> int:
        return self.decide(self.genomes[0], observation, legal)

    def practise(self, environment: Environment, trials: int, monitor: Monitor) -> int:
        done = 0
        while done < trials and not monitor.should_stop():
            count = min(self.settings.episodes, trials - done)
            self._judge(environment, count)
            done += count
        return done

    def _judge(self, environment: Environment, trials: int) -> None:
        place, seed = self.cursor.tolist()
        environment.reset(seed=seed)
        exam = play_trials(
            lambda seen, legal: self.decide(self.genomes[place], seen, legal), environment, [None] * trials
        )
        self.merits[place] = self.task.measure.sign * exam.performance
        self.cursor[0] += 1
        if self.cursor[0] == len(self.merits):
            self._breed(exam.observations)
            self.cursor[:] = 0, self.random.getrandbits(32)

    def _breed(self, seen: Floats) -> None:
        def parent() -> Genome:
            rivals = self.random.choices(range(len(self.merits)), k=TOURNAMENT)
            return np.asarray(self.genomes[max(rivals, key=self.merits.item)])

        def child() -> Genome:
            mother = parent()
            return self.offspring(
                mother, parent() if self.random.random() < self.settings.crossover else mother, seen
            )

        self.genomes[:] = [self.genomes[self.merits.argmax()].copy(), *(child() for _ in self.merits[1:])]


class Pittsburgh(Generational):
    """A genome is a list of rules, each a condition and an action. The first legal match decides."""

    parameters = ("population", "memory", "rules", "episodes", "wildcards", "mutation", "crossover")
    defaults: ClassVar = {"population": 30, "wildcards": 0.6, "mutation": 0.02}

    def __init__(self, task: TaskDescription, settings: ClassifierSettings) -> None:
        super().__init__(task, settings)
        self.genomes = np.full((settings.population, settings.rules, self.layout.words + 1), NEVER)

    def decide(self, genome: Genome, observation: Observation, legal: Sequence[int]) -> int:
        matched = matching(genome[:, :-1].copy(), self.layout.messages([observation])[0])
        return next((action for action in genome[matched, -1].tolist() if action in legal), legal[0])

    def offspring(self, mother: Genome, father: Genome, seen: Floats) -> Genome:
        cut, fields, messages = (
            self.random.randrange(len(mother)),
            self.layout.fields,
            self.layout.messages(seen),
        )
        child = np.concatenate([mother[:cut], father[cut:]])
        for rule, other in zip(child, mother):
            message = messages[self.random.randrange(len(messages))]
            if rule[-1] == NEVER or self.random.random() < 1 / len(child):
                cover(rule[:-1], message, fields, self.settings.wildcards)
                rule[-1] = self.random.randrange(len(self.task.actions))
            elif rule[-1] == other[-1] and self.random.random() < 0.1:
                cross(rule[:-1], other[:-1], fields)
            mutate(rule[:-1], message, fields, self.settings.mutation)
        return child

    def classifiers(self) -> Bits:
        best = self.genomes[0]
        return np.asarray(best[best[:, -1] != NEVER, :-1])


class NeuralAgent(Generational):
    """The baseline: a genome holds the weights of a network with one hidden layer, a row for each neuron."""

    parameters = ("population", "memory", "hidden", "episodes", "mutation", "crossover")
    defaults: ClassVar = {"population": 30, "mutation": 0.1}

    def __init__(self, task: TaskDescription, settings: ClassifierSettings) -> None:
        super().__init__(task, settings)
        self.width = 1 + len(self._inputs((0,) * len(task.senses)))
        self.genomes = np.zeros((settings.population, settings.hidden, self.width + len(task.actions)))

    def decide(self, genome: Genome, observation: Observation, legal: Sequence[int]) -> int:
        hidden = np.tanh(genome[:, : self.width] @ [1.0, *self._inputs(observation)])
        return max(legal, key=(hidden @ genome[:, self.width :]).item)

    def offspring(self, mother: Genome, father: Genome, seen: Floats) -> Genome:
        generator = np.random.default_rng(self.random.getrandbits(64))
        child = np.where(generator.random((len(mother), 1)) < 0.5, mother, father)
        changed = (generator.random(child.shape) < self.settings.mutation) | (child == 0)
        return np.asarray(child + changed * generator.normal(0, 0.5, child.shape))

    def _inputs(self, observation: Observation) -> list[float]:
        """A unit for each value of a category, and for a number its place within the span of its cuts."""
        inputs: list[float] = []
        for sense, reading in zip(self.task.senses, observation):
            if sense.values:
                inputs += [2.0 * (reading == code) - 1 for code in range(sense.levels)]
            elif sense.cuts and reading == reading:
                low, high = sense.cuts[0], sense.cuts[-1]
                inputs.append((2 * reading - low - high) / (high - low or 1))
            else:
                inputs.append(0.0)
        return inputs
