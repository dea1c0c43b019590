"""The edits worth trying on a draft, each with an estimate of the nats that it would gain."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.engine import Link
from kbshell.learning.parts.rulebase import weight_of
from kbshell.learning.revision.drafts import Draft
from kbshell.learning.revision.editing import (
    Edits,
    added,
    conclusions_of,
    is_soft,
    links_of,
    with_conclusion,
    with_premise,
)
from kbshell.learning.revision.features import FeatureTable
from kbshell.learning.revision.objective import Objective, reweighted
from kbshell.learning.revision.premises import variants
from kbshell.learning.revision.softening import DEFAULT
from kbshell.logic.normal import normal
from kbshell.model import TRUE, Conclusion, Condition, Kind, Proposition, Rule, all_of, conjuncts
from kbshell.progress import Monitor

LONGEST = 4  # conditions in a new rule
SLIGHT = 1.0  # nats, for which no edit is worth a look
LEADS = 12  # premises that are considered for one kind of new rule
DOUBTS = np.array([0.001, 0.01, 0.05, 0.2, 0.5])


class EditProposal(NamedTuple):
    gain: float
    edits: Edits


class SuspectRule(NamedTuple):
    """A rule, the cases where it fires, and for each case the nats gained if it did the opposite there."""

    key: Hashable
    rule: Rule
    fires: Bools
    flipped: Floats


class Survey:
    """One look at what a draft gets wrong."""

    def __init__(self, draft: Draft, monitor: Monitor) -> None:
        self.draft, self.monitor, examples = draft, monitor, draft.task.examples
        self.objective = objective = Objective(draft.theory, examples)
        self.batch = objective.whole(examples)
        _, self.state, self.slopes = objective.differentiate(self.batch)
        self.beliefs = objective.beliefs(self.state)
        self.losses = objective.losses_in(self.state, self.batch)
        self.features = FeatureTable(objective, self.state)
        self._normal = cache(normal)
        self.keys: dict[int, Hashable] = {rule.id: key for key, rule in draft.edits.items() if rule}

    def proposals(self) -> list[Iterable[EditProposal]]:
        """By kind of edit. Estimates of one kind compare better with each other than with another's."""
        suspects = list(self._suspects())
        editable = [each for each in suspects if self.draft.task.is_editable(each.rule)]
        return [
            self._reweightings(),
            (EditProposal(flipped[fires].sum(), {key: None}) for key, _, fires, flipped in editable),
            (proposal for each in suspects for proposal in self._softenings(each)),
            self._new_premises(editable),
            self._weighted_rules(),
            self._logical_rules(suspects),
        ]

    def _key(self, rule: Rule) -> Hashable:
        return self.keys.get(rule.id, rule.id)

    def _reweightings(self) -> Iterator[EditProposal]:
        """Rao's score test for each weight."""
        squares = self.objective.differentiate(self.batch, power=2)[2].factors
        for rule, conclusion, side, number in self.objective.weights:
            slope, square = self.slopes.factors[side, number], squares[side, number] + 0.05
            if (gain := slope**2 / (2 * square)) > SLIGHT:
                now = np.log(conclusion.factors[side]) - np.clip(slope / square, -1, 1)
                changed = with_conclusion(rule, conclusion, reweighted(conclusion, side, now))
                yield EditProposal(gain, {self._key(rule): changed})

    def _weighted_rules(self) -> Iterator[EditProposal]:
        targets = self.objective.weighted_targets()
        residuals = -np.array([self.slopes.evidence[each] for each in targets])
        leads = self.features.leads(residuals, [each.name for each in targets], LONGEST, LEADS)
        found = [(TRUE, line) for line in range(len(targets))] + [(each.premise, each.line) for each in leads]
        for (premise, line), rows in zip(found, self.features.holds([premise for premise, _ in found])):
            total, squares = residuals[line, rows].sum(), (residuals[line, rows] ** 2).sum() + 0.05
            if total**2 / squares / 2 < SLIGHT or self._is_said(premise, targets[line]):
                continue
            conclusion = Conclusion(targets[line], weight_of(np.clip(total / squares, -2, 2)))
            yield EditProposal(total**2 / squares / 2, added(premise, conclusion))

    def _is_said(self, premise: Condition, target: Proposition) -> bool:
        """Whether a new rule would only outweigh one that is there, which may even be fixed."""
        symbol, wanted = self.draft.theory.vocabulary[target.name], normal(premise)
        two_way = symbol.kind is Kind.ONE_OF and len(symbol.values) == 2
        premises = (rule.premise for rule, each in links_of(symbol) if two_way or each.target == target)
        return any(each is not None and self._normal(each) == wanted for each in premises)

    def _suspects(self) -> Iterator[SuspectRule]:
        links: dict[int, list[int]] = defaultdict(list)
        for number, link in enumerate(self.objective.network.links):
            links[link.rule.id].append(number)
        holds = self.state.premises() > 0
        rules = {rule.id: rule for symbol in self.objective.symbols for rule, _ in symbol.rules}
        for key, rule in rules.items():
            if rule.premise != TRUE and key in links and not self.monitor.should_stop():
                on, off = (self._losses_if(links[key], signal) for signal in (1, -1))
                fires = holds[links[key][-1]]
                yield SuspectRule(self._key(rule), rule, fires, self.losses - np.where(fires, off, on))

    def _losses_if(self, numbers: list[int], signal: int) -> Floats:
        """Each case's loss, had the premise of some links been true (1), or false (-1), in every case."""
        objective, network = self.objective, self.objective.network
        lines = [self._line_of(network.links[number]) for number in numbers]
        if None in lines or not network.bayesian:
            state = objective.evaluate(self.batch, dict.fromkeys(numbers, signal))
            return objective.losses_in(state, self.batch)
        beliefs = self.beliefs.copy()
        for number, line in zip(numbers, lines):
            beliefs[line] *= network.factors[int(signal < 0), number] * np.exp(-self._evidence[number])
        beliefs /= np.maximum(beliefs.sum(axis=0), 1e-300)
        return objective.losses_in(self.state, self.batch, beliefs)

    @cached_property
    def _evidence(self) -> Floats:
        return self.state.evidence()

    def _line_of(self, link: Link) -> int | None:
        """The class whose odds a link just multiplies, if so, for then the engine need not run again."""
        goal = self.objective.goal
        if (
            isinstance(link.conclusion, Conclusion)
            and is_soft(link.conclusion)
            and all(0 < factor < np.inf for factor in link.conclusion.factors)
        ):
            return None if goal.kind is Kind.ANY_OF else self.objective.lines.get(link.conclusion.target)
        return None

    def _softenings(self, suspect: SuspectRule) -> Iterator[EditProposal]:
        """A logical rule gets a weight where it fires wrongly, and its name a default where it fails to."""
        key, rule, fires, flipped = suspect
        for each in conclusions_of(rule):
            if is_soft(each) or (defaults := self.draft.task.defaults.get(each.target.name)) is None:
                continue
            if missing := {key: rule for key, rule in defaults.items() if key not in self.draft.edits}:
                yield EditProposal(self._doubted(flipped, fires if key in missing else ~fires)[0], missing)
            if not rule.notes.fixed and key not in missing:
                gain, doubt = self._doubted(flipped, fires)
                log_odds = np.log(1 / doubt - 1) + (DEFAULT if defaults else 0)
                soft = replace(each, weight=weight_of(-log_odds if each.weight == 0 else log_odds))
                yield EditProposal(gain, {key: with_conclusion(rule, each, soft)})

    def _logical_rules(self, suspects: list[SuspectRule]) -> Iterator[EditProposal]:
        """For a proposition with logical rules, one more: it does what firing any of them would."""
        gains: dict[Proposition, Floats] = {}
        for _, rule, fires, flipped in suspects:
            match rule.conclusions:
                case (Conclusion(Proposition() as target, None, False),) if rule.premise:
                    if target.name in self.draft.task.defaults:
                        gains[target] = np.where(fires, 0, gains.get(target, flipped))
        targets, lines = list(gains), np.array(list(gains.values()))
        leads = self.features.leads(lines, [each.name for each in targets], LONGEST, LEADS, logical=True)
        for lead, rows in zip(leads, self.features.holds([each.premise for each in leads], logical=True)):
            yield EditProposal(
                lines[lead.line, rows].sum(), added(lead.premise, Conclusion(targets[lead.line]))
            )

    def _new_premises(self, suspects: list[SuspectRule]) -> Iterator[EditProposal]:
        """Moved thresholds, dropped conditions, and added ones."""
        candidates = [
            list(variants(self.features, each.rule.premise or TRUE, each.flipped)) for each in suspects
        ]
        names = [conclusions_of(each.rule)[0].target.name for each in suspects]
        lines = np.array([-each.flipped * each.fires for each in suspects])
        for premise, line, _, _ in self.features.leads(lines, names, 1, 2 * LEADS, logical=True):
            old = conjuncts(suspects[line].rule.premise or TRUE)
            candidates[line].append(all_of(dict.fromkeys((*old, *conjuncts(premise)))))
        for logical in (False, True):  # all at once, since compiling conditions costs more than reading them
            pairs = zip(suspects, candidates)
            own = [pair for pair in pairs if (conclusions_of(pair[0].rule)[0].weight is None) == logical]
            tried = [(suspect, premise) for suspect, premises in own for premise in premises]
            holding = self.features.holds([premise for _, premise in tried], logical) if tried else ()
            for ((key, rule, fires, flipped), premise), rows in zip(tried, holding):
                if (gain := flipped[rows != fires].sum()) >= SLIGHT or key in self.draft.edits:
                    yield EditProposal(gain, {key: with_premise(rule, premise)})

    def _doubted(self, flipped: Floats, rows: Bools) -> tuple[float, float]:
        """What is gained if a certainty is wrong in a share of these rows, and the share that gains most."""
        weights = self.batch.weights[rows]
        gains = np.log1p(DOUBTS[:, None] * np.expm1(flipped[rows] / weights)) @ weights
        return float(gains.max()), float(DOUBTS[gains.argmax()])
