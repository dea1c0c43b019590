"""A run: rounds of practice, a learning curve, and the best policy that it has seen."""

import pkgutil
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kbshell.errors import KbshellError, did_you_mean, listing
from kbshell.learning.evolution import AGENTS
from kbshell.learning.evolution.agent import Agent
from kbshell.learning.evolution.environments.base import Environment
from kbshell.learning.evolution.environments.quizzes import Quiz
from kbshell.learning.evolution.environments.wrappers import Remembering, rewired
from kbshell.learning.evolution.measuring import examine
from kbshell.learning.evolution.settings import ClassifierSettings, check_number, read_settings
from kbshell.progress import Monitor

POINTS = 50  # on the learning curve of a usual run
CURVE_SHARE = 0.1  # the share of an exam that gives one of them


class Point(NamedTuple):
    trials: int
    performance: float


@dataclass
class Plan:
    """What was asked for. With no `trials`, a run ends once its task is solved."""

    method: str = "xcs"
    settings: Mapping[str, object] = field(default_factory=dict)
    seed: int = 0
    trials: int | None = None
    change_at: int | None = None

    def __post_init__(self) -> None:
        if self.method not in AGENTS:
            hint = did_you_mean(self.method, AGENTS) or f"The methods are {listing(AGENTS)}."
            raise KbshellError(f"There is no method `{self.method}`. {hint}")
        self.settings = read_settings(self.settings, self.method, self.kind.parameters)
        for name, count in (("trials", self.trials), ("change_at", self.change_at)):
            if count is not None:
                check_number(name, count, 1, 10**12)
        if self.trials and self.change_at and self.change_at >= self.trials:
            raise KbshellError(
                f"A change at trial {self.change_at:,} comes too late for a run of {self.trials:,}."
            )

    @property
    def kind(self) -> type[Agent]:
        kind: type[Agent] = pkgutil.resolve_name(AGENTS[self.method])
        return kind


class Run:
    """Each round is seeded by its place in the run, so that a resumed run goes on as if unbroken."""

    def __init__(self, environment: Environment, plan: Plan) -> None:
        chosen: dict[str, Any] = {**environment.task.advice, **plan.kind.defaults, **plan.settings}
        self.plan, self.original, self.settings = plan, environment, ClassifierSettings(**chosen)
        if self.settings.memory and isinstance(environment, Quiz):
            raise KbshellError("`memory` is of no use here: each trial is a single question.")
        self.curve: list[Point] = []
        self.done = 0
        self.environment = self.wrapped(environment)
        self.task = self.environment.task
        self.agent = plan.kind(self.task, self.settings)
        self.champion, self.record = self.agent.snapshot(), float("-inf")

    def wrapped(self, environment: Environment) -> Environment:
        """An environment as the agent meets it now: with its register, and changed if that time has come."""
        if self.plan.change_at and self.done > self.plan.change_at:
            environment = rewired(environment)
        return Remembering(environment, self.settings.memory) if self.settings.memory else environment

    def seed(self, purpose: object) -> int:
        return zlib.crc32(f"{self.plan.seed} {purpose}".encode())

    def advance(self, monitor: Monitor) -> bool:
        """Practise to the end of the plan, and say whether it got there."""
        usual, change = self.task.trials * self.agent.patience, self.plan.change_at or 0
        total, activity = self.plan.trials or change + usual, f"Evolving by {self.plan.method}"
        self.environment = self.wrapped(self.original)
        if self.done:  # the environment may be another than when the run was saved
            self.record = self._merit(self._estimate(self.best()))
        while self.done < total:
            if self.plan.trials is None and self.done > change and self._solved():
                break
            if monitor.should_stop():
                return False
            monitor.progress(activity, self.done, total)
            length = max(1, usual // POINTS) << (self.done // (2 * usual)).bit_length()
            self._round(
                min(total, change if self.done < change else total, (self.done // length + 1) * length),
                monitor,
            )
            activity = f"{self.done:,} trials, {self.task.measure.name} {self.curve[-1].performance:.4g}"
            monitor.trace(activity)
        return True

    def best(self) -> Agent:
        """The agent as it was at the best point of the curve, since the last change."""
        agent = self.plan.kind(self.task, self.settings)
        agent.restore(self.champion)
        return agent

    def _round(self, end: int, monitor: Monitor) -> None:
        if self.done == self.plan.change_at:
            self.environment, self.record = self.wrapped(rewired(self.original)), float("-inf")
            self.curve.append(Point(self.done, self._estimate(self.agent)))  # how far the change sets it back
        self.agent.seed(self.seed(f"agent {self.done}"))
        self.environment.reset(seed=self.seed(self.done))
        self.done += self.agent.practise(self.environment, end - self.done, monitor)
        self.curve.append(Point(self.done, self._estimate(self.agent)))
        if (merit := self._merit(self.curve[-1].performance)) >= self.record:
            self.champion, self.record = self.agent.snapshot(), merit

    def _estimate(self, agent: Agent) -> float:
        return examine(agent, self.environment.rehearsal(), self.seed("curve"), CURVE_SHARE).performance

    def _merit(self, performance: float) -> float:
        return self.task.measure.sign * performance

    def _solved(self) -> bool:
        """Whether the last point solves the task, and a full exam bears it out."""
        return self.task.solved_by(self.curve[-1].performance) and self.task.solved_by(
            examine(self.agent, self.environment.rehearsal(), self.seed("proof")).performance
        )
