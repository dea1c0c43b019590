"""`export`: a base in another format."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from kbshell.consultation.source import Base
from kbshell.data.options import AS_FOUND, ReadKeywords, ReadOptions, Source
from kbshell.errors import KbshellError, listing
from kbshell.exchange import json_format
from kbshell.exchange.formats import EXPORTERS, function_of
from kbshell.files import PathLike
from kbshell.language.parser import collector_paused
from kbshell.language.splitting import flattened, text_at
from kbshell.model import Theory
from kbshell.progress import Monitor, Warner


def export(
    base: Base,
    to: str,
    *,
    dialect: str = "duckdb",
    table: str = "cases",
    goal: str | None = None,
    beliefs: bool = False,
    prefix: str = "",
    explain: bool = False,
    score: float = 600,
    odds: float = 50,
    double: float = 20,
    step: float = 2,
    data: Source | None = None,
    destination: PathLike | None = None,
    options: ReadOptions = AS_FOUND,
    monitor: Monitor | None = None,
    **reading: Unpack[ReadKeywords],
) -> Any:
    """A base in another format: as text or, for a workbook, as bytes.

    SQL scores a `table` for a `goal`, with all `beliefs` and, to `explain`, the reasons. `prefix` goes
    before the names of its results. Further keywords are those of ReadOptions that name columns and cells.
    A scorecard gives `score` points at `odds` to 1, which `double` points double. It cuts a graded rule
    into bins `step` points apart, and counts the decisions in `data` that it changes. In JSON, a relation's
    file is given relative to the `destination` that the text is for. With no monitor, notes become warnings.

    >>> import kbshell
    >>> export(kbshell.parse("if rain then wet (0.9)."), "csv").splitlines()[1][:31]
    '1,1,,weighted,rain,wet,wet,,0.9'
    """
    if to not in EXPORTERS:
        raise KbshellError(f"There is no format `{to}`. The formats are {listing(EXPORTERS)}.")
    given = {"dialect": dialect, "table": table, "goal": goal, "beliefs": beliefs, "prefix": prefix}
    keywords = {
        **given,
        "base": base,
        "explain": explain,
        "score": score,
        "odds": odds,
        "double": double,
        "step": step,
        "data": data,
        "destination": destination,
        "options": replace(options, **reading),
        "monitor": monitor or Warner(),
    }
    with collector_paused():
        return function_of(EXPORTERS[to])(
            base.theory, **{name: keywords[name] for name in EXPORTERS[to].takes}
        )


def to_json(theory: Theory, destination: PathLike | None) -> str:
    return json_format.to_json(
        text_at([*flattened(theory).statements], Path(destination) if destination else None)
    )
