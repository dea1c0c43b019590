"""Crisp M-of-N rules that imitate weighted ones (after Towell and Shavlik, 1993)."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import permutations, takewhile
from typing import NamedTuple, TypeAlias

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.engine import TIE
from kbshell.learning.core.unknowns import without_blank_rule
from kbshell.learning.learner import Examples
from kbshell.learning.revision.editing import conclusions_of, edited, links_of, with_conclusion
from kbshell.learning.revision.features import FeatureTable, without_unused
from kbshell.learning.revision.objective import Objective, thinned, upstream
from kbshell.learning.revision.premises import swapped
from kbshell.learning.revision.steps import PRICE, best_conjunction, steps_of
from kbshell.learning.revision.weighting import drawn_by_weight
from kbshell.logic.normal import normal
from kbshell.model import (
    FALSE,
    TRUE,
    AtLeast,
    Atom,
    Comment,
    Conclusion,
    Condition,
    Fuzzy,
    Kind,
    Notes,
    Prior,
    Proposition,
    Rule,
    Symbol,
    Theory,
    all_of,
    any_of,
    atoms,
    conjuncts,
)

MOST_RULES = 4  # for one proposition; twice as many if none counts its conditions
CAUTION = 4.0  # what a wrong row costs a plain conjunction, since no later rule can take it back
MOST_CONDITIONS = 20
MOST_NEEDED = 4  # conditions that a rule needs outright, beside its M of N

Steps: TypeAlias = dict[Atom, list[Condition]]  # for each slope, the tests that may stand in for it


def without_learned_remarks(theory: Theory, goal: str) -> Theory:
    """Without what only serves a goal's learned weights: their comments, and their rules for blank cases."""
    symbol = theory.vocabulary[goal]
    weighted = {rule.id: rule for rule, each in links_of(symbol) if each.weight is not None}
    if not _can_harden(symbol) or not any(rule.notes.support for rule in weighted.values()):
        return theory
    theory = without_blank_rule(theory)
    remarks = (
        remark
        for at, statement in enumerate(theory.statements)
        if statement.id in weighted
        for remark in takewhile(lambda each: isinstance(each, Comment), reversed(theory.statements[:at]))
    )
    return theory.replaced({each.id: [] for each in remarks})


def extracted(theory: Theory, examples: Examples) -> Theory:
    """Level by level, each weighted name gets the logical rules that best repeat its decisions on the rows.

    A name with a fixed weighted rule keeps its weights.
    """
    examples = thinned(drawn_by_weight(examples), len(theory.rules))
    tuned = FeatureTable.of(Objective(theory, examples)).state
    weighted = {symbol.name for symbol in upstream(theory, examples.target.name) if _can_harden(symbol)}
    last_levels = {name: at for at, level in enumerate(theory.dependencies.levels) for name, _ in level}
    crisp = theory
    for level in sorted({last_levels[name] for name in weighted}):
        features = FeatureTable.of(Objective(crisp, examples))
        for name in (name for name, at in last_levels.items() if at == level and name in weighted):
            decided = tuned.margins(name) > TIE
            crisp = _hardened(crisp, name, _Imitation(theory.vocabulary[name], decided, features).rules())
    return crisp


def inlined(crisp: Theory, original: Theory) -> Theory:
    """With each proposition that tuning made up spelt out where it is read, and no rule that cannot fire."""
    for name in (name for level in crisp.dependencies.levels for name, _ in level):
        if name in original.vocabulary or _can_harden(crisp.vocabulary[name]):
            continue
        unit = Proposition(name)
        meaning = any_of(rule.premise for rule, _ in crisp.vocabulary[name].rules if rule.premise)
        edits: dict[Hashable, Rule | None] = {}
        for rule in crisp.rules:
            if rule.premise and meaning not in (TRUE, FALSE) and unit in atoms(rule.premise):
                edits[rule.id] = replace(rule, premise=normal(swapped(rule.premise, unit, meaning)))
            elif rule.premise == unit and meaning == FALSE:
                rivals = (crisp.vocabulary[each.target.name].rules[1:] for each in conclusions_of(rule))
                edits |= {rule.id: None} if all(rivals) else {}
        crisp = edited(crisp, edits)
    return without_unused(crisp, original)


def _can_harden(symbol: Symbol) -> bool:
    weighted = [rule for rule, each in links_of(symbol) if each.weight is not None]
    return bool(weighted) and not any(rule.notes.fixed for rule in weighted)


def _hardened(theory: Theory, name: str, rules: list[Rule]) -> Theory:
    """The theory with new rules for a name, in the place of its weighted ones."""
    edits: dict[Hashable, Rule] = {}
    for old, each in links_of(theory.vocabulary[name]):
        if each.weight is not None:
            edits[old.id] = with_conclusion(edits.get(old.id, old), each)
    key, first = next(iter(edits.items()))
    if not first.conclusions:
        edits[key], *rules = replace(rules[0], label=first.label, source=first.source), *rules[1:]
    theory = edited(theory, edits | {(name, at): rule for at, rule in enumerate(rules)})
    return theory.replaced({prior.id: [] for prior in theory.all(Prior) if prior.target.name == name})


class _Way(NamedTuple):
    mistakes: int  # rows
    rules: list[Rule]


class _Imitation:
    """Logical rules for one name, that repeat its decisions. Those have a line for each of its outcomes."""

    def __init__(self, symbol: Symbol, decided: Bools, features: FeatureTable) -> None:
        self.targets = [Proposition(symbol.name, value) for value in symbol.outcomes]
        self.decided, self.is_choice = decided, symbol.kind is Kind.ONE_OF
        self.steps = _steps(symbol, features)
        self.signs = [
            [_with_steps(each, self.steps, features, wanted) for each in _signs(symbol, target)]
            for target, wanted in zip(self.targets, decided)
        ]
        self.tests = _tests(symbol, self.steps)
        self.passes = features.holds(self.tests, logical=True)
        self.holds = [features.holds(each, logical=True) for each in self.signs]

    def rules(self) -> list[Rule]:
        """Those that count signs, unless rules that join tests err clearly less."""
        # Of values that exclude each other, the one with least to say for it comes `otherwise`.
        order = sorted(range(len(self.targets)), key=lambda at: (not self.signs[at], self.decided[at].sum()))
        orders = _orders(order) if self.is_choice else [order]
        counted = self._worded(order, counting=True)
        joined = (self._worded(each, counting=False) for each in orders)
        # Conjunctions are freer to fit the rows, so they must win by more than chance.
        most = max(0, counted.mistakes - 3 * counted.mistakes**0.5)
        ways = [counted, *(way for way in joined if way.mistakes <= most)]
        return min(ways, key=self._cost).rules

    def _cost(self, way: _Way) -> float:
        return way.mistakes + _price([rule.premise or TRUE for rule in way.rules], self.decided.shape[1])

    def _worded(self, order: list[int], counting: bool) -> _Way:
        """Where rules for two values hold, the earlier value wins."""
        rules: list[Rule] = []
        taken, mistakes = np.zeros(self.decided.shape[1], bool), 0
        for rank, at in enumerate(order[:-1] if self.is_choice else order):
            notes = Notes(priority=len(order) - 2 - rank if self.is_choice else 0)
            wanted, said = self.decided[at], np.zeros_like(taken)
            for premise, covered in self._premises(at, taken, counting):
                rules.append(Rule(premise, (Conclusion(self.targets[at]),), notes=notes))
                said |= covered & ~taken
            mistakes += (said & ~wanted if self.is_choice else said != wanted).sum()
            taken |= said & self.is_choice
        if not self.is_choice:
            return _Way(mistakes, rules or [Rule(None, (Conclusion(self.targets[0], negated=True),))])
        rest = Rule(None, (Conclusion(self.targets[order[-1]]),))
        return _Way(mistakes + (~taken & ~self.decided[order[-1]]).sum(), [*rules, rest])

    def _premises(self, at: int, taken: Bools, counting: bool) -> Iterator[tuple[Condition, Bools]]:
        worth = np.where(taken, 0, np.where(self.decided[at], 1.0, -1.0 if counting else -CAUTION))
        if counting:  # slopes give bands, which no count of signs can say
            return _cover(
                self.signs[at], self.holds[at], self.tests if self.steps else [], self.passes, worth
            )
        return _cover([], self.holds[at][:0], self.tests, self.passes, worth)


def _orders(order: list[int]) -> list[list[int]]:
    """Some in which a policy may go through its outcomes. The last is left for `otherwise`."""
    if len(order) <= 3:
        return [[*each] for each in permutations(order)]
    *named, rest = order
    return [[*each, rest] for each in (permutations(named) if len(named) == 3 else (named, named[::-1]))]


def _weighted_premises(symbol: Symbol) -> list[tuple[Condition, Conclusion]]:
    links = ((rule, each) for rule, each in links_of(symbol) if each.weight is not None and rule.conditional)
    return [(rule.premise or TRUE, each) for rule, each in links]


def _signs(symbol: Symbol, target: Proposition) -> list[Condition]:
    """The premises that speak for a proposition, and the negations of those against, the strongest first."""
    two_way = symbol.kind is Kind.ONE_OF and len(symbol.values) == 2
    effects: dict[Condition, float] = {}
    for premise, each in _weighted_premises(symbol):
        if each.target == target or two_way:
            ls, ln = np.log(np.clip(each.factors, 1e-9, 1e9))
            effects[premise] = effects.get(premise, 0) + (ls - ln) * (1 if each.target == target else -1)
    strongest = sorted(effects, key=lambda premise: -abs(effects[premise]))[:MOST_CONDITIONS]
    return [premise if effects[premise] > 0 else normal(premise, negated=True) for premise in strongest]


def _steps(symbol: Symbol, features: FeatureTable) -> Steps:
    tested = dict.fromkeys(atom for premise, _ in _weighted_premises(symbol) for atom in atoms(premise))
    slopes = (atom for atom in tested if isinstance(atom, Fuzzy) and atom.graded)
    return {slope: [*steps_of(slope, features.state)] for slope in slopes}


def _tests(symbol: Symbol, steps: Steps) -> list[Condition]:
    """What a conjunction may be made of: each test in the weighted premises, and its opposite."""
    tested = (atom for premise, _ in _weighted_premises(symbol) for atom in atoms(premise))
    crisp = dict.fromkeys(test for atom in tested for test in steps.get(atom, [atom]))
    return [each for test in crisp for each in (test, normal(test, negated=True))]


def _with_steps(sign: Condition, steps: Steps, features: FeatureTable, wanted: Bools) -> Condition:
    """With each slope cut where the sign then tells the wanted rows from the others best."""
    slopes = [atom for atom in atoms(sign) if atom in steps]
    for slope in slopes:
        options = [swapped(sign, slope, step) for step in steps[slope]]
        sign = options[(features.holds(options, logical=True) @ (wanted - wanted.mean())).argmax()]
    return normal(sign) if slopes else sign


def _cover(
    signs: list[Condition], holds: Bools, tests: list[Condition], passes: Bools, worth: Floats
) -> Iterator[tuple[Condition, Bools]]:
    """Premises with their rows, while each mends more than it mars. They count signs, or join `tests`."""
    least = max(0.5, (worth > 0).sum() / 50)
    for _ in range(MOST_RULES if signs else 2 * MOST_RULES):
        gain, parts, covered = _best_count(signs, holds, worth)
        if tests and (joined := best_conjunction(passes, worth))[0] > gain - _price(parts, len(worth)):
            gain, parts, covered = joined[0], [tests[at] for at in joined[1]], passes[joined[1]].min(axis=0)
        if gain <= least:
            return
        worth = np.where(covered, 0, worth)
        yield all_of(test for part in parts for test in conjuncts(part)), covered


def _price(parts: list[Condition], rows: int) -> float:
    return PRICE * rows * len(atoms(all_of(parts)))


def _best_count(signs: list[Condition], holds: Bools, worth: Floats) -> tuple[float, list[Condition], Bools]:
    """The best `a and … and at least M of (…)` on the strongest signs: its gain, its parts and its rows."""
    best: tuple[float, list[Condition], Bools] = 0.0, [], np.zeros(len(worth), bool)
    for needed in range(min(MOST_NEEDED, len(signs)) + 1):
        rows, counts = holds[:needed].all(axis=0), np.zeros(len(worth), int)
        for end in range(needed, len(signs) + 1):
            counts = counts + (holds[end - 1] if end > needed else 0)
            gains = np.bincount(counts, worth * rows)[::-1].cumsum()[::-1] - 0.1 * end
            if gains.max() > best[0]:
                least = len(gains) - 1 - int(gains[::-1].argmax())
                parts = [*signs[:needed], *([_at_least(least, signs[needed:end])] if least else [])]
                best = gains.max(), parts, rows & (counts >= least)
    return best


def _at_least(count: int, parts: list[Condition]) -> Condition:
    return (
        all_of(parts)
        if count == len(parts)
        else any_of(parts)
        if count == 1
        else AtLeast(count, tuple(parts))
    )
