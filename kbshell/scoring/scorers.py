"""Every kind of model behind one face, so that `predict` and `evaluate` need not tell them apart."""

from typing import Protocol, TypeAlias, TypeGuard, cast

import numpy as np

from kbshell.consultation.compiled import CompiledBase
from kbshell.consultation.source import Base
from kbshell.data.mappings import amended, mappings_of
from kbshell.data.options import ReadOptions
from kbshell.data.table import Bools, Floats, Nominal, Table
from kbshell.engine import TIE, Scores
from kbshell.errors import KbshellError
from kbshell.model import Ask, Domain, Goal, Kind, Size, Theory, Value
from kbshell.scoring.reasons import deciding_rules


class BlackBox(Protocol):
    """A model that is not made of rules, such as a saved classifier or a case base."""

    @property
    def target(self) -> str: ...

    @property
    def classes(self) -> tuple[Value, ...]:
        """There are none if it gives a number."""

    @property
    def columns(self) -> Table:
        """The inputs that it reads, with their kinds and values. The rows do not matter."""

    def beliefs(self, inputs: Table) -> Floats:
        """For each row, the probability of each class, or its number."""


Scorable: TypeAlias = Base | BlackBox


def has_rules(model: Scorable) -> TypeGuard[Base]:
    return hasattr(model, "network")


class RuleScorer:
    """One goal of a knowledge base."""

    def __init__(self, base: Base, goal: str, options: ReadOptions) -> None:
        self.network = base.network()
        self.goal = self.network.symbol(goal)
        self.inputs = base.theory.needed_inputs([goal])
        self.mappings = mappings_of(base.theory, options)
        self.size: Size | None = base.theory.size

    def score(self, inputs: Table) -> Scores:
        return self.network.score(inputs, self.goal.name)

    def chosen(self, inputs: Table) -> Bools:
        """For an `any of`, whether each value is decided true in each row."""
        margins = [state.margins(self.goal.name).T for _, state in self.network.evaluations(inputs)]
        return np.concatenate([np.zeros((0, len(self.goal.values))), *margins]) > TIE

    def reasons(self, inputs: Table, scores: Scores, most: int) -> list[Nominal]:
        return deciding_rules(self.network, inputs, self.goal, scores.decisions, most)


class BlackBoxScorer:
    """A model that is not made of rules, declared as a base would be."""

    size = None

    def __init__(self, model: BlackBox, goal: str | None, options: ReadOptions) -> None:
        if goal not in (None, model.target):
            raise KbshellError(f"This model predicts `{model.target}`, not `{goal}`.")
        target = Goal(model.target, Domain(Kind.ONE_OF if model.classes else Kind.NUMBER, model.classes))
        vocabulary = Theory((*(Ask(each.name, each.domain) for each in model.columns), target)).vocabulary
        self.model = model
        *self.inputs, self.goal = vocabulary.values()
        self.mappings = amended({}, vocabulary, options)

    def score(self, inputs: Table) -> Scores:
        classes = self.model.classes
        beliefs = self.model.beliefs(inputs) if len(inputs) else np.zeros((0, len(classes) or 1))
        leaders = (beliefs >= beliefs.max(axis=1, keepdims=True) - TIE).sum(axis=1)
        decisions = np.where(leaders == 1, beliefs.argmax(axis=1), -1)  # a tie is no decision
        return Scores(classes, beliefs, decisions, np.zeros(len(inputs), bool))


Scorer: TypeAlias = RuleScorer | BlackBoxScorer


def scorer_for(model: Scorable | Theory, goal: str | None, options: ReadOptions) -> Scorer:
    """The scorer of a goal, or else of the model's first."""
    if isinstance(model, Theory):
        model = CompiledBase(model)
    if not has_rules(model):
        return BlackBoxScorer(cast(BlackBox, model), goal, options)
    if goal is None and not model.theory.goals:
        raise KbshellError("The knowledge base has no goal, so there is nothing to predict.")
    return RuleScorer(model, model.theory.goals[0] if goal is None else goal, options)
