"""Compacts a population: the few rules that make its choices, picked greedily and then generalised."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kbshell.data.table import Ints
from kbshell.learning.evolution.conditions import BitLayout, Bits, allow, matching

PENALTY = 5  # a situation that a rule spoils outweighs so many that it puts right
SEEDS = 20  # situations that are still decided wrongly, tried as rules when the population offers none
MOST_SITUATIONS = 20_000


class Classifier(NamedTuple):
    condition: Bits
    action: int


class RuleList(NamedTuple):
    """The first rule that matches decides; if none does, the default."""

    rules: list[Classifier]
    default: int

    def decisions(self, messages: Bits) -> Ints:
        decisions = np.full(len(messages), self.default)
        for condition, action in reversed(self.rules):
            decisions[matching(messages, condition)] = action
        return decisions


def compact(layout: BitLayout, candidates: Bits, messages: Bits, wanted: Ints, most: int) -> RuleList:
    """At most so many rules that choose the wanted action per message. A find overrules earlier ones."""
    search = _Search(layout, candidates, messages[:MOST_SITUATIONS], wanted[:MOST_SITUATIONS])
    found = RuleList([], int(np.bincount(search.wanted).argmax()))
    while len(found.rules) < most and (rule := search.best(found.decisions(search.messages))):
        found.rules.insert(0, rule)
    return _pruned(found, search.messages, search.wanted)


class _Search:
    def __init__(self, layout: BitLayout, candidates: Bits, messages: Bits, wanted: Ints) -> None:
        self.layout, self.messages, self.wanted = layout, messages, wanted
        self.candidates = np.unique(candidates, axis=0)
        covers = [self._packed(matching(messages, condition)) for condition in self.candidates]
        self.covers = np.array(covers, np.uint64).reshape(len(covers), len(messages) // 64 + 1)

    def best(self, decisions: Ints) -> Classifier | None:
        """The most useful of the population's rules, generalised; failing that, of the situations left."""
        wrong = np.flatnonzero(decisions != self.wanted)
        actions = np.unique(self.wanted[wrong]).tolist()
        worth = {
            action: np.where(
                self.wanted == action, decisions != action, -PENALTY * (decisions == self.wanted)
            )
            for action in actions
        }
        starts = [Classifier(self._evolved(worth[action]), action) for action in actions if len(self.covers)]
        best = self._best_of(starts, worth)
        seeds = wrong[:: len(wrong) // SEEDS + 1]
        return best or self._best_of([self._exactly(row) for row in seeds], worth)

    def _best_of(self, starts: Sequence[Classifier], worth: dict[int, Ints]) -> Classifier | None:
        best, most = None, 0.0
        for start, action in starts:
            gain, condition = generalised(self.layout, start, partial(self._gain, worth[action]))
            if gain > most:
                best, most = Classifier(condition, action), gain
        return best

    def _gain(self, worth: Ints, condition: Bits) -> float:
        return float(worth[matching(self.messages, condition)].sum())

    def _evolved(self, worth: Ints) -> Bits:
        good, bad = (
            np.bitwise_count(self.covers & self._packed(np.flatnonzero(rows))).sum(axis=1, dtype=int)
            for rows in (worth > 0, worth < 0)
        )
        return np.asarray(self.candidates[np.argmax(good - PENALTY * bad)])

    def _exactly(self, row: int) -> Classifier:
        return Classifier(self.layout.exactly(self.messages[row]), int(self.wanted[row]))

    def _packed(self, rows: Ints) -> NDArray[np.uint64]:
        chosen = np.zeros((len(self.messages) // 64 + 1) * 64, bool)
        chosen[rows] = True
        return np.packbits(chosen).view(np.uint64)


def generalised(layout: BitLayout, condition: Bits, gain: Callable[[Bits], float]) -> tuple[float, Bits]:
    """Drop tests while that loses nothing, and widen them while that gains."""
    best = gain(condition)
    while steps := [(gain(wider), dropped, wider) for wider, dropped in _wider(layout, condition)]:
        score, dropped, wider = max(steps, key=lambda step: step[:2])
        if (score, dropped) <= (best, False):
            break
        best, condition = score, wider
    return best, condition


def _wider(layout: BitLayout, condition: Bits) -> Iterator[tuple[Bits, bool]]:
    """The condition without each of its tests (True), and with each interval longer by a level (False)."""
    for sense in layout.tests(condition):
        field = layout.fields[sense]
        spans = [(0, field["levels"])]
        if field["ordered"]:
            levels = np.flatnonzero(layout.allowed(condition, sense))
            spans += [(levels[0] - 1, levels[-1]), (levels[0], levels[-1] + 1)]
        for place, (low, high) in enumerate(spans):
            wider = condition.copy()
            allow(wider, field, low, high)
            yield wider, place == 0


def _pruned(found: RuleList, messages: Bits, wanted: Ints) -> RuleList:
    """Without the rules that later finds have made needless."""
    agreed = (found.decisions(messages) == wanted).sum()
    for place in reversed(range(len(found.rules))):
        shorter = found._replace(rules=found.rules[:place] + found.rules[place + 1 :])
        if (now := (shorter.decisions(messages) == wanted).sum()) >= agreed:
            found, agreed = shorter, now
    return found
