"""What past cases say of the rules: which never fire, and whose weights do harm."""

from collections.abc import Iterator, Mapping
from itertools import compress
from statistics import NormalDist
from typing import Any

import numpy as np

from kbshell.data.table import Bools, Floats, Ints, Nominal, Table
from kbshell.engine import TIE, Network, identity
from kbshell.errors import Diagnostic, counted
from kbshell.language import format_conclusion, format_condition
from kbshell.logic.normal import needs_a_gap
from kbshell.model import TRUE, Conclusion, Kind, Rule
from kbshell.scoring.scores import log_losses
from kbshell.scoring.support import degrees

FALSE_ALARMS = 0.01  # the chance of any, in a base whose weights are all right
_MOST_ROWS = 2000  # of those where a rule fires, for the trial without it


def silent_rules(groups: list[tuple[Ints, Table, Network]], rules: list[Rule]) -> Iterator[Diagnostic]:
    """Plain clauses of relations are worked out before a network is made, and are not judged.

    Nor is a rule for missing answers, which later cases may lack although the rows have them all.
    """
    silent = {identity(link.rule) for _, _, network in groups for link in network.links}
    for _, table, network in groups:
        for _, state in network.evaluations(table):
            silent -= {
                identity(link.rule) for link in compress(network.links, degrees(network, state).max(axis=1))
            }
    message = f"This rule fires in none of the {counted(sum(len(rows) for rows, _, _ in groups), 'row')}."
    for rule in rules:
        if rule.conditional and identity(rule) in silent and not needs_a_gap(rule.premise or TRUE):
            yield rule.diagnose(
                "never-fires", message, hint="Check its premise against the data, or delete it."
            )


class WeightCheck:
    """A weight does harm if the labels are significantly likelier without its rule."""

    def __init__(self, network: Network, table: Table, labels: Mapping[str, Nominal]) -> None:
        self.network, self.table, self.labels = network, table, labels
        self._weighed = np.flatnonzero(~np.isnan(network.factors[0]))
        self._critical = NormalDist().inv_cdf(1 - FALSE_ALARMS / max(len(self._weighed), 1))

    def findings(self) -> Iterator[Diagnostic]:
        rows = np.arange(len(self.table))
        losses = self._losses(rows)
        chunks = self.network.map(
            lambda state: (np.packbits(state.premises() > TIE, axis=1), state.cases), self.table
        )
        for number in self._weighed.tolist():
            rule, conclusion = self.network.links[number]
            if rule.conditional and isinstance(conclusion, Conclusion) and conclusion.weight is not None:
                fires = np.concatenate([np.unpackbits(bits[number], count=size) for bits, size in chunks])
                if finding := self._judge(number, rule, conclusion, fires.view(bool), losses):
                    yield finding

    def _judge(
        self, number: int, rule: Rule, conclusion: Conclusion, fires: Bools, losses: Floats
    ) -> Diagnostic | None:
        rates = self._rates(conclusion.target, fires)
        if rates and not self._belie(conclusion.factors.ls, *rates):
            return None
        rows = np.flatnonzero(fires)
        rows = rows[:: len(rows) // _MOST_ROWS + 1]
        if len(rows) < 2:
            return None
        muted = self.network.factors.copy()
        muted[:, number] = 1
        gains = losses[rows] - self._losses(rows, muted)
        error = max(gains.std(ddof=1), np.abs(gains).mean()) / len(rows) ** 0.5
        if gains.mean() <= 1e-6 + self._critical * error:
            return None
        message = f"The data speak against `{format_conclusion(conclusion)}`: "
        support = np.concatenate(
            [*self.network.map(lambda state: degrees(self.network, state)[number], self.table)]
        )
        if rates := self._rates(conclusion.target, support):
            count, inside, outside = rates
            target = format_condition(conclusion.target)
            message += f"{target} in {inside:.0%} of the {counted(count, 'row')} where the rule fires, "
            message += f"and in {outside:.0%} of all."
        else:
            message += f"its {counted(round(support.sum()), 'row')} are predicted better without it."
        return rule.diagnose("weight-against-data", message, hint="Change the weight, or let `tune` fit it.")

    def _rates(self, target: Any, fires: Bools | Floats) -> tuple[int, float, float] | None:
        """How many labelled rows a rule fires in, and how often its conclusion holds there and overall."""
        symbol = self.network.symbol(target.name)
        labels = self.labels.get(symbol.name)
        if labels is None:
            return None
        known = ~labels.missing
        holds = labels.codes == (1 if symbol.kind is Kind.YES_NO else symbol.outcomes.index(target.value))
        count = float(fires[known].sum())
        return round(count), fires[holds].sum() / (count or 1), holds.sum() / max(known.sum(), 1)

    def _belie(self, factor: float, count: int, inside: float, outside: float) -> bool:
        """Whether the frequencies go less than half as far, in log-odds, as the weight says."""
        half = np.clip(factor, 1e-12, 1e12) ** 0.5
        promised = outside * half / (outside * half + 1 - outside)
        shortfall = (promised - inside) * np.sign(factor - 1)
        return bool(shortfall * count**0.5 > 2 * (promised * (1 - promised)) ** 0.5)

    def _losses(self, rows: Ints, factors: Floats | None = None) -> Floats:
        table, losses = self.table.take(rows), np.zeros(len(rows))
        for chunk, state in self.network.evaluations(table, factors):
            for name, labels in self.labels.items():
                beliefs = state.scores(name).beliefs
                codes = labels.codes[rows[chunk]]
                known = (codes >= 0) & (codes < beliefs.shape[1])
                losses[chunk] += known * log_losses(codes * known, beliefs)
        return losses
