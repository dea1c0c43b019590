"""Every kind of model behind one interface, so that `predict` and `evaluate` need not tell them apart."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeGuard, cast, runtime_checkable

import numpy as np

from kbshell.consultation.batches import entity_input, row_groups
from kbshell.consultation.compiled import CompiledBase
from kbshell.consultation.source import Base
from kbshell.consultation.voice import Voice
from kbshell.consultation.worlds import RelationalBase, World
from kbshell.data.mappings import amended, mappings_of
from kbshell.data.options import ReadOptions
from kbshell.data.table import MISSING, Bools, Floats, Ints, Nominal, Series, Table, stacked
from kbshell.engine import TIE, Evaluation, Scores
from kbshell.errors import KbshellError
from kbshell.language.lowering import Advice, lowered
from kbshell.model import Ask, Domain, Goal, Kind, Size, Subtype, Symbol, Theory, Value
from kbshell.model.estimates import interval_ends
from kbshell.model.templates import joins_texts
from kbshell.scoring import remarks
from kbshell.scoring.advice import advice, text_decisions
from kbshell.scoring.reasons import explainer_for
from kbshell.scoring.risk import risk_network


class BlackBox(Protocol):
    """A model that is not made of rules, such as a saved classifier or a case base."""

    @property
    def target(self) -> str: ...

    @property
    def classes(self) -> tuple[Value, ...]:
        """There are none if it gives a number."""

    @property
    def columns(self) -> Table:
        """The inputs that it reads, with their kinds and values. The rows do not matter."""

    def beliefs(self, inputs: Table) -> Floats:
        """For each row, the probability of each class, or its number."""


@runtime_checkable
class Abstaining(Protocol):
    def judged(self, inputs: Table) -> tuple[Floats, Bools]:
        """Its beliefs, and the rows that it declines to decide."""


Scorable: TypeAlias = Base | BlackBox


def has_rules(model: Scorable) -> TypeGuard[Base]:
    return hasattr(model, "network")


class Outcomes(NamedTuple):
    """All that a model says about some rows."""

    scores: Scores
    chosen: Bools | None = None  # for an `any of`, whether each value is decided true
    risk: Floats | None = None  # the beliefs by the weighted rules alone, where hard rules stand beside them
    texts: Nominal | None = None  # the decisions about an `any of` or a `text`, which no one class stands for
    remarks: Sequence[Series] = ()  # further columns, such as `needed` and the reasons

    @property
    def weighed(self) -> Floats:
        """The beliefs to judge a model by. A hard rule states a policy, so it is left out of them."""
        return self.scores.beliefs if self.risk is None else self.risk

    def decisions_for(self, labels: Nominal) -> Ints:
        """The decisions as codes of some labels. A label may be a set of values, or a filled-in text."""
        if self.texts is None:
            return self.scores.decisions
        sets: dict[frozenset[str], int] = {}
        decided, wanted = (
            column.recoded(sets.setdefault(_items(each), len(sets)) for each in column.values)
            for column in (self.texts, labels)
        )
        return np.where((decided == wanted) & ~labels.missing, labels.codes, self.scores.decisions)

    @property
    def by_rule(self) -> Bools:
        """The rows in which a hard rule has spoken, given a risk."""
        assert self.risk is not None
        return np.asarray(np.abs(self.scores.beliefs - self.risk).max(axis=1, initial=0) > 1e-12)


def _items(value: Value) -> frozenset[str]:
    return frozenset(item.strip() for item in str(value).split(";"))


class RuleScorer:
    """One goal of a knowledge base."""

    def __init__(self, base: Base, goal: str, options: ReadOptions, voice: Voice | None = None) -> None:
        self.base, self.network, self.voice = base, base.network(), voice or Voice(base)
        self.goal, self.advice = self.network.symbol(goal), lowered(base.theory).advice
        if self.goal.is_input:
            raise KbshellError(f"No rule concludes `{goal}`.")
        theory = lowered(base.theory).theory
        wanted = self._read_for(theory, goal)
        self.advises = any(each.rule.advice for each in self.advice)
        reads_all = self.advises or lowered(base.theory).guards
        # The network also knows the values that a look-up table gives a name.
        known = self.network.theory.vocabulary
        written = (each for each in theory.vocabulary.values() if each.is_input and not each.goal)
        inputs = [
            known[each.name] if each.kind is Kind.ONE_OF and each.name in known else each for each in written
        ]
        # `today` may lack its column, as may what only advice or a `when` reads.
        self.inputs = [
            each for each in inputs if (each.name in wanted or each.required) and not each.is_today
        ]
        self._spare = [
            each for each in inputs if each not in self.inputs and (each.name in wanted or reads_all)
        ]
        self.mappings = mappings_of(base.theory, options)
        self.size: Size | None = base.theory.size

    def _read_for(self, theory: Theory, goal: str) -> set[str]:
        return {each.name for each in theory.needed_inputs([goal])}

    @cached_property
    def version(self) -> str | None:
        return self.base.version

    def spare(self, headers: Sequence[str]) -> list[Symbol]:
        """The inputs that are read if a table has them."""
        return self._spare

    def score(self, inputs: Table) -> Scores:
        return self.network.score(inputs, self.goal.name)

    def outcomes(self, inputs: Table, explain: bool = False, advise: bool = False) -> Outcomes:
        """A row with an implausible number is scored as if that were unknown, and gets no decision."""
        inputs, problem = remarks.screened(inputs, self._vocabulary(inputs))
        found = self._outcomes(inputs, explain, advise)
        if problem is None:
            return found
        columns = [*found.remarks[: self._may_wait], problem, *found.remarks[self._may_wait :]]
        texts = None if found.texts is None else _only(found.texts, problem.missing)
        return found._replace(scores=_withheld(found.scores, ~problem.missing), texts=texts, remarks=columns)

    def _vocabulary(self, inputs: Table) -> Mapping[str, Symbol]:
        return self.network.theory.vocabulary

    def _outcomes(self, inputs: Table, explain: bool, advise: bool) -> Outcomes:
        explainer = explainer_for(self.network, self.goal) if explain else None
        scores, reasons = (
            remarks.reasons(explainer, inputs, self.voice) if explainer else (self.score(inputs), [])
        )
        needed = self._needed(inputs, scores) if self._may_wait else None
        columns: list[Series] = [] if needed is None else [needed]
        if advise and self.advises:
            columns.append(advice(self.network, self.advice, inputs, self.voice))
        columns += reasons
        risks = risk_network(self.network, self.goal.name)
        risk = risks.score(inputs, self.goal.name).beliefs if risks else None
        chosen = texts = None
        if self.goal.kind is Kind.ANY_OF and self.goal.domain is not None:
            chosen = np.concatenate(self.network.map(self._chosen, inputs))
            texts = _listed(self.goal, chosen, needed)
        elif joins_texts(self.goal):
            texts = _only(text_decisions(self.network, self.goal, inputs), scores.decisions >= 0)
        return Outcomes(scores, chosen, risk, texts, columns)

    def _chosen(self, evaluation: Evaluation) -> Bools:
        return evaluation.margins(self.goal.name).T > TIE

    @cached_property
    def _may_wait(self) -> bool:
        """Whether a missing answer can hold a decision up, which it cannot among weighted rules alone."""
        symbols = self.network.theory.vocabulary.values()
        is_hard = any(link.logical for link in self.network.links)
        return is_hard or self.goal.kind.numeric or any(each.required for each in symbols)

    def _needed(self, inputs: Table, scores: Scores) -> Nominal:
        undecided = np.isnan(scores.beliefs[:, 0]) if self.goal.kind.numeric else scores.decisions < 0
        return remarks.needed(self.network, self.goal, inputs, np.flatnonzero(undecided))

    def bounds(self, inputs: Table) -> list[Floats]:
        """The ends of a number's interval, if the base gives them as NAME_low and NAME_high."""
        ends = interval_ends(self.base.theory, self.goal.name) if self.goal.kind.numeric else {}
        return [self.network.score(inputs, name).beliefs[:, 0] for name in ends.values()]


class RelationalScorer(RuleScorer):
    """A base with relations. The rows that have the same lists share a network, and are scored together."""

    _may_wait = True

    def __init__(self, base: Base, goal: str, options: ReadOptions, voice: Voice | None = None) -> None:
        name, vocabulary = goal.partition("(")[0], base.theory.vocabulary
        if goal not in vocabulary and any(each == name for each, _ in vocabulary.attributes):
            raise KbshellError(
                f"`{name}` has a value for each entity, and a row has one prediction. Add a goal that is "
                f"worked out from it, with `sum` or `count`, or that reads it for one entity."
            )
        super().__init__(base, goal, options, voice)

    def _read_for(self, theory: Theory, goal: str) -> set[str]:
        return self.base.shared(RelationalBase).names_beneath(goal)

    def spare(self, headers: Sequence[str]) -> list[Symbol]:
        """A column such as `born(ann)` answers the question `born(C)`."""
        entities = ((header, entity_input(self.base, header)) for header in headers)
        return [*self._spare, *(replace(symbol, name=header) for header, symbol in entities if symbol)]

    def _vocabulary(self, inputs: Table) -> Mapping[str, Symbol]:
        return {each.name: each for each in (*self.inputs, *self.spare(list(inputs.columns)))}

    def score(self, inputs: Table) -> Scores:
        return self._outcomes(inputs, False, False).scores

    def bounds(self, inputs: Table) -> list[Floats]:
        return []

    def _outcomes(self, inputs: Table, explain: bool, advise: bool) -> Outcomes:
        groups = list(row_groups(self.base, inputs))
        parts = [self._within(each.world)._outcomes(each.table, explain, advise) for each in groups]
        order = np.argsort(np.concatenate([each.rows for each in groups]))

        def joined(arrays: Sequence[Any]) -> Any:
            return None if any(each is None for each in arrays) else np.concatenate(arrays)[order]

        scores, chosen, risks, texts, columns = zip(*parts)
        values, *arrays = zip(*scores)
        merged = [stacked(each).take(order) for each in zip(*columns)]
        decided = None if texts[0] is None else cast(Nominal, stacked(texts).take(order))
        whole = Scores(values[0], *map(joined, arrays))
        return Outcomes(whole, joined(chosen), joined(risks), decided, merged)

    def _within(self, world: World) -> RuleScorer:
        """A plain scorer for one world, whose advice is that about its entities."""
        scorer = RuleScorer.__new__(RuleScorer)
        goal = world.network.symbol(self.goal.name)
        vars(scorer).update(vars(self), network=world.network, goal=goal, _may_wait=True)
        scorer.advice = [
            Advice(
                name,
                (),
                replace(rule, advice=tuple(world.about(name, self.voice.text(each)) for each in rule.advice)),
            )
            for written, variables, rule in self.advice
            for name in (world.advice(written) if variables else [written])
        ]
        return scorer


def _listed(goal: Symbol, chosen: Bools, needed: Nominal | None) -> Nominal:
    """The values of an `any of` in each row, such as `house; car`, unless the row waits for an answer."""
    sets, codes = np.unique(chosen, axis=0, return_inverse=True)
    names = ("; ".join(map(str, compress(goal.values, each))) or "none" for each in sets)
    texts = Nominal("prediction", codes.ravel(), tuple(names))
    return texts if needed is None else _only(texts, needed.missing)


def _only(column: Nominal, rows: Bools) -> Nominal:
    return replace(column, codes=np.where(rows, column.codes, MISSING))


def _withheld(scores: Scores, rows: Bools) -> Scores:
    if not rows.any():
        return scores
    beliefs = scores.beliefs if scores.values else np.where(rows[:, None], np.nan, scores.beliefs)
    return Scores(scores.values, beliefs, np.where(rows, -1, scores.decisions), scores.referred & ~rows)


class BlackBoxScorer:
    """A model that is not made of rules, declared as a base would be."""

    size = version = None

    def __init__(self, model: BlackBox, goal: str | None, options: ReadOptions) -> None:
        if goal not in (None, model.target):
            raise KbshellError(f"This model predicts `{model.target}`, not `{goal}`.")
        target = Goal(model.target, Domain(Kind.ONE_OF if model.classes else Kind.NUMBER, model.classes))
        vocabulary = Theory((*map(_asking_for, model.columns), target)).vocabulary
        self.model = model
        *self.inputs, self.goal = vocabulary.values()
        self.mappings = amended({}, vocabulary, options)

    def spare(self, headers: Sequence[str]) -> list[Symbol]:
        return []

    def score(self, inputs: Table) -> Scores:
        classes = self.model.classes
        beliefs, refused = np.zeros((0, len(classes) or 1)), np.zeros(len(inputs), bool)
        if isinstance(self.model, Abstaining):
            beliefs, refused = self.model.judged(inputs)
        elif len(inputs):
            beliefs = self.model.beliefs(inputs)
        if not classes:
            beliefs = np.where(refused[:, None], np.nan, beliefs)
        leaders = (beliefs >= beliefs.max(axis=1, keepdims=True) - TIE).sum(axis=1)
        decisions = np.where((leaders == 1) & ~refused, beliefs.argmax(axis=1), -1)  # a tie is no decision
        return Scores(classes, beliefs, decisions, np.zeros(len(inputs), bool))

    def outcomes(self, inputs: Table, explain: bool = False, advise: bool = False) -> Outcomes:
        if explain:
            raise KbshellError("Only a knowledge base has rules to explain its predictions with.")
        return Outcomes(self.score(inputs))

    def bounds(self, inputs: Table) -> list[Floats]:
        return []


def _asking_for(column: Series) -> Ask:
    is_text = isinstance(column, Nominal) and not column.values
    return Ask(column.name, Domain(Kind.ONE_OF, subtype=Subtype.TEXT) if is_text else column.domain)


Scorer: TypeAlias = RuleScorer | BlackBoxScorer


def scorer_for(
    model: Scorable | Theory, goal: str | None, options: ReadOptions, voice: Voice | None = None
) -> Scorer:
    """The scorer of a goal, or else of the model's first."""
    if isinstance(model, Theory):
        model = CompiledBase(model)
    if not has_rules(model):
        return BlackBoxScorer(cast(BlackBox, model), goal, options)
    theory = model.theory
    if goal is None and not theory.goals:
        raise KbshellError("The knowledge base has no goal, so there is nothing to predict.")
    return rule_scorer(model, goal or theory.goals[0], options, voice)


def rule_scorer(base: Base, goal: str, options: ReadOptions, voice: Voice | None = None) -> RuleScorer:
    return (RelationalScorer if base.theory.is_relational else RuleScorer)(base, goal, options, voice)
