"""Gives a name or a value a new spelling in a decision table."""

import re

from kbshell.errors import KbshellError
from kbshell.language.spelling import format_name
from kbshell.language.tables.headers import KnownNames
from kbshell.language.tables.layout import LayoutFinder
from kbshell.language.tables.literals import spelling_key
from kbshell.language.tables.writing import header_text, value_text
from kbshell.model import Theory, Value
from kbshell.model.tables import DecisionTable


def mentions(table: DecisionTable, name: str, value: Value | None = None) -> bool:
    symbol = Theory(tuple(table.rules)).vocabulary.get(name)
    return symbol is not None and (value is None or value in symbol.values)


def with_name_renamed(table: DecisionTable, theory: Theory, old: str, new: str) -> DecisionTable:
    """A sheet is never written to, so its statement says which header the new name has."""
    outputs = tuple(new if name == old else name for name in table.outputs)
    if table.path is not None or any(name == old for name, _ in table.renamed):
        headers = dict(table.renamed)
        headers[new] = headers.pop(old, old)
        return table.edited(
            outputs=outputs, renamed=tuple(each for each in headers.items() if each[0] != each[1])
        )
    layout = LayoutFinder(table, KnownNames(theory, ())).find()
    first, cells = (
        min(position for row in layout.rows[:1] for position in row[-1:])[0],
        [*map(list, table.cells)],
    )
    for header in cells[:first]:
        header[:] = (
            header_text(new)
            if spelling_key(text.strip("'\"")) == spelling_key(old)
            else _replaced(text, old, format_name(new))
            for text in header
        )
    for at, heading in enumerate(layout.headings):
        symbol = theory.vocabulary.get(heading.subject) if isinstance(heading.subject, str) else None
        if heading.role == "if" or (
            heading.role in ("test", "output") and (not symbol or symbol.kind.numeric)
        ):
            for row, column in {each[at] for each in layout.rows}:
                cells[row][column] = _replaced(cells[row][column], old, format_name(new))
    return table.edited(outputs=outputs, cells=tuple(map(tuple, cells)))


def with_value_renamed(
    table: DecisionTable, theory: Theory, name: str, old: Value, new: Value
) -> DecisionTable:
    if table.path is not None:
        raise KbshellError(
            f"`{old}` stands in {table.path}, which is not edited from here. Rename it there first."
        )
    layout, cells = LayoutFinder(table, KnownNames(theory, ())).find(), [*map(list, table.cells)]
    for at, heading in enumerate(layout.headings):
        for row, column in {each[at] for each in layout.rows} if heading.subject == name else ():
            item = rf"(?i)(?<![^,;(=])(\s*)([\"']?){_pattern(old)}\2(?=\s*(?:$|[,;)]))"
            cells[row][column] = re.sub(item, lambda found: found[1] + value_text(new), cells[row][column])
        for row, column in {each[at] for each in layout.rows} if heading.role == "if" else ():
            cells[row][column] = _replaced(cells[row][column], old, format_name(str(new)))
    return table.edited(cells=tuple(map(tuple, cells)))


def _pattern(word: Value) -> str:
    return "[ _]".join(map(re.escape, re.split("[ _]", str(word))))


def _replaced(text: str, old: Value, new: str) -> str:
    return re.sub(rf"(?i)(?<![\w.])('?){_pattern(old)}\1(?![\w(])", lambda _: new, text)
