"""An analysed base, with the indexes that let a request be answered without a walk over all its rules."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from kbshell.language.analysis import Analysis
from kbshell.model import Fact, Let, Rule, Statement, TableRelation
from kbshell.model.rewriting import names_read_by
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
            for name in set(names_read_by(statement)):
                self.reading[name].append(statement)
        self.completer = Completer(self.theory)
        self.completer.relations  # noqa: B018 (gathered now, so that no request waits for it)


def _concluded(statement: Statement) -> Iterator[str]:
    if isinstance(statement, (Let, TableRelation, Fact)):
        yield statement.relation.name if isinstance(statement, Fact) else statement.name
    elif isinstance(statement, Rule):
        yield from (each.subject[0] for each in statement.conclusions)
