"""Premises such as `rent + 1.2 * repayments > 900`, for a boundary that thresholds climb only in steps."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.learning.parts.cuts import gap_sums
from kbshell.learning.parts.encoding import Schema
from kbshell.learning.parts.rulebase import round_between
from kbshell.model import Comparison, Compound, Term, as_value

CANDIDATES = 20  # columns
SIGNIFICANT = 3.5  # the t statistic of a term
BANDS = (0.4, 0.15)  # shares of the rows, ever nearer to the boundary, that sharpen it
ROWS_PER_TERM = 15


@dataclass(frozen=True)
class WeightedSum:
    """That a weighted sum of numbers exceeds a threshold. With one of them missing, the sum is NaN."""

    terms: tuple[tuple[int, float], ...]  # an attribute and its factor
    threshold: float

    def __len__(self) -> int:
        """How many conditions it counts as in the complexity penalty."""
        return len(self.terms) + 1

    def sums(self, cells: Floats) -> Floats:
        return np.asarray(sum(factor * cells[:, place] for place, factor in self.terms))

    def total(self, row: list[float]) -> float:
        total = 0.0
        for place, factor in self.terms:
            total += factor * row[place]
        return total

    def condition(self, schema: Schema) -> Comparison:
        def joined(left: Term, term: tuple[int, float]) -> Term:
            name, size = schema.attributes[term[0]].name, as_value(abs(term[1]))
            return Compound("+-"[term[1] < 0], (left, name if size == 1 else Compound("*", (size, name))))

        first: Term = schema.attributes[self.terms[0][0]].name  # its factor is 1
        return Comparison(reduce(joined, self.terms[1:], first), ">", as_value(self.threshold))


class LineFinder:
    """Some numeric columns of a window, standardised once for all classes."""

    def __init__(self, cells: Floats, places: list[int]) -> None:
        self.cells, self.places, numbers = cells, places, cells[:, places]
        if (gaps := np.isnan(numbers)).any():
            numbers = np.where(gaps, np.nanmean(numbers, axis=0), numbers)
        centred = numbers - numbers.mean(axis=0)
        self.spreads = np.abs(centred).mean(axis=0) + 1e-300
        self.scaled = centred / self.spreads

    def best(self, positive: Bools, most_terms: int) -> WeightedSum | None:
        """Fisher's discriminant over the columns that matter, fitted again to the rows near its boundary."""
        scaled, labels = self.scaled, positive.astype(float)
        if len(self.places) < 2 or len(labels) < 2 * ROWS_PER_TERM:
            return None
        chosen = np.argsort(-np.abs(labels @ scaled), kind="stable")[:CANDIDATES]
        strengths = _regression(scaled[:, chosen], labels)[1]
        strongest = np.argsort(-strengths, kind="stable")[: min(most_terms, len(labels) // ROWS_PER_TERM)]
        chosen = np.sort(chosen[strongest[strengths[strongest] > SIGNIFICANT]])
        if (
            len(chosen) < 2
            or not (slopes := _sharpened(scaled[:, chosen], labels) / self.spreads[chosen]).all()
        ):
            return None
        factors = (float(f"{slope / slopes[0]:.3g}") for slope in slopes)
        terms = tuple(zip((self.places[each] for each in chosen), factors))
        sums = WeightedSum(terms, 0).sums(self.cells)
        known = np.isfinite(sums)
        gap = _best_gap(sums[known], labels[known])
        return gap and WeightedSum(terms, round_between(*gap))


def _regression(inputs: Floats, labels: Floats) -> tuple[Floats, Floats]:
    """The slopes by least squares, and the sizes of their t statistics."""
    inputs, labels = inputs - inputs.mean(axis=0), labels - labels.mean()
    inverse = np.linalg.inv(inputs.T @ inputs + 0.01 * np.eye(inputs.shape[1]))
    slopes = inverse @ (labels @ inputs)
    return slopes, np.abs(slopes) / np.sqrt(inverse.diagonal() * (labels - inputs @ slopes).var() + 1e-12)


def _sharpened(inputs: Floats, labels: Floats) -> Floats:
    slopes = _regression(inputs, labels)[0]
    for share in BANDS:
        sums, rows = inputs @ slopes, int(share * len(labels))
        if rows < ROWS_PER_TERM * len(slopes) or not (gap := _best_gap(sums, labels)):
            break
        near = np.argpartition(np.abs(sums - gap[0]), rows)[:rows]
        slopes = _regression(inputs[near], labels[near])[0]
    return slopes


def _best_gap(sums: Floats, labels: Floats) -> tuple[float, float] | None:
    """The two neighbouring sums between which a cut best parts the classes."""
    if len(sums) < 2:
        return None
    order = sums.argsort()
    gaps, excess = gap_sums(sums := sums[order], labels[order] - labels.mean())
    merits = excess**2 / ((gaps + 1) * (len(sums) - 1 - gaps))
    if not merits.any():
        return None
    gap = gaps[merits.argmax()]
    return float(sums[gap]), float(sums[gap + 1])
