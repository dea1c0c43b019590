"""The premises of the rules that one step of a level reads."""

import math
from collections.abc import Hashable

import numpy as np

from kbshell.data.table import Bools
from kbshell.engine.arrays import Gather, Signals, tie_of
from kbshell.engine.circuit import TRUE_NODE, Circuit, CircuitBuilder
from kbshell.engine.ranges import is_zero
from kbshell.engine.state import State, Wires
from kbshell.model import Condition, Fuzzy, Link, Rule, Symbol, all_of, conjuncts

ANY_NUMBER = (-math.inf, -math.inf, math.inf, math.inf)


def identity(rule: Rule) -> Hashable:
    """The same for a written rule and for those made from it, which share its source."""
    return rule.source or rule.id


class PremiseRows:
    """Links in consecutive rows. The layout gives their numbers in the whole network."""

    def __init__(self, links: list[Link], symbols: list[Symbol], graph: CircuitBuilder) -> None:
        self.links = links
        wired = list(map(graph.wire, symbols, links))
        _, self._nodes, logical, *settings = zip(*wired) if wired else [()] * 6
        self.logical = np.array(logical, bool)[:, None]
        self.factors = np.array(settings[1:], float)
        priorities, ranks = np.unique(np.array(settings[0], float), return_inverse=True)
        # Each link's priority as a number from 1 up, so that 0 can stand for no rule.
        self.ranks = (ranks + 1).astype(np.min_scalar_type(-len(priorities) - 1))[:, None]
        self.ranked = len(priorities) > 1
        ramps = [ramp_of(link.rule) for link in links] if graph.has_ramps else []
        self.graded = np.array([ramp is not None for ramp in ramps], bool)[:, None] if any(ramps) else None
        self._determiners = [
            _determiners(graph, link.rule, ramp, by_margin) if ramp else (TRUE_NODE, node)
            for link, ramp, by_margin, node in zip(links, ramps, logical, self._nodes)
        ]

    def close(self, circuit: Circuit) -> None:
        """Take the rows from the finished circuit."""
        self.rows = Gather(circuit.rows_of(self._nodes))
        self.determiners = [Gather(circuit.rows_of(nodes)) for nodes in zip(*self._determiners)]

    def read(self, state: State, wires: Wires) -> Wires:
        own = wires.take(self.rows.rows)
        for number, signal in state.forced.items() if state.forced else ():
            if 0 <= (row := number - state.layout.links[self].start) < len(self.links):
                own.signals[row] = signal
                if own.waiting is not None:
                    own.waiting[row] = False
        return own

    def undetermined(self, state: State, table: Signals, signals: Signals) -> Bools:
        """Where a premise says nothing. At the middle of its ramp a graded one gives 0, and yet says much."""
        if self.graded is None:
            return is_zero(signals, state.ranged)
        number, rest = (is_zero(rows.take(table), state.ranged) for rows in self.determiners)
        return (number | rest) & (signals > tie_of(signals) - 1)


def ramp_of(rule: Rule) -> Fuzzy | None:
    return ramp_in(rule.premise) if rule.premise else None


def ramp_in(premise: Condition) -> Fuzzy | None:
    """The `rises` or `falls` that makes a premise a matter of degree."""
    return next((part for part in conjuncts(premise) if isinstance(part, Fuzzy) and part.graded), None)


def _determiners(graph: CircuitBuilder, rule: Rule, ramp: Fuzzy, logical: bool) -> tuple[int, int]:
    """Nodes that give 0 if the ramp's number is unknown, and if the rest of the premise is."""
    rest = all_of(part for part in conjuncts(rule.premise or ramp) if part is not ramp)
    return graph.add(Fuzzy(ramp.expression, ANY_NUMBER), logical), graph.add(rest, logical)
