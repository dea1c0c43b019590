"""An expert-system shell that learns.

Each name is imported when it is first used, so that a program pays only for what it calls.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kbshell.api.base import KnowledgeBase, load, parse
    from kbshell.api.cases.casebase import CaseBase
    from kbshell.api.cases.precedents import precedents
    from kbshell.api.cases.tables import import_cases
    from kbshell.api.checking.differences import diff
    from kbshell.api.checking.findings import check
    from kbshell.api.checking.testing import run_tests
    from kbshell.api.consulting.abduction import abduce, diagnostic_rules
    from kbshell.api.consulting.consultation import Consultation
    from kbshell.api.editing.formatting import formatted
    from kbshell.api.exchange.exporting import export
    from kbshell.api.exchange.importing import import_base, read_answers
    from kbshell.api.exchange.pictures import graph
    from kbshell.api.exchange.reports import report
    from kbshell.api.learning.clustering import cluster
    from kbshell.api.learning.comparison import compare, methods
    from kbshell.api.learning.evolution import evolve
    from kbshell.api.learning.fitting import learn, learn_and_score
    from kbshell.api.learning.induction import induce, induce_and_score
    from kbshell.api.learning.revision import merge, revise, tune
    from kbshell.api.learning.streaming import Stream, stream
    from kbshell.api.scoring.predicting import evaluate, load_model, predict
    from kbshell.data.options import ReadOptions
    from kbshell.data.reading import read_table
    from kbshell.errors import KbshellError, LanguageError

_HOMES = {
    "api.consulting.abduction": ("abduce", "diagnostic_rules"),
    "api.base": ("KnowledgeBase", "load", "parse"),
    "api.cases.tables": ("import_cases",),
    "api.cases.casebase": ("CaseBase",),
    "api.checking.findings": ("check",),
    "api.learning.clustering": ("cluster",),
    "api.learning.comparison": ("compare", "methods"),
    "api.consulting.consultation": ("Consultation",),
    "api.checking.differences": ("diff",),
    "api.learning.evolution": ("evolve",),
    "api.exchange.exporting": ("export",),
    "api.editing.formatting": ("formatted",),
    "api.exchange.importing": ("import_base", "read_answers"),
    "api.learning.induction": ("induce", "induce_and_score"),
    "api.learning.fitting": ("learn", "learn_and_score"),
    "api.exchange.pictures": ("graph",),
    "api.cases.precedents": ("precedents",),
    "api.exchange.reports": ("report",),
    "api.learning.revision": ("merge", "revise", "tune"),
    "api.scoring.predicting": ("evaluate", "load_model", "predict"),
    "api.learning.streaming": ("Stream", "stream"),
    "api.checking.testing": ("run_tests",),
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
