"""Reads a file statement by statement, so that one mistake does not hide the next."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass
from functools import cache
from threading import Lock
from typing import Any, NamedTuple

from kbshell.errors import Diagnostic, LanguageError
from kbshell.language.clauses import prolog_token, read_clause, read_ground_fact
from kbshell.language.grammar import Automaton, grammar
from kbshell.language.premises import read_term
from kbshell.language.syntax_errors import SPACED, check_spacing, explain
from kbshell.language.tokens import RESERVED, Mistake, Token
from kbshell.model import Comment, Statement
from kbshell.model.source import Source, SourceFile

MAX_DEPTH = 200
MAX_TOKENS = 500_000  # in one statement
MAX_MISTAKES = 200
TOO_MANY = Diagnostic("syntax", "Too many mistakes: the rest was not read.")

_PAUSE = Lock()
_BLANK = re.compile(r"[\s\ufeff]*")
_REST_OF_LINE = re.compile(r"[^\S\r\n]*(?:[%#][^\r\n]*)?(?:\r\n?|\n|\Z)")
_CLAUSE = re.compile(r"(?!if\b|not\b)(?:[^\s'(.:%#]++|'(?:[^'\\\n]|\\.|'')*+')(?:\(|\s*:-)|[:?]-")
_HASH = re.compile(r"#(?:=<|>=|\\=|[=<>])?")  # in Prolog no comment, but Aleph's mark or an operator
_UNCLOSED = re.compile(r"""['"][^\r\n]*[^.\r\n]|/\*(?s:.*)""")
_SUBJECT = re.compile(r"""\s+[\w'"]|(?<=never)\s+\(""")
_REST_OF_ROW = re.compile(r"(?:(?!\.\s+[#%])[^\r\n]*?(?<!\\)\|)+")
_TEXT = re.compile(r'\s*"')
_NEW_STATEMENT = re.compile(
    r"""(?:if|always|otherwise|ask|goal|define|let|prior|never|test|table|section|label)\s+[\w'"(]"""
)


def parse_statements(file: SourceFile) -> tuple[list[Statement], list[Diagnostic]]:
    """The statements that could be read, and a diagnostic for each one that could not."""
    with collector_paused():
        parser = Parser(file)
        parser.read_all()
    return parser.statements, parser.diagnostics


def statements_in(file: SourceFile) -> list[Statement]:
    """The statements of a text that must have no mistake. Raises LanguageError."""
    statements, mistakes = parse_statements(file)
    if mistakes:
        raise LanguageError(mistakes)
    return statements


@contextmanager
def collector_paused() -> Iterator[None]:
    """Building a large model makes no garbage, yet would set off collection after collection.

    Whoever began a pause ends it, without waiting for other threads, so their work cannot prolong it.
    """
    if not _PAUSE.acquire(blocking=False):
        yield
        return
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            if gc.get_count()[0] > 100_000 and not gc.get_freeze_count():
                gc.freeze()  # with the next line: all that was built counts as old, without being visited
                gc.unfreeze()
            gc.enable()
        _PAUSE.release()


class Failure(NamedTuple):
    """A statement that could not be read: its span, and the span of its mistake."""

    start: int
    end: int
    marked: tuple[int, int]
    message: str
    hint: str

    def within(self, file: SourceFile, shift: int = 0) -> Diagnostic:
        return Diagnostic(
            "syntax", self.message, file.locate(*(each + shift for each in self.marked)), self.hint
        )


class Parser:
    """Feeds scanned tokens to the automaton. `automaton` and `tokens` are the latest statement's."""

    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self.grammar = grammar()
        self.statements: list[Statement] = []
        self.diagnostics: list[Diagnostic] = []
        self.automaton = Automaton("statement")
        self.tokens: list[Token] = []
        self._comments: list[Token] = []

    def read_all(self) -> None:
        lead = 0
        while (read := self.read_one(self._read_facts(lead))) is not None:
            if len(self.diagnostics) == MAX_MISTAKES:
                self.diagnostics.append(TOO_MANY)
                return
            found, lead = read
            if isinstance(found, Failure):
                self.diagnostics.append(found.within(self.file))
            else:
                self.statements.append(found)
        if self.statements and not self.diagnostics and (last := self.statements[-1].source):
            last.trail = len(self.file.text)

    def read_one(self, lead: int) -> tuple[Statement | Failure, int] | None:
        """The first statement after `lead`, and where the next one's lead begins. None at the end."""
        text = self.file.text
        if (start := _skip(_BLANK, text, lead)) == len(text):
            return None
        try:
            statement, end = self._parse(start)
        except Mistake as mistake:
            return (failure := self._recover(mistake, start)), failure.end
        source = Source(self.file, lead, start, end, _skip(_REST_OF_LINE, text, end))
        if self._comments and self.tokens:
            source.comments = tuple(each.text for each in self._comments)
        object.__setattr__(statement, "source", source)  # it is still ours alone
        source.parsed = statement
        return statement, source.trail

    def is_clause(self, start: int) -> bool:
        """Whether the statement at `start` is in Prolog's spelling."""
        return self.file.prolog or _CLAUSE.match(self.file.text, start) is not None

    def tokens_of(self, start: int, end: int) -> list[Token]:
        """The tokens of a statement, comments included. Past a mistake, only reserved words are keywords."""
        with suppress(Mistake):
            self._parse(start)
        tokens = sorted([*self.tokens, *self._comments], key=lambda token: token.start)
        for match in self.grammar.scanner.finditer(self.file.text, tokens[-1].end if tokens else start, end):
            kind, word = match.lastgroup or "", match[match.lastgroup or 0]
            if word in RESERVED or kind == "SYMBOL":
                kind = self.grammar.literals[word]
            elif kind in ("NAME", "QUOTED") and self.file.text.startswith("(", match.end()):
                kind = "FUNCTOR"
            tokens.append(Token(kind, word, match.end() - len(word)))
        return [token for token in tokens if token.type != "EOF" and token.end <= end]

    def _read_facts(self, lead: int) -> int:
        """Read a run of plain ground facts, one match for each, and return where it ends."""
        file, append, match = self.file, self.statements.append, _fact_line().match
        while line := match(file.text, lead):
            start, end = line.span(1)
            source = Source(file, lead, start, end, lead := line.end())
            source.parsed = fact = read_ground_fact(line[1], source)
            append(fact)
        return lead

    def _parse(self, start: int) -> tuple[Statement, int]:
        is_clause = self.is_clause(start)
        self.automaton = automaton = Automaton("clause" if is_clause else "statement")
        self.tokens, self._comments = [], []
        tokens, comments = self.tokens, self._comments
        for token in self._scan(start, is_clause):
            if token.type == "COMMENT":
                comments.append(token)
                if not tokens:
                    return Comment(token.text), token.end
                continue
            tokens.append(token)
            if not automaton.feed(token):
                raise explain(self.file.text, tokens, automaton.expected(), is_clause)
            if len(tokens) > MAX_DEPTH:
                self._check_size(token)
            if token.type == "_END":
                break
        parsed = automaton.values[0]
        if is_clause:
            parsed = read_clause(parsed if self.file.prolog else read_term(parsed))
        return parsed, token.end

    def _check_size(self, last: Token) -> None:
        """Measures depth only at each doubling of the statement and at its end, so as to stay linear."""
        count = len(self.tokens)
        if count > MAX_TOKENS:
            raise Mistake(f"This statement has more than {MAX_TOKENS:,} words and signs.", last)
        due = count & (count - 1) == 0 or last.type == "_END"
        if len(self.automaton.states) > 3 * MAX_DEPTH or (due and _depth(self.automaton.values) > MAX_DEPTH):
            raise Mistake(f"This statement is nested more than {MAX_DEPTH} deep.", last)

    def _scan(self, position: int, is_clause: bool) -> Iterator[Token]:
        text, prolog = self.file.text, self.file.prolog
        literals, keywords, scan = self.grammar.literals, self.grammar.keywords, self.grammar.scanner.match
        reserved = () if is_clause else RESERVED
        while match := scan(text, position):
            kind = match.lastgroup or ""
            word, position = match[kind], match.end()
            if word in keywords and (word in reserved or self._is_keyword(word, position, is_clause)):
                kind = keywords[word]
            elif text[position : position + 1] == "(" and kind in ("NAME", "QUOTED"):
                kind = "FUNCTOR"
            elif word == "|" and self.automaton.could_take("ROW"):
                position = _skip(_REST_OF_ROW, text, begin := position)
                kind, word = "ROW", text[begin - 1 : position]
            elif kind == "SYMBOL":
                kind = literals[word]
            elif prolog and word == "?":  # an atom, and the usual mark of a missing value
                kind = "NAME"
            elif prolog and word[:1] == "#":
                position -= len(word)
                word = text[position : _skip(_HASH, text, position)]
                kind, position = literals.get(word, "TERM_COMPARATOR"), position + len(word)
            token = Token(kind, word, position - len(word))
            if prolog and kind != "NAME" and self._expects_term() and (own := prolog_token(text, token)):
                token, position = own
            if not prolog and kind in SPACED:
                check_spacing(text, token, self.tokens, is_clause)
            yield token

    def _expects_term(self) -> bool:
        return self.automaton.could_take("NUMBER")

    def _is_keyword(self, word: str, end: int, is_clause: bool) -> bool:
        if word == "not" and self.file.text.startswith(("/", ")"), end):
            return False  # the predicate is named, as in Aleph's `determination(p/1, not/1)`
        if not self.automaton.could_take(self.grammar.keywords[word]):
            return False
        if word == "say":
            return _TEXT.match(self.file.text, end) is not None
        # A word such as `goal` opens a declaration only where a subject follows: `goal.` is a fact.
        return is_clause or bool(self.tokens) or _SUBJECT.match(self.file.text, end) is not None

    def _recover(self, mistake: Mistake, start: int) -> Failure:
        """Place a mistake, and find where the next statement is likely to begin."""
        at = mistake.at
        last = self.tokens[-1] if self.tokens else None
        end = self._next_statement(start, last.start if last else start)
        marked = (at.start, at.end) if isinstance(at, Token) else (start, end)
        if at is not None and not isinstance(at, Token):
            # A part is judged as soon as it is read, so the latest such word is the one at fault.
            spans = Source(self.file, start, start, last.end if last else end, end).spans(at, start)
            marked = spans[-1] if spans else marked
        return Failure(start, end, marked, str(mistake), mistake.hint)

    def _next_statement(self, start: int, position: int) -> int:
        text = self.file.text
        while (match := self.grammar.scanner.match(text, position)) and match.lastgroup != "EOF":
            begin, position = match.span(match.lastgroup or "")
            if match.lastgroup == "_END":
                return position
            if begin > start and text[begin - 1] == "\n" and _NEW_STATEMENT.match(text, begin):
                return begin
            if text.startswith("#", begin) and self.file.prolog:
                position = begin + 1
            elif match.lastgroup in ("STRAY", "SYMBOL") and (unclosed := _UNCLOSED.match(text, begin)):
                position = unclosed.end()  # each further opening would be scanned to the same end
        return len(text)


@cache
def _fact_line() -> re.Pattern[str]:
    fact = grammar().patterns["GROUND_FACT"]
    return re.compile(rf"{_BLANK.pattern}(?!if\b|not\b)({fact})(?:{_REST_OF_LINE.pattern})?")


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _depth(nodes: list[Any]) -> int:
    depth = 0
    while nodes:
        depth += any(is_dataclass(node) for node in nodes)
        nodes = [child for node in nodes for child in _children(node)]
    return depth


def nodes_in(node: Any) -> Iterator[Any]:
    """A statement or a part of one, and all the parts inside it."""
    yield node
    for child in _children(node):
        yield from nodes_in(child)


def _children(node: Any) -> Any:
    if is_dataclass(node):
        return [getattr(node, each.name) for each in fields(node)]
    return node if isinstance(node, (tuple, list)) else ()
