"""The relational side of a consultation: its database, the facts told to it, and its grounded network."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple, Protocol

import numpy as np

from kbshell.consultation.queries import Solutions, read_goal
from kbshell.consultation.source import Base
from kbshell.engine import Network
from kbshell.engine.answers import Answer, interpret
from kbshell.engine.arrays import TIE
from kbshell.engine.relations import Database, Limits, Predicate
from kbshell.engine.relations.grounding import Grounding
from kbshell.engine.relations.impure import is_predefined
from kbshell.engine.relations.literals import variables_in
from kbshell.engine.relations.translation import HIDDEN, IDENTITIES
from kbshell.engine.relations.uncertainty import relations_in
from kbshell.engine.state import State
from kbshell.errors import KbshellError, counted, did_you_mean, nearest
from kbshell.language import format_condition
from kbshell.language.typecheck import misuses
from kbshell.model import Ask, Condition, Relation, Symbol, atoms, names_read

_A_SLIP = 0.82  # how like a known relation a new one must be spelt to be taken for a slip


class Memory(Protocol):
    """What is needed here of the working memory."""

    base: Base
    calculus: str | None
    answers: dict[str, Answer]

    def is_relation(self, name: str) -> bool: ...
    def state(self, ranged: bool = False) -> State: ...


class Grounded(NamedTuple):
    grounding: Grounding
    network: Network


class Relations:
    """Follows a consultation's base and its answers, where a told fact is `"parent(ann, bob)": True`."""

    def __init__(self, case: Memory) -> None:
        self.case = case
        self.told: dict[Relation, bool] = {}  # each tuple that has an answer, and whether the base states it
        self._limits: Limits | None = None
        self._grounded: Grounded | None = None
        self._build(set())

    @property
    def database(self) -> Database:
        answered = {name for name in self._switches if self.case.answers.get(name) is not None}
        if self.case.base.theory is not self._theory or answered != self._answered:
            self._build(answered)
        return self._database

    @property
    def limits(self) -> Limits:
        return self.database.budget.limits

    @limits.setter
    def limits(self, limits: Limits) -> None:
        self._limits = self.database.budget.limits = limits

    def _build(self, answered: set[str]) -> None:
        """An answer overrides a name's rules, which makes all that rests on the name uncertain."""
        theory = self.case.base.theory
        self._database = database = Database(
            theory.extended(map(Ask, answered)) if answered else theory, self._limits
        )
        self._theory, self._answered, self._grounded = theory, answered, None
        self._switches = answered | {each.name for each in database.program.clauses if not each.arity}
        self.told = {}
        for name in filter(self.case.is_relation, self.case.answers):
            atom = self.fact(name)
            self.told[atom] = database.is_stated(atom)
            self._enter(atom, self.case.answers[name])

    # Facts

    def fact(self, text: str) -> Relation:
        """The tuple that a text spells."""
        if self._grounded and text in self._grounded.grounding.atoms:
            return self._grounded.grounding.atoms[text]
        atom = read_goal(text, self.case.base.theory)
        if not isinstance(atom, Relation) or atom.name in IDENTITIES:
            raise KbshellError(f"`{text}` is not one fact, such as `parent(ann, bob)`.")
        if names := variables_in(*atom.arguments):
            raise KbshellError(
                f"A fact cannot hold the variable `{names[0]}`. Put a name in quotes: '{names[0]}'."
            )
        return atom

    def is_uncertain(self, condition: Condition) -> bool:
        return self.database.program.uncertainty.is_open(condition)

    def accepted(self, text: str, raw: Any) -> tuple[Relation, Answer]:
        """A tuple with its answer, once both are found to make sense."""
        atom = self.fact(text)
        predicate, answer = Predicate.of(atom), interpret(Symbol(text), raw)
        if self.database.program.is_builtin(predicate):
            raise KbshellError(f"`{predicate}` is built in, so it takes no facts.")
        if predicate not in self._database.known and nearest(
            atom.name, (each.name for each in self._database.known), _A_SLIP
        ):
            raise self._unknown(predicate)
        if not isinstance(answer, bool) and not self.is_uncertain(atom):
            raise KbshellError(
                f"`{text}` is true or false. Only a relation that is asked or weighted takes a belief."
            )
        if answer is False and not self.is_uncertain(atom) and self._is_only_derived(atom):
            raise KbshellError(f"`{text}` follows from the rules. Retract a fact that it rests on.")
        return atom, answer

    def _is_only_derived(self, atom: Relation) -> bool:
        database = self._database
        has_rules = Predicate.of(atom) in database.program.clauses
        return has_rules and not database.is_stated(atom) and bool(database.query(atom))

    def tell(self, atom: Relation, answer: Answer) -> None:
        self.told.setdefault(atom, self.database.is_stated(atom))
        name = format_condition(atom)
        self.case.answers.pop(name, None)
        self.case.answers[name] = answer
        self._enter(atom, answer)

    def deny(self, atom: Relation) -> None:
        """Set aside a fact that the base states."""
        if self.database.is_stated(atom):
            self.tell(atom, False)

    def take_back(self, atom: Relation) -> None:
        """Let a tuple be as the base has it."""
        database = self.database
        if atom in self.told:
            del self.case.answers[format_condition(atom)]
            (database.tell if self.told.pop(atom) else database.retract)(atom)
            self._outdate(atom)

    def _enter(self, atom: Relation, answer: Answer) -> None:
        """An uncertain tuple goes in whatever its answer, for rules to find. The network has the answer."""
        database = self._database
        (database.tell if answer or database.program.uncertainty.is_open(atom) else database.retract)(atom)
        self._outdate(atom)

    def _outdate(self, atom: Relation) -> None:
        """An answer to one of the network's own questions changes no rule, unless rules range over it."""
        known = self._grounded and format_condition(atom) in self._grounded.grounding.atoms
        if not known or Predicate.of(atom) in self._database.program.listed:
            self._grounded = None

    # The calculus

    @property
    def grounded(self) -> Grounded:
        database = self.database
        if self._grounded is None:
            self._grounded = self._ground(database, None)
        return self._grounded

    def about(self, goal: Relation) -> AbstractContextManager[object]:
        """For a while, the consultation's network has the tuples that fit a goal."""
        is_there = format_condition(goal) in self.grounded.grounding.atoms
        return nullcontext() if is_there else self._including(goal)

    @contextmanager
    def _including(self, goal: Condition) -> Iterator[Grounding]:
        database = self.database
        usual, self._grounded = self._grounded, self._ground(database, goal)
        try:
            yield self._grounded.grounding
        finally:
            self._grounded = usual

    def _ground(self, database: Database, goal: Condition | None) -> Grounded:
        answered = {
            atom: None for atom, stated in self.told.items() if not stated and self.is_uncertain(atom)
        }
        grounding = Grounding(self._theory, database, answered, goal)
        return Grounded(grounding, Network(grounding.theory, self.case.calculus))

    # Queries

    def goal(self, text: str) -> Condition:
        """The goal that a text spells. What the base never mentions is a slip, rather than false."""
        database, vocabulary = self.database, self.case.base.theory.vocabulary
        goal = read_goal(text, self.case.base.theory)
        for predicate in map(Predicate.of, relations_in(goal)):
            if predicate not in database.known and not is_predefined(predicate):
                raise self._unknown(predicate)
        for atom in atoms(goal):
            if unknown := [name for name in names_read(atom) if name not in vocabulary]:
                raise self._unknown(Predicate(unknown[0], 0))
            if not isinstance(atom, Relation) and (misuse := next(misuses(atom, vocabulary), None)):
                raise KbshellError(f"{misuse.message} {misuse.hint}".strip())
        return goal

    def query(self, goal: Condition, undecided: bool = False) -> Solutions:
        database = self.database
        if not self.is_uncertain(goal):
            return Solutions(database, database.query(goal))
        with self._including(goal) as grounding:
            state, table = self.case.state(), grounding.solutions
            beliefs = state.beliefs[
                [state.layout.slots[f"{HIDDEN}{row}", None] for row in range(table.size)], 0
            ]
        rows = np.flatnonzero((beliefs > 0.5 + TIE) | undecided)
        return Solutions(database, table.take(rows), beliefs.take(rows).astype(float))

    def belief(self, text: str) -> float:
        atom = self.fact(text)
        if not self.is_uncertain(atom):
            return float(len(self.query(self.goal(text))))
        state = self.case.state()
        slot = state.layout.slots.get((format_condition(atom), None))
        return float(
            self.query(atom, undecided=True)[0]["belief"] if slot is None else state.beliefs[slot, 0]
        )

    def _unknown(self, predicate: Predicate) -> KbshellError:
        name, known = predicate.name, self._database.known
        if arities := [each.arity for each in known if each.name == name]:
            return KbshellError(f"`{name}` takes {counted(arities[0], 'argument')}, not {predicate.arity}.")
        hint = did_you_mean(name, [*(each.name for each in known), *self._theory.vocabulary])
        return KbshellError(
            f"The knowledge base has no {'relation' if predicate.arity else 'name'} `{name}`. {hint}".strip()
        )
