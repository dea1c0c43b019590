"""Counts and times of requests, in the text format of Prometheus."""

import os
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate

from kbshell.service.publishing import ServedBase

BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, float("inf"))  # seconds


class Metrics:
    """Each worker process counts for itself, under its own label."""

    def __init__(self) -> None:
        self.decisions: Counter[str] = Counter()
        self._requests: Counter[tuple[str, int]] = Counter()
        self._times: dict[str, list[int]] = defaultdict(lambda: [0] * len(BUCKETS))
        self._seconds: dict[str, float] = defaultdict(float)

    def observe(self, route: str, status: int, seconds: float) -> None:
        self._requests[route, status] += 1
        self._times[route][bisect_left(BUCKETS, seconds)] += 1
        self._seconds[route] += seconds

    def text(self, served_bases: Iterable[ServedBase]) -> str:
        return "".join(f"{line}\n" for line in self._lines(served_bases))

    def _lines(self, served_bases: Iterable[ServedBase]) -> Iterator[str]:
        yield "# TYPE kbshell_requests_total counter"
        for (route, status), count in self._requests.items():
            yield _sample("requests_total", count, route=route, status=status)
        yield "# TYPE kbshell_request_seconds histogram"
        for route, counts in self._times.items():
            for limit, count in zip(BUCKETS, accumulate(counts)):
                yield _sample(
                    "request_seconds_bucket", count, route=route, le=str(limit).replace("inf", "+Inf")
                )
            yield _sample("request_seconds_sum", self._seconds[route], route=route)
            yield _sample("request_seconds_count", sum(counts), route=route)
        yield "# TYPE kbshell_decisions_total counter"
        yield from (_sample("decisions_total", count, base=base) for base, count in self.decisions.items())
        yield "# TYPE kbshell_base_current gauge"
        for each in served_bases:
            yield _sample(
                "base_current", int(not each.obstacle), base=each.name, version=each.snapshot.version
            )


def _sample(name: str, value: float, **labels: object) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})
    pairs = (
        f'{key}="{str(text).translate(escapes)}"' for key, text in (labels | {"worker": os.getpid()}).items()
    )
    return f"kbshell_{name}{{{','.join(pairs)}}} {value}"
