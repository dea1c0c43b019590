"""How beliefs, effects and rules read, on a page and in an explanation."""

import math
from dataclasses import replace
from pathlib import PurePath

from kbshell.language import format_statement
from kbshell.model import Consequent, Rule, Statement
from kbshell.model.tables import row_of


def belief_text(belief: float) -> str:
    """Two decimals, or as many more as it takes not to look like a certainty."""
    distance = min(belief, 1 - belief)
    if distance == 0 or distance >= 0.01:
        return f"{belief:.2f}"
    if distance < 1e-4:
        return "<0.0001" if belief < 0.5 else ">0.9999"
    return f"{belief:.{3 if distance >= 0.001 else 4}f}"


def effect_text(evidence: float, bayesian: bool) -> str:
    """What a rule did to the odds or, in the other calculi, to the sum of evidence."""
    if math.isinf(evidence):
        return "proves" if evidence > 0 else "refutes"
    if not bayesian:
        return f"{evidence:+.2f}"
    sign, factor = "×" if evidence >= 0 else "÷", math.exp(abs(evidence))
    return f"{sign}{factor:.3g}" if factor < 1000 else f"{sign}{factor:,.0f}"


def rule_text(statement: Statement, conclusion: Consequent | None = None) -> str:
    """A statement on one line, without its notes, and perhaps with just one of its conclusions."""
    if isinstance(statement, Rule):
        conclusions = (conclusion,) if conclusion else statement.conclusions
        notes, row = statement.notes.binding, row_of(statement)
        is_ordered = row and row.table.policy == "first"  # its priority only says where the row stands
        statement = replace(
            statement, conclusions=conclusions, notes=notes._replace(priority=0) if is_ordered else notes
        )
    return format_statement(statement, width=None)[:-1]


def place_text(statement: Statement) -> str:
    """`loan.kb:12`, for a statement that came from a file."""
    place = statement.locate()
    if place and place.cell:
        return f"{PurePath(place.file).name}, {place.cell}"
    return f"{PurePath(place.file).name}:{place.line}" if place and not place.file.startswith("<") else ""
