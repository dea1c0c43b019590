"""`export`: a base as SQL, Prolog, JSON or a table of rules."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from kbshell.base import KnowledgeBase
from kbshell.data.options import AS_FOUND, ReadOptions
from kbshell.errors import KbshellError, did_you_mean, listing
from kbshell.files import PathLike
from kbshell.language.parser import collector_paused
from kbshell.language.splitting import flattened, text_at
from kbshell.model import Symbol
from kbshell.progress import Monitor, Warner

FORMATS = ("sql", "prolog", "json", "csv")


def export(
    base: KnowledgeBase,
    to: str,
    *,
    dialect: str = "duckdb",
    table: str = "cases",
    goal: str | None = None,
    beliefs: bool = False,
    prefix: str = "",
    destination: PathLike | None = None,
    options: ReadOptions = AS_FOUND,
    monitor: Monitor | None = None,
    **reading: Any,
) -> str:
    """The text of a base in another format.

    SQL scores a `table` for a `goal`, and with `beliefs` gives the belief in every value. Further keywords
    are those of ReadOptions that name its columns and cells. In JSON, a relation's file is given relative to
    the `destination` that the text is for. With no monitor, notes become warnings.
    """
    theory, monitor = base.theory, monitor or Warner()
    if to == "sql":
        from kbshell.exchange.sql import DIALECTS, to_sql

        chosen = DIALECTS.get("postgresql" if dialect.lower() == "postgres" else dialect.lower())
        if chosen is None:
            raise KbshellError(f"There is no dialect `{dialect}`. The dialects are {listing(DIALECTS)}.")
        with collector_paused():
            return to_sql(
                theory,
                _goal(base, goal, monitor),
                chosen,
                table,
                replace(options, **reading),
                beliefs,
                prefix,
            )
    if to == "prolog":
        from kbshell.exchange.prolog import to_prolog

        return to_prolog(theory, monitor)
    if to == "json":
        from kbshell.exchange.json_format import to_json

        return to_json(text_at([*flattened(theory).statements], Path(destination) if destination else None))
    if to == "csv":
        from kbshell.exchange.rule_table import to_csv

        return to_csv(theory)
    raise KbshellError(f"There is no format `{to}`. The formats are {listing(FORMATS)}.")


def _goal(base: KnowledgeBase, name: str | None, monitor: Monitor) -> Symbol:
    vocabulary = base.theory.vocabulary
    if name is None:
        if not base.goals:
            raise KbshellError("The knowledge base has no goal that a row of a table could decide.")
        name, *others = base.goals
        if others:
            monitor.note(
                f"This is for the goal `{name}`. For {listing(f'`{each}`' for each in others)}, give --goal."
            )
    if name not in vocabulary:
        raise KbshellError(
            f"The knowledge base has no name `{name}`. {did_you_mean(name, vocabulary)}".strip()
        )
    if vocabulary[name].is_input:
        raise KbshellError(f"No rule concludes `{name}`.")
    return vocabulary[name]
