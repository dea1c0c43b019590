"""`kbshell serve`: consultations in a browser, and decisions over HTTP."""

import os

import click

from kbshell.service.settings import DEFAULT_STORE, Settings
from kbshell.shell.command import Command, pass_session
from kbshell.shell.screen import Styled
from kbshell.shell.session import Session


@click.command("serve", cls=Command)
@click.argument("bases", metavar="KB...", nargs=-1, required=True)
@click.option(
    "--host",
    default="127.0.0.1",
    metavar="ADDRESS",
    help="Where to listen. By default, on this machine only.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, metavar="N", help="By default 8000; 0 for any."
)
@click.option(
    "--workers", type=click.IntRange(1, 256), default=1, metavar="N", help="The number of processes."
)
@click.option(
    "--store",
    default=DEFAULT_STORE,
    envvar="KBSHELL_STORE",
    metavar="PATH|URL",
    help=f"A SQLite file or a postgresql:// URL. By default {DEFAULT_STORE}.",
)
@click.option(
    "--allow-host",
    "names",
    multiple=True,
    metavar="NAME",
    help="A name under which it is reached. May be repeated.",
)
@click.option(
    "--public", is_flag=True, help="Let anyone who can reach it consult in a browser, with no token."
)
@click.option(
    "--keep-days", type=click.IntRange(1, 99999), metavar="N", help="Delete decisions once they are older."
)
@click.option("--new-token", is_flag=True, help="Replace the token, and show the new one.")
@pass_session
def command(
    session: Session,
    bases: tuple[str, ...],
    host: str,
    port: int,
    workers: int,
    store: str,
    names: tuple[str, ...],
    public: bool,
    keep_days: int | None,
    new_token: bool,
) -> None:
    """Serve consultations to browsers and decisions to programs, and record every decision.

    A changed file is taken up as soon as it loads and its tests pass. The variable KBSHELL_TOKEN, if set,
    replaces the token that is generated at the first start.

    \b
    Examples:
      kbshell serve family triage
      kbshell serve credit.kb --workers 4 --store postgresql://db/decisions --allow-host credit.example.org
    """
    from kbshell.service import server
    from kbshell.service.access import issue_token
    from kbshell.service.site import Site

    screen = session.screen
    settings = Settings(bases, store, host, names, public, os.environ.get("KBSHELL_TOKEN") or None, keep_days)
    with server.listen(host, port) as listener:
        site = Site(settings)
        token = None if settings.token else issue_token(site.store, new_token)
        site.access.refresh()
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        for name, served in site.served_bases.items():
            screen.say(f"{name}  {address}/{name}", Styled(f"  version {served.snapshot.version}", "dim"))
            if served.obstacle:
                screen.warn(f"This is the version that was last published, because {served.obstacle}")
        screen.say(f"Decisions are recorded in {site.store}, and shown at {address}/staff")
        if token:
            screen.say("Token: ", Styled(token, "heading"))
            screen.say(Styled("Keep it: it is shown only now. --new-token replaces it.", "dim"))
        if settings.is_exposed:
            screen.say(f"The API {'needs' if public else 'and consultations need'} the token.")
        screen.note(f"Serving on {address}. Ctrl-C stops.")
        server.run(site, listener, workers)
