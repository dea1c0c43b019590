"""Revises and tunes a base that `learn` made, or one like it, with the learner's own fitter and search.

Such a base is a sum, so what it says of each row is an offset, and only the changes to it are fitted.
"""

import math
from dataclasses import dataclass, replace
from itertools import compress, pairwise

import numpy as np

from kbshell.data.table import Bools, Floats, Numeric
from kbshell.errors import KbshellError
from kbshell.learning.core import knobs
from kbshell.learning.core.coding import Degrees
from kbshell.learning.core.constraints import Constraints
from kbshell.learning.core.fitter import Design, Fit, gradient, hessians, refit, refit_with_signs
from kbshell.learning.core.flat import FlatBase, Premises, reads_only_inputs
from kbshell.learning.core.inputs import inputs_for
from kbshell.learning.core.losses import ClassLoss, Loss, NumberLoss
from kbshell.learning.core.missing_amounts import with_missing_amounts
from kbshell.learning.core.overlaps import correlations
from kbshell.learning.core.passes import coverage
from kbshell.learning.core.rows import RowIdentity, evidence_weights
from kbshell.learning.core.selection import Admission, select
from kbshell.learning.core.stepwise import Stepwise
from kbshell.learning.core.unknowns import (
    FLATTER,
    conclusions_of,
    neutral_to_unknowns,
    without_blank_rule,
)
from kbshell.learning.core.wording import Coding
from kbshell.learning.kexplus.intervals import with_renewed_interval
from kbshell.learning.kexplus.objective import TrainingSet
from kbshell.learning.kexplus.writing import (
    FittedRules,
    class_rules,
    is_remark,
    meaningful_places,
    number_rules,
    validity_of,
)
from kbshell.learning.learner import AnyExamples, Examples, Measurements
from kbshell.learning.revision.drafts import SURPRISE
from kbshell.learning.revision.features import with_questions
from kbshell.learning.revision.thresholds import best_moves
from kbshell.learning.revision.weighting import drawn_by_weight
from kbshell.learning.validation import numbers_of
from kbshell.model import (
    TRUE,
    Assignment,
    Conclusion,
    Monotone,
    Rule,
    Statement,
    Theory,
    as_value,
    names_tested,
)
from kbshell.progress import Monitor

MOST_ROWS = 30_000
MOST_NEW_RULES = 30
NEGLIGIBLE = 1.5  # nats; a changed rule that saves less is removed
MOVING_ROUNDS = 5
MOVE = 2.0  # nats, to say where a threshold now lies
RIDGE = 0.3  # on the changes of a revision


def is_additive(theory: Theory, goal: str) -> bool:
    """Whether the goal is a sum of amounts, or of evidence in the form that `learn` gives it."""
    if theory.vocabulary[goal].kind.numeric:
        return theory.vocabulary[goal].operator == "+="
    base = FlatBase.of(without_blank_rule(theory), goal)
    return bool(
        base
        and not base.is_yes_no
        and any(rule.notes.doubt or rule.notes.support for rule in base.rules)
        and base.failing.any()
    )


@dataclass(frozen=True)
class AdditiveRevision:
    """With a `pull`, every weight moves. With none, each change must pay for itself."""

    pull: float | None = None
    grow: bool = True  # whether there may be new rules

    def __call__(self, theory: Theory, examples: AnyExamples, monitor: Monitor) -> list[Theory]:
        rows = RowIdentity(examples).ordered(np.arange(len(examples)))[:MOST_ROWS]
        plain, examples = without_blank_rule(theory), examples.take(rows)
        if not len((old := _sum_of(plain, examples)).training.examples):
            return [theory]
        premises = [rule.premise for rule in old.rules]
        for _ in range(MOVING_ROUNDS if self.pull is None else 0):
            if monitor.should_stop() or not (moves := _paying_moves(plain, old)):
                break
            old = _sum_of(plain := plain.replaced(moves), examples)
        moved = np.array([False, *(rule.premise != was for rule, was in zip(old.rules, premises))])
        count, written = len(old.features), old.weights
        while True:
            additions = _Additions(plain, old, monitor, MOST_NEW_RULES if self.grow else 0)
            design, fit, loss = self._changes(old, additions)
            turned = old.monotone[:, None] & ((old.weights + fit.weights[:count]) * old.weights < 0)
            if not turned.any():
                break
            old.silence(turned)  # they would break a `monotone`, so the rest is fitted again without them
        is_same = (old.weights == written).all() and not design.active[1:].any() and not moved.any()
        if is_same and old.loss_as_it_is(loss) - fit.loss < SURPRISE:
            return [theory]
        changes = fit.weights[:count]
        weights = old.weights + changes
        curvatures = design.features[:count] ** 2 @ loss.curvatures(fit.expected).T
        if self.pull is None:  # a rule goes if it has come to say next to nothing
            weights[changes.any(axis=1) & ((curvatures * weights**2).sum(axis=1) < 2 * NEGLIGIBLE)] = 0
        weights[0] = changes[0]
        changed = moved | (np.abs(weights - written).max(axis=1) > 0.02 * getattr(loss, "noise", 1))
        new_rules, asked = additions.written(fit.weights[count:], loss)
        plain = _without_remarks(with_questions(plain, asked), [*compress(old.rules, changed[1:])])
        return [old.rewritten(plain, weights, changed, new_rules, loss)]

    def _changes(self, old: "_Sum", additions: "_Additions") -> tuple[Design, Fit, Loss]:
        """What to add to the old weights, followed by the weights of the new premises."""
        stepwise, count = additions.stepwise, len(old.features)
        loss, outputs = stepwise.scaled_alike(old.training.loss), stepwise.loss.outputs
        features = np.vstack([old.features, stepwise.table.features(stepwise.premises[1:])])
        unit = getattr(loss, "noise", 1.0) ** -2
        ridges = np.r_[0.01, np.full(count - 1, (self.pull or RIDGE) * unit), stepwise.ridges[1:]]
        active = np.vstack([old.movable, stepwise.active[1:]])
        active[0] = True
        signs = np.vstack(
            [np.zeros((count, outputs), np.int64), stepwise.constraints.signs(stepwise.premises[1:])]
        )
        start = np.vstack(
            [stepwise.fit.weights[:1], np.zeros((count - 1, outputs)), stepwise.fit.weights[1:]]
        )
        design = Design(features, active, ridges)
        active, fit = refit_with_signs(loss, design, start, signs, 0.05)
        if self.pull is not None:
            return design._replace(active=active), fit, loss
        edit = np.where(old.movable.any(axis=1), SURPRISE + math.log(count), 1e12)
        penalties = np.r_[0, edit[1:], stepwise.penalties[1:] + SURPRISE / 2]
        # A new rule that repeats an old one should be a new weight for that one.
        repeats = np.abs(correlations(features)[count:, :count]).max(axis=1) > 0.9
        penalties[count:][repeats] += 2 * SURPRISE
        admission = Admission.plain(penalties, signs, stepwise.penalty.rates.per_class, len(features))
        for _ in range(4):
            design = design._replace(active=active)
            blocks = np.array(hessians(design, loss.curvatures(fit.expected, knobs.LOOKAHEAD)))
            chosen = select(
                blocks, gradient(loss, design, fit), fit.weights, active, admission, 1, len(features)
            )[0]
            chosen[:count] &= old.movable | ~old.monotone[:, None]
            if (chosen == active).all():
                break
            active, fit = refit_with_signs(loss, design._replace(active=chosen), fit.weights, signs, 0.05)
        return design._replace(active=active), fit, loss


class _Sum:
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
        lost = (self.weights * which).T @ self.features
        self.training.loss = self.training.loss.shifted(-lost.astype(np.float32))
        self.weights = self.weights * ~which

    def loss_as_it_is(self, loss: Loss) -> float:
        return float(loss.at(np.zeros((loss.outputs, self.features.shape[1]), np.float32))[0].sum())

    def rewritten(
        self, theory: Theory, weights: Floats, changed: Bools, new: list[Rule], loss: Loss
    ) -> Theory:
        """With these weights where they have `changed`, `weights[0]` added, and the `new` rules."""
        raise NotImplementedError


class _ClassSum(_Sum):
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
        return neutral_to_unknowns(
            theory.replaced(edits), self.examples, np.arange(len(self.examples)), kept, FLATTER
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


class _NumberSum(_Sum):
    def __init__(self, theory: Theory, examples: Measurements) -> None:
        self.goal = examples.target.name
        own = [rule for rule, _ in theory.vocabulary[self.goal].rules]
        self.rules = [
            rule
            for rule in own
            if rule.conditional and _amount(rule) is not None and reads_only_inputs(rule, theory)
        ]
        self.always = next(
            (
                rule
                for rule in own
                if rule.premise == TRUE and _amount(rule) is not None and not rule.notes.fixed
            ),
            None,
        )
        self.last, predicted = own[-1], numbers_of(theory, examples.inputs, [self.goal])[0]
        if np.isnan(predicted).all():
            raise KbshellError(
                f"The base gives no `{self.goal}` for any of these rows, so there is nothing to revise."
            )
        self.examples = examples.take(known := ~np.isnan(predicted))
        errors = Measurements(
            self.examples.inputs,
            Numeric(self.goal, self.examples.target.numbers - predicted[known]),
            self.examples.weights,
        )
        self.training = TrainingSet(errors, RowIdentity(self.examples), centred=False)
        self._read(theory, self.examples, np.array([rule.notes.share or 0 for rule in self.rules]))
        self.weights = np.array([[0], *([_amount(rule)] for rule in self.rules)], float) / self.training.scale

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
        is_shifted = abs(weights[0, 0]) > loss.noise / math.sqrt(cases.sum())  # its standard error
        if is_shifted and self.always:
            edits[self.always.id] = [
                replace(self.always, conclusions=adding(amounts[0] + (_amount(self.always) or 0)))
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


def _sum_of(theory: Theory, examples: AnyExamples) -> _Sum:
    return _ClassSum(theory, examples) if isinstance(examples, Examples) else _NumberSum(theory, examples)


def _paying_moves(theory: Theory, old: _Sum) -> dict[int, list[Statement]]:
    """Rules with a threshold moved. Two on the same names might mend the same fault, so one must wait."""
    fit, training = old.refitted(), old.training
    weights, penalty = (old.weights + fit.weights)[1:], SURPRISE + math.log(len(old.features)) + MOVE
    moves: dict[int, list[Statement]] = {}
    touched: set[str] = set()
    for gain, was, now in best_moves(
        theory, old.rules, weights, training.examples.inputs, training.loss, fit.scores
    ):
        if gain > penalty and touched.isdisjoint(names := names_tested(was.premise)):
            counts = now.notes._replace(support=was.notes.support, validity=was.notes.validity)
            moves[was.id] = [replace(now, notes=counts)]  # which are counted again with its new weight
            touched.update(names)
    return moves


def _without_remarks(theory: Theory, rules: list[Rule]) -> Theory:
    """What the learner said of these rules was about their old weights."""
    ids = {rule.id for rule in rules}
    return theory.replaced(
        {one.id: [] for one, other in pairwise(theory.statements) if other.id in ids and is_remark(one)}
    )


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


def _amount(rule: Rule) -> float | None:
    """What a rule adds, if that is all that it does and it is a plain number."""
    first = rule.conclusions[0]
    is_plain = len(rule.conclusions) == 1 and isinstance(first, Assignment)
    return first.expression if is_plain and isinstance(first.expression, (int, float)) else None  # type: ignore[union-attr]


class _Additions:
    """New premises that explain, beyond doubt, what the old rules leave."""

    def __init__(self, theory: Theory, old: _Sum, monitor: Monitor, most: int) -> None:
        self.training = training = old.training
        inputs = training.examples.inputs
        self.coding = Coding.of(inputs_for(theory, inputs) if most else [], inputs, training.strata)
        table = self.coding.coded(inputs, training.clusters(np.arange(len(inputs))))
        terms = [each.term for each in self.coding.inputs]
        promises = [
            each
            for each in theory.all(Monotone)
            if each.name in terms and each.target.name == training.examples.target.name
        ]
        constraints = Constraints(most, 4, training.trends(self.coding, promises), table.sizes, strict=True)
        # They are sought beside free old weights, so that none only makes up for one of those.
        self.stepwise = Stepwise(table, training.loss.shifted(old.refitted().scores), constraints)
        for _ in self.stepwise.rounds():
            monitor.progress("Revising", self.stepwise.turn)
            if monitor.should_stop():
                break
        self.stepwise = self.stepwise.finished()

    def written(self, weights: Floats, loss: Loss) -> tuple[list[Rule], list[Statement]]:
        """The rules that have a weight, and the questions that they need."""
        stepwise, used = self.stepwise, np.asarray(weights.any(axis=1))
        premises = [(), *compress(stepwise.premises[1:], used)]
        covered = coverage(premises, stepwise.table, loss)
        fitted = FittedRules(
            premises, np.vstack([np.zeros(loss.outputs), weights[used]]), stepwise.table, covered
        )
        if isinstance(loss, NumberLoss):
            statements = number_rules(fitted, self.coding, self.training, loss.noise)
        else:
            statements = class_rules(fitted, self.coding, self.training)
        rules = [each for each in statements if isinstance(each, Rule) and each.conditional]
        return rules, [*self.coding.questions(premises).values()]
