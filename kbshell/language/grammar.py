"""The lark grammar, compiled once: its LALR automaton, and the patterns of its terminals."""

import re
from collections.abc import Callable
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from lark import Lark

from kbshell.files import user_file
from kbshell.language.builder import Builder
from kbshell.language.tokens import Token

# A state to go to, or a production to reduce by: its length, its name, and what builds its value.
Action = int | tuple[int, str, Callable[[list[Any]], Any] | None]


class Grammar:
    """The scanner is one regular expression, where lark's would compile one for each state at start-up."""

    def __init__(self) -> None:
        # importlib.resources would add a tenth to the start-up time, and wheels are never run zipped.
        path = Path(import_module("kbshell.grammars").__path__[0], "kb.lark")
        lark = Lark(
            path.read_text("utf-8"),
            parser="lalr",
            lexer="basic",
            start=["statement", "clause", "ground"],
            transformer=Builder(),
            cache=str(user_file("cache", "grammar")),
        )
        tables = lark.parse_interactive(start="statement").parser_state.parse_conf
        self.starts: dict[str, int] = tables.parse_table.start_states
        self.actions = _actions(tables.states, tables.callbacks)
        terminals = sorted(lark.terminals, key=lambda each: -each.priority)
        self.patterns = {
            each.name: each.pattern.to_regexp() for each in terminals if each.pattern.type == "re"
        }
        self.literals = {each.pattern.value: each.name for each in terminals if each.pattern.type == "str"}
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


def _actions(states: dict[int, dict[str, Any]], builders: Any) -> dict[int, dict[str, Action]]:
    reductions: dict[int, Action] = {}

    def reduction(rule: Any) -> Action:
        if id(rule) not in reductions:
            passes_on = rule.options.expand1 and len(rule.expansion) == 1 and not rule.alias
            reductions[id(rule)] = (
                len(rule.expansion),
                str(rule.origin.name),
                None if passes_on else builders[rule],
            )
        return reductions[id(rule)]

    return {
        state: {str(kind): to if isinstance(to, int) else reduction(to) for kind, (_, to) in row.items()}
        for state, row in states.items()
    }


@cache
def _after(state: int, reduced: str, kind: str) -> int:
    """The state after a reduction, and after all those that only pass its value on before a kind of token."""
    actions = grammar().actions
    following: Any = actions[state][reduced]
    match actions[following].get(kind):
        case (_, name, None):
            return _after(state, name, kind)
    return int(following)


class Automaton:
    """Reads one statement by lark's tables.

    Most reductions only pass an operand up a level of precedence. Lark's own loop makes calls for those
    too, which nearly doubles the time that a large base takes to load.
    """

    def __init__(self, start: str) -> None:
        tables = grammar()
        self.actions, self.states = tables.actions, [tables.starts[start]]
        self.values: list[Any] = []

    def feed(self, token: Token) -> bool:
        """Take the next token, or return False if it cannot come next."""
        actions, states, values, kind = self.actions, self.states, self.values, token.type
        while (action := actions[states[-1]].get(kind)) is not None:
            if isinstance(action, int):
                states.append(action)
                values.append(token)
                return True
            size, name, build = action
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
        states: list[Any] = self.states.copy()
        while isinstance(action := self.actions[states[-1]].get(kind), tuple):
            del states[-action[0] :]
            states.append(self.actions[states[-1]][action[1]])
        return action is not None
