"""`kbshell stream`: predict each row of a file or a pipe, then learn it."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from kbshell.data.options import ReadOptions
from kbshell.errors import KbshellError, counted
from kbshell.shell.command import (
    Command,
    extra_output_option,
    force_option,
    json_option,
    pass_session,
    seed_option,
    time_limit_option,
    trace_option,
)
from kbshell.shell.data_options import data_options
from kbshell.shell.outputs import MODEL, STREAM, Output, result_and_state, unnamed_state
from kbshell.shell.session import Session

if TYPE_CHECKING:
    from kbshell.learning.streams.streaming import Stream


@click.command("stream", cls=Command)
@click.argument("data")
@click.option("--target", metavar="COLUMN", help="What to predict; by default the last column.")
@click.option("--method", metavar="NAME", help="An incremental learner; by default `adaptive`.")
@click.option("--option", "pairs", multiple=True, metavar="KEY=VALUE", help="Any setting of the method.")
@click.option("--increasing", multiple=True, metavar="COLUMN", help="More of it never lowers the belief.")
@click.option("--decreasing", multiple=True, metavar="COLUMN", help="More of it never raises the belief.")
@click.option("--toward", metavar="CLASS", help="The class whose belief those two options speak of.")
@click.option("--obey", type=click.Path(), metavar="BASE", help="Keep what it excludes or keeps monotone.")
@click.option("--keep", multiple=True, metavar="COLUMN", help="Use an identifier or a date as it is.")
@extra_output_option
@click.option("--save", type=click.Path(), metavar="FILE", help="Keep the whole state there, as plain data.")
@click.option("--resume", type=click.Path(), metavar="FILE", help="Go on from a saved state.")
@click.option("--skip", type=click.IntRange(0), metavar="N", help="Pass over the first N rows.")
@click.option("--predict", is_flag=True, help="Print each prediction, as a line of JSON.")
@time_limit_option
@trace_option
@seed_option
@data_options
@force_option
@json_option
@pass_session
def command(
    session: Session,
    /,
    data: str,
    obey: str | None,
    output: str | None,
    save: str | None,
    resume: str | None,
    skip: int | None,
    predict: bool,
    time_limit: float | None,
    trace: bool,
    options: ReadOptions,
    force: bool,
    as_json: bool,
    **choices: Any,
) -> None:
    """Learn row by row, predicting each row first, and report when the rules change.

    DATA is a table, or - for a pipe, whose rows are taken as they arrive. The files of -o and --save are
    kept up to date while it runs. Ctrl-C stops, and keeps the state.

    \b
    Examples:
      kbshell stream orders.csv --target late -o now.kb
      tail -n +1 -f orders.csv | kbshell stream - --predict --save orders.json
      kbshell stream june.csv --resume orders.json --save orders.json
    """
    from kbshell.shell.following import Reporter

    if predict and as_json:
        raise click.UsageError("--predict prints JSON lines of its own, so leave out --json.")
    destination, state = result_and_state(output, MODEL, save, STREAM, resume, force)
    if state and not (force or state.updating) and os.path.isfile(state.name) and os.path.getsize(state.name):
        # The rows that the saved stream learned may be gone for good.
        raise KbshellError(f"{save} holds a stream. Add --resume {save} to go on, or --force to start anew.")
    constraints = {name: choices.pop(name) for name in ("keep", "increasing", "decreasing", "toward")}
    stream = _resumed(resume, **choices) if resume else _begun(**choices)
    stream.obey(obey, **constraints)
    with session.screen.monitor(time_limit, trace) as monitor, _stopping_on_sigterm():
        reporter = Reporter(session, stream, destination, state, predict, as_json)
        try:
            stream.follow(data, options, skip=skip, monitor=monitor, listener=reporter)
        except (KbshellError, BrokenPipeError) as error:
            # After a closed output, a file can go on from its last checkpoint.
            if (data == "-" or isinstance(error, KbshellError)) and not state.is_refused:
                _keep(session, stream, state, stopped=data == "-")
            raise
        _keep(session, stream, state, monitor.should_stop())
    if not stream.rows and not monitor.should_stop():
        raise KbshellError(f"There is nothing to learn from: no row has a value of `{stream.target}`.")
    reporter.conclude()


def _begun(method: str | None, target: str | None, pairs: tuple[str, ...], seed: int) -> "Stream":
    from kbshell.learning import settings
    from kbshell.learning.streams import DEFAULT_STREAM_METHOD
    from kbshell.learning.streams.streaming import Stream

    method = method or DEFAULT_STREAM_METHOD
    learner = settings.configured(method, settings.pairs(pairs, "window=500"), seed)
    return Stream(method, target, **vars(learner))


def _resumed(
    path: str, method: str | None, target: str | None, pairs: tuple[str, ...], seed: int
) -> "Stream":
    from kbshell.data.sheet import find_header
    from kbshell.learning import settings
    from kbshell.learning.streams.streaming import Stream

    stream = Stream.load(path)
    if method not in (None, stream.method) or (target and not find_header(target, [stream.target])):
        raise KbshellError(f"{path} learns `{stream.target}` with `{stream.method}`, and that cannot change.")
    if vars(settings.configured(stream.method, stream.settings | settings.pairs(pairs))) != stream.settings:
        raise KbshellError(f"{path} keeps its settings, so leave out --option.")
    return stream


def _keep(session: Session, stream: "Stream", state: Output, stopped: bool) -> None:
    """Save the state where it was asked for. That of a stopped stream is kept even if it was not."""
    if stream.rows and (state or stopped):
        state = state or unnamed_state("stopped-stream.json", STREAM)
        state.write(stream.to_text())
        if stopped:
            session.screen.note(
                f"Stopped after {counted(stream.rows, 'row')}. To go on, add --resume {state}"
            )


@contextmanager
def _stopping_on_sigterm() -> Iterator[None]:
    """A stream may run as a service, which is stopped with that signal."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
