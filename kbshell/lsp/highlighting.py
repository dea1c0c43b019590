"""Semantic tokens: the colour of each word, by what it is."""

import re

from lsprotocol import types

from kbshell.language.incremental import ParsedText
from kbshell.language.occurrences import Role, Use
from kbshell.lsp.positions import Positions
from kbshell.model import Vocabulary

# Only the protocol's standard types, which every theme has a colour for.
_TYPES = {
    Role.NAME: "property",
    Role.VALUE: "enumMember",
    Role.CONSTANT: "enumMember",
    Role.VARIABLE: "parameter",
    Role.LABEL: "namespace",
    Role.SECTION: "namespace",
    Role.FUNCTION: "function",
    Role.TYPE: "type",
    Role.NOTE: "decorator",
    Role.KEYWORD: "keyword",
    Role.NUMBER: "number",
    Role.WEIGHT: "number",
    Role.TEXT: "string",
    Role.COMMENT: "comment",
}
LEGEND = types.SemanticTokensLegend(list(dict.fromkeys(_TYPES.values())), ["declaration", "modification"])

_CODES = {role: LEGEND.token_types.index(name) for role, name in _TYPES.items()}
_MODIFIERS = {Use.READ: 0, Use.DECLARED: 1, Use.CONCLUDED: 2}
_LINE = re.compile(r"[^\r\n]+")


def semantic_tokens(
    text: ParsedText, start: int, end: int, vocabulary: Vocabulary, positions: Positions
) -> list[int]:
    """Five numbers for each word of the statements within a span, each placed relative to the one before."""
    file, numbers = text.file, list[int]()
    last_line = last_column = 0
    for lead, reading in text.between(start, end):
        for occurrence in reading.occurrences:
            settled = occurrence.settled(vocabulary)
            # A comment may span lines.
            for part in _LINE.finditer(file.text, lead + settled.start, lead + settled.end):
                line, column = positions.line_and_column(file, part.start())
                step = column - last_column if line == last_line else column
                numbers += line - last_line, step, positions.width(part[0])
                numbers += _CODES[settled.role], _MODIFIERS[settled.use]
                last_line, last_column = line, column
    return numbers
