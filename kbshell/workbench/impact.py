"""What a change of rules does to the decisions for some rows."""

import math
from itertools import compress
from typing import NamedTuple

import numpy as np

from kbshell.consultation.source import Base
from kbshell.data.mappings import has_column, labelled_goal
from kbshell.data.matching import Matcher
from kbshell.data.options import ReadOptions
from kbshell.data.sheet import Sheet
from kbshell.data.table import Bools, Nominal, Numeric, Series, Table
from kbshell.engine import Decision
from kbshell.errors import KbshellError
from kbshell.model import Kind, Value
from kbshell.progress import Monitor
from kbshell.scoring import scores
from kbshell.scoring.scorers import rule_scorer


class FlippedRow(NamedTuple):
    row: int  # among the data rows, from 1
    old: Decision
    new: Decision
    label: Value | None


class Impact(NamedTuple):
    """What a change of rules does to one goal. Without the goal's column, there are no scores."""

    goal: str
    rows: int
    flips: list[FlippedRow]
    fixed: int  # rows that were wrong and are now right
    broken: int
    scores: dict[str, tuple[float, float]]  # each before and after
    is_numeric: bool = False  # whether both bases decide a number, or both a date


class _Result(NamedTuple):
    decisions: list[Decision]
    labels: Series | None
    right: Bools
    scores: dict[str, float]


def impact_of(
    old: Base,
    new: Base,
    sheet: Sheet,
    goal: str | None,
    options: ReadOptions,
    monitor: Monitor,
) -> Impact:
    shared = [name for name in new.theory.goals if name in old.theory.goals]
    if not (goal or shared):
        raise KbshellError("The two bases have no goal in common, so their decisions cannot be compared.")
    goal = goal or labelled_goal(new.theory, shared, sheet, options)
    before = _result(old, goal, sheet, options, Monitor())
    after = _result(new, goal, sheet, options, monitor)
    flips = [
        FlippedRow(row + 1, was, now, after.labels.cell(row) if after.labels else None)
        for row, (was, now) in enumerate(zip(before.decisions, after.decisions))
        if _differ(was, now)
    ]
    moved = {
        name: (before.scores[name], score) for name, score in after.scores.items() if name in before.scores
    }
    fixed, broken = after.right & ~before.right, before.right & ~after.right
    counts = (int(fixed.sum()), int(broken.sum())) if moved else (0, 0)
    was, now = (base.network().symbol(goal).kind for base in (old, new))
    return Impact(goal, len(sheet), flips, *counts, moved, was is now and now.numeric)


def _differ(old: Decision, new: Decision) -> bool:
    """Rules in another order may change the last digit of a sum."""
    if isinstance(old, (int, float)) and isinstance(new, (int, float)) and float in (type(old), type(new)):
        return not math.isclose(old, new, rel_tol=1e-13)
    return old != new


def matched(
    base: Base, goal: str, sheet: Sheet, options: ReadOptions, monitor: Monitor
) -> tuple[Table, Series | None]:
    """The inputs that a goal depends on, and its labels if the sheet has them."""
    scorer = rule_scorer(base, goal, options)
    label = scorer.goal if has_column(base.theory, goal, sheet, options) else None
    matcher = Matcher(
        scorer.inputs, label, scorer.mappings, options, monitor, scorer.spare(sheet.cells.columns)
    )
    inputs, labels = matcher.match(sheet)
    matcher.report()
    return inputs, labels


def _result(base: Base, goal: str, sheet: Sheet, options: ReadOptions, monitor: Monitor) -> _Result:
    inputs, labels = matched(base, goal, sheet, options, monitor)
    symbol = base.network().symbol(goal)
    found = rule_scorer(base, goal, options).outcomes(inputs)
    values, beliefs, codes, _ = found.scores
    right, figures = np.zeros(len(inputs), bool), {}
    if symbol.kind.numeric:
        numbers = Numeric(goal, beliefs[:, 0], symbol.kind is Kind.DATE)
        if isinstance(labels, Numeric) and (known := ~(labels.missing | numbers.missing)).any():
            figures["mean_absolute_error"] = float(np.abs(numbers.numbers - labels.numbers)[known].mean())
        return _Result([*map(numbers.cell, range(len(inputs)))], labels, right, figures)
    if isinstance(labels, Nominal) and (known := ~labels.missing).any():
        right = known & (labels.codes == found.decisions_for(labels))
        padded = np.pad(found.weighed[known], ((0, 0), (0, len(labels.values) - len(values))))
        figures = {
            "accuracy": float(right[known].mean()),
            "log_loss": scores.log_loss(labels.codes[known], padded),
        }
    if (chosen := found.chosen) is not None:
        return _Result(
            [sorted(compress(symbol.values, row), key=str) for row in chosen], labels, right, figures
        )
    outcomes: list[Decision] = [*values, None]
    return _Result([outcomes[code] for code in codes.tolist()], labels, right, figures)
