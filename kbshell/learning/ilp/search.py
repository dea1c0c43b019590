"""Rounds of ever wider search, until more work stops paying."""

from collections.abc import Iterator
from typing import NamedTuple

from kbshell.errors import counted
from kbshell.learning.ilp.covering import Covering
from kbshell.learning.ilp.frames import Frame
from kbshell.learning.ilp.literals import Examiner
from kbshell.learning.ilp.modes import Language
from kbshell.learning.ilp.pool import MOST_STEPS, Pool
from kbshell.learning.ilp.recursion import Recursion
from kbshell.learning.ilp.sample import Sample
from kbshell.learning.ilp.selection import Hypothesis, union

# The work that goes on after the last gain: on a theory with no errors, on one whose errors look like
# noise, and on one that only lacks clauses.
_PATIENCE = {"exact": 1_500, "noisy": 2_500, "partial": 40_000}
_MOST_WORK = 200_000


class Outcome(NamedTuple):
    """`ended` is why the search did: `solved`, `exhausted`, `effort`, `time` or `interrupted`."""

    hypothesis: Hypothesis
    ended: str
    covering: Covering
    pool: Pool


def search(sample: Sample, language: Language, effort: float = 1.0) -> Outcome:
    prover, monitor = language.prover, language.prover.monitor
    support = max(language.bias.min_positives, 1 if sample.positives < 25 else 2)
    examiner, began = Examiner(language), prover.work
    pool = Pool(Frame.of(examiner, sample, language.head), support)
    covering, recursion = Covering(sample, language, support), Recursion(sample, examiner)
    programs: Iterator[Hypothesis | None] | None = recursion.programs() if language.bias.recursion else None
    best = plain = Hypothesis((), (), 0, sample.errors(union((), sample)))
    gained, width = began, 2
    while True:
        before, length = prover.work, best.length(sample)
        grown = pool.grow(covering.contexts(plain), width, _longest(best))
        plain = covering.best(pool.parts())
        best = min(best, plain, key=lambda each: each.length(sample))
        due = prover.work + (prover.work - before) * (3 if best.errors else 1)
        while programs and prover.work < due and not monitor.should_stop():
            recursion.bound = best.length(sample)
            found = next(programs, False)
            if found is False:
                programs = None
            elif found and found.length(sample) < recursion.bound:
                best = found
        if best.length(sample) < 0.98 * length:
            gained = prover.work
        patience = effort * _PATIENCE[_state(best, sample)] + (gained - began) / 2
        summary = f"{counted(len(best.bodies), 'clause')}, {counted(round(best.errors), 'error')}"
        monitor.progress(f"Best so far: {summary}", prover.work - began, gained - began + patience)
        monitor.trace(
            f"Refined {counted(grown, 'body', 'bodies')}: {summary}, cost {best.cost:.4g}. {prover.work:.0f}"
        )
        if monitor.should_stop():
            return Outcome(best, "interrupted" if monitor.interrupted else "time", covering, pool)
        exhausted = not grown and not programs
        if exhausted or prover.work > min(gained + patience, began + effort * _MOST_WORK):
            ended = "solved" if not best.errors else "exhausted" if exhausted else "effort"
            return Outcome(best, ended, covering, pool)
        width += max(1, width // 2)


def _longest(best: Hypothesis) -> int:
    """A part is of no use if it is longer than an exact theory."""
    return MOST_STEPS if best.errors else int(best.cost - 1.01)


def _state(best: Hypothesis, sample: Sample) -> str:
    if not best.errors:
        return "exact"
    return "noisy" if sample.counts(union(best.covers, sample))[1] else "partial"
