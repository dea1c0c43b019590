"""YAILS (Torgo, 1992), which adapts its rules to each example.

1. A rule that covers the example and has its class stays as it is.
2. For a rule that covers it and has another class, look for a specialisation.
3. For a rule that has its class and does not cover it, look for a generalisation.
4. If still no rule of its class covers it, find a new one.

Changes are judged on the latest examples, and the weakest rules go when there are too many.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.classics.covering.cover import ClassRule, OnlineRuleModel
from kbshell.learning.classics.covering.search import ComplexSearch
from kbshell.learning.learner import Examples
from kbshell.learning.parts.encoding import Sample, Schema, padded
from kbshell.learning.parts.limits import COUNT, SHARE, check_ranges
from kbshell.learning.parts.selectors import Complex
from kbshell.model import Theory
from kbshell.progress import Monitor


@dataclass(frozen=True)
class YAILS:
    validity: float = 0.8  # a rule below it is specialised, and a new or wider one must reach it
    max_conditions: int = 4
    max_rules: int = 100
    memory: int = 500  # examples

    def __post_init__(self) -> None:
        check_ranges(self, validity=SHARE, memory=COUNT)

    def start(self, header: Examples) -> "AdaptingRules":
        return AdaptingRules(Schema.of(header), self)

    def fit(self, examples: Examples, monitor: Monitor) -> Theory:
        online = self.start(examples)
        online.learn_all(examples, monitor)
        return online.model()


@dataclass(eq=False)
class AdaptingRules(OnlineRuleModel):
    title = "Rules from YAILS."

    settings: YAILS
    rules: list[ClassRule] = field(default_factory=list)
    latest: Sample = field(default_factory=Sample)
    classes: Floats = field(default_factory=lambda: np.zeros(0))

    def learn_row(self, row: Floats, label: int, monitor: Monitor) -> None:
        self._remember(row, label)
        cells, rules, near_misses = row.tolist(), [], []
        covered = False
        for rule in self.rules:
            failed = [selector for selector in rule.selectors if not selector.passes(cells)]
            if failed:
                rules.append(rule)
                if len(failed) == 1 and rule.label == label:
                    near_misses.append((rule, tuple(each for each in rule.selectors if each != failed[0])))
            elif rule.label == label:
                rules.append(rule._replace(right=rule.right + 1))
                covered = True
            else:
                rules += self._specialised(rule._replace(wrong=rule.wrong + 1), monitor)
        self.rules = rules
        if not covered and not self._generalise(near_misses, row, monitor):
            for rule in self._searched((), label, row):
                self._trace(monitor, "Add", rule)
                self.rules.append(rule)
        distinct = {(frozenset(rule.selectors), rule.label): rule for rule in reversed(self.rules)}
        self.rules = list(reversed(distinct.values()))
        if len(self.rules) > self.settings.max_rules:
            self.rules.remove(min(self.rules, key=self._quality))

    def _remember(self, row: Floats, label: int) -> None:
        if len(self.latest) >= 2 * self.settings.memory:
            self.latest = self.latest.take(slice(-self.settings.memory, None))
        self.latest.append(row, label)
        self.classes = padded(self.classes, (len(self.schema.classes),))
        self.classes[label] += 1

    def _specialised(self, rule: ClassRule, monitor: Monitor) -> list[ClassRule]:
        if rule.validity >= self.settings.validity:
            return [rule]
        narrower = self._searched(rule.selectors, rule.label)
        self._trace(monitor, "Specialise" if narrower else "Drop", rule, *narrower)
        return narrower

    def _generalise(
        self, near_misses: list[tuple[ClassRule, Complex]], row: Floats, monitor: Monitor
    ) -> bool:
        """Of the rules that the row fails by one selector, the best may lose it, or exchange it."""
        if not near_misses:
            return False
        rule, rest = max(near_misses, key=lambda miss: self._quality(miss[0]))
        for wider in self._acceptable(rest, rule.label) or self._searched(rest, rule.label, row):
            if self._quality(wider) > self._quality(
                ClassRule.counted(rule.selectors, rule.label, self.latest)
            ):
                self._trace(monitor, "Generalise", rule, wider)
                self.rules[self.rules.index(rule)] = wider
                return True
        return False

    def _searched(self, start: Complex, label: int, row: Floats | None = None) -> list[ClassRule]:
        search = ComplexSearch(self.latest, self.schema, label, 1, self.settings.max_conditions, around=row)
        return self._acceptable(search.best(Monitor(), start), label)

    def _acceptable(self, selectors: Complex, label: int) -> list[ClassRule]:
        rule = ClassRule.counted(selectors, label, self.latest)
        return [rule] if selectors and rule.validity >= self.settings.validity else []

    def _quality(self, rule: ClassRule) -> float:
        """Torgo's blend, in which completeness counts for more the less consistent a rule is."""
        consistency, completeness = rule.validity, rule.right / float(self.classes[rule.label])
        return consistency * (0.5 + consistency / 4) + completeness * (0.5 - consistency / 4)

    def _trace(self, monitor: Monitor, action: str, *rules: ClassRule) -> None:
        if monitor.tracing:
            change = " -> ".join(rule.spelt(self.schema) for rule in rules)
            monitor.trace(f"Example {self.classes.sum():.0f}. {action}: {change}")

    def class_counts(self) -> Floats:
        return self.classes

    def rules_for(self, row: Floats | None) -> Iterable[ClassRule]:
        if row is None:
            return self.rules
        cells = row.tolist()
        return (rule for rule in self.rules if all(each.passes(cells) for each in rule.selectors))
