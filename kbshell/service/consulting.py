"""The pages of a consultation: start, the questions, check the answers, and the result."""

import time
from itertools import takewhile

from babel import negotiate_locale
from starlette.responses import Response
from starlette.routing import Route

from kbshell.consultation.consultation import Consultation
from kbshell.consultation.interview import open_questions
from kbshell.consultation.voice import Voice
from kbshell.data.database import Unavailable
from kbshell.errors import KbshellError
from kbshell.exchange.reports.letters import letter as letter_for
from kbshell.service import limits, views
from kbshell.service.controls import MOST_TOGETHER, Control, asked_with
from kbshell.service.open_cases import OpenCase
from kbshell.service.problems import Problem
from kbshell.service.snapshots import BaseSnapshot
from kbshell.service.web import PageRequest, as_page, page, redirect

MOST_GOALS_TO_FLIP = 3


def _admit(page_request: PageRequest) -> None:
    if not page_request.site.access.may_consult(page_request.request):
        raise Problem(401, "Consultations on this server need its token.")


def _resume(page_request: PageRequest) -> OpenCase:
    _admit(page_request)
    return OpenCase(page_request.site, page_request.path["name"], page_request.path["key"])


def _show(
    page_request: PageRequest, resumed: OpenCase, template: str, status: int = 200, **facts: object
) -> Response:
    voice = resumed.case.voice
    title = resumed.snapshot.title(voice)
    response = page_request.show(
        template, status, voice, title=title, name=resumed.name, resumed=resumed, **facts
    )
    if status == 200:  # a refused answer may have left its mark on the case
        resumed.rest()
    return response


@page
def home(page_request: PageRequest) -> Response:
    _admit(page_request)
    snapshots = [each.snapshot for each in page_request.site.served_bases.values()]
    return page_request.show(
        "home.html", bases=[(each.name, each.title(_voice(page_request, each)), each) for each in snapshots]
    )


def _voice(page_request: PageRequest, snapshot: BaseSnapshot) -> Voice:
    """The language that was chosen, or else the browser's, if the base has a catalogue for it."""
    chosen = page_request.form.get("lang", page_request.request.query_params.get("lang"))
    if chosen is None:
        wishes = [
            each.partition(";")[0].strip().replace("-", "_")
            for each in page_request.request.headers.get("accept-language", "").split(",")
        ]
        chosen = negotiate_locale(wishes[:20], [each or "en" for each in snapshot.voices])
    known = {(code or "").lower(): voice for code, voice in snapshot.voices.items()}
    return known.get((chosen or "").lower(), snapshot.voices[None])


@page
def start(page_request: PageRequest) -> Response:
    _admit(page_request)
    snapshot = page_request.site.served(page_request.path["name"]).snapshot
    voice = _voice(page_request, snapshot)
    if page_request.is_post:
        return redirect(OpenCase.begin(page_request.site, snapshot, voice.locale).onward())
    return page_request.show(
        "start.html",
        voice=voice,
        name=snapshot.name,
        title=snapshot.title(voice),
        goals=[voice.name(goal) for goal in snapshot.goals.values()],
        sections=_sections(snapshot, voice),
        locale=voice.locale or "",
        languages=snapshot.languages(),
        days=limits.CONSULTATION_DAYS,
    )


def _sections(snapshot: BaseSnapshot, voice: Voice) -> list[str]:
    return [voice.text(each.title or each.name) for each in snapshot.base.theory.sections.values()]


@page
def resume(page_request: PageRequest) -> Response:
    return redirect(_resume(page_request).onward())


@page
def question(page_request: PageRequest) -> Response:
    resumed = _resume(page_request)
    case = resumed.case
    # A form names the questions that it showed, since another tab may have answered some of them since.
    marks = page_request.field("asked").split()[:MOST_TOGETHER] or [page_request.path["mark"]]
    known = {resumed.mark(name): name for name in case.network.inputs}
    names = [known[mark] for mark in marks if mark in known and not case.is_set_aside(known[mark])]
    if not names:  # as after an earlier answer was changed in another tab
        return redirect(resumed.onward())
    if not page_request.is_post:
        marks = [*map(resumed.mark, names := _asked_with(resumed, names[0]))]
    controls = [
        Control.filled(case, case.question(name), f"-{resumed.mark(name)}" if marks[1:] else "")
        for name in names
    ]
    if page_request.is_post:
        for control in controls:
            control.read(page_request.form)
        if not _edit_list(page_request, controls[0]) and _take(resumed, controls):
            return redirect(resumed.onward())
    return _question_page(page_request, resumed, controls, marks)


def _asked_with(resumed: OpenCase, name: str) -> list[str]:
    return resumed.step.shared(("with", name), lambda: asked_with(resumed.case, name))


def _question_page(
    page_request: PageRequest, resumed: OpenCase, controls: list[Control], marks: list[str]
) -> Response:
    case, names = resumed.case, [each.question.name for each in controls]
    asked = [each for each in case.fitting_answers() if _is_question(case, each)]
    earlier = list(takewhile(lambda each: each not in names, asked))
    errors = [(f"answer{each.suffix}", each.summary) for each in controls if each.error]
    return _show(
        page_request,
        resumed,
        "question.html",
        422 if errors else 200,
        controls=[(each, *resumed.snapshot.purpose(resumed.step, each.question.name)) for each in controls],
        marks=marks,
        errors=errors,
        section=controls[0].question.section,
        sections=_sections(resumed.snapshot, case.voice),
        currency=case.base.theory.currency,
        back=resumed.question_at(earlier[-1]) if earlier else None,
        number=len(earlier) + 1,
        most=len({*names, *asked, *resumed.step.shared("open", lambda: open_questions(case))}),
        added=page_request.field("action") == "add",
    )


def _is_question(case: Consultation, name: str) -> bool:
    return name in case.network.inputs and not case.symbol(name).is_today


def _edit_list(page_request: PageRequest, control: Control) -> bool:
    """Whether a button added or removed a field, which saves nothing yet."""
    if page_request.field("action") == "add" and len(control.given) < limits.ENTITIES:
        control.given.append("")
    control.given = [
        each for place, each in enumerate(control.given) if str(place) != page_request.field("remove")
    ]
    return page_request.field("action") == "add" or "remove" in page_request.form


def _take(resumed: OpenCase, controls: list[Control]) -> bool:
    """Whether the answers were kept, which is all or none. If not, some control says why."""
    given = {each.question.name: each.checked() for each in controls}
    if any(each.error for each in controls):
        return False

    def change(case: Consultation) -> None:
        case.change(given, strict=False)
        for name in filter(case.is_set_aside, given):  # by another answer on the same page
            case.take_back(name)

    try:
        resumed.update(change)
    except Unavailable:
        raise
    except KbshellError as error:
        controls[0].complain(error)
    return not controls[0].error


@page
def answers(page_request: PageRequest) -> Response:
    resumed = _resume(page_request)
    case, is_complete = resumed.case, resumed.snapshot.next_question(resumed.step) is None
    if is_complete and (page_request.is_post or (case.stopped and not resumed.saved_case.decision)):
        resumed.conclude()  # advice to stop may be urgent, so it does not wait for a check
        return redirect(resumed.onward())
    replies = [each for each in case.review() if _is_question(case, each.name)]
    return _show(
        page_request,
        resumed,
        "answers.html",
        sections=views.by_section(replies),
        is_complete=is_complete,
        violations=views.violations(case),
    )


@page
def result(page_request: PageRequest) -> Response:
    resumed = _resume(page_request)
    if not resumed.saved_case.decision:
        return redirect(resumed.onward())
    snapshot, record = resumed.snapshot, page_request.site.record(resumed.saved_case.decision)
    return _show(
        page_request,
        resumed,
        "result.html",
        **snapshot.shown(resumed.case, record)._asdict(),
        similar=_similar(page_request, resumed),
        has_rules=snapshot.has_rules,
    )


def _similar(page_request: PageRequest, resumed: OpenCase) -> list[views.PastCase]:
    """Past cases are other people's, so the public does not see them."""
    site = page_request.site
    if site.settings.public and not site.access.is_staff(page_request.request):
        return []
    served = site.precedents.get(resumed.name) or site.served(resumed.name)
    return served.similar(resumed.case, resumed.snapshot.version)


@page
def changes(page_request: PageRequest) -> Response:
    resumed = _resume(page_request)
    if not (resumed.saved_case.decision and resumed.snapshot.has_rules):
        return redirect(resumed.onward())
    case = resumed.closed()
    outcomes = case.summary(0).outcomes
    # Nearly any change moves an amount, so amounts are left out where there is something else.
    choices = [each for each in outcomes if not case.symbol(each.name).kind.numeric]
    outcomes = (choices or outcomes)[:MOST_GOALS_TO_FLIP]
    if not page_request.site.flips.acquire(blocking=False):
        raise Problem(503, "The server is busy with other searches. Reload this page in a few seconds.")
    try:
        share = limits.FLIP_SECONDS / max(len(outcomes), 1)
        goals = [(each, *views.turning_point(case, each.name, time.monotonic() + share)) for each in outcomes]
    finally:
        page_request.site.flips.release()
    return _show(page_request, resumed, "changes.html", goals=goals)


@page
def proof(page_request: PageRequest) -> Response:
    resumed = _resume(page_request)
    if not (resumed.saved_case.decision and resumed.snapshot.has_rules):
        return redirect(resumed.onward())
    return _show(page_request, resumed, "proof.html", explanation=resumed.closed().how())


@page
def letter(page_request: PageRequest) -> Response:
    resumed = _resume(page_request)
    if not (resumed.saved_case.decision and resumed.snapshot.has_rules):
        return redirect(resumed.onward())
    text = letter_for(resumed.case, title=resumed.snapshot.title(resumed.case.voice))
    return as_page(text, 200, "style-src 'unsafe-inline'")


ROUTES = [
    Route("/", home),
    Route("/{name}", start, methods=["GET", "POST"]),
    Route("/{name}/{key}", resume),
    Route("/{name}/{key}/question/{mark}", question, methods=["GET", "POST"]),
    Route("/{name}/{key}/answers", answers, methods=["GET", "POST"]),
    Route("/{name}/{key}/result", result),
    Route("/{name}/{key}/changes", changes),
    Route("/{name}/{key}/proof", proof),
    Route("/{name}/{key}/letter", letter),
]
