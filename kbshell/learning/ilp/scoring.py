"""How a result fares on examples, by the engine alone: nothing here comes from the search."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.engine.arithmetic import membership
from kbshell.engine.premises import ramp_of
from kbshell.engine.relations import Bindings, Database, Limits, Predicate
from kbshell.engine.relations.facts import Tables
from kbshell.learning.ilp.clauses import Literal, column, condition_of
from kbshell.learning.ilp.examples import GroundExamples
from kbshell.model import (
    TRUE,
    Comparison,
    Compound,
    Conclusion,
    Condition,
    Prior,
    Relation,
    Rule,
    Statement,
    Theory,
    Variable,
    all_of,
    conjuncts,
)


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

    Each weighted clause is asked as a relation of its own, so that only the examples are ever ground. Where
    each class has a prior, an example is believed only if its class beats the others.
    """
    priors = [each for each in result if isinstance(each, Prior)]
    rules = [each for each in result if isinstance(each, Rule)]
    weighted = [each for each in rules if _conclusion(each).weight is not None]
    rules = [each for each in rules if each not in weighted]
    rules += (_as_relation(f"#{at}", each) for at, each in enumerate(weighted))
    database = Database(background.extended(rules), Limits.of(background), tables=tables)
    table = examples.sample(database.terms).table

    def called(name: str, arity: int) -> Condition:
        return condition_of([Literal(name, tuple(range(arity)))], database.terms)

    if not priors:
        return database.holds(table, called(target.name, target.arity)).astype(float)

    def log_odds(asked: Bindings) -> Floats:
        total = np.zeros(asked.size)
        for at, rule in enumerate(weighted):
            rows, found = database.extend(asked, called(f"#{at}", target.arity + 1))
            numbers, degrees = database.terms.numbers(found[column(target.arity)]), np.zeros(asked.size)
            ramp = ramp_of(rule)
            np.fmax.at(degrees, rows, membership(numbers, ramp.corners) if ramp else numbers)
            total += degrees * np.log(_conclusion(rule).factors.ls)
        return total

    if len(priors) == 1:
        odds = np.exp(log_odds(table)) * priors[0].probability / (1 - priors[0].probability)
        return np.asarray(odds / (1 + odds))
    last = column(target.arity - 1)
    classes = database.terms.encode_all([each.target.arguments[-1] for each in priors])  # type: ignore[union-attr]
    scores = [
        np.log(prior.probability) + log_odds(Bindings(table.columns | {last: np.full(table.size, each)}))
        for prior, each in zip(priors, classes)
    ]
    return np.asarray(classes[np.argmax(scores, axis=0)] == table[last], float)


def _conclusion(rule: Rule) -> Conclusion:
    (conclusion,) = rule.conclusions
    assert isinstance(conclusion, Conclusion)
    return conclusion


def _as_relation(name: str, rule: Rule) -> Rule:
    """A logical rule whose head has one more argument: the number in the rule's graded test, or else 1."""
    head, ramp = _conclusion(rule).target, ramp_of(rule)
    assert isinstance(head, Relation)
    tests = [each for each in conjuncts(rule.premise or TRUE) if each is not ramp]
    number = ramp.expression if ramp else 1
    if isinstance(number, Compound):
        tests.append(Comparison(Variable("Graded"), "=", number))
        number = Variable("Graded")
    return Rule(all_of(tests), (Conclusion(Relation(name, (*head.arguments, number))),))
