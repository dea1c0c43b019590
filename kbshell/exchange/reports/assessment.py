"""What a report says of a base in the light of past cases."""

from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kbshell.base import KnowledgeBase
from kbshell.consultation.batches import networks_for
from kbshell.consultation.counterfactuals import decision_text
from kbshell.consultation.outline import Line
from kbshell.consultation.wording import answer_text
from kbshell.data.options import AS_FOUND, ReadOptions
from kbshell.data.table import MISSING, Bools, Floats, Ints, Nominal, Series
from kbshell.engine import TIE, Link, Network, identity
from kbshell.errors import KbshellError
from kbshell.exchange.reports.privacy import without_rare_labels
from kbshell.exchange.reports.waterfalls import Waterfall, waterfall
from kbshell.language.lowering import overruled_total
from kbshell.model import Assignment, Conclusion, Kind, Proposition, Value
from kbshell.pages.network import subject_of
from kbshell.pages.rulebook import RuleEntry
from kbshell.progress import Monitor
from kbshell.scoring import scores
from kbshell.scoring.attribution import reading_order
from kbshell.scoring.evaluating import mean_cost, positive_class
from kbshell.scoring.figures import Classification, Estimation
from kbshell.scoring.remarks import screened
from kbshell.scoring.scorers import rule_scorer
from kbshell.scoring.support import degrees
from kbshell.scoring.weighting import Weighed
from kbshell.workbench.impact import matched

MOST_CURVES = 6


class Support(NamedTuple):
    """The rows in which a rule applies, and the share of them that turned out as it says."""

    rows: float | None = None
    validity: float | None = None
    overall: float | None = None  # the same share among all rows


class Curve(NamedTuple):
    value: Value
    auc: float
    points: list[list[float]]


class WorstCase(NamedTuple):
    row: int  # as a spreadsheet numbers it
    alike: int  # further rows with the same answers and outcome
    answers: dict[str, str]
    outcome: str
    decision: str | None
    belief: float | None  # in the outcome
    waterfall: Waterfall | None
    proof: list[Line]


class Assessment:
    """One pass of a base over a sheet. Without the goal's column, it knows only where rules apply."""

    def __init__(
        self,
        base: KnowledgeBase,
        rows: Weighed,
        goal: str,
        options: ReadOptions,
        monitor: Monitor,
        private: bool,
    ) -> None:
        sheet, self.weights, self._weighed_by = rows
        self.base, self.sheet, self.network = base, sheet, base.network()
        self.goal = self.network.symbol(goal)
        if self.goal.is_input:
            raise KbshellError(f"No rule concludes `{goal}`.")
        if not len(sheet):
            raise KbshellError(f"{sheet.name} has no rows.")
        self.inputs, self.labels = matched(base, goal, sheet, options, monitor)
        scorer = rule_scorer(base, self.goal.name, AS_FOUND)
        outcomes, self._ends = scorer.outcomes(self.inputs), scorer.bounds(self.inputs)
        _, self.beliefs, self.decisions, self.referred = outcomes.scores
        if isinstance(self.labels, Nominal):
            is_right = (outcomes.decisions_for(self.labels) == self.labels.codes) & ~self.labels.missing
            if private:
                self.labels = without_rare_labels(self.labels, len(self.goal.values) or 2)
            self.decisions = np.where(is_right, self.labels.codes, self.decisions)
        self.known = np.zeros(len(sheet), bool) if self.labels is None else ~self.labels.missing
        self.classes = [*self.labels.values] if isinstance(self.labels, Nominal) else []
        self.codes = self.labels.codes if isinstance(self.labels, Nominal) else np.full(len(sheet), MISSING)
        self.risk = outcomes.weighed
        self.inputs, problem = screened(self.inputs, self.network.theory.vocabulary)
        self._sound = np.ones(len(sheet), bool) if problem is None else problem.missing
        self._counts = self._count()

    def _count(self) -> dict[Hashable, Floats]:
        """For each rule, the rows of each class (or of none) in which it applies."""
        classes = np.eye(len(self.classes) + 1, dtype=np.float32)
        counts: dict[Hashable, Floats] = {
            identity(link.rule): np.zeros(len(classes)) for link in self.network.links
        }
        for group, table, network in networks_for(self.base, self.inputs):
            links = defaultdict(list)  # a rule with variables has one for each instance
            for at, link in enumerate(network.links):
                if _has_written_premise(link, network):
                    links[identity(link.rule)].append(at)
            for rows, state in network.evaluations(table):
                holds, labels = degrees(network, state), classes[self.codes[group[rows]]]
                if self.weights is not None:
                    labels = labels * self.weights[group[rows], None]
                for rule, own in links.items():
                    counts[rule] = counts.get(rule, np.zeros(len(classes))) + holds[own].max(axis=0) @ labels
        return counts

    @cached_property
    def _bearing(self) -> set[str]:
        """The names that the goal rests on. Only their inputs were read."""
        return {symbol.name for symbol in reading_order(self.network.theory.vocabulary, self.goal)}

    def support(self, entry: RuleEntry) -> Support:
        counts, conclusion = self._counts.get(identity(entry.rule)), entry.conclusion
        if (
            counts is None
            or isinstance(conclusion, str)
            or (name := subject_of(entry).name) not in self._bearing
        ):
            return Support()
        rows, labelled = round(counts.sum()), counts[:-1]
        if not (labelled.any() and name == self.goal.name and isinstance(conclusion, Conclusion)):
            return Support(rows)
        assert isinstance(conclusion.target, Proposition)
        code = 1 if conclusion.target.value is None else self.classes.index(conclusion.target.value)
        shares = (float(each[code] / each.sum()) for each in (labelled, self._class_sizes))
        return Support(rows, *(1 - share if entry.evidence < 0 else share for share in shares))

    @cached_property
    def _class_sizes(self) -> Ints | Floats:
        return np.bincount(
            self.codes[self.known], scores.part(self.weights, self.known), minlength=len(self.classes)
        )

    @cached_property
    def figures(self) -> Classification | Estimation | None:
        known, weights = self.known, scores.part(self.weights, self.known)
        if self.labels is None or not known.any():
            return None
        if not isinstance(self.labels, Nominal):
            labels, ends = self.labels.numbers, self._ends
            within = ((ends[0] <= labels) & (labels <= ends[1]))[known] if ends else None
            return Estimation.of(
                labels[known],
                self.beliefs[known, 0],
                within,
                weights,
                goal=self.goal.name,
                weights=self._weighed_by,
            )
        codes, decisions = self.codes[known], self.decisions[known]
        return Classification.of(
            self.classes,
            codes,
            decisions,
            self.risk[known],
            positive_class(self.goal, None, codes, weights),
            weights,
            weights=self._weighed_by,
            goal=self.goal.name,
            referred=int(self.referred[known].sum()),
            cost=mean_cost(self.goal, self.classes, codes, decisions, weights),
        )

    @property
    def commonest(self) -> Value:
        return self.classes[int(self._class_sizes.argmax())]

    def mix_ups(self) -> list[tuple[int, Value, Value | None]]:
        """How many rows of each class got each wrong decision, or none: the commonest first."""
        assert isinstance(self.figures, Classification)
        wrong = [
            (round(count), truth, decision)
            for truth, counts in zip(self.classes, self.figures.confusion)
            for decision, count in zip([*self.classes, None], counts)
            if count and decision != truth
        ]
        return sorted(wrong, key=lambda each: -each[0])

    def curves(self, values: list[Value] | None = None) -> list[Curve]:
        """The ROC curves of some classes: by default of the watched one, or else of the commonest."""
        figures = self.figures
        assert isinstance(figures, Classification)
        scored = self.classes[: self.beliefs.shape[1]]
        if values is None:
            common = sorted(scored, key=lambda value: -figures.classes[value].rows)[:MOST_CURVES]
            values = common if figures.positive is None else [figures.positive]
        curves, weights = [], scores.part(self.weights, self.known)
        for value in values:
            if value in scored and (auc := figures.classes[value].auc) is not None:
                code = scored.index(value)
                false, true, _ = scores.roc(
                    self.codes[self.known] == code, self.risk[self.known, code], weights
                )
                # Both rates only rise, so sorting keeps the order; no screen shows more detail.
                points = np.unique((np.column_stack([false, true]) * 500).round() / 500, axis=0)
                curves.append(Curve(value, auc, points.tolist()))
        return curves

    def worst(self, most: int, among: list[int] | None = None) -> list[WorstCase]:
        """The rows that were misjudged with most confidence. Rows that look alike count as one."""
        if self.labels is None:
            return []
        cases, rows = list[WorstCase](), self._misjudged(among)
        while len(rows) and len(cases) < most:
            alike = np.logical_and.reduce(
                [_like_first(each.take(rows)) for each in (*self.inputs, self.labels)]
            )
            cases.append(self._case(int(rows[0]), int(alike.sum()) - 1))
            rows = rows[~alike]
        return cases

    def _misjudged(self, among: list[int] | None) -> Ints:
        assert self.labels is not None
        rows = np.flatnonzero(self.known & self._sound & ~self.referred)
        rows = rows if among is None else rows[np.isin(rows, among)]
        if isinstance(self.labels, Nominal):
            rows = rows[self.codes[rows] != self.decisions[rows]]
            beliefs = np.pad(self.beliefs[rows], ((0, 0), (0, len(self.classes) - self.beliefs.shape[1])))
            losses = scores.log_losses(self.codes[rows], beliefs)
        else:
            losses = np.abs(self.beliefs[rows, 0] - self.labels.numbers[rows])
            rows, losses = rows[losses > TIE], losses[losses > TIE]
        return np.take(rows, np.argsort(-losses, kind="stable"))

    def _case(self, row: int, alike: int) -> WorstCase:
        assert self.labels is not None
        answers, case = self.inputs.row(row), self.base.run()
        case.tell_all(answers, strict=False)
        outcome, code, decided = self.labels.cell(row), int(self.codes[row]), int(self.decisions[row])
        decision = self.classes[decided] if decided >= 0 else case.decision(self.goal.name)
        belief, steps, proof = None, None, case.how(self.goal.name)
        if 0 <= code < self.beliefs.shape[1]:
            belief = float(self.beliefs[row, code])
            others = (each for each in range(self.beliefs.shape[1]) if each != code)
            rival = decided if decided >= 0 else max(others, key=self.beliefs[row].__getitem__, default=code)
            # The proof is of `true`, or of the leading value. With that on the right, both use green for it.
            proved = "true" if self.goal.kind is Kind.YES_NO else proof.lines[0].facts["value"]
            sides = [self.classes[code], self.classes[rival]]
            sides.sort(key=lambda value: value != proved)
            steps = waterfall(case, self.goal, *sides)
        return WorstCase(
            int(self.sheet.row_numbers[row]),
            alike,
            {name: answer_text(case.answers[name]) for name in answers},
            answer_text(outcome),
            None if decision is None else decision_text(decision),
            belief,
            steps,
            _own_rules_first(proof.lines, steps),
        )


def _has_written_premise(link: Link, network: Network) -> bool:
    """Lowering gives a rule companions: the branches of a conditional, and one that passes a sum on."""
    conclusion = link.conclusion
    if not isinstance(conclusion, Assignment):
        return not network.symbol(conclusion.target.name).auxiliary
    return not link.rule.notes.branch and conclusion.expression != overruled_total(conclusion.name)


def _like_first(column: Series) -> Bools:
    cells = column.codes if isinstance(column, Nominal) else column.numbers
    return column.missing if column.missing[0] else np.equal(cells, cells[0])


def _own_rules_first(proof: list[Line], chart: Waterfall | None) -> list[Line]:
    """Where a goal has many values, the rules for the two that the waterfall weighs open the proof."""
    end = next((at for at, line in enumerate(proof) if at and not line.depth), len(proof))
    starts = [at for at in range(end) if proof[at].depth == 1]
    if chart is None or not starts:
        return proof
    branches = [proof[start:stop] for start, stop in pairwise([*starts, end])]
    branches.sort(key=lambda lines: lines[0].facts.get("value") not in (chart.value, chart.rival))
    lines = [proof[0], *(line for branch in branches for line in branch), *proof[end:]]
    return [line._replace(remark=line.remark.replace("see above", "shown elsewhere")) for line in lines]
