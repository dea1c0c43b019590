"""Verbs that load and save the current base, and lose nothing."""

import os
from pathlib import Path

from kbshell.consultation.typed import unquoted
from kbshell.errors import KbshellError, counted, listing
from kbshell.files import check_writable
from kbshell.language.loading import real
from kbshell.shell.session import Session
from kbshell.shell.verbs import verb
from kbshell.workbench.editing.document import ChangedOnDisk


@verb("load", "KB")
def load(session: Session, text: str) -> None:
    """Make a file, or a bundled base, the current one."""
    if not text:
        raise KbshellError("Name the base, as in `load rules.kb`.")
    name = str(_path(text))
    if settle_edits(session):
        session.base, session.consultation = session.open(name), None
        session.screen.note(f"Loaded {name}: {counted(session.base.size.rules, 'rule')}.")


@verb("save", "[FILE] [--force]")
def save(session: Session, text: str) -> None:
    """Write the current base, and any included file that was edited.

    It asks before it overwrites another base, or a file that changed on disk; --force does not.
    """
    base, confirm = session.base, session.keyboard.confirm
    name = text.removesuffix("--force").removeprefix("--force").strip()
    force, path = name != text, _path(name) if name else base.path
    if path and not (base.path and real(path) == real(base.path)):
        check_writable(path, force)
        if path.is_file() and path.stat().st_size and not (force or confirm(f"{path} exists. Overwrite it?")):
            raise KbshellError(f"{path} exists. Choose another name, or add --force to overwrite it.")
        force = force or path.is_file()
    try:
        written = base.save(path, force)
    except ChangedOnDisk as conflict:
        if not confirm(f"{conflict.fact} Overwrite it?"):
            advice = f"`diff {path} @` compares the two. Save under another name, or add --force."
            raise KbshellError(f"Not saved: {conflict.fact} {advice}") from None
        written = base.save(path, force=True)
    base.document.renumber()
    session.screen.note(f"Saved {listing(file if file == path else file.name for file in written)}.")


def _path(text: str) -> Path:
    return Path(os.path.expanduser(unquoted(text)))


def settle_edits(session: Session) -> bool:
    """Before the current base is given up: whether its unsaved edits are now saved, or may be dropped."""
    version, screen = session.base.document.unsaved(), session.screen
    if version is None or not (version.path or version.theory.statements):
        return True
    if not session.keyboard.interactive:
        if version.path:
            screen.warn(f"The edits to {version.path} were not saved.")
        return True
    if not session.base.modified:
        screen.note(f"{version.path or 'An unnamed base'} was set aside unsaved; `undo` goes back to it.")
        return choose(session, "Leave it?", "yes", "cancel") == "yes"
    choice = choose(session, f"Save the edits to {version.path or 'this base'}?", "yes", "no", "cancel")
    if choice != "yes":
        return choice == "no"
    try:
        save(session, "" if version.path else session.keyboard.ask("File name: "))
    except KbshellError as error:
        screen.error(error)
        return False
    return settle_edits(session)


def choose(session: Session, question: str, *choices: str) -> str:
    """One of some words, or its first letters. The last is the safe one, which Enter gives."""
    reply = session.keyboard.ask(f"{question} [{'/'.join(choices)}] ", choices).casefold()
    return next((choice for choice in choices if reply and choice.startswith(reply)), choices[-1])
