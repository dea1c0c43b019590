"""How much each row counts when a base is judged: as the user says, or else as when it was learned."""

import ast
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from kbshell.data.columns import Typist
from kbshell.data.options import ReadOptions
from kbshell.data.sheet import Sheet, find_header
from kbshell.data.table import Floats, Table
from kbshell.data.weights import are_counts, may_be_counts, weights_of
from kbshell.errors import KbshellError, counted, option
from kbshell.model import Provenance, Theory, Value
from kbshell.progress import Monitor

NONE = "none"  # said of either kind of weight, it overrides the base's record


class Weighed(NamedTuple):
    """The rows that count. There are no `weights` if all count alike, or were counts and are spread out."""

    sheet: Sheet
    weights: Floats | None = None
    header: str | None = None


def recorded_option(theory: Theory, key: str) -> list[str]:
    """What the `learned` statements say of an option, the latest last."""
    return [each.given[key] for each in theory.all(Provenance) if key in each.given]


def weights_in_force(theory: Theory | None, key: str = "weights") -> str | None:
    """The base's latest word on its `weights` or its `class_weights`."""
    texts = [] if theory is None else recorded_option(theory, key)
    return texts[-1] if texts and texts[-1] != NONE else None


def literal_in(text: str) -> Any:
    """A recorded list or mapping, which may hold NumPy's scalars."""
    return ast.literal_eval(re.sub(r"\bnp\.(?:(True|False)_|\w+(?=\())", r"\1", text))


def class_weights_in(text: str) -> Mapping[Value, float] | str:
    if text == "balanced":
        return text
    try:
        pairs = literal_in(text)
        return {value: float(weight) for value, weight in pairs.items()}
    except (ValueError, SyntaxError, AttributeError, TypeError):
        raise KbshellError(
            f"The base records class weights that cannot be read: `{text}`. "
            f"Mend its `learned` statement, or revise it with {option('class_weights')}."
        ) from None


def class_weights_text(given: Mapping[Value, float] | str) -> str:
    return given if isinstance(given, str) else ", ".join(f"{k}={w:g}" for k, w in given.items())


def note_weighted(name: str, monitor: Monitor) -> None:
    monitor.note(
        f"Rows are weighted by `{name}`, as the base records. "
        f"Give {option('weights', NONE)} to count them alike."
    )


def note_absent(name: str, sheet: Sheet, monitor: Monitor) -> None:
    monitor.note(f"{sheet.name} has no column `{name}`, so each of its rows counts once.")


def note_class_weights(theory: Theory | None, monitor: Monitor) -> None:
    """For figures that take beliefs as they are."""
    if weights_in_force(theory, "class_weights"):
        monitor.note(
            "The base was learned with class weights, so its beliefs are not meant to match how often a "
            "thing happens. These figures count the classes as they occur."
        )


def weights_header(theory: Theory | None, given: str | None, sheet: Sheet, monitor: Monitor) -> str | None:
    """That of the column that the user names, or else of the recorded one if the sheet has it."""
    if given is not None:
        return find_header(given, sheet.cells.columns) if given == NONE else sheet.header(given)
    if (name := weights_in_force(theory)) is None:
        return None
    if header := find_header(name, sheet.cells.columns):
        note_weighted(header, monitor)
    else:
        note_absent(name, sheet, monitor)
    return header


def weighed(sheet: Sheet, header: str | None, goal: str, options: ReadOptions, monitor: Monitor) -> Weighed:
    """As in learning, a row of weight 0 is left out, and a table of counts stands for its cases."""
    if header is None or not len(sheet):
        return Weighed(sheet)
    typist = Typist(options, Monitor())
    weights = weights_of(typist.column(sheet, header))
    assert weights is not None
    if not weights.any():
        raise KbshellError(f"No row of {sheet.name} has a weight above 0 in `{header}`.")
    if idle := int((weights == 0).sum()):
        monitor.note(f"Skipped {counted(idle, 'row')} whose `{header}` is 0.")
    sheet, weights = sheet.where(weights > 0), weights[weights > 0]
    if may_be_counts(weights):
        label = find_header(goal, sheet.cells.columns)
        aside = {header, label, *(find_header(name, sheet.cells.columns) for name in options.ignore)}
        others = (typist.column(sheet, each) for each in sheet.cells.columns if each not in aside)
        if are_counts(weights, Table(others, len(sheet)), typist.column(sheet, label) if label else None):
            return Weighed(sheet.take(np.repeat(np.arange(len(sheet)), weights.astype(int))), None, header)
    return Weighed(sheet, weights / weights.mean(), header)
