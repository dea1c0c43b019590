"""Chooses which changes to make to a base that is a sum. Its old rules are in the loss, as an offset."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.learning.core import knobs
from kbshell.learning.core.coding import Degrees
from kbshell.learning.core.fitter import Design, Fit, gradient, hessians, refit, refit_with_signs
from kbshell.learning.core.losses import Loss
from kbshell.learning.core.selection import Admission, select

# In nats, once it has been said that something changes among the rules on the same names:
DROP = 1.0  # to remove one
REWEIGH = 3.0  # to give one another weight
TURN = 3.0  # more, if it then points the other way


class Increments(NamedTuple):
    """By premise and output: what is added to the old weights, followed by the weights of new premises."""

    active: Bools
    fit: Fit


@dataclass(frozen=True)
class Candidates:
    """The premises of `always`, of the old rules, and then of possible new ones."""

    loss: Loss
    features: Degrees
    ridges: Floats
    signs: Ints
    allowed: Bools  # by premise and output
    penalties: Floats
    per_class: float
    kept: int  # so many change for nothing

    @property
    def _admission(self) -> Admission:
        return Admission.plain(self.penalties, self.signs, self.per_class, len(self.features))

    def design(self, active: Bools) -> Design:
        return Design(self.features, active, self.ridges)

    def fitted(self, active: Bools, start: Floats) -> Increments:
        return Increments(*refit_with_signs(self.loss, self.design(active), start, self.signs, 0.05))

    def cost(self, changes: Increments) -> float:
        return changes.fit.loss + self._admission.total(changes.active)

    def selected(self, changes: Increments) -> Increments:
        """Those that pay, sought from these."""
        for _ in range(4):
            design, fit = self.design(changes.active), changes.fit
            blocks = np.array(hessians(design, self.loss.curvatures(fit.expected, knobs.LOOKAHEAD)))
            slopes, moves = gradient(self.loss, design, fit), len(self.features)
            chosen = select(blocks, slopes, fit.weights, design.active, self._admission, self.kept, moves)[0]
            if ((chosen := chosen & self.allowed) == changes.active).all():
                break
            changes = self.fitted(chosen, fit.weights)
        return changes


def families(subjects: Sequence[Hashable]) -> Iterator[Ints]:
    """The lines of the premises that have the same subject. Those with None belong to no family."""
    lines = defaultdict(list)
    for line, subject in enumerate(subjects):
        if subject is not None:
            lines[subject].append(line)
    return map(np.array, lines.values())


def settled(
    candidates: Candidates, changes: Increments, old: Floats, subjects: Sequence[Hashable]
) -> tuple[Bools, Floats, Bools]:
    """The weights that stay active, estimates of them, and the old rules that go.

    One change at a time, it may be cheapest to offset an effect that has died by turning its neighbours
    round. So the rules on the same names are judged again together, and each may now also be removed.
    `old` has the weights that may change, and zeros for all others.
    """
    active, weights, scores = changes.active.copy(), changes.fit.weights.copy(), changes.fit.scores
    dropped = np.zeros(len(active), bool)
    slopes = candidates.features @ candidates.loss.residuals(changes.fit.expected).T
    for lines in families(subjects):
        lines = lines[old[lines].any(axis=1) | active[lines].any(axis=1)]
        if not (is_old := old[lines].any(axis=1)).any():
            continue
        opening = float(candidates.penalties[lines[is_old]].min()) - REWEIGH
        # The loss is convex, so removing rules gains no more than its slope promises.
        promise = np.maximum(-(slopes[lines] * old[lines]).sum(axis=1) - DROP, 0).sum()
        if not active[lines].any() and promise < opening:
            continue
        lines = np.r_[0, lines]
        rest = scores - _scores(candidates.features[lines], weights[lines])
        design = Design(candidates.features[lines], active[lines], candidates.ridges[lines])
        family = _Family(
            candidates.loss.shifted(rest), design, old[lines], candidates.penalties[lines], opening
        )
        best = family.best(weights[lines])
        active[lines], weights[lines], dropped[lines] = best.active, best.fit.weights, best.dropped
        scores = rest + _scores(design.features, best.fit.weights - best.dropped[:, None] * old[lines])
    return active, weights, dropped


def _scores(features: Degrees, weights: Floats) -> Degrees:
    return np.asarray(weights.T.astype(np.float32) @ features)


class _Fate(NamedTuple):
    """What becomes of each rule of a family. One that is neither active nor dropped stays as it was."""

    active: Bools
    dropped: Bools
    fit: Fit
    cost: float


@dataclass(frozen=True)
class _Family:
    """`always`, and the old and new rules on the same names. All others are in the loss, as an offset."""

    loss: Loss
    design: Design
    old: Floats
    penalties: Floats  # of the new rules
    opening: float  # for any change to the old ones

    def best(self, start: Floats) -> _Fate:
        """Of the changes so far, removing every rule, and settling the rules one by one from free weights."""
        chosen, is_old = self.design.active, np.asarray(self.old.any(axis=1))
        none = np.zeros_like(is_old)
        only_always = chosen & (np.arange(len(chosen)) == 0)[:, None]
        fates = [self._fate(chosen, none, start), self._fate(only_always, is_old, start)]
        fate = self._fate(chosen | (self.old != 0), none, start)
        while fate.active[1:].any():
            fates.append(fate)
            fate = self._settling_one(fate)
        return min([*fates, fate], key=lambda each: each.cost)

    def _fate(self, active: Bools, dropped: Bools, start: Floats) -> _Fate:
        loss = self.loss.shifted(-_scores(self.design.features, dropped[:, None] * self.old))
        fit = refit(loss, self.design._replace(active=active), start)
        changed = active.any(axis=1)
        is_opened = dropped.any() or self.old[changed].any()
        prices = self._prices(fit.weights)[changed].sum() + DROP * dropped.sum() + self.opening * is_opened
        return _Fate(active, dropped, fit, fit.loss + float(prices))

    def _prices(self, changes: Floats) -> Floats:
        is_turned = (self.old * (self.old + changes)).sum(axis=1) < 0
        return np.where(self.old.any(axis=1), REWEIGH + TURN * is_turned, self.penalties)

    def _settling_one(self, fate: _Fate) -> _Fate:
        """With the rule removed, or left as it was, for which that saves most by Wald's estimate."""
        design, changes = self.design._replace(active=fate.active), fate.fit.weights
        precisions = np.zeros(changes.shape)
        for output, block in enumerate(hessians(design, self.loss.curvatures(fate.fit.expected, 0.02), True)):
            precisions[fate.active[:, output], output] = 1 / np.linalg.inv(block.astype(float)).diagonal()
        staying, going = ((precisions * each**2).sum(axis=1) / 2 for each in (changes, self.old + changes))
        savings = self._prices(changes) - np.minimum(staying, going + DROP)
        line = 1 + int(np.where(fate.active.any(axis=1), savings, -np.inf)[1:].argmax())
        active, dropped = fate.active.copy(), fate.dropped.copy()
        active[line], dropped[line] = False, going[line] + DROP < staying[line]
        return self._fate(active, dropped, changes)
