"""What past cases say of the rules: which never fire, and whose weights do harm."""

from collections.abc import Iterator, Mapping
from statistics import NormalDist

import numpy as np

from kbshell.data.table import Bools, Floats, Ints, Nominal, Table
from kbshell.engine import Network
from kbshell.engine.arrays import TIE
from kbshell.engine.blocks import Block, Link, Member
from kbshell.engine.firing import fired, identity
from kbshell.engine.network import scores_of
from kbshell.errors import Diagnostic, counted
from kbshell.language import format_conclusion, format_condition
from kbshell.model import Kind, Rule
from kbshell.scoring.scores import log_losses

FALSE_ALARMS = 0.01  # the chance of any, in a base whose weights are all right
_MOST_ROWS = 2000  # of those where a rule fires, for the trial without it


def silent_rules(network: Network, table: Table, rules: list[Rule]) -> Iterator[Diagnostic]:
    reached = set().union(*(fired(network, state) for _, state in network.states(table)))
    message = f"This rule fires in none of the {counted(len(table), 'row')}."
    for rule in rules:
        if rule.conditional and identity(rule) not in reached:
            yield rule.diagnose(
                "never-fires", message, hint="Check its premise against the data, or delete it."
            )


class Weights:
    """A weight does harm if the labels are significantly likelier without its rule.

    Each rule is muted in turn, so `network` must be the caller's own.
    """

    def __init__(self, network: Network, table: Table, labels: Mapping[str, Nominal]) -> None:
        self.network, self.table, self.labels = network, table, labels
        blocks = [(at, block) for at, level in enumerate(network.levels) for block in level.blocks]
        self._blocks = [(at, block) for at, block in blocks if not block.shape.defined]
        count = sum(len(block.links) for _, block in self._blocks)
        self._critical = NormalDist().inv_cdf(1 - FALSE_ALARMS / max(count, 1))

    def findings(self) -> Iterator[Diagnostic]:
        rows = np.arange(len(self.table))
        losses = self._losses(rows)
        firing = [
            [np.packbits(state.tables[at][block.premises] > TIE, axis=1).T for at, block in self._blocks]
            for _, state in self.network.states(self.table)
        ]
        sizes = [chunk.stop - chunk.start for chunk in self.network.chunks(self.table)]
        for number, (_, block) in enumerate(self._blocks):
            owners = (member for member in block.members for _ in member.links or (None,))
            for row, (link, member) in enumerate(zip(block.links, owners)):
                if link and link.rule.conditional and link.conclusion.weight is not None:
                    parts = (
                        np.unpackbits(part[number][:, row], count=size) for part, size in zip(firing, sizes)
                    )
                    fires = np.concatenate([*parts]).view(bool)
                    if finding := self._judge(block, row, link, member, fires, losses):
                        yield finding

    def _judge(
        self, block: Block, row: int, link: Link, member: Member, fires: Bools, losses: Floats
    ) -> Diagnostic | None:
        rates = self._rates(member, fires)
        if rates and not self._belie(link.conclusion.factors.ls, *rates):
            return None
        rows = np.flatnonzero(fires)
        rows = rows[:: len(rows) // _MOST_ROWS + 1]
        if len(rows) < 2:
            return None
        factors, muted = block.factors, block.factors.copy()
        muted[:, row] = 1
        block.reweigh(muted)
        gains = losses[rows] - self._losses(rows)
        block.reweigh(factors)
        if (
            gains.mean()
            <= 1e-6 + self._critical * max(gains.std(ddof=1), np.abs(gains).mean()) / len(rows) ** 0.5
        ):
            return None
        message = f"The data speak against `{format_conclusion(link.conclusion)}`: "
        if rates:
            count, inside, outside = rates
            target = format_condition(link.conclusion.target)
            message += f"{target} in {inside:.0%} of the {counted(count, 'row')} where the rule fires, "
            message += f"and in {outside:.0%} of all."
        else:
            message += f"its {counted(int(fires.sum()), 'row')} are predicted better without it."
        return link.rule.diagnose(
            "weight-against-data", message, hint="Change the weight, or let `tune` fit it."
        )

    def _rates(self, member: Member, fires: Bools) -> tuple[int, float, float] | None:
        """How many labelled rows a rule fires in, and how often its conclusion holds there and overall."""
        symbol = member.symbol
        labels = self.labels.get(symbol.name)
        if labels is None:
            return None
        known = ~labels.missing
        holds = labels.codes == (1 if symbol.kind is Kind.YES_NO else symbol.outcomes.index(member.value))
        count = int((fires & known).sum())
        return count, (holds & fires).sum() / max(count, 1), holds.sum() / max(known.sum(), 1)

    def _belie(self, factor: float, count: int, inside: float, outside: float) -> bool:
        """Whether the frequencies go less than half as far, in log-odds, as the weight says."""
        half = np.clip(factor, 1e-12, 1e12) ** 0.5
        promised = outside * half / (outside * half + 1 - outside)
        shortfall = (promised - inside) * np.sign(factor - 1)
        return bool(shortfall * count**0.5 > 2 * (promised * (1 - promised)) ** 0.5)

    def _losses(self, rows: Ints) -> Floats:
        table, losses = self.table.take(rows), np.zeros(len(rows))
        for chunk, state in self.network.states(table):
            for name, labels in self.labels.items():
                beliefs = scores_of(state, self.network.symbol(name)).beliefs
                codes = labels.codes[rows[chunk]]
                known = (codes >= 0) & (codes < beliefs.shape[1])
                losses[chunk] += known * log_losses(codes * known, beliefs)
        return losses
