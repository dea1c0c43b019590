"""Decision tables: a grid of cells that stands for rules, and the way from each rule back to its row."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from kbshell.errors import Location, cell_address
from kbshell.model.nodes import Attribute, Condition, Term
from kbshell.model.source import Source, SourceFile
from kbshell.model.statements import Rule, Statement

HIT_POLICIES = ("unique", "any", "first", "collect", "sum", "min", "max", "count")
SEPARATOR = "---"  # each cell of the line that may stand under a header

Cells: TypeAlias = tuple[tuple[str, ...], ...]
Subject: TypeAlias = str | Attribute  # what a column is about: `age`, or `age(M)` for each entity

_ROW = re.compile(r"(?m)(?:^|:)[^\S\n]*(\|)")
_BAR = re.compile(r"(?<!\\)\|")


@dataclass(frozen=True, slots=True)
class DecisionTable(Statement):
    """`table rate, band from "rates.xlsx" [first].`, or the same with its rows written out.

    Linking a theory reads the file into `cells`, and fills `rows` and `derived`.
    """

    outputs: tuple[str, ...]
    policy: str = HIT_POLICIES[0]
    cells: Cells = ()  # every row, with the header and whatever stands above it; "" is an empty cell
    path: str | None = None
    sheet: str | None = None
    area: str | None = None  # such as `A3:D20`
    roles: tuple[tuple[str, str], ...] = ()  # `weight`, `note` or `ignore`, each with a column's header
    renamed: tuple[tuple[str, str], ...] = ()  # a name, and the header that stands for it
    arguments: tuple[Term, ...] = ()  # the variables of `table fee(M)`, which concludes for each entity
    when: Condition | None = None  # says which entities those are
    sheet_title: str = field(default="", compare=False)  # of the sheet that was read
    rows: tuple["RowSource", ...] = field(default=(), compare=False, repr=False)
    derived: tuple[Statement, ...] = field(default=(), compare=False, repr=False)

    @property
    def subjects(self) -> list[Subject]:
        """What it concludes."""
        return [Attribute(name, self.arguments) if self.arguments else name for name in self.outputs]

    @property
    def rules(self) -> list[Rule]:
        return [each for each in self.derived if isinstance(each, Rule)]

    @property
    def file(self) -> Path:
        """The file that it reads, which is relative to the file that the statement is in."""
        origin = self.source and self.source.file.path
        return (origin.parent if origin else Path()) / (self.path or "")

    def locate_cell(self, row: int, column: int | None = None) -> Location | None:
        """Where a cell, or a whole row, stands. Both count from 0."""
        if self.path is not None:
            text = f"| {' | '.join(self.cells[row])} |"
            start, end = _cell_span(text, column)
            sheet = self.sheet_title
            if column is None:
                cell = f"sheet {sheet}, row {row + 1}" if sheet else f"row {row + 1}"
            else:
                cell = f"{sheet}{'!' * bool(sheet)}{cell_address(row, column)}"
            return Location(str(self.file), row + 1, start + 1, end - start, text, cell)
        if self.source is None or row >= len(starts := _row_starts(self.source)):
            return self.locate()
        line = self.source.file.text[starts[row] : starts[row] + 10_000].splitlines()[0]
        start, end = _cell_span(line, column)
        return self.source.file.locate(starts[row] + start, starts[row] + end)


class RowSource(Source):
    """Where a rule of a table comes from. It has no text of its own, and follows the table's."""

    __slots__ = ("column", "premise", "row", "table", "texts")

    def __init__(self, table: DecisionTable, row: int, column: int | None, texts: dict[str, str]) -> None:
        end = table.source.trail if table.source else 0
        super().__init__(table.source.file if table.source else SourceFile("", "<table>"), end, end, end, end)
        self.table, self.row = table, row
        self.column = column  # in a crosstab, where each cell is a rule
        self.premise: Condition | None = None  # what its own cells ask for
        self.texts = texts  # its cells, by their headers

    def locate(self, *words: object) -> Location:
        return self.table.locate_cell(self.row, self.column) or super().locate()

    @property
    def name(self) -> str:
        """`row 7`, as the spreadsheet or the file counts it, or `cell C7`."""
        if self.table.path is None:
            place = self.locate()
            return f"line {place.line}" + (f", column {place.column}" if self.column is not None else "")
        return f"row {self.row + 1}" if self.column is None else f"cell {cell_address(self.row, self.column)}"


def name_and_arguments(subject: Term) -> tuple[str, tuple[Term, ...]]:
    return (subject.functor, subject.arguments) if isinstance(subject, Attribute) else (str(subject), ())


def row_of(statement: Statement) -> RowSource | None:
    return statement.source if isinstance(statement.source, RowSource) else None


def without_tables(statements: Iterable[Statement]) -> list[Statement]:
    """Statements with each table's rules in its place."""
    return [new for old in statements for new in (old.derived if isinstance(old, DecisionTable) else (old,))]


def split_row(line: str) -> tuple[str, ...]:
    r"""The cells of `| a | b |`, in which `\|` is a bar."""
    cells = tuple(each.strip().replace("\\|", "|") for each in _BAR.split(line)[1:-1])
    return (SEPARATOR,) * len(cells) if all(re.fullmatch(":?-{3,}:?", each) for each in cells) else cells


@lru_cache(8)
def _row_starts(source: Source) -> list[int]:
    return [match.start(1) for match in _ROW.finditer(source.file.text, source.start, source.end)]


def _cell_span(line: str, column: int | None) -> tuple[int, int]:
    bars = [match.start() for match in _BAR.finditer(line)]
    if column is None or column + 1 >= len(bars):
        return 0, bars[-1] + 1
    text = line[bars[column] + 1 : bars[column + 1]]
    start = bars[column] + 1 + (len(text) - len(text.lstrip()) if text.strip() else 0)
    return start, start + len(text.strip())
