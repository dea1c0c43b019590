"""The page on which staff confirm or correct what a case base proposed, so that it keeps the case."""

from typing import TYPE_CHECKING, cast

from starlette.responses import Response
from starlette.routing import Route

from kbshell.consultation.wording import answer_text
from kbshell.data.database import Unavailable
from kbshell.errors import KbshellError
from kbshell.service.open_cases import OpenCase
from kbshell.service.snapshots import check_size
from kbshell.service.staff import admit
from kbshell.service.views import by_section
from kbshell.service.web import PageRequest, page, redirect

if TYPE_CHECKING:
    from kbshell.service.cases import CaseSnapshot, ServedCaseBase


@page
def verdict(page_request: PageRequest) -> Response:
    admit(page_request)
    resumed = OpenCase(page_request.site, page_request.path["name"], page_request.path["key"])
    if resumed.snapshot.has_rules or not resumed.saved_case.decision:
        return redirect(resumed.onward())
    snapshot, record = (
        cast("CaseSnapshot", resumed.snapshot),
        page_request.site.record(resumed.saved_case.decision),
    )
    served = cast("ServedCaseBase", page_request.site.served(resumed.name))
    proposed = record.to_json()["decisions"][snapshot.cases.target]
    typed, error, doubted, kept = page_request.field("solution"), "", "", served.kept(record)
    is_handled = False
    if page_request.is_post and page_request.field("decision") != record.id:
        error = "The answers have changed since that page was shown. Check this proposal."
    elif page_request.is_post:
        check_size({"solution": typed})
        solution = proposed if page_request.field("action") == "confirm" else typed or None
        try:
            if (doubt := snapshot.doubt(solution)) and page_request.field("doubted") != typed:
                error, doubted = f"{doubt} Send it again to keep it as typed.", typed
            else:
                kept, is_handled = served.retain(record, solution).kept, True
        except Unavailable:
            raise
        except KbshellError as refusal:
            error = str(refusal).splitlines()[0]  # the next line names an option of the library's
    return page_request.show(
        "verdict.html",
        422 if error else 200,
        resumed=resumed,
        target=snapshot.cases.target,
        proposed=None if proposed is None else snapshot.solution_text(proposed),
        solutions=[*map(answer_text, snapshot.cases.classes)],
        sections=by_section(resumed.case.review()),
        kept=kept and (kept.id, snapshot.solution_text(kept.solution)),
        is_handled=is_handled,
        typed=typed,
        error=error,
        doubted=doubted,
    )


ROUTES = [Route("/{name}/{key}/verdict", verdict, methods=["GET", "POST"])]
