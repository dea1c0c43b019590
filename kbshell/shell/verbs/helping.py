"""The shell's `help`."""

from kbshell.errors import KbshellError, did_you_mean
from kbshell.shell.dispatch import JOBS, command_names, dispatch, summaries
from kbshell.shell.screen import Styled
from kbshell.shell.session import Session
from kbshell.shell.verbs import find_verb, verb, verbs


@verb("help", "[COMMAND]")
def help_(session: Session, text: str) -> None:
    """List the commands, or explain one."""
    screen = session.screen
    if found := find_verb(text):
        screen.say(Styled(f"{found[0].name} {found[0].usage}", "heading"), "\n", found[0].help)
    elif text and text not in command_names():
        raise KbshellError(f"There is no command `{text}`. {did_you_mean(text, command_names())}".strip())
    elif text:
        dispatch(session, [text, "--help"])
    else:
        screen.say(
            "Type a statement to add it to the current base, such as ",
            Styled("if rain then wet (0.9).", "accent"),
        )
        screen.say("A command that takes a KB works on the current base if you leave it out.")
        screen.say("A RULE is a line, as `list` shows it, or a label.\n")
        commands = [row for job in JOBS for row in (*summaries(job), ("", ""))]
        own = [(f"{each.name} {each.usage}", each.summary) for each in verbs()]
        screen.table(["", ""], [*commands, *own, ("quit", "Leave the shell.")])
