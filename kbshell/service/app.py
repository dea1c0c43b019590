"""The application: every request is checked, routed, and answered in its own kind even when refused."""

import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from traceback import format_tb

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from kbshell.data.database import Unavailable
from kbshell.errors import KbshellError
from kbshell.service import api, author, consulting, staff, verdicts
from kbshell.service.problems import Problem
from kbshell.service.site import Site
from kbshell.service.web import STATIC, problem_page

_FOR_PROGRAMS = ("/api", "/health", "/metrics", "/openapi.json")
_HEADERS = [(b"x-content-type-options", b"nosniff")]
_UNCACHED = [*_HEADERS, (b"cache-control", b"no-store")]

log = logging.getLogger("kbshell.service")


def application(site: Site) -> ASGIApp:
    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        with site.maintained():
            yield

    lifecycle = Router(lifespan=lifespan)
    pages = [*STATIC, *staff.ROUTES, *author.ROUTES, *consulting.ROUTES, *verdicts.ROUTES]

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await lifecycle(scope, receive, send)
            return
        began, path, request = time.perf_counter(), scope["path"], Request(scope, receive)
        is_api = path.startswith("/api/") or path in _FOR_PROGRAMS
        scope["site"] = site
        try:
            if path != "/health":  # which tells nothing, and is asked for under any name
                _check_origin(site, scope)
            response = await _endpoint(api.ROUTES if is_api else pages, scope)(request)
        except ClientDisconnect:
            return
        except Exception as error:
            response = _refusal(site, request, error, is_api)
        response.raw_headers += _HEADERS if path.startswith("/static/") else _UNCACHED
        await response(scope, receive, send)
        route = scope["endpoint"].__name__ if "endpoint" in scope else "none"
        site.metrics.observe(route, response.status_code, time.perf_counter() - began)

    return app


def _check_origin(site: Site, scope: Scope) -> None:
    headers = dict(scope["headers"])
    origin = headers.get(b"origin")
    site.access.check_origin(headers.get(b"host", b"").decode("latin-1"), origin and origin.decode("latin-1"))


def _endpoint(routes: Sequence[Route], scope: Scope) -> Callable[[Request], Awaitable[Response]]:
    """Starlette's router would wrap it in five more coroutines, which take a tenth of a decision's time."""
    for route in routes:
        if found := route.path_regex.match(scope["path"]):
            scope["endpoint"], scope["path_params"] = route.endpoint, found.groupdict()
            if scope["method"] not in (methods := route.methods or ()):
                allowed = {"Allow": ", ".join(sorted(methods))}
                raise Problem(405, "This address does not take this method.", headers=allowed)
            return route.endpoint
    raise Problem(404, "There is nothing at this address.")


def _refusal(site: Site, request: Request, error: Exception, is_api: bool) -> Response:
    problem = _as_problem(site, error)
    if is_api:
        response = api.as_json(problem.to_json(), problem.status, "application/problem+json")
    else:
        response = problem_page(request, problem)
    response.headers.update(
        {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "5"}}.get(problem.status, {})
    )
    response.headers.update(problem.headers)
    return response


def _as_problem(site: Site, error: Exception) -> Problem:
    if isinstance(error, Problem):
        return error
    if isinstance(error, Unavailable):
        if not site.is_failing:
            log.error("%s", error)
        site.is_failing = True
        return Problem(503, "The store cannot be used just now, so nothing was decided. Try again shortly.")
    if isinstance(error, KbshellError):
        return Problem(422, str(error))
    # The message might quote an answer, so the log gets the place alone.
    log.error("%s\n%s", type(error).__name__, "".join(format_tb(error.__traceback__)))
    return Problem(500, "Something went wrong in the server. Its log has the place.")
