"""The page on which staff confirm or correct what a case base proposed, so that it keeps the case."""

from typing import TYPE_CHECKING, cast

from starlette.responses import Response
from starlette.routing import Route

from kbshell.consultation.wording import answer_text
from kbshell.data.database import Unavailable
from kbshell.errors import KbshellError
from kbshell.service.editions import check_size
from kbshell.service.sittings import Resumed
from kbshell.service.staff import admit
from kbshell.service.views import by_section
from kbshell.service.web import Visit, page, redirect

if TYPE_CHECKING:
    from kbshell.service.cases import CaseEdition, CasePublication


@page
def verdict(visit: Visit) -> Response:
    admit(visit)
    resumed = Resumed(visit.site, visit.path["name"], visit.path["key"])
    if resumed.edition.has_rules or not resumed.sitting.decision:
        return redirect(resumed.onward())
    edition, record = cast("CaseEdition", resumed.edition), visit.site.record(resumed.sitting.decision)
    publication = cast("CasePublication", visit.site.publication(resumed.name))
    proposed = record.to_json()["decisions"][edition.cases.target]
    typed, error, doubted, kept = visit.field("solution"), "", "", publication.kept(record)
    is_handled = False
    if visit.is_post and visit.field("decision") != record.id:
        error = "The answers have changed since that page was shown. Check this proposal."
    elif visit.is_post:
        check_size({"solution": typed})
        solution = proposed if visit.field("action") == "confirm" else typed or None
        try:
            if (doubt := edition.doubt(solution)) and visit.field("doubted") != typed:
                error, doubted = f"{doubt} Send it again to keep it as typed.", typed
            else:
                kept, is_handled = publication.retain(record, solution).kept, True
        except Unavailable:
            raise
        except KbshellError as refusal:
            error = str(refusal).splitlines()[0]  # the next line names an option of the library's
    return visit.show(
        "verdict.html",
        422 if error else 200,
        resumed=resumed,
        target=edition.cases.target,
        proposed=None if proposed is None else edition.solution_text(proposed),
        solutions=[*map(answer_text, edition.cases.classes)],
        sections=by_section(resumed.case.review()),
        kept=kept and (kept.id, edition.solution_text(kept.solution)),
        is_handled=is_handled,
        typed=typed,
        error=error,
        doubted=doubted,
    )


ROUTES = [Route("/{name}/{key}/verdict", verdict, methods=["GET", "POST"])]
