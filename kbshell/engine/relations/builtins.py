"""Prolog's type tests and list predicates. A base's own definition of one takes its place.

Each is a function from the arguments, with None for one that has no value, to candidate solutions.
The join keeps those that agree with what was given.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import count, permutations
from typing import Any, NamedTuple

from kbshell.engine.relations.literals import Predicate
from kbshell.engine.relations.store import Positions
from kbshell.engine.relations.terms import standard_order
from kbshell.model import Compound, ListTerm, Term

Solutions = Iterable[tuple[Any, ...]]


class Builtin(NamedTuple):
    solve: Callable[..., Solutions]
    modes: tuple[Positions, ...]  # it can run when the arguments of one of these have values

    def accepts(self, known: Positions) -> bool:
        return any(set(mode) <= set(known) for mode in self.modes)


def _items(term: Term | None) -> tuple[Term, ...] | None:
    return term.items if isinstance(term, ListTerm) and term.tail is None else None


def _test(holds: Callable[[Term], bool]) -> Builtin:
    return Builtin(lambda term: [(term,)] if holds(term) else [], ((0,),))


def _of_list(results: Callable[[Any], Iterable[Any]], both_ways: bool = False) -> Builtin:
    """A predicate from a list to each of its results. A result that is a tuple stands for a list."""

    def solve(source: Term | None, result: Term | None) -> Solutions:
        if source is None:
            return ((first, second) for second, first in solve(result, None))
        items = _items(source)
        found = () if items is None else results(items)
        return ((source, ListTerm(each) if isinstance(each, tuple) else each) for each in found)

    return Builtin(solve, ((0,), (1,)) if both_ways else ((0,),))


def _of_numbers(total: Callable[[Any], Any], least: int) -> Builtin:
    def results(items: tuple[Term, ...]) -> list[Term]:
        fit = len(items) >= least and all(isinstance(item, (int, float)) for item in items)
        return [total(items)] if fit else []

    return _of_list(results)


def _member(_: Term | None, whole: Term) -> Solutions:
    return ((item, whole) for item in (whole.items if isinstance(whole, ListTerm) else ()))


def _append(front: Term | None, back: Term | None, whole: Term | None) -> Iterator[tuple[Any, ...]]:
    if front is not None and back is not None:
        if (items := _items(front)) is not None:
            rest = back if isinstance(back, ListTerm) else ListTerm((), back)
            yield front, back, ListTerm(items + rest.items, rest.tail)
    elif (items := _items(whole)) is not None:
        known = _items(front)
        for cut in range(len(items) + 1) if known is None else [len(known)]:
            yield ListTerm(items[:cut]), ListTerm(items[cut:]), whole


def _select(item: Term | None, whole: Term | None, rest: Term | None) -> Iterator[tuple[Any, ...]]:
    if (items := _items(whole)) is not None:
        for at, each in enumerate(items):
            yield each, whole, ListTerm(items[:at] + items[at + 1 :])
    elif item is not None and (items := _items(rest)) is not None:
        for at in range(len(items) + 1):
            yield item, ListTerm((*items[:at], item, *items[at:])), rest


def _nth(first: int) -> Builtin:
    return Builtin(
        lambda _, whole, __: ((at, whole, item) for at, item in enumerate(_items(whole) or (), first)),
        ((1,),),
    )


def _between(low: Term, high: Term, number: Term | None) -> Solutions:
    endless = high in ("inf", "infinite")
    if not isinstance(low, int) or not (endless or isinstance(high, int)):
        return []
    if number is not None:
        inside = isinstance(number, int) and low <= number and (not isinstance(high, int) or number <= high)
        return [(low, high, number)] if inside else []
    return ((low, high, each) for each in (range(low, high + 1) if isinstance(high, int) else count(low)))


def _succ(before: Term | None, after: Term | None) -> Solutions:
    before = after - 1 if before is None and isinstance(after, int) else before
    return [(before, before + 1)] if isinstance(before, int) and before >= 0 else []


def _plus(first: Any, second: Any, total: Any) -> Solutions:
    if not all(each is None or isinstance(each, (int, float)) for each in (first, second, total)):
        return []
    if first is None or second is None:
        return [(total - second, second, total) if first is None else (first, total - first, total)]
    return [(first, second, first + second)]


def _is_structure(term: Term) -> bool:
    return isinstance(term, Compound) or (isinstance(term, ListTerm) and bool(term.items))


_TESTS: dict[str, Callable[[Term], bool]] = {
    "number": lambda term: isinstance(term, (int, float)),
    "integer": lambda term: isinstance(term, int),
    "float": lambda term: isinstance(term, float),
    "atom": lambda term: isinstance(term, str),
    "atomic": lambda term: not _is_structure(term),
    "compound": _is_structure,
    "callable": lambda term: isinstance(term, str) or _is_structure(term),
    "is_list": lambda term: _items(term) is not None,
    "nonvar": lambda _: True,
    "ground": lambda _: True,
}
_BINARY = {
    "member": Builtin(_member, ((1,),)),
    "#member": Builtin(_member, ((1,),)),  # what `X in {a, b}` becomes, whatever a base calls `member`
    "memberchk": Builtin(_member, ((0, 1),)),
    "length": _of_list(lambda items: [len(items)]),
    "last": _of_list(lambda items: items[-1:]),
    "reverse": _of_list(lambda items: [items[::-1]], both_ways=True),
    "permutation": _of_list(permutations, both_ways=True),
    "msort": _of_list(lambda items: [tuple(sorted(items, key=standard_order))]),
    "sort": _of_list(lambda items: [tuple(sorted(set(items), key=standard_order))]),
    "sum_list": _of_numbers(sum, 0),
    "sumlist": _of_numbers(sum, 0),
    "max_list": _of_numbers(max, 1),
    "min_list": _of_numbers(min, 1),
    "succ": Builtin(_succ, ((0,), (1,))),
}
_TERNARY = {
    "append": Builtin(_append, ((0, 1), (2,))),
    "select": Builtin(_select, ((1,), (0, 2))),
    "nth0": _nth(0),
    "nth1": _nth(1),
    "between": Builtin(_between, ((0, 1),)),
    "plus": Builtin(_plus, ((0, 1), (0, 2), (1, 2))),
}
BUILTINS = {
    **{Predicate(name, 1): _test(holds) for name, holds in _TESTS.items()},
    **{Predicate(name, 2): builtin for name, builtin in _BINARY.items()},
    **{Predicate(name, 3): builtin for name, builtin in _TERNARY.items()},
}
