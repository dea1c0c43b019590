"""KEX's own revision (Berka, 1997): its walk over new data, from the rules that conclude the goal."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace

import numpy as np

from kbshell.data.table import MISSING, Floats
from kbshell.errors import KbshellError
from kbshell.learning.kex.antecedents import Antecedent, Catalogue, subject_of
from kbshell.learning.kex.walk import KexLimits, Walk, walked
from kbshell.learning.learner import Examples
from kbshell.learning.parts.discretise import Categories, categories
from kbshell.learning.parts.rulebase import weight_of
from kbshell.learning.revision.editing import edited, is_soft, links_of, with_conclusion, with_premise
from kbshell.learning.revision.features import FeatureTable, with_columns, without_unused
from kbshell.learning.revision.objective import Objective, reweighted, upstream
from kbshell.learning.revision.softening import DEFAULT, default_rules
from kbshell.logic.normal import normal
from kbshell.model import Conclusion, Condition, Kind, Not, Proposition, Rule, Theory, all_of, conjuncts
from kbshell.progress import Monitor

CERTAIN = 30.0  # in log-odds


def retest(theory: Theory, examples: Examples, monitor: Monitor) -> Theory:
    """Rules at lower levels stay as they are. What they conclude serves as categories, as the inputs do."""
    name = examples.target.name
    if theory.vocabulary[name].kind is Kind.ANY_OF:
        raise KbshellError(f"KEX needs classes that exclude each other. Declare `goal {name}: one of …`.")
    if all(symbol.name != name for symbol in upstream(theory, name)):  # rules in a cycle stay as they are
        return theory
    objective = Objective(_opened(with_columns(theory, examples.inputs), examples), examples)
    if objective.goal.is_defined:
        return theory
    base = _Base(objective)
    return without_unused(base.rewritten(walked(base.walk, KexLimits(), monitor)), theory)


def _opened(theory: Theory, examples: Examples) -> Theory:
    """With a default for a logical goal that the data contradict, and a weight for rules that misfire."""
    objective = Objective(theory, examples)
    goal, wrong = objective.goal, objective.losses() > CERTAIN
    if not wrong.any():
        return theory
    edits = default_rules(goal)
    fires = FeatureTable.of(objective).holds([goal.premise_of(rule) for rule, _ in goal.rules], logical=True)
    for (rule, each), rows in zip(links_of(goal), fires):
        if (
            each.weight in (None, 1)
            and rule.id not in edits
            and not rule.notes.fixed
            and (rows & wrong).any()
        ):
            edits[rule.id] = with_conclusion(rule, each, replace(each, weight=weight_of(2 * DEFAULT)))
    return edited(theory, edits)


class _Base:
    """The goal's rules as KEX sees them: antecedents over categories, and log-odds for each class."""

    def __init__(self, objective: Objective) -> None:
        self.theory, self.goal, self.target = objective.theory, objective.goal, objective.examples.target
        features = FeatureTable.of(objective)
        columns = [categories(column, features.examples) for column in features.examples.inputs]
        columns = [Categories(codes, [*map(features.spelt, conditions)]) for codes, conditions in columns]
        self.links = links_of(self.goal)
        self.lines = objective.lines
        known = {normal(condition) for column in columns for condition in column.conditions}
        own = {
            normal(test): test
            for rule, each in self.links
            for side in self._sides(rule, each)
            for test in side
        }
        own = {key: test for key, test in own.items() if key not in known}
        for test, rows in zip(own.values(), features.holds(list(own.values()))):
            columns.append(Categories(np.where(rows, 0, MISSING), [test]))
        self.catalogue = Catalogue(columns, objective.examples)
        self._numbers = {normal(test): number for number, test in enumerate(self.catalogue.conditions)}
        self.implied = self._implications([self._numbers[key] for key in own])
        self.classes = [Conclusion(Proposition(self.goal.name, value)) for value in self.goal.outcomes]
        if self.goal.kind is Kind.YES_NO:
            self.classes.insert(0, replace(self.classes[0], negated=True))

    def _sides(self, rule: Rule, conclusion: Conclusion) -> Iterator[list[Condition]]:
        """The categories of a premise, one for each thing that it tests; then, for an `ln`, its failure."""
        premise = self.goal.premise_of(rule)
        groups: dict[frozenset[str], list[Condition]] = defaultdict(list)
        for test in conjuncts(premise):
            groups[subject_of(test)].append(test)
        yield [all_of(tests) for tests in groups.values()]
        if conclusion.factors.ln != 1:
            yield [Not(premise)]

    def _antecedents(self, rule: Rule, conclusion: Conclusion) -> list[Antecedent]:
        sides = self._sides(rule, conclusion)
        return [tuple(sorted(self._numbers[normal(test)] for test in side)) for side in sides]

    def _implications(self, own: list[int]) -> dict[int, list[int]]:
        """The expert's tests may contain other categories, as `x > 5` does `x > 7`."""
        catalogue, implied = self.catalogue, defaultdict[int, set[int]](set)
        for one in own:
            for other in np.flatnonzero(catalogue.subjects == catalogue.subjects[one]).tolist():
                for inner, outer in ((one, other), (other, one)):
                    rows = catalogue.rows((inner,))
                    if rows.any() and catalogue.rows((outer,))[rows].all():
                        implied[inner] |= {inner, outer}
        return {category: sorted(wider) for category, wider in implied.items()}

    def walk(self, monitor: Monitor) -> Walk:
        """KEX has no form for a logical rule or for an `ln`, so such rules count but stay as they are."""
        walk = Walk(self.catalogue, self.target, KexLimits(), monitor)
        priors = self.goal.priors
        walk.implied, walk.log_priors = (
            self.implied,
            np.log(priors if priors[1:] else [1 - priors[0], *priors]),
        )
        for rule, each in self.links:
            antecedents = self._antecedents(rule, each)
            for antecedent, factor in zip(antecedents, each.factors):
                log_odds: Floats = walk.rules.get(antecedent, 0) + np.zeros(len(self.classes))
                log_odds[self.lines[each.target]] += np.log(
                    np.clip(factor, np.exp(-CERTAIN), np.exp(CERTAIN))
                )
                walk.put(antecedent, log_odds)
            if rule.notes.fixed or rule.premise is None or not is_soft(each) or antecedents[1:]:
                walk.fixed.update(antecedents)
        return walk

    def rewritten(self, walk: Walk) -> Theory:
        """The theory with the walk's changes. The first rule with an antecedent takes its new weights."""
        new = {
            each: walk.rule(each, self.classes)
            for each in sorted(walk.changed, key=len)
            if each in walk.rules
        }
        edits: dict[Hashable, Rule] = {}
        for old, each in self.links:
            if (antecedent := self._antecedents(old, each)[0]) in walk.changed:
                rule, found = edits.get(old.id, old), new.pop(antecedent, None)
                conclusions = found.conclusions if found else ()
                if found and len(self.classes) == 2:  # the expert's spelling can say it
                    log_odds = walk.rules[antecedent] - walk.rules[antecedent][::-1]
                    conclusions = (reweighted(each, 0, log_odds[self.lines[each.target]]),)
                edits[old.id] = with_premise(with_conclusion(rule, each, *conclusions), rule.premise)
        return edited(self.theory, edits | {(self.goal.name, key): rule for key, rule in new.items()})
