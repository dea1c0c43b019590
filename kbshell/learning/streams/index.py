"""Finds the rules that one row satisfies, with a look-up for each attribute that they test."""

import math
from bisect import bisect_left

from kbshell.learning.parts.encoding import Schema
from kbshell.learning.streams.contexts import Rules
from kbshell.learning.streams.lines import WeightedSum


class RuleIndex:
    """Sets of rules are the bits of integers."""

    def __init__(self, rules: Rules, schema: Schema) -> None:
        self.names = {attribute.name for attribute in schema.attributes}
        self.always = [own[0].evidence if own else 0.0 for own in rules]
        self.always += [0.0] * (len(schema.classes) - len(rules))
        self.effects = [(label, rule.evidence) for label, own in enumerate(rules) for rule in own[1:]]
        every = [rule.premise for own in rules for rule in own[1:]]
        self.lines = [(at, each) for at, each in enumerate(every) if isinstance(each, WeightedSum)]
        premises = [() if isinstance(each, WeightedSum) else each for each in every]
        self.tables: list[tuple[int, list[float], list[int]]] = []
        for place in sorted({test.attribute for premise in premises for test in premise}):
            tests = [
                (at, test) for at, each in enumerate(premises) for test in each if test.attribute == place
            ]
            # All the cells above one end, up to the next, fail the same tests. So does a missing cell.
            ends = sorted(
                {end for _, test in tests for end in (test.value, math.nextafter(test.value, -math.inf))}
            )
            rows = ([cell] * (place + 1) for cell in (*ends, math.inf, math.nan))
            failed = [sum({1 << at for at, test in tests if not test.passes(row)}) for row in rows]
            self.tables.append((place, ends, [~rules for rules in failed]))

    def scores(self, row: list[float]) -> list[float]:
        """The evidence for each class."""
        fired, scores = (1 << len(self.effects)) - 1, self.always.copy()
        for place, ends, spared in self.tables:
            cell = row[place]
            fired &= spared[bisect_left(ends, cell) if cell == cell else -1]
        for rule, line in self.lines:
            fired ^= (not line.passes(row)) << rule
        while fired:
            rule = fired.bit_length() - 1
            fired ^= 1 << rule
            label, evidence = self.effects[rule]
            scores[label] += evidence
        return scores
