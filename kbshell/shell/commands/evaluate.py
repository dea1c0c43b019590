"""`kbshell evaluate`: score a model against known outcomes."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from kbshell.data.options import ReadOptions
from kbshell.errors import counted
from kbshell.shell.command import Command, json_option, kb_argument, pass_session
from kbshell.shell.data_options import data_options, mapping_options
from kbshell.shell.scoring import Chosen, deciding_options
from kbshell.shell.screen import Screen, Styled
from kbshell.shell.session import Session

if TYPE_CHECKING:
    from kbshell.scoring.evaluation import Classification, Estimation

MOST_MATRIX_CLASSES = 10  # past that, a matrix no longer fits a screen


@click.command("evaluate", cls=Command)
@kb_argument
@click.argument("data")
@click.option("--positive", metavar="VALUE", help="The class to show cut-offs and calibration for.")
@deciding_options
@mapping_options
@data_options
@json_option
@pass_session
def command(
    session: Session,
    /,
    kb: str,
    data: str,
    positive: str | None,
    options: ReadOptions,
    as_json: bool,
    **deciding: Any,
) -> None:
    """Compare decisions and beliefs with the goal's column of DATA.

    KB may also be a saved model or a case base. DATA is a CSV, Excel or Parquet file, or - for a pipe.

    \b
    Examples:
      kbshell evaluate credit.kb last-quarter.csv
      kbshell evaluate credit.kb last-quarter.csv --cutoff bad=0.2 --save
      kbshell evaluate loan.kb clients.csv --column loan=Default --value loan:refuse=1
    """
    from kbshell.scoring.evaluation import Estimation
    from kbshell.scoring.predicting import evaluate

    screen, chosen = session.screen, Chosen(session, kb, options, **deciding)
    with screen.monitor(partial=False) as monitor:
        result = evaluate(
            chosen.model, data, goal=chosen.goal, positive=positive, options=options, monitor=monitor
        )
    if as_json:
        screen.json(result.to_data())
    else:
        size = (
            result.size
            and f", by {counted(result.size[0], 'rule')} with {counted(result.size[1], 'condition')}"
        )
        screen.say(Styled(result.goal, "heading"), f" in {counted(result.rows, 'row')}", size or "")
        if isinstance(result, Estimation):
            _show_errors(screen, result)
        else:
            for show in (_show_summary, _show_confusion, _show_classes, _show_calibration, _show_cutoffs):
                show(screen, result)
    chosen.save()


def _show_errors(screen: Screen, result: "Estimation") -> None:
    rows: list[tuple[object, ...]] = []
    if result.mean_absolute_error is not None:
        baseline = _aside(f"always the median: {result.baseline:,.6g}")
        rows.append(("mean absolute error", f"{result.mean_absolute_error:,.6g}", baseline))
        rows.append(("root mean square error", f"{result.root_mean_square_error:,.6g}", ""))
    if result.undecided:
        rows.append(("no number", f"{result.undecided:,}", _aside("left out of the errors")))
    _section(screen, "", ["", "", ""], rows, "lr")


def _show_summary(screen: Screen, result: "Classification") -> None:
    rows: list[tuple[object, ...]] = [
        (
            "accuracy",
            _share(result.accuracy),
            _aside(f"always the commonest class: {_share(result.baseline)}"),
        ),
        ("log loss", f"{result.log_loss:.3f}", ""),
        ("AUC", _figure(result.auc), _aside("mean over the classes" * (len(result.classes) > 2))),
        ("calibration error", f"{result.calibration_error:.3f}", ""),
    ]
    if result.cost is not None:
        rows.append(("cost a row", f"{result.cost:.3g}", ""))
    if result.undecided:
        remarks = [f"{result.referred:,} referred"] * bool(result.referred) + ["counted as wrong"]
        if decided := result.rows - result.undecided:
            remarks.append(f"of the rest, {_share(result.accuracy * result.rows / decided)} are right")
        rows.append(("no decision", f"{result.undecided:,}", _aside("; ".join(remarks))))
    _section(screen, "", ["", "", ""], rows, "lr")


def _show_confusion(screen: Screen, result: "Classification") -> None:
    names = [*map(str, result.classes), *["(none)"] * bool(result.undecided)]
    if len(result.classes) > MOST_MATRIX_CLASSES:
        cells = (
            (true, decided, count)
            for true, counts in zip(names, result.confusion)
            for decided, count in zip(names, counts)
        )
        worst = sorted((cell for cell in cells if cell[2] and cell[0] != cell[1]), key=lambda cell: -cell[2])
        _section(screen, "Commonest mistakes", ["true", "decided", "rows"], worst[:10], "llr")
        return
    rows = [
        [name, *(_count(count, column == row) for column, count in enumerate(counts[: len(names)]))]
        for row, (name, counts) in enumerate(zip(names, result.confusion))
    ]
    _section(screen, "Confusion", ["true \\ decided", *names], rows, "l")


def _show_classes(screen: Screen, result: "Classification") -> None:
    rows = [
        (
            value,
            f"{each.rows:,}",
            _share(each.precision),
            _share(each.recall),
            _figure(each.f1),
            _figure(each.auc),
        )
        for value, each in result.classes.items()
    ]
    _section(screen, "Classes", ["class", "rows", "precision", "recall", "F1", "AUC"], rows, "l")


def _show_calibration(screen: Screen, result: "Classification") -> None:
    rows = [
        (f"{each.low:.1f}–{each.high:.1f}", f"{each.rows:,}", _share(each.belief), _share(each.observed))
        for each in result.calibration
    ]
    subject = "the likeliest class" if result.positive is None else f"{result.goal} = {result.positive}"
    _section(screen, f"Calibration of {subject}", ["belief", "rows", "expected", "observed"], rows, "l")


def _show_cutoffs(screen: Screen, result: "Classification") -> None:
    if not result.cutoffs:
        return
    headers = ["above", "flagged", "caught", "missed", "false alarms", "precision", "recall", "accuracy"]
    rows = [(each.cutoff, *(f"{n:,}" for n in each[1:5]), *map(_share, each[5:])) for each in result.cutoffs]
    _section(screen, f"Cut-offs for {result.goal} = {result.positive}", headers, rows, "l")
    screen.say(_aside(f"To keep one: --cutoff {shlex.quote(f'{result.positive}=BELIEF')} --save"))


def _section(
    screen: Screen, title: str, headers: list[str], rows: Sequence[Sequence[object]], align: str
) -> None:
    """A table under its title. Below headers, the columns that `align` does not reach are figures."""
    if rows:
        screen.say()
        if title:
            screen.say(Styled(title, "heading"))
        screen.table(headers, rows, align.ljust(len(headers), "r" if any(headers) else "l"))


def _count(count: int, right: bool) -> Styled:
    return Styled(f"{count:,}", "dim" if not count else "good" if right else "bad")


def _aside(text: str) -> Styled:
    return Styled(text, "dim")


def _share(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def _figure(figure: float | None) -> str:
    return "–" if figure is None else f"{figure:.3f}"
