"""Writes docs/reference/commands.md from the commands' own help."""

import inspect
import re

import click

from kbshell.shell.command import TableOption
from kbshell.shell.dispatch import JOBS, find_command, summaries
from kbshell.shell.verbs import verbs

OPENING = """\
<!-- Generated from the commands' help by `pytest tests/test_manual.py --refresh -k commands.md`. -->

# Commands

This page has the text of `kbshell COMMAND --help`. [The command line](command-line.md) describes what the
commands share, and [the manual's index](../README.md) leads to a worked example of each job.
"""


def page():
    reading = {}
    sections = [
        part
        for job, names in JOBS.items()
        for part in (f"## {job}", *(_described(name, find_command(name), reading) for name in names))
    ]
    parts = [
        OPENING.strip(),
        *(
            _table([job, ""], [(f"[`{name}`](#{name})", text) for name, text in summaries(job)])
            for job in JOBS
        ),
        *sections,
        "## Reading a table",
        "These options say [how a file is read](../how-to/data.md#files-as-people-save-them).",
        _table(["Option", "Meaning"], reading.values()),
        "## In the shell only",
        "A RULE is a line number, as `list` shows it, or a label.",
        _table(["Type", "Meaning"], [(_code(f"{each.name} {each.usage}"), each.summary) for each in verbs()]),
    ]
    return "\n\n".join(parts) + "\n"


def _described(name, command, reading):
    """One command's section. The options for reading a table are gathered in `reading`, and listed once."""
    context = click.Context(command)
    prose, *examples = re.split(r"Examples?:", inspect.cleandoc(command.help).replace("\b\n", ""), maxsplit=1)
    usage = " ".join(["kbshell", name, *command.collect_usage_pieces(context)])
    parts = [f"### `{name}`", _code(usage), *map(_paragraph, prose.strip().split("\n\n"))]
    parts += ["```sh\n" + "\n".join(map(str.strip, each.strip().splitlines())) + "\n```" for each in examples]

    own, shared = [], []
    for option in command.params:
        if isinstance(option, click.Option) and not option.hidden:
            row = (_code(option.get_help_record(context)[0]), _paragraph(option.help or ""))
            is_shared = isinstance(option, TableOption) and reading.setdefault(option.name, row) == row
            (shared if is_shared else own).append(row)
    if own:
        parts.append(_table(["Option", "Meaning"], own))
    if shared:
        parts.append("It also takes options for [reading a table](#reading-a-table).")
    for inner, each in sorted(getattr(command, "commands", {}).items()):
        parts.append(_described(f"{name} {inner}", each, reading))
    return "\n\n".join(parts)


def _paragraph(text):
    if "\n  " in text or text.startswith("  "):  # laid out by hand
        return f"```text\n{text}\n```"
    return re.sub(r"`[^`]*`|([<*])", lambda found: f"\\{found[1]}" if found[1] else found[0], text)


def _code(text):
    return f"`{text.strip()}`"


def _table(header, rows):
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *cells])
