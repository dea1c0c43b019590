"""One case as a waterfall: how each rule moved the balance between two values of a goal."""

import math
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from kbshell.consultation.consultation import Consultation
from kbshell.engine.explanation import Explainer
from kbshell.errors import counted
from kbshell.model import Kind, Rule, Symbol, Value
from kbshell.model.dependencies import units
from kbshell.pages.wording import effect_text

MOST_STEPS = 8


class WaterfallBar(NamedTuple):
    """`start` and `end` are shares of the width of the chart."""

    cause: Rule | str
    evidence: float
    effect: str
    start: float = 0
    end: float = 0
    premise: float = 1


class Waterfall(NamedTuple):
    """Evidence for `value` and against `rival` leads right. The last step is the sum."""

    value: Value
    rival: Value
    steps: list[WaterfallBar]
    even: float  # where neither is ahead


def waterfall(case: Consultation, goal: Symbol, value: Value, rival: Value) -> Waterfall | None:
    """None where logical rules define the goal, since nothing is weighed."""
    if goal.is_defined or value == rival:
        return None
    network = case.network
    explainer = Explainer(network, case.state())
    sides: dict[Value | None, int] = {value: 1, rival: -1}
    if goal.kind is Kind.YES_NO:
        sides = {None: sides["true"]}

    def step(cause: Rule | str, evidence: float, premise: float = 1) -> WaterfallBar:
        effect = "decisive" if math.isinf(evidence) else effect_text(evidence, network.bayesian)
        return WaterfallBar(cause, evidence, effect, premise=premise)

    steps = [
        step(replace(each.rule, conclusions=(each.conclusion,)), side * (each.evidence or 0), each.premise)
        for unit in units(goal)
        for each in explainer.firings(unit)
        if each.counted and (side := sides.get(each.value))
    ]
    steps.sort(key=lambda each: -abs(each.evidence))
    if len(rest := steps[MOST_STEPS:]) > 1:
        steps[MOST_STEPS:] = [step(counted(len(rest), "other rule"), sum(each.evidence for each in rest))]
    prior = sum(
        sides.get(outcome, 0) * math.log(prior if network.competing(goal) else prior / (1 - prior))
        for outcome, prior in zip(goal.outcomes, network.priors(goal))
    )
    if abs(prior) > 1e-12:
        steps.insert(0, step("Before any evidence", prior))
    if not steps or math.isnan(total := sum(each.evidence for each in steps)):
        return None  # nothing spoke, or certainties clash: the proof tells which
    return Waterfall(value, rival, *_placed(steps, step("In all", total)))


def _placed(steps: list[WaterfallBar], total: WaterfallBar) -> tuple[list[WaterfallBar], float]:
    """Each step starts where the last one ended. A certainty is drawn longer than all else together."""
    longest = 1 + 1.5 * sum(abs(each.evidence) for each in steps if math.isfinite(each.evidence))
    levels = [0.0, *accumulate(max(-longest, min(each.evidence, longest)) for each in steps)]
    low, span = min(levels), max(levels) - min(levels) or 1
    levels = [(level - low) / span for level in levels]
    spans = [*pairwise(levels), (levels[0], levels[-1])]
    return [each._replace(start=a, end=b) for each, (a, b) in zip([*steps, total], spans)], levels[0]
