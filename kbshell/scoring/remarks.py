"""The columns that `predict` gives beside a decision: what is needed, what is wrong, and the reasons."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from kbshell.consultation.voice import Voice
from kbshell.data.table import MISSING, Bools, Floats, Ints, Nominal, Numeric, Series, Table
from kbshell.engine import Evaluation, Network, Scores
from kbshell.model import Subtype, Symbol
from kbshell.scoring.contrast import REASONS
from kbshell.scoring.reasons import ReasonFinder


def texts(name: str, cells: Iterable[str]) -> Nominal:
    """A column in which the empty text is missing."""
    places = {"": MISSING}
    codes = [places.setdefault(cell, len(places) - 1) for cell in cells]
    return Nominal(name, np.array(codes, np.int32), tuple(places)[1:])


def _listed(name: str, size: int, rows: Ints, flags: dict[str, Bools]) -> Nominal:
    """For some of a table's rows, the texts whose flags are set."""
    codes = np.full(size, MISSING, np.int32)
    if not flags:
        return Nominal(name, codes, ())
    packed = np.ascontiguousarray(np.packbits([*flags.values()], axis=0).T)
    _, firsts, places = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)
    sets = texts(name, ("; ".join(text for text in flags if flags[text][row]) for row in firsts))
    codes[rows] = sets.codes[places]
    return replace(sets, codes=codes)


def screened(inputs: Table, vocabulary: Mapping[str, Symbol]) -> tuple[Table, Nominal | None]:
    """The rows with their implausible numbers made unknown, and a column that says so if any is checked."""
    columns, flags, is_checked = dict(inputs.columns), {}, False
    for column in inputs:
        if isinstance(column, Numeric) and column.name in vocabulary:
            for problem, wrong in problems(vocabulary[column.name], column.numbers):
                is_checked = True
                if wrong.any():
                    flags[problem] = wrong
                    columns[column.name] = column = replace(
                        column, numbers=np.where(wrong, np.nan, column.numbers)
                    )
    if not is_checked:
        return inputs, None
    return Table(columns.values(), len(inputs)), _listed(
        "problem", len(inputs), np.arange(len(inputs)), flags
    )


def problems(symbol: Symbol, numbers: Any) -> Iterator[tuple[str, Any]]:
    """What can be wrong with an input's numbers, and where it is. SQL is made from this too."""
    if symbol.plausible:
        yield implausibility(symbol), symbol.plausible.excludes(numbers)
    if symbol.subtype is Subtype.INTEGER and not symbol.profile:
        yield f"{symbol.name} is not a whole number", numbers % 1 > 0


def implausibility(symbol: Symbol) -> str:
    if symbol.domain and symbol.domain.bounds:
        return "{} lies outside {}..{}".format(symbol.name, *symbol.domain.bounds)
    assert symbol.profile and symbol.profile.range
    return "{} lies far outside the {}..{} that it was learned from".format(
        symbol.name, *symbol.profile.range
    )


def needed(network: Network, goal: Symbol, inputs: Table, undecided: Ints) -> Nominal:
    """The missing inputs that could settle each undecided row."""
    flags: dict[str, Bools] = {}
    for rows, evaluation in network.evaluations(inputs.take(undecided)):
        for name, where in evaluation.needed([goal.name]).items():
            flags.setdefault(name, np.zeros(len(undecided), bool))[rows] = where
    return _listed(
        "needed", len(inputs), undecided, {name: flags[name] for name in network.inputs if name in flags}
    )


def reasons(explainer: ReasonFinder, inputs: Table, voice: Voice) -> tuple[Scores, list[Series]]:
    """The scores, and from the same evaluation the reasons, the share of each, and that of all the rest."""
    wordings = texts("", explainer.texts(voice))
    places = np.append(wordings.codes, MISSING).astype(np.int32)

    def explained(evaluation: Evaluation) -> tuple[Ints, Floats, Scores]:
        scores, _, codes, shares = explainer.explain(evaluation)
        listed, given = np.zeros((REASONS + 1, evaluation.cases)), codes >= 0
        if len(shares):
            listed[:-1] = (
                shares.take(explainer.owners.take(codes) * evaluation.cases + np.arange(evaluation.cases))
                * given
            )
        listed[-1] = shares.sum(axis=0) - listed.sum(axis=0)
        listed[:-1][~given] = np.nan
        return places.take(codes), listed.round(12) + 0.0, scores  # adding 0 makes -0 plain 0

    # Reasons take thousands of array operations, and on short arrays the threads mostly wait for each other.
    codes, shares, scores = zip(*explainer.network.map(explained, inputs, scale=3))
    ranks, (values, *arrays) = range(1, REASONS + 1), zip(*scores)
    columns: list[Series] = [
        *(Nominal(f"reason_{rank}", own, wordings.values) for rank, own in zip(ranks, np.hstack(codes))),
        *(Numeric(f"share_{rank}", own) for rank, own in zip((*ranks, "rest"), np.hstack(shares))),
    ]
    return Scores(values[0], *map(np.concatenate, arrays)), columns
