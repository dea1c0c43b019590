"""`kbshell predict`: score the rows of a table."""

from collections import Counter
from collections.abc import Iterable
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from kbshell.data.options import ReadOptions
from kbshell.errors import KbshellError, counted, listing
from kbshell.files import written_back
from kbshell.shell.command import Command, force_option, json_option, kb_argument, output_option, pass_session
from kbshell.shell.data_options import data_options, mapping_options
from kbshell.shell.outputs import Output, predictions_kind
from kbshell.shell.scoring import Chosen, deciding_options
from kbshell.shell.screen import Screen
from kbshell.shell.session import Session

if TYPE_CHECKING:
    from kbshell.data.sheet import Sheet

NOT_WRITTEN = (".xls", ".ods", ".parquet", ".json", ".kb")


@click.command("predict", cls=Command)
@kb_argument
@click.argument("data")
@output_option
@click.option("--explain", is_flag=True, help="Add up to four reasons for each row, with their shares.")
@click.option("--lang", metavar="CODE", help="The language of advice and reasons.")
@click.option(
    "--today",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="DATE",
    help="The day for rows with no `today` of their own.",
)
@click.option("--semicolons", is_flag=True, help="Write semicolons and decimal commas.")
@click.option("--bom", is_flag=True, help="Start with the byte-order mark by which Excel knows UTF-8.")
@deciding_options
@mapping_options
@data_options
@force_option
@json_option
@pass_session
def command(
    session: Session,
    /,
    kb: str,
    data: str,
    output: str | None,
    explain: bool,
    lang: str | None,
    today: datetime | None,
    semicolons: bool,
    bom: bool,
    options: ReadOptions,
    force: bool,
    as_json: bool,
    **deciding: Any,
) -> None:
    """Write each row of DATA as CSV or .xlsx, with its prediction and beliefs.

    KB may also be a saved model or a case base. DATA is a CSV, Excel or Parquet file, or - for a pipe.

    \b
    Examples:
      kbshell predict credit.kb new-clients.csv -o scored.csv --explain
      kbshell predict loan.kb clients.xlsx --column "income=Monthly Income" --save -o scored.csv
    """
    from kbshell.scoring.predicting import predictions
    from kbshell.scoring.scorers import has_rules

    screen, chosen = session.screen, Chosen(session, kb, options, **deciding)
    target = Output(output, predictions_kind(has_rules(chosen.model)), force)
    suffix = Path(target.name).suffix.lower()
    if suffix in NOT_WRITTEN:
        raise KbshellError(
            f"`predict` writes CSV or .xlsx. Name the output {Path(target.name).with_suffix('.csv')}."
        )
    tally = _Tally()
    with screen.monitor(partial=False) as monitor, target.open() if target else nullcontext() as file:
        day = today and today.date()
        parts = map(
            tally.count, predictions(chosen.model, data, chosen.goal, explain, options, monitor, lang, day)
        )
        rows = [row for part in parts for row in part.cells.to_dicts()] if as_json and not file else []
        if file and suffix == ".xlsx":
            _write_workbook(parts, options, file)
        else:
            separator = ";" if semicolons else "\t" if suffix == ".tsv" else ","
            _write_csv(parts, options, separator, bom, file, screen)
    chosen.save(monitor.inferred)
    _summarise(session, tally, target.name, rows if as_json else None)


class _Tally:
    """Counts the decisions of the parts that pass."""

    def __init__(self) -> None:
        self.rows = self.undecided = 0
        self.decisions: Counter[str] = Counter()

    def count(self, scored: tuple["Sheet", list[str]]) -> "Sheet":
        sheet, results = scored
        predictions = sheet.cells["prediction"]
        self.rows += len(sheet)
        self.undecided += predictions.null_count()
        if "belief" in results:  # numbers are too many to count one by one
            for value, count in predictions.drop_nulls().value_counts().iter_rows():
                self.decisions[str(value).lower() if isinstance(value, bool) else str(value)] += count
        return sheet


def _write_csv(
    parts: Iterable["Sheet"],
    options: ReadOptions,
    separator: str,
    bom: bool,
    file: BinaryIO | None,
    screen: Screen,
) -> None:
    """Each part is turned into text on another core, while the next one is read and scored."""
    from kbshell.data.pipeline import map_ahead
    from kbshell.data.writing import Respeller, as_csv, write_csv

    respeller = Respeller(options, separator)

    def convert(numbered: tuple[int, "Sheet"]) -> bytes:
        """A pipe can keep a writer waiting, so it is left to the main thread, which hears Ctrl-C."""
        frame, is_first = respeller.respelt(numbered[1]), numbered[0] == 0
        if file is None or not file.seekable():
            return as_csv(frame, separator, is_first, bom and is_first)
        with written_back(file):
            write_csv(frame, file, separator, is_first, bom and is_first)
        return b""

    for content in filter(None, map_ahead(convert, enumerate(parts))):
        if file:
            file.write(content)
        else:
            screen.document(content.decode())


def _write_workbook(parts: Iterable["Sheet"], options: ReadOptions, file: BinaryIO) -> None:
    from kbshell.data.sheet import joined
    from kbshell.data.writing import typed_cells, write_workbook

    write_workbook(typed_cells(joined(parts), options), file, "Predictions")


def _summarise(session: Session, tally: _Tally, output: str, rows: list[Any] | None) -> None:
    total, undecided = tally.rows, tally.undecided
    decided = dict(sorted(tally.decisions.items(), key=lambda entry: (-entry[1], entry[0])))
    if rows is not None:
        summary = {"rows": total, "decisions": decided, "undecided": undecided}
        session.screen.json(summary | ({"output": output} if output else {"predictions": rows}))
    elif output:
        shares = [
            f"{count:,} {'of class ' * str(value)[:1].isdigit()}{value}" for value, count in decided.items()
        ]
        shares = [*([listing(shares, 6)] if shares else []), *[f"{undecided:,} undecided"] * bool(undecided)]
        session.screen.note(
            f"Wrote {counted(total, 'row')} to {output}", f": {', '.join(shares)}" * bool(shares), "."
        )
