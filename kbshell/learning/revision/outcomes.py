"""Reads the cases that a base is revised on: its inputs, their outcomes, and the columns that it lacks."""

from collections.abc import Collection
from dataclasses import replace

from kbshell.base import KnowledgeBase
from kbshell.data.columns import Typist
from kbshell.data.mappings import labelled_goal
from kbshell.data.matching import read_for
from kbshell.data.options import ReadOptions, Source
from kbshell.data.sheet import Sheet, find_header, joined
from kbshell.data.sources import is_path, sheets
from kbshell.data.store import is_store
from kbshell.data.table import Nominal, Numeric, Series, Table
from kbshell.data.weights import weights_of
from kbshell.errors import KbshellError, counted, named, option
from kbshell.learning.learner import AnyExamples, Examples, Measurements
from kbshell.learning.preparing import Roles, group_keys, times_of
from kbshell.learning.revision.weighting import RowWeighting
from kbshell.learning.screening import screened
from kbshell.model import Kind, Symbol, Theory
from kbshell.progress import Monitor


def read_outcomes(
    base: KnowledgeBase,
    source: Source,
    roles: Roles,
    options: ReadOptions,
    monitor: Monitor,
    weighting: RowWeighting = RowWeighting(),  # noqa: B008
) -> tuple[AnyExamples, int]:
    """The rows with a class that the goal knows, in all their columns, and how many others there were."""
    if roles.target is None and not base.goals:
        raise KbshellError("The knowledge base has no goal, so there is nothing to revise. Try `learn`.")
    sheet = joined(sheets(source, replace(options, split_by=roles.by_date), monitor))
    goal = roles.target or labelled_goal(base.theory, base.goals, sheet, options)
    classes = _classes(base.network().symbol(goal))
    inputs, labels, others = read_for(base.theory, sheet, options, monitor, goal=goal, others=True)
    assert labels is not None
    weighed_by = weighting.header_in(sheet, monitor)
    weights, group, date = (
        _column(sheet, name, options) for name in (weighed_by, roles.group, roles.by_date)
    )
    is_input = isinstance(date, Numeric) and date.is_date and not (is_path(source) and is_store(source))
    aside = {each.name for each in (group, None if is_input else date) if each is not None}
    inputs = _without_weights(inputs, weighed_by, base.theory, goal)
    aside |= weighting.columns_among(others.columns, base.theory, monitor)
    inputs = Table([*inputs, *(each for each in others if each.name not in aside)], len(labels))
    extras = weights_of(weights), group_keys(group), times_of(date)
    weighting.announce(weights is not None, monitor)
    if unlabelled := int(labels.missing.sum()):
        monitor.note(f"Skipped {counted(unlabelled, 'row')} with no `{goal}`.")
    if not isinstance(labels, Nominal):
        if unlabelled == len(labels):
            raise KbshellError(f"{sheet.name} has no row with a value for `{goal}`.")
        return weighting.applied(Measurements(inputs, labels, *extras).take(~labels.missing)), unlabelled
    if strangers := int((labels.codes >= classes).sum()):
        unknown = named(labels.values[classes:])
        monitor.note(
            f"Skipped {counted(strangers, 'row')} of a class that the base does not know: {unknown}."
        )
    if unlabelled + strangers == len(labels):
        raise KbshellError(f"{sheet.name} has no row with a value for `{goal}`.")
    examples = Examples(inputs, replace(labels, values=labels.values[:classes]), *extras)
    return weighting.applied(
        examples.take(~labels.missing & (labels.codes < classes))
    ), unlabelled + strangers


def _without_weights(inputs: Table, column: str | None, theory: Theory, goal: str) -> Table:
    """The base may ask for the column that holds the weights, as long as the goal does not rest on it."""
    if column is None:
        return inputs
    if find_header(column, [goal, *(each.name for each in theory.needed_inputs([goal]))]):
        raise KbshellError(
            f"The rules use `{column}`, so it cannot also hold the weights. Copy it under another name."
        )
    name = find_header(column, inputs.columns)
    return inputs.without(name) if name else inputs


def _column(sheet: Sheet, name: str | None, options: ReadOptions) -> Series | None:
    """A column with a role of its own, which is read even if it is to be ignored."""
    if name is None:
        return None
    header = sheet.header(name)
    type_ = next((kind for each, kind in options.types.items() if find_header(each, [header])), None)
    return Typist(options, Monitor()).column(sheet, header, type_)


def _classes(goal: Symbol) -> int:
    if not goal.rules:
        raise KbshellError(f"No rule concludes `{goal.name}`, so there is nothing to revise. Try `learn`.")
    if goal.kind is Kind.NUMBER and goal.operator == "+=":
        return 0
    if goal.kind.numeric or (goal.kind is Kind.ANY_OF and goal.domain):
        raise KbshellError(
            f"Data can revise a yes/no or `one of` goal, or a number that rules add to with `+=`, "
            f"but `{goal.name}` is `{goal.kind.value}`."
        )
    if goal.kind is not Kind.YES_NO and len(goal.values) < 2:
        raise KbshellError(
            f"`{goal.name}` has only one value. Declare them all: `goal {goal.name}: one of …`."
        )
    return max(len(goal.outcomes), 2)


def with_strangers(
    examples: AnyExamples, theory: Theory, keep: Collection[str] | None, monitor: Monitor
) -> AnyExamples:
    """Report the columns that the base does not know. They stay if new rules may be made, as `keep` tells."""
    names = [name for name in examples.inputs.columns if name not in theory.vocabulary]
    if not names:
        return examples
    known, strangers = examples.inputs.without(*names), Table(examples.inputs[name] for name in names)
    kept = Table([]) if keep is None else screened(replace(examples, inputs=strangers), monitor, keep).inputs
    if names := names if keep is None else list(kept.columns):
        who = f"Only {option('grow', True)} would" if keep is None else "New rules may"
        use = f"{who} use {'them' if names[1:] else 'it'}"
        monitor.note(f"The base does not know {counted(len(names), 'column')}: {named(names)}. {use}.")
    return replace(examples, inputs=Table([*known, *kept], len(examples)))
