"""The general join: ordered literals become steps, and batches of bindings flow through them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Protocol

import numpy as np

from kbshell.data.table import Bools
from kbshell.engine.relations import numbers
from kbshell.engine.relations.bindings import ROW, Bindings
from kbshell.engine.relations.limits import Budget
from kbshell.engine.relations.literals import (
    Absence,
    Aggregate,
    Arguments,
    Arithmetic,
    Body,
    Call,
    Identity,
    Literal,
    Lookup,
    Predicate,
    Structure,
    known_positions,
    variables,
    variables_in,
)
from kbshell.engine.relations.planning import Callees, assigned, order
from kbshell.engine.relations.store import FactStore, Positions
from kbshell.engine.relations.terms import Ids, Terms
from kbshell.engine.relations.tuples import Columns, distinct

Tables = Iterable[Bindings]
# What a row costs, in combinations of a plain join, so that the limit on those stands for a time.
_PER_TERM, _PER_COMPARISON = 20, 4
_ALL = np.ones(1, bool)


class JoinContext(Protocol):
    terms: Terms
    budget: Budget

    @property
    def program(self) -> Callees: ...

    def solve(self, predicate: Predicate, mode: Positions, keys: Columns, count: int) -> FactStore:
        """A store that holds every solution with one of these keys."""


class JoinPlan:
    """Extends tables that have the columns `given` by literals that can run in this order."""

    def __init__(
        self, literals: Sequence[Literal], given: Iterable[str], wanted: Iterable[str], context: JoinContext
    ) -> None:
        self.steps: list[Callable[[Bindings], Tables]] = []
        present, wanted = list(given), set(wanted)
        for at, literal in enumerate(literals):
            later = literals[at + 1 :]
            needed = wanted.union(*(variables(each.arguments) for each in later))
            kept = [name for name in variables((*present, *literal.arguments)) if name in needed]
            self.steps.append(_STEPS[type(literal)](literal, present, kept, context).run)
            # Rows that differed only in a dropped variable would multiply with each further join.
            if not needed.issuperset(present) and sum(isinstance(each, (Call, Lookup)) for each in later) > 1:
                self.steps.append(lambda table: [table.distinct()])
            present = kept

    @classmethod
    def of(cls, body: Body, given: Sequence[str], wanted: Iterable[str], context: JoinContext) -> "JoinPlan":
        return cls(order(body, given, context.program).literals, given, wanted, context)

    def run(self, tables: Tables) -> Tables:
        """Batches of solutions, none of them empty. A solution may come more than once."""
        for step in self.steps:
            tables = chain.from_iterable(map(step, tables))
        return tables


class ArgumentMatcher:
    """Matches arguments with columns of values: constants and repeats must agree, and the rest bind."""

    def __init__(self, arguments: Arguments, bound: Iterable[str]) -> None:
        self.arguments = arguments
        self.mode = known_positions(arguments, set(bound))
        free = [at for at in range(len(arguments)) if at not in self.mode]
        self.sources = {str(arguments[at]): arguments.index(arguments[at]) for at in free}
        self.repeats = [(at, first) for at in free if (first := arguments.index(arguments[at])) != at]

    def table(self, columns: Columns, count: int) -> Tables:
        """The rows that match, where no variable has a value yet."""
        table = Bindings({name: columns[at] for name, at in self.sources.items()}, count)
        if self.mode or self.repeats:
            agree = [columns[at] == self.arguments[at] for at in self.mode]
            agree += [columns[at] == columns[first] for at, first in self.repeats]
            table = table.take(np.logical_and.reduce(agree).nonzero()[0])
        return table.batches()


class JoinStep:
    """One literal. It takes tables with the columns `present`, and gives tables with the columns `kept`."""

    def __init__(self, literal: Literal, present: list[str], kept: list[str], context: JoinContext) -> None:
        self.context = context
        self.bound = set(present)
        self.kept = kept
        self.carried = [name for name in kept if name in self.bound]
        self.added = [name for name in kept if name not in self.bound]

    def run(self, table: Bindings) -> Tables:
        raise NotImplementedError

    def _where(self, table: Bindings, holds: Bools, **added: Ids) -> Tables:
        """The rows for which a mask holds, with new columns. A mask of one value is for all rows."""
        (rows,) = holds.nonzero()
        whole = Bindings(table.columns | added, table.size)
        if len(rows) == len(holds):
            return [whole.only(self.kept)]
        return [whole.take(rows, self.kept)] if len(rows) else []


class Read(JoinStep):
    def __init__(
        self, literal: Call | Lookup, present: list[str], kept: list[str], context: JoinContext
    ) -> None:
        super().__init__(literal, present, kept, context)
        self.literal = literal
        self.matcher = matcher = ArgumentMatcher(literal.arguments, present)
        self.keys = [literal.arguments[at] for at in matcher.mode]
        self.first_only = not self.added and not matcher.repeats

    def run(self, table: Bindings) -> Iterator[Bindings]:
        literal, keys = self.literal, [table[argument] for argument in self.keys]
        if isinstance(literal, Call):
            store = self.context.solve(literal.predicate, self.matcher.mode, keys, table.size)
            return self._read(table, keys, store, store.size)
        found = self._read(
            table, keys, literal.store, literal.store.size if literal.seen is None else literal.seen
        )
        return (
            chain(found, self._read(table, keys, literal.lost, literal.lost.size)) if literal.lost else found
        )

    def _read(self, table: Bindings, keys: Columns, store: FactStore, end: int) -> Iterator[Bindings]:
        matcher = self.matcher
        for hits, rows in store.match(matcher.mode, keys, table.size, end, self.first_only):
            self.context.budget.attempt(len(rows))
            for at, first in matcher.repeats:
                agree = store.columns[at].take(rows) == store.columns[first].take(rows)
                hits, rows = hits[agree], rows[agree]
            if len(rows):
                found = table.take(hits, self.carried)
                for name in self.added:
                    found.columns[name] = store.columns[matcher.sources[name]].take(rows)
                yield found


class Build(JoinStep):
    def __init__(self, literal: Structure, present: list[str], kept: list[str], context: JoinContext) -> None:
        super().__init__(literal, present, kept, context)
        self.functor = literal.functor
        self.whole, *self.parts = literal.arguments

    def run(self, table: Bindings) -> Tables:
        terms = self.context.terms
        self.context.budget.attempt(_PER_TERM * table.size)
        if isinstance(self.whole, str) and self.whole not in self.bound:
            rows = zip(*(table[part].tolist() for part in self.parts))
            wholes = np.array([terms.intern((self.functor, *row)) for row in rows])
            self.context.budget.store(0)
            return self._where(table, _ALL, **{self.whole: wholes})
        parts = terms.parts(table[self.whole], self.functor, len(self.parts))
        holds, added = parts[0] >= 0, {}
        for part, column in zip(self.parts, parts):
            if isinstance(part, str) and part not in self.bound and part not in added:
                added[part] = column
            else:
                holds &= column == (added[part] if part in added else table[part])
        return self._where(table, holds, **added)


class Identify(JoinStep):
    def __init__(self, literal: Identity, present: list[str], kept: list[str], context: JoinContext) -> None:
        super().__init__(literal, present, kept, context)
        self.literal = literal

    def run(self, table: Bindings) -> Tables:
        operator, (left, right) = self.literal.operator, self.literal.arguments
        for name, other in ((left, right), (right, left)):
            if isinstance(name, str) and name not in self.bound:
                return self._where(table, _ALL, **{name: table[other]})
        first, second = table[left], table[right]
        if not operator.startswith("@"):
            return self._where(table, first != second if operator == "\\=" else first == second)
        ranks = self.context.terms.ranks(np.stack([first, second]))
        return self._where(table, ranks[0] < ranks[1] if operator == "@<" else ranks[0] <= ranks[1])


class Compute(JoinStep):
    def __init__(
        self, literal: Arithmetic, present: list[str], kept: list[str], context: JoinContext
    ) -> None:
        super().__init__(literal, present, kept, context)
        self.literal = literal
        self.assignment = assigned(literal, self.bound)

    def run(self, table: Bindings) -> Tables:
        literal, terms = self.literal, self.context.terms
        self.context.budget.attempt((_PER_TERM if self.assignment else _PER_COMPARISON) * table.size)
        if not self.assignment:
            holds = numbers.holds(literal.left, literal.operator, literal.right, table.columns, terms)
            return self._where(table, holds)
        name, expression = self.assignment
        values = numbers.evaluate(expression, table.columns, terms)
        ids = numbers.to_ids(values, numbers.count_dates(expression, table.columns, terms), terms)
        self.context.budget.store(0)
        return self._where(
            table, ids >= 0, **{name: ids if len(ids) == table.size else ids.repeat(table.size)}
        )


class Refute(JoinStep):
    def __init__(self, literal: Absence, present: list[str], kept: list[str], context: JoinContext) -> None:
        super().__init__(literal, present, kept, context)
        self.shared = variables(literal.arguments)
        self.plans = [JoinPlan.of(body, [ROW, *self.shared], [ROW], context) for body in literal.bodies]

    def run(self, table: Bindings) -> Tables:
        asked, absent = table.only(self.shared).numbered(), np.ones(table.size, bool)
        for plan in self.plans:
            for found in plan.run([asked]):
                absent[found[ROW]] = False
        return self._where(table, absent)


class Total(JoinStep):
    def __init__(self, literal: Aggregate, present: list[str], kept: list[str], context: JoinContext) -> None:
        super().__init__(literal, present, kept, context)
        self.literal = literal
        self.shared = variables(literal.arguments[1:])
        self.wanted = variables([ROW, *literal.own, *variables_in(literal.expression)])
        self.plans = [JoinPlan.of(body, [ROW, *self.shared], self.wanted, context) for body in literal.bodies]

    def run(self, table: Bindings) -> Tables:
        keys = [table[name] for name in self.shared]
        groups = distinct(keys, table.size)
        asked = Bindings(dict(zip(self.shared, groups.take(groups.rows()))), groups.size).numbered()
        found = chain.from_iterable(plan.run([asked]) for plan in self.plans)
        solutions = gather(found, self.wanted, self.context.budget)
        ids = self._totals(solutions, groups.size).take(groups.find(keys, table.size))
        result = str(self.literal.arguments[0])
        return self._where(table, ids == table[result] if result in self.bound else ids >= 0, **{result: ids})

    def _totals(self, solutions: Bindings, count: int) -> Ids:
        function, expression, terms = self.literal.function, self.literal.expression, self.context.terms
        values = np.broadcast_to(numbers.evaluate(expression, solutions.columns, terms), solutions.size)
        if not np.all(values == values):
            for name in variables_in(expression):
                numbers.check_numbers(terms.decode_all(np.unique(solutions[name])), name, expression)
        dates = np.zeros(count, int)
        if function != "sum":
            np.maximum.at(dates, solutions[ROW], numbers.count_dates(expression, solutions.columns, terms))
        totals = numbers.total(function, values, solutions[ROW], count)
        if terms.prolog and all(isinstance(each, int) for each in values):
            totals = np.array([int(each) if each == each else each for each in totals], object)
        return numbers.to_ids(totals, dates, terms)


_STEPS: dict[type, Callable[..., JoinStep]] = {
    Call: Read,
    Lookup: Read,
    Structure: Build,
    Identity: Identify,
    Arithmetic: Compute,
    Absence: Refute,
    Aggregate: Total,
}


def gather(tables: Tables, names: Sequence[str], budget: Budget, repeats: bool = True) -> Bindings:
    """The different rows of a plan's output. Any repeats are dropped before they can fill the memory."""
    parts: list[Bindings] = []
    size, due = 0, 2**22
    for table in tables:
        parts.append(table.only(names))
        size += table.size
        if repeats and size > due:
            parts = [Bindings.joined(parts, names).distinct()]
            size = parts[0].size
            due = max(due, 2 * size)
        budget.hold(parts[0].size if repeats else size)
    found = Bindings.joined(parts, names)
    return found.distinct() if repeats else found
