"""What a run has learned, as a knowledge base, and how faithful that is to the population."""

from collections.abc import Sequence

import numpy as np

from kbshell.data.table import Floats, Ints, Nominal, Table
from kbshell.engine import Network
from kbshell.errors import counted
from kbshell.learning.evolution.agent import Agent
from kbshell.learning.evolution.compaction import RuleList, compact
from kbshell.learning.evolution.conditions import BitLayout, Bits
from kbshell.learning.evolution.environments.base import Observation, TaskDescription
from kbshell.learning.evolution.environments.quizzes import Cases
from kbshell.learning.evolution.measuring import Exam, examine
from kbshell.learning.evolution.run import Run
from kbshell.learning.evolution.weighting import weighed
from kbshell.learning.learner import Examples
from kbshell.learning.parts.rulebase import theory_of, weight_of
from kbshell.model import TRUE, Conclusion, Notes, Proposition, Rule, Theory

MOST_RULES = 200


def knowledge_of(run: Run, agent: Agent, most: int = MOST_RULES) -> Theory:
    """Rules that choose as the agent does in the situations that it meets where it has practised."""
    task, layout, environment = run.task, agent.layout, run.environment.rehearsal()
    _, observations, actions = examine(agent, environment, run.seed("compaction"))
    candidates = agent.classifiers()
    if isinstance(environment, Cases):
        rules = _weighted_rules(environment, layout, candidates, most)
    else:
        found = compact(layout, candidates, layout.messages(observations), actions, most)
        rules = logical_rules(found, layout, task)
    examples = Examples(_table(task, observations), Nominal(task.goal, actions, task.actions))
    return theory_of(examples, rules, f"Evolved by {run.plan.method} in {counted(run.done, 'trial')}.")


class Consulting:
    """The policy of a knowledge base, as the engine decides it."""

    def __init__(self, theory: Theory, task: TaskDescription) -> None:
        self.network, self.task, self.layout = Network(theory), task, BitLayout(task.senses)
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


def _table(task: TaskDescription, observations: Floats) -> Table:
    return Table(sense.column(readings) for sense, readings in zip(task.senses, observations.T))


def logical_rules(found: RuleList, layout: BitLayout, task: TaskDescription) -> list[Rule]:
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


def _weighted_rules(cases: Cases, layout: BitLayout, candidates: Bits, most: int) -> list[Rule]:
    observations, classes = cases.deal(cases.task.exam, exam=True)
    messages = layout.messages(observations)
    if not len(candidates):  # the method keeps no rules, so some rows serve
        candidates = np.array([layout.exactly(message) for message in messages[:MOST_RULES]])
    row_weights = cases.examples.row_weights if cases.task.exhaustive else np.ones(len(classes))
    found = weighed(
        layout, candidates, messages, Nominal(cases.task.goal, classes, cases.task.actions), row_weights, most
    )
    rules = [
        Rule(layout.premise(condition), _concluding(cases.task, action, weight_of(log_odds)))
        for (condition, action), log_odds in found
    ]
    return [rule for rule, (_, log_odds) in zip(rules, found) if weight_of(log_odds) != 0.5] or rules[:1]


def _concluding(task: TaskDescription, action: int, weight: float | None = None) -> tuple[Conclusion]:
    return (Conclusion(Proposition(task.goal, task.actions[action]), weight),)
