"""Runs the application under uvicorn, in one process or several."""

import gc
import json
import os
import socket
import sys
from contextlib import suppress
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from kbshell.errors import KbshellError
from kbshell.service.app import application
from kbshell.service.protocol import JoiningProtocol
from kbshell.service.settings import Settings
from kbshell.service.site import Site
from kbshell.service.web import compile_templates

_SETTINGS = "KBSHELL_SERVICE_SETTINGS"  # how worker processes are told
_LOGGING: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "loggers": {
        "kbshell.service": {"handlers": ["stderr"], "level": "INFO", "propagate": False},
        "uvicorn.error": {"handlers": ["stderr"], "level": "WARNING", "propagate": False},
    },
}


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise KbshellError(f"Cannot listen on {host}, port {port}: {error.strerror or error}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listener.set_inheritable(True)
    return listener


def run(site: Site, listener: socket.socket, workers: int) -> None:
    """Until it is interrupted. There is no access log, since a consultation's address is its key."""
    config = uvicorn.Config(
        f"{__name__}:worker" if workers > 1 else lambda: _tuned(site),
        factory=True,
        workers=workers,
        log_config=_LOGGING,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        http=JoiningProtocol,
        ws="none",
        timeout_graceful_shutdown=10,
        timeout_worker_healthcheck=60,
    )
    with suppress(KeyboardInterrupt):
        if workers > 1:
            os.environ[_SETTINGS] = json.dumps(site.settings)
            site.close()
            Multiprocess(config, [listener]).run()
        else:
            uvicorn.Server(config).run([listener])


def worker() -> ASGIApp:
    return _tuned(Site(Settings(*json.loads(os.environ[_SETTINGS]))))


def _tuned(site: Site) -> ASGIApp:
    sys.setswitchinterval(0.001)  # so that a thread with long work soon lets a quick request pass
    compile_templates()
    for served in site.served_bases.values():
        served.snapshot.rehearse()
    app = application(site)
    # A full collection would stop every request while it went through all that has been loaded, and the
    # default threshold would collect several times within one batch of decisions.
    gc.collect()
    gc.freeze()
    gc.set_threshold(10_000)
    return app
