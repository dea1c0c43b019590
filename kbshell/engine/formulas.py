"""Computed numbers: those of `let`, and those that rules give. Only the rules in play are computed.

A number that is not known has bounds, which hold whichever way its waiting rules turn out.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.engine.arithmetic import BINARY, sums
from kbshell.engine.arrays import WIDE, Signals, holds, tie_of
from kbshell.engine.circuit import CircuitBuilder
from kbshell.engine.expressions import Expressions
from kbshell.engine.intervals import Interval, apply
from kbshell.engine.layout import Layout
from kbshell.engine.premises import PremiseRows
from kbshell.engine.ranges import ends, floored, replaced, varies
from kbshell.engine.state import Amounts, Flow, State, Wires
from kbshell.model import Notes, Symbol, as_number

ALIKE = 1e-14  # two ways to one repeating decimal may differ by this share of it
_NO_NOTES = Notes()


class Numbers:
    """Computed numbers of one level."""

    def __init__(self, symbols: list[Symbol], layout: Layout) -> None:
        self.symbols = symbols
        self.rows = np.array([layout.number_rows[symbol.name] for symbol in symbols])
        self._names = {symbol.name for symbol in symbols}

    def take_answers(self, state: State) -> None:
        """Let the answers for computed names override their formulas."""
        for name in state.inputs.overrides.keys() & self._names:
            row = state.layout.number_rows[name]
            state.numbers[row] = as_number(state.inputs.overrides[name])  # type: ignore[arg-type]
            state.disputed.pop(row, None)

    def need(self, ranges: State, flow: Flow) -> Floats:
        return np.asarray(flow.numbers[self.rows] * ranges.amounts(self.rows).open)


class Lets(Numbers):
    def __init__(self, symbols: list[Symbol], layout: Layout) -> None:
        super().__init__(symbols, layout)
        self.expressions = Expressions([symbol.let.expression for symbol in symbols if symbol.let], layout)

    def run(self, state: State, wires: Wires) -> None:
        for members, template in self.expressions.groups:
            state.store(self.rows[members], template.compute(state))
        if state.inputs.overrides:
            self.take_answers(state)

    def pass_need(self, ranges: State, flow: Flow) -> None:
        self.expressions.pass_need(flow, self.need(ranges, flow))


class Play(NamedTuple):
    """Pairs of a link and a case, in which the link gives or might give an amount."""

    links: Ints
    cases: Ints
    groups: Ints  # one for each name in each case
    counts: Bools  # whether it surely does
    amounts: Amounts


class Formulas(Numbers, ABC):
    """Numbers whose rules all have one operator."""

    def __init__(self, symbols: list[Symbol], graph: CircuitBuilder) -> None:
        super().__init__(symbols, graph.layout)
        links = [link for symbol in symbols for link in symbol.rules]
        self.owners = np.repeat(np.arange(len(symbols)), [len(symbol.rules) for symbol in symbols])
        self.premises = PremiseRows(links, [symbol for symbol in symbols for _ in symbol.rules], graph)
        self.expressions = Expressions([link.conclusion.expression for link in links], graph.layout)  # type: ignore[union-attr]

    @abstractmethod
    def play(self, state: State, table: Signals, premises: Wires) -> tuple[Play, Bools | None]:
        """The rules in play, and for each pair whether it waits."""

    @abstractmethod
    def combine(self, state: State, play: Play, size: int) -> Interval:
        """The ends of each group's number."""

    def run(self, state: State, wires: Wires) -> None:
        premises = self.premises.read(state, wires)
        play, waits = self.play(state, wires.signals, premises)
        state.kept[self], shape = play, (len(self.rows), state.cases)
        low, high = self.combine(state, play, shape[0] * shape[1])
        if low is high:
            state.numbers[self.rows] = low.reshape(shape)
        else:
            waiting, is_open = self._flags(state, premises, play, waits)
            state.store(self.rows, Amounts(low.reshape(shape), high.reshape(shape), waiting, is_open))
        if state.inputs.overrides:
            self.take_answers(state)

    def _flags(self, state: State, premises: Wires, play: Play, waits: Bools | None) -> tuple[Bools, Bools]:
        """Which numbers wait for an answer, and which the open questions of a range could change."""
        size, changes = len(self.rows) * state.cases, None
        if state.ranged:
            is_open = varies(premises.signals) | premises.wait_varies()
            changes = is_open[play.links, play.cases] & ~play.counts
        waiting = _any(play.groups, size, waits, play.amounts.waiting).reshape(len(self.rows), state.cases)
        for member, row in enumerate(self.rows.tolist()) if state.disputed else ():
            waiting[member] |= state.disputed.get(row, False)
        return waiting, _any(play.groups, size, changes, play.amounts.open).reshape(waiting.shape)

    def pairs(self, state: State, where: Bools) -> tuple[Ints, Ints, Ints]:
        # `nonzero` is slow on two axes unless the array is small.
        links, cases = (
            where.nonzero() if where.size < WIDE else np.divmod(where.ravel().nonzero()[0], state.cases)
        )
        return links, cases, self.owners[links] * state.cases + cases if len(self.rows) > 1 else cases

    def given(self, state: State) -> Floats:
        """What each link gave or added in each case; NaN where it did not count."""
        links, cases, _, counts, amounts = state.kept[self]
        given = np.full((len(self.owners), state.cases), np.nan)
        given[links, cases] = np.where(counts & (amounts.low == amounts.high), amounts.low, np.nan)
        return given

    def pass_need(self, ranges: State, flow: Flow) -> Floats:
        """Share out each number's need among the rules in play. The result is the need for their premises."""
        links, cases, groups, counts, _ = ranges.kept[self]
        need = self.need(ranges, flow).ravel()
        shares = floored(need[groups] / np.bincount(groups)[groups])
        of_amounts, of_premises = np.zeros((2, len(self.owners), ranges.cases))
        of_amounts[links, cases], of_premises[links, cases] = shares, shares * ~counts
        self.expressions.pass_need(flow, of_amounts)
        return np.asarray(of_premises)


def _any(groups: Ints, size: int, *flags: Bools | None) -> Bools:
    found = np.zeros(size, bool)
    for each in flags:
        if each is not None:
            found[groups[each]] = True
    return found


def _reduced(ufunc: np.ufunc, values: Signals, groups: Ints, size: int, start: float) -> Signals:
    results = np.full(size, start, values.dtype)
    ufunc.at(results, groups, values)
    return results


def _waiting(state: State, premises: Wires) -> Bools | None:
    return None if premises.waiting is None else ends(premises.waiting, state.ranged)[1]


class Choices(Formulas):
    """`=`: the firing rule of highest priority gives the number. If several disagree, there is none."""

    def __init__(self, symbols: list[Symbol], graph: CircuitBuilder) -> None:
        super().__init__(symbols, graph)
        self._ranks = self.premises.ranks[:, 0]
        self._exclusive, leaky = np.zeros((2, len(self.owners)), bool)
        for row, (rule, _) in enumerate(self.premises.links):
            if rule.premise is None or rule.notes != _NO_NOTES:
                notes = rule.notes
                self._exclusive[row] = rule.premise is None or notes.branch
                leaky[row] = bool(notes.threshold is not None or notes.context or notes.since or notes.until)
        # With `otherwise`, and in a conditional, some rule gives the number even while nobody can say which.
        size = len(symbols)
        self._exhaustive = _any(self.owners, size, self._exclusive) & ~_any(self.owners, size, leaky)

    def play(self, state: State, table: Signals, premises: Wires) -> tuple[Play, Bools | None]:
        low, high = ends(premises.signals, state.ranged)
        links, cases, groups = self.pairs(state, high >= -tie_of(high))
        counts, waits = holds(low[links, cases]), None
        if self.premises.ranked or np.count_nonzero(counts) < len(counts):
            ranks = self._ranks[links]
            top = _reduced(np.maximum, ranks * counts, groups, len(self.rows) * state.cases, 0)[groups]
            waiting = _waiting(state, premises)
            waits = np.zeros(len(links), bool) if waiting is None else waiting[links, cases] & (ranks > top)
            kept = (holds(high[links, cases]) & (ranks >= top)) | waits
            kept |= (top == 0) & self._exhaustive[self.owners[links]]
            links, cases, groups = links[kept], cases[kept], groups[kept]
            counts, waits = counts[kept], waits[kept]
        return Play(links, cases, groups, counts, self.expressions.compute(state, links, cases)), waits

    def combine(self, state: State, play: Play, size: int) -> Interval:
        _, _, groups, counts, (lows, highs, waiting, _) = play
        if waiting is None and np.count_nonzero(counts) == len(counts):
            numbers = np.full(size, np.nan)
            numbers[groups] = lows
            if len(groups) < 2 or (numbers[groups] == lows).all():
                return Interval(numbers, numbers)
        low = _reduced(np.minimum, lows, groups, size, np.inf)
        high = _reduced(np.maximum, highs, groups, size, -np.inf)
        low = np.where(np.isfinite(high) & (high - low <= ALIKE * np.abs(high)), high, low)
        least = _reduced(np.fmin, highs[counts], groups[counts], size, np.inf)
        most = _reduced(np.fmax, lows[counts], groups[counts], size, -np.inf)
        disputed = (most > least) & (low != high)
        by_name = disputed.reshape(len(self.rows), state.cases)
        for member in np.flatnonzero(by_name.any(axis=1)).tolist():
            state.disputed[self.rows[member]] = by_name[member]
        exists = _any(groups, size, counts) | self._exhaustive.repeat(state.cases)
        exists &= ~disputed & (low <= high)
        if state.ranged:
            exists &= ~self._could_clash(play, size) | (low == high)
        return Interval(np.where(exists, low, np.nan), np.where(exists, high, np.nan))

    def _could_clash(self, play: Play, size: int) -> Bools:
        """The groups in which two rules of one priority are in play."""
        rivals = ~self._exclusive[play.links]
        keys = np.sort(self._ranks[play.links[rivals]].astype(np.intp) * size + play.groups[rivals])
        return _any(keys[1:] % size, size, keys[1:] == keys[:-1])


class Sums(Formulas):
    """`+=`: each rule adds a portion of its amount, which is all or nothing unless its premise is graded."""

    def __init__(self, symbols: list[Symbol], graph: CircuitBuilder) -> None:
        super().__init__(symbols, graph)
        shares = np.array([link.rule.notes.share for link in self.premises.links], float)[:, None]
        self._shares = None if np.isnan(shares).all() else shares

    def play(self, state: State, table: Signals, premises: Wires) -> tuple[Play, Bools | None]:
        portions, waiting = self._portions(state, table, premises)
        least, most = ends(portions, state.ranged)
        waiting = None if waiting is None else ends(waiting, state.ranged)[1]
        links, cases, groups = self.pairs(state, most > 0 if waiting is None else (most > 0) | waiting)
        least, most, waits = least[links, cases], most[links, cases], None
        if waiting is not None:
            waits = waiting[links, cases]
            least, most = least * ~waits, np.maximum(most, waits)
        counts, amounts = least == most, self.expressions.compute(state, links, cases)
        if amounts.waiting is not None or not counts.all():
            low, high = apply("*", Interval(*amounts[:2]), Interval(least * 1.0, most * 1.0))
            flags = np.zeros((2, len(links)), bool) if amounts.waiting is None else amounts[2:]
            amounts = Amounts(low, high, *flags)
        elif portions.dtype != bool:
            amounts = Amounts(*[BINARY["*"](amounts.low, least)] * 2)
        return Play(links, cases, groups, counts, amounts), waits

    def _portions(self, state: State, table: Signals, premises: Wires) -> Wires:
        (signals, waiting), graded = premises, self.premises.graded
        portions: Signals = holds(signals)
        if graded is None and self._shares is None:
            return Wires(portions, waiting)
        undetermined = self.premises.undetermined(state, table, signals)
        waiting = np.zeros(signals.shape, bool) if waiting is None else waiting
        if graded is not None:
            portions = np.where(graded, (1 + signals) / 2, portions)
            waiting = np.where(graded, undetermined, waiting)
        if self._shares is not None:
            shared = ~np.isnan(self._shares)
            portions = replaced(portions, self._shares, undetermined & shared, state.ranged)
            waiting = waiting & ~shared
        return Wires(portions, waiting)

    def combine(self, state: State, play: Play, size: int) -> Interval:
        lows, highs, waiting, _ = play.amounts
        if waiting is None:
            total = sums(lows, play.groups, size)
            return Interval(total, total)
        low, high = (
            sums(np.where(np.isinf(end), 0, end), play.groups, size)
            + np.bincount(play.groups, np.where(np.isinf(end), end, 0), size)
            for end in (lows, highs)
        )
        return Interval(low, high)


class Extremes(Formulas):
    """`at most` and `at least`: the least or the greatest amount among the rules that fire."""

    def play(self, state: State, table: Signals, premises: Wires) -> tuple[Play, Bools | None]:
        (low, high), waiting = ends(holds(premises.signals), state.ranged), _waiting(state, premises)
        links, cases, groups = self.pairs(state, high if waiting is None else high | waiting)
        play = Play(links, cases, groups, low[links, cases], self.expressions.compute(state, links, cases))
        return play, None if waiting is None else waiting[links, cases]

    def combine(self, state: State, play: Play, size: int) -> Interval:
        _, _, groups, counts, (lows, highs, _, _) = play
        if self.symbols[0].operator == "max":
            low = _reduced(np.maximum, lows[counts], groups[counts], size, -np.inf)
            high = _reduced(np.maximum, highs, groups, size, -np.inf)
        else:
            low = _reduced(np.minimum, lows, groups, size, np.inf)
            high = _reduced(np.minimum, highs[counts], groups[counts], size, np.inf)
        exists = _any(groups, size, counts) & (low <= high)
        return Interval(np.where(exists, low, np.nan), np.where(exists, high, np.nan))


OPERATORS: dict[str, type[Formulas]] = {"=": Choices, "+=": Sums, "min": Extremes, "max": Extremes}
