"""What `revise`, `tune` and `merge` share: their options, and the report that an expert reviews."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import compress
from typing import TYPE_CHECKING, Any

import click

from kbshell.errors import counted, significant
from kbshell.shell.command import (
    force_option,
    json_option,
    kb_argument,
    output_option,
    seed_option,
    time_limit_option,
)
from kbshell.shell.data_options import Callback, data_options, mapping_options, weights_option, with_all
from kbshell.shell.learning_options import class_weights_in, split_options
from kbshell.shell.outputs import BASE, Output
from kbshell.shell.screen import Screen, Styled
from kbshell.shell.session import Session

if TYPE_CHECKING:
    from kbshell.base import KnowledgeBase
    from kbshell.learning.revision.operations import Revision
    from kbshell.learning.revision.review import Quality

SHOWN = 60  # changes

goal_option = click.option("--goal", metavar="NAME", help="By default the first goal that has a column.")
class_weight_option = click.option(
    "--class-weight",
    "class_weights",
    multiple=True,
    metavar="CLASS=W",
    callback=lambda _context, _option, texts: class_weights_in(texts, ("balanced", "none")),
    help="Count each row of a class W times; or `balanced`, or `none`. By default as the base records.",
)
_OPTIONS: list[Callable[[Callback], Callback]] = [
    kb_argument,
    click.argument("data", required=False),
    output_option,
    goal_option,
    click.option(
        "--validate", metavar="FILE", help="Judge the result on this table, such as a later period."
    ),
    click.option(
        "--keep", multiple=True, metavar="COLUMN", help="Use a column that looks like an identifier."
    ),
    weights_option,
    class_weight_option,
    split_options,
    time_limit_option,
    seed_option,
    mapping_options,
    data_options,
    force_option,
    json_option,
]


def improving_options(command: Callback) -> Callback:
    """The arguments and options that `improve` takes."""
    return with_all(_OPTIONS, command)


def improve(
    session: Session,
    operation: Callable[..., "Revision"],
    *,
    kb: str,
    output: str | None,
    time_limit: float | None,
    force: bool,
    as_json: bool,
    trace: bool = False,
    **choices: Any,
) -> None:
    """Run an operation on a base and data, report on it, and hand over the result."""

    base, screen = session.open(kb), session.screen
    target = Output(output, BASE, force)
    with screen.monitor(time_limit, trace) as monitor:
        revision = operation(base, monitor=monitor, **choices)
        stopped = monitor.should_stop()
    with delivering(session, revision.base, target, as_json, changed=bool(revision.changes)):
        if as_json:
            screen.json(revision.to_json() | {"output": output})
        else:
            _report(screen, revision, stopped)
        if revision.caution:
            screen.warn(revision.caution)


@contextmanager
def delivering(
    session: Session, base: "KnowledgeBase", output: Output, as_json: bool, changed: bool = True
) -> Iterator[None]:
    """Hand over a base, then report on it: to standard error, if the base itself is the output."""
    screen = session.screen
    if changed or output or not session.in_shell:
        session.deliver(base, output, show=not as_json)
    screen.aside = not output and not session.in_shell
    try:
        yield
        if output and not as_json:
            screen.say(f"Wrote {output}.")
    finally:
        screen.aside = False


def _report(screen: Screen, revision: "Revision", stopped: bool) -> None:
    from kbshell.learning.revision.review import leaving_out

    before, after = revision.before, revision.after
    if stopped:
        screen.say(Styled("It was stopped early, and more changes may pay.", "warning"))
    if revision.changes:
        _show_changes(screen, revision)
    elif not stopped:
        screen.say(Styled("The data do not improve the base, so nothing was changed.", "heading"))
    (first, second), was, now = _figures(before), _figures(before).values(), _figures(after).values()
    one, other = (f"{old} → {new}" if revision.changes else old for old, new in zip(was, now))
    screen.say(f"{first[0].upper()}{first[1:]} {one} and {second} {other}, {revision.basis}.")
    if revision.changes:
        figures = ", ".join(f"{name} {figure}" for name, figure in _figures(revision.training).items())
        basis = f"on all {counted(revision.rows, 'row')} of the data{leaving_out(revision.wild)}"
        screen.say(Styled(f"The new base {basis}: {figures}.", "dim"))
    elif after != before:
        screen.say(Styled(f"The best attempt had {' and '.join(now)}.", "dim"))
    if revision.fidelity is not None:
        screen.say(
            f"Fidelity {revision.fidelity:.1%}: so often the extracted rules decide as the tuned weights."
        )
    show_broken_tests(screen, revision.broken_tests)


def _show_changes(screen: Screen, revision: "Revision") -> None:
    from kbshell.learning.revision.evidence import is_only_for_gaps
    from kbshell.shell.differences import show_diff
    from kbshell.workbench.diff import Diff

    changes = revision.changes.changes
    real = [not is_only_for_gaps(change) for change in changes]
    if not any(real):
        real = [True] * len(changes)
    show_diff(screen, Diff([*compress(changes, real)]), SHOWN, [*compress(revision.evidence, real)])
    unshown = (change.new or change.old for change, is_real in zip(changes, real) if not is_real)
    if others := {rule.premise for rule in unshown}:  # type: ignore[union-attr]
        what = counted(len(others), "more rule")
        screen.say(
            Styled(f"In {what}, only the starting odds or what a missing answer counts for moved.", "dim")
        )


def _figures(score: "Quality") -> dict[str, str]:
    if score._fields[0] == "r2":
        return {"R²": f"{score[0]:.3f}", "RMSE": significant(score[1], 5)}
    return {"accuracy": f"{score[0]:.1%}", "log loss": f"{score[1]:.3f}"}


def show_broken_tests(screen: Screen, titles: list[str]) -> None:
    for title in titles:
        screen.say(Styled(f'✗ The test "{title}" now fails.', "bad"))
