"""Gives a name or a value a new spelling in a decision table."""

import re

from kbshell.errors import KbshellError
from kbshell.language.spelling import format_condition, format_name
from kbshell.language.tables.headers import KnownNames
from kbshell.language.tables.layout import LayoutFinder
from kbshell.language.tables.literals import condition_in, spelling_key
from kbshell.language.tables.writing import header_text, value_text
from kbshell.model import Attribute, Conclusion, Relation, Term, Theory, Unknown, Value
from kbshell.model.rewriting import terms_of
from kbshell.model.tables import DecisionTable, name_and_arguments
from kbshell.model.terms import subterms


def words_in(table: DecisionTable) -> dict[str, set[Term]]:
    """The names that a table's rules use, each with the values that they give it or test it for."""
    vocabulary = Theory(tuple(table.rules)).vocabulary
    words: dict[str, set[Term]] = {name: {*symbol.values} for name, symbol in vocabulary.items()}
    if not table.arguments:
        return words
    terms = (each for rule in table.rules for term in terms_of(rule) for each in subterms(term))
    words = {each.functor: set() for each in (*table.subjects, *terms) if isinstance(each, Attribute)} | words
    targets = (
        each.target for rule in table.rules for each in rule.conclusions if isinstance(each, Conclusion)
    )
    for atom in (*vocabulary.tested, *targets):
        match atom:
            case Relation("=", (Attribute(name), value)):
                words[name].add(value)
            case Relation(name) | Unknown(name):
                words.setdefault(name, set())
    return words


def mentions(table: DecisionTable, name: str, value: Value | None = None) -> bool:
    values = words_in(table).get(name)
    return values is not None and (value is None or value in values)


def with_name_renamed(table: DecisionTable, theory: Theory, old: str, new: str) -> DecisionTable:
    """A sheet is never written to, so its statement says which header the new name has."""
    table = _with_when_renamed(table, old, new)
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
        symbol = theory.vocabulary.symbol_of(heading.subject)
        if heading.role == "if" or (
            heading.role in ("test", "output") and (not symbol or symbol.kind.numeric)
        ):
            for row, column in {each[at] for each in layout.rows}:
                cells[row][column] = _replaced(cells[row][column], old, format_name(new))
    return table.edited(outputs=outputs, cells=tuple(map(tuple, cells)))


def with_value_renamed(
    table: DecisionTable, theory: Theory, name: str, old: Value, new: Value
) -> DecisionTable:
    table = _with_when_renamed(table, old, new)
    if table.path is not None:
        raise KbshellError(
            f"`{old}` stands in {table.path}, which is not edited from here. Rename it there first."
        )
    layout, cells = LayoutFinder(table, KnownNames(theory, ())).find(), [*map(list, table.cells)]
    for at, heading in enumerate(layout.headings):
        is_its_column = name_and_arguments(heading.subject)[0] == name
        for row, column in {each[at] for each in layout.rows} if is_its_column else ():
            item = rf"(?i)(?<![^,;(=])(\s*)([\"']?){_pattern(old)}\2(?=\s*(?:$|[,;)]))"
            cells[row][column] = re.sub(item, lambda found: found[1] + value_text(new), cells[row][column])
        for row, column in {each[at] for each in layout.rows} if heading.role == "if" else ():
            cells[row][column] = _replaced(cells[row][column], old, format_name(str(new)))
    return table.edited(cells=tuple(map(tuple, cells)))


def _with_when_renamed(table: DecisionTable, old: Value, new: Value) -> DecisionTable:
    if table.when is None:
        return table
    return table.edited(
        when=condition_in(_replaced(format_condition(table.when), old, format_name(str(new))))
    )


def _pattern(word: Value) -> str:
    return "[ _]".join(map(re.escape, re.split("[ _]", str(word))))


def _replaced(text: str, old: Value, new: str) -> str:
    """A word before a bracket is a function, unless only variables follow, as in `age(M)`."""
    call = r"\((?-i:(?![A-Z]\w*(?:, ?[A-Z]\w*)*\)))"
    return re.sub(rf"(?i)(?<![\w.])('?){_pattern(old)}\1(?!\w|{call})", lambda _: new, text)
