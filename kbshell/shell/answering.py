"""Answers as people type them, and as they are saved: `high`, `yes 0.8`, `income=80000`, a JSON file."""

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import click

from kbshell.errors import KbshellError
from kbshell.shell.outputs import Output, answers_to
from kbshell.shell.screen import to_json

if TYPE_CHECKING:
    from kbshell.consultation.consultation import Consultation
    from kbshell.model import Symbol

UNKNOWN = ("unknown", "?", "null")

set_option = click.option(
    "--set", "settings", multiple=True, metavar="NAME=VALUE", help="An answer. May be repeated."
)
answers_option = click.option(
    "--answers", "answers_file", metavar="FILE", help="Answers saved as JSON, or by NEST."
)
calculus_option = click.option(
    "--calculus",
    type=click.Choice(["prospector", "mycin", "logical", "neural"]),
    help="Try another calculus than the base's own.",
)

_DEGREE = re.compile(r"(?P<answer>.*?)\s*(?:\(|(?<!\S))(?P<degree>[0-9]*\.?[0-9]+)\s*(?P<percent>%?)\)?")


def read_answer(symbol: "Symbol", text: str) -> Any:
    """What a typed answer means. A value of the attribute wins over any other reading."""
    from kbshell.engine.answers import interpret
    from kbshell.model import Kind

    text = unquoted(text)
    if is_value(symbol, text):
        return text
    if text.casefold() in UNKNOWN:
        return None
    if symbol.kind.numeric:
        return text
    if symbol.kind is Kind.YES_NO:
        answer, degree = _with_degree(text)
        return answer if degree is None else degree if interpret(symbol, answer or True) else 1 - degree
    parts = [
        (unquoted(part), None) if is_value(symbol, unquoted(part)) else _with_degree(part)
        for part in text.split(",")
    ]
    if all(degree is None or not answer for answer, degree in parts):
        return [answer for answer, _ in parts] if len(parts) > 1 and symbol.kind is Kind.ANY_OF else text
    others = dict.fromkeys(symbol.values, 0.0) if symbol.kind is Kind.ANY_OF else {}
    return others | {answer: 1.0 if degree is None else degree for answer, degree in parts}


def is_value(symbol: "Symbol", text: str) -> bool:
    return any(str(value).casefold() == text.casefold() for value in symbol.values)


def unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _with_degree(text: str) -> tuple[str, float | None]:
    match = _DEGREE.fullmatch(text.strip())
    degree = float(match["degree"]) / (100 if match["percent"] else 1) if match else 2
    return (unquoted(match["answer"]), degree) if match and degree <= 1 else (unquoted(text), None)


def read_setting(consultation: "Consultation", setting: str) -> tuple[str, Any]:
    """`NAME=VALUE`, or for a yes/no name `NAME` or `not NAME`."""
    vocabulary = consultation.base.theory.vocabulary
    splits = [
        (unquoted(setting[: sign.start()]), setting[sign.end() :]) for sign in re.finditer("=", setting)
    ]
    if splits:  # a name and a value may both hold an equals sign
        name, text = next((split for split in splits if split[0] in vocabulary), splits[0])
        return name, read_answer(consultation.symbol(name), text)
    name = unquoted(setting)
    denied = name not in vocabulary and name.startswith("not ")
    symbol = consultation.symbol(unquoted(name[4:]) if denied else name)
    if symbol.outcomes != [None]:
        raise KbshellError(f"`{symbol.name}` needs a value: write {symbol.name}=VALUE.")
    return symbol.name, not denied


def gather_answers(consultation: "Consultation", settings: Iterable[str], path: str | None) -> dict[str, Any]:
    """The answers in a file, and over them those given as settings."""
    saved = {}
    if path:
        from kbshell.exchange.importing import read_answers

        saved = read_answers(path, consultation.base)
    return saved | dict(read_setting(consultation, setting) for setting in settings)


def answers_output(consultation: "Consultation", path: str | None, force: bool) -> Output:
    """The file for a consultation's answers, which may be the one that they were resumed from."""
    theory = consultation.base.theory
    return Output(
        path, answers_to({*theory.vocabulary, *consultation.answers, "today"}), force, updating=True
    )


def save_answers(answers: Mapping[str, Any], output: Output) -> None:
    output.write(to_json(dict(answers)) + "\n")
