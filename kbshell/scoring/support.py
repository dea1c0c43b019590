"""Counts the rows in which rules apply, as `support` does: under a gradual rule, each row in part."""

import numpy as np

from kbshell.data.table import Floats
from kbshell.engine import TIE, Evaluation, Link, Network
from kbshell.model import (
    TRUE,
    Assignment,
    Condition,
    Fuzzy,
    Not,
    Unknown,
    all_of,
    atoms,
    conjuncts,
    names_read,
)


def degrees(network: Network, state: Evaluation) -> Floats:
    """For each link and case, from 0 to 1, how far the premise is known to hold."""
    found = (state.premises() > TIE).astype(float)
    if gradual := {at: link.rule for at, link in enumerate(network.links) if _is_gradual(link)}:
        premises = [rule.premise or TRUE for rule in gradual.values()]
        signals, rests = np.split(state.signals([*premises, *map(_rest, premises)], logical=False), 2)
        found[[*gradual]] = np.where(rests > TIE, (signals + 1) / 2, 0)
    return found


def _is_gradual(link: Link) -> bool:
    """A rule with a threshold, or with no weight and no amount to add, applies wholly or not at all."""
    each = link.conclusion
    has_size = each.operator == "+=" if isinstance(each, Assignment) else not link.logical
    return has_size and link.rule.notes.threshold is None and _has_slope(link.rule.premise or TRUE)


def _has_slope(condition: Condition) -> bool:
    return any(isinstance(atom, Fuzzy) and atom.graded for atom in atoms(condition))


def _rest(premise: Condition) -> Condition:
    """That its other tests hold and its slopes have their numbers. Unknown has the certainty of halfway."""
    parts = conjuncts(premise)
    names = (name for part in parts if _has_slope(part) for atom in atoms(part) for name in names_read(atom))
    return all_of(
        [*(part for part in parts if not _has_slope(part)), *(Not(Unknown(each)) for each in names)]
    )
