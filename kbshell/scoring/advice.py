"""The texts that a base says in each row of a table: its advice, and a goal that is a text."""

from collections.abc import Sequence
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from kbshell.consultation.advice import quoted, tells_decision
from kbshell.consultation.bounds import interval_text
from kbshell.consultation.voice import Voice
from kbshell.consultation.wording import joined_text
from kbshell.data.table import Nominal, Table
from kbshell.engine import TIE, Evaluation, Network
from kbshell.engine.answers import interpret
from kbshell.language.lowering import Advice, guard_of
from kbshell.model import Kind, Rule, Symbol, Term, Value, filled
from kbshell.model.templates import joins_texts
from kbshell.scoring.remarks import texts


def _answer(
    network: Network, evaluation: Evaluation, inputs: Table, symbol: Symbol, row: int, case: int
) -> Any:
    """What the rules take a name to be in a row, which is one case of an evaluation."""
    if symbol.is_input and not symbol.kind.numeric:
        guard = guard_of(symbol.name)
        applies = guard not in evaluation.vocabulary or evaluation.margins(guard)[0, case] > TIE
        cell = inputs[symbol.name].cell(row) if applies and symbol.name in inputs else None
        return interpret(symbol, symbol.default if cell is None else cell)
    decided, vocabulary = evaluation.decision(symbol.name, case), network.theory.vocabulary
    if not joins_texts(symbol):
        return decided
    return joined_text(
        decided, lambda name: _answer(network, evaluation, inputs, vocabulary[name], row, case)
    )


def text_decisions(network: Network, goal: Symbol, inputs: Table) -> Nominal:
    """For each row, the decision about a `text`, with its placeholders filled in."""
    decisions = (
        _answer(network, evaluation, inputs, goal, rows.start + case, case)
        for rows, evaluation in network.evaluations(inputs)
        for case in range(evaluation.cases)
    )
    places: dict[Value, int] = {}
    codes = [places.setdefault(str(each), len(places)) for each in decisions]
    return Nominal("prediction", np.array(codes, np.int32), tuple(places))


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
