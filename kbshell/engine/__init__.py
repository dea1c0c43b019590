"""The calculus, compiled to arrays.

A theory becomes a `Network` of levels. Each level is a circuit, which gives every premise its certainty,
and steps that turn premises into beliefs and numbers. Every array has a row for each proposition, premise
or rule and a column for each case, so a consultation is a batch of one. A range is a batch of two: the
lowest and the highest that the open questions allow.

Other packages use the names below, and the plain functions in `answers`, `arithmetic` and `calculus`.
"""

from kbshell.engine.arrays import TIE
from kbshell.engine.decisions import Decision
from kbshell.engine.evaluation import UNDECIDED, Evaluation, Gradients, Ranges, Readings, Scores
from kbshell.engine.inputs import Inputs
from kbshell.engine.network import Network
from kbshell.engine.premises import identity
from kbshell.engine.questions import Relevance
from kbshell.model import Link

__all__ = [
    "TIE",
    "UNDECIDED",
    "Decision",
    "Evaluation",
    "Gradients",
    "Inputs",
    "Link",
    "Network",
    "Ranges",
    "Readings",
    "Relevance",
    "Scores",
    "identity",
]
