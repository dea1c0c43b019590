"""The relational part of a compiled base, and the propositional networks that its cases come down to."""

from collections import OrderedDict
from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import cached_property, lru_cache
from threading import Lock
from typing import NamedTuple

from kbshell.consultation.queries import read_goal
from kbshell.engine import Network
from kbshell.engine.relations import Database, Limits, Predicate
from kbshell.engine.relations.calls import undefined_reads
from kbshell.engine.relations.consulting import is_prolog, without_redefined
from kbshell.engine.relations.facts import Tables, read_tables
from kbshell.engine.relations.grounding import Grounding
from kbshell.engine.relations.literals import variables_in
from kbshell.engine.relations.shared import SharedDatabase
from kbshell.engine.relations.texts import instantiated
from kbshell.engine.relations.translation import IDENTITIES
from kbshell.engine.relations.uncertainty import reads_of
from kbshell.errors import Diagnostic, KbshellError
from kbshell.model import Ask, Condition, Kind, Relation, Symbol, Term, Theory, Value, as_value
from kbshell.model.dependencies import reachable

_KEPT_STATEMENTS = 100_000  # in all the worlds that are kept for later cases
_KEPT_WORLDS = 256


class Situation(NamedTuple):
    """What the answers of a case change about its relations."""

    told: tuple[tuple[Relation, bool], ...] = ()  # facts that are added, or set aside
    answered: tuple[Relation, ...] = ()  # uncertain tuples that only an answer speaks of
    given: tuple[tuple[Relation, tuple[Value, ...]], ...] = ()  # the items of lists, and values as arguments
    limits: Limits | None = None

    @property
    def facts(self) -> dict[Relation, bool]:
        given = (Relation(key.name, (*key.arguments, each)) for key, values in self.given for each in values)
        return dict(self.told) | dict.fromkeys((*self.answered, *given), True)


class World:
    """A base grounded in one situation. It never changes, and all cases in that situation share it."""

    def __init__(self, grounding: Grounding, calculus: str | None) -> None:
        self.grounding = grounding
        self.network = Network(grounding.theory, calculus)
        self.defaulted_lists = [
            each for each in grounding.theory.vocabulary.values() if each.kind is Kind.LIST and each.default
        ]
        self.guards = grounding.database.guards | grounding.guards

    def entity(self, name: str) -> tuple[Term, ...]:
        """Whom a name is about: `('ann',)` for `birthday(ann)`, and nobody for a plain name."""
        atom = self.grounding.atoms.get(name)
        return atom.arguments if atom else ()

    def about(self, name: str, text: str) -> str:
        """The text of a question, a goal or advice, as it reads for one of its instances."""
        return instantiated(text, self.grounding.bindings.get(name, {}))

    def advice(self, name: str) -> list[str]:
        """The instances of a piece of advice. While a list is open, one stands for those yet to come."""
        stand_in = self.grounding.stand_ins.get(name)
        return [*self.grounding.advice.get(name, ()), *filter(None, [stand_in])]


class RelationalBase:
    """Any number of threads may share it. Get it with `base.shared(RelationalBase)`."""

    def __init__(self, theory: Theory, tables: Tables | None = None) -> None:
        self.theory = theory
        self.prolog = is_prolog(theory)
        tables = theory.once(read_tables) if tables is None else tables
        self.shared = SharedDatabase(without_redefined(theory), self.prolog, tables)
        self.atom = lru_cache(2**16)(self._atom)
        self._worlds: OrderedDict[tuple[Situation, str | None], World] = OrderedDict()
        self._size = 0
        self._lock = Lock()
        self.overriding = lru_cache(4)(self._overriding)

    def _overriding(self, names: frozenset[str]) -> "RelationalBase":
        """The base for cases that answer names which rules conclude: all that rests on them is uncertain."""
        if not names:
            return self
        return RelationalBase(self.theory.extended(map(Ask, sorted(names))), self.shared.tables)

    @cached_property
    def undefined(self) -> dict[Predicate, Diagnostic]:
        """What rules read and nothing defines. In Prolog, that is an error only for a query that calls it."""
        shared = self.shared
        defined = {*shared.defined, *(Predicate(*each) for each in self.theory.vocabulary.attributes)}
        return {} if self.prolog else undefined_reads(shared.program, defined)

    def names_beneath(self, goal: str) -> set[str]:
        """The names that a goal rests on, through relations too. A list is one, as well as a relation."""
        program = self.shared.program

        def reads(predicate: Predicate) -> list[Predicate]:
            return [read for each in program.definitions.get(predicate, ()) for read in reads_of(each)]

        reached = reachable([Predicate(goal, 0)], reads)
        return {each.name for each in reached if not each.arity or each in program.uncertainty.lists}

    def database(
        self, facts: Mapping[Relation, bool], limits: Limits | None
    ) -> AbstractContextManager[Database]:
        return self.shared.assuming(facts, limits)

    def world(self, situation: Situation, calculus: str | None) -> World:
        key = situation, calculus
        with self._lock:
            if key in self._worlds:
                self._worlds.move_to_end(key)
                return self._worlds[key]
        world = self.world_with(situation, calculus, None)
        with self._lock:
            if self._worlds.setdefault(key, world) is world:
                self._size += len(world.grounding.theory.statements)
            while len(self._worlds) > 2 and (
                self._size > _KEPT_STATEMENTS or len(self._worlds) > _KEPT_WORLDS
            ):
                self._size -= len(self._worlds.popitem(last=False)[1].grounding.theory.statements)
        return world

    def world_with(self, situation: Situation, calculus: str | None, query: Condition | None) -> World:
        """A world that also has a name for each solution of a query."""
        with self.database(situation.facts, situation.limits) as database:
            grounding = Grounding(database, dict(situation.given), dict.fromkeys(situation.answered), query)
        return World(grounding, calculus)

    def _atom(self, text: str) -> Relation:
        """The tuple that a text spells. The name of an entity needs no quotes."""
        name, _, inside = text.strip().partition("(")
        mistake = KbshellError(f"`{text}` is not one fact, such as `parent(ann, bob)`.")
        try:
            atom = read_goal(text, self.theory)
            if isinstance(atom, Relation) and atom.name not in IDENTITIES:
                if not (names := variables_in(*atom.arguments)):
                    return atom
                mistake = KbshellError(
                    f"A fact cannot hold the variable `{names[0]}`. Put a name in quotes: '{names[0]}'."
                )
        except KbshellError as error:
            mistake = error
        for words in (inside[:-1].split(","), [inside[:-1]]) if inside.endswith(")") else ():
            atom = Relation(name, tuple(as_value(word.strip().strip("'")) for word in words))
            if self.is_entity_name(atom) and "_" not in atom.arguments:
                return atom
        raise mistake

    def is_entity_name(self, atom: Relation) -> bool:
        """Whether a tuple is an attribute of an entity, or an item of a list, rather than a fact."""
        return self.attribute(atom) is not None or self.shared.program.is_list(atom)

    def attribute(self, atom: Relation) -> Symbol | None:
        """What the base says of an attribute, unless it is a yes/no relation that anyone may be told of."""
        symbol = self.theory.vocabulary.attributes.get(Predicate.of(atom))
        if symbol and (
            symbol.kind is not Kind.YES_NO or (symbol.ask and symbol.ask.when and symbol.is_input)
        ):
            return symbol
        return None
