"""Pairs the items of an old and a new list, in linear time."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T")


class Pairing(Generic[T]):
    """`old` and `new` hold what has no partner yet."""

    def __init__(self, old: Iterable[T], new: Iterable[T]) -> None:
        self.old, self.new = list(old), list(new)

    def by(self, key: Callable[[T], Hashable]) -> list[tuple[T, T]]:
        """Take out the pairs that have one key, unless that is None."""
        return self.by_any(lambda each: () if (own := key(each)) is None else (own,))

    def by_any(self, keys: Callable[[T], Iterable[Hashable]]) -> list[tuple[T, T]]:
        """Take out the pairs that share a key. A new item's earlier keys are tried first."""
        if not (self.old and self.new):
            return []
        waiting: dict[Hashable, list[int]] = defaultdict(list)
        for at in reversed(range(len(self.old))):
            for key in keys(self.old[at]):
                waiting[key].append(at)
        partners: dict[int, T] = {}
        unpaired = []
        for each in self.new:
            for places in (waiting.get(key, []) for key in keys(each)):
                while places and places[-1] in partners:
                    places.pop()
                if places:
                    partners[places[-1]] = each
                    break
            else:
                unpaired.append(each)
        pairs = [(self.old[at], each) for at, each in partners.items()]
        self.old, self.new = [each for at, each in enumerate(self.old) if at not in partners], unpaired
        return pairs


def all_but_one(parts: tuple[Hashable, ...]) -> list[Hashable]:
    """Keys that two rows share if they differ in one part, the last part first."""
    return [(at, parts[:at], parts[at + 1 :]) for at in reversed(range(len(parts)))] if len(parts) > 1 else []
