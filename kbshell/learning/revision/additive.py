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
from kbshell.learning.core.bins import ValueBins
from kbshell.learning.core.coding import Degrees
from kbshell.learning.core.constraints import Constraints
from kbshell.learning.core.fitter import Design, Fit, refit
from kbshell.learning.core.flat import FlatBase, Premises, reads_only_inputs
from kbshell.learning.core.inputs import inputs_for
from kbshell.learning.core.losses import ClassLoss, Loss, NumberLoss
from kbshell.learning.core.missing_amounts import with_missing_amounts
from kbshell.learning.core.overlaps import correlations
from kbshell.learning.core.passes import coverage
from kbshell.learning.core.rows import RowIdentity, evidence_weights
from kbshell.learning.core.stepwise import Stepwise
from kbshell.learning.core.traits import TraitCache
from kbshell.learning.core.unknowns import (
    FLATTER,
    conclusions_of,
    neutral_to_unknowns,
    without_blank_rule,
)
from kbshell.learning.core.wording import Coding
from kbshell.learning.kexplus.intervals import with_renewed_interval
from kbshell.learning.kexplus.objective import TrainingSet
from kbshell.learning.kexplus.wild import wildness
from kbshell.learning.kexplus.writing import (
    FittedRules,
    class_rules,
    is_remark,
    meaningful_places,
    number_rules,
    validity_of,
)
from kbshell.learning.learner import AnyExamples, Examples, Measurements
from kbshell.learning.revision.choosing import Candidates, Increments, families, settled
from kbshell.learning.revision.drafts import SURPRISE
from kbshell.learning.revision.exclusions import tainted_names
from kbshell.learning.revision.features import with_questions
from kbshell.learning.revision.precedence import Precedence
from kbshell.learning.revision.proportions import in_proportion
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
            active, fit = self._keeping_precedence(old, additions, self._changes(old, additions))
            loss = additions.loss(old)
            turned = old.monotone[:, None] & ((old.weights + fit.weights[:count]) * old.weights < 0)
            if not turned.any():
                break
            old.silence(turned)  # they would break a `monotone`, so the rest is fitted again without them
        is_same = (old.weights == written).all() and not active[1:].any() and not moved.any()
        if is_same and old.loss_as_it_is(loss) - fit.loss < SURPRISE:
            return [theory]
        changes = fit.weights[:count]
        weights = old.weights + changes
        weights[0] = changes[0]
        changed = (
            moved
            | (old.weights != written).any(axis=1)
            | (np.abs(weights - written).max(axis=1) > 0.02 * getattr(loss, "noise", 1))
        )
        new_rules, asked = additions.written(fit.weights[count:], loss)
        plain = without_remarks(with_questions(plain, asked), [*compress(old.rules, changed[1:])])
        return [old.rewritten(plain, weights, changed, new_rules, loss)]

    def _changes(self, old: "_Sum", additions: "_Additions") -> Increments:
        """What to add to the old weights, followed by the weights of the new premises."""
        stepwise, count = additions.stepwise, len(old.features)
        active = np.vstack([old.movable, stepwise.active[1:]])
        active[0] = True
        start = np.vstack([stepwise.fit.weights[:1], 0 * old.weights[1:], stepwise.fit.weights[1:]])
        candidates = self._candidates(old, additions)
        changes = candidates.fitted(active, start)
        if self.pull is not None:
            return self._by_single_values(old, additions, changes)
        changes = candidates.selected(changes)
        if isinstance(old, _NumberSum) and (scaling := in_proportion(candidates, changes, old.amounts)):
            old.rescale(scaling.factor)
            candidates, changes = replace(candidates, loss=additions.loss(old)), scaling.changes
        changes = self._by_single_values(old, additions, changes)
        if len(changes.active) > len(active):
            candidates = self._candidates(old, additions)
        movable = np.zeros(changes.active.shape)
        movable[:count] = old.weights * old.movable
        active, start, dropped = settled(candidates, changes, movable, _subjects(old, additions))
        if dropped.any():
            old.silence(old.movable & dropped[:count, None])
            candidates = replace(candidates, loss=additions.loss(old))
        return candidates.fitted(active, start)

    def _keeping_precedence(self, old: "_Sum", additions: "_Additions", changes: Increments) -> Increments:
        if not isinstance(old, _ClassSum):
            return changes
        complete = np.asarray((old.features[1:] == old.covers).all(axis=0))
        candidates, subjects = self._candidates(old, additions), _subjects(old, additions)
        return Precedence(candidates, old.weights, subjects, complete).kept(changes)

    def _by_single_values(self, old: "_Sum", additions: "_Additions", changes: Increments) -> Increments:
        """Changes to several values of a category, and to `always`, may stand for a change to one other."""
        subjects, changed = _subjects(old, additions), np.asarray(changes.active.any(axis=1))
        kept = 1 if self.pull is None else len(old.features)
        crowded = [
            lines
            for lines in families(subjects)
            if changed[lines].sum() > 1 and changed[lines[lines >= kept]].any()
        ]
        if not (crowded := [lines for lines in crowded if additions.offer_values(subjects[lines[0]])]):
            return changes
        candidates = self._candidates(old, additions)
        more = (0, len(candidates.features) - len(changed)), (0, 0)
        changes = Increments(
            np.pad(changes.active, more), changes.fit._replace(weights=np.pad(changes.fit.weights, more))
        )
        for lines in crowded:
            active = changes.active.copy()
            active[lines[lines >= kept]] = False
            afresh = candidates.selected(candidates.fitted(active, changes.fit.weights))
            changes = min(changes, afresh, key=candidates.cost)
        return changes

    def _candidates(self, old: "_Sum", additions: "_Additions") -> Candidates:
        stepwise, count, loss = additions.stepwise, len(old.features), additions.loss(old)
        features = np.vstack([old.features, stepwise.table.features(additions.premises)])
        unit = getattr(loss, "noise", 1.0) ** -2
        ridges = np.r_[0.01, np.full(count - 1, (self.pull or RIDGE) * unit), additions.ridges]
        signs = np.vstack(
            [np.zeros(old.weights.shape, np.int64), stepwise.constraints.signs(additions.premises)]
        )
        allowed = np.ones(signs.shape, bool)
        allowed[1:count] = (old.movable | (~old.monotone & old.movable.any(axis=1))[:, None])[1:]
        edit = np.where(old.movable.any(axis=1), SURPRISE + math.log(count), 1e12)
        penalties = np.r_[0, edit[1:] * (self.pull is None), additions.penalties + SURPRISE / 2]
        if additions.premises:  # a new rule that repeats an old one should be a new weight for that one
            repeats = np.abs(correlations(features)[count:, :count]).max(axis=1) > 0.9
            penalties[count:][repeats] += 2 * SURPRISE
        kept = 1 if self.pull is None else count
        return Candidates(
            loss, features, ridges, signs, allowed, penalties, stepwise.penalty.rates.per_class, kept
        )


def _subjects(old: "_Sum", additions: "_Additions") -> list[frozenset[str] | None]:
    """The names that each candidate tests."""
    table, coding = additions.stepwise.table, additions.coding
    premises = [rule.premise or TRUE for rule in old.rules] + [
        coding.condition(table, each) for each in additions.premises
    ]
    return [None, *(frozenset(names_tested(each)) for each in premises)]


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


class _NumberSum(_Sum):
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


def without_remarks(theory: Theory, rules: list[Rule]) -> Theory:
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


def amount_of(rule: Rule) -> float | None:
    """What a rule adds, if that is all that it does and it is a plain number."""
    first = rule.conclusions[0]
    is_plain = len(rule.conclusions) == 1 and isinstance(first, Assignment)
    return first.expression if is_plain and isinstance(first.expression, (int, float)) else None  # type: ignore[union-attr]


class _Additions:
    """New premises that explain, beyond doubt, what the old rules leave."""

    def __init__(self, theory: Theory, old: _Sum, monitor: Monitor, most: int) -> None:
        self.training = training = old.training
        inputs = training.examples.inputs
        usable = inputs.without(*tainted_names(theory) & {*inputs.columns})
        self.coding = Coding.of(inputs_for(theory, usable) if most else [], inputs, training.strata)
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
        self.stepwise = stepwise = self.stepwise.finished()
        self.premises, self.ridges, self.penalties = (
            stepwise.premises[1:],
            stepwise.ridges[1:],
            stepwise.penalties[1:],
        )

    def loss(self, old: _Sum) -> Loss:
        """That of the old rules as they stand, in the units of the search."""
        loss, searched = self.stepwise.scaled_alike(old.training.loss), self.stepwise.loss
        if not (isinstance(loss, NumberLoss) and isinstance(searched, NumberLoss)):
            return loss
        # In a long tail even a bounded pull is great, so wild values that no new rule explains have none.
        left = wildness(searched, self.stepwise.fit.expected[0])
        is_wild = (left > 1) & (left > wildness(searched, np.zeros(1)) / 2)
        return replace(loss, weights=loss.weights * ~is_wild)

    def offer_values(self, names: frozenset[str] | None) -> bool:
        """Add a premise for each value, if these names are just one category. Say whether they are."""
        table, penalty = self.stepwise.table, self.stepwise.penalty
        column = next(
            (at for at, each in enumerate(self.coding.inputs) if [each.term] == [*(names or ())]), None
        )
        if column is None or not isinstance(bins := table.bins[column], ValueBins) or bins.size < 3:
            return False
        singles = ((table.test_of(column, 2 << at),) for at in range(bins.size))
        if new := [
            each for each in singles if each not in self.premises and self.stepwise.constraints.allow(each)
        ]:
            traits = TraitCache(table).of(new)
            self.premises = self.premises + new
            self.ridges = np.r_[self.ridges, penalty.ridges(traits, np.ones(len(new)))]
            self.penalties = np.r_[self.penalties, penalty.of(table, traits)]
        return True

    def written(self, weights: Floats, loss: Loss) -> tuple[list[Rule], list[Statement]]:
        """The rules that have a weight, and the questions that they need."""
        stepwise, used = self.stepwise, np.asarray(weights.any(axis=1))
        premises = [(), *compress(self.premises, used)]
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
