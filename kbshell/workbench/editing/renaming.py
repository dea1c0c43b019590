"""Gives a name, a relation, a label, or one value of an attribute a new spelling everywhere."""

import re
from collections.abc import Iterable
from itertools import starmap
from typing import Any, NamedTuple

from kbshell.errors import KbshellError
from kbshell.language import format_name, format_value
from kbshell.language.analysis import Mention, Target, unqualified
from kbshell.language.occurrences import Occurrence, Role, Use
from kbshell.language.parser import Parser
from kbshell.language.spelling import format_text
from kbshell.language.tokens import quote
from kbshell.model import Statement, Theory, Value
from kbshell.model.source import SourceFile
from kbshell.model.tables import DecisionTable


class TextEdit(NamedTuple):
    start: int
    end: int
    text: str


class Renaming(NamedTuple):
    """`old` becomes `new`: a name or, given an `attribute`, one of its values."""

    old: Value
    new: Value
    attribute: str | None = None

    @property
    def targets(self) -> list[Target]:
        if self.attribute is not None:
            return [Target(Role.VALUE, self.old, self.attribute)]
        return [Target(role, self.old) for role in (Role.NAME, Role.LABEL, Role.SECTION)]

    def inverse(self) -> "Renaming":
        return Renaming(self.new, self.old, self.attribute)

    def of_answers(self, answers: dict[str, Any]) -> dict[str, Any]:
        return dict(starmap(self._entry, answers.items()))

    def _entry(self, key: str, answer: Any) -> tuple[str, Any]:
        subject = self.attribute or str(self.old)
        if key != subject and not key.startswith(f"{subject}("):  # an entity's key is like `fee(ann)`
            return key, answer
        if self.attribute is None:
            return f"{self.new}{key.removeprefix(subject)}", answer
        if isinstance(answer, dict):
            return key, {self._value(value): degree for value, degree in answer.items()}
        return key, [*dict.fromkeys(map(self._value, answer))] if isinstance(answer, list) else self._value(
            answer
        )

    def _value(self, value: Any) -> Any:
        return self.new if value == self.old and not isinstance(value, bool) else value


def respelt(mention: Mention, old: Value, new: Value) -> TextEdit:
    """The edit that gives one occurrence its new spelling, with quotes where its place needs them."""
    occurrence, others = mention.occurrence, mention.piece.reading.occurrences
    start, end = mention.span
    if occurrence.role is Role.VALUE and occurrence.use is Use.DECLARED and _lists(others, new):
        comma = re.compile(r"\s*,\s*").match(mention.file.text, end)  # the two values become one
        before = mention.file.text[:start].rstrip().removesuffix(",")
        return TextEdit(start, comma.end(), "") if comma else TextEdit(len(before), end, "")
    if occurrence.role is Role.VARIABLE:
        if not (str(new).isidentifier() and str(new)[0].isupper()):
            raise KbshellError("A variable is one word that starts with a capital letter.")
        return TextEdit(start, end, str(new))
    if occurrence.role is Role.NAME and occurrence.word != old:
        word = str(occurrence.word)
        new = word.removesuffix(unqualified(word)) + str(new)
    if occurrence.in_text:
        if re.search("[{}]", name := str(new)):
            raise KbshellError("A name that stands in a placeholder cannot hold a brace.")
        return TextEdit(start, end, name if name.isidentifier() else "'" + quote(name, '"')[1:-1] + "'")
    return TextEdit(start, end, _spelling(mention, new))


def column_note(table: Statement, file: SourceFile, start: int, renaming: Renaming) -> list[TextEdit]:
    """Keeps a renamed name tied to its column, where the table's header is in a file or is spelt otherwise.

    The table stands at `start` in the text of `file`.
    """
    if not isinstance(table, DecisionTable):
        return []
    old = str(renaming.old)
    in_header = table.path is None and any(old in row or f"'{old}'" in row for row in table.cells)
    is_read = old in Theory(table.derived).vocabulary
    if renaming.attribute is not None or in_header or not is_read or old in dict(table.renamed):
        return []
    note = f"column {format_name(str(renaming.new))} {format_text(old)}"
    tokens = Parser(file).tokens_of(start, len(file.text))
    end = next(each for each in tokens if each.type in ("RSQB", "COLON", "_END"))
    return [TextEdit(end.start, end.start, f", {note}" if end.type == "RSQB" else f" [{note}]")]


def check_tables(before: Theory, after: Theory, renaming: Renaming) -> None:
    """Refuse a rename that the cells of a table could not follow."""
    for old, new in zip(before.tables, after.tables):
        if _words_of(new, renaming) != _words_of(old, renaming, renamed=True):
            place = old.file if old.path else old.locate()
            raise KbshellError(
                f"The table at {place} spells `{renaming.old}` in its own way. Change it there first."
            )


def _words_of(table: DecisionTable, renaming: Renaming, renamed: bool = False) -> set[Value]:
    """The names that a table uses, or the values of the attribute whose value is renamed."""
    vocabulary = Theory(tuple(table.rules)).vocabulary
    symbol = vocabulary.get(renaming.attribute or "")
    words: Iterable[Value] = vocabulary if renaming.attribute is None else symbol.values if symbol else ()
    return {renaming.new if renamed and each == renaming.old else each for each in words}


def _lists(occurrences: list[Occurrence], value: Value) -> bool:
    return any(
        each.role is Role.VALUE and each.use is Use.DECLARED and each.word == value for each in occurrences
    )


def _spelling(mention: Mention, new: Value) -> str:
    reading = mention.piece.reading
    capitals = not (reading.prolog or re.search(r"[\w']\(|:-", reading.text))  # else it may be a variable
    if mention.occurrence.role in (Role.VALUE, Role.CONSTANT):
        return format_value(new, capitals)
    return quote(str(new), "'") if new in ("true", "false") else format_name(str(new), capitals)


def applied(text: str, edits: Iterable[TextEdit]) -> str:
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text
