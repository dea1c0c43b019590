"""Any Gymnasium environment with discrete actions."""

from dataclasses import replace
from typing import Any

import numpy as np

from kbshell.data.table import Numeric
from kbshell.errors import KbshellError
from kbshell.learning.evolution.environments.base import (
    NOISY,
    Environment,
    Info,
    Observation,
    Outcome,
    TaskDescription,
    TaskMeasure,
)
from kbshell.learning.evolution.senses import Sense, bit_senses

MOST_STEPS = 1000  # in a trial, unless the environment has a limit of its own
MOST_SENSES = 1000
MOST_VALUES = 10_000
# Advice for states that are only numbered: nothing in a number says which others are like it.
NUMBERED = {"population": 10_000, "wildcards": 0.0, "mutation": 0.0, "period": 10**9, "rate": 0.1}
SURVEY = 5000  # random steps that show where to cut real inputs


def make_gym(name: str) -> "Gym":
    try:
        import gymnasium
    except ImportError:
        raise KbshellError(f"`{name}` needs Gymnasium. Install it with: pip install gymnasium") from None
    try:
        return Gym(gymnasium.make(name))
    except (gymnasium.error.Error, ImportError) as error:
        raise KbshellError(f"Gymnasium cannot make `{name}`: {error}") from None


class Gym(Environment):
    """Observations become a flat row of senses, named x0, x1 and so on."""

    def __init__(self, inner: Any) -> None:
        super().__init__()
        self.inner, actions = inner, inner.action_space
        if not _is(actions, "Discrete"):
            raise KbshellError(f"The actions must be discrete, but this environment has {actions}.")
        self.first_action = int(actions.start)
        spec = getattr(inner, "spec", None)
        self.limit = getattr(spec, "max_episode_steps", None) or MOST_STEPS
        domains = _domains(inner.observation_space)
        self.offsets = np.array([domain.start for domain in domains], float)
        self.task = TaskDescription(
            bit_senses([f"x{at}" for at in range(len(domains))]),
            tuple(range(self.first_action, self.first_action + int(actions.n))),
            "action",
            TaskMeasure("mean reward"),
            trials=5000,
            exam=200,
            best=getattr(spec, "reward_threshold", None),
            advice=NUMBERED if len(domains) == 1 and domains[0] else NOISY,
        )
        survey = self._survey()
        senses = (
            Sense(sense.name, tuple(domain)) if domain else Sense.of(Numeric(sense.name, readings))
            for sense, domain, readings in zip(self.task.senses, domains, survey.T)
        )
        self.task = replace(self.task, senses=tuple(senses))

    def _survey(self) -> Any:
        seen: list[Observation] = []
        while len(seen) < SURVEY:
            seen += self.play(lambda _, legal: self.random.choice(legal)).observations
        return np.array([[float(f"{reading:.2g}") for reading in observation] for observation in seen])

    def start(self, trial: int | None) -> tuple[Observation, Info]:
        observation, info = self.inner.reset(seed=self.random.getrandbits(32))
        self.steps = 0
        return self._row(observation), info

    def step(self, action: int) -> Outcome:
        observation, reward, ended, cut_short, info = self.inner.step(self.first_action + action)
        self.steps += 1
        return self._row(observation), float(reward), ended, cut_short or self.steps >= self.limit, info

    def _row(self, observation: Any) -> Observation:
        return tuple((_flat(observation, self.inner.observation_space) - self.offsets).tolist())


def _is(space: Any, kind: str) -> bool:
    return any(each.__name__ == kind for each in type(space).__mro__)


def _parts(space: Any) -> dict[Any, Any]:
    """The spaces within a Dict or a Tuple, by key."""
    parts = getattr(space, "spaces", ())
    return dict(enumerate(parts) if isinstance(parts, tuple) else parts)


def _flat(observation: Any, space: Any) -> Any:
    if parts := _parts(space):
        return np.concatenate([_flat(observation[key], part) for key, part in parts.items()])
    return np.ravel(observation)


def _domains(space: Any) -> list[range]:
    """The values of each number in an observation; none for a real one."""
    if parts := _parts(space):
        domains = [domain for part in parts.values() for domain in _domains(part)]
    elif _is(space, "Discrete") or _is(space, "MultiDiscrete"):
        sizes = np.ravel(space.n if _is(space, "Discrete") else space.nvec)
        domains = [range(start, start + size) for start, size in zip(np.ravel(space.start), sizes)]
    elif _is(space, "MultiBinary") or _is(space, "Box"):
        domains = [range(0 if _is(space, "Box") else 2)] * int(np.prod(space.shape))
    else:
        raise KbshellError(f"Observations of the kind {type(space).__name__} cannot be matched by rules.")
    if len(domains) > MOST_SENSES or sum(map(len, domains)) > MOST_VALUES:
        raise KbshellError(
            f"An observation may have {MOST_SENSES:,} numbers and {MOST_VALUES:,} values at most."
        )
    return domains
