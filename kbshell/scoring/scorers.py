"""Every kind of model behind one face, so that `predict` and `evaluate` need not tell them apart."""

from typing import TypeAlias

import numpy as np

from kbshell.base import KnowledgeBase, load
from kbshell.cases.casebase import CaseBase
from kbshell.data.mappings import amended, mappings_of
from kbshell.data.options import ReadOptions
from kbshell.data.table import Bools, Nominal, Table
from kbshell.engine import Scores
from kbshell.engine.arrays import TIE
from kbshell.engine.decisions import verdict
from kbshell.errors import KbshellError
from kbshell.files import PathLike, is_database
from kbshell.learning.learner import Predictor
from kbshell.learning.parts.rulebase import question_for
from kbshell.learning.saving import is_saved_predictor, load_predictor
from kbshell.model import Domain, Goal, Kind, Size, Theory
from kbshell.scoring.reasons import deciding_rules

Scorable: TypeAlias = KnowledgeBase | Predictor | CaseBase


def load_model(path: PathLike) -> Scorable:
    """What a file holds, whatever it is called: a knowledge base, a saved model or a case base."""
    if is_database(path):
        return CaseBase(path)
    return load_predictor(path) if is_saved_predictor(path) else load(path)


class RuleScorer:
    """One goal of a knowledge base."""

    def __init__(self, base: KnowledgeBase, goal: str, options: ReadOptions) -> None:
        self.network = base.network()
        self.goal = self.network.symbol(goal)
        self.inputs = base.theory.needed_inputs([goal])
        self.mappings = mappings_of(base.theory, options)
        self.size: Size | None = base.size

    def score(self, inputs: Table) -> Scores:
        return self.network.score(inputs, self.goal.name)

    def chosen(self, inputs: Table) -> Bools:
        """For an `any of`, whether each value is decided true in each row."""
        margins = [verdict(state, self.goal).margins.T for _, state in self.network.states(inputs)]
        return np.concatenate([np.zeros((0, len(self.goal.values))), *margins]) > TIE

    def reasons(self, inputs: Table, scores: Scores, most: int) -> list[Nominal]:
        return deciding_rules(self.network, inputs, self.goal, scores.decisions, most)


class PredictorScorer:
    """A model that is not made of rules, declared as a base would be. One with no classes gives a number."""

    size = None

    def __init__(self, predictor: Predictor | CaseBase, goal: str | None, options: ReadOptions) -> None:
        if goal not in (None, predictor.target):
            raise KbshellError(f"This model predicts `{predictor.target}`, not `{goal}`.")
        target = Goal(
            predictor.target, Domain(Kind.ONE_OF if predictor.classes else Kind.NUMBER, predictor.classes)
        )
        vocabulary = Theory((*map(question_for, predictor.columns), target)).vocabulary
        self.predictor = predictor
        *self.inputs, self.goal = vocabulary.values()
        self.mappings = amended({}, vocabulary, options)

    def score(self, inputs: Table) -> Scores:
        classes = self.predictor.classes
        beliefs = self.predictor.beliefs(inputs) if len(inputs) else np.zeros((0, len(classes) or 1))
        return Scores(classes, beliefs, beliefs.argmax(axis=1), np.zeros(len(inputs), bool))


Scorer: TypeAlias = RuleScorer | PredictorScorer


def scorer_for(model: Scorable | Theory, goal: str | None, options: ReadOptions) -> Scorer:
    """The scorer of a goal, or else of the model's first."""
    if isinstance(model, Theory):
        model = KnowledgeBase(model)
    if not isinstance(model, KnowledgeBase):
        return PredictorScorer(model, goal, options)
    if goal is None and not model.goals:
        raise KbshellError("The knowledge base has no goal, so there is nothing to predict.")
    return RuleScorer(model, model.goals[0] if goal is None else goal, options)
