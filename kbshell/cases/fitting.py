"""What the cases themselves say: a measure for each attribute, its weight, and how sharply votes fall off."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from kbshell.cases.embedding import TextModel
from kbshell.cases.measures import TextSettings, measure_for
from kbshell.cases.weighting import SHARPNESS, learned_weights
from kbshell.data.growing import GrowingColumn
from kbshell.data.table import Floats
from kbshell.model import Compound, ListTerm, Similarity, Term
from kbshell.progress import Monitor

ENOUGH = 20  # cases to learn anything from
TEXT_WEIGHT = 5  # until then, since even a good match of texts scores far below 1
_MOST_TABLED = 16  # values
_SAMPLE = 10_000  # cases that weights are learned from
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


def fit(
    columns: Sequence[GrowingColumn],
    declared: Mapping[str, Similarity],
    labels: Collection[str],
    learn: bool,
    model: TextModel | None,
    monitor: Monitor,
) -> tuple[list[Similarity], float]:
    """A whole statement for each attribute, and the sharpness. `labels` only name a case, so weigh 0."""
    *attributes, target = columns
    is_small = len(target.cells) < ENOUGH
    text_weight, learn = TEXT_WEIGHT if learn and is_small else 1, learn and not is_small
    statements = []
    for column in attributes:
        given = declared.get(column.name, Similarity(column.name))
        measure = given.measure or _default(column, target if learn else None)
        is_label = column.name in labels and column.name not in declared and measure not in ("set", "text")
        statements.append(replace(given, measure=measure, weight=0 if is_label else given.weight))
    sample = np.random.default_rng(0).permutation(len(target.cells))[:_SAMPLE]
    # Words go by rarity alone here: taught by these same cases, they would seem to tell more than they do.
    text = TextSettings(model=model)
    measures = [measure_for(column.take(sample), each, text) for column, each in zip(attributes, statements)]
    usual = [text_weight if each.measure == "text" else 1 for each in statements]
    weights = np.array(
        [one if each.weight is None else each.weight for each, one in zip(statements, usual)], float
    )
    free = np.array([each.weight is None for each in statements])
    sharpness = SHARPNESS
    if learn and (used := np.flatnonzero(weights)).size:
        counting = [measures[at] for at in used]
        weights[used], sharpness = learned_weights(
            counting, weights[used], free[used], target.take(sample), monitor
        )
    return [
        replace(each, weight=_rounded(weight)) if each.weight is None else each
        for each, weight in zip(statements, weights)
    ], _rounded(sharpness)


def is_text(column: GrowingColumn, declared: Mapping[str, Similarity]) -> bool:
    given = declared.get(column.name)
    return not column.numeric and ((given and given.measure) or _default(column, None)) == "text"


def _rounded(number: float, digits: int = 2) -> float:
    return float(f"{number:.{digits}g}")


def _default(column: GrowingColumn, target: GrowingColumn | None) -> Term:
    if column.numeric:
        return Compound("linear", (_span(column.cells[~np.isnan(column.cells)]),))
    texts = [str(value) for value in column.values[:1000]]
    # Scripts that put no spaces between words have about two letters to a word.
    words = sum(len(text.split()) + len(_UNSPACED.findall(text)) / 2 for text in texts)
    if words >= 3 * len(texts) and (len(texts) > _MOST_TABLED or 3 * len(texts) > len(column.cells)):
        return "set" if _are_lists(texts, 2) else "text"
    if _are_lists(texts, 5):
        return "set"
    tabled = target is not None and 2 < len(texts) <= min(_MOST_TABLED, len(column.cells) / 10)
    return _value_differences(column, target) if target and tabled else "equal"


def _are_lists(texts: list[str], one_in: int) -> bool:
    return one_in * sum(bool(re.search("[;|]", text)) for text in texts) > len(texts)


def _span(numbers: Floats) -> float:
    """The range, unless a few wild numbers stretch it."""
    if not len(numbers):
        return 1
    least, low, high, most = np.quantile(numbers, [0, 0.02, 0.98, 1])
    return _rounded(min(most - least, 2 * (high - low) or np.inf), 6) or 1


def _value_differences(column: GrowingColumn, target: GrowingColumn) -> Term:
    """Stanfill and Waltz's metric: two values are alike as far as they go with the same solutions."""
    known = column.cells >= 0
    codes, solutions = column.cells[known], target.cells[known]
    if target.numeric:
        solutions = np.searchsorted(np.quantile(solutions, [0.25, 0.5, 0.75]), solutions)
    counts = np.zeros((len(column.values), solutions.max() + 1))
    np.add.at(counts, (codes, solutions), 1)
    counts += 3 * counts.sum(axis=0) / counts.sum()  # a rare value looks like the average
    shares = counts / counts.sum(axis=1, keepdims=True)
    pairs = list(combinations(range(len(shares)), 2))
    apart = np.array([np.abs(shares[one] - shares[other]).sum() for one, other in pairs])
    alike = (0.8 * (1 - apart / apart.max())).round(2) if apart.max() > 1e-9 else 0 * apart
    entries = [
        ListTerm((column.values[one], column.values[other], similarity))
        for (one, other), similarity in zip(pairs, alike.tolist())
        if similarity
    ]
    return Compound("table", tuple(entries)) if entries else "equal"
