"""A revision in the making: the expert's theory, the edits to it, and what they cost to describe."""

import math
from collections import ChainMap
from collections.abc import Hashable
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from kbshell.data.table import Floats
from kbshell.engine import Link
from kbshell.learning.kex.antecedents import subject_of
from kbshell.learning.learner import Examples
from kbshell.learning.parts.rulebase import weight_of
from kbshell.learning.revision.descent import newton
from kbshell.learning.revision.editing import Edits, conclusions_of, edited, is_soft
from kbshell.learning.revision.objective import Objective, Weight, upstream
from kbshell.learning.revision.softening import DEFAULT, default_rules
from kbshell.model import Between, Conclusion, Condition, Rule, Theory, Unknown, atoms, conjuncts, names_read
from kbshell.model.vocabulary import tested_values

SURPRISE = 4.5  # nats: beyond the cost of saying which edit, so that chance seldom pays for one
PULL = 0.05  # a weight d from its anchor costs PULL d²/2 nats


class RevisionTask:
    """The theory under revision, and the penalty in nats of each departure from it.

    If `lenient`, the expert's weights change for nothing, and only structure has a penalty.
    """

    def __init__(self, theory: Theory, examples: Examples, lenient: bool = False) -> None:
        self.theory, self.examples, self.lenient = theory, examples, lenient
        self.symbols = upstream(theory, examples.target.name)
        self.originals: dict[Hashable, Rule] = {
            rule.id: rule for symbol in self.symbols for rule, _ in symbol.rules
        }
        self.defaults = {symbol.name: default_rules(symbol) for symbol in self.symbols}
        self._edit = SURPRISE + math.log(len(self.originals))
        self._column = math.log(2 * max(len(examples.inputs.columns), 1))
        self._naming = cache(self._naming_penalty)
        # Under a lenient task these are among the edits of every draft, so that their weights are fitted.
        self._weighted = {
            key: rule
            for key, rule in self.originals.items()
            if lenient and any(map(is_soft, rule.conclusions))
        }

    def penalty(self, edits: Edits) -> float:
        return sum(self._penalty(self.originals.get(key), rule) for key, rule in edits.items())

    def _penalty(self, old: Rule | None, new: Rule | None) -> float:
        if new is None:
            return 0 if old is None else self._edit - 2.5  # less than a weight that says nothing
        if old is None:
            tests = conjuncts(new.premise) if new.premise else ()
            weighted = any(map(is_soft, new.conclusions))
            naming = sum(map(self._naming, tests)) - math.lgamma(len(tests) + 1)
            return SURPRISE + weighted + naming + math.log(len(self.symbols))
        if new is old:
            return 0
        reweighted = [was for was, now in zip(old.conclusions, new.conclusions) if was != now]
        penalty = self._edit * sum(not self.lenient or not is_soft(was) for was in reweighted)
        if old.premise is None or new.premise is None or old.premise == new.premise:
            return penalty
        had, has = set(atoms(old.premise)), set(atoms(new.premise))
        if has <= had:  # tests were dropped, or another number must hold
            return penalty + self._edit * max(len({subject_of(each) for each in had - has}), 1)
        before, after = set(conjuncts(old.premise)), set(conjuncts(new.premise))
        gone = [subject_of(test) for test in before - after]
        added = [test for test in after - before if subject_of(test) not in gone]
        moved = len(after - before) - len(added)
        return (
            penalty + self._edit * len(gone) + 1.5 * moved + sum(self._edit + self._naming(c) for c in added)
        )

    def _naming_penalty(self, test: Condition) -> float:
        """Which column, and which thresholds or values."""
        penalty = self._column
        for atom in atoms(test):
            for symbol in (self.theory.vocabulary[name] for name in names_read(atom)):
                choices = math.comb(len(symbol.values), len(tested_values(atom))) or 1
                bounds = 2 if isinstance(atom, Between) else 0 if isinstance(atom, Unknown) else 1
                penalty += 2.0 * bounds if symbol.kind.numeric else math.log(choices)
        return penalty

    def departures(self, edits: Edits) -> Edits:
        """The edits, without those that say what the expert wrote."""
        return {key: rule for key, rule in edits.items() if not _same(self.originals.get(key), rule)}

    def completed(self, edits: Edits) -> Edits:
        """The edits, with a default for each logical name that they give a weighted rule."""
        names = [
            each.target.name for rule in edits.values() for each in conclusions_of(rule) if is_soft(each)
        ]
        defaults = {key: rule for name in names for key, rule in self.defaults.get(name, {}).items()}
        return {**self._weighted, **defaults, **edits}

    def is_free(self, key: Hashable, link: Link) -> bool:
        """Whether a draft fits the weight of a conclusion in one of its edits: not if it is the expert's."""
        old = self.originals.get(key)
        return old is None or link.conclusion not in old.conclusions or self.lenient

    def anchors(self, keys: dict[int, Hashable], weights: list[Weight]) -> Floats:
        """The log factors that these weights are expected to have: the expert's, and 0 in a new rule."""
        expected = ChainMap(*self.defaults.values(), self.originals)
        given = []
        for rule, conclusion, side, _ in weights:
            pairs = zip(conclusions_of(expected.get(keys[rule.id])), conclusions_of(rule))
            given.append(
                next((self.loosened(was).factors[side] for was, now in pairs if now == conclusion), 1)
            )
        return np.log([factor if 0 < factor < math.inf else 1 for factor in given])

    def loosened(self, conclusion: Conclusion) -> Conclusion:
        """With a weight. A logical conclusion gets enough to outweigh its name's default."""
        strong = weight_of(DEFAULT * (2 if self.defaults.get(conclusion.target.name) else 1))
        return replace(conclusion, weight=strong if conclusion.weight is None else conclusion.weight)

    def is_editable(self, rule: Rule) -> bool:
        """Whether its premise may change: not if it also concludes something that these data cannot judge."""
        judged = sum(each.target.name in self.defaults for each in conclusions_of(rule))
        return judged == len(rule.conclusions) and rule.conditional and not rule.notes.fixed

    def keeps_defaults(self, edits: Edits) -> bool:
        """Whether each softened name below the goal still goes the same way when none of its rules holds."""
        goal = self.examples.target.name
        return all(
            (was.factors.ls > 1) == (now.factors.ls > 1)
            for name, defaults in self.defaults.items()
            for key, default in defaults.items()
            for was, now in zip(conclusions_of(default), conclusions_of(edits.get(key)))
            if name != goal
        )

    def allows(self, theory: Theory) -> bool:
        """Whether an edited theory has the same goals, concludes the same things, and has no new cycle."""
        now = [theory.vocabulary.get(symbol.name) for symbol in self.symbols]
        intact = all(
            new and new.rules and {*new.values} == {*old.values} for old, new in zip(self.symbols, now)
        )
        acyclic = len(theory.dependencies.cycles) == len(self.theory.dependencies.cycles)
        return intact and acyclic and {*theory.goals} == {*self.theory.goals}


class Draft:
    """Some edits, with their weights refitted together. The expert's own conclusions stay as they are.

    The fit is cut short if the draft is clearly going to cost more than `ceiling`.
    """

    def __init__(self, task: RevisionTask, edits: Edits, ceiling: float = math.inf) -> None:
        self.task = task
        edits = task.completed(edits)
        theory, keys = edited(task.theory, edits), {rule.id: key for key, rule in edits.items() if rule}
        if not task.allows(theory):
            self.edits, self.loss = edits, math.inf
            return
        objective = Objective(
            theory,
            task.examples,
            lambda link: link.rule.id in keys and task.is_free(keys[link.rule.id], link),
        )
        anchors = task.anchors(keys, objective.weights)
        weights, loss = newton(objective, anchors, PULL, ceiling - task.penalty(edits))
        rewritten = objective.rewritten(weights)
        self.edits = {key: rule and rewritten.get(rule.id, rule) for key, rule in edits.items()}
        self.loss = loss if task.keeps_defaults(self.edits) else math.inf

    @cached_property
    def cost(self) -> float:
        return self.loss + self.task.penalty(self.edits)

    @cached_property
    def theory(self) -> Theory:
        return edited(self.task.theory, self.edits)

    def rule(self, key: Hashable) -> Rule | None:
        return self.edits.get(key, self.task.originals.get(key))

    def changed(self, edits: Edits) -> Edits:
        """Its edits with some more."""
        return self.task.departures({**self.edits, **edits})


def _same(old: Rule | None, new: Rule | None) -> bool:
    if old is None or new is None:
        return old is new
    return old.premise == new.premise and old.conclusions == new.conclusions
