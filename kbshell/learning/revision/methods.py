"""The ways to improve a base, in the one shape that `review` runs."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from kbshell.errors import KbshellError
from kbshell.learning.core.unknowns import neutral_to_unknowns
from kbshell.learning.learner import AnyExamples, Examples
from kbshell.learning.revision.additive import AdditiveRevision, is_additive
from kbshell.learning.revision.extraction import extracted, inlined, without_learned_remarks
from kbshell.learning.revision.features import with_new_values
from kbshell.learning.revision.gaps import is_softened, takes_doubts
from kbshell.learning.revision.retesting import retest
from kbshell.learning.revision.review import RevisionMethod
from kbshell.learning.revision.revising import Reviser
from kbshell.learning.revision.tuning import Tuner
from kbshell.model import Theory
from kbshell.progress import Monitor


class EditSearch:
    """The method `kex+`."""

    def __init__(self) -> None:
        self._reviser = Reviser()

    def __call__(
        self, theory: Theory, examples: AnyExamples, monitor: Monitor, warm: bool = False
    ) -> list[Theory]:
        if isinstance(examples, Examples) and not is_additive(theory, examples.target.name):
            return [_as_careful(theory, self._reviser.revise(theory, examples, monitor, warm), examples)]
        return AdditiveRevision()(with_new_values(theory, examples.inputs), examples, monitor)


def _retested(theory: Theory, examples: AnyExamples, monitor: Monitor, warm: bool = False) -> list[Theory]:
    if not isinstance(examples, Examples):
        raise KbshellError(f"The method `kex` revises classes, but `{examples.target.name}` is a number.")
    return [_as_careful(theory, retest(theory, examples, monitor), examples)]


def _as_careful(old: Theory, new: Theory, examples: Examples) -> Theory:
    """Learned and softened rules must allow for missing answers. An expert's keep their wording."""
    is_learned = any(rule.notes.doubt or rule.notes.support for rule in old.rules)
    goal = examples.target.name
    is_ours = is_learned or (is_softened(old, new, goal) and takes_doubts(new, goal))
    return neutral_to_unknowns(new, examples) if new != old and is_ours else new


REVISERS: dict[str, Callable[[], RevisionMethod]] = {"kex+": EditSearch, "kex": lambda: _retested}


@dataclass(frozen=True)
class Tuning:
    pull: float = Tuner.pull
    grow: bool = False
    extract: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 < self.pull < math.inf:
            raise KbshellError("The pull must be a number above 0.")

    def __call__(
        self, theory: Theory, examples: AnyExamples, monitor: Monitor, warm: bool = False
    ) -> list[Theory]:
        if not isinstance(examples, Examples) and self.extract:
            raise KbshellError(f"Logical rules decide classes, but `{examples.target.name}` is a number.")
        if not isinstance(examples, Examples) or (
            is_additive(theory, examples.target.name) and not self.extract
        ):
            return AdditiveRevision(self.pull, self.grow)(theory, examples, monitor)
        theory = without_learned_remarks(theory, examples.target.name) if self.extract else theory
        tuned = Tuner(self.pull, self.grow, self.seed)(theory, examples, monitor)
        if self.extract:
            return [tuned, inlined(extracted(tuned, examples), theory)]
        # All weights have moved, so those of a flat base may as well allow for missing answers.
        is_flat = takes_doubts(tuned, examples.target.name)
        return [neutral_to_unknowns(tuned, examples) if is_flat and tuned != theory else tuned]
