"""Holland's classifier system: a message list, auctions, and the bucket brigade (Goldberg, 1989)."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.learning.evolution.conditions import Bits, matching, spell_levels
from kbshell.learning.evolution.environments.base import Observation, TaskDescription
from kbshell.learning.evolution.settings import ClassifierSettings
from kbshell.learning.evolution.strength import GENETIC, LEAST_STRENGTH, StrengthAgent
from kbshell.progress import Monitor

INTERNAL = -1  # the action of a classifier that posts a message instead
PASS = -1  # `#` in a message to post
CYCLES = 3  # at most, in one step of the environment


class Posting(NamedTuple):
    """An entry on the message list, and the classifiers to pay for it."""

    message: Bits
    senders: Ints


class Win(NamedTuple):
    slot: int
    posting: Posting  # what it matched
    bid: float


class Michigan(StrengthAgent):
    """A classifier either proposes an action or posts its reply, which has a level for each sense.

    Where a reply has `#`, the level in the matched message passes through.
    """

    parameters = (*GENETIC, "bid", "tax", "noise", "specificity", "messages", "internal")
    defaults: ClassVar = {"population": 400, "period": 10, "mutation": 0.02}
    traits = (*StrengthAgent.traits, "replies")
    patience = 2

    def __init__(self, task: TaskDescription, settings: ClassifierSettings) -> None:
        super().__init__(task, settings)
        self.replies = np.full((settings.population, len(task.senses)), PASS)

    def act(self, observation: Observation, legal: Sequence[int]) -> int:
        return self._deliberate(self.layout.messages([observation])[0], legal, None)

    def choose(self, message: Bits, legal: Sequence[int], monitor: Monitor) -> int:
        proposers = self.proposers(message, legal)
        if self.strengths[proposers].max(initial=0) <= self.strengths.mean() / 2:
            self.create(message, self.random.choice(legal))
        return self._deliberate(message, legal, monitor)

    def breed(self, message: Bits) -> int | None:
        slot = super().breed(message)
        if slot is not None and self.random.random() < self.settings.internal:
            self.replies[slot] = [self.random.randrange(PASS, sense.levels) for sense in self.task.senses]
            self.actions[slot] = INTERNAL
        return slot

    def reward(self, amount: float, monitor: Monitor) -> None:
        super().reward(amount, monitor)
        if monitor.tracing:
            paid = ", ".join(f"#{slot + 1} has {self.strengths[slot]:.4g}" for slot in self.debtors)
            monitor.trace(f"  reward {amount:g}: {paid}")

    def _deliberate(self, message: Bits, legal: Sequence[int], monitor: Monitor | None) -> int:
        """Run cycles until an action wins. With no monitor there is no noise, and nobody pays."""
        board = [Posting(message, self.debtors)]
        for left in reversed(range(CYCLES)):
            wins = self.auction(board, legal, noisy=monitor is not None, internal=left > 0)
            action = int(self.actions[wins[0].slot]) if wins else legal[0]
            wins = [win for win in wins if self.actions[win.slot] == action]
            if monitor:
                self.settle(board, wins, monitor)
            if action != INTERNAL:
                break
            board = [board[0], *self.post(wins)][: self.settings.messages + 1]
        return action

    def auction(
        self, board: list[Posting], legal: Sequence[int], noisy: bool, internal: bool = True
    ) -> list[Win]:
        """The highest bidders, as many as the message list holds. Each bids for its first match."""
        sources: dict[int, Posting] = {}
        for posting in reversed(board):
            sources.update(dict.fromkeys(matching(self.conditions, posting.message).tolist(), posting))
        allowed = {*legal, INTERNAL} if internal else set(legal)
        slots = np.array([slot for slot in sorted(sources) if self.actions.item(slot) in allowed], np.int64)
        bids = self._bids(slots)
        noise = [self.random.lognormvariate(0, self.settings.noise) for _ in slots] if noisy else 1
        best = np.argsort(-bids * noise, kind="stable")[: self.settings.messages]
        return [Win(int(slots[at]), sources[slots[at]], bids[at]) for at in best]

    def _bids(self, slots: Ints) -> Floats:
        """A specific rule outbids a general one of equal strength, so an exception overrules a default."""
        tested, part = self.layout.tested(self.conditions[slots]).mean(axis=1), self.settings.specificity
        return np.asarray(self.settings.bid * (1 - part + part * tested) * self.strengths[slots])

    def settle(self, board: list[Posting], wins: list[Win], monitor: Monitor) -> None:
        """The clearing house: winners pay whoever sent their messages, and all that matched are taxed."""
        if monitor.tracing:
            monitor.trace(self._worded(board, wins))
        for posting in board:
            self.strengths[matching(self.conditions, posting.message)] *= 1 - self.settings.tax
        for slot, posting, bid in wins:
            self.strengths[slot] = max(self.strengths[slot] - bid, LEAST_STRENGTH)
            self.pay(posting.senders, bid)
        self.debtors = np.array([win.slot for win in wins], np.int64)

    def post(self, wins: list[Win]) -> list[Posting]:
        postings = []
        for slot, matched, _ in wins:
            levels = np.where(
                self.replies[slot] == PASS, self.layout.levels(matched.message), self.replies[slot]
            )
            postings.append(Posting(self.layout.message(levels), np.array([slot])))
        return postings

    def _worded(self, board: list[Posting], wins: list[Win]) -> str:
        """One cycle as rows of a table: the rule, its strength, the message it matched, and its bid."""
        levels = self.layout.levels
        lines = [f"t={self.clock[0]}  messages: {' '.join(_spelt(levels(each.message)) for each in board)}"]
        for slot, posting, bid in wins:
            action, reply = self.actions[slot], _spelt(self.replies[slot].tolist())
            effect = reply if action == INTERNAL else f"do {self.task.actions[action]}"
            rule = f"#{slot + 1:<4} {self.layout.spell(self.conditions[slot])}:{effect}"
            payees = " ".join(f"#{sender + 1}" for sender in posting.senders) or "the environment"
            lines.append(
                f"  {rule}  strength {self.strengths[slot]:<7.4g}"
                f" matches {_spelt(levels(posting.message))}  pays {bid:<7.4g} to {payees}"
            )
        return "\n".join(lines)


def _spelt(levels: list[int]) -> str:
    return "".join("#" if level == PASS else spell_levels([level]) for level in levels)
