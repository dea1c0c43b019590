"""`report`: a base, or a revision of one, as a page for people who never open a terminal."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import islice, takewhile
from pathlib import PurePath
from typing import Any

from markupsafe import Markup

from kbshell.base import KnowledgeBase
from kbshell.consultation.counterfactuals import decision_text
from kbshell.consultation.wording import belief_text, place_text
from kbshell.data.options import AS_FOUND, ReadOptions, Source
from kbshell.engine.decisions import Decision
from kbshell.engine.firing import identity
from kbshell.errors import KbshellError
from kbshell.exchange.reports.pictures import Wiring
from kbshell.exchange.reports.rulebook import entries
from kbshell.model import Comment, Constraint, Fact, Kind, Let, Rule, Theory
from kbshell.pages.rendering import render
from kbshell.pages.sentences import sentence
from kbshell.progress import Monitor, Warner
from kbshell.workbench.diff import diff

MOST_BOXES, MOST_LEVELS = 120, 8  # of a larger network, a page shows the names nearest to the goals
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
    facts = _about(base.theory, goal) | dict.fromkeys(("now", "before", "impact", "notes"))
    facts["changes"] = None if since is None else diff(since.theory, base.theory)
    if data is not None:
        recorder = _Recorder(monitor or Warner())
        facts |= _judged(base, since, data, goal, cases, replace(options, **reading), recorder)
        facts["notes"] = recorder.notes
    earlier = since and ("an earlier version" if _name(since) == _name(base) else _name(since))
    return render("report.html", title=title or _name(base), since=earlier, **facts)


def summary(base: KnowledgeBase) -> str:
    """The network and the first rules, for a notebook."""
    return render("base.html", title=_name(base), now=None, **_about(base.theory, None))


def _name(base: KnowledgeBase) -> str:
    place = next(filter(None, map(place_text, base.theory.statements[:1])), "")
    return base.path.name if base.path else place.rpartition(":")[0] or "Knowledge base"


def _about(theory: Theory, goal: str | None) -> dict[str, Any]:
    wiring = Wiring(theory)
    whole = names = wiring.around(goal, None)
    if len(whole) > MOST_BOXES:
        names = dict(islice(wiring.around(goal, MOST_LEVELS).items(), MOST_BOXES))
    network = wiring.graph(names, rules=None if names is whole else False)
    rules = entries(theory)
    numbers = {(identity(entry.rule), entry.conclusion): entry.number for entry in rules}
    sets = {
        name for name, symbol in theory.vocabulary.items() if symbol.domain and symbol.kind is Kind.ANY_OF
    }
    opening = takewhile(lambda each: isinstance(each, Comment), theory.statements)
    return {
        "theory": theory,
        "preface": [each.text.lstrip("#% ") for each in opening if isinstance(each, Comment)],
        "entries": rules,
        "number": lambda rule: numbers.get((identity(rule), rule.conclusions[0])),
        "relations": wiring.relations(),
        "formulas": [*theory.all(Let), *theory.all(Constraint)],
        "disabled": [rule for rule in theory.all(Rule) if rule.notes.disabled],
        "facts": len(theory.all(Fact)),
        "network": Markup(network.to_svg()) if names else None,
        "undrawn": len(whole) - len(names),
        "sentence": partial(sentence, sets=sets),
        "place": place_text,
        "belief": belief_text,
    }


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
