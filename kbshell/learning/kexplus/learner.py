"""The `kex+` method: its settings, and the way from examples to a tidy base."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from numba.core import event

from kbshell.data.table import Floats, Ints, Numeric
from kbshell.errors import KbshellError, counted, did_you_mean, listing
from kbshell.language.printer import format_statement
from kbshell.learning.kexplus.fitting import Likelihood
from kbshell.learning.kexplus.grid import Grid
from kbshell.learning.kexplus.induction import Induction, Limits
from kbshell.learning.kexplus.wording import worded
from kbshell.learning.learner import Examples
from kbshell.learning.rulebase import theory_of
from kbshell.learning.screening import class_code
from kbshell.learning.validation import balanced_sample
from kbshell.model import Rule, Theory
from kbshell.progress import Monitor

PAGE = 150  # rules, unless there are so many classes that each would have fewer than three


@dataclass(frozen=True)
class KexPlus:
    max_rules: int | None = None
    max_conditions: int = 4
    increasing: tuple[str, ...] = ()  # numeric columns, more of which never lowers the belief in `toward`
    decreasing: tuple[str, ...] = ()
    toward: str | None = None
    strict: bool = False  # whether to keep only rules that are beyond doubt
    sample: int = 60_000  # rows in which rules are sought; their weights are fitted to all
    seed: int = 0

    def __post_init__(self) -> None:
        for name, least in (("max_rules", 0), ("max_conditions", 1), ("sample", 100)):
            value = getattr(self, name)
            if (value, name) != (None, "max_rules") and not (isinstance(value, (int, np.integer)) and value >= least):
                raise KbshellError(f"`{name}` must be a whole number, {least} or more.")

    def fit(self, examples: Examples, monitor: Monitor) -> Theory:
        return theory_of(examples, self.rules(examples, monitor), "Learned by kex+.")

    def rules(self, examples: Examples, monitor: Monitor, offset: Floats | None = None) -> list[Rule]:
        """An `always` rule, then the others, strongest first.

        They add to `offset`, if that holds the log-odds that other knowledge gives each row and class.
        """
        whole = _likelihood(examples, offset)
        rows = balanced_sample(whole.labels, self.sample, self.seed)
        sampled = len(rows) < len(examples)
        grid = Grid.of(examples.take(rows) if sampled else examples)
        with _noting_compilation(monitor):
            limits = self._limits(examples, grid)
            induction = Induction(grid, whole.sample(rows) if sampled else whole, limits, self.seed)
            if grid.scales and limits.rules and not monitor.should_stop():
                self._grow(induction, examples, monitor)
            grid = grid.over(examples.inputs) if sampled else grid
            rules, weights = induction.finished(grid, whole)
        if self.max_rules is None and induction.size >= limits.rules:
            monitor.note(f"Stopped at {limits.rules} rules, to stay readable. --max-rules allows more.")
        return worded(grid, examples.target, rules, weights)

    def _grow(self, induction: Induction, examples: Examples, monitor: Monitor) -> None:
        before = set(induction.rules)
        for done, _ in enumerate(induction.rounds(self.strict), 1):
            monitor.progress(f"Learning, {counted(induction.size, 'rule')}", done)
            if monitor.tracing:
                loss = induction.fit.loss / induction.grid.rows
                bar = "strict" if induction.strict else "lenient"
                monitor.trace(f"Round {done} ({bar}): {counted(induction.size, 'rule')}, loss {loss:.4f} a row")
                new = [place for place, rule in enumerate(induction.rules) if rule not in before]
                added = [induction.rules[place] for place in new], induction.fit.weights[new]
                for rule in worded(induction.grid, examples.target, *added, counts=False):
                    monitor.trace(f"  + {format_statement(rule, None)}")
                before = set(induction.rules)
            if monitor.should_stop():
                break

    def _limits(self, examples: Examples, grid: Grid) -> Limits:
        most = max(PAGE, 3 * len(examples.target.values)) if self.max_rules is None else self.max_rules
        return Limits(most, self.max_conditions, self._trends(examples, grid))

    def _trends(self, examples: Examples, grid: Grid) -> Ints:
        """What may raise one class may only lower the others."""
        target, names = examples.target, [scale.column.name for scale in grid.scales]
        trends = np.zeros((len(target.values), len(names)), int)
        for trend, chosen in ((1, self.increasing), (-1, self.decreasing)):
            for name in chosen:
                if name not in names:
                    raise KbshellError(f"There is no input `{name}`. {did_you_mean(name, names)}".strip())
                if not isinstance(examples.inputs[name], Numeric):
                    raise KbshellError(f"`{name}` holds categories, which have no order to be monotone in.")
                if trends[0, names.index(name)] == trend:
                    raise KbshellError(f"`{name}` cannot be both increasing and decreasing.")
                trends[:, names.index(name)] = -trend
        if trends.any():
            if self.toward is None:
                raise KbshellError(f"Say with --toward which belief is to be monotone: {listing(target.values)}.")
            trends[class_code(target, self.toward)] *= -1
        return trends


def _likelihood(examples: Examples, offset: Floats | None) -> Likelihood:
    """Weights are scaled to a mean of 1, since evidence is counted in rows."""
    weights = examples.row_weights
    scores = np.zeros((len(examples.target.values), len(examples))) if offset is None else offset.T.astype(float, order="C")
    return Likelihood(examples.target.codes, weights / weights.mean(), scores)


class _Compiling(event.Listener):  # type: ignore[misc]
    def __init__(self, monitor: Monitor) -> None:
        self.monitor, self.said = monitor, False

    def on_start(self, _: object) -> None:
        if not self.said:
            self.said = True
            self.monitor.note("Compiling the learner for this machine. It takes a few seconds, only this once.")

    def on_end(self, _: object) -> None:
        pass


def _noting_compilation(monitor: Monitor):
    return event.install_listener("numba:compile", _Compiling(monitor))
