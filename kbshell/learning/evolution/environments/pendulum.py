"""The inverted pendulum, with the physics and limits of Gymnasium's CartPole-v1."""

import math

from kbshell.learning.evolution.environments.base import (
    NOISY,
    Environment,
    Info,
    Observation,
    Outcome,
    TaskDescription,
    TaskMeasure,
)
from kbshell.learning.evolution.senses import Sense

GRAVITY, FORCE, TICK = 9.8, 10.0, 0.02
POLE_MASS, TOTAL_MASS, HALF_LENGTH = 0.1, 1.1, 0.5
TRACK, TILT, STEPS = 2.4, math.radians(12), 500


def _sense(name: str, *cuts: float) -> Sense:
    return Sense(name, cuts=(*(-cut for cut in reversed(cuts)), 0.0, *cuts))


class Pendulum(Environment):
    """Push a cart left or right so that its pole stays up. Each step earns 1."""

    task = TaskDescription(
        (
            _sense("position", 0.4, 0.8, 1.6),
            _sense("speed", 0.25, 0.5, 1),
            _sense("angle", 0.02, 0.05, 0.1, 0.15),
            _sense("spin", 0.15, 0.3, 0.6, 1),
        ),
        ("left", "right"),
        "push",
        TaskMeasure("mean steps held"),
        trials=2000,
        exam=200,
        best=STEPS,
        advice=NOISY,
    )

    def start(self, trial: int | None) -> tuple[Observation, Info]:
        self.state = tuple(self.random.uniform(-0.05, 0.05) for _ in range(4))
        self.steps = 0
        return self.state, {}

    def step(self, action: int) -> Outcome:
        position, speed, angle, spin = self.state
        sin, cos = math.sin(angle), math.cos(angle)
        thrust = ((FORCE if action else -FORCE) + POLE_MASS * HALF_LENGTH * spin**2 * sin) / TOTAL_MASS
        torque = (GRAVITY * sin - cos * thrust) / (HALF_LENGTH * (4 / 3 - POLE_MASS * cos**2 / TOTAL_MASS))
        acceleration = thrust - POLE_MASS * HALF_LENGTH * torque * cos / TOTAL_MASS
        self.state = (
            position + TICK * speed,
            speed + TICK * acceleration,
            angle + TICK * spin,
            spin + TICK * torque,
        )
        self.steps += 1
        fallen = abs(self.state[0]) > TRACK or abs(self.state[2]) > TILT
        return self.state, 1.0, fallen, self.steps >= STEPS, {}
