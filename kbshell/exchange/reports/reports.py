"""`report`: a base, or a revision of one, as a page for people who never open a terminal."""

from collections import defaultdict
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from kbshell.base import KnowledgeBase
from kbshell.consultation.counterfactuals import decision_text
from kbshell.data.options import AS_FOUND, ReadOptions, Source
from kbshell.engine.decisions import Decision
from kbshell.errors import KbshellError
from kbshell.pages.overview import overview, title_of
from kbshell.pages.rendering import render
from kbshell.progress import Monitor, Warner
from kbshell.workbench.diff import diff

CASES = 8


def report(
    base: KnowledgeBase,
    data: Source = None,
    *,
    since: KnowledgeBase | None = None,
    goal: str | None = None,
    cases: int = CASES,
    title: str | None = None,
    options: ReadOptions = AS_FOUND,
    monitor: Monitor | None = None,
    **reading: Any,
) -> str:
    """One self-contained page of HTML. With `data`, it scores a goal and shows the `cases` judged worst.

    With `since`, an earlier version, it opens with what changed. Further keywords are those of ReadOptions.
    """
    facts = overview(base.theory, goal) | dict.fromkeys(("now", "before", "impact", "notes"))
    facts["changes"] = None if since is None else diff(since.theory, base.theory)
    if data is not None:
        recorder = _Recorder(monitor or Warner())
        facts |= _judged(base, since, data, goal, cases, replace(options, **reading), recorder)
        facts["notes"] = recorder.notes
    earlier = since and (
        "an earlier version"
        if title_of(since.theory, since.path) == title_of(base.theory, base.path)
        else title_of(since.theory, since.path)
    )
    return render("report.html", title=title or title_of(base.theory, base.path), since=earlier, **facts)


def _judged(
    base: KnowledgeBase,
    since: KnowledgeBase | None,
    data: Source,
    goal: str | None,
    cases: int,
    options: ReadOptions,
    monitor: Monitor,
) -> dict[str, Any]:
    from kbshell.data.sheet import joined
    from kbshell.data.sources import is_path, sheets
    from kbshell.exchange.reports.assessment import Assessment
    from kbshell.workbench.impact import has_column, impact_of

    sheet, facts, among = joined(sheets(data, options, monitor)), dict[str, Any](), None
    if since is not None:
        impact = impact_of(since, base, sheet, goal, options, Monitor())
        goal, among = impact.goal, [flip.row - 1 for flip in impact.flips]
        flips = defaultdict(list)
        for row, old, new, _ in impact.flips:
            flips[_outcome(old), _outcome(new)].append(sheet.row_numbers[row - 1])
        facts["flips"] = sorted(flips.items(), key=lambda group: -len(group[1]))
        facts |= {"impact": impact, "before": Assessment(since, sheet, goal, options, Monitor())}
    if not (goal or base.goals):
        raise KbshellError("The knowledge base has no goal, so there is nothing to score.")
    goal = goal or next(
        (name for name in base.goals if has_column(base, name, sheet, options)), base.goals[0]
    )
    now = Assessment(base, sheet, goal, options, monitor)
    if not now.figures:
        monitor.note(f"The data have no outcomes for `{goal}`, so its decisions are not scored.")
    source = PurePath(sheet.name).name if is_path(data) else "the data"
    return facts | {"now": now, "source": source, "cases": now.worst(cases, among)}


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
