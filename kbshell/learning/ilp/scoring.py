"""How a result fares on examples, by the engine alone: nothing here comes from the search."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.engine.relations import Database, Limits, Predicate
from kbshell.engine.relations.facts import Tables
from kbshell.learning.ilp.clauses import Literal, condition_of
from kbshell.learning.ilp.examples import GroundExamples
from kbshell.model import TRUE, Conclusion, Prior, Relation, Rule, Statement, Theory


class Score(NamedTuple):
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int

    @classmethod
    def of(cls, accepted: Bools, positives: int) -> "Score":
        right, wrong = int(accepted[:positives].sum()), int(accepted[positives:].sum())
        return cls(right, wrong, positives - right, len(accepted) - positives - wrong)

    @property
    def errors(self) -> int:
        return self.false_positives + self.false_negatives

    @property
    def accuracy(self) -> float:
        return 1 - self.errors / sum(self)

    @property
    def precision(self) -> float:
        return self.true_positives / max(self.true_positives + self.false_positives, 1)

    @property
    def recall(self) -> float:
        return self.true_positives / max(self.true_positives + self.false_negatives, 1)

    @property
    def f1(self) -> float:
        return 2 * self.true_positives / max(2 * self.true_positives + self.errors, 1)

    def figures(self) -> dict[str, float]:
        return {
            name: getattr(self, name) for name in ("accuracy", "precision", "recall", "f1", *self._fields)
        }

    def __str__(self) -> str:
        positives, negatives = self[0] + self[2], self[1] + self[3]
        covered = f"{self[0]:,} of {positives:,} positives and {self[1]:,} of {negatives:,} negatives"
        accuracy = min(self.accuracy, 0.999) if self.errors else 1  # errors are never rounded away
        return f"accuracy {accuracy:.1%}, F1 {self.f1:.2f}; covers {covered}"


def beliefs(
    background: Theory,
    result: Sequence[Statement],
    target: Predicate,
    examples: GroundExamples,
    tables: Tables | None = None,
) -> Floats:
    """The belief in each example: 1 or 0 by logical clauses, and by weighted ones their odds multiplied.

    Each weighted clause is asked as a relation of its own, so that only the examples are ever ground.
    """
    priors = [each.probability for each in result if isinstance(each, Prior)]
    rules, factors = [each for each in result if isinstance(each, Rule)], {}
    for at, rule in enumerate(rules if priors else ()):
        (conclusion,) = rule.conclusions
        assert isinstance(conclusion, Conclusion) and isinstance(conclusion.target, Relation)
        factors[f"#{at}"] = conclusion.factors.ls
        rules[at] = Rule(rule.premise or TRUE, (Conclusion(Relation(f"#{at}", conclusion.target.arguments)),))
    database = Database(background.extended(rules), Limits.of(background), tables=tables)
    table = examples.sample(database.terms).table

    def holds(name: str) -> Bools:
        return database.holds(
            table, condition_of([Literal(name, tuple(range(target.arity)))], database.terms)
        )

    if not priors:
        return holds(target.name).astype(float)
    odds = np.full(table.size, priors[0] / (1 - priors[0]))
    for name, factor in factors.items():
        odds[holds(name)] *= factor
    return np.asarray(odds / (1 + odds))
