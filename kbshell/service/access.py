"""Who may ask for what: the Host and Origin headers, the token, and the proof that a form is our own."""

import hashlib
import hmac
import secrets
import socket
import time
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.requests import Request

from kbshell.data.store import Store
from kbshell.errors import KbshellError
from kbshell.service.problems import Problem
from kbshell.service.settings import Settings, is_loopback

SESSION_COOKIE, FORM_COOKIE = "kbshell_staff", "kbshell_form"
SESSION_SECONDS = 12 * 3600
SHORTEST_TOKEN = 16


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue_token(store: Store, renew: bool) -> str | None:
    """A new token, unless the store has one. Only its hash is kept, so it can be shown only now."""
    token = secrets.token_urlsafe(32)
    return token if store.set("token", digest(token), replace=renew) else None


class Access:
    def __init__(self, settings: Settings, store: Store) -> None:
        if settings.token is not None and len(settings.token) < SHORTEST_TOKEN:
            raise KbshellError(f"A token needs at least {SHORTEST_TOKEN} characters.")
        self._settings, self._store, self._exposed = settings, store, settings.is_exposed
        own = [settings.host, socket.gethostname()] * (not is_loopback(settings.host))
        self._names = {_hostname(name) for name in (*settings.names, *own)}
        self._is_known = lru_cache(256)(self._knows)
        self._digest = ""
        self.refresh()

    def refresh(self) -> None:
        """Another process may have renewed the token."""
        token = self._settings.token
        self._digest = digest(token) if token else self._store.setting("token") or secrets.token_hex()

    def check_origin(self, host: str, origin: str | None) -> None:
        """Refuses DNS rebinding, and requests that a browser sends for another site."""
        if not self._is_known(host):
            raise Problem(
                400, fields={("Host",): "The Host header names a host that this server does not answer to."}
            )
        if (
            origin is not None
            and origin.partition("://")[2] != host
            and _hostname(origin) not in self._proxies()
        ):
            raise Problem(403, fields={("Origin",): "The Origin header names another site."})

    def _proxies(self) -> set[str]:
        return set(map(_hostname, self._settings.names))

    def _knows(self, host: str) -> bool:
        name = _hostname(host)
        if is_loopback(name) or (name and name in self._names):
            return True
        try:  # an address cannot be made to point elsewhere, as a name can
            return bool(ip_address(name)) and not is_loopback(self._settings.host)
        except ValueError:
            return False

    def is_local(self, request: Request) -> bool:
        """A request that came through a proxy is not, even on loopback."""
        return not self._exposed and _PROXY_HEADERS.isdisjoint(dict(request.scope["headers"]))

    def accepts(self, token: str) -> bool:
        return hmac.compare_digest(digest(token), self._digest)

    def has_token(self, request: Request) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and self.accepts(token.strip())

    def is_staff(self, request: Request) -> bool:
        until, _, _ = (session := request.cookies.get(SESSION_COOKIE, "")).partition(".")
        if not (until.isdecimal() and len(until) < 12 and int(until) > time.time()):
            return self.has_token(request)
        return hmac.compare_digest(digest(session), digest(self.session(int(until)))) or self.has_token(
            request
        )

    def session(self, until: int) -> str:
        """The cookie of someone who has signed in."""
        return f"{until}.{hmac.new(self._digest.encode(), str(until).encode(), 'sha256').hexdigest()}"

    def may_consult(self, request: Request) -> bool:
        return self._settings.public or self.is_local(request) or self.is_staff(request)


_PROXY_HEADERS = frozenset({b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-real-ip"})


def _hostname(address: str) -> str:
    try:
        return urlsplit(address if "://" in address else f"//{address}").hostname or ""
    except ValueError:
        return ""
