"""Gives a name, a relation, a label, or one value of an attribute a new spelling everywhere."""

import re
from collections.abc import Iterable, Iterator
from itertools import starmap
from typing import Any, NamedTuple

from kbshell.errors import KbshellError
from kbshell.language import format_name, format_value
from kbshell.language.analysis import Mention, Target, unqualified
from kbshell.language.occurrences import Occurrence, Role, Use
from kbshell.language.tokens import quote
from kbshell.model import Term, Theory, Value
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
        if isinstance(answer, list):
            return key, [*dict.fromkeys(map(self._value, answer))]
        return key, self._value(answer)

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


def renamed_tables(theory: Theory, renaming: Renaming) -> Iterator[tuple[DecisionTable, DecisionTable]]:
    """Each table that the rename concerns, and what becomes of it. Its cells have spellings of their own."""
    old, new, attribute = renaming
    for table in theory.tables:
        from kbshell.language.tables import renaming as cells

        if attribute is None and cells.mentions(table, str(old)):
            yield table, cells.with_name_renamed(table, theory, str(old), str(new))
        elif attribute and cells.mentions(table, attribute, old):
            yield table, cells.with_value_renamed(table, theory, attribute, old, new)


def check_tables(before: Theory, after: Theory, renaming: Renaming) -> None:
    """Refuse a rename that the cells of a table could not follow."""
    for old, new in zip(before.tables, after.tables):
        if _words_of(new, renaming) != _words_of(old, renaming, renamed=True):
            place = old.file if old.path else old.locate()
            raise KbshellError(
                f"The table at {place} spells `{renaming.old}` in its own way. Change it there first."
            )


def _words_of(table: DecisionTable, renaming: Renaming, renamed: bool = False) -> set[Term]:
    """The names that a table uses, or the values of the attribute whose value is renamed."""
    from kbshell.language.tables.renaming import words_in

    used = words_in(table)
    words: Iterable[Term] = used if renaming.attribute is None else used.get(renaming.attribute, ())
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
