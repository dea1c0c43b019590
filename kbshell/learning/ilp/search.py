"""Rounds of ever wider search, until more work stops paying."""

from kbshell.data.table import Bools
from kbshell.errors import counted
from kbshell.learning.ilp.covering import Covering
from kbshell.learning.ilp.frames import Frame
from kbshell.learning.ilp.goals import proves
from kbshell.learning.ilp.literals import Examiner
from kbshell.learning.ilp.modes import Language
from kbshell.learning.ilp.paths import paths
from kbshell.learning.ilp.pool import MOST_STEPS, Pool
from kbshell.learning.ilp.recursion import Recursion
from kbshell.learning.ilp.sample import ExampleTable
from kbshell.learning.ilp.selection import FEW, Hypothesis, union

_USUAL, _LACKING = 2_500, 40_000  # patience, in the prover's units of work
_MOST_IF_EXACT = 10_000  # patience with a short theory that has no errors, however heavy the task
_HEAD_START = 250  # for recursion: a short program bounds all the rest
_NOISE = 0.25  # errors for each example of the smaller class
_BALANCE = 2  # work on parts for each unit on joining them
_LONG = 20  # literals
_MOST_PATHS = 3
_MOST_WORK = 200_000


class Search:
    """`best` is the shortest description so far, and `ended` stays empty until there is a reason to end."""

    def __init__(self, sample: ExampleTable, language: Language, effort: float = 1.0) -> None:
        self.sample = sample
        self.language = language
        self.effort = effort
        self.prover = language.prover
        self.ended = ""  # `solved`, `exhausted`, `effort`, `time` or `interrupted`
        self.best = self._plain = Hypothesis((), (), 0, sample.errors(union((), sample)))
        self._began = self._gained = self.prover.work
        self._width = 2
        self._tried: set[int] = set()  # the examples from which paths were sought
        self._first_round = 0.0  # its work, which tells how heavy the task is
        self._joining = 0.0  # the work of making clauses from parts, in the last round
        self._growing = 0.0  # the work of refining parts, in all rounds
        support = max(
            language.bias.min_positives, 1 if sample.positives < FEW or min(sample.weights) > 1 else 2
        )
        examiner = Examiner(language)
        self.root = Frame.of(examiner, sample, language.head)
        self.pool = Pool(self.root, support)
        self.covering = Covering(sample, language, support)
        self._recursion = Recursion(sample, examiner)
        self._programs = self._recursion.programs() if language.bias.recursion else None
        self._recur(_HEAD_START)

    def finish(self) -> "Search":
        while not self.ended:
            self.advance()
        return self

    def advance(self) -> None:
        """One round, half as wide again as the last."""
        prover, before, length = self.prover, self.prover.work, self._length(self.best)
        grown, refined = self._grow(), prover.work
        if self._first_round and self.best.errors:
            self._find_paths()
        self._plain = self.covering.best(self.pool.parts(), self._width)
        self._joining = prover.work - refined
        self.best = min(self._plain, self.best, key=self._length)
        spent = prover.work - before
        # Recursion gets most of the work while it may be what is missing, and otherwise a little.
        self._recur(spent * (8 if self._is_doubtful() else 1 if self.best.errors else 0.3))
        if self._length(self.best) < 0.98 * length:
            self._gained = prover.work
        self._width += self._width // 2
        self._first_round = self._first_round or spent
        due = min(self._gained + self._patience(), self._began + self.effort * _MOST_WORK)
        summary = f"{counted(len(self.best.bodies), 'clause')}, {counted(round(self.best.errors), 'error')}"
        monitor = prover.monitor
        monitor.progress(f"Best so far: {summary}", prover.work - self._began, due - self._began)
        monitor.trace(
            f"Refined {counted(grown, 'body', 'bodies')}. Best so far: {summary}, cost {self.best.cost:.4g}."
        )
        exhausted = not grown and not self._programs
        if monitor.should_stop():
            self.ended = "interrupted" if monitor.interrupted else "time"
        elif exhausted or prover.work + spent > due:
            self._recur(self.effort * _USUAL * (4 if self.best.errors else 1), short_only=True)
            self.ended = (
                "solved"
                if not self.best.errors
                else "exhausted"
                if exhausted and not self.pool.is_full
                else "effort"
            )

    def proves(self, examples: ExampleTable) -> Bools:
        """Which of other examples the best theory covers."""
        return proves(self.best.bodies, examples.table, self.language)[0]

    def _grow(self) -> int:
        """Refine parts in proportion to the work that joining them took, and say how many."""
        longest = MOST_STEPS if self.best.errors else int(self.best.cost - 1.01)
        contexts, used = self.covering.contexts(self._plain), self.covering.used(self._plain)
        # A long patchwork takes much joining, and yet a few more parts often replace it.
        allowance = min(_BALANCE * self._joining, max(_USUAL, 2 * self._growing))
        began, grown = self.prover.work, 0
        while more := self.pool.grow(contexts, self._width, longest, used):
            grown += more
            if self.prover.work >= began + allowance:
                break
        self._growing += self.prover.work - began
        return grown

    def _find_paths(self) -> None:
        """From the first positive that is neither covered nor tried as yet."""
        sample = self.sample
        missed = sample.members(sample.positive & ~union(self.best.covers, sample)).nonzero()[0].tolist()
        for row in [each for each in missed if each not in self._tried][: len(self._tried) < _MOST_PATHS]:
            self._tried.add(row)
            for body in paths([int(ids[row]) for ids in sample.table.columns.values()], self.language):
                self.covering.offer(body)

    def _length(self, hypothesis: Hypothesis) -> float:
        return hypothesis.length(self.sample)

    def _recur(self, work: float, short_only: bool = False) -> None:
        due, monitor = self.prover.work + work, self.prover.monitor
        while self._programs and self.prover.work < due and not monitor.should_stop():
            if short_only and self._recursion.has_begun_long:
                return
            self._recursion.bound = self._length(self.best)
            found = next(self._programs, False)
            if found is False:
                self._programs = None
            elif isinstance(found, Hypothesis):
                self.best = min(self.best, found, key=self._length)

    def _is_doubtful(self) -> bool:
        """Whether the theory is hardly shorter than its examples, so that it may stand in for a recursion."""
        best = self.best
        unsettled = self._programs is not None and (best is self._plain or best.errors > 0)
        return unsettled and best.cost + best.errors > 0.6 * self.sample.positives

    def _patience(self) -> float:
        """The work that goes on after the last gain.

        Errors seldom are noise if they are all missed positives, and the less so the more there are.
        """
        best, sample = self.best, self.sample
        usual = max(_USUAL, self._first_round * (4 if best.errors else 2))
        if not best.errors:  # a long theory is more often a patchwork for a short one not yet found
            usual = min(usual, _MOST_IF_EXACT) * max(1, best.cost / _LONG)
        if self._is_doubtful() or (best.errors and not sample.counts(union(best.covers, sample))[1]):
            return self.effort * max(_LACKING, 4 * usual)
        smaller = min(sample.positives * sample.weights[0], sample.negatives * sample.weights[1])
        unexplained = max(0.0, best.errors / smaller - _NOISE)
        so_far = self._gained - self._began if best.errors else 0
        return self.effort * (usual + _LACKING * unexplained + so_far)
