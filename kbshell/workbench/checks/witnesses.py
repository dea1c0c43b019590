"""Turns a suspected fault into answers that show it. Nothing is reported that has not been run."""

import random
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np

from kbshell.data.table import Bools
from kbshell.engine import Evaluation
from kbshell.engine.answers import Answer
from kbshell.errors import Diagnostic
from kbshell.logic.regions import Box, Formula, bounds_of, number_of, on_scale, step_of
from kbshell.logic.trials import Answers, Trials
from kbshell.model import Kind, Symbol, names_in
from kbshell.workbench.checks.abstraction import OPAQUE
from kbshell.workbench.checks.survey import TheorySurvey

_MOST_TRIED = 200  # suspects of one name that go to the solver
_GUESSES = 200  # random answers for what the solver leaves open: weighted conclusions and arithmetic
_MOST_GUESSED = 25
_MOST_SWEEPS = 12


Report: TypeAlias = Callable[[Answers], Diagnostic]


class SuspectedFault(NamedTuple):
    """That some answers within `region` do to `symbol` what `shows` looks for."""

    symbol: Symbol
    region: Formula
    shows: Callable[[Evaluation], Bools]
    report: Report


class Witnesses:
    def __init__(self, survey: TheorySurvey) -> None:
        self.survey = survey
        self.trials = Trials(survey.network, survey.space)
        self._random = random.Random(0)
        self._order = {name: at for at, name in enumerate(survey.vocabulary)}

    def confirmed(
        self, groups: Iterable[Iterable[SuspectedFault]], most: int
    ) -> Iterator[tuple[SuspectedFault, Answers]]:
        """Up to `most` suspects of each group, with answers that show them."""
        placed = [each for group in groups for each in islice(self._placed(group), most)]
        doubtful, size = [], min(self.trials.batch, 100)
        for start in range(0, len(placed), size):
            batch = placed[start : start + size]
            answers = [self.answers_in(box) for _, box in batch]
            run = self.survey.network.evaluate(self.survey.network.variants(answers))
            allowed = run.broken().sum(axis=0) == 0
            for column, (suspect, box) in enumerate(batch):
                if allowed[column] and suspect.shows(run)[column]:
                    yield suspect, answers[column]
                else:
                    doubtful.append((suspect, box))
        for suspect, box in doubtful[:_MOST_GUESSED]:
            if (guessed := self._guess(suspect, box)) is not None:
                yield suspect, self._sorted(guessed)

    def _placed(self, suspects: Iterable[SuspectedFault]) -> Iterator[tuple[SuspectedFault, Box]]:
        for suspect in islice(suspects, _MOST_TRIED):
            if (box := self.survey.definitions.example(suspect.region)) is not None:
                yield suspect, box

    def answers_in(self, box: Box) -> Answers:
        return self._sorted(self.trials.answers_in(box, {}))

    def _sorted(self, answers: Answers) -> Answers:
        names = (name for name in answers if not name.startswith(OPAQUE))
        return {name: answers[name] for name in sorted(names, key=self._order.__getitem__)}

    def _guess(self, suspect: SuspectedFault, box: Box) -> Answers | None:
        """Random answers, half of which agree with the box, and then sweeps along their numbers."""
        answers = self.answers_in(box)
        inputs = self.trials.inputs_behind([suspect.symbol.name])
        count = max(8, min(_GUESSES, 20_000 // (len(inputs) + 1), self.trials.batch))
        guesses = [self.any_answers(inputs) | (answers if number % 2 else {}) for number in range(count)]
        swept = (
            self._first_shown(suspect, each)
            for each in islice(self._sweeps(box, guesses[1::2]), _MOST_SWEEPS)
        )
        found = self._first_shown(suspect, guesses) or next(filter(None, swept), None)
        while found and len(found) <= 50:  # take back each answer that is not needed
            fewer = [{name: answer for name, answer in found.items() if name != left} for left in found]
            if (smaller := self._first_shown(suspect, fewer)) is None:
                break
            found = smaller
        return found

    def _sweeps(self, box: Box, guesses: list[Answers]) -> Iterator[list[Answers]]:
        """A guess with one operand of the box's computed numbers in each of its stretches."""
        trials = self.trials
        computed = (name for term in trials.computed if term in box for name in names_in(term))
        operands = [
            each for each in trials.inputs_behind(computed) if each.kind.numeric and each.name[0] != OPAQUE
        ]
        for guess in guesses if operands else ():
            for symbol in operands:
                near = number_of(guess.get(symbol.name) or 0)
                stretches = trials.stretches(symbol, near, guess, trials.gauges(symbol))[: trials.batch]
                yield [guess | {symbol.name: trials.space.answer(symbol, each)} for each in stretches]

    def _first_shown(self, suspect: SuspectedFault, candidates: list[Answers]) -> Answers | None:
        run = self.survey.network.evaluate(self.survey.network.variants(candidates))
        shown = suspect.shows(run) & ~run.broken().any(axis=0)
        return candidates[int(np.argmax(shown))] if shown.any() else None

    def any_answers(self, inputs: list[Symbol]) -> Answers:
        return {
            each.name: self._any_answer(each)
            for each in inputs
            if each.name[0] != OPAQUE and each.kind is not Kind.LIST
        }

    def _any_answer(self, symbol: Symbol) -> Answer:
        draw, space = self._random, self.survey.space
        if symbol.kind is Kind.YES_NO:
            return draw.random() < 0.5
        if symbol.kind is Kind.ANY_OF:
            return [value for value in symbol.values if draw.random() < 0.5]
        if not symbol.kind.numeric:
            return draw.choice(symbol.values or [None])
        (low, high), cuts, step = bounds_of(symbol), space.cuts.get(symbol.name), step_of(symbol)
        near = draw.choice(cuts) if cuts and draw.random() < 0.8 else min(max(0, low), high)
        number = near + draw.choice((-1, 1, 1, 1)) * draw.randrange(10) * 10.0 ** draw.randrange(-1, 6)
        return on_scale(
            symbol, min(max(round(round(number / step) * step if step else number, 6), low), high)
        )
