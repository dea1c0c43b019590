"""Revision by `kex+`: the fewest edits that explain the data, each paying for its own description."""

import math
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import islice, zip_longest
from typing import Literal, TypeAlias

from kbshell.errors import KbshellError
from kbshell.language import format_statement
from kbshell.learning.kex.antecedents import subject_of
from kbshell.learning.learner import Examples
from kbshell.learning.revision.drafts import SURPRISE, Draft, RevisionTask
from kbshell.learning.revision.editing import (
    Edits,
    added,
    conclusions_of,
    edited,
    is_soft,
    with_conclusion,
    with_premise,
)
from kbshell.learning.revision.features import with_columns, without_unused
from kbshell.learning.revision.objective import thinned, upstream
from kbshell.learning.revision.premises import as_tests_of_gaps, negation, shortened, with_thresholds_of
from kbshell.learning.revision.proposals import SLIGHT, EditProposal, Survey
from kbshell.learning.revision.tuning import relaxed
from kbshell.logic.normal import normal
from kbshell.model import TRUE, Conclusion, Condition, Consequent, Kind, Proposition, Rule, Theory, conjuncts
from kbshell.progress import Monitor

MOST_RULES = 2000
ROUNDS = 30
TRIALS = 10  # proposals fitted in a round
PAYS = 0.3  # nats; a smaller gain may be an error of the fit
HOPELESS = 30.0  # nats, by which softening must lose on some rows not to be tried on all

Way: TypeAlias = Literal["edits", "free weights", "softening"]
Rounds: TypeAlias = dict[str, int]  # how many paid in each search


class Reviser:
    """In each round, it makes the edits that gain most, then takes back those that no longer pay.

    Its first revision tries every way in. Later ones, on other parts of the same rows, take only the way that
    won, and no more rounds than paid then.
    """

    def __init__(self) -> None:
        self._latest: Edits = {}
        self._softening_gain = 0.0
        self._way: Way | None = None
        self._rounds: Rounds = {}

    def revise(self, theory: Theory, examples: Examples, monitor: Monitor, warm: bool = False) -> Theory:
        """If `warm`, it starts from the edits that it found last time, on a part of these examples."""
        size = len(theory.rules)
        if size > MOST_RULES:
            raise KbshellError(
                f"`revise` takes up to {MOST_RULES:,} rules, and this base has {size:,}. Try `tune`."
            )
        if not upstream(theory, examples.target.name):  # rules in a cycle stay as they are
            return theory
        task = RevisionTask(with_columns(theory, examples.inputs), thinned(examples, size))
        if warm or self._way is None:
            return self._by_every_way(theory, task, self._latest if warm else {}, monitor)
        if self._way == "softening":
            return relaxed(theory, task.examples, monitor)[0]
        freed = _from_free_weights(task, monitor, self._rounds) if self._way == "free weights" else None
        return without_unused(_tidied(freed or _searched(Draft(task, {}), monitor, self._rounds)), theory)

    def _by_every_way(self, theory: Theory, task: RevisionTask, start: Edits, monitor: Monitor) -> Theory:
        rounds: Rounds = {}
        draft = _searched(_simplified(Draft(task, start), monitor), monitor, rounds)
        if len(start) < 2 or self._way == "softening":
            # Rounds from a warm start say nothing of how many a fresh one needs.
            self._way, self._rounds = "edits", {} if start else rounds
        if len(start) < 2 <= len(draft.edits) and not monitor.should_stop():
            freed = _from_free_weights(task, monitor, rounds) or draft
            if freed.cost < draft.cost - SURPRISE:  # the slower way must win by more than chance
                self._way = "free weights"
            draft = min(draft, freed, key=lambda each: each.cost)
        self._latest = draft.edits
        if len(start) < 2 or self._softening_gain > -HOPELESS:
            soft, self._softening_gain = _relaxed(theory, draft, monitor)
            if self._softening_gain > 0:
                monitor.note(
                    "No few edits fit the data as well as softening every logical rule, as `tune` does."
                )
                self._way = "softening"
                return soft
        return without_unused(_tidied(draft), theory)


def _relaxed(theory: Theory, draft: Draft, monitor: Monitor) -> tuple[Theory, float]:
    """The theory softened throughout, and what that gains over the draft. It helps one that is too strict."""
    rules = draft.task.originals.values()
    logical = sum(any(each.weight is None for each in conclusions_of(rule)) for rule in rules)
    if not logical or not draft.edits or monitor.should_stop():
        return theory, 0.0
    soft, cost = relaxed(theory, draft.task.examples, monitor)
    return soft, draft.cost - cost - SURPRISE - logical


def _from_free_weights(task: RevisionTask, monitor: Monitor, rounds: Rounds) -> Draft | None:
    """A second way in: structure first, under free weights, so that no rule makes up for a wrong weight.

    The goal's logical rules start softened, so that none is narrowed only to dodge noise.
    """
    freed: dict[Hashable, Rule] = {}
    for key, rule in task.originals.items():
        loose = tuple(_loosened(each, task) if rule.premise else each for each in rule.conclusions)
        if not rule.notes.fixed and any(map(is_soft, loose)):
            freed[key] = replace(rule, conclusions=loose)
    if not freed:
        return None
    monitor.trace("Starting again, with every weight free.")
    lenient = Draft(RevisionTask(task.theory, task.examples, lenient=True), freed)
    edits = task.departures(_searched(lenient, monitor, rounds, "lenient").edits)
    return _searched(
        _simplified(_restored(Draft(task, edits), monitor), monitor), monitor, rounds, "restored"
    )


def _loosened(conclusion: Consequent, task: RevisionTask) -> Consequent:
    """With a weight, if it is a logical conclusion about the goal."""
    if isinstance(conclusion, Conclusion) and conclusion.target.name == task.examples.target.name:
        return task.loosened(conclusion)
    return conclusion


def _searched(draft: Draft, monitor: Monitor, rounds: Rounds, search: str = "first") -> Draft:
    """It takes at most the `rounds` of this `search`. If there are none yet, it notes how many paid."""
    for done in range(rounds.get(search, ROUNDS)):
        monitor.progress("Revising", done)
        if (better := _improved(draft, monitor)) is draft:
            rounds.setdefault(search, done)
            break
        draft = _simplified(better, monitor, proven=better.edits.keys() - draft.edits.keys())
    return draft


def _restored(draft: Draft, monitor: Monitor) -> Draft:
    """With the expert's weights back where the data allow it: many at once, those that moved least first."""
    originals = draft.task.originals
    shifts = {}
    for key, new in draft.edits.items():
        if new and (old := originals.get(key)) and old.premise == new.premise:
            pairs = [
                (a, b)
                for a, b in zip(conclusions_of(old), conclusions_of(new))
                if is_soft(a) and 0 < a.factors.ls < math.inf
            ]
            shifts[key] = max(
                (abs(math.log(a.factors.ls / b.factors.ls)) for a, b in pairs), default=math.inf
            )
    groups = [sorted(shifts, key=shifts.__getitem__)]
    while groups and not monitor.should_stop():
        if len(group := groups.pop()) > 1:
            trial = Draft(draft.task, draft.changed({key: originals[key] for key in group}))
            if trial.loss < draft.loss + len(group) / 2 + 2:  # chance alone loses half a nat a weight
                draft = trial
            else:
                groups += group[len(group) // 2 :], group[: len(group) // 2]
    return draft


def _improved(draft: Draft, monitor: Monitor) -> Draft:
    """The draft with the best proposal, and with the others that gain about as much beside it as alone."""
    trials: list[tuple[Draft, Edits]] = []
    for edits in _shortlist(draft, monitor):
        if monitor.should_stop():
            break
        trials.append((Draft(draft.task, draft.changed(edits), draft.cost), edits))
    best, touched = draft, set[object]()
    for trial, edits in sorted(trials, key=lambda each: each[0].cost):
        gain = draft.cost - trial.cost
        if gain > PAYS and touched.isdisjoint(edits):
            both = trial if best is draft else Draft(draft.task, best.changed(edits), best.cost - 0.75 * gain)
            if best.cost - both.cost > 0.75 * gain:
                _trace(monitor, best, both, edits)
                best, touched = both, {*touched, *edits}
    return best


def _shortlist(draft: Draft, monitor: Monitor) -> list[Edits]:
    """The most promising proposals, taking each kind of edit in turn."""
    kinds = [_ranked(draft, proposals) for proposals in Survey(draft, monitor).proposals()]
    return [edits for turn in zip_longest(*kinds) for edits in turn if edits][:TRIALS]


def _ranked(draft: Draft, proposals: Iterable[EditProposal]) -> list[Edits]:
    """Those that may pay, the best first, and for an existing rule only its best."""
    task, best = draft.task, dict[Hashable, tuple[float, Edits]]()
    for gain, edits in proposals:
        if gain < SLIGHT and draft.edits.keys().isdisjoint(edits):
            continue
        penalty = task.penalty(edits) - task.penalty(
            {key: draft.edits.get(key) for key in edits if key in draft.edits}
        )
        # Refitting gains more than the estimate. An edit that is paid for already should not just jitter.
        if (
            max(gain, 1.5 * gain) > (penalty or 2)
            and gain - penalty > best.get(key := (*edits,), (-math.inf,))[0]
        ):
            best[key] = gain - penalty, edits
    return [edits for _, edits in sorted(best.values(), key=lambda each: -each[0])]


def _simplified(draft: Draft, monitor: Monitor, proven: Collection[Hashable] = ()) -> Draft:
    """The `proven` edits have just been shown to pay, so they are not taken back whole unless others go."""
    while (simpler := _retreated(draft, monitor, proven)) is not draft:
        draft, proven = simpler, ()
    return draft


def _retreated(draft: Draft, monitor: Monitor, proven: Collection[Hashable]) -> Draft:
    task = draft.task
    for key in list(draft.edits):
        best, penalty = draft, task.penalty(draft.edits)
        retreats = _retreats(draft, key) if key in draft.edits and not monitor.should_stop() else ()
        for edits in islice(retreats, key in proven, None):
            simpler = task.completed(draft.changed(edits))
            if task.penalty(simpler) < penalty:
                trial = Draft(task, simpler, best.cost)
                best = trial if trial.cost < best.cost else best
        if best is not draft:
            _trace(monitor, draft, best, {key: None})
        draft = best
    return draft


def _retreats(draft: Draft, key: Hashable) -> Iterator[Edits]:
    """The ways to take back all or part of one edit. The first takes back all of it."""
    old, new = draft.task.originals.get(key), draft.edits[key]
    yield {key: old}
    if new and old:
        if old.premise != new.premise:
            restored = replace(new, premise=old.premise, notes=old.notes)
            yield {key: restored}
            yield from ({key: restored, **exception} for exception in _exceptions(old, new))
        for was, now in zip(old.conclusions, new.conclusions):
            if was != now and (old.premise != new.premise or len(old.conclusions) > 1):
                yield {key: with_conclusion(new, now, was)}
        if draft.task.is_editable(old):
            yield {key: None}
    elif new and new.premise and new.conditional:
        yield from _plainer(draft, key, new.premise, *conclusions_of(new))
        yield from _absorbed(draft, key, new.premise, *conclusions_of(new))


def _exceptions(old: Rule, new: Rule) -> Iterator[Edits]:
    """A condition that was added to a weighted rule may stand for a missing rule: that one, neutral."""
    before, after = conjuncts(old.premise or TRUE), conjuncts(new.premise or TRUE)
    if {*before} < {*after}:
        for test in (negation(each) for each in after if each not in before):
            yield from (
                added(test, Conclusion(each.target, 0.5)) for each in conclusions_of(old) if is_soft(each)
            )


def _plainer(draft: Draft, key: Hashable, premise: Condition, conclusion: Conclusion) -> Iterator[Edits]:
    """A new rule made logical, put in the place of a removed one, shortened, or turned round."""
    name = conclusion.target.name
    if draft.task.defaults[name] and conclusion.factors.ls > 1:
        yield {key: Rule(premise, (replace(conclusion, weight=None),))}
    for other, old in draft.task.originals.items():
        if draft.rule(other) is None and [each.target for each in conclusions_of(old)] == [conclusion.target]:
            kept = (conclusion,) if is_soft(conclusion) else old.conclusions
            yield {key: None, other: replace(with_premise(old, premise), conclusions=kept)}
    for simpler in (*shortened(premise), *as_tests_of_gaps(premise, draft.task.examples.inputs)):
        yield {key: Rule(simpler, (conclusion,))}
    if len(conjuncts(premise)) == 1 and is_soft(conclusion):
        # With another `always`, perhaps the expert's own, the opposite rule says the same.
        opposite = Rule(negation(premise), (replace(conclusion, weight=0.5),))
        for other, rule in draft.edits.items():
            if (
                rule
                and not rule.conditional
                and any(each.target.name == name for each in conclusions_of(rule))
            ):
                yield {key: opposite, other: draft.task.originals.get(other)}


def _absorbed(draft: Draft, key: Hashable, premise: Condition, conclusion: Conclusion) -> Iterator[Edits]:
    """A new rule may only cancel an old one on the same inputs, or make up for its weight or threshold."""
    for other in draft.task.originals:
        rule = draft.rule(other)
        if not (rule and rule.premise and draft.task.is_editable(rule)) or subject_of(
            rule.premise
        ) != subject_of(premise):
            continue
        if [each.name for each in rule.conclusions] != [conclusion.name]:
            continue
        if normal(rule.premise) == normal(premise):
            yield {key: None, other: None}
            for old in filter(is_soft, conclusions_of(rule)):
                yield {key: None, other: with_conclusion(rule, old, replace(old, weight=0.5))}
        for moved in with_thresholds_of(rule.premise, premise):
            yield {key: None, other: with_premise(rule, moved)}


def _tidied(draft: Draft) -> Theory:
    """The theory, in which a new rule against one of two values speaks for the other."""
    edits = dict(draft.edits)
    for key, rule in draft.edits.items():
        match rule and key not in draft.task.originals and rule.conclusions[0]:
            case Conclusion(Proposition(name, value), float(weight)) if rule and weight < 0.5:
                symbol = draft.theory.vocabulary[name]
                if symbol.kind is Kind.ONE_OF and len(symbol.values) == 2:
                    other = Proposition(name, symbol.values[symbol.values[0] == value])
                    edits[key] = Rule(rule.premise, (Conclusion(other, round(1 - weight, 14)),))
    return edited(draft.task.theory, edits)


def _trace(monitor: Monitor, before: Draft, after: Draft, edits: Edits) -> None:
    if monitor.tracing:
        for key in edits:
            rules = before.rule(key), after.rule(key)
            texts = (format_statement(rule, None) if rule else "nothing" for rule in rules)
            monitor.trace(f"{' → '.join(texts)}  gains {before.cost - after.cost:.1f} nats")
