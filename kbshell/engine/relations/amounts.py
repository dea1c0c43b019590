"""Amounts over uncertain instances: a rule for each, which the calculus adds up or compares."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from kbshell.engine.relations.ground_theory import GroundRule
from kbshell.engine.relations.instances import (
    UNDEFINED,
    GroundAggregate,
    Instance,
    either,
)
from kbshell.model import (
    TRUE,
    Ask,
    Assignment,
    Auxiliary,
    Compound,
    Condition,
    Domain,
    Kind,
    Let,
    Proposition,
    Rule,
    Statement,
    Term,
    Theory,
    all_of,
    any_of,
    names_in,
)
from kbshell.model.terms import operands

_OPERATORS = {"count": "+=", "sum": "+=", "min": "min", "max": "max"}


class Aggregation:
    """The rules of the aggregates. An amount counts only where it can have a value."""

    def __init__(
        self,
        ground: Sequence[Statement],
        aggregates: Mapping[str, GroundAggregate],
        written: Theory,
        guards: Mapping[str, str],
    ) -> None:
        self.aggregates, self.written = aggregates, written
        defaulted = {each.name for each in ground if isinstance(each, Ask) and each.default is not None}
        self.whens = {name: Proposition(guard) for name, guard in guards.items() if name not in defaulted}
        self.formulas = {each.name: each.expression for each in ground if isinstance(each, Let)}
        self.premises: dict[str, list[Condition]] = defaultdict(list)
        for rule in (each for each in ground if isinstance(each, Rule) and not each.notes.disabled):
            for each in rule.conclusions:
                if isinstance(each, Assignment) and each.operator != "+=":
                    self.premises[each.name].append(rule.premise or TRUE)
        for name, aggregate in aggregates.items():
            if aggregate.written.functor in ("min", "max"):
                self.premises[name] = [either(aggregate.instances)]

    def statements(self) -> Iterator[Statement]:
        for name, (written, own, instances) in self.aggregates.items():
            operator, measured = _OPERATORS[written.functor], (*written.arguments[:-1], 1)[0]
            counted = [each for each in instances if each.partial or each.result is not None]
            amounts = list(by_amount(counted, own, signs_of(measured, operator, self.written)))
            is_date = self.written.vocabulary.is_date(written)
            yield Auxiliary(name, Domain(Kind.DATE) if is_date else None)
            for amount, same in amounts or [(0 if operator == "+=" else UNDEFINED, [])]:
                guards = [guard for each in names_in(amount) for guard in self._guards(each, set())]
                premise = all_of(dict.fromkeys((either(same), *guards)))
                yield GroundRule(premise, (Assignment(name, amount, operator),), instances=tuple(same))

    def _guards(self, name: str, seen: set[str]) -> Iterator[Condition]:
        if name in self.whens:
            yield self.whens[name]
        if name in self.premises and TRUE not in self.premises[name]:
            yield any_of(self.premises[name])
        for operand in names_in(self.formulas.get(name, 0)) if name not in seen else ():
            yield from self._guards(operand, seen | {name})


def amount_of(instance: Instance) -> Term:
    return UNDEFINED if instance.result is None else instance.result


def by_amount(
    instances: Iterable[Instance], counted: Sequence[str], signs: Sequence[int]
) -> Iterator[tuple[Term, list[Instance]]]:
    """The instances that give one amount for the same values of some variables.

    The instances that are yet to come may be any number, and give any amount that has one of the `signs`.
    """
    found: dict[tuple[Term | None, ...], list[Instance]] = defaultdict(list)
    for each in instances:
        if each.partial and (each.result is None or not each.values.keys() >= {*counted}):
            for sign in signs:
                found[sign * math.inf,].append(each)
        else:
            found[amount_of(each), *(each.values[name] for name in counted)].append(each)
    return ((key[0], same) for key, same in found.items())  # type: ignore[misc]


def signs_of(amount: Term | None, operator: str, written: Theory) -> tuple[int, ...]:
    """A sum of what is never negative can only grow."""
    return (
        (1,) if operator == "+=" and amount is not None and _is_never_negative(amount, written) else (1, -1)
    )


def _is_never_negative(amount: Term, written: Theory) -> bool:
    if symbol := written.vocabulary.symbol_of(amount):
        bounds = symbol.domain and symbol.domain.bounds
        return bool(bounds) and _is_never_negative(bounds[0], written)  # type: ignore[index]
    if isinstance(amount, Compound) and amount.functor in ("+", "*", "/", "min", "max") and operands(amount):
        return all(_is_never_negative(each, written) for each in operands(amount))
    return isinstance(amount, (int, float)) and amount >= 0
