"""What a run has learned, as a knowledge base, and how faithful that is to the population."""

from collections.abc import Sequence

import numpy as np

from kbshell.data.table import Floats, Ints, Nominal, Table
from kbshell.engine import Network
from kbshell.errors import counted
from kbshell.learning.evolution.agent import Agent
from kbshell.learning.evolution.compaction import RuleList, compact
from kbshell.learning.evolution.conditions import Layout, matching
from kbshell.learning.evolution.environments.base import Observation, Task
from kbshell.learning.evolution.environments.quizzes import Cases
from kbshell.learning.evolution.measuring import Exam, examine
from kbshell.learning.evolution.run import Run
from kbshell.learning.kexplus.covers import as_words, cover_of
from kbshell.learning.kexplus.fitting import Design, Likelihood
from kbshell.learning.learner import Examples
from kbshell.learning.rulebase import theory_of, weight_of
from kbshell.model import TRUE, Conclusion, Notes, Proposition, Rule, Theory

MOST_RULES = 200
ROWS_PER_RULE = 300  # of a table: a rule must put one row right for each so many


def knowledge_of(run: Run, agent: Agent, most: int = MOST_RULES) -> Theory:
    """Rules that choose as the agent does in the situations that it meets where it has practised."""
    task, layout, environment = run.task, agent.layout, run.environment.rehearsal()
    _, observations, actions = examine(agent, environment, run.seed("compaction"))
    least = 1 + len(actions) // ROWS_PER_RULE if isinstance(environment, Cases) else 1
    found = compact(layout, agent.classifiers(), layout.messages(observations), actions, most, least)
    rules = (
        weighted_rules(found, layout, environment)
        if isinstance(environment, Cases)
        else logical_rules(found, layout, task)
    )
    examples = Examples(_table(task, observations), Nominal(task.goal, actions, task.actions))
    return theory_of(examples, rules, f"Evolved by {run.plan.method} in {counted(run.done, 'trial')}.")


class Consulting:
    """The policy of a knowledge base, as the engine decides it."""

    def __init__(self, theory: Theory, task: Task) -> None:
        self.network, self.task, self.layout = Network(theory), task, Layout(task.senses)
        self.decided: dict[bytes, int] = {}

    def answer(self, observations: Floats) -> Ints:
        return self.network.score(_table(self.task, observations), self.task.goal).decisions

    def act(self, observation: Observation, legal: Sequence[int]) -> int:
        """Where the base names no legal action, the first that is."""
        key = self.layout.messages([observation]).tobytes()
        if key not in self.decided:
            self.decided[key] = int(self.answer(np.array([observation], float))[0])
        return self.decided[key] if self.decided[key] in legal else legal[0]

    def agreement(self, exam: Exam) -> float:
        """The share of an exam's situations in which it decides as the agent did."""
        return float(np.mean(self.answer(exam.observations) == exam.actions))


def _table(task: Task, observations: Floats) -> Table:
    return Table(sense.column(readings) for sense, readings in zip(task.senses, observations.T))


def logical_rules(found: RuleList, layout: Layout, task: Task) -> list[Rule]:
    """A rule has a priority only where it must overrule another that can fire with it."""
    priorities: list[int] = []
    for place in reversed(range(len(found.rules))):
        condition, action = found.rules[place]
        rivals = (
            priority
            for other, priority in zip(found.rules[place + 1 :], priorities)
            if other.action != action and layout.overlap(condition, other.condition)
        )
        priorities.insert(0, max(rivals, default=-1) + 1)
    ranked = sorted(zip(found.rules, priorities), key=lambda pair: (-pair[1], pair[0].action))
    rules = [
        Rule(layout.premise(condition), _concluding(task, action), notes=Notes(priority))
        for (condition, action), priority in ranked
    ]
    return [*rules, Rule(None if rules else TRUE, _concluding(task, found.default))]


def weighted_rules(found: RuleList, layout: Layout, cases: Cases) -> list[Rule]:
    """Past cases are noisy and have gaps, so their rules get weights, fitted together to the classes."""
    messages, classes, rows = layout.messages(cases.rows), len(cases.task.actions), len(cases.rows)
    rules = [*((layout.blank(1)[0], action) for action in range(classes)), *reversed(found.rules)]
    covers = [
        cover_of(np.bincount(matching(messages, condition), minlength=rows) > 0) for condition, _ in rules
    ]
    design = Design(
        as_words(covers, rows), np.array([action for _, action in rules]), np.full(len(rules), 0.1)
    )
    labels = (cases.examples.target.codes + cases.shift) % classes
    fit = Likelihood(labels, cases.examples.row_weights, np.zeros((classes, rows))).refit(
        design, np.zeros(len(rules))
    )
    weights = fit.weights.copy()
    weights[:classes] -= weights[:classes].min()
    return [
        Rule(layout.premise(condition), _concluding(cases.task, action, weight))
        for (condition, action), weight in zip(rules, map(weight_of, weights.tolist()))
        if weight != 0.5 or (action == found.default and not condition.any())
    ]


def _concluding(task: Task, action: int, weight: float | None = None) -> tuple[Conclusion]:
    return (Conclusion(Proposition(task.goal, task.actions[action]), weight),)
