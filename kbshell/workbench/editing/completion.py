"""What fits at the cursor in a statement: the parser gives the kinds of word, and the base the words."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from kbshell.language import format_name, format_value
from kbshell.language.annotations import ASK_NOTES, GOAL_NOTES, RULE_NOTES, SECTION_NOTES
from kbshell.language.builder import TYPES
from kbshell.language.grammar import grammar
from kbshell.language.occurrences import Role
from kbshell.language.parser import Parser
from kbshell.language.tokens import Token
from kbshell.model import (
    CALCULI,
    TODAY,
    Conclusion,
    Fact,
    Kind,
    Relation,
    Rule,
    Symbol,
    TableRelation,
    Theory,
)
from kbshell.model.source import SourceFile
from kbshell.model.tables import HIT_POLICIES
from kbshell.model.terms import FUNCTIONS, SHIFTS

MOST = 200

_WORD = re.compile(r"""(?:'[^']*'|"[^"]*"|[^'"])*?(?P<word>'[^']*|"[^"]*|\w*)\Z""")
_PLACEHOLDER = re.compile(r'"[^"]*(?<!\{)\{(\w*)\Z')
_PHRASES = {"ONE_OF": "one of", "ANY_OF": "any of", "AT_LEAST": "at least", "AT_MOST": "at most"}
_COMPARATORS = ("=", "!=", "<", "<=", ">", ">=")
_NOTES = {
    "ask": ASK_NOTES,
    "goal": GOAL_NOTES,
    "section": SECTION_NOTES,
    "table": (*HIT_POLICIES, "sheet", "range", "weight", "note", "ignore", "column"),
}
_FUNCTIONS = sorted({*FUNCTIONS, "count", "sum"} - SHIFTS.keys())


class Suggestion(NamedTuple):
    text: str
    remark: str = ""
    role: Role = Role.KEYWORD


def plain(words: Iterable[str], role: Role = Role.KEYWORD) -> list[Suggestion]:
    return [Suggestion(word, role=role) for word in words]


def last_word(text: str, pattern: re.Pattern[str] = _WORD) -> tuple[str, str]:
    """The text before the word that is being typed, and that word."""
    found = pattern.match(text, text.rfind("\n") + 1)
    return (text[: found.start("word")], found["word"]) if found else (text, "")


def fitting(typed: str, candidates: Iterable[Suggestion]) -> list[Suggestion]:
    """The first candidates that begin as the typed word does, whatever their quotes and letter case."""
    start = typed.lstrip("'\"").casefold()
    found = (each for each in candidates if each.text.lstrip("'\"").casefold().startswith(start))
    return list({each.text: each for each in islice(found, MOST)}.values())


def paths(typed: str, within: Path = Path()) -> list[str]:
    """The files and folders in the folder that a half-typed path has reached."""
    folder, start = os.path.split(typed.lstrip("'\""))
    with suppress(OSError, ValueError), os.scandir(within / os.path.expanduser(folder)) as entries:
        shown = (each for each in entries if start.startswith(".") or not each.name.startswith("."))
        return sorted(os.path.join(folder, each.name) + "/" * each.is_dir() for each in shown)
    return []


class Completer:
    """Completes with the words of one theory. The files that it names are looked for in `folder`.

    >>> from kbshell.language import parse_theory
    >>> typed, found = Completer(parse_theory("ask sky: one of clear, grey.")).complete("if sky = g")
    >>> typed, [each.text for each in found]
    ('g', ['grey'])
    """

    def __init__(self, theory: Theory, folder: Path = Path()) -> None:
        self.theory = theory
        self.folder = folder

    def complete(self, text: str) -> tuple[str, list[Suggestion]]:
        """The word that the text of a statement ends in, and what could take its place."""
        before, typed = last_word(text)
        if placeholder := _PLACEHOLDER.match(typed):
            return placeholder[1], fitting(placeholder[1], self.names(placeholder[1]))
        return typed, fitting(typed, self.in_statement(before, typed))

    @cached_property
    def relations(self) -> list[str]:
        """With the attributes of entities: all that takes arguments."""
        theory = self.theory
        heads = (
            each.target for rule in theory.rules for each in rule.conclusions if isinstance(each, Conclusion)
        )
        atoms = (*theory.vocabulary.tested, *heads, *(fact.relation for fact in theory.all(Fact)))
        names = [atom.name for atom in atoms if isinstance(atom, Relation) and atom.name not in ("=", "\\=")]
        names += [name for name, symbol in theory.vocabulary.items() if symbol.kind is Kind.LIST]
        names += [name for name, _ in theory.vocabulary.attributes]
        return list(dict.fromkeys([*names, *(each.name for each in theory.all(TableRelation))]))

    def names(self, typed: str, concluded: bool = False) -> Iterator[Suggestion]:
        """With `concluded`, what is only ever asked is left out."""
        start = typed.lstrip("'").casefold()
        for name, symbol in self.theory.vocabulary.items():
            if name.casefold().startswith(start) and not (concluded and symbol.ask and symbol.is_input):
                remark = (symbol.ask and symbol.ask.question) or (symbol.subtype or symbol.kind).value
                yield Suggestion(format_name(name), remark, Role.NAME)
        yield from (
            Suggestion(f"{format_name(name, False)}(", "relation", Role.FUNCTION) for name in self.relations
        )

    def labels(self) -> Iterator[Suggestion]:
        labels = (rule.label for rule in self.theory.all(Rule) if rule.label)
        return (Suggestion(format_name(label), "rule", Role.LABEL) for label in labels)

    def symbol(self, spelling: str) -> Symbol | None:
        return next(iter(self.theory.vocabulary.called(spelling.strip("'"))), None)

    def values(self, spelling: str) -> list[Suggestion]:
        symbol = self.symbol(spelling)
        if symbol and symbol.kind is Kind.YES_NO:
            return plain(("yes", "no"), Role.VALUE)
        values = symbol.values if symbol else ()
        return [
            Suggestion(format_value(each), symbol.labels.get(each, "") if symbol else "", Role.VALUE)
            for each in values
        ]

    def in_statement(self, before: str, typed: str) -> Iterable[Suggestion]:
        parser = Parser(SourceFile(before + "'", ""))  # a stray quote stops the parser at the cursor
        parser.read_all()
        *tokens, stop = parser.tokens or [Token("", "", -1)]
        if stop.start != len(before):
            return ()
        words, expected = [token.text for token in tokens], parser.automaton.expected()
        if words == ["include"] or (words[-1:] == ["from"] and words[0] in ("relation", "table")):
            return plain((f'"{each}' for each in paths(typed, self.folder)), Role.TEXT)
        if (settled := self._settled(words)) is not None:
            return settled
        keywords = {kind: word for word, kind in grammar().keywords.items()} | _PHRASES
        fitting = [word for kind, word in keywords.items() if kind in expected]
        if "COMPARATOR" in expected and words and (symbol := self.symbol(_subject(words))):
            fitting = _after_name(symbol, fitting, words)
        return (
            *plain(fitting),
            *(self._operands(words, typed, "NUMBER" in expected) if "NAME" in expected else ()),
        )

    def _operands(self, words: list[str], typed: str, computes: bool) -> Iterator[Suggestion]:
        concluded = not computes and ("then" in words or words[:1] in (["always"], ["otherwise"]))
        yield from islice(self.names(typed, concluded), MOST)
        if computes and typed:
            yield Suggestion(TODAY, "date", Role.NAME)
            yield from (Suggestion(f"{name}(", "function", Role.FUNCTION) for name in _FUNCTIONS)
        if "(" in words:
            variables = (each for each in words if each[0].isupper() and each not in self.theory.vocabulary)
            yield from plain(variables, Role.VARIABLE)

    def _settled(self, words: list[str]) -> list[Suggestion] | None:
        """The choices at places where the grammar takes any name, but the language does not."""
        match words:
            case ["calculus"]:
                return plain(CALCULI, Role.TYPE)
            case ["ask" | "goal" | "define", *_, ":"]:
                return plain(("one of", "any of", "yes/no", *TYPES), Role.TYPE)
            case [*_, "is"] | [*_, "is", "not"]:
                return plain(("unknown", "known"))
            case [*_, "{" | ","] if words.count("{") > words.count("}"):
                opening = len(words) - words[::-1].index("{")
                name = _subject([word for word in words[: opening - 1] if word not in ("in", "not")])
                return [each for each in self.values(name) if each.text not in words[opening:]]
            case [*_, "[" | ","] if words.count("[") > words.count("]") and words.count("(") == words.count(
                ")"
            ):
                return plain(_NOTES.get(words[0], RULE_NOTES), Role.NOTE)
            case ["ask", *_, "[" | ",", "section"]:
                return [
                    Suggestion(format_name(name), each.title or "", Role.SECTION)
                    for name, each in self.theory.sections.items()
                ]
            case ["ask" | "goal", name, *_, "[" | ",", "default" | "cutoff" | "cost"]:
                return self.values(name)
            case [*subject, "=" | "!="] if (
                symbol := self.symbol(name := _subject(subject))
            ) and symbol.values:
                return self.values(name)
        return None


def _subject(words: list[str]) -> str:
    """The name that some words end in, before its arguments if it has any."""
    if words[-1:] == [")"] and "(" in words:
        words = words[: len(words) - 1 - words[::-1].index("(")]
    return words[-1] if words else ""


def _after_name(symbol: Symbol, keywords: list[str], words: list[str]) -> list[str]:
    tests = ["in", "not", "is", *["rises", "falls"] * symbol.kind.numeric]
    if not symbol.kind.valued or words[-2:-1] in (["="], ["!="]):
        return [word for word in keywords if word not in ("in", "not", "mod", "rises", "falls")]
    if not (tests := [word for word in keywords if word in tests]):
        return ["=", "+="][: 1 + (symbol.kind is Kind.NUMBER)]
    return [*_COMPARATORS[: None if symbol.kind.numeric else 2], *tests]
