"""The staff's pages: signing in, finding a record, and saying how its case turned out."""

import json
import re
import time
from collections.abc import Mapping

from starlette.responses import Response
from starlette.routing import Route

from kbshell.consultation.typed import read_answer
from kbshell.consultation.wording import answer_text
from kbshell.data.store import Record
from kbshell.errors import KbshellError
from kbshell.model import Kind, Symbol
from kbshell.service import views
from kbshell.service.access import SESSION_COOKIE, SESSION_SECONDS
from kbshell.service.problems import Problem
from kbshell.service.snapshots import BaseSnapshot
from kbshell.service.web import PageRequest, address, page, redirect

PAGE_ROWS, MOST_GOALS = 50, 3


def admit(page_request: PageRequest) -> None:
    if not page_request.site.access.is_staff(page_request.request):
        raise Problem(401, "These pages need the server's token.")


@page
def signin(page_request: PageRequest) -> Response:
    onward = page_request.field("onward")
    onward = onward if re.fullmatch(r"/(?!/)[\w%.~/-]*", onward, re.ASCII) else "/staff"
    if not page_request.site.access.accepts(page_request.field("token")):
        error = "That is not this server's token."
        return page_request.show("signin.html", 401, heading="Sign in", detail="", onward=onward, error=error)
    response, session = redirect(onward), page_request.site.access.session(int(time.time()) + SESSION_SECONDS)
    page_request.set_cookie(response, SESSION_COOKIE, session, SESSION_SECONDS)
    return response


@page
def signout(page_request: PageRequest) -> Response:
    (response := redirect("/staff")).delete_cookie(SESSION_COOKIE)
    return response


@page
def records(page_request: PageRequest) -> Response:
    """A search is sent as a form, since what it looks for may be an answer."""
    admit(page_request)
    search = {
        name: page_request.field(name).replace("\0", "")[:200]
        for name in ("text", "base", "outcome", "before")
    }
    has_outcome = {"known": True, "unknown": False}.get(search["outcome"])
    found = page_request.site.store.records(
        search["base"], search["text"], has_outcome, search["before"], PAGE_ROWS + 1
    )
    return page_request.show(
        "records.html",
        rows=[_row(each) for each in found[:PAGE_ROWS]],
        older=found[PAGE_ROWS - 1].id if len(found) > PAGE_ROWS else "",
        search=search,
        bases=list(page_request.site.served_bases),
        deleted=page_request.request.query_params.get("deleted", ""),
    )


def _row(record: Record) -> dict[str, object]:
    result, outcome = json.loads(record.result), json.loads(record.outcome or "{}")
    decided = views.decisions_text(result["decisions"], result["goals"][:MOST_GOALS])
    return {"record": record, "decided": decided, "outcome": views.decisions_text(outcome, list(outcome))}


@page
def delete_older(page_request: PageRequest) -> Response:
    admit(page_request)
    if not (
        (days := page_request.field("days")).isdecimal() and len(days) < 6 and page_request.field("confirmed")
    ):
        raise Problem(422, "Give a whole number of days, and confirm that the decisions are to be deleted.")
    return redirect(f"/staff?deleted={page_request.site.store.delete_older(int(days))}")


@page
def record(page_request: PageRequest) -> Response:
    admit(page_request)
    store, found = page_request.site.store, page_request.site.record(page_request.path["id"])
    if page_request.field("action") == "delete":
        return redirect(f"/staff?deleted={store.delete(found.id)}")
    snapshot, facts = page_request.site.served(found.base).at(found.version), found.to_json()
    typed = {name: answer_text(value) for name, value in (facts["outcome"] or {}).items()}
    case, goals = snapshot.case(facts["answers"], strict=False), snapshot.goals_in(facts["answers"])
    errors: dict[str, str] = {}
    if page_request.is_post:
        typed = {name: page_request.field(f"outcome.{name}") for name in goals}
        outcome, errors = _outcome_in(snapshot, goals, typed)
        if not errors:
            store.add_outcome(found.id, outcome)
            return redirect(f"{address('staff', 'decisions', found.id)}?saved=1")
    fields = [
        (goal, _choices(snapshot, goal), typed.get(name, ""), errors.get(name))
        for name, goal in goals.items()
    ]
    return page_request.show(
        "record.html",
        422 if errors else 200,
        record=found,
        facts=facts,
        decided=[
            (goal.label(), case.voice.result(goal, facts["decisions"].get(name)))
            for name, goal in goals.items()
        ],
        same=snapshot.results([case])[0]["decisions"] == facts["decisions"],
        sections=views.by_section(case.review()),
        explanation=case.how() if snapshot.has_rules else None,
        goals=fields,
        saved="saved" in page_request.request.query_params,
    )


def _choices(snapshot: BaseSnapshot, goal: Symbol) -> dict[str, str]:
    """None where it is typed."""
    values = [True, False] if goal.kind is Kind.YES_NO else goal.values * (goal.kind is Kind.ONE_OF)
    return {answer_text(value): snapshot.voices[None].answer(goal, value) for value in values}


def _outcome_in(
    snapshot: BaseSnapshot, goals: Mapping[str, Symbol], typed: dict[str, str]
) -> tuple[dict[str, object], dict[str, str]]:
    """The outcome, and what is wrong with any field. An empty field withdraws what was said before."""
    case, outcome, errors = snapshot.case({}), dict[str, object](), {}
    for name, text in typed.items():
        try:
            outcome |= snapshot.outcome({name: read_answer(case, goals[name], text) if text else None}, goals)
        except (KbshellError, Problem) as error:
            errors[name] = str(error)
    return outcome, errors


ROUTES = [
    Route("/staff", records, methods=["GET", "POST"]),
    Route("/staff/signin", signin, methods=["POST"]),
    Route("/staff/signout", signout, methods=["POST"]),
    Route("/staff/delete", delete_older, methods=["POST"]),
    Route("/staff/decisions/{id}", record, methods=["GET", "POST"]),
]
