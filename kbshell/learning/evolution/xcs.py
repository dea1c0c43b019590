"""XCS (Wilson, 1995): classifiers predict payoffs, and those that predict accurately breed.

The updates follow Butz and Wilson's description, with tournament selection and uniform crossover.
Where payoffs are noisy no classifier is accurate, and their mean blurs the small differences between
actions. So each can also learn a correction, and the corrections of an action set add up.
"""

from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.learning.core.kernels import kernel, subkernel
from kbshell.learning.evolution.conditions import (
    NEVER,
    Bits,
    Record,
    chance,
    cover,
    cross,
    find_matches,
    includes,
    mutate,
)
from kbshell.learning.evolution.environments.base import TaskDescription
from kbshell.learning.evolution.qlearning import UNTRIED, QLearner
from kbshell.learning.evolution.settings import ClassifierSettings

# A macroclassifier. `time_stamp` is when the genetic algorithm last ran in its niche.
_COUNTS = ("action", "numerosity", "experience", "time_stamp")
_ESTIMATES = ("prediction", "error", "fitness", "action_set_size", "accuracy", "correction")
CLASSIFIER = np.dtype([(name, "i8") for name in _COUNTS] + [(name, "f8") for name in _ESTIMATES])
# `scale` is the largest payoff yet, to which errors are relative.
TALLY = np.dtype([("time", "i8"), ("copies", "i8"), ("vacant", "i8"), ("scale", "f8")])
TUNED = ("rate", "wildcards", "mutation", "crossover", "period", "tolerance", "selectivity", "correction")
TUNING = np.dtype([(name, "f8") for name in (*TUNED, "actions")])

EXPERIENCED = 20  # updates after which a classifier may subsume others, or be deleted for its low fitness
TOURNAMENT = 0.4  # the share of an action set that competes to be a parent
DELETION_SAMPLE = 12
NEWBORN_FITNESS = 0.01


class Population(NamedTuple):
    """Macroclassifiers keep their slot for life. The last slot holds the child that is being made."""

    conditions: Bits
    rules: Record
    owners: Ints  # the slot of each microclassifier, so that one can be drawn at random
    vacancies: Ints  # a stack of the free slots
    tally: Record
    tuning: Record
    fields: Record
    matched: Ints  # room for a match set
    acting: Ints  # and for an action set


class XCS(QLearner):
    parameters = ("population", "memory", "discount", "exploration", "lookahead", *TUNED)
    saved = ("conditions", "rules", "owners", "vacancies", "tally")

    def __init__(self, task: TaskDescription, settings: ClassifierSettings) -> None:
        super().__init__(task, settings)
        size = settings.population
        self.conditions = self.layout.blank(size + 1) + NEVER
        self.rules = np.zeros(size + 1, CLASSIFIER)
        self.owners, self.vacancies = np.zeros(size, np.int64), np.arange(size)[::-1].copy()
        self.tally = np.array([(0, 0, size, 1e-9)], TALLY)
        tuning = np.array([(*(getattr(settings, name) for name in TUNED), len(task.actions))], TUNING)
        room = np.zeros((2, size + 1), np.int64)
        self.population = Population(
            self.conditions,
            self.rules,
            self.owners,
            self.vacancies,
            self.tally,
            tuning,
            self.layout.fields,
            *room,
        )

    def payoffs(self, messages: Bits) -> Floats:
        sums = np.zeros((3, len(messages), len(self.task.actions)))
        _predict(self.conditions, self.rules, messages, self.population.matched, sums)
        return np.asarray(sums[0])

    def reinforce(self, messages: Bits, actions: Ints, payoffs: Floats) -> None:
        _reinforce(self.population, messages, actions, payoffs)

    def classifiers(self) -> Bits:
        return np.asarray(self.conditions[:-1][self.rules["numerosity"][:-1] > 0])


@kernel
def _predict(conditions: Bits, rules: Record, messages: Bits, matched: Ints, sums: Floats) -> None:
    """The prediction array of each message, into sums[0]: a mean weighted by fitness, plus corrections."""
    for row in range(len(messages)):
        for at in range(find_matches(conditions, messages[row], matched)):
            rule = rules[matched[at]]
            if rule.experience:
                sums[0, row, rule.action] += rule.prediction * rule.fitness
                sums[1, row, rule.action] += rule.fitness
                sums[2, row, rule.action] += rule.correction
        for action in range(sums.shape[2]):
            weight = sums[1, row, action]
            sums[0, row, action] = sums[0, row, action] / weight + sums[2, row, action] if weight else UNTRIED


@kernel
def _reinforce(population: Population, messages: Bits, actions: Ints, payoffs: Floats) -> None:
    rules, tally, tuning = population.rules, population.tally[0], population.tuning[0]
    for row in range(len(messages)):
        message, size = messages[row], 0
        tally.time += 1
        tally.scale = max(tally.scale, abs(payoffs[row]))
        matches = find_matches(population.conditions, message, population.matched)
        for at in range(matches):
            population.acting[size] = population.matched[at]
            size += rules[population.matched[at]].action == actions[row]
        if not size:
            cover(population.conditions[-1], message, population.fields, tuning.wildcards)
            child = rules[-1]
            child.action, child.fitness = actions[row], NEWBORN_FITNESS
            child.prediction, child.error, child.action_set_size = 0.0, 0.0, 1.0
            population.acting[0], size = _insert(population, _subsumer(population, matches)), 1
        waited = _update(population, size, payoffs[row])
        _correct(population, size, payoffs[row])
        if waited > tuning.period:
            _breed(population, message, matches, size)


@subkernel
def _update(population: Population, size: int, payoff: float) -> float:
    """Move an action set's estimates toward a payoff. Gives the mean time since the set last bred."""
    tally, tuning = population.tally[0], population.tuning[0]
    copies = accuracy = waited = 0.0
    for at in range(size):
        copies += population.rules[population.acting[at]].numerosity
    for at in range(size):
        rule = population.rules[population.acting[at]]
        rule.experience += 1
        rate = max(tuning.rate, 1 / rule.experience)
        rule.error += rate * (abs(payoff - rule.prediction) - rule.error)
        rule.prediction += rate * (payoff - rule.prediction)
        rule.action_set_size += rate * (copies - rule.action_set_size)
        excess = rule.error / (tuning.tolerance * tally.scale)
        rule.accuracy = rule.numerosity * (1.0 if excess <= 1 else 0.1 / excess**tuning.selectivity)
        accuracy += rule.accuracy
        waited += (tally.time - rule.time_stamp) * rule.numerosity
    for at in range(size):
        rule = population.rules[population.acting[at]]
        rule.fitness += tuning.rate * (rule.accuracy / accuracy - rule.fitness)
    return waited / copies


@subkernel
def _correct(population: Population, size: int, payoff: float) -> None:
    """Share out the action set's joint error, by the delta rule, in steps that shrink with age."""
    weighted = weight = corrections = 0.0
    for at in range(size):
        rule = population.rules[population.acting[at]]
        weighted += rule.prediction * rule.fitness
        weight += rule.fitness
        corrections += rule.correction
    share = population.tuning[0].correction * (payoff - weighted / weight - corrections) / size
    for at in range(size):
        rule = population.rules[population.acting[at]]
        rule.correction += share / np.sqrt(1 + rule.experience / EXPERIENCED)


@subkernel
def _breed(population: Population, message: Bits, matches: int, size: int) -> None:
    """The genetic algorithm, within one action set."""
    conditions, rules, tuning = population.conditions, population.rules, population.tuning[0]
    for at in range(size):
        rules[population.acting[at]].time_stamp = population.tally[0].time
    first, second = _select(population, size), _select(population, size)
    for _ in range(2):
        if not (rules[first].numerosity and rules[second].numerosity):
            return  # a parent made room for the first child
        child, mate = rules[-1], second if chance() < tuning.crossover else first
        mother, father = rules[first], rules[mate]
        for word in range(conditions.shape[1]):
            conditions[-1, word] = conditions[first, word]
        cross(conditions[-1], conditions[mate], population.fields)
        mutate(conditions[-1], message, population.fields, tuning.mutation)
        child.action = int(chance() * tuning.actions) if chance() < tuning.mutation else mother.action
        child.prediction = (mother.prediction + father.prediction) / 2
        child.error, child.action_set_size = (mother.error + father.error) / 2, mother.action_set_size
        child.fitness = 0.05 * (mother.fitness / mother.numerosity + father.fitness / father.numerosity)
        _insert(population, _subsumer(population, matches))
        first, second = second, first


@subkernel
def _select(population: Population, size: int) -> int:
    """The fittest microclassifier among a random part of the action set."""
    winner, best = -1, -1.0
    while winner < 0:
        for at in range(size):
            rule = population.rules[population.acting[at]]
            copies = rule.numerosity
            if rule.fitness > best * copies and chance() >= (1 - TOURNAMENT) ** float(copies):
                winner, best = population.acting[at], rule.fitness / copies
    return winner


@subkernel
def _subsumer(population: Population, matches: int) -> int:
    """The most numerous accurate classifier that subsumes the child, or else its twin, or else -1."""
    conditions, rules = population.conditions, population.rules
    accurate = population.tuning[0].tolerance * population.tally[0].scale
    found, most = -1, 0
    for at in range(matches):
        slot = population.matched[at]
        rule = rules[slot]
        if rule.action == rules[-1].action and rule.numerosity and includes(conditions[slot], conditions[-1]):
            if rule.experience > EXPERIENCED and rule.error <= accurate and rule.numerosity > most:
                found, most = slot, rule.numerosity
            elif found < 0 and includes(conditions[-1], conditions[slot]):
                found = slot
    return found


@subkernel
def _insert(population: Population, slot: int) -> int:
    """Add a copy to the classifier in a slot or, for -1, add the child. Gives the slot."""
    conditions, rules, tally = population.conditions, population.rules, population.tally[0]
    if slot >= 0:
        rules[slot].numerosity += 1
    place = tally.copies
    if place < len(population.owners):
        tally.copies += 1
    else:
        place = _delete(population)
    if slot < 0:
        tally.vacant -= 1
        slot = population.vacancies[tally.vacant]
        rules[slot] = rules[-1]
        rules[slot].numerosity, rules[slot].time_stamp = 1, tally.time
        for word in range(conditions.shape[1]):
            conditions[slot, word] = conditions[-1, word]
    for word in range(conditions.shape[1]):
        conditions[-1, word] = NEVER
    population.owners[place] = slot
    return slot


@subkernel
def _delete(population: Population) -> int:
    """Delete a microclassifier, most likely an unfit one of a crowded niche. Gives its place in `owners`.

    The roulette wheel holds a sample, so that the cost does not grow with the population.
    """
    owners, rules, tally = population.owners, population.rules, population.tally[0]
    place, votes = 0, 0.0
    for _ in range(DELETION_SAMPLE):
        drawn = int(chance() * len(owners))
        rule = rules[owners[drawn]]
        vote = rule.action_set_size
        fitness = rule.fitness / rule.numerosity * vote  # 1 is its niche's average
        if rule.experience > EXPERIENCED and fitness < 0.1:
            vote /= fitness + 1e-12
        votes += vote
        if chance() * votes <= vote:
            place = drawn
    slot = owners[place]
    rules[slot].numerosity -= 1
    if not rules[slot].numerosity:
        for word in range(population.conditions.shape[1]):
            population.conditions[slot, word] = NEVER
        population.vacancies[tally.vacant] = slot
        tally.vacant += 1
    return place
