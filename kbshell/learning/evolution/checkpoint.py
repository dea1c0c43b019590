"""A run as plain data, from which it can be resumed."""

import hashlib
from dataclasses import asdict

from kbshell.data.envelope import Envelope
from kbshell.errors import KbshellError
from kbshell.files import PathLike, read_text
from kbshell.learning.evolution.environments.base import Environment
from kbshell.learning.evolution.run import Plan, Point, Run

ENVELOPE = Envelope("run", 1, lambda content: hashlib.sha256(content).hexdigest()[:16])


def run_text(run: Run) -> str:
    """Every setting is written, so that other defaults cannot change a run."""
    settings = {name: getattr(run.settings, name) for name in run.agent.parameters}
    content = {
        "plan": asdict(run.plan) | {"settings": settings},
        "task": run.original.task.signature,
        "curve": run.curve,
        "agent": run.agent.snapshot(),
        "champion": run.champion,
        "environment": run.original.learned,
    }
    return ENVELOPE.text(content)


def saved_senses(path: PathLike) -> str:
    """The signature of a saved run's task."""
    return str(ENVELOPE.parse(read_text(path), path)["task"])


def load_run(path: PathLike, environment: Environment) -> Run:
    """Compiled code trusts a population's indices, so a file that has been changed is refused."""
    data = ENVELOPE.parse(read_text(path), path)
    if data["task"] != environment.task.signature:
        raise KbshellError(f"{path} comes from an environment with other senses or actions than this one.")
    run = Run(environment, Plan(**data["plan"]))
    run.curve = [Point(*point) for point in data["curve"]]
    run.done, run.champion = run.curve[-1].trials if run.curve else 0, data["champion"]
    run.agent.restore(data["agent"])
    environment.learned.update(data["environment"])
    return run
