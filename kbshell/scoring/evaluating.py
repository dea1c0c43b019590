"""`evaluate`: how well a model's decisions match known outcomes."""

from collections import defaultdict
from dataclasses import replace
from itertools import chain
from typing import Any, Unpack

import numpy as np

from kbshell.data.mappings import YES_NO, labelled_goal, outcome_named
from kbshell.data.matching import Matcher
from kbshell.data.options import AS_FOUND, ReadKeywords, ReadOptions, Source
from kbshell.data.sheet import joined
from kbshell.data.sources import sheets
from kbshell.data.table import Bools, Floats, Ints, Nominal, Series, Table
from kbshell.errors import KbshellError, counted
from kbshell.model import Kind, Symbol, Value
from kbshell.progress import Monitor, Warner
from kbshell.scoring import groups, intervals, scores
from kbshell.scoring.figures import Classification, Estimation
from kbshell.scoring.folders import on_tables
from kbshell.scoring.notes import BlankColumns, Gaps, mention_other_goals
from kbshell.scoring.outcomes import class_names
from kbshell.scoring.scorers import RuleScorer, Scorable, Scorer, has_rules, scorer_for
from kbshell.scoring.weighting import note_class_weights, weighed, weights_header

MOST_GROUPS = 12  # a column of more numbers is cut into quartiles


def evaluate(
    model: Scorable,
    data: Source,
    *,
    goal: str | None = None,
    positive: Value | None = None,
    by: str | None = None,
    weights: str | None = None,
    options: ReadOptions = AS_FOUND,
    monitor: Monitor | None = None,
    **reading: Unpack[ReadKeywords],
) -> Classification | Estimation:
    """Score a model against the goal's column of `data`. With several goals, the first that has one.

    Cut-offs and calibration are for the class `positive`: by default the goal's own, or the rarer of two.
    `by` names a column of groups to compare, and `weights` one that says how much each row counts: by
    default the one that the base records, and `none` for no column. With no monitor, notes become warnings.

    >>> kbshell.evaluate(kbshell.parse("if rain then wet."), {"rain": [1, 0], "wet": [1, 1]}).accuracy
    0.5
    """
    options, monitor = replace(options, split_by=by, **reading), monitor or Warner()
    model, data, options = on_tables(model, data, options, monitor)
    parts = sheets(data, options, monitor)
    first = joined(parts) if by else next(parts)  # groups of numbers are cut on all their cells
    labelled = goal
    if not goal and has_rules(model) and model.theory.goals:
        labelled = labelled_goal(model.theory, model.theory.goals, first, options)
    scorer = scorer_for(model, labelled, options)
    mention_other_goals(model, goal, scorer, monitor)
    theory = model.theory if has_rules(model) else None
    if header := weights_header(theory, weights, first, monitor):
        first = joined([first, *parts])  # only the whole shows whether they are counts
    first, row_weights, _ = weighed(first, header, scorer.goal.name, options, monitor)
    note_class_weights(theory, monitor)
    blank_columns = BlankColumns(model)
    spare = scorer.spare(first.cells.columns)
    matcher = Matcher(scorer.inputs, scorer.goal, scorer.mappings, options, monitor, spare)
    rows = _Labelled(scorer)
    for sheet in chain([first], parts):
        inputs, labels = matcher.match(sheet)
        assert labels is not None
        rows.add(inputs, labels, row_weights)
        blank_columns.count(inputs)
    matcher.report()
    blank_columns.report(monitor)
    rows.gaps.report(monitor)
    if not len(rows["labels"]):
        raise KbshellError(f"{first.name} has no row with a value for `{scorer.goal.name}`.")
    if rows.unlabelled:
        monitor.note(f"Skipped {counted(rows.unlabelled, 'row')} with no `{scorer.goal.name}`.")
    result = rows.figures(positive, unseen=matcher.unseen, weights=header)
    if by is None:
        return result
    assert labels is not None
    column = matcher.typist.column(first, first.header(by)).take(~labels.missing)
    return replace(result, by=column.name, groups=rows.by_group(result, column, inputs.take(~labels.missing)))


class _Labelled:
    """The outcomes of the rows that have a label, gathered part by part."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer, self.goal, self.gaps, self.unlabelled = scorer, scorer.goal, Gaps(), 0
        self.codes = {value: code for code, value in enumerate(class_names(self.goal))}
        self._parts: dict[str, list[Any]] = defaultdict(list)

    def __getitem__(self, name: str) -> Any:
        self._parts[name] = [np.concatenate(self._parts[name])]
        return self._parts[name][0]

    @property
    def weights(self) -> Floats | None:
        return self["weights"] if "weights" in self._parts else None

    def add(self, inputs: Table, labels: Series, weights: Floats | None) -> None:
        if weights is not None:
            self._parts["weights"].append(weights[~labels.missing])
        if labels.missing.any():
            self.unlabelled += int(labels.missing.sum())
            inputs, labels = inputs.take(~labels.missing), labels.take(~labels.missing)
        outcomes = self.scorer.outcomes(inputs)
        self.gaps.count(outcomes)
        _, _, decisions, referred = outcomes.scores
        columns: dict[str, Any] = {"labels": self._coded(labels), "beliefs": outcomes.weighed}
        if isinstance(labels, Nominal) and outcomes.texts is not None:
            decisions = self._coded(replace(labels, codes=outcomes.decisions_for(labels))).astype(int)
        columns |= {"decisions": decisions, "referred": referred}
        if outcomes.risk is not None:
            columns["by_rule"] = outcomes.by_rule
        if ends := self.scorer.bounds(inputs):
            columns["within"] = (ends[0] <= columns["labels"]) & (columns["labels"] <= ends[1])
        for name, cells in columns.items():
            self._parts[name].append(cells)

    def _coded(self, labels: Series) -> Ints | Floats:
        """Labels in codes that hold for all parts of a source."""
        if not isinstance(labels, Nominal):
            return labels.numbers
        return labels.recoded(self.codes.setdefault(value, len(self.codes)) for value in labels.values)

    def figures(self, positive: Value | None, **facts: Any) -> Classification | Estimation:
        goal, labels, weights = self.goal, self["labels"], self.weights
        facts |= {"goal": goal.name, "size": self.scorer.size, "version": self.scorer.version}
        facts |= {"unlabelled": self.unlabelled, "needed": dict(self.gaps.needed.most_common())}
        if goal.kind.numeric:
            within = self["within"] if "within" in self._parts else None
            return Estimation.of(labels, self["beliefs"][:, 0], within, weights, **facts)
        values, decisions = [*self.codes], self["decisions"]
        facts |= {
            "referred": int(self["referred"].sum()),
            "cost": mean_cost(goal, values, labels, decisions, weights),
        }
        if "by_rule" in self._parts:
            facts["policy"] = _policy(self["by_rule"], labels, decisions, self["beliefs"], weights)
        watched = positive_class(goal, positive, labels, weights)
        return Classification.of(values, labels, decisions, self["beliefs"], watched, weights, **facts)

    def by_group(
        self, result: Classification | Estimation, column: Series, inputs: Table
    ) -> dict[str, groups.GroupFigures]:
        names, codes = groups.binned(column, MOST_GROUPS, 4)
        positive = result.positive if isinstance(result, Classification) else None
        if self.goal.kind.numeric:
            measures = groups.number_measures(self["labels"], self["beliefs"][:, 0])
        else:
            classes = [*map(str, class_names(self.goal))]
            code = None if positive is None else self.codes[positive]
            measures = groups.class_measures(
                classes, self["labels"], self["decisions"], self["beliefs"], code
            )
        effects = (
            groups.rule_effects(self.scorer, inputs, positive, codes, len(names), self.weights)
            if type(self.scorer) is RuleScorer
            else {}
        )
        return groups.by_group(names, codes, measures, effects, self.weights)


def _policy(
    by_rule: Bools, labels: Ints, decisions: Ints, risk: Floats, weights: Floats | None
) -> dict[str, Any]:
    """How right the hard rules were where they spoke, and how right the weighted ones were."""

    def right(said: Ints, rows: Bools) -> intervals.Confidence | None:
        return intervals.share((said == labels)[rows], scores.part(weights, rows))

    return {
        "rows": int(by_rule.sum()),
        "accuracy": right(decisions, by_rule),
        "accuracy_by_risk": right(risk.argmax(axis=1), by_rule),
        "accuracy_elsewhere": right(decisions, ~by_rule),
    }


def positive_class(goal: Symbol, chosen: Value | None, labels: Ints, weights: Floats | None) -> Value | None:
    """The class to watch: the one chosen, else the goal's own, else the rarer of two."""
    values = class_names(goal)
    if chosen is not None:
        return outcome_named(goal, chosen)
    if goal.policy.value is not None or goal.kind is Kind.YES_NO:
        return YES_NO[True] if goal.policy.value is None else goal.policy.value
    first, second = (scores.count(labels == code, weights) for code in (0, 1))
    return values[int(second <= first)] if len(values) == 2 else None


def mean_cost(
    goal: Symbol, values: list[Value], labels: Ints, decisions: Ints, weights: Floats | None
) -> float | None:
    if not goal.policy.costs:
        return None
    costs = np.array([dict(goal.policy.costs).get(value, 1) for value in values])
    return scores.average(costs[labels] * (labels != decisions), weights)
