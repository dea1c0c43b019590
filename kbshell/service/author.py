"""The author's pages: how each base is doing, and a revision from the outcomes. They change no base."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice, starmap
from statistics import fmean, median
from threading import Lock
from typing import Any, NamedTuple
from urllib.parse import quote

from starlette.responses import Response
from starlette.routing import Route

from kbshell.base import KnowledgeBase
from kbshell.consultation.wording import estimate
from kbshell.data.database import Unavailable
from kbshell.data.recorded import recorded_columns
from kbshell.data.store import Record, Store
from kbshell.errors import KbshellError
from kbshell.progress import Monitor
from kbshell.service import limits, views
from kbshell.service.problems import Problem
from kbshell.service.snapshots import BaseSnapshot
from kbshell.service.staff import admit
from kbshell.service.web import PageRequest, page

RECENT, MOST_VALUES, MOST_FLIPS = 5000, 6, 200

_revising = Lock()


class Standing(NamedTuple):
    """One goal in the recent decisions."""

    name: str
    label: str
    shares: list[views.Bar]
    known: int  # outcomes
    right: int
    spread: list[str]  # of a number with many values: the least, the median and the greatest
    error: str  # of a number: how far it was from its outcome on average


@page
def bases(page_request: PageRequest) -> Response:
    admit(page_request)
    return page_request.show(
        "bases.html",
        served_bases=page_request.site.served_bases.values(),
        counts=page_request.site.store.counts(),
    )


@page
def base(page_request: PageRequest) -> Response:
    admit(page_request)
    store, served = page_request.site.store, page_request.site.served(page_request.path["name"])
    snapshot, recent = served.snapshot, store.records(served.name, most=RECENT)
    decisions = [json.loads(each.result)["decisions"] for each in recent]
    judged = [each.to_json() for each in store.records(served.name, has_outcome=True, most=RECENT)]
    return page_request.show(
        "base.html",
        served=served,
        snapshot=snapshot,
        recent=len(recent),
        goals=[_standing(snapshot, name, decisions, judged) for name in snapshot.goals],
        alerts=_alerts(snapshot, store, recent),
        versions=store.versions(served.name)[:20],
    )


def _standing(snapshot: BaseSnapshot, name: str, decisions: list[Any], judged: list[Any]) -> Standing:
    made = [each.get(own) for each in decisions for own in _instances(name, each)]
    pairs = [
        (each["decisions"].get(own), each["outcome"][own])
        for each in judged
        for own in _instances(name, each["outcome"])
        if own in each["outcome"]
    ]
    numbers = sorted(filter(_is_number, made))
    is_spread = len(set(numbers)) > MOST_VALUES
    counts = Counter(views.decision_text(each) for each in made if not (is_spread and _is_number(each)))
    shares = [(value, count / len(made)) for value, count in counts.most_common(MOST_VALUES)]
    errors = [abs(decided - truth) for decided, truth in pairs if _is_number(decided) and _is_number(truth)]
    return Standing(
        name,
        re.sub(r"\([_, ]*\)$", "", snapshot.goals[name].label()),
        [views.Bar(value, share, views.percent(share)) for value, share in shares],
        len(pairs),
        sum(starmap(_agree, pairs)),
        [estimate(each) for each in (numbers[0], median(numbers), numbers[-1])] if is_spread else [],
        estimate(fmean(errors)) if any(errors) else "",
    )


def _agree(decided: object, truth: object) -> bool:
    """The values of an `any of` may come in any order."""
    if isinstance(decided, list) and isinstance(truth, list):
        return set(decided) == set(truth)
    return decided == truth


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _instances(goal: str, names: Iterable[str]) -> list[str]:
    """A goal such as `qualifies(_)` stands for that of each entity."""
    if not goal.endswith("_)"):
        return [goal]
    return [name for name in names if name.partition("(")[0] == goal.partition("(")[0]]


def _alerts(snapshot: BaseSnapshot, store: Store, recent: list[Record]) -> list[str]:
    """Where the recent cases differ from those that a learned base came from."""
    if not (recent and any(each.profile for each in snapshot.inputs.values())):
        return []
    from kbshell.scoring.monitoring import monitor

    try:
        report = monitor(snapshot.base, recorded_columns(store, snapshot.name, recent), listener=Monitor())
        return [each.message for each in report.alerts]
    except Unavailable:
        raise
    except KbshellError as error:
        return [f"The recent cases cannot be compared with those that it was learned from. {error}"]


@page
def revision(page_request: PageRequest) -> Response:
    admit(page_request)
    store, snapshot = page_request.site.store, page_request.site.served(page_request.path["name"]).snapshot
    if (goal := page_request.field("goal")) not in snapshot.goals or not snapshot.has_rules:
        raise Problem(422, "Choose a goal that rules conclude.")
    if not _revising.acquire(blocking=False):
        raise Problem(503, "Another revision is being worked out. Try again in a minute.")
    try:
        return page_request.show(
            "revision.html", snapshot=snapshot, goal=goal, **_propose(snapshot, store, goal)
        )
    finally:
        _revising.release()


def _propose(snapshot: BaseSnapshot, store: Store, goal: str) -> dict[str, Any]:
    from kbshell.learning.revision.operations import revise_and_review
    from kbshell.workbench.differences import diff

    judged = list(islice(store.all_records(snapshot.name, has_outcome=True), limits.REVISION_ROWS))
    if not any(goal in json.loads(each.outcome or "{}") for each in judged):
        raise Problem(422, f"No outcome of {goal} has been recorded yet.")
    old, data = KnowledgeBase(snapshot.base.theory), recorded_columns(store, snapshot.name, judged)
    # Recorded decisions are no weighted sample, whatever the base was learned from.
    revised = revise_and_review(
        old, data, goal=goal, weights="none", monitor=Monitor(limits.REVISION_SECONDS)
    )
    recent = store.records(snapshot.name, most=RECENT)
    impact = diff(
        old, revised.base, recorded_columns(store, snapshot.name, recent), goal=goal, monitor=Monitor()
    ).impact
    assert impact is not None
    if revised.changes:
        store.set(f"revision {snapshot.name} {revised.base.version}", str(revised.base))
    flips = [
        (recent[-row], views.decision_text(was), views.decision_text(now), label)
        for row, was, now, label in impact.flips
    ]
    changes = [each.to_json() for each in revised.changes.changes]
    return {"revised": revised, "changes": changes, "impact": impact, "flips": flips[::-1][:MOST_FLIPS]}


@page
def revised_file(page_request: PageRequest) -> Response:
    admit(page_request)
    name, version = page_request.site.served(page_request.path["name"]).name, page_request.path["version"]
    if not (version.isalnum() and (text := page_request.site.store.setting(f"revision {name} {version}"))):
        raise Problem(404, "No such revision was proposed.")
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}.kb"}
    return Response(text, headers=headers, media_type="text/plain")


ROUTES = [
    Route("/staff/bases", bases),
    Route("/staff/bases/{name}", base),
    Route("/staff/bases/{name}/revision", revision, methods=["POST"]),
    Route("/staff/bases/{name}/revision/{version}", revised_file),
]
