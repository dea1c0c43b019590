"""`predict` and `evaluate`: a model's decisions for the rows of a table, and how good they are."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, compress
from typing import Any, Unpack

import numpy as np
import polars as pl

from kbshell.data.frames import as_column, is_pandas, with_pandas_columns
from kbshell.data.mappings import YES_NO, mappings_of, outcome_named
from kbshell.data.matching import Matcher
from kbshell.data.options import AS_FOUND, ReadKeywords, ReadOptions, Source
from kbshell.data.sheet import Sheet, find_header
from kbshell.data.sources import sheets
from kbshell.data.table import Floats, Ints, Nominal, Numeric, Series, Table
from kbshell.engine import Scores
from kbshell.errors import KbshellError, counted, named, option
from kbshell.model import Kind, Symbol, Value
from kbshell.progress import Monitor, Warner
from kbshell.scoring.evaluation import Classification, Estimation
from kbshell.scoring.scorers import RuleScorer, Scorable, Scorer, has_rules, scorer_for

REASONS = 3


def predict(
    model: Scorable,
    data: Source,
    *,
    goal: str | None = None,
    explain: bool = False,
    options: ReadOptions = AS_FOUND,
    monitor: Monitor | None = None,
    **reading: Unpack[ReadKeywords],
) -> Any:
    """The rows of `data`, each with its `prediction`, the `belief` in it, and a `belief_VALUE` a class.

    A pandas frame gives a pandas frame, and anything else a polars frame. `explain` adds the deciding
    rules. Further keywords are those of ReadOptions. With no monitor, notes become warnings.
    """
    parts = predictions(model, data, goal, explain, replace(options, **reading), monitor or Warner())
    frame = pl.concat([part.cells for part in parts], rechunk=False)
    return with_pandas_columns(data, frame) if is_pandas(data) else frame


def predictions(
    model: Scorable, data: Source, goal: str | None, explain: bool, options: ReadOptions, monitor: Monitor
) -> Iterator[Sheet]:
    """The result of `predict` part by part, so that a file of any length can be scored."""
    scorer = scorer_for(model, goal, options)
    if explain and not isinstance(scorer, RuleScorer):
        raise KbshellError("Only a knowledge base has rules to explain its predictions with.")
    _mention_other_goals(model, goal, scorer, monitor)
    matcher = Matcher(scorer.inputs, None, scorer.mappings, options, monitor)
    for sheet in sheets(data, options, monitor):
        inputs, _ = matcher.match(sheet)
        scores = scorer.score(inputs)
        columns = list(_outcome_columns(scorer, inputs, scores))
        if explain and isinstance(scorer, RuleScorer):
            columns += (as_column(each).cast(pl.String) for each in scorer.reasons(inputs, scores, REASONS))
        yield _beside(sheet, columns, matcher)
    matcher.report()


def _outcome_columns(scorer: Scorer, inputs: Table, scores: Scores) -> Iterator[pl.Series]:
    goal = scorer.goal
    if goal.kind.numeric:
        yield as_column(Numeric("prediction", scores.beliefs[:, 0], goal.kind is Kind.DATE))
        return
    if goal.kind is Kind.ANY_OF and goal.domain and isinstance(scorer, RuleScorer):
        sets, codes = np.unique(scorer.chosen(inputs), axis=0, return_inverse=True)
        texts = ["; ".join(map(str, compress(scores.values, chosen))) or "none" for chosen in sets]
        yield pl.Series("prediction", texts, pl.String).gather(codes.ravel())
    else:
        mixed = len({*map(type, scores.values)}) > 1 and any(type(each) is str for each in scores.values)
        values = [*map(str, scores.values)] if mixed else scores.values
        yield pl.Series("prediction", [*values, None], strict=False).gather(scores.decisions)
    believed = np.take_along_axis(scores.beliefs, scores.decisions[:, None], axis=1)[:, 0]
    yield pl.Series("belief", np.where(scores.decisions < 0, np.nan, believed), nan_to_null=True)
    for value, beliefs in zip(_values(goal), scores.beliefs.T):
        yield pl.Series(f"belief_{value}", np.ascontiguousarray(beliefs))
    if goal.policy.refer:
        yield pl.Series("referred", scores.referred)


def _beside(sheet: Sheet, columns: list[pl.Series], matcher: Matcher) -> Sheet:
    """The cells as they came, then the results. A column that has a result's name makes way for it."""
    taken, renamed = {*sheet.cells.columns, *(column.name for column in columns)}, {}
    for name in (column.name for column in columns if column.name in sheet.cells):
        renamed[name] = name
        while renamed[name] in taken:
            renamed[name] = f"previous_{renamed[name]}"
        matcher.typist.note(sheet, name, f"kept as `{renamed[name]}`.")
    return replace(sheet, cells=sheet.cells.rename(renamed).hstack(columns))


def evaluate(
    model: Scorable,
    data: Source,
    *,
    goal: str | None = None,
    positive: Value | None = None,
    options: ReadOptions = AS_FOUND,
    monitor: Monitor | None = None,
    **reading: Unpack[ReadKeywords],
) -> Classification | Estimation:
    """Score a model against the goal's column of `data`. With several goals, the first that has one.

    Cut-offs and calibration are for the class `positive`: by default the goal's own, or the rarer of two.
    Further keywords are those of ReadOptions. With no monitor, notes become warnings.
    """
    options, monitor = replace(options, **reading), monitor or Warner()
    parts = sheets(data, options, monitor)
    first = next(parts)
    scorer = scorer_for(model, goal or _labelled_goal(model, first, options), options)
    _mention_other_goals(model, goal, scorer, monitor)
    matcher = Matcher(scorer.inputs, scorer.goal, scorer.mappings, options, monitor)
    codes = {value: code for code, value in enumerate(_values(scorer.goal))}
    results, rows = [], 0
    for sheet in chain([first], parts):
        inputs, labels = matcher.match(sheet)
        assert labels is not None
        known, rows = ~labels.missing, rows + len(sheet)
        _, *outcomes = scorer.score(inputs)
        results.append([np.asarray(each)[known] for each in (_coded(labels, codes), *outcomes)])
    matcher.report()
    truths, beliefs, decisions, referred = map(np.concatenate, zip(*results))
    if not len(truths):
        raise KbshellError(f"{first.name} has no row with a value for `{scorer.goal.name}`.")
    if unlabelled := rows - len(truths):
        monitor.note(f"Skipped {counted(unlabelled, 'row')} with no `{scorer.goal.name}`.")
    facts: dict[str, Any] = {
        "goal": scorer.goal.name,
        "size": scorer.size,
        "unlabelled": unlabelled,
        "unseen": matcher.unseen,
    }
    if scorer.goal.kind.numeric:
        return Estimation.of(truths, beliefs[:, 0], **facts)
    facts |= {"referred": int(referred.sum()), "cost": mean_cost(scorer.goal, [*codes], truths, decisions)}
    watched = positive_class(scorer.goal, positive, truths)
    return Classification.of([*codes], truths, decisions, beliefs, watched, **facts)


def _values(goal: Symbol) -> list[Value]:
    return [*YES_NO] if goal.kind is Kind.YES_NO else goal.values


def _coded(labels: Series, codes: dict[Value, int]) -> Ints | Floats:
    """Labels in codes that hold for all parts of a source."""
    if not isinstance(labels, Nominal):
        return labels.numbers
    return np.array([*(codes.setdefault(value, len(codes)) for value in labels.values), -1])[labels.codes]


def _labelled_goal(model: Scorable, sheet: Sheet, options: ReadOptions) -> str | None:
    if not has_rules(model):
        return None
    mappings = mappings_of(model.theory, options)
    headers = {goal: mappings[goal].header if goal in mappings else goal for goal in model.theory.goals}
    return next((goal for goal, header in headers.items() if find_header(header, sheet.cells.columns)), None)


def _mention_other_goals(model: Scorable, asked: str | None, scorer: Scorer, monitor: Monitor) -> None:
    if asked is None and has_rules(model) and len(model.theory.goals) > 1:
        others = named(goal for goal in model.theory.goals if goal != scorer.goal.name)
        monitor.note(f"This is for the goal `{scorer.goal.name}`. For {others}, give {option('goal')}.")


def positive_class(goal: Symbol, chosen: Value | None, labels: Ints) -> Value | None:
    """The class to watch: the one chosen, else the goal's own, else the rarer of two."""
    values = _values(goal)
    if chosen is not None:
        return outcome_named(goal, chosen)
    if goal.policy.value is not None or goal.kind is Kind.YES_NO:
        return YES_NO[True] if goal.policy.value is None else goal.policy.value
    return values[int((labels == 1).sum() <= (labels == 0).sum())] if len(values) == 2 else None


def mean_cost(goal: Symbol, values: list[Value], labels: Ints, decisions: Ints) -> float | None:
    if not goal.policy.costs:
        return None
    costs = np.array([dict(goal.policy.costs).get(value, 1) for value in values])
    return float((costs[labels] * (labels != decisions)).mean())
