"""A new rule may point against its own rows, where an older one goes too far. A comment then says which."""

import math
from itertools import pairwise

import numpy as np

from kbshell.data.table import Floats, Nominal
from kbshell.engine import Link, Network
from kbshell.engine.premises import ramp_of
from kbshell.learning.learner import AnyExamples
from kbshell.learning.revision.weighting import drawn_by_weight
from kbshell.model import TRUE, Assignment, Proposition, Statement, Theory

MOST_ROWS = 5000


def with_corrections_named(theory: Theory, old: Theory, examples: AnyExamples) -> Theory:
    from kbshell.learning.kexplus.writing import correction, is_remark  # it loads numba

    # A learned rule that was fitted again has its support in the new rows.
    known, goal = {(rule.premise, rule.notes.support) for rule in old.rules}, examples.target.name
    remarked = {other.id for one, other in pairwise(theory.statements) if is_remark(one)}
    new = [
        rule for rule in theory.rules if rule.conditional and (rule.premise, rule.notes.support) not in known
    ]
    if not (new := [rule for rule in new if rule.id not in remarked]):
        return theory
    examples = drawn_by_weight(examples).take(slice(None, None, len(examples) // MOST_ROWS + 1))
    network = Network(theory)
    lines = [at for at, link in enumerate(network.links) if link.name == goal and link.rule.conditional]
    links = [network.links[at] for at in lines]
    signals = np.hstack([state.premises()[lines] for _, state in network.evaluations(examples.inputs)])
    graded = np.array([ramp_of(link.rule) is not None for link in links], bool)[:, None]
    features = np.vstack([np.ones(len(examples)), np.where(graded, (1 + signals) / 2, signals > 0)])
    premises = [TRUE, *(link.rule.premise or TRUE for link in links)]
    changes: dict[int, list[Statement]] = {}
    for rule in new:
        if (first := Link(rule, rule.conclusions[0])) not in links:
            continue
        at, about = links.index(first) + 1, getattr(first.conclusion, "target", None)
        effects = np.array([0, *(_effect(link, about, examples) for link in links)])
        truths = _truths(about, examples)
        if effects[at] * (features[at] @ (truths - truths.mean())) < 0:
            changes[rule.id] = [
                *correction(features, at, effects * np.sign(effects[at]), premises.__getitem__),
                rule,
            ]
    return theory.replaced(changes)


def _truths(about: object, examples: AnyExamples) -> Floats:
    """The number in each row, or 1 where a proposition came true."""
    if not isinstance(target := examples.target, Nominal):
        return target.numbers
    value = about.value if isinstance(about, Proposition) else None
    return np.asarray(target.codes == (1 if value is None else target.values.index(value)), float)


def _effect(link: Link, about: object, examples: AnyExamples) -> float:
    """What a rule that holds adds to the number, or to the log-odds of a proposition."""
    conclusion = link.conclusion
    if isinstance(conclusion, Assignment):
        return conclusion.expression if isinstance(conclusion.expression, (int, float)) else 0.0
    if not all(0 < factor < math.inf for factor in conclusion.factors):
        return 0.0
    weight = math.log(conclusion.factors.ls / conclusion.factors.ln)
    return weight if conclusion.target == about else -weight / (len(examples.target.values) - 1)  # type: ignore[union-attr]
