"""The lark grammar, compiled once, and the patterns of its terminals."""

import re
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path

from lark import Lark
from lark.parsers.lalr_parser_state import ParseConf, ParserState

from kbshell.files import user_file
from kbshell.language.builder import Builder

# Lark numbers its parser states, though its annotations do not say so.
State = ParserState[int]


class Grammar:
    """LALR tables, and a scanner made of one regular expression, which is what keeps start-up short."""

    def __init__(self) -> None:
        # importlib.resources would add a tenth to the start-up time, and wheels are never run zipped.
        path = Path(import_module("kbshell.grammars").__path__[0], "kb.lark")
        starts = ["statement", "clause", "ground"]
        self._lark = Lark(
            path.read_text("utf-8"),
            parser="lalr",
            lexer="basic",
            start=starts,
            transformer=Builder(),
            cache=str(user_file("cache", "grammar")),
        )
        self._starts: dict[str, ParseConf[int]] = {
            start: self._lark.parse_interactive(start=start).parser_state.parse_conf for start in starts
        }
        self.actions = self._starts["statement"].states
        terminals = sorted(self._lark.terminals, key=lambda each: -each.priority)
        self.patterns = {
            each.name: each.pattern.to_regexp() for each in terminals if each.pattern.type == "re"
        }
        self.literals = {each.pattern.value: each.name for each in terminals if each.pattern.type == "str"}
        self.keywords = {word: kind for word, kind in self.literals.items() if word.isalpha()}

    def begin(self, start: str) -> State:
        """A parser that waits for the first token of a `statement` or a `clause`."""
        return ParserState(self._starts[start], None)  # type: ignore[arg-type]

    @cached_property
    def scanner(self) -> re.Pattern[str]:
        """Matches the next token. The name of the group that matched is its type, or SYMBOL."""
        symbols = sorted(self.literals.keys() - self.keywords.keys(), key=len, reverse=True)
        groups = {kind: pattern for kind, pattern in self.patterns.items() if kind != "GROUND_FACT"}
        groups |= {"SYMBOL": "|".join(map(re.escape, symbols)), "STRAY": r"\S", "EOF": r"\Z"}
        return re.compile(
            r"\s*(?:" + "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in groups.items()) + ")"
        )

    @cached_property
    def ground_fact(self) -> re.Pattern[str]:
        return re.compile(self.patterns["GROUND_FACT"])


@cache
def grammar() -> Grammar:
    return Grammar()
