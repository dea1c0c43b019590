"""Overlaps the steps of a stream of parts. Polars and numpy release the interpreter while they work."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def map_ahead(work: Callable[[T], R], parts: Iterable[T]) -> Iterator[R]:
    """`map`, in which another thread works on the next part while the caller uses the last result."""
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(1) as pool:
        for part in parts:
            pending.append(pool.submit(work, part))
            if len(pending) > 1:
                yield pending.popleft().result()
        if pending:
            yield pending.popleft().result()
