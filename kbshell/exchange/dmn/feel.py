"""Parses FEEL. Its names may hold spaces and signs, so the parser must know those of the model."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from kbshell.exchange.dmn.values import Refusal, finite

T = TypeVar("T")

MOST_NESTING, MOST_LENGTH = 60, 100_000

_SPACE = re.compile(r"(?:\s|//[^\n]*|/\*.*?\*/)*", re.DOTALL)
_NUMBER = re.compile(r"(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_STRING = re.compile(r'"((?:[^"\\]|\\.)*)"', re.DOTALL)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{6}|.)", re.DOTALL)
_LETTER = r"(?:[\w?'’]|[^\x00-\x7f\s])"
_KEYWORD = rf"(?:and|or|then|else|in|between|instance|return|satisfies)(?!{_LETTER})"
_WORD = re.compile(rf"{_LETTER}+")
_WORDS = re.compile(rf"(?![0-9]){_LETTER}+(?:[^\S\n]+(?!{_KEYWORD}){_LETTER}+)*")
_KEY = re.compile(rf"((?![0-9]){_LETTER}(?:{_LETTER}|[ ./+*-])*?)\s*:")
_COMPARATORS = ("<=", ">=", "!=", "<", ">", "=")
_POWERS = {
    "or": 1,
    "and": 2,
    **dict.fromkeys((*_COMPARATORS, "between", "in"), 3),
    "+": 4,
    "-": 4,
    "**": 6,
    "*": 5,
    "/": 5,
    "instance": 7,
}
_CONSTANTS = {"true": True, "false": False, "null": None}
_TYPES = ("date and time", "years and months duration", "days and time duration")


class Syntax(NamedTuple):
    kind: str
    parts: tuple[Any, ...]


def reads_subject(part: object) -> bool:
    """Whether a cell has the name `?`, which stands for what its column tests."""
    return part == Syntax("name", ("?",)) or (isinstance(part, tuple) and any(map(reads_subject, part)))


def tidy_name(name: str) -> str:
    return " ".join(name.split())


class FeelParser:
    def __init__(self, names: Iterable[str]) -> None:
        self._names: dict[str, set[str]] = defaultdict(set)  # by their first word
        self._text, self._at, self._depth = "", 0, 0
        for name in (*names, *_TYPES):
            self._learn(name)

    def expression(self, text: str) -> Syntax:
        return self._whole(text, self._expression)

    def tests(self, text: str) -> Syntax:
        """The unary tests of a table's cell: `tests` of some expressions, or their `negation`."""
        if text.strip() in ("", "-"):
            return Syntax("any", ())
        if negated := re.fullmatch(r"\s*not\s*\((.*)\)\s*", text, re.DOTALL):
            with suppress(Refusal):  # such as for `not(a) and not(b)`
                if not reads_subject(inner := self.tests(negated[1])):
                    return Syntax("negation", inner.parts)
        return Syntax("tests", tuple(self._whole(text, lambda: self._several(self._expression))))

    def _whole(self, text: str, read: Callable[[], T]) -> T:
        if len(text) > MOST_LENGTH:
            raise Refusal(f"an expression is longer than {MOST_LENGTH:,} characters")
        self._text, self._depth = text, 0
        self._skip(0)
        result = read()
        if self._at < len(text):
            raise self._unexpected()
        return result

    # Tokens

    def _learn(self, name: str) -> str:
        if first := _WORD.match(name := tidy_name(name)):
            self._names[first[0]].add(name)
        return name

    def _skip(self, end: int) -> None:
        space = _SPACE.match(self._text, end)
        self._at = space.end() if space else end

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._skip(found.end())
        return found

    def _sees(self, token: str) -> bool:
        is_word = token[0].isalpha()
        return self._text.startswith(token, self._at) and not (
            is_word and _WORD.match(self._text, self._at + len(token))
        )

    def _take(self, *tokens: str) -> str:
        token = next(filter(self._sees, tokens), "")
        self._skip(self._at + len(token))
        return token

    def _expect(self, *tokens: str) -> str:
        if token := self._take(*tokens):
            return token
        raise self._unexpected()

    def _unexpected(self) -> Refusal:
        rest = self._text[self._at : self._at + 30]
        return Refusal(
            f"`{self._text[:80]}` is not FEEL, " + (f"at `{rest}`" if rest else "or ends too soon")
        )

    def _name(self) -> str:
        """The longest name that stands here: one of the model's, or else plain words up to a keyword."""
        if quoted := self._match(re.compile("`([^`]+)`")):
            return tidy_name(quoted[1])
        if not (words := _WORDS.match(self._text, self._at)):
            raise self._unexpected()
        end = words.end()
        for name in self._names.get(words[0].split()[0], ()):
            pattern = re.compile(r"\s+".join(map(re.escape, name.split())) + f"(?!{_LETTER})")
            end = max(end, found.end()) if (found := pattern.match(self._text, self._at)) else end
        name = tidy_name(self._text[self._at : end])
        self._skip(end)
        return name

    def _several(self, read: Callable[[], T], closing: str = "") -> list[T]:
        if closing and self._take(closing):
            return []
        items = [read()]
        while self._take(","):
            items.append(read())
        if closing:
            self._expect(closing)
        return items

    # Expressions

    def _expression(self, least: int = 1) -> Syntax:
        depth, left = self._depth, self._operand()
        while (sign := next(filter(self._sees, _POWERS), "")) and _POWERS[sign] >= least:
            self._take(sign)
            left = self._infix(sign, left)
        self._depth = depth
        return left

    def _infix(self, sign: str, left: Syntax) -> Syntax:
        if sign == "between":
            low, _, high = self._expression(4), self._expect("and"), self._expression(4)
            return Syntax("in", (left, Syntax("range", (">=", low, "<=", high))))
        if sign == "instance":
            self._expect("of")
            return Syntax("instance", (left, self._type()))
        right = self._expression(_POWERS[sign] + 1)
        return Syntax("in", (left, right)) if sign == "in" else Syntax("operation", (left, right, sign))

    def _type(self) -> str:
        name = self._name()
        if self._sees("<"):
            raise Refusal(f"the type `{name}<…>` has no counterpart")
        return name

    def _operand(self) -> Syntax:
        self._depth += 1
        if self._depth > MOST_NESTING:
            raise Refusal(f"an expression is nested more than {MOST_NESTING} deep")
        if self._take("-"):
            return Syntax("minus", (self._expression(8),))
        operand = self._primary()
        while True:
            if not self._sees("..") and self._take("."):
                operand = Syntax("path", (operand, self._name()))
            elif self._take("("):
                operand = Syntax("call", (operand, tuple(self._several(self._argument, ")"))))
            elif re.compile(r"\[\s*[^\s,)\]]").match(self._text, self._at) and self._take("["):
                operand = Syntax("item", (operand, self._expression()))
                self._expect("]")
            else:
                return operand

    def _primary(self) -> Syntax:
        if number := self._match(_NUMBER):
            return Syntax("constant", (finite(float(number[0])),))
        if self._sees('"'):
            return Syntax("constant", (self._string(),))
        if word := self._take(*_CONSTANTS):
            return Syntax("constant", (_CONSTANTS[word],))
        if self._take("@"):
            return Syntax("temporal", (self._string(),))
        if sign := self._take(*_COMPARATORS):
            return Syntax("range", (sign, self._expression(4)))
        if bracket := self._take("(", "[", "]"):
            return self._bracketed(bracket)
        if self._take("{"):
            return Syntax("context", tuple(self._several(self._entry, "}")))
        return self._worded()

    def _worded(self) -> Syntax:
        if self._take("if"):
            condition = self._expression()
            self._expect("then")
            then = self._expression()
            self._expect("else")
            self._depth -= 1  # a chain of `else if` is long rather than deep
            return Syntax("if", (condition, then, self._expression()))
        if self._take("function"):
            self._expect("(")
            return Syntax("function", (tuple(self._several(self._parameter, ")")), self._expression()))
        if loop := re.compile(r"(for|some|every)\s.*\sin\b", re.DOTALL).match(self._text, self._at):
            raise Refusal(f"`{loop[1]}` goes through a list")
        name = self._name()
        is_known = name in self._names.get(name.partition(" ")[0], ())
        # In a model that declares no inputs, these slips would each become a question.
        if (name == "not" and not self._sees("(")) or (not is_known and "not" in name.split()):
            raise Refusal(f"`{self._text[:80]}` is not FEEL, where a negation is written `not(…)`")
        if not is_known and name.lower() in _CONSTANTS:
            raise Refusal(f"`{name}` is not FEEL, which writes `{name.lower()}`")
        return Syntax("name", (name,))

    def _bracketed(self, opening: str) -> Syntax:
        if opening == "[" and self._take("]"):
            return Syntax("list", ())
        items = self._several(self._expression)
        if len(items) == 1 and self._take(".."):
            high, closing = self._expression(), self._expect("]", ")", "[")
            return Syntax(
                "range", (">=" if opening == "[" else ">", items[0], "<=" if closing == "]" else "<", high)
            )
        self._expect(")" if opening == "(" else "]")
        return items[0] if opening == "(" and len(items) == 1 else Syntax("list", tuple(items))

    def _string(self) -> str:
        def character(escape: re.Match[str]) -> str:
            code = escape[1]
            if len(code) > 1:
                return chr(min(int(code[1:], 16), 0x10FFFF))
            return {"n": "\n", "r": "\r", "t": "\t", '"': '"', "'": "'", "\\": "\\"}.get(code, escape[0])

        if not (found := self._match(_STRING)):
            raise self._unexpected()
        # Two escapes may be the halves of one character.
        return _ESCAPE.sub(character, found[1]).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def _argument(self) -> tuple[str | None, Syntax]:
        key = self._match(_KEY)
        return key and tidy_name(key[1]), self._expression()

    def _entry(self) -> tuple[str, Syntax]:
        if self._sees('"'):
            key, _ = self._string(), self._expect(":")
        elif found := self._match(_KEY):
            key = found[1]
        else:
            raise self._unexpected()
        return self._learn(key), self._expression()

    def _parameter(self) -> tuple[str, str]:
        return self._learn(self._name()), self._type() if self._take(":") else ""
