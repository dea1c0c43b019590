"""A base as a workbook, with a decision table for each concluded name, and back.

One more sheet holds the rest of the base as text, with a `table` statement for each of the others.
"""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

from kbshell.errors import KbshellError, named
from kbshell.files import WORKBOOK_DATE, PathLike
from kbshell.language import parse_statements
from kbshell.language.printer import format_statements
from kbshell.language.splitting import flattened, text_at
from kbshell.language.tables.writing import Cell, policy_for, rows_for
from kbshell.model import Assignment, Prior, Proposition, Relation, Rule, Statement, Theory, atoms
from kbshell.model.rewriting import variables_of
from kbshell.model.source import SourceFile
from kbshell.model.tables import DecisionTable, without_tables
from kbshell.progress import Monitor

DECLARATIONS = "Declarations"
_MOST_ROWS, _MOST_COLUMNS = 2**20, 2**14


def to_xlsx(theory: Theory, destination: PathLike | None, monitor: Monitor) -> bytes:
    from xlsxwriter import Workbook

    file, path = io.BytesIO(), Path(destination or "rules.xlsx")
    tabled, rest = _sorted_out(Theory(tuple(without_tables(flattened(theory).statements))))
    if not tabled:
        raise KbshellError("This base has no rule that fits a table: all speak of relations or give advice.")
    if labels := {rule.label: None for rules in tabled.values() for rule in rules if rule.label}:
        monitor.note(f"A row is known by its number, so these labels of rules are left out: {named(labels)}.")
    titles = dict(zip(tabled, _titles(list(tabled))))
    with Workbook(file, {"strings_to_formulas": False, "strings_to_urls": False}) as book:
        book.set_properties({"author": "kbshell", "title": "Rules", "created": WORKBOOK_DATE})
        for name, rules in tabled.items():
            symbol = theory.vocabulary[name]
            _write_table(book, titles[name], rows_for(symbol, rules, theory.vocabulary))
            rest.append(DecisionTable((name,), policy_for(symbol), path=str(path), sheet=titles[name]))
        sheet = book.add_worksheet(DECLARATIONS)
        sheet.set_column(0, 0, 120)
        for number, line in enumerate(text_at(rest, path).lstrip("\ufeff").splitlines()):
            _write(sheet, number, 0, line)
    return file.getvalue()


def from_xlsx(path: PathLike) -> str:
    """The text of an exported workbook. Its tables go on reading the workbook, whatever it is now called."""
    from kbshell.data.grid import read_grid

    titles = read_grid(path).titles
    if DECLARATIONS not in titles:
        raise KbshellError(
            f"{path} has no sheet `{DECLARATIONS}`, so it was not written by `export`. "
            f'To use a sheet of your own, write `table RESULT from "{Path(path).name}".` in a .kb file.'
        )
    text = "".join(f"{row[0] or ''}\n" for row in read_grid(path, DECLARATIONS).rows)
    statements, mistakes = parse_statements(SourceFile(text, ""))
    own = (
        each.edited(path=Path(path).name)
        if isinstance(each, DecisionTable) and each.sheet in titles
        else each
        for each in statements
    )
    return text if mistakes else format_statements(list(own))


def _sorted_out(theory: Theory) -> tuple[dict[str, list[Rule]], list[Statement]]:
    """The rules that fit a table by the name that they conclude, goals first, and all other statements."""
    tabled: dict[str, list[Rule]] = defaultdict(list)
    rest: list[Statement] = []
    for statement in theory.statements:
        if not isinstance(statement, Rule) or not _fits(statement, theory):
            rest.append(statement)
            continue
        for name in dict.fromkeys(each.name for each in statement.conclusions):
            own = tuple(each for each in statement.conclusions if each.name == name)
            tabled[name].append(statement.edited(conclusions=own))
    rest = [
        each
        for each in rest
        if not (
            isinstance(each, Prior) and isinstance(each.target, Proposition) and each.target.name in tabled
        )
    ]
    return {name: tabled[name] for name in (*theory.goals, *tabled) if name in tabled}, rest


def _fits(rule: Rule, theory: Theory) -> bool:
    notes = rule.notes
    if rule.advice or notes.stop or notes.since or notes.until or notes.disabled or variables_of(rule):
        return False
    if rule.premise is not None and any(isinstance(atom, Relation) for atom in atoms(rule.premise)):
        return False
    return all(
        not each.arguments
        and each.operator == theory.vocabulary[each.name].operator
        and (rule.premise is not None or each.operator == "=")
        if isinstance(each, Assignment)
        else isinstance(each.target, Proposition)
        for each in rule.conclusions
    )


def _titles(names: list[str]) -> Iterator[str]:
    """Excel allows a sheet's title 31 characters, with some signs left out, and ignores their case."""
    taken = {DECLARATIONS.casefold(), "history"}
    for number, name in enumerate(names, 1):
        title = re.sub(r"[\[\]:*?/\\'\0-\x1f]", "_", name)[:31]
        title = f"{title[:24]} {number}" if title.casefold() in taken or title.isdigit() else title
        taken.add(title.casefold())
        yield title


def _write_table(book: Any, title: str, rows: list[list[Cell]]) -> None:
    if len(rows) > _MOST_ROWS or len(rows[0]) > _MOST_COLUMNS:
        raise KbshellError(f"The rules for `{title}` need more rows or columns than a sheet has.")
    sheet, dated = book.add_worksheet(title), book.add_format({"num_format": "yyyy-mm-dd"})
    heading = book.add_format({"bold": True, "bottom": 1, "bg_color": "#EEEEEE"})
    text = book.add_format({"num_format": "@"})  # or else Excel makes a date of an edited `1-5`
    sheet.freeze_panes(1, 0)
    for at, column in enumerate(zip(*rows)):
        is_text = all(isinstance(cell, str) for cell in column)
        sheet.set_column(
            at, at, min(max(len(str(cell)) for cell in column) + 3, 60), text if is_text else None
        )
        for number, cell in enumerate(column):
            if cell != "":
                style = heading if not number else dated if isinstance(cell, date) else None
                _write(sheet, number, at, cell, style)


def _write(sheet: Any, row: int, column: int, cell: Cell, style: Any = None) -> None:
    if (sheet.write_string if isinstance(cell, str) else sheet.write)(row, column, cell, style):
        raise KbshellError(f"`{str(cell)[:40]}…` is too long for a cell of a workbook.")
