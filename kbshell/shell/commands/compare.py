"""`kbshell compare`: cross-validate learners side by side."""

from typing import TYPE_CHECKING, Any

import click

from kbshell.errors import KbshellError, counted, significant
from kbshell.shell.command import Command, json_option, pass_session, seed_option, time_limit_option
from kbshell.shell.data_options import data_options
from kbshell.shell.learning_options import row_options
from kbshell.shell.screen import Styled
from kbshell.shell.session import Session

if TYPE_CHECKING:
    from kbshell.learning.comparison import MethodScore


@click.command("compare", cls=Command)
@click.argument("data")
@click.option("--methods", metavar="A,B", help="The learners, each with any settings; or `all`.")
@click.option("--target", metavar="COLUMN", help="What to predict; by default the last column.")
@click.option("--folds", type=click.IntRange(2), default=5, metavar="N", help="How many folds; 5 by default.")
@click.option("--cut", "cuts", multiple=True, type=float, metavar="X", help="Bin a numeric target there.")
@click.option("--keep", multiple=True, metavar="COLUMN", help="Use an identifier or a date as it is.")
@row_options
@time_limit_option
@seed_option
@data_options
@json_option
@pass_session
def command(
    session: Session, /, methods: str | None, time_limit: float | None, as_json: bool, **choices: Any
) -> None:
    """Cross-validate learners on the same folds, and list their accuracy, log loss, size and time.

    Without --methods, it takes a few quick ones of different families, with logistic (or linear) regression
    and boosted trees as baselines. The best by log loss comes first. Ctrl-C shows those that are done.

    \b
    Examples:
      kbshell compare clients.csv
      kbshell compare clients.csv --methods kex+,cn2,svm --folds 10
      kbshell compare clients.csv --methods "id3,id3 criterion=gini prune=no"
    """
    from kbshell.learning.comparison import compare

    screen = session.screen
    with screen.monitor(time_limit) as monitor:
        result = compare(**choices, methods=methods, monitor=monitor)
    reasons = [f"No result for {method}. {reason}" for method, reason in result.unfinished.items()]
    if not result.methods:
        raise KbshellError("\n".join(reasons))
    if as_json:
        screen.json(result)
    else:
        how = f"by {result.folds}-fold cross-validation" if result.folds > 1 else "scored on the latest"
        how += f", weighted by `{choices['weights']}`" if choices["weights"] else ""
        screen.say(Styled(result.target, "heading"), f" in {counted(result.rows, 'row')}, {how}\n")
        figures = ["R²", "±", "RMSE"] if result.baseline is None else ["accuracy", "±", "log loss"]
        screen.table(
            ["method", *figures, "rules", "conditions", "saved", "time"],
            map(_row, result.methods),
            "lrrrrrrr",
        )
        commonest = "" if result.baseline is None else f"Always the commonest class: {result.baseline:.1%}. "
        screen.say(Styled(f"\n{commonest}Size and time are for one fold.", "dim"))
    for reason in reasons:
        screen.warn(reason)


def _row(standing: "MethodScore") -> list[object]:
    counts = ("–" if count is None else f"{count:,.0f}" for count in (standing.rules, standing.conditions))
    if standing.r2 is None:
        figures = f"{standing.accuracy:.1%}", f"{100 * standing.spread:.1f}", f"{standing.log_loss:.3f}"
    else:
        figures = f"{standing.r2:.3f}", f"{standing.spread:.3f}", significant(standing.rmse or 0, 5)
    saved = "–" if standing.bytes is None else f"{standing.bytes / 1000:,.1f} kB"
    first, spread, last = figures
    return [standing.method, first, Styled(spread, "dim"), last, *counts, saved, f"{standing.seconds:,.2f} s"]
