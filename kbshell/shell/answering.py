"""The options that give a command its answers, and the files that answers are saved in."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import click

from kbshell.shell.outputs import Output, answers_to
from kbshell.shell.screen import Screen, to_json

if TYPE_CHECKING:
    from kbshell.consultation.consultation import Consultation

set_option = click.option(
    "--set", "settings", multiple=True, metavar="NAME=VALUE", help="An answer. May be repeated."
)
answers_option = click.option(
    "--answers",
    "answers_file",
    metavar="FILE",
    help="Answers saved as JSON, or by NEST; - for standard input.",
)
lang_option = click.option(
    "--lang", metavar="CODE", help="The language and its formats, such as es or en_GB."
)
calculus_option = click.option(
    "--calculus",
    type=click.Choice(["prospector", "mycin", "logical", "neural", "nest"]),
    help="Try another calculus than the base's own.",
)


def gather_answers(consultation: "Consultation", settings: Iterable[str], path: str | None) -> dict[str, Any]:
    """The answers in a file, and over them those given as settings."""
    from kbshell.consultation.typed import read_setting

    saved = {}
    if path:
        from kbshell.exchange.importing import read_answers

        saved = read_answers(path, consultation.base)
    return saved | dict(read_setting(consultation, setting) for setting in settings)


def give_answers(
    screen: Screen,
    consultation: "Consultation",
    settings: Iterable[str],
    path: str | None,
    strict: bool = True,
) -> None:
    """Give a case its answers, with a warning about each that may be a slip."""
    doubts = consultation.tell_all(gather_answers(consultation, settings, path), strict)
    if consultation.base.theory.vocabulary.attributes:
        doubts += consultation.relations.doubts()
    for doubt in doubts:
        screen.warn(doubt)
    consultation.check_defined()


def answers_output(consultation: "Consultation", path: str | None, force: bool) -> Output:
    """The file for a consultation's answers, which may be the one that they were resumed from."""
    theory = consultation.base.theory
    return Output(
        path, answers_to({*theory.vocabulary, *consultation.answers, "today"}), force, updating=True
    )


def save_answers(answers: Mapping[str, Any], output: Output) -> None:
    output.write(to_json(dict(answers)) + "\n")
