"""The relational side of one case: the facts and lists among its answers, and the world that they make."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from itertools import islice
from typing import Any, Protocol

import numpy as np

from kbshell.consultation.queries import Solutions, read_goal
from kbshell.consultation.source import Base
from kbshell.consultation.worlds import RelationalBase, Situation, World
from kbshell.engine import TIE, Evaluation, Network
from kbshell.engine.answers import Answer, interpret
from kbshell.engine.arithmetic import compute
from kbshell.engine.relations import Database, Limits, Predicate
from kbshell.engine.relations.calls import dynamic_hint, early_tests, undefined
from kbshell.engine.relations.definitions import items_key
from kbshell.engine.relations.impure import is_predefined
from kbshell.engine.relations.translation import HIDDEN
from kbshell.engine.relations.uncertainty import relations_in
from kbshell.errors import KbshellError, LanguageError, counted, did_you_mean, nearest
from kbshell.language import format_condition
from kbshell.language.tokens import Mistake
from kbshell.language.typecheck import misuses
from kbshell.model import Condition, Kind, Relation, Symbol, Term, Value, as_date, as_value, atoms, names_read

_A_SLIP = 0.82  # how like a known relation a new one must be spelt to be taken for a slip
_MOST_STAGES = 200  # values that relations take as arguments, each following from the one before


class Memory(Protocol):
    """What is needed here of the working memory."""

    base: Base
    calculus: str | None
    asking: bool
    answers: dict[str, Answer]

    def state(self) -> Evaluation: ...
    def state_in(self, network: Network) -> Evaluation: ...


class Relations:
    """All here follows from the case's base and answers, where a told fact is `"parent(ann, bob)": True`."""

    def __init__(self, case: Memory) -> None:
        self.case = case
        self._limits: Limits | None = None
        self._theory = case.base.theory
        self.forget()

    def forget(self) -> None:
        """The answers have changed."""
        self._base: RelationalBase | None = None
        self._situation: Situation | None = None
        self._facts: Mapping[Relation, bool] | None = None
        self._world: World | None = None

    @property
    def base(self) -> RelationalBase:
        if self._base is None or self._theory is not self.case.base.theory:
            self.forget()
            self._theory, base = self.case.base.theory, self.case.base.shared(RelationalBase)
            crisp = (each.name for each in base.shared.program.clauses if not each.arity)
            self._base = base.overriding(
                frozenset(each for each in crisp if self.case.answers.get(each) is not None)
            )
        return self._base

    @property
    def limits(self) -> Limits:
        return self._limits or self.base.shared.limits

    @limits.setter
    def limits(self, limits: Limits) -> None:
        self._limits = limits
        self.forget()

    def database(self) -> AbstractContextManager[Database]:
        """The base's database with this case's facts. No other case can use it meanwhile."""
        base = self.base
        if self._facts is None:
            self._facts = self._everything(self._situation or self._answered()).facts
        return base.database(self._facts, self._limits)

    # Names and facts

    def fact(self, text: str) -> Relation:
        """The tuple that a text spells."""
        world = self._world
        return (world and world.grounding.atoms.get(text)) or self.base.atom(text)

    def is_fact(self, text: str) -> bool:
        """Whether a text with brackets is meant as a tuple, rather than as a name."""
        if (
            self._world
            and text in self._world.network.theory.vocabulary
            and text not in self._world.grounding.atoms
        ):
            return False
        return not self.base.theory.vocabulary.attributes or self.attribute(text) is None

    def attribute(self, text: str) -> Symbol | None:
        """The symbol of a name such as `birthday(ann)`, whether or not its entity is listed."""
        try:
            atom = self.fact(text)
        except KbshellError:
            return None
        symbol = self.base.attribute(atom)
        return symbol and replace(symbol, name=format_condition(atom))

    @property
    def told(self) -> dict[Relation, Answer]:
        """The facts among the answers."""
        vocabulary, base = self.base.theory.vocabulary, self.base
        named = (name for name in self.case.answers if name.endswith(")") and name not in vocabulary)
        found = ((self.fact(name), self.case.answers[name]) for name in named)
        return {atom: answer for atom, answer in found if base.attribute(atom) is None}

    def is_uncertain(self, condition: Condition) -> bool:
        return self.base.shared.program.uncertainty.is_open(condition)

    def accepted(self, text: str, raw: Any) -> tuple[Relation, Answer]:
        """A tuple with its answer, once both are found to make sense."""
        atom, shared = self.fact(text), self.base.shared
        predicate = Predicate.of(atom)
        if shared.program.is_builtin(predicate):
            raise KbshellError(f"`{predicate}` is built in, so it takes no facts.")
        if (
            predicate not in shared.known
            and predicate not in self._known()
            and nearest(atom.name, (each.name for each in self._known()), _A_SLIP)
        ):
            raise self._unknown(predicate)
        answer = interpret(Symbol(text), raw)
        if not isinstance(answer, bool) and (not self.is_uncertain(atom) or shared.program.is_list(atom)):
            raise KbshellError(
                f"`{text}` is true or false. Only a relation that is asked or weighted takes a belief."
            )
        if answer is False and not self.is_uncertain(atom) and self._is_only_derived(atom):
            raise KbshellError(f"`{text}` follows from the rules. Retract a fact that it rests on.")
        return atom, answer

    def _is_only_derived(self, atom: Relation) -> bool:
        if Predicate.of(atom) not in self.base.shared.program.clauses:
            return False
        with self.database() as database:
            return not database.is_stated(atom) and bool(database.query(atom))

    def is_stated(self, atom: Relation) -> bool:
        """Whether the base or the case states a fact."""
        with self.database() as database:
            return database.is_stated(atom) or self.is_listed(atom)

    def is_listed(self, atom: Relation) -> bool:
        """Whether a tuple such as `child(ann)` is an item of the answer to a list question."""
        if not self.base.shared.program.is_list(atom):
            return False
        answer = self.case.answers.get(_list_of(atom))
        return isinstance(answer, list) and atom.arguments[-1] in answer

    def tell(self, atom: Relation, answer: Answer) -> None:
        """Answer a tuple. That of a list adds an entity to the list, or takes one off it."""
        name, answers = format_condition(atom), self.case.answers
        if self.base.shared.program.is_list(atom):
            name = _list_of(atom)
            item: Any = atom.arguments[-1]
            listed: Any = answers.get(name) or []
            answer = (
                list(dict.fromkeys([*listed, item])) if answer else [each for each in listed if each != item]
            )
        answers.pop(name, None)
        answers[name] = answer
        self.forget()

    def deny(self, atom: Relation) -> None:
        """Set aside a fact that the base states."""
        if self.base.shared.is_stated(atom):
            self.tell(atom, False)

    def take_back(self, atom: Relation) -> None:
        """Let a tuple be as the base has it."""
        if self.is_listed(atom):
            self.tell(atom, False)
        self.case.answers.pop(format_condition(atom), None)
        self.forget()

    def doubts(self) -> Iterator[str]:
        """An answer about an entity that is not listed is kept for later, but may be a misspelling."""
        listed = {each for _, items in self._lists() for each in items}
        for name in (each for each in self.case.answers if listed and each.endswith(")")):
            atom = self.fact(name) if name not in self.base.theory.vocabulary else Relation(name, ())
            for entity in (
                each for each in atom.arguments if each not in listed and self.base.attribute(atom)
            ):
                if meant := nearest(str(entity), map(str, listed), _A_SLIP):
                    yield f"`{name}` is not used, since `{entity}` is not listed. Did you mean `{meant}`?"

    # Worlds

    @property
    def world(self) -> World:
        base = self.base
        if self._world is None:
            self._enter(self._answered(), lambda situation: base.world(situation, self.case.calculus))
        assert self._world is not None
        return self._world

    def _enter(self, answered: Situation, ground: Callable[[Situation], World]) -> None:
        """The values that relations take as arguments are found in stages, each in the world of the last."""
        situation = answered
        for _ in range(_MOST_STAGES):
            world = ground(situation)
            following = answered._replace(given=answered.given + tuple(self._probed(world)))
            if following == situation:
                self._situation, self._world, self._facts = situation, world, None
                return
            situation = following
        raise KbshellError(f"Values went on giving relations new tuples for {_MOST_STAGES} rounds.")

    def _answered(self) -> Situation:
        """An answer about an uncertain tuple changes no rule, unless rules range over such tuples."""
        shared, told = self.base.shared, self.told
        program = shared.program
        crisp = [(atom, bool(answer)) for atom, answer in told.items() if not self.is_uncertain(atom)]
        ranged = (
            atom for atom in told if (each := Predicate.of(atom)) in program.listed or each in program.clauses
        )
        return Situation(tuple(crisp), self._unstated(ranged), tuple(self._lists()), self._limits)

    def _everything(self, situation: Situation) -> Situation:
        """The situation for a query, which may range over any tuple that has an answer."""
        return situation._replace(answered=self._unstated(iter(self.told)))

    def _unstated(self, tuples: Iterator[Relation]) -> tuple[Relation, ...]:
        return tuple(
            each for each in tuples if self.is_uncertain(each) and not self.base.shared.is_stated(each)
        )

    def _lists(self) -> Iterator[tuple[Relation, tuple[Value, ...]]]:
        vocabulary = self.base.theory.vocabulary
        for name, answer in self.case.answers.items():
            if isinstance(answer, list) and (name in vocabulary or name.endswith(")")):
                key = Relation(name, ()) if name in vocabulary else self.fact(name)
                symbol = vocabulary.get(name) or self.base.attribute(key)
                if symbol and symbol.kind is Kind.LIST:
                    yield items_key(key), tuple(answer)

    def _probed(self, world: World) -> Iterator[tuple[Relation, tuple[Value, ...]]]:
        """What a world shows the joins to lack: the defaults of lists, and the values that are arguments."""
        for symbol in world.defaulted_lists:
            is_open = self.case.asking and symbol.name not in self.case.answers
            if (
                isinstance(symbol.default, tuple)
                and not is_open
                and self.case.answers.get(symbol.name) is None
            ):
                yield (
                    items_key(world.grounding.atoms.get(symbol.name) or Relation(symbol.name, ())),
                    symbol.default,
                )
        probes = world.grounding.probes
        state = self.case.state_in(world.network) if probes else None
        for key, expression in probes.items():
            if state and (values := self._values(expression, state)):
                yield key, values

    def _values(self, expression: Term, state: Evaluation) -> tuple[Value, ...]:
        """The value of an expression or, of a name that lists its values, all that it may have."""
        vocabulary = state.vocabulary
        symbol = vocabulary.get(expression) if isinstance(expression, str) else None
        if symbol and not symbol.kind.numeric:
            listed = symbol.values if symbol.domain or not symbol.is_input else []
            answer: Any = self.case.answers.get(symbol.name)
            answer = symbol.default if answer is None else answer
            answers = (
                answer if isinstance(answer, (list, tuple, dict)) else [] if answer is None else [answer]
            )
            return tuple(each for each in dict.fromkeys([*listed, *answers]) if each != "")
        number = float(compute(expression, state.number)[0])
        return (
            ()
            if np.isnan(number)
            else (as_date(number) if vocabulary.is_date(expression) else as_value(number),)
        )

    def about(self, goal: Relation) -> AbstractContextManager[object]:
        """For a while, the case's world has the tuples that fit a goal."""
        is_there = format_condition(goal) in self.world.grounding.atoms
        return nullcontext() if is_there else self._including(goal)

    @contextmanager
    def _including(self, goal: Condition) -> Iterator[World]:
        usual = self.world, self._situation
        answered, calculus = self._everything(self._answered()), self.case.calculus
        self._enter(answered, lambda situation: self.base.world_with(situation, calculus, goal))
        try:
            yield self.world
        finally:
            (self._world, self._situation), self._facts = usual, None

    # Queries

    def goal(self, text: str) -> Condition:
        """The goal that a text spells. What the base never defines is a slip, rather than false."""
        base, defined = self.base, self._defined()
        goal, vocabulary = read_goal(text, base.theory), base.theory.vocabulary
        try:
            goal = goal if base.prolog else base.shared.arguments.condition(goal)
        except Mistake as mistake:
            raise KbshellError(f"{mistake} {mistake.hint}".strip()) from None
        for predicate in map(Predicate.of, relations_in(goal)):
            if predicate not in defined and not is_predefined(predicate):
                raise self._unknown(predicate)
        for atom in atoms(goal):
            if unknown := [name for name in names_read(atom) if name not in vocabulary]:
                raise self._unknown(Predicate(unknown[0], 0))
            if not isinstance(atom, Relation) and (misuse := next(misuses(atom, vocabulary), None)):
                raise KbshellError(f"{misuse.message} {misuse.hint}".strip())
        with self.database() as database, database.working():
            mistakes = list(undefined(database.program, goal, defined))
            mistakes += islice(early_tests(database.program, goal), 1) if base.prolog else ()
        if mistakes:
            raise LanguageError(mistakes)
        return goal

    def check_defined(self) -> None:
        """Refuse to decide on a relation that neither the base nor the case defines, which is a slip."""
        if missing := self.base.undefined:
            told = set(map(Predicate.of, self.told))
            if mistakes := [mistake for each, mistake in missing.items() if each not in told]:
                raise LanguageError(mistakes)

    def _known(self) -> set[Predicate]:
        return {each for each in self.base.shared.known if HIDDEN not in each.name} | set(
            map(Predicate.of, self.told)
        )

    def _defined(self) -> set[Predicate]:
        return self.base.shared.defined | set(map(Predicate.of, self.told))

    def query(self, goal: Condition, undecided: bool = False) -> Solutions:
        if not self.is_uncertain(goal):
            with self.database() as database:
                return Solutions(database, database.query(goal))
        with self._including(goal) as world:
            state, table = self.case.state(), world.grounding.solutions
            names = [f"{HIDDEN}{row}" for row in range(table.size + 1)]  # the last is for those yet to come
            beliefs, needed = np.array([state.belief(each)[0] for each in names[:-1]]), state.needed(names)
        rows = np.flatnonzero((beliefs > 0.5 + TIE) | undecided)
        return Solutions(
            world.grounding.database, table.take(rows), beliefs.take(rows).astype(float), list(needed)
        )

    def belief(self, text: str) -> float:
        atom = self.fact(text)
        if not self.is_uncertain(atom):
            return float(len(self.query(self.goal(text))))
        state = self.case.state()
        symbol = state.vocabulary.get(format_condition(atom))
        return float(
            state.belief(symbol.name)[0]
            if symbol and symbol.rules
            else self.query(atom, undecided=True)[0]["belief"]
        )

    def _unknown(self, predicate: Predicate) -> KbshellError:
        name, known = predicate.name, self._known()
        if predicate in known:
            return KbshellError(f"No fact or rule defines `{predicate}`. {dynamic_hint(predicate)}")
        if arities := sorted(each.arity for each in known if each.name == name):
            return KbshellError(f"`{name}` takes {counted(arities[0], 'argument')}, not {predicate.arity}.")
        hint = did_you_mean(name, [*sorted(each.name for each in known), *self.base.theory.vocabulary])
        return KbshellError(
            f"The knowledge base has no {'relation' if predicate.arity else 'name'} `{name}`. {hint}".strip()
        )


def _list_of(item: Relation) -> str:
    """The name of the list question that gives a tuple: `job(ann)` for `job(ann, baker)`."""
    return format_condition(Relation(item.name, item.arguments[:-1])) if item.arguments[1:] else item.name
