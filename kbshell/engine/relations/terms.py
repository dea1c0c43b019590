"""Ground terms as small integers, so that equal terms are equal numbers and relations are arrays."""

import math
from collections.abc import Iterable
from datetime import date
from itertools import count
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kbshell.errors import KbshellError
from kbshell.language.tokens import String
from kbshell.model import Compound, Conditional, ListTerm, Term, Value, Variable, Where, as_number

Ids: TypeAlias = NDArray[np.signedinteger[Any]]
# A structure is its functor followed by the ids of its arguments.
Entry: TypeAlias = Value | tuple[Any, ...]

CONS = "[|]"
EXACT = 2**53  # floats hold every whole number below this
INFINITIES: dict[object, float] = {"inf": math.inf, Compound("-", ("inf",)): -math.inf}  # as facts spell them
_NIL: Entry = ()


class Terms:
    """Gives each ground term an id, counting from 0.

    `2` and `2.0` are one term, and so are a string and an atom, unless the terms are those of `prolog`.
    """

    def __init__(self, prolog: bool = False) -> None:
        self.prolog = prolog
        self.entries: list[Entry] = []
        self._ids: dict[Entry, int] = {}
        self._numbers = np.empty(0)
        self._dated = np.empty(0, bool)
        self._measured = 0
        self.has_dates = False
        self.nil = self.intern(_NIL)

    def __len__(self) -> int:
        return len(self.entries)

    def intern(self, entry: Entry) -> int:
        key = (type(entry), str(entry)) if self.prolog and isinstance(entry, (float, String)) else entry
        found = self._ids.get(key)
        if found is None:
            self.entries.append(entry if self.prolog else _simplest(entry))
            found = self._ids[key] = len(self.entries) - 1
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
        if isinstance(term, (Conditional, Where)):
            raise KbshellError("A condition cannot stand inside a term.")
        return self.intern(term)

    def encode_all(self, terms: Iterable[Term]) -> Ids:
        """The ids of ground terms. Names and whole numbers, of which files hold millions, go in bulk."""
        terms, ids = list(terms), self._ids
        if not set(map(type, terms)) <= {str, int}:
            return np.array(list(map(self.encode, terms)), np.intp)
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
        self._measure()
        return self._numbers.take(ids)

    def are_dates(self, ids: Ids) -> NDArray[np.bool_]:
        self._measure()
        return self._dated.take(ids)

    def _measure(self) -> None:
        start, size = self._measured, len(self.entries)
        if start < size:
            if len(self._numbers) < size:
                self._numbers = np.resize(self._numbers, 2 * size)
                self._dated = np.resize(self._dated, 2 * size)
            self._numbers[start:size] = list(map(_number, self.entries[start:]))
            self._dated[start:size] = [isinstance(entry, date) for entry in self.entries[start:]]
            self._measured = size


def _simplest(entry: Entry) -> Entry:
    if isinstance(entry, float) and entry.is_integer() and abs(entry) < EXACT:
        return int(entry)
    return str(entry) if isinstance(entry, String) else entry


def _number(entry: Entry) -> float:
    return as_number(entry) if isinstance(entry, (int, float, date)) else INFINITIES.get(entry, math.nan)


def standard_order(term: Term) -> tuple[Any, ...]:
    """A sort key for Prolog's order of terms: numbers, dates, strings, `[]`, names, then structures."""
    match term:
        case Compound(functor, arguments):
            return 5, len(arguments), functor, *map(standard_order, arguments)
        case ListTerm((), _):
            return (3,)
        case ListTerm(items, tail):
            # Kept flat, with the mark of a cell before each further item, for a tail to compare with.
            cells = [key for item in items for key in ((5, 2, CONS), standard_order(item))]
            return 5, 2, CONS, *cells[1:], (3,) if tail is None else standard_order(tail)
        case str():
            return 2 if isinstance(term, String) else 4, term
        case int() | float():
            return 0, term, isinstance(term, int), math.copysign(1, term)
    return 1, term
