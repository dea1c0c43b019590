"""`evolve`: rules from an environment's rewards."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypedDict, Unpack

from kbshell.base import KnowledgeBase
from kbshell.data.folders import WORKBOOK_SUFFIXES
from kbshell.data.options import AS_FOUND, ReadOptions
from kbshell.errors import KbshellError
from kbshell.files import PathLike, write_text
from kbshell.learning.calibration import calibrated
from kbshell.learning.core.unknowns import Calibration
from kbshell.learning.dates import DateParts
from kbshell.learning.evolution.checkpoint import load_run, run_text, saved_senses
from kbshell.learning.evolution.environments.base import Environment
from kbshell.learning.evolution.environments.catalogue import open_environment
from kbshell.learning.evolution.environments.gym import Gym
from kbshell.learning.evolution.environments.quizzes import Cases
from kbshell.learning.evolution.knowledge import MOST_RULES, Consulting, knowledge_of
from kbshell.learning.evolution.measuring import Exam, Player, examine
from kbshell.learning.evolution.run import Plan, Point, Run
from kbshell.learning.evolution.senses import Sense
from kbshell.learning.screening import note_calendar_dates
from kbshell.model import Theory
from kbshell.progress import Monitor

TABLES = (".csv", ".tsv", ".parquet", ".gz", *WORKBOOK_SUFFIXES)
NO_RULES = "A population with internal state cannot be written as rules, only saved as plain data"


@dataclass
class Evolution:
    """The outcome of a run. Its figures come from an exam whose trials had no part in choosing the policy."""

    run: Run
    examination: Environment
    max_rules: int
    finished: bool = False

    @property
    def trials(self) -> int:
        return self.run.done

    @property
    def curve(self) -> list[Point]:
        return self.run.curve

    @property
    def performance(self) -> float:
        """How well the greedy policy does, by `run.task.measure`."""
        return self._exam.performance

    @property
    def classifiers(self) -> int:
        return len(self.run.best().classifiers())

    @cached_property
    def kb(self) -> KnowledgeBase:
        """The population, compacted."""
        world = self.run.original
        return KnowledgeBase(world.dates.in_rules(self._rules) if isinstance(world, Cases) else self._rules)

    @cached_property
    def agreement(self) -> float:
        """The share of the exam's situations in which `kb` decides as the population does."""
        return self._consulting.agreement(self._exam)

    @cached_property
    def kb_performance(self) -> float:
        return self._examine(self._consulting).performance

    def save(self, path: PathLike) -> None:
        """Write the whole run as plain data, for `resume`."""
        write_text(path, run_text(self.run))

    @cached_property
    def _rules(self) -> Theory:
        """Those that read the senses. From a table, they allow for missing answers."""
        if self.run.settings.memory:
            raise KbshellError(f"{NO_RULES}.")
        rules, world = knowledge_of(self.run, self.run.best(), self.max_rules), self.run.original
        return calibrated(rules, world.examples, Calibration()) if isinstance(world, Cases) else rules

    @cached_property
    def _exam(self) -> Exam:
        return self._examine(self.run.best())

    @cached_property
    def _consulting(self) -> Consulting:
        return Consulting(self._rules, self.run.task)

    def _examine(self, player: Player) -> Exam:
        return examine(player, self.run.wrapped(self.examination), self.run.seed("exam"))


class EvolveKeywords(TypedDict, total=False):
    """The keywords of `prepare`. A method's settings may be given like these, or in `settings`."""

    trials: int | None
    seed: int | None
    change_at: int | None
    test_on: Any
    resume: PathLike | None
    max_rules: int
    target: str | None
    keep: Collection[str]
    options: ReadOptions
    settings: Mapping[str, object] | None


def evolve(
    environment: Any,
    method: str | None = None,
    *,
    time_limit: float | None = None,
    monitor: Monitor | None = None,
    **keywords: Unpack[EvolveKeywords],
) -> Evolution:
    """Evolve rules in an environment: a name, a maze file, a table, or a Gymnasium environment.

    >>> kbshell.evolve("multiplexer-6", trials=4000, seed=1).performance
    1.0
    """
    monitor = monitor or Monitor(time_limit)
    evolution = prepare(environment, method, monitor=monitor, **keywords)
    evolution.finished = evolution.run.advance(monitor)
    return evolution


def prepare(
    environment: Any,
    method: str | None = None,
    *,
    trials: int | None = None,
    seed: int | None = None,
    change_at: int | None = None,
    test_on: Any = None,
    resume: PathLike | None = None,
    max_rules: int = MOST_RULES,
    target: str | None = None,
    keep: Collection[str] = (),
    options: ReadOptions = AS_FOUND,
    settings: Mapping[str, object] | None = None,
    monitor: Monitor | None = None,
    **more: object,
) -> Evolution:
    """A run, checked and ready. `trials` counts from its very start; further keywords are `settings`."""
    asked = {"method": method, "seed": seed, "trials": trials, "change_at": change_at}
    given: dict[str, Any] = {name: value for name, value in asked.items() if value is not None}
    settings = {**(settings or {}), **more}
    opened = partial(_environment, target=target, keep=keep, options=options, resume=resume, monitor=monitor)
    world = opened(environment)
    run = Run(world, Plan(settings=settings, **given)) if resume is None else load_run(resume, world)
    if resume is not None:
        run.plan = _extended(run, given, settings)
    examination = world.examination() if test_on is None else opened(test_on)
    if examination.task.signature != world.task.signature:
        raise KbshellError(f"`{test_on}` cannot serve as the test: it has other senses or actions.")
    return Evolution(run, examination, max_rules)


def _extended(run: Run, given: dict[str, Any], settings: Mapping[str, object]) -> Plan:
    """A saved plan with a new length, or a change still to come. The rest must stay as it is."""
    old = run.plan
    new = replace(old, **given, settings={**old.settings, **settings})
    if (new.method, new.seed, new.settings) != (old.method, old.seed, old.settings):
        raise KbshellError("A resumed run keeps its method, seed and parameters. Leave them out.")
    if new.change_at != old.change_at and min(new.change_at or 0, old.change_at or run.done) < run.done:
        raise KbshellError(f"The run has had {run.done:,} trials; it can change only once, and after those.")
    return new


def _environment(
    source: Any,
    target: str | None,
    keep: Collection[str],
    options: ReadOptions,
    resume: PathLike | None,
    monitor: Monitor | None,
) -> Environment:
    if hasattr(source, "action_space"):
        return Gym(source)
    named = isinstance(source, str | os.PathLike)
    if named and target is None and Path(source).suffix.lower() not in TABLES:
        return open_environment(os.fspath(source))
    from kbshell.learning.preparing import header, read_examples

    monitor, keep = monitor or Monitor(), [keep] if isinstance(keep, str) else keep
    examples = read_examples(source, target, options, monitor, keep=keep)
    kept = [header(name, examples.inputs) for name in keep]
    if resume is not None:  # a run goes on sensing the dates that it began with
        senses = saved_senses(resume)
        kept += [each.name for each in examples.inputs if repr(Sense.of(each)) in senses]
    dates = DateParts.of(examples.inputs, kept)
    note_calendar_dates(dates.dates, monitor)
    return Cases(examples, dates)
