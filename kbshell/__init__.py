"""An expert-system shell that learns.

Each name is imported when it is first used, so that a program pays only for what it calls.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kbshell.api.abduction import abduce, diagnostic_rules
    from kbshell.api.base import KnowledgeBase, load, parse
    from kbshell.api.case_tables import import_cases
    from kbshell.api.cases import CaseBase
    from kbshell.api.checking import check
    from kbshell.api.clustering import cluster
    from kbshell.api.comparison import compare, methods
    from kbshell.api.consultation import Consultation
    from kbshell.api.differences import diff
    from kbshell.api.evolution import evolve
    from kbshell.api.exporting import export
    from kbshell.api.formatting import formatted
    from kbshell.api.importing import import_base, read_answers
    from kbshell.api.induction import induce, induce_and_score
    from kbshell.api.learning import learn, learn_and_score
    from kbshell.api.pictures import graph
    from kbshell.api.precedents import precedents
    from kbshell.api.reports import report
    from kbshell.api.revision import merge, revise, tune
    from kbshell.api.scoring import evaluate, load_model, predict
    from kbshell.api.streaming import Stream, stream
    from kbshell.api.testing import run_tests
    from kbshell.data.options import ReadOptions
    from kbshell.data.reading import read_table
    from kbshell.errors import KbshellError, LanguageError

_HOMES = {
    "api.abduction": ("abduce", "diagnostic_rules"),
    "api.base": ("KnowledgeBase", "load", "parse"),
    "api.case_tables": ("import_cases",),
    "api.cases": ("CaseBase",),
    "api.checking": ("check",),
    "api.clustering": ("cluster",),
    "api.comparison": ("compare", "methods"),
    "api.consultation": ("Consultation",),
    "api.differences": ("diff",),
    "api.evolution": ("evolve",),
    "api.exporting": ("export",),
    "api.formatting": ("formatted",),
    "api.importing": ("import_base", "read_answers"),
    "api.induction": ("induce", "induce_and_score"),
    "api.learning": ("learn", "learn_and_score"),
    "api.pictures": ("graph",),
    "api.precedents": ("precedents",),
    "api.reports": ("report",),
    "api.revision": ("merge", "revise", "tune"),
    "api.scoring": ("evaluate", "load_model", "predict"),
    "api.streaming": ("Stream", "stream"),
    "api.testing": ("run_tests",),
    "data.options": ("ReadOptions",),
    "data.reading": ("read_table",),
    "errors": ("KbshellError", "LanguageError"),
}

__all__ = [
    "CaseBase",
    "Consultation",
    "KbshellError",
    "KnowledgeBase",
    "LanguageError",
    "ReadOptions",
    "Stream",
    "abduce",
    "check",
    "cluster",
    "compare",
    "diagnostic_rules",
    "diff",
    "evaluate",
    "evolve",
    "export",
    "formatted",
    "graph",
    "import_base",
    "import_cases",
    "induce",
    "induce_and_score",
    "learn",
    "learn_and_score",
    "load",
    "load_model",
    "merge",
    "methods",
    "parse",
    "precedents",
    "predict",
    "read_answers",
    "read_table",
    "report",
    "revise",
    "run_tests",
    "stream",
    "tune",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
