"""Numeric thresholds: a coarse grid to search on, and one sort to move a clause's own to the best place."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.engine.relations import Ids, Terms
from kbshell.learning.ilp.clauses import Body, column
from kbshell.learning.ilp.modes import Language
from kbshell.learning.ilp.sample import Covers, ExampleTable
from kbshell.learning.parts.cuts import equal_frequency_gaps, gap_sums
from kbshell.learning.parts.rulebase import round_between
from kbshell.model import as_date

_GRID = 16
_COMPARE = {">": np.greater, ">=": np.greater_equal, "=<": np.less_equal, "<": np.less}


def grid(ids: Ids, comparison: str, terms: Terms) -> tuple[list[tuple[int, ...]], Bools]:
    """Thresholds that split a column evenly, and the rows for which each comparison holds."""
    numbers = terms.numbers(ids)
    ordered = np.sort(numbers[~np.isnan(numbers)])
    ends = equal_frequency_gaps(ordered, _GRID)
    like = int(ids[np.isnan(numbers).argmin()])
    cuts = [_cut(ordered[end], ordered[end + 1], comparison, like, terms) for end in ends]
    return [(cut,) for cut in cuts], _COMPARE[comparison](
        numbers, terms.numbers(np.array(cuts, int))[:, None]
    )


def _cut(low: float, high: float, comparison: str, like: int, terms: Terms) -> int:
    """The id of a round threshold that parts two neighbouring values."""
    takes_high = comparison in (">=", "<")
    if isinstance(terms.decode(like), date):
        return terms.encode(as_date(high if takes_high else low))
    low, high = float(low), float(high)
    return terms.encode(-round_between(-high, -low) + 0.0 if takes_high else round_between(low, high))


def tuned(
    body: Body, context: Covers, sample: ExampleTable, language: Language
) -> Iterator[tuple[Body, Covers]]:
    """The body with one threshold after another moved to where it errs least within a context."""
    comparisons = {mode.predicate.name: mode.comparison for mode in language.modes if mode.comparison}
    positive, negative = sample.weights
    worth = np.where(sample.members(context), np.where(sample.labels, positive, -negative), 0.0)
    terms = language.prover.terms
    for at, literal in enumerate(body):
        if literal.name not in comparisons or literal.negation or literal.arguments[1] >= 0:
            continue
        comparison, name = comparisons[literal.name], column(literal.arguments[0])
        if not (found := language.prover.extend(sample.table, body[:at] + body[at + 1 :], [name])):
            continue
        sign = 1 if ">" in comparison else -1
        extremes = np.full(len(sample), -np.inf)
        np.fmax.at(extremes, found[0], sign * terms.numbers(found[1][name]))
        if gap := _best_gap(extremes, worth):
            low, high = sorted(sign * each for each in gap)
            cut = _cut(low, high, comparison, ~literal.arguments[1], terms)
            body = (*body[:at], literal._replace(arguments=(literal.arguments[0], ~cut)), *body[at + 1 :])
            yield body, sample.cover(_COMPARE[comparison](sign * extremes, terms.numbers(np.array([cut]))))


def _best_gap(values: Floats, worth: Floats) -> tuple[float, float] | None:
    """The two neighbouring values between which to cut, so that those above are worth most."""
    (counted,) = (np.isfinite(values) & (worth != 0)).nonzero()
    falling = counted[np.argsort(-values[counted])]
    gaps, sums = gap_sums(-values[falling], worth[falling])
    if not len(gaps):
        return None
    last = gaps[sums.argmax()]
    return values[falling[last + 1]], values[falling[last]]
