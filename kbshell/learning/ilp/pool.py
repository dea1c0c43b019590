"""The bodies found so far, each with its cover, and the choice of which to refine next.

A part is a body whose literals hang together by variables that are not the head's. Parts are independent
of each other, so each is evaluated once, and a clause's cover is the intersection of its parts' covers.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kbshell.engine.relations import Ids
from kbshell.learning.ilp.clauses import Body, denied, shape
from kbshell.learning.ilp.frames import MOST_ROWS, Frame
from kbshell.learning.ilp.sample import Covers, different

MOST_STEPS = 7  # literals in a part
_MOST_GENERATORS = 5
_MOST_BYTES = 700_000_000
_COPIES = 4  # of the bodies, while they are sorted into parts
_WORK_A_BODY = 100  # where bodies take more, fewer are refined
_SHARES = (2, 2, 1, 0.7, 0.5, 0.5)  # of a round's width, by length: short bodies lead to all others
_MOST_DENIED = 3  # literals under one negation
_ENTRY = np.dtype(
    [
        *(("cost", float), ("size", int), ("variables", int), ("generators", int)),
        *(("pieces", int), ("rows", float), ("open", bool), ("parent", int), ("test", int)),
    ]
)


class Refined(NamedTuple):
    """A body that has been refined. `pieces` are the variables of each of its parts, as bits."""

    body: Body
    frame: Frame
    rows: Ids
    pieces: tuple[int, ...]


class Parts(NamedTuple):
    """Bodies with different covers, by ascending cost. They are spelt out only on demand."""

    covers: Covers
    costs: NDArray[np.float64]
    sizes: Ids
    variables: Ids
    body: Callable[[int], Body]


class Tier:
    """The bodies with a given number of literals."""

    def __init__(self, words: int) -> None:
        self._batches = [(np.zeros(0, _ENTRY), np.zeros((words, 0), np.uint64))]

    def add(self, entries: NDArray[np.void], covers: Covers) -> None:
        self._batches.append((entries, covers))

    def all(self) -> tuple[NDArray[np.void], Covers]:
        if len(self._batches) > 1:
            entries, covers = zip(*self._batches)
            self._batches = [(np.concatenate(entries, dtype=_ENTRY), np.concatenate(covers, axis=1))]
        return self._batches[0]


class Pool:
    """A body here has at most two pieces, and those only in the hope that a later literal links them."""

    def __init__(self, root: Frame, support: int = 1) -> None:
        self.sample = root.sample
        self.language = root.examiner.language
        self.support = support
        self._levels = [Tier(len(self.sample.positive)) for _ in range(MOST_STEPS)]
        self._nodes: list[Refined] = []
        self._shapes: set[object] = set()
        self._examiner, self._bytes = root.examiner, -root.examiner.bytes_in_frames
        self._expand(Refined((), root, np.arange(len(self.sample)), ()), np.zeros(1, _ENTRY)[0])

    def grow(
        self, contexts: Sequence[Covers], width: int, longest: int = MOST_STEPS, used: Sequence[Covers] = ()
    ) -> int:
        """Refine, level by level, the bodies that promise most in each context. Says how many they were.

        Those with a different number of generators do not compete: a generator seldom pays at once.
        `used` are the covers of parts in the current theory, whose like are refined too.
        """
        before, prover = len(self._nodes), self.language.prover
        for steps, level in enumerate(self._levels[: min(longest, MOST_STEPS) - 1], 1):
            entries, covers = level.all()
            (waiting,) = entries["open"].nonzero()
            candidates, covers = entries[waiting], covers.take(waiting, axis=1)
            burden = (1 + candidates["rows"] / (2_000 + 8 * len(self.sample))) * (
                1 + 0.1 * candidates["cost"] + 0.2 * candidates["pieces"]
            )
            aims = [self._score(covers, context) for context in contexts]
            if self.language.bias.negation and steps < _MOST_DENIED:  # a part to deny wants the negatives
                positives, negatives = self.sample.counts(covers)
                aims.append(negatives**2 / (positives + negatives + 1) * (positives > 0))
            if used:
                aims.append(_likeness(covers, used) * (candidates["pieces"] == 1))
            scores = np.array(aims) / burden
            prover.spend(covers.size * len(contexts) // 10, steps=len(contexts))
            for generators in range(_MOST_GENERATORS + 1):
                (cell,) = (candidates["generators"] == generators).nonzero()
                most = width * _SHARES[steps - 1]
                done, due = len(self._nodes), prover.work + _WORK_A_BODY * most
                for at in _in_turn(scores.take(cell, axis=1)):
                    if len(self._nodes) - done >= most or prover.work > due or prover.monitor.should_stop():
                        break
                    if self.is_full:
                        return len(self._nodes) - before
                    self._refine(entries[waiting[cell[at]]])
        return len(self._nodes) - before

    @property
    def is_full(self) -> bool:
        return self._bytes + self._examiner.bytes_in_frames > _MOST_BYTES

    def parts(self) -> Parts:
        levels = [level.all() for level in self._levels]
        entries = np.concatenate([each for each, _ in levels], dtype=_ENTRY)
        (chosen,) = (entries["pieces"] < 2).nonzero()
        entries, covers = (
            entries[chosen],
            np.concatenate([each for _, each in levels], axis=1).take(chosen, axis=1),
        )
        affirmed = len(entries)
        if self.language.bias.negation:
            steps = np.repeat(np.arange(1, MOST_STEPS + 1), [len(each) for each, _ in levels]).take(chosen)
            short = [
                at
                for at in ((steps > 1) & (steps <= _MOST_DENIED)).nonzero()[0].tolist()
                if self._is_positive(entries[at])
            ]
            everyone = self.sample.positive | self.sample.negative
            entries, covers = (
                np.concatenate([entries, entries[short]]),
                np.hstack([covers, ~covers[:, short] & everyone[:, None]]),
            )
            entries["cost"][affirmed:] += 1
        kept = different(covers, entries["cost"])
        entries = entries[kept]
        self.language.prover.spend(covers.size // 4)

        def body(at: int) -> Body:
            found = self._body(entries[at])
            return found if kept[at] < affirmed else denied(found)

        return Parts(covers.take(kept, axis=1), entries["cost"], entries["size"], entries["variables"], body)

    def _is_positive(self, entry: np.void) -> bool:
        parent = self._nodes[entry["parent"]]
        return not any(each.negation for each in (*parent.body, parent.frame.tests[entry["test"]].literal))

    def _score(self, covers: Covers, context: Covers) -> NDArray[np.float64]:
        """A body that covers no negative needs no refining. Any other may yet be worth it."""
        promise, positives, negatives = self.sample.promise(covers, context)
        return np.where(
            (negatives > 0) | (not self.sample.negatives), np.maximum(promise, 1e-3 * positives), 0
        )

    def _body(self, entry: np.void) -> Body:
        body, frame, *_ = self._nodes[entry["parent"]]
        return *body, frame.tests[entry["test"]].literal.numbered(len(frame.slots))

    def _refine(self, entry: np.void) -> None:
        if not entry["open"]:
            return
        entry["open"] = False
        parent, test, body = self._nodes[entry["parent"]], int(entry["test"]), self._body(entry)
        if (key := shape(body, self.sample.arity)) in self._shapes:
            return
        self._shapes.add(key)
        if found := parent.frame.refined(parent.rows, test):
            frame, rows = found
            touched = int(parent.frame.traits["touches"][test])
            piece = (1 << len(frame.slots)) - (1 << len(parent.frame.slots))
            piece += sum(each for each in parent.pieces if each & touched)
            self._expand(
                Refined(body, frame, rows, (*(each for each in parent.pieces if not each & touched), piece)),
                entry,
            )

    def _expand(self, node: Refined, entry: np.void) -> None:
        bias, traits = self.language.bias, node.frame.traits
        pieces = 1 + sum((traits["touches"] & each == 0 for each in node.pieces), np.zeros(len(traits), int))
        allowed = entry["size"] + traits["size"] <= bias.max_body
        allowed &= self.sample.arity + entry["variables"] + traits["variables"] <= bias.max_variables
        if node.body:
            allowed &= (pieces <= 2) & (traits["generates"] | (traits["touches"] != 0))
        deniable = bias.negation and len(node.body) < _MOST_DENIED
        tests, covers = node.frame.refinements(node.rows, allowed, deniable)
        positives, negatives = self.sample.counts(covers)
        (enough,) = (positives + deniable * negatives >= self.support).nonzero()
        tests, covers = tests.take(enough), covers.take(enough, axis=1)
        traits, entries = traits[tests], np.zeros(len(tests), _ENTRY)
        for name in ("cost", "size", "variables"):
            entries[name] = entry[name] + traits[name]
        entries["generators"] = entry["generators"] + traits["generates"]
        entries["pieces"], entries["rows"] = pieces.take(tests), len(node.rows) * traits["fan_out"]
        entries["parent"], entries["test"] = len(self._nodes), tests
        has_room = entries["size"] + (entries["pieces"] > 1) < bias.max_body
        entries["open"] = has_room & (entries["generators"] > 0) & (entries["rows"] <= 2 * MOST_ROWS)
        self._levels[len(node.body)].add(entries, covers)
        self._bytes += _COPIES * (entries.nbytes + covers.nbytes)
        self._nodes.append(node)


def _in_turn(scores: NDArray[np.float64]) -> Iterator[int]:
    """The best column of each row, then the second best of each, and so on while they score."""
    order = np.argsort(-scores, axis=1, kind="stable")
    yield from order.T[np.take_along_axis(scores, order, axis=1).T > 0]


def _likeness(covers: Covers, used: Sequence[Covers]) -> NDArray[np.float64]:
    """How far each cover overlaps with the nearest of the used ones, if by more than half."""

    def size(some: Covers) -> Ids:
        return np.asarray(np.bitwise_count(some).sum(axis=0))

    sizes, best = size(covers), np.zeros(covers.shape[1])
    for each in {each.tobytes(): each for each in used}.values():
        common = size(covers & each[:, None])
        np.maximum(best, common / (sizes + size(each) - common), out=best)
    return np.where(best > 0.5, best, 0)
