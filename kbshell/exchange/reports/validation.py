"""A report's validation pack: each input's effect, reasons, groups, policy, stability and points."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from kbshell.consultation.voice import Voice
from kbshell.data.options import ReadOptions
from kbshell.data.sheet import Sheet
from kbshell.data.table import Floats, Ints, Series, Table
from kbshell.errors import KbshellError
from kbshell.exchange.reports.assessment import Assessment
from kbshell.exchange.reports.privacy import FEWEST_ROWS, without_cells
from kbshell.exchange.scorecard import Scorecard
from kbshell.model import Kind, Profile, Symbol
from kbshell.progress import Monitor
from kbshell.scoring.evaluating import evaluate
from kbshell.scoring.groups import binned
from kbshell.scoring.monitoring import monitor
from kbshell.scoring.observers import ArrayObserver
from kbshell.scoring.reasons import ReasonFinder, explainer_for
from kbshell.scoring.risk import risk_network
from kbshell.scoring.weighting import weights_in_force

MOST_ROWS = 20_000  # that effects and reasons are worked out on
MOST_BARS = 8
MOST_PLOTS = 24


class EffectBar(NamedTuple):
    label: str
    rows: int
    effect: float


def validation_pack(
    now: Assessment, sheet: Sheet, by: str | None, weights: str, options: ReadOptions
) -> dict[str, Any]:
    """What `validation.html` shows. Nothing in it is about fewer than FEWEST_ROWS rows."""
    base, goal, inputs, labelled = now.base, now.goal.name, now.inputs, bool(now.figures)
    if by and not labelled:
        raise KbshellError(f"To compare groups, the data need the outcomes of `{goal}`.")
    pack: dict[str, Any] = dict.fromkeys(("figures", "stability", "card"))
    if labelled:
        pack["figures"] = figures = evaluate(
            base, sheet, goal=goal, by=by, weights=weights, options=options, monitor=Monitor()
        )
        groups = sorted(figures.groups.items(), key=lambda entry: not entry[1].is_reference)
        pack["groups"] = [(name, group) for name, group in groups if group.rows >= FEWEST_ROWS]
    if base.theory.is_relational:
        return pack
    if base.theory.all(Profile):
        drift = monitor(base, sheet, goal=goal, weights=weights, options=options, listener=Monitor())
        pack["stability"] = drift.overall
        pack["as_sampled"] = bool(weights_in_force(base.theory)) and not all(
            each.effective for each in base.theory.all(Profile)
        )
        pack["alerts"] = [
            without_cells(each.message, base.theory.vocabulary) if each.kind == "new_values" else each.message
            for each in drift.alerts
        ]
    with suppress(KbshellError):  # not every base can be put as points
        pack["card"] = list(Scorecard(base.theory, goal, 600, 50, 20, 2).rows())
    explainer = explainer_for(base.network(), base.network().symbol(goal))
    chosen = slice(None, None, len(inputs) // MOST_ROWS + 1)
    sample = inputs.take(chosen)
    own = np.ones(len(sample)) if now.weights is None else now.weights[chosen]
    if explainer.inputs.symbols:
        # Beside the effect of a hard rule, all others would be too small to see.
        risk = risk_network(base.network(), goal)
        weighted = explainer_for(risk, risk.symbol(goal)) if risk else explainer
        pack |= {"against": explainer.contrasts[0].outcome, "effects": _effects(weighted, sample, own)}
        pack["has_policy"] = risk is not None
        pack["reasons"] = _reasons(explainer, sample, own, Voice(base))
    return pack


def _effects(explainer: ReasonFinder, inputs: Table, weights: Floats) -> list[tuple[str, list[EffectBar]]]:
    """For the inputs that matter most, their mean share in the rows of each value or range."""
    parts, wiring = [], explainer.inputs.wiring
    for _, evaluation in explainer.network.evaluations(inputs):
        rows = ArrayObserver(wiring, evaluation, wiring.read(evaluation), None)
        with np.errstate(all="ignore"):
            own = explainer.contrasts[0].shares(rows)
        parts.append([np.broadcast_to(each, evaluation.cases) for each in own])
    shares = sorted(
        zip(explainer.inputs.symbols, np.concatenate(parts, axis=1)), key=lambda pair: -pair[1].std()
    )
    plots = (
        (symbol.name, [*_bars(symbol, inputs[symbol.name], own, weights)])
        for symbol, own in shares
        if symbol.name in inputs
    )
    return [(name, bars) for name, bars in plots if len(bars) > 1][:MOST_PLOTS]


def _bars(symbol: Symbol, column: Series, shares: Floats, weights: Floats) -> Iterator[EffectBar]:
    labels, codes = binned(column, MOST_BARS, MOST_BARS, rounded=True)
    if symbol.kind is Kind.YES_NO:
        labels = [{"false": "no", "true": "yes"}.get(label, label) for label in labels]
    counts, sizes, sums = (
        np.bincount(codes, each, len(labels)) for each in (None, weights, shares * weights)
    )
    shown = np.sort(np.argsort(-counts, kind="stable")[: MOST_BARS + 1])
    for code in shown[counts[shown] >= FEWEST_ROWS].tolist():
        yield EffectBar(labels[code], int(counts[code]), float(sums[code] / sizes[code]))


def _reasons(
    explainer: ReasonFinder, inputs: Table, weights: Floats, voice: Voice
) -> dict[bool, list[tuple[str, float, float]]]:
    """By whether the rows got the reference's outcome. If that is the better one, they need no reasons."""
    texts, reference = explainer.texts(voice), explainer.contrasts[0]
    parts = [explainer.explain(evaluation) for _, evaluation in explainer.network.evaluations(inputs)]
    if not parts:
        return {}
    codes = np.hstack([part.codes for part in parts])
    if reference.outcome is None:
        return {False: _commonest(codes, texts, weights)}
    got_it = np.concatenate([part.scores.decisions for part in parts]) == reference.decision
    sides = (False, True) if len(explainer.contrasts) > 1 else (False,)
    return {side: _commonest(codes[:, got_it == side], texts, weights[got_it == side]) for side in sides}


def _commonest(codes: Ints, texts: list[str], weights: Floats) -> list[tuple[str, float, float]]:
    """Reasons, each with how often it comes first, and at all."""
    rows, first, anywhere = Counter[str](), defaultdict[str, float](float), defaultdict[str, float](float)
    for rank, own in enumerate(codes):
        for code, share in zip(own[own >= 0].tolist(), (weights[own >= 0] / weights.sum()).tolist()):
            rows[texts[code]] += 1
            anywhere[texts[code]] += share
            first[texts[code]] += share * (rank == 0)
    # Rounded, so that the shares of all the rows add up to 1.
    shares = [(text, round(first[text], 9), round(share, 9)) for text, share in anywhere.items()]
    return [each for each in sorted(shares, key=lambda each: -each[2])[:10] if rows[each[0]] >= FEWEST_ROWS]
