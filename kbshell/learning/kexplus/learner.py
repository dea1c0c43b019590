"""The `kex+` method: its settings, and the way from examples to a tidy base."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numba.core import event

from kbshell.data.table import Floats
from kbshell.errors import KbshellError, counted
from kbshell.language.printer import format_statement
from kbshell.learning.kexplus.fitting import Likelihood
from kbshell.learning.kexplus.grid import Candidate, Grid
from kbshell.learning.kexplus.induction import Induction
from kbshell.learning.kexplus.limits import Limits, trends_of
from kbshell.learning.kexplus.wording import worded
from kbshell.learning.learner import Examples
from kbshell.learning.parts.rulebase import theory_of
from kbshell.learning.validation import balanced_sample
from kbshell.model import Rule, Theory
from kbshell.progress import Monitor

PAGE = 150  # rules, unless there are more than 100 classes
NOTHING = """Learned by kex+, which found no rule that chance would not explain as well.
The methods kex and id3 describe a table even if it is too small to show more."""
NO_CACHE = "on every run until NUMBA_CACHE_DIR names a folder that can be written."


@dataclass(frozen=True)
class KexPlus:
    max_rules: int | None = None
    max_conditions: int = 4
    increasing: tuple[str, ...] = ()  # numeric columns, more of which never lowers the belief in `toward`
    decreasing: tuple[str, ...] = ()
    toward: str | None = None
    strict: bool = False  # whether to keep only rules that are beyond doubt
    sample: int | None = None  # rows in which rules are sought; their weights are fitted to all
    seed: int = 0

    def __post_init__(self) -> None:
        for name, least in (("max_rules", 0), ("max_conditions", 1), ("sample", 100)):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Integral) and int(value) >= least):
                raise KbshellError(f"The setting `{name}` must be a whole number, {least} or more.")
        for name in ("increasing", "decreasing"):
            names = getattr(self, name)
            object.__setattr__(self, name, (names,) if isinstance(names, str) else tuple(names))

    def fit(self, examples: Examples, monitor: Monitor) -> Theory:
        return self.course().fit(examples, monitor)

    def rules(self, examples: Examples, monitor: Monitor, offset: Floats | None = None) -> list[Rule]:
        """An `always` rule, then the others, strongest first.

        They add to `offset`, if that holds the log-odds that other knowledge gives each row and class.
        """
        return self.course().rules(examples, monitor, offset)

    def course(self) -> "Course":
        return Course(self)


@dataclass
class Course:
    """A learner each of whose fits goes on from the one before, which had some of the same rows."""

    settings: KexPlus
    induction: Induction | None = None

    def fit(self, examples: Examples, monitor: Monitor) -> Theory:
        rules = self.rules(examples, monitor)
        return theory_of(examples, rules, "Learned by kex+." if rules[1:] else NOTHING)

    def rules(self, examples: Examples, monitor: Monitor, offset: Floats | None = None) -> list[Rule]:
        settings, whole = self.settings, _likelihood(examples, offset)
        size = settings.sample or min(15_000 + len(examples) // 12, 100_000)
        rows = balanced_sample(whole.labels, size, settings.seed)
        sampled = len(rows) < len(examples)
        with event.install_listener("numba:compile", _Compiling(monitor)):
            part = (examples.take(rows), whole.sample(rows)) if sampled else (examples, whole)
            induction = self._begin(*part)
            if induction.grid.scales and induction.limits.rules:
                _watch(induction, examples, monitor)
            if sampled:
                induction.turn_to(induction.grid.over(examples.inputs), whole)
            grid, rules, weights = induction.finished()
        if settings.max_rules is None and induction.size >= induction.limits.rules:
            monitor.note(f"Stopped at {induction.size} rules, to stay readable. --max-rules allows more.")
        return worded(grid, examples.target, rules, weights)

    def heed(self, unseen: Examples) -> None:
        """Let rows that the last fit did not have set the ridge of the next."""
        assert self.induction
        self.induction.calibrate(self.induction.grid.over(unseen.inputs), _likelihood(unseen, None))

    def _begin(self, examples: Examples, likelihood: Likelihood) -> Induction:
        if self.induction:
            self.induction.turn_to(self.induction.grid.over(examples.inputs), likelihood)
            return self.induction
        settings, grid, target = self.settings, Grid.of(examples), examples.target
        most = max(PAGE, 3 * len(target.values) // 2) if settings.max_rules is None else settings.max_rules
        trends = trends_of(grid, target, settings.increasing, settings.decreasing, settings.toward)
        limits = Limits(most, settings.max_conditions, settings.strict, trends, grid.sizes)
        self.induction = Induction(grid, likelihood, limits, settings.seed)
        return self.induction


def _likelihood(examples: Examples, offset: Floats | None) -> Likelihood:
    """Weights are scaled to a mean of 1, since evidence is counted in rows."""
    weights, shape = examples.row_weights, (len(examples.target.values), len(examples))
    scores = np.zeros(shape) if offset is None else offset.T.astype(float, order="C")
    return Likelihood(examples.target.codes.astype(np.intp), weights / weights.mean(), scores)


def _watch(induction: Induction, examples: Examples, monitor: Monitor) -> None:
    """Run the rounds for as long as the monitor allows."""
    shown: list[Candidate] = []
    for done, _ in enumerate(induction.rounds(), 1):
        size = counted(induction.size, "rule")
        monitor.progress(f"Learning, {size}", done)
        if monitor.tracing:
            bar, loss = "lenient" if induction.bar.leniency else "strict", induction.fit.misfit
            monitor.trace(f"Round {done} ({bar}): {size}, log loss {loss / induction.grid.rows:.4f}")
            new = [place for place, rule in enumerate(induction.rules) if rule not in shown]
            added = [induction.rules[place] for place in new], induction.weights[new]
            for rule in worded(induction.grid, examples.target, *added, counts=False):
                monitor.trace(f"  + {format_statement(rule, None)}")
            shown = induction.rules
        if monitor.should_stop():
            return


class _Compiling(event.Listener):
    """Tells the user why the very first run is slow."""

    def __init__(self, monitor: Monitor) -> None:
        self.monitor, self.said = monitor, False

    def on_start(self, compiling: Any) -> None:
        if not self.said:
            self.said = True
            self.monitor.note(
                "Compiling the learner for this machine. It takes a few seconds, "
                + ("this once." if compiling.data["dispatcher"].stats.cache_path else NO_CACHE)
            )

    def on_end(self, _: object) -> None:
        pass
