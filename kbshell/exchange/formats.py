"""The registry of formats. A new one is a line here, and a function that is imported when it is needed."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple


class Exporter(NamedTuple):
    """`function` takes a theory, and those keywords of `export` that `takes` names."""

    suffix: str
    function: str
    takes: tuple[str, ...] = ()


class Importer(NamedTuple):
    """`function` takes the root of an XML document whose tag is among `roots`, and gives a `Translation`."""

    title: str
    function: str
    roots: tuple[str, ...]


EXPORTERS = {
    "sql": Exporter(
        ".sql",
        "sql.scoring:to_sql",
        ("base", "dialect", "table", "goal", "beliefs", "explain", "prefix", "options", "monitor"),
    ),
    "prolog": Exporter(".pl", "prolog:to_prolog", ("monitor",)),
    "json": Exporter(".json", "exporting:to_json", ("destination",)),
    "scorecard": Exporter(
        "",
        "scorecard:to_scorecard",
        ("goal", "score", "odds", "double", "step", "data", "destination", "options", "monitor"),
    ),
    "csv": Exporter(".csv", "rule_table:to_csv"),
    "xlsx": Exporter(".xlsx", "workbook:to_xlsx", ("destination", "monitor")),
}
IMPORTERS = {
    "dmn": Importer("DMN", "dmn.model:translate", ("definitions",)),
    "nest": Importer("NEST", "nest.base:translate", ("base", "answers")),
}


def function_of(entry: Exporter | Importer) -> Callable[..., Any]:
    module, name = entry.function.split(":")
    function: Callable[..., Any] = getattr(import_module(f"{__package__}.{module}"), name)
    return function
