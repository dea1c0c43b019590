"""The calculi: how much a rule contributes, and what contributions add up to. Each step has its slope.

The forward steps are plain functions of each element, so that SQL can be made from them as well.
"""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np

from kbshell.engine.arrays import EDGE

Array: TypeAlias = Any
Total = Callable[[Array], Array]  # sums the rules' rows into a row for each proposition


class Calculus(Protocol):
    """Evidence is 0 where a rule says nothing, and infinite where it leaves no doubt."""

    bayesian: bool  # whether priors count, and the values of a `one of` share one unit of belief
    additive: bool = True  # whether a belief depends on nothing but the total of its evidence

    def strengths(self, factors: Array, priors: Array) -> Array:
        """What `evidence` needs to know of each rule, from the rules' ls and ln."""

    def evidence(self, certainty: Array, strengths: Array) -> Array:
        """What each rule contributes, given the certainty of its premise."""

    def evidence_slopes(self, certainty: Array, strengths: Array) -> tuple[Array, Array]:
        """By the log of ls where the certainty is positive and else of ln, and by the certainty."""

    def belief(self, evidence: Array, total: Total, priors: Array) -> Array:
        """The belief in each independent proposition, from finite evidence."""

    def belief_slopes(self, evidence: Array, total: Total, beliefs: Array) -> tuple[Array, Array]:
        """For each proposition, by the evidence of a rule that speaks for it, and of one against it."""

    def within(self, context: Array, degree: Array) -> Array:
        """How well a premise holds in a context, where both hold in part."""
        return context * degree

    def within_slopes(self, context: Array, degree: Array) -> tuple[Array, Array]:
        return degree, context


class Prospector(Calculus):
    """PROSPECTOR's interpolation between the prior and an end point. Evidence is the log of a factor."""

    bayesian = True

    def strengths(self, factors: Array, priors: Array) -> Array:
        # e/p and (1 - e)/(1 - p) for each end point e, in forms that stay exact for factors 0 and infinity.
        return np.stack([1 / ((1 - priors) / factors + priors), 1 / (1 - priors + priors * factors)])

    def _moved(self, certainty: Array, strengths: Array) -> tuple[Array, Array]:
        """What a rule multiplies the belief by, and the disbelief."""
        holds, fails = np.maximum(certainty, 0.0), np.maximum(-certainty, 0.0)
        rest = 1 - holds - fails
        true, false = (rest + holds * side[0] + fails * side[1] for side in strengths)
        return true, false

    def evidence(self, certainty: Array, strengths: Array) -> Array:
        true, false = self._moved(certainty, strengths)
        return np.log(true / false)

    def evidence_slopes(self, certainty: Array, strengths: Array) -> tuple[Array, Array]:
        true, false = strengths
        both, apart, failing = true * false, true - false, certainty < 0
        # Certain evidence makes the product 0, and has no slope.
        product = np.maximum(np.multiply(*self._moved(certainty, strengths)), 1e-300)
        by_factor = certainty * np.where(failing, -both[1], both[0])
        return by_factor / product, np.where(failing, -apart[1], apart[0]) / product

    def belief(self, evidence: Array, total: Total, priors: Array) -> Array:
        return uncertain(priors / (priors + (1 - priors) * np.exp(-total(evidence))))

    def belief_slopes(self, evidence: Array, total: Total, beliefs: Array) -> tuple[Array, Array]:
        slope = beliefs * (1 - beliefs)
        return slope, slope


class Neural(Calculus):
    """NEST's neural mode: weights on a scale of -1 to 1, in a clipped sum."""

    bayesian = False

    def strengths(self, factors: Array, priors: Array) -> Array:
        return 1 - 2 / (1 + factors)  # 2w - 1

    def evidence(self, certainty: Array, strengths: Array) -> Array:
        return self.contribution(np.abs(certainty), np.where(certainty > 0, strengths[0], strengths[1]))

    def evidence_slopes(self, certainty: Array, strengths: Array) -> tuple[Array, Array]:
        weight = np.where(certainty < 0, strengths[1], strengths[0])
        by_degree, by_weight = self.contribution_slopes(np.abs(certainty), weight)
        return by_weight * (1 - weight**2) / 2, np.where(certainty < 0, -by_degree, by_degree)

    def contribution(self, degree: Array, weight: Array) -> Array:
        return degree * weight

    def contribution_slopes(self, degree: Array, weight: Array) -> tuple[Array, Array]:
        return weight, degree

    def belief(self, evidence: Array, total: Total, priors: Array) -> Array:
        return (1 + np.clip(total(evidence), -1, 1)) / 2

    def belief_slopes(self, evidence: Array, total: Total, beliefs: Array) -> tuple[Array, Array]:
        slope = (np.abs(2 * beliefs - 1) < 1) / 2
        return slope, slope


class Lukasiewicz(Neural):
    """NEST's logical mode: the evidence for and the evidence against are each capped at 1."""

    additive = False

    def contribution(self, degree: Array, weight: Array) -> Array:
        return np.sign(weight) * np.maximum(0, degree + np.abs(weight) - 1)

    def contribution_slopes(self, degree: Array, weight: Array) -> tuple[Array, Array]:
        counts = (degree + np.abs(weight) >= 1) & (degree > 0)
        return np.sign(weight) * counts, counts

    def belief(self, evidence: Array, total: Total, priors: Array) -> Array:
        pro, contra = (np.minimum(total(np.maximum(side, 0)), 1) for side in (evidence, -evidence))
        return (1 + pro - contra) / 2

    def belief_slopes(self, evidence: Array, total: Total, beliefs: Array) -> tuple[Array, Array]:
        pro, contra = ((total(np.maximum(side, 0)) < 1) / 2 for side in (evidence, -evidence))
        return pro, contra

    def within(self, context: Array, degree: Array) -> Array:
        return np.maximum(context + degree - 1, 0)

    def within_slopes(self, context: Array, degree: Array) -> tuple[Array, Array]:
        return context + degree > 1, context + degree > 1


class Mycin(Neural):
    """Certainty factors. All three of MYCIN's combination formulas are one sum of ±log(1 - |cf|)."""

    THRESHOLD = 0.2 + 1e-12

    def contribution(self, degree: Array, weight: Array) -> Array:
        factor = np.where(degree > self.THRESHOLD, degree * weight, 0)
        return -np.sign(factor) * np.log1p(-np.abs(factor))

    def contribution_slopes(self, degree: Array, weight: Array) -> tuple[Array, Array]:
        slope = (degree > self.THRESHOLD) / np.maximum(1 - np.abs(degree * weight), EDGE)
        return slope * weight, slope * degree

    def belief(self, evidence: Array, total: Total, priors: Array) -> Array:
        net = total(evidence)
        return uncertain((1 - np.sign(net) * np.expm1(-np.abs(net))) / 2)

    def belief_slopes(self, evidence: Array, total: Total, beliefs: Array) -> tuple[Array, Array]:
        slope = np.minimum(beliefs, 1 - beliefs)
        return slope, slope


class Nest(Neural):
    """NEST's standard mode: odds multiply, and each contribution and each result is capped.

    A weight of 0 or 1, which is what a logical rule has, still leaves no doubt.
    """

    CAP = 0.999

    def _capped(self, degree: Array, weight: Array) -> Array:
        return np.where(np.abs(weight) < 1, np.clip(degree * weight, -self.CAP, self.CAP), degree * weight)

    def contribution(self, degree: Array, weight: Array) -> Array:
        capped = self._capped(degree, weight)
        return np.log1p(capped) - np.log1p(-capped)

    def contribution_slopes(self, degree: Array, weight: Array) -> tuple[Array, Array]:
        capped = self._capped(degree, weight)
        slope = 2 * (capped == degree * weight) / np.maximum(1 - capped**2, EDGE)
        return slope * weight, slope * degree

    def belief(self, evidence: Array, total: Total, priors: Array) -> Array:
        return np.clip(1 / (1 + np.exp(-total(evidence))), (1 - self.CAP) / 2, (1 + self.CAP) / 2)

    def belief_slopes(self, evidence: Array, total: Total, beliefs: Array) -> tuple[Array, Array]:
        slope = beliefs * (1 - beliefs) * (np.abs(2 * beliefs - 1) < self.CAP - EDGE)
        return slope, slope


CALCULI: dict[str, Calculus] = {
    "prospector": Prospector(),
    "mycin": Mycin(),
    "logical": Lukasiewicz(),
    "neural": Neural(),
    "nest": Nest(),
}


def uncertain(beliefs: Array) -> Array:
    """Keeps rounding from turning finite evidence into a certainty."""
    return np.minimum(np.maximum(beliefs, EDGE), 1 - EDGE)


def graded_evidence(certainty: Array, log_ls: Array, log_ln: Array) -> Array:
    """A graded rule's log-odds lie on a straight line between its two factors."""
    return log_ln + (log_ls - log_ln) * (1 + certainty) / 2


def certainty_of(beliefs: Array, priors: Array) -> Array:
    """How far a belief has come from its prior toward true (1) or false (-1)."""
    rise = beliefs - priors
    return rise / np.where(rise > 0, 1 - priors, priors)
