"""Reads a weighted base as a decision list, and edits that list so that it makes fewer mistakes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np

from kbshell.data.table import Bools, Floats, Ints, Nominal, Table
from kbshell.learning.core.coding import CodedTable
from kbshell.learning.core.conjunctions import ConjunctionSearch, price
from kbshell.learning.core.flat import Premises
from kbshell.learning.core.losses import ClassLoss
from kbshell.learning.core.policies import DecisionList, ListedRule, ListSearch
from kbshell.learning.core.premises import ColumnTest, Form, Premise, without
from kbshell.learning.core.wording import Coding
from kbshell.learning.revision.drafts import SURPRISE
from kbshell.learning.revision.premises import thresholds_in
from kbshell.model import Between, Comparison, Condition, Theory, as_number, names_tested

OVERRULING = 0.5  # nats, so that a new clause yields to an old one where the rows do not tell
ROUNDABOUT = 0.02  # how much purer the rows must be in which a rule fails, for it to be read that way


def column_test(
    theory: Theory, part: Condition, holds: Bools, coding: Coding, table: CodedTable
) -> ColumnTest | None:
    """The crisp test of one column that says the same as a condition, which `holds` in those rows."""
    for at, (source, column) in enumerate(zip(coding.inputs, table.columns)):
        if {ask.name for ask in source.questions} == {*names_tested(part)}:
            if isinstance(column, Nominal):
                # Each value is tried, since the rows may lack some that the condition names.
                values = replace(column, codes=np.arange(len(column.values), dtype=np.int32))
                passing = Premises.of(theory, [part], Table([values])).hiding()[0] == 1
                codes = {*table.bins[at].codes(values)[passing].tolist()}  # type: ignore[arg-type]
                test = ColumnTest(at, Form.VALUES, mask=sum(1 << code for code in codes))
            else:
                test = ColumnTest(at, Form.RANGE, *_ends(part))
            if ((table.degrees(test) > 0) == holds).all():
                return test
    return None


def _ends(part: Condition) -> tuple[float, float]:
    """The number above which a condition holds, and that up to which it does."""
    if isinstance(part, Comparison) and part.operator == "=":
        part = Between(part.left, part.right, part.right)
    low, high = -math.inf, math.inf
    for _, bound, _ in thresholds_in(part) if isinstance(part, (Between, Comparison)) else ():
        end = as_number(bound.right)  # type: ignore[arg-type]
        end = math.nextafter(end, -math.inf) if bound.operator in (">=", "<") else end
        low, high = (end, high) if bound.operator in (">", ">=") else (low, end)
    return low, high


def list_like(rules: Sequence[ListedRule], table: CodedTable, decisions: Ints) -> DecisionList | None:
    """The rules as a list that comes near these decisions, unless one holds but decides nothing.

    A rule may also decide by failing. Those that hold in no row come first, and only they keep their label.
    """
    unmet = [each for each in rules if not each.holds(table).any()]
    left = [each._replace(unless=unless) for each in rules if each not in unmet for unless in (False, True)]
    clauses, undecided = [], np.ones(table.rows, bool)
    while left:
        tallies = {each: np.bincount(decisions[each.holds(table) & undecided], minlength=1) for each in left}
        purities = {each: tally.max() / max(tally.sum(), 1) for each, tally in tallies.items()}
        purest = max(left, key=lambda each: purities[each] - ROUNDABOUT * each.unless)
        clauses.append(purest._replace(label=int(tallies[purest].argmax())))
        undecided &= ~purest.holds(table)
        left = [each for each in left if each.origin != purest.origin]
    policy = DecisionList((*unmet, *clauses), int(np.bincount(decisions[undecided], minlength=1).argmax()))
    own = policy.decisions(table)
    is_idle = any((policy.without(each).decisions(table) == own).all() for each in clauses)
    return None if is_idle else policy


class ListEditor(ListSearch):
    """The `old` list costs nothing, and each edit must pay for itself. `fixed` marks rules by origin."""

    def __init__(
        self, table: CodedTable, loss: ClassLoss, longest: int, rate: float, old: DecisionList, fixed: Bools
    ) -> None:
        super().__init__(table, loss, longest, rate)
        self._old = {each.origin: each for each in old.clauses}
        self._places = {each.origin: at for at, each in enumerate(old.clauses)}
        self._edit = SURPRISE + math.log(len(old.clauses))
        self._edits: Floats = np.where(fixed, math.inf, self._edit)

    def _price(self, policy: DecisionList) -> float:
        kept = [each.origin for each in policy.clauses if each.origin is not None]
        dropped = sum(edit for origin, edit in enumerate(self._edits) if origin not in kept)
        moved = sum(self._places[first] > self._places[second] for first, second in pairwise(kept))
        overruled = sum(
            first.origin is None and later.origin is not None and first.label != later.label
            for first, later in combinations(policy.clauses, 2)
        )
        edits = dropped + moved * self._edit + overruled * OVERRULING
        return float(edits + sum(map(self._clause_price, policy.clauses)))

    def _clause_price(self, clause: ListedRule) -> float:
        if clause.origin is None:
            return SURPRISE + price(self.table, clause.premise)
        if (old := self._old[clause.origin].premise) == clause.premise:
            return 0
        was, now = ({test.column for test in each} for each in (old, clause.premise))
        lengths = (
            self.table.length((test,)) - self.table.column_length * (test.column in was)
            for test in clause.premise
            if test not in old
        )
        return float(self._edits[clause.origin] + sum(lengths) + len(was ^ now))

    def _most_tests(self, is_for_default: bool) -> int:
        """An exception may be long, since mending the old clauses instead costs less."""
        return self.longest

    def edited(self, policy: DecisionList) -> DecisionList:
        """With the one change that pays best, if any does."""
        options = [each for clause in policy.clauses for each in self._edits_of(policy, clause)]
        return min([policy, *options, self._extended(policy)], key=self.cost)

    def with_unshown_values_kept(self, policy: DecisionList) -> DecisionList:
        """A category that no row shows in a clause stays on its old side, and out of a new clause."""
        clauses, deciders = [], policy.deciders(self.table)
        for at, clause in enumerate(policy.clauses):
            undecided = (deciders < 0) | (deciders >= at)
            clauses.append(
                clause._replace(premise=tuple(self._kept(clause, each, undecided) for each in clause.premise))
            )
        return policy._replace(clauses=tuple(clauses))

    def _kept(self, clause: ListedRule, test: ColumnTest, undecided: Bools) -> ColumnTest:
        table, column = self.table, test.column
        if table.bins[column].ordered:
            return test
        rows = undecided & (table.cover(without(clause.premise, test)) > 0)
        shown = sum(
            1 << code for code in np.unique(table.codes[rows, column] - table.starts[column]).tolist()
        )
        was = 0
        if clause.origin is not None:
            masks = {each.column: each.mask for each in self._old[clause.origin].premise}
            was = masks.get(column, (2 << table.bins[column].size) - 2)
        return test._replace(mask=test.mask & shown | was & ~shown)

    def _edits_of(self, policy: DecisionList, clause: ListedRule) -> Iterator[DecisionList]:
        rest, own = policy.without(clause), policy.clauses.index(clause)
        yield rest
        for at in range(len(policy.clauses)):
            premises = [clause.premise]
            if at == own or clause.origin is None:
                search = self._search(rest, at, clause.label)
                if clause.unless:
                    search = ConjunctionSearch(self.table, -search.worth.astype(float), self.longest)
                polished = search.polished(clause.premise)
                premises += [polished, *_steps(clause.premise, polished)]
            if at == own and clause.origin is not None:
                premises += _steps(clause.premise, self._old[clause.origin].premise)
            yield from (rest.inserted(at, clause._replace(premise=each)) for each in dict.fromkeys(premises))


def _steps(premise: Premise, other: Premise) -> Iterator[Premise]:
    """The premise with one test, or one end of a range, as the `other` has it."""
    own, others = ({test.column: test for test in each} for each in (premise, other))
    for column in sorted(own.keys() | others.keys()):
        mine, theirs = own.get(column), others.get(column)
        tests = [theirs]
        if mine and theirs and mine.is_range:
            tests += [mine._replace(low=theirs.low), mine._replace(high=theirs.high)]
        for test in tests:
            if step := tuple(sorted(filter(None, (own | {column: test}).values()))):
                yield step
