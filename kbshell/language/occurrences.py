"""Says what each word of a statement is: a name, a value of some name, a variable, a keyword, and so on.

It goes by the tokens, so it also works on a statement that has a mistake or is half typed.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from kbshell.language.parser import Parser, nodes_in
from kbshell.language.tokens import Mistake, Token, read_date, read_name, read_number
from kbshell.model import (
    TODAY,
    Attribute,
    Compound,
    Relation,
    Statement,
    Value,
    Variable,
    Vocabulary,
    as_value,
)
from kbshell.model.source import SourceFile
from kbshell.model.terms import FUNCTIONS, is_aggregate


class Role(Enum):
    NAME = "name"  # of an input, a conclusion, an entity's attribute or a relation
    VALUE = "value"
    VARIABLE = "variable"
    CONSTANT = "constant"  # an argument of a relation
    ARGUMENT = "argument"  # until it is settled as a constant, or as the name of an input
    LABEL = "label"
    SECTION = "section"
    FUNCTION = "function"
    TYPE = "type"
    NOTE = "note"
    KEYWORD = "keyword"
    NUMBER = "number"
    WEIGHT = "weight"
    TEXT = "text"
    COMMENT = "comment"


class Use(Enum):
    DECLARED = "declared"
    CONCLUDED = "concluded"
    READ = "read"


class Occurrence(NamedTuple):
    """One word and its span. `owner` is the name that a value belongs to, or that a weight speaks of.

    For a function, `owner` is its first argument.
    """

    start: int
    end: int
    role: Role
    word: Value
    owner: str | None = None
    use: Use = Use.READ
    in_text: bool = False  # whether it stands in a placeholder, or in a cell of a table

    def settled(self, vocabulary: Vocabulary) -> "Occurrence":
        """With the role that only the whole base can tell, as for the y in `x = y`."""
        role, word = self.role, self.word
        if role is Role.VALUE and any(each.kind.numeric for each in vocabulary.called(self.owner or "")):
            return self._replace(role=Role.NAME if isinstance(word, str) else Role.NUMBER, owner=None)
        if role is Role.ARGUMENT and isinstance(word, str):
            valued = any(each.kind.valued for each in vocabulary.called(word))
            return self._replace(role=Role.NAME if valued else Role.CONSTANT)
        if role is Role.FUNCTION and self.owner != TODAY and not vocabulary.is_date(self.owner or 0):
            asked = any(name == word for name, _ in vocabulary.attributes)
            return self._replace(role=Role.NAME, owner=None) if asked else self
        return self


_WORDS = frozenset({"NAME", "QUOTED", "FUNCTOR"})
_CONSTANTS = frozenset({"NAME", "QUOTED", "NUMBER", "DATE"})
_ARITHMETIC = frozenset({"PLUS", "MINUS", "STAR", "SLASH", "POWER", "MOD"})
_DECLARING = frozenset({"ASK", "GOAL", "DEFINE", "LET", "RELATION", "SECTION"})
_ABOUT_NAMES = {"PRIOR", "PROFILE", "COLUMN", "SIMILARITY", "LABEL", "EXCLUDE", "INCREASING", "DECREASING"}
_NOT_RULES = _DECLARING | _ABOUT_NAMES | {"TABLE", "LEARNED", "NEVER", "TEST"}
_BEFORE_CONCLUSION = frozenset({"", "THEN", "COMMA", "NOT", "ALWAYS", "OTHERWISE", "COLON"})
_BUILT_IN = frozenset({*FUNCTIONS, "count", "sum", "fuzzy"})
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{\s*('[^'{}]*'|[^(){}]*?)\s*(?:\(([^(){}]*)\)\s*)?\}")
_CELL = re.compile(r"\|\s*((?:[^|\\]|\\.)*?)\s*(?=\|)")
_PHRASE = re.compile(r"'[^']+'|(?<![\w.\"])[^\W\d]\w*+(?:[ -][^\W\d]\w*+)*+(?![(\"])")
_NOTHING = Token("", "", 0)


@dataclass
class _Bracket:
    """What the words inside an open bracket are. `owner` is the name that it follows."""

    holds: str  # "formula", "terms", "values", "weights" or "notes"
    owner: str | None = None
    key: str = ""  # of the note that is being read


def occurrences_in(file: SourceFile, start: int, end: int, statement: Statement | None) -> list[Occurrence]:
    """Those of the statement that spans `start:end`, as it was parsed, or with None as it failed to."""
    parser = Parser(file)
    tokens = parser.tokens_of(start, end)
    comments = [
        Occurrence(each.start, each.end, Role.COMMENT, "") for each in tokens if each.type == "COMMENT"
    ]
    reader = _Reader([each for each in tokens if each.type != "COMMENT"], statement, parser.is_clause(start))
    return sorted([*comments, *reader.occurrences()], key=lambda each: each.start)


class _Reader:
    def __init__(self, tokens: list[Token], statement: Statement | None, is_clause: bool) -> None:
        self._tokens, self._is_clause = tokens, is_clause
        kinds = [token.type for token in tokens]
        self._opening = "" if is_clause or not tokens else kinds[0]
        self._subject = str(_spelt(tokens[1])) if len(tokens) > 1 else ""
        self._concluding = self._opening not in _NOT_RULES and "IF" not in kinds[:3:2]
        self._listing = False  # within the values of a type
        self._brackets = [_Bracket("formula")]
        self._left: str | None = None  # the name that stands alone before the cursor, `=` or `in`
        self._variable_left = False
        self._concluded: str | None = None
        self._headers: list[str] = []  # of a table that is written out
        nodes = list(nodes_in(statement)) if statement and "FUNCTOR" in kinds else []
        self._relations = _relations(nodes)
        self._variables = {each.name for each in nodes if isinstance(each, Variable)}
        # In a fact, or in what a test is given, an argument is never the name of an input.
        self._ground = self._opening == "TEST" or (is_clause and "NECK" not in kinds)

    def _at(self, index: int) -> Token:
        return self._tokens[index] if 0 <= index < len(self._tokens) else _NOTHING

    def occurrences(self) -> Iterator[Occurrence]:
        for index, token in enumerate(self._tokens):
            if token.type in _CONSTANTS or token.type == "FUNCTOR":
                yield self._word(index)
            elif token.type == "ROW":
                yield from self._row(token)
            elif token.type == "STRING":
                yield from self._text(token, self._at(index - 1).type == "SAY" or self._opening == "ASK")
            else:
                self._sign(index)
                if token.text[0].isalpha():
                    yield Occurrence(token.start, token.end, Role.KEYWORD, token.text)

    def _sign(self, index: int) -> None:
        """Follow the brackets, and the keywords that change what the next words are."""
        kind, bracket = self._tokens[index].type, self._brackets[-1]
        outermost = len(self._brackets) == 1
        if kind in ("LPAR", "LBRACE", "LSQB"):
            if self._at(index - 1).type != "FUNCTOR":
                self._brackets.append(self._opened(index))
            self._listing = False
        elif kind in ("RPAR", "RBRACE", "RSQB") and not outermost:
            self._left = self._brackets.pop().owner
            return
        elif kind in ("ONE_OF", "ANY_OF"):
            self._listing = True
        elif kind == "THEN" and outermost and self._concluded is None and self._opening not in _NOT_RULES:
            self._concluding = True
        elif kind == "NECK":
            self._concluding = False
        elif bracket.holds == "notes" and kind in ("WHEN", "COMMA"):
            bracket.key = "when" if kind == "WHEN" else ""
        if kind not in ("COMPARATOR", "IN", "NOT") and not (kind == "MINUS" and self._is_sign(index)):
            self._left, self._variable_left = None, False

    def _opened(self, index: int) -> _Bracket:
        kind, before, outer = self._tokens[index].type, self._at(index - 1).type, self._brackets[-1]
        if kind == "LBRACE":
            return _Bracket("values", self._subject if outer.key == "default" else self._left)
        if outer.holds == "terms":
            return _Bracket("terms")
        if kind == "LSQB":
            noted = (
                len(self._brackets) == 1 and not self._is_clause and before not in ("COMPARATOR", "IF", "AND")
            )
            return _Bracket("notes" if noted else "terms")
        follows_operand = before in _CONSTANTS or before == "RPAR"
        return _Bracket("weights" if follows_operand else "formula")

    def _is_sign(self, index: int) -> bool:
        before = self._at(index - 1)
        operand = (before.type in _CONSTANTS or before.type == "RPAR") and not self._brackets[-1].key
        return self._at(index).type == "MINUS" and self._at(index + 1).type == "NUMBER" and not operand

    def _word(self, index: int) -> Occurrence:
        token = self._tokens[index]
        word, start = _spelt(token), token.start
        signed = self._is_sign(index - 1) and isinstance(word, (int, float))
        if signed:
            word, start = -word, self._at(index - 1).start  # type: ignore[operator]
        before = self._at(index - 1 - signed)
        role, owner = self._placed(index, before) or self._in_formula(index, before)
        use = Use.READ
        if self._listing or role is Role.LABEL or (index == 1 and self._opening in _DECLARING):
            use = Use.DECLARED
        elif (
            role is Role.NAME
            and self._concluding
            and len(self._brackets) == 1
            and before.type in _BEFORE_CONCLUSION
        ):
            use, self._concluded = Use.CONCLUDED, str(word)
        elif (self._opening == "TABLE" and len(self._brackets) == 1) or (
            role is Role.VALUE and self._concluding and owner == self._concluded
        ):
            use = Use.CONCLUDED
        self._left = str(word) if role is Role.NAME and before.type not in _ARITHMETIC else None
        self._variable_left = role is Role.VARIABLE
        if token.type == "FUNCTOR":
            self._brackets.append(_Bracket("formula" if role is Role.FUNCTION else "terms", self._left))
        return Occurrence(start, token.end, role, as_value(word) if role is Role.VALUE else word, owner, use)

    def _placed(self, index: int, before: Token) -> tuple[Role, str | None] | None:
        """The role of a word that its place alone decides."""
        token, after, bracket = self._tokens[index], self._at(index + 1), self._brackets[-1]
        if bracket.holds == "notes" and bracket.key != "when":
            return self._in_note(token, after, bracket)
        if bracket.holds == "values" or self._listing:
            owner = self._subject if self._listing else bracket.owner
            return (Role.VALUE, owner) if owner else (Role.CONSTANT, None)
        if bracket.holds == "weights":
            return (Role.NOTE, None) if token.text in ("ls", "ln") else (Role.WEIGHT, self._concluded)
        if after.type == "COLON" and not self._is_clause and (index == 0 or len(self._brackets) > 1):
            return Role.NOTE if index else Role.LABEL, None
        return self._in_declaration(index, before)

    def _in_declaration(self, index: int, before: Token) -> tuple[Role, str | None] | None:
        opening, token = self._opening, self._tokens[index]
        if opening == "SECTION":
            return Role.SECTION, None
        if opening == "COLUMN" and index > 1:
            return (Role.TEXT, None) if before.type == "COMPARATOR" else (Role.VALUE, self._subject)
        typed = (
            opening in ("ASK", "GOAL", "DEFINE")
            and before.type in ("COLON", "SLASH")
            and len(self._brackets) == 1
        )
        if (
            typed
            or opening in ("CALCULUS", "CURRENCY")
            or (opening in ("SIMILARITY", "RELATION") and index > 1)
        ):
            return Role.TYPE if token.type in _WORDS else Role.NUMBER, None
        return None

    def _in_note(self, token: Token, after: Token, bracket: _Bracket) -> tuple[Role, str | None]:
        if not bracket.key:
            bracket.key = token.text
            return Role.NOTE, None
        if bracket.key == "column":
            return Role.NAME, None
        if bracket.key == "section":
            return Role.SECTION, None
        is_value = bracket.key in ("default", "better", "values", "typical", "classes")
        if is_value or (bracket.key in ("cost", "cutoff") and after.type == "NUMBER"):
            return Role.VALUE, self._subject
        return Role.TEXT if token.type in _WORDS else Role.NUMBER, None

    def _in_formula(self, index: int, before: Token) -> tuple[Role, str | None]:
        token, after = self._tokens[index], self._at(index + 1)
        text, in_terms = token.text, self._brackets[-1].holds == "terms"
        constant = Role.CONSTANT if self._ground else Role.ARGUMENT, None
        if token.type == "FUNCTOR":
            if (
                text in _BUILT_IN
                and text not in self._relations
                and not (index == 1 and self._opening in _DECLARING)
            ):
                return Role.FUNCTION, self._at(index + 2).text
            return constant if in_terms else (Role.NAME, None)
        capital = token.type == "NAME" and (text[0].isupper() or text[0] == "_")
        if capital and (in_terms or self._is_clause or text in self._variables):
            return Role.VARIABLE, None
        alone = before.text in ("=", "!=") and after.type not in _ARITHMETIC
        if alone and self._left and not self._is_clause and (self._opening != "LET" or self._in_test(index)):
            return Role.VALUE, self._left
        if token.type not in _WORDS or (text == "inf" and before.text in ("..", "-", ",")):
            return Role.NUMBER, None
        if in_terms or (alone and self._variable_left):
            return constant
        said = ("unknown", "known") if "IS" in (before.type, self._at(index - 2).type) else ("true", "false")
        return Role.KEYWORD if text in said else Role.NAME, None

    def _in_test(self, index: int) -> bool:
        """Whether a word of a `let` lies past its first `=`, which is no test."""
        return sum(each.type == "COMPARATOR" for each in self._tokens[:index]) > 1

    def _row(self, token: Token) -> Iterator[Occurrence]:
        """The first row with several cells holds the names, and the words below each are its values."""
        cells = list(_CELL.finditer(token.text))
        is_header = not self._headers and sum(bool(cell[1]) for cell in cells) > 1
        if is_header:
            self._headers = [cell[1].strip("'") for cell in cells]
        for cell, header in zip(cells, self._headers):
            phrases = _PHRASE.finditer(token.text, *cell.span(1))
            words = [cell.span(1)] if is_header else [each.span() for each in phrases]
            for start, end in words if cell[1] else ():
                role, owner = (Role.NAME, None) if is_header else (Role.VALUE, header)
                word = token.text[start:end].strip("'")
                yield Occurrence(token.start + start, token.start + end, role, word, owner, in_text=True)

    def _text(self, token: Token, has_placeholders: bool) -> Iterator[Occurrence]:
        """A text, in the stretches between the names of its placeholders."""
        self._listing, position = False, token.start
        for mark in _PLACEHOLDER.finditer(token.text) if has_placeholders else ():
            words = [mark.span(1)] if mark[1] else []
            if mark[2]:
                words += [
                    each.span() for each in re.compile(r"\b[A-Z]\w*").finditer(token.text, *mark.span(2))
                ]
            for start, end in words:
                word = token.text[start:end]
                role = Role.VARIABLE if word in self._variables or start > mark.start(1) else Role.NAME
                yield Occurrence(position, token.start + start, Role.TEXT, "")
                yield Occurrence(
                    token.start + start, position := token.start + end, role, word.strip("'"), in_text=True
                )
        yield Occurrence(position, token.end, Role.TEXT, "")


def _relations(nodes: list[object]) -> set[str]:
    """The names that a statement uses as relations or attributes, even if a function has the same."""
    ranged = [each.arguments[-1] for each in nodes if is_aggregate(each)]
    calls = [*ranged, *(each for each in nodes if isinstance(each, Attribute))]
    return {each.name for each in nodes if isinstance(each, Relation)} | {
        each.functor for each in calls if isinstance(each, Compound)
    }


def _spelt(token: Token) -> Value:
    with suppress(Mistake):
        if token.type in _WORDS:
            return read_name(token)
        if token.type in ("NUMBER", "DATE"):
            return read_date(token) if token.type == "DATE" else read_number(token)
    return token.text
