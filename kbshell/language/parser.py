"""Reads a file statement by statement, so that one mistake does not hide the next."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

from kbshell.errors import Diagnostic
from kbshell.language.clauses import read_clause, read_ground_fact
from kbshell.language.grammar import Automaton, grammar
from kbshell.language.premises import read_term
from kbshell.language.syntax_errors import SPACED, check_spacing, explain
from kbshell.language.tokens import RESERVED, Mistake, Token
from kbshell.model import Comment, Statement
from kbshell.model.source import Source, SourceFile

MAX_DEPTH = 200
MAX_TOKENS = 500_000  # in one statement
MAX_MISTAKES = 200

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


@contextmanager
def collector_paused() -> Iterator[None]:
    """Building a large model makes no garbage, yet would set off collection after collection."""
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


class Parser:
    """Feeds scanned tokens to the automaton. `automaton` and `tokens` are the latest statement's."""

    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self.grammar = grammar()
        self.statements: list[Statement] = []
        self.diagnostics: list[Diagnostic] = []
        self.automaton = Automaton("statement")
        self.tokens: list[Token] = []
        self._comments: list[str] = []

    def read_all(self) -> None:
        text, lead = self.file.text, 0
        while (start := _skip(_BLANK, text, lead := self._read_facts(lead))) < len(text):
            if len(self.diagnostics) == MAX_MISTAKES:
                self.diagnostics.append(Diagnostic("syntax", "Too many mistakes: the rest was not read."))
                return
            try:
                lead = self._read(lead, start)
            except Mistake as mistake:
                lead = self._recover(mistake, start)
        if self.statements and not self.diagnostics and (last := self.statements[-1].source):
            last.trail = len(text)

    def _read_facts(self, lead: int) -> int:
        """Read a run of plain ground facts, one match for each, and return where it ends."""
        file, append, match = self.file, self.statements.append, _fact_line().match
        while line := match(file.text, lead):
            start, end = line.span(1)
            source = Source(file, lead, start, end, lead := line.end())
            source.parsed = fact = read_ground_fact(line[1], source)
            append(fact)
        return lead

    def _read(self, lead: int, start: int) -> int:
        """Read the statement at `start`, and return where the next one's lead begins."""
        is_clause = self.file.prolog or _CLAUSE.match(self.file.text, start) is not None
        statement, end = self._parse(start, is_clause)
        source = Source(self.file, lead, start, end, _skip(_REST_OF_LINE, self.file.text, end))
        source.comments = tuple(self._comments)
        object.__setattr__(statement, "source", source)  # it is still ours alone
        source.parsed = statement
        self.statements.append(statement)
        return source.trail

    def _parse(self, start: int, is_clause: bool) -> tuple[Statement, int]:
        self.automaton = automaton = Automaton("clause" if is_clause else "statement")
        self.tokens, self._comments = [], []
        tokens, comments = self.tokens, self._comments
        for token in self._scan(start, is_clause):
            if token.type == "COMMENT":
                if not tokens:
                    return Comment(token.text), token.end
                comments.append(token.text)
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
            if not prolog and kind in SPACED:
                check_spacing(text, token, self.tokens, is_clause)
            yield token

    def _is_keyword(self, word: str, end: int, is_clause: bool) -> bool:
        if word == "not" and self.file.text.startswith(("/", ")"), end):
            return False  # the predicate is named, as in Aleph's `determination(p/1, not/1)`
        if not self.automaton.could_take(self.grammar.keywords[word]):
            return False
        if word == "say":
            return _TEXT.match(self.file.text, end) is not None
        # A word such as `goal` opens a declaration only where a subject follows: `goal.` is a fact.
        return is_clause or bool(self.tokens) or _SUBJECT.match(self.file.text, end) is not None

    def _recover(self, mistake: Mistake, start: int) -> int:
        """Record a mistake, and return where the next statement is likely to begin."""
        at = mistake.at
        last = self.tokens[-1] if self.tokens else None
        end = self._next_statement(start, last.start if last else start)
        if isinstance(at, Token):
            location = self.file.locate(at.start, at.end)
        else:
            location = Source(self.file, start, start, end, end).locate(*([] if at is None else [at]))
        self.diagnostics.append(Diagnostic("syntax", str(mistake), location, mistake.hint))
        return end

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


def _children(node: Any) -> Any:
    if is_dataclass(node):
        return [getattr(node, each.name) for each in fields(node)]
    return node if isinstance(node, (tuple, list)) else getattr(node, "children", ())
