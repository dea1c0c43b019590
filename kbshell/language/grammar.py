"""The lark grammar, compiled once: its LALR automaton, and the patterns of its terminals."""

import re
from collections.abc import Callable
from functools import cache, cached_property
from operator import itemgetter
from typing import Any

from kbshell.language.builder import Builder
from kbshell.language.lalr import Production, parse_tables
from kbshell.language.tokens import Token

Build = Callable[[list[Any]], Any]


class Grammar:
    """The scanner is one regular expression, where lark's would compile one for each state at start-up."""

    def __init__(self) -> None:
        self.starts, self.actions, productions, self.patterns, self.literals = parse_tables()
        self.reductions = [(each.size, each.name, _build(each, Builder())) for each in productions]
        self.keywords = {word: kind for word, kind in self.literals.items() if word.isalpha()}

    @cached_property
    def scanner(self) -> re.Pattern[str]:
        """Matches the next token. The name of the group that matched is its type, or SYMBOL."""
        symbols = sorted(self.literals.keys() - self.keywords.keys(), key=len, reverse=True)
        groups = {kind: pattern for kind, pattern in self.patterns.items() if kind != "GROUND_FACT"}
        groups |= {"SYMBOL": "|".join(map(re.escape, symbols)), "STRAY": r"\S", "EOF": r"\Z"}
        return re.compile(
            r"\s*(?:" + "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in groups.items()) + ")"
        )


@cache
def grammar() -> Grammar:
    return Grammar()


def _build(production: Production, builder: Builder) -> Build | None:
    """What makes a production's value of its symbols' values. None if it only passes one on."""
    size, _, name, inline, places, spliced = production
    method: Build = getattr(builder, name, _same)
    if places == [*range(size)] and not spliced:
        return None if inline and size == 1 else method

    def pick(values: list[Any]) -> Any:
        values.append(None)  # which the place of an absent part picks
        return method([*picked(values)])

    def splice(values: list[Any]) -> Any:
        values.append(None)
        children: list[Any] = []
        for place in places:
            if place not in spliced:
                children.append(values[place])
            elif children:
                children += values[place]
            else:  # a repetition grows in place, or it would take quadratic time
                children = values[place]
        return children[0] if inline and len(children) == 1 else method(children)

    picked = itemgetter(*places)
    return splice if spliced or len(places) < 2 else pick


def _same(children: list[Any]) -> list[Any]:
    return children


@cache
def _after(state: int, reduced: str, kind: str) -> int:
    """The state after a reduction, and after all those that only pass its value on before a kind of token."""
    tables = grammar()
    following = tables.actions[state][reduced]
    if (action := tables.actions[following].get(kind, 0)) >= 0:
        return following
    _, name, build = tables.reductions[~action]
    return following if build else _after(state, name, kind)


class Automaton:
    """Reads one statement by lark's tables.

    Most reductions only pass an operand up a level of precedence. Lark's own loop makes calls for those
    too, which nearly doubles the time that a large base takes to load.
    """

    def __init__(self, start: str) -> None:
        tables = grammar()
        self.actions, self.reductions, self.states = tables.actions, tables.reductions, [tables.starts[start]]
        self.values: list[Any] = []

    def feed(self, token: Token) -> bool:
        """Take the next token, or return False if it cannot come next."""
        actions, states, values, kind = self.actions, self.states, self.values, token.type
        while (action := actions[states[-1]].get(kind)) is not None:
            if action >= 0:
                states.append(action)
                values.append(token)
                return True
            size, name, build = self.reductions[~action]
            if build and size == 1:
                values[-1] = build(values[-1:])
            elif build:
                values[-size:] = [build(values[-size:])]
                del states[1 - size :]
            states[-1] = _after(states[-2], name, kind)
        return False

    def could_take(self, kind: str) -> bool:
        """Whether the state knows a type of token at all. It may still be refused after a reduction."""
        return kind in self.actions[self.states[-1]]

    def expected(self) -> set[str]:
        """The types of token that can come next."""
        return {kind for kind in self.actions[self.states[-1]] if kind.isupper() and self._accepts(kind)}

    def _accepts(self, kind: str) -> bool:
        states = self.states.copy()
        while (action := self.actions[states[-1]].get(kind)) is not None and action < 0:
            size, name, _ = self.reductions[~action]
            del states[-size:]
            states.append(self.actions[states[-1]][name])
        return action is not None
