"""Verbs that edit the current base. Each says what it did to the decisions of the current case."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from kbshell.consultation.counterfactuals import decision_text
from kbshell.consultation.typed import unquoted
from kbshell.errors import KbshellError, counted
from kbshell.files import user_file, write_text
from kbshell.language import format_statement
from kbshell.shell.dispatch import report
from kbshell.shell.screen import Styled
from kbshell.shell.session import Session
from kbshell.shell.verbs import verb
from kbshell.shell.verbs.browsing import show_statements
from kbshell.workbench.editing.finding import find_one, written

_WORD = r"""'(?:[^']|'')*'|"[^"]*"|[^\s=]+"""
_RENAME = re.compile(rf"(?:(?P<of>{_WORD})\s*=\s*)?(?P<old>{_WORD})\s+(?:(?:to|as)\s+)?(?P<new>{_WORD})")
_WEIGHT = re.compile(r"(?P<conclusion>.*?)\s*(?<!\S)(?P<weight>none|\(.*\)|l[sn]\s.*|[^\s=]+)")


@contextmanager
def _watching(session: Session) -> Iterator[None]:
    def decisions() -> dict[str, Any]:
        case = session.consultation
        live = case.answers and case.base is session.base
        return {goal.name: case.decision(goal.name) for goal in case.goals} if live else {}

    before = decisions()
    yield
    for name, now in decisions().items():
        if before.get(name, now) != now:
            change = f"{name} is now {decision_text(now)}, and was {decision_text(before[name])}."
            session.screen.say(Styled(f"In the current case, {change}", "warning"))


def _split(text: str, example: str) -> tuple[str, str]:
    """A reference to a rule, and what follows it."""
    found = re.fullmatch(rf"({_WORD})\s+(?:with\s+|to\s+)?(.+)", text, re.DOTALL)
    if not found:
        raise KbshellError(f"Write it like `{example}`.")
    return unquoted(found[1]), found[2]


def _references(text: str) -> list[str]:
    """Lines and labels, or one statement written out."""
    if not text:
        raise KbshellError("Say which, by its line or its label. `list` shows them.")
    return [text] if text.endswith(".") else [unquoted(word) for word in re.findall(r"'[^']*'|[^\s,]+", text)]


def _finished(text: str) -> str:
    """After a verb, the full stop may be left out."""
    return text if re.search(r"\.(\s|$)", text) else f"{text}."


@verb("add", "STATEMENT")
def add(session: Session, text: str) -> None:
    """Append a statement. At the prompt, typing it is enough."""
    append(session, _finished(text))


def append(session: Session, text: str) -> None:
    with _watching(session):
        session.base.add(text)


@verb("replace", "RULE STATEMENT")
def replace(session: Session, text: str) -> None:
    """Put a statement in the place of another."""
    reference, statement = _split(text, "replace 26 if rain then wet (0.8).")
    with _watching(session):
        show_statements(session, session.base.replace(reference, _finished(statement)))


@verb("delete", "RULE...")
def delete(session: Session, text: str) -> None:
    """Remove statements."""
    with _watching(session):
        gone = session.base.delete(*_references(text))
        show_statements(session, gone[:10])
        session.screen.note(f"Deleted {counted(len(gone), 'statement')}.")


@verb("reweight", "RULE [CONCLUSION] WEIGHT")
def reweight(session: Session, text: str) -> None:
    """Give a rule, or a prior, another weight.

    Examples: `reweight 26 0.8`, `reweight 37 ls 12, ln 0.8`, `reweight 30 fraud 0.6`, `reweight 26 none`.
    """
    reference, rest = _split(text, "reweight 26 0.8")
    found = _WEIGHT.fullmatch(rest.removesuffix("."))
    conclusion, weight = found.groups() if found else ("", rest)
    with _watching(session):
        new = session.base.reweight(reference, None if weight == "none" else weight, conclusion)
        show_statements(session, [new])


@verb("disable", "RULE...")
def disable(session: Session, text: str) -> None:
    """Switch rules off, and keep them in the file."""
    with _watching(session):
        show_statements(session, session.base.disable(*_references(text)))


@verb("enable", "RULE...")
def enable(session: Session, text: str) -> None:
    """Switch rules on again."""
    with _watching(session):
        show_statements(session, session.base.enable(*_references(text)))


@verb("rename", "NAME [= VALUE] to NEW")
def rename(session: Session, text: str) -> None:
    """Respell a name, a value, a relation or a label everywhere.

    Examples: `rename income to salary`, `rename account = low to poor`.
    Renaming to a name in use merges the two.
    """
    found = _RENAME.fullmatch(text.removesuffix("."))
    if not found:
        raise KbshellError("Write it like `rename income to salary` or `rename account = low to poor`.")
    old, new, attribute = (unquoted(found[part] or "") for part in ("old", "new", "of"))
    merged = not attribute and new in session.base.theory.vocabulary
    with _watching(session):
        changed = session.base.rename(old, new, attribute or None)
        ending = f" `{new}` was in use, so the two are now one." if merged else ""
        session.screen.note(f"Renamed in {counted(len(changed), 'statement')}.{ending}")


@verb("edit", "[RULE | FILE]")
def edit(session: Session, text: str) -> None:
    """Open a rule, an included file or the whole base in $EDITOR."""
    base, draft = session.base, session.base.document.draft()
    file = next((path for path in draft.included if text and path.match(unquoted(text))), None)
    with _watching(session):
        if file or not text:
            old = draft.included[file] if file else draft.home.text
            _edit(session, old, lambda new: base.rewrite(new, file))
        else:
            statement = find_one(base.document, text)
            _edit(
                session, written(statement) + "\n", lambda new: base.replace(statement, new, comments=False)
            )


def _edit(session: Session, old: str, apply: Callable[[str], object]) -> None:
    """Text with a mistake in it can be mended, and is otherwise kept in a file."""
    from kbshell.shell.differences import show_diff
    from kbshell.workbench.diff import diff

    text, before = old, session.base.theory
    while (text := _from_editor(text)) != old:
        try:
            apply(text)
        except KbshellError as error:
            report(session, error)
            if session.keyboard.confirm("Edit it again?"):
                continue
            kept = user_file("state", f"rejected-{time.strftime('%Y%m%d-%H%M%S')}.kb")
            write_text(kept, text)
            raise KbshellError(f"The base is unchanged. Your text is in {kept}.") from None
        show_diff(session.screen, diff(before, session.base.theory), most=20)
        return
    session.screen.note("Nothing changed.")


def _from_editor(text: str) -> str:
    try:
        edited = click.edit(text.encode(), extension=".kb", require_save=False)
    except click.ClickException as error:
        raise KbshellError(f"{error.message}. Set $EDITOR to your editor.") from None
    return (edited or b"").decode(errors="replace")


@verb("keep", "TITLE")
def keep(session: Session, text: str) -> None:
    """Keep the current case, with its decisions, as a test."""
    from kbshell.workbench.givens import as_test

    if not text:
        raise KbshellError("Give the test a title, as in `keep a solvent client`.")
    if session.consultation.base is not session.base:
        raise KbshellError("The current case is about another base. `load` that base, and consult it again.")
    test = as_test(session.consultation, unquoted(text))
    show_statements(session, session.base.add(format_statement(test)))


@verb("undo")
def undo(session: Session, text: str) -> None:
    """Take back the last edit or learning step."""
    with _watching(session):
        session.screen.note(f"Undid {session.base.undo()}")


@verb("redo")
def redo(session: Session, text: str) -> None:
    """Take an undone step again."""
    with _watching(session):
        session.screen.note(f"Redid {session.base.redo()}")
