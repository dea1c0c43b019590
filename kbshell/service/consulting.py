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
from kbshell.service.editions import Edition
from kbshell.service.problems import Problem
from kbshell.service.sittings import Resumed
from kbshell.service.web import Visit, as_page, page, redirect

MOST_GOALS_TO_FLIP = 3


def _admit(visit: Visit) -> None:
    if not visit.site.access.may_consult(visit.request):
        raise Problem(401, "Consultations on this server need its token.")


def _resume(visit: Visit) -> Resumed:
    _admit(visit)
    return Resumed(visit.site, visit.path["name"], visit.path["key"])


def _show(visit: Visit, resumed: Resumed, template: str, status: int = 200, **facts: object) -> Response:
    voice = resumed.case.voice
    title = resumed.edition.title(voice)
    response = visit.show(template, status, voice, title=title, name=resumed.name, resumed=resumed, **facts)
    if status == 200:  # a refused answer may have left its mark on the case
        resumed.rest()
    return response


@page
def home(visit: Visit) -> Response:
    _admit(visit)
    editions = [each.edition for each in visit.site.publications.values()]
    return visit.show(
        "home.html", bases=[(each.name, each.title(_voice(visit, each)), each) for each in editions]
    )


def _voice(visit: Visit, edition: Edition) -> Voice:
    """The language that was chosen, or else the browser's, if the base has a catalogue for it."""
    chosen = visit.form.get("lang", visit.request.query_params.get("lang"))
    if chosen is None:
        wishes = [
            each.partition(";")[0].strip().replace("-", "_")
            for each in visit.request.headers.get("accept-language", "").split(",")
        ]
        chosen = negotiate_locale(wishes[:20], [each or "en" for each in edition.voices])
    known = {(code or "").lower(): voice for code, voice in edition.voices.items()}
    return known.get((chosen or "").lower(), edition.voices[None])


@page
def start(visit: Visit) -> Response:
    _admit(visit)
    edition = visit.site.publication(visit.path["name"]).edition
    voice = _voice(visit, edition)
    if visit.is_post:
        return redirect(Resumed.begin(visit.site, edition, voice.locale).onward())
    return visit.show(
        "start.html",
        voice=voice,
        name=edition.name,
        title=edition.title(voice),
        goals=[voice.name(goal) for goal in edition.goals.values()],
        sections=_sections(edition, voice),
        locale=voice.locale or "",
        languages=edition.languages(),
        days=limits.CONSULTATION_DAYS,
    )


def _sections(edition: Edition, voice: Voice) -> list[str]:
    return [voice.text(each.title or each.name) for each in edition.base.theory.sections.values()]


@page
def resume(visit: Visit) -> Response:
    return redirect(_resume(visit).onward())


@page
def question(visit: Visit) -> Response:
    resumed = _resume(visit)
    case = resumed.case
    # A form names the questions that it showed, since another tab may have answered some of them since.
    marks = visit.field("asked").split()[:MOST_TOGETHER] or [visit.path["mark"]]
    known = {resumed.mark(name): name for name in case.network.inputs}
    names = [known[mark] for mark in marks if mark in known and not case.is_set_aside(known[mark])]
    if not names:  # as after an earlier answer was changed in another tab
        return redirect(resumed.onward())
    if not visit.is_post:
        marks = [*map(resumed.mark, names := asked_with(case, names[0]))]
    controls = [
        Control.filled(case, case.question(name), f"-{resumed.mark(name)}" if marks[1:] else "")
        for name in names
    ]
    if visit.is_post:
        for control in controls:
            control.read(visit.form)
        if not _edit_list(visit, controls[0]) and _take(resumed, controls):
            return redirect(resumed.onward())
    return _question_page(visit, resumed, controls, marks)


def _question_page(visit: Visit, resumed: Resumed, controls: list[Control], marks: list[str]) -> Response:
    case, names = resumed.case, [each.question.name for each in controls]
    asked = [each for each in case.fitting_answers() if _is_question(case, each)]
    earlier = list(takewhile(lambda each: each not in names, asked))
    errors = [(f"answer{each.suffix}", each.summary) for each in controls if each.error]
    return _show(
        visit,
        resumed,
        "question.html",
        422 if errors else 200,
        controls=[(each, *resumed.edition.purpose(case, each.question.name)) for each in controls],
        marks=marks,
        errors=errors,
        section=controls[0].question.section,
        sections=_sections(resumed.edition, case.voice),
        currency=case.base.theory.currency,
        back=resumed.question_at(earlier[-1]) if earlier else None,
        number=len(earlier) + 1,
        most=len({*names, *asked, *open_questions(case)}),
        added=visit.field("action") == "add",
    )


def _is_question(case: Consultation, name: str) -> bool:
    return name in case.network.inputs and not case.symbol(name).is_today


def _edit_list(visit: Visit, control: Control) -> bool:
    """Whether a button added or removed a field, which saves nothing yet."""
    if visit.field("action") == "add" and len(control.given) < limits.ENTITIES:
        control.given.append("")
    control.given = [each for place, each in enumerate(control.given) if str(place) != visit.field("remove")]
    return visit.field("action") == "add" or "remove" in visit.form


def _take(resumed: Resumed, controls: list[Control]) -> bool:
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
def answers(visit: Visit) -> Response:
    resumed = _resume(visit)
    case, is_complete = resumed.case, resumed.edition.next_question(resumed.case) is None
    if is_complete and (visit.is_post or (case.stopped and not resumed.sitting.decision)):
        resumed.conclude()  # advice to stop may be urgent, so it does not wait for a check
        return redirect(resumed.onward())
    replies = [each for each in case.review() if _is_question(case, each.name)]
    return _show(
        visit,
        resumed,
        "answers.html",
        sections=views.by_section(replies),
        is_complete=is_complete,
        violations=views.violations(case),
    )


@page
def result(visit: Visit) -> Response:
    resumed = _resume(visit)
    if not resumed.sitting.decision:
        return redirect(resumed.onward())
    edition, record = resumed.edition, visit.site.record(resumed.sitting.decision)
    return _show(
        visit,
        resumed,
        "result.html",
        **edition.shown(resumed.case, record)._asdict(),
        similar=_similar(visit, resumed),
        has_rules=edition.has_rules,
    )


def _similar(visit: Visit, resumed: Resumed) -> list[views.PastCase]:
    """Past cases are other people's, so the public does not see them."""
    site = visit.site
    if site.settings.public and not site.access.is_staff(visit.request):
        return []
    publication = site.precedents.get(resumed.name) or site.publication(resumed.name)
    return publication.similar(resumed.case, resumed.edition.version)


@page
def changes(visit: Visit) -> Response:
    resumed = _resume(visit)
    if not (resumed.sitting.decision and resumed.edition.has_rules):
        return redirect(resumed.onward())
    case = resumed.closed()
    outcomes = case.summary(0).outcomes
    # Nearly any change moves an amount, so amounts are left out where there is something else.
    choices = [each for each in outcomes if not case.symbol(each.name).kind.numeric]
    outcomes = (choices or outcomes)[:MOST_GOALS_TO_FLIP]
    if not visit.site.flips.acquire(blocking=False):
        raise Problem(503, "The server is busy with other searches. Reload this page in a few seconds.")
    try:
        share = limits.FLIP_SECONDS / max(len(outcomes), 1)
        goals = [(each, *views.turning_point(case, each.name, time.monotonic() + share)) for each in outcomes]
    finally:
        visit.site.flips.release()
    return _show(visit, resumed, "changes.html", goals=goals)


@page
def proof(visit: Visit) -> Response:
    resumed = _resume(visit)
    if not (resumed.sitting.decision and resumed.edition.has_rules):
        return redirect(resumed.onward())
    return _show(visit, resumed, "proof.html", explanation=resumed.closed().how())


@page
def letter(visit: Visit) -> Response:
    resumed = _resume(visit)
    if not (resumed.sitting.decision and resumed.edition.has_rules):
        return redirect(resumed.onward())
    text = letter_for(resumed.case, title=resumed.edition.title(resumed.case.voice))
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
