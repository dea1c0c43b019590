"""Crisp M-of-N rules that imitate weighted ones (after Towell and Shavlik, 1993)."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import replace

import numpy as np

from kbshell.data.table import Bools
from kbshell.engine import TIE
from kbshell.learning.learner import Examples
from kbshell.learning.parts.rulebase import round_between
from kbshell.learning.revision.editing import conclusions_of, edited, links_of, with_conclusion
from kbshell.learning.revision.features import FeatureTable, without_unused
from kbshell.learning.revision.objective import Objective, thinned, upstream
from kbshell.learning.revision.premises import swapped
from kbshell.logic.normal import normal
from kbshell.model import (
    FALSE,
    TRUE,
    AtLeast,
    Atom,
    Comparison,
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
    as_date,
    as_value,
    atoms,
    conjuncts,
    map_atoms,
)

MOST_RULES = 4  # for one proposition
MOST_CONDITIONS = 20
MOST_NEEDED = 4  # conditions that a rule needs outright, beside its M of N


def extracted(theory: Theory, examples: Examples) -> Theory:
    """Level by level, each weighted name gets the logical rules that best repeat its decisions on the rows.

    A name with a fixed weighted rule keeps its weights.
    """
    examples = thinned(examples, len(theory.rules))
    tuned = FeatureTable.of(Objective(theory, examples)).state
    weighted = {symbol.name for symbol in upstream(theory, examples.target.name) if _can_harden(symbol)}
    last_levels = {name: at for at, level in enumerate(theory.dependencies.levels) for name, _ in level}
    crisp = theory
    for level in sorted({last_levels[name] for name in weighted}):
        features = FeatureTable.of(Objective(crisp, examples))
        for name in (name for name, at in last_levels.items() if at == level and name in weighted):
            decided = tuned.margins(name) > TIE
            crisp = _hardened(crisp, name, list(_rules(theory.vocabulary[name], decided, features)))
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


def _rules(symbol: Symbol, decided: Bools, features: FeatureTable) -> Iterator[Rule]:
    """Of values that exclude each other, the one with least to say for it comes `otherwise`."""
    targets = [Proposition(symbol.name, value) for value in symbol.outcomes]
    signs = [_signs(symbol, target) for target in targets]
    order = sorted(range(len(targets)), key=lambda at: (not signs[at], decided[at].sum()))
    rest = order.pop() if symbol.kind is Kind.ONE_OF else None
    found = False
    for rank, at in enumerate(order):
        # Where rules for two values hold, the rarer value wins.
        notes = Notes(priority=0 if rest is None else len(order) - 1 - rank)
        for premise in _cover(signs[at], features.holds(signs[at], logical=True), decided[at]):
            found = True
            yield Rule(premise, (Conclusion(targets[at]),), notes=notes)
    if rest is not None or not found:
        yield Rule(None, (Conclusion(targets[rest or 0], negated=rest is None),))


def _signs(symbol: Symbol, target: Proposition) -> list[Condition]:
    """The premises that speak for a proposition, and the negations of those against, the strongest first."""
    two_way = symbol.kind is Kind.ONE_OF and len(symbol.values) == 2
    effects: dict[Condition, float] = {}
    for rule, each in links_of(symbol):
        if (
            each.weight is not None
            and rule.conditional
            and rule.premise
            and (each.target == target or two_way)
        ):
            ls, ln = np.log(np.clip(each.factors, 1e-9, 1e9))
            effect = (ls - ln) * (1 if each.target == target else -1)
            premise = map_atoms(rule.premise, _as_step)
            effects[premise] = effects.get(premise, 0) + effect
    strongest = sorted(effects, key=lambda premise: -abs(effects[premise]))[:MOST_CONDITIONS]
    return [premise if effects[premise] > 0 else normal(premise, negated=True) for premise in strongest]


def _as_step(atom: Atom) -> Condition:
    """A logical rule has no slope, so it tests whether the number is past the middle of one."""
    if not (isinstance(atom, Fuzzy) and atom.graded):
        return atom
    rises = math.isinf(atom.corners[3])
    low, high = atom.corners[:2] if rises else atom.corners[2:]
    middle = round_between(0.55 * low + 0.45 * high, 0.45 * low + 0.55 * high)
    bound = as_date(round(middle)) if atom.dated else as_value(middle)
    return Comparison(atom.expression, ">" if rises else "<", bound)


def _cover(signs: list[Condition], holds: Bools, wanted: Bools) -> Iterator[Condition]:
    """Premises `a and … and at least M of (…)` on the strongest signs, while each mends more than it mars."""
    worth = np.where(wanted, 1.0, -1.0)
    for _ in range(MOST_RULES):
        best, choice = max(0.5, wanted.sum() / 50), None
        for needed in range(min(MOST_NEEDED, len(signs)) + 1):
            rows, counts = holds[:needed].all(axis=0), np.zeros(len(worth), int)
            for end in range(needed, len(signs) + 1):
                counts = counts + (holds[end - 1] if end > needed else 0)
                gains = np.bincount(counts, worth * rows)[::-1].cumsum()[::-1] - 0.1 * end
                if gains.max() > best:
                    best, least = gains.max(), len(gains) - 1 - int(gains[::-1].argmax())
                    choice = needed, end, least, rows & (counts >= least)
        if choice is None:
            return
        needed, end, least, covered = choice
        worth[covered] = 0
        parts = [*signs[:needed], *([_at_least(least, signs[needed:end])] if least else [])]
        yield all_of(test for part in parts for test in conjuncts(part))


def _at_least(count: int, parts: list[Condition]) -> Condition:
    return (
        all_of(parts)
        if count == len(parts)
        else any_of(parts)
        if count == 1
        else AtLeast(count, tuple(parts))
    )
