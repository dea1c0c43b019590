"""XCS as a learner from a table: each row is a question, and the right class earns the reward."""

from dataclasses import dataclass

from kbshell.learning.evolution.environments.quizzes import Cases
from kbshell.learning.evolution.knowledge import MOST_RULES, knowledge_of
from kbshell.learning.evolution.run import Plan, Run
from kbshell.learning.learner import Examples
from kbshell.model import Theory
from kbshell.progress import Monitor


@dataclass(frozen=True)
class TableXCS:
    trials: int | None = None  # this and the population suit the number of rows by default
    population: int | None = None
    max_rules: int = MOST_RULES
    seed: int = 0

    def fit(self, examples: Examples, monitor: Monitor) -> Theory:
        settings = {} if self.population is None else {"population": self.population}
        run = Run(Cases(examples), Plan("xcs", settings, self.seed, self.trials))
        run.advance(monitor)
        return knowledge_of(run, run.best(), self.max_rules)
