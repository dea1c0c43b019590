"""Verbs that load and save the current base."""

from pathlib import Path

from kbshell.errors import KbshellError, counted
from kbshell.shell.answering import unquoted
from kbshell.shell.session import Session
from kbshell.shell.verbs import verb


@verb("load", "KB")
def load(session: Session, text: str) -> None:
    """Make a file, or a bundled base, the current one."""
    session.base, session.consultation = session.open(unquoted(text)), None
    session.screen.note(f"Loaded {unquoted(text)}: {counted(session.base.size.rules, 'rule')}.")


@verb("save", "[FILE]")
def save(session: Session, text: str) -> None:
    """Write the current base."""
    path = Path(unquoted(text)) if text else session.base.path
    if path is None:
        raise KbshellError("Name the file, as in `save rules.kb`.")
    session.base.save(path)
    session.base.path = path
    session.screen.note(f"Saved {path}.")


@verb("list")
def list_(session: Session, text: str) -> None:
    """Show the current base."""
    session.screen.say(str(session.base).rstrip())
