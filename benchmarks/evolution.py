"""Classifier systems beside xcsf, as medians over seeds: python -m benchmarks.evolution DATA [--full]"""

import json
import time
from statistics import median

import numpy as np
import xcsf

import kbshell
from benchmarks import harness
from kbshell.learning.evolution import AGENTS
from kbshell.learning.evolution.environments.quizzes import Multiplexer
from kbshell.learning.evolution.evolving import prepare
from kbshell.learning.evolution.measuring import examine
from kbshell.progress import Monitor

# For each multiplexer: the population of both programs, and the trials between two exams.
MULTIPLEXERS = {6: (400, 100), 11: (800, 500), 20: (2000, 2000)}


class Peer:
    """xcsf with the usual parameters. Like ours, it learns from one random answer a trial."""

    def __init__(self, size, population, seed):
        self.system = xcsf.XCS(
            x_dim=size,
            y_dim=1,
            n_actions=2,
            omp_num_threads=1,
            random_state=seed + 1,
            pop_init=False,
            pop_size=population,
            e0=0.01,
            alpha=0.1,
            beta=0.2,
            nu=5,
            theta_del=20,
            delta=0.1,
            theta_sub=20,
            set_subsumption=True,
            ea={"select_type": "tournament", "select_size": 0.4, "theta_ea": 25, "subsumption": True},
            action={"type": "integer"},
            condition={"type": "ternary", "args": {"bits": 1, "p_dontcare": 0.5}},
            prediction={"type": "constant"},
        )

    def practise(self, quiz, trials, monitor):
        observations, answers = quiz.deal(trials)
        actions = quiz.generator().integers(2, size=trials)
        for row, action, answer in zip(observations, actions.tolist(), answers.tolist()):
            self.system.fit(row, action, float(action == answer))

    def answer(self, observations):
        return np.asarray(self.system.predict(observations)).argmax(axis=1)


def ours(size, population, seed):
    agent = prepare(f"multiplexer-{size}", population=population).run.agent
    agent.seed(seed)
    return agent


def race(make, size, seed):
    """The trials until every answer of the exam is right, and the trials for each second of CPU time."""
    population, stride = MULTIPLEXERS[size]
    agent, quiz, seconds = make(size, population, seed), Multiplexer(size), 0
    for trials in range(stride, 100 * stride, stride):
        quiz.reset(seed=seed * 10**6 + trials)
        start = time.process_time()
        agent.practise(quiz, stride, Monitor())
        seconds += time.process_time() - start
        if all(examine(agent, quiz, seed, share).performance == 1 for share in (0.01, 0.25)):
            return trials, trials / seconds
    return float("inf"), trials / seconds


def multiplexers(seeds):
    for size in MULTIPLEXERS:
        (trials, speed), (their_trials, their_speed) = (
            np.median([race(make, size, seed) for seed in seeds], axis=0) for make in (ours, Peer)
        )
        figures = (f"{figure:,.0f}" for figure in (trials, their_trials, speed, their_speed))
        yield size, *figures, f"{speed / their_speed:.0f}×"


def outcome(environment, seeds, **choices):
    """Performance with its range, the best possible, trials, rules, agreement and CPU time."""
    start = time.process_time()
    runs = [kbshell.evolve(environment, seed=seed, **choices) for seed in seeds]
    scores, seconds = [run.performance for run in runs], (time.process_time() - start) / len(runs)
    rules = [] if "memory" in choices else runs
    return (
        " ".join(
            [getattr(environment, "stem", environment), *(f"{key}={it}" for key, it in choices.items())]
        ),
        f"{median(scores):.4g} ({min(scores):.4g}–{max(scores):.4g})",
        f"{runs[0].examination.task.best:.4g}",
        f"{median(run.trials for run in runs):,.0f}",
        median(run.kb.size.rules for run in rules) if rules else "",
        f"{median(run.agreement for run in rules):.1%}" if rules else "",
        harness.duration(seconds),
    )


def tasks(data, seeds, full):
    yield outcome("multiplexer-11", seeds)
    for name in ("woods1", "woods2", "maze4", "woods7") if data else ():
        yield outcome(data / "mazes" / f"{name}.txt", seeds)
    yield outcome("twins", seeds, trials=6000)
    yield outcome("twins", seeds, trials=6000, memory=1)
    for name in ("multiplexer-37", "pendulum", "noughts", "robot", "CartPole-v1") if full else ():
        yield outcome(name, seeds)
    for method in list(AGENTS)[1:] if full else ():
        yield from (outcome(name, seeds, method=method) for name in ("multiplexer-6", "rooms"))


def timings():
    for size, trials in ((6, 2000), (20, 40_000), (37, 400_000)):
        name = f"multiplexer-{size}"
        called, _ = harness.timed(
            lambda name=name, trials=trials: kbshell.evolve(name, trials=trials).agreement, 1
        )
        command, out = harness.process(
            *harness.KBSHELL, "evolve", name, "--trials", trials, "--json", repeat=1
        )
        yield name, f"{trials:,}", json.loads(out)["performance"], called, command


def main():
    arguments = harness.arguments(__doc__, lambda parser: parser.add_argument("--seeds", type=int, default=5))
    seeds = range(arguments.seeds)
    _ = kbshell.evolve(
        "multiplexer-6", trials=100
    ).agreement  # compiled code is loaded before any clock starts
    headers = ["Bits", "Trials to 100%", "xcsf", "Trials a second", "xcsf", "Ratio"]
    harness.table("Multiplexers", headers, multiplexers(seeds))
    headers = ["Task", "Performance (range)", "Best", "Trials", "Rules", "Agreement", "CPU time"]
    harness.table("Tasks", headers, tasks(arguments.data, seeds, arguments.full))
    harness.table("A whole run", ["Task", "Trials", "Performance", "Python", "Command line"], timings())


if __name__ == "__main__":
    main()
