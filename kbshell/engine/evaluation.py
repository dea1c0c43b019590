"""What a network makes of some cases, read by name. Arrays have a column for each case."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.engine.arithmetic import compute, shown
from kbshell.engine.arrays import TIE, Signals, holds
from kbshell.engine.circuit import Conditions
from kbshell.engine.decisions import Decision, decide, is_settled, value_of
from kbshell.engine.formulas import Formulas
from kbshell.engine.plan import CompiledPlan
from kbshell.engine.premises import identity
from kbshell.engine.questions import Relevance
from kbshell.engine.ranges import ends, replaced, varies
from kbshell.engine.state import State
from kbshell.engine.tallies import WeightedBlock
from kbshell.model import Condition, Constraint, Kind, Proposition, Symbol, Term, Value

UNDECIDED = -1


class Scores(NamedTuple):
    """What a network makes of one name, for each row of a table.

    A yes/no name has the values False and True. A numeric one has none, and `beliefs` holds its number.
    """

    values: tuple[Value | bool, ...]
    beliefs: Floats  # a row for each case, a column for each value
    decisions: Ints  # an index into `values`, or UNDECIDED; for an `any of`, its best value
    referred: Bools


class Gradients(NamedTuple):
    """Derivatives of a loss."""

    factors: Floats  # by the logs of `Network.factors`, summed over the cases
    evidence: Mapping[Proposition, Floats]  # by the evidence of one more rule, case by case


class Readings:
    """What an evaluation and its ranges have in common. Arrays have a row for each value of a name."""

    def __init__(self, plan: CompiledPlan, state: State) -> None:
        self._plan, self._state = plan, state
        self.vocabulary = state.layout.vocabulary
        self.inputs, self.cases = state.inputs, state.cases

    def _slots(self, name: str) -> Ints:
        return self._state.layout.slots_of(self.vocabulary[name])

    def beliefs(self, name: str) -> Floats:
        return self._state.beliefs.take(self._slots(name), axis=0)

    def belief(self, name: str, value: Value | None = None) -> Floats:
        """One row of `beliefs`."""
        return self._state.beliefs[self._state.layout.slots[name, value]]  # type: ignore[no-any-return]

    def margins(self, name: str) -> Floats:
        """By how much each value wins or loses its decision. Within TIE of 0 it does neither."""
        margins, barred = self._state.margins(self._slots(name)), self._barred(name)
        return margins if barred is None else replaced(margins, 0, barred, self._state.ranged)

    def _barred(self, name: str) -> Bools | None:
        """An auxiliary name is no decision, so a `when` or a `[stop]` does not wait for required answers."""
        return self.incomplete if len(self._plan.required) and not self.vocabulary[name].auxiliary else None

    @cached_property
    def incomplete(self) -> Bools:
        """Where a required answer is missing."""
        plan, state = self._plan, self._state
        missing = state.doubled(state.missing[plan.required])
        if state.open is not None:  # the low end says what is sure
            low, high = ends(missing)
            low[state.open[plan.required]], high[state.open[plan.required]] = False, True
        return np.asarray((missing & plan.applies(state, -TIE)[plan.required]).any(axis=0))

    def referred(self, name: str) -> Bools:
        """Where a goal's belief lies in its `refer` band."""
        return np.asarray(self._state.flags.referred[self._slots(name)].any(axis=0))

    def contradicted(self, *names: str) -> Bools:
        """Where some name has certain evidence on two sides, or rules of one priority give it two numbers."""
        state = self._state
        found = state.flags.contradicted[[slot for name in names for slot in self._slots(name)]].any(axis=0)
        for row in state.disputed.keys() & map(state.layout.number_rows.get, names):
            found |= state.doubled(state.disputed[row])
        return np.asarray(found)

    def bounds(self, name: str) -> tuple[Floats, Floats]:
        """The ends between which a number lies; NaN where it may have no value."""
        low, high, _, _ = self._state.amounts(self._state.layout.number_rows[name])
        return shown(low), shown(high)

    def signals(self, conditions: Sequence[Condition], logical: bool = True) -> Floats:
        """A row for each of any conditions: its margin or, unless `logical`, its certainty."""
        return self.reader(conditions, logical)(self).astype(float)

    def reader(self, conditions: Sequence[Condition], logical: bool) -> Callable[["Readings"], Signals]:
        """Compiles conditions once, to read their signals in any evaluation by the same network."""
        with np.errstate(all="ignore"):
            compiled = Conditions(conditions, logical, self._state.layout)
        return np.errstate(all="ignore")(lambda readings: compiled.read(readings._state))

    def premises(self) -> Signals:
        """For each of `Network.links`, the certainty of its premise or, if it is logical, its margin."""
        state = self._state
        rows = [
            step.premises.read(state, wires).signals
            for level, wires in zip(self._plan.levels, state.wires)
            for step in level.steps
        ]
        return np.concatenate(rows) if rows else np.zeros((0, state.columns))

    def fired(self) -> set[Hashable]:
        """The `identity` of each rule whose premise holds in some case."""
        links = self._plan.links
        return {
            identity(links[row].rule) for row in np.flatnonzero(holds(self.premises()).any(axis=1)).tolist()
        }

    def evidence(self) -> Floats:
        """For each link, what it contributed; NaN for those of defined names and of numbers."""
        state = self._state
        rows = np.full((len(self._plan.links), state.columns), np.nan)
        for level, wires in zip(self._plan.levels, state.wires):
            for block in level.blocks:
                if isinstance(block, WeightedBlock):
                    rows[state.layout.links[block.premises]] = block.evidence(state, wires)
        return rows

    def broken(self) -> Bools:
        """For each of the theory's constraints, where it is broken."""
        return holds(self.signals([each.condition for each in self._plan.theory.all(Constraint)]))


class Evaluation(Readings):
    """Beliefs, numbers and decisions, with what led to them."""

    def number(self, name: str) -> Floats:
        """A computed number, or an input with its default; NaN where it is not known."""
        return self._state.numbers[self._state.layout.number_rows[name]]  # type: ignore[no-any-return]

    def value(self, expression: Term) -> Floats:
        """Any arithmetic on the network's numbers."""
        return np.broadcast_to(compute(expression, self.number), self.cases)

    def codes(self, name: str) -> Ints:
        """For an input that is a `one of`, the index of its value; negative if it is unknown or unlisted."""
        codes = self._state.codes[self._state.layout.code_rows[name]]
        return np.where(codes < len(self.vocabulary[name].values), codes, -1)

    def decision(self, name: str, case: int = 0) -> Decision:
        symbol = self.vocabulary[name]
        if (barred := self._barred(name)) is not None and barred[case]:
            return None
        if symbol.kind.numeric:
            return value_of(symbol, self.number(name).item(case))
        return decide(symbol, self._state.margins(self._slots(name))[:, case])

    def decisions(self, case: int = 0) -> dict[str, Decision]:
        """The decision about every name that rules conclude, and every goal."""
        names, slots, others = self._plan.decided
        decisions = names.copy()
        if len(self._plan.required) and self.incomplete[case]:
            return decisions
        if len(slots):
            margins = self._state.signals[2 * slots + 1, case]
            decisions.update(
                zip(names, np.where(np.abs(margins) > TIE, margins > 0, np.array(None)).tolist())
            )
        for symbol in others:
            decisions[symbol.name] = self.decision(symbol.name, case)
        return decisions

    def all_beliefs(self, case: int = 0) -> dict[str, Any]:
        """For every name that rules conclude, its belief, the beliefs in its values, or its number."""
        names, slots, others = self._plan.believed
        beliefs = names.copy()
        beliefs.update(zip(names, self._state.beliefs[:, case].take(slots).tolist()))
        for symbol in others:
            name = symbol.name
            beliefs[name] = (
                value_of(symbol, self.number(name).item(case))
                if symbol.kind.numeric
                else dict(zip(symbol.values, self.beliefs(name)[:, case].tolist()))
            )
        return beliefs

    def scores(self, name: str) -> Scores:
        symbol = self.vocabulary[name]
        if symbol.kind.numeric:
            numbers, barred = shown(self.number(name)), self._barred(name)
            numbers = numbers if barred is None else np.where(barred, np.nan, numbers)
            return Scores((), numbers[:, None], np.full(self.cases, UNDECIDED), np.zeros(self.cases, bool))
        beliefs, margins, values = self.beliefs(name), self.margins(name), tuple(symbol.values)
        if symbol.kind is Kind.YES_NO:
            beliefs, values = np.vstack([1 - beliefs, beliefs]), (False, True)
            decisions = np.where(np.abs(margins[0]) > TIE, margins[0] > 0, UNDECIDED)
        else:
            best = (margins > TIE) & (margins >= margins.max(axis=0) - TIE)
            decisions = np.where(best.sum(axis=0) == 1, best.argmax(axis=0), UNDECIDED)
        return Scores(values, beliefs.T, decisions, self.referred(name))

    def contradictions(self, case: int = 0) -> list[str]:
        state, layout = self._state, self._state.layout
        slots = np.flatnonzero(state.flags.contradicted[:, case]).tolist()
        propositions, numbers = list(layout.slots) if slots else [], list(layout.number_rows)
        names = [propositions[slot][0] for slot in slots]
        return list(
            dict.fromkeys(names + [numbers[row] for row, where in state.disputed.items() if where[case]])
        )

    def withheld(self, name: str) -> Bools:
        """Where a name has no decision for want of a required answer, or one that a rule waits for."""
        state = self._state
        if self.vocabulary[name].kind.numeric:
            withheld = state.amounts(state.layout.number_rows[name]).waiting & ~self.contradicted(name)
        else:
            withheld = state.flags.withheld[self._slots(name)].any(axis=0)
        return np.asarray(withheld if (barred := self._barred(name)) is None else withheld | barred)

    def amounts(self) -> Floats:
        """For each link, the number that it gave or added; NaN where it gave none."""
        rows = np.full((len(self._plan.links), self.cases), np.nan)
        for step in (step for level in self._plan.levels for step in level.steps):
            if isinstance(step, Formulas):
                rows[self._state.layout.links[step.premises]] = step.given(self._state)
        return rows

    def round_of(self, name: str, value: Value | None) -> int | None:
        """In which round of a recursion a proposition of the first case got its belief, if it is in one."""
        return self._state.rounds.get(self._state.layout.slots.get((name, value), -1))

    def defaulted(self) -> dict[str, Bools]:
        """The inputs that have a default, each with where it stood in."""
        inputs, has_default = self._plan.inputs, self._plan.has_default.tolist()
        return {name: self._state.missing[row] for name, row in inputs.items() if has_default[row]}

    def needed(self, goals: Iterable[str] | None = None) -> dict[str, Bools]:
        """The missing inputs that are required or could still change a goal's decision, each with where."""
        plan, layout = self._plan, self._state.layout
        lacking = self.inputs.missing & ~plan.has_default[:, None]
        cases = np.flatnonzero(lacking.any(axis=0))
        if not len(cases):
            return {}
        inputs = self.inputs.take(cases).reopened(lacking[:, cases])
        ranges = plan.forward(State(inputs, self._state.defaults, ranged=True))
        flow = ranges.flow()
        for symbol in map(self.vocabulary.__getitem__, plan.theory.goals if goals is None else goals):
            if not symbol.is_input:
                flow.add_need(layout, symbol, ~is_settled(ranges, symbol))
        flow.inputs[plan.required] = lacking[plan.required][:, cases]
        plan.needs(ranges, flow)
        lacking[:, cases] &= flow.inputs > 0
        lacking &= plan.applies(self._state, -TIE)
        anywhere = lacking.any(axis=1).tolist()
        return {name: lacking[row] for name, row in plan.inputs.items() if anywhere[row]}

    def gradients(self, by_belief: Mapping[str, Floats], power: int = 1) -> Gradients:
        """Carry the slopes by some names' beliefs back to the weights. `power` 2 sums their squares."""
        flow = self._state.flow()
        for name, slope in by_belief.items():
            flow.beliefs[self._slots(name)] = slope
        factors, evidence, _ = self._plan.slopes(self._state, flow, power)
        return Gradients(factors, _BySlot(evidence, self._state.layout.slots))


class _BySlot(dict[Proposition, Floats]):
    def __init__(self, rows: Floats, slots: Mapping[tuple[str, Value | None], int]) -> None:
        self._rows, self._slots = rows, slots

    def __missing__(self, proposition: Proposition) -> Floats:
        return self._rows[self._slots[proposition.name, proposition.value]]  # type: ignore[no-any-return]


class Ranges(Readings):
    """All that the open questions allow. Columns hold first each case's low end, then each one's high end."""

    def settled(self, name: str, required: bool = True) -> Bools:
        """For each case, whether no answers to the open questions could change a decision.

        Unless `required`, it does not count that a required question has yet to be asked.
        """
        settled = is_settled(self._state, self.vocabulary[name])
        barred = self._barred(name)
        return settled if barred is None else ends(barred)[0] | (settled & ~(varies(barred) & required))

    def relevance(self, goals: Iterable[Symbol], conditions: Sequence[Condition] = ()) -> Relevance:
        """How much each open question of the first case promises to narrow some goals and conditions."""
        flow, layout = self._state.flow(), self._state.layout
        for goal in goals:
            flow.add_need(layout, goal, 1.0)
        if conditions:
            with np.errstate(all="ignore"):
                Conditions(conditions, True, layout).add_need(self._state, flow)
        return Relevance(self._plan, self._state, flow)
