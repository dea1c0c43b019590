"""Fits all the weights of a flat base together: Newton's method on a softmax model under a ridge."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats, Ints, Rows
from kbshell.learning.kexplus.covers import Words, add_derivatives, add_removal_losses, add_weights

MANY_CLASSES = 5
FAINT = 0.04  # with many classes, a belief below which the curvature is sampled
AHEAD = 0.2  # how far toward the labels it is taken


class Design(NamedTuple):
    """Rules as the fit sees them: the rows each covers, its class, and the ridge that pulls it to 0."""

    covers: Words
    classes: Ints
    ridges: Floats

    def part(self, rules: Rows) -> "Design":
        covers = self.covers[rules]
        covers.flags.writeable = False  # as all covers are, or the kernels would be compiled twice
        return Design(covers, self.classes[rules], self.ridges[rules])


class Fit(NamedTuple):
    """Weights in log-odds, with what follows from them. Arrays over rows have a line for each class."""

    weights: Floats
    beliefs: Floats
    misfit: float  # minus the log likelihood of all rows
    penalty: float  # of the ridge

    @property
    def loss(self) -> float:
        return self.misfit + self.penalty


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The labels to explain. `offset` holds the log-odds that other knowledge gives each class and row."""

    labels: Ints
    row_weights: Floats
    offset: Floats

    @cached_property
    def _own(self) -> Ints:
        """Where each row's own class is, in a flattened array of classes by rows."""
        return self.labels.astype(np.intp) * len(self.labels) + np.arange(len(self.labels))

    @cached_property
    def entropy(self) -> float:
        """The loss of knowing only how common each class is."""
        counts = np.bincount(self.labels, self.row_weights) + 1e-9
        return float(-counts @ np.log(counts / counts.sum()))

    def sample(self, rows: Ints) -> "Likelihood":
        """Some rows, drawn by class. The offset makes up for that, so the same weights fit them and all."""
        drawn, there = (
            np.bincount(each, minlength=len(self.offset)) + 1 for each in (self.labels[rows], self.labels)
        )
        offset = np.ascontiguousarray(self.offset[:, rows] + np.log(drawn / there)[:, None])
        return Likelihood(self.labels[rows], self.row_weights[rows] / self.row_weights[rows].mean(), offset)

    def at(self, design: Design, weights: Floats) -> Fit:
        scores = self.offset.copy()
        add_weights(design.covers, design.classes, weights, scores)
        scores -= scores.max(axis=0)
        own = scores.take(self._own)
        beliefs = np.exp(scores, out=scores)
        totals = beliefs.sum(axis=0)
        beliefs /= totals
        misfit = (self.row_weights * (np.log(totals) - own)).sum()
        return Fit(weights, beliefs, float(misfit), float(design.ridges @ weights**2 / 2))

    def residuals(self, fit: Fit) -> Floats:
        """Observed less expected, for each class and row."""
        residuals = fit.beliefs * -self.row_weights
        residuals.ravel()[self._own] += self.row_weights
        return residuals

    def curvatures(self, fit: Fit) -> Floats:
        beliefs = fit.beliefs if len(self.offset) < MANY_CLASSES else self._ahead(fit.beliefs)
        return self.row_weights * beliefs * (1 - beliefs)

    def _ahead(self, beliefs: Floats) -> Floats:
        """Beliefs part of the way to the labels.

        Where a class is unlikely, the curvature grows fast as a rule raises it. Taken where the step begins,
        it would promise far too much of rules for a class, and too little of those against.
        """
        ahead: Floats = beliefs * ((1 - AHEAD) / (beliefs.sum(axis=0) + 1e-12))
        ahead.ravel()[self._own] += AHEAD
        return ahead

    def _thinned(self, beliefs: Floats) -> Floats:
        """With most faint beliefs at 0, and the few that are drawn standing for the rest.

        The Hessian takes time by the square of the classes that are in question in a row.
        """
        thinned = np.maximum(beliefs, FAINT)
        thinned *= beliefs > self._lots
        thinned.ravel()[self._own] = beliefs.take(self._own)
        return thinned

    @cached_property
    def _lots(self) -> Floats:
        return FAINT * np.random.default_rng(0).random(self.offset.shape)

    def derivatives(self, design: Design, fit: Fit) -> tuple[Floats, Floats]:
        """The direction in which the loss falls, and its Hessian, which for many classes is an estimate."""
        size = len(design.covers)
        gradient, lower = -design.ridges * fit.weights, np.zeros((size, size))
        room = np.empty((64, size + 1), np.uint32), np.empty((64, size + 1))
        add_derivatives(
            design.covers,
            design.classes,
            self.residuals(fit),
            fit.beliefs if len(self.offset) < MANY_CLASSES else self._ahead(self._thinned(fit.beliefs)),
            self.row_weights,
            gradient,
            lower,
            *room,
        )
        hessian = lower + lower.T
        np.fill_diagonal(hessian, lower.diagonal() + design.ridges)
        return gradient, hessian

    def timidity(self, design: Design, weights: Floats) -> float:
        """By about what share these rows would have all the weights grow, doubted beyond about a quarter."""
        beliefs, scores = self.at(design, weights).beliefs, np.zeros_like(self.offset)
        add_weights(design.covers, design.classes, weights, scores)
        curvatures = self.row_weights * beliefs * (1 - beliefs) + 1e-12
        scores -= np.average(scores, axis=1, weights=curvatures)[:, None]  # the default weights would adjust
        scores -= (beliefs * scores).sum(axis=0)
        slope = (self.row_weights * scores.take(self._own)).sum()
        return float(slope / ((self.row_weights * beliefs * scores**2).sum() + 16))

    def stiffness(self, design: Design, fit: Fit, hessian: Floats) -> Floats:
        """How many times more it costs to lose each rule than the curvature says.

        A rule that makes its rows nearly certain leaves no curvature in them, however much it is needed.
        """
        strong = np.flatnonzero(np.abs(fit.weights) > 2)
        (covers, classes, ridges), weights = design.part(strong), fit.weights[strong]
        losses, stiffness = -ridges * weights**2 / 2, np.ones(len(design.covers))
        add_removal_losses(covers, classes, weights, self.labels, fit.beliefs, self.row_weights, losses)
        stiffness[strong] = np.clip(2 * losses / weights**2 / hessian[strong, strong], 1, 30)
        return stiffness

    def refit(self, design: Design, start: Floats, tolerance: float = 0.01) -> Fit:
        """The best weights, to within about `tolerance` nats."""
        fit = self.at(design, start)
        for _ in range(50):
            gradient, hessian = self.derivatives(design, fit)
            step = np.asarray(np.linalg.solve(hessian, gradient), float)
            before, fit = fit, self.descend(design, fit, step)
            if before.loss - fit.loss <= tolerance:
                break
        return fit

    def descend(self, design: Design, fit: Fit, step: Floats) -> Fit:
        """Take as much of a step as lowers the loss."""
        step = step / max(1, np.abs(step).max(initial=0) / 6)
        for _ in range(12):
            if (trial := self.at(design, fit.weights + step)).loss <= fit.loss:
                return trial
            step = step / 2
        return fit
