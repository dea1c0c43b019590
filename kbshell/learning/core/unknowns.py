"""Makes a flat base right when answers are missing, and changes nothing for a case that has them all.

A rule with one weight treats an undetermined premise like a false one. Here each gets PROSPECTOR's two
factors, so that it says nothing in between, and the priors are the classes' shares. What the open rules might
have said still makes the rest less certain, and a rule's `doubt` says how much.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Ints, Table
from kbshell.learning.core import gap_rules
from kbshell.learning.core.doubts import DoubtFitter
from kbshell.learning.core.flat import FlatBase, Premises
from kbshell.learning.core.hiding import Allowance, HidingTrial
from kbshell.learning.core.partly_known import TOO_SURE, is_short, partly_known_rules
from kbshell.learning.core.rows import RowIdentity
from kbshell.learning.learner import Examples
from kbshell.learning.parts.rulebase import weight_of
from kbshell.learning.parts.selectors import softmax
from kbshell.model import (
    TRUE,
    Ask,
    Assignment,
    Comment,
    Conclusion,
    Factors,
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

LEAST_ROWS, MOST_ROWS = 700, 4000
MOST_CELLS = 400_000  # conditions of all rules, times rows
MOST_CHECKED = 8  # inputs whose optimism is measured
NEAR = 0.01  # how far from the classes' shares the beliefs may be with nothing known
FLATTENING = 0.005  # by how much each lower sharpness must bring down the excess of belief over accuracy
# Where many long rules overlap, no doubts make up for a hidden column, and only flatter rules do.
FLATTER = (1, 0.7, 0.5)
GREAT = 15.0  # log-odds, beyond which a weight between 0 and 1 would have too few digits to hold them
NO_ANSWERS = (
    "# A case with no answers at all is no sign of anything, so this takes back what the gaps would say."
)
PARTLY_KNOWN = "# These cases meet part of a joint rule, so on average they get more of it than its share."


class Calibration(NamedTuple):
    """What unseen rows have shown about a method's rules. The defaults change nothing."""

    sharpness: float = 1.0  # a factor on all log-odds
    optimism: Mapping[str, float] = {}  # by input: how much more too sure they were there without it


def neutral_to_unknowns(
    theory: Theory,
    examples: Examples,
    rows: Ints | None = None,
    kept: Collection[int] = (),
    flatter: Sequence[float] = (1,),
    calibration: Calibration = Calibration(),  # noqa: B008
) -> Theory:
    """The base with priors, both factors and doubts. One that is not flat is returned as it is.

    `rows` are those of the examples to go by, in an order that is as good as random. Rules whose ids are
    among the `kept` stay as they are, as far as the others can make up for them. All log-odds are
    multiplied by the calibration's sharpness, and by the first of `flatter` with which doubts suffice.
    """
    plain = without_blank_rule(theory)
    base = FlatBase.of(plain, examples.target.name)
    if not base or not base.rules or not set(examples.target.values) <= set(base.classes):
        return theory
    rows = RowIdentity(examples).ordered(np.arange(len(examples))) if rows is None else rows
    some = rows[: np.clip(MOST_CELLS // theory.size.conditions, LEAST_ROWS, MOST_ROWS)]
    stays = np.array([rule.id in kept or rule.notes.fixed for rule in base.rules])
    trial = _trial(plain, base if stays.any() else base.tempered(calibration.sharpness), examples, rows, some)
    first = DoubtFitter(trial, stays).allowance
    strengths = gap_rules.safe_strengths(trial.as_if_unseen(first), first)
    if (
        guarded := gap_rules.with_witnesses(plain, trial, strengths, examples.inputs.take(some))
    ) is not plain:
        return neutral_to_unknowns(guarded, examples, rows, kept, flatter, calibration)
    modest, telling = gap_rules.weakened(trial, first, strengths)
    stays &= (modest.base.weights == trial.base.weights).all(axis=1)
    monotone = {each.name for each in theory.all(Monotone)}
    optimism = {
        at: calibration.optimism.get(name, 0)
        for at, name in enumerate(trial.premises.inputs)
        if not telling[at]
    }
    fitter = _fitted(modest.as_if_unseen(first), stays, monotone, optimism, flatter)
    trial, (neutral, doubts) = fitter.trial, fitter.allowance
    prior = trial.base.start + neutral.sum(axis=0)
    is_off = np.abs(softmax(prior) - trial.shares).max() > 1.5 * NEAR
    if kept and (is_off or fitter.is_strained() or fitter.is_too_sure()):
        return neutral_to_unknowns(theory, examples, rows, _fewer(kept, base, fitter), flatter, calibration)
    rules: dict[int, list[Statement]] = {
        rule.id: [_with_factors(rule, base, whole - part, -part, doubt)]
        for rule, whole, part, doubt, is_kept in zip(base.rules, trial.base.weights, neutral, doubts, stays)
        if not is_kept
    }
    theory = _rewritten(plain, base, prior, gap_rules.with_remarks(rules, plain, trial, strengths, telling))
    if fitter.excess > TOO_SURE or is_short(trial):
        theory = _with_partly_known(theory, trial, fitter.allowance, optimism)
    return _with_blank_rule(theory, trial, fitter.allowance, examples.inputs, prior)


def optimism_of(theory: Theory, seen: Examples, unseen: Examples, sharpness: float) -> dict[str, float]:
    """By input, how much the excess of belief over accuracy without it is greater in rows that are new.

    What the rules have learned of the noise may show only once the input that decides most is hidden.
    """
    base = FlatBase.of(theory, seen.target.name)
    if not base or not base.rules or not set(seen.target.values) <= set(base.classes):
        return {}
    old, new = (
        _trial(theory, base.tempered(sharpness), each, rows, rows[:LEAST_ROWS])
        for each in (seen, unseen)
        for rows in [RowIdentity(each).ordered(np.arange(len(each)))]
    )
    fitter = DoubtFitter(old, np.zeros(len(base.rules), bool))
    allowance, old = fitter.allowance, old.as_if_unseen(fitter.allowance)
    weightiest = np.argsort(-fitter.variances @ old.premises.readers, kind="stable")[:MOST_CHECKED].tolist()
    return {
        old.premises.inputs[at]: new.figures(new.without(at), allowance)[1]
        - old.figures(old.without(at), allowance)[1]
        for at in weightiest
    }


def _fewer(kept: Collection[int], base: FlatBase, fitter: DoubtFitter) -> list[int]:
    """The kept rules without those that matter most, so that about twice as many may change."""
    ids = [base.rules[at].id for at in np.argsort(-fitter.variances, kind="stable")]
    ids = [each for each in ids if each in kept]
    return ids[max(len(base.rules) - len(ids), 1) :]


def _trial(theory: Theory, base: FlatBase, examples: Examples, rows: Ints, some: Ints) -> HidingTrial:
    """On `some` rows, with the shares of all the `rows`."""
    labels = np.array([base.classes.index(value) for value in examples.target.values])[examples.target.codes]
    weights = examples.row_weights / examples.row_weights.mean()
    counts = np.maximum(np.bincount(labels[rows], weights[rows], len(base.classes)), 0.5)
    premises = Premises.of(theory, [rule.premise or TRUE for rule in base.rules], examples.inputs.take(some))
    truths = (labels[some] == np.arange(len(counts))[:, None]).astype(np.float32)
    shares = counts / counts.sum()
    return HidingTrial(base, premises, premises.hiding(), truths, weights[some].astype(np.float32), shares)


def _fitted(
    trial: HidingTrial,
    stays: Bools,
    monotone: Collection[str],
    optimism: Mapping[int, float],
    flatter: Sequence[float],
) -> DoubtFitter:
    """With the sharpest rules for which doubts suffice, or else with those that are least too sure."""
    attempts: list[tuple[float, DoubtFitter]] = []
    for sharpness in (1,) if stays.any() else flatter:
        fitter = DoubtFitter(replace(trial, base=trial.base.tempered(sharpness)), stays, monotone)
        fitter.fit(optimism)
        attempts.append((fitter.excess + FLATTENING * len(attempts), fitter))
        if not fitter.is_too_sure():
            break
    return min(attempts, key=lambda each: each[0])[1]


def _with_factors(rule: Rule, base: FlatBase, holding: Floats, failing: Floats, doubt: float) -> Rule:
    notes = rule.notes._replace(doubt=float(f"{doubt:.2g}") if doubt >= 0.03 else 0)
    return replace(
        rule,
        conclusions=_conclusions(base, holding, failing) or rule.conclusions,
        notes=notes,
    )


def _conclusions(
    base: FlatBase, holding: Floats, failing: Floats, great: float = GREAT
) -> tuple[Conclusion, ...]:
    found = conclusions_of(base.goal, base.classes, holding, failing, great=great)
    return yes_no_conclusions(found) if base.is_yes_no else found


def yes_no_conclusions(found: tuple[Conclusion, ...]) -> tuple[Conclusion, ...]:
    """Those about the classes `false` and `true`, as conclusions about the name itself."""
    return tuple(
        Conclusion(Proposition(each.target.name), each.weight, each.value == "false") for each in found
    )


def conclusions_of(
    goal: str,
    classes: tuple[Value, ...],
    holding: Floats,
    failing: Floats,
    digits: int = 3,
    great: float = GREAT,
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
        is_plain = not failing[at] and abs(weights[at]) < great
        weight = weight_of(abs(weights[at]), digits) if is_plain else Factors(ls, ln)
        found.append(Conclusion(Proposition(goal, classes[at]), weight, bool(sign < 0)))
    return tuple(found)


def _factor(log_odds: float) -> float:
    """Within about half a percent, except where it is decisive anyway."""
    factor = math.exp(min(max(log_odds, -200), 200))
    return float(f"{factor:.{2 if abs(log_odds) > 4.5 or 0.7 < factor < 1 or 7 < factor < 10 else 3}g}")


def _rewritten(theory: Theory, base: FlatBase, prior: Floats, rules: dict[int, list[Statement]]) -> Theory:
    """With priors in place of `always`, with the new rules, and with unlisted values counting as unknown."""
    shares, stated = softmax(prior), {each.target for each in base.defaults if isinstance(each, Prior)}
    unstated = [at for at, value in enumerate(base.classes) if Proposition(base.goal, value) not in stated]
    # The class that takes what the others leave stays the same, unless rounding theirs would matter to it.
    implied = unstated[0] if len(unstated) == 1 and shares[unstated[0]] > 0.1 else shares.argmax()
    priors = [
        Prior(Proposition(base.goal, value), float(f"{share:.3g}"))
        for at, (value, share) in enumerate(zip(base.classes, shares))
        if at != implied
    ]
    if base.is_yes_no:
        priors = [Prior(Proposition(base.goal), min(float(f"{shares[1]:.3g}"), 0.9999))]
    changes: dict[int, list[Statement]] = rules | {each.id: [] for each in base.defaults}
    for ask in theory.all(Ask):
        if ask.domain.kind is Kind.ONE_OF and ask.domain.values and ask.arguments is None and not ask.open:
            changes[ask.id] = [replace(ask, open=True)]
    anchor = [*base.defaults, *base.rules][0]
    changes[anchor.id] = [*priors, *changes.get(anchor.id, [anchor])]
    return theory.replaced(changes)


def _with_partly_known(
    theory: Theory, trial: HidingTrial, allowance: Allowance, inputs: Iterable[int]
) -> Theory:
    monotone = {each.name for each in theory.all(Monotone)}
    for premise, weights, _ in partly_known_rules(trial, allowance, inputs, monotone):
        rule = Rule(premise, _conclusions(trial.base, weights, 0 * weights, great=0))
        theory = theory.extended([Comment(PARTLY_KNOWN), rule])
    return theory


def _with_blank_rule(
    theory: Theory, trial: HidingTrial, allowance: Allowance, inputs: Table, prior: Floats
) -> Theory:
    """Rules on `is unknown` all fire for a blank case. One more rule, for that case, undoes them."""
    base, blank = trial.base, trial.outcome(trial.blank(), allowance)
    if np.abs(blank.beliefs[:, 0] - softmax(prior)).max() < NEAR:
        return theory
    evidence = (blank.evidence[:, 0] / blank.trust).astype(float)
    conclusions = _conclusions(base, np.median(evidence) - evidence, 0 * evidence)
    return when_blank(theory, inputs, trial.premises, conclusions)


def when_blank(
    theory: Theory, inputs: Table, premises: Premises, conclusions: tuple[Conclusion | Assignment, ...]
) -> Theory:
    """With a rule for cases that lack some answers which the table's rows hardly ever lack together."""

    def missing(name: str) -> np.ndarray:
        return inputs[name].missing if name in inputs else np.ones(len(inputs), bool)

    gaps = [
        name
        for at, name in enumerate(premises.inputs)
        if (premises.reads[:, at] & ~np.isnan(premises.blank)).any()
    ]
    others = sorted(set(premises.inputs) - set(gaps), key=lambda name: (missing(name).sum(), name))
    names = gaps[:2] + others[:3]
    if np.all([missing(name) for name in names], axis=0).mean() > NEAR:
        return theory  # such cases do occur, and the rules are right about them
    return theory.extended([Comment(NO_ANSWERS), Rule(all_of(map(Unknown, names)), conclusions)])


def without_blank_rule(theory: Theory) -> Theory:
    """Without the rules that were derived from the others for cases that lack answers."""
    pairs = zip(theory.statements, theory.statements[1:])
    found = [
        pair for pair in pairs if isinstance(pair[0], Comment) and pair[0].text in (NO_ANSWERS, PARTLY_KNOWN)
    ]
    return theory.replaced({each.id: [] for pair in found for each in pair}) if found else theory
