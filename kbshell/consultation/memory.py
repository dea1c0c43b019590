"""Working memory: the answers of one case, and all that follows from them."""

import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

from kbshell.consultation.source import Base
from kbshell.consultation.voice import Voice
from kbshell.consultation.wording import joined_text
from kbshell.engine import TIE, Decision, Evaluation, Network, Ranges, Relevance
from kbshell.engine.answers import Answer, check_domain, interpret
from kbshell.engine.inputs import Inputs
from kbshell.errors import KbshellError, listing
from kbshell.language import format_condition
from kbshell.language.lowering import lowered
from kbshell.model import TODAY, Constraint, Kind, Symbol, Term, Theory, Value
from kbshell.model.templates import joins_texts

if TYPE_CHECKING:
    from kbshell.consultation.queries import Solutions
    from kbshell.consultation.relations import Relations

T = TypeVar("T")

_RELATION = re.compile(r"\s*(\w+|'[^']*')\(.*", re.DOTALL)


class Range(NamedTuple):
    """How low and how high the open questions could still take a belief."""

    low: float
    high: float


class WorkingMemory:
    """Everything is worked out from the answers when it is read, so their order never matters."""

    def __init__(self, base: Base, calculus: str | None = None, asking: bool = True) -> None:
        self.base = base
        self.calculus = calculus
        self.asking = asking  # whether what is not answered is yet to be asked, or simply unknown
        self.answers: dict[str, Answer] = {}  # None is the answer "unknown"
        self._network: Network | None = None
        self._fitting: dict[str, Answer] = {}  # the answers as that network takes them
        self._results: dict[object, Any] = {}
        self._relations: Relations | None = None

    @classmethod
    def closed(cls, base: Base, answers: Mapping[str, Any] | None, calculus: str | None = None) -> Self:
        """A case with no open question: whatever is not answered is unknown.

        As in a table, a value outside a declared domain is taken as it is, though with a warning.
        """
        case = cls(base, calculus, asking=False)
        doubts = case.tell_all(answers or {}, strict=False)
        for doubt in (*doubts, *case.relations.doubts()) if base.theory.vocabulary.attributes else doubts:
            warnings.warn(doubt, stacklevel=3)
        if answers:
            case.check_defined()
        return case

    def check_defined(self) -> None:
        """Refuse to decide while rules read a relation that neither the base nor a told fact defines."""
        if self.base.theory.is_relational:
            self.relations.check_defined()

    @cached_property
    def voice(self) -> Voice:
        """How the case is put to a person. Assign another for a second language."""
        return Voice(self.base)

    def copy(self) -> Self:
        """Another case with the same answers."""
        twin = type(self)(self.base, self.calculus, self.asking)
        twin.voice = self.voice
        twin.tell_all(self.fitting_answers(), strict=False)
        return twin

    def fitting_answers(self) -> dict[str, Answer]:
        """The answers, less those for which an edit has left no place."""
        return {name: answer for name, answer in self.answers.items() if self._fits(name, answer)}

    def _fits(self, name: str, answer: Answer) -> bool:
        try:
            interpret(self.symbol(name), answer)
        except KbshellError:
            return False
        return True

    # Answers

    def tell(self, name: str, answer: Any = True, belief: float | None = None) -> None:
        """Give or change an answer, perhaps with the degree of belief in it. None is "unknown".

        A name may also be a fact, such as `parent(ann, bob)`.
        """
        if belief is not None and answer is not None:
            symbol = self.symbol(name)
            if symbol.kind.numeric:
                raise KbshellError(
                    f"`{name}` is a {symbol.kind.value}, so its answer takes no degree of belief."
                )
            truth = symbol.kind is Kind.YES_NO and interpret(symbol, answer)
            answer = {answer: belief} if symbol.kind is not Kind.YES_NO else belief if truth else 1 - belief
        self.tell_all({name: answer})

    def tell_all(self, answers: Mapping[str, Any], strict: bool = True) -> list[str]:
        """Give several answers, or none if one is bad.

        Unless `strict`, an answer outside its declared domain is taken, and the doubt about it returned.
        """
        doubts, facts = [], []
        accepted: dict[str, Answer] = {}
        network = self.network
        vocabulary, yes_no = network.theory.vocabulary, Kind.YES_NO
        for name, raw in (
            answers.items() if answers.keys() <= vocabulary.keys() else _flat(answers, vocabulary)
        ):
            symbol = vocabulary.get(name)
            if raw.__class__ is bool and symbol and symbol.kind is yes_no:  # nothing to read or check
                accepted[name] = raw
            elif not symbol and self.is_relation(name):
                facts.append(self.relations.accepted(name, raw))
            else:
                symbol = symbol or self.symbol(name)
                accepted[symbol.name] = answer = interpret(symbol, raw)
                try:
                    check_domain(symbol, answer)
                except KbshellError as doubt:
                    if strict:
                        raise
                    doubts.append(str(doubt))
        for name in accepted.keys() & self.answers.keys():
            del self.answers[name]  # the latest answer comes last
        self.answers |= accepted
        self._fitting |= accepted
        for fact in facts:
            self.relations.tell(*fact)
            self._network = None
        self._keep_today(network)
        self._outdate()
        return doubts

    def retract(self, name: str) -> None:
        """Take back an answer, or a fact, even one that the base states. What rested on it goes too."""
        self.take_back(name)
        if self.is_relation(name):
            self.relations.deny(self.relations.fact(name))

    def take_back(self, name: str) -> None:
        """Undo what was last told or retracted about a name or a fact, as if that had never been."""
        if self.is_relation(name):
            self.relations.take_back(self.relations.fact(name))
            self._network = None
            return
        name, network = self.symbol(name).name, self.network
        self.answers.pop(name, None)
        self._fitting.pop(name, None)
        self._keep_today(network)
        self._outdate()

    def _outdate(self) -> None:
        self._results.clear()
        if self._relations:
            self._relations.forget()

    # Relations

    @property
    def relations(self) -> "Relations":
        if self._relations is None:
            from kbshell.consultation.relations import Relations

            self._relations = Relations(self)
        return self._relations

    def is_relation(self, name: str) -> bool:
        """Whether what a user gave for a name is rather a relation with its arguments."""
        if "(" not in name or name in (theory := self.base.theory).vocabulary:
            return False
        if not (theory.is_relational or not theory.vocabulary) or not _RELATION.fullmatch(name):
            return False
        return self.relations.is_fact(name)

    def symbol(self, name: str) -> Symbol:
        """The symbol of a name that a user gave. A fact counts as a yes/no name."""
        if self.is_relation(name):
            return Symbol(name)
        network = self.network
        if name in network.theory.vocabulary or not self.base.theory.vocabulary.attributes:
            return network.symbol(name)
        entity = self.relations.attribute(name)
        return network.theory.vocabulary.get(entity.name, entity) if entity else network.symbol(name)

    def entity(self, name: str) -> tuple[Term, ...]:
        """Whom a name is about: `('ann',)` for `birthday(ann)`, and nobody for a plain name."""
        return self.relations.world.entity(name) if self.base.theory.is_relational else ()

    def origin(self, name: str) -> Symbol:
        """What the base says about a name as it is written there: about `birthday(C)` for `birthday(ann)`."""
        written = self.base.theory.vocabulary
        atom = self.relations.world.grounding.atoms.get(name) if self.base.theory.is_relational else None
        found = written.attributes.get((atom.name, len(atom.arguments))) if atom else written.get(name)
        return found or self.network.symbol(name)

    def about(self, name: str, text: str) -> str:
        """A text of the base, with the entities that a name is about in place of its variables."""
        return self.relations.world.about(name, text) if self.base.theory.is_relational else text

    def query(self, goal: str, undecided: bool = False) -> "Solutions":
        """The solutions of a goal such as `ancestor(X, bob)`.

        Those of an uncertain goal are the ones decided true or, with `undecided`, all that were weighed.
        """
        return self.relations.query(self.relations.goal(goal), undecided)

    # Evaluation

    @property
    def network(self) -> Network:
        """The base as it is now. After an edit, the answers that still fit it are carried over."""
        relational = self.base.theory.is_relational
        network = self.relations.world.network if relational else self.base.network(self.calculus)
        if network is not self._network:
            self._network, self._fitting = network, self._answers_for(network)
            self._results.clear()
            self._keep_today(network)
        return network

    @property
    def taken(self) -> Mapping[str, Answer]:
        """The answers as the network takes them."""
        _ = self.network  # which brings them up to date with the base
        return self._fitting

    def _answers_for(self, network: Network) -> dict[str, Answer]:
        fitting = {}
        for name, answer in self.answers.items():
            if symbol := network.theory.vocabulary.get(name):
                with suppress(KbshellError):  # it is kept, and counts again if the edit is undone
                    fitting[name] = interpret(symbol, answer)
        return fitting

    def state_in(self, network: Network) -> Evaluation:
        """What another network makes of the answers."""
        return network.evaluate(network.case(self._answers_for(network), self.asking))

    def _keep_today(self, network: Network) -> None:
        """The date is kept among the answers, so that the case replays alike on any later day."""
        symbol = network.theory.vocabulary.get(TODAY)
        if symbol and symbol.is_today and self.answers.get(TODAY) is None:
            self.answers[TODAY] = self._fitting[TODAY] = date.today()

    def state(self) -> Evaluation:
        network = self.network
        if "state" not in self._results:
            self._results["state"] = network.evaluate(self._inputs())
        return self._results["state"]  # type: ignore[no-any-return]

    def join_batch(self, state: Evaluation, column: int) -> None:
        """Read decisions from a batch's evaluation, until an answer or the base changes."""
        self._results["batch"] = state, column

    def _evaluated(self) -> tuple[Evaluation, int]:
        """An evaluation that holds this case, and its column there."""
        return self.once("batch", lambda: (self.state(), 0))

    def ranges(self) -> Ranges:
        return self.once("ranges", lambda: self.network.ranges(self._inputs()))

    def _inputs(self) -> Inputs:
        """A question that will never be asked, since its `when` stays unknown, is unknown too."""
        self.check_defined()
        network, answers = self.network, self._fitting
        while self.asking and self.guards and None in answers.values():
            unasked = [name for name in self.guards if name in network.inputs and name not in answers]
            ranges = network.ranges(network.case(answers, True))
            if not (never := [name for name in unasked if ranges.margins(self.guards[name]).max() <= TIE]):
                break
            answers = answers | dict.fromkeys(never)
        return network.case(answers, self.asking)

    def once(self, key: object, work: Callable[[], T]) -> T:
        """The result of some work, which is kept until an answer or the base changes."""
        _ = self.network  # which notices an edit
        if key not in self._results:
            self._results[key] = work()
        return self._results[key]  # type: ignore[no-any-return]

    @property
    def goals(self) -> list[Symbol]:
        """The goals that some rule or formula concludes."""
        theory = self.network.theory
        return [symbol for name in theory.goals if not (symbol := theory.vocabulary[name]).is_input]

    # Conclusions

    @property
    def beliefs(self) -> dict[str, Any]:
        """For every concluded name, its belief, the beliefs in its values, or its number."""
        return self.state().all_beliefs()

    @property
    def decisions(self) -> dict[str, Decision]:
        """For every concluded name, what is decided; None on a tie, a contradiction or a referral.

        It is also None while an answer is missing that is required, or that a logical rule waits for.
        """
        state, column = self._evaluated()
        decisions = state.decisions(column)
        for name in self.base.theory.once(_joined_names):
            decisions[name] = self.decision(name)
        return decisions

    @property
    def needed(self) -> list[str]:
        """The inputs without an answer or a default that are required, or could still change a decision."""
        return list(self.once("needed", self.state().needed))

    @property
    def lacks_required(self) -> bool:
        state, column = self._evaluated()
        return bool(state.incomplete[column])

    @property
    def defaulted(self) -> list[str]:
        """The inputs whose default stands in for an answer."""
        return [
            name
            for name, where in self.state().defaulted().items()
            if where[0] and not self.is_set_aside(name)
        ]

    def belief(self, name: str, value: Any = None) -> float:
        if self.is_relation(name):
            return self.relations.belief(name)
        belief = float(self.state().belief(*self._proposition(name, value))[0])
        return 1 - belief if self.claim(self.concluded(name), value) is False else belief

    def beliefs_in(self, symbol: Symbol) -> dict[Value, float]:
        """The belief in each value of a concluded attribute."""
        return dict(zip(symbol.values, self.state().beliefs(symbol.name)[:, 0].tolist()))

    def range(self, name: str, value: Any = None) -> Range:
        """How low and how high the open questions could still take a belief, or a number.

        Both ends are NaN while it is open whether a number has a value at all.
        """
        if (symbol := self.concluded(name)).kind.numeric:
            return Range(*(end.item() for end in self.ranges().bounds(symbol.name)))
        low, high = self.ranges().belief(*self._proposition(name, value)).tolist()
        denied = self.claim(self.concluded(name), value) is False
        return Range(1 - high, 1 - low) if denied else Range(low, high)

    def decision(self, name: str) -> Decision:
        """What is decided about a concluded name, or the value of a computed number."""
        if self.is_relation(name):
            margin = self.belief(name) - 0.5
            return None if abs(margin) <= TIE else margin > 0
        symbol = self.concluded(name)
        state, column = self._evaluated()
        decided = state.decision(symbol.name, column)
        return (
            joined_text(decided, lambda part: self.value(self.symbol(part)))
            if joins_texts(symbol)
            else decided
        )

    def value(self, symbol: Symbol) -> Answer:
        """What the rules take a name to be: its decision, its answer, or else its default."""
        if not symbol.is_input:
            return self.decision(symbol.name)
        if (answer := self.answers.get(symbol.name)) is not None and self.applies(symbol.name):
            return answer
        return list(symbol.default) if isinstance(symbol.default, tuple) else symbol.default

    def applies(self, name: str) -> bool:
        """Whether a question has no `when`, or one that holds. Only then does an answer to it count."""
        guard = self.guards.get(name)
        return guard is None or self.decision(guard) is True

    def is_set_aside(self, name: str) -> bool:
        """Whether a question's `when` fails, so that its answer is not even missing."""
        guard = self.guards.get(name)
        return guard is not None and self.decision(guard) is False

    def is_exact(self, symbol: Symbol) -> bool:
        """Whether no doubt was weighed in a conclusion, so that its belief says no more than its decision."""
        if symbol.kind.numeric:
            return True
        beliefs = set(self.beliefs_in(symbol).values() if symbol.values else [self.belief(symbol.name)])
        is_weighted = any(not link.logical for link in symbol.rules)
        return beliefs <= ({0, 1} if is_weighted or symbol.declared_priors else {0, 0.5, 1, *symbol.priors})

    def is_settled(self, name: str, required: bool = True) -> bool:
        """Whether a decision stands whatever is answered. Unless `required`, such questions do not count."""
        return not self.asking or self.once(
            ("settled", name, required),
            lambda: bool(self.ranges().settled(self.concluded(name).name, required)[0]),
        )

    @property
    def referred(self) -> list[str]:
        """The goals whose belief lies in their `refer` band."""
        return [goal.name for goal in self.goals if goal.policy.refer and self.state().referred(goal.name)[0]]

    @property
    def contradictions(self) -> list[str]:
        """The names with certain evidence on two sides. `how` shows the rules."""
        return self.state().contradictions()

    @property
    def violations(self) -> list[Constraint]:
        """The integrity constraints that the case breaks."""
        constraints = self.network.theory.all(Constraint)
        if not constraints:
            return []
        # In a consultation, only what no answer can undo.
        state = self.ranges() if self.asking else self.state()
        return [constraint for constraint, broken in zip(constraints, state.broken()[:, 0]) if broken]

    def concluded(self, name: str) -> Symbol:
        spelt = (
            format_condition(self.relations.fact(name)) if self.is_relation(name) else self.symbol(name).name
        )
        symbol = self.network.symbol(spelt)
        if symbol.is_input:
            raise KbshellError(f"`{name}` is an input: no rule concludes it.")
        return symbol

    def outcome(self, symbol: Symbol, value: Any) -> Value | None:
        """The value of a concluded name that a user means."""
        if value is None or symbol.kind is Kind.YES_NO or symbol.kind.numeric:
            return None
        answer = interpret(symbol, [value])
        outcome: Any = answer[0] if isinstance(answer, list) else answer
        if outcome not in symbol.values:
            raise KbshellError(
                f"`{value}` is not a value of `{symbol.name}`, which has {listing(symbol.values)}."
            )
        return outcome  # type: ignore[no-any-return]

    def claim(self, symbol: Symbol, value: Any) -> bool | Value | None:
        """The decision that a user means by `name = value`, or by a yes/no name alone."""
        if symbol.values:
            return self.outcome(symbol, value)
        if value is None:
            return True if symbol.kind is Kind.YES_NO else None
        claim: Any = interpret(symbol, value)
        if symbol.kind is Kind.YES_NO and not isinstance(claim, bool):
            raise KbshellError(f"`{symbol.name}` is decided yes or no, not `{value}`.")
        return claim  # type: ignore[no-any-return]

    def _proposition(self, name: str, value: Any) -> tuple[str, Value | None]:
        symbol = self.concluded(name)
        outcome = self.outcome(symbol, value)
        if outcome is None and symbol.kind is not Kind.YES_NO:
            remedy = (
                "read it with `decision`" if symbol.kind.numeric else f"name one of {listing(symbol.values)}"
            )
            raise KbshellError(f"`{name}` has no single belief: {remedy}.")
        return symbol.name, outcome

    def relevance(self, names: Iterable[str]) -> Relevance:
        """How much each open question could tell about some names."""
        targets = tuple(names)
        return self.once(
            ("relevance", targets), lambda: self.ranges().relevance(map(self.network.symbol, targets))
        )

    @property
    def guards(self) -> Mapping[str, str]:
        """For each question that has a `when`, the name that holds where it is asked."""
        theory = self.base.theory
        return self.relations.world.guards if theory.is_relational else lowered(theory).guards


def _flat(answers: Mapping[str, Any], names: Collection[str], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A nested object stands for dotted names, unless it answers a name with degrees of belief."""
    for key, raw in answers.items():
        name = f"{prefix}{key}"
        if name not in names and (raw is None or isinstance(raw, Mapping)) and _has_fields(name, names):
            yield from _flat(raw or {}, names, f"{name}.")
        else:
            yield name, raw


def _has_fields(name: str, names: Collection[str]) -> bool:
    return any(each.startswith(f"{name}.") for each in names)


def _joined_names(theory: Theory) -> list[str]:
    return [name for name, symbol in theory.vocabulary.items() if joins_texts(symbol)]
