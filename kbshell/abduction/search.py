"""Abduction: the sets of causes that explain some effects, with no cause to spare.

The search is that of Reiter's hitting-set tree (1987). Where a set leaves something unexplained, it finds
causes of which any larger explanation must hold one, and tries each. Smaller sets come first.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kbshell.abduction.causal import CausalCircuit
from kbshell.progress import Monitor

MOST_SETS = 300_000  # of one size
BATCH = 1024


class CauseSet(NamedTuple):
    causes: frozenset[int]
    barred: frozenset[int]  # those that another branch has tried


class HittingSetSearch:
    """`wanted` gives the truth that some nodes must have. If it gave up, `complete` is false afterwards."""

    def __init__(self, circuit: CausalCircuit, wanted: Mapping[int, bool], monitor: Monitor) -> None:
        self.circuit, self.monitor = circuit, monitor
        self.wanted = [*wanted.items(), *((node, False) for node in circuit.forbidden)]
        self.complete = True
        self.is_exhausted = False  # whether no set is left to try

    def by_size(self) -> Iterator[list[frozenset[int]]]:
        """The explanations with no cause, then those with one, and so on."""
        level, found = [CauseSet(frozenset(), frozenset())], list[frozenset[int]]()
        while level:
            explanations, larger = [], list[CauseSet]()
            for start in range(0, len(level), BATCH):
                if self.monitor.should_stop():
                    self.complete = False
                    break
                self.monitor.progress(f"Trying sets of {len(level[0].causes)}", start, len(level))
                batch = [
                    each
                    for each in level[start : start + BATCH]
                    if not any(map(each.causes.issuperset, found))
                ]
                for (causes, barred), conflict in zip(batch, self._conflict_sets(batch)):
                    if conflict is None:
                        explanations.append(causes)
                    elif len(larger) <= MOST_SETS:
                        larger += (
                            CauseSet(causes | {each}, barred.union(conflict[:at]))
                            for at, each in enumerate(conflict)
                        )
            self.is_exhausted = self.complete and not larger
            yield explanations
            self.complete &= len(larger) <= MOST_SETS
            level, found = larger if self.complete else [], found + explanations

    def _conflict_sets(self, batch: list[CauseSet]) -> Iterator[list[int] | None]:
        """For each candidate, the fewest causes of which it needs one, or None if it explains all."""
        truth = self.circuit.evaluate([each.causes for each in batch])
        for place, (_, barred) in enumerate(batch):
            bit, fewest = 1 << place, None
            for node, value in self.wanted:
                if bool(truth[node] & bit) != value:
                    conflict = self._conflict_set(node, truth, bit) - barred
                    fewest = conflict if fewest is None or len(conflict) < len(fewest) else fewest
            yield None if fewest is None else sorted(fewest)

    def _conflict_set(self, start: int, truth: list[int], bit: int) -> set[int]:
        """Absent causes, without all of which a node keeps its truth."""
        circuit, seen, pending = self.circuit, {start}, [start]
        while pending:
            node = pending.pop()
            needed, operands = circuit.needed[node], circuit.operands[node]
            if needed is not None:
                alike = [each for each in operands if truth[each] & bit == truth[node] & bit]
                # A false gate stays so while enough of its false operands do.
                operands = alike if truth[node] & bit else alike[: max(len(operands) - needed + 1, 0)]
            pending += set(operands) - seen
            seen.update(operands)
        return {node for node in seen if node in circuit.causes and not truth[node] & bit}
