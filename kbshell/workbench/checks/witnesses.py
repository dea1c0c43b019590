"""Turns a suspicion into answers that show it. Nothing is reported that has not been run."""

import random
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.engine.answers import Answer
from kbshell.engine.arrays import TIE
from kbshell.engine.circuit import signals
from kbshell.engine.state import State
from kbshell.engine.trials import broken_constraints, run_variants
from kbshell.errors import Diagnostic
from kbshell.logic.regions import (
    UNKNOWN,
    YES,
    Box,
    Formula,
    bounds_of,
    every,
    failing,
    number_of,
    on_scale,
)
from kbshell.logic.solver import Solver, tests_in
from kbshell.model import Condition, Constraint, Kind, Proposition, Symbol
from kbshell.workbench.checks.survey import OUTSIDE, Survey

Answers = dict[str, Answer]

_EFFORT = 400  # tests looked at for a suspicion, besides many passes over its own
_PASSES = 30
_BATCH = 100
_GUESSES = 200  # random answers for what the solver leaves open: weighted conclusions and arithmetic
_MOST_GUESSED = 25


class Suspicion(NamedTuple):
    """That some answers make `condition` hold, and then do to `symbol` what `shows` looks for."""

    symbol: Symbol
    condition: Condition
    region: Formula  # where to look for them
    shows: Callable[[State], Bools]
    report: Callable[[Answers], Diagnostic]


class Witnesses:
    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self._random = random.Random(0)
        constraints = survey.theory.all(Constraint)
        self._allowed = [failing(survey.space.formula(each.condition)) for each in constraints]

    def cells_for(self, region: Formula) -> Box | None:
        """Cells in a region that break no constraint."""
        formula = every([region, *self._allowed])
        budget = _EFFORT + _PASSES * sum(1 for _ in tests_in(formula))
        return Solver(self.survey.space, budget, self.survey.definitions).solve(formula)

    def confirmed(self, suspicions: Sequence[tuple[Suspicion, Box]]) -> Iterator[Diagnostic]:
        doubtful = []
        for start in range(0, len(suspicions), _BATCH):
            batch = [(each, self._answers(box)) for each, box in suspicions[start : start + _BATCH]]
            state = run_variants(self.survey.network, [answers for _, answers in batch])
            for column, shown in enumerate(self._shown([each for each, _ in batch], state)):
                if shown[column]:
                    yield batch[column][0].report(batch[column][1])
                else:
                    doubtful.append(suspicions[start + column])
        for suspicion, box in doubtful[:_MOST_GUESSED]:
            if (guessed := self._guess(suspicion, box)) is not None:
                yield suspicion.report(guessed)

    def _shown(self, suspicions: list[Suspicion], state: State) -> list[Bools]:
        holding = signals(state, [each.condition for each in suspicions], logical=True) > TIE
        allowed = broken_constraints(self.survey.network, state) == 0
        return [holds & allowed & each.shows(state) for each, holds in zip(suspicions, holding)]

    def _answers(self, box: Box) -> Answers:
        vocabulary = self.survey.vocabulary
        answers: Answers = {}
        for subject, cells in box.items():
            name = subject.name if isinstance(subject, Proposition) else subject
            if not isinstance(name, str) or not _is_asked(vocabulary[name]) or cells & UNKNOWN:
                continue
            if isinstance(subject, Proposition):
                chosen = (each for each in vocabulary[name].values if box.get(Proposition(name, each)) == YES)
                answers[name] = list(chosen)
            else:
                answers[name] = self.survey.space.answer(vocabulary[name], cells)
        return {
            name: answers[name] for name in sorted(answers, key=self.survey.network.layout.inputs.__getitem__)
        }

    def _guess(self, suspicion: Suspicion, box: Box) -> Answers | None:
        answers = self._answers(box)
        inputs = list(filter(_is_asked, self.survey.theory.needed_inputs([suspicion.symbol.name])))
        count = max(8, min(_GUESSES, 20_000 // (len(inputs) + 1)))
        guesses = [
            {each.name: self._any_answer(each) for each in inputs} | (answers if number % 2 else {})
            for number in range(count)
        ]
        for subject, cells in box.items():
            symbol = self.survey.vocabulary.get(subject) if isinstance(subject, str) else None
            if symbol and symbol.let and not cells & UNKNOWN:
                self._aim(guesses[1::2], symbol, cells)
        found = self._first_shown(suspicion, guesses)
        while found and len(found) <= 50:  # take back each answer that is not needed
            fewer = [{name: answer for name, answer in found.items() if name != left} for left in found]
            if (smaller := self._first_shown(suspicion, fewer)) is None:
                break
            found = smaller
        return found

    def _aim(self, guesses: list[Answers], computed: Symbol, cells: int) -> None:
        """Bring a computed number into some cells: each guess moves one operand, by the secant method."""
        survey = self.survey
        target = number_of(survey.space.answer(computed, cells))
        operands = [each for each in survey.theory.needed_inputs([computed.name]) if each.kind.numeric]
        moved = list(zip(guesses, cycle(filter(_is_asked, operands))))

        def missed(numbers: Floats) -> Floats:
            for (guess, symbol), number in zip(moved, numbers.tolist()):
                low, high = bounds_of(symbol)
                guess[symbol.name] = on_scale(symbol, min(max(round(number, 2), low), high))
            return run_variants(survey.network, guesses).number(computed.name)[: len(moved)] - target

        before = np.array([number_of(guess[symbol.name]) for guess, symbol in moved])
        now, error = before + 1, missed(before)
        for _ in range(4):
            with np.errstate(all="ignore"):
                step = (latest := missed(now)) * (now - before) / (latest - error)
            before, error, now = now, latest, now - np.where(np.isfinite(step), step, 0)
        missed(now)

    def _first_shown(self, suspicion: Suspicion, candidates: list[Answers]) -> Answers | None:
        (shown,) = self._shown([suspicion], run_variants(self.survey.network, candidates))
        return candidates[int(shown.argmax())] if shown.any() else None

    def _any_answer(self, symbol: Symbol) -> Answer:
        draw = self._random
        if symbol.kind is Kind.YES_NO:
            return draw.random() < 0.5
        if symbol.kind is Kind.ANY_OF:
            return [value for value in symbol.values if draw.random() < 0.5]
        if not symbol.kind.numeric:
            return draw.choice(symbol.values or [None])
        low, high = bounds_of(symbol)
        near = draw.choice([0, *self.survey.space.edges[symbol.name]])
        step = draw.choice((-1, 1, 1, 1)) * draw.randrange(10) * 10.0 ** draw.randrange(-1, 6)
        return on_scale(symbol, min(max(round(near + step, 6), low), high))


def _is_asked(symbol: Symbol) -> bool:
    return symbol.is_input and not symbol.name.startswith(OUTSIDE)
