"""The columns that `predict` gives beside a decision: what is needed, what is wrong, advice and reasons."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import chain
from typing import Any

import numpy as np

from kbshell.consultation.advice import quoted, tells_decision
from kbshell.consultation.bounds import interval_text
from kbshell.consultation.voice import Voice
from kbshell.consultation.wording import joined_text
from kbshell.data.table import MISSING, Bools, Floats, Ints, Nominal, Numeric, Series, Table
from kbshell.engine import TIE, Evaluation, Network, Scores
from kbshell.engine.answers import interpret
from kbshell.language.lowering import Advice
from kbshell.model import Kind, Rule, Subtype, Symbol, Term, filled
from kbshell.model.templates import joins_texts
from kbshell.scoring.contrast import REASONS
from kbshell.scoring.reasons import Explainer


def texts(name: str, cells: Iterable[str]) -> Nominal:
    """A column in which the empty text is missing."""
    places = {"": MISSING}
    codes = [places.setdefault(cell, len(places) - 1) for cell in cells]
    return Nominal(name, np.array(codes, np.int32), tuple(places)[1:])


def stacked(parts: Sequence[Series]) -> Series:
    """One column from those of several groups of rows."""
    numbers = [each.numbers for each in parts if isinstance(each, Numeric)]
    if numbers:
        return Numeric(parts[0].name, np.concatenate(numbers))
    words = [each for each in parts if isinstance(each, Nominal)]
    places = {
        value: place for place, value in enumerate(dict.fromkeys(chain(*(each.values for each in words))))
    }
    codes = [np.array([*map(places.get, each.values), MISSING], np.int32)[each.codes] for each in words]
    return Nominal(parts[0].name, np.concatenate(codes), tuple(places))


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


def _answer(
    network: Network, evaluation: Evaluation, inputs: Table, symbol: Symbol, row: int, case: int
) -> Any:
    """What the rules take a name to be in a row, which is one case of an evaluation."""
    if symbol.is_input and not symbol.kind.numeric:
        cell = inputs[symbol.name].cell(row) if symbol.name in inputs else None
        return interpret(symbol, symbol.default if cell is None else cell)
    decided, vocabulary = evaluation.decision(symbol.name, case), network.theory.vocabulary
    if not joins_texts(symbol):
        return decided
    return joined_text(
        decided, lambda name: _answer(network, evaluation, inputs, vocabulary[name], row, case)
    )


def joined(network: Network, goal: Symbol, inputs: Table) -> list[Any]:
    """For each row, the decision about a `text`, with its placeholders filled in."""
    return [
        _answer(network, evaluation, inputs, goal, rows.start + case, case)
        for rows, evaluation in network.evaluations(inputs)
        for case in range(evaluation.cases)
    ]


def advice(network: Network, sayings: Sequence[Advice], inputs: Table, voice: Voice) -> Nominal:
    """The texts that are said in each row, one after another, as a consultation would say them."""

    @lru_cache(2**16)
    def spelt(symbol: Symbol, value: Any) -> str:
        return voice.answer(symbol, [*value] if isinstance(value, tuple) else value)

    def in_words(symbol: Symbol, evaluation: Evaluation, rows: slice, cases: list[int]) -> list[str]:
        """Its value in each case or, for a computed number that has none, its bounds."""
        values = (_answer(network, evaluation, inputs, symbol, rows.start + case, case) for case in cases)
        words = [
            "" if each is None else spelt(symbol, tuple(each) if isinstance(each, list) else each)
            for each in values
        ]
        if all(words) or symbol.is_input or symbol.kind is not Kind.NUMBER:
            return words
        lows, highs = (end[cases].tolist() for end in evaluation.bounds(symbol.name))
        return [own or interval_text(voice, symbol, *ends) for own, *ends in zip(words, lows, highs)]

    cells: list[list[str]] = [[] for _ in range(len(inputs))]
    for rows, evaluation in network.evaluations(inputs):
        for name, _, rule in sayings:
            mentions, applies = quoted(network.theory, rule.advice), evaluation.margins(name)[0] > TIE
            if not rule.notes.stop and tells_decision(network.theory, name, mentions):
                applies &= ~evaluation.incomplete
            cases = np.flatnonzero(applies).tolist()
            columns = [in_words(each, evaluation, rows, cases) for each in mentions]
            said = cache(partial(_said, voice, rule, mentions))
            for case, *words in zip(cases, *columns):
                cells[rows.start + case] += said(*words)
    return texts("advice", (" ".join(dict.fromkeys(each)) for each in cells))


def _said(voice: Voice, rule: Rule, mentions: list[Symbol], *words: str) -> list[str]:
    """A rule's texts with these words for the names that they mention, unless it waits for a conclusion."""
    if not (rule.notes.stop or all(own or each.is_input for each, own in zip(mentions, words))):
        return []
    spelling: dict[Term, str] = {each.name: own or voice.blank(each) for each, own in zip(mentions, words)}
    return [filled(voice.text(text), spelling.get, frozenset()) for text in rule.advice]


def reasons(explainer: Explainer, inputs: Table, voice: Voice) -> tuple[Scores, list[Series]]:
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
