"""Prolog's type tests and list predicates. A base's own definition of one takes its place.

Each is a function from the arguments, with None for one that has no value, to candidate solutions.
The join keeps those that agree with what was given.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from itertools import count, groupby, permutations
from typing import Any, NamedTuple

import numpy as np

from kbshell.engine.arithmetic import BINARY
from kbshell.engine.relations.limits import RuleError
from kbshell.engine.relations.literals import Predicate
from kbshell.engine.relations.prolog_arithmetic import apply, evaluate
from kbshell.engine.relations.store import Positions
from kbshell.engine.relations.terms import standard_order
from kbshell.language import format_term
from kbshell.model import Compound, ListTerm, Term

Solutions = Iterable[tuple[Any, ...]]


class Builtin(NamedTuple):
    solve: Callable[..., Solutions]
    modes: tuple[Positions, ...]  # it can run when the arguments of one of these have values
    in_prolog: Callable[..., Solutions] | None = None  # takes the place of `solve`, where Prolog differs

    def solutions(self, given: list[Term | None], prolog: bool) -> Solutions:
        """Arguments of the wrong type are an error in Prolog, and elsewhere have no solution."""
        try:
            return (self.in_prolog if prolog and self.in_prolog else self.solve)(*given)
        except RuleError:
            if prolog:
                raise
            return []

    def accepts(self, known: Positions) -> bool:
        return any(set(mode) <= set(known) for mode in self.modes)


def _items(term: Term | None) -> tuple[Term, ...] | None:
    return term.items if isinstance(term, ListTerm) and term.tail is None else None


def _cells(term: Term | None) -> tuple[tuple[Term, ...], Term | None]:
    """The items that a term begins with, and what follows them if that is not `[]`."""
    return (term.items, term.tail) if isinstance(term, ListTerm) else ((), term)


def _test(holds: Callable[[Term], bool]) -> Builtin:
    return Builtin(lambda term: [(term,)] if holds(term) else [], ((0,),))


def _of_list(
    results: Callable[[Any], Iterable[Any]], both_ways: bool = False, typed: bool = False
) -> Builtin:
    """A predicate from a list to each of its results. A result that is a tuple stands for a list.

    If it is `typed`, Prolog raises an error for what is no list.
    """

    def solve(source: Term | None, result: Term | None) -> Solutions:
        if source is None:
            return ((first, second) for second, first in solve(result, None))
        if typed:
            _expect(list, "a list", source)
        items = _items(source)
        found = () if items is None else results(items)
        return ((source, ListTerm(each) if isinstance(each, tuple) else each) for each in found)

    return Builtin(solve, ((0,), (1,)) if both_ways else ((0,),))


def _of_numbers(operator: str, start: tuple[int, ...] = ()) -> Builtin:
    """A predicate from a list to its sum, its least or its greatest number."""

    def fold(items: tuple[Term, ...], apply: Callable[..., Any]) -> list[Term]:
        def step(left: Term, right: Term) -> Any:
            return apply(operator, evaluate(left, {}), evaluate(right, {}))

        return [reduce(step, (*start, *items))] if start or items else []

    ours, theirs = (_of_list(partial(fold, apply=each)) for each in (_apply_decimally, apply))
    return ours._replace(in_prolog=theirs.solve)


def _apply_decimally(operator: str, *numbers: Any) -> Any:
    if all(isinstance(each, int) for each in numbers):
        return apply(operator, *numbers)
    with np.errstate(all="ignore"):
        return float(BINARY[operator](*np.array(numbers, float)))


def _expect(kind: Any, name: str, *terms: Term | None) -> None:
    for term in terms:
        if term is not None and not (_items(term) is not None if kind is list else isinstance(term, kind)):
            raise RuleError(f"met `{format_term(term)}` where {name} is expected")


def _sorted(items: tuple[Term, ...], repeats: bool) -> list[tuple[Term, ...]]:
    ordered = sorted(items, key=standard_order)
    return [tuple(ordered if repeats else (next(same) for _, same in groupby(ordered, standard_order)))]


def _member(_: Term | None, whole: Term) -> Solutions:
    return ((item, whole) for item in _cells(whole)[0])


def _append(front: Term | None, back: Term | None, whole: Term | None) -> Iterator[tuple[Any, ...]]:
    if front is not None and back is not None:
        if (items := _items(front)) is not None:
            rest = back if isinstance(back, ListTerm) else ListTerm((), back)
            yield front, back, ListTerm(items + rest.items, rest.tail)
    else:
        items, tail = _cells(whole)
        known = _items(front)
        for cut in range(len(items) + 1) if known is None else [len(known)]:
            yield ListTerm(items[:cut]), ListTerm(items[cut:], tail), whole


def _select(item: Term | None, whole: Term | None, rest: Term | None) -> Iterator[tuple[Any, ...]]:
    items, tail = _cells(rest if whole is None else whole)
    if whole is not None:
        for at, each in enumerate(items):
            yield each, whole, ListTerm(items[:at] + items[at + 1 :], tail)
    elif item is not None:
        for at in range(len(items) + 1):
            yield item, ListTerm((*items[:at], item, *items[at:]), tail), rest


def _nth(first: int) -> Builtin:
    return Builtin(
        lambda _, whole, __: ((at, whole, item) for at, item in enumerate(_cells(whole)[0], first)),
        ((1,),),
    )


def _between(low: Term, high: Term, number: Term | None) -> Solutions:
    _expect(int, "a whole number", low, None if high in ("inf", "infinite", math.inf) else high)
    assert isinstance(low, int)
    if number is not None:
        inside = isinstance(number, int) and low <= number and (not isinstance(high, int) or number <= high)
        return [(low, high, number)] if inside else []
    return ((low, high, each) for each in (range(low, high + 1) if isinstance(high, int) else count(low)))


def _succ(before: Term | None, after: Term | None) -> Solutions:
    _expect(int, "a whole number", after if before is None else before)
    before = after - 1 if before is None and isinstance(after, int) else before
    return [(before, before + 1)] if isinstance(before, int) and before >= 0 else []


def _plus(first: Any, second: Any, total: Any) -> Solutions:
    _expect((int, float), "a number", first, second, total)
    if first is None:
        return [(_apply_decimally("-", total, second), second, total)]
    if second is None:
        return [(first, _apply_decimally("-", total, first), total)]
    return [(first, second, _apply_decimally("+", first, second))]


def _plus_integers(*numbers: Any) -> Solutions:
    _expect(int, "a whole number", *numbers)
    return _plus(*numbers)


def _is_structure(term: Term) -> bool:
    return isinstance(term, Compound) or (isinstance(term, ListTerm) and bool(term.items))


_TESTS: dict[str, Callable[[Term], bool]] = {
    "number": lambda term: isinstance(term, (int, float)),
    "integer": lambda term: isinstance(term, int),
    "float": lambda term: isinstance(term, float),
    "atom": lambda term: type(term) is str,
    "atomic": lambda term: not _is_structure(term),
    "compound": _is_structure,
    "callable": lambda term: type(term) is str or _is_structure(term),
    "is_list": lambda term: _items(term) is not None,
    "nonvar": lambda _: True,
    "ground": lambda _: True,
}
_BINARY = {
    "member": Builtin(_member, ((1,),)),
    "#member": Builtin(_member, ((1,),)),  # what `X in {a, b}` becomes, whatever a base calls `member`
    "memberchk": Builtin(_member, ((0, 1),)),
    "length": _of_list(lambda items: [len(items)], typed=True),
    "last": _of_list(lambda items: items[-1:]),
    "reverse": _of_list(lambda items: [items[::-1]], both_ways=True),
    "permutation": _of_list(permutations, both_ways=True, typed=True),
    "msort": _of_list(partial(_sorted, repeats=True), typed=True),
    "sort": _of_list(partial(_sorted, repeats=False), typed=True),
    "sum_list": _of_numbers("+", (0,)),
    "sumlist": _of_numbers("+", (0,)),
    "max_list": _of_numbers("max"),
    "min_list": _of_numbers("min"),
    "succ": Builtin(_succ, ((0,), (1,))),
}
_TERNARY = {
    "append": Builtin(_append, ((0, 1), (2,))),
    "select": Builtin(_select, ((1,), (0, 2))),
    "nth0": _nth(0),
    "nth1": _nth(1),
    "between": Builtin(_between, ((0, 1),)),
    "plus": Builtin(_plus, ((0, 1), (0, 2), (1, 2)), _plus_integers),
}
BUILTINS = {
    **{Predicate(name, 1): _test(holds) for name, holds in _TESTS.items()},
    **{Predicate(name, 2): builtin for name, builtin in _BINARY.items()},
    **{Predicate(name, 3): builtin for name, builtin in _TERNARY.items()},
}
