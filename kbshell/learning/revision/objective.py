"""The log loss of a theory on examples, as a function of its weights."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.engine import Evaluation, Gradients, Inputs, Link, Network
from kbshell.learning.core.rows import evidence_weights
from kbshell.learning.kex.antecedents import subject_of
from kbshell.learning.learner import Examples
from kbshell.learning.parts.rulebase import weight_of
from kbshell.learning.validation import holdout
from kbshell.model import (
    TRUE,
    Conclusion,
    Factors,
    Kind,
    Proposition,
    Rule,
    Symbol,
    Theory,
    as_value,
)
from kbshell.model.dependencies import reachable
from kbshell.scoring.scores import CLIP, log_losses

MOST_ROWS = 20_000


class Batch(NamedTuple):
    inputs: Inputs
    labels: Ints
    weights: Floats  # of the rows; together, as many cases as the rows are worth


class Weight(NamedTuple):
    """One number that may change: the log of a link's ls (side 0) or ln (side 1)."""

    rule: Rule
    conclusion: Conclusion
    side: int
    number: int  # of the link in the network


class Objective:
    """The target of the examples is a goal of the theory. Those of a yes/no goal are false, then true.

    The weights are those of the links that the goal rests on, if they are not fixed and `free` accepts them.
    """

    def __init__(
        self, theory: Theory, examples: Examples, free: Callable[[Link], bool] = lambda link: True
    ) -> None:
        self.theory, self.examples = theory, examples
        self.network = Network(theory)
        self.goal = theory.vocabulary[examples.target.name]
        yes_no, name = self.goal.kind is Kind.YES_NO, self.goal.name
        values = [None] if yes_no else examples.target.values
        self._rows = [self.goal.outcomes.index(value) for value in values]
        self.lines: dict[object, int] = {
            Proposition(name, value): at for at, value in enumerate(values, yes_no)
        }
        self.size = len(self.network.links)
        self.symbols = upstream(theory, self.goal.name)
        reached = {symbol.name for symbol in self.symbols}
        links = [(number, link) for number, link in enumerate(self.network.links) if link.name in reached]
        self.weights = [each for number, link in links if free(link) for each in _weights(link, number)]
        self._places = [each.side for each in self.weights], [each.number for each in self.weights]
        self.written = np.log(self.network.factors[self._places])
        self.factors: Floats | None = None  # as `reweigh` has set them
        self.batches = self.batched(examples, self.network.chunks(examples.inputs))

    def batched(self, examples: Examples, parts: Iterable[slice]) -> list[Batch]:
        inputs, weights = self.network.rows(examples.inputs), evidence_weights(examples, 1)
        return [Batch(inputs.take(rows), examples.target.codes[rows], weights[rows]) for rows in parts]

    def whole(self, examples: Examples) -> Batch:
        return self.batched(examples, [slice(0, len(examples))])[0]

    def weighted_targets(self) -> list[Proposition]:
        """The propositions that one more weighted rule could speak for.

        Of two values that exclude each other, one will do. A new rule would change what `otherwise` means.
        """
        return [
            Proposition(symbol.name, value)
            for symbol in self.symbols
            if not symbol.is_defined and all(rule.premise is not None for rule, _ in symbol.rules)
            for value in symbol.outcomes[
                : 1 if symbol.kind is Kind.ONE_OF and len(symbol.values) == 2 else None
            ]
        ]

    def reweigh(self, log_factors: Floats) -> None:
        self.factors = self.network.factors.copy()
        self.factors[self._places] = np.exp(log_factors)

    def evaluate(self, batch: Batch, forced: Mapping[int, int] | None = None) -> Evaluation:
        return self.network.evaluate(batch.inputs, self.factors, forced)

    def beliefs(self, state: Evaluation) -> Floats:
        """A line for each class, and a column for each case."""
        beliefs = state.beliefs(self.goal.name)[self._rows]
        return np.vstack([1 - beliefs, beliefs]) if self.goal.kind is Kind.YES_NO else beliefs

    def losses(self) -> Floats:
        """The loss on each row, under the weights as they stand."""
        return np.concatenate([self.losses_in(self.evaluate(batch), batch) for batch in self.batches])

    def losses_in(self, state: Evaluation, batch: Batch, beliefs: Floats | None = None) -> Floats:
        """A contradiction is as bad as a certain mistake, or it would be a cheap way to silence a rule."""
        contradicted = state.contradicted(*(symbol.name for symbol in self.symbols))
        beliefs = self.beliefs(state) if beliefs is None else beliefs
        return batch.weights * np.where(contradicted, -np.log(CLIP), log_losses(batch.labels, beliefs.T))

    def differentiate(self, batch: Batch, power: int = 1) -> tuple[float, Evaluation, Gradients]:
        """The loss on a batch, with all that was computed on the way up and on the way down."""
        state = self.evaluate(batch)
        beliefs = self.beliefs(state)
        clipped = np.maximum(beliefs, CLIP)
        own = batch.labels == np.arange(len(beliefs))[:, None]
        sound = ~state.contradicted(*(symbol.name for symbol in self.symbols))
        slope = (1 / clipped.sum(axis=0) - own / clipped) * ((beliefs > 0) & sound)
        slope *= batch.weights ** (1 / power)  # so that a row counts by its weight after it is raised
        by_belief = np.zeros((len(self.goal.outcomes), state.cases))
        by_belief[self._rows] = slope[1] - slope[0] if self.goal.kind is Kind.YES_NO else slope
        loss = float(self.losses_in(state, batch, beliefs).sum())
        return loss, state, state.gradients({self.goal.name: by_belief}, power)

    def gradient(self, log_factors: Floats, batches: Iterable[Batch], power: int = 1) -> tuple[float, Floats]:
        """The loss in nats, and its slope by each weight: summed over the rows, after raising to `power`."""
        self.reweigh(log_factors)
        total, gradient = 0.0, np.zeros(len(log_factors))
        for batch in batches:
            loss, _, slopes = self.differentiate(batch, power)
            total += loss
            gradient += slopes.factors[self._places]
        return total, gradient

    def second_order(self, log_factors: Floats) -> tuple[float, Floats, Floats]:
        """The loss, its gradient, and Gauss and Newton's estimate of its Hessian."""
        self.reweigh(log_factors)
        total, gradient, hessian = 0.0, np.zeros(len(log_factors)), np.zeros((len(log_factors),) * 2)
        sides, numbers = self._places
        for batch in self.batches:
            loss, state, slopes = self.differentiate(batch)
            # A weight moves the evidence as far as its premise holds or, for an `ln`, fails.
            scores = np.maximum(state.premises()[numbers] * (1.0 - 2 * np.array(sides))[:, None], 0)
            scores *= [slopes.evidence[each.conclusion.target] for each in self.weights]  # type: ignore[index]
            scores /= np.sqrt(batch.weights)  # the slopes hold the weights, and are about to be squared
            if not self.network.bayesian:  # its evidence is not in log-odds, so the engine gives the scale
                squares = self.differentiate(batch, power=2)[2].factors[self._places]
                scores *= np.sqrt(squares / ((scores**2).sum(axis=1) + 1e-12))[:, None]
            scores *= np.sqrt(_curvature_ratios(self.beliefs(state), batch.labels))
            total += loss
            gradient += slopes.factors[self._places]
            hessian += scores @ scores.T
        return total, gradient, hessian

    def rewritten(self, log_factors: Floats) -> dict[int, Rule]:
        """The rules with these weights, rounded and spelt as before, by the `id` of the rule they replace."""
        rules: dict[int, Rule] = {}
        for (old, conclusion, side, _), was, now in zip(self.weights, self.written, log_factors):
            if abs(now - was) > 0.02:
                rule = rules.get(old.id, old)
                conclusions = tuple(
                    reweighted(new, side, now) if each is conclusion and isinstance(new, Conclusion) else new
                    for each, new in zip(old.conclusions, rule.conclusions)
                )
                rules[old.id] = replace(rule, conclusions=conclusions)
        return rules

    def theory_with(self, log_factors: Floats) -> Theory:
        return self.theory.replaced({key: [rule] for key, rule in self.rewritten(log_factors).items()})


def _curvature_ratios(beliefs: Floats, labels: Ints) -> Floats:
    """For each row, the loss's curvature over its squared slope. A confident mistake is given a little."""
    squares = (beliefs**2).sum(axis=0)
    slopes = squares + 1 - 2 * beliefs[labels, np.arange(len(labels))]
    return np.asarray(np.maximum(1 - squares, 0) / (np.maximum(slopes, 0) + 1e-12) + 0.05)


def upstream(theory: Theory, goal: str) -> list[Symbol]:
    """The goal and the concluded names that it rests on, but for numbers and the names in a cycle."""
    reached = reachable(
        [goal],
        lambda name: (
            read for rule, _ in theory.vocabulary[name].rules for read in subject_of(rule.premise or TRUE)
        ),
    )
    reached -= {name for cycle in theory.dependencies.cycles for name, _ in cycle}
    symbols = (symbol for name, symbol in theory.vocabulary.items() if name in reached)
    return [symbol for symbol in symbols if symbol.rules and not symbol.kind.numeric]


def thinned(examples: Examples, links: int) -> Examples:
    """As many of the rows as a search for structure needs, and can hold in memory at once."""
    most = min(MOST_ROWS, max(10_000_000 // links, 2000))
    if len(examples) <= most:
        return examples
    return examples.take(holdout(examples.target.codes, most / len(examples)).test)


def _weights(link: Link, number: int) -> Iterator[Weight]:
    """A factor that leaves no doubt is no weight, nor is an `ln` that says nothing."""
    rule, conclusion = link
    if isinstance(conclusion, Conclusion) and conclusion.weight is not None and not rule.notes.fixed:
        for side, factor in enumerate(conclusion.factors):
            if 0 < factor < np.inf and (side == 0 or factor != 1):
                yield Weight(rule, conclusion, side, number)


def reweighted(conclusion: Conclusion, side: int, log_factor: float) -> Conclusion:
    """A conclusion whose ls (side 0) or ln (side 1) adds `log_factor` to the log-odds of its target."""
    log_factor = -log_factor if conclusion.negated else log_factor
    if not isinstance(conclusion.weight, Factors):
        return replace(conclusion, weight=weight_of(log_factor))
    ls, ln = conclusion.weight
    factors = Factors(ls, factor_of(log_factor)) if side else Factors(factor_of(log_factor), ln)
    return replace(conclusion, weight=factors)


def factor_of(log_factor: float) -> float:
    """A factor with three significant digits."""
    factor = as_value(float(f"{np.exp(log_factor):.3g}"))
    assert isinstance(factor, (int, float))
    return factor
