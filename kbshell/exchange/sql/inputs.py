"""Reads a base's inputs from a table's cells, as `predict` reads them from a file's."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from functools import cache

from kbshell.data.cells import NO_VALUE
from kbshell.data.columns import Typist
from kbshell.data.mappings import Spellings
from kbshell.data.options import ReadOptions
from kbshell.data.sheet import find_header, value_key
from kbshell.errors import KbshellError
from kbshell.exchange.sql.cells import Cell, Folding
from kbshell.exchange.sql.dialects import ROW
from kbshell.exchange.sql.query import Query
from kbshell.model import Column, Kind, Symbol, Value, as_number, as_value
from kbshell.model.terms import TRUTH
from kbshell.progress import Monitor

_STRANGER = "\0"  # stands for any cell that is not listed
_UNSURE = "is spelt in a way that the query cannot read for certain"

Meanings = dict[Value | None, list[str]]  # the texts that stand for each value, or for none


class InputColumns:
    """Each method gives a column, which is NULL where the table has no answer."""

    def __init__(self, query: Query, mappings: Mapping[str, Column], options: ReadOptions) -> None:
        self.query, self.dialect, self.mappings, self.options = query, query.dialect, mappings, options
        self.headers: dict[str, str] = {}  # those that are read, by how the database compares them
        self.absent: list[str] = []  # columns that the table must not have
        self._typist = Typist(options, Monitor())
        self._missing = ["", *sorted(NO_VALUE if options.missing is None else options.missing)]
        self.number, self.value, self.belief = cache(self._number), cache(self._value), cache(self._belief)
        self._cell, self._items = cache(self._find_cell), cache(self._read_items)
        self._meanings = cache(self._list_meanings)

    def includes(self, symbol: Symbol, value: Value) -> str:
        """Whether the cell of an `any of`, such as `house; car`, has a value."""
        exact, keys = self._meanings(symbol)
        spelt = [*keys.get(value, ()), *(f"{value}.0",) * (f"{value}.0" in exact.get(value, ()))]
        items = (self.dialect.string(f";{each};") for each in spelt)
        found = (self.dialect.contains(self._items(symbol), item) for item in items)
        return self.query.joined("OR", [self.query.is_among(self.value(symbol), [value]), *found])

    def _find_cell(self, symbol: Symbol) -> Cell:
        header = self.mappings[symbol.name].header if symbol.name in self.mappings else symbol.name
        if any(find_header(ignored, [symbol.name, header]) for ignored in self.options.ignore):
            return Cell(self.query, f"CAST(NULL AS {self.dialect.text})", symbol.name)
        if (other := self.headers.setdefault(self.dialect.compared(header), header)) != header:
            raise KbshellError(
                f"{self.dialect.name} takes the columns `{other}` and `{header}` for one. Rename either."
            )
        return Cell(self.query, f"{ROW}.{self.dialect.identifier(header)}", symbol.name)

    def _number(self, symbol: Symbol) -> str:
        """A number, a date in days, or the number that a `one of` is compared by."""
        if symbol.is_today and symbol.name not in self.mappings:
            self.absent.append(symbol.name)  # or else its dates would be passed over in silence
            return f"CAST(NULL AS {self.dialect.double})"
        cell, let = self._cell(symbol), self.query.let
        if symbol.kind.numeric:
            read = cell.days if symbol.kind is Kind.DATE else cell.number
            return let(read(self.options), symbol.name)
        value, number = self.value(symbol), self.dialect.number
        days = (
            f"WHEN {self._literal(each)} THEN {number(as_number(each))}"
            for each in symbol.values
            if isinstance(each, date)
        )
        if cases := " ".join(days):
            return let(f"CASE {value} {cases} END", symbol.name)
        return let(cell.category_number(value), symbol.name)

    def _value(self, symbol: Symbol) -> str:
        """A cell in the base's own spelling, or as it is if the base does not know it."""
        query, cell, (exact, keys) = self.query, self._cell(symbol), self._meanings(symbol)
        own = [str(value) for value, texts in exact.items() if value is not None and str(value) in texts]
        # Most cells are spelt as in the base, and folding costs nothing once they are NULL.
        text = query.let(f"CASE WHEN NOT {query.is_among(cell.text, own)} THEN {cell.text} END", symbol.name)
        cases = [f"WHEN {text} IS NULL THEN {cell.text}"]
        cases += [
            f"WHEN {query.is_among(text, others)} THEN {self._literal(value)}"
            for value, texts in exact.items()
            if (others := [each for each in texts if value is None or each != str(value)])
        ]
        cases += self._numerals(symbol, text)
        folding = Folding(query, (key for some in keys.values() for key in some))
        # A CSV file that kbshell wrote has an apostrophe before what looks like a formula.
        escaped = [f"'{each}" for each in own if each.startswith(("=", "+", "-", "@"))]
        doubts = [folding.is_doubtful(text), *[query.is_among(text, escaped)] * bool(escaped)]
        if self.options.keep_case and own:
            doubts.append(query.is_among(f"lower({text})", map(str.lower, own)))
        cases.append(f"WHEN {' OR '.join(doubts)} THEN {cell.failure(_UNSURE, self.dialect.text)}")
        by_key = (f"WHEN {self._literal(key)} THEN {self._literal(to)}" for to in keys for key in keys[to])
        rest = "NULL" if symbol.ask and symbol.ask.open else text
        if self._depends_on_column(symbol, _STRANGER):
            rest = cell.failure("is not mapped to either of its values", self.dialect.text)
        cases.append(f"ELSE CASE {folding.fold(text)} {' '.join(by_key)} ELSE {rest} END")
        return query.let("CASE " + "\n    ".join(cases) + " END", symbol.name)

    def _numerals(self, symbol: Symbol, text: str) -> Iterable[str]:
        """The value 2.5 may be stored as a float or a decimal, or be written `2.50` or `2,5`."""
        dialect, cell, exact = self.dialect, self._cell(symbol), self._meanings(symbol)[0]
        spellings = Spellings(symbol, self.mappings.get(symbol.name), self._typist)
        number = self.query.part(f"coalesce({cell.fraction(text)}, {cell.numeral(text)})")
        for value, texts in exact.items():
            for each in dict.fromkeys(map(as_value, texts)):
                if isinstance(each, (int, float)):
                    is_read = spellings.value(f"{float(each)}000") == value
                    equals = f"= {dialect.number(each)}"
                    sure = number if is_read else cell.fraction(text)
                    yield f"WHEN {sure} {equals} THEN {self._literal(value)}"
                    if not is_read:
                        yield f"WHEN {number} {equals} THEN {cell.failure(_UNSURE, dialect.text)}"

    def _literal(self, value: Value | None) -> str:
        return "NULL" if value is None else self.dialect.string(str(value))

    def _belief(self, symbol: Symbol) -> str:
        """The belief in a yes/no name. A cell that is not yes, no or a belief stops the query."""
        word, cell = self.value(symbol), self._cell(symbol)
        degree, stray = cell.category_number(word), cell.failure("is neither yes nor no")
        return self.query.let(
            f"CASE WHEN {word} = 'true' THEN 1 WHEN {word} = 'false' THEN 0 WHEN {word} IS NULL THEN NULL"
            f"\n    WHEN {degree} BETWEEN 0 AND 1 THEN {degree} ELSE {stray} END",
            symbol.name,
        )

    def _read_items(self, symbol: Symbol) -> str:
        """The cell as `;house;car;`, or empty if it is one value as it stands."""
        query, dialect, cell, text = self.query, self.dialect, self._cell(symbol), self.value(symbol)
        folding = Folding(query, (key for some in self._meanings(symbol)[1].values() for key in some))
        is_array, bare = dialect.is_array(cell.column), f"substr({text}, 2, length({text}) - 2)"
        for quote in "\"'":
            bare = f"replace({bare}, {dialect.string(quote)}, '')"
        unpacked = query.part(f"CASE WHEN {is_array} THEN {bare} ELSE {text} END")
        items = query.let(folding.fold(unpacked, ",|"), symbol.name)
        first = f"substr({items}, 2, {dialect.position(f'substr({items}, 2)', dialect.string(';'))} - 1)"
        absent = sorted(
            {*(each.lower() for each in self._missing), "unknown"} - {*map(value_key, symbol.values)}
        )
        # A list of nothing but missing marks is unknown, which the tests of single values cannot tell.
        doubts = [f"{items} LIKE ';%;%;' AND {query.is_among(first, absent)}"]
        if not any(str(value).startswith("[") for value in symbol.values):
            doubts.append(f"{items} LIKE ';[%'")
        if any(isinstance(value, (int, float)) for value in symbol.values):
            doubts.append(f"replace({items}, '.0;', ';') LIKE '%.%0;%'")  # such as `2.50; 3`
        if any(set(",|") & set(str(value)) for value in symbol.values):
            doubts.append(f"{text} LIKE '%;%' AND {dialect.has_any(text, ',|')}")
        if self.options.keep_case:
            doubts.append(f"{items} LIKE ';%;%;'")
        return query.let(
            f"CASE WHEN {query.is_among(text, symbol.values)} THEN ''"
            f"\n    WHEN {' OR '.join(doubts)} THEN {cell.failure(_UNSURE, dialect.text)} ELSE {items} END",
            symbol.name,
        )

    def _list_meanings(self, symbol: Symbol) -> tuple[Meanings, Meanings]:
        """What cells mean as they stand, and once they are folded. `predict`'s own reader is asked."""
        mapping = self.mappings.get(symbol.name)
        spellings = Spellings(symbol, mapping, self._typist)
        pair = len(spellings.known) == 2
        known = [*map(str, spellings.known), *(str(cell) for _, cell in (mapping.values if mapping else ()))]
        known += ["1", "0"] * pair
        wholes = [f"{text}.0" for text in known if isinstance(as_value(text), int)]
        keys = [*map(value_key, known), *(*TRUTH,) * pair, "unknown"]
        exact: Meanings = defaultdict(list)
        loose: Meanings = defaultdict(list)
        # With a full stop after it, a key is no value's exact spelling.
        for meanings, texts, end in ((exact, [*known, *wholes, *self._missing], ""), (loose, keys, ".")):
            for text in dict.fromkeys(texts):
                value = spellings.value(text + end)
                if (value is None or value in spellings.known) and not (
                    pair and self._depends_on_column(symbol, text + end)
                ):
                    meanings[value].append(text)
        return exact, loose

    def _depends_on_column(self, symbol: Symbol, cell: str) -> bool:
        """Where only one of two values is mapped, `predict` looks at the whole column to find the other."""
        spellings = Spellings(symbol, self.mappings.get(symbol.name), self._typist)
        alone = spellings.value(cell)
        spellings.meet([cell])
        return spellings.value(cell) != alone
