"""Reads a background theory. A predicate that needs impure Prolog is left out whole, and the user is told."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from kbshell.engine.relations import Database
from kbshell.engine.relations.uncertainty import relations_in
from kbshell.errors import Diagnostic, LanguageError, Location
from kbshell.files import read_text
from kbshell.language import link
from kbshell.language.loading import Loader, is_prolog
from kbshell.learning.ilp.bias import head_name
from kbshell.model import Rule, Statement, Theory
from kbshell.progress import Monitor

_HEAD = re.compile(r"[a-z]\w*(?=\(|\s*(?::-|-->))")
_NOT_CODE = re.compile(r"""%.*|/\*(?s:.*?)\*/|'[^'\n]*'|"[^"\n]*\"""")


def read_statements(paths: Iterable[Path], monitor: Monitor) -> tuple[list[Statement], bool]:
    """The statements of some files, and whether those are all of them."""
    loader = Loader()
    for path in paths:
        loader.load(path)
    statements = _without(loader.statements, loader.diagnostics, monitor)
    return statements, not loader.diagnostics


def usable(statements: Sequence[Statement], monitor: Monitor) -> tuple[Theory, Database]:
    """The theory, less what the engine cannot run, and its database."""
    theory = link(statements)
    try:
        return theory, Database(theory)
    except LanguageError as error:
        theory = link(_without(statements, error.diagnostics, monitor))
        return theory, Database(theory)


def _without(
    statements: Sequence[Statement], mistakes: Sequence[Diagnostic], monitor: Monitor
) -> list[Statement]:
    """Any mistake but an unsupported goal is an error. Part of a definition would mean something else."""
    causes, fatal = {}, []
    for mistake in mistakes:
        if name := mistake.location and "not supported" in mistake.message and _defined_at(mistake.location):
            causes[name] = f"{mistake.location}: {mistake.message}"
        else:
            fatal.append(mistake)
    if fatal:
        raise LanguageError(fatal)
    rules = [each for each in statements if isinstance(each, Rule) and each.premise] if causes else []
    while needy := {
        head_name(rule): f"it needs `{atom.name}`."
        for rule in rules
        for atom in relations_in(rule.premise)  # type: ignore[arg-type]
        if atom.name in causes and head_name(rule) not in causes
    }:
        causes |= needy
    for name, cause in causes.items():
        monitor.note(f"`{name}` is left out of the background: {cause}")
    return [each for each in statements if head_name(each) not in causes] if causes else list(statements)


def _defined_at(place: Location) -> str | None:
    """The name in the head of the Prolog clause that a place is in."""
    if not is_prolog(Path(place.file)):
        return None
    *earlier, line = re.split(r"\r\n?|\n", read_text(place.file).lstrip("\ufeff"))[: place.line]
    code = _NOT_CODE.sub(" ", "\n".join([*earlier, line[: place.column + place.width - 1]]))
    head = _HEAD.match(re.split(r"(?<!\.)\.\s", code)[-1].strip())
    return head[0] if head else None
