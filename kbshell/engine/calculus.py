"""The calculi: how much a rule contributes, and what contributions add up to."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from kbshell.data.table import Floats
from kbshell.engine.arrays import EDGE, TIE, Signals, best_other

Total = Callable[[Floats], Floats]  # sums the rules' rows into a row for each proposition


class Calculus(Protocol):
    """Evidence is 0 where a rule says nothing, and infinite where it leaves no doubt."""

    bayesian: bool  # whether priors count, and the values of a `one of` share one unit of belief

    def strengths(self, factors: Floats, priors: Floats) -> Floats:
        """What `evidence` needs to know of each rule, from the rules' ls and ln."""

    def evidence(self, certainty: Signals, strengths: Floats) -> Floats:
        """What each rule contributes, given the certainty of its premise."""

    def belief(self, evidence: Floats, total: Total, priors: Floats) -> Floats:
        """The belief in each independent proposition, from finite evidence."""

    def within(self, context: Signals, degree: Signals) -> Signals:
        """How well a premise holds in a context, where both hold in part."""
        return np.asarray(context * degree)


class Prospector(Calculus):
    """PROSPECTOR's interpolation between the prior and an end point. Evidence is the log of a factor."""

    bayesian = True

    def strengths(self, factors: Floats, priors: Floats) -> Floats:
        # e/p and (1 - e)/(1 - p) for each end point e, in forms that stay exact for factors 0 and infinity.
        return np.stack([1 / ((1 - priors) / factors + priors), 1 / (1 - priors + priors * factors)])

    def evidence(self, certainty: Signals, strengths: Floats) -> Floats:
        holds, fails = np.maximum(certainty, 0.0), np.maximum(-certainty, 0.0)
        true, false = (1 - holds - fails) + holds * strengths[:, 0] + fails * strengths[:, 1]
        return np.asarray(np.log(true / false))

    def belief(self, evidence: Floats, total: Total, priors: Floats) -> Floats:
        return uncertain(priors / (priors + (1 - priors) * np.exp(-total(evidence))))


class Neural(Calculus):
    """NEST's neural mode: weights on a scale of -1 to 1, in a clipped sum."""

    bayesian = False

    def strengths(self, factors: Floats, priors: Floats) -> Floats:
        return 1 - 2 / (1 + factors)  # 2w - 1

    def evidence(self, certainty: Signals, strengths: Floats) -> Floats:
        return self.contribution(np.abs(certainty), np.where(certainty > 0, strengths[0], strengths[1]))

    def contribution(self, degree: Signals, weight: Floats) -> Floats:
        return degree * weight

    def belief(self, evidence: Floats, total: Total, priors: Floats) -> Floats:
        return (1 + np.clip(total(evidence), -1, 1)) / 2


class Lukasiewicz(Neural):
    """NEST's logical mode: the evidence for and the evidence against are each capped at 1."""

    def contribution(self, degree: Signals, weight: Floats) -> Floats:
        return np.asarray(np.sign(weight) * np.maximum(0, degree + np.abs(weight) - 1))

    def belief(self, evidence: Floats, total: Total, priors: Floats) -> Floats:
        pro, contra = (np.minimum(total(np.maximum(side, 0)), 1) for side in (evidence, -evidence))
        return np.asarray((1 + pro - contra) / 2)

    def within(self, context: Signals, degree: Signals) -> Signals:
        return np.asarray(np.maximum(context + degree - 1, 0))


class Mycin(Neural):
    """Certainty factors. All three of MYCIN's combination formulas are one sum of ±log(1 - |cf|)."""

    THRESHOLD = 0.2

    def contribution(self, degree: Signals, weight: Floats) -> Floats:
        factor = np.where(degree > self.THRESHOLD + 1e-12, degree * weight, 0)
        return np.asarray(-np.sign(factor) * np.log1p(-np.abs(factor)))

    def belief(self, evidence: Floats, total: Total, priors: Floats) -> Floats:
        net = total(evidence)
        return uncertain((1 - np.sign(net) * np.expm1(-np.abs(net))) / 2)


CALCULI: dict[str, Calculus] = {
    "prospector": Prospector(),
    "mycin": Mycin(),
    "logical": Lukasiewicz(),
    "neural": Neural(),
}


def uncertain(beliefs: Floats) -> Floats:
    """Keeps rounding from turning finite evidence into a certainty."""
    return np.minimum(np.maximum(beliefs, EDGE), 1 - EDGE)


def certainty_of(beliefs: Floats, priors: Floats | float) -> Floats:
    """How far a belief has come from its prior toward true (1) or false (-1)."""
    rise = beliefs - priors
    return rise / np.where(rise > 0, 1 - priors, priors)


def margin_of(beliefs: Floats, competing: bool) -> Floats:
    """By how much each value, along the last axis but one, wins or loses its decision."""
    if beliefs.shape[-2] == 1:
        return 2 * beliefs - 1
    lead = beliefs - best_other(beliefs)
    # Taken value by value, a value is still not chosen while another is believed as much.
    return lead if competing else np.where(lead > TIE, 2 * beliefs - 1, np.minimum(2 * beliefs - 1, 0))
