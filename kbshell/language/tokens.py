"""Tokens, the values that they spell, and the mistakes that can be made with one."""

import math
import re
from datetime import date
from unicodedata import normalize

RESERVED = frozenset({"if", "then", "and", "or", "not", "in", "is", "always", "otherwise"})

_ESCAPE = re.compile(r"\\x([0-9a-fA-F]+)\\|\\u([0-9a-fA-F]{4})|\\U([0-9a-fA-F]{8})|\\(.)|''|\"\"")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}
_SPECIAL = {character: "\\" + letter for letter, character in _ESCAPED.items()}


class Token:
    """What the parser is fed. It is several times cheaper to make than lark's own."""

    __slots__ = ("start", "text", "type")

    def __init__(self, kind: str, text: str, start: int) -> None:
        self.type = kind
        self.text = text
        self.start = start

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class String(str):
    """Text between double quotes in a Prolog file, where it is no atom."""

    __slots__ = ()


class Mistake(Exception):
    """A fault in one statement: at a token, or else at the latest place where a word stands."""

    def __init__(self, message: str, at: object = None, hint: str = "") -> None:
        super().__init__(message)
        self.at = at
        self.hint = hint


def read_name(token: Token) -> str:
    """The text of a name, a quoted name or a string."""
    text = token.text
    if text[0] in "'\"":
        text = _ESCAPE.sub(lambda escape: _unescape(escape, token), text[1:-1])
    elif not text.isascii() and not text.rpartition(".")[2].isidentifier():
        raise Mistake(f"`{text}` is not a plain name.", token, f"Put it in quotes: '{text}'.")
    return text if text.isascii() else normalize("NFC", text)


def _unescape(escape: re.Match[str], token: Token) -> str:
    written = escape[0]
    if written[0] != "\\":
        return written[0] if written[0] == token.text[0] else written
    if digits := escape[1] or escape[2] or escape[3]:
        code = int(digits, 16)
        if code < 0xD800 or 0xE000 <= code <= 0x10FFFF:
            return chr(code)
    elif escape[4] in _ESCAPED:
        return _ESCAPED[escape[4]]
    raise Mistake(f"`{written}` is not a known escape.", token, "Write a backslash as `\\\\`.")


def quote(text: str, mark: str) -> str:
    """The inverse of `read_name`: text between quotation marks, with nothing unprintable left raw."""

    def escape(character: str) -> str:
        if character in _SPECIAL and character != ("'" if mark == '"' else '"'):
            return _SPECIAL[character]
        if character.isprintable():
            return character
        code = ord(character)
        return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"

    return mark + "".join(map(escape, text)) + mark


def read_number(token: Token) -> int | float:
    text = token.text
    if len(text) > 400 or not math.isfinite(float(text)):
        raise Mistake("This number is too large.", token)
    return int(text) if text.removeprefix("-").isdigit() else float(text)


def read_date(token: Token) -> date:
    try:
        return date.fromisoformat(token.text)
    except ValueError:
        raise Mistake(f"`{token.text}` is not a date.", token, "A date is written year-month-day.") from None
