"""`kbshell predict`: score the rows of a table."""

import codecs
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from kbshell.data.options import ReadOptions
from kbshell.errors import KbshellError, counted, listing
from kbshell.shell.command import Command, force_option, json_option, kb_argument, output_option, pass_session
from kbshell.shell.data_options import data_options, mapping_options
from kbshell.shell.outputs import PREDICTIONS, Output
from kbshell.shell.scoring import Chosen, deciding_options
from kbshell.shell.session import Session

NOT_CSV = (".xlsx", ".xls", ".ods", ".parquet", ".json", ".kb")


@click.command("predict", cls=Command)
@kb_argument
@click.argument("data")
@output_option
@click.option("--explain", is_flag=True, help="Add the three rules that did most for each decision.")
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
    semicolons: bool,
    bom: bool,
    options: ReadOptions,
    force: bool,
    as_json: bool,
    **deciding: Any,
) -> None:
    """Write each row of DATA as CSV, with its prediction and beliefs.

    KB may also be a saved model or a case base. DATA is a CSV, Excel or Parquet file, or - for a pipe.

    \b
    Examples:
      kbshell predict credit.kb new-clients.csv -o scored.csv --explain
      kbshell predict loan.kb clients.xlsx --column "income=Monthly Income" --save -o scored.csv
    """
    from kbshell.data.writing import Respeller, as_csv
    from kbshell.scoring.predicting import predictions

    output = None if output == "-" else output
    if output and Path(output).suffix.lower() in NOT_CSV:
        raise KbshellError(f"`predict` writes CSV. Name the output {Path(output).with_suffix('.csv')}.")
    screen, chosen = session.screen, Chosen(session, kb, options, **deciding)
    target = Output(output, PREDICTIONS, force)
    separator = ";" if semicolons else "\t" if (output or "").lower().endswith(".tsv") else ","
    respeller = Respeller(options, separator)
    counts: Counter[object] = Counter()
    rows: list[dict[str, Any]] = []
    with screen.monitor(partial=False) as monitor, target.open() if target else nullcontext() as file:
        for number, sheet in enumerate(
            predictions(chosen.model, data, chosen.goal, explain, options, monitor)
        ):
            part = sheet.cells
            # Numbers are too many to count one by one.
            decisions = part["prediction"] if "belief" in part else part["prediction"].is_not_null()
            counts.update(dict(decisions.value_counts().iter_rows()))
            if as_json and not file:
                rows += part.to_dicts()
                continue
            content = codecs.BOM_UTF8 * (bom and number == 0) + as_csv(
                respeller.respelt(sheet), separator, header=number == 0
            )
            file.write(content) if file else screen.document(content.decode())
    chosen.save()
    _summarise(session, counts, "belief" in part, output, rows if as_json else None)


def _summarise(
    session: Session, counts: Counter[object], classes: bool, output: str | None, rows: list[Any] | None
) -> None:
    total, undecided = counts.total(), counts.pop(None if classes else False, 0)
    spelt = {str(value).lower() if isinstance(value, bool) else str(value): n for value, n in counts.items()}
    decided = dict(sorted(spelt.items(), key=lambda entry: (-entry[1], entry[0]))) if classes else {}
    if rows is not None:
        summary = {"rows": total, "decisions": decided, "undecided": undecided}
        session.screen.json(summary | ({"output": output} if output else {"predictions": rows}))
    elif output:
        shares = [f"{count:,} {value}" for value, count in decided.items()]
        shares = [*([listing(shares, 6)] if shares else []), *[f"{undecided:,} undecided"] * bool(undecided)]
        session.screen.note(
            f"Wrote {counted(total, 'row')} to {output}", f": {', '.join(shares)}" * bool(shares), "."
        )
