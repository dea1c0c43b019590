"""Learning from what models say: stacking (Wolpert, 1992), and areas of expertise (after Berka, 1997).

Both learn from each member's beliefs about examples that it was not trained on.
"""

from dataclasses import dataclass, replace

import numpy as np

from kbshell.data.table import Floats, Numeric, Table
from kbshell.errors import KbshellError
from kbshell.learning.classics.ensembles.members import Ensemble, Member, described
from kbshell.learning.learner import Examples, Model
from kbshell.learning.parts.encoding import Schema
from kbshell.learning.parts.limits import check_ranges
from kbshell.learning.training import Splitting, Stage, folds_of
from kbshell.learning.validation import beliefs_of
from kbshell.progress import Monitor

VERDICTS = ("wrong", "right")


@dataclass(frozen=True)
class Stacking:
    """A further model learns the class from the members' beliefs."""

    bases: tuple[str, ...] = ("id3", "tan", "perceptron")
    meta: str = "perceptron"
    folds: int = 5
    seed: int = 0

    def __post_init__(self) -> None:
        check_ranges(self, folds=(2, 100))
        if not self.bases:
            raise KbshellError("The setting `bases` needs a method or more, as in `bases=id3,bayes`.")

    def fit(self, examples: Examples, monitor: Monitor) -> Model:
        members, opinions = self._members(examples, monitor)
        said = replace(examples, inputs=_as_table(opinions, examples.target.name))
        return Stack(Schema.of(examples), members, self._member(self.meta, said, monitor))

    def _member(self, method: str, examples: Examples, monitor: Monitor) -> Member:
        return Member(described(method, self.seed).fit(examples, Stage(monitor, 1, method)))

    def _members(self, examples: Examples, monitor: Monitor) -> tuple[list[Member], list[Floats]]:
        """Each method's model, and its beliefs about every example when that was held out."""
        labels, classes = examples.target.codes, examples.target.values
        opinions = [np.zeros((len(labels), len(classes))) for _ in self.bases]
        splits = Splitting(self.folds, self.seed).splits(replace(examples, times=None))  # to test every row
        for method, opinion in zip(self.bases, opinions):
            for train, test, stage in folds_of(examples, splits, monitor, method, share_time=False):
                model = described(method, self.seed).fit(train, stage)
                opinion[test] = beliefs_of(model, examples.inputs.take(test), classes)
            monitor.trace(
                f"{method} is right on {np.mean(opinion.argmax(axis=1) == labels):.1%} of unseen examples."
            )
        return [self._member(method, examples, monitor) for method in self.bases], opinions


@dataclass(frozen=True)
class Expertise(Stacking):
    """For each member a referee learns where it is right, from the case and the member's confidence."""

    meta: str = "kex+"

    def fit(self, examples: Examples, monitor: Monitor) -> Model:
        members, opinions = self._members(examples, monitor)
        referees = []
        for opinion in opinions:
            right = (opinion.argmax(axis=1) == examples.target.codes).astype(np.int32)
            verdicts = replace(examples.target, codes=right, values=VERDICTS)
            record = Examples(_with_confidence(examples.inputs, opinion), verdicts, examples.weights)
            referees.append(self._member(self.meta, record, monitor))
        return Panel(Schema.of(examples), members, referees)


@dataclass(eq=False)
class Stack(Ensemble):
    combiner: Member

    def beliefs(self, inputs: Table) -> Floats:
        return beliefs_of(self.combiner.model, _as_table(self.opinions(inputs), self.target), self.classes)


@dataclass(eq=False)
class Panel(Ensemble):
    referees: list[Member]

    def beliefs(self, inputs: Table) -> Floats:
        opinions = self.opinions(inputs)
        trust = [
            beliefs_of(referee.model, _with_confidence(inputs, opinion), VERDICTS)[:, 1]
            for referee, opinion in zip(self.referees, opinions)
        ]
        return np.asarray(np.array(opinions)[np.argmax(trust, axis=0), np.arange(len(inputs))])


def _as_table(opinions: list[Floats], target: str) -> Table:
    columns = np.hstack(opinions).T
    return Table(Numeric(f"{target}: belief {place}", column) for place, column in enumerate(columns))


def _with_confidence(inputs: Table, opinion: Floats) -> Table:
    return Table([*inputs, Numeric("(the member's confidence)", opinion.max(axis=1))])
