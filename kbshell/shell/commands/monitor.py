"""`kbshell monitor`: compare new rows with those that a base was learned from."""

from typing import TYPE_CHECKING

import click

from kbshell.data.options import ReadOptions
from kbshell.errors import counted
from kbshell.shell.command import FINDINGS, Command, json_option, kb_argument, pass_session
from kbshell.shell.data_options import data_options, mapping_options, weights_option
from kbshell.shell.screen import Screen, Styled
from kbshell.shell.session import Session

if TYPE_CHECKING:
    from kbshell.scoring.monitoring import Monitoring, PeriodLength


@click.command("monitor", cls=Command)
@kb_argument
@click.argument("data")
@click.option("--goal", metavar="NAME", help="The goal to watch, where there are several.")
@click.option(
    "--by", "--period", "by", metavar="COLUMN", help="A column of dates or periods to split the rows by."
)
@click.option(
    "--every",
    type=click.Choice(["day", "week", "month", "quarter", "year"]),
    default="month",
    help="The period that dates are grouped into; a month if not given.",
)
@click.option(
    "--against", metavar="DATA", help="Earlier rows to compare with, in place of the base's profile."
)
@weights_option
@mapping_options
@data_options
@json_option
@pass_session
def command(
    session: Session,
    /,
    kb: str,
    data: str,
    goal: str | None,
    by: str | None,
    weights: str | None,
    every: "PeriodLength",
    against: str | None,
    options: ReadOptions,
    as_json: bool,
) -> None:
    """Compare the rows of DATA with those that KB was learned from, and fail on an alert.

    No labels are needed. If DATA has them, calibration and accuracy are checked too.

    \b
    Examples:
      kbshell monitor credit.kb this-month.csv
      kbshell monitor credit.kb this-year.csv --by applied --every quarter
    """
    from kbshell.scoring.monitoring import monitor

    screen, base = session.screen, session.open(kb)
    with screen.monitor(partial=False) as listener:
        result = monitor(
            base,
            data,
            goal=goal,
            by=by,
            weights=weights,
            every=every,
            against=against,
            options=options,
            listener=listener,
        )
    screen.json(result.to_data()) if as_json else _show(screen, result)
    if result.alerts:
        raise click.exceptions.Exit(FINDINGS)


def _show(screen: Screen, result: "Monitoring") -> None:
    overall, weighted = result.overall, f", weighted by `{result.weights}`" if result.weights else ""
    screen.say(Styled(result.goal, "heading"), f" in {counted(overall.rows, 'row')}{weighted}\n")
    rows = [
        (
            name,
            f"{each.psi:.3f}",
            f"{each.missing:.1%}",
            f"{each.learned_missing:.1%}",
            "" if each.new_values is not None else f"{each.out_of_range:.1%}",
            "" if each.new_values is None else f"{sum(each.new_values.values()) / overall.rows:.1%}",
        )
        for name, each in sorted(overall.inputs.items(), key=lambda entry: -entry[1].psi)
    ]
    if overall.score_psi is not None:
        rows.insert(0, ("(the score)", f"{overall.score_psi:.3f}", "", "", "", ""))
    screen.table(["input", "PSI", "missing", "was", "out of range", "new values"], rows, "lrrrrr")
    for kind, (expected, observed) in overall.outcomes.items():
        style = ".1%" if "accuracy" in overall.outcomes else ",.5g"  # a number has no accuracy
        title = "Accuracy of the decided rows" if kind == "accuracy" else kind.capitalize()
        screen.say(f"{title}: {observed:{style}} observed, {expected:{style}} expected.")
    if result.periods:
        screen.say()
        _show_periods(screen, result)
    screen.say()
    for alert in result.alerts:
        screen.say(Styled("alert: ", "bad"), f"{alert.period}: " if alert.period else "", alert.message)
    screen.say(f"{counted(len(result.alerts), 'alert')}." if result.alerts else Styled("No alert.", "good"))


def _show_periods(screen: Screen, result: "Monitoring") -> None:
    rows = []
    for name, period in result.periods.items():
        psi, shifted = max(((each.psi, input_) for input_, each in period.inputs.items()), default=(0, ""))
        score = "" if period.score_psi is None else f"{period.score_psi:.3f}"
        accuracy = f"{period.outcomes['accuracy'][1]:.1%}" if "accuracy" in period.outcomes else ""
        alerts = sum(alert.period == name for alert in result.alerts)
        rows.append((name, f"{period.rows:,}", score, f"{psi:.3f}", shifted, accuracy, alerts or ""))
    screen.table(
        ["period", "rows", "score's PSI", "highest PSI", "of", "accuracy", "alerts"], rows, "lrrrlrr"
    )
