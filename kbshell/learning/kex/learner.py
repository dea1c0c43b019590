"""KEX in batch: the walk, from an empty base."""

from dataclasses import dataclass
from functools import partial

from kbshell.errors import counted
from kbshell.learning.kex.antecedents import Catalogue
from kbshell.learning.kex.walk import KexLimits, Walk, walked
from kbshell.learning.learner import Examples
from kbshell.learning.parts.discretise import categories
from kbshell.learning.parts.rulebase import theory_of
from kbshell.model import Conclusion, Proposition, Theory
from kbshell.progress import Monitor


@dataclass(frozen=True)
class Kex(KexLimits):
    """Keeps a weighted rule wherever a χ² test shows that the shorter rules mispredict the class."""

    def fit(self, examples: Examples, monitor: Monitor) -> Theory:
        target = examples.target
        catalogue = Catalogue([categories(column, examples) for column in examples.inputs], examples)
        walk = walked(partial(Walk, catalogue, target, self), self, monitor)
        classes = [Conclusion(Proposition(target.name, value)) for value in target.values]
        rules = [walk.rule(antecedent, classes) for antecedent in sorted(walk.rules, key=len)]
        return theory_of(examples, rules, f"Learned by KEX from {counted(len(examples), 'row')}.")
