"""The search for rules that an additive base lacks."""

from dataclasses import replace
from itertools import compress

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.core import knobs
from kbshell.learning.core.bins import ValueBins
from kbshell.learning.core.constraints import Constraints
from kbshell.learning.core.inputs import inputs_for
from kbshell.learning.core.losses import Loss, NumberLoss
from kbshell.learning.core.passes import coverage
from kbshell.learning.core.premises import Premise
from kbshell.learning.core.stepwise import Stepwise
from kbshell.learning.core.traits import TraitCache
from kbshell.learning.core.wording import Coding
from kbshell.learning.kexplus.objective import TrainingSet
from kbshell.learning.kexplus.wild import wildness
from kbshell.learning.kexplus.writing import FittedRules, class_rules, number_rules
from kbshell.learning.revision.exclusions import tainted_names
from kbshell.learning.revision.sums import Sum
from kbshell.model import Monotone, Rule, Statement, Theory
from kbshell.progress import Monitor

LONGEST = 4  # tests in a new premise


class NewRules:
    """The columns that new rules may test, and the way from premises on them to rules."""

    def __init__(self, theory: Theory, training: TrainingSet, most: int = knobs.POLICY_RULES) -> None:
        self.training, inputs = training, training.examples.inputs
        usable = inputs.without(*tainted_names(theory) & {*inputs.columns})
        self.coding = Coding.of(inputs_for(theory, usable) if most else [], inputs, training.strata)
        self.table = self.coding.coded(inputs, training.clusters(np.arange(len(inputs))))
        terms = [each.term for each in self.coding.inputs]
        promises = [
            each
            for each in theory.all(Monotone)
            if each.name in terms and each.target.name == training.examples.target.name
        ]
        trends = training.trends(self.coding, promises)
        self.constraints = Constraints(most, LONGEST, trends, self.table.sizes, strict=True)

    def rules(self, premises: list[Premise], weights: Floats, loss: Loss) -> list[Rule]:
        premises, weights = [(), *premises], np.vstack([np.zeros(loss.outputs), weights])
        fitted = FittedRules(premises, weights, self.table, coverage(premises, self.table, loss))
        if isinstance(loss, NumberLoss):
            statements = number_rules(fitted, self.coding, self.training, loss.noise)
        else:
            statements = class_rules(fitted, self.coding, self.training)
        return [each for each in statements if isinstance(each, Rule) and each.conditional]

    def questions(self, premises: list[Premise]) -> list[Statement]:
        return [*self.coding.questions(premises).values()]


class Additions:
    """New premises that explain, beyond doubt, what the old rules leave."""

    def __init__(self, theory: Theory, old: Sum, monitor: Monitor, most: int) -> None:
        self._writer = writer = NewRules(theory, old.training, most)
        self.coding = writer.coding
        # They are sought beside free old weights, so that none only makes up for one of those.
        self.stepwise = Stepwise(
            writer.table, old.training.loss.shifted(old.refitted().scores), writer.constraints
        )
        for _ in self.stepwise.rounds():
            monitor.progress("Revising", self.stepwise.turn)
            if monitor.should_stop():
                break
        self.stepwise = stepwise = self.stepwise.finished()
        self.premises, self.ridges, self.penalties = (
            stepwise.premises[1:],
            stepwise.ridges[1:],
            stepwise.penalties[1:],
        )

    def loss(self, old: Sum) -> Loss:
        """That of the old rules as they stand, in the units of the search."""
        loss, searched = self.stepwise.scaled_alike(old.training.loss), self.stepwise.loss
        if not (isinstance(loss, NumberLoss) and isinstance(searched, NumberLoss)):
            return loss
        # In a long tail even a bounded pull is great, so wild values that no new rule explains have none.
        left = wildness(searched, self.stepwise.fit.expected[0])
        is_wild = (left > 1) & (left > wildness(searched, np.zeros(1)) / 2)
        return replace(loss, weights=loss.weights * ~is_wild)

    def offer_values(self, names: frozenset[str] | None) -> bool:
        """Add a premise for each value, if these names are just one category. Say whether they are."""
        table, penalty = self.stepwise.table, self.stepwise.penalty
        column = next(
            (at for at, each in enumerate(self.coding.inputs) if [each.term] == [*(names or ())]), None
        )
        if column is None or not isinstance(bins := table.bins[column], ValueBins) or bins.size < 3:
            return False
        singles = ((table.test_of(column, 2 << at),) for at in range(bins.size))
        if new := [
            each for each in singles if each not in self.premises and self.stepwise.constraints.allow(each)
        ]:
            traits = TraitCache(table).of(new)
            self.premises = self.premises + new
            self.ridges = np.r_[self.ridges, penalty.ridges(traits, np.ones(len(new)))]
            self.penalties = np.r_[self.penalties, penalty.of(table, traits)]
        return True

    def written(self, weights: Floats, loss: Loss) -> tuple[list[Rule], list[Statement]]:
        """The rules that have a weight, and the questions that they need."""
        used = np.asarray(weights.any(axis=1))
        premises = [*compress(self.premises, used)]
        return self._writer.rules(premises, weights[used], loss), self._writer.questions(premises)
