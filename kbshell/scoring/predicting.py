"""`predict`: a model's decisions for the rows of a table."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from typing import Any, Unpack

import numpy as np
import polars as pl

from kbshell.consultation.voice import Voice
from kbshell.data.frames import as_column, is_pandas, with_pandas_columns
from kbshell.data.matching import Matcher
from kbshell.data.options import AS_FOUND, ReadKeywords, ReadOptions, Source
from kbshell.data.sheet import Sheet, joined
from kbshell.data.sources import sheets
from kbshell.data.table import Ints, Nominal, Numeric, Series, Table
from kbshell.model import TODAY, Kind, Symbol, as_number
from kbshell.model.templates import joins_texts
from kbshell.progress import Monitor, Warner
from kbshell.scoring.folders import on_tables
from kbshell.scoring.notes import BlankColumns, Gaps, mention_other_goals, mention_unknown_better
from kbshell.scoring.outcomes import class_names
from kbshell.scoring.scorers import Outcomes, Scorable, Scorer, has_rules, scorer_for


def predict(
    model: Scorable,
    data: Source,
    *,
    goal: str | None = None,
    explain: bool = False,
    lang: str | None = None,
    today: date | None = None,
    options: ReadOptions = AS_FOUND,
    monitor: Monitor | None = None,
    **reading: Unpack[ReadKeywords],
) -> Any:
    """The rows of `data`, each with its `prediction`, the `belief` in it, and `belief_VALUE` columns.

    A pandas frame gives a pandas frame, and anything else a polars frame. `explain` adds the reasons, and
    `lang` is the language of those and of advice. `today` stands in where the rows have no such column.
    With no monitor, notes become warnings.

    >>> kbshell.predict(kbshell.parse("if rain then wet."), {"rain": [True, False]})["prediction"].to_list()
    [True, False]
    """
    parts = predictions(
        model, data, goal, explain, replace(options, **reading), monitor or Warner(), lang, today
    )
    frame = joined(part for part, _ in parts).cells
    return with_pandas_columns(data, frame) if is_pandas(data) else frame


def predictions(
    model: Scorable,
    data: Source,
    goal: str | None,
    explain: bool,
    options: ReadOptions,
    monitor: Monitor,
    lang: str | None = None,
    today: date | None = None,
) -> Iterator[tuple[Sheet, list[str]]]:
    """The result of `predict` part by part, each with the names of its new columns."""
    model, data, options = on_tables(model, data, options, monitor)
    scorer = scorer_for(model, goal, options, _voice(model, lang, monitor))
    mention_other_goals(model, goal, scorer, monitor)
    blank_columns = BlankColumns(model)
    if explain and has_rules(model):
        mention_unknown_better(scorer.goal, monitor)
    matcher, gaps, today = None, Gaps(), today or date.today()
    for sheet in sheets(data, options, monitor):
        spare = scorer.spare(sheet.cells.columns)
        matcher = matcher or Matcher(scorer.inputs, None, scorer.mappings, options, monitor, spare)
        inputs, _ = matcher.match(sheet)
        dated, has_today = _dated(inputs, spare, today), TODAY in inputs
        inputs = Table([*inputs, *dated], len(inputs))
        outcomes = scorer.outcomes(inputs, explain, advise=True)
        gaps.count(outcomes)
        blank_columns.count(inputs)
        columns = list(_columns(scorer, inputs, outcomes))
        columns += [] if has_today else map(as_column, dated)
        yield _beside(sheet, columns, matcher), [column.name for column in columns]
    assert matcher is not None
    matcher.report()
    blank_columns.report(monitor)
    gaps.report(monitor)


def _dated(inputs: Table, spare: list[Symbol], today: date) -> list[Numeric]:
    """The column `today` with its gaps filled, if the base reads it. All rows of a run get the same day."""
    if not any(each.is_today for each in spare):
        return []
    given = inputs.columns.get(TODAY)
    days = given.numbers if isinstance(given, Numeric) else np.full(len(inputs), np.nan)
    return [Numeric(TODAY, np.where(np.isnan(days), as_number(today), days), is_date=True)]


def _voice(model: Scorable, lang: str | None, monitor: Monitor) -> Voice | None:
    if lang is None or not has_rules(model):
        return None
    from kbshell.consultation.catalogues import voice_for  # Babel is slow to import

    return voice_for(model, lang, monitor)


def _columns(scorer: Scorer, inputs: Table, outcomes: Outcomes) -> Iterator[pl.Series]:
    goal, scores = scorer.goal, outcomes.scores
    if goal.kind.numeric:
        numbers = zip(("prediction", "low", "high"), (scores.beliefs[:, 0], *scorer.bounds(inputs)))
        undecided = np.isnan(scores.beliefs[:, 0])
        for name, cells in numbers:
            yield as_column(Numeric(name, np.where(undecided, np.nan, cells), goal.kind is Kind.DATE))
    elif outcomes.texts is not None and joins_texts(goal):
        yield _remark(outcomes.texts)
    else:
        yield from _class_columns(goal, outcomes)
    yield from map(_remark, outcomes.remarks)
    if scorer.version:
        yield pl.repeat(scorer.version, len(inputs), eager=True).alias("base_version")


def _remark(column: Series) -> pl.Series:
    return (
        _texts(column.name, column.codes, column.values) if isinstance(column, Nominal) else as_column(column)
    )


def _texts(name: str, codes: Ints, values: Iterable[object]) -> pl.Series:
    return pl.Series(name, [*map(str, values), None], pl.String).gather(codes)  # the code -1 picks the last


def _class_columns(goal: Symbol, outcomes: Outcomes) -> Iterator[pl.Series]:
    values, beliefs, decisions, referred = outcomes.scores
    problem = next((each for each in outcomes.remarks if each.name == "problem"), None)
    refused = np.zeros(len(decisions), bool) if problem is None else ~problem.missing
    if outcomes.texts is not None:
        yield _remark(outcomes.texts)
    elif any(isinstance(each, str) for each in values):
        yield _texts("prediction", decisions, values)
    else:
        yield pl.Series("prediction", [*values, None], strict=False).gather(decisions)
    believed = np.take_along_axis(beliefs, decisions[:, None], axis=1)[:, 0]
    yield pl.Series("belief", np.where(decisions < 0, np.nan, believed), nan_to_null=True)
    for prefix, table in (("belief", beliefs), ("risk", outcomes.risk)):
        for value, cells in zip(class_names(goal), () if table is None else table.T):
            column = pl.Series(f"{prefix}_{value}", np.ascontiguousarray(cells))
            yield column.set(pl.Series(refused), None) if refused.any() else column
    if outcomes.risk is not None:
        yield pl.Series("by_rule", outcomes.by_rule)
    if goal.policy.refer:
        yield pl.Series("referred", referred)


def _beside(sheet: Sheet, columns: list[pl.Series], matcher: Matcher) -> Sheet:
    """The cells as they came, then the results. A column that has a result's name makes way for it."""
    taken, renamed = {*sheet.cells.columns, *(column.name for column in columns)}, {}
    for name in (column.name for column in columns if column.name in sheet.cells):
        renamed[name] = name
        while renamed[name] in taken:
            renamed[name] = f"previous_{renamed[name]}"
        matcher.typist.note(sheet, name, f"kept as `{renamed[name]}`.")
    return replace(sheet, cells=sheet.cells.rename(renamed).hstack(columns))
