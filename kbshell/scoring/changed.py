"""Bounds on what the rules would conclude in some rows if one input had another value.

The bounds are never too narrow. They meet where the input reaches a goal through tests of its own, logical
definitions and weighted conclusions that have no rivals. In a formula a number is an interval, and whatever
cannot be followed may come out either way. The formulas are elementwise, so they serve arrays and SQL
alike.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce

import numpy as np

from kbshell.engine import TIE, Link, Network
from kbshell.engine.arithmetic import membership
from kbshell.engine.calculus import CALCULI, certainty_of
from kbshell.engine.intervals import (
    Interval,
    apply,
    at_least,
    compare,
    distinct_ends,
    hull,
    negated,
    point,
    rising,
)
from kbshell.engine.premises import ramp_of
from kbshell.model import (
    Among,
    And,
    Assignment,
    AtLeast,
    Atom,
    Between,
    Comparison,
    Compound,
    Conclusion,
    Condition,
    Fuzzy,
    Kind,
    Not,
    Or,
    Policy,
    Proposition,
    Symbol,
    Term,
    Unknown,
    Value,
    as_number,
    atoms,
    names_in,
    names_read,
)
from kbshell.model.conditions import expressions
from kbshell.model.vocabulary import tested_values
from kbshell.scoring.attribution import Cells, Observer, effect_terms, log_factors, total
from kbshell.scoring.risk import is_hard

UNBOUNDED = 1e15  # stands for infinity, which not every database can multiply
_DEEPEST = 30  # levels of a premise, and of the rules under it, that are followed
_MOST_WORK = 3000  # rules times the inputs beneath them. In a larger base only definitions are followed
_ARITHMETIC = frozenset({"+", "-", "*", "/", "min", "max", "abs", "floor", "ceiling", "round", "add_days"})
_EITHER_WAY, _ANY_NUMBER = Interval(-1.0, 1.0), Interval(np.nan, np.nan)


class GoalPremises:
    """The premises beneath a goal, which is the first in `order`, and the inputs that each part rests on."""

    def __init__(self, network: Network, order: Sequence[Symbol]) -> None:
        self.vocabulary, self.calculus = network.theory.vocabulary, CALCULI[network.calculus]
        self.beneath: dict[str, set[str]] = {}  # the inputs that each name rests on
        for symbol in reversed(order):
            read = (self.beneath.get(name, set()) for name in symbol.names_read())
            self.beneath[symbol.name] = {symbol.name} if symbol.is_input else set().union(*read)
        work = sum(len(symbol.rules) * len(self.beneath[symbol.name]) for symbol in order[1:])
        self._is_small = work <= _MOST_WORK
        self.sources: dict[Condition, set[str]] = {}
        self.own: dict[str, list[Condition]] = defaultdict(list)  # the conditions on one bare input
        self.concluded: dict[Condition, None] = {}  # those that read a conclusion, and so have a margin too
        self.links: dict[str, dict[str, list[Link]]] = {}  # of each name that is followed, by input
        if not order[0].kind.numeric:
            self._follow(order[0], 0)

    def may_hold_in_part(self, premise: Condition) -> bool:
        return premise in self.concluded or any(isinstance(each, Fuzzy) for each in atoms(premise))

    def _follow(self, symbol: Symbol, depth: int) -> None:
        links = self.links[symbol.name] = defaultdict(list)
        for link in _links(symbol):
            for name in self._note(symbol.premise_of(link.rule), depth):
                links[name].append(link)
        if symbol.kind.numeric:
            self._follow_all([self.vocabulary[name] for name in symbol.names_read()], depth)

    def _follow_all(self, symbols: list[Symbol], depth: int) -> None:
        for symbol in symbols if depth < _DEEPEST else ():
            is_wanted = self._is_small or symbol.let or _is_definition(symbol)
            if is_wanted and not symbol.is_input and symbol.name not in self.links:
                self._follow(symbol, depth + 1)

    def _note(self, condition: Condition, depth: int) -> set[str]:
        """Notes a condition and its parts, and gives the inputs that it rests on."""
        if condition not in self.sources:
            tests = [*atoms(condition)]
            read = [self.vocabulary[name] for atom in tests for name in names_read(atom)]
            names = self.sources[condition] = set().union(*(self.beneath[each.name] for each in read))
            is_bare = not any(isinstance(term, Compound) for atom in tests for term in expressions(atom))
            if len(names) == 1 and is_bare and all(each.is_input for each in read):
                self.own[min(names)].append(condition)
            if any(not each.is_input and not each.kind.numeric for each in read):
                self.concluded[condition] = None
            for part in _operands(condition):
                self._note(part, depth + 1)
            self._follow_all(read, depth)
        return self.sources[condition]


class ChangedRows:
    """Some rows in which the input `name` lies in `span`, and its own tests give `signals`."""

    def __init__(
        self,
        premises: GoalPremises,
        rows: Observer,
        name: str,
        signals: dict[Condition, float],
        span: Interval,
    ) -> None:
        self.premises, self.rows, self.name, self.signals = premises, rows, name, signals
        self._tests: dict[tuple[Condition, bool], Interval] = {}
        self._numbers = {name: span}

    def changes_of_effect(self, symbol: Symbol, signs: dict[Value | None, Cells]) -> Iterator[Interval]:
        """How much more each rule adds to a score. `signs` says how each value counts toward that."""
        for link in self.premises.links[symbol.name][self.name]:
            if (sign := signs.get(_value_of(link))) is not None:
                change = partial(self._change_of_effect, symbol, link, sign)
                yield hull([*map(change, range(len(distinct_ends(self._premise(symbol, link)))))])

    def _change_of_effect(self, symbol: Symbol, link: Link, sign: Cells, end: int) -> Cells:
        """With the premise at its lower or upper end."""
        now = self._effect(symbol, link, lambda each: self._test(each, link.logical)[end], self.name)
        return (now - self._effect(symbol, link, lambda each: self._actual(each, link.logical), None)) * sign

    def _effect(
        self, symbol: Symbol, link: Link, test: Callable[[Condition], Cells], answered: str | None
    ) -> Cells:
        """What a rule adds to the log-odds of its conclusion."""
        assert isinstance(link.conclusion, Conclusion)
        (ls, ln), premise = log_factors(link.conclusion), symbol.premise_of(link.rule)
        signal, calculus, is_open = test(premise), self.premises.calculus, None
        if link.logical:
            return (signal > TIE) * ls
        if ramp := ramp_of(link.rule):
            is_unknown = answered not in self.premises.sources[ramp] and np.isnan(
                self.rows.value(ramp.expression)
            )
            is_open = (signal == 0) & (is_unknown | (test(ramp) != 0))
        elif calculus.bayesian and self.premises.may_hold_in_part(premise):
            prior = _prior(symbol, _value_of(link))
            return calculus.evidence(signal, calculus.strengths(np.exp([ls, ln]), np.float64(prior)))
        return total(term * factor for term, factor in effect_terms(link.conclusion, signal, is_open))

    # Tests

    def _actual(self, condition: Condition, logical: bool) -> Cells:
        has_margin = logical and condition in self.premises.concluded
        return self.rows.margin(condition) if has_margin else self.rows.test(condition)

    def _premise(self, symbol: Symbol, link: Link) -> Interval:
        return self._test(symbol.premise_of(link.rule), link.logical or symbol.kind.numeric)

    def _test(self, condition: Condition, logical: bool) -> Interval:
        if condition in self.signals:
            return point(self.signals[condition])
        if self.name not in self.premises.sources[condition]:
            return point(self._actual(condition, logical))
        if (key := (condition, logical)) not in self._tests:
            self._tests[key] = Interval(-1.0, self._actual(*key))  # which a recursion reads meanwhile
            self._tests[key] = self._changed(*key)
        return self._tests[key]

    def _changed(self, condition: Condition, logical: bool) -> Interval:
        parts = [self._test(each, logical) for each in _operands(condition)]
        match condition:
            case Not():
                return negated(parts[0])
            case And() | Or() | AtLeast():
                count = len(parts) if isinstance(condition, And) else getattr(condition, "count", 1)
                return at_least(count, parts)
            case Comparison() | Between() | Fuzzy():
                is_stuck, actual = self._lacks_another_input(condition), self._actual(condition, False)
                return Interval(*(np.where(is_stuck, actual, end) for end in self._compared(condition)))
            case Proposition() | Among() | Unknown() if condition.name in self.premises.links:
                return self._conclusion(condition, logical)
        return _EITHER_WAY

    def _conclusion(self, atom: Proposition | Among | Unknown, logical: bool) -> Interval:
        symbol, calculus = self.premises.vocabulary[atom.name], self.premises.calculus
        if symbol.kind.numeric:
            return _EITHER_WAY
        values = tested_values(atom)
        if not isinstance(atom, Unknown) and _is_definition(symbol):
            return self._truest(symbol, values)
        if isinstance(atom, Proposition) and calculus.bayesian and _adds_log_odds(symbol):
            prior = 0.5 if logical else _prior(symbol, atom.value)

            def signal(changes: list[Cells]) -> Cells:
                belief = calculus.belief(changes, total, self.rows.belief(symbol.name, atom.value))
                return certainty_of(belief, prior)

            return rising(signal, [*self.changes_of_effect(symbol, {atom.value: 1.0})])
        # Any other name stays as it is unless the premise of one of its rules moves.
        moves = (
            np.abs(end - self._actual(symbol.premise_of(link.rule), link.logical))
            for link in self.premises.links[symbol.name][self.name]
            if symbol.kind is not Kind.ANY_OF or not values or _value_of(link) in values
            for end in distinct_ends(self._premise(symbol, link))
        )
        has_moved, actual = total(moves) > TIE, self._actual(atom, logical)
        highest = self._truest(symbol, values).high if symbol.is_defined and values else 1.0
        return Interval(np.where(has_moved, -1.0, actual), np.where(has_moved, highest, actual))

    def _truest(self, symbol: Symbol, values: tuple[Value, ...]) -> Interval:
        """The best premise among the logical rules for some values of a name, or for a yes/no name."""
        links = (link for link in _links(symbol) if not values or _value_of(link) in values)
        return at_least(1, [self._premise(symbol, link) for link in links])

    def _compared(self, atom: Comparison | Between | Fuzzy) -> Interval:
        number, *others = map(self._amount, expressions(atom))
        if isinstance(atom, Fuzzy):
            peak = np.clip(np.clip(0.0, *atom.corners[1:3]), *number)
            low, high, top = (2.0 * membership(each, atom.corners) - 1 for each in (*number, peak))
            is_open = np.isnan(top)
            return Interval(np.where(is_open, -1.0, np.minimum(low, high)), np.where(is_open, 1.0, top))
        operators = [atom.operator] if isinstance(atom, Comparison) else [">=", "<="]
        sides = (compare(number, operator, other) for operator, other in zip(operators, others))
        return at_least(
            len(operators), [Interval(holds * 2.0 - 1, 1 - fails * 2.0) for holds, fails in sides]
        )

    def _lacks_another_input(self, atom: Atom) -> Cells:
        """Where a test stays unknown whatever this input is."""
        lacking: Cells = np.False_
        names = list(dict.fromkeys(names_read(atom)))
        for name in names:
            symbol = self.premises.vocabulary[name]
            if symbol.let:
                names += (each for each in dict.fromkeys(symbol.names_read()) if each not in names)
            elif symbol.is_input and name != self.name and not (symbol.domain and symbol.domain.bounds):
                lacking = lacking | np.isnan(self.rows.value(name))
        return lacking

    # Numbers

    def _amount(self, term: Term) -> Interval:
        if not isinstance(term, (str, Compound)):
            return point(as_number(term))  # type: ignore[arg-type]
        if not any(self.name in self.premises.beneath[name] for name in names_in(term)):
            return point(self.rows.value(term))
        if isinstance(term, str):
            if term not in self._numbers:
                self._numbers[term] = self._computed(self.premises.vocabulary[term])
            return self._numbers[term]
        if term.functor not in _ARITHMETIC:
            return _ANY_NUMBER
        first, *rest = map(self._amount, term.arguments)
        return reduce(partial(apply, term.functor), rest, first) if rest else apply(term.functor, first)

    def _computed(self, symbol: Symbol) -> Interval:
        if symbol.name not in self.premises.links:
            return _ANY_NUMBER
        if symbol.let:
            return self._amount(symbol.let.expression)
        offers = []
        for link in _links(symbol):
            assert isinstance(link.conclusion, Assignment)
            (low, high), amount = self._premise(symbol, link), self._amount(link.conclusion.expression)
            if symbol.operator == "+=":
                portions = (
                    ((1.0 + low) / 2, (1.0 + high) / 2) if ramp_of(link.rule) else (low > TIE, high > -TIE)
                )
                offers.append(hull([portion * end for portion in portions for end in distinct_ends(amount)]))
            else:  # the number is that of one of the rules that may fire
                offers.append(Interval(*map(partial(np.where, high > -TIE), amount, (UNBOUNDED, -UNBOUNDED))))
        if symbol.operator == "+=":
            return rising(total, offers)
        lows, highs = zip(*offers)
        return Interval(reduce(np.minimum, lows), reduce(np.maximum, highs))


def _links(symbol: Symbol) -> Iterator[Link]:
    return (Link(*each) for each in symbol.rules)


def _value_of(link: Link) -> Value | None:
    assert isinstance(link.conclusion, Conclusion) and isinstance(link.conclusion.target, Proposition)
    return link.conclusion.target.value


def _prior(symbol: Symbol, value: Value | None) -> float:
    return symbol.priors[symbol.outcomes.index(value)]


def _operands(condition: Condition) -> Sequence[Condition]:
    if isinstance(condition, Not):
        return [condition.operand]
    return condition.operands if isinstance(condition, (And, Or, AtLeast)) else ()


def _stands_alone(symbol: Symbol) -> bool:
    """Whether each of a name's propositions is decided by its own belief alone."""
    return symbol.kind in (Kind.YES_NO, Kind.ANY_OF) and symbol.policy == Policy()


def _is_definition(symbol: Symbol) -> bool:
    return _stands_alone(symbol) and symbol.is_defined


def _adds_log_odds(symbol: Symbol) -> bool:
    """Whether a belief is no more than its prior and its rules' factors."""
    is_plain = not any(is_hard(conclusion) or rule.notes.doubt for rule, conclusion in symbol.rules)
    return _stands_alone(symbol) and is_plain
