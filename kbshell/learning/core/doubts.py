"""Fits what a flat base makes of missing answers, to rows in which cells are hidden.

Each weight has a *neutral* part, which an undetermined premise counts as. Together those must lead to the
classes' shares. Each rule has a *doubt*, by which all evidence weakens while its premise is undetermined.
Arrays over rows have a line for each class, or for each rule.
"""

from collections.abc import Collection
from itertools import compress
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.learning.core.coding import Degrees
from kbshell.learning.core.flat import FlatBase, Premises

HIDDEN = 0.3  # the share of the cells that is hidden
REAL_GAPS = 4.0  # how much more the table's own missing cells count than hidden ones
CAUTION = 0.7  # over the root of the rows: how far belief must stay below accuracy in rows already seen
TELLING = 0.04  # the share of the classes' entropy that a column's gaps explain if they are a signal
LEAST_GAIN = 0.25  # the share of a base's gain over the classes' shares that a blank column must leave
PULL = 6.0  # on a neutral share's log-odds, toward those of how often its premise holds
STEPS = 10
ATTEMPTS, SUSPECTS, TOO_SURE = (
    3,
    8,
    0.015,
)  # the weightiest inputs are checked, and the fit repeated if need be
MOST_DOUBT = 1000


class Scenario(NamedTuple):
    """Some rows, with some cells missing."""

    held: Degrees  # the sum of the weights, as far as their premises are known to hold
    open_rules: Degrees  # 1 where a premise is undetermined
    labels: Ints
    row_weights: Degrees
    blur: Degrees  # the share of each label that is spread over all classes


class DoubtFitter:
    def __init__(
        self,
        premises: Premises,
        base: FlatBase,
        kept: Bools,
        wanted: Floats,
        labels: Ints,
        row_weights: Floats,
    ) -> None:
        """`wanted` are the log-odds that a case with no answers must get. The `kept` rules do not change."""
        self.premises, self.labels, self.kept = premises, labels, kept
        self.row_weights = (row_weights / row_weights.sum()).astype(np.float32)
        self.weights, self.start = base.weights, base.start
        self.known, self.blank = premises.hiding(), premises.hiding(np.ones((len(premises.inputs), 1)))[:, :1]
        chances = (np.nansum(self.known, axis=1) + 0.5) / ((~np.isnan(self.known)).sum(axis=1) + 1)
        self.settled, self.movable = -base.failing * kept[:, None], self.weights * ~kept[:, None]
        self.missing_sum = wanted - base.start - self.settled.sum(axis=0)
        # The neutral share of each weight, as log-odds.
        self.parts = np.log(chances / (1 - chances))[:, None] + 0 * self.weights
        # A rule on `is unknown` is never undetermined in a table, so it is free to balance its classes.
        self.free = np.abs(self.movable) * ~np.isnan(self.blank)
        self.tilts = np.clip(self.movable, -3, 3) * np.isnan(self.blank) * ~self.free.any(axis=0)
        # Rules that start from the shares already, as those of naive Bayes do, need no neutral part.
        self.centred = bool(np.ptp(self.missing_sum) < 0.01)
        self.neutral = self.settled if self.centred else self._balanced()
        self.first_parts = self.parts
        self.variances = variances = (self.weights**2).max(axis=1) * chances * (1 - chances)
        self.doubts = np.where(kept, [rule.notes.doubt for rule in base.rules], variances / 3 + 0.02)
        self.readers = premises.reads[premises.members].any(axis=1)  # by rule and input
        self.held_still = kept.copy()  # rules whose doubt stays
        self.excess = 0.0  # of belief over accuracy, at worst, once it is fitted

    def fitted(self, monotone: Collection[str] = ()) -> tuple[Floats, Floats]:
        """The neutral parts and doubts of least log loss, with more doubt where it is still too sure."""
        premises, readers, random = self.premises, self.readers, np.random.default_rng(0)
        count, rows, hideable = len(premises.inputs), len(self.labels), ~self._telling_gaps()
        importance = np.sqrt(self.doubts) @ readers * hideable + 1e-12
        # Were a rule's doubt to come and go with a monotone input, it could turn that input's effect round.
        tied = readers[:, [name in monotone for name in premises.inputs]].any(axis=1) & (
            readers.sum(axis=1) > 1
        )
        self.doubts[tied & ~self.kept] = 0
        self.held_still |= tied
        adjustable = ~self.held_still & (readers & hideable).any(axis=1)
        draws = [random.random((count, rows)) < HIDDEN for _ in range(1 + 600 // rows)]
        draws.append(np.arange(count)[:, None] == random.choice(count, rows, p=importance / importance.sum()))
        *hidden, one_column = (self._scenario(premises.hiding(each & hideable[:, None])) for each in draws)
        whole, many = self._scenario(self.known), _joined(hidden)
        real = whole._replace(row_weights=REAL_GAPS * len(hidden) * self.row_weights)
        usual = _joined([_part(real, np.flatnonzero(whole.open_rules.any(axis=0))), one_column, many])
        self._descend(usual, STEPS)
        allowed = np.clip(0.7 * self._overconfidence(whole), -0.015, 0) - CAUTION / np.sqrt(rows)
        columns = np.argsort(-importance, kind="stable")[: hideable.sum()]
        attempts = []
        for attempt in range(ATTEMPTS):
            self._temper(adjustable, many, allowed)
            for column in columns:
                self._temper(readers[:, column] & adjustable, self._without(whole, column), allowed / 2)
            self._temper(adjustable, many, allowed / 2)
            suspects = [many, *(self._without(whole, column) for column in columns[:SUSPECTS])]
            gaps = np.array([*map(self._overconfidence, suspects)])
            attempts.append((gaps, self.neutral, self.doubts.copy()))
            if gaps.max() <= TOO_SURE or attempt == ATTEMPTS - 1 or self.centred:
                break
            failing = compress(suspects, gaps > max(TOO_SURE, gaps.max() / 2))
            # Doubt only pulls toward the shares, which may be too sure themselves. Labels that are blurred
            # toward even odds let the neutral parts help.
            blurred = (each._replace(blur=each.blur + 0.12 * (attempt + 1)) for each in failing)
            self._descend(_joined([usual, *blurred]), 3 * STEPS)
        gaps, self.neutral, self.doubts = min(attempts, key=lambda each: each[0].max())
        # A rule on `is unknown` misreads a hidden cell whatever the doubts, so that does not count.
        misread = premises.reads[~np.isnan(premises.blank)][:, columns[:SUSPECTS]].any(axis=0) & (
            gaps[1:] > TOO_SURE
        )
        self.excess = float((gaps[1:][~misread] if misread.any() else gaps).max(initial=0))
        return self.neutral, self.doubts

    def is_strained(self) -> bool:
        """Whether some rule had to make an undetermined premise say more than a true or a false one."""
        shares = self.neutral / np.where(self.movable == 0, np.inf, self.movable)
        return bool(((np.abs(shares - 0.5) > 0.51) & (self.free == 0)).any())

    def overstated_gaps(self) -> Bools:
        """The rules on `is unknown` that would undo most of what the base knows, if a column were blank.

        A gap that tells much is left alone: to weaken its rule would lose more than it saves.
        """
        premises, whole = self.premises, self._scenario(self.known)
        on_gaps = (premises.reads & ~np.isnan(premises.blank)[:, None])[premises.members].any(axis=1)
        on_gaps &= ~self.kept[:, None] & ~self._telling_gaps()
        shares = np.bincount(self.labels, self.row_weights) + 1e-9
        allowed = (1 - LEAST_GAIN) * -(shares @ np.log(shares)) + LEAST_GAIN * self._log_loss(whole)
        columns = np.flatnonzero(on_gaps.any(axis=0)).tolist()
        harmful = [each for each in columns if self._log_loss(self._without(whole, each)) > allowed]
        return np.asarray(on_gaps[:, harmful].any(axis=1))

    def _log_loss(self, scenario: Scenario) -> float:
        beliefs = self._beliefs(self._evidence(scenario), scenario.open_rules)[0]
        return float(
            -scenario.row_weights @ np.log(beliefs[scenario.labels, np.arange(len(scenario.labels))])
        )

    def blank_evidence(self) -> tuple[Degrees, float]:
        """What the rules say of a case in which every answer is missing, and what that is divided by."""
        blank = self._scenario(self.blank)
        return self._evidence(blank)[:, 0], float(np.sqrt(1 + self.doubts @ blank.open_rules[:, 0]))

    def _without(self, whole: Scenario, column: int) -> Scenario:
        """With one input hidden in every row."""
        rules = np.flatnonzero(self.readers[:, column])
        degrees = self.premises.hiding((np.arange(len(self.premises.inputs)) == column)[:, None], rules)
        change = np.fmax(degrees, 0) - np.fmax(self.known[rules], 0)
        open_rules = whole.open_rules.copy()
        open_rules[rules] = np.isnan(degrees)
        return whole._replace(
            held=whole.held + self.weights[rules].T.astype(np.float32) @ change, open_rules=open_rules
        )

    def _telling_gaps(self) -> np.ndarray:
        """By input, whether a rule reads a signal from its absence, which hiding it would drown."""
        premises, classes = self.premises, len(self.start)
        telling = np.zeros(len(premises.inputs), bool)
        for condition in np.flatnonzero(~np.isnan(premises.blank)):
            cells = (premises.degrees[condition] > 0) * classes + self.labels
            joint = np.bincount(cells, self.row_weights, 2 * classes).reshape(2, classes) + 1e-9
            shares = joint.sum(axis=0)
            information = (joint * np.log(joint / shares / joint.sum(axis=1, keepdims=True))).sum()
            telling |= premises.reads[condition] & (information > -TELLING * shares @ np.log(shares))
        return telling

    def _balanced(self) -> Floats:
        """Tilt the neutral shares, class by class, until they add up to what the prior needs."""
        weights, tilts = self.movable, self.tilts
        gaps, stuck = self.missing_sum - (weights * _logistic(self.parts)).sum(axis=0), ~weights.any(axis=0)
        needed = self.missing_sum - np.median(gaps[stuck] if stuck.any() else gaps)  # only differences matter
        for _ in range(8):
            shares = _logistic(self.parts)
            rate = (weights * tilts * shares * (1 - shares)).sum(axis=0) + 1e-9
            if np.abs(short := (needed - (weights * shares).sum(axis=0)) * tilts.any(axis=0)).max() < 1e-3:
                break
            self.parts = np.clip(self.parts + np.clip(short / rate, -0.5, 0.5) * tilts, -9, 9)
        found, carriers = weights * _logistic(self.parts), np.abs(tilts) + self.free
        return np.asarray(
            self.settled + found + carriers / (carriers.sum(axis=0) + 1e-12) * (needed - found.sum(axis=0))
        )

    def _scenario(self, degrees: Degrees) -> Scenario:
        held = self.weights.T.astype(np.float32) @ np.fmax(degrees, 0)
        return Scenario(
            held, np.isnan(degrees).astype(np.float32), self.labels, self.row_weights, 0 * self.row_weights
        )

    def _evidence(self, scenario: Scenario) -> Degrees:
        neutral = self.neutral.T.astype(np.float32)
        return np.asarray(scenario.held + neutral @ scenario.open_rules - neutral.sum(axis=1, keepdims=True))

    def _beliefs(self, evidence: Degrees, open_rules: Degrees) -> tuple[Degrees, Degrees]:
        """With the factor that the doubts leave on the evidence."""
        trust = 1 / np.sqrt(1 + self.doubts.astype(np.float32) @ open_rules)
        scores = (self.start + self.neutral.sum(axis=0)).astype(np.float32)[:, None] + evidence * trust
        odds = np.exp(np.maximum(scores - scores.max(axis=0), -30))
        return odds / odds.sum(axis=0), np.asarray(trust, np.float32)

    def _descend(self, scenario: Scenario, steps: int) -> None:
        """By Rprop, whose step for each parameter shrinks whenever its gradient changes sign."""
        classes = len(self.start)
        truth = (scenario.labels == np.arange(classes)[:, None]) * (
            1 - scenario.blur
        ) + scenario.blur / classes
        doubt_steps, part_steps = _Rprop(self.doubts.shape), _Rprop(self.parts.shape)
        for _ in range(steps):
            evidence = self._evidence(scenario)
            beliefs, trust = self._beliefs(evidence, scenario.open_rules)
            errors = (beliefs - truth) * (scenario.row_weights * trust)
            slopes = -scenario.open_rules @ ((errors * evidence).sum(axis=0) * trust**2)
            self.doubts = np.minimum(
                self.doubts * np.exp(doubt_steps.against(slopes * ~self.held_still)), MOST_DOUBT
            )
            if not self.centred:
                # What one rule's neutral part gains, the others' must lose, so the mean slope is taken out.
                slopes, shares = scenario.open_rules @ errors.T, _logistic(self.parts)
                leeway = self.weights * self.tilts * shares * (1 - shares)
                slopes = slopes - (slopes * leeway).sum(axis=0) / (leeway.sum(axis=0) + 1e-9)
                slopes *= self.weights * shares * (1 - shares) * len(self.labels)
                self.parts = self.parts + part_steps.against(slopes + PULL * (self.parts - self.first_parts))
                self.neutral = self._balanced()

    def _overconfidence(self, scenario: Scenario, evidence: Degrees | None = None) -> float:
        """Mean belief in the decision, less accuracy."""
        beliefs = self._beliefs(
            self._evidence(scenario) if evidence is None else evidence, scenario.open_rules
        )[0]
        surest = beliefs.max(axis=0)
        right = beliefs[scenario.labels, np.arange(len(surest))] == surest
        return float(scenario.row_weights @ (surest - right) / scenario.row_weights.sum())

    def _temper(self, rules: Bools, scenario: Scenario, allowed: float) -> None:
        """Change these rules' doubts as little as makes the base no surer than `allowed`, or nearly.

        Less doubt can help too: too much makes the common class win where it is unlikely.
        """
        evidence, doubts = self._evidence(scenario), self.doubts[rules]
        best, least, floor = (
            doubts,
            np.inf,
            0.1 * self.variances[rules] / (self.variances[rules].sum() + 1e-12),
        )
        for steps in (0, 1, -1, 2, -2, 3, 4, 5, 6, 8, 10):
            changed = doubts * 1.6**steps + (1.6 ** max(steps, 0) - 1) * floor
            self.doubts[rules] = np.minimum(changed, MOST_DOUBT)
            if (gap := self._overconfidence(scenario, evidence)) <= allowed:
                return
            if (cost := gap + 0.002 * abs(steps)) < least:
                best, least = self.doubts[rules], cost
        self.doubts[rules] = best


class _Rprop:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self.sizes, self.signs = np.full(shape, 0.5), np.zeros(shape)

    def against(self, slopes: np.ndarray) -> Floats:
        signs = np.sign(slopes)
        self.sizes = np.minimum(self.sizes * np.where(signs * self.signs < 0, 0.5, 1.15), 0.8)
        self.signs = signs
        return np.asarray(-signs * self.sizes)


def _logistic(log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-log_odds)))


def _part(scenario: Scenario, rows: Ints) -> Scenario:
    return Scenario._make(each[..., rows] for each in scenario)


def _joined(scenarios: list[Scenario]) -> Scenario:
    return Scenario(*(np.concatenate(each, axis=-1) for each in zip(*scenarios)))
