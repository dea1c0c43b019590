"""Texts with placeholders, such as `{claimant}, you get {rate(C)}`. A brace itself is written twice."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from kbshell.model.nodes import Attribute, Term, Variable
from kbshell.model.statements import Subtype
from kbshell.model.symbols import Symbol
from kbshell.model.terms import as_value

_MARK = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")
_CALL = re.compile(r"('.*'|[^()']+)\(([^()]+)\)")


class Placeholder(NamedTuple):
    """What stands between braces, as a term: a name, a variable or an entity's attribute."""

    written: str
    term: Term


@lru_cache(2**12)
def template(text: str, variables: frozenset[Variable] | None = None) -> tuple[str | Placeholder, ...]:
    """The plain stretches and the placeholders of a text.

    A capitalised word is a variable if it is among `variables`, or if none are given.

    >>> template("{who} pays {{more}}")
    (Placeholder(written='{who}', term='who'), ' pays ', '{', 'more', '}')
    """
    found: list[str | Placeholder] = []
    position = 0
    for mark in _MARK.finditer(text):
        found.append(text[position : mark.start()])
        found.append(
            mark[0][0] if mark[1] is None else Placeholder(mark[0], _term(mark[1].strip(), variables))
        )
        position = mark.end()
    return tuple(filter(None, [*found, text[position:]]))


def joins_texts(symbol: Symbol) -> bool:
    """Whether the values of a name may have placeholders: it is a `text` that rules conclude."""
    return symbol.subtype is Subtype.TEXT and bool(symbol.rules)


def placeholders(text: str, variables: frozenset[Variable] | None = None) -> list[Placeholder]:
    return [part for part in template(text, variables) if isinstance(part, Placeholder)]


def filled(
    text: str, spell: Callable[[Term], str | None], variables: frozenset[Variable] | None = None
) -> str:
    """The text with each placeholder spelt out. One for which `spell` gives None stays as it is written."""

    def spelt(part: Placeholder) -> str:
        return part.written if (words := spell(part.term)) is None else words

    return "".join(part if isinstance(part, str) else spelt(part) for part in template(text, variables))


def _term(inside: str, variables: frozenset[Variable] | None) -> Term:
    if call := _CALL.fullmatch(inside):
        words = (word.strip() for word in call[2].split(","))
        arguments = tuple(_variable(word, None) or as_value(_unquoted(word)) for word in words)
        return Attribute(_unquoted(call[1]), arguments)
    return _variable(inside, variables) or _unquoted(inside)


def _variable(word: str, variables: frozenset[Variable] | None) -> Variable | None:
    could_be = word.isidentifier() and (word[0].isupper() or word[0] == "_")
    return Variable(word) if could_be and (variables is None or Variable(word) in variables) else None


def _unquoted(word: str) -> str:
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] == "'" else word
