"""`kbshell evolve`: rules that evolve from an environment's rewards."""

from typing import TYPE_CHECKING, Any

import click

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
from kbshell.shell.outputs import BASE, RUN, Output, result_and_state, unnamed_state
from kbshell.shell.screen import Screen, Styled, first_lines
from kbshell.shell.session import Session

if TYPE_CHECKING:
    from kbshell.learning.evolution.evolving import Evolution

SHOWN = 12  # rules, and points of the curve
BAR = 30


@click.command("evolve", cls=Command)
@click.argument("environment", metavar="ENV")
@click.option(
    "--method", metavar="NAME", help="xcs (the default), michigan, animat, pittsburgh, q-learning or neural."
)
@click.option(
    "--trials", type=click.IntRange(1), metavar="N", help="How many in all; by default, until solved."
)
@extra_output_option
@click.option("--max-rules", type=click.IntRange(0), metavar="N", help="At most so many in the base.")
@click.option("--population", type=int, metavar="N", help="The number of classifiers or individuals.")
@click.option("--memory", type=int, metavar="BITS", help="Internal state, for cells that look alike.")
@click.option("--option", "pairs", multiple=True, metavar="KEY=VALUE", help="Any parameter of the method.")
@click.option("--change-at", type=click.IntRange(1), metavar="N", help="Rewire the actions after that trial.")
@click.option("--test-on", metavar="ENV", help="Measure the result elsewhere, such as in another maze.")
@click.option("--save", type=click.Path(), metavar="FILE", help="Save the whole run as plain data.")
@click.option("--resume", type=click.Path(), metavar="FILE", help="Go on with a saved run.")
@trace_option
@time_limit_option
@seed_option
@click.option("--target", metavar="COLUMN", help="What to predict in a table; by default the last column.")
@click.option("--keep", multiple=True, metavar="COLUMN", help="Use an identifier or a date as it is.")
@data_options
@force_option
@json_option
@pass_session
def command(
    session: Session,
    /,
    output: str | None,
    pairs: tuple[str, ...],
    save: str | None,
    trace: bool,
    time_limit: float | None,
    force: bool,
    as_json: bool,
    **choices: Any,
) -> None:
    """Evolve rules by trial and reward, and compact them into a knowledge base.

    ENV is multiplexer-N; a maze file, or the mazes grove, rooms and twins; robot; pendulum; noughts,
    noughts-perfect or noughts-learning; a table; or a Gymnasium name such as Taxi-v4.
    Ctrl-C stops, and keeps the run.

    \b
    Examples:
      kbshell evolve multiplexer-11 -o multiplexer.kb
      kbshell evolve grove --method animat --trials 4000 --change-at 2000
      kbshell evolve twins --memory 1 --save twins.json
    """
    from kbshell.learning import settings
    from kbshell.learning.evolution.evolving import NO_RULES, prepare

    target, state = result_and_state(output, BASE, save, RUN, choices["resume"], force)
    if click.get_current_context().get_parameter_source("seed") is click.core.ParameterSource.DEFAULT:
        del choices["seed"]  # a resumed run has its own
    choices = {name: value for name, value in choices.items() if value is not None}
    screen = session.screen
    with screen.monitor(time_limit, trace) as monitor:
        evolution = prepare(**choices, settings=settings.pairs(pairs, "discount=0.9"), monitor=monitor)
        has_rules = not evolution.run.settings.memory
        if output and not has_rules:
            raise KbshellError(f"{NO_RULES}. Use --save in place of -o.")
        evolution.finished = evolution.run.advance(monitor)
    _keep(screen, evolution, state)
    if has_rules:
        session.deliver(evolution.kb, target, show=False)
    if as_json:
        screen.json(_figures(evolution, has_rules) | {"output": output})
        return
    _show_curve(screen, evolution)
    if has_rules:
        _show_rules(screen, evolution, target.name)


def _keep(screen: Screen, evolution: "Evolution", state: Output) -> None:
    """Save the run where it was asked for. One that was stopped is kept even if it was not."""
    from kbshell.learning.evolution.checkpoint import run_text

    if not evolution.finished:
        state = state or unnamed_state("stopped-run.json", RUN)
    if state:
        state.write(run_text(evolution.run))
    if not evolution.finished:
        screen.note(f"Stopped after {counted(evolution.trials, 'trial')}. To go on, add --resume {state}")


def _figures(evolution: "Evolution", has_rules: bool) -> dict[str, Any]:
    run = evolution.run
    figures = {
        "performance": evolution.performance,
        "trials": evolution.trials,
        "measure": run.task.measure.name,
        "best": evolution.examination.task.best,
        "method": run.plan.method,
        "finished": evolution.finished,
        "classifiers": evolution.classifiers,
    }
    for name in ("agreement", "kb_performance"):
        figures[name] = getattr(evolution, name) if has_rules else None
    figures["rules"], figures["conditions"] = evolution.kb.size if has_rules else (None, None)
    return figures | {"curve": evolution.curve}


def _show_curve(screen: Screen, evolution: "Evolution") -> None:
    curve, task, change = evolution.curve, evolution.examination.task, evolution.run.plan.change_at or 0
    turn = 1 + sum(point.trials < change for point in curve)  # the first point after the change
    places = {round(step * (len(curve) - 1) / (SHOWN - 1)) for step in range(SHOWN)}
    places |= {turn - 1, turn, turn + 1} if change else set()
    values = [point.performance for point in curve]
    low, high = min([0.0, *values]), max([0.0, *values])
    rows = [
        (
            f"{trials:,}",
            f"{value:.4g}",
            Styled("█" * round(BAR * (value - low) / (high - low or 1)), "accent"),
            "after the change" if change and place == turn else "",
        )
        for place, (trials, value) in enumerate(curve)
        if place in places
    ]
    screen.table(("trials", task.measure.name, "", ""), rows, "rr")
    elsewhere = " in the test environment" if evolution.examination is not evolution.run.original else ""
    screen.say()
    screen.say(
        Styled(f"{task.measure.name.capitalize()}{elsewhere}: {evolution.performance:.4g}", "heading"),
        f" for the best policy of {counted(evolution.trials, 'trial')}",
        "." if task.best is None else f" ({task.best:.4g} solves the task).",
    )


def _show_rules(screen: Screen, evolution: "Evolution", output: str) -> None:
    from kbshell.language import format_statement

    rules, count = evolution.kb.theory.rules, evolution.classifiers
    screen.say()
    for line in first_lines([*map(format_statement, rules)], SHOWN):
        screen.say(line)
    screen.say()
    source = counted(count, "classifier") if count else "the policy"
    screen.say(
        Styled(f"Compacted {source} to {counted(evolution.kb.size.rules, 'rule')}", "heading"),
        f" and wrote {output}." if output else ".",
    )
    screen.say(
        f"They make the same choice in {evolution.agreement:.1%} of the situations met,",
        f" and score {evolution.kb_performance:.4g} by themselves.",
    )
