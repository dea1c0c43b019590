"""Ensembles of one method: bagging (Breiman, 1996) and AdaBoost.M1 (Freund and Schapire, 1997)."""

import math
from dataclasses import dataclass, replace

import numpy as np

from kbshell.data.table import Floats, Table
from kbshell.learning.classics.ensembles.members import Ensemble, Member, described
from kbshell.learning.incremental import in_turn
from kbshell.learning.learner import Examples, Model
from kbshell.learning.parts.encoding import Schema
from kbshell.learning.parts.limits import COUNT, check_ranges
from kbshell.learning.parts.selectors import softmax
from kbshell.learning.training import Stage
from kbshell.learning.validation import beliefs_of
from kbshell.progress import Monitor

UNANIMOUS = 4.0  # AdaBoost's votes are scaled to these log-odds in all: as they come, they claim certainty


@dataclass(frozen=True)
class Bagging:
    """Each model learns from a random sample with replacement, and all count alike."""

    base: str = "id3"
    rounds: int = 10
    seed: int = 0

    def __post_init__(self) -> None:
        check_ranges(self, rounds=COUNT)

    def fit(self, examples: Examples, monitor: Monitor) -> Model:
        random, members = np.random.default_rng(self.seed), []
        for done in in_turn(self.rounds, monitor):
            rows = random.integers(len(examples), size=len(examples))
            monitor.trace(
                f"Model {done + 1} learns from {len(np.unique(rows)):,} of the {len(rows):,} examples."
            )
            members.append(self._member(examples.take(rows), done, monitor))
        return Average(Schema.of(examples), members)

    def _member(self, examples: Examples, done: int, monitor: Monitor) -> Member:
        stage = Stage(monitor, 1, f"Model {done + 1} of {self.rounds}")
        return Member(described(self.base, self.seed + done).fit(examples, stage))


@dataclass(frozen=True)
class AdaBoost(Bagging):
    """1. Learn a model from the weighted examples, and find its weighted error e.
    2. End if e is 0, or at least a half.
    3. Multiply the weight of each example that it gets right by e / (1 - e), and repeat.

    A model's vote weighs log((1 - e) / e).
    """

    base: str = "id3 criterion=ratio"  # C4.5's criterion, which boosts better than plain gain

    def fit(self, examples: Examples, monitor: Monitor) -> Model:
        vote, weights = Vote(Schema.of(examples), [], []), examples.row_weights
        for done in in_turn(self.rounds, monitor):
            weights = weights / weights.mean()
            member = self._member(replace(examples, weights=weights), done, monitor)
            right = (
                beliefs_of(member.model, examples.inputs, vote.classes).argmax(axis=1)
                == examples.target.codes
            )
            error = float(np.average(~right, weights=weights))
            monitor.trace(f"Model {done + 1} has a weighted error of {error:.3f}.")
            if error == 0 or error > 0.5 - 1e-9:
                if not vote.members:
                    return member.model
                break
            vote.members.append(member)
            vote.weights.append(math.log((1 - error) / error))
            weights = np.where(right, weights * error / (1 - error), weights)
        scale = min(1, (UNANIMOUS + math.log(len(vote.classes) - 1)) / sum(vote.weights))
        vote.weights = [scale * weight for weight in vote.weights]
        return vote


class Average(Ensemble):
    def beliefs(self, inputs: Table) -> Floats:
        return np.asarray(np.mean(self.opinions(inputs), axis=0))


@dataclass(eq=False)
class Vote(Ensemble):
    weights: list[float]

    def beliefs(self, inputs: Table) -> Floats:
        evidence = np.zeros((len(inputs), len(self.classes)))
        for opinion, weight in zip(self.opinions(inputs), self.weights):
            evidence[np.arange(len(inputs)), opinion.argmax(axis=1)] += weight
        return softmax(evidence)
