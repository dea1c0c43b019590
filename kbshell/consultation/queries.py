"""Goals as people type them, and the solutions that they get back."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import cached_property
from typing import Any, overload

import numpy as np

from kbshell.data.table import Floats
from kbshell.engine.relations import Bindings, Database, Ids
from kbshell.engine.relations.consulting import is_prolog
from kbshell.engine.relations.store import BATCH
from kbshell.errors import Diagnostic, KbshellError, LanguageError
from kbshell.language import format_term, parse_statements
from kbshell.language.clauses import read_body
from kbshell.language.resolution import resolve_condition
from kbshell.language.tokens import Mistake
from kbshell.model import (
    Atom,
    Comment,
    Compound,
    Condition,
    Constraint,
    Directive,
    ListTerm,
    Not,
    Proposition,
    Relation,
    Term,
    Theory,
    map_atoms,
)
from kbshell.model.source import SourceFile

Solution = dict[str, Any]

_QUOTED = re.compile(r"\A'([^']*\))'\Z")  # as cmd.exe and the shell leave the quotes round a goal
_OWN_WORDS = re.compile(r"\s(?:and|or|in)\s")


class Solutions(Sequence[Solution]):
    """A dict of values by variable for each solution, in sorted order. Counting them makes no dict.

    Where the goal is uncertain, each has its `belief` too, and `needed` names the missing answers that
    could change them.
    """

    def __init__(
        self, database: Database, table: Bindings, beliefs: Floats | None = None, needed: Sequence[str] = ()
    ) -> None:
        self.needed = needed
        self.variables = list(table.columns)
        self.beliefs = beliefs
        self._database = database
        self._table = table

    def __len__(self) -> int:
        return self._table.size

    def __repr__(self) -> str:
        return f"{self[:10]}"[:-1] + (f", and {len(self) - 10:,} more]" if len(self) > 10 else "]")

    def __iter__(self) -> Iterator[Solution]:
        for start in range(0, len(self), BATCH):
            yield from self[start : start + BATCH]

    @overload
    def __getitem__(self, index: int) -> Solution: ...
    @overload
    def __getitem__(self, index: slice) -> list[Solution]: ...
    def __getitem__(self, index: int | slice) -> Solution | list[Solution]:
        columns = self.columns(index if isinstance(index, slice) else [index], plain)
        rows = [dict(zip(columns, row)) for row in zip(*columns.values(), np.atleast_1d(self._order[index]))]
        return rows if isinstance(index, slice) else rows[0]

    def columns(self, rows: slice | list[int], spell: Callable[[Term], Any]) -> dict[str, list[Any]]:
        """Some of the solutions by variable, with each different term spelt once."""
        chosen, found = self._order[rows], {}
        for name, column in self._table.columns.items():
            different, which = np.unique(column.take(chosen), return_inverse=True)
            spelt = list(map(spell, self._database.terms.decode_all(different)))
            found[name] = [spelt[at] for at in which.tolist()]
        return found if self.beliefs is None else found | {"belief": self.beliefs.take(chosen).tolist()}

    @cached_property
    def _order(self) -> Ids:
        return self._database.ordered(self._table)


def plain(term: Term) -> Any:
    """A term as Python and JSON have it: a value, a list, or else its text."""
    if isinstance(term, ListTerm) and term.tail is None:
        return list(map(plain, term.items))
    return format_term(term) if isinstance(term, (Compound, ListTerm)) else term


def read_goal(text: str, theory: Theory) -> Condition:
    """A goal in either spelling. For a Prolog file it is read as Prolog, where '2' is not 2."""
    text = _QUOTED.sub(r"\1", text.strip()).removeprefix("?-").removesuffix(".").strip()
    if not text:
        raise KbshellError("Give a goal, such as `parent(X, bob)`.")
    mistakes = []
    for opening, prolog in (("?- ", theory.once(is_prolog)), ("never ", False)):
        statements, found = parse_statements(SourceFile(f"{opening}{text}.\n", "<query>", prolog=prolog))
        mistakes.append([_within(each, len(opening)) for each in found[:1]])
        match [] if found else [each for each in statements if not isinstance(each, Comment)]:
            case [Directive(term)]:
                try:
                    return read_body(term) if prolog else _resolved(read_body(term), theory)
                except Mistake as mistake:
                    mistakes[0] = [Diagnostic("syntax", str(mistake), hint=mistake.hint)]
            case [Constraint(condition, None)]:
                return resolve_condition(condition, theory.vocabulary)
    raise LanguageError(
        mistakes[bool(_OWN_WORDS.search(text))] or [Diagnostic("syntax", f"`{text}` is not one goal.")]
    )


def _resolved(goal: Condition, theory: Theory) -> Condition:
    """The goal with `account = high` as a test of that name, where the base has one, and not of two words."""

    def tested(atom: Atom) -> Condition:
        match atom:
            case Relation("=" | "\\=" as operator, (str(name), value)) if name in theory.vocabulary:
                if isinstance(value, (str, int, float, date)):
                    test = Proposition(name, value)
                    return test if operator == "=" else Not(test)
        return atom

    return resolve_condition(map_atoms(goal, tested), theory.vocabulary)


def _within(mistake: Diagnostic, offset: int) -> Diagnostic:
    """A mistake's place in the goal as it was typed, without what was put round it for the parser."""
    place = mistake.location
    if place is None or place.line > 1:
        return mistake._replace(location=None)
    return mistake._replace(
        location=place._replace(column=max(1, place.column - offset), text=place.text[offset:])
    )
