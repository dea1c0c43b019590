"""Merges bases: shared evidence counts once, and conflicts are listed or, given data, settled."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, count

import numpy as np

from kbshell.data.table import Floats
from kbshell.language import link
from kbshell.learning.learner import Examples
from kbshell.learning.revision.declarations import FIRST_KEPT, Conflict, joined
from kbshell.learning.revision.descent import descend
from kbshell.learning.revision.editing import with_goals
from kbshell.learning.revision.objective import Objective, reweighted
from kbshell.learning.revision.pooling import Opinion, Topic, mean_amounts, share_out, topics_of
from kbshell.learning.revision.review import Marks
from kbshell.logic.normal import claim_of, renumbered
from kbshell.model import TRUE, Assignment, Conclusion, Consequent, Factors, Kind, Rule, Theory
from kbshell.progress import Monitor

DECISIVE = 1.0  # the nats by which data must prefer one side of a conflict


class Merger:
    """The statements of some bases in one theory, and what becomes of each conclusion."""

    def __init__(self, theories: Sequence[Theory]) -> None:
        theories = [_copy(theory) for theory in theories]
        statements, self.conflicts = joined(theories)
        goals = list(dict.fromkeys(goal for theory in theories for goal in theory.goals))
        self._whole = Theory(tuple(statements))
        if any(symbol.goal for symbol in self._whole.vocabulary.values()):
            self._whole = with_goals(self._whole, goals)
        self._fates: dict[tuple[int, Consequent], list[Consequent]] = {}  # by a rule's `id` and a conclusion
        self._priorities: dict[int, float] = {}  # by the `id` of a rule
        self._disputes: dict[int, tuple[Opinion, Opinion]] = {}  # by the place in `conflicts`
        rules = [(base, rule) for base, theory in enumerate(theories) for rule in theory.rules]
        self._formulas(rules)
        for topics in topics_of(rules, self._whole.vocabulary).values():
            weighted = [topic for topic in topics if np.isfinite(topic.voices[0].stance).all()]
            share_out(weighted)
            for topic in topics:
                self._pool(topic)
            for one, other in self._opposed(topics, set(weighted)):
                self._dispute(one, other)

    def theory(self) -> Theory:
        """Raises LanguageError if the bases use a name in ways that cannot both be right."""
        return link(self._draft().statements)

    def _draft(self) -> Theory:
        changes: dict[int, list[Rule]] = {}
        labels, disabled = set[str](), set[Rule]()
        for old in self._whole.all(Rule):
            conclusions = tuple(
                kept for each in old.conclusions for kept in self._fates.get((old.id, each), [each])
            )
            notes = old.notes._replace(priority=self._priorities.get(old.id, old.notes.priority))
            rule = old.edited(
                conclusions=conclusions, notes=notes, label=old.label and _unused(old.label, labels)
            )
            changes[old.id] = [rule] if conclusions and old not in disabled else []
            labels |= {rule.label or ""} if changes[old.id] else set()
            disabled |= {old} if old.notes.disabled else set()
        return self._whole.replaced(changes)

    def _formulas(self, rules: Sequence[tuple[int, Rule]]) -> None:
        """Learned sums are averaged. Of other formulas under one premise, the first base's is kept."""
        averaged = mean_amounts(rules)
        self._fates |= averaged
        firsts: dict[object, tuple[int, Rule, Assignment]] = {}
        for base, rule in rules:
            for each in (each for each in rule.conclusions if isinstance(each, Assignment)):
                origin, first, formula = firsts.setdefault(claim_of(rule, each), (base, rule, each))
                if origin != base and not {(first.id, formula), (rule.id, each)} <= averaged.keys():
                    self._fates[rule.id, each] = []
                    if renumbered(first.premise, formula)[1] != renumbered(rule.premise, each)[1]:
                        self.conflicts.append(Conflict(first, rule, FIRST_KEPT))

    def _pool(self, topic: Topic) -> None:
        """One base's rules stand for a topic, with the mean of the bases' log-odds, or else as fixed."""
        voices = topic.voices
        lead = next((voice for voice in voices if voice.rule.notes.fixed), voices[0])
        own = [voice for voice in voices if voice.base == lead.base]
        self._fates |= {voice.key: [] for voice in voices if voice.base != lead.base}
        if not lead.rule.notes.fixed and np.isfinite(lead.stance).all():
            pooled = sum(voice.stance for voice in voices) / topic.among
            shift = pooled - sum(voice.stance for voice in own)
            if np.abs(shift).max() > 1e-9:
                self._fates[lead.key] = [_weighing(lead, lead.stance + shift)]

    def _opposed(self, topics: list[Topic], weighted: set[Topic]) -> Iterator[tuple[Opinion, Opinion]]:
        """Voices of different bases with opposite conclusions: from one premise, or both with certainty."""
        by_premise: dict[object, list[Topic]] = {}
        for topic in topics:
            by_premise.setdefault(topic.claim.premise, []).append(topic)
            if topic.claim.premise != TRUE or topic not in weighted:
                yield from [pair for pair in combinations(topic.voices, 2) if self._clash(*pair)][:1]
        certain = [topic for topic in topics if topic not in weighted]
        pairs = (pair for group in (*by_premise.values(), certain) for pair in combinations(group, 2))
        for one, other in dict.fromkeys(pairs):
            apart = one.bases.isdisjoint(other.bases) and self._clash(one.voices[0], other.voices[0])
            if apart and (one.claim.premise != TRUE or one not in weighted) and one.can_meet(other):
                yield one.voices[0], other.voices[0]

    def _clash(self, one: Opinion, other: Opinion) -> bool:
        leanings = [np.sign(ls - ln) for ls, ln in (one.conclusion.factors, other.conclusion.factors)]
        if one.base == other.base or not all(leanings):
            return False
        if one.conclusion.target == other.conclusion.target:
            return bool(leanings[0] != leanings[1])
        symbol = self._whole.vocabulary.get(one.conclusion.target.name)
        if symbol is None or symbol.kind is not Kind.ONE_OF:
            return False
        return bool(leanings[0] == leanings[1] and (leanings[0] > 0 or len(symbol.values) == 2))

    def _dispute(self, one: Opinion, other: Opinion) -> None:
        certain = [not np.isfinite(voice.stance).all() for voice in (one, other)]
        outcome = "their weights are averaged"
        if all(certain):
            outcome = "both are kept, so a case that meets both is a contradiction"
            if one.rule.notes.priority != other.rule.notes.priority:
                outcome = "both are kept, and the higher priority wins"
        elif any(certain):
            outcome = "both are kept, and the certain one wins"
        elif one.rule.notes.fixed or other.rule.notes.fixed:
            outcome = "the fixed one is kept"
        self._disputes[len(self.conflicts)] = one, other
        first, second = (replace(voice.rule, conclusions=(voice.conclusion,)) for voice in (one, other))
        self.conflicts.append(Conflict(first, second, outcome))

    def settle(self, examples: Examples, monitor: Monitor) -> Theory:
        """The merged theory, with each conflict won by the side that fits the data, and averages tuned."""
        for place, (one, other) in self._disputes.items():
            monitor.progress("Settling conflicts", place, len(self.conflicts))
            self.conflicts[place] = self.conflicts[place]._replace(
                outcome=self._judge(one, other, examples, self.conflicts[place].outcome)
            )
        pooled = {(rule, each) for (rule, _), fates in self._fates.items() for each in fates}
        objective = Objective(self._draft(), examples, lambda link: (link.rule.id, link.conclusion) in pooled)
        weights = descend(objective, objective.written, np.ones(len(objective.weights)), monitor)
        return link(objective.theory_with(weights).statements)

    def _judge(self, one: Opinion, other: Opinion, examples: Examples, otherwise: str) -> str:
        """Let the side win that gives the lower loss, and say what happened."""
        fates, priorities, losses = self._fates, self._priorities, []
        for winner, loser in ((one, other), (other, one)):
            self._fates, self._priorities = dict(fates), dict(priorities)
            self._prefer(winner, loser)
            losses.append(Marks.of(self._draft(), examples).losses.sum())
        self._fates, self._priorities = fates, priorities
        if abs(lead := losses[1] - losses[0]) <= DECISIVE:
            return f"the data cannot tell, so {otherwise}"
        winner, loser = (one, other) if lead > 0 else (other, one)
        verdict = f"the data favour the {'first' if lead > 0 else 'second'} by {abs(lead):,.1f} nats"
        if loser.rule.notes.fixed:
            return f"{verdict}, but the other is fixed"
        self._prefer(winner, loser)
        return verdict

    def _prefer(self, winner: Opinion, loser: Opinion) -> None:
        """Certain rules that only overlap are both of use, so one outranks the other. Else the loser goes."""
        premises = [claim_of(voice.rule, voice.conclusion).premise for voice in (winner, loser)]
        if premises[0] == premises[1]:
            self._fates |= {winner.key: [winner.conclusion], loser.key: []}
            return
        high, low = (self._priorities.get(v.rule.id, v.rule.notes.priority) for v in (winner, loser))
        if high <= low:
            raised = not winner.rule.notes.fixed
            self._priorities |= {winner.rule.id: low + 1} if raised else {loser.rule.id: high - 1}


def _copy(theory: Theory) -> Theory:
    """With rules that have ids of their own, even if the same base is given twice."""
    return theory.replaced({rule.id: [replace(rule)] for rule in theory.all(Rule)})


def _unused(label: str, taken: set[str]) -> str:
    return (
        label if label not in taken else next(name for n in count(2) if (name := f"{label}_{n}") not in taken)
    )


def _weighing(voice: Opinion, stance: Floats) -> Conclusion:
    """A voice's conclusion with other log factors."""
    ls, ln = voice.sign * stance
    if not ln:
        return reweighted(voice.conclusion, 0, ls)
    return reweighted(reweighted(replace(voice.conclusion, weight=Factors(1, 1)), 0, ls), 1, ln)
