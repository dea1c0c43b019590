"""Talks a problem through with a case base: the questions before its proposal, and the verdict after it."""

from contextlib import suppress
from typing import Any

from kbshell.cases.casebase import CaseBase, Proposal
from kbshell.cases.questions import CaseQuestion
from kbshell.consultation.typed import unquoted
from kbshell.errors import listing
from kbshell.shell.keyboard import Keyboard
from kbshell.shell.screen import Styled

HINTS = {"number": "a number", "date": "a date", "set": "any number, with commas between"}


def interview(keyboard: Keyboard, base: CaseBase, given: dict[str, Any]) -> dict[str, Any]:
    """The answers, up to `done` or the end of the input. An empty line is "unknown"."""
    answers = dict(given)
    with suppress(EOFError):
        while question := base.next_question(answers):
            line = _ask(keyboard, base, question)
            if line.casefold() == "done" and line not in question.choices:
                break
            answers[question.name] = unquoted(line)
    return answers


def _ask(keyboard: Keyboard, base: CaseBase, question: CaseQuestion) -> str:
    name, kind, choices = question
    if kind == "text":
        keyboard.screen.say(Styled(f"{name}? ", "heading"), "Describe it in your own words.")
    else:
        hint = HINTS.get(kind) or listing(choices)
        keyboard.screen.say(Styled(f"{name}? ", "heading"), f"[{hint}]", Styled("  Enter skips", "dim"))
    values = [*map(str, base.reasoner.columns[name].values)] if choices else []
    return keyboard.ask(
        "> ", values, lambda line: line == "done" or base.reasoner.value(name, unquoted(line))
    )


def verdict(
    keyboard: Keyboard, base: CaseBase, proposal: Proposal, force: bool = False
) -> tuple[bool, str | None]:
    """Whether the user confirms the proposal, or else their correction, if any."""
    values, target = [str(value) for value in base.classes], base.target

    def means(line: str, *words: str) -> bool:
        return line.casefold() in words and line.casefold() not in map(str.casefold, values)

    def confirms(line: str) -> bool:
        return means(line, "ok", "yes", "y")

    def declines(line: str) -> bool:
        return not line or means(line, "no", "n")

    def checked(line: str) -> Any:
        solution = proposal.solution if confirms(line) else unquoted(line)
        return declines(line) or base.checked({**proposal.query, target: solution}, force)[target]

    keyboard.screen.say()
    if proposal.solution is None:
        keyboard.screen.say(f"Type the right {target} to keep this case, or Enter to keep nothing.")
    else:
        keyboard.screen.say(f"Type `ok` to confirm, the right {target} to correct, or Enter to keep nothing.")
    with suppress(EOFError):
        while not declines(line := keyboard.ask("> ", ["ok", *values], checked)):
            doubt = next(base.reasoner.doubts({target: checked(line)}), None)
            if not (doubt and keyboard.interactive) or keyboard.confirm(f"{doubt} Keep it as typed?"):
                return confirms(line), None if confirms(line) else unquoted(line)
    return False, None
