"""How a model treats the groups of one column, each beside the largest."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Ints, Numeric, Series, Table
from kbshell.language import format_statement
from kbshell.language.lowering import lowered
from kbshell.model import Conclusion, Notes, Value
from kbshell.scoring import intervals, scores
from kbshell.scoring.intervals import Confidence
from kbshell.scoring.scorers import RuleScorer

MOST_RULES = 3
HARD_EFFECT = 10  # what a hard rule counts as among log-odds


class RuleGap(NamedTuple):
    """How much more a rule adds in a mean row of a group than in one of the reference group."""

    rule: str
    gap: float


class GroupFigures(NamedTuple):
    """`ratios` divide a group's shares by those of the reference group."""

    rows: int
    is_reference: bool
    figures: dict[str, Confidence | None]
    ratios: dict[str, Confidence | None]
    rules: list[RuleGap]


class Measure(NamedTuple):
    """Something true or false, or a number, for each row, and the rows over which it is averaged."""

    cells: Bools | Floats
    among: Bools | bool = True


def class_measures(
    names: Sequence[str], labels: Ints, decisions: Ints, beliefs: Floats, positive: int | None
) -> dict[str, Measure]:
    """With no positive class, calibration is of the likeliest one."""
    measures = {f"decided_{name}": Measure(decisions == code) for code, name in enumerate(names)}
    measures |= {"undecided": Measure(decisions < 0), "error_rate": Measure(decisions != labels)}
    if positive is None:
        return measures | {
            "calibration_gap": Measure(beliefs.max(axis=1) - (beliefs.argmax(axis=1) == labels))
        }
    is_positive, flagged = labels == positive, decisions == positive
    return measures | {
        "false_positive_rate": Measure(flagged, ~is_positive),
        "false_negative_rate": Measure(~flagged, is_positive),
        "observed_rate": Measure(is_positive),
        "mean_belief": Measure(beliefs[:, positive]),
        "calibration_gap": Measure(beliefs[:, positive] - is_positive),
    }


def number_measures(labels: Floats, estimates: Floats) -> dict[str, Measure]:
    given = ~np.isnan(estimates)
    return {
        "undecided": Measure(~given),
        "mean_prediction": Measure(estimates, given),
        "mean_observed": Measure(labels, given),
        "mean_error": Measure(estimates - labels, given),
        "mean_absolute_error": Measure(np.abs(estimates - labels), given),
    }


def binned(
    column: Series, most_numbers: int, quantiles: int, rounded: bool = False
) -> tuple[list[str], Ints]:
    """The names of a column's groups, and each row's. Many different numbers are cut into quantiles."""
    if (
        isinstance(column, Numeric)
        and len(np.unique(numbers := column.numbers[~column.missing])) > most_numbers
    ):
        cells = np.quantile(numbers, np.arange(1, quantiles) / quantiles, method="lower").tolist()
        cuts = sorted({float(f"{cell:.3g}") if rounded and not column.is_date else cell for cell in cells})
        ends = [*map(column.value, cuts)]
        names = [
            f"up to {ends[0]}",
            *(f"{low} to {high}" for low, high in pairwise(ends)),
            f"over {ends[-1]}",
        ]
        codes = np.searchsorted(cuts, column.numbers)
    else:
        column = column.as_nominal() if isinstance(column, Numeric) else column
        names, codes = [*map(str, column.values)], column.codes
    return [*names, "(missing)"], np.where(column.missing, len(names), codes)


def rule_effects(
    scorer: RuleScorer, inputs: Table, positive: Value | None, codes: Ints, size: int, weights: Floats | None
) -> dict[str, Floats]:
    """What each of the goal's rules adds to its number or to the log-odds of `positive`, by group."""
    goal, network = scorer.goal, scorer.network
    links = [(row, link) for row, link in enumerate(network.links) if link.name == goal.name]
    sums = np.zeros((len(links), size))
    for rows, evaluation in network.evaluations(inputs) if goal.kind.numeric or positive is not None else ():
        added = evaluation.amounts() if goal.kind.numeric else evaluation.evidence()
        premises = evaluation.premises()
        for total, (row, _) in zip(sums, links):
            cells = (premises[row] > 0) * np.inf if goal.is_defined else added[row]
            finite = np.nan_to_num(cells, posinf=HARD_EFFECT, neginf=-HARD_EFFECT)
            total += np.bincount(codes[rows], finite if weights is None else finite * weights[rows], size)
    effects: dict[str, Floats] = defaultdict(lambda: np.zeros(size))
    for total, (_, (rule, conclusion)) in zip(sums, links):
        value = conclusion.value if isinstance(conclusion, Conclusion) else positive
        sign = (
            1
            if ("true" if value is None and positive else value) == positive
            else -1 / max(len(goal.values) - 1, 1)
        )
        written = lowered(scorer.base.theory).origin(rule)
        effects[format_statement(written.edited(notes=Notes()), None).removesuffix(".")] += sign * total
    return effects


def by_group(
    names: Sequence[str],
    codes: Ints,
    measures: dict[str, Measure],
    effects: dict[str, Floats],
    weights: Floats | None,
) -> dict[str, GroupFigures]:
    """`effects` holds, for each rule, the sum of what it adds over the rows of each group."""
    counts, sizes = (np.bincount(codes, each, len(names)) for each in (None, weights))
    largest = int(sizes.argmax())
    reference = dict(_cells(measures, codes == largest, weights))
    groups = {}
    for code in np.flatnonzero(sizes).tolist():
        cells = dict(_cells(measures, codes == code, weights))
        figures = {
            name: intervals.share(each, own) if each.dtype == bool else intervals.mean(each, weights=own)
            for name, (each, own) in cells.items()
        }
        ratios = {
            name: intervals.ratio(each, reference[name][0], (own, reference[name][1]))
            for name, (each, own) in cells.items()
            if each.dtype == bool
        }
        gaps = [
            RuleGap(rule, float(sums[code] / sizes[code] - sums[largest] / sizes[largest]))
            for rule, sums in effects.items()
        ]
        is_reference = code == largest
        groups[names[code]] = GroupFigures(
            int(counts[code]), is_reference, figures, {} if is_reference else ratios, _widening(gaps)
        )
    return groups


def _cells(
    measures: dict[str, Measure], rows: Bools, weights: Floats | None
) -> Iterator[tuple[str, tuple[np.ndarray, Floats | None]]]:
    for name, measure in measures.items():
        among = rows & measure.among
        yield name, (measure.cells[among], scores.part(weights, among))


def _widening(gaps: list[RuleGap]) -> list[RuleGap]:
    """The rules that do most for the gap that they all add up to."""
    direction = np.sign(sum(each.gap for each in gaps))
    widening = (each for each in gaps if each.gap * direction > 1e-9)
    return sorted(widening, key=lambda each: -abs(each.gap))[:MOST_RULES]
