"""Turns decision tables into rules."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from kbshell.errors import Diagnostic, LanguageError
from kbshell.language.tables.cells import ColumnReader, kind_shown
from kbshell.language.tables.entities import entities_of
from kbshell.language.tables.headers import Heading, KnownNames
from kbshell.language.tables.layout import LayoutFinder, Position, TableShape
from kbshell.language.tables.literals import BLANKS, CellError, condition_in, constant_in, weight_in
from kbshell.language.tables.sheets import with_cells
from kbshell.model import (
    TODAY,
    TRUE,
    Conclusion,
    Condition,
    Consequent,
    Define,
    Domain,
    Kind,
    Not,
    Notes,
    Prior,
    Rule,
    Statement,
    Symbol,
    Term,
    Theory,
    all_of,
    conjuncts,
)
from kbshell.model.tables import DecisionTable, RowSource, Subject

T = TypeVar("T")

MOST_MISTAKES = 50  # in one table
_OPERATORS = {"sum": "+=", "count": "+=", "min": "min", "max": "max"}
_FLAGS = ("fixed", "disabled", "context", "stop")


def expanded(statements: Sequence[Statement]) -> tuple[list[Statement], list[Diagnostic]]:
    """The statements with the rules of each table derived, and the mistakes in the tables."""
    tables = {at: each for at, each in enumerate(statements) if isinstance(each, DecisionTable)}
    others = Theory(tuple(each for at, each in enumerate(statements) if at not in tables))
    known = KnownNames(others, (each for table in tables.values() for each in table.subjects))
    result, mistakes, laid_out = list(statements), list[Diagnostic](), {}
    entities: dict[int, Condition] = {}
    for at, table in tables.items():
        try:
            table, entities[at] = with_cells(table), entities_of(table, others)
            laid_out[at] = table, (layout := LayoutFinder(table, known).find())
            known.add(each.subject for each in layout.headings)
        except LanguageError as error:
            mistakes += error.diagnostics
    readers = _readers(list(laid_out.values()), known, others.currency)
    makers = {at: RuleMaker(table, layout, readers, entities[at]) for at, (table, layout) in laid_out.items()}
    rows = {at: list(maker.statements()) for at, maker in makers.items()}
    symbols = (*others.vocabulary.values(), *others.vocabulary.attributes.values())
    declared = {symbol.name for symbol in symbols if symbol.domain or symbol.subtype}
    for at, maker in makers.items():
        table, mistakes = maker.table, mistakes + maker.mistakes
        results = zip(table.outputs, table.subjects)
        types = [_declaration(table, readers[each]) for name, each in results if name not in declared]
        declared.update(table.outputs)
        result[at] = linked = table.edited(derived=(*filter(None, types), *rows[at]), rows=tuple(maker.rows))
        if table.source and table.source.parsed == statements[at]:
            table.source.parsed = linked  # this is what its text means, not an edit
    return result, mistakes


def _declaration(table: DecisionTable, reader: ColumnReader) -> Define | None:
    """Without it, the values of a concluded attribute would not exclude each other."""
    if reader.kind not in (Kind.ONE_OF, Kind.ANY_OF) or not reader.values:
        return None
    domain = Domain(reader.kind, tuple(reader.values))
    return Define(reader.name, domain, arguments=table.arguments, source=RowSource(table, 0, None, {}))


def _readers(
    tables: list[tuple[DecisionTable, TableShape]], known: KnownNames, currency: str | None
) -> dict[Term, ColumnReader]:
    """One reader for each name, so that all tables agree on its type and on the spelling of its values."""
    texts: dict[Term, dict[str, dict[str, None]]] = defaultdict(lambda: {"test": {}, "output": {}})
    kinds: dict[Term, Kind] = {TODAY: Kind.DATE}
    for table, layout in tables:
        for at, heading in enumerate(layout.headings):
            if heading.role in ("test", "output"):
                cells = dict.fromkeys(_text(table, row[at]) for row in layout.rows)
                texts[heading.subject][heading.role] |= {
                    each: None for each in cells if not _is_otherwise(each)
                }
        for name in table.subjects:
            texts[name]["output"] |= {"1": None} if table.policy == "count" else {}
            kinds |= {name: Kind.ANY_OF} if table.policy == "collect" else {}
    names = known.names | {TODAY}
    symbols = (*known.vocabulary.values(), *known.vocabulary.attributes.values())
    numbers = {symbol.name for symbol in symbols if symbol.kind.numeric}
    readers = {}
    for subject, own in texts.items():
        symbol = known.vocabulary.symbol_of(subject)
        kind = (
            _kind_known(symbol)
            or kinds.get(subject)
            or kind_shown(own["test"], own["output"], names, numbers)
        )
        kind = kind if isinstance(subject, Subject) or kind.numeric else Kind.NUMBER
        if symbol and not symbol.domain and any(isinstance(value, str) for value in symbol.values):
            kind = kinds.get(subject, Kind.ONE_OF)
        is_closed = bool(symbol and symbol.domain and symbol.values)
        reader = readers[subject] = ColumnReader(
            subject, kind, names, is_closed=is_closed, symbol=symbol, currency=currency
        )
        if symbol and not kind.numeric:
            reader.know((value, value) for value in symbol.values)
            reader.know((text, value) for value, text in symbol.labels.items() if value in reader.values)
    return readers


def _kind_known(symbol: Symbol | None) -> Kind | None:
    """The kind that the rest of the base gives a name. A bare `goal NAME` gives it none."""
    if symbol is None:
        return None
    is_yes_no = symbol.kind is Kind.YES_NO and bool(symbol.rules or symbol.ask)
    return symbol.kind if symbol.domain or symbol.subtype or symbol.kind.numeric or is_yes_no else None


def _text(table: DecisionTable, position: Position) -> str:
    row = table.cells[position[0]]
    return row[position[1]] if position[1] < len(row) else ""


def _is_otherwise(text: str) -> bool:
    return text.casefold() in ("otherwise", "else")


class RuleMaker:
    """Makes the rules of one table. A row with a cell that cannot be understood is left out, and reported."""

    def __init__(
        self, table: DecisionTable, layout: TableShape, readers: dict[Term, ColumnReader], entities: Condition
    ) -> None:
        self.table, self.layout, self.readers = table, layout, readers
        self.entities = entities  # holds for those that the table is about
        self.mistakes: list[Diagnostic] = []
        self.rows: list[RowSource] = []
        self._tests: list[dict[str, tuple[Condition, ...]]] = [{} for _ in layout.headings]
        self._results: dict[tuple[Term, str, Any], tuple[Consequent, ...]] = {}
        self._passed: dict[Term, list[Condition]] = defaultdict(list)  # rows that left an output empty
        self._columns: dict[str, list[int]] = defaultdict(list)
        for at, heading in enumerate(layout.headings):
            self._columns["test" if heading.role == "if" else heading.role].append(at)
        self._at: Position = 0, 0

    def statements(self) -> Iterator[Statement]:
        if problem := self._misfit():
            self.mistakes.append(self.table.diagnose("table", problem))
            return
        reported: set[Position] = set()
        for number, row in sorted(enumerate(self.layout.rows), key=lambda each: self._is_fallback(each[1])):
            try:
                yield from self._row(number, row)
            except CellError as error:
                place = self.table.locate_cell(*self._at)
                if self._at not in reported:  # many rules of a crosstab share a cell
                    reported.add(self._at)
                    self.mistakes.append(Diagnostic("cell", str(error), place, error.hint))
                if len(self.mistakes) == MOST_MISTAKES:
                    return

    def _is_fallback(self, row: list[Position]) -> bool:
        return any(_is_otherwise(_text(self.table, row[at])) for at in self._columns["test"])

    def _misfit(self) -> str | None:
        if not self.layout.rows:
            return "This table has no rows."
        policy = self.table.policy
        for name, subject in zip(self.table.outputs, self.table.subjects):
            kind = self.readers[subject].kind
            if policy in _OPERATORS and not kind.numeric:
                return f"`{policy}` takes numbers, and `{name}` holds none."
            if policy == "collect" and kind is not Kind.ANY_OF:
                return f"`collect` gives several values, so `{name}` must be an `any of`."
            if policy == "first" and kind is Kind.ANY_OF:
                return f"`first` gives one value, so `{name}` cannot be an `any of`."
        return None

    def _read(self, row: list[Position], at: int, read: Callable[[str], T]) -> T:
        self._at = row[at]
        return read(_text(self.table, row[at]))

    def _row(self, number: int, row: list[Position]) -> Iterator[Statement]:
        table, headings = self.table, self.layout.headings
        texts = [_text(table, position) for position in row]
        shown = {heading.text: text for heading, text in zip(headings, texts)}
        source = RowSource(table, row[-1][0], row[-1][1] if self.layout.is_crosstab else None, shown)
        premise = source.premise = self._premise(row, texts)
        weights = self._columns["weight"]
        if weights and texts[weights[0]].casefold().startswith("prior"):
            yield from self._prior(row, premise, source)
            return
        self.rows.append(source)
        weight = self._read(row, weights[0], weight_in) if weights else None
        if weight is not None and table.policy == "first":
            raise CellError("The weights of rows add up, so a table that has them cannot be `first`.")
        results, notes = self._conclusions(row, weight), self._notes(number, row, premise)
        if table.arguments:
            premise, notes = self._for_each_entity(premise, notes)
        free = [each for name, own in results.items() if not self._passed[name] for each in own]
        if free:
            yield Rule(premise, tuple(free), notes=notes, source=source)
        for name, own in results.items():
            if own and self._passed[name]:
                guarded = all_of([*conjuncts(premise or TRUE), *map(Not, self._passed[name])])
                yield Rule(guarded, own, notes=notes._replace(priority=-1 - number), source=source)
            elif not own and table.policy == "first" and source.premise is not None:
                # Where this row is the first, no later one gives a value.
                self._passed[name].append(source.premise)

    def _for_each_entity(self, premise: Condition | None, notes: Notes) -> tuple[Condition, Notes]:
        """A rule that begins with `otherwise` has no premise to name its entities in, so it is spelt out."""
        if premise is None:
            premise = all_of(Not(row.premise) for row in self.rows if row.premise)
            notes = notes._replace(priority=-len(self.layout.rows) - 1)
        return all_of([*conjuncts(self.entities), *conjuncts(premise)]), notes

    def _premise(self, row: list[Position], texts: list[str]) -> Condition | None:
        columns, tests = self._columns["test"], list[Condition]()
        if self._is_fallback(row):
            self._at = row[columns[0]]
            if self.table.policy in _OPERATORS or not all(
                _is_otherwise(texts[at]) or texts[at] in BLANKS for at in columns
            ):
                raise CellError("`otherwise` stands alone in its row, in a table that does not aggregate.")
            return None
        for at in columns:
            if (known := self._tests[at].get(texts[at])) is None:
                known = self._tests[at][texts[at]] = conjuncts(self._test(row, at, self.layout.headings[at]))
            tests += known
        return all_of(tests)

    def _test(self, row: list[Position], at: int, heading: Heading) -> Condition:
        if heading.role == "if":
            return self._read(row, at, condition_in)
        return self._read(row, at, lambda text: self.readers[heading.subject].test(text, heading.operator))

    def _conclusions(self, row: list[Position], weight: Any) -> dict[Term, tuple[Consequent, ...]]:
        if self.table.policy == "count":
            return {each: self.readers[each].conclusions("1", None, "+=") for each in self.table.subjects}
        results, operator = {}, _OPERATORS.get(self.table.policy, "=")
        for at in self._columns["output"]:
            name, self._at = self.layout.headings[at].subject, row[at]
            if (key := (name, _text(self.table, row[at]), weight)) not in self._results:
                self._results[key] = self.readers[name].conclusions(key[1], weight, operator)
            results[name] = self._results[key]
        return results

    def _prior(self, row: list[Position], premise: Condition | None, source: RowSource) -> Iterator[Prior]:
        """A row whose weight reads `prior 0.3`. With `prior` alone, its value shares what is left."""
        probability = self._read(row, self._columns["weight"][0], lambda text: weight_in(text[6:].strip()))
        stated = [each for own in self._conclusions(row, None).values() for each in own]
        if (
            premise != TRUE
            or len(stated) != 1
            or not isinstance(stated[0], Conclusion)
            or not isinstance(probability, float | None)
        ):
            raise CellError("A prior lies between 0 and 1, and its row has one result and no conditions.")
        if probability is not None:
            yield Prior(
                stated[0].target, 1 - probability if stated[0].negated else probability, source=source
            )

    def _notes(self, number: int, row: list[Position], premise: Condition | None) -> Notes:
        # Earlier rows win, and any rule outside the table wins over them all.
        given: dict[str, Any] = {"priority": -1 - number} if self.table.policy == "first" and premise else {}
        for role, columns in self._columns.items():
            texts = (
                [text for at in columns if (text := _text(self.table, row[at])) not in BLANKS]
                if role not in ("test", "output")
                else []
            )
            if texts and role == "note":
                given["source"] = "; ".join(texts)
            elif texts and role in _FLAGS:
                given[role] = bool(self._read(row, columns[0], ColumnReader(role, Kind.YES_NO, ()).truth))
            elif texts and role in Notes._fields:
                given[role] = self._read(row, columns[0], _number)
        return Notes(**given)


def _number(text: str) -> float:
    if not isinstance(number := constant_in(text), (int, float)):
        raise CellError(f"`{text}` is not a number.")
    return number
