"""Verbs that show the statements of the current base, under the lines by which edits refer to them."""

from collections.abc import Iterable
from pathlib import PurePath

from kbshell.consultation.typed import unquoted
from kbshell.errors import KbshellError, counted, did_you_mean
from kbshell.language import format_name
from kbshell.model import Comment, Rule, Statement
from kbshell.shell.screen import Styled
from kbshell.shell.session import Session
from kbshell.shell.verbs import verb
from kbshell.workbench.editing.finding import line_span, written


@verb("list", "[RULE]")
def list_(session: Session, text: str) -> None:
    """Show the current base, or some lines of it.

    A RULE is a line (26), a range of lines (20-30), a line of an included file (other.kb:4), a rule's label,
    or the statement written out. Lines keep their numbers through edits, until the base is saved.
    """
    base = session.base
    statements = base.find(text) if text else base.document.statements()
    if not statements:
        session.screen.note("The base is empty. Type a rule, or `load` one.")
    show_statements(session, statements, gaps=True)


@verb("search", "WORDS")
def search(session: Session, text: str) -> None:
    """Show the statements that hold all of some words."""
    found = session.base.search(unquoted(text))
    show_statements(session, found)
    session.screen.note(f"{counted(len(found), 'statement')} found.")


@verb("show", "NAME | RULE")
def show(session: Session, text: str) -> None:
    """Show a rule, or all that declares, concludes and uses a name."""
    base, name = session.base, unquoted(text)
    if not text:
        raise KbshellError("Say what to show, as in `show income` or `show 26`.")
    mentions = base.mentions(name)
    symbol = base.theory.vocabulary.get(name)
    if not mentions and (hint := did_you_mean(name, base.theory.vocabulary)) and name.isidentifier():
        raise KbshellError(f"Nothing mentions `{name}`. {hint}")
    if not symbol:
        show_statements(session, mentions or base.find(text))
        return
    sections: dict[str, list[Statement]] = {"Declared": [], "Concluded": [], "Used": []}
    concluding = {rule.id for rule, _ in symbol.rules}
    concluding |= {table.id for table in base.theory.tables if name in table.outputs}
    for each in mentions:
        declares = getattr(getattr(each, "target", each), "name", None) == name
        sections["Concluded" if each.id in concluding else "Declared" if declares else "Used"].append(each)
    role = "goal" if name in base.goals else "input" if symbol.is_input else "intermediate"
    session.screen.say(Styled(format_name(name), "heading"), Styled(f"  {role}, {symbol.kind.value}", "dim"))
    for title, statements in sections.items():
        if statements:
            session.screen.say(Styled(title, "accent"))
            show_statements(session, statements)


def show_statements(session: Session, statements: Iterable[Statement], gaps: bool = False) -> None:
    """Each statement as it would be saved, after its line. `gaps` keeps the blank lines between them."""
    home, previous = session.base.document.home().name, 0
    for statement in statements:
        first, last = line_span(statement)
        file = statement.source.file.name if statement.source else home
        number = f"{first:4}" if file == home else f"{PurePath(file).name}:{first}"
        if gaps and previous and not previous <= first <= previous + 1:
            session.screen.say()
        idle = isinstance(statement, Comment) or (isinstance(statement, Rule) and statement.notes.disabled)
        text = written(statement).replace("\n", "\n" + " " * (len(number) + 2))
        session.screen.say(Styled(f"{number}  ", "dim"), Styled(text, "dim" if idle else ""))
        previous = last
