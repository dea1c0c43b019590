"""Shows a question, and reads the numbers of its listed choices."""

import math

from kbshell.consultation.interview import Question
from kbshell.consultation.voice import Voice
from kbshell.consultation.wording import answer_text
from kbshell.errors import listing
from kbshell.model import Kind
from kbshell.shell.screen import Screen, Styled

MOST_CHOICES = 30


def pose(screen: Screen, voice: Voice, question: Question) -> None:
    screen.say()
    heading, numbered = Styled(question.text, "heading"), _is_numbered(question)
    if numbered:
        several = f" ({voice.gettext('any of these, or none')})" * (question.kind is Kind.ANY_OF)
        screen.say(heading, Styled(several, "dim"))
    else:
        screen.say(heading, Styled(f" [{_expected(voice, question)}]", "dim"))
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


def _expected(voice: Voice, question: Question) -> str:
    if question.kind.numeric:
        return _expected_number(voice, question)
    if question.kind is Kind.LIST:
        return voice.gettext("names with commas between them, or none")
    choices = listing(question.labels.values(), MOST_CHOICES) or voice.gettext("text")
    return (
        voice.gettext("any of {choices}; or none", choices=choices)
        if question.kind is Kind.ANY_OF
        else choices
    )


def _expected_number(voice: Voice, question: Question) -> str:
    currency = voice.base.theory.currency
    form = {
        "date": voice.gettext("a date, year-month-day"),
        "money": voice.gettext("an amount in {currency}", currency=currency)
        if currency
        else voice.gettext("an amount"),
        "integer": voice.gettext("a whole number"),
    }.get(question.type, voice.gettext("a number"))
    if question.bounds is None or question.bounds == (0, math.inf):
        return form
    bounds = "..".join(map(answer_text, question.bounds))
    return bounds if question.type == "number" else f"{form}, {bounds}"
