"""Reads a file statement by statement, so that one mistake does not hide the next."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from typing import Any

from lark.exceptions import UnexpectedToken

from kbshell.errors import Diagnostic
from kbshell.language.clauses import read_clause, read_ground_fact
from kbshell.language.grammar import State, grammar
from kbshell.language.premises import read_term
from kbshell.language.syntax_errors import check_spacing, explain
from kbshell.language.tokens import RESERVED, Mistake, Token
from kbshell.model import Comment, Statement
from kbshell.model.source import Source, SourceFile

MAX_DEPTH = 200
MAX_MISTAKES = 200

_BLANK = re.compile(r"[\s\ufeff]*")
_REST_OF_LINE = re.compile(r"[^\S\r\n]*(?:[%#][^\r\n]*)?(?:\r\n?|\n|\Z)")
_CLAUSE = re.compile(r"(?!if\b|not\b)(?:\w+|'[^'\n]*')(?:\(|\s*:-)|[:?]-")
_SUBJECT = re.compile(r"""\s+[\w'"(]""")
_NEW_STATEMENT = re.compile(r"""(?:if|always|otherwise|ask|goal|define|let|prior|never|test)\s+[\w'"(]""")
_END = Token("$END", "", 0)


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
            gc.enable()


class Parser:
    """Feeds tokens to lark. `state` and `tokens` are those of the statement that was read last."""

    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self.grammar = grammar()
        self.statements: list[Statement] = []
        self.diagnostics: list[Diagnostic] = []
        self.state: State = self.grammar.begin("statement")
        self.tokens: list[Token] = []
        self._comments: list[str] = []

    def read_all(self) -> None:
        text, lead = self.file.text, 0
        while (start := _skip(_BLANK, text, lead)) < len(text):
            if len(self.diagnostics) == MAX_MISTAKES:
                self.diagnostics.append(Diagnostic("syntax", "Too many mistakes: the rest was not read."))
                return
            try:
                lead = self._read(lead, start)
            except Mistake as mistake:
                lead = self._recover(mistake, start)
        if self.statements and not self.diagnostics and (last := self.statements[-1].source):
            last.trail = len(text)

    def _read(self, lead: int, start: int) -> int:
        """Read the statement at `start`, and return where the next one's lead begins."""
        text = self.file.text
        is_clause = self.file.prolog or _CLAUSE.match(text, start) is not None
        statement: Statement
        if is_clause and (fact := self.grammar.ground_fact.match(text, start)):
            source = self._source(lead, start, fact.end())
            statement = read_ground_fact(fact[0], source)
        else:
            statement, end = self._parse(start, is_clause)
            source = self._source(lead, start, end)
            source.comments = tuple(self._comments)
            object.__setattr__(statement, "source", source)  # it is still ours alone
        source.parsed = statement
        self.statements.append(statement)
        return source.trail

    def _source(self, lead: int, start: int, end: int) -> Source:
        return Source(self.file, lead, start, end, _skip(_REST_OF_LINE, self.file.text, end))

    def _parse(self, start: int, is_clause: bool) -> tuple[Statement, int]:
        self.state = state = self.grammar.begin("clause" if is_clause else "statement")
        feed: Any = state.feed_token
        self.tokens, self._comments = [], []
        for token in self._scan(start, is_clause):
            if token.type == "COMMENT":
                if not self.tokens:
                    return Comment(token.text), token.end
                self._comments.append(token.text)
                continue
            self.tokens.append(token)
            try:
                if len(state.state_stack) > 3 * MAX_DEPTH or (
                    len(self.tokens) > MAX_DEPTH and self._too_deep()
                ):
                    raise Mistake(f"This statement is nested more than {MAX_DEPTH} deep.", token)
                feed(token)
            except UnexpectedToken:
                raise explain(self.file.text, self.tokens, self.expected(), is_clause) from None
            if token.type == "_END":
                break
        parsed = feed(_END, is_end=True)
        if is_clause:
            parsed = read_clause(parsed if self.file.prolog else read_term(parsed))
        return parsed, token.end

    def _too_deep(self) -> bool:
        """Whether an operator chain has grown too tall. Looks only now and then, to stay linear."""
        count = len(self.tokens)
        due = count & (count - 1) == 0 or self.tokens[-1].type == "_END"
        return due and _depth(self.state.value_stack) > MAX_DEPTH

    def expected(self) -> set[str]:
        """The types of token that could come next."""
        return {kind for kind in self.grammar.actions[self.state.position] if self._accepts(kind)}

    def _accepts(self, kind: str) -> bool:
        """Follows the reductions on a copy of the stack, since an LALR state alone promises too much."""
        stack, actions = list(self.state.state_stack), self.grammar.actions
        while kind.isupper() and kind in actions[stack[-1]]:
            _, rule = actions[stack[-1]][kind]
            if isinstance(rule, int):
                return True
            del stack[len(stack) - len(rule.expansion) :]
            stack.append(actions[stack[-1]][rule.origin.name][1])
        return False

    def _scan(self, position: int, is_clause: bool) -> Iterator[Token]:
        text, prolog = self.file.text, self.file.prolog
        literals, keywords, scan = self.grammar.literals, self.grammar.keywords, self.grammar.scanner.match
        while match := scan(text, position):
            kind = match.lastgroup or ""
            word, position = match[kind], match.end()
            if kind == "NAME" and word in keywords and self._is_keyword(word, position, is_clause):
                kind = keywords[word]
            elif kind in ("NAME", "QUOTED") and text.startswith("(", position):
                kind = "FUNCTOR"
            elif kind == "SYMBOL":
                kind = literals[word]
            elif prolog and word[:1] == "#":
                kind, word, position = literals["#"], "#", position - len(word) + 1
            token = Token(kind, word, position - len(word))
            if not prolog and kind in ("MINUS", "NUMBER", "COMMENT"):
                check_spacing(text, token, self.tokens, is_clause)
            yield token

    def _is_keyword(self, word: str, end: int, is_clause: bool) -> bool:
        if word in RESERVED and not is_clause:
            return True
        if self.grammar.keywords[word] not in self.grammar.actions[self.state.position]:
            return False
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
        return len(text)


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
