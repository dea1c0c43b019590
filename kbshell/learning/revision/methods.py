"""The ways to improve a base, in the one shape that `review` runs."""

import math
from dataclasses import dataclass

from kbshell.errors import KbshellError
from kbshell.learning.learner import Examples
from kbshell.learning.revision.extraction import extracted, inlined
from kbshell.learning.revision.retesting import retest
from kbshell.learning.revision.review import Method
from kbshell.learning.revision.revising import revise
from kbshell.learning.revision.tuning import Tuner
from kbshell.model import Theory
from kbshell.progress import Monitor

REVISERS: dict[str, Method] = {
    "kex+": lambda theory, examples, monitor: [revise(theory, examples, monitor)],
    "kex": lambda theory, examples, monitor: [retest(theory, examples, monitor)],
}


@dataclass(frozen=True)
class Tuning:
    pull: float = Tuner.pull
    grow: bool = False
    extract: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 < self.pull < math.inf:
            raise KbshellError("The pull must be a number above 0.")

    def __call__(self, theory: Theory, examples: Examples, monitor: Monitor) -> list[Theory]:
        tuned = Tuner(self.pull, self.grow, self.seed)(theory, examples, monitor)
        return [tuned, inlined(extracted(tuned, examples), theory)] if self.extract else [tuned]
