"""The routes for programs."""

import json
import time
from collections.abc import Awaitable, Callable, Collection
from functools import wraps
from typing import TYPE_CHECKING, Any, cast

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from kbshell.consultation.consultation import Consultation
from kbshell.consultation.results import json_ready
from kbshell.data.database import Unavailable
from kbshell.data.store import Record
from kbshell.errors import KbshellError, did_you_mean, listing
from kbshell.service import limits
from kbshell.service.deciding import records_of, reply_to
from kbshell.service.openapi import describe, document
from kbshell.service.problems import Problem
from kbshell.service.site import Site, body_of, site_of
from kbshell.service.snapshots import BaseSnapshot, check_size

if TYPE_CHECKING:
    from kbshell.service.cases import ServedCaseBase

CASES_AT_ONCE = 50  # between two looks at the clock


def as_json(data: Any, status: int = 200, media_type: str = "application/json") -> Response:
    return Response(data if isinstance(data, str) else json.dumps(data), status, media_type=media_type)


def _threaded(handler: Callable[[Request], Response]) -> Callable[[Request], Awaitable[Response]]:
    """Makes an endpoint of what may take long, or wait for the store."""

    @wraps(handler)
    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(handler, request)

    return endpoint


def _admit(request: Request, always: bool = False) -> Site:
    site = site_of(request)
    if (always or not site.access.is_local(request)) and not site.access.has_token(request):
        raise Problem(
            401, fields={("Authorization",): "Send the token in the header `Authorization: Bearer TOKEN`."}
        )
    return site


async def _json_in(request: Request, most: int = limits.BODY_BYTES) -> Any:
    try:
        return _decode((await body_of(request, most)).decode().removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        raise Problem(
            400, f"The body is not JSON: {error.msg}, at line {error.lineno}, column {error.colno}."
        ) from None
    except (ValueError, RecursionError):
        raise Problem(
            400, "The body is not JSON in UTF-8, or has a number too long or brackets too deep."
        ) from None


def _no_constant(name: str) -> None:
    raise json.JSONDecodeError(f"JSON has no {name}", name, 0)


_decode = json.JSONDecoder(parse_constant=_no_constant).decode


def _check_keys(body: Any, main: str, others: Collection[str], snapshot: BaseSnapshot) -> None:
    if not isinstance(body, dict) or main not in body:
        raise Problem(422, fields={(main,): f"The body must be an object with `{main}`."})
    if len(body) == 1:
        return
    for key in body.keys() - {main, *others}:
        hint = did_you_mean(key[:100], [main, *others])
        raise Problem(422, fields={(key[:100],): f"There is no field `{key[:100]}`. {hint}".strip()})
    if not isinstance(body.get("explain", False), bool):
        raise Problem(422, fields={("explain",): "`explain` is true or false."})
    if body.get("lang") not in list(snapshot.voices):
        languages = listing(filter(None, snapshot.voices)) or "no other language"
        raise Problem(422, fields={("lang",): f"`lang` must name a catalogue. The base has {languages}."})


def _case_in(body: dict[str, Any], snapshot: BaseSnapshot, asking: bool = False) -> Consultation:
    try:
        return snapshot.case(body["answers"], asking, body.get("lang"))
    except Problem as problem:
        raise problem.within("answers") from None


async def decide(request: Request) -> Response:
    site = _admit(request)
    snapshot, body = site.served(request.path_params["name"]).snapshot, await _json_in(request)
    _check_keys(body, "answers", ("explain", "lang"), snapshot)
    recorder = site.recorders[snapshot.name]
    if snapshot.is_batched and not body.get("explain") and _has_known_names(body["answers"], snapshot):
        reply = reply_to(await recorder.record(snapshot, _case_in(body, snapshot)))
    else:
        record, more = await run_in_threadpool(_decide_alone, snapshot, body)
        reply = reply_to(await recorder.record(snapshot, record), **more)
    site.metrics.decisions[snapshot.name] += 1
    return as_json(reply)


def _has_known_names(answers: Any, snapshot: BaseSnapshot) -> bool:
    """Such answers cannot cost a search for what was meant."""
    return isinstance(answers, dict) and answers.keys() <= snapshot.inputs.keys()


def _decide_alone(snapshot: BaseSnapshot, body: dict[str, Any]) -> tuple[Record, dict[str, Any]]:
    case = _case_in(body, snapshot)
    return records_of(snapshot, [case])[0], snapshot.explanation(case) if body.get("explain") else {}


async def next_question(request: Request) -> Response:
    snapshot, body = _admit(request).served(request.path_params["name"]).snapshot, await _json_in(request)
    _check_keys(body, "answers", ("lang",), snapshot)

    def step() -> Response:
        question = snapshot.next_question(snapshot.step(case := _case_in(body, snapshot, asking=True)))
        facts = {"question": question and question.to_json(), "version": snapshot.version}
        return as_json(facts | snapshot.results([case])[0])

    return await run_in_threadpool(step)


async def batch(request: Request) -> Response:
    site = _admit(request)
    snapshot = site.served(request.path_params["name"]).snapshot
    body = await _json_in(request, limits.BATCH_BYTES)
    _check_keys(body, "cases", ("lang",), snapshot)
    if not isinstance(cases := body["cases"], list):
        raise Problem(422, fields={("cases",): "`cases` must be a list of objects of answers."})
    if len(cases) > limits.BATCH_CASES:
        raise Problem(413, fields={("cases",): f"A batch may have at most {limits.BATCH_CASES:,} cases."})
    records = await run_in_threadpool(_decide_all, snapshot, cases, body.get("lang"))
    if records:
        await run_in_threadpool(site.store.add, records)
    site.metrics.decisions[snapshot.name] += len(records)
    return as_json(f'{{"version":"{snapshot.version}","results":[{",".join(map(reply_to, records))}]}}')


def _decide_all(snapshot: BaseSnapshot, given: list[Any], lang: str | None) -> list[Record]:
    records, cases, deadline = list[Record](), list[Consultation](), time.monotonic() + limits.SECONDS
    for place, answers in enumerate(given):
        try:
            cases.append(snapshot.case(answers, lang=lang))
        except Problem as problem:
            refusal = problem.within("cases", place)
            raise Problem(refusal.status, f"Case {place + 1}: {refusal.detail}", refusal.fields) from None
        if len(cases) == CASES_AT_ONCE // (1 if snapshot.is_batched else 10) or place == len(given) - 1:
            records, cases = records + records_of(snapshot, cases), []
        if time.monotonic() > deadline:
            cause = (
                f"A batch may take {limits.SECONDS} seconds, which sufficed for {place:,} cases. Send fewer."
            )
            raise Problem(413, fields={("cases",): cause})
    return records


async def bases(request: Request) -> Response:
    snapshots = (each.snapshot for each in _admit(request).served_bases.values())
    listed = [
        {"name": each.name, "version": each.version, "title": each.base.theory.title} for each in snapshots
    ]
    return as_json({"bases": listed})


@_threaded
def base(request: Request) -> Response:
    return as_json(json_ready(describe(_admit(request).served(request.path_params["name"]).snapshot)))


@_threaded
def openapi(request: Request) -> Response:
    return as_json(json_ready(document([each.snapshot for each in _admit(request).served_bases.values()])))


@_threaded
def decision(request: Request) -> Response:
    site = _admit(request, always=True)
    record = site.record(request.path_params["id"])
    if request.method != "DELETE":
        return as_json(record.to_json())
    site.store.delete(record.id)
    return Response(status_code=204)


@_threaded
def delete_older(request: Request) -> Response:
    site, days = _admit(request, always=True), request.query_params.get("older_than_days", "")
    if not (days.isdecimal() and len(days) < 6):
        raise Problem(
            422, fields={("older_than_days",): "`older_than_days` must be a whole number up to 99999."}
        )
    return as_json({"deleted": site.store.delete_older(int(days))})


@_threaded
def replay(request: Request) -> Response:
    site = _admit(request, always=True)
    record = site.record(request.path_params["id"])
    snapshot, recorded = site.served(record.base).at(record.version), record.to_json()
    (result,) = snapshot.results([case := snapshot.case(recorded["answers"], strict=False)])
    facts = {"id": record.id, "version": record.version, "same": result["decisions"] == recorded["decisions"]}
    return as_json(facts | result | snapshot.explanation(case))


async def outcome(request: Request) -> Response:
    site, given = _admit(request, always=True), await _json_in(request)

    def keep() -> Response:
        record = site.record(request.path_params["id"])
        snapshot = site.served(record.base).at(record.version)
        checked = snapshot.outcome(given, snapshot.goals_in(record.to_json()["answers"]))
        return as_json((site.store.add_outcome(record.id, checked) or site.record(record.id)).to_json())

    return await run_in_threadpool(keep)


async def keep_case(request: Request) -> Response:
    site, body = _admit(request, always=True), await _json_in(request)
    if not (isinstance(body, dict) and body.keys() <= {"solution"}):
        cause = 'Send {} to confirm the proposal, or {"solution": …} to correct it.'
        raise Problem(422, fields={("solution",): cause})
    check_size(body)

    def keep() -> Response:
        record = site.record(request.path_params["id"])
        if (served := site.served(record.base)).snapshot.has_rules:
            raise Problem(409, f"{record.base} has rules and keeps no cases. Send its outcome instead.")
        try:
            verdict = cast("ServedCaseBase", served).retain(record, body.get("solution"))
        except Unavailable:
            raise
        except KbshellError as error:  # its next line would name an option of the library's
            raise Problem(422, fields={("solution",): str(error).splitlines()[0]}) from None
        kept = verdict.kept and verdict.kept.id
        return as_json(verdict.record.to_json() | {"case": kept, "notes": verdict.notes})

    return await run_in_threadpool(keep)


@_threaded
def health(request: Request) -> Response:
    site_of(request).check_store()
    return as_json({"status": "ok"})


async def metrics(request: Request) -> Response:
    site = _admit(request)
    return PlainTextResponse(
        site.metrics.text(site.served_bases.values()), media_type="text/plain; version=0.0.4"
    )


ROUTES = [
    Route("/api/bases/{name}/decide", decide, methods=["POST"]),
    Route("/api/bases/{name}/next", next_question, methods=["POST"]),
    Route("/api/bases/{name}/batch", batch, methods=["POST"]),
    Route("/api/bases/{name}", base),
    Route("/api/bases", bases),
    Route("/api/decisions", delete_older, methods=["DELETE"]),
    Route("/api/decisions/{id}", decision, methods=["GET", "DELETE"]),
    Route("/api/decisions/{id}/outcome", outcome, methods=["POST"]),
    Route("/api/decisions/{id}/case", keep_case, methods=["POST"]),
    Route("/api/decisions/{id}/replay", replay),
    Route("/health", health),
    Route("/metrics", metrics),
    Route("/openapi.json", openapi),
]
