"""KEX's walk: an antecedent gets a rule only where the shorter rules fail to predict its rows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
from scipy.special import chdtri, softmax

from kbshell.data.table import Floats, Nominal
from kbshell.errors import counted
from kbshell.language import format_condition
from kbshell.learning.kex.antecedents import Antecedent, Catalogue
from kbshell.learning.parts.limits import NOT_NEGATIVE, SHARE, check_ranges
from kbshell.learning.parts.rulebase import weight_of
from kbshell.learning.training import Stage
from kbshell.model import Conclusion, Notes, Proposition, Rule
from kbshell.progress import Monitor
from kbshell.scoring.scores import log_losses


@dataclass(frozen=True)
class KexLimits:
    """How far the walk goes."""

    max_conditions: int | None = None  # categories in an antecedent; by default, what fits best up to 3
    min_support: float = 0.01  # the least share of the rows that an antecedent holds
    min_validity: float = 0.0  # the least share of those rows that their commonest class has
    significance: float = 0.05
    max_rules: int | None = None
    max_antecedents: int = 50_000

    def __post_init__(self) -> None:
        check_ranges(self, min_support=SHARE, min_validity=SHARE, significance=SHARE)
        check_ranges(self, max_conditions=NOT_NEGATIVE, max_rules=NOT_NEGATIVE, max_antecedents=NOT_NEGATIVE)


class Walk:
    """A flat base in the making: for each antecedent, the log-odds that its rule adds to each class."""

    def __init__(self, catalogue: Catalogue, target: Nominal, limits: KexLimits, monitor: Monitor) -> None:
        self.catalogue, self.target, self.limits, self.monitor = catalogue, target, limits, monitor
        self.rules: dict[Antecedent, Floats] = {}
        self.changed: dict[Antecedent, float] = {}  # with the χ² that decided it
        self.fixed: set[Antecedent] = set()
        self.implied: Mapping[int, Sequence[int]] = {}  # the wider categories that a category lies within
        self.log_priors = np.zeros(len(target.values))
        self._by_first: dict[int, dict[Antecedent, Floats]] = defaultdict(dict)
        self._critical = float(chdtri(max(len(target.values) - 1, 1), limits.significance))
        self._size = 0

    def put(self, antecedent: Antecedent, log_odds: Floats | None) -> None:
        """Add, overwrite or, with None, remove a rule."""
        for rules in (self.rules, self._by_first[antecedent[0]]) if antecedent else (self.rules,):
            rules.pop(antecedent, None)
            if log_odds is not None:
                rules[antecedent] = log_odds

    def run(self, longest: int) -> Self:
        """Visit the antecedents. Rules that were put beforehand make this a revision."""
        limits, old, rows = self.limits, list(self.rules), len(self.target)
        walk = self.catalogue.by_frequency(longest, max(limits.min_support * rows, 1), old)
        for antecedent, counts in islice(walk, limits.max_antecedents + 1):
            self.monitor.progress("Testing antecedents", rows - counts.sum(), rows)
            if antecedent and (self.monitor.should_stop() or self._size == limits.max_rules):
                return self
            if self._visit(antecedent, counts, always=not (antecedent or old)):
                self._retest(
                    each for each in old if self._scope(each).issuperset(antecedent) and each != antecedent
                )
        if (rest := next(walk, None)) is not None:
            self.monitor.note(
                f"KEX stopped after {counted(limits.max_antecedents, 'antecedent')}, and left out "
                f"those of {counted(round(rest[1].sum()), 'row')} or fewer."
            )
        return self

    def loss(self) -> float:
        """The log loss of the rules on the rows that they came from, in nats."""
        scores = np.tile(self.log_priors, (len(self.target), 1))
        for antecedent, log_odds in self.rules.items():
            scores[self.catalogue.rows(antecedent)] += log_odds
        return float(log_losses(self.target.codes, softmax(scores, axis=1)) @ self.catalogue.weights)

    def _visit(self, antecedent: Antecedent, counts: Floats, always: bool) -> bool:
        chi_square = self._chi_square(antecedent, counts, own=True)
        valid = not antecedent or counts.max() >= self.limits.min_validity * counts.sum()
        fires = (always or (chi_square > self._critical and valid)) and antecedent not in self.fixed
        if self.monitor.tracing:
            outcome = "overwrite" if antecedent in self.rules else "add"
            self._trace(antecedent, counts, True, outcome if fires else "no rule")
        if fires:
            self._weigh(antecedent, counts, chi_square)
        return fires

    def _retest(self, longer: Iterable[Antecedent]) -> None:
        for antecedent in sorted(longer, key=len):
            counts = self.catalogue.counts(antecedent)
            if antecedent in self.fixed or antecedent not in self.rules or not counts.any():
                continue
            chi_square = self._chi_square(antecedent, counts, own=False)
            if self.monitor.tracing:
                outcome = "reweight" if chi_square > self._critical else "remove"
                self._trace(antecedent, counts, False, f"tested again: {outcome}")
            if chi_square > self._critical:
                self._weigh(antecedent, counts, chi_square)
            else:
                self.put(antecedent, None)
                self.changed[antecedent] = chi_square

    def _scope(self, antecedent: Antecedent) -> set[int]:
        """The categories that hold wherever an antecedent does."""
        return {wider for category in antecedent for wider in self.implied.get(category, (category,))}

    def _composed(self, antecedent: Antecedent, own: bool) -> Floats:
        """The belief in each class from the rules whose antecedents lie within this one."""
        scope = self._scope(antecedent)
        total = self.log_priors + (self.rules.get((), 0) if own or antecedent else 0)
        for category in scope:
            for other, log_odds in self._by_first[category].items():
                if scope.issuperset(other) and (own or other != antecedent):
                    total = total + log_odds
        shares = np.exp(np.maximum(total - total.max(), -200))
        return np.asarray(shares / shares.sum())

    def _chi_square(self, antecedent: Antecedent, counts: Floats, own: bool) -> float:
        expected = counts.sum() * self._composed(antecedent, own)
        return float(((counts - expected) ** 2 / expected).sum())

    def _weigh(self, antecedent: Antecedent, counts: Floats, chi_square: float) -> None:
        """Give an antecedent the rule that brings its composed weight to its class frequencies."""
        composed, rows = self._composed(antecedent, own=False), counts.sum()
        # A class with no row here is kept half a row from 0, unless it is expected even less.
        absent = np.where(counts == 0, np.minimum(composed, 0.5 / rows), 0)
        log_odds = np.log((counts / rows * (1 - absent.sum()) + absent) / composed)
        log_odds -= np.sort(log_odds)[(len(log_odds) - 1) // 2]  # only differences count
        log_odds[np.abs(log_odds) < 0.005] = 0
        self._size += bool(antecedent and log_odds.any())
        weights = np.array([weight_of(each, 3) for each in log_odds])  # go on with what will be saved
        self.put(antecedent, np.log(weights / (1 - weights)))
        self.changed[antecedent] = chi_square

    def rule(self, antecedent: Antecedent, targets: Sequence[Conclusion]) -> Rule:
        """The rule of an antecedent, its favoured class first. `targets` says how each class is concluded."""
        log_odds, counts = self.rules[antecedent], self.catalogue.counts(antecedent)
        order = np.argsort(-log_odds, kind="stable").tolist()
        order = [code for code in order if log_odds[code]] or order[:1]
        conclusions = tuple(
            Conclusion(targets[code].target, weight_of(log_odds[code], 3), targets[code].negated)
            for code in order
        )
        notes = Notes(support=round(counts.sum()), validity=round(float(counts[order[0]] / counts.sum()), 3))
        return Rule(self.catalogue.premise(antecedent), conclusions, notes=notes)

    def _trace(self, antecedent: Antecedent, counts: Floats, own: bool, outcome: str) -> None:
        composed, rows = self._composed(antecedent, own), counts.sum()
        code = int((counts / rows - composed).argmax())
        premise = format_condition(self.catalogue.premise(antecedent)) if antecedent else "always"
        target = format_condition(Proposition(self.target.name, self.target.values[code]))
        chi_square = self._chi_square(antecedent, counts, own)
        sign = ">" if chi_square > self._critical else "<="
        self.monitor.trace(
            f"{premise} → {target}: n {rows:.0f}, P {counts[code] / rows:.3f}, cw {composed[code]:.3f}, "
            f"χ² {chi_square:.2f} {sign} {self._critical:.2f}, {outcome}"
        )


def walked(start: Callable[[Monitor], Walk], limits: KexLimits, monitor: Monitor) -> Walk:
    """A finished walk, to the given length or else to the one that Akaike's criterion prefers.

    Where many categories say the same, each pair corrects for all of them, and longer rules do harm.
    """
    if limits.max_conditions is not None:
        return start(monitor).run(limits.max_conditions)
    tried: list[tuple[float, int, Walk]] = []
    last = np.inf
    for length in (1, 2, 3):
        walk = start(Stage(monitor, 1, f"Trying antecedents of length {length}")).run(length)
        loss = walk.loss()
        tried.append((loss + sum(map(np.count_nonzero, walk.rules.values())), length, walk))
        if loss > last or monitor.should_stop():
            break
        last = loss
    _, length, walk = min(tried)
    return walk if monitor.should_stop() else start(monitor).run(length)
