"""What each database spells in its own way, and how much it can take."""

import re
from collections.abc import Mapping, Sequence

from kbshell.errors import KbshellError, harmless

ROW = "kb_row"  # the row that is being scored, with all its columns
# Quoted text, or a number that is not a later argument of a function, which may have to be whole.
_BARE_NUMBER = re.compile(r"('[^']*'|`[^`]*`)|(?<![\w.])(?<!e[-+])(?<!, )[0-9]+(?:\.[0-9]+)?(?![\w.])")


class Dialect:
    """DuckDB's spelling, from which the others depart."""

    name = "DuckDB"
    most_columns = 100_000
    most_steps = 970
    most_nesting = 12  # of a part that is written into another formula
    character, trimming = "chr", "trim"
    infinity = "CAST('Infinity' AS DOUBLE)"
    double, text = "DOUBLE", "VARCHAR"
    least, greatest = "least", "greatest"
    fence = ""  # keeps the planner from copying a step's formulas into the next, which is exponential
    lateral = False  # whether the steps run once for each row, beside the table, instead of carrying the row

    def identifier(self, name: str) -> str:
        return '"' + self._checked(name, "\0").replace('"', '""') + '"'

    def string(self, text: str) -> str:
        """Control characters go by their codes, since an editor would not keep them."""
        pieces = re.split(r"([\x01-\x1f\x85\xa0])", self._checked(text, "\0"))
        spelt = [
            f"{self.character}({ord(each)})" if at % 2 else self._quoted(each)
            for at, each in enumerate(pieces)
            if each
        ]
        return f"({' || '.join(spelt)})" if len(spelt) > 1 else spelt[0] if spelt else "''"

    def _quoted(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def compared(self, header: str) -> str:
        """A header as the database compares it with others."""
        return header.lower()

    def number(self, number: float) -> str:
        """A double, where a bare 0.1 would be a decimal."""
        digits = repr(float(number)).removesuffix(".0")
        digits += "" if "e" in digits else "e0"
        return f"({digits})" if digits[0] == "-" else digits

    def whole(self, number: object) -> str:
        return str(number)

    def typed(self, formula: str) -> str:
        """A formula as it is finally written."""
        return formula

    def advice(self, steps: int) -> str:
        """A comment to go above a query of so many steps."""
        return ""

    def type_of(self, column: str) -> str:
        return f"lower(typeof({column}))"

    def as_double(self, column: str) -> str:
        """A case for cells that can be cast as they are. By way of text, a float's 0.1 stays 0.1."""
        is_exact = f"{self.type_of(column)} IN ('double', 'bigint', 'integer', 'int')"
        return f"WHEN {is_exact} THEN CAST({column} AS DOUBLE) "

    def is_fraction(self, column: str) -> str:
        """Whether a cell is stored as a float or a decimal."""
        return f"substr({self.type_of(column)}, 1, 4) IN ('doub', 'floa', 'real', 'deci', 'nume')"

    def is_array(self, column: str) -> str:
        return f"{self.type_of(column)} LIKE '%[]'"

    def trim(self, text: str, characters: str) -> str:
        return f"{self.trimming}({text}, {self.string(characters)})"

    def translate(self, text: str, changes: Mapping[str, str]) -> tuple[str, dict[str, str]]:
        """The text with single characters changed, and the changes that are still to be made."""
        old = "".join(each for each in changes if len(changes[each]) == 1)
        changed = (
            f"translate({text}, {self.string(old)}, {self.string(''.join(map(changes.__getitem__, old)))})"
        )
        return changed, {each: new for each, new in changes.items() if len(new) != 1}

    def has_any(self, text: str, characters: str) -> str:
        """Whether a text has a character of a class, given as in a regular expression."""
        return f"regexp_matches({text}, {self.string(f'[{characters}]')})"

    def null_if(self, value: str, unwanted: str) -> str:
        return f"nullif({value}, {unwanted})"

    def without_nan(self, number: str) -> str:
        return f"nullif({number}, CAST('NaN' AS {self.double}))"

    def today(self) -> str:
        return self.as_days("CURRENT_DATE")

    def floor(self, number: str) -> str:
        return f"floor({number})"

    def nearest(self, number: str) -> str:
        return f"round({number})"

    def remainder(self, number: str, divisor: str) -> str:
        return f"({number} % {divisor})"

    def maybe_number(self, text: str) -> str:
        return f"try_cast({text} AS DOUBLE)"

    def as_days(self, text: str) -> str:
        """A text that is shaped like a date. If there is no such day, this is NULL or an error."""
        return f"CAST(CAST({text} AS DATE) - DATE '1970-01-01' AS {self.double})"

    def as_date(self, days: str) -> str:
        return f"DATE '1970-01-01' + CAST({days} AS INTEGER)"

    def contains(self, text: str, part: str) -> str:
        return f"{self.position(text, part)} > 0"

    def position(self, text: str, part: str) -> str:
        return f"instr({text}, {part})"

    def ranked(self, rank: int, numbers: Sequence[str]) -> str:
        """The largest of some numbers for rank 1, the next for 2, and so on."""
        return f"list_sort([{', '.join(numbers)}])[{len(numbers) + 1 - rank}]"

    def failure(self, message: str) -> str:
        """A number that stops the query if it is ever needed."""
        return f"CAST(error({message}) AS DOUBLE)"

    def opening(self, table: str) -> str:
        """The first step, which packs the table's columns into one so that no name can clash with them."""
        return f"SELECT struct_pack(*COLUMNS(*)) AS {ROW} FROM {table}"

    def select(self, table: str, steps: str, last: str, results: Mapping[str, str]) -> str:
        return f"{steps}\nSELECT {ROW}.*,\n  {self._named(results)}\nFROM {last}"

    def _named(self, results: Mapping[str, str]) -> str:
        return ",\n  ".join(f"{formula} AS {self.identifier(name)}" for name, formula in results.items())

    def _checked(self, text: str, banned: str) -> str:
        if banned in text:
            raise KbshellError(f"{self.name} cannot spell `{harmless(text)}`: it holds `{harmless(banned)}`.")
        return text


class Spark(Dialect):
    name = "Spark"
    most_steps = 120  # 150 overflow the stack of its JVM
    text, trimming = "STRING", "btrim"

    def identifier(self, name: str) -> str:
        return "`" + self._checked(name, "${").replace("`", "``") + "`"

    def string(self, text: str) -> str:
        # Spark fills in `${name}` before it parses a query.
        return "'" + re.sub(r"['\\$\0-\x1f\x85\xa0]", lambda found: f"\\u{ord(found[0]):04x}", text) + "'"

    def whole(self, number: object) -> str:
        return f"{number}L"

    def is_array(self, column: str) -> str:
        return f"{self.type_of(column)} LIKE 'array%'"

    def has_any(self, text: str, characters: str) -> str:
        return f"({text} RLIKE {self.string(f'[{characters}]')})"

    def null_if(self, value: str, unwanted: str) -> str:
        """Its `nullif` holds copies of the value, so nested ones take exponential time to analyse."""
        return f"CASE WHEN {value} <> {unwanted} THEN {value} END"

    def without_nan(self, number: str) -> str:
        return f"nanvl({number}, CAST(NULL AS DOUBLE))"

    def floor(self, number: str) -> str:
        """Its own gives a 64-bit integer, and a double that is too large for one is whole already."""
        return f"CASE WHEN abs({number}) < 1e16 THEN CAST(floor({number}) AS DOUBLE) ELSE {number} END"

    def nearest(self, number: str) -> str:
        return f"rint({number})"

    def typed(self, formula: str) -> str:
        """Bare numbers become doubles: each implicit cast costs the analyser one of its 100 passes."""
        return _BARE_NUMBER.sub(lambda found: found[1] or f"{found[0]}D", formula)

    def advice(self, steps: int) -> str:
        return f"-- This may need: SET spark.sql.analyzer.maxIterations = {8 * steps}\n" * (steps > 20)

    def as_days(self, text: str) -> str:
        return f"CAST(unix_date(CAST({text} AS DATE)) AS DOUBLE)"

    def ranked(self, rank: int, numbers: Sequence[str]) -> str:
        return f"element_at(sort_array(array({', '.join(numbers)}), FALSE), {rank})"

    def failure(self, message: str) -> str:
        return f"CAST(raise_error({message}) AS DOUBLE)"

    def opening(self, table: str) -> str:
        return f"SELECT struct(*) AS {ROW} FROM {table}"

    def select(self, table: str, steps: str, last: str, results: Mapping[str, str]) -> str:
        """A filter on the results would be pushed through every step, growing exponentially on the way.

        Spark pushes none past a function that it cannot predict.
        """
        fenced = {
            name: f"CASE WHEN spark_partition_id() >= 0 THEN {each} END" for name, each in results.items()
        }
        return super().select(table, steps, last, fenced)


class PostgreSQL(Dialect):
    name = "PostgreSQL"
    most_columns = 1600
    most_steps = 500
    double, text, trimming = "float8", "text", "btrim"
    infinity = "'Infinity'::float8"
    fence = " OFFSET 0"
    lateral = True

    def _quoted(self, text: str) -> str:
        plain = super()._quoted(text)
        return "E" + plain.replace("\\", "\\\\") if "\\" in text else plain

    def number(self, number: float) -> str:
        return f"{super().number(number).replace('e0', '')}::float8"

    def compared(self, header: str) -> str:
        return header.encode()[:63].decode(errors="ignore")  # it cuts longer names short

    def type_of(self, column: str) -> str:
        return f"CAST(pg_typeof({column}) AS text)"

    def as_double(self, column: str) -> str:
        return ""

    def has_any(self, text: str, characters: str) -> str:
        return f"({text} ~ {self.string(f'[{characters}]')})"

    def remainder(self, number: str, divisor: str) -> str:
        return f"mod({number}::text::numeric, {divisor}::text::numeric)::float8"

    def maybe_number(self, text: str) -> str:
        shape = "^[-+]?([0-9]{1,99}[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]{1,3})?$"
        return f"CASE WHEN {text} ~ '{shape}' THEN CAST({text} AS float8) END"

    def position(self, text: str, part: str) -> str:
        return f"strpos({text}, {part})"

    def ranked(self, rank: int, numbers: Sequence[str]) -> str:
        listed = f"unnest(ARRAY[{', '.join(numbers)}]) AS n"
        return f"(SELECT n FROM {listed} ORDER BY n DESC LIMIT 1 OFFSET {rank - 1})"

    def failure(self, message: str) -> str:
        return f"CAST({message} AS float8)"

    def select(self, table: str, steps: str, last: str, results: Mapping[str, str]) -> str:
        scores = f"{steps}\nSELECT {self._named(results)}\nFROM {last}"
        return f"SELECT {ROW}.*, kb_scores.*\nFROM {table} AS {ROW}, LATERAL (\n{scores}\n) AS kb_scores"


class SQLite(Dialect):
    name = "SQLite"
    most_columns = 2000
    most_steps = 2100
    double, text = "REAL", "TEXT"
    most_nesting = 6  # its parser has a stack of 100, and a call takes five places
    least, greatest, character = "min", "max", "char"
    infinity = "9e999"
    fence = " LIMIT -1 OFFSET 0"
    lateral = True

    def without_nan(self, number: str) -> str:
        return number  # it makes NaN NULL by itself

    def today(self) -> str:
        return "(julianday(date('now', 'localtime')) - 2440587.5)"

    def as_double(self, column: str) -> str:
        return f"WHEN typeof({column}) IN ('real', 'integer') THEN CAST({column} AS REAL) "

    def is_fraction(self, column: str) -> str:
        return f"typeof({column}) = 'real'"

    def is_array(self, column: str) -> str:
        return f"CASE WHEN {column} LIKE '[%]' THEN json_valid({column}) ELSE 0 END"

    def translate(self, text: str, changes: Mapping[str, str]) -> tuple[str, dict[str, str]]:
        return f"lower({text})", {each: new for each, new in changes.items() if not "A" <= each <= "Z"}

    def has_any(self, text: str, characters: str) -> str:
        return f"({text} GLOB {self.string(f'*[{characters}]*')})"

    def remainder(self, number: str, divisor: str) -> str:
        return f"mod({number}, {divisor})"

    def maybe_number(self, text: str) -> str:
        return f"CASE WHEN CAST({text} AS REAL) = {text} THEN CAST({text} AS REAL) END"

    def as_days(self, text: str) -> str:
        return f"CASE WHEN date({text}, '+0 days') = {text} THEN julianday({text}) - 2440587.5 END"

    def as_date(self, days: str) -> str:
        return f"date({days} + 2440587.5)"

    def ranked(self, rank: int, numbers: Sequence[str]) -> str:
        rows = ", ".join(f"({number})" for number in numbers)
        return f"(SELECT * FROM (VALUES {rows}) ORDER BY 1 DESC LIMIT 1 OFFSET {rank - 1})"

    def failure(self, message: str) -> str:
        return f"json_extract('0', ' ' || {message})"  # the error for a bad path quotes it

    def select(self, table: str, steps: str, last: str, results: Mapping[str, str]) -> str:
        """SQLite has no LATERAL, but a table-valued function may read the row beside it."""
        unpacked = {name: f"json_extract(kb_scores.value, '$[{at}]')" for at, name in enumerate(results)}
        packed = " || ',' ||\n  ".join(map(self._json, results.values()))
        return (
            f"SELECT {ROW}.*,\n  {self._named(unpacked)}\nFROM {table} AS {ROW}, json_each((\n"
            f"{steps}\nSELECT '[[' || {packed} || ']]'\nFROM {last}\n)) AS kb_scores"
        )

    def _json(self, column: str) -> str:
        return f"iif(typeof({column}) = 'real', quote({column}), json_quote({column}))"  # with every digit


DIALECTS = {"duckdb": Dialect(), "sqlite": SQLite(), "postgresql": PostgreSQL(), "spark": Spark()}
