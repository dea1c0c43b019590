"""How a model treats the groups of one column, each beside the largest."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.scoring import intervals
from kbshell.scoring.intervals import Confidence

MOST_RULES = 3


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


def by_group(
    names: Sequence[str], codes: Ints, measures: dict[str, Measure], effects: dict[str, Floats]
) -> dict[str, GroupFigures]:
    """`effects` holds, for each rule, the sum of what it adds over the rows of each group."""
    sizes = np.bincount(codes, minlength=len(names))
    largest = int(sizes.argmax())
    reference = dict(_cells(measures, codes == largest))
    groups = {}
    for code in np.flatnonzero(sizes).tolist():
        cells = dict(_cells(measures, codes == code))
        shares = {name: each.astype(bool) for name, each in cells.items() if each.dtype == bool}
        figures = {
            name: intervals.share(shares[name]) if name in shares else intervals.mean(each)
            for name, each in cells.items()
        }
        ratios = {name: intervals.ratio(each, reference[name]) for name, each in shares.items()}
        gaps = [
            RuleGap(rule, float(sums[code] / sizes[code] - sums[largest] / sizes[largest]))
            for rule, sums in effects.items()
        ]
        is_reference = code == largest
        groups[names[code]] = GroupFigures(
            int(sizes[code]), is_reference, figures, {} if is_reference else ratios, _widening(gaps)
        )
    return groups


def _cells(measures: dict[str, Measure], rows: Bools) -> Iterator[tuple[str, np.ndarray]]:
    return ((name, measure.cells[rows & measure.among]) for name, measure in measures.items())


def _widening(gaps: list[RuleGap]) -> list[RuleGap]:
    """The rules that do most for the gap that they all add up to."""
    direction = np.sign(sum(each.gap for each in gaps))
    widening = (each for each in gaps if each.gap * direction > 1e-9)
    return sorted(widening, key=lambda each: -abs(each.gap))[:MOST_RULES]
