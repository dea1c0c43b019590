"""Reads a base's inputs from a table's cells, as `predict` reads them from a file's."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from functools import cache

from kbshell.data.cells import NO_VALUE
from kbshell.data.columns import Typist
from kbshell.data.mappings import Spellings
from kbshell.data.options import ReadOptions
from kbshell.data.sheet import value_key
from kbshell.exchange.sql.dialects import ROW
from kbshell.exchange.sql.query import Query
from kbshell.model import Column, Kind, Symbol, Value, as_value
from kbshell.model.terms import TRUTH
from kbshell.progress import Monitor

_STRANGER = "\0"  # stands for any cell that is not listed
_BRACKETS = "[]{}\"'"  # what an array's text has around its items


def finite(number: str) -> str:
    """NULL for infinity, and for NaN, which databases take for the largest number."""
    return f"CASE WHEN abs({number}) <= {sys.float_info.max!r} THEN {number} END"


class Inputs:
    """Each method gives a column, which is NULL where the input is unknown."""

    def __init__(self, query: Query, mappings: Mapping[str, Column], options: ReadOptions) -> None:
        self.query, self.dialect, self.mappings, self.options = query, query.dialect, mappings, options
        self._typist = Typist(options, Monitor())
        self._missing = ["", *sorted(NO_VALUE if options.missing is None else options.missing)]
        self.number, self.value, self.belief = cache(self._number), cache(self._value), cache(self._belief)
        self._items, self._spellings = cache(self._read_items), cache(self._list_spellings)

    def is_among(self, column: str, values: Iterable[Value]) -> str:
        first, *more = (self.dialect.string(str(value)) for value in values)
        return f"{column} IN ({', '.join([first, *more])})" if more else f"{column} = {first}"

    def includes(self, symbol: Symbol, value: Value) -> str:
        """Whether the cell of an `any of`, such as `house; car`, has a value."""
        _, folded = self._spellings(symbol)
        items = (self.dialect.string(f";{each};") for each in folded.get(value, ()))
        found = (self.dialect.contains(self._items(symbol), item) for item in items)
        return self.query.joined("OR", [self.is_among(self.value(symbol), [value]), *found])

    def _column(self, symbol: Symbol) -> str:
        header = self.mappings[symbol.name].header if symbol.name in self.mappings else symbol.name
        if {symbol.name, header} & set(self.options.ignore):
            return f"CAST(NULL AS {self.dialect.text})"
        return f"{ROW}.{self.dialect.identifier(header)}"

    def _text(self, symbol: Symbol) -> str:
        return f"trim(CAST({self._column(symbol)} AS {self.dialect.text}))"

    def _number(self, symbol: Symbol) -> str:
        """A number, a date in days, or the number that a `one of` is compared by."""
        let, dialect, name = self.query.let, self.dialect, symbol.name
        if symbol.kind.numeric:
            text = self._text(symbol)
            text = f"CASE WHEN NOT {self.is_among(text, self._missing)} THEN {text} END"
        else:
            text = self.value(symbol)
        if symbol.kind is Kind.DATE or any(isinstance(value, date) for value in symbol.values):
            return let(dialect.as_days(let(text, name)), name)
        if not symbol.kind.numeric:
            return let(dialect.maybe_number(text), name)
        return let(finite(let(dialect.as_number(self._column(symbol), text), name)), name)

    def _value(self, symbol: Symbol) -> str:
        """A cell in the base's own spelling, or as it is if the base does not know it."""
        cell, (exact, folded) = self.query.let(self._text(symbol), symbol.name), self._spellings(symbol)
        same = [str(value) for value, cells in exact.items() if value is not None and str(value) in cells]
        cases = [(self.is_among(cell, same), cell)] if same else []
        cases += [
            (self.is_among(cell, cells), self._literal(value))
            for value, cells in exact.items()
            if value is None or cells != [str(value)]
        ]
        cases += [(self.is_among(f"lower({cell})", cells), self._literal(to)) for to, cells in folded.items()]
        other = self._meaning(symbol, _STRANGER)
        rest = cell if other == _STRANGER else self._literal(other)
        numbers = {as_value(each): value for value, cells in folded.items() for each in cells}
        if spelt := [
            f"WHEN {self.dialect.number(number)} THEN {self._literal(value)}"
            for number, value in numbers.items()
            if isinstance(number, (int, float))
        ]:  # a numeric column gives 2 as `2.0` or `2.00`, while `02` is text
            cases.append((f"substr({cell}, 1, 2) BETWEEN '00' AND '09'", rest))
            rest = f"CASE {self.dialect.maybe_number(cell)} {' '.join(spelt)} ELSE {rest} END"
        lines = (f"WHEN {test} THEN {value}" for test, value in (*cases, (f"{cell} IS NOT NULL", rest)))
        return self.query.let("CASE " + "\n    ".join(lines) + " END", symbol.name)

    def _literal(self, value: Value | None) -> str:
        return "NULL" if value is None else self.dialect.string(str(value))

    def _belief(self, symbol: Symbol) -> str:
        """The belief in a yes/no name. A cell that is not yes, no or a belief stops the query."""
        word, dialect = self.value(symbol), self.dialect
        degree = dialect.maybe_number(word)
        stray = dialect.failure(f"{word} || {dialect.string(f' in {symbol.name} is neither yes nor no')}")
        return self.query.let(
            f"CASE WHEN {word} = 'true' THEN 1 WHEN {word} = 'false' THEN 0 WHEN {word} IS NULL THEN NULL"
            f"\n    WHEN {degree} BETWEEN 0 AND 1 THEN {degree} ELSE {stray} END",
            symbol.name,
        )

    def _read_items(self, symbol: Symbol) -> str:
        """The cell as `;house;car;`, or empty if it is one value as it stands."""
        cell, string = self.value(symbol), self.dialect.string
        inside = set("".join(map(str, symbol.values)))
        text = f"lower({cell})"
        for mark in (",", "|", *(each for each in _BRACKETS if each not in inside), *("; ", " ;") * 2):
            text = self.query.tidy(f"replace({text}, {string(mark)}, ';')")
        whole = self.is_among(cell, symbol.values)
        return self.query.let(f"CASE WHEN {whole} THEN '' ELSE ';' || {text} || ';' END", symbol.name)

    def _list_spellings(self, symbol: Symbol) -> list[dict[Value | None, list[str]]]:
        """The cells that stand for each value, or for none: as they are, and in lower case."""
        mapping = self.mappings.get(symbol.name)
        spellings = Spellings(symbol, mapping, self._typist)
        known = [*map(str, spellings.known), *(str(cell) for _, cell in (mapping.values if mapping else ()))]
        pair = len(spellings.known) == 2
        loose = [each for text in known for each in (text.lower(), _ascii_lower(text), value_key(text))]
        if self.options.keep_case:  # only what is mapped is then matched loosely
            loose = [each for each in loose if spellings.value(each.upper()) == spellings.value(each)]
        tables: list[dict[Value | None, list[str]]] = []
        for cells in ([*known, *self._missing], [*loose, *(*TRUTH, "1", "0") * pair, "unknown"]):
            tables.append(defaultdict(list))
            for cell in dict.fromkeys(cells):
                value = self._meaning(symbol, cell) if pair else spellings.value(cell)
                if value is None or value in spellings.known:
                    tables[-1][value].append(cell)
        return tables

    def _meaning(self, symbol: Symbol, cell: str) -> Value | None:
        """What a cell stands for, in a column that has no other strange one."""
        spellings = Spellings(symbol, self.mappings.get(symbol.name), self._typist)
        spellings.meet([cell])
        return spellings.value(cell)


def _ascii_lower(text: str) -> str:
    """What `lower` gives in SQLite, and in PostgreSQL's C locale."""
    return re.sub("[A-Z]+", lambda letters: letters[0].lower(), text)
