"""Tunes every weight, as KBANN does, and adds and deletes links, as RAPTURE does."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.kex.antecedents import subject_of
from kbshell.learning.learner import Examples
from kbshell.learning.revision.descent import descend
from kbshell.learning.revision.editing import Edits, edited
from kbshell.learning.revision.features import FeatureTable, with_columns, without_unused
from kbshell.learning.revision.objective import Objective, Weight, thinned
from kbshell.learning.revision.softening import fresh_names, softened, threshold_unit
from kbshell.model import TRUE, Conclusion, Condition, Proposition, Rule, Theory, conjuncts
from kbshell.progress import Monitor

THRESHOLD_PULL = 0.1  # of the pull, for `always` rules: experts know what matters better than how much
NEUTRAL = 0.15  # a link that moves the log-odds by less is deleted
ROUNDS = 12
LINKS_A_ROUND = 6


@dataclass(frozen=True)
class Tuner:
    """Moving a weight by d in log-odds costs `pull` d²/2 nats."""

    pull: float = 1.0
    grow: bool = False
    seed: int = 0

    def __call__(self, theory: Theory, examples: Examples, monitor: Monitor) -> Theory:
        soft = softened(theory, examples.target.name)
        if not self.grow:
            return _Net(self, Objective(soft, examples), {}, monitor).theory()
        net = _Net(self, Objective(with_columns(soft, examples.inputs), examples), {}, monitor)
        for _ in range(ROUNDS):
            if monitor.should_stop() or not (grown := net.grown(longest=1) or net.grown(longest=3)):
                break
            net = grown
        return without_unused(net.pruned().theory(), theory)


def relaxed(theory: Theory, examples: Examples, monitor: Monitor) -> tuple[Theory, float]:
    """The theory with its logical rules softened and only their weights tuned, and what that costs in nats.

    Besides loss and pull, each weight pays for the precision that the data give it (Laplace's method).
    """
    # Softening copies rules, and a copy keeps the place in the file.
    written = {(rule.locate(), each) for rule in theory.rules for each in rule.conclusions}
    soft = softened(theory, examples.target.name)
    objective = Objective(soft, examples, lambda link: (link.rule.locate(), link.conclusion) not in written)
    net = _Net(Tuner(), objective, {}, monitor)
    curvatures = net.objective.gradient(net.weights, net.objective.batches, power=2)[1]
    return net.theory(), net.cost + float(np.log1p(curvatures / net.pull).sum()) / 2


class _Net:
    """A theory whose written weights are the expert's, with the tuned ones beside it."""

    def __init__(
        self, tuner: Tuner, objective: Objective, known: dict[Hashable, float], monitor: Monitor
    ) -> None:
        self.tuner, self.objective, self.monitor = tuner, objective, monitor
        conditional = np.array([each.rule.conditional for each in objective.weights], bool)
        self.pull = tuner.pull * np.where(conditional, 1, THRESHOLD_PULL)
        start = np.array(
            [known.get(_key(each), was) for each, was in zip(objective.weights, objective.written)]
        )
        self.weights = descend(objective, start, self.pull, monitor, tuner.seed)

    def theory(self) -> Theory:
        return self.objective.theory_with(self.weights)

    @cached_property
    def cost(self) -> float:
        self.objective.reweigh(self.weights)
        tension = self.pull @ (self.weights - self.objective.written) ** 2 / 2
        return float(self.objective.losses().sum() + tension)

    def _retuned(self, theory: Theory) -> "_Net":
        known = dict(zip(map(_key, self.objective.weights), self.weights.tolist()))
        return _Net(self.tuner, Objective(theory, self.objective.examples), known, self.monitor)

    def grown(self, longest: int) -> "_Net | None":
        """With the links that pay for themselves or, for longer premises, with one new proposition."""
        theory, leads = self.objective.theory, self._leads(longest)
        for count in (LINKS_A_ROUND, 1) if longest == 1 and len(leads) > 1 else (1,):
            chosen = leads[:count]
            additions: Edits = {
                (target.name, rule): rule
                for premise, target, _ in chosen
                for rule in _link(theory, premise, target, longest)
            }
            larger = edited(theory, additions)
            if additions and len(larger.dependencies.cycles) == len(theory.dependencies.cycles):
                net = self._retuned(larger)
                if net.cost + sum(penalty for *_, penalty in chosen) < self.cost:
                    return net
        return None

    def _leads(self, longest: int) -> list[tuple[Condition, Proposition, float]]:
        """The best premises with their targets and penalties, no two of them on the same names."""
        objective = self.objective
        objective.reweigh(self.weights)
        batch = objective.whole(thinned(objective.examples, objective.size))
        _, state, slopes = objective.differentiate(batch)
        targets = objective.weighted_targets()
        features = FeatureTable(objective, state)
        found: dict[frozenset[str], tuple[Condition, Proposition, float]] = {}
        for premise, line, penalty, gain in features.leads(
            -np.array([slopes.evidence[each] for each in targets]), [t.name for t in targets], longest, 100
        ):
            if gain > penalty * 0.7 and (longest == 1 or len(conjuncts(premise)) > 1):
                read = subject_of(premise)
                found.setdefault(read, (premise, targets[line], penalty))
        return list(found.values())

    def pruned(self) -> "_Net":
        """Without the links from inputs that tuning left, or made, as good as neutral."""
        objective, theory = self.objective, self.objective.theory
        effects: dict[int, Floats] = defaultdict(lambda: np.zeros(2))  # of each rule, as written and as tuned
        for each, was, now in zip(objective.weights, objective.written, self.weights):
            effects[each.rule.id] += np.abs([was, now])
        neutral = {key for key, (was, now) in effects.items() if now < NEUTRAL and not 0 < was < NEUTRAL}
        deletions: dict[Hashable, None] = {}
        for symbol in objective.symbols:
            for rule, _ in symbol.rules[1:]:  # a name with no rule would become a question
                on_inputs = all(theory.vocabulary[name].is_input for name in subject_of(rule.premise or TRUE))
                if rule.id in neutral and on_inputs and rule.conditional and len(rule.conclusions) == 1:
                    deletions[rule.id] = None
        return self._retuned(edited(theory, deletions)) if deletions else self


def _key(weight: Weight) -> Hashable:
    return weight.rule.id, weight.conclusion, weight.side


def _link(theory: Theory, premise: Condition, target: Proposition, longest: int) -> list[Rule]:
    """A neutral link from a condition or, for several, from a new proposition that stands for them."""
    rule = Rule(premise, (Conclusion(target, 0.5),))
    if longest == 1:
        return [rule]
    unit = Proposition(next(fresh_names(theory, f"{target.name}_sign")))
    return [replace(rule, premise=unit), *threshold_unit(premise, unit)]
