"""Makes a tuned base of several levels allow for missing answers.

Its weights are fitted to the rows as they are, so a missing input counts as evidence against whatever
it would have shown. Where that does harm, a rule on `is unknown` takes it back.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile, takewhile

import numpy as np

from kbshell.data.table import MISSING, Bools, Floats, Ints, Nominal, Series, Table
from kbshell.engine import Network
from kbshell.learning.core.flat import FlatBase
from kbshell.learning.core.rows import RowIdentity
from kbshell.learning.core.unknowns import NEAR, conclusions_of, without_blank_rule, yes_no_conclusions
from kbshell.learning.learner import Examples
from kbshell.learning.parts.selectors import softmax
from kbshell.learning.revision.editing import is_soft
from kbshell.learning.revision.review import aligned
from kbshell.model import TRUE, Ask, Comment, Kind, Rule, Statement, Theory, Unknown, all_of, conjuncts

HEADING = "# The next rules allow for missing answers. They change nothing for a case that has them all."
MOST_ROWS, MOST_CASES = 1500, 8000  # in which each input is hidden; and for all inputs together
REAL_GAPS = 0.02  # the share of empty cells from which the weights have been fitted to an input's gaps
WORTH_A_RULE, BY_CHANCE = 0.01, 4.0  # nats that a rule must gain: for each row, and on them all
BLANK_INPUTS = 5  # so many missing answers stand for a case with none


def takes_doubts(theory: Theory, goal: str) -> bool:
    """Whether it is flat, so that doubts serve. A prior then replaces `always`, which must have no label."""
    base = FlatBase.of(without_blank_rule(theory), goal)
    return base is not None and not any(isinstance(each, Rule) and each.label for each in base.defaults)


def is_softened(old: Theory, new: Theory, goal: str) -> bool:
    """Whether all the goal's rules were logical, and now have weights."""
    return not any(_softness(old, goal)) and all(_softness(new, goal))


def _softness(theory: Theory, goal: str) -> list[bool]:
    return [is_soft(each) for _, each in theory.vocabulary[goal].rules]


def with_gap_rules(theory: Theory, examples: Examples) -> Theory:
    """With a rule for each input whose absence misleads, and one that gives a blank case the shares."""
    target, names = examples.target, _hideable(theory, examples)
    is_weighed = theory.calculus == "prospector" and all(_softness(theory, target.name))
    if not names or not is_weighed or takes_doubts(theory, target.name):
        return theory
    fits = _fits(theory, examples, names)
    names.sort(key=lambda name: -fits[name][1])
    shifts: dict[tuple[str, ...], Floats] = {(name,): fits[name][0] for name in names if fits[name][1] > 0}
    nothing = _hidden(examples.inputs.take(slice(1)), names, np.ones((1, len(names)), bool))
    blank = _log_beliefs(theory, Table(nothing), target)[0] + sum(shifts.values())
    shares = np.bincount(target.codes, examples.row_weights, len(target.values)) / examples.row_weights.sum()
    if names[1:] and np.abs(softmax(blank) - shares).max() > NEAR:
        shifts[(*names[:BLANK_INPUTS],)] = np.log(np.maximum(shares, 1e-4)) - blank
    rules = [_rule(theory, target, *each) for each in shifts.items()]
    return theory.extended([Comment(HEADING), *rules]) if rules else theory


def without_gap_rules(theory: Theory) -> Theory:
    def is_other(statement: Statement) -> bool:
        return not (isinstance(statement, Comment) and statement.text == HEADING)

    def is_ours(each: Statement) -> bool:
        if isinstance(each, Rule) and not each.notes.fixed:
            return (
                all(isinstance(part, Unknown) for part in conjuncts(each.premise or TRUE))
                and each.conditional
            )
        return not is_other(each)

    found = [*takewhile(is_ours, dropwhile(is_other, theory.statements))]
    return theory.replaced({each.id: [] for each in found}) if found else theory


def _hideable(theory: Theory, examples: Examples) -> list[str]:
    """The inputs that the rows hardly ever lack, and for which no default stands in."""
    settled = {ask.name for ask in theory.all(Ask) if ask.default is not None or ask.required}
    needed = {each.name for each in theory.needed_inputs([examples.target.name])} - settled
    return sorted(
        each.name for each in examples.inputs if each.name in needed and each.missing.mean() < REAL_GAPS
    )


def _fits(theory: Theory, examples: Examples, names: list[str]) -> dict[str, tuple[Floats, float]]:
    """For each input, the best shift where it is missing, and by how many nats that is worth its rule."""
    count = min(MOST_ROWS, 1 + MOST_CASES // len(names))
    some = examples.take(RowIdentity(examples).ordered(np.arange(len(examples)))[:count])
    patterns = np.eye(len(names) + 1, len(names), -1, bool)  # the first hides nothing
    table = some.inputs.take(np.tile(np.arange(len(some)), len(patterns)))
    table = Table([*table.without(*names), *_hidden(table, names, patterns.repeat(len(some), axis=0))])
    weights = some.row_weights / some.row_weights.mean()
    (_, anyway), *fits = (
        _best_shift(each, some.target.codes, weights)
        for each in np.split(_log_beliefs(theory, table, some.target), len(patterns))
    )
    price = anyway + max(WORTH_A_RULE * len(some), BY_CHANCE)
    return {name: (shift, gain - price) for name, (shift, gain) in zip(names, fits)}


def _hidden(table: Table, names: Sequence[str], cells: Bools) -> Iterator[Series]:
    """Those columns, without the `cells` that are marked by row and name."""
    for name, mask in zip(names, cells.T):
        if isinstance(column := table[name], Nominal):
            yield replace(column, codes=np.where(mask, MISSING, column.codes))
        else:
            yield replace(column, numbers=np.where(mask, np.nan, column.numbers))


def _log_beliefs(theory: Theory, table: Table, target: Nominal) -> Floats:
    beliefs = aligned(Network(theory).score(table, target.name), target)[0]
    return np.asarray(np.log(np.maximum(beliefs, 1e-12)))


def _best_shift(log_beliefs: Floats, labels: Ints, weights: Floats) -> tuple[Floats, float]:
    """The log-odds, by class, that bring the mean beliefs to the classes' shares, and the nats they gain."""
    counts, shift = np.bincount(labels, weights, log_beliefs.shape[1]), np.zeros(log_beliefs.shape[1])
    for _ in range(20):  # iterative scaling
        step = np.log((counts + 0.5) / (weights @ softmax(log_beliefs + shift) + 0.5))
        shift += step
        if np.ptp(step) < 0.01:
            break
    before, after = (softmax(log_beliefs + each)[np.arange(len(labels)), labels] for each in (0, shift))
    return shift, float(weights @ np.log(after / before))


def _rule(theory: Theory, target: Nominal, names: Sequence[str], shift: Floats) -> Rule:
    shift = shift - (np.median(shift) if len(shift) > 2 else shift.min())
    found = conclusions_of(target.name, target.values, shift, 0 * shift)
    is_yes_no = theory.vocabulary[target.name].kind is Kind.YES_NO
    return Rule(all_of(map(Unknown, names)), yes_no_conclusions(found) if is_yes_no else found)
