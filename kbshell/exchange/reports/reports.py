"""`report`: a base, or a revision of one, as a page for people who never open a terminal."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePath
from typing import Any, Unpack

from kbshell.base import KnowledgeBase
from kbshell.consultation.counterfactuals import decision_text
from kbshell.data.mappings import labelled_goal
from kbshell.data.options import AS_FOUND, ReadKeywords, ReadOptions, Source
from kbshell.data.sheet import Sheet, joined
from kbshell.data.sources import is_path, sheets
from kbshell.engine import Decision
from kbshell.errors import KbshellError
from kbshell.exchange.reports.assessment import Assessment
from kbshell.exchange.reports.privacy import without_cells
from kbshell.exchange.reports.validation import validation_pack
from kbshell.model import Fact, Provenance, Symbol, as_value
from kbshell.pages.facts import fact_tables
from kbshell.pages.overview import overview, title_of
from kbshell.pages.rendering import render
from kbshell.progress import Monitor, Warner
from kbshell.scoring.folders import on_tables, with_tables_of
from kbshell.scoring.weighting import (
    NONE,
    literal_in,
    note_class_weights,
    weighed,
    weights_header,
    weights_in_force,
)
from kbshell.workbench.diff import Change, diff
from kbshell.workbench.impact import Impact, impact_of


def report(
    base: KnowledgeBase,
    data: Source = None,
    *,
    since: KnowledgeBase | None = None,
    goal: str | None = None,
    by: str | None = None,
    weights: str | None = None,
    cases: int = 0,
    tables: bool = False,
    title: str | None = None,
    options: ReadOptions = AS_FOUND,
    monitor: Monitor | None = None,
    **reading: Unpack[ReadKeywords],
) -> str:
    """One self-contained page of HTML. With `data`, it scores a goal, and `by` compares groups.

    It shows no row's answers, except those of the number of `cases` judged worst. `tables` lists the rows of
    all the base's relations, and not only of look-up tables. With `since`, an earlier version, the page opens
    with what changed. `weights` is as for `evaluate`. Further keywords are those of ReadOptions.

    >>> import kbshell
    >>> "How the rules connect" in report(kbshell.load("loan"))
    True
    """
    facts = overview(base.theory, goal) | dict.fromkeys(("now", "before", "impact", "notes", "cases", "pack"))
    relations = list(fact_tables(base.theory, tables))
    if since is not None:
        private = {
            each.name
            for each in (*relations, *fact_tables(since.theory, tables))
            if each.size and not each.rows
        }
        facts["changes"] = changes = diff(since.theory, base.theory)
        facts["listed"] = [each for each in changes.changes if _relation_of(each) not in private]
    if data is not None:
        options = replace(options, split_by=by, **reading)
        moved = since and with_tables_of(since.theory, data)
        before = KnowledgeBase(moved) if moved else since
        scored, data, options = on_tables(base, data, options)
        current = base if scored is base else KnowledgeBase(scored.theory)
        facts |= _on_data(current, before, data, goal, by, weights, cases, options, monitor or Warner())
    name, earlier = title_of(base.theory, base.path), since and title_of(since.theory, since.path)
    return render(
        "report.html",
        title=title or name,
        since="an earlier version" if earlier == name else earlier,
        tables=relations,
        version=base.version,
        records=[replace(each, options=_options_text(each)) for each in base.theory.all(Provenance)],
        **facts,
    )


def _options_text(record: Provenance) -> str | None:
    """Without Python's brackets and quotes. Options in an author's own words stay as they are."""
    if ", ".join(f"{key}={text}" for key, text in record.given.items()) != record.options:
        return record.options
    return "; ".join(f"{key}={_plain(text)}" for key, text in record.given.items())


def _plain(text: str) -> str:
    with suppress(ValueError, SyntaxError, TypeError):
        return _spelt(literal_in(text)) if text[0] in "[{" else text
    return text


def _spelt(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} ({_spelt(each)})" for key, each in value.items())
    if isinstance(value, (list, tuple, set)):
        return ", ".join(map(_spelt, sorted(value, key=str) if isinstance(value, set) else value))
    return str(as_value(value) if isinstance(value, float) else value)


def _relation_of(change: Change) -> str | None:
    statement = change.new or change.old
    return statement.relation.name if isinstance(statement, Fact) else None


def _on_data(
    base: KnowledgeBase,
    since: KnowledgeBase | None,
    data: Source,
    goal: str | None,
    by: str | None,
    weights: str | None,
    cases: int,
    options: ReadOptions,
    monitor: Monitor,
) -> dict[str, Any]:
    recorder, private = _Recorder(monitor), not cases
    whole, facts, among = joined(sheets(data, options, recorder)), dict[str, Any](), None
    header = weights_header(base.theory, weights, whole, monitor)
    rows = weighed(whole, header, goal or next(iter(base.goals), ""), options, recorder)
    sheet = rows.sheet
    note_class_weights(base.theory, recorder)
    if since is not None:
        impact = impact_of(since, base, sheet, goal, options, Monitor())
        goal, among = impact.goal, [flip.row - 1 for flip in impact.flips]
        before = Assessment(since, rows, goal, options, Monitor(), private)
        flips = _flips(impact, sheet, base.network().symbol(goal))
        facts = {"impact": impact, "before": before, "flips": flips}
    if not (goal or base.goals):
        raise KbshellError("The knowledge base has no goal, so there is nothing to score.")
    goal = goal or labelled_goal(base.theory, base.goals, sheet, options)
    now = Assessment(base, rows, goal, options, recorder, private)
    if not now.figures:
        recorder.note(f"The data have no outcomes for `{goal}`, so its decisions are not scored.")
    source = PurePath(sheet.name).name if is_path(data) else "the data"
    names = {*base.theory.vocabulary, *sheet.cells.columns}
    notes = [note.replace(sheet.name, source) for note in recorder.notes]
    notes = [without_cells(note, names) for note in notes] if private else notes
    facts["pack"] = validation_pack(now, whole, by, header or NONE, options)
    facts |= {"weights": header, "learned_weights": weights_in_force(base.theory)}
    return facts | {"now": now, "source": source, "cases": now.worst(cases, among), "notes": notes}


def _flips(impact: Impact, sheet: Sheet, goal: Symbol) -> list[tuple[tuple[str, str], list[int]]]:
    """The rows for each pair of an old and a new decision, the commonest first."""
    groups = defaultdict(list)
    for row, old, new, _ in impact.flips:
        pair = _direction(old, new) if goal.kind.numeric else (_outcome(old), _outcome(new))
        groups[pair].append(int(sheet.row_numbers[row - 1]))
    return sorted(groups.items(), key=lambda group: -len(group[1]))


def _direction(old: Any, new: Any) -> tuple[str, str]:
    """A row's own number could give its answers away, so only the direction of the change is shown."""
    if type(old) is type(new) or {type(old), type(new)} == {int, float}:
        return ("lower", "higher") if old < new else ("higher", "lower")
    return "no decision" if old is None else "a value", "no decision" if new is None else "a value"


def _outcome(decision: Decision) -> str:
    """As the confusion matrix spells it."""
    return str(decision).lower() if isinstance(decision, bool) else decision_text(decision)


class _Recorder(Monitor):
    """Keeps what is noted about the data, since the page's readers must hear of it too."""

    def __init__(self, monitor: Monitor) -> None:
        super().__init__()
        self.monitor, self.notes = monitor, list[str]()

    def note(self, message: str) -> None:
        self.notes.append(message)
        self.monitor.note(message)
