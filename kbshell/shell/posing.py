"""Shows a question, and reads the numbers of its listed choices."""

from kbshell.consultation.interview import MOST_CHOICES, Question, expected_form
from kbshell.consultation.voice import Voice
from kbshell.model import Kind
from kbshell.shell.screen import Screen, Styled


def pose(screen: Screen, voice: Voice, question: Question) -> None:
    screen.say()
    heading, numbered = Styled(question.text, "heading"), _is_numbered(question)
    if numbered:
        several = f" ({voice.gettext('any of these, or none')})" * (question.kind is Kind.ANY_OF)
        screen.say(heading, Styled(several, "dim"))
    else:
        screen.say(heading, Styled(f" [{expected_form(voice, question)}]", "dim"))
    if question.help:
        screen.paragraph(question.help, indent=2)
    for number, label in enumerate(question.labels.values() if numbered else (), 1):
        screen.say(Styled(f"  {number:2} ", "dim"), label)


def by_number(question: Question, line: str) -> str:
    """The line with the numbers of listed choices replaced by the choices."""
    if not _is_numbered(question):
        return line
    numbered = {str(number): str(value) for number, value in enumerate(question.values, 1)}
    parts = (part.strip().partition(" ") for part in line.split(","))
    return ",".join(numbered.get(first, first) + space + rest for first, space, rest in parts)


def _is_numbered(question: Question) -> bool:
    """Long choices are listed under numbers, unless a number could be taken for one of them."""
    labels = list(question.labels.values())
    textual = all(isinstance(value, str) and not value.isdigit() for value in (*question.values, *labels))
    is_long = len(question.text) + len(", ".join(labels)) > 76 or any("," in label for label in labels)
    return textual and 0 < len(question.values) <= MOST_CHOICES and is_long
