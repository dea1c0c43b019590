"""Ground terms as small integers, so that equal terms are equal numbers and relations are arrays."""

import math
from collections.abc import Iterable
from datetime import date
from itertools import count
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kbshell.errors import KbshellError
from kbshell.model import Compound, ListTerm, Term, Value, Variable, as_number

Ids: TypeAlias = NDArray[np.signedinteger[Any]]
# A structure is its functor followed by the ids of its arguments.
Entry: TypeAlias = Value | tuple[Any, ...]

CONS = "[|]"
EXACT = 2**53  # floats hold every whole number below this
_NIL: Entry = ()


class Terms:
    """Gives each ground term an id, counting from 0. `2` and `2.0` are one term."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._ids: dict[Entry, int] = {}
        self._numbers = np.empty(0)
        self._measured = 0
        self.has_dates = False
        self.nil = self.intern(_NIL)

    def __len__(self) -> int:
        return len(self.entries)

    def intern(self, entry: Entry) -> int:
        found = self._ids.get(entry)
        if found is None:
            whole = isinstance(entry, float) and entry.is_integer() and abs(entry) < EXACT
            self.entries.append(int(entry) if whole else entry)  # type: ignore[arg-type]
            found = self._ids[entry] = len(self.entries) - 1
            self.has_dates = self.has_dates or isinstance(entry, date)
        return found

    def encode(self, term: Term) -> int:
        """The id of a ground term."""
        if isinstance(term, Compound):
            return self.intern((term.functor, *map(self.encode, term.arguments)))
        if isinstance(term, ListTerm):
            rest = self.nil if term.tail is None else self.encode(term.tail)
            for item in reversed(term.items):
                rest = self.intern((CONS, self.encode(item), rest))
            return rest
        if isinstance(term, Variable):
            raise KbshellError(f"A fact cannot hold the variable `{term.name}`.")
        return self.intern(term)

    def encode_all(self, terms: Iterable[Term]) -> Ids:
        """The ids of ground terms. Names and whole numbers, of which files hold millions, go in bulk."""
        terms, ids = list(terms), self._ids
        if not set(map(type, terms)) <= {str, int}:
            return np.array([ids.get(term) or self.encode(term) for term in terms], np.intp)  # type: ignore[arg-type]
        new: list[Any] = [term for term in dict.fromkeys(terms) if term not in ids]
        ids.update(zip(new, count(len(self.entries))))
        self.entries += new
        return np.fromiter(map(ids.__getitem__, terms), np.intp, len(terms))  # type: ignore[arg-type]

    def decode(self, number: int) -> Term:
        entry = self.entries[number]
        if not isinstance(entry, tuple):
            return entry
        items = []
        while isinstance(entry, tuple) and len(entry) == 3 and entry[0] == CONS:
            items.append(self.decode(entry[1]))
            number = entry[2]
            entry = self.entries[number]
        if entry == _NIL:
            return ListTerm(tuple(items))
        if items:
            return ListTerm(tuple(items), self.decode(number))
        assert isinstance(entry, tuple)
        return Compound(entry[0], tuple(map(self.decode, entry[1:])))

    def decode_all(self, ids: Ids) -> list[Term]:
        return list(map(self.decode, ids.tolist()))

    def ranks(self, ids: Ids) -> Ids:
        """Numbers that compare as the terms do in the standard order."""
        different, which = np.unique(ids, return_inverse=True)
        keys = list(map(standard_order, self.decode_all(different)))
        return np.argsort(sorted(range(len(keys)), key=keys.__getitem__)).take(which)

    def parts(self, ids: Ids, functor: str, arity: int) -> list[Ids]:
        """The arguments of the terms that have this functor and arity, and -1 for each of another's."""
        unlike = (functor, *[-1] * arity)
        entries = (self.entries[number] for number in ids.tolist())
        rows = [
            entry if isinstance(entry, tuple) and entry[:-arity] == (functor,) else unlike
            for entry in entries
        ]
        return [np.array([row[at] for row in rows], np.intp) for at in range(1, arity + 1)]

    def numbers(self, ids: Ids) -> NDArray[np.float64]:
        """The terms as numbers: a date counts in days, and anything else is NaN."""
        size = len(self.entries)
        if self._measured < size:
            if len(self._numbers) < size:
                self._numbers = np.resize(self._numbers, 2 * size)
            self._numbers[self._measured : size] = list(map(_number, self.entries[self._measured :]))
            self._measured = size
        return self._numbers.take(ids)


def _number(entry: Entry) -> float:
    return as_number(entry) if isinstance(entry, (int, float, date)) else math.nan


def standard_order(term: Term) -> tuple[Any, ...]:
    """A sort key for Prolog's order of terms: numbers, then names, then structures."""
    if isinstance(term, Compound):
        return 4, len(term.arguments), term.functor, *map(standard_order, term.arguments)
    if isinstance(term, ListTerm):
        if not term.items:
            return 2, "[]"
        return 4, 2, CONS, *map(standard_order, (*term.items, *([] if term.tail is None else [term.tail])))
    return (3 if isinstance(term, str) else 1 if isinstance(term, date) else 0), term
