"""The public names, which are attributes of `kbshell`.

Each name is imported when it is first used, so that a program pays only for what it calls.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kbshell.abduction.diagnosis import abduce, diagnostic_rules
    from kbshell.base import KnowledgeBase, check, load, parse
    from kbshell.cases.casebase import CaseBase
    from kbshell.cases.precedents import precedents
    from kbshell.cases.tables import import_cases
    from kbshell.consultation.catalogues import translate
    from kbshell.consultation.consultation import Consultation
    from kbshell.data.options import ReadOptions
    from kbshell.data.reading import read_table
    from kbshell.errors import KbshellError, LanguageError
    from kbshell.exchange.exporting import export
    from kbshell.exchange.importing import import_base, read_answers
    from kbshell.exchange.models import load_model
    from kbshell.exchange.reports.letters import letter
    from kbshell.exchange.reports.pictures import graph
    from kbshell.exchange.reports.reports import report
    from kbshell.language.analysis import analyse
    from kbshell.learning.comparison import compare, methods
    from kbshell.learning.evolution.evolving import evolve
    from kbshell.learning.fitting import learn, learn_and_score
    from kbshell.learning.ilp.inducing import induce, induce_and_score
    from kbshell.learning.revision.operations import (
        merge,
        merge_and_review,
        revise,
        revise_and_review,
        tune,
        tune_and_review,
    )
    from kbshell.learning.streams.clustering import cluster
    from kbshell.learning.streams.streaming import Stream, stream
    from kbshell.scoring.evaluating import evaluate
    from kbshell.scoring.monitoring import monitor
    from kbshell.scoring.predicting import predict
    from kbshell.scoring.reasons import reasons_for
    from kbshell.workbench.differences import diff
    from kbshell.workbench.editing.formatting import formatted
    from kbshell.workbench.testing import run_tests

_HOMES = {
    "abduction.diagnosis": ("abduce", "diagnostic_rules"),
    "base": ("KnowledgeBase", "check", "load", "parse"),
    "language.analysis": ("analyse",),
    "cases.tables": ("import_cases",),
    "cases.casebase": ("CaseBase",),
    "learning.streams.clustering": ("cluster",),
    "learning.comparison": ("compare", "methods"),
    "consultation.consultation": ("Consultation",),
    "workbench.differences": ("diff",),
    "learning.evolution.evolving": ("evolve",),
    "exchange.exporting": ("export",),
    "workbench.editing.formatting": ("formatted",),
    "exchange.importing": ("import_base", "read_answers"),
    "learning.ilp.inducing": ("induce", "induce_and_score"),
    "learning.fitting": ("learn", "learn_and_score"),
    "exchange.reports.letters": ("letter",),
    "exchange.reports.pictures": ("graph",),
    "cases.precedents": ("precedents",),
    "exchange.reports.reports": ("report",),
    "learning.revision.operations": (
        "merge",
        "merge_and_review",
        "revise",
        "revise_and_review",
        "tune",
        "tune_and_review",
    ),
    "scoring.predicting": ("predict",),
    "scoring.evaluating": ("evaluate",),
    "scoring.reasons": ("reasons_for",),
    "scoring.monitoring": ("monitor",),
    "consultation.catalogues": ("translate",),
    "exchange.models": ("load_model",),
    "learning.streams.streaming": ("Stream", "stream"),
    "workbench.testing": ("run_tests",),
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
    "analyse",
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
    "letter",
    "load",
    "load_model",
    "merge",
    "merge_and_review",
    "methods",
    "monitor",
    "parse",
    "precedents",
    "predict",
    "read_answers",
    "read_table",
    "reasons_for",
    "report",
    "revise",
    "revise_and_review",
    "run_tests",
    "stream",
    "translate",
    "tune",
    "tune_and_review",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"kbshell.{home}"), name)
    raise AttributeError(f"module 'kbshell' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
