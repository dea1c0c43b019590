"""What fits at the cursor. The parser says which kinds of word may come next, and the base supplies them."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import click

from kbshell.base import bundled
from kbshell.consultation.typed import unquoted
from kbshell.language import format_name, format_value
from kbshell.language.grammar import grammar
from kbshell.language.parser import Parser
from kbshell.language.tokens import Token
from kbshell.model import (
    CALCULI,
    Conclusion,
    Fact,
    Kind,
    Notes,
    Relation,
    Rule,
    Symbol,
    TableRelation,
    Theory,
)
from kbshell.model.source import SourceFile
from kbshell.shell.dispatch import command_names, find_command
from kbshell.shell.session import Session
from kbshell.shell.verbs import Verb, find_verb, verbs

MOST = 200

_WORD = re.compile(r"""(?:'[^']*'|"[^"]*"|[^'"])*?(?P<word>'[^']*|"[^"]*|\w*)\Z""")
_ARGUMENT = re.compile(r"""(?:'[^']*'|"[^"]*"|[^'"])*?(?P<word>'[^']*|"[^"]*|[^\s'"]*)\Z""")
_SETTING = re.compile(r"(?P<name>'[^']*'|[^\s=,]+)\s*=\s*\Z")
_PHRASES = {"ONE_OF": "one of", "ANY_OF": "any of", "AT_LEAST": "at least"}
_COMPARATORS = ("=", "!=", "<", "<=", ">", ">=")


class Suggestion(NamedTuple):
    text: str
    remark: str = ""


class Names:
    """The words of one theory, gathered when first needed."""

    def __init__(self, theory: Theory) -> None:
        self.theory = theory

    @cached_property
    def relations(self) -> list[str]:
        theory = self.theory
        heads = (
            each.target for rule in theory.rules for each in rule.conclusions if isinstance(each, Conclusion)
        )
        atoms = (*theory.vocabulary.tested, *heads, *(fact.relation for fact in theory.all(Fact)))
        names = [atom.name for atom in atoms if isinstance(atom, Relation)]
        return list(dict.fromkeys([*names, *(each.name for each in theory.all(TableRelation))]))

    def names(self, typed: str, concluded: bool = False) -> Iterator[Suggestion]:
        """With `concluded`, what is only ever asked is left out."""
        start = typed.lstrip("'").casefold()
        for name, symbol in self.theory.vocabulary.items():
            if name.casefold().startswith(start) and not (concluded and symbol.ask and symbol.is_input):
                yield Suggestion(format_name(name), (symbol.ask and symbol.ask.question) or symbol.kind.value)
        yield from (Suggestion(f"{format_name(name, False)}(", "relation") for name in self.relations)

    def labels(self) -> Iterator[Suggestion]:
        return (Suggestion(format_name(rule.label), "rule") for rule in self.theory.all(Rule) if rule.label)

    def symbol(self, spelling: str) -> Symbol | None:
        return self.theory.vocabulary.get(unquoted(spelling))

    def values(self, spelling: str) -> list[Suggestion]:
        symbol = self.symbol(spelling)
        if symbol and symbol.kind is Kind.YES_NO:
            return _plain(("yes", "no"))
        return _plain(map(format_value, symbol.values if symbol else ()))


class Suggester:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._names = Names(Theory())

    def suggest(self, text: str) -> tuple[str, list[Suggestion]]:
        """The word that `text` ends in, and what could take its place."""
        if self._names.theory is not self.session.base.theory:
            self._names = Names(self.session.base.theory)
        typed, candidates = self._candidates(text.lstrip())
        start = typed.lstrip("'\"").casefold()
        fitting = (each for each in candidates if each.text.lstrip("'\"").casefold().startswith(start))
        return typed, list({each.text: each for each in islice(fitting, MOST)}.values())

    def _candidates(self, text: str) -> tuple[str, Iterable[Suggestion]]:
        before, typed = _last(_WORD, text)
        found = find_verb(before)
        phrases = [each for each in _commands() if each.text.startswith(text) and each.text != text]
        if not before:
            return typed, [*phrases, *self._in_statement("", typed)] if typed else _commands()
        if phrases and (typed or not found):  # `what i`, `why n`
            rest = [each._replace(text=each.text[len(before) :]) for each in phrases]
            return typed, [*rest, *(self._after_verb(found[0], before, typed)[1] if found else ())]
        if found:
            return self._after_verb(found[0], before, typed)
        name = before.split()[0]
        if not before.startswith('test "') and (command := find_command(name)):
            return self._after_command(command, *_last(_ARGUMENT, text))
        return typed, self._in_statement(before, typed)

    def _after_verb(self, verb: Verb, before: str, typed: str) -> tuple[str, Iterable[Suggestion]]:
        """A verb's usage line tells what it takes."""
        names, takes = self._names, re.findall("[A-Z]+", verb.usage)
        rest = before[len(verb.name) :].lstrip()
        if "STATEMENT" in takes and (rest or takes[0] == "STATEMENT"):
            return typed, self._in_statement(rest.partition(" ")[2] if "RULE" in takes else rest, typed)
        if "RULE" in takes and "NAME" not in takes:
            return typed, names.labels()
        if "FILE" in takes or "KB" in takes:
            typed = _last(_ARGUMENT, before + typed)[1]
            return typed, _files(typed, "KB" in takes)
        if "COMMAND" in takes:
            return typed, _commands()
        if setting := _SETTING.search(rest):
            return typed, names.values(setting["name"])
        if {"NAME", "WORDS", "GOAL"}.isdisjoint(takes):
            return typed, ()
        return typed, [*islice(names.names(typed), MOST), *(names.labels() if "RULE" in takes else ())]

    def _after_command(
        self, command: click.Command, before: str, typed: str
    ) -> tuple[str, Iterable[Suggestion]]:
        if isinstance(command, click.Group):
            if len(before.split()) < 2:
                return typed, _plain(command.commands)
            command = command.commands.get(before.split()[1], command)
        options = {
            flag: each for each in command.params if isinstance(each, click.Option) for flag in each.opts
        }
        option = options.get(before.split()[-1])
        if typed.startswith("-"):
            return typed, [Suggestion(flag, each.help or "") for flag, each in options.items()]
        if option is None or option.is_flag:
            return typed, _files(typed, any(each.name in ("kb", "old") for each in command.params))
        if isinstance(option.type, click.Choice):
            return typed, _plain(map(str, option.type.choices))
        if option.name == "method":
            return typed, _methods()
        if option.name not in ("settings", "goal"):
            return typed, _files(typed)
        name, sign, value = typed.partition("=")
        words = self._names.values(name) if sign else self._names.names(name)
        return value if sign else name, (
            each._replace(text=shlex.quote(unquoted(each.text))) for each in words
        )

    def _in_statement(self, before: str, typed: str) -> Iterable[Suggestion]:
        parser = Parser(SourceFile(before + "'", ""))  # a stray quote stops the parser at the cursor
        parser.read_all()
        *tokens, stop = parser.tokens or [Token("", "", -1)]
        if stop.start != len(before):
            return ()
        words = [token.text for token in tokens]
        if words == ["include"] or words[-1:] == ["from"]:
            return (each._replace(text=f'"{unquoted(each.text)}') for each in _files(typed))
        if (settled := self._settled(words)) is not None:
            return settled
        expected = parser.automaton.expected()
        keywords = {kind: word for word, kind in grammar().keywords.items()} | _PHRASES
        fitting = [word for kind, word in keywords.items() if kind in expected]
        if "COMPARATOR" in expected and words and (symbol := self._names.symbol(words[-1])):
            fitting = _after_name(symbol, fitting, words)
        concluded = "then" in words or words[:1] in (["always"], ["otherwise"])
        computing = bool(words) and words[-1] in (*_COMPARATORS, *"+-*/")
        names = self._names.names(typed, concluded and not computing) if "NAME" in expected else ()
        return (*_plain(fitting), *islice(names, MOST))

    def _settled(self, words: list[str]) -> list[Suggestion] | None:
        """The choices at places where the grammar takes any name, but the language does not."""
        match words:
            case ["calculus"]:
                return _plain(CALCULI)
            case ["ask" | "goal" | "define", _, ":"]:
                return _plain(("one of", "any of", "number", "date"))
            case [*_, "is"] | [*_, "is", "not"]:
                return _plain(("unknown", "known"))
            case [*_, "[" | ","] if words.count("[") > words.count("]"):
                return _plain(("cutoff", "refer", "cost") if words[0] == "goal" else Notes._fields)
            case [*_, name, "=" | "!="] if (symbol := self._names.symbol(name)) and symbol.values:
                return self._names.values(name)
            case [*_, "{" | ","] if words.count("{") > words.count("}"):
                opening = len(words) - words[::-1].index("{")
                name = next(word for word in reversed(words[: opening - 1]) if word not in ("in", "not"))
                return [each for each in self._names.values(name) if each.text not in words[opening:]]
        return None


def _after_name(symbol: Symbol, keywords: list[str], words: list[str]) -> list[str]:
    if symbol.kind is Kind.YES_NO or words[-2:-1] in (["="], ["!="]):
        return [word for word in keywords if word not in ("in", "not", "mod", "rises", "falls")]
    tests = [word for word in keywords if word in ("in", "not", "is")]
    return [*_COMPARATORS[: 1 if not tests else None if symbol.kind.numeric else 2], *tests]


def _last(pattern: re.Pattern[str], text: str) -> tuple[str, str]:
    """The text before the word that is being typed, and that word."""
    found = pattern.match(text)
    return (text[: found.start("word")], found["word"]) if found else (text, "")


def _plain(words: Iterable[str]) -> list[Suggestion]:
    return [Suggestion(word) for word in words]


def _commands() -> list[Suggestion]:
    own = [Suggestion(each.name, each.summary) for each in verbs()]
    return sorted([*_plain(command_names()), *own, Suggestion("quit", "Leave the shell.")])


def _methods() -> list[Suggestion]:
    from kbshell.learning.registry import methods

    return _plain(methods())


def _files(typed: str, bases: bool = False) -> list[Suggestion]:
    folder, start = os.path.split(typed.lstrip("'\""))
    found = []
    with suppress(OSError), os.scandir(os.path.expanduser(folder) or ".") as entries:
        for entry in entries:
            if start.startswith(".") or not entry.name.startswith("."):
                path = os.path.join(folder, entry.name) + os.sep * entry.is_dir()
                found.append(Suggestion(shlex.quote(path) if re.search(r"[\s'\"]", path) else path))
    return [*sorted(found), *(Suggestion(name, "bundled") for name in (bundled() if bases else ()))]
