"""Fits what a flat base makes of missing answers, to rows in which cells are hidden.

Each weight has a *neutral* part, which an undetermined premise counts as. Together those must lead to the
classes' shares. Each rule has a *doubt*, by which all evidence weakens while its premise is undetermined.
Both start from what theory gives for independent premises, and descend on one objective: the log loss, a
pull toward that start, and a penalty for each way of hiding cells that leaves the base too sure.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.learning.core.flat import FlatBase
from kbshell.learning.core.hiding import Allowance, HidingTrial, PartialCases, decided

SCATTERED_ROWS = 1500  # at least
COLUMN_ROWS, LEAST_COLUMN_ROWS = 5000, 60  # shared among the columns by how much they matter; for each
REAL_GAPS = 4.0  # how much more the table's own missing cells count than hidden ones
MARGIN = 0.9  # standard errors of the commonest class's share, by which belief should stay below accuracy
PENALTY = 30.0  # on half the square of what that margin is missed by
PULL = 0.0002  # on half the square of a change in a log doubt, or in the log-odds of a neutral share
SHARED = 0.9  # how much of a change in all doubts alike is free of the pull, since rules overlap
SPARE = 0.15  # how much of its first gain over the classes' shares one scenario may give up for the others
LOSS_PENALTY = 200.0  # on half the square of any further loss, as a share of the classes' entropy
STEPS = 12
SURE_ENOUGH, LUCK = 0.02, 0.2  # the excess that may remain, and a further one over the root of the rows


class _Scenario(NamedTuple):
    """One way of hiding cells."""

    cases: PartialCases
    weight: float  # of its log loss
    optimism: float = 0


class DoubtFitter:
    def __init__(self, trial: HidingTrial, kept: Bools, monotone: Collection[str] = ()) -> None:
        """The `kept` rules do not change."""
        base, readers = trial.base, trial.premises.readers
        chances = (np.nansum(trial.known, axis=1) + 0.5) / ((~np.isnan(trial.known)).sum(axis=1) + 1)
        self.trial, self.neutrals = trial, _NeutralParts(base, kept, chances, trial.shares)
        self.variances = np.ptp(base.weights, axis=1) ** 2 * chances * (1 - chances)
        # Were a rule's doubt to come and go with a monotone input, it could turn that input's effect round.
        tied = readers[:, [name in monotone for name in trial.premises.inputs]].any(axis=1)
        tied &= readers.sum(axis=1) > 1
        # A normal error of variance V weakens log-odds as a doubt of about πV/8 does. One far beyond what the
        # rule's own weight accounts for would be hard to defend.
        most = 2 + np.ptp(base.weights, axis=1) ** 2 / 4
        doubts = np.minimum(np.pi / 8 * self.variances + 0.01, most)
        self.first_doubts = np.where(kept, [rule.notes.doubt for rule in base.rules], doubts * ~tied)
        self.adjustable, self.most_growth = ~kept & ~tied, np.log(most / doubts)
        self.allowance = Allowance(self.neutrals.balanced(), self.first_doubts)
        self.excess = 0.0  # of belief over accuracy, at worst, once it is fitted

    def fit(self, optimism: Mapping[int, float]) -> None:
        """By Rprop. It ends at the best point that it met, since accuracy moves in jumps.

        Only the inputs in `optimism` are hidden. It says how much more too sure new rows are without each.
        """
        objective, neutrals = _Objective(self.trial, self._scenarios(optimism), self.allowance), self.neutrals
        allowance, growth, least = self.allowance, np.zeros(len(self.first_doubts)), np.inf
        doubt_steps, neutral_steps = _Rprop(growth.shape), _Rprop(neutrals.logits.shape)
        for _ in range(STEPS):
            cost, excess, slopes = objective.at(allowance)
            apart = growth - SHARED * growth.sum() / max(self.adjustable.sum(), 1)
            cost += PULL * (growth @ apart + (neutrals.moved**2).sum()) / 2
            if cost < least:
                least, self.allowance, self.excess = cost, allowance, excess
            growth += doubt_steps.against((slopes.doubts + PULL * apart) * self.adjustable)
            growth = np.minimum(growth, self.most_growth)
            neutrals.logits += neutral_steps.against(neutrals.slopes(slopes.neutral))
            allowance = Allowance(neutrals.balanced(), self.first_doubts * np.exp(growth))

    def _scenarios(self, optimism: Mapping[int, float]) -> list[_Scenario]:
        """The first hides nothing."""
        trial, readers = self.trial, self.trial.premises.readers
        hideable = np.isin(np.arange(readers.shape[1]), [*optimism])
        importance = np.sqrt(self.variances @ readers + 1e-9) * hideable
        shares = importance / (importance.sum() or 1)
        return [
            _Scenario(trial.whole(), REAL_GAPS),
            _Scenario(trial.scattered(hideable, SCATTERED_ROWS), 1),
            *(
                _Scenario(
                    trial.without(at, LEAST_COLUMN_ROWS + int(COLUMN_ROWS * shares[at])), shares[at], own
                )
                for at, own in optimism.items()
            ),
        ]

    def is_too_sure(self) -> bool:
        return bool(self.excess > SURE_ENOUGH + LUCK / np.sqrt(len(self.trial.row_weights)))

    def is_strained(self) -> bool:
        """Whether some rule had to make an undetermined premise say more than a true or a false one."""
        weights = self.neutrals.weights
        return bool((np.abs(self.allowance.neutral / np.where(weights, weights, np.inf) - 0.5) > 0.51).any())


class _Objective:
    """The log loss in some scenarios, with a penalty on each that is too sure, or has become much worse."""

    def __init__(self, trial: HidingTrial, scenarios: list[_Scenario], allowance: Allowance) -> None:
        parts = [each.cases for each in scenarios]
        self.loss_weights = np.array([each.weight for each in scenarios])
        self.trial, self.cases, self.sizes = (
            trial,
            PartialCases.joined(parts),
            [len(each.rows) for each in parts],
        )
        self.starts, rows = np.cumsum([0, *self.sizes[:-1]]), self.cases.rows
        self.truths, weights = np.take(trial.truths, rows, axis=1), trial.row_weights[rows]
        self.weights = weights / self._by_row(np.add.reduceat(weights, self.starts) + 1e-30)
        self.entropy, first = trial.entropy + 1e-9, self._losses(trial.outcome(self.cases, allowance).beliefs)
        self.limits = first + SPARE * np.abs(self._losses(trial.shares[:, None]) - first)
        # A scenario has only some rows. How lucky those are shows when nothing is hidden in them.
        beliefs = trial.outcome(parts[0], allowance).beliefs
        whole = self._means((decided(beliefs) * (beliefs - trial.truths)).sum(axis=0)[rows])
        self.luck = whole - whole[0] - [each.optimism for each in scenarios]
        usual = max(trial.shares.max(), 0.5)
        self.allowed = np.full(len(parts), -MARGIN * np.sqrt(usual * (1 - usual) / self.sizes[0]))
        self.allowed[0] = 1  # rows with real gaps must not make up for the complete ones

    def _losses(self, beliefs: np.ndarray) -> Floats:
        return self._means(-(self.truths * np.log(beliefs)).sum(axis=0))

    def at(self, allowance: Allowance) -> tuple[float, float, Allowance]:
        """Its value, the worst excess with cells hidden, and its slopes by neutral part and log doubt."""
        beliefs, evidence, trust = self.trial.outcome(self.cases, allowance)
        errors, best = beliefs - self.truths, decided(beliefs)
        excesses = self._means((best * errors).sum(axis=0)) - self.luck
        over = np.maximum(excesses - self.allowed, 0)
        losses = self._losses(beliefs)
        worse = np.maximum(losses - self.limits, 0) / self.entropy
        errors *= self._by_row(self.loss_weights + LOSS_PENALTY * worse) * self.weights
        errors += (best - beliefs) * (self._by_row(PENALTY * over) * self.weights * beliefs.max(axis=0))
        by_row = np.vstack([errors * trust, (errors * evidence).sum(axis=0) * trust**2 / -2])
        slopes = self.cases.open_rules @ by_row.T
        cost = (
            self.loss_weights @ losses
            + (PENALTY * over @ over + LOSS_PENALTY * self.entropy * worse @ worse) / 2
        )
        return cost, float(excesses[1:].max()), Allowance(slopes[:, :-1], slopes[:, -1] * allowance.doubts)

    def _means(self, by_row: np.ndarray) -> Floats:
        return np.asarray(np.add.reduceat(by_row * self.weights, self.starts), float)

    def _by_row(self, by_scenario: np.ndarray) -> np.ndarray:
        return np.repeat(by_scenario.astype(np.float32), self.sizes)


class _NeutralParts:
    """The neutral share of each weight, as log-odds, kept such that a blank case gets the classes' shares."""

    def __init__(self, base: FlatBase, kept: Bools, chances: Floats, shares: Floats) -> None:
        self.settled = -base.failing * kept[:, None]
        self.needed = np.log(shares) - base.start - self.settled.sum(axis=0)
        # Rules that start from the shares already, as those of naive Bayes do, need no neutral part.
        self.weights = base.weights * ~kept[:, None] * (np.ptp(self.needed) > 0.01)
        self.tilts = np.clip(self.weights, -3, 3)
        self.logits = np.log(chances / (1 - chances))[:, None] + 0 * self.weights
        self.balanced()
        self.first = self.logits.copy()

    @property
    def moved(self) -> Floats:
        return np.asarray(self.logits - self.first)

    def balanced(self) -> Floats:
        """The neutral parts, after the shares of each class have been tilted to add up to what is needed."""
        for _ in range(12):
            parts, rates = self._parts()
            leeway = (rates * self.tilts).sum(axis=0) + 1e-9
            short = _relative(self.needed - parts.sum(axis=0), 1 / leeway)
            if np.abs(short * self.tilts.any(axis=0)).max() < 1e-3:
                break
            self.logits = np.clip(self.logits + np.clip(short / leeway, -0.5, 0.5) * self.tilts, -9, 9)
        parts, carriers = self._parts()[0], np.abs(self.tilts)
        short = _relative(self.needed - parts.sum(axis=0), 1 / (carriers.sum(axis=0) + 1e-9))
        return np.asarray(self.settled + parts + short * carriers / (carriers.sum(axis=0) + 1e-9))

    def slopes(self, by_part: Floats) -> Floats:
        """By log-odds, with the pull. What one part gains, balancing takes from the others."""
        rates = self._parts()[1]
        slopes = by_part * rates + PULL * self.moved
        leeway = (rates * self.tilts).sum(axis=0) + 1e-9
        return np.asarray(slopes - rates * _relative((slopes * self.tilts).sum(axis=0), 1 / leeway) / leeway)

    def _parts(self) -> tuple[Floats, Floats]:
        """With how fast each grows with its log-odds."""
        shares = 1 / (1 + np.exp(-self.logits))
        return self.weights * shares, self.weights * shares * (1 - shares)


def _relative(log_odds: Floats, stiffness: Floats) -> Floats:
    """Only differences between classes matter, so the classes that can move least set the level."""
    return np.asarray(log_odds - log_odds @ stiffness / stiffness.sum())


class _Rprop:
    """The step for each parameter shrinks whenever its slope changes sign."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.sizes, self.signs = np.full(shape, 0.3), np.zeros(shape)

    def against(self, slopes: np.ndarray) -> Floats:
        signs = np.sign(slopes)
        self.sizes = np.minimum(self.sizes * np.where(signs * self.signs < 0, 0.5, 1.15), 0.8)
        self.signs = signs
        return np.asarray(-signs * self.sizes)
