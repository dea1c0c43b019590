"""An analysed base, with the indexes that let a request be answered without a walk over all its rules."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from kbshell.language.analysis import Analysis
from kbshell.model import (
    Assignment,
    Compound,
    Fact,
    Let,
    Relation,
    Rule,
    Statement,
    TableRelation,
    atoms,
    names_in,
    names_read,
    placeholders,
)
from kbshell.model.rewriting import condition_of, terms_of
from kbshell.model.terms import subterms
from kbshell.workbench.editing.completion import Completer


class Snapshot:
    """`concluding` and `reading` give the statements for each name or relation."""

    def __init__(self, root: Path, analysis: Analysis) -> None:
        self.root, self.analysis = root, analysis
        self.theory, self.vocabulary = analysis.theory, analysis.theory.vocabulary
        self.concluding: dict[str, list[Statement]] = defaultdict(list)
        self.reading: dict[str, list[Statement]] = defaultdict(list)
        for statement in (*self.theory.without_facts, *self.theory.all(Fact)):
            for name in set(_concluded(statement)):
                self.concluding[name].append(statement)
            for name in set(self._read(statement)):
                self.reading[name].append(statement)
        self.completer = Completer(self.theory)
        self.completer.relations  # noqa: B018 (gathered now, so that no request waits for it)

    def _read(self, statement: Statement) -> Iterator[str]:
        condition = condition_of(statement)
        for atom in atoms(condition) if condition else ():
            yield from (atom.name,) if isinstance(atom, Relation) else names_read(atom)
        for each in statement.conclusions if isinstance(statement, Rule) else (statement,):
            yield from names_in(each.expression) if isinstance(each, (Assignment, Let)) else ()
        for text in statement.advice if isinstance(statement, Rule) else ():
            yield from (
                each.term.functor if isinstance(each.term, Compound) else str(each.term)
                for each in placeholders(text)
            )
        if self.theory.is_relational:
            calls = (each for term in terms_of(statement) for each in subterms(term))
            yield from (each.functor for each in calls if isinstance(each, Compound))


def _concluded(statement: Statement) -> Iterator[str]:
    if isinstance(statement, (Let, TableRelation, Fact)):
        yield statement.relation.name if isinstance(statement, Fact) else statement.name
    for each in statement.conclusions if isinstance(statement, Rule) else ():
        match target := each if isinstance(each, Assignment) else each.target:
            case Relation("=", (Compound(name), _)):
                yield name
            case _:
                yield target.name
