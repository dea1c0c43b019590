"""Writes the premises that were fitted to relational features as weighted rules with variables."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import itemgetter

import numpy as np

from kbshell.data.table import Floats, Numeric
from kbshell.engine.relations.translation import substitute
from kbshell.learning.core.coding import CodedTable
from kbshell.learning.core.inputs import Input
from kbshell.learning.core.premises import ColumnTest, Form, Premise, without
from kbshell.learning.core.wording import Coding
from kbshell.learning.ilp.clauses import Body, Literal, denied, joined
from kbshell.learning.ilp.features import Feature
from kbshell.learning.ilp.modes import Language
from kbshell.learning.ilp.regression import WeightedPremises
from kbshell.learning.ilp.spelling import rule_of
from kbshell.learning.parts.rulebase import question_for, weight_of
from kbshell.learning.parts.selectors import softmax
from kbshell.model import (
    TRUE,
    Atom,
    Compound,
    Conclusion,
    Condition,
    Prior,
    Relation,
    Rule,
    Statement,
    Term,
    Variable,
    all_of,
    conjuncts,
    map_atoms,
)

_NUMBER = Variable("Number")  # stands in a test for whatever is measured
_NOTICEABLE = 0.02  # log-odds


class RuleWriter:
    """`classes` are the ids of the values of the head's last argument, if it is a class."""

    def __init__(
        self, features: Sequence[Feature], table: CodedTable, language: Language, classes: Sequence[int]
    ) -> None:
        self.features, self.table, self.language, self.classes = features, table, language, classes
        inputs = [Input(_NUMBER, (question_for(each),), itemgetter(each.name)) for each in table.columns]
        self.coding = Coding(inputs, table.bins)

    def statements(self, fit: WeightedPremises) -> list[Statement]:
        """The priors, and then the rules, with the one that matters most first."""
        weights: dict[Premise, Floats] = defaultdict(lambda: np.zeros(fit.weights.shape[1]))
        for premise, own in zip(fit.premises, fit.weights):
            for term, sign in self._writable(premise):
                weights[term] += sign * own
        priors = self._priors(weights.pop(()))
        ranked = sorted(weights, key=lambda each: -self.table.cover(each).std() * np.ptp(weights[each]))
        return [*priors, *(rule for each in ranked for rule in self._rules(each, weights[each]))]

    def _writable(self, premise: Premise) -> Iterator[tuple[Premise, int]]:
        """Where a body cannot be negated, "a and not b" adds what "a" adds less what "a and b" adds."""
        for test in premise:
            body = self.features[test.column].body
            can_negate = self.language.bias.negation and not any(each.negation for each in body)
            if _is_denial(test) and not can_negate:
                rest = without(premise, test)
                yield from self._writable(rest)
                affirmed = tuple(sorted((*rest, test._replace(mask=test.mask ^ 0b110))))
                yield from ((each, -sign) for each, sign in self._writable(affirmed))
                return
        yield premise, 1

    def _priors(self, log_odds: Floats) -> list[Statement]:
        name, anything = self.language.target.name, (Variable("_"),) * self.language.target.arity
        if not self.classes:
            return [Prior(Relation(name, anything), weight_of(log_odds[1] - log_odds[0]))]
        values = self.language.prover.terms.decode_all(np.array(self.classes))
        shares = softmax(log_odds)
        return [
            Prior(Relation(name, (*anything[1:], value)), weight_of(np.log(share / (1 - share))))
            for value, share in zip(values, shares.clip(1e-9, 1 - 1e-9))
        ]

    def _rules(self, premise: Premise, weights: Floats) -> Iterator[Rule]:
        """One for each class that the premise speaks of. Only the differences between classes matter."""
        arity = self.language.target.arity
        weights = weights - (weights[0] if len(weights) == 2 else np.median(weights) * weights.all())
        parts = [self._body(at, test) for at, test in enumerate(premise)]
        for at in np.flatnonzero(np.abs(weights) > _NOTICEABLE).tolist():
            named = [(Literal("=", (arity - 1, ~self.classes[at])),)] if self.classes else []
            rule = rule_of(joined([*named, *parts], arity), self.language, is_weighted=True)
            (head,) = rule.conclusions
            assert isinstance(head, Conclusion)
            condition = map_atoms(rule.premise or TRUE, lambda atom: self._filled(atom, premise))
            yield Rule(all_of(conjuncts(condition)), (replace(head, weight=weight_of(weights[at])),))

    def _body(self, place: int, test: ColumnTest) -> Body:
        """A test of a number is a literal named by its place, until the variables have names."""
        feature = self.features[test.column]
        if feature.is_count:
            (literal,) = feature.body
            return (Literal(f"#{place}", literal.arguments),)
        if feature.variable is None:
            return denied(feature.body) if _is_denial(test) else feature.body
        if test.form == Form.UNKNOWN:
            return denied((*feature.body, Literal("number", (feature.variable,))))
        return *feature.body, Literal(f"#{place}", (feature.variable,))

    def _filled(self, atom: Atom, premise: Premise) -> Condition:
        if not (isinstance(atom, Relation) and atom.name.startswith("#")):
            return atom
        test = premise[int(atom.name[1:])]
        feature = self.features[test.column]
        number: Term = atom.arguments[0]
        if feature.is_count:
            number = Compound("count", (Compound(feature.body[0].name, atom.arguments),))
        if test.graded and test.high - test.low == 1 and not test.low % 1 and self._is_whole(test.column):
            ends = (test.low, math.inf) if test.form == Form.RISES else (-math.inf, test.low)
            test = ColumnTest(test.column, Form.RANGE, *ends)  # a slope with nothing between its ends
        return substitute(self.coding.condition(self.table, (test,)), {_NUMBER.name: number})

    def _is_whole(self, column: int) -> bool:
        series = self.table.columns[column]
        return isinstance(series, Numeric) and not np.nansum(series.numbers % 1)


def _is_denial(test: ColumnTest) -> bool:
    """Whether it asks that a body fail. The bins of a body are 1 for no and 2 for yes."""
    return test.form == Form.VALUES and not test.mask & 0b100
