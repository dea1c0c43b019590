"""The reasons for a decision: the inputs that set a case apart from a typical one of the better outcome."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kbshell.consultation.memory import WorkingMemory
from kbshell.consultation.voice import Voice
from kbshell.data.table import Floats, Ints
from kbshell.engine import Evaluation, Network, Scores
from kbshell.model import Kind, Symbol, Theory, Value
from kbshell.scoring.attribution import Cells, total
from kbshell.scoring.contrast import REASONS, Contrast, GoalInputs
from kbshell.scoring.observers import ArrayObserver
from kbshell.scoring.outcomes import better_outcome, class_names, ranked_outcomes
from kbshell.scoring.tracing import Trace

MOST_RULES = 40  # in a larger base, finding the inputs would noticeably hold up the sentences


class InputReason(NamedTuple):
    """`share` is in log-odds away from the reference's outcome, or in the goal's number."""

    input: str
    text: str
    share: float


class Reasons(NamedTuple):
    """`shares` has every input, and adds up to `difference`, which lies between the case and `reference`."""

    reasons: list[InputReason]
    against: Value | None  # the outcome that the reference case stands for
    reference: dict[str, Any]
    difference: float
    shares: dict[str, float]


def reasons_for(case: WorkingMemory, goal: str | None = None) -> Reasons:
    """Up to four reasons for what a case came to, by default for its first goal.

    >>> base = kbshell.parse("goal loan: one of grant, refuse. if late then loan = refuse (0.8).")
    >>> [reason.text for reason in kbshell.reasons_for(base.run({"late": True})).reasons]
    ['late = yes']
    """
    explainer = explainer_for(case.network, case.symbol(goal or case.goals[0].name))
    rows, symbols = explainer.explain(case.state()), explainer.inputs.symbols
    contrast, texts = explainer.contrasts[rows.contrasts[0]], explainer.texts(case.voice)
    shares = {symbol.name: float(share) + 0.0 for symbol, share in zip(symbols, rows.shares[:, 0])}
    codes = [code for code in rows.codes[:, 0].tolist() if code >= 0]
    names = (symbols[explainer.owners[code]].name for code in codes)
    reasons = [InputReason(name, texts[code], shares[name]) for name, code in zip(names, codes)]
    return Reasons(reasons, contrast.outcome, contrast.reference, sum(shares.values()), shares)


class ReasonLists(NamedTuple):
    """What a person is shown. The reasons of `predict` are in `reasons`, or else follow in `counted`."""

    heading: str
    reasons: list[str]
    counted_heading: str = ""
    counted: Sequence[str] = ()


def reason_lists(case: WorkingMemory, sentences: list[str]) -> ReasonLists:
    """For the first goal. Where its rules say more to a person, `sentences` about them come first."""
    voice, goal = case.voice, next(iter(case.goals), None)
    leads = goal is not None and _leads_with_inputs(case, goal)
    # With relations each case has a network of its own, so the work of finding inputs is never shared.
    is_slow = case.base.theory.is_relational or len(case.network.links) > MOST_RULES
    if goal is None or goal.is_input or (is_slow and not leads):
        return ReasonLists(voice.gettext("Reasons"), sentences)
    found = reasons_for(case).reasons
    if all(answer is None for answer in case.answers.values()):  # then what is unknown sets nothing apart
        found = [each for each in found if each.input in case.defaulted]
    inputs = [reason.text for reason in found]
    if inputs and (leads or not sentences):
        return ReasonLists(reasons_heading(case), inputs)
    heading = reasons_heading(case) if _got_better(case, goal) else voice.gettext("What counted most")
    return ReasonLists(voice.gettext("Reasons"), sentences, heading, inputs)


def _leads_with_inputs(case: WorkingMemory, goal: Symbol) -> bool:
    """The goal was learned or declares its better outcome, or the evidence fell short of that outcome."""
    fell_short = better_outcome(goal) is not None and not (case.is_exact(goal) or _got_better(case, goal))
    return fell_short or goal.better is not None or goal.profile is not None


def _got_better(case: WorkingMemory, goal: Symbol) -> bool:
    better, decision = better_outcome(goal), case.decision(goal.name)
    return better is not None and better == (
        str(decision).lower() if isinstance(decision, bool) else decision
    )


def reasons_heading(case: WorkingMemory) -> str:
    """The inputs' shares are measured from the better outcome, so they are not the grounds for getting it.

    Where no outcome is the better one, `age is low` says little unless the heading tells beside what.
    """
    voice, goal = case.voice, next(iter(case.goals), None)
    if goal and _got_better(case, goal):
        return voice.gettext("What counted against it")
    if (
        goal
        and goal.profile
        and better_outcome(goal) is None
        and (against := reasons_for(case).against) is not None
    ):
        outcome = (
            voice.answer(goal, against == "true") if goal.kind is Kind.YES_NO else voice.value(goal, against)
        )
        return voice.gettext(
            "Reasons, compared with a typical case of {name} = {value}", name=voice.name(goal), value=outcome
        )
    return voice.gettext("Reasons")


class Explained(NamedTuple):
    """Arrays with a column for each row of a table."""

    scores: Scores
    contrasts: Ints  # which of the explainer's contrasts it was measured by
    codes: Ints  # the wording of each reason, or -1
    shares: Floats  # of each input


def explainer_for(network: Network, goal: Symbol) -> "ReasonFinder":
    """It is kept with the theory, since its reference cases take a search."""
    built, key = network.theory.once(_explainers), (goal.name, network.calculus)
    return built.get(key) or built.setdefault(key, ReasonFinder(network, goal))


def _explainers(theory: Theory) -> dict[tuple[str, str], "ReasonFinder"]:
    return {}


class ReasonFinder:
    """The reasons for one goal.

    All cases are measured from the better outcome. Where that is only a guess, a case that got it is
    measured from the next, so that its reasons are for its own decision and right either way.
    """

    def __init__(self, network: Network, goal: Symbol) -> None:
        self.network, self.goal, self.inputs = network, goal, GoalInputs(network, goal)
        outcomes: list[Value | None] = [None]
        if goal.kind in (Kind.YES_NO, Kind.ONE_OF) and len(class_names(goal)) > 1:
            outcomes = [*ranked_outcomes(goal)[: 2 if better_outcome(goal) is None else 1]]
        has_better = goal.better is not None or not goal.kind.numeric
        self.contrasts = [
            Contrast(self.inputs, each, has_better and each == outcomes[0]) for each in outcomes
        ]
        sizes = self.inputs.sizes
        self.owners = np.tile(np.repeat(np.arange(len(sizes)), sizes), len(outcomes))  # of the codes

    def texts(self, voice: Voice) -> list[str]:
        """The wording that each code stands for. Those of the second contrast follow those of the first."""
        return [text for contrast in self.contrasts for text in contrast.texts(voice)]

    @cached_property
    def _traced(self) -> list["TracedContrast"]:
        return [*map(TracedContrast, self.contrasts)]

    def explain(self, evaluation: Evaluation) -> Explained:
        scores, tables = evaluation.scores(self.goal.name), self.inputs.wiring.read(evaluation)
        decisions = scores.decisions
        if self.contrasts[0].outcome is None:
            decisions = np.where(np.isnan(scores.beliefs[:, 0]) | (not self.goal.kind.numeric), -1, 0)
        is_second = (decisions == self.contrasts[0].decision) & (len(self.contrasts) > 1)
        codes = np.empty((REASONS, len(decisions)), np.int32)
        shares = np.empty((len(self.inputs.symbols), len(decisions)))
        with np.errstate(all="ignore"):
            for number, contrast in enumerate(self._traced):
                if len(cases := np.flatnonzero(is_second == number)):
                    own_codes, own_shares = contrast.explain(evaluation, tables, cases, decisions)
                    if number:
                        own_codes = [each + (each >= 0) * self.inputs.width for each in own_codes]
                    place = slice(None) if len(cases) == len(decisions) else cases
                    for row, cells in zip((*codes, *shares), (*own_codes, *own_shares)):
                        row[place] = cells
        return Explained(scores, is_second.view(np.int8), codes, shares)


class TracedContrast:
    """A contrast's formulas as functions of an evaluation, its tables, some of its cases, and arrays."""

    def __init__(self, contrast: Contrast) -> None:
        self.contrast, self.size = contrast, len(contrast.inputs.symbols)
        self._weighed = self._traced(0, self._weigh)
        self._codes = self._traced(
            2 * self.size, lambda rows, *both: contrast.codes(rows, [*both[: self.size]], both[self.size :])
        )

    def _weigh(self, rows: ArrayObserver) -> list[Cells]:
        """Where a place among the reasons stays free, then the shares, and then the costs."""
        costs = self.contrast.costs(shares := self.contrast.shares(rows))
        return [total(cost > 0 for cost in costs) < REASONS, *shares, *costs]

    @cached_property
    def _standings(self) -> Callable[..., list[Cells]]:
        return self._traced(
            self.size + 1,
            lambda rows, decisions, *shares: self.contrast.standings(rows, [*shares], decisions),
        )

    def _traced(self, arrays: int, formulas: Callable[..., Any]) -> Callable[..., list[Cells]]:
        trace = Trace(3 + arrays)
        rows = ArrayObserver(self.contrast.inputs.wiring, *trace.arguments[:3])
        with np.errstate(all="ignore"):
            return trace.function(formulas(rows, *trace.arguments[3:]))

    def explain(
        self, evaluation: Evaluation, tables: Callable[[int], Any], cases: Ints, decisions: Ints
    ) -> tuple[list[Cells], list[Cells]]:
        """The codes and the shares. Inputs that turn a decision are sought only where they would be named."""
        rows = evaluation, tables, None if len(cases) == evaluation.cases else cases
        (has_room, *both), decisions = self._weighed(*rows), decisions[cases]
        shares, costs = both[: self.size], both[self.size :]
        standings = np.zeros((self.size, len(cases)), np.int16)
        if len(few := np.flatnonzero(has_room & (decisions != self.contrast.decision))):
            own = (each[few] if each.ndim else each for each in (decisions, *shares))
            for row, cells in zip(standings, self._standings(evaluation, tables, cases[few], *own)):
                row[few] = cells
        return self._codes(*rows, *costs, *standings), shares
