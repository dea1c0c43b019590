"""Weighted clauses: learns them from the features of the examples, and says when they beat exact ones."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kbshell.data.keys import mixed
from kbshell.data.table import Bools, Floats, Ints
from kbshell.engine.relations import Bindings
from kbshell.errors import option
from kbshell.learning.core.premises import is_graded
from kbshell.learning.ilp.clauses import column
from kbshell.learning.ilp.covering import Covering
from kbshell.learning.ilp.features import columns_of, features_of, values_of
from kbshell.learning.ilp.goals import proves
from kbshell.learning.ilp.pool import Parts
from kbshell.learning.ilp.regression import BOLDNESSES, Boldness, WeightedPremises, fitted
from kbshell.learning.ilp.sample import ExampleTable
from kbshell.learning.ilp.search import Search
from kbshell.learning.ilp.weighted_rules import RuleWriter
from kbshell.learning.parts.selectors import softmax
from kbshell.model import Statement

_FOLDS = 5
_ENOUGH_HELD = 1_500  # cases, after which further folds would not change the choice
_MOST_CASES = 30_000
_MOST_CELLS = 20_000_000  # parts times examples
_BEAM = 3
_NATS_A_CLAUSE = 0.5
_TINY = 1e-3  # so that no one case decides between two settings
_RANDOM_TUPLES = 5_000
_LEAST_SHARE = 0.02  # below this, the estimate is mostly chance


class Trial(NamedTuple):
    """How a setting does in cross-validation."""

    boldness: Boldness
    beliefs: Floats  # in each class, for the cases that were held out
    size: float  # the mean number of clauses


class Weighting:
    """The examples as cases with a class each: false or true or, with `has_classes`, the last argument."""

    def __init__(
        self,
        search: Search,
        whole: ExampleTable,
        has_classes: bool,
        counts: bool,
        random: np.random.Generator,
    ) -> None:
        self.search, self.language, self.random = search, search.language, random
        self.keys = whole.arity - has_classes
        rows = np.arange(whole.positives if has_classes else len(whole))
        rows = random.permutation(rows)[:_MOST_CASES]
        self.cases = whole.table.take(rows)
        self.classes: list[int] = []  # their ids, if they are not false and true
        self.labels: Ints = whole.labels[rows].astype(int)
        if has_classes:
            ids, self.labels = np.unique(self.cases[column(self.keys)], return_inverse=True)
            self.classes = ids.tolist()
        self.columns = columns_of(features_of(search, self.keys, counts), self.cases, self.language)

    def statements(self, share: float | None) -> list[Statement]:
        """The priors and the clauses. `share` is that of positives where they are used."""
        fit = self._fit
        if not self.classes:
            given = float(self.labels.mean())
            share = share or self._share_of_all(given)
            fit = fit._replace(weights=fit.weights.copy())
            fit.weights[0, 1] += math.log(share / (1 - share) * (1 - given) / given)
        return RuleWriter(list(self.columns), fit.table, self.language, self.classes).statements(fit)

    def beats_exact(self) -> tuple[float, float] | None:
        """The cross-validated log losses of weighted and of exact clauses, if the weighted ones win.

        Accuracy varies too much by chance to choose by, but it must not be clearly worse. Each fold builds on
        the parts that the search found on all the examples, which flatters both.
        """
        premises = self._fit.premises[1:]
        if not self._held or (len(premises) < 2 and not any(map(is_graded, premises))):
            return None  # there is no evidence to add up
        decisions = np.concatenate([self._exact_decisions(*each) for each in self._held.items()])
        labels, ours = self._held_labels, self._chosen
        losses = self._losses(ours.beliefs), self._losses(self._beliefs_after(decisions))
        mistakes = (ours.beliefs.argmax(axis=1) != labels).astype(float) - (decisions != labels)
        if _is_clear(losses[1] - losses[0], ours.size - len(self.search.best.bodies)) and not _is_clear(
            mistakes
        ):
            return float(losses[0].mean()), float(losses[1].mean())
        return None

    def _losses(self, beliefs: Floats) -> Floats:
        """The log loss in each case that was held out."""
        return np.asarray(-np.log(beliefs[np.arange(len(beliefs)), self._held_labels] + _TINY))

    def _beliefs_after(self, decisions: Ints) -> Floats:
        """For each held-out case, the shares of the classes among the others that got the same decision."""
        truths = np.eye(max(len(self.classes), 2))[self._held_labels]
        counts = np.zeros((truths.shape[1] + 1, truths.shape[1]))
        np.add.at(counts, decisions, truths)
        others = counts[decisions] - truths + 0.5
        return np.asarray(others / others.sum(axis=1, keepdims=True))

    @cached_property
    def _fit(self) -> WeightedPremises:
        return self._fitted(np.ones(self.cases.size, bool), self._chosen.boldness)

    @cached_property
    def _chosen(self) -> Trial:
        """The most cautious setting that no bolder one clearly beats."""
        best = self._tried(BOLDNESSES[0])
        for boldness in BOLDNESSES[1:]:
            if self.language.prover.monitor.should_stop() or not self._held:
                break
            other = self._tried(boldness)
            gains = self._losses(best.beliefs) - self._losses(other.beliefs)
            if _is_clear(gains, other.size - best.size):
                best = other
            elif gains.mean() < 0 and not boldness.is_linear:
                break
        return best

    def _tried(self, boldness: Boldness) -> Trial:
        scores, sizes = [np.zeros((0, max(len(self.classes), 2)))], 0
        for held in self._held.values():
            fit = self._fitted(~held, boldness)
            scores.append(fit.scores([each.take(held) for each in self.columns.values()]))
            sizes += len(fit.premises)
        return Trial(boldness, softmax(np.concatenate(scores)), sizes / max(len(self._held), 1))

    @cached_property
    def _held(self) -> dict[int, Bools]:
        """The cases of each fold that is used. A large task needs few folds, and a tiny one allows none."""
        folds, count = self._folds(self.cases), math.ceil(_FOLDS * _ENOUGH_HELD / self.cases.size)
        held = {fold: folds == fold for fold in range(min(_FOLDS, count) if self.columns else 0)}
        return {fold: rows for fold, rows in held.items() if rows.any() and not rows.all()}

    @property
    def _held_labels(self) -> Ints:
        return np.concatenate([self.labels[:0], *(self.labels[held] for held in self._held.values())])

    def _fitted(self, rows: Bools, boldness: Boldness) -> WeightedPremises:
        columns = {feature: each.take(rows) for feature, each in self.columns.items()}
        return fitted(columns, self.labels[rows], max(len(self.classes), 2), self.language, boldness)

    def _folds(self, table: Bindings) -> Ints:
        """By the keys alone, so that the examples about one case stay together."""
        hashes = np.zeros(table.size, np.uint64)
        for at in range(self.keys):
            hashes = mixed(hashes + table[column(at)].astype(np.uint64), at + 1)
        return (hashes % np.uint64(_FOLDS)).astype(int)

    def _exact_decisions(self, fold: int, held: Bools) -> Ints:
        """The class of each case in a fold, by an exact theory of the other examples. It is -1 for none."""
        search, parts = self.search, self.search.pool.parts()
        rows = np.flatnonzero(self._folds(search.sample.table) != fold)
        sample, most = search.sample.take(rows), _MOST_CELLS // len(search.sample)
        covers = sample.cover(search.sample.members(parts.covers[:, :most])[:, rows])
        parts = Parts(covers, parts.costs[:most], parts.sizes[:most], parts.variables[:most], parts.body)
        bodies = Covering(sample, self.language, search.pool.support).tolerant(parts, _BEAM).bodies
        cases = self.cases.take(np.flatnonzero(held))
        if not self.classes:
            return proves(bodies, cases, self.language)[0].astype(int)
        asked = (
            Bindings(cases.columns | {column(self.keys): np.full(cases.size, each)}) for each in self.classes
        )
        proved = np.array([proves(bodies, each, self.language)[0] for each in asked])
        return np.where(proved.sum(axis=0) == 1, proved.argmax(axis=0), -1)

    def _share_of_all(self, given: float) -> float:
        """The share of positives among all tuples, if the examples of a relation plainly overstate it.

        The mean belief in random tuples says how far they are from the negatives toward the positives.
        """
        language = self.language
        if language.target.arity < 2 or not self.columns or not all(slot.akin for slot in language.head):
            return given
        beliefs = softmax(self._fit.scores(list(self.columns.values())))[:, 1]
        wrong, right = beliefs[self.labels == 0].mean(), beliefs[self.labels == 1].mean()
        if right - wrong < 0.25:
            return given
        domains = (language.inferred.domain(slot.values) for slot in language.head)
        drawn = Bindings(
            {column(at): self.random.choice(ids, _RANDOM_TUPLES) for at, ids in enumerate(domains)}
        )
        usual = softmax(self._fit.scores([values_of(each, drawn, language) for each in self.columns]))[:, 1]
        share = max((usual.mean() - wrong) / (right - wrong), _LEAST_SHARE)
        if share > given / 3:
            return given
        language.prover.monitor.note(
            f"About {share:.0%} of all tuples seem to be positive, against {given:.0%} of the examples. "
            f"The prior is for all tuples; set another with {option('prior')}."
        )
        return float(share)


def _is_clear(gains: Floats, further_clauses: float = 0) -> bool:
    """Whether the mean gain exceeds its standard error, and the total pays for the clauses that it takes."""
    error = gains.std() / math.sqrt(len(gains))
    return bool(gains.mean() > error and gains.sum() > _NATS_A_CLAUSE * further_clauses)
