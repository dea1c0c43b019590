"""KBANN's translation: logical rules become weighted ones that say nearly the same, and can be tuned."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import count

from kbshell.learning.parts.rulebase import weight_of
from kbshell.learning.revision.editing import links_of, with_conclusion
from kbshell.learning.revision.objective import factor_of, upstream
from kbshell.model import (
    TRUE,
    And,
    AtLeast,
    Conclusion,
    Condition,
    Factors,
    Kind,
    Or,
    Proposition,
    Rule,
    Statement,
    Symbol,
    Theory,
)

STRENGTH = 1.0  # the log-odds that a condition adds when it holds, and takes when it fails
DEFAULT = 3.0  # the log-odds against a name none of whose rules holds
SHARE = 0.75  # of a long conjunction's conditions, where its softened form is undecided


def fresh_names(theory: Theory, stem: str) -> Iterator[str]:
    return (name for number in count(1) if (name := f"{stem}_{number}") not in theory.vocabulary)


def link(premise: Condition, target: Proposition, strength: float) -> Rule:
    """A rule that adds `strength` to the log-odds where its premise holds, and takes it where it fails."""
    return Rule(premise, (Conclusion(target, Factors(factor_of(strength), factor_of(-strength))),))


def bias(target: Proposition, log_odds: float) -> Rule:
    return Rule(TRUE, (Conclusion(target, weight_of(log_odds)),))


def prior_log_odds(symbol: Symbol, target: Proposition) -> float:
    """What a declared prior will add once the name has weighted rules."""
    prior = symbol.declared_priors.get(target.value, 0.5)
    return 0.0 if symbol.kind is Kind.ONE_OF else math.log(prior / (1 - prior))


def threshold_unit(premise: Condition, target: Proposition, offset: float = 0) -> list[Rule]:
    """A link for each part of a premise, and an `always` rule that sets how many of them must hold."""
    parts = premise.operands if isinstance(premise, (And, Or, AtLeast)) else (premise,)
    needed = premise.count - 0.5 if isinstance(premise, AtLeast) else 0.5
    if isinstance(premise, And):
        needed = min(len(parts) - 0.5, SHARE * len(parts))
    log_odds = STRENGTH * (len(parts) - 2 * needed) - offset
    return [bias(target, log_odds), *(link(part, target, STRENGTH) for part in parts)]


def is_closed(symbol: Symbol) -> bool:
    """Whether a name's rules are logical, and say what it is when they all fail."""
    return all(
        isinstance(each, Conclusion)
        and each.weight is None
        and (not each.negated if rule.premise else not rule.notes.fixed and len(rule.conclusions) == 1)
        for rule, each in symbol.rules
    )


def default_rules(symbol: Symbol) -> dict[Hashable, Rule]:
    """The weighted rules that keep a closed name false by default, under the keys of a draft's edits."""
    if not is_closed(symbol):
        return {}
    defaults: dict[Hashable, Rule] = {}
    unbiased = dict.fromkeys(() if symbol.kind is Kind.ONE_OF else symbol.outcomes)
    for rule, conclusion in symbol.rules:
        if rule.premise is None and isinstance(conclusion, Conclusion):
            # The values of an `any of` do not compete, so no other rule could overrule an `always`.
            premise = symbol.premise_of(rule) if symbol.kind is Kind.ANY_OF else TRUE
            weak = replace(conclusion, weight=weight_of(DEFAULT))
            defaults[rule.id] = replace(rule, premise=premise, conclusions=(weak,))
            if symbol.kind is Kind.YES_NO:
                unbiased.clear()
    for target in (Proposition(symbol.name, value) for value in unbiased):
        defaults[symbol.name, target] = bias(target, -DEFAULT - prior_log_odds(symbol, target))
    return defaults


def softened(theory: Theory, goal: str) -> Theory:
    """The theory with the logical rules below a goal softened. Facts and fixed rules stay as they are."""
    softener = _Softener(theory)
    for symbol in upstream(theory, goal):
        softener.soften(symbol)
    return theory.replaced({key: [rule, *softener.after[key]] for key, rule in softener.edited.items()})


class _Softener:
    """Gathers what each rule becomes, and the statements that follow it."""

    def __init__(self, theory: Theory) -> None:
        self.theory = theory
        self.edited: dict[int, Rule] = {}
        self.after: dict[int, list[Statement]] = defaultdict(list)

    def soften(self, symbol: Symbol) -> None:
        links = links_of(symbol)
        hard = [(rule, each) for rule, each in links if _is_hard(rule, each)]
        if not hard:
            return
        names = fresh_names(self.theory, symbol.name)
        if symbol.is_defined and symbol.kind is not Kind.ONE_OF and not _stands_alone(symbol, *hard[0]):
            # The name stays defined, and so is believed as much as its best softened rule.
            for rule, _ in hard:
                self._name_premise(rule, names)
            return
        closed = is_closed(symbol)
        unbiased = dict.fromkeys(symbol.outcomes if closed else ())
        for rule, conclusion in hard:
            assert isinstance(conclusion.target, Proposition)
            if closed and (rule.premise is None or _stands_alone(symbol, rule, conclusion)):
                self._replace(symbol, rule, conclusion.target)
                unbiased.pop(conclusion.target.value, None)
            else:
                self._weaken(rule, conclusion, names)
        for target in (Proposition(symbol.name, value) for value in unbiased):
            self.after[hard[-1][0].id].append(bias(target, -STRENGTH / 2 - prior_log_odds(symbol, target)))

    def _replace(self, symbol: Symbol, rule: Rule, target: Proposition) -> None:
        """The rule's conditions speak for its conclusion directly; `otherwise` becomes its default."""
        offset = prior_log_odds(symbol, target)
        if rule.premise is not None:
            first, *links = threshold_unit(rule.premise, target, offset)
        else:
            direct = any(_stands_alone(symbol, other, each) for other, each in links_of(symbol))
            against = symbol.kind is Kind.YES_NO and not direct
            first, links = bias(target, -STRENGTH / 2 - offset if against else 0), []
        self.edited[rule.id] = replace(rule, premise=TRUE, conclusions=first.conclusions)
        self.after[rule.id] += links

    def _weaken(self, rule: Rule, conclusion: Conclusion, names: Iterator[str]) -> None:
        if isinstance(rule.premise, (And, AtLeast)):
            self._name_premise(rule, names)
        edited = self.edited.get(rule.id, rule)
        weak = replace(conclusion, weight=weight_of(DEFAULT))
        self.edited[rule.id] = with_conclusion(edited, conclusion, weak)

    def _name_premise(self, rule: Rule, names: Iterator[str]) -> None:
        """Make a rule's premise a proposition of its own, once however many conclusions it has."""
        edited = self.edited.get(rule.id, rule)
        if rule.premise is not None and edited.premise is rule.premise:
            unit = Proposition(next(names))
            self.edited[rule.id] = replace(edited, premise=unit)
            self.after[rule.id] += threshold_unit(rule.premise, unit)


def _is_hard(rule: Rule, conclusion: Conclusion) -> bool:
    return conclusion.weight in (None, 1) and not rule.notes.fixed and rule.premise != TRUE


def _stands_alone(symbol: Symbol, rule: Rule, conclusion: Conclusion) -> bool:
    """Whether a rule has one conclusion, and is the only `if` for it. An `any of` is defined as a whole."""
    rivals = (other for other, each in links_of(symbol) if other.premise and each.target == conclusion.target)
    return len(rule.conclusions) == 1 and list(rivals) == [rule] and symbol.kind is not Kind.ANY_OF
