"""An additive base as arrays over some rows, and as rules again once its weights have changed."""

import math
from dataclasses import replace
from itertools import compress, pairwise

import numpy as np

from kbshell.data.table import Bools, Floats, Numeric
from kbshell.errors import KbshellError
from kbshell.learning.core import knobs
from kbshell.learning.core.coding import Degrees
from kbshell.learning.core.fitter import Design, Fit, refit
from kbshell.learning.core.flat import FlatBase, Premises, reads_only_inputs
from kbshell.learning.core.losses import ClassLoss, Loss, NumberLoss
from kbshell.learning.core.missing_amounts import with_missing_amounts
from kbshell.learning.core.rows import RowIdentity, evidence_weights
from kbshell.learning.core.unknowns import FLATTER, conclusions_of, neutral_to_unknowns
from kbshell.learning.kexplus.intervals import with_renewed_interval
from kbshell.learning.kexplus.objective import TrainingSet
from kbshell.learning.kexplus.writing import is_remark, meaningful_places, validity_of
from kbshell.learning.learner import AnyExamples, Examples, Measurements
from kbshell.learning.revision.weighting import drawn_by_weight
from kbshell.learning.validation import numbers_of
from kbshell.model import TRUE, Assignment, Conclusion, Monotone, Rule, Statement, Theory, as_value


class Sum:
    """The old rules in some rows. The first line of each array stands for `always`."""

    rules: list[Rule]
    training: TrainingSet  # whose loss has the old rules' scores as its offset
    weights: Floats  # by rule and output
    features: Degrees
    covers: Degrees  # how far each rule is known to hold; with no line for `always`

    def _read(self, theory: Theory, examples: AnyExamples, neutral: Floats) -> None:
        """`neutral` is how far each rule counts where it is undetermined."""
        degrees: Degrees = np.zeros((0, len(examples)), np.float32)
        self.monotone = np.zeros(1 + len(self.rules), bool)
        if self.rules:
            premises = Premises.of(theory, [rule.premise or TRUE for rule in self.rules], examples.inputs)
            degrees, promised = premises.hiding(), {each.name for each in theory.all(Monotone)}
            self.monotone[1:] = premises.reads[premises.members][
                :, :, [name in promised for name in premises.inputs]
            ].any(axis=(1, 2))
        self.covers = np.nan_to_num(degrees)
        self.features = np.vstack(
            [np.ones(len(examples)), np.where(np.isnan(degrees), neutral[:, None], degrees)]
        ).astype(np.float32)

    @property
    def movable(self) -> Bools:
        return np.asarray(
            (self.weights != 0) & ~np.array([True, *(rule.notes.fixed for rule in self.rules)])[:, None]
        )

    def refitted(self) -> Fit:
        """The changes that fit best if they cost nothing."""
        free = np.vstack([np.ones(self.training.loss.outputs, bool), self.movable[1:]])
        design = Design(self.features, free, np.ones(len(free)))
        return refit(self.training.loss, design, 0 * self.weights, 1.0)

    def silence(self, which: Bools) -> None:
        """Set some weights to 0, where they then stay."""
        self._add(-self.weights * which)

    def rescale(self, factor: float) -> None:
        """Multiply all the weights that may change."""
        self._add((factor - 1) * self.weights * self.movable)

    def _add(self, changes: Floats) -> None:
        self.training.loss = self.training.loss.shifted((changes.T @ self.features).astype(np.float32))
        self.weights = self.weights + changes

    def loss_as_it_is(self, loss: Loss) -> float:
        return float(loss.at(np.zeros((loss.outputs, self.features.shape[1]), np.float32))[0].sum())

    def rewritten(
        self, theory: Theory, weights: Floats, changed: Bools, new: list[Rule], loss: Loss
    ) -> Theory:
        """With these weights where they have `changed`, `weights[0]` added, and the `new` rules."""
        raise NotImplementedError


class ClassSum(Sum):
    def __init__(self, theory: Theory, examples: Examples) -> None:
        base = FlatBase.of(theory, examples.target.name)
        assert base is not None
        self.base, self.examples, self.rules = base, examples, base.rules
        self.training = TrainingSet(examples, RowIdentity(examples))
        self.order = [base.classes.index(value) for value in self.training.classes]
        self._read(
            theory,
            examples,
            -(base.failing * base.weights).sum(axis=1) / ((base.weights**2).sum(axis=1) + 1e-12),
        )
        by_class = np.vstack([base.start, base.weights])[:, self.order]
        assert isinstance(self.training.loss, ClassLoss)
        self.training.loss = replace(
            self.training.loss, offset=ClassLoss.outputs_of(by_class.T @ self.features)
        )
        self.weights = ClassLoss.outputs_of(by_class.T).T.astype(float)
        self.weights[0] = 0

    def rewritten(
        self, theory: Theory, weights: Floats, changed: Bools, new: list[Rule], loss: Loss
    ) -> Theory:
        goal, classes = self.base.goal, self.training.classes
        weights = np.c_[0 * weights, weights] if len(classes) == 2 else weights
        edits: dict[int, list[Statement]] = {}
        always = weights[0].copy()
        lines = zip(self.rules, weights[1:], self.base.failing, self.covers)
        for rule, own, failing, degrees in compress(lines, changed[1:]):
            always += failing[self.order]
            conclusions = conclusions_of(goal, classes, own, 0 * own, digits=8)
            edits[rule.id] = (
                [self._recounted(replace(rule, conclusions=conclusions), degrees)] if conclusions else []
            )
        last = self.rules[-1]
        added = [
            Rule(TRUE, each)
            for each in [conclusions_of(goal, classes, always - always.min(), 0 * always, 8)]
            if each
        ]
        kept = {rule.id for rule in self.rules if rule.id not in edits}
        edits[last.id] = [*edits.get(last.id, [last]), *new, *added]
        # Flatter rules cost every complete case, which only a crowd of overlapping ones can justify.
        flatter = FLATTER if len(self.rules) > knobs.POLICY_RULES else (1,)
        return neutral_to_unknowns(
            theory.replaced(edits), self.examples, np.arange(len(self.examples)), kept, flatter
        )

    def _recounted(self, rule: Rule, degrees: Degrees) -> Rule:
        """With its support and validity in these rows, if it states them."""
        first, weights = rule.conclusions[0], self.examples.row_weights
        if rule.notes.validity is None or not degrees.any() or not isinstance(first, Conclusion):
            return rule
        named = self.training.classes.index(first.target.value)  # type: ignore[union-attr]
        is_true = (self.training.strata == named) != first.negated
        validity = validity_of(
            np.average(is_true, weights=degrees * weights), np.average(is_true, weights=weights)
        )
        return _with_support(replace(rule, notes=rule.notes._replace(validity=validity)), degrees)


class NumberSum(Sum):
    def __init__(self, theory: Theory, examples: Measurements) -> None:
        self.goal = examples.target.name
        own = [rule for rule, _ in theory.vocabulary[self.goal].rules]
        self.rules = [
            rule
            for rule in own
            if rule.conditional and amount_of(rule) is not None and reads_only_inputs(rule, theory)
        ]
        self.always = next(
            (
                rule
                for rule in own
                if rule.premise == TRUE and amount_of(rule) is not None and not rule.notes.fixed
            ),
            None,
        )
        self.last, predicted = own[-1], numbers_of(theory, examples.inputs, [self.goal])[0]
        if np.isnan(predicted).all():
            raise KbshellError(
                f"The base gives no `{self.goal}` for any of these rows, so there is nothing to revise."
            )
        self.examples = examples.take(known := ~np.isnan(predicted))
        self.training = _left_to_explain(self.examples, predicted[known])
        self._read(theory, self.examples, np.array([rule.notes.share or 0 for rule in self.rules]))
        self.weights = (
            np.array([[0], *([amount_of(rule)] for rule in self.rules)], float) / self.training.scale
        )

    @property
    def amounts(self) -> Floats:
        """Those that may change, with that of `always`."""
        always = (amount_of(self.always) or 0) if self.always else 0
        return np.append(always / self.training.scale, (self.weights * self.movable)[1:, 0])

    def rewritten(
        self, theory: Theory, weights: Floats, changed: Bools, new: list[Rule], loss: Loss
    ) -> Theory:
        assert isinstance(loss, NumberLoss)
        amounts, places = (
            weights[:, 0] * self.training.scale,
            meaningful_places(loss.noise * self.training.scale),
        )

        def adding(amount: float) -> tuple[Assignment]:
            return (Assignment(self.goal, as_value(round(float(amount), places) + 0.0), "+="),)

        edits: dict[int, list[Statement]] = {}
        cases = evidence_weights(self.examples, 1)
        lines = zip(self.rules, amounts[1:], self.features[1:], self.covers, changed[1:])
        for rule, amount, degrees, held, is_changed in lines:
            if is_changed:
                kept = replace(
                    _with_support(_with_share(rule, degrees, cases, errors=0), held),
                    conclusions=adding(amount),
                )
                edits[rule.id] = [kept] if round(amount, places) else []
            elif (kept := _with_share(rule, degrees, cases, errors=3)) is not rule:
                edits[rule.id] = [kept]
        # The constant makes up for what the other amounts lose by being rounded or left as they were.
        written = np.where(changed, amounts.round(places), self.weights[:, 0] * self.training.scale)
        amounts[0] += ((amounts - written) * (self.features @ cases))[1:].sum() / cases.sum()
        error = loss.noise * self.training.scale / math.sqrt(cases.sum())
        is_shifted = abs(amounts[0]) > error
        if is_shifted and self.always:
            edits[self.always.id] = [
                replace(self.always, conclusions=adding(amounts[0] + (amount_of(self.always) or 0)))
            ]
        elif is_shifted:
            new = [*new, Rule(TRUE, adding(amounts[0]))]
        goal = theory.vocabulary[self.goal]
        if new or not all(edits.values()):  # `otherwise` would come to mean other rows
            fallbacks = (rule for rule, _ in goal.rules if rule.premise is None)
            edits |= {rule.id: [replace(rule, premise=goal.premise_of(rule))] for rule in fallbacks}
        edits[self.last.id] = [*edits.get(self.last.id, [self.last]), *new]
        drawn = drawn_by_weight(self.examples)
        theory = with_missing_amounts(theory.replaced(edits), self.goal, drawn.inputs)
        return with_renewed_interval(theory, drawn, length=2 * int(changed.sum()) + 8 * len(new))


def _left_to_explain(examples: Measurements, predicted: Floats) -> TrainingSet:
    """The errors of the predictions, in their own units.

    Where most rows have one number, such as no claim, the errors no longer show which rows those are. The
    others would all seem outliers, so the loss of the numbers themselves is kept.
    """
    training = TrainingSet(examples, identity := RowIdentity(examples), centred=False)
    if isinstance(training.loss, NumberLoss) and training.loss.uncommon is not None:
        training.loss = training.loss.shifted(training.scaled(predicted)[None])
        return training
    errors = Numeric(examples.target.name, examples.target.numbers - predicted)
    return TrainingSet(Measurements(examples.inputs, errors, examples.weights), identity, centred=False)


def sum_of(theory: Theory, examples: AnyExamples) -> Sum:
    return ClassSum(theory, examples) if isinstance(examples, Examples) else NumberSum(theory, examples)


def _with_support(rule: Rule, degrees: Degrees) -> Rule:
    if rule.notes.support is None or not degrees.any():
        return rule
    return replace(rule, notes=rule.notes._replace(support=round(float(degrees.sum(dtype=float)))))


def _with_share(rule: Rule, degrees: Degrees, cases: Floats, errors: float) -> Rule:
    """With the share of these rows in which it holds, if its own is off by so many standard errors."""
    old, new = rule.notes.share, float(f"{np.average(degrees, weights=cases):.3g}")
    error = math.sqrt(np.average((degrees - new) ** 2, weights=cases) / cases.sum())
    if old is None or rule.notes.fixed or abs(new - old) <= errors * error:
        return rule
    return replace(rule, notes=rule.notes._replace(share=new))


def amount_of(rule: Rule) -> float | None:
    """What a rule adds, if that is all that it does and it is a plain number."""
    first = rule.conclusions[0]
    is_plain = len(rule.conclusions) == 1 and isinstance(first, Assignment)
    return first.expression if is_plain and isinstance(first.expression, (int, float)) else None  # type: ignore[union-attr]


def without_remarks(theory: Theory, rules: list[Rule]) -> Theory:
    """What the learner said of these rules was about their old weights."""
    ids = {rule.id for rule in rules}
    return theory.replaced(
        {one.id: [] for one, other in pairwise(theory.statements) if other.id in ids and is_remark(one)}
    )
