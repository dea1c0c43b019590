"""What to ask next about a problem: its description, and then whatever best separates the nearest cases."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from kbshell.cases.knowledge import Query
from kbshell.cases.measures import Listed, distances_between
from kbshell.cases.reasoner import DESCRIPTION_SHARE, Reasoner
from kbshell.data.table import Floats, Ints
from kbshell.model import Value

MOST_QUESTIONS = 5  # after the description
RIVALS, SAMPLE = 30, 200  # the cases to be told apart: the nearest or, with nothing known yet, any
SETTLED = 0.1  # the chance that two of them, drawn by their votes, differ in their solution
LEAST_GAIN = 0.02
MOST_CHOICES = 12


class CaseQuestion(NamedTuple):
    name: str
    kind: str  # text, set, category, number or date
    choices: list[Value]  # the values of a category that the nearest cases have, the likeliest first


def next_question(reasoner: Reasoner, query: Query, asked: Container[str], count: int) -> CaseQuestion | None:
    """None once the nearest cases agree, no attribute tells them apart, or `count` questions are enough."""
    unasked = [name for name in reasoner.compared if name not in asked]
    if reasoner.described_by in unasked:
        return CaseQuestion(str(reasoner.described_by), "text", [])
    if not unasked or not len(reasoner) or count >= MOST_QUESTIONS + bool(reasoner.described_by):
        return None
    found = reasoner.retrieve(query, RIVALS)
    # A strange description ends the questions, unless other answers could outweigh it.
    share = reasoner.weights.get(reasoner.described_by or "", 0) / sum(reasoner.weights.values())
    if share >= DESCRIPTION_SHARE and reasoner.is_novel(query, found):
        return None
    if found.shares:
        rows, votes = found.rows[:SAMPLE], reasoner.votes(found)[:SAMPLE] ** 0.5
    else:
        rows = np.random.default_rng(0).permutation(len(reasoner))[:SAMPLE]
        votes = np.ones(len(rows))
    pairs = np.outer(votes, votes) / votes.sum() ** 2
    differing = pairs * _disagreement(reasoner, rows)
    if found.shares and differing.sum() < SETTLED and not reasoner.target.numeric:
        return None
    gains = {name: _gain(reasoner, name, rows, differing, pairs - differing) for name in unasked}
    name = max(gains, key=gains.__getitem__)
    if gains[name] < LEAST_GAIN and found.shares:
        return None
    return _question(reasoner, name, rows, votes)


def _disagreement(reasoner: Reasoner, rows: Ints) -> Floats:
    """From 0 to 1 for each pair of cases."""
    solutions = reasoner.target.cells[rows]
    apart = np.abs(solutions[:, None] - solutions)
    return np.minimum(apart / (apart.max() or 1) if reasoner.target.numeric else apart, 1)  # type: ignore[no-any-return]


def _gain(reasoner: Reasoner, name: str, rows: Ints, differing: Floats, agreeing: Floats) -> float:
    """How much further an attribute sets cases apart where their solutions differ than where they agree."""
    apart = distances_between(reasoner.measures[name], rows, rows)
    contrast = (apart * differing).sum() / (differing.sum() or 1) - (apart * agreeing).sum() / agreeing.sum()
    return float(reasoner.weights[name] / max(reasoner.weights.values()) * contrast)


def _question(reasoner: Reasoner, name: str, rows: Ints, votes: Floats) -> CaseQuestion:
    column = reasoner.columns[name]
    if not isinstance(reasoner.measures[name], Listed):
        return CaseQuestion(
            name, column.type if column.numeric else str(reasoner.statements[name].measure), []
        )
    totals = np.bincount(column.cells[rows] + 1, votes, len(column.values) + 1)[1:]
    order = np.argsort(-totals, kind="stable")[:MOST_CHOICES]
    return CaseQuestion(name, "category", [column.values[code] for code in order])
