"""Puts the text of a base into the one standard style."""

from pathlib import Path

from kbshell.errors import KbshellError
from kbshell.language import parse_statements
from kbshell.language.loading import is_prolog
from kbshell.language.parser import statements_in
from kbshell.language.printer import format_tidily
from kbshell.language.splitting import UNNAMED
from kbshell.model import Comment, Statement
from kbshell.model.source import SourceFile


def formatted(text: str, name: str = UNNAMED) -> str:
    """The text with its meaning, comments, order and line ends, and nothing else of its layout.

    >>> print(formatted("if  x>1 then  wet."))
    if x > 1 then wet.
    """
    if is_prolog(Path(name)):
        raise KbshellError(f"{name} is a Prolog file, and only .kb files have a standard style.")
    statements = statements_in(SourceFile(text, name))
    tidy = format_tidily(statements)
    if tidy != text and _meaning(parse_statements(SourceFile(tidy, name))[0]) != _meaning(statements):
        raise KbshellError(f"{name} is left as it is, since formatting would change its meaning.")
    return tidy


def _meaning(statements: list[Statement]) -> list[Statement]:
    return [statement for statement in statements if not isinstance(statement, Comment)]
