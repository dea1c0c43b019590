"""What all pages share: reading a form, filling a template, and the headers that keep a page safe."""

import hmac
import secrets
from collections.abc import Awaitable, Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from kbshell.consultation.voice import Voice
from kbshell.errors import counted, harmless
from kbshell.service import limits
from kbshell.service.access import FORM_COOKIE, digest
from kbshell.service.problems import Problem
from kbshell.service.site import body_of, site_of

POLICY = "default-src 'none'; img-src data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
_STYLE = Path(__file__).with_name("templates").joinpath("site.css").read_text()
_TITLES = {401: "Sign in", 403: "Not allowed", 404: "Page not found", 503: "Try again shortly"}


class PageRequest:
    """One request for a page."""

    def __init__(self, request: Request, form: list[tuple[str, str]]) -> None:
        self.request, self.site, self.path = request, site_of(request), request.path_params
        self.form: ImmutableMultiDict[str, str] = ImmutableMultiDict(form)
        self.is_post = request.method == "POST"

    def field(self, name: str) -> str:
        return self.form.get(name, "").strip()

    def show(self, template: str, status: int = 200, voice: Voice | None = None, **facts: Any) -> Response:
        """A page, whose forms carry the value of a cookie that no other site can read."""
        proof = self.request.cookies.get(FORM_COOKIE) or secrets.token_urlsafe(16)
        facts |= {"proof": proof, "lang": ((voice and voice.locale) or "en").replace("_", "-")}
        text = _environment().get_template(template).render(facts, _=voice.gettext if voice else str.format)
        response = as_page(text, status, "style-src 'self'")
        if FORM_COOKIE not in self.request.cookies:
            self.set_cookie(response, FORM_COOKIE, proof)
        return response

    def set_cookie(self, response: Response, name: str, value: str, seconds: int | None = None) -> None:
        secure = self.request.headers.get("x-forwarded-proto", self.request.scope["scheme"]) == "https"
        response.set_cookie(name, value, seconds, secure=secure, httponly=True, samesite="lax")


def page(handler: Callable[[PageRequest], Response]) -> Callable[[Request], Awaitable[Response]]:
    """Makes an endpoint that reads the form, and leaves the work to a thread."""

    @wraps(handler)
    async def endpoint(request: Request) -> Response:
        page_request = PageRequest(request, await _form_in(request) if request.method == "POST" else [])
        expected = request.cookies.get(FORM_COOKIE)
        if page_request.is_post and not (
            expected and hmac.compare_digest(digest(expected), digest(page_request.field("proof")))
        ):
            raise Problem(
                403,
                "This form came from elsewhere, or cookies are off. Reload its page and try again.",
            )
        return await run_in_threadpool(handler, page_request)

    return endpoint


async def _form_in(request: Request) -> list[tuple[str, str]]:
    text = (await body_of(request, limits.BODY_BYTES)).decode(errors="replace")
    try:
        return parse_qsl(text, keep_blank_values=True, max_num_fields=limits.ENTITIES + 20)
    except ValueError:
        raise Problem(413, f"A form may have at most {limits.ENTITIES:,} fields.") from None


def as_page(text: str, status: int, styles: str) -> Response:
    headers = {
        "Content-Security-Policy": f"{POLICY}; {styles}",
        "Referrer-Policy": "same-origin",
        "X-Robots-Tag": "noindex",
    }
    return Response(harmless(text).encode(errors="replace"), status, headers, "text/html")


def address(*parts: str) -> str:
    return "/" + "/".join(quote(part, safe="") for part in parts)


def redirect(to: str) -> Response:
    return RedirectResponse(to, 303)


def problem_page(request: Request, problem: Problem) -> Response:
    title = _TITLES.get(problem.status, "There is a problem")
    facts = {"heading": title, "detail": problem.detail}
    onward = quote(request.scope["path"]) if request.method == "GET" else "/staff"
    template = "signin.html" if problem.status == 401 else "problem.html"
    return PageRequest(request, []).show(template, problem.status, None, onward=onward, error="", **facts)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__ or ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"address": address, "style": f"/static/site.css?{digest(_STYLE)[:8]}"}
    environment.filters |= {"counted": counted}
    return environment


def compile_templates() -> None:
    """So that no visitor waits for it."""
    for name in _environment().list_templates(["html"]):
        _environment().get_template(name)


async def style(request: Request) -> Response:
    return Response(_STYLE, headers={"Cache-Control": "max-age=31536000"}, media_type="text/css")


STATIC = [Route("/static/site.css", style)]
