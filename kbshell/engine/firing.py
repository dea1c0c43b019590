"""Which rules fire, in one case or in a batch of them."""

from collections.abc import Iterator

import numpy as np

from kbshell.engine import Network
from kbshell.engine.arrays import TIE, Signals
from kbshell.engine.state import State
from kbshell.model import Rule


def premises(network: Network, state: State) -> Iterator[tuple[list[Rule | None], Signals]]:
    """Batches of rules, with a row for each that holds its premise in every case."""
    for level, table in zip(network.levels, state.tables):
        for block in level.blocks:
            yield [link and link.rule for link in block.links], table[block.premises]
        for formula in level.formulas:
            if not formula.symbol.let:
                yield [rule for rule, _ in formula.symbol.rules], table[formula.premises]


def fired(network: Network, state: State) -> set[int]:
    """The `identity` of each rule whose premise holds in some case."""
    return {
        identity(rule)
        for rules, signals in premises(network, state)
        for row in np.flatnonzero((signals > TIE).any(axis=1))
        if (rule := rules[row])
    }


def identity(rule: Rule) -> int:
    """The same for a rule with variables and for its ground instances, which share its source."""
    return id(rule.source or rule)
