"""Which of a goal's outcomes is the better one for the person whom the decision is about."""

import re

from kbshell.model import Kind, Symbol, Value

_GOOD = (
    "accept accepted allow allowed approval approve approved creditworthy eligible entitled "
    "good grant granted paid pass passed qualified qualifies repaid"
)
_BAD = (
    "bad bankrupt declined decline default defaulted delinquent denial denied deny fail failed fraud "
    "fraudulent ineligible late refusal refuse refused reject rejected risk risky"
)
_NEGATIONS = frozenset(("no", "non", "not", "never", "without", "free", "low"))
_YES, _NO = ("true", "yes", "y", "1", "high"), ("false", "no", "n", "0", "low")
_ANSWERS = dict.fromkeys(_YES, 1) | dict.fromkeys(_NO, -1)


def class_names(goal: Symbol) -> list[Value]:
    """In the order of the columns of its scores."""
    return ["false", "true"] if goal.kind is Kind.YES_NO else goal.values


def better_outcome(goal: Symbol) -> Value | None:
    """The one that the goal declares, or that plain English shows, as in `grant` or `default = no`."""
    if goal.kind not in (Kind.YES_NO, Kind.ONE_OF):
        return None
    if goal.better is not None:
        return goal.better
    tones = {
        value: _tone(str(value)) or _tone(goal.name) * _ANSWERS.get(str(value).lower(), 0)
        for value in class_names(goal)
    }
    best = [value for value, tone in tones.items() if tone == max(tones.values())]
    return best[0] if len(best) == 1 and len(tones) > 1 else None


def _tone(name: str) -> int:
    """1 for a name that says something good, -1 for something bad, and 0 for neither or both."""
    words = {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
    tone = bool(words & {*_GOOD.split()}) - bool(words & {*_BAD.split()})
    return -tone if words & _NEGATIONS else tone


def ranked_outcomes(goal: Symbol) -> list[Value]:
    """A goal's outcomes, the better first. If that is not known, the safer by its policy or the commoner."""
    if goal.kind is Kind.YES_NO:
        priors: dict[Value, float] = {"true": goal.priors[0], "false": 1 - goal.priors[0]}
    else:
        priors = dict(zip(goal.values, goal.priors))
    policy, learned, better = goal.policy, goal.profile.classes if goal.profile else (), better_outcome(goal)
    danger = dict.fromkeys(priors, 1.0) | dict(policy.costs)
    if policy.cutoff is not None:  # what is flagged at a low belief is what must not be missed
        danger["true" if policy.value is None else policy.value] = 1.5 - policy.cutoff
    frequency = {value: -place for place, value in enumerate(learned, -len(learned))} or priors
    return sorted(priors, key=lambda value: (value != better, danger[value], -frequency.get(value, 0)))
