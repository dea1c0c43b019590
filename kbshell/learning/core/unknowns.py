"""Makes a flat base right when answers are missing, and changes nothing for a case that has them all.

A rule with one weight treats an undetermined premise like a false one. Here each gets PROSPECTOR's two
factors, so that it says nothing in between, and the priors are the classes' shares. What the open rules might
have said still makes the rest less certain, and a rule's `doubt` says how much.
"""

from dataclasses import replace

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.learning.core.doubts import DoubtFitter
from kbshell.learning.core.flat import FlatBase, Premises
from kbshell.learning.core.rows import RowIdentity
from kbshell.learning.learner import Examples
from kbshell.learning.parts.rulebase import weight_of
from kbshell.model import (
    Ask,
    Comment,
    Conclusion,
    Factors,
    Goal,
    Kind,
    Monotone,
    Prior,
    Proposition,
    Rule,
    Statement,
    Theory,
    Unknown,
    Value,
    all_of,
)

MOST_ROWS = 1500
MOST_CELLS = 3_000_000  # conditions of all rules, times rows
NEAR = 0.01  # how far from the classes' shares the beliefs may be with nothing known
NO_ANSWERS = (
    "# A case with no answers at all is no sign of anything, so this takes back what the gaps would say."
)


def neutral_to_unknowns(theory: Theory, examples: Examples, rows: Ints | None = None) -> Theory:
    """The base with priors, both factors and doubts. One that is not flat is returned as it is.

    `rows` are those of the examples to go by, in an order that is as good as random.
    """
    theory = _without_blank_rule(theory)
    if (base := FlatBase.of(theory)) is None or not set(examples.target.values) <= set(base.classes):
        return theory
    rows = RowIdentity(examples).ordered(np.arange(len(examples))) if rows is None else rows
    labels = np.array([base.classes.index(value) for value in examples.target.values])[examples.target.codes]
    shares = np.bincount(
        labels[rows], (examples.row_weights / examples.row_weights.mean())[rows], len(base.classes)
    )
    shares = np.maximum(shares, 0.5) / np.maximum(shares, 0.5).sum()
    if not base.rules:
        return theory
    size = np.clip(MOST_CELLS // theory.size.conditions, 200, MOST_ROWS)
    rows = rows[:size]
    premises = Premises.of(theory, [rule.premise for rule in base.rules], examples.inputs.take(rows))  # type: ignore[misc]
    fitter = DoubtFitter(premises, base, np.log(shares), labels[rows], examples.row_weights[rows])
    neutral, doubts = fitter.fitted({each.name for each in theory.all(Monotone)})
    prior = base.start + neutral.sum(axis=0)
    rules: dict[int, list[Statement]] = {
        rule.id: [_with_factors(rule, base, weights - middle, -middle, doubt)]
        for rule, weights, middle, doubt in zip(base.rules, base.weights, neutral, doubts)
    }
    theory = _rewritten(theory, base, prior, rules)
    return _with_blank_rule(theory, base, examples, premises, prior, fitter.blank_evidence())


def _with_factors(rule: Rule, base: FlatBase, holding: Floats, failing: Floats, doubt: float) -> Rule:
    notes = rule.notes._replace(doubt=float(f"{doubt:.2g}") if doubt >= 0.03 else 0)
    return replace(
        rule,
        conclusions=conclusions_of(base.goal, base.classes, holding, failing) or rule.conclusions,
        notes=notes,
    )


def conclusions_of(
    goal: str, classes: tuple[Value, ...], holding: Floats, failing: Floats, digits: int = 3
) -> tuple[Conclusion, ...]:
    """Log factors by class, the strongest for a class first. Of two classes, one is named, and spoken for."""
    if len(classes) == 2:
        favoured = int(holding[1] - failing[1] > holding[0] - failing[0])
        holding, failing = holding - holding[1 - favoured], failing - failing[1 - favoured]
    weights, found = holding - failing, []
    for at in sorted(
        np.flatnonzero(np.abs(weights) > 1e-9), key=lambda at: (weights[at] < 0, -abs(weights[at]))
    ):
        sign = np.sign(weights[at])
        ls, ln = _factor(sign * holding[at]), _factor(sign * failing[at])
        weight = Factors(ls, ln) if failing[at] else weight_of(abs(weights[at]), digits)
        found.append(Conclusion(Proposition(goal, classes[at]), weight, bool(sign < 0)))
    return tuple(found)


def _factor(log_odds: float) -> float:
    """Within about half a percent, except where it is decisive anyway."""
    factor = float(np.exp(np.clip(log_odds, -60, 60)))
    return float(f"{factor:.{2 if abs(log_odds) > 4.5 or 0.7 < factor < 1 or 7 < factor < 10 else 3}g}")


def _rewritten(theory: Theory, base: FlatBase, prior: Floats, rules: dict[int, list[Statement]]) -> Theory:
    """With priors in place of `always`, with the new rules, and with unlisted values counting as unknown."""
    shares = _softmax(prior)
    priors = [
        Prior(Proposition(base.goal, value), float(f"{share:.3g}"))
        for at, (value, share) in enumerate(zip(base.classes, shares))
        if at != shares.argmax()
    ]
    old = [rule for rule in theory.rules if not rule.conditional]
    old += [each for each in theory.all(Prior) if each.target.name == base.goal]  # type: ignore[misc]
    changes = rules | {each.id: [] for each in old}
    for ask in theory.all(Ask):
        if ask.domain.kind is Kind.ONE_OF and ask.domain.values and ask.arguments is None:
            changes[ask.id] = [replace(ask, open=True)]
    anchor = theory.all(Goal)[-1:] or base.rules[:1] or old[:1]
    changes[anchor[0].id] = [*changes.get(anchor[0].id, anchor), *priors]
    return theory.replaced(changes)


def _with_blank_rule(
    theory: Theory,
    base: FlatBase,
    examples: Examples,
    premises: Premises,
    prior: Floats,
    blank: tuple[Floats, float],
) -> Theory:
    """Rules on `is unknown` all fire for a blank case. One more rule, for that case, undoes them."""
    evidence, divisor = blank
    if np.abs(_softmax(prior + evidence / divisor) - _softmax(prior)).max() < NEAR:
        return theory
    inputs = examples.inputs
    gaps = [
        name
        for at, name in enumerate(premises.inputs)
        if (premises.reads[:, at] & ~np.isnan(premises.blank)).any()
    ]
    others = sorted(set(premises.inputs) - set(gaps), key=lambda name: (inputs[name].missing.sum(), name))
    names = gaps[:2] + others[:3]
    if np.all([inputs[name].missing for name in names], axis=0).mean() > NEAR:
        return theory  # such cases do occur, and the rules are right about them
    conclusions = conclusions_of(base.goal, base.classes, np.median(evidence) - evidence, 0 * evidence)
    return theory.extended([Comment(NO_ANSWERS), Rule(all_of(map(Unknown, names)), conclusions)])


def _without_blank_rule(theory: Theory) -> Theory:
    pairs = zip(theory.statements, theory.statements[1:])
    found = [pair for pair in pairs if isinstance(pair[0], Comment) and pair[0].text == NO_ANSWERS]
    return theory.replaced({each.id: [] for pair in found for each in pair}) if found else theory


def _softmax(log_odds: Floats) -> Floats:
    odds = np.exp(log_odds - log_odds.max())
    return np.asarray(odds / odds.sum())
