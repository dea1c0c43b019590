"""A plain evaluator, written from the manual's rules one proposition at a time. It shares no engine code."""

import math
import operator
from functools import cache

from kbshell.model import (
    Among,
    And,
    AtLeast,
    Between,
    Comparison,
    Factors,
    Kind,
    Not,
    Or,
    Proposition,
    Unknown,
    conjuncts,
)

COMPARE = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "=": operator.eq, "!=": operator.ne
}  # fmt: skip
CONTRADICTION = "contradiction"


def odds(p):
    return math.inf if p == 1 else p / (1 - p)


def factor(certainty, prior, ls, ln):
    strength = ls if certainty > 0 else ln
    if abs(certainty) == 1:
        return strength
    end = 1.0 if strength == math.inf else odds(prior) * strength / (1 + odds(prior) * strength)
    return odds(prior + abs(certainty) * (end - prior)) / odds(prior)


def strengths(conclusion):
    weight = 1 if conclusion.weight is None else conclusion.weight
    ls, ln = weight if isinstance(weight, Factors) else (odds(weight), 1)
    return [1 / each if each else math.inf for each in (ls, ln)] if conclusion.negated else [ls, ln]


class Oracle:
    """For acyclic bases whose names are all declared. Answers are a bool, a belief, a value or a number."""

    def __init__(self, theory, answers):
        self.theory, self.symbols, self.answers = theory, theory.vocabulary, answers
        self.state = cache(self._state)

    def rules(self, name):
        return [
            (rule, each)
            for rule in self.theory.rules
            for each in rule.conclusions
            if each.target.name == name
        ]

    def defined(self, name):
        rules = self.rules(name)
        return bool(rules) and all(each.weight is None and not each.negated for _, each in rules)

    def priors(self, name):
        symbol = self.symbols[name]
        declared = {} if self.defined(name) else symbol.declared_priors
        if symbol.kind is not Kind.ONE_OF or self.defined(name):
            return {value: declared.get(value, 0.5) for value in symbol.values or [None]}
        share = (1 - sum(declared.values())) / max(1, len(symbol.values) - len(declared))
        return {value: declared.get(value, share) for value in symbol.values}

    def beliefs(self, name):
        state = self.state(name)
        return self.priors(name) if state in (None, CONTRADICTION) else state

    def _state(self, name):
        """Beliefs by value; None for an unanswered input."""
        answer, priors = self.answers.get(name), self.priors(name)
        if isinstance(answer, dict):
            return answer
        if answer is not None:
            chosen = answer if isinstance(answer, list) else [answer]
            return {value: float(answer if value is None else value in chosen) for value in priors}
        if not self.rules(name):
            return None
        return self._define(name) if self.defined(name) else self._compose(name)

    def premise(self, name, rule, logical):
        if rule.premise is not None:
            signal, notes = self.signal(rule.premise, logical), rule.notes
            if notes.context and signal > 0:
                first, *rest = (self.signal(each, logical) for each in conjuncts(rule.premise))
                signal = first * min(rest, default=1)
            if notes.threshold is not None:
                return 1 if signal > notes.threshold + 1e-9 else min(signal, 0)
            return signal
        others = [
            self.signal(other.premise, logical) for other, _ in self.rules(name) if other.premise is not None
        ]
        return -max(others, default=-1)

    def _define(self, name):
        beliefs, ranks = {}, {}
        for value in self.priors(name):
            own = [
                (self.premise(name, rule, True), rule)
                for rule, each in self.rules(name)
                if each.target.value == value
            ]
            beliefs[value] = (1 + max((signal for signal, _ in own), default=-1)) / 2
            if beliefs[value] == 1:
                ranks[value] = max(rule.notes.priority for signal, rule in own if signal == 1)
        if self.symbols[name].kind is Kind.ONE_OF and len(ranks) > 1:
            losers = [value for value in ranks if ranks[value] < max(ranks.values())]
            return beliefs | dict.fromkeys(losers, 0.0) if len(losers) == len(ranks) - 1 else CONTRADICTION
        return beliefs

    def _compose(self, name):
        priors = self.priors(name)
        product = dict.fromkeys(priors, 1.0)
        proof, refutation = dict.fromkeys(priors, -math.inf), dict.fromkeys(priors, -math.inf)
        for rule, each in self.rules(name):
            value = each.target.value
            effect = factor(self.premise(name, rule, each.weight is None), priors[value], *strengths(each))
            if 0 < effect < math.inf:
                product[value] *= effect
            else:
                side = proof if effect else refutation
                side[value] = max(side[value], rule.notes.priority)
        if self.symbols[name].kind is Kind.ONE_OF:
            return self._choose(priors, product, proof, refutation)
        beliefs = {}
        for value, prior in priors.items():
            if proof[value] != refutation[value]:
                beliefs[value] = float(proof[value] > refutation[value])
            elif proof[value] > -math.inf:
                return CONTRADICTION
            else:
                beliefs[value] = 1 - 1 / (1 + odds(prior) * product[value])
        return beliefs

    def _choose(self, priors, product, proof, refutation):
        standing = [value for value in priors if proof[value] >= refutation[value]]
        if not standing:  # all are excluded, so the weakest exclusion gives way
            weakest = [value for value in priors if refutation[value] == min(refutation.values())]
            return (
                {value: float(value in weakest) for value in priors} if len(weakest) == 1 else CONTRADICTION
            )
        best = max(proof[value] for value in standing)
        if best > -math.inf:
            standing = [value for value in standing if proof[value] == best]
            if len(standing) > 1 or refutation[standing[0]] == best:
                return CONTRADICTION
        total = sum(priors[value] * product[value] for value in standing)
        return {value: priors[value] * product[value] / total * (value in standing) for value in priors}

    def margin(self, name, value):
        state = self.state(name)
        if state in (None, CONTRADICTION):
            return 0
        if self.symbols[name].kind is not Kind.ONE_OF:
            return 2 * state[value] - 1
        lead = state[value] - max(belief for other, belief in state.items() if other != value)
        if not self.defined(name):
            return lead
        return 2 * state[value] - 1 if lead > 1e-9 else min(0, 2 * state[value] - 1)

    def certainty(self, name, values):
        beliefs, priors = self.beliefs(name), self.priors(name)
        if self.state(name) in (None, CONTRADICTION):
            return 0
        if (
            not any(beliefs[value] for value in priors if value not in values)
            and self.symbols[name].kind is Kind.ONE_OF
            and not self.defined(name)
        ):
            return 1
        belief, prior = (sum(table[value] for value in values) for table in (beliefs, priors))
        return (belief - prior) / (1 - prior if belief >= prior else prior)

    def decision(self, name):
        margins = {value: self.margin(name, value) for value in self.priors(name)}
        chosen = [value for value, margin in margins.items() if margin > 1e-9]
        if None in margins:
            return margins[None] > 0 if abs(margins[None]) > 1e-9 else None
        return chosen if self.symbols[name].kind is Kind.ANY_OF else next(iter(chosen), None)

    def signal(self, condition, logical):
        match condition:
            case Not(operand):
                return -self.signal(operand, logical)
            case And(operands):
                return min((self.signal(each, logical) for each in operands), default=1)
            case Or(operands):
                return max(self.signal(each, logical) for each in operands)
            case AtLeast(count, operands):
                return sorted(self.signal(each, logical) for each in operands)[-count]
            case Proposition(name, value):
                return self.margin(name, value) if logical else self.certainty(name, [value])
            case Among(name, values):
                if self.symbols[name].kind is Kind.ONE_OF and not self.defined(name) and not logical:
                    return self.certainty(name, values)
                return max(self.signal(Proposition(name, value), logical) for value in values)
        return self._test_input(condition)

    def _test_input(self, atom):
        match atom:
            case Unknown(name):
                return 1 if self.answers.get(name) is None else -1
            case Between(name, low, high):
                return min(self._test_input(Comparison(name, *end)) for end in ((">=", low), ("<=", high)))
            case Comparison(left, symbol, right):
                left, right = (
                    self.answers.get(side) if isinstance(side, str) else side for side in (left, right)
                )
                return 0 if left is None or right is None else 1 if COMPARE[symbol](left, right) else -1
