"""`kbshell stream`: predict each row of a file or a pipe, then learn it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kbshell.data.options import ReadOptions
from kbshell.errors import KbshellError, counted
from kbshell.files import user_file
from kbshell.shell.command import (
    Command,
    force_option,
    json_option,
    output_option,
    pass_session,
    seed_option,
    time_limit_option,
    trace_option,
)
from kbshell.shell.data_options import data_options
from kbshell.shell.session import Session

if TYPE_CHECKING:
    from kbshell.learning.streams.streaming import Stream


@click.command("stream", cls=Command)
@click.argument("data")
@click.option("--target", metavar="COLUMN", help="What to predict; by default the last column.")
@click.option("--method", metavar="NAME", help="An incremental learner; by default `adaptive`.")
@click.option("--option", "pairs", multiple=True, metavar="KEY=VALUE", help="Any setting of the method.")
@output_option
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
    _check_outputs(output, save, data, resume, force)
    stream = _resumed(resume, **choices) if resume else _begun(**choices)
    with session.screen.monitor(time_limit, trace) as monitor, _stopping_on_sigterm():
        reporter = Reporter(session, stream, output, save, predict, as_json)
        try:
            stream.follow(data, options, skip=skip, monitor=monitor, audience=reporter)
        except (KbshellError, BrokenPipeError) as error:
            if data == "-" or isinstance(error, KbshellError):  # a file can go on from its last checkpoint
                _keep(session, stream, save, stopped=data == "-")
            raise
        _keep(session, stream, save, monitor.should_stop())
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


def _check_outputs(output: str | None, save: str | None, data: str, resume: str | None, force: bool) -> None:
    from kbshell.learning.streams.course import is_saved_stream
    from kbshell.provenance import check_output

    check_output(output, [data, resume], force)
    check_output(save, [data], force)
    if output and save and Path(output).resolve() == Path(save).resolve():
        raise KbshellError("The model and the state need a file each: give -o and --save different names.")
    if save and not force and Path(save).is_file() and Path(save).stat().st_size:
        if not is_saved_stream(save):
            raise KbshellError(f"{save} is not a saved stream. Choose another name, or add --force.")
        if not resume or Path(resume).resolve() != Path(save).resolve():  # its rows may be gone for good
            raise KbshellError(
                f"{save} holds a stream. Add --resume {save} to go on, or --force to start anew."
            )


def _keep(session: Session, stream: "Stream", save: str | None, stopped: bool) -> None:
    """Save the state where it was asked for. That of a stopped stream is kept even if it was not."""
    path = save or (user_file("state", "stopped-stream.json") if stopped else None)
    if path and stream.rows:
        stream.save(path)
        if stopped:
            session.screen.note(f"Stopped after {counted(stream.rows, 'row')}. To go on, add --resume {path}")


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
