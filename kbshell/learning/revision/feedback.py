"""True outcomes of consultations, kept in a table beside the base until `revise` or `tune` uses them."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from kbshell.consultation.consultation import Consultation
from kbshell.consultation.source import Base
from kbshell.data.options import AS_FOUND
from kbshell.data.sheet import Sheet, joined
from kbshell.data.sources import sheets
from kbshell.data.writing import Respeller, as_csv
from kbshell.engine.answers import Answer, interpret
from kbshell.errors import KbshellError, listing
from kbshell.files import locked, replacing
from kbshell.model import Kind, Symbol
from kbshell.progress import Monitor


def feedback_file(base: Base) -> Path:
    """`credit.feedback.csv` for `credit.kb`. A base with no file has it here, named after its first goal."""
    if base.path:
        return base.path.with_suffix(".feedback.csv")
    if not base.theory.goals:
        raise KbshellError("The knowledge base has no goal.")
    return Path(re.sub(r"\W", "_", base.theory.goals[0]) + ".feedback.csv")


def give_feedback(case: Consultation, goal: str, outcome: Any) -> int:
    """Keep a case's answers with the true outcome of a goal. Returns how many cases are kept by now."""
    base, symbol = case.base, case.symbol(goal)
    if goal not in base.theory.goals:
        raise KbshellError(f"Feedback is about a goal: {listing(base.theory.goals)}.")
    truth = interpret(symbol, outcome)
    if truth is None or isinstance(truth, dict) or (symbol.kind is Kind.YES_NO and truth not in (0, 1)):
        raise KbshellError(f"Say what `{goal}` turned out to be, without a degree of belief.")
    if symbol.kind is Kind.ONE_OF and truth not in symbol.values:
        raise KbshellError(
            f"`{outcome}` is not a value of `{goal}`. Its values are {listing(symbol.values)}."
        )
    inputs = [each for each in base.theory.vocabulary.values() if each.is_input]
    cells = {each.name: _cell(each, case.answers.get(each.name)) for each in inputs}
    if all(cell in (None, "") for cell in cells.values()):
        raise KbshellError("This case has no answers yet. Consult first, then give the feedback.")
    row = pl.DataFrame([cells | {goal: _cell(symbol, truth)}])
    path = feedback_file(base)
    with locked(path):
        table = _extended(_kept(path), row) if path.exists() else row
        with replacing(path) as file:
            file.write(as_csv(table))
    return len(table)


def gathered(base: Base) -> Sheet:
    """The feedback on a base. An input that is newer than a case is unknown in it."""
    if not (path := feedback_file(base)).exists():
        raise KbshellError(f"Give a table of cases: there is no feedback in {path} yet.")
    sheet = _kept(path)
    inputs = (name for name, symbol in base.theory.vocabulary.items() if symbol.is_input)
    blanks = [pl.lit(None, pl.String).alias(name) for name in inputs if name not in sheet.cells]
    return replace(sheet, cells=sheet.cells.with_columns(blanks))


def _kept(path: Path) -> Sheet:
    return joined(sheets(path, AS_FOUND, Monitor()))


def _extended(kept: Sheet, row: pl.DataFrame) -> pl.DataFrame:
    """A spreadsheet may have saved the file with decimal commas, beside which 1.504 would be misread."""
    respeller = Respeller(AS_FOUND, ",")
    parts = [respeller.respelt(each).cast(pl.String) for each in (kept, replace(kept, cells=row))]
    return pl.concat(parts, how="diagonal")


def _cell(symbol: Symbol, answer: Answer) -> str | float | None:
    """A cell holds no degrees for values, so those that are believed most stand for them."""
    if isinstance(answer, dict):
        likely = [value for value, belief in answer.items() if belief > 0.5]
        answer = likely if symbol.kind is Kind.ANY_OF else next(iter(likely), None)
    if isinstance(answer, list):
        return "; ".join(map(str, answer)) or "none"
    if isinstance(answer, bool):
        return "yes" if answer else "no"
    return answer if answer is None or isinstance(answer, float) else str(answer)
